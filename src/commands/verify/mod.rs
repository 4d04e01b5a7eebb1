//! `verify`: do these objects, archives, programs and shared libraries fit a target, or each other?

mod android;
mod glibc;
pub mod gpu;
pub mod image;
#[cfg(test)]
mod mutations;
mod own;
mod symbols;
mod windows;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::base::{Error, Result, prose_list, quoted_list};
use crate::clang::Compiler;
use crate::machine::arm::{self, R9};
use crate::machine::inspect::{self, Content, Kind, Mapped, Object, Program, Script};
use crate::machine::verdict::{self, Allowed, Verdict};
use crate::machine::{Arch, Code, Level, Misfit, Property, System, Target, UNALIGNED};
use crate::runtime::Runtime;
use crate::runtime::sysroot::Ndk;
use crate::store::Store;

pub use android::package;
pub use own::libraries as own_libraries;

pub struct File {
    pub name: String,
    pub objects: Vec<Object>,
    path: PathBuf,
    bytes: Mapped,
}

#[derive(Clone)]
pub struct Problem {
    /// The objects that have this problem, all of one file.
    pub objects: Vec<String>,
    pub what: String,
    pub causes: Vec<String>,
    pub hint: String,
}

#[derive(Clone)]
pub struct Unchecked {
    pub file: String,
    pub what: String,
    pub why: &'static str,
}

#[derive(Clone, Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    /// Warnings do not change the verdict.
    pub warnings: Vec<Problem>,
    pub unchecked: Vec<Unchecked>,
    /// Libraries and symbols that are no fault, by who supplies them.
    pub supplied_elsewhere: BTreeMap<&'static str, BTreeSet<String>>,
}

impl File {
    pub fn read(store: &Store, compiler: &Compiler, path: PathBuf) -> Result<Self> {
        let name = path.display().to_string();
        Self::read_as(store, compiler, path, name)
    }

    fn read_as(store: &Store, compiler: &Compiler, path: PathBuf, name: String) -> Result<Self> {
        let bytes = Mapped::open(&path).map_err(|error| Error::bad_input(error.summary()))?;
        if !bytes.is_binary() {
            return Err(Error::bad_input(format!(
                "`{name}` is not an ELF, PE or COFF file, an archive or LLVM bitcode"
            ))
            .hint("for a linker script, name the files that it lists"));
        }
        let mut objects = bytes.objects(&name)?;
        inspect::read_bitcode(store, compiler, &mut objects)?;
        Ok(Self { name, objects, path, bytes })
    }

    fn codes(&self) -> impl Iterator<Item = (&Object, &Code)> {
        self.objects.iter().filter_map(|object| Some((object, object.code()?)))
    }
}

impl Findings {
    pub fn append(&mut self, other: Self) {
        self.problems.extend(other.problems);
        self.warnings.extend(other.warnings);
        self.unchecked.extend(other.unchecked);
        for (supplier, names) in other.supplied_elsewhere {
            self.supplied_elsewhere.entry(supplier).or_default().extend(names);
        }
    }

    fn leave_to(&mut self, supplier: &'static str, name: &str) {
        self.supplied_elsewhere.entry(supplier).or_default().insert(name.into());
    }

    /// Adds one problem for each distinct set of causes among a file's objects.
    fn add(&mut self, what: &str, hint: &str, found: impl IntoIterator<Item = (String, Vec<String>)>) {
        let mut by_causes: BTreeMap<Vec<String>, Vec<String>> = BTreeMap::new();
        for (object, causes) in found.into_iter().filter(|(_, causes)| !causes.is_empty()) {
            by_causes.entry(causes).or_default().push(object);
        }
        for (causes, objects) in by_causes {
            self.problems.push(Problem { objects, what: what.into(), causes, hint: hint.into() });
        }
    }

    fn add_verdicts(&mut self, verdicts: &[Verdict], target: &Code) {
        let hint_for = |verdict: &Verdict| match verdict.telling_flags(target) {
            Some((own, wanted)) => format!("build it again with `{wanted}`, or give the target `{own}`"),
            None => "build it again with the target's flags".into(),
        };
        let mut by_hint: BTreeMap<String, Vec<(String, Vec<String>)>> = BTreeMap::new();
        for verdict in verdicts {
            by_hint.entry(hint_for(verdict)).or_default().push((verdict.object.name.clone(), verdict.misfit_causes()));
        }
        for (hint, found) in by_hint {
            self.add("does not fit this target", &hint, found);
        }
        let hint = "build it again with the target's flags, unless it checks for the extension before it uses it";
        let found = verdicts.iter().map(|verdict| (verdict.object.name.clone(), verdict.stray_causes()));
        self.add("has instructions that this target lacks", hint, found);
    }

