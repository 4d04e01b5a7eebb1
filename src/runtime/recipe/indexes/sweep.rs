//! Makes the indexes, by compiling each library for targets and options that between them take its branches.
//!
//! For branches that none takes, a source is also listed for what its text seems to define, and for what its namesakes
//! in other folders define. An index may name too much, so a sweep only adds to it, and can be of some releases alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use regex::Regex;

use super::{BUILTINS, LIBCXX, MUSL, NEWLIB, PICOLIBC};
use crate::base::{parallel, process, words};
use crate::clang::Compiler;
use crate::engine::{Engine, Index, Members, Settings, Task};
use crate::machine::inspect::LinkSymbols;
use crate::machine::{Flags, Target};
use crate::runtime::sysroot::{self, Extent, Parts};
use crate::runtime::{Libc, Optimize, Options, Printf, Runtime};
use crate::source::Sources;
use crate::store::Store;

/// On each line: the libraries and options, and after a colon the triple and flags.
const WITH_LLVM_22: &str = "
picolibc builtins c++: arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard
picolibc builtins speed integer: arm-none-eabi -mcpu=cortex-m0
picolibc builtins speed float no-threads: arm-none-eabi -mcpu=cortex-m85 -mfloat-abi=hard -mbranch-protection=standard
picolibc builtins speed minimal no-locks: arm-none-eabi -mcpu=cortex-a15 -mfloat-abi=hard -fstack-protector-all
picolibc builtins long-long: arm-none-eabi -march=armv4t -mbig-endian -fshort-wchar
picolibc builtins speed: aarch64-none-elf
picolibc builtins: aarch64-none-elf -march=armv8-a+nofp -mabi=aapcs-soft
picolibc builtins c++: riscv32-unknown-elf -march=rv32e -mabi=ilp32e -fno-exceptions -fno-rtti
picolibc builtins speed: riscv64-unknown-elf -march=rv64gc -mabi=lp64d
builtins: arm-none-eabi -mcpu=cortex-m3
builtins: arm-none-eabi -mcpu=cortex-m23
builtins: arm-none-eabi -mcpu=cortex-m7 -mfloat-abi=softfp
builtins: riscv32-unknown-elf -march=rv32imafc -mabi=ilp32f
newlib: arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard
newlib speed no-locks: arm-none-eabi -mcpu=cortex-a15 -mfloat-abi=hard
newlib-nano integer no-threads: arm-none-eabi -mcpu=cortex-m0
newlib c++ speed: aarch64-none-elf
newlib-nano: riscv32-unknown-elf -march=rv32imac -mabi=ilp32
newlib speed: riscv64-unknown-elf -march=rv64gc -mabi=lp64d
musl builtins c++: aarch64-linux-musl
musl builtins: armv7-linux-musleabihf
musl builtins: armv5te-linux-musleabi
musl builtins: riscv64-linux-musl
musl: riscv32-linux-musl
musl builtins: x86_64-linux-musl
musl builtins c++: i686-linux-musl
glibc c++: aarch64-linux-gnu
";

const WITH_OTHER_LLVMS: &str = "
builtins c++: arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard
builtins: arm-none-eabi -mcpu=cortex-m0
builtins: riscv32-unknown-elf -march=rv32imac -mabi=ilp32
glibc builtins c++: aarch64-linux-gnu
";

static FILES: [(&str, &Index); 5] =
    [("builtins", &BUILTINS), ("libcxx", &LIBCXX), ("musl", &MUSL), ("newlib", &NEWLIB), ("picolibc", &PICOLIBC)];

#[derive(Default)]
struct Found {
    /// The keys of what the source's objects defined.
    defined: BTreeSet<String>,
    /// The names that its text seems to define.
    in_text: BTreeSet<String>,
}

type Library = BTreeMap<String, Found>;

fn options_of(line: &str, target: &Target) -> Options {
    let mut options = Options::default();
    for word in line.split(' ') {
        match word {
            "speed" => options.optimize = Optimize::Speed,
            "no-threads" => options.threads = false,
            "no-locks" => options.locks = false,
            _ => {
                options.libc = <Libc as clap::ValueEnum>::from_str(word, false).unwrap_or(options.libc);
                options.printf = <Printf as clap::ValueEnum>::from_str(word, false).unwrap_or(options.printf);
            }
        }
    }
    options.suit(target.system, true).unwrap();
    options
}

/// Copies of inline functions are never what a reference takes a member for. libc++ tags their names with its version.
fn is_inline_code(symbol: &str, symbols: &LinkSymbols) -> bool {
    static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^_Z.*B\d+[a-z]+\d{6}").unwrap());
    symbols.weak.contains(symbol) && TAG.is_match(symbol)
}

