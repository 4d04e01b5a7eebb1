//! A command line of GCC's, sorted into what clang takes as it is and what needs more thought.

use std::path::Path;

use super::assembler::Assembler;
use super::chip::Chip;
use super::switches;
use crate::base::{Result, words};
use crate::clang::{Arg, args};
use crate::commands::driver::invocation::Invocation;
use crate::machine::Arch;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Cxx,
    Assembly,
    AssemblyWithCpp,
}

#[derive(Clone)]
pub struct Source {
    /// Its place in `Line::args`.
    pub place: usize,
    pub path: String,
    pub language: Language,
    /// The value of the `-x` that holds for it.
    pub stated: String,
}

#[derive(Clone, Default)]
pub struct Line {
    pub is_cxx: bool,
    /// In clang's spelling and the user's order, without what the other fields hold.
    pub args: Vec<Arg>,
    pub sources: Vec<Source>,
    pub chip: Chip,
    /// The `-W` options that are about warnings.
    pub warnings: Vec<String>,
    /// The values of `-std`.
    pub standards: Vec<String>,
    /// What `-Wa,` and `-Xassembler` say.
    pub assembler: Assembler,
}

impl Language {
    pub fn is_assembly(self) -> bool {
        matches!(self, Self::Assembly | Self::AssemblyWithCpp)
    }

    /// `None` for an input of the linker's.
    pub fn of(path: &str, stated: &str, is_cxx: bool) -> Option<Self> {
        let ending = path.rsplit_once('.').map_or(path, |(_, ending)| ending);
        Some(match (stated, ending) {
            ("assembler", _) | ("none", "s") => Self::Assembly,
            ("assembler-with-cpp", _) | ("none", "S" | "sx") => Self::AssemblyWithCpp,
            ("none", "c" | "h" | "i") if is_cxx => Self::Cxx,
            ("none", "c" | "h" | "i" | "-") => Self::C,
            ("none", "C" | "cc" | "cp" | "cpp" | "CPP" | "cxx" | "c++" | "ii" | "H" | "hh" | "hpp" | "hxx") => {
                Self::Cxx
            }
            ("none", _) => return None,
            _ if stated.contains("c++") => Self::Cxx,
            _ => Self::C,
        })
    }
}

impl Line {
    pub fn read(arch: Arch, is_cxx: bool, words: &[String]) -> Result<Self> {
        let mut line = Self { is_cxx, ..Self::default() };
        let (mut stated, mut for_assembler, mut others) = ("none".to_owned(), Vec::new(), Vec::new());
        for arg in args::parse(words) {
            let flag = arg.flag().unwrap_or_default();
            if let Some(list) = flag.strip_prefix("-Wa,") {
                for_assembler.extend(list.split(',').map(str::to_owned));
            } else if let Arg::Pair(option, word) = &arg
                && option == "-Xassembler"
            {
                for_assembler.push(word.clone());
            } else if let Some(name) = flag.strip_prefix("-std=").or(flag.strip_prefix("--std=")) {
                line.standards.push(name.into());
            } else if flag.starts_with("-W") && !flag.starts_with("-Wl,") && !flag.starts_with("-Wp,") {
                line.warnings.push(flag.into());
            } else if let Some(cancelled) = switches::cancelled_by(flag) {
                others.retain(|other| *other != cancelled);
            } else if !line.chip.take(flag) {
                others.push(arg);
            }
        }
        let context = switches::Context::of(arch, &line.chip, &others);
        for arg in others {
            if let Some(name) = arg.flag().and_then(|flag| flag.strip_prefix("-x")) {
                stated = name.into();
            }
            if let Arg::Input(path) = &arg
                && let Some(language) = Language::of(path, &stated, is_cxx)
            {
                line.sources.push(Source {
                    place: line.args.len(),
                    path: path.clone(),
                    language,
                    stated: stated.clone(),
                });
            }
            line.args.extend(switches::translate(arg, &context)?);
        }
        line.assembler = Assembler::read(&for_assembler)?;
        if line.is_all(Language::is_assembly) {
            line.chip.override_with(&line.assembler.chip);
        }
        Ok(line)
    }

