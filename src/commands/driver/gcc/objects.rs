//! A command that makes objects. Assembly reaches clang as a translated copy, and C that clang refuses for one of GCC's
//! liberties is compiled again in several steps.

use std::path::{Path, PathBuf};

use super::compiler::Command;
use super::line::{Language, Source};
use super::syntax::{self, Start};
use super::{assembler, naked};
use crate::base::{Error, Result, tree};
use crate::clang::{Arg, args};
use crate::commands::driver::Manner;

const INLINE_ASSEMBLY: &str = "<inline asm>";

/// The signs in clang's messages of what further steps may cure.
const CURABLE: &[&str] = &[INLINE_ASSEMBLY, naked::SIGN];

pub fn make(command: &Command) -> Result<u8> {
    let Command { tools, line, .. } = command;
    let has = |language| line.sources.iter().any(|source| source.language == language);
    if has(Language::C) && has(Language::Cxx) {
        // Clang has one `-std` for all the sources of a command.
        return one_by_one(command);
    }
    let has_assembly = has(Language::Assembly) || has(Language::AssemblyWithCpp);
    let folder = has_assembly.then(tempfile::tempdir).transpose()?;
    let (mut args, mut read) =
        (line.args.clone(), Vec::from_iter(line.sources.iter().map(|source| source.path.clone())));
    // From the last, so that the places of the others stay.
    for source in line.sources.iter().rev().filter(|source| source.language.is_assembly()) {
        let Some(folder) = &folder else { continue };
        let copy = place_for(source, folder.path(), "s")?;
        let text = if source.language == Language::Assembly {
            [syntax::marker(&source.path).into_bytes(), assembler::read_source(&source.path)?].concat()
        } else {
            match command.run(&line.first_step(source, &["-E"], &copy), Manner::returning())? {
                0 => fs_err::read(&copy)?,
                exit_code => return Ok(exit_code),
            }
        };
        read.extend(syntax::of_file(&text, &start(command), &copy)?.included);
        args.splice(source.place..=source.place, in_place_of(source, "assembler", &copy));
    }

    // A source that is a pipe cannot be read again.
    let can_repeat =
        !line.is_all(Language::is_assembly) && line.sources.iter().all(|source| Path::new(&source.path).is_file());
    let returns = has_assembly || line.assembler.has_further_outputs();
    let outcome =
        command.run(&args, Manner { returns, holds_back: if can_repeat { CURABLE } else { &[] }, ..Manner::default() });
    let said = outcome.as_ref().err().and_then(Error::as_verbatim).map(|(said, _)| said).unwrap_or_default();
    let only_source = line.sources.first().filter(|_| line.sources.len() == 1 && line.has("-c"));
    let exit_code = match (outcome, only_source) {
        (Err(error), Some(source)) if said.contains(naked::SIGN) => {
            naked::compile(command, source, error).map(|()| 0)?
        }
        (Err(error), Some(source)) if said.contains(INLINE_ASSEMBLY) => {
            through_assembly(command, source, error).map(|()| 0)?
        }
        (Err(_), None) if CURABLE.iter().any(|sign| said.contains(sign)) => return one_by_one(command),
        (outcome, _) => outcome?,
    };
    if let Some(source) = only_source.filter(|_| exit_code == 0) {
        line.assembler.write_depfile(&line.object_of(source), &read)?;
        line.assembler.write_listing(tools, &line.object_of(source))?;
    }
    Ok(exit_code)
}

/// Compiles each source with a command of its own, and then links the objects if the line does.
fn one_by_one(command: &Command) -> Result<u8> {
    let Command { tools, line, .. } = command;
    if line.has("-c") && line.output().is_some() && line.sources.len() > 1 {
        return Err(Error::bad_input("`-o` names one file, and `-c` makes several")
            .hint("compile each source with its own command"));
    }
    let (folder, mut replacements) = (tempfile::tempdir()?, Vec::new());
    for source in &line.sources {
        let object =
            if line.has("-c") { line.object_of(source).into() } else { place_for(source, folder.path(), "o")? };
        match make(&Command::new(tools, &line.alone(source, &object.to_string_lossy()))?)? {
            0 => replacements.push((source.place, in_place_of(source, "none", &object))),
            exit_code => return Ok(exit_code),
        }
    }
    let mut args = line.args.clone();
    for (place, object) in replacements.into_iter().rev() {
        args.splice(place..=place, object);
    }
    if line.has("-c") { Ok(0) } else { command.run(&args, Manner::returning()) }
}

/// For a source whose `asm` statements clang refused with `error`.
fn through_assembly(command: &Command, source: &Source, error: Error) -> Result<()> {
    let (line, folder) = (command.line, tempfile::tempdir()?);
    let copy = place_for(source, folder.path(), "s")?;
    // With another assembler in mind, clang copies the statements without reading them.
    command
        .attempt(&line.first_step(source, &["-S", "-Xclang", "-no-integrated-as", "-fno-lto"], &copy))?
        .map_err(|_| error.clone())?;
    let is_divided = line.chip.has_only_thumb_1(line.has("-mthumb"));
    syntax::of_compiled(&copy, &start(command), is_divided)?;
    // The compiler has written the debug information.
    let args = [line.last_step(source, "assembler", &copy), vec![Arg::Flag("-g0".into())]].concat();
    command.attempt(&args)?.map_err(|_| error)
}

fn start<'a>(command: &Command<'a>) -> Start<'a> {
    let Command { tools, line, .. } = command;
    Start {
        arch: tools.arch,
        is_thumb: line.chip.is_m_profile() || line.assembler.is_thumb,
        assembler: &line.assembler,
        folders: args::search_folders(&line.args)
            .filter(|(option, _)| *option == "-I")
            .map(|(_, folder)| folder)
            .collect(),
    }
}

/// A path for what is made of a source. It keeps the stem, after which clang names an object.
fn place_for(source: &Source, folder: &Path, ending: &str) -> Result<PathBuf> {
    let name = Path::new(Path::new(&source.path).file_name().unwrap_or_default()).with_extension(ending);
    let path = folder.join(source.place.to_string()).join(name);
    tree::create_parent(&path)?;
    Ok(path)
}

fn in_place_of(source: &Source, language: &str, file: &Path) -> [Arg; 3] {
    [
        Arg::Flag(format!("-x{language}")),
        Arg::Input(file.to_string_lossy().into()),
        Arg::Flag(format!("-x{}", source.stated)),
    ]
}