/// The names in the usual forms of a definition in C and assembly, whatever `#if` they are under.
fn names_in_text(text: &str) -> BTreeSet<String> {
    static FORMS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        [
            r"(?m)^(?:[A-Za-z_][\w \t*]*[ \t*])?(\w+)\s*\([^;{}()]*\)\s*\{",
            r"(?m)^\s*(?:__\w+_reference(?:_\w+)?|weak_alias|COMPILER_RT_ALIAS)\s*\(\s*\w+\s*,\s*(\w+)",
            r"(?m)^\s*(?:DEFINE_\w+|ENTRY\w*)\s*\(\s*(\w+)",
            r"(?m)^\s*(?:\.globa?l|\.weak|def_fn)\s+(\w+)",
            r"(?m)^\s*DEFINE_COMPILERRT_FUNCTION_ALIAS\s*\(\s*(\w+)",
        ]
        .map(|form| Regex::new(form).unwrap())
    });
    static LOCAL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^static\b[^;{(=]*\(").unwrap());
    let text = LOCAL.replace_all(text, " (");
    FORMS.iter().flat_map(|form| form.captures_iter(&text)).map(|found| found[1].to_owned()).collect()
}

fn add_library(engine: &Engine, task: &Task, library: &Mutex<Library>) {
    let members = Members::of(engine, task).unwrap();
    let actions = Vec::from_iter(members.archives().unwrap().into_iter().flat_map(|(_, actions)| actions));
    let objects = members.objects(&actions).unwrap();
    let folder = members.workspace().unwrap().build_dir();
    let mut library = library.lock().unwrap();
    for action in actions {
        let (source, symbols) = (&action.inputs[0], LinkSymbols::of(&objects[&action.output]).unwrap());
        let found = library.entry(Index::source_name(source).to_owned()).or_default();
        let counted = symbols.defined.iter().filter(|symbol| !is_inline_code(symbol, &symbols));
        found.defined.extend(counted.map(|symbol| Index::key(symbol)));
        if found.in_text.is_empty() && !source.ends_with(".cpp") {
            found.in_text = names_in_text(&process::text(&std::fs::read(folder.join(source)).unwrap()));
        }
    }
}

/// The index `before`, with all that was found.
fn text_of(before: &str, library: &Library) -> String {
    let stem = |source: &str| source.rsplit('/').next().unwrap().split(['.', '-']).next().unwrap().to_owned();
    let mut by_stem = BTreeMap::<String, BTreeSet<&String>>::new();
    library.iter().for_each(|(source, found)| by_stem.entry(stem(source)).or_default().extend(&found.defined));
    let mut lines = BTreeMap::<&str, BTreeSet<&str>>::new();
    for mut line in before.lines().filter(|line| !line.starts_with('#')).map(|line| line.split(' ')) {
        lines.insert(line.next().unwrap(), line.collect());
    }
    for (source, found) in library {
        // Files for one machine stand in for each other.
        let has_namesakes = source.contains("/machine/") || found.defined.is_empty();
        let namesakes = by_stem[&stem(source)].iter().copied().filter(|_| has_namesakes);
        let keys = found.defined.iter().chain(&found.in_text).chain(namesakes);
        lines.entry(source).or_default().extend(keys.map(String::as_str));
    }
    let mut text = "# Made by `./x index`. Each line has a source, and the symbols that it may define.\n".to_owned();
    for (source, keys) in lines {
        text += &(words([source].into_iter().chain(keys)).join(" ") + "\n");
    }
    text
}

#[test]
#[ignore = "slow: compiles each library for many targets"]
fn the_indexes_have_all_that_the_sweep_finds() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let build_folder = std::env::current_exe().unwrap().ancestors().nth(3).unwrap().to_owned();
    let store = Store::at(&build_folder.join("tmp/store"));
    let libraries: [Mutex<Library>; 5] = Default::default();
    let chosen = std::env::var("INDEX_LLVMS").unwrap_or_default();
    let majors = super::LLVM.iter().map(|release| release.split('.').next().unwrap());
    for major in majors.filter(|major| chosen.is_empty() || chosen.split(' ').any(|one| one == *major)) {
        let lines = if major == "22" { WITH_LLVM_22 } else { WITH_OTHER_LLVMS };
        let folders = [format!("/usr/lib/llvm-{major}/bin").into(), build_folder.join(format!("llvm-{major}/bin"))];
        let compiler = folders.iter().find_map(|folder| Compiler::in_folder(&store, folder).ok()).unwrap();
        let engine = Engine::new(&store, &compiler, Settings::from_env().unwrap());
        let add = |line: &&str| {
            let (wanted, flags) = line.split_once(": ").unwrap();
            let flags = Flags::of_words(&words(format!("--target={flags}").split(' ')));
            let target = Target::resolve(&store, &compiler, &flags)?;
            let (options, sources) = (options_of(wanted, &target), Sources::default());
            let runtime =
                Runtime { store: &store, compiler: &compiler, sources: &sources, target: &target, options: &options };
            let parts = Parts { c: Extent::Libraries, cxx: Extent::Libraries, ..Parts::default() };
            for (_, task) in &sysroot::task(&runtime, parts)?.dependencies {
                let name = if task.record.name.contains("c++") { "c++" } else { &task.record.name };
                if let Some(index) = task.index().filter(|_| wanted.split(' ').any(|word| word == name)) {
                    let place = FILES.iter().position(|(_, own)| std::ptr::eq(*own, index)).unwrap();
                    add_library(&engine, task, &libraries[place]);
                }
            }
            Ok(())
        };
        parallel::map(2, &Vec::from_iter(lines.trim().lines()), add).unwrap();
    }
    let mut changed = Vec::new();
    for ((name, index), library) in FILES.iter().zip(&libraries) {
        let text = text_of(index.text, &library.lock().unwrap());
        if text != index.text {
            std::fs::write(root.join(format!("src/runtime/recipe/indexes/{name}.txt")), text).unwrap();
            changed.push(name);
        }
    }
    assert!(changed.is_empty(), "these indexes were out of date, and have been written anew: {changed:?}");
}
