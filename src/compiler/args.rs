//! Reads a clang command line far enough to tell options from their values and from inputs.

use std::path::Path;

use crate::error::{Error, Result};

/// Deeper than any build system nests response files, so that a loop ends.
const MOST_NESTED: usize = 32;

/// Options whose value is the next word.
#[rustfmt::skip]
const TAKES_NEXT_WORD: &[&str] = &[
    "-A", "-B", "-D", "-F", "-G", "-I", "-L", "-MF", "-MJ", "-MQ", "-MT", "-T", "-Tbss", "-Tdata", "-Ttext", "-U",
    "-Xanalyzer", "-Xassembler", "-Xclang", "-Xclangas", "-Xlinker", "-Xpreprocessor", "-arch", "-cxx-isystem",
    "-dependency-dot", "-dependency-file", "-dumpdir", "-e", "-fdebug-compilation-dir", "-fmodules-user-build-path",
    "-ftrapv-handler", "-gen-cdb-fragment-path", "-idirafter", "-iframework", "-imacros", "-imultilib", "-include",
    "-include-pch", "-iprefix", "-iquote", "-isysroot", "-isystem", "-isystem-after", "-ivfsoverlay", "-iwithprefix",
    "-iwithprefixbefore", "-iwithsysroot", "-l", "-meabi", "-mllvm", "-module-dependency-dir", "-mthread-model", "-o",
    "-resource-dir", "-rpath", "-serialize-diagnostics", "-stdlib++-isystem", "-u", "-vfsoverlay",
    "-working-directory", "-x", "-z", "--define-macro", "--for-linker", "--imacros", "--include", "--include-directory",
    "--output", "--param", "--serialize-diagnostics", "--undefine-macro",
];

/// Options that take the next word and have a one-word spelling, which is the one that `parse` gives.
const JOINED_SPELLING: [(&str, &str); 13] = [
    ("-target", "--target="),
    ("--sysroot", "--sysroot="),
    ("--config", "--config="),
    ("--std", "-std="),
    ("--stdlib", "-stdlib="),
    ("--rtlib", "--rtlib="),
    ("--language", "-x"),
    ("-x", "-x"),
    ("-l", "-l"),
    ("-L", "-L"),
    ("--library-directory", "-L"),
    ("--print-file-name", "-print-file-name="),
    ("--print-prog-name", "-print-prog-name="),
];

#[derive(Debug, Clone, PartialEq)]
pub enum Arg {
    Flag(String),
    /// An option and the next word.
    Pair(String, String),
    Input(String),
}

impl Arg {
    pub fn flag(&self) -> Option<&str> {
        match self {
            Self::Flag(flag) => Some(flag),
            _ => None,
        }
    }

    pub fn words(&self) -> Vec<String> {
        match self {
            Self::Flag(word) | Self::Input(word) => vec![word.clone()],
            Self::Pair(option, value) => vec![option.clone(), value.clone()],
        }
    }
}

pub fn parse(words: &[String]) -> Vec<Arg> {
    let mut args = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let joined = JOINED_SPELLING.iter().find(|(option, _)| option == word);
        if word == "--" {
            args.extend(words.by_ref().cloned().map(Arg::Input));
        } else if word == "-" || !word.starts_with('-') {
            args.push(Arg::Input(word.clone()));
        } else if (joined.is_some() || TAKES_NEXT_WORD.contains(&word.as_str()))
            && let Some(value) = words.next()
        {
            args.push(match joined {
                Some((_, prefix)) => Arg::Flag(format!("{prefix}{value}")),
                None => Arg::Pair(word.clone(), value.clone()),
            });
        } else {
            args.push(Arg::Flag(word.clone()));
        }
    }
    args
}

