//! Start-up code, system calls over semihosting, and linker scripts with the board's memory map.
//!
//! The semihosted start-up code gives `run` what it needs: arguments with spaces, a separate stderr, an end to stdin,
//! the registers at a fault, and a note with the target. With picolibc our entry point goes before picolibc's own reset
//! code. newlib's is for GCC and for few boards, and musl-embedded's copies no data, so there it is all ours, under
//! the same names.

use std::sync::Arc;

use super::{archive, joined, musl_embedded, scripts, system_calls};
use crate::base::{Error, Result, words};
use crate::engine::{Action, CLANG, Install, LLVM, Operation, Plan, TARGET_FLAGS, Task, Work};
use crate::machine::board::Memory;
use crate::machine::note::Note;
use crate::machine::{Arch, Property, Target, arm};
use crate::runtime::{Libc, Printf, Runtime};
use crate::store::Inputs;

/// The variants of picolibc's start-up code that get our entry point, and no semihosting of ours.
const PLAIN_CRT0: [&str; 3] = ["crt0", "crt0-hosted", "crt0-minimal"];
/// The start of the names of objects that leave faults to the program.
const PLAIN: &str = "plain-";
/// What `crt0-semihost.o` adds to the entry point, for every C library.
const SEMIHOSTED: [&str; 5] = ["trap.o", "report.o", "call.o", "arguments.o", "note.o"];
/// The library that `cc` links last into firmware, with what programs for GCC expect of the toolchain.
pub const ADAPTERS: &str = "libadapters.a";

pub fn memory(runtime: &Runtime) -> Memory {
    runtime.options.memory.unwrap_or_else(|| Memory::of(runtime.target))
}

/// Fails if a program cannot be linked for a board without start-up code of its own.
pub fn check_supported(runtime: &Runtime) -> Result<()> {
    // It would have to give the data one static base in r9, which only the user's own layout can.
    if !runtime.target.platform().is_firmware() || !runtime.target.code.is_on(Property::Rwpi) {
        return Ok(());
    }
    Err(Error::bad_input("there is no start-up code or board for `-frwpi`")
        .hint("give the link your own, with `-nostartfiles` and `-T`"))
}

/// `headers` is a sysroot, and `libc` holds the C library's libraries.
pub fn task(runtime: &Runtime, headers: Arc<Task>, libc: Arc<Task>) -> Result<Arc<Task>> {
    let mut dependencies = vec![("headers", headers)];
    let mut files = [
        support!["start": "entry.c", "arm_handlers.S", "trap.h", "trap.S", "report.c", "outermost.h"],
        support!["host": "arguments.c"],
        vec![("note.c".into(), note_source(runtime, None))],
    ]
    .concat();
    let is_arm = runtime.target.code.arch == Arch::Arm;
    files.retain(|(name, _)| is_arm || name != "arm_handlers.S");
    let entry = if is_arm { &["entry.o", "arm_handlers.o"][..] } else { &["entry.o"] };
    let own_reset = support!["start": "reset.c", "unhosted.c", "newlib.ld.in"];
    let mut products = match runtime.options.libc {
        Libc::Picolibc => {
            files.extend(support!["host": "picolibc_streams.c", "picolibc_sysconf.c"]);
            dependencies.push(("libc", libc));
            picolibc_products(runtime, entry)
        }
        Libc::Newlib | Libc::NewlibNano => {
            files.extend([own_reset, support!["host": "newlib_process.c", "newlib_floats.c"]].concat());
            newlib_products(runtime, entry)
        }
        _ => {
            files.extend([own_reset, support!["start": "musl_start.c"]].concat());
            files.extend(support!["host": "musl_host.c", "call.c", "semihosting.h"]);
            musl_products(runtime, entry)
        }
    };
    products.push(archive("libcrt0-semihost.a", &["crt0-semihost.o"]));
    // musl-embedded makes its own calls to the host, and no program for GCC expects it.
    if runtime.options.libc != Libc::MuslEmbedded {
        files.extend([support!["start": "gcc_start.c"], system_calls::files(runtime)].concat());
        files.push(("rdimon_start.c".into(), "#define SEMIHOSTED\n#include \"gcc_start.c\"\n".into()));
        products.extend(for_gccs_programs(runtime));
    }
    let installs =
        products.iter().map(|action| Install::new(&action.output, &format!("lib/{}", action.output))).collect();

    let inputs = Inputs::default().with("memory map", scripts::memory_numbers(runtime).join(" "));
    let (command, mut actions) = ([words([CLANG, TARGET_FLAGS]), flags(runtime)].concat(), Vec::new());
    for (name, _) in &files {
        let Some((stem, "c" | "S")) = name.rsplit_once('.') else { continue };
        let object = format!("{stem}.o");
        if entry.contains(&object.as_str()) {
            actions.push(Action::compile(&command, name, &format!("{PLAIN}{object}")));
        }
        actions.push(Action::compile(&[command.clone(), words(["-DREPORTS_FAULTS"])].concat(), name, &object));
    }
    actions.extend(products);
    let work = Work::Run { files, plan: Plan { actions, installs } };
    runtime.task("start-up code", (inputs, &[]), None, dependencies, work)
}

