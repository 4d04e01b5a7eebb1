//! Frame information for the calls that compiler-rt's Arm assembly makes, as for a 64-bit division.
//!
//! gdb reads the prologue of the function that it has stopped in. At a caller without such information, it gives up.

use crate::engine::Fix;

const NAME: &str = "call-frames";

/// In each of these, a call has the registers of the last `push` on the stack, and whatever a `sub` then added.
#[rustfmt::skip]
const FILES: [&str; 13] = [
    "aeabi_dcmp", "aeabi_fcmp", "aeabi_idivmod", "aeabi_ldivmod", "aeabi_memcmp", "aeabi_memcpy", "aeabi_memmove",
    "aeabi_memset", "aeabi_uidivmod", "aeabi_uldivmod", "divmodsi4", "divsi3", "modsi3",
];

const CALL: &str = r"(?m)^[ \t]*bl\s+SYMBOL_NAME\([^)]*\)";

/// Each pattern, and what takes its place.
const EDITS: [(&str, &str); 4] = [
    (r"\{r4-r7, lr\}", "{r4, r5, r6, r7, lr}"),
    (r"\bpush\s*\{([^}]*)\}", "$0; note_push $1"),
    (r"\bsub\s+sp, sp, #(\d+)", "$0; note_locals $1"),
    (CALL, "describe_frame; $0; .cfi_endproc"),
];

pub fn fixes() -> Vec<Fix> {
    let of_file = |name| {
        let path = [format!("compiler-rt/lib/builtins/arm/{name}.S")];
        let edits = EDITS.map(|(pattern, with)| Fix::replace(NAME, &path, pattern, with).needed_with(pattern));
        let macros = Fix::wrap(NAME, &path, include_str!("../support/call_frames.inc"), "").needed_with("note_push");
        edits.into_iter().chain([macros])
    };
    FILES.into_iter().flat_map(of_file).collect()
}