/// The folders that options add to the search for headers and libraries, each with its option.
pub fn search_folders(args: &[Arg]) -> impl Iterator<Item = (&'static str, &str)> {
    args.iter().flat_map(|arg| {
        let passed = arg.flag().and_then(|flag| flag.strip_prefix("-Wl,")).into_iter().flat_map(|list| list.split(','));
        let passed = passed.filter_map(|word| Some(("-L", word.strip_prefix("-L")?)));
        let own = ["-I", "-L", "-isystem", "-idirafter", "-iquote"].into_iter().filter_map(move |option| match arg {
            Arg::Flag(flag) => Some((option, flag.strip_prefix(option)?)),
            Arg::Pair(name, value) if name == option => Some((option, value.as_str())),
            _ => None,
        });
        own.chain(passed).filter(|(_, folder)| !folder.is_empty())
    })
}

/// Replaces each `@file` with the words in it. As in clang, one that names no file stays a word.
pub fn expand_response_files(words: &[String]) -> Result<Vec<String>> {
    fn expand(words: &[String], depth: usize, expanded: &mut Vec<String>) -> Result<()> {
        for word in words {
            match word.strip_prefix('@').map(Path::new).filter(|path| path.exists()) {
                Some(path) if depth == MOST_NESTED => {
                    return Err(Error::bad_input(format!("response file `{}` includes itself", path.display()))
                        .hint("remove the `@` word that closes the loop"));
                }
                Some(path) => expand(&split(&read_text(path)?), depth + 1, expanded)?,
                None => expanded.push(word.clone()),
            }
        }
        Ok(())
    }
    let mut expanded = Vec::new();
    expand(words, 0, &mut expanded)?;
    Ok(expanded)
}

/// Puts the options of each `--config` file that is named by a path first, where clang reads them.
pub fn expand_config_files(args: Vec<Arg>) -> Result<Vec<Arg>> {
    let mut configured = Vec::new();
    let mut rest = Vec::new();
    for arg in args {
        let named = arg.flag().and_then(|flag| flag.strip_prefix("--config=")).map(Path::new);
        match named.filter(|path| path.components().count() > 1 && path.is_file()) {
            Some(path) => configured.extend(parse(&config_words(path, 0)?)),
            None => rest.push(arg),
        }
    }
    configured.extend(rest);
    Ok(configured)
}

fn config_words(path: &Path, depth: usize) -> Result<Vec<String>> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let text = read_text(path)?.replace("\\\r\n", "").replace("\\\n", "");
    let mut words = Vec::new();
    for word in text.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(split) {
        let word = word.replace("<CFGDIR>", &folder.to_string_lossy());
        match word.strip_prefix('@').map(|name| folder.join(name)).filter(|_| depth < MOST_NESTED) {
            Some(included) => words.extend(config_words(&included, depth + 1)?),
            None => words.push(word.strip_prefix('$').unwrap_or(&word).to_owned()),
        }
    }
    Ok(words)
}

/// Clang takes UTF-8 and UTF-16, by the byte-order mark.
fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs_err::read(path)?).0.into_owned())
}

/// LLVM's rules, which are not a shell's: a backslash escapes inside either kind of quotes, and `#` is a letter.
fn split(text: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut quote = None;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let word = words.last_mut().expect("there is always a current word");
        match (c, quote) {
            ('\\', _) => word.push(chars.next().unwrap_or(c)),
            ('"' | '\'', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            (' ' | '\t' | '\r' | '\n', None) => words.push(String::new()),
            _ => word.push(c),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::words;

    #[test]
    fn a_value_is_never_taken_for_an_option_or_an_input() {
        let args = parse(&words(["-o", "-mcpu=x", "-target", "arm", "-include", "a.c", "b.c", "--", "-c"]));
        let expected = [
            Arg::Pair("-o".into(), "-mcpu=x".into()),
            Arg::Flag("--target=arm".into()),
            Arg::Pair("-include".into(), "a.c".into()),
            Arg::Input("b.c".into()),
            Arg::Input("-c".into()),
        ];
        assert_eq!(args, expected);
    }

    #[test]
    fn response_files_split_as_in_llvm() {
        assert_eq!(split("a\\ b \"c 'd\" 'e\\'f'\r\n\r\n#g"), ["a b", "c 'd", "e'f", "#g"]);
    }
}