    /// `script` is the program's linker script, as far as it is known.
    fn add_image(&mut self, file: &File, script: &Script) -> Result<()> {
        let Some(program) = file.objects.first().filter(|object| object.kind == Kind::Program) else { return Ok(()) };
        self.problems.extend(image::check(program, script)?);
        if image::lacks_symbols(program)? {
            self.skip(&file.name, "the start-up code", "that takes symbols");
        }
        Ok(())
    }

    fn refuse(&mut self, file: &str, what: impl Into<String>, cause: impl Into<String>, hint: &str) {
        self.problems.push(Problem::new(file, what, vec![cause.into()], hint));
    }

    fn warn(&mut self, file: &str, what: impl Into<String>, cause: impl Into<String>, hint: &str) {
        self.warnings.push(Problem::new(file, what, vec![cause.into()], hint));
    }

    fn skip(&mut self, file: &str, what: &str, why: &'static str) {
        self.unchecked.push(Unchecked { file: file.into(), what: what.into(), why });
    }

    fn skip_bitcode(&mut self, file: &File) {
        if file.objects.iter().any(|object| matches!(object.content, Content::Bitcode)) {
            self.skip(&file.name, "bitcode", "it names no target");
        }
    }
}

impl Problem {
    fn new(object: &str, what: impl Into<String>, causes: Vec<String>, hint: &str) -> Self {
        Self { objects: vec![object.into()], what: what.into(), causes, hint: hint.into() }
    }

    fn headline(&self) -> String {
        let others = match self.objects.len().saturating_sub(1) {
            0 => String::new(),
            count => format!(", like {count} more of the archive,"),
        };
        format!("`{}`{others} {}", self.objects.first().map_or("", String::as_str), self.what)
    }

    pub fn to_error(&self) -> Error {
        Error::failed(self.headline()).details(&self.causes).hint(&self.hint)
    }
}

pub fn against_target(
    runtime: &Runtime,
    files: &[File],
    target: &Target,
    script: &Script,
    allowed: &Allowed,
) -> Result<Findings> {
    let mut findings = Findings::default();
    for file in files {
        check_code(runtime, file, target, allowed, &mut findings)?;
        glibc::check(file, target, &mut findings);
        if target.platform().is_firmware() {
            findings.add_image(file, script)?;
        }
    }
    windows::check(files, &mut findings)?;
    if target.system == System::Android {
        let named = runtime.options.sysroot.as_deref();
        let ndk = Ndk::is_named(named).then(|| Ndk::find(named, target)).transpose()?;
        let stubs = ndk.as_ref().map(|ndk| android::Stubs::read(&ndk.libraries)).transpose()?;
        android::check(files, target.api_level(), stubs.as_ref(), &mut findings)?;
        // The loader's rules cover the symbols of linked files, so only those of objects and archives are left.
        let unlinked: Vec<&File> =
            files.iter().filter(|file| file.objects.iter().all(|object| object.kind == Kind::Object)).collect();
        if ndk.is_some() {
            symbols::check(runtime, files, &unlinked, target, &mut findings)?;
        } else {
            for file in unlinked {
                findings.skip(&file.name, "the helpers that it calls", "that takes an NDK");
            }
        }
    } else {
        symbols::check(runtime, files, &files.iter().collect::<Vec<_>>(), target, &mut findings)?;
    }
    Ok(findings)
}

/// Whether the target can run the file's instructions, and shares its ABI.
pub fn check_code(
    runtime: &Runtime,
    file: &File,
    target: &Target,
    allowed: &Allowed,
    findings: &mut Findings,
) -> Result<()> {
    let may_disassemble = note_limits(runtime.compiler, file, target, findings)?;
    let objects: Vec<&Object> = file.objects.iter().filter(|object| !allowed.covers(object)).collect();
    let mut verdicts = verdict::judge(runtime.store, runtime.compiler, &objects, target, |_| may_disassemble)?;
    for verdict in &mut verdicts {
        verdict.misfits.extend(verdict.object.code().and_then(|code| lacking_protection(code, &target.code)));
    }
    findings.add_verdicts(&verdicts, &target.code);
    findings.skip_bitcode(file);
    Ok(())
}

