//! Wheels, APKs and AARs, each ABI apart.

mod contents;
mod installing;
mod levels;

use super::scope::{Home, Scope};
use super::{Levels, Library, Stubs, check_scope};
use crate::base::{Result, quoted_list};
use crate::commands::verify::{self, File, Findings};
use crate::machine::android::Abi;
use crate::machine::inspect::package::{Format, Manifest, Metadata};
use crate::machine::verdict::Allowed;
use crate::machine::{System, Target};
use crate::runtime::Runtime;
use crate::runtime::sysroot::Ndk;
use crate::store::Scratch;
use contents::{Contents, Member};

/// A package, with its native code unpacked.
pub struct Unpacked {
    pub name: String,
    metadata: Metadata,
    pub has_native_code: bool,
    contents: Contents,
    _scratch: Scratch,
}

/// The result for one ABI of a package.
pub struct Verdict {
    pub abi: Abi,
    pub levels: Levels,
    pub fits: bool,
}

/// What the command line adds to a package.
pub struct Context<'a> {
    /// From the target's flags, if there are any.
    pub runtime: Option<(&'a Runtime<'a>, &'a Allowed)>,
    /// Files and packages that were given with it. They may supply what a part of an app lacks.
    pub files: &'a [File],
    pub packages: &'a [Unpacked],
}

impl Unpacked {
    pub fn format(&self) -> Format {
        self.metadata.format()
    }

    fn manifest(&self) -> Option<&Manifest> {
        match &self.metadata {
            Metadata::Apk(manifest) | Metadata::Aar(manifest) => manifest.as_ref(),
            Metadata::Wheel(_) => None,
        }
    }

    /// All of its ABIs, or the one that a device of the target would take.
    fn chosen(&self, target: Option<&Target>) -> Vec<(Abi, &[Member])> {
        let all = self.contents.abis.iter().map(|(abi, members)| (*abi, members.as_slice()));
        let Some(target) = target else { return all.collect() };
        all.filter(|(abi, _)| abi.arch == target.code.arch && target.system == System::Android).take(1).collect()
    }

    pub fn files(&self, abi: Abi) -> impl Iterator<Item = &File> {
        self.contents.abis.get(&abi).into_iter().flatten().map(|member| &member.file)
    }

    pub fn check(&self, context: &Context, findings: &mut Findings) -> Result<Vec<Verdict>> {
        let from_unpacking = |abi: Option<Abi>| self.contents.findings.get(&abi).cloned().unwrap_or_default();
        findings.append(from_unpacking(None));
        let target = context.runtime.map(|(runtime, _)| runtime.target);
        let chosen = self.chosen(target);
        if let Some(target) = target.filter(|_| chosen.is_empty() && self.has_native_code) {
            let cause = match self.contents.abis.is_empty() {
                true => "none of its native code is for one of Android's ABIs".into(),
                false => format!("it has code only for Android's {}", quoted_list(self.contents.abis.keys())),
            };
            let what = format!("has no code for `{}`", target.triple());
            findings.refuse(&self.name, what, cause, "build it for that ABI too, or name another target");
        }
        let mut verdicts = Vec::new();
        for (abi, members) in chosen {
            let problems_before = findings.problems.len();
            findings.append(from_unpacking(Some(abi)));
            let levels = levels::of(self, abi, members, target, findings)?;
            if let Some((runtime, allowed)) = context.runtime {
                for member in members {
                    verify::check_code(runtime, &member.file, runtime.target, allowed, findings)?;
                }
            }
            self.check_abi(abi, members, levels, context, findings)?;
            verdicts.push(Verdict { abi, levels, fits: findings.problems.len() == problems_before });
        }
        Ok(verdicts)
    }

    fn check_abi(
        &self,
        abi: Abi,
        members: &[Member],
        levels: Levels,
        context: &Context,
        findings: &mut Findings,
    ) -> Result<()> {
        if let Metadata::Apk(manifest) = &self.metadata {
            for (_, entry) in self.contents.disguised.iter().filter(|disguised| disguised.0 == abi) {
                installing::check(entry, abi, manifest.as_ref(), levels, findings);
            }
        }
        let mut libraries = Vec::new();
        for member in members {
            let is_installed = match &self.metadata {
                Metadata::Apk(manifest) => installing::check(&member.entry, abi, manifest.as_ref(), levels, findings),
                _ => true,
            };
            let Some(library) = Library::read(&member.file, &member.entry.path)? else { continue };
            let own_level = member.own_level.unwrap_or(0);
            let device = levels.device.max(own_level);
            if let Some(built_for) = library.loading.android_level.filter(|level| *level > device) {
                let cause = format!("it may use functions that level {device} lacks");
                let hint = "build it for the package's level, or raise that";
                library.warn(format!("was built for API level {built_for}"), cause, hint, findings);
            }
            if library.loading.is_program && self.format() == Format::Wheel {
                let cause = "an app that targets API level 29 or later may not start a file of its own data";
                library.warn("is a program", cause, "have the app pack it as `lib/ABI/libNAME.so`", findings);
            }
            let levels = Some(Levels { device, target: levels.target.max(own_level) });
            libraries.push(Library { levels, is_installed, ..library });
        }
        let home = match &self.metadata {
            Metadata::Wheel(tags) => Home::Wheel { python_abis: &tags.python_abis },
            Metadata::Apk(manifest) if !manifest.as_ref().is_some_and(is_of_a_feature) => Home::App,
            _ => Home::PartOfApp,
        };
        if !matches!(home, Home::App) {
            let others = context.packages.iter().filter(|other| !std::ptr::eq(*other, self));
            let packaged = others.filter_map(|other| other.contents.abis.get(&abi)).flatten();
            let packaged = packaged.map(|member| (&member.file, member.entry.path.as_str()));
            for (file, path) in context.files.iter().map(|file| (file, file.name.as_str())).chain(packaged) {
                libraries.extend(Library::read(file, path)?.filter(|library| library.arch == abi.arch));
            }
        }
        let named_ndk = context.runtime.and_then(|(runtime, _)| runtime.options.sysroot.as_deref());
        let stubs = Ndk::stubs_folder(named_ndk, abi, levels.device).map(|folder| Stubs::read(&folder)).transpose()?;
        let of_device = self.manifest().map_or(&[][..], |manifest| &manifest.device_libraries);
        check_scope(&Scope::new(libraries, home, of_device, stubs.as_ref()), findings);
        Ok(())
    }
}

/// The split `config.ABI` holds the base's libraries. Any other split is a feature's, which may use those.
fn is_of_a_feature(manifest: &Manifest) -> bool {
    manifest.split.as_ref().is_some_and(|name| !name.starts_with("config."))
}
