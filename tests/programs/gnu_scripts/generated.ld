/* As a vendor's generator writes it: a region used before MEMORY, READONLY, a heap that only reserves room. */
ENTRY(reset)
_estack = ORIGIN(RAM) + LENGTH(RAM);
least_heap = 0x200;
MEMORY
{
  RAM (xrw) : ORIGIN = %ram%, LENGTH = 64K
  FLASH (rx) : ORIGIN = %flash%, LENGTH = 256K
}
SECTIONS
{
  .vectors : { KEEP(*(.vectors)) } >FLASH
  .text : { *(.text .text.* .slow) . = ALIGN(8); } >FLASH
  .rodata (READONLY) : { *(.rodata* .srodata* .table) . = ALIGN(16); LONG(0) LONG(0) } >FLASH
  _sidata = LOADADDR(.data);
  .data : { _sdata = .; *(.data* .sdata*) . = ALIGN(8); _edata = .; } >RAM AT> FLASH
  _sifast = LOADADDR(.fast);
  .fast : { _sfast = .; *(.fast) _efast = .; } >RAM AT> FLASH
  .bss : { _sbss = .; *(.bss* .sbss* COMMON) . = ALIGN(4); _ebss = .; } >RAM
  .noinit (NOLOAD) : { *(.noinit) } >RAM
  .room : { . = ALIGN(8); PROVIDE(end = .); . = . + least_heap; } >RAM
  /DISCARD/ : { libgcc.a ( * ) *(.heap .stack) }
}