/// One object without BTI or PAC turns that off for the whole program. Files do not say which key they sign with.
fn lacking_protection(code: &Code, target: &Code) -> Option<Misfit> {
    let is_lacking = |kind: &Property| target.has_protection(kind.clone()) && !code.has_protection(kind.clone());
    let kinds = [Property::Bti, Property::Pac].into_iter().filter(|_| code.arch == target.arch);
    let lacking = Vec::from_iter(kinds.filter(is_lacking));
    (!lacking.is_empty()).then_some(Misfit::Lacks(lacking))
}

/// Notes what cannot be told of a file whose attributes say too little. Returns whether to disassemble it.
fn note_limits(compiler: &Compiler, file: &File, target: &Target, findings: &mut Findings) -> Result<bool> {
    let is_silent = |(object, code): (&Object, &Code)| {
        let has_no_attributes = code.features.is_empty() && code.abi.is_empty();
        let is_for_target = code.arch == target.code.arch && code.big_endian == target.code.big_endian;
        is_for_target && (verdict::instructions_decide(object) || (has_no_attributes && object.has_code))
    };
    if !file.codes().any(is_silent) {
        return Ok(false);
    }
    let mut skip = |what, why| findings.skip(&file.name, what, why);
    let obstacle = if target.code.arch.is_x86() {
        "LLVM's disassembler for x86 takes every extension"
    } else if target.code.arch.is_riscv() {
        "it has code without attributes"
    } else {
        if !target.code.has(UNALIGNED) {
            skip("alignment", "instructions do not show whether an address is aligned");
        }
        if target.code.arch == Arch::Aarch64 {
            skip("the float ABI and the sizes of enums and `wchar_t`", "AArch64 files do not record them");
        }
        if file.bytes.symbols(&file.name)?.iter().all(|symbols| symbols.is_stripped) {
            "without symbols, code cannot be told from data"
        } else if compiler.tool("llvm-objdump").is_err() {
            "LLVM's disassembler is missing"
        } else {
            return Ok(true);
        }
    };
    skip("instructions", obstacle);
    Ok(false)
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
                    _ if object.is_for_windows().zip(other.is_for_windows()).is_some_and(|(own, its)| own != its) => {
                        vec![Misfit::Format(object.is_for_windows() == Some(true)).between("it", "that one")]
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
        let is_firmware = |program: Program| !program.is_for_linux.unwrap_or_else(|| program.looks_like_linux());
        if Program::read(&file.path).is_ok_and(is_firmware) {
            findings.add_image(file, &Script::default())?;
        }
    }
    android::check(files, None, None, &mut findings)?;
    windows::check(files, &mut findings)?;
    Ok(findings)
}

/// Objects may use different features, since the target needs only to have them all.
fn disagreements(code: &Code, other: &Code) -> Vec<String> {
    let describe = |misfit: Misfit| match misfit {
        Misfit::Features(_) => None,
        other => Some(other.between("it", "that one")),
    };
    let mut causes: Vec<String> = code.misfits(other, Level::Links).into_iter().filter_map(describe).collect();
    if arm::are_other_kinds_of_core(code, other) {
        causes.push("only one of them is for the M profile".into());
    }
    if let (Some(own), Some(others)) = (R9::of(code), R9::of(other))
        && own != others
        && ![own, others].contains(&R9::Reserved)
    {
        let (own, wanted) = (own.to_string(), others.to_string());
        causes.extend(describe(Misfit::Differs { property: Property::R9, own, wanted }));
    }
    causes
}

/// One line on what an object needs.
pub fn describe(object: &Object) -> String {
    let code = match &object.content {
        Content::Code(code) => code,
        Content::Foreign(machine) => return format!("{} for {machine}", object.kind),
        Content::Bitcode => return object.kind.to_string(),
    };
    let system = if object.is_for_windows() == Some(true) { "Windows on " } else { "" };
    let order = if code.big_endian { "big" } else { "little" };
    let mut parts = vec![format!("{} for {system}{}", object.kind, code.arch), format!("{order}-endian")];
    parts.extend(code.abi.iter().map(|(property, value)| format!("{property} {value}")));
    parts.extend((!code.features.is_empty()).then(|| format!("uses {}", quoted_list(&code.features))));
    parts.extend((!code.provides.is_empty()).then(|| format!("has {}", prose_list(&code.provides))));
    parts.join("; ")
}
