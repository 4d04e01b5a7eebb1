//! What reaches the linker from a clang command line, read as the linker reads it.
//!
//! It takes any input that is no object or archive for a script.

mod words;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::Script;
use words::{Word, split};
pub use words::{expand, keeping_symbols, passed_to_linker};

#[derive(Debug, PartialEq)]
enum Input {
    File(String),
    /// `-lNAME`, and whether only an archive will do.
    Library(String, bool),
}

#[derive(Default)]
pub struct LinkerLine {
    inputs: Vec<Input>,
    /// The places in `inputs` of those under `--whole-archive`.
    whole: Vec<usize>,
    sysroot: PathBuf,
    pub version_scripts: Vec<String>,
    /// The values of options that name symbols.
    symbols: Vec<String>,
    /// Whether an option depends on members of archives in another way than by their symbols' names.
    pub needs_all_members: bool,
    folders: Vec<PathBuf>,
    scripts: Vec<String>,
    /// The inputs that are scripts. Finding them takes a look into each input.
    scripts_among_inputs: OnceCell<Vec<PathBuf>>,
    pub is_relocatable: bool,
    pub is_shared: bool,
    /// Whether an option asks for what only a dynamic program can do.
    pub asks_for_loader: bool,
    /// Whether the libraries that clang adds at the end would be taken from archives.
    pub ends_static: bool,
    /// Whether the output is stripped, or is not ELF.
    pub hides_symbols: bool,
    pub makes_flat_image: bool,
    pub traces: bool,
    pub asks_about_linker: bool,
    pub output: Option<String>,
    /// The file of `-Map`, which is `-` for the standard output.
    pub map: Option<String>,
    pub dependency_file: Option<PathBuf>,
    /// The sections whose addresses options give.
    pub started_sections: Vec<String>,
    /// Whether an option says what to do with sections that the script does not place.
    pub handles_orphans: bool,
    sets_base: bool,
    /// Whether an option keeps musl's start-up code from relocating the program.
    fixes_addresses: bool,
}

impl LinkerLine {
    pub fn read(words: &[String]) -> Self {
        let mut line = Self::default();
        let (mut pushed, mut is_raw_data, mut is_whole) = (Vec::new(), false, false);
        let mut prints_map = false;
        for (word, _) in split(words) {
            line.hides_symbols |= word.hides_symbols();
            line.fixes_addresses |= word.fixes_addresses();
            line.needs_all_members |= word.needs_all_members();
            line.symbols.extend(word.symbols());
            let (value, place) = (word.value.to_owned(), line.inputs.len());
            match word.name {
                Word::INPUT if is_raw_data => {}
                Word::INPUT => line.inputs.push(Input::File(value)),
                "l" | "library" => line.inputs.push(Input::Library(value, line.ends_static)),
                "L" | "library-path" => line.folders.push(value.into()),
                "T" | "script" | "dT" | "default-script" => line.scripts.push(value),
                "Ttext" | "Tdata" | "Tbss" => line.started_sections.push(word.name.replacen('T', ".", 1)),
                "Ttext-segment" | "image-base" => line.sets_base = true,
                "section-start" => line.started_sections.extend(value.rsplit_once('=').map(|(name, _)| name.into())),
                "orphan-handling" => line.handles_orphans = value != "place",
                "Map" => line.map = Some(value),
                "M" | "print-map" => prints_map = true,
                "cref" => drop(line.map.get_or_insert("-".into())),
                "dependency-file" => line.dependency_file = Some(value.into()),
                "r" | "i" | "relocatable" | "Ur" => line.is_relocatable = true,
                "shared" | "Bshareable" => line.is_shared = true,
                "Bstatic" | "static" | "dn" | "non_shared" => line.ends_static = true,
                "Bdynamic" | "dy" | "call_shared" => (line.ends_static, line.asks_for_loader) = (false, true),
                "whole-archive" | "no-whole-archive" => is_whole = word.name == "whole-archive",
                "push-state" => pushed.push((line.ends_static, is_whole)),
                "pop-state" => (line.ends_static, is_whole) = pushed.pop().unwrap_or((line.ends_static, is_whole)),
                "sysroot" => line.sysroot = value.into(),
                "version-script" => line.version_scripts.push(value),
                "E"
                | "export-dynamic"
                | "export-dynamic-symbol"
                | "export-dynamic-symbol-list"
                | "dynamic-list"
                | "I"
                | "dynamic-linker" => line.asks_for_loader = true,
                "b" | "format" => is_raw_data = value == "binary",
                "oformat" => line.makes_flat_image = !value.starts_with("elf"),
                "t" | "trace" => line.traces = true,
                "o" | "output" => line.output = Some(value),
                "v" | "V" | "version" | "help" => line.asks_about_linker = true,
                _ => {}
            }
            line.whole.extend((is_whole && line.inputs.len() > place).then_some(place));
        }
        line.map = if prints_map { Some("-".into()) } else { line.map };
        line
    }

    pub fn has_inputs(&self) -> bool {
        !self.inputs.is_empty()
    }

