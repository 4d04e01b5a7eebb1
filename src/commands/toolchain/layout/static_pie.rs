//! How a musl variant's `.cfg` makes static programs that are position-independent.
//!
//! With `-static-pie` in the file, clang would refuse `-no-pie` and the linker `-r`. So clang makes its usual link, the
//! linker is told to keep that static, and the start file for a loader gives way to the one that needs none.

use crate::base::words;
use crate::runtime::Linker;
use crate::runtime::platform::position::STATIC_PIE;

/// Within the variant's sysroot.
const FOLDER: &str = "usr/lib/static-pie";

/// If the flags have `-static-pie`, replaces it and `-static` with flags that a `.cfg` can hold.
pub fn respell(flags: &mut Vec<String>, root: &str) {
    if flags.iter().any(|flag| flag == STATIC_PIE) {
        flags.retain(|flag| flag != STATIC_PIE && flag != "-static");
        flags.extend(words([&format!("-B{root}/{FOLDER}"), "-Wl,-static,--no-dynamic-linker,-z,text"]));
    }
}

/// Linker scripts under the names of start files, each with its path within the sysroot.
pub fn stand_ins(linker: Linker) -> Vec<(String, String)> {
    let mut scripts = vec![("Scrt1.o", "INPUT(-l:rcrt1.o)".to_owned())];
    if linker.needs_group() {
        // The builtins call the C library, and clang groups the two only for `-static`.
        scripts.extend(["crtend.o", "crtendS.o"].map(|name| (name, format!("GROUP(-lgcc -lc) INPUT(-l:{name})"))));
    }
    let file = |(name, script)| (format!("{FOLDER}/{name}"), format!("/* Written by crosskiln. */\n{script}\n"));
    scripts.into_iter().map(file).collect()
}
