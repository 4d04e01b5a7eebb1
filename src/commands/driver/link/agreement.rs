//! The flags that a link leaves out and all its objects have.
//!
//! The link's flags choose the runtime, and real projects give `-fshort-enums` or `-mfpu` to their compiles only.

use crate::base::{Result, words};
use crate::clang::Compiler;
use crate::machine::arm::{self, R9};
use crate::machine::inspect::Object;
use crate::machine::{Arch, Code, Flags, Property, System, Target, UNALIGNED, riscv, verdict};
use crate::store::Store;

/// One thing that flags can say of a target.
struct Topic {
    /// The starts of the flags that say it.
    stated_by: &'static [&'static str],
    /// The flag that some code was compiled with, if it tells.
    flag_of: fn(&Code) -> Option<String>,
    /// Whether the flag gives instructions, of which the runtime must not have more than the objects.
    gives_instructions: bool,
}

const fn topic(stated_by: &'static [&'static str], flag_of: fn(&Code) -> Option<String>) -> Topic {
    Topic { stated_by, flag_of, gives_instructions: false }
}

const CHIP: &[&str] = &["-mcpu=", "-march="];
const ALIGNMENT: &[&str] = &["-munaligned-access", "-mno-unaligned-access", "-mstrict-align", "-mno-strict-align"];

/// In an order in which each builds on those before it.
const TOPICS: [Topic; 11] = [
    Topic { gives_instructions: true, ..topic(CHIP, architecture) },
    Topic { gives_instructions: true, ..topic(&["-mhwdiv="], division) },
    topic(&["-mfloat-abi=", "-mhard-float", "-msoft-float"], float_abi),
    Topic { gives_instructions: true, ..topic(&["-mfpu="], fpu) },
    topic(&["-mabi="], riscv_abi),
    topic(ALIGNMENT, alignment),
    topic(&["-fshort-enums", "-fno-short-enums"], |code| short(code, Property::EnumSize, "enums")),
    topic(&["-fshort-wchar", "-fno-short-wchar"], |code| short(code, Property::WcharSize, "wchar")),
    topic(&["-frwpi", "-fno-rwpi", "-ffixed-r9"], r9),
    topic(&["-fropi", "-fno-ropi", "-fpi", "-fPI"], |code| code.is_on(Property::Ropi).then(|| "-fropi".into())),
    topic(&["-mbranch-protection=", "-msign-return-address="], branch_protection),
];

/// The target that suits the objects, and the flags added to reach it. `target` is what `flags` alone give.
pub fn suit(
    store: &Store,
    compiler: &Compiler,
    flags: &Flags,
    mut target: Target,
    objects: &[Code],
) -> Result<(Target, Vec<String>)> {
    let mut added: Vec<String> = Vec::new();
    // An NDK has one runtime, and an object for another architecture is refused later.
    if target.system == System::Android || objects.iter().any(|code| code.arch != target.code.arch) {
        return Ok((target, added));
    }
    for topic in TOPICS.iter().filter(|topic| !is_stated(topic.stated_by, flags)) {
        let Some((flag, is_unanimous)) = wanted(topic, objects) else { continue };
        if (topic.flag_of)(&target.code).as_ref() == Some(&flag) {
            continue;
        }
        let tried = flags.with(&added).with(std::slice::from_ref(&flag));
        // If this clang cannot spell it, the objects are judged against the target as it is.
        let Some(suited) = Target::resolve_if_valid(store, compiler, &tried)? else { continue };
        // A named CPU has what it has, and so has a chip on which the objects disagree.
        let may_gain = is_unanimous && !is_stated(&["-mcpu="], flags);
        if !topic.gives_instructions || may_gain || suited.code.features.is_subset(&target.code.features) {
            target = suited;
            added.push(flag);
        }
    }
    Ok((target, added))
}

/// The flags with which our start-up code sets up a shadow call stack, if an object needs one and the target has none.
/// Only a function that calls another shows it, so one object is enough.
pub fn shadow_stack<'a>(target: &Target, mut objects: impl Iterator<Item = &'a Object>) -> Vec<String> {
    if target.system.has_os() || target.code.is_on(Property::ShadowCallStack) || !objects.any(Object::uses_shadow_stack)
    {
        return Vec::new();
    }
    let register = (target.code.arch == Arch::Aarch64).then_some("-ffixed-x18");
    words(["-fsanitize=shadow-call-stack"].into_iter().chain(register))
}

/// Whether the link's flags name a CPU or an architecture version.
pub fn names_chip(flags: &Flags) -> bool {
    is_stated(CHIP, flags)
}

fn is_stated(starts: &[&str], flags: &Flags) -> bool {
    let triple = flags.spelt_triple().unwrap_or_default();
    let is_arm = Arch::of_triple(triple) == Some(Arch::Arm);
    let by_triple = [
        (is_arm && !arm::version(triple).is_empty(), "-march="),
        (triple.ends_with("hf"), "-mfloat-abi="),
        // As in `-march=armv8-m.main+fp`.
        (is_arm && flags.code.iter().any(|flag| flag.contains("+fp") || flag.contains("+nofp")), "-mfpu="),
    ];
    let implied = by_triple.into_iter().filter(|(holds, _)| *holds).map(|(_, flag)| flag);
    flags.code.iter().map(String::as_str).chain(implied).any(|flag| starts.iter().any(|start| flag.starts_with(start)))
}

