//! What the tools need from the host, as their own files say.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use object::{Architecture, BinaryFormat, ImportFlags, Object};

use super::{Contents, Item};
use crate::base::{Error, Result, process, prose_list, tree};
use crate::machine::inspect::Mapped;

#[derive(Default)]
pub struct Needs {
    /// Such as `x86_64-linux`. None, if no tool is a binary.
    pub host: Option<String>,
    /// Each shared library or interpreter, with the latest version of each series of symbols that is asked of it.
    wanted: BTreeMap<String, BTreeMap<String, Vec<u32>>>,
}

/// The shared libraries that a program or library names.
pub fn libraries(file: &Path) -> Result<Vec<String>> {
    let mapped = Mapped::open(file)?;
    Ok(object::File::parse(mapped.bytes()).map(|binary| libraries_of(&binary)).unwrap_or_default())
}

fn libraries_of(binary: &object::File) -> Vec<String> {
    binary.import_libraries().into_iter().flatten().flatten().map(|library| process::text(library.name())).collect()
}

fn host_of(binary: &object::File) -> String {
    let machine = match binary.architecture() {
        Architecture::X86_64 => "x86_64".into(),
        other => format!("{other:?}").to_lowercase(),
    };
    match binary.format() {
        BinaryFormat::Pe => machine + "-windows",
        BinaryFormat::MachO => machine + "-macos",
        _ => machine + "-linux",
    }
}

impl Needs {
    pub(super) fn of(tools: &Contents) -> Result<Self> {
        let (mut needs, mut hosts) = (Self::default(), BTreeMap::new());
        // Deeper folders hold the targets' libraries.
        for (path, item) in tools.iter().filter(|(path, _)| path.components().count() == 2) {
            let Item::File(file) = item else { continue };
            let mapped = Mapped::open(file)?;
            if let Ok(binary) = object::File::parse(mapped.bytes()) {
                hosts.entry(host_of(&binary)).or_insert(path);
                needs.add(&binary);
            } else if let Some(script) = mapped.bytes().strip_prefix(b"#!") {
                let line = process::text(script.split(|byte| *byte == b'\n').next().unwrap_or_default());
                let interpreter =
                    line.split_whitespace().find(|word| !word.ends_with("/env") && !word.starts_with('-'));
                needs.wanted.extend(interpreter.map(|name| (name.to_owned(), BTreeMap::new())));
            }
        }
        if hosts.len() > 1 {
            return Err(Error::bad_input("the tools are for more than one host")
                .details(hosts.iter().map(|(host, path)| format!("`{}` is for {host}", path.display())))
                .hint("give `--tools` one host's"));
        }
        let file_name = |path: &Path| tree::name(path).to_lowercase();
        let shipped: BTreeSet<String> = tools.keys().map(|path| file_name(path)).collect();
        needs.wanted.retain(|name, _| !shipped.contains(&file_name(name.as_ref())));
        Ok(Self { host: hosts.into_keys().next(), ..needs })
    }

    fn add(&mut self, binary: &object::File) {
        for library in libraries_of(binary) {
            self.wanted.entry(library).or_default();
        }
        for import in binary.imports().into_iter().flatten().flatten() {
            let ImportFlags::Elf { version: Some(version), .. } = import.flags() else { continue };
            let version = process::text(version);
            let Some((series, number)) = version.rsplit_once('_') else { continue };
            let Ok(number) = number.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>() else { continue };
            let latest =
                self.wanted.entry(process::text(import.library())).or_default().entry(series.into()).or_default();
            *latest = number.max(latest.clone());
        }
    }

    pub fn is_for_windows(&self) -> bool {
        self.host.as_ref().is_some_and(|host| host.ends_with("-windows"))
    }

    pub fn lines(&self) -> Vec<String> {
        let version = |(series, number): (&String, &Vec<u32>)| {
            format!("{series}_{}", Vec::from_iter(number.iter().map(u32::to_string)).join("."))
        };
        let line = |(name, versions): (&String, &BTreeMap<_, _>)| match versions.is_empty() {
            true => format!("  {name}"),
            false => format!("  {name}, with {}", prose_list(versions.iter().map(version))),
        };
        let host = self.host.as_deref().unwrap_or("any");
        let heading = match self.wanted.is_empty() {
            true => format!("The tools need nothing from the host ({host})."),
            false => format!("The tools need from the host ({host}):"),
        };
        [heading].into_iter().chain(self.wanted.iter().map(line)).collect()
    }
}
