//! C statements in a `naked` function, as in many a reset handler. GCC compiles them, and clang's frontend refuses.
//!
//! LLVM itself can compile them. So the frontend sees a harmless attribute in place of `naked`, and the IR gets the
//! real one back. Such a function has no frame, so one that turns out to need a frame is an error.

use std::collections::HashSet;

use super::compiler::Command;
use super::line::Source;
use crate::base::{Error, Result, process, words};
use crate::clang::args;

/// A part of clang's message.
pub const SIGN: &str = "non-ASM statement in naked function";

/// The harmless attribute, in C and in the IR.
const STAND_IN: (&str, &str) = ("no_profile_instrument_function", "noprofile");

/// A plain `unreachable` would let the optimiser remove the statements before it.
const END: &str = "  call void asm sideeffect \"\", \"~{memory}\"()\n  unreachable";

/// For a source that clang refused with `error`.
pub fn compile(command: &Command, source: &Source, error: Error) -> Result<()> {
    let (line, folder) = (command.line, tempfile::tempdir()?);
    let file = folder.path().join("module.ll");
    let renamed = ["naked", "__naked__"].map(|name| format!("-D{name}={}", STAND_IN.0));
    let mut stop = vec![
        "-S",
        "-emit-llvm",
        "-fno-lto",
        "-Xclang",
        "-disable-llvm-passes",
        "-Wno-return-type",
        "-Wno-invalid-noreturn",
    ];
    stop.extend(renamed.iter().map(String::as_str));
    // The source's other errors are shown without those that are cured here.
    command.attempt(&line.first_step(source, &stop, &file))?.map_err(|said| Error::verbatim(said, 1))?;

    // Variables must be in registers even at `-O0`, and those of intrinsics too.
    let edit = |change: fn(&str) -> String| fs_err::write(&file, change(&fs_err::read_to_string(&file)?));
    edit(|module| with_attributes(module, &format!("{} noinline", STAND_IN.1)))?;
    let mut opt = process::clean(command.tools.llvm()?.tool("opt")?);
    process::stdout(opt.args(["-S", "-passes=always-inline,function(sroa)", "-o"]).args([&file, &file]))?;
    edit(made_naked)?;

    let is_optimised = line.flags().rfind(|flag| flag.starts_with("-O")).is_some_and(|level| level != "-O0");
    // At `-O0` the other functions are `optnone`, and these would keep values on the stack.
    let mut more = words((!is_optimised).then_some("-O1"));
    more.extend(words(["-fno-lto", "-Werror=frame-larger-than", "-Werror=backend-plugin"]));
    let cause = |said: String| match said.contains("stack frame size") {
        true => {
            "crosskiln compiles C in a naked function only if that needs no stack frame, and this one does".to_owned()
        }
        false => format!("crosskiln could not compile it in another way either:\n{}", process::tail(&said, 6)),
    };
    command.attempt(&[line.last_step(source, "ir", &file), args::parse(&more)].concat())?.map_err(|said| {
        error.detail(cause(said)).hint("move the C statements into an ordinary function, and call that")
    })
}

fn is_marked_group(line: &str) -> bool {
    line.starts_with("attributes #") && line.split(' ').any(|word| word == STAND_IN.1)
}

/// The module with these attributes in place of the stand-in, and without those that contradict them.
fn with_attributes(module: &str, attributes: &str) -> String {
    let change = |line: &str| {
        let kept = line.split(' ').filter(|word| !["optnone", "noinline", "alwaysinline"].contains(word));
        Vec::from_iter(kept.map(|word| if word == STAND_IN.1 { attributes } else { word })).join(" ")
    };
    module.lines().map(|line| if is_marked_group(line) { change(line) + "\n" } else { format!("{line}\n") }).collect()
}

fn made_naked(module: &str) -> String {
    let groups: HashSet<&str> =
        module.lines().filter(|line| is_marked_group(line)).filter_map(|line| line.split(' ').nth(1)).collect();
    let (mut text, mut is_naked) = (String::new(), false);
    for line in module.lines() {
        if line.starts_with("define ") || line == "}" {
            is_naked = line.split(' ').any(|word| groups.contains(word));
        }
        let (code, metadata) = line.split_at(line.find(", !").unwrap_or(line.len()));
        let calls_function = code.contains(" call ") && !code.contains(" asm ") && !code.contains("@llvm.");
        text += &match is_naked {
            // As with GCC, the function has no return of its own.
            true if line.starts_with("  ret ") || code == "  unreachable" => END.into(),
            // What is inlined would bring its frame.
            true if calls_function => format!("{code} noinline{metadata}"),
            _ => line.into(),
        };
        text.push('\n');
    }
    with_attributes(&text, "naked noinline \"warn-stack-size\"=\"0\"")
}
