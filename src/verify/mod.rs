//! `verify`: do these objects, archives, programs and shared libraries fit a target, or each other?

mod android;
pub mod gpu;
mod own;
mod symbols;

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::compiler::Compiler;
use crate::error::{Error, Result, prose_list, quoted_list};
use crate::inspect::{self, Content, Kind, Mapped, Object, Stray};
use crate::recipe::Runtime;
use crate::sysroot::Ndk;
use crate::target::{Arch, Code, Level, Misfit, System, Target, UNALIGNED, arm, property};

pub use own::libraries as own_libraries;

/// Enough to find the code, and to see a pattern.
const MOST_STRAYS: usize = 3;

pub struct File {
    pub name: String,
    pub objects: Vec<Object>,
    path: PathBuf,
    bytes: Mapped,
}

pub struct Problem {
    /// The objects of one file that have it.
    pub objects: Vec<String>,
    pub what: String,
    pub causes: Vec<String>,
    pub hint: &'static str,
}

pub struct Unchecked {
    pub file: String,
    pub what: String,
    pub why: &'static str,
}

#[derive(Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    /// They do not change the verdict.
    pub warnings: Vec<Problem>,
    pub unchecked: Vec<Unchecked>,
}

impl File {
    pub fn read(compiler: &Compiler, path: PathBuf) -> Result<Self> {
        let name = path.display().to_string();
        Self::read_as(compiler, path, name)
    }

    fn read_as(compiler: &Compiler, path: PathBuf, name: String) -> Result<Self> {
        let bytes = Mapped::open(&path).map_err(|error| Error::bad_input(error.summary()))?;
        let mut objects = bytes.objects(&name)?;
        if objects.is_empty() && !bytes.is_archive() {
            return Err(Error::bad_input(format!("`{name}` is not an ELF file, an archive or LLVM bitcode"))
                .hint("for a thin archive or a linker script, name the files that it lists"));
        }
        if let [Object { content: content @ Content::Bitcode, .. }] = &mut objects[..]
            && !bytes.is_archive()
        {
            let code = inspect::bitcode(compiler, &path).map_err(|_| {
                Error::bad_input(format!("`{name}` is damaged, or bitcode of a later LLVM"))
                    .hint("build it again with this clang")
            })?;
            *content = code.map_or(Content::Bitcode, Content::Code);
        }
        Ok(Self { name, objects, path, bytes })
    }

    fn codes(&self) -> impl Iterator<Item = (&Object, &Code)> {
        self.objects.iter().filter_map(|object| match &object.content {
            Content::Code(code) => Some((object, code)),
            _ => None,
        })
    }
}

impl Findings {
    /// Adds one problem for each distinct set of causes among a file's objects.
    fn add(&mut self, what: &str, hint: &'static str, found: impl IntoIterator<Item = (String, Vec<String>)>) {
        let mut by_causes: BTreeMap<Vec<String>, Vec<String>> = BTreeMap::new();
        for (object, causes) in found.into_iter().filter(|(_, causes)| !causes.is_empty()) {
            by_causes.entry(causes).or_default().push(object);
        }
        self.problems.extend(by_causes.into_iter().map(|(causes, objects)| Problem {
            objects,
            what: what.into(),
            causes,
            hint,
        }));
    }

    fn add_strays(&mut self, file: &File, strays: Vec<Stray>) {
        let mut by_object: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for stray in strays {
            let object = stray.member.map_or(file.name.clone(), |member| format!("{}({member})", file.name));
            by_object.entry(object).or_default().push(format!("`{}` has `{}`", stray.function, stray.instruction));
        }
        for causes in by_object.values_mut().filter(|causes| causes.len() > MOST_STRAYS) {
            let rest = causes.split_off(MOST_STRAYS).len();
            causes.push(format!("and {rest} more"));
        }
        let hint = "build it again with the target's flags, unless it checks for the extension before it uses it";
        self.add("has instructions that this target lacks", hint, by_object);
    }

    fn skip(&mut self, file: &File, what: &str, why: &'static str) {
        self.unchecked.push(Unchecked { file: file.name.clone(), what: what.into(), why });
    }

