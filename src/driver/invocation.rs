//! What a clang command line asks for, as far as the runtime is concerned.

use std::path::{Path, PathBuf};

use crate::compiler::args::Arg;
use crate::sysroot::linux::Linkage;
use crate::sysroot::{Extent, Parts};

#[rustfmt::skip]
const STOPS_BEFORE_LINKING: [&str; 15] = [
    "-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--compile", "--assemble", "--preprocess", "--precompile",
    "--analyze", "--dependencies", "--user-dependencies", "-emit-ast", "--emit-static-lib",
];

const C_LIBRARIES: [&str; 9] = ["c", "m", "g", "gcc", "nosys", "semihost", "dummyhost", "crt0", "clang_rt"];
const CXX_LIBRARIES: [&str; 4] = ["c++", "c++abi", "c++experimental", "stdc++"];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Input {
    /// Compiled, or at least preprocessed.
    Source {
        is_cxx: bool,
    },
    /// Precompiled and not linked.
    Header {
        is_cxx: bool,
    },
    /// Compiled without headers.
    Preprocessed,
    ForLinker,
}

pub struct Invocation<'a> {
    args: &'a [Arg],
    is_cxx_driver: bool,
    inputs: Vec<(&'a str, Input)>,
    /// What reaches the linker through `-Wl,` and `-Xlinker`, and the options that clang passes on as they are.
    linker_words: Vec<&'a str>,
}

impl<'a> Invocation<'a> {
    pub fn new(args: &'a [Arg], is_cxx_driver: bool) -> Self {
        let (mut inputs, mut linker_words) = (Vec::new(), Vec::new());
        let mut language = None;
        for arg in args {
            match arg {
                Arg::Input(path) => inputs.push((path.as_str(), kind(path, language, is_cxx_driver))),
                Arg::Flag(flag) if flag.starts_with("-Wl,") => linker_words.extend(flag.split(',').skip(1)),
                Arg::Flag(flag) if ["-l", "-L", "-T"].iter().any(|start| flag.starts_with(start)) => {
                    linker_words.push(flag)
                }
                Arg::Flag(flag) => {
                    if let Some(name) = flag.strip_prefix("-x").or(flag.strip_prefix("--language=")) {
                        language = Some(name).filter(|name| *name != "none");
                    }
                }
                Arg::Pair(option, value) if option == "-Xlinker" => linker_words.push(value),
                Arg::Pair(option, value) if option.starts_with("-T") => linker_words.extend([option.as_str(), value]),
                Arg::Pair(..) => {}
            }
        }
        Self { args, is_cxx_driver, inputs, linker_words }
    }

    pub fn flags(&self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.args.iter().filter_map(Arg::flag)
    }

    pub fn has_any(&self, wanted: &[&str]) -> bool {
        self.flags().any(|flag| wanted.contains(&flag))
    }

    pub fn has_prefix(&self, prefix: &str) -> bool {
        self.flags().any(|flag| flag.starts_with(prefix))
    }

