//! `verify`: do these objects, archives, programs and shared libraries fit a target, or each other?

mod android;
mod each_other;
mod findings;
mod glibc;
pub mod gpu;
pub mod image;
#[cfg(test)]
mod mutations;
mod own;
pub mod report;
mod symbols;
mod windows;

use std::path::PathBuf;

use crate::base::{Error, Result, prose_list, quoted_list};
use crate::clang::Compiler;
use crate::machine::inspect::{self, Content, Kind, Mapped, Object, Script};
use crate::machine::verdict::{self, Allowed};
use crate::machine::{Arch, Code, Misfit, Property, System, Target, UNALIGNED};
use crate::runtime::Runtime;
use crate::runtime::sysroot::Ndk;
use crate::store::Store;

pub use android::package;
pub use each_other::against_each_other;
pub use findings::{Findings, Problem};
pub use own::libraries as own_libraries;

pub struct File {
    pub name: String,
    pub objects: Vec<Object>,
    path: PathBuf,
    bytes: Mapped,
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