    fn skip_bitcode(&mut self, file: &File) {
        if file.objects.iter().any(|object| matches!(object.content, Content::Bitcode)) {
            self.skip(file, "bitcode", "it is read only outside archives, when it has a function for a known target");
        }
    }
}

impl Problem {
    fn headline(&self) -> String {
        let others = match self.objects.len() - 1 {
            0 => String::new(),
            count => format!(", like {count} more of the archive,"),
        };
        format!("`{}`{others} {}", self.objects[0], self.what)
    }

    pub fn to_error(&self) -> Error {
        Error::failed(self.headline()).details(&self.causes).hint(self.hint)
    }
}

pub fn against_target(runtime: &Runtime, files: &[File], target: &Target) -> Result<Findings> {
    let mut findings = Findings::default();
    for file in files {
        let causes = |object: &Object| match &object.content {
            Content::Code(code) => misfits(code, &target.code),
            Content::Foreign(machine) => vec![format!("it is for {machine}, and the target is {}", target.code.arch)],
            Content::Bitcode => Vec::new(),
        };
        let found = file.objects.iter().map(|object| (object.name.clone(), causes(object)));
        findings.add("does not fit this target", "build it again with the target's flags", found);
        findings.skip_bitcode(file);
        check_instructions(runtime.compiler, file, target, &mut findings)?;
    }
    if target.system == System::Android {
        let named = runtime.options.sysroot.as_deref();
        let ndk = Ndk::is_named(named).then(|| Ndk::find(named, target)).transpose()?;
        android::check(files, target.api_level(), ndk.as_ref(), &mut findings)?;
        // The rest is for files that are yet to be linked.
        let unlinked: Vec<&File> =
            files.iter().filter(|file| file.objects.iter().all(|object| object.kind == Kind::Object)).collect();
        match ndk {
            Some(_) => symbols::check(runtime, files, &unlinked, target, &mut findings)?,
            None => {
                unlinked.iter().for_each(|file| findings.skip(file, "the helpers that it calls", "that takes an NDK"))
            }
        }
    } else {
        symbols::check(runtime, files, &files.iter().collect::<Vec<_>>(), target, &mut findings)?;
    }
    Ok(findings)
}

/// Why the file's objects cannot link for the target. Further features are no such cause: code may test for them.
pub fn link_conflicts(compiler: &Compiler, path: &std::path::Path, target: &Target) -> Result<Vec<String>> {
    let causes = |object: &Object| match &object.content {
        Content::Code(code) => {
            let misfits = code.misfits(&target.code, Level::Links);
            misfits.iter().filter(|misfit| !matches!(misfit, Misfit::Features(_))).map(Misfit::to_string).collect()
        }
        Content::Foreign(machine) => vec![format!("it is for {machine}")],
        Content::Bitcode => Vec::new(),
    };
    let causes: std::collections::BTreeSet<String> =
        File::read(compiler, path.to_owned())?.objects.iter().flat_map(causes).collect();
    Ok(causes.into_iter().collect())
}

fn misfits(code: &Code, target: &Code) -> Vec<String> {
    let mut misfits = code.misfits(target, Level::Links);
    if code.arch == target.arch {
        // One object without them turns them off for the whole program. Files do not say which key they sign with.
        let lacking = [property::BTI, property::PAC]
            .into_iter()
            .filter(|kind| target.has_protection(kind) && !code.has_protection(kind));
        let lacking: Vec<String> = lacking.map(str::to_owned).collect();
        misfits.extend((!lacking.is_empty()).then_some(Misfit::Lacks(lacking)));
    }
    misfits.iter().map(Misfit::to_string).collect()
}

