//! Firmware that `cortex-m-rt` starts, with that crate's linker script.
#![no_std]
#![no_main]

// For its critical sections.
use cortex_m as _;
use cortex_m_semihosting::{debug, hprintln};

#[cortex_m_rt::entry]
fn start() -> ! {
    hprintln!("own start-up code");
    debug::exit(debug::EXIT_SUCCESS);
    unreachable!()
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        debug::exit(debug::EXIT_FAILURE);
    }
}
