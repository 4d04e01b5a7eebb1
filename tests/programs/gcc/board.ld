/* A script as vendors write them for GCC and newlib. The test puts `MEMORY` and `ENTRY` before it. */
_estack = ORIGIN(RAM) + LENGTH(RAM);
__stack = _estack;
SECTIONS {
    .text : {
        KEEP(*(.isr_vector))
        *(.text) *(.text*)
        KEEP(*(.init)) KEEP(*(.fini))
        *(.rodata*) *(.srodata*)
    } >FLASH
    .ARM.extab : { *(.ARM.extab*) *(.gcc_except_table*) } >FLASH
    .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } >FLASH
    .init_array : ALIGN(8) {
        __preinit_array_start = .; KEEP(*(.preinit_array*)) __preinit_array_end = .;
        __init_array_start = .; KEEP(*(SORT(.init_array.*))) KEEP(*(.init_array)) __init_array_end = .;
        __fini_array_start = .; KEEP(*(SORT(.fini_array.*))) KEEP(*(.fini_array)) __fini_array_end = .;
    } >FLASH
    .data : ALIGN(8) {
        _sdata = .;
        *(.data*)
        __global_pointer$ = . + 0x800;
        *(.sdata*)
        _edata = .;
    } >RAM AT>FLASH
    _sidata = LOADADDR(.data);
    .bss (NOLOAD) : ALIGN(8) {
        __bss_start__ = .; __bss_start = .;
        *(.sbss*) *(.bss*) *(COMMON)
        . = ALIGN(8);
        __bss_end__ = .; _end = .;
        PROVIDE(end = .);
    } >RAM
}
