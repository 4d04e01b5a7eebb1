//! What lets a program run under QEMU: semihosted start-up code, and linker scripts with the board's memory map.
//!
//! Ours gives `run` what it needs: arguments with spaces, a separate stderr, an end to stdin, the address of a fault,
//! and a note with the target. With picolibc it goes around picolibc's own start-up code. newlib's is for GCC and for
//! few boards, so there it is all ours, under the same names.

use std::sync::Arc;

use super::{CLANG, Install, LLVM, Libc, Plan, Printf, Runtime, Step, Task, Work};
use crate::board::{Memory, Note};
use crate::error::{Error, Result};
use crate::process::words;
use crate::store;
use crate::target::{Arch, property};

/// picolibc's names for the numbers in its scripts.
pub(super) const MEMORY_NAMES: [&str; 7] =
    ["boot_flash_addr", "boot_flash_size", "flash_addr", "flash_size", "ram_addr", "ram_size", "stack_size"];

macro_rules! support {
    ($($name:literal),*) => { vec![$(($name.to_owned(), include_str!(concat!("support/", $name)).to_owned())),*] };
}

pub fn memory(runtime: &Runtime) -> Memory {
    runtime.options.memory.unwrap_or_else(|| Memory::of(runtime.target))
}

/// Says so if a program cannot be linked for a board without start-up code of its own.
pub fn check_supported(runtime: &Runtime) -> Result<()> {
    let lacking = match runtime.options.libc {
        _ if runtime.target.system.is_linux() => return Ok(()),
        Libc::MuslEmbedded => "musl-embedded",
        // It would have to give the data one static base in r9, which only the user's own layout can.
        _ if runtime.target.code.is_on(property::RWPI) => "`-frwpi`",
        _ => return Ok(()),
    };
    Err(Error::bad_input(format!("there is no start-up code or board for {lacking}"))
        .hint("give the link your own, with `-nostartfiles` and `-T`"))
}

