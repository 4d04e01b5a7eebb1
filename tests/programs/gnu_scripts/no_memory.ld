/* No MEMORY, and orphans of every kind that needs no copy. */
ENTRY(reset)
SECTIONS
{
  . = %flash%;
  .text : { KEEP(*(.vectors)) *(.text*) }
  . = ALIGN(32);
  _sidata = .;
  .data %ram% : AT(_sidata) { _sdata = .; *(.data* .sdata*) }
  .fast : { *(.fast) _edata = .; }
  _sfast = _edata; _efast = _edata; _sifast = _edata;
  .bss : { _sbss = .; *(.bss* .sbss* .noinit) _ebss = .; }
  .room : { end = .; . += 0x1000; . = ALIGN(16); _estack = .; }
  /DISCARD/ : { *(.heap .stack) }
}
