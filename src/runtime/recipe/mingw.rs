//! mingw-w64: the headers of Windows, start-up code for the UCRT, winpthreads, and an import library for each DLL.

use std::sync::Arc;

use crate::base::{Result, process, words};
use crate::engine::{Action, BuildSystem, CLANG, Configure, Fix, Install, Make, Plan, Task, WORK, Work};
use crate::machine::Arch;
use crate::runtime::Runtime;
use crate::source::Project;
use crate::store::Inputs;

/// A file in the sysroot with the names of all the files that `files` can make.
pub const LIST: &str = "lib/libraries.txt";

/// What clang names in any link.
#[rustfmt::skip]
const ALWAYS: [&str; 16] = [
    "crt2.o", "crt2u.o", "dllcrt2.o", "crtbegin.o", "crtend.o", "libmingw32.a", "libmoldname.a", "libmingwex.a",
    "libmsvcrt.a", "libm.a", "libadvapi32.a", "libshell32.a", "libuser32.a", "libkernel32.a", "libwinpthread.a",
    "libpthread.a",
];

/// Our `printf` and `scanf` for the 80-bit `long double`.
const FORMATS: [(&str, &str); 5] = [
    ("format.h", include_str!("support/windows/formats/format.h")),
    ("printing.h", include_str!("support/windows/formats/printing.h")),
    ("printf.c", include_str!("support/windows/formats/printf.c")),
    ("scanf.c", include_str!("support/windows/formats/scanf.c")),
    ("console.c", include_str!("support/windows/formats/console.c")),
];

const UCRT: &str = "--with-default-msvcrt=ucrt";

/// A sysroot of the headers, which all targets share.
pub fn headers(runtime: &Runtime) -> Result<Arc<Task>> {
    let script = format!(
        "sh ../src/mingw-w64-headers/configure --host=x86_64-w64-mingw32 --prefix=/ {UCRT} \
         && make -s install DESTDIR=\"$PWD/headers\" \
         && cp -fL ../src/mingw-w64-libraries/winpthreads/include/*.h headers/include"
    );
    let installs = vec![Install::new("headers/include", "include")];
    let plan = Plan { actions: vec![Action::opaque(script, "headers")], installs };
    let source = runtime.source(Project::MingwW64, &[], Vec::new())?;
    let work = Work::Run { files: Vec::new(), plan };
    Ok(Arc::new(Task::new("Windows headers", String::new(), Inputs::default(), Some(source), Vec::new(), work)))
}

/// The task that configures the libraries, and installs `LIST`.
pub fn configured(runtime: &Runtime) -> Result<Arc<Task>> {
    let Runtime { target, options, .. } = runtime;
    let (arch, extra) = (target.code.arch, &options.c_library);
    // Start-up code and winpthreads have inline assembly that goes back to `.text` in the middle of a function.
    let in_one_section = words(["-fno-function-sections", "-fno-data-sections"]);
    let mut compiler =
        [words([CLANG, &format!("--sysroot={WORK}/libc")]), runtime.flags(extra), in_one_section].concat();
    // A constructor sets the canary, while the functions that run constructors are still under way.
    compiler.extend(target.option("-stack-protector").map(|_| "-fno-stack-protector".into()));
    let mut args = vec![
        "../src/mingw-w64-crt/configure".to_owned(),
        format!("--host={}-w64-mingw32", arch.name()),
        format!("CC={}", process::shell_join(compiler)),
        format!("CFLAGS={}", options.optimize.flag()),
        format!("CCASFLAGS={}", options.optimize.flag()),
    ];
    args.extend(words([UCRT, "--prefix=/", "--without-sysroot", "--disable-dependency-tracking"]));
    args.extend(words(["--disable-lib32", "--disable-lib64", &format!("--enable-{}", folder(arch))]));
    args.extend(words(["AR=llvm-ar", "RANLIB=llvm-ranlib", "DLLTOOL=llvm-dlltool", "AS=as"]));
    // Control Flow Guard works only with a table that this option adds.
    args.extend(
        target.library_flags().iter().any(|flag| flag.starts_with("-mguard=cf")).then(|| "--enable-cfguard".into()),
    );
    args.extend(extra.options.iter().cloned());
    let make = Make {
        // The second is the one source that make writes, and the third the folder that import libraries expect.
        header_goals: words(["libraries.txt", "_libm_dummy.c", &format!("{}/.dirstamp", folder(arch))]),
        headers: vec![Install::new("libraries.txt", LIST)],
        library_goals: Vec::new(),
        libraries: Vec::new(),
        start_files: None,
    };
    let rules = format!("FOLDER := {}\n{}", folder(arch), include_str!("support/windows/GNUmakefile"));
    let mut files = vec![("build/GNUmakefile".into(), rules)];
    files.extend(FORMATS.map(|(name, text)| (format!("build/formats/{name}"), text.into())));
    let configure = Configure { files, ..Configure::new(BuildSystem::Make(make), args) };
    let source = runtime.source(Project::MingwW64, &[], fixes(arch))?;
    runtime.configure("mingw-w64", (extra, Inputs::default()), source, vec![("libc", headers(runtime)?)], configure)
}

/// The start-up code and the libraries that every link has.
pub fn core(runtime: &Runtime, configured: &Arc<Task>) -> Arc<Task> {
    files(runtime, configured, "mingw-w64", &ALWAYS)
}

/// Some of the files that `LIST` names, in `lib`.
pub fn files(runtime: &Runtime, configured: &Arc<Task>, name: &str, files: &[&str]) -> Arc<Task> {
    let built = |file: &&str| format!("{}/{file}", folder(runtime.target.code.arch));
    let installs = files.iter().map(|file| Install::new(&built(file), &format!("lib/{file}")));
    configured.made(name, files.iter().map(built).collect(), installs.collect())
}

/// All the files that `LIST` names.
pub fn everything(configured: &Arc<Task>) -> Arc<Task> {
    let goals = words(["install", "DESTDIR=all"]);
    configured.made("Windows import libraries", goals, vec![Install::new("all/lib", "lib")])
}

/// mingw-w64's name for the architecture's libraries.
fn folder(arch: Arch) -> &'static str {
    if arch == Arch::Aarch64 { "libarm64" } else { "lib64" }
}

/// Import libraries then give only the addresses of the common functions, and leave their names to `FORMATS`.
fn fixes(arch: Arch) -> Vec<Fix> {
    let lists = ["api-ms-win-crt-stdio-l1-1-0.def", "api-ms-win-crt-conio-l1-1-0.def", "ucrtbase.def.in"];
    let fix = |list: &&str| {
        let list = format!("mingw-w64-crt/lib-common/{list}");
        Fix::replace("long-double-formats", &[list], r"(?m)^__(stdio|conio)_common_v\w+", "$0 DATA")
    };
    lists.iter().filter(|_| arch == Arch::X86_64).map(fix).collect()
}
