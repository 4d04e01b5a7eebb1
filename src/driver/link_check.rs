//! Compares a link's flags with its objects. The flags choose the runtime, so a Makefile that leaves `-mcpu` off the
//! link line would otherwise get libraries for another chip without a word.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::inspect::{self, Content, Kind, Mapped};
use crate::target::{Arch, Code, Level, Misfit, Target, arm, describe_features, property};

const HINT: &str = "give the link the same target flags as the compiles, such as `-mcpu`, `-march` and `-mfloat-abi`";
const THROWS: [&str; 2] = ["__cxa_throw", "__gxx_personality_v0"];
const UNWINDS: [&str; 5] =
    ["__aeabi_unwind_cpp_pr0", "__aeabi_unwind_cpp_pr1", "__gcc_personality_v0", "_Unwind_Resume", "_Unwind_Backtrace"];
const MOST_WARNINGS: usize = 3;

/// The objects of a link. A file that cannot be read is the linker's to report.
#[derive(Default)]
pub struct Objects {
    loose: Vec<(String, Code)>,
    archived: Vec<(String, Code)>,
    foreign: Option<(String, String)>,
    thrower: Option<String>,
    pub need_unwinder: bool,
    /// Whether there is a shared library, or an object that calls `dlopen`.
    pub need_loader: bool,
    shared: Vec<(String, Code)>,
}

impl Objects {
    pub fn read(compiler: &Compiler, paths: &[PathBuf]) -> Self {
        let mut objects = Self::default();
        let mut has_read_bitcode = false;
        for (path, file) in paths.iter().filter_map(|path| Some((path, Mapped::open(path).ok()?))) {
            let name = path.display().to_string();
            objects.need_unwinder = objects.need_unwinder || file.refers_to(&UNWINDS);
            objects.need_loader |= !file.is_archive() && file.refers_to(&["dlopen"]);
            if objects.thrower.is_none() && !file.is_archive() && file.refers_to(&THROWS) {
                objects.thrower = Some(name.clone());
            }
            for object in file.objects(&name).unwrap_or_default() {
                match (object.content, file.is_archive()) {
                    (Content::Code(code), false) if object.kind == Kind::SharedLibrary => {
                        objects.need_loader = true;
                        objects.shared.push((object.name, code));
                    }
                    (Content::Code(code), true) => objects.archived.push((object.name, code)),
                    (Content::Code(code), false) => objects.loose.push((object.name, code)),
                    (Content::Foreign(machine), _) => objects.foreign = Some((object.name, machine)),
                    // Reading bitcode takes a process, so the first file speaks for all.
                    (Content::Bitcode, false) if !has_read_bitcode => {
                        let code = inspect::bitcode(compiler, path).ok().flatten();
                        has_read_bitcode = code.is_some();
                        objects.loose.extend(code.map(|code| (object.name, code)));
                    }
                    _ => {}
                }
            }
        }
        objects
    }

    /// The name and architecture of the first object.
    pub fn first(&self) -> Option<(&str, Arch)> {
        self.loose.first().map(|(name, code)| (name.as_str(), code.arch))
    }

    /// An error if the program could not work, and warnings if it might not. `adds_sources` if the link also compiles.
    pub fn check(&self, target: &Target, adds_sources: bool, links_cxx: bool) -> Result<Vec<Error>> {
        let problem =
            |name: &str| Error::failed(format!("`{name}` does not fit the link's target, `{}`", target.label()));
        if let Some((name, machine)) = &self.foreign {
            return Err(problem(name).detail(format!("it is for {machine}")).hint("compile it with `crosskiln cc`"));
        }
        if let Some(name) = self.thrower.as_ref().filter(|_| links_cxx && !target.code.is_on(property::EXCEPTIONS)) {
            return Err(Error::failed(format!("`{name}` uses exceptions, and the link has `-fno-exceptions`"))
                .hint("compile it with `-fno-exceptions` too, or take that off the link"));
        }

        let mut warnings: Vec<(Vec<Misfit>, Error)> = Vec::new();
        let loose = self.loose.iter().chain(&self.shared).map(|object| (object, true));
        for ((name, code), is_loose) in loose.chain(self.archived.iter().map(|object| (object, false))) {
            let misfits = code.misfits(&target.code, Level::Links);
            if misfits.is_empty() || warnings.iter().any(|(seen, _)| *seen == misfits) {
                continue;
            }
            let found = problem(name).details(misfits.iter().map(Misfit::to_string));
            // The link may never use an archive's member.
            if is_loose && (misfits.iter().any(is_fatal) || arm::are_other_kinds_of_core(code, &target.code)) {
                let is_foreign = code.arch != target.code.arch;
                return Err(found.hint(if is_foreign && code.arch.is_x86() {
                    "compile it with `crosskiln cc`"
                } else {
                    HINT
                }));
            }
            warnings.push((misfits, found.hint(HINT)));
        }
        let doubts = if warnings.is_empty() && !adds_sources { self.doubts(target) } else { Vec::new() };
        Ok(warnings.into_iter().map(|(_, warning)| warning).chain(doubts).take(MOST_WARNINGS).collect())
    }

