//! The sanitizers' runtimes for Linux.
//!
//! Clang takes them only from its resource folder. So a sysroot gets such a folder, which the command line names.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::cmake::{define, switch};
use super::{builtins, instrumentation};
use crate::base::{Result, words};
use crate::engine::{Action, BuildSystem, CLANG, Configure, Fix, Install, Plan, Task, WORK, Work};
use crate::machine::Arch;
use crate::runtime::Runtime;
use crate::source::Project;
use crate::store::Inputs;

/// Within the sysroot's prefix.
pub const RESOURCES: &str = "lib/clang";
/// Within LLVM's source.
pub(super) const HEADERS: &str = "compiler-rt/include";

/// As compiler-rt names them.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    JsonSchema,
    strum::AsRefStr,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Sanitizer {
    Asan,
    AsanAbi,
    Cfi,
    Dfsan,
    GwpAsan,
    Hwasan,
    Lsan,
    Msan,
    Nsan,
    Profile,
    Rtsan,
    Safestack,
    ScudoStandalone,
    Tsan,
    Tysan,
    Ubsan,
    UbsanMinimal,
}

impl Sanitizer {
    /// The flag with which libc++ must be compiled too, or the sanitizer reports faults that are none.
    pub fn flag_for_libcxx(self) -> Option<&'static str> {
        match self {
            Self::Asan => Some("-fsanitize=address"),
            Self::Hwasan => Some("-fsanitize=hwaddress"),
            Self::Msan => Some("-fsanitize=memory"),
            Self::Tsan => Some("-fsanitize=thread"),
            _ => None,
        }
    }
}

/// The runtimes beside the other libraries, and the resource folder. `c_headers` include the kernel's.
pub fn task(runtime: &Runtime, c_headers: Arc<Task>, wanted: &[Sanitizer]) -> Result<Arc<Task>> {
    let configured = configured(runtime, c_headers, wanted)?;
    let prefix = runtime.prefix();
    // Under these names clang finds them whichever way the triple is spelt.
    let script = format!(
        "mkdir -p out/{RESOURCES}/lib/linux && cd out && cp -RL \"$({CLANG} -print-resource-dir)/include\" {RESOURCES} \
         && chmod -R u+w . && cp -RfL ../../headers/{prefix}* {RESOURCES} && cp -L ../../libraries/{prefix}lib/*/* lib \
         && for file in lib/libclang_rt.*; do name=${{file#lib/}}; \
         ln \"$file\" \"{RESOURCES}/lib/linux/${{name%.a}}-{}.a\"; done",
        arch_in_names(runtime)
    );
    let plan = Plan { actions: vec![Action::opaque(script, "out")], installs: vec![Install::new("out", prefix)] };
    let dependencies = vec![("libraries", configured.compiled(&title(wanted))), ("headers", configured)];
    runtime.own_task("sanitizers' folder", dependencies, Vec::new(), plan)
}

/// The headers through which programs talk to a sanitizer or to libFuzzer. A compile needs no more than these.
pub fn headers(runtime: &Runtime) -> Result<Arc<Task>> {
    let install =
        |folder| Install::new(&format!("../src/{HEADERS}/{folder}"), &format!("{}include/{folder}", runtime.prefix()));
    let plan = Plan { actions: Vec::new(), installs: ["sanitizer", "fuzzer"].map(install).into() };
    // A source without any fix would be links into the store, which are not installed.
    let fix = Fix::add("sanitizers-headers", HEADERS, "crosskiln.txt", "");
    let source = runtime.source(Project::Llvm, &[HEADERS], vec![fix])?;
    let work = Work::Run { files: Vec::new(), plan };
    Ok(Arc::new(Task::new("sanitizers' headers", String::new(), Inputs::default(), Some(source), Vec::new(), work)))
}

/// Where clang looks for one of compiler-rt's libraries, within the sysroot.
pub(super) fn place(runtime: &Runtime, name: &str) -> String {
    format!("{}{RESOURCES}/lib/linux/libclang_rt.{name}-{}.a", runtime.prefix(), arch_in_names(runtime))
}

fn arch_in_names(runtime: &Runtime) -> &'static str {
    let code = &runtime.target.code;
    if code.arch == Arch::Arm && code.has_hard_float_abi() { "armhf" } else { code.arch.name() }
}

fn title(wanted: &[Sanitizer]) -> String {
    if let [only] = wanted { only.as_ref().into() } else { "sanitizers".into() }
}

fn configured(runtime: &Runtime, c_headers: Arc<Task>, wanted: &[Sanitizer]) -> Result<Arc<Task>> {
    let (mut wanted, extra) = (wanted.to_vec(), &runtime.options.for_sanitizers);
    wanted.sort();
    wanted.dedup();
    // CMake builds these three unasked.
    let named =
        words(wanted.iter().filter(|one| ![Sanitizer::Lsan, Sanitizer::Profile, Sanitizer::Ubsan].contains(one)));
    let mut flags = words([runtime.options.optimize.flag(), &format!("--sysroot={WORK}/libc")]);
    flags.extend(runtime.flags(extra));
    let mut args = instrumentation::common_args(runtime, &flags);
    args.extend([
        switch("COMPILER_RT_BUILD_SANITIZERS", wanted != [Sanitizer::Profile]),
        define("COMPILER_RT_SANITIZERS_TO_BUILD", named.join(";")),
        switch("COMPILER_RT_BUILD_GWP_ASAN", wanted.contains(&Sanitizer::GwpAsan)),
        // Stock clang takes it from the same folder, so a variant with `sanitizers` has it.
        switch("COMPILER_RT_BUILD_PROFILE", !runtime.options.sanitizers.is_empty()),
        switch("LLVM_ENABLE_PER_TARGET_RUNTIME_DIR", true),
        // The runtimes for C++ use libc++abi's type information.
        define("SANITIZER_CXX_ABI", "libc++"),
    ]);
    // The usual heap needs 48 bits of address, which many boards' kernels and QEMU 7 lack.
    let is_aarch64 = runtime.target.code.arch == Arch::Aarch64;
    args.extend(is_aarch64.then(|| switch("SANITIZER_AARCH64_39BIT_VA", true)));
    args.extend(extra.options.iter().cloned());
    let configure = Configure {
        files: vec![builtins::real_target()],
        // A shared runtime would have to be linked with the finished sysroot. Without the lists of symbols, clang
        // exports all of a program's.
        left_out: &[".so", ".syms", "hwasan_symbolize"],
        ..Configure::new(BuildSystem::CMake, args)
    };
    // MemorySanitizer names the size of `struct rlimit64`, which compiler-rt defines only for glibc. It is two 64-bit numbers.
    let size = "__sanitizer::struct_rlimit64_sz";
    let fix =
        Fix::replace("msan-with-musl", &["compiler-rt/lib/msan/msan_interceptors.cpp"], size, "16").needed_with(size);
    // Older releases have the switch for that heap only for Android.
    let for_android = "defined(__aarch64__) && SANITIZER_ANDROID";
    let (header, pattern) = ("compiler-rt/lib/asan/asan_allocator.h", regex::escape(for_android));
    let small_heap =
        Fix::replace("asan-in-39-bits", &[header], &pattern, "defined(__aarch64__)").needed_with(for_android);
    let source = runtime.source(Project::Llvm, builtins::FOLDERS, vec![fix, small_heap])?;
    let settings = Inputs::default().with("sanitizers", words(&wanted).join(" "));
    runtime.configure(&title(&wanted), (extra, settings), source, vec![("libc", c_headers)], configure)
}
