//! The runtimes for instrumented firmware: profiles, and UBSan's reports.
//!
//! compiler-rt's sources write the profile formats. Its CMake offers them without an operating system only from LLVM 22
//! on, and then without files, profiled values or gcov, so they are compiled directly. Its UBSan needs an operating system.

use std::sync::Arc;

use crate::base::{Result, words};
use crate::engine::{Action, CLANG, Fix, Install, LLVM, Plan, TARGET_FLAGS, Task, Work};
use crate::runtime::Runtime;
use crate::runtime::recipe::archive;
use crate::source::Project;
use crate::store::Inputs;

pub const UBSAN: &str = "libclang_rt.ubsan_standalone.a";
const PROFILE: &str = "libclang_rt.profile.a";
const BUILTINS: &str = "libclang_rt.builtins.a";

const FOLDER: &str = "compiler-rt/lib/profile";
/// compiler-rt's files that are compiled as they are, without `InstrProfiling` and `.c`.
const UPSTREAMS: [&str; 7] = ["", "Buffer", "Internal", "Merge", "NameVar", "VersionVar", "Writer"];
/// `buffer.c` replaces these.
const BUFFER_FUNCTIONS: [&str; 2] = ["get_size_for_buffer", "write_buffer"];

/// With `builtins`, it also makes a copy of those that holds both runtimes. Stock clang links nothing else by itself.
pub fn libraries(runtime: &Runtime, c_headers: Arc<Task>, builtins: Option<Arc<Task>>) -> Result<Arc<Task>> {
    let of_profile = [
        support!["profile": "bounds.c", "buffer.c", "emit.c", "exit.c", "file.c", "gcov.c", "gcov_on_demand.c"],
        support!["profile": "host.c", "on_demand.c", "runtime.c", "values.c"],
    ]
    .concat();
    let of_ubsan = support!["ubsan": "classes.c", "handlers.c", "report.c", "write.c"];
    let included = [
        support!["profile": "host.h", "port.h"],
        support!["ubsan": "report.h"],
        support!["host": "call.c", "semihosting.h"],
        support!["libc": "is_linked.h"],
        // gcov's writer includes these, and `gcov.c` stands in for what it takes from them.
        ["sys/file.h", "sys/mman.h"].map(|name| (name.to_owned(), String::new())).into(),
    ];

    let mut command =
        words([CLANG, TARGET_FLAGS, "-Os", "-w", "-DNDEBUG", "-fno-stack-protector", "--sysroot=../libc"]);
    command.extend(words(["-ffunction-sections", "-fdata-sections", "-I.", "-I../src/compiler-rt/include"]));
    let with_port = [command.clone(), words([&format!("-I../src/{FOLDER}"), "-include", "port.h"])].concat();
    let renames = BUFFER_FUNCTIONS.map(|name| format!("-D__llvm_profile_{name}=__llvm_profile_plain_{name}"));
    let for_upstream = [&with_port[..], &renames].concat();
    let compile = |command: &[String], start: &str, name: &str| {
        Action::compile(command, name, &format!("{start}_{}.o", name.trim_end_matches(".c")))
    };
    let mut profile = Vec::from_iter(of_profile.iter().map(|(name, _)| compile(&with_port, "profile", name)));
    profile.extend(UPSTREAMS.map(|part| {
        let source = format!("../src/{FOLDER}/InstrProfiling{part}.c");
        Action::compile(&for_upstream, &source, &format!("InstrProfiling{part}.o"))
    }));
    let ubsan = Vec::from_iter(of_ubsan.iter().map(|(name, _)| compile(&command, "ubsan", name)));

    let archive_of = |name, members: &[Action]| archive(name, &Vec::from_iter(members.iter().map(|one| &*one.output)));
    let mut products = vec![archive_of(PROFILE, &profile), archive_of(UBSAN, &ubsan)];
    let joined = format!("{LLVM}/llvm-ar qcsDL {BUILTINS} ../builtins/lib/{BUILTINS} {PROFILE} {UBSAN}");
    products.extend(builtins.is_some().then(|| Action::opaque(joined, BUILTINS)));
    let installs = products.iter().map(|action| Install::new(&action.output, &format!("lib/{}", action.output)));
    let plan = Plan { installs: installs.collect(), actions: [profile, ubsan, products].concat() };

    let work = Work::Run { files: [of_profile, of_ubsan, included.concat()].concat(), plan };
    let source = runtime.source(Project::Llvm, &["compiler-rt"], fixes())?;
    let dependencies = [("libc", c_headers)].into_iter().chain(builtins.map(|task| ("builtins", task))).collect();
    runtime.task("instrumentation", (Inputs::default(), &[]), Some(source), dependencies, work)
}

/// compiler-rt takes 128 KiB for each `.gcda` file and 24 KiB for spare values, which is more than most chips have.
fn fixes() -> Vec<Fix> {
    let smaller = |file: &str, pattern, with| {
        Fix::replace("small-profile-buffers", &[format!("{FOLDER}/{file}")], pattern, with).needed_with(pattern)
    };
    vec![
        smaller("GCDAProfiling.c", r"(#define WRITE_BUFFER_SIZE) .*", "$1 512"),
        smaller("InstrProfilingValue.c", r"(#define INSTR_PROF_VNODE_POOL_SIZE) .*", "$1 64"),
    ]
}
