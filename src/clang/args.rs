//! Reads a clang command line far enough to tell options from their values and from inputs.

use std::path::Path;

use crate::base::{Error, Result, bounded};

/// Deeper than any build system nests response files, so that a loop ends.
const MOST_NESTED: usize = 32;
/// For all the files of options of one command together, since a few small ones can name each other many times.
const MOST_MIB: u64 = 64;
const MOST_WORDS: usize = 1_000_000;
const MOST_FILES: usize = 10_000;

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
    // GCC's own.
    "-aux-info", "-dumpbase", "-dumpbase-ext", "-imultiarch", "--entry",
];

/// Options that take the next word and have a one-word spelling, which is the one that `parse` gives.
#[rustfmt::skip]
const JOINED_SPELLING: [(&str, &str); 13] = [
    ("-target", "--target="), ("--sysroot", "--sysroot="), ("--config", "--config="), ("--std", "-std="),
    ("--stdlib", "-stdlib="), ("--rtlib", "--rtlib="), ("--language", "-x"), ("-x", "-x"), ("-l", "-l"), ("-L", "-L"),
    ("--library-directory", "-L"), ("--print-file-name", "-print-file-name="),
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
        } else if let Some(passed) = word.strip_prefix("-Xclang=") {
            args.push(Arg::Pair("-Xclang".into(), passed.into()));
        } else {
            args.push(Arg::Flag(word.clone()));
        }
    }
    args
}

/// The folders that options add to the search for headers and libraries, each with its option.
pub fn search_folders(args: &[Arg]) -> impl Iterator<Item = (&'static str, &str)> {
    args.iter().flat_map(|arg| {
        let lists = arg.flag().and_then(|flag| flag.strip_prefix("-Wl,").or(flag.strip_prefix("-Wa,")));
        let passed = lists.into_iter().flat_map(|list| list.split(','));
        let passed = passed.filter_map(|word| ["-L", "-I"].into_iter().find_map(|o| Some((o, word.strip_prefix(o)?))));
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
    let mut expansion = Expansion::default();
    words.iter().try_for_each(|word| expansion.add_word(word.clone(), 0))?;
    Ok(expansion.words)
}

/// Puts the options of each `--config` file that is named by a path first, where clang reads them.
pub fn expand_config_files(args: Vec<Arg>) -> Result<Vec<Arg>> {
    let (mut configured, mut rest, mut expansion) = (Vec::new(), Vec::new(), Expansion::default());
    for arg in args {
        let named = arg.flag().and_then(|flag| flag.strip_prefix("--config=")).map(Path::new);
        match named.filter(|path| path.components().count() > 1 && path.is_file()) {
            Some(path) => {
                let start = expansion.words.len();
                expansion.add_config(path, 0)?;
                configured.extend(parse(expansion.words.get(start..).unwrap_or_default()));
            }
            None => rest.push(arg),
        }
    }
    configured.extend(rest);
    Ok(configured)
}

/// The words that files of options have given so far, and how much was read for them.
#[derive(Default)]
struct Expansion {
    words: Vec<String>,
    bytes: u64,
    files: usize,
}

impl Expansion {
    fn add_word(&mut self, word: String, depth: usize) -> Result<()> {
        match word.strip_prefix('@').map(Path::new).filter(|path| path.exists()) {
            Some(path) => split(&self.read(path, depth)?).try_for_each(|word| self.add_word(word, depth + 1)),
            None => self.push(word),
        }
    }

    fn add_config(&mut self, path: &Path, depth: usize) -> Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        for word in config_words(&self.read(path, depth)?) {
            let word = word.replace("<CFGDIR>", &folder.to_string_lossy());
            match word.strip_prefix('@') {
                Some(name) => self.add_config(&folder.join(name), depth + 1)?,
                None => self.push(word.strip_prefix('$').unwrap_or(&word).to_owned())?,
            }
        }
        Ok(())
    }

    fn push(&mut self, word: String) -> Result<()> {
        self.words.push(word);
        if self.words.len() > MOST_WORDS { Err(too_much(&format!("{MOST_WORDS} words"))) } else { Ok(()) }
    }

    /// Clang takes UTF-8 and UTF-16, by the byte-order mark.
    fn read(&mut self, path: &Path, depth: usize) -> Result<String> {
        if depth == MOST_NESTED {
            return Err(Error::bad_input(format!("response file `{}` includes itself", path.display()))
                .hint("remove the `@` word that closes the loop"));
        }
        let bytes = bounded::read(path, "a file of options", MOST_MIB)?;
        self.bytes += bytes.len() as u64;
        self.files += 1;
        if self.bytes > MOST_MIB << 20 || self.files > MOST_FILES {
            return Err(too_much(&format!("{MOST_MIB} MiB or {MOST_FILES} files")));
        }
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }
}

fn config_words(text: &str) -> Vec<String> {
    let joined = text.replace("\\\r\n", "").replace("\\\n", "");
    joined.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(split).collect()
}

/// The words of one file of options. None if it cannot be read, which is the compiler's to report.
pub fn words_of_file(path: &Path) -> Vec<String> {
    config_words(&Expansion::default().read(path, 0).unwrap_or_default())
}

fn too_much(limit: &str) -> Error {
    Error::bad_input(format!("the command's files of options come to more than {limit}"))
        .hint("look for a file that is named many times, or that holds no options")
}

/// LLVM's rules, which are not a shell's: a backslash escapes inside either kind of quotes, and `#` is a letter.
fn split(text: &str) -> impl Iterator<Item = String> {
    let mut chars = text.chars();
    std::iter::from_fn(move || {
        let (mut word, mut quote) = (String::new(), None);
        while let Some(c) = chars.next() {
            match (c, quote) {
                ('\\', _) => word.push(chars.next().unwrap_or(c)),
                ('"' | '\'', None) => quote = Some(c),
                (_, Some(open)) if c == open => quote = None,
                (' ' | '\t' | '\r' | '\n', None) if word.is_empty() => {}
                (' ' | '\t' | '\r' | '\n', None) => break,
                _ => word.push(c),
            }
        }
        Some(word).filter(|word| !word.is_empty())
    })
}

/// A word as a line of a configuration file.
pub fn config_line(word: &str) -> String {
    let escaped = word.chars().flat_map(|c| " \t\"'\\".contains(c).then_some('\\').into_iter().chain([c]));
    escaped.chain(['\n']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::words;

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
        assert_eq!(Vec::from_iter(split("a\\ b \"c 'd\" 'e\\'f'\r\n\r\n#g")), ["a b", "c 'd", "e'f", "#g"]);
    }

    #[test]
    fn damaged_files_of_options_give_words_or_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let (path, inner) = (folder.path().join("outer"), folder.path().join("inner"));
        fs_err::write(&inner, b"\xff\xfe-\0g\0").unwrap();
        let text = format!("# note\n-o 'a b' \"c\\\" d\" \\\n$-lm <CFGDIR>/e @{}\r\n", inner.display());
        let mut read = 0;
        crate::base::mutations::of_text_files(&[text], 500, |bytes| {
            fs_err::write(&path, bytes).unwrap();
            let as_response = expand_response_files(&[format!("@{}", path.display())]).map(|words| parse(&words));
            for outcome in [as_response, expand_config_files(vec![Arg::Flag(format!("--config={}", path.display()))])] {
                match outcome {
                    Ok(args) => read += usize::from(args.contains(&Arg::Flag("-g".into()))),
                    Err(error) => assert_eq!(error.exit_code(), 2),
                }
            }
        });
        assert!(read > 100);
    }
}
