//! Whether objects fit a target: by what they state, and by their instructions where they state too little.
//!
//! `verify`, `build` and the check after a link all judge here.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::arm::{self, R9};
use super::inspect::{self, Content, Kind, Object, Stray};
use super::{Arch, Code, Level, Misfit, Property, System, Target, UNALIGNED};
use crate::base::Result;
use crate::clang::Compiler;
use crate::store::Store;

/// Enough to find the code, and to see a pattern.
const MOST_STRAYS: usize = 3;

/// RISC-V split these from its base later, and clang assembles their instructions whatever `-march` says.
const FORMERLY_BASE: [&str; 2] = ["zicsr", "zifencei"];

/// The files of `--kiln-allow-misfit`.
#[derive(Debug, Default)]
pub struct Allowed(Vec<PathBuf>);

impl Allowed {
    pub fn add(&mut self, file: &str) {
        self.0.push(file.into());
    }

    /// A name stands for that file, for the files in that folder, for the end of a path, or for one member of an archive.
    pub fn covers(&self, object: &Object) -> bool {
        let is_member = |name: &PathBuf| {
            Path::new(&object.name).ends_with(name)
                || object.member.as_ref().is_some_and(|member| Path::new(member).ends_with(name))
        };
        self.covers_file(&object.file) || self.0.iter().any(is_member)
    }

    pub fn covers_file(&self, file: &Path) -> bool {
        let holds = |name: &Path| Some(file.canonicalize().ok()?.starts_with(name.canonicalize().ok()?));
        self.0.iter().any(|name| file.ends_with(name) || holds(name) == Some(true))
    }
}

pub struct Verdict<'a> {
    pub object: &'a Object,
    pub misfits: Vec<Misfit>,
    pub strays: Vec<Stray>,
}

/// A verdict for each object. Those that `may_disassemble` refuses are judged by what they state alone.
pub fn judge<'a>(
    store: &Store,
    compiler: &Compiler,
    objects: &[&'a Object],
    target: &Target,
    may_disassemble: impl Fn(&Object) -> bool,
) -> Result<Vec<Verdict<'a>>> {
    let mut verdicts = Vec::from_iter(objects.iter().map(|object| Verdict::by_attributes(object, target)));
    let is_in_doubt = |verdict: &&mut Verdict| {
        verdict.misfits.is_empty() && instructions_decide(verdict.object) && may_disassemble(verdict.object)
    };
    let in_doubt: Vec<&mut Verdict> = verdicts.iter_mut().filter(is_in_doubt).collect();
    let strays = inspect::strays(store, compiler, &Vec::from_iter(in_doubt.iter().map(|v| v.object)), target)?;
    for (verdict, strays) in in_doubt.into_iter().zip(strays) {
        verdict.strays = strays;
    }
    Ok(verdicts)
}

/// AArch64 has no attributes, and those of 32-bit Arm leave out the extensions of Armv8. Arm assembly names an
/// architecture whatever it uses, and a linked Arm program has only its first object's attributes.
pub fn instructions_decide(object: &Object) -> bool {
    let is_silent = |code: &Code| match code.arch {
        Arch::Arm => object.kind != Kind::Object || is_assembly(code) || code.has("armv8"),
        arch => arch == Arch::Aarch64,
    };
    object.kind != Kind::Bitcode && object.has_code && object.code().is_some_and(is_silent)
}

/// A compiler for Arm states the sizes of types, and an assembler does not.
pub fn is_assembly(code: &Code) -> bool {
    code.arch == Arch::Arm
        && [Property::EnumSize, Property::WcharSize].into_iter().all(|size| code.setting(size).is_none())
}

/// Why the objects of a file cannot be linked into a program for the target. Further features are no obstacle.
pub fn link_conflicts(store: &Store, compiler: &Compiler, file: &Path, target: &Target) -> Result<Vec<String>> {
    let mut objects = inspect::Mapped::open(file)?.objects(&file.to_string_lossy())?;
    inspect::read_bitcode(store, compiler, &mut objects)?;
    let all = objects.iter().flat_map(|object| misfits(object, target));
    let causes = all.filter(|misfit| !matches!(misfit, Misfit::Features(_))).map(|misfit| misfit.to_string());
    Ok(Vec::from_iter(BTreeSet::from_iter(causes)))
}

