//! Whether an LDC calls C functions as C does. On RISC-V some do not, and nothing in their objects shows it.

use super::section;
use crate::base::{Error, Result};
use crate::machine::{Arch, Target};
use crate::runtime::Ldc;

const CALLS: &str =
    "struct Pair { short a, b; }\nextern(C) void takes_struct(Pair) {}\nextern(C) void takes_uint(uint) {}";

/// The warning for an LDC that gets calls wrong. It is no error, since only another compiler would help, and many
/// programs make no such call.
pub fn check(ldc: &Ldc, target: &Target) -> Result<Option<Error>> {
    if !target.code.arch.is_riscv() {
        return Ok(None);
    }
    let ir = ldc.ir_of(&section::switches_with_triple(ldc, target)?, CALLS)?;
    let (mut causes, mut cures) = (Vec::new(), Vec::new());
    // C passes so small a struct as one integer.
    if !ir.contains("@takes_struct(i") {
        causes.push("a struct that is passed or returned by value, as by `div`, lies in other registers");
        cures.push("pass structs by pointer");
    }
    if target.code.arch == Arch::Riscv64 && !ir.contains("@takes_uint(i32 signext") {
        causes.push("an `int` or `uint` that is passed or returned is not extended to 64 bits as C expects");
        cures.push("use `long` for 32-bit values that may have their highest bit set");
    }
    let warning =
        Error::failed(format!("on {}, LDC {} gets some calls between D and C wrong", target.code.arch, ldc.version));
    Ok((!causes.is_empty()).then(|| warning.details(causes).hint(format!("between the two, {}", cures.join(", and ")))))
}