/// Start-up code and libraries under GCC's conventions.
fn for_gccs_programs(runtime: &Runtime) -> Vec<Action> {
    let adapters = system_calls::adapters(runtime);
    vec![
        joined("gcc-crt0.o", &["gcc_start.o"]),
        joined("rdimon-crt0.o", &["rdimon_start.o", "call.o", "arguments.o"]),
        archive("libcrt0-gcc.a", &["gcc-crt0.o", "_init.o", "_fini.o"]),
        archive("libcrt0-rdimon.a", &["rdimon-crt0.o", "_init.o", "_fini.o"]),
        // A link by stock clang, or with `-nostdlib`, gets the adapters with the libraries that it names.
        library("libnosys.a", &[system_calls::stubs(runtime), adapters.clone()].concat(), &[]),
        library(ADAPTERS, &adapters, &[]),
        library(system_calls::NO_POSIX, &system_calls::posix_stubs(runtime), &[]),
    ]
}

fn library(output: &str, members: &[system_calls::Member], further_objects: &[&str]) -> Action {
    archive(output, &[]).reading(system_calls::objects(members)).reading(further_objects)
}

fn flags(runtime: &Runtime) -> Vec<String> {
    let Runtime { target: Target { code, .. }, options, .. } = runtime;
    // A toolchain may give this runtime to a program with floating point or vectors. Such a core has CSRs.
    let has_csrs = code.arch.is_riscv() && ["zicsr", "zaamo"].iter().any(|name| code.has(name));
    let is_musl = options.libc == Libc::MuslEmbedded;
    let macros = [
        ("FOR_PICOLIBC", options.libc == Libc::Picolibc),
        ("FOR_MUSL", is_musl),
        (musl_embedded::PLAIN_ERRNO, is_musl && musl_embedded::has_plain_errno(runtime)),
        ("PRINTS_FLOATS", matches!(options.printf, Printf::Double | Printf::Float)),
        ("HAS_THREAD_REGISTERS", code.has("armv6k") && !arm::is_m_profile(code)),
        ("SERVES_LARGER_CORES", has_csrs && !options.is_exact),
    ];
    let mut flags = words(["-Os", "-ffreestanding", "-fno-stack-protector", "--sysroot=../headers"]);
    flags.extend(words(["-ffunction-sections", "-fdata-sections"]));
    flags.extend(runtime.debug_flags());
    flags.into_iter().chain(macros.iter().filter(|(_, is_on)| *is_on).map(|(name, _)| format!("-D{name}"))).collect()
}

fn plain(objects: &[&str]) -> Vec<String> {
    words(objects.iter().map(|object| format!("{PLAIN}{object}")))
}

