/* One copy fills two sections, an address has no region, and one lies beyond that of a later section. */
ENTRY(reset)
MEMORY { rom : ORIGIN = %flash%, LENGTH = 256K  ram : ORIGIN = %ram%, LENGTH = 64K }
REGION_ALIAS("CODE", rom);
SECTIONS
{
  .first_stack (NOLOAD) : { . += 0x100; } > ram
  .table ORIGIN(rom) + 0x2000 : { *(.table) } > CODE
  .text ORIGIN(rom) : { KEEP(*(.vectors)) *(.text* .slow .rodata* .srodata*) . = ALIGN(32); LONG(0) } > CODE
  .data : ALIGN_WITH_INPUT { _sdata = .; *(.data* .sdata*) } > ram AT> CODE
  .fast : ALIGN_WITH_INPUT { *(.fast) _edata = .; } > ram AT> CODE
  _sidata = LOADADDR(.data);
  _sfast = _edata, _efast = _edata, _sifast = _edata;
  .bss : { _sbss = .; *(.bss* .sbss*) _ebss = .; } > ram
  . = ALIGN(0x400);
  .noinit . (NOLOAD) : { *(.noinit) } > ram
  .stack %ram% + 0x8000 : { end = .; . = 4K; _estack = .; }
  /DISCARD/ : { *(.heap .stack) }
}