/// The flag that the objects call for, and whether they all have just that one.
fn wanted(topic: &Topic, objects: &[Code]) -> Option<(String, bool)> {
    let (first, others) = objects.split_first()?;
    let flag = (topic.flag_of)(first);
    if others.iter().all(|code| (topic.flag_of)(code) == flag) {
        return Some((flag?, true));
    }
    let mut all = first.clone();
    all.features.extend(others.iter().flat_map(|code| code.features.iter().cloned()));
    Some(((topic.flag_of)(&all).filter(|_| topic.gives_instructions)?, false))
}

fn architecture(code: &Code) -> Option<String> {
    let name = match code.arch {
        Arch::Arm => arm::march_name(code)?,
        arch if arch.is_riscv() && !code.features.is_empty() => riscv::march_name(code),
        _ => return None,
    };
    Some(format!("-march={name}"))
}

/// Armv7-R may divide in the Arm state too, and clang has no `-march` for that.
fn division(code: &Code) -> Option<String> {
    let is_armv7_r = code.arch == Arch::Arm && arm::march_name(code).is_some_and(|name| name == "armv7-r");
    (is_armv7_r && code.has("hwdiv-arm")).then(|| "-mhwdiv=arm,thumb".into())
}

fn float_abi(code: &Code) -> Option<String> {
    let abi = match code.setting(Property::FloatAbi).filter(|_| code.arch == Arch::Arm)? {
        "soft" if code.has("vfp2") || code.has("mve") => "softfp",
        abi => abi,
    };
    Some(format!("-mfloat-abi={abi}"))
}

fn fpu(code: &Code) -> Option<String> {
    Some(format!("-mfpu={}", arm::fpu_name(code).filter(|_| code.arch == Arch::Arm)?))
}

fn riscv_abi(code: &Code) -> Option<String> {
    Some(format!("-mabi={}", code.setting(Property::Abi).filter(|_| code.arch.is_riscv())?))
}

fn alignment(code: &Code) -> Option<String> {
    // A RISC-V object may be silent on unaligned accesses that it makes.
    let has_choice = code.has("armv7-m") || code.has("armv6") || (code.arch.is_riscv() && code.has(UNALIGNED));
    (has_choice && !verdict::is_assembly(code))
        .then(|| if code.has(UNALIGNED) { "-mno-strict-align" } else { "-mstrict-align" }.into())
}

fn short(code: &Code, size: Property, what: &str) -> Option<String> {
    Some(if code.setting(size)? == "4" { format!("-fno-short-{what}") } else { format!("-fshort-{what}") })
}

fn r9(code: &Code) -> Option<String> {
    match R9::of(code)? {
        R9::StaticBase => Some("-frwpi".into()),
        R9::Reserved => Some("-ffixed-r9".into()),
        R9::Ordinary | R9::ThreadPointer => None,
    }
}

fn branch_protection(code: &Code) -> Option<String> {
    let kinds = [(Property::Pac, "pac-ret"), (Property::Bti, "bti")];
    let names =
        Vec::from_iter(kinds.into_iter().filter(|(kind, _)| code.has_protection(kind.clone())).map(|(_, name)| name));
    (!names.is_empty()).then(|| format!("-mbranch-protection={}", names.join("+")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::process;
    use crate::machine::inspect::Mapped;
    use crate::multilib::Clang;

    /// An object's attributes and its flags' target come from different parts of LLVM, and must agree.
    #[test]
    #[ignore = "slow sweep"]
    fn for_every_cpu_an_object_fits_its_own_flags_and_those_found_for_it() {
        let folder = tempfile::tempdir().unwrap();
        let (store, path) = (Store::at(folder.path()), folder.path().join("a.o"));
        let compiler = Compiler::find(&store).unwrap();
        let clang = Clang { store: &store, compiler: &compiler, jobs: 2 };
        fs_err::write(folder.path().join("a.c"), "float half(float x) { return x / 2; }").unwrap();

        let mut complaints = Vec::new();
        for arch in [Arch::Arm, Arch::Riscv32, Arch::Riscv64] {
            let abis = if arch == Arch::Arm { &["-mfloat-abi=soft", "-mfloat-abi=softfp"][..] } else { &["-O0"] };
            for (cpu, abi) in clang.cpus(arch).unwrap().iter().flat_map(|cpu| abis.iter().map(move |abi| (cpu, abi))) {
                let own = words([&format!("--target={}", arch.family()), &format!("-mcpu={cpu}"), *abi]);
                process::stdout(compiler.command().current_dir(folder.path()).args(&own).args(["-c", "a.c"])).unwrap();
                let object = Mapped::open(&path).unwrap().objects("a.o").unwrap().remove(0);
                for link_flags in [&own[..], &own[..1]] {
                    let flags = Flags::of_words(link_flags);
                    let target = Target::resolve(&store, &compiler, &flags).unwrap();
                    if target.check_buildable().is_err() {
                        break;
                    }
                    let (target, added) =
                        suit(&store, &compiler, &flags, target, &[object.code().unwrap().clone()]).unwrap();
                    let misfits = verdict::misfits(&object, &target);
                    if !misfits.is_empty() || (link_flags == own && !added.is_empty()) {
                        complaints.push(format!("{own:?} linked with {link_flags:?} and {added:?}: {misfits:?}"));
                    }
                }
            }
        }
        assert!(complaints.is_empty(), "{}", complaints.join("\n"));
    }
}
