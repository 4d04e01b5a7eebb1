//! Our libraries under GCC's names. `linux_start` has those that every Linux link can ask for.
//!
//! Each is a linker script, not a copy, so that a link still compiles only the members that it takes. Only Windows
//! gets copies, since lld reads no scripts for it.

use std::sync::Arc;

use crate::base::Result;
use crate::engine::{EMPTY_ARCHIVE, Install, Plan, Task};
use crate::machine::System;
use crate::runtime::{Libc, Runtime};

/// GCC's name of each library, and ours.
pub const ALIASES: [(&str, &str); 12] = [
    ("atomic", "clang_rt.builtins"),
    ("gcc", "clang_rt.builtins"),
    ("c_nano", "c"),
    ("g_nano", "c"),
    ("m_nano", "m"),
    ("stdc++", "c++"),
    ("stdc++_nano", "c++"),
    ("supc++", "c++"),
    ("supc++_nano", "c++"),
    ("rdimon_nano", "rdimon"),
    ("gloss", "nosys"),
    ("gloss_nano", "nosys"),
];

/// A script that gives picolibc the heap of a script for newlib: from `end` on, with no limit in reach.
pub const HEAP_SCRIPT: &str = "heap-from-end.ld";
const HEAP: &str = "PROVIDE(__heap_start = end);\nPROVIDE(__heap_end = end + 0x40000000);\n";

/// For bare metal.
pub fn layer(runtime: &Runtime) -> Arc<Task> {
    let script = |(gccs, ours): (&str, &str)| {
        // libc++ calls more of the maths library than libstdc++ does.
        let further = if ours == "c++" { " -lm" } else { "" };
        (format!("lib/lib{gccs}.a"), format!("INPUT(-l{ours}{further})\n"))
    };
    let mut files = Vec::from(ALIASES.map(script));
    match runtime.options.libc {
        Libc::Picolibc => files.push((format!("lib/{HEAP_SCRIPT}"), HEAP.into())),
        Libc::MuslEmbedded => files.extend([script(("g", "c")), ("lib/libnosys.a".into(), EMPTY_ARCHIVE.into())]),
        _ => {}
    }
    Task::merge("GCC's names", String::new(), Vec::new(), files)
}

/// `None` for bare metal, where `layer` has these names.
pub fn of_libcxx(runtime: &Runtime, libcxx: &Arc<Task>) -> Result<Option<Arc<Task>>> {
    let paths = ["stdc++", "supc++", "stdc++fs"].map(|name| format!("{}lib/lib{name}.a", runtime.prefix()));
    if runtime.target.system == System::Windows {
        let installs = paths.map(|path| Install::new("../libcxx/lib/libc++.a", &path)).into();
        let plan = Plan { actions: Vec::new(), installs };
        return runtime.own_task("GCC's C++ names", vec![("libcxx", libcxx.clone())], Vec::new(), plan).map(Some);
    }
    // A link without the default libraries does not name the parts of glibc that only libc++ calls.
    let script = "INPUT(-lc++ AS_NEEDED(-lm -lpthread -ldl) -lclang_rt.builtins)\n";
    let files = paths.map(|path| (path, script.to_owned())).into();
    Ok(runtime.target.system.has_os().then(|| Task::merge("GCC's names", String::new(), Vec::new(), files)))
}

/// libomp also has the functions that GCC's objects call.
pub fn of_libomp(runtime: &Runtime) -> Arc<Task> {
    let script = "INPUT(-lomp AS_NEEDED(-lm -lpthread -ldl -lrt))\n";
    let file = (format!("{}lib/libgomp.a", runtime.prefix()), script.to_owned());
    Task::merge("GCC's names", String::new(), Vec::new(), vec![file])
}