    /// The `-print-` option, which makes clang answer and do nothing else.
    fn query(&self) -> Option<&'a str> {
        self.flags().find_map(|flag| flag.trim_start_matches('-').strip_prefix("print-"))
    }

    fn does_work(&self) -> bool {
        let answers_only = self.has_any(&["--version", "--help", "-help", "-dumpversion", "-dumpmachine"]);
        let has_inputs = !self.inputs.is_empty() || self.libraries().next().is_some() || self.has_prefix("-Wl,");
        has_inputs && !answers_only && self.query().is_none() && !self.asks_linker_about_itself()
    }

    /// As build systems do, to learn which linker it is.
    pub fn asks_linker_about_itself(&self) -> bool {
        self.inputs.is_empty() && self.linker_words.iter().any(|word| ["--version", "-v", "--help"].contains(word))
    }

    pub fn links(&self) -> bool {
        let is_header = |(_, input): &(_, Input)| matches!(input, Input::Header { .. });
        let only_headers = !self.inputs.is_empty() && self.inputs.iter().all(is_header);
        self.does_work() && !only_headers && !self.has_any(&STOPS_BEFORE_LINKING)
    }

    pub fn compiles(&self) -> bool {
        self.inputs.iter().any(|(_, input)| *input != Input::ForLinker)
    }

    pub fn has_default_libraries(&self) -> bool {
        !self.has_any(&["-nostdlib", "--no-standard-libraries", "-nodefaultlibs", "-r"])
    }

    /// Whether the user has left start-up and memory layout to us.
    pub fn wants_board(&self) -> bool {
        let places_sections = |word: &&str| {
            word.starts_with("-T")
                || ["--script", "-script", "--default-script", "-dT"].iter().any(|o| word.starts_with(o))
        };
        self.links()
            && self.has_default_libraries()
            && !self.has_any(&["-nostartfiles", "-nolibc", "-shared"])
            && !self.linker_words.iter().any(places_sections)
            && !self.linker_words.iter().any(|word| ["-r", "--relocatable", "-shared"].contains(word))
            && !self.inputs.iter().any(|(path, _)| is_script(path))
            && !self.libraries().any(|library| library.starts_with("crt0"))
    }

    pub fn values_of(&self, option: &'static str) -> impl Iterator<Item = &'a str> {
        let words = &self.linker_words;
        words.iter().enumerate().filter_map(move |(index, word)| match word.strip_prefix(option)? {
            "" => words.get(index + 1).copied(),
            joined => Some(joined),
        })
    }

    fn libraries(&self) -> impl Iterator<Item = &'a str> {
        self.values_of("-l")
    }

    fn names_one_of(&self, libraries: &[&str]) -> bool {
        let queried = self.query().and_then(|query| query.strip_prefix("file-name="));
        self.libraries().chain(queried).any(|name| {
            let file = name.trim_start_matches(':');
            let name = file.strip_suffix(".a").and_then(|file| file.strip_prefix("lib")).unwrap_or(file);
            libraries.iter().any(|library| name.split(['-', '.', '_']).next() == library.split('_').next())
        })
    }

    /// A script may be one of ours, or may name libraries itself.
    fn script_needs_libraries(&self) -> bool {
        let scripts = self.values_of("-T").chain(self.values_of("--script=")).chain(self.values_of("--script"));
        scripts.chain(self.inputs.iter().map(|(path, _)| *path).filter(|path| is_script(path))).any(|script| {
            let text = std::fs::read(script).map(|bytes| crate::process::text(&bytes));
            text.map_or(script.starts_with("picolibc"), |text| {
                ["GROUP", "INPUT", "INCLUDE"].iter().any(|w| text.contains(w))
            })
        })
    }

    /// The least of the runtime that lets clang do its work.
    pub fn parts(&self) -> Parts {
        let reads_headers = |wants_cxx: bool| {
            let reads = |(_, input): &(_, Input)| matches!(input, Input::Source { is_cxx } | Input::Header { is_cxx } if *is_cxx || !wants_cxx);
            self.does_work() && self.inputs.iter().any(reads) && !self.has_any(&["-nostdinc", "-nostdlibinc"])
        };
        let looks_for_libraries = self.query().is_some_and(|query| {
            let is_ours = query.starts_with("file-name=") && query != "file-name=include";
            is_ours || ["libgcc-file-name", "search-dirs"].contains(&query)
        });
        let links_cxx = self.is_cxx_driver && self.has_default_libraries() && !self.has_any(&["-nostdlib++"]);
        let cxx_libraries =
            (self.links() && links_cxx) || ((self.links() || looks_for_libraries) && self.names_one_of(&CXX_LIBRARIES));
        let links_c =
            || self.has_default_libraries() || self.names_one_of(&C_LIBRARIES) || self.script_needs_libraries();
        let links_start_files = self.has_any(&["-nodefaultlibs"]) && !self.has_any(&["-nostartfiles", "-nostdlib"]);
        let c_libraries = cxx_libraries || looks_for_libraries || (self.links() && (links_start_files || links_c()));

        let extent = |libraries: bool, headers: bool| match (libraries, headers) {
            (true, _) => Extent::Libraries,
            (false, true) => Extent::Headers,
            (false, false) => Extent::Nothing,
        };
        Parts {
            c: extent(c_libraries, reads_headers(false)),
            cxx: extent(cxx_libraries, reads_headers(true) && !self.has_any(&["-nostdinc++"])),
            unwinder: c_libraries
                && (self.names_one_of(&["unwind"]) || self.libraries().any(|name| name.starts_with("gcc_"))),
            ..Parts::default()
        }
    }

    /// Whether it is a link that cannot ask for libc++experimental, also not through a file that it names.
    pub fn links_nothing_experimental(&self) -> bool {
        let mut words = self.flags().chain(self.libraries()).chain(self.linker_words.iter().copied());
        self.links()
            && !words.any(|word| word.contains("experimental") || word.starts_with('@'))
            && !self.script_needs_libraries()
    }

    /// Whether C that this command compiles will call the unwinder.
    pub fn compiles_unwind_tables(&self, is_arm: bool) -> bool {
        let is_on = |name: &str| {
            let last = self.flags().rfind(|flag| *flag == format!("-f{name}") || *flag == format!("-fno-{name}"));
            last.is_some_and(|flag| !flag.starts_with("-fno-"))
        };
        // Only Arm's tables name their interpreter.
        self.compiles()
            && (is_on("exceptions") || (is_arm && (is_on("unwind-tables") || is_on("asynchronous-unwind-tables"))))
    }

    /// The objects and libraries that the link reads, other than the runtime's.
    pub fn linker_files(&self, takes_shared: bool) -> Vec<PathBuf> {
        let named = self.inputs.iter().filter(|(_, input)| *input == Input::ForLinker).map(|(path, _)| *path);
        let passed = self.linker_words.iter().copied().filter(|word| word.ends_with(".a") || word.ends_with(".o"));
        let takes_shared = takes_shared && self.stated_linkage() != Linkage::Static;
        let search = |library: &str| {
            let endings = if takes_shared { &["so", "a"][..] } else { &["a"] };
            let names = endings
                .iter()
                .map(|end| library.strip_prefix(':').map_or(format!("lib{library}.{end}"), str::to_owned));
            self.values_of("-L")
                .flat_map(|folder| names.clone().map(move |name| Path::new(folder).join(name)))
                .find(|path| path.is_file())
        };
        named
            .chain(passed)
            .map(PathBuf::from)
            .filter(|path| path.is_file())
            .chain(self.libraries().filter_map(search))
            .collect()
    }

    /// As far as the options say. A static program can do none of the things that make one dynamic.
    pub fn stated_linkage(&self) -> Linkage {
        let exports_or_loads = |word: &&str| {
            ["-E", "-Bdynamic", "-shared"].contains(word)
                || ["-export-dynamic", "-dynamic-linker"].iter().any(|option| {
                    word.strip_prefix('-').is_some_and(|rest| rest.starts_with(option)) || word.starts_with(option)
                })
        };
        if self.has_any(&["-static", "--static", "-static-pie", "-r"]) {
            Linkage::Static
        } else if self.has_any(&["-shared", "--shared", "-dynamic", "-rdynamic", "-pie"])
            || self.linker_words.iter().any(exports_or_loads)
            || self.libraries().any(|name| name == "dl")
        {
            Linkage::Dynamic
        } else {
            Linkage::Default
        }
    }

    pub fn is_shared(&self) -> bool {
        self.has_any(&["-shared", "--shared"])
    }

    pub fn output(&self) -> Option<&'a Path> {
        self.args.iter().rev().find_map(|arg| match arg {
            Arg::Pair(option, path) if option == "-o" || option == "--output" => Some(Path::new(path)),
            Arg::Flag(flag) => flag.strip_prefix("--output=").or(flag.strip_prefix("-o")).map(Path::new),
            _ => None,
        })
    }

    pub fn is_cxx(&self) -> bool {
        self.is_cxx_driver
    }

    /// The language of the first source, as `-x` names it.
    pub fn language(&self) -> Option<&'static str> {
        self.inputs.iter().find_map(|(_, input)| match input {
            Input::Source { is_cxx } | Input::Header { is_cxx } => Some(if *is_cxx { "c++" } else { "c" }),
            Input::Preprocessed | Input::ForLinker => None,
        })
    }
}

