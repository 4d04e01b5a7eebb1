//! What both C libraries need for a backtrace to lead through them, and to end in their start-up code.

use super::places;
use crate::engine::Fix;
use crate::machine::{Arch, Code};

const NAME: &str = "backtraces";

pub fn fixes(code: &Code) -> Vec<Fix> {
    // On Arm, clang saves no return address in a function that never returns, unless that needs a frame pointer.
    let never_returns = r"(?m)^(abort|__assert|__assert_func|__assert_no_args) *\([^)]*\)\s*\{";
    let with_frame = r#"$0 __asm__ volatile("" : : "r"(__builtin_frame_address(0)));"#;
    let frames = Fix::replace(NAME, &places("libc/stdlib"), never_returns, with_frame).needed_with(never_returns);
    Vec::from_iter((code.arch == Arch::Arm).then_some(frames))
}

pub fn of_picolibc() -> Fix {
    let (start, outermost) = (
        r"(?m)^__start *\(void\)\s*\{",
        concat!("$0\n", include_str!("../support/start/outermost.h"), "END_BACKTRACE();"),
    );
    Fix::replace(NAME, &["picocrt/crt0.h"], start, outermost).needed_with(start)
}
