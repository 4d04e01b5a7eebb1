/* The heap and the stack are `(COPY)` sections, load addresses are stated, and code and constants are orphans. */
MEMORY { ROM (rxi) : org = %flash%, len = 0x40K, RAM (rwx!i) : org = %ram%, len = 0200000 }
SECTIONS
{
  ENTRY(reset)
  .text : { KEEP(*(.vectors)) . = 0x100; *(.text*) } > ROM = 0xff
  .rodata : { *(.rodata* .srodata*) LONG(1) } > ROM
  . = ALIGN(8);
  _sidata = .;
  .data : AT(_sidata) { _sdata = .; *(.data* .sdata*) _edata = .; } > RAM
  .bss : { _sbss = .; *(.bss* .sbss* .noinit) _ebss = .; } > RAM
  _sifast = _sidata + SIZEOF(.data);
  .fast : AT(_sifast) { _sfast = .; *(.fast) _efast = .; } > RAM
  .heap (COPY) : { end = .; KEEP(*(.heap)) heap_end = .; } > RAM
  .stack (ORIGIN(RAM) + LENGTH(RAM) - 512) (COPY) : { KEEP(*(.stack)) _estack = .; } > RAM
}