fn is_script(path: &str) -> bool {
    [".ld", ".lds", ".x"].iter().any(|ending| path.ends_with(ending))
}

fn kind(path: &str, language: Option<&str>, is_cxx_driver: bool) -> Input {
    if let Some(language) = language {
        let is_cxx = language.contains("c++");
        return match language {
            "assembler" | "ir" => Input::Preprocessed,
            _ if language.ends_with("cpp-output") => Input::Preprocessed,
            _ if language.ends_with("-header") => Input::Header { is_cxx },
            _ => Input::Source { is_cxx },
        };
    }
    match path.rsplit_once('.').map_or(path, |(_, ending)| ending) {
        "c" => Input::Source { is_cxx: is_cxx_driver },
        "-" | "S" | "sx" | "m" => Input::Source { is_cxx: false },
        "C" | "cc" | "CC" | "cp" | "cpp" | "CPP" | "cxx" | "CXX" | "c++" | "C++" | "cppm" | "ccm" | "cxxm" | "c++m"
        | "mm" => Input::Source { is_cxx: true },
        "h" => Input::Header { is_cxx: is_cxx_driver },
        "H" | "hh" | "hpp" | "hxx" => Input::Header { is_cxx: true },
        "i" | "ii" | "s" | "asm" | "ll" | "bc" | "pcm" => Input::Preprocessed,
        _ => Input::ForLinker,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compiler::args;
    use Extent::{Headers, Libraries, Nothing};

    fn with<T>(line: &str, ask: impl FnOnce(&Invocation) -> T) -> T {
        let words = shlex::split(line).unwrap();
        ask(&Invocation::new(&args::parse(&words[1..]), words[0] == "c++"))
    }

    #[test]
    fn only_what_is_needed_is_built() {
        for (line, c, cxx) in [
            ("cc --version", Nothing, Nothing),
            ("cc -v", Nothing, Nothing),
            ("cc -Wl,--version", Nothing, Nothing),
            ("cc -print-resource-dir", Nothing, Nothing),
            ("cc -c a.s", Nothing, Nothing),
            ("cc -nostdlib a.o -lcustom", Nothing, Nothing),
            ("cc -r a.o b.o", Nothing, Nothing),
            ("cc -c a.c", Headers, Nothing),
            ("cc -E -dM -", Headers, Nothing),
            ("cc a.h", Headers, Nothing),
            ("cc -c a.cpp", Headers, Headers),
            ("cc -x c++ -M a.txt", Headers, Headers),
            ("c++ -c a.S", Headers, Nothing),
            ("cc a.c", Libraries, Nothing),
            ("cc -nostdlib a.o -lclang_rt.builtins", Libraries, Nothing),
            ("cc --print-libgcc-file-name", Libraries, Nothing),
            ("c++ -nostdlib++ a.o", Libraries, Nothing),
            ("c++ a.o", Libraries, Libraries),
            ("cc a.o -Wl,-lc++", Libraries, Libraries),
            ("cc -print-file-name=libc++abi.a", Libraries, Libraries),
        ] {
            assert_eq!(with(line, |invocation| invocation.parts()), Parts { c, cxx, ..Parts::default() }, "{line}");
        }
    }

    #[test]
    fn any_choice_of_layout_or_start_up_stands() {
        assert!(with("cc a.o -Wl,--gc-sections -Wl,-Map=a.map", |invocation| invocation.wants_board()));
        for choice in
            ["-T a", "-Ta", "-Wl,-T,a", "-Wl,--script=a", "-Xlinker -Ta", "a.ld", "-Wl,-Ttext=0", "-nostartfiles"]
        {
            assert!(!with(&format!("cc a.o {choice}"), |invocation| invocation.wants_board()), "{choice}");
        }
    }
}
