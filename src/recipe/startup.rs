//! What lets a program run under QEMU: semihosted start-up code, and linker scripts with the board's memory map.
//!
//! The start-up code is picolibc's, inside ours. Ours adds what `run` needs: arguments with spaces, a separate stderr,
//! an end to stdin, the address of a fault, and a note with the target.

use std::sync::Arc;

use super::{CLANG, Install, LLVM, Plan, Runtime, Step, Task, Work};
use crate::board::{Memory, Note, Region};
use crate::process::{self, words};
use crate::store;

/// picolibc's names for the numbers in its scripts.
pub(super) const MEMORY_NAMES: [&str; 7] =
    ["boot_flash_addr", "boot_flash_size", "flash_addr", "flash_size", "ram_addr", "ram_size", "stack_size"];

pub fn memory(runtime: &Runtime) -> Memory {
    runtime.options.memory.unwrap_or_else(|| Memory::of(runtime.target))
}

/// `headers` is a sysroot, and `libc` holds picolibc's libraries.
pub fn picolibc(runtime: &Runtime, headers: Arc<Task>, libc: Arc<Task>) -> Arc<Task> {
    let files = [
        ("start.c", include_str!("support/start.c").to_owned()),
        ("console.c", include_str!("support/console.c").to_owned()),
        ("note.c", note_source(runtime)),
    ];
    let memory = memory(runtime);
    let boot = memory.boot.unwrap_or(Region { start: 0, size: 0 });
    let numbers = [
        boot.start,
        boot.size,
        memory.flash.start,
        memory.flash.size,
        memory.ram.start,
        memory.ram.size,
        memory.stack_size,
    ];
    let fill: String =
        MEMORY_NAMES.iter().zip(numbers).map(|(name, value)| format!("s/%{name}%/{value:#x}/;")).collect();

    let shell = |output: &str, script: String| Step::Shell { script, output: output.into() };
    let mut steps = vec![
        shell(
            "reset.o",
            format!(
                "{LLVM}/llvm-objcopy --redefine-sym _start=__crosskiln_reset --redefine-sym main=__crosskiln_main \
                 ../libc/lib/crt0-hosted.o reset.o"
            ),
        ),
        shell("crt0-semihost.o", format!("{LLVM}/ld.lld -r -o crt0-semihost.o start.o reset.o console.o note.o")),
        shell("libcrt0-semihost.a", format!("{LLVM}/llvm-ar rcsD libcrt0-semihost.a crt0-semihost.o")),
    ];
    for script in ["picolibc.ld", "picolibcpp.ld"] {
        steps.push(shell(script, format!("sed '{fill}' ../headers/lib/{script} > {script}")));
    }
    let install = |step: &Step| Install { from: step.output().into(), to: format!("lib/{}", step.output()) };
    let installs = steps[1..].iter().map(install).collect();

    let flags = words(["-Os", "-ffreestanding", "-fno-stack-protector", "-ffunction-sections", "--sysroot=../headers"]);
    let inputs = (runtime.inputs())
        .with("memory map", format!("{numbers:#x?}").split_whitespace().collect::<String>())
        .with("start-up code", store::digest_of(&(&files, &flags, &steps)));
    let command = [words([CLANG]), runtime.target.library_flags(), flags].concat();
    let compile = |(name, _): &(&str, String)| Step::Compile {
        command: command.clone(),
        input: (*name).into(),
        output: name.replace(".c", ".o"),
    };
    steps.splice(0..0, files.iter().map(compile));

    let work =
        Work::Run { files: files.map(|(name, text)| (name.to_owned(), text)).into(), plan: Plan { steps, installs } };
    Task::new("start-up code", runtime.target.label(), inputs, None, vec![("headers", headers), ("libc", libc)], work)
}

fn note_source(runtime: &Runtime) -> String {
    let mut code = runtime.target.code.clone();
    // `run` does not need these, and without them runtimes that differ in exceptions share the note.
    code.provides.clear();
    let note = Note { code, cpu: runtime.target.cpu().into(), exact: runtime.options.is_exact };
    let json = serde_json::to_vec(&note).expect("a note is plain data");
    let bytes = process::words(json.iter().map(u8::to_string)).join(",");
    format!(
        "__asm__(\".pushsection .crosskiln.note, \\\"a\\\", %note; .balign 4; .4byte {}, {}, {}; .asciz \\\"{}\\\"; \
         .balign 4; .byte {bytes}; .balign 4; .popsection\");\n",
        Note::OWNER.len() + 1,
        json.len(),
        Note::FORMAT,
        Note::OWNER,
    )
}
