//! D's runtime and Phobos, as static libraries, through the CMake of LDC's source.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::cmake::{self, define, switch};
use crate::base::{Result, tree, words};
use crate::engine::{BuildSystem, Configure, Fix, Source, Task, WORK};
use crate::machine::System;
use crate::runtime::{Extra, Ldc, Runtime};
use crate::source::View;
use crate::store::Inputs;

/// druntime's import folder in the source.
pub const IMPORTS: &str = "runtime/druntime/src";

/// `switches` give LDC the target. `mended` has new texts for files of `IMPORTS`. `c_headers` is a sysroot.
pub fn libraries(
    runtime: &Runtime,
    ldc: &Ldc,
    view: View,
    switches: &[String],
    mended: &BTreeMap<String, String>,
    c_headers: Arc<Task>,
) -> Result<Arc<Task>> {
    let Runtime { target, options, .. } = runtime;
    let mut flags = words([options.optimize.flag(), "-w", &format!("--sysroot={WORK}/libc")]);
    flags.extend(runtime.flags(&Default::default()));
    // Phobos has a zlib from before prototypes were required.
    flags.push("-Wno-error=implicit-function-declaration".into());
    // These folders precede the build's own absolute ones, which would put the workspace's path into assertions.
    let imports = words(["-I.", "-I../druntime/src"]);
    let program = tree::name(&ldc.program);
    let mut args = cmake::cross(runtime, "runtime", target.code.arch.name(), &flags);
    args.extend([
        define("LDC_EXE_FULL", format!("{WORK}/ldc/{program}")),
        define("DMDFE_MINOR_VERSION", ldc.frontend.0),
        define("DMDFE_PATCH_VERSION", ldc.frontend.1),
        define("TARGET_SYSTEM", if target.system == System::Android { "Android;Linux;UNIX" } else { "Linux;UNIX" }),
        define("D_EXTRA_FLAGS", [switches, &words(["-relocation-model=pic"]), &imports].concat().join(";")),
        switch("BUILD_SHARED_LIBS", false),
        switch("RT_ARCHIVE_WITH_LDC", false),
    ]);
    let configure = Configure {
        products: words(["lib/libdruntime-ldc.a", "lib/libphobos2-ldc.a"]),
        only_products: true,
        ..Configure::new(BuildSystem::CMake, args)
    };
    // On Arm only GCC's `unwind.h` has `_Unwind_GetIPInfo`, and defines it like this.
    let get_ip_info = "#include <unwind.h>\n#if defined(__ARM_EABI__) && !defined(_Unwind_GetIPInfo)\n\
                       #define _Unwind_GetIPInfo(context, before) (*(before) = 0, _Unwind_GetIP(context))\n#endif\n";
    let mut fixes = vec![
        Fix::wrap("arm-unwind", &["runtime/druntime/src/ldc/arm_unwind.c"], get_ip_info, "")
            .needed_with(r"\b_d_eh_GetIPInfo\b"),
    ];
    if target.system == System::Musl {
        // The large-file functions go into a C file that only the older runtimes, which need them, have.
        let host_file = ["runtime/druntime/src/core/stdc/errno.c"];
        let fix = Fix::wrap("large-files", &host_file, "", include_str!("support/large_files.c"));
        fixes.push(fix.needed_with(r"int getErrno\(\)\s*\{"));
    }
    fixes.extend(mended.iter().map(|(file, text)| Fix::overwrite("declarations", &format!("{IMPORTS}/{file}"), text)));
    let source = Source::new(view, fixes);
    let compiler = Task::outside("LDC", ldc.version.clone(), ldc.bin(), &ldc.identity()?);
    let dependencies = vec![("libc", c_headers), ("ldc", compiler)];
    let settings = (&Extra::default(), Inputs::default());
    Ok(runtime.configure("D runtime", settings, source, dependencies, configure)?.compiled("D runtime"))
}
