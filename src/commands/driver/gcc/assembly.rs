//! A command that makes objects. Assembly that was written for GNU as reaches clang as a translated copy.

use std::io::Write;
use std::path::Path;

use super::Toolset;
use super::assembler::{self, Assembler};
use super::compiler::Command;
use super::line::{Language, Line, Source};
use super::syntax::{self, Start};
use crate::base::{Result, process, tree, words};
use crate::clang::{Arg, args};
use crate::commands::driver::Manner;
use crate::machine::Arch;

pub fn compile(command: &Command) -> Result<u8> {
    let Command { tools, line, .. } = command;
    let only_source = line.sources.first().filter(|_| line.sources.len() == 1 && line.has("-c"));
    let has_assembly = line.sources.iter().any(|source| source.language.is_assembly());
    let folder = has_assembly.then(tempfile::tempdir).transpose()?;
    let (mut args, mut read) =
        (line.args.clone(), Vec::from_iter(line.sources.iter().map(|source| source.path.clone())));
    // From the last, so that the places of the others stay.
    for source in line.sources.iter().rev().filter(|source| source.language.is_assembly()) {
        let Some(folder) = &folder else { continue };
        // Its stem names the object.
        let name = Path::new(Path::new(&source.path).file_name().unwrap_or_default()).with_extension("s");
        let copy = folder.path().join(source.place.to_string()).join(name);
        tree::create_parent(&copy)?;
        let text = if source.language == Language::Assembly {
            [syntax::marker(&source.path).into_bytes(), assembler::read_source(&source.path)?].concat()
        } else {
            match command.run(&first_step(line, source, &["-E"], &copy), Manner::returning())? {
                0 => fs_err::read(&copy)?,
                exit_code => return Ok(exit_code),
            }
        };
        let translated = syntax::of_file(&text, &start(command));
        fs_err::write(&copy, translated.text)?;
        read.extend(translated.included);
        args.splice(source.place..=source.place, as_input(&copy, &source.stated));
    }

    let may_mend =
        only_source.filter(|source| !source.language.is_assembly() && source.path != "-" && tools.arch == Arch::Arm);
    let returns = has_assembly || line.assembler.has_further_outputs();
    let outcome =
        command.run(&args, Manner { returns, holds_back: may_mend.map(|_| "<inline asm>"), ..Manner::default() });
    let exit_code = match (outcome, may_mend) {
        (Err(error), Some(source)) if error.as_verbatim().is_some_and(|(said, _)| said.contains("<inline asm>")) => {
            if compile_through_assembly(command, source)? {
                0
            } else {
                return Err(error);
            }
        }
        (outcome, _) => outcome?,
    };
    if let Some(source) = only_source.filter(|_| exit_code == 0) {
        line.assembler.write_depfile(&line.object_of(source), &read)?;
        write_listing(tools, &line.assembler, &line.object_of(source))?;
    }
    Ok(exit_code)
}

fn start<'a>(command: &Command<'a>) -> Start<'a> {
    let line = command.line;
    Start {
        arch: command.tools.arch,
        is_thumb: line.chip.is_m_profile() || line.assembler.is_thumb,
        assembler: &line.assembler,
    }
}

/// Compiles a source whose `asm` statements clang refused, by way of a file of assembly. Returns whether that worked.
fn compile_through_assembly(command: &Command, source: &Source) -> Result<bool> {
    let (line, folder) = (command.line, tempfile::tempdir()?);
    let copy = folder.path().join("compiled.s");
    // With another assembler in mind, clang copies the statements without reading them.
    if command.run(&first_step(line, source, &["-S", "-fno-integrated-as", "-fno-lto"], &copy), Manner::returning())?
        != 0
    {
        return Ok(false);
    }
    let is_divided = line.chip.has_only_thumb_1(line.has("-mthumb"));
    fs_err::write(&copy, syntax::of_compiled(&fs_err::read(&copy)?, &start(command), is_divided))?;
    let mut args = options(line);
    // The compiler has written the debug information.
    args.extend(args::parse(&words(["-g0", "-c", "-o", &line.object_of(source)])));
    args.extend(as_input(&copy, "none"));
    match command.run(&args, Manner { holds_back: Some("error: "), ..Manner::returning() }) {
        Err(error) if error.as_verbatim().is_some() => Ok(false),
        outcome => Ok(outcome? == 0),
    }
}

fn as_input(copy: &Path, language_after: &str) -> [Arg; 3] {
    [
        Arg::Flag("-xassembler".into()),
        Arg::Input(copy.to_string_lossy().into()),
        Arg::Flag(format!("-x{language_after}")),
    ]
}

/// The line without its inputs, its output, and the step at which it stops.
fn options(line: &Line) -> Vec<Arg> {
    let is_option = |arg: &&Arg| match arg {
        Arg::Flag(flag) => {
            flag != "-c" && !["-o", "--output=", "-x", "-save-temps"].iter().any(|start| flag.starts_with(start))
        }
        Arg::Pair(option, _) => option != "-o" && option != "--output",
        Arg::Input(_) => false,
    };
    line.args.iter().filter(is_option).cloned().collect()
}

/// The arguments that take a source as far as `stop`. This step reads the headers, and so writes the rule for make.
fn first_step(line: &Line, source: &Source, stop: &[&str], output: &Path) -> Vec<Arg> {
    let has = |starts: &[&str]| {
        line.args
            .iter()
            .filter_map(|arg| arg.words().into_iter().next())
            .any(|word| starts.iter().any(|start| word.starts_with(start)))
    };
    let (mut more, object) = (words(stop), line.object_of(source));
    if has(&["-MD", "-MMD", "-Wp,-MD,", "-Wp,-MMD,"]) {
        if !has(&["-MF", "-Wp,-MD,", "-Wp,-MMD,"]) {
            more.extend(["-MF".into(), Path::new(&object).with_extension("d").to_string_lossy().into()]);
        }
        if !has(&["-MT", "-MQ"]) {
            more.extend(["-MQ".into(), object]);
        }
    }
    let language = if source.language == Language::AssemblyWithCpp { "assembler-with-cpp" } else { &source.stated };
    more.extend([format!("-x{language}"), source.path.clone(), "-o".into(), output.to_string_lossy().into()]);
    [options(line), args::parse(&more)].concat()
}

/// Clang's assembler writes no listing, so this is the object's disassembly, with the source's lines where it has them.
pub fn write_listing(tools: &Toolset, options: &Assembler, object: &str) -> Result<()> {
    let Some(file) = &options.listing else { return Ok(()) };
    let mut listing = Vec::new();
    // With `-flto` there is no code yet.
    if tree::starts_with(object.as_ref(), b"\x7fELF") {
        let mut objdump = process::clean(tools.llvm()?.tool("llvm-objdump")?);
        listing = process::stdout(objdump.args(["--source", "--reloc", "--syms", "--", object]))?.into_bytes();
    }
    Ok(if file.is_empty() { std::io::stdout().write_all(&listing) } else { fs_err::write(file, listing) }?)
}