/// `headers` is a sysroot, and `libc` holds the C library's libraries. `None` if that has no board support.
pub fn task(runtime: &Runtime, headers: Arc<Task>, libc: Arc<Task>) -> Option<Arc<Task>> {
    let memory = memory(runtime);
    let boot = memory.boot.unwrap_or(memory.flash);
    let (flash, ram) = (memory.flash, memory.ram);
    let numbers = [boot.start, boot.size, flash.start, flash.size, ram.start, ram.size, memory.stack_size];
    let fill: String =
        MEMORY_NAMES.iter().zip(numbers).map(|(name, value)| format!("s/%{name}%/{value:#x}/;")).collect();

    let shell = |output: &str, script: String| Step::Shell { script, output: output.into() };
    let is_for_gnu_ld = runtime.options.linker == super::Linker::Bfd;
    let convert = if is_for_gnu_ld { " | sed -f gnu_ld.sed" } else { "" };
    let script = |output: &str, template: &str| shell(output, format!("sed '{fill}' {template}{convert} > {output}"));
    let link = |output: &str, objects: &str| shell(output, format!("{LLVM}/ld.lld -r -o {output} {objects}"));
    let archive = |output: &str, object: &str| shell(output, format!("{LLVM}/llvm-ar rcsD {output} {object}"));
    let mut files = support!["semihosting.h", "start.c", "host.c"];
    files.push(("note.c".into(), note_source(runtime, None)));
    files.extend(support!["gnu_ld.sed"].into_iter().filter(|_| is_for_gnu_ld));
    let mut flags =
        words(["-Os", "-ffreestanding", "-fno-stack-protector", "-ffunction-sections", "--sysroot=../headers"]);

    let (mut steps, mut products) = (Vec::new(), Vec::new());
    let mut dependencies = vec![("headers", headers)];
    match runtime.options.libc {
        Libc::MuslEmbedded | Libc::Musl | Libc::Glibc | Libc::Bionic => return None,
        Libc::Picolibc => {
            files.extend(support!["picolibc_streams.c"]);
            dependencies.push(("libc", libc));
            let renames = "--redefine-sym _start=__crosskiln_reset --redefine-sym main=__crosskiln_main";
            steps.push(shell("reset.o", format!("{LLVM}/llvm-objcopy {renames} ../libc/lib/crt0-hosted.o reset.o")));
            products.push(link("crt0-semihost.o", "start.o reset.o host.o picolibc_streams.o note.o"));
            products
                .extend(["picolibc.ld", "picolibcpp.ld"].map(|name| script(name, &format!("../headers/lib/{name}"))));
        }
        Libc::Newlib | Libc::NewlibNano => {
            files.extend(support![
                "newlib_reset.c",
                "newlib_calls.c",
                "newlib_nosys.c",
                "newlib_unhosted.c",
                "newlib.ld.in"
            ]);
            let prints_floats = matches!(runtime.options.printf, Printf::Double | Printf::Float);
            flags.extend(prints_floats.then(|| "-DPRINTS_FLOATS".to_owned()));
            let boot_region = if memory.boot.is_some() { "boot_flash" } else { "flash" };
            let pointer_pair = if runtime.target.code.arch == Arch::Aarch64 { 16 } else { 8 };
            let layout = format!("s/%boot_region%/{boot_region}/; s/%pointer_pair%/{pointer_pair}/");
            steps.push(shell("template", format!("sed '{layout}' newlib.ld.in > template")));
            products.extend([
                link("crt0.o", "start.o newlib_reset.o newlib_unhosted.o"),
                link("crt0-semihost.o", "start.o newlib_reset.o host.o note.o"),
                archive("libsemihost.a", "newlib_calls.o"),
                archive("libnosys.a", "newlib_nosys.o"),
            ]);
            // Under picolibc's names too, so that one link line serves both C libraries.
            products.extend(["newlib.ld", "picolibc.ld", "picolibcpp.ld"].map(|name| script(name, "template")));
        }
    }
    products.push(archive("libcrt0-semihost.a", "crt0-semihost.o"));
    let installs = products.iter().map(|step| Install::new(step.output(), &format!("lib/{}", step.output()))).collect();
    steps.extend(products);

    let inputs = (runtime.inputs())
        .with("memory map", numbers.map(|number| format!("{number:#x}")).join(" "))
        .with("start-up code", store::digest_of(&(&files, &flags, &steps)));
    let command = [words([CLANG]), runtime.target.library_flags(), flags].concat();
    let compile = |(name, _): &(String, String)| {
        let output = format!("{}.o", name.strip_suffix(".c")?);
        Some(Step::Compile { command: command.clone(), input: name.clone(), output })
    };
    let steps = files.iter().filter_map(compile).chain(steps).collect();
    let work = Work::Run { files, plan: Plan { steps, installs } };
    Some(Task::new("start-up code", runtime.target.label(), inputs, None, dependencies, work))
}

/// `libc` is the C library that holds a Linux program's loader.
pub(super) fn note_source(runtime: &Runtime, libc: Option<&Task>) -> String {
    let Runtime { target, options, .. } = runtime;
    let mut code = target.code.clone();
    // `run` does not need these, and without them runtimes that differ in exceptions share the note.
    code.provides.clear();
    // An existing C library may use more than the target has.
    let exact = options.is_exact && !options.libc.is_existing();
    let note = Note {
        code,
        cpu: target.cpu().into(),
        exact,
        board: options.board.clone(),
        libc: libc.map(|libc| libc.key.clone()),
    };
    let json = serde_json::to_vec(&note).expect("a note is plain data");
    let directives = [
        r#".pushsection .crosskiln.note, \"a\", %note; .balign 4"#.to_owned(),
        format!(".4byte {}, {}, {}", Note::OWNER.len() + 1, json.len(), Note::FORMAT),
        format!(r#".asciz \"{}\"; .balign 4"#, Note::OWNER),
        format!(".byte {}; .balign 4; .popsection", words(json.iter().map(u8::to_string)).join(",")),
    ];
    format!("__asm__(\"{}\");\n", directives.join("; "))
}
