//! Reads the command line: the words to pass to clang, and the arguments with all files of options expanded.

mod order;
mod specs;

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use super::options::PREFIX;
use crate::base::{Error, Result};
use crate::clang::{Arg, args};
use crate::machine::System;
use crate::machine::gpu::Gpu;
use crate::runtime::recipe::gcc_names;
pub use specs::SEMIHOSTED;

/// GCC hands these to the linker. Clang would take `-Ttext=0` for a script named `text=0`.
const SECTION_ADDRESSES: [&str; 4] = ["-Ttext", "-Tdata", "-Tbss", "-Ttext-segment"];

/// A command line with its response files read, which can be done only once if one is a pipe.
pub struct Line {
    typed: Vec<OsString>,
    expanded: Vec<String>,
}

impl Line {
    pub fn read(typed: Vec<OsString>) -> Result<Self> {
        Ok(Self { expanded: args::expand_response_files(&as_text(&typed))?, typed })
    }
}

fn as_text(words: &[OsString]) -> Vec<String> {
    words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}

/// The arguments for clang, without ours, and all that they say once files of options are read. The flags of a
/// manifest's variant go first, so that the user's override them.
pub fn understand(Line { typed, expanded }: &Line, variant_flags: &[String]) -> Result<(Vec<OsString>, Vec<Arg>)> {
    let (words, as_typed, of_variant) = (as_text(typed), args::parse(expanded), args::parse(variant_flags));
    let respelt: Vec<Arg> = as_typed.iter().map(|arg| section_address(arg).unwrap_or(arg.clone())).collect();
    let for_target = [of_variant.clone(), args::expand_config_files(as_typed.clone())?].concat();
    let respelt = as_gcc_reads(respelt, &for_target)?;

    let count = |words: &[String]| words.iter().filter(|word| is_ours(word)).count();
    // Clang cannot be given a response file that holds our options, or a pipe that we have emptied.
    let is_pipe =
        |word: &String| word.strip_prefix('@').map(Path::new).is_some_and(|path| path.exists() && !path.is_file());
    let mut given = if respelt != as_typed {
        respelt.iter().flat_map(Arg::words).map(OsString::from).collect()
    } else if count(expanded) > count(&words) || words.iter().any(is_pipe) {
        expanded.iter().map(OsString::from).collect()
    } else {
        typed.clone()
    };
    // Clang takes `-dynamic` only for Apple's systems, and would warn.
    given.retain(|word| !is_ours(&word.to_string_lossy()) && word != "-dynamic");
    let args = args::expand_config_files(respelt)?;
    if let Some(option) = args.iter().filter_map(Arg::flag).find(|flag| specs::is_option(flag) && *flag != SEMIHOSTED) {
        return Err(Error::bad_input(format!("`{option}` would have no effect in a `--config` file"))
            .hint("give it on the command line, or in a response file"));
    }
    let given = variant_flags.iter().map(OsString::from).chain(with_original_bytes(given, typed));
    Ok((given.collect(), [of_variant, args].concat()))
}

/// Whether the word is for us, and must not reach clang.
pub fn is_ours(word: &str) -> bool {
    word.starts_with(PREFIX) || word == SEMIHOSTED
}

/// By the last triple's spelling.
pub fn system(args: &[Arg]) -> System {
    System::spelt_in(args.iter().rev().find_map(|arg| arg.flag()?.strip_prefix("--target=")).unwrap_or_default())
}

/// Gives specs files, and the order and names of libraries, the meaning that they have for GCC on bare metal.
fn as_gcc_reads(args: Vec<Arg>, for_target: &[Arg]) -> Result<Vec<Arg>> {
    let is_for_os = system(for_target).has_os();
    let args = specs::translate(args, is_for_os)?;
    if is_for_os || Gpu::of(for_target).is_some() {
        return Ok(args);
    }
    Ok(order::arrange(args.into_iter().map(|arg| real_archive(&arg).unwrap_or(arg)).collect()))
}

/// The answer to `-print-file-name` may be for `ar`, which cannot read the scripts that stand for GCC's libraries.
fn real_archive(arg: &Arg) -> Option<Arg> {
    let name = arg.flag()?.trim_start_matches('-').strip_prefix("print-file-name=lib")?.strip_suffix(".a")?;
    let (_, ours) = gcc_names::ALIASES.iter().find(|(gccs, _)| *gccs == name)?;
    Some(Arg::Flag(format!("-print-file-name=lib{ours}.a")))
}

fn for_linker(word: &str) -> Arg {
    Arg::Pair("-Xlinker".into(), word.into())
}

fn library(name: &str) -> Arg {
    Arg::Flag(format!("-l{name}"))
}

/// We read words as text. One that was not UTF-8 must reach clang as it was typed.
pub fn with_original_bytes(words: Vec<OsString>, typed: &[OsString]) -> Vec<OsString> {
    let garbled = typed.iter().filter(|word| word.to_str().is_none());
    let originals: HashMap<OsString, &OsString> =
        garbled.map(|word| (word.to_string_lossy().into_owned().into(), word)).collect();
    let restored = |word: OsString| originals.get(&word).map_or(word, |original| (*original).clone());
    words.into_iter().map(restored).collect()
}

fn section_address(arg: &Arg) -> Option<Arg> {
    let (option, address) = match arg {
        Arg::Flag(flag) => flag.split_once('=')?,
        Arg::Pair(option, address) => (option.as_str(), address.as_str()),
        Arg::Input(_) => return None,
    };
    SECTION_ADDRESSES.contains(&option).then(|| for_linker(&format!("{option}={address}")))
}
