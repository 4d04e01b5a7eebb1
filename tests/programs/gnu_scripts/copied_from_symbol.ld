/* The source of the copy is a symbol, the next section inherits its load region, and more follows in flash. */
MEMORY { flash (rx) : ORIGIN = %flash%, LENGTH = 256K  sram (rwx) : ORIGIN = %ram%, LENGTH = 64K }
ENTRY(reset)
SECTIONS
{
  .text : { KEEP(*(.vectors)) *(.text .text.*) *(.rodata .rodata.* .srodata*) . = ALIGN(16); LONG(0) } > flash
  _sidata = ABSOLUTE(.);
  .data : ALIGN(4) { _sdata = ABSOLUTE(.); *(.data .data.* .sdata*) . = ALIGN(8); LONG(0) _edata = ABSOLUTE(.); } > sram AT > flash
  .bss : { _sbss = .; *(.bss .bss.* .sbss*) *(.noinit) _ebss = .; } > sram AT > flash
  .fast : ALIGN(8) { _sfast = .; *(.fast) _efast = .; } > sram
  _sifast = LOADADDR(.fast);
  .late : { *(.slow .table) } > flash
  .heap : { end = .; *(.none) . += 0x100; } > sram
  _estack = ORIGIN(sram) + LENGTH(sram);
  /DISCARD/ : { *(.heap .stack) }
}