    /// What the objects agree on, and the runtime that the link's flags choose would not respect.
    fn doubts(&self, target: &Target) -> Vec<Error> {
        let arch = target.code.arch;
        // Assembly and raw data state too little.
        let states_all = |code: &&Code| arch == Arch::Aarch64 || code.abi.keys().any(|key| key.ends_with("ABI"));
        let compiled: Vec<&Code> = self.loose.iter().map(|(_, code)| code).filter(states_all).collect();
        if compiled.is_empty() {
            return Vec::new();
        }
        let used: BTreeSet<&String> = compiled.iter().flat_map(|code| &code.features).collect();
        let unused = target.code.features.iter().filter(|f| inspect::states_feature(arch, f) && !used.contains(f));
        let unused: Vec<&String> = unused.collect();
        let mut doubts = Vec::new();
        if !unused.is_empty() {
            doubts
                .push(format!("the runtime will use {}, which no object was compiled for", describe_features(unused)));
        }
        for kind in [property::BTI, property::PAC].into_iter().filter(|_| arch == Arch::Aarch64) {
            if compiled.iter().all(|code| code.has_protection(kind)) && !target.code.has_protection(kind) {
                doubts.push(format!("the objects have {kind}, and the runtime will not"));
            }
        }
        let heading = format!("the link's target, `{}`, is not that of its objects", target.label());
        doubts.into_iter().map(|doubt| Error::failed(&heading).detail(doubt).hint(HINT)).collect()
    }
}

/// A missing feature is not: one object may use it after a check at run time. Nor are type sizes, as in GNU ld.
pub fn is_fatal(misfit: &Misfit) -> bool {
    match misfit {
        Misfit::Arch { .. } | Misfit::ByteOrder { .. } => true,
        Misfit::Differs { property, .. } => property.ends_with("ABI"),
        Misfit::Features(_) | Misfit::Lacks(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::multilib::Clang;
    use crate::process::{self, words};
    use crate::store::Store;
    use crate::target::Flags;

    /// An object's attributes and its flags' target come from different parts of LLVM, and must agree.
    #[test]
    #[ignore = "slow sweep"]
    fn for_every_cpu_an_object_agrees_with_its_own_flags() {
        let folder = tempfile::tempdir().unwrap();
        let (store, object) = (Store::at(folder.path()), folder.path().join("a.o"));
        let compiler = Compiler::find(&store).unwrap();
        let clang = Clang { store: &store, compiler: &compiler, jobs: 2 };
        fs_err::write(folder.path().join("a.c"), "float half(float x) { return x / 2; }").unwrap();

        let mut complaints = Vec::new();
        for arch in [Arch::Arm, Arch::Riscv32, Arch::Riscv64] {
            let abis = if arch == Arch::Arm { &["-mfloat-abi=soft", "-mfloat-abi=softfp"][..] } else { &["-O0"] };
            for (cpu, abi) in clang.cpus(arch).unwrap().iter().flat_map(|cpu| abis.iter().map(move |abi| (cpu, abi))) {
                let flags = words([&format!("--target={}", arch.family()), &format!("-mcpu={cpu}"), *abi]);
                process::stdout(compiler.command().current_dir(folder.path()).args(&flags).args(["-c", "a.c"]))
                    .unwrap();
                let target = Target::resolve(&store, &compiler, &Flags::of_words(&flags)).unwrap();
                if target.check_buildable().is_err() {
                    continue;
                }
                let outcome = Objects::read(&compiler, std::slice::from_ref(&object)).check(&target, false, false);
                complaints.extend(outcome.unwrap_or_else(|error| vec![error]).iter().map(Error::to_string));
            }
        }
        assert!(complaints.is_empty(), "{}", complaints.join("\n"));
    }
}