    /// The values of `-l`.
    pub fn libraries(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Library(name, _) => Some(name.as_str()),
            Input::File(_) => None,
        })
    }

    /// The values of `-T`.
    pub fn named_scripts(&self) -> impl Iterator<Item = &str> {
        self.scripts.iter().map(String::as_str)
    }

    /// Whether an option gives the address of `.text`, `.data` or `.bss`.
    fn places_sections(&self) -> bool {
        self.started_sections.iter().any(|name| [".text", ".data", ".bss"].contains(&name.as_str()))
    }

    /// Whether the user says where sections go.
    pub fn chooses_layout(&self) -> bool {
        self.places_sections() || self.sets_base || !self.scripts.is_empty() || self.script(None).lays_out
    }

    /// Whether the program must run at the addresses that it is linked for.
    pub fn needs_fixed_addresses(&self) -> bool {
        let by_options = self.fixes_addresses || self.places_sections() || self.sets_base || self.makes_flat_image;
        by_options || self.script(None).replaces_layout()
    }

    /// Whether options give the addresses of sections, and leave the rest of the layout to the linker.
    pub fn only_places_sections(&self) -> bool {
        self.places_sections() && !self.sets_base && !self.script(None).lays_out
    }

    /// All its scripts. `runtime_folder` holds those that come with the C library.
    pub fn script(&self, runtime_folder: Option<PathBuf>) -> Script {
        let as_inputs = self
            .scripts_among_inputs
            .get_or_init(|| self.find_all(&self.inputs, true).filter(|path| Script::is_one(path)).collect());
        let names = self.named_scripts().chain(as_inputs.iter().filter_map(|path| path.to_str()));
        Script::read(names, &Vec::from_iter(self.folders.iter().cloned().chain(runtime_folder)))
    }

    /// The files that it names or that its `-L` folders have, also through `script`.
    pub fn files(&self, script: &Script, takes_shared: bool) -> Vec<PathBuf> {
        self.find_all(&self.inputs, takes_shared).chain(self.files_of(script, takes_shared)).collect()
    }

    /// The files of its own inputs in their order, each with whether it is under `--whole-archive`.
    pub fn own_files(&self) -> Vec<(PathBuf, bool)> {
        let find = |(place, input)| {
            let file = self.find_all(std::slice::from_ref(input), true).next()?;
            Some((file, self.whole.binary_search(&place).is_ok()))
        };
        self.inputs.iter().enumerate().filter_map(find).collect()
    }

    pub fn files_of(&self, script: &Script, takes_shared: bool) -> Vec<PathBuf> {
        let inputs = script.inputs.iter().map(|word| {
            let in_sysroot = word.strip_prefix('/').map(|path| self.sysroot.join(path));
            let in_sysroot = in_sysroot.filter(|path| path.is_absolute() && path.exists());
            match (word.strip_prefix("-l"), in_sysroot) {
                (Some(name), _) => Input::Library(name.into(), false),
                (None, Some(path)) => Input::File(path.to_string_lossy().into_owned()),
                (None, None) if Path::new(word).exists() => Input::File(word.clone()),
                (None, None) => Input::Library(format!(":{word}"), false),
            }
        });
        self.find_all(&Vec::from_iter(inputs), takes_shared).collect()
    }

    /// The words of its options and scripts that may hold the names of symbols.
    pub fn words_with_symbols(&self, script: Script) -> Vec<String> {
        let versions = Script::read(self.version_scripts.iter().map(String::as_str), &self.folders);
        script.words.into_iter().chain(versions.words).chain(self.symbols.iter().cloned()).collect()
    }

    fn find_all(&self, inputs: &[Input], takes_shared: bool) -> impl Iterator<Item = PathBuf> {
        inputs.iter().filter_map(move |input| match input {
            Input::File(path) => Some(PathBuf::from(path)).filter(|path| path.is_file()),
            Input::Library(name, is_static) => {
                let endings = if takes_shared && !is_static { &["so", "a"][..] } else { &["a"] };
                let file = |ending| name.strip_prefix(':').map_or(format!("lib{name}.{ending}"), str::to_owned);
                let mut paths = self.folders.iter().flat_map(|folder| endings.iter().map(|end| folder.join(file(end))));
                paths.find(|path| path.is_file())
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> LinkerLine {
        LinkerLine::read(&shlex::split(line).unwrap())
    }

    #[test]
    fn every_spelling_of_a_script_is_one() {
        for spelling in ["-Ta", "-T a", "--script=a", "-script a", "--script a", "-dT a", "--default-script=a"] {
            assert_eq!(Vec::from_iter(read(spelling).named_scripts()), ["a"], "{spelling}");
        }
        for spelling in ["-Ttext=0", "-Ttext 0", "--Tdata=4", "--section-start .text=0"] {
            let line = read(spelling);
            assert!(line.chooses_layout() && line.scripts.is_empty() && !line.has_inputs(), "{spelling}");
        }
    }

    #[test]
    fn a_value_is_no_option_and_no_input() {
        let line = read("-Map -r -soname -shared --wrap -static -z defs -rpath a -u -s -e start");
        assert!(
            !(line.is_relocatable || line.is_shared || line.ends_static || line.hides_symbols || line.has_inputs())
        );
    }

    #[test]
    fn each_library_is_static_as_the_options_before_it_say() {
        let line = read("-la --push-state -dn -l b --pop-state --library=c -static -library d");
        let library = |name: &str, is_static| Input::Library(name.into(), is_static);
        assert_eq!(line.inputs, [library("a", false), library("b", true), library("c", false), library("d", true)]);
        assert!(line.ends_static && !line.asks_for_loader);
    }
}
