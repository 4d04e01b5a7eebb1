//! Reads the command line: the words to pass to clang, and the arguments with all files of options expanded.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use super::options::PREFIX;
use crate::base::Result;
use crate::clang::{Arg, args};

/// GCC hands these to the linker. Clang would take `-Ttext=0` for a script named `text=0`.
const SECTION_ADDRESSES: [&str; 4] = ["-Ttext", "-Tdata", "-Tbss", "-Ttext-segment"];

/// The arguments for clang, without ours, and all that they say once files of options are read.
pub fn read(typed: Vec<OsString>) -> Result<(Vec<OsString>, Vec<Arg>)> {
    let words: Vec<String> = typed.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let expanded = args::expand_response_files(&words)?;
    let as_typed = args::parse(&expanded);
    let respelt: Vec<Arg> = as_typed.iter().map(|arg| section_address(arg).unwrap_or(arg.clone())).collect();

    let is_ours = |word: &str| word.starts_with(PREFIX);
    let count = |words: &[String]| words.iter().filter(|word| is_ours(word)).count();
    // Clang cannot be given a response file that holds our options, or a pipe that we have emptied.
    let is_pipe =
        |word: &String| word.strip_prefix('@').map(Path::new).is_some_and(|path| path.exists() && !path.is_file());
    let mut given = if respelt != as_typed {
        respelt.iter().flat_map(Arg::words).map(OsString::from).collect()
    } else if count(&expanded) > count(&words) || words.iter().any(is_pipe) {
        expanded.into_iter().map(OsString::from).collect()
    } else {
        typed.clone()
    };
    // Clang takes `-dynamic` only for Apple's systems, and would warn.
    given.retain(|word| !is_ours(&word.to_string_lossy()) && word != "-dynamic");
    Ok((with_original_bytes(given, &typed), args::expand_config_files(respelt)?))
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
    SECTION_ADDRESSES.contains(&option).then(|| Arg::Pair("-Xlinker".into(), format!("{option}={address}")))
}