/// Why code that states these features cannot be linked for the target.
pub fn misfits_of_code(mut code: Code, target: &Target) -> Vec<Misfit> {
    code.features.retain(|feature| !FORMERLY_BASE.contains(&feature.as_str()));
    if target.system.has_os() {
        // The kernel lets any program make unaligned accesses.
        code.features.remove(UNALIGNED);
    }
    code.misfits(&target.code, Level::Links)
}

/// Why the object does not fit, by what it states.
pub fn misfits(object: &Object, target: &Target) -> Vec<Misfit> {
    let mut code = match &object.content {
        Content::Code(code) => code.clone(),
        Content::Foreign(machine) => return vec![Misfit::Foreign { own: machine.clone(), wanted: target.code.arch }],
        Content::Bitcode => return Vec::new(),
    };
    let is_for_other_state = || arm::is_m_profile(&target.code) && object.has_arm_state();
    if !object.has_code || (object.kind == Kind::Object && is_assembly(&code) && !is_for_other_state()) {
        code.features.retain(|feature| object.has_code && feature == arm::THUMB_2);
    }
    let mut misfits = misfits_of_code(code.clone(), target);
    misfits
        .extend(object.is_for_windows().filter(|own| *own != (target.system == System::Windows)).map(Misfit::Format));
    if let (Some(own), Some(wanted)) = (R9::of(&code), R9::of(&target.code))
        && object.has_code
        && code.arch == target.code.arch
        && own != wanted
        && own != R9::Reserved
        // Bitcode becomes code for the link's `-frwpi`.
        && !(object.kind == Kind::Bitcode && wanted == R9::StaticBase)
    {
        misfits.push(Misfit::Differs { property: Property::R9, own: own.to_string(), wanted: wanted.to_string() });
    }
    misfits
}

impl<'a> Verdict<'a> {
    /// Judges by what the object states, without reading its instructions.
    pub fn by_attributes(object: &'a Object, target: &Target) -> Self {
        Self { object, misfits: misfits(object, target), strays: Vec::new() }
    }

    pub fn fits(&self) -> bool {
        self.misfits.is_empty() && self.strays.is_empty()
    }

    pub fn misfit_causes(&self) -> Vec<String> {
        self.misfits.iter().map(Misfit::to_string).collect()
    }

    pub fn stray_causes(&self) -> Vec<String> {
        let shown = self.strays.iter().take(MOST_STRAYS);
        let rest = self.strays.len().saturating_sub(MOST_STRAYS);
        let causes = shown.map(|stray| format!("`{}` has `{}`", stray.function, stray.instruction));
        causes.chain((rest > 0).then(|| format!("and {rest} more"))).collect()
    }

    /// If one flag makes all the difference: that flag as the object has it, and as the target has it.
    pub fn telling_flags(&self, target: &Code) -> Option<(String, String)> {
        let (code, [Misfit::Differs { property, .. }]) = (self.object.code()?, &self.misfits[..]) else { return None };
        let flag = |code: &Code| match (property, code.setting(property.clone()), R9::of(code)) {
            (Property::EnumSize, Some("1"), _) => Some("-fshort-enums"),
            (Property::EnumSize, ..) => Some("-fno-short-enums"),
            (Property::WcharSize, Some("2"), _) => Some("-fshort-wchar"),
            (Property::WcharSize, ..) => Some("-fno-short-wchar"),
            (Property::R9, _, Some(R9::StaticBase)) => Some("-frwpi"),
            (Property::R9, _, Some(R9::Reserved)) => Some("-ffixed-r9"),
            (Property::R9, _, Some(R9::Ordinary)) => Some("-fno-rwpi"),
            _ => None,
        };
        Some((flag(code)?.into(), flag(target)?.into()))
    }
}
