//! What a clang command line asks for, as far as the runtime is concerned.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use super::resources;
use crate::base::host;
use crate::clang::Arg;
use crate::machine::System;
use crate::machine::inspect::linker_line::{self, LinkerLine, passed_to_linker};
use crate::runtime::platform::position;
use crate::runtime::sysroot::{Extent, MODULE_MANIFEST, Parts};

#[rustfmt::skip]
const STOPS_BEFORE_LINKING: [&str; 15] = [
    "-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--compile", "--assemble", "--preprocess", "--precompile",
    "--analyze", "--dependencies", "--user-dependencies", "-emit-ast", "--emit-static-lib",
];

const C_LIBRARIES: [&str; 14] = [
    "c",
    "m",
    "g",
    "gcc",
    "nosys",
    "semihost",
    "rdimon",
    "gloss",
    "adapters",
    "dummyhost",
    "crt0",
    "clang_rt",
    "atomic",
    "noposix",
];
const CXX_LIBRARIES: [&str; 6] = ["c++", "c++abi", "c++experimental", "stdc++", "stdc++fs", "supc++"];

/// Whether this value of `-l` is surely one of the runtime's libraries.
pub fn is_runtimes(name: &str) -> bool {
    let name = name.strip_suffix("_nano").unwrap_or(name);
    C_LIBRARIES.contains(&name) || CXX_LIBRARIES.contains(&name)
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Input {
    /// Compiled, or at least preprocessed.
    Source { is_cxx: bool },
    /// Precompiled and not linked.
    Header { is_cxx: bool },
    /// Compiled without headers.
    Preprocessed,
    /// A script of resources for Windows, which reads headers and is not for clang.
    Resources,
    /// Passed to the linker as it is.
    ForLinker,
}

pub struct Invocation<'a> {
    pub args: &'a [Arg],
    is_cxx_driver: bool,
    inputs: Vec<(&'a str, Input)>,
    linker_words: Vec<String>,
    pub linker: LinkerLine,
}

impl<'a> Invocation<'a> {
    pub fn new(args: &'a [Arg], is_cxx_driver: bool) -> Self {
        let (mut inputs, mut linker_words) = (Vec::new(), Vec::new());
        let mut language = None;
        for arg in args {
            if let Arg::Input(path) = arg {
                let kind = kind(path, language, is_cxx_driver);
                inputs.push((path.as_str(), kind));
                linker_words.extend((kind == Input::ForLinker).then(|| path.clone()));
            } else if let Some(words) = passed_to_linker(arg) {
                linker_words.extend(linker_line::expand(words));
            } else if let Some(name) = arg.flag().and_then(|f| f.strip_prefix("-x").or(f.strip_prefix("--language="))) {
                language = Some(name).filter(|name| *name != "none");
            }
        }
        Self { args, is_cxx_driver, inputs, linker: LinkerLine::read(&linker_words), linker_words }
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
    pub fn query(&self) -> Option<&'a str> {
        self.flags().find_map(|flag| flag.trim_start_matches('-').strip_prefix("print-"))
    }

    pub fn asks_for_module_manifest(&self) -> bool {
        self.query().is_some_and(|query| {
            query == "library-module-manifest-path" || query.strip_prefix("file-name=") == Some(MODULE_MANIFEST)
        })
    }

    pub fn does_work(&self) -> bool {
        let answers_only = self.has_any(&["--version", "--help", "-help", "-dumpversion", "-dumpmachine"]);
        let has_inputs = !self.inputs.is_empty() || self.linker.has_inputs() || self.has_prefix("-Wl,");
        has_inputs && !answers_only && self.query().is_none() && !self.asks_linker_about_itself()
    }

    /// Whether the command only asks the linker about itself, as build systems do to identify it.
    pub fn asks_linker_about_itself(&self) -> bool {
        self.inputs.is_empty() && !self.linker.has_inputs() && self.linker.asks_about_linker
    }

    pub fn links(&self) -> bool {
        let is_header = |(_, input): &(_, Input)| matches!(input, Input::Header { .. });
        let only_headers = !self.inputs.is_empty() && self.inputs.iter().all(is_header);
        self.does_work() && !only_headers && !self.has_any(&STOPS_BEFORE_LINKING)
    }

    pub fn compiles(&self) -> bool {
        self.inputs.iter().any(|(_, input)| *input != Input::ForLinker)
    }

    /// Whether it compiles anything for which the sizes of types and the choice of instructions matter.
    pub fn compiles_more_than_assembly(&self) -> bool {
        let is_assembly = |path: &str| [".s", ".S", ".sx", ".asm"].iter().any(|ending| path.ends_with(ending));
        self.inputs.iter().any(|(path, input)| *input != Input::ForLinker && !is_assembly(path))
    }

    pub fn resource_scripts(&self) -> impl Iterator<Item = &'a Path> {
        self.inputs.iter().filter(|(_, input)| *input == Input::Resources).map(|(path, _)| Path::new(*path))
    }

    pub fn reads_stdin(&self) -> bool {
        self.inputs.iter().any(|(path, _)| *path == "-" || *path == "/dev/stdin")
    }

    pub fn has_default_libraries(&self) -> bool {
        !self.has_any(&["-nostdlib", "--no-standard-libraries", "-nodefaultlibs"]) && !self.linker.is_relocatable
    }

    pub fn has_start_files(&self) -> bool {
        let omits_them = self.has_any(&["-nostartfiles", "-nostdlib", "--no-standard-libraries"]);
        !omits_them && !self.linker.is_relocatable
    }

    pub fn names_start_file(&self) -> bool {
        self.linker.libraries().any(|library| library.trim_start_matches(':').starts_with("crt0"))
    }

    /// The entry point, if an option names one.
    pub fn entry(&self) -> Option<String> {
        let after_option = self.linker_words.windows(2).filter_map(|words| match words {
            [option, symbol] if ["-e", "--entry", "-entry"].contains(&option.as_str()) => Some(symbol.as_str()),
            _ => None,
        });
        let words = self.flags().chain(self.linker_words.iter().map(String::as_str));
        let joined = words.filter_map(|word| word.trim_start_matches('-').strip_prefix("entry="));
        after_option.chain(joined).last().map(str::to_owned)
    }

    /// Whether `-u` or the like asks for this symbol.
    pub fn asks_for_symbol(&self, symbol: &str) -> bool {
        let is_it = |word: &str| word.strip_prefix("-u").unwrap_or(word).rsplit('=').next() == Some(symbol);
        self.args.iter().flat_map(Arg::words).chain(self.linker_words.iter().cloned()).any(|word| is_it(&word))
    }

    /// Whether the user has left start-up and memory layout to us.
    pub fn wants_board(&self) -> bool {
        self.links()
            && self.has_default_libraries()
            && !self.has_any(&["-nostartfiles", "-nolibc"])
            && !self.is_shared()
            && !self.names_start_file()
            && !self.linker.chooses_layout()
    }

    /// The libraries that options, scripts or a query name, each as `-l` would.
    pub fn named_libraries(&self) -> Vec<String> {
        let queried = self.query().and_then(|query| query.strip_prefix("file-name="));
        let script = self.linker.script(None);
        let of_script = script.inputs.iter().map(|word| word.strip_prefix("-l").unwrap_or(word));
        let name_of = |name: &str| {
            let file = name.trim_start_matches(':');
            file.strip_suffix(".a").and_then(|file| file.strip_prefix("lib")).unwrap_or(file).to_owned()
        };
        self.linker.libraries().chain(queried).chain(of_script).map(name_of).collect()
    }

    /// A script may be one of ours, or may name libraries itself.
    fn script_needs_libraries(&self) -> bool {
        let script = self.linker.script(None);
        script.is_partial || !script.inputs.is_empty()
    }

    /// The headers that its compiles may read.
    pub fn header_parts(&self) -> Parts {
        let reads_headers = |wants_cxx: bool| {
            let reads = |(_, input): &(_, Input)| match input {
                Input::Source { is_cxx } | Input::Header { is_cxx } => *is_cxx || !wants_cxx,
                other => *other == Input::Resources && !wants_cxx,
            };
            self.does_work() && self.inputs.iter().any(reads) && !self.has_any(&["-nostdinc", "-nostdlibinc"])
        };
        let extent = |is_read| if is_read { Extent::Headers } else { Extent::Nothing };
        let cxx = extent(reads_headers(true) && !self.has_any(&["-nostdinc++"]));
        Parts { c: extent(reads_headers(false)), cxx, ..Parts::default() }
    }

    /// The least of the runtime that lets clang do its work.
    pub fn parts(&self) -> Parts {
        if self.asks_for_module_manifest() {
            return Parts { c: Extent::Headers, cxx: Extent::Headers, ..Parts::default() };
        }
        let looks_for_libraries = self.query().is_some_and(|query| {
            let is_ours = query.starts_with("file-name=") && query != "file-name=include";
            is_ours || ["libgcc-file-name", "search-dirs", "sysroot"].contains(&query)
        });
        let named = LazyCell::new(|| self.named_libraries());
        let names_one_of = |libraries: &[&str]| {
            let is_like = |name: &str, library: &str| name.split(['-', '.', '_']).next() == library.split('_').next();
            named.iter().any(|name| libraries.iter().any(|library| is_like(name, library)))
        };
        let links_cxx = self.is_cxx_driver && self.has_default_libraries() && !self.has_any(&["-nostdlib++"]);
        let cxx_libraries =
            (self.links() && links_cxx) || ((self.links() || looks_for_libraries) && names_one_of(&CXX_LIBRARIES));
        let links_c = || self.has_default_libraries() || names_one_of(&C_LIBRARIES) || self.script_needs_libraries();
        let c_libraries =
            cxx_libraries || looks_for_libraries || (self.links() && (self.has_start_files() || links_c()));

        let headers = self.header_parts();
        Parts {
            c: if c_libraries { Extent::Libraries } else { headers.c },
            cxx: if cxx_libraries { Extent::Libraries } else { headers.cxx },
            unwinder: c_libraries
                && (names_one_of(&["unwind"]) || self.linker.libraries().any(|name| name.starts_with("gcc_"))),
            ..Parts::default()
        }
    }

    /// How much of OpenMP's runtime it needs.
    pub fn openmp(&self) -> Extent {
        let last =
            self.flags().rfind(|flag| ["-fopenmp", "-fno-openmp"].contains(flag) || flag.starts_with("-fopenmp="));
        let is_on = last.is_some_and(|flag| flag != "-fno-openmp");
        let names_it = || self.named_libraries().iter().any(|name| name == "omp" || name == "gomp");
        match () {
            _ if self.links() && ((is_on && self.has_default_libraries()) || names_it()) => Extent::Libraries,
            _ if is_on => self.header_parts().c,
            _ => Extent::Nothing,
        }
    }

    /// Whether it shows the runtime's paths, which the user may then use, or writes them into its output.
    fn shows_paths(&self) -> bool {
        let records = |flag: &str| ["record-command-line", "record-gcc-switches"].iter().any(|end| flag.ends_with(end));
        self.query().is_some() || self.has_any(&["-v", "--verbose", "-###"]) || self.flags().any(records)
    }

    /// Whether it can be run with a part of the runtime first, and again if that is too little.
    pub fn can_run_on_trial(&self) -> bool {
        let is_stream =
            |path: &str| path != "/dev/stdin" && Path::new(path).metadata().is_ok_and(|meta| host::is_pipe(&meta));
        let mut words = self.args.iter().flat_map(Arg::words);
        // Modules record the search folders, and clang looks in each for a module map.
        let is_for_modules = ["-fmodule", "--precompile", "--kiln-scan="].iter().any(|start| self.has_prefix(start));
        let is_for_clang = self.resource_scripts().next().is_none();
        is_for_clang && !self.shows_paths() && !is_for_modules && !words.any(|word| is_stream(&word))
    }

    /// Whether clang's own lld links just objects, so that their symbols tell what it takes.
    pub fn has_plain_link(&self) -> bool {
        let rules_it_out = |flag: &str| {
            // UBSan's reports name headers by their real paths.
            let names_headers = flag.starts_with("-fsanitize=") && self.compiles();
            let is_other_linker = flag.starts_with("-fuse-ld=") && flag != "-fuse-ld=lld";
            names_headers
                || is_other_linker
                || ["-flto", "--ld-path", "-B", "--prefix"].iter().any(|start| flag.starts_with(start))
        };
        self.can_run_on_trial() && !self.flags().any(rules_it_out)
    }

    /// Whether it is a link that cannot ask for libc++experimental, also not through a file that it names.
    pub fn links_nothing_experimental(&self) -> bool {
        let mut words = self.flags().chain(self.linker_words.iter().map(String::as_str));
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

    /// Whether clang is told to make a static program.
    pub fn is_static(&self) -> bool {
        self.has_any(&["-static", "--static", "-static-pie"])
    }

    pub fn rules_out_pie(&self) -> bool {
        position::rules_out_pie(self.args, &self.linker)
    }

    /// Whether an option asks for what a static program cannot do.
    pub fn asks_for_loader(&self) -> bool {
        self.has_any(&["-dynamic", "-rdynamic", "-pie"])
            || self.is_shared()
            || self.linker.asks_for_loader
            || (!self.linker.ends_static && self.linker.libraries().any(|name| name == "dl"))
    }

    pub fn is_shared(&self) -> bool {
        self.has_any(&["-shared", "--shared"]) || self.linker.is_shared
    }

    pub fn input_paths(&self) -> impl Iterator<Item = &Path> {
        self.inputs.iter().map(|(path, _)| Path::new(path))
    }

    /// The file that a link writes. Clang puts its own `-o` last on bare metal, and else first.
    pub fn linked_output(&self, system: System) -> PathBuf {
        let by_clang = match (self.output(), system) {
            (None, System::Windows) => "a.exe".into(),
            (Some(path), System::Windows) if path.extension().is_none() => path.with_extension("exe"),
            (path, _) => path.unwrap_or(Path::new("a.out")).to_owned(),
        };
        self.linker.output.as_ref().filter(|_| system.has_os()).map_or(by_clang, PathBuf::from)
    }

    pub fn output(&self) -> Option<&'a Path> {
        self.args.iter().rev().find_map(|arg| match arg {
            Arg::Pair(option, path) if option == "-o" || option == "--output" => Some(Path::new(path)),
            Arg::Flag(flag) => flag.strip_prefix("--output=").or(flag.strip_prefix("-o")).map(Path::new),
            _ => None,
        })
    }

    /// The language of the first source, as `-x` names it.
    pub fn language(&self) -> Option<&'static str> {
        self.inputs.iter().find_map(|(_, input)| match input {
            Input::Source { is_cxx } | Input::Header { is_cxx } => Some(if *is_cxx { "c++" } else { "c" }),
            Input::Preprocessed | Input::Resources | Input::ForLinker => None,
        })
    }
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
        _ if resources::is_script(path.as_ref()) => Input::Resources,
        _ => Input::ForLinker,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clang::args;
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
            ("c++ -Xlinker --relocatable a.o b.o", Nothing, Nothing),
            ("cc -c a.c", Headers, Nothing),
            ("cc -E -dM -", Headers, Nothing),
            ("cc a.h", Headers, Nothing),
            ("cc -c a.cpp", Headers, Headers),
            ("cc -x c++ -M a.txt", Headers, Headers),
            ("c++ -c a.S", Headers, Nothing),
            ("cc -print-library-module-manifest-path", Headers, Headers),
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
        for choice in ["-T a", "-Ta", "-Wl,-T,a", "-Wl,--script=a", "-Xlinker -Ta", "-Wl,-Ttext=0", "-nostartfiles"] {
            assert!(!with(&format!("cc a.o {choice}"), |invocation| invocation.wants_board()), "{choice}");
        }
    }

    #[test]
    fn damaged_command_lines_never_panic() {
        let lines = [
            "--target=arm-none-eabi -mcpu=cortex-m4 -x c a.c -o out -Xclang -target-feature -Xclang -dsp -Ttext=0 -isystem i",
            "a.o -L. -lm -l:b.a -Wl,-T,a.ld,--push-state,-Bstatic,-z,notext,--oformat=binary -Xlinker -e -Xlinker go -s",
            "-target amdgcn--amdhsa -mcpu=gfx900:xnack+ -fsanitize=undefined,kcfi --for-linker=-r -print-file-name=a -- b.cl",
        ];
        let mut links = 0;
        crate::base::mutations::of_text(&lines, 1500, |line| {
            let args = args::parse(&crate::base::words(line.split(' ')));
            let invocation = Invocation::new(&args, false);
            let _ = (
                invocation.parts(),
                invocation.wants_board(),
                invocation.rules_out_pie(),
                invocation.linked_output(System::Windows),
            );
            let _ = (
                crate::machine::Flags::of(&args),
                crate::machine::gpu::Gpu::of(&args),
                args::search_folders(&args).count(),
            );
            links += usize::from(invocation.links());
        });
        assert!(links > 500);
    }
}