    pub fn flags(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.args.iter().filter_map(Arg::flag)
    }

    pub fn has(&self, wanted: &str) -> bool {
        self.flags().any(|flag| flag == wanted)
    }

    /// Whether the last of `-fNAME` and `-fno-NAME` is there, and which.
    pub fn switch(&self, name: &str) -> Option<bool> {
        let says = |flag: &str| {
            Some(!flag.strip_prefix("-f")?.strip_suffix(name).filter(|no| ["", "no-"].contains(no))?.starts_with("no"))
        };
        self.flags().rev().find_map(says)
    }

    /// Whether there are sources, and all are in such a language.
    pub fn is_all(&self, is_such: impl Fn(Language) -> bool) -> bool {
        !self.sources.is_empty() && self.sources.iter().all(|source| is_such(source.language))
    }

    fn invocation(&self) -> Invocation<'_> {
        Invocation::new(&self.args, self.is_cxx)
    }

    pub fn only_links(&self) -> bool {
        self.sources.is_empty() && self.invocation().links()
    }

    /// Whether it turns its sources into objects.
    pub fn assembles(&self) -> bool {
        let stops_early = ["-E", "-S", "-M", "-MM", "-fsyntax-only", "-###"].iter().any(|flag| self.has(flag));
        !stops_early && !self.sources.is_empty() && self.invocation().does_work()
    }

    pub fn is_only_verbose(&self) -> bool {
        let invocation = self.invocation();
        !invocation.does_work() && invocation.query().is_none() && !invocation.asks_linker_about_itself()
    }

    pub fn output(&self) -> Option<String> {
        self.invocation().output().map(|path| path.to_string_lossy().into_owned())
    }

    /// The file that `-c` makes of a source.
    pub fn object_of(&self, source: &Source) -> String {
        let stem = || Path::new(&source.path).file_stem().unwrap_or_default().to_string_lossy();
        self.output().unwrap_or_else(|| format!("{}.o", stem()))
    }

    /// The line without its inputs, its output, and the step at which it stops.
    pub fn options(&self) -> Vec<Arg> {
        let is_option = |arg: &&Arg| match arg {
            Arg::Flag(flag) => {
                flag != "-c" && !["-o", "--output=", "-x", "-save-temps"].iter().any(|start| flag.starts_with(start))
            }
            Arg::Pair(option, _) => option != "-o" && option != "--output",
            Arg::Input(_) => false,
        };
        self.args.iter().filter(is_option).cloned().collect()
    }

    /// The arguments that take a source as far as `stop`. This step reads the headers, and so writes the rule for make.
    pub fn first_step(&self, source: &Source, stop: &[&str], output: &Path) -> Vec<Arg> {
        let has = |starts: &[&str]| {
            self.args
                .iter()
                .filter_map(|arg| arg.words().into_iter().next())
                .any(|word| starts.iter().any(|start| word.starts_with(start)))
        };
        let (mut more, object) = (words(stop), self.object_of(source));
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
        [self.options(), args::parse(&more)].concat()
    }

    /// The arguments that make the source's object of what an earlier step wrote.
    pub fn last_step(&self, source: &Source, language: &str, input: &Path) -> Vec<Arg> {
        let more = [&format!("-x{language}"), &*input.to_string_lossy(), "-c", "-o", &self.object_of(source)]
            .map(str::to_owned);
        [self.options(), args::parse(&more)].concat()
    }

    /// The line that compiles only this source.
    pub fn alone(&self, source: &Source, object: &str) -> Self {
        let mut args = self.options();
        args.extend(args::parse(&words(["-c", "-o", object, &format!("-x{}", source.stated)])));
        let sources = vec![Source { place: args.len(), ..source.clone() }];
        args.push(Arg::Input(source.path.clone()));
        Self { args, sources, ..self.clone() }
    }
}