/// Looks at the instructions where attributes cannot tell: AArch64 has none, and a linked Arm program has only its
/// first object's.
fn check_instructions(compiler: &Compiler, file: &File, target: &Target, findings: &mut Findings) -> Result<()> {
    const WHAT: &str = "instructions";
    let is_for_target = |code: &Code| code.arch == target.code.arch && code.big_endian == target.code.big_endian;
    let is_silent = |(object, code): (&Object, &Code)| {
        let has_no_attributes = code.features.is_empty() && code.abi.is_empty();
        object.kind != Kind::Bitcode && (has_no_attributes || (code.arch == Arch::Arm && object.kind != Kind::Object))
    };
    if file.codes().count() < file.objects.len()
        || !file.codes().all(|(_, code)| is_for_target(code))
        || !file.codes().any(is_silent)
    {
        return Ok(());
    }
    if target.code.arch.is_x86() {
        findings.skip(file, WHAT, "LLVM's disassembler for x86 takes every extension");
        return Ok(());
    }
    if target.code.arch.is_riscv() {
        findings.skip(file, WHAT, "it has code without attributes");
        return Ok(());
    }
    if !target.code.has(UNALIGNED) {
        findings.skip(file, "alignment", "instructions do not show whether an address is aligned");
    }
    if target.code.arch == Arch::Aarch64 {
        findings.skip(file, "the float ABI and the sizes of enums and `wchar_t`", "AArch64 files do not record them");
    }
    if file.bytes.symbols(&file.name)?.iter().all(|symbols| symbols.is_stripped) {
        findings.skip(file, WHAT, "without symbols, code cannot be told from data");
        return Ok(());
    }
    let Ok(strays) = inspect::strays(compiler, &file.path, target, &[]) else {
        findings.skip(file, WHAT, "LLVM's disassembler is missing, or cannot read it");
        return Ok(());
    };
    findings.add_strays(file, strays);
    Ok(())
}

/// Compares each object with the first that states each property.
pub fn against_each_other(files: &[File]) -> Result<Findings> {
    let mut findings = Findings::default();
    let mut earlier: Vec<(&Object, String, Option<&Code>)> = Vec::new();
    for file in files {
        let mut found = Vec::new();
        for object in &file.objects {
            let (machine, code) = match &object.content {
                Content::Code(code) => (code.arch.to_string(), Some(code)),
                Content::Foreign(machine) => (machine.clone(), None),
                Content::Bitcode => continue,
            };
            let conflicts = |(other, other_machine, other_code): &(&Object, String, Option<&Code>)| {
                let causes = match (code, other_code) {
                    _ if machine != *other_machine => {
                        vec![format!("it is for {machine}, and that is for {other_machine}")]
                    }
                    (Some(code), Some(other)) => disagreements(code, other),
                    _ => Vec::new(),
                };
                (!causes.is_empty()).then(|| [vec![format!("it conflicts with `{}`:", other.name)], causes].concat())
            };
            let states_more = |code: &Code| {
                !earlier.iter().any(|(.., other)| other.is_some_and(|o| o.abi == code.abi && o.setup == code.setup))
            };
            match earlier.iter().find_map(conflicts) {
                Some(causes) => found.push((object.name.clone(), causes)),
                None if earlier.is_empty() || code.is_some_and(states_more) => earlier.push((object, machine, code)),
                None => {}
            }
        }
        findings.add("cannot be linked with the others", "build them all with the same target flags", found);
        findings.skip_bitcode(file);
    }
    android::check(files, None, None, &mut findings)?;
    Ok(findings)
}

/// Features are no matter between objects: the target needs only to have them all.
fn disagreements(code: &Code, other: &Code) -> Vec<String> {
    let describe = |misfit: Misfit| match misfit {
        Misfit::Features(_) => None,
        other => Some(other.to_string().replace("the target's", "that one's").replace("the target", "that one")),
    };
    let mut causes: Vec<String> = code.misfits(other, Level::Links).into_iter().filter_map(describe).collect();
    causes
        .extend(arm::are_other_kinds_of_core(code, other).then(|| "only one of them is for the M profile".to_owned()));
    causes
}

/// One line on what an object needs.
pub fn describe(object: &Object) -> String {
    let code = match &object.content {
        Content::Code(code) => code,
        Content::Foreign(machine) => return format!("{} for {machine}", object.kind),
        Content::Bitcode => return object.kind.to_string(),
    };
    let mut parts = vec![
        format!("{} for {}", object.kind, code.arch),
        format!("{}-endian", if code.big_endian { "big" } else { "little" }),
    ];
    parts.extend(code.abi.iter().map(|(property, value)| format!("{property} {value}")));
    parts.extend((!code.features.is_empty()).then(|| format!("uses {}", quoted_list(&code.features))));
    parts.extend((!code.provides.is_empty()).then(|| format!("has {}", prose_list(&code.provides))));
    parts.join("; ")
}