/// `entry` has the objects of the entry point.
fn picolibc_products(runtime: &Runtime, entry: &[&str]) -> Vec<Action> {
    let mut renames = "--redefine-sym _start=__crosskiln_reset".to_owned();
    if runtime.target.code.is_on(Property::ShadowCallStack) {
        // On RISC-V the shadow stack's register is `gp`, which the reset code loads from this symbol.
        renames += " --redefine-sym '__global_pointer$=__shadow_stack'";
    }
    let around_reset = |output: &str, upstream: &str, renames: &str, ours: &str| {
        let reset = format!("reset-{output}");
        let rename = format!("{LLVM}/llvm-objcopy {renames} ../libc/lib/{upstream}.o {reset}");
        Action::opaque(format!("{rename} && {LLVM}/ld.lld -r -o {output} {ours} {reset}"), output)
    };
    let hosted = format!("{} {} picolibc_streams.o", entry.join(" "), SEMIHOSTED.join(" "));
    let hosted_renames = format!("{renames} --redefine-sym main=__crosskiln_main");
    let mut products = vec![around_reset("crt0-semihost.o", "crt0-hosted", &hosted_renames, &hosted)];

    let plain = plain(entry).join(" ");
    for name in PLAIN_CRT0 {
        let object = format!("{name}.o");
        products.extend([around_reset(&object, name, &renames, &plain), archive(&format!("lib{name}.a"), &[&object])]);
    }
    // Our members come first, and a linker takes the first member that defines a symbol.
    // With `-Dsemihost=false` there are no others.
    let members = system_calls::objects(&system_calls::on_host()).join(" ")
        + " picolibc_sysconf.o $(find ../libc/lib/ -name libsemihost.a)";
    for (output, first) in [("libsemihost.a", ""), ("librdimon.a", "picolibc_streams.o ")] {
        products.push(Action::opaque(format!("{LLVM}/llvm-ar qcsDL {output} {first}{members}"), output));
    }
    let from_upstream = |name| script(runtime, name, &format!("../headers/lib/{name}"));
    products.extend(["picolibc.ld", "picolibcpp.ld"].map(from_upstream));
    products
}

fn newlib_products(runtime: &Runtime, entry: &[&str]) -> Vec<Action> {
    let mut products = with_our_reset(runtime, entry, &[], &[], "newlib.ld");
    products.extend([
        library("libsemihost.a", &system_calls::on_host(), &["newlib_floats.o", "sbrk.o"]),
        library("librdimon.a", &system_calls::on_host(), &["newlib_process.o", "sbrk.o"]),
    ]);
    products
}

fn musl_products(runtime: &Runtime, entry: &[&str]) -> Vec<Action> {
    let mut products = with_our_reset(runtime, entry, &["musl_start.o"], &["musl_host.o"], "musl-embedded.ld");
    products.push(archive("libsemihost.a", &["musl_host.o", "call.o"]));
    products
}

/// Start-up code and scripts for a C library that has none. `common` goes into each `crt0`, and `hosted` into one.
fn with_our_reset(
    runtime: &Runtime,
    entry: &[&str],
    common: &[&str],
    hosted: &[&str],
    own_script: &str,
) -> Vec<Action> {
    let plain = plain(entry);
    let plain = Vec::from_iter(plain.iter().map(String::as_str));
    let mut products = vec![
        joined("crt0.o", &[&plain[..], &["reset.o", "unhosted.o"], common].concat()),
        joined("crt0-semihost.o", &[entry, &["reset.o"], &SEMIHOSTED, common, hosted].concat()),
    ];
    // Under picolibc's names too, so that one link line serves every C library.
    products.extend([own_script, "picolibc.ld", "picolibcpp.ld"].map(|name| script(runtime, name, "newlib.ld.in")));
    products
}

fn script(runtime: &Runtime, output: &str, template: &str) -> Action {
    Action::new(Operation::Copy(scripts::rules(runtime)), output).reading([template])
}

/// `libc` is the C library that holds a Linux program's loader.
pub(super) fn note_source(runtime: &Runtime, libc: Option<&Task>) -> String {
    let Runtime { target, options, .. } = runtime;
    let mut code = target.code.clone();
    // `run` does not need these, and without them runtimes that differ in exceptions share the note.
    code.provides.clear();
    // An existing C library may use more than the target has.
    let exact = options.is_exact && !options.libc.is_prebuilt();
    let libc = libc.map(|libc| libc.key.clone());
    let note = Note { code, cpu: target.cpu().into(), exact, board: options.board.clone(), libc, glibc: target.glibc };
    #[expect(clippy::expect_used, reason = "a note holds only text, numbers, lists and maps with text keys")]
    let json = serde_json::to_vec(&note).expect("a note is plain data");
    let directives = [
        r#".pushsection .crosskiln.note, \"a\", %note; .balign 4"#.to_owned(),
        format!(".4byte {}, {}, {}", Note::OWNER.len() + 1, json.len(), Note::FORMAT),
        format!(r#".asciz \"{}\"; .balign 4"#, Note::OWNER),
        format!(".byte {}; .balign 4; .popsection", words(json.iter().map(u8::to_string)).join(",")),
    ];
    format!("__asm__(\"{}\");\n", directives.join("; "))
}
