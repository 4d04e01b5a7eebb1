//! Firmware with no start-up code of its own, which the C library starts as it does a C program.
#![no_std]
#![no_main]

use core::ffi::{c_char, c_int};
use core::sync::atomic::{AtomicI32, Ordering};

unsafe extern "C" {
    fn printf(format: *const c_char, ...) -> c_int;
    safe fn abort() -> !;
}

static INITIALISED: AtomicI32 = AtomicI32::new(40);

#[unsafe(no_mangle)]
extern "C" fn main(count: c_int, arguments: *const *const c_char) -> c_int {
    let third = core::hint::black_box(1u64 << 40) / (count as u64 + 1);
    unsafe { printf(c"%s %llu %.2f\n".as_ptr(), *arguments.add(1), third, f64::from(count) / 8.0) };
    INITIALISED.load(Ordering::Relaxed) + count
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}
