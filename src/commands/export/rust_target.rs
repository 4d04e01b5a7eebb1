//! Which of rustc's targets suits a chip. A target's standard library comes prebuilt, so no flag can take an
//! instruction out of it: the chip must have all that the target may use.

use crate::base::{Error, Result};
use crate::machine::{Arch, Code, Property, System, describe_features};

/// A target's name, its ABI as `abi` spells it, and the features that its code may use. The best comes first.
/// `{libc}` stands for `gnu` or `musl`.
type Row = (&'static str, &'static str, &'static str);

/// Not a feature, but it keeps the targets for the R profile from other cores.
const R_PROFILE: &str = "R-profile";

// rustc describes its Armv7-A targets as having 16 floating-point registers, but generates code for 32.
#[rustfmt::skip]
const ARM: &[Row] = &[
    ("thumbv8m.main-none-eabihf", "hard", "armv8-m.main fp-armv8"),
    ("thumbv7em-none-eabihf", "hard", "armv7-m dsp vfp4"),
    ("thumbv8m.main-none-eabi", "soft", "armv8-m.main"),
    ("thumbv7em-none-eabi", "soft", "armv7-m dsp"),
    ("thumbv7m-none-eabi", "soft", "armv7-m"),
    ("thumbv8m.base-none-eabi", "soft", "armv8-m.base"),
    ("thumbv6m-none-eabi", "soft", "armv6-m"),
    ("armv7r-none-eabihf", "hard", "R-profile armv7 vfp3 fp64"),
    ("armv8r-none-eabihf", "hard", "R-profile armv8 crc fp-armv8"),
    ("armv7a-none-eabihf", "hard", "armv7 vfp3 fp64 d32"),
    ("armv6-none-eabihf", "hard", "armv6k vfp2 fp64"),
    ("armv7r-none-eabi", "soft", "R-profile armv7"),
    ("armv7a-none-eabi", "soft", "armv7"),
    ("armv5te-none-eabi", "soft", "armv5te"),
    ("armv4t-none-eabi", "soft", "armv4t"),
    ("armebv7r-none-eabihf", "big-endian hard", "R-profile armv7 vfp3 fp64"),
    ("armebv7r-none-eabi", "big-endian soft", "R-profile armv7"),
];
const ARM_LINUX: &[Row] = &[
    ("armv7-unknown-linux-{libc}eabihf", "hard", "armv7 vfp3 fp64 d32"),
    ("arm-unknown-linux-{libc}eabihf", "hard", "armv6 vfp2 fp64"),
    ("armv7-unknown-linux-{libc}eabi", "soft", "armv7"),
    ("arm-unknown-linux-{libc}eabi", "soft", "armv6"),
    ("armv5te-unknown-linux-{libc}eabi", "soft", "armv5te"),
    ("armv4t-unknown-linux-gnueabi", "soft", "armv4t"),
    ("armeb-unknown-linux-gnueabi", "big-endian soft", "armv8 crc"),
];
const AARCH64: &[Row] = &[
    ("aarch64-unknown-none", "hard", "fp-armv8 neon"),
    ("aarch64-unknown-none-softfloat", "soft", ""),
    ("aarch64_be-unknown-none-softfloat", "big-endian soft", ""),
];
const AARCH64_LINUX: &[Row] = &[
    ("aarch64-unknown-linux-{libc}", "hard", "fp-armv8 neon"),
    ("aarch64_be-unknown-linux-{libc}", "big-endian hard", "fp-armv8 neon"),
];
const RISCV: &[Row] = &[
    ("riscv32imafc-unknown-none-elf", "ilp32f", "i m zaamo zalrsc f c"),
    ("riscv32imac-unknown-none-elf", "ilp32", "i m zaamo zalrsc zca"),
    ("riscv32imc-unknown-none-elf", "ilp32", "i m zca"),
    ("riscv32im-unknown-none-elf", "ilp32", "i m"),
    ("riscv32i-unknown-none-elf", "ilp32", "i"),
    ("riscv32emc-unknown-none-elf", "ilp32e", "m zca"),
    ("riscv32em-unknown-none-elf", "ilp32e", "m"),
    ("riscv32e-unknown-none-elf", "ilp32e", ""),
    ("riscv64gc-unknown-none-elf", "lp64d", "i m zaamo zalrsc f d c"),
    ("riscv64imac-unknown-none-elf", "lp64", "i m zaamo zalrsc zca"),
    ("riscv64im-unknown-none-elf", "lp64", "i m"),
];
const RISCV_LINUX: &[Row] = &[
    ("riscv32gc-unknown-linux-{libc}", "ilp32d", "i m zaamo zalrsc f d c"),
    ("riscv64gc-unknown-linux-{libc}", "lp64d", "i m zaamo zalrsc f d c"),
];
const I386_LINUX: &[Row] =
    &[("i686-unknown-linux-{libc}", "", "x87 cx8 cmov sse2"), ("i586-unknown-linux-{libc}", "", "x87 cx8")];

fn rows(arch: Arch, system: System) -> &'static [Row] {
    match (arch, system) {
        (Arch::Arm, System::BareMetal) => ARM,
        (Arch::Arm, System::Android) => &[("armv7-linux-androideabi", "soft", "armv7 vfp3 fp64 d32")],
        (Arch::Arm, _) => ARM_LINUX,
        (Arch::Aarch64, System::BareMetal) => AARCH64,
        (Arch::Aarch64, System::Android) => &[("aarch64-linux-android", "hard", "fp-armv8 neon")],
        (Arch::Aarch64, System::Windows) => &[("aarch64-pc-windows-gnullvm", "hard", "fp-armv8 neon")],
        (Arch::Aarch64, _) => AARCH64_LINUX,
        (Arch::Riscv32 | Arch::Riscv64, System::BareMetal) => RISCV,
        (Arch::Riscv32 | Arch::Riscv64, System::Android) => {
            &[("riscv64-linux-android", "lp64d", "i m zaamo zalrsc f d c v zba zbb zbs")]
        }
        (Arch::Riscv32 | Arch::Riscv64, _) => RISCV_LINUX,
        (Arch::X86_64, System::Android) => &[("x86_64-linux-android", "", "sse4.2 popcnt")],
        // Its `cmpxchg16b` and SSE3 are in every CPU that Windows 10 runs on.
        (Arch::X86_64, System::Windows) => &[("x86_64-pc-windows-gnullvm", "", "sse2")],
        (Arch::X86_64, _) => &[("x86_64-unknown-linux-{libc}", "", "sse2")],
        (Arch::I386, System::Android) => &[("i686-linux-android", "", "ssse3")],
        (Arch::I386, _) => I386_LINUX,
    }
}

/// What Rust and C must agree on in order to call each other.
fn abi(code: &Code) -> String {
    let convention = code.setting(if code.arch.is_riscv() { Property::Abi } else { Property::FloatAbi });
    format!("{}{}", if code.big_endian { "big-endian " } else { "" }, convention.unwrap_or_default())
}

/// The most capable target that has the code's ABI and uses nothing that the code may not.
pub fn nearest(code: &Code, system: System) -> Result<String> {
    let (libc, other_libc) = if system == System::Musl { ("musl", "-gnu") } else { ("gnu", "-musl") };
    let has = |feature: &&str| match *feature {
        R_PROFILE => code.setting(Property::Profile) == Some("R"),
        _ => code.has(feature),
    };
    let candidates = rows(code.arch, system).iter().filter(|row| row.1 == abi(code) && !row.0.contains(other_libc));
    let lacking = |(name, _, needs): &Row| {
        (name.replace("{libc}", libc), Vec::from_iter(needs.split_whitespace().filter(|feature| !has(feature))))
    };
    let cause = match candidates.map(lacking).min_by_key(|(_, lacking)| lacking.len()) {
        Some((name, lacking)) if lacking.is_empty() => return Ok(name),
        Some((name, lacking)) => {
            format!("the nearest, `{name}`, uses {}, which the chip lacks", describe_features(lacking))
        }
        None => format!("none for {} has the {} ABI", code.arch, abi(code)),
    };
    let other_abi = if system.has_os() { "" } else { "use the soft-float ABI, or " };
    Err(Error::bad_input("rustc has no target that fits these flags")
        .detail(cause)
        .hint(format!("{other_abi}name a target specification of your own with `--rust-target FILE.json`")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clang::Compiler;
    use crate::machine::{Flags, Target};
    use crate::store::Store;

    #[test]
    fn each_chip_gets_a_target_that_it_can_run_or_none() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(folder.path());
        let compiler = Compiler::find(&store).unwrap();
        let known = crate::base::process::stdout(std::process::Command::new("rustc").args(["--print", "target-list"]));
        let known = known.unwrap();
        for (flags, expected) in [
            ("arm-none-eabi -mcpu=cortex-m0plus", "thumbv6m-none-eabi"),
            ("arm-none-eabi -mcpu=cortex-m3", "thumbv7m-none-eabi"),
            ("arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=softfp", "thumbv7em-none-eabi"),
            ("arm-none-eabi -mcpu=cortex-m7 -mfloat-abi=hard", "thumbv7em-none-eabihf"),
            ("arm-none-eabi -mcpu=cortex-m23", "thumbv8m.base-none-eabi"),
            ("arm-none-eabi -mcpu=cortex-m33+nodsp -mfloat-abi=hard", "thumbv8m.main-none-eabihf"),
            ("arm-none-eabi -march=armv7-m -mfpu=fpv4-sp-d16 -mfloat-abi=hard", ""),
            ("arm-none-eabi -march=armv8.1-m.main+mve -mfpu=none -mfloat-abi=hard", ""),
            ("arm-none-eabi -mcpu=cortex-m4 -mbig-endian", ""),
            ("arm-none-eabi -mcpu=cortex-r5 -mfloat-abi=hard", "armv7r-none-eabihf"),
            ("arm-none-eabi -mcpu=cortex-r5 -mfpu=vfpv3xd -mfloat-abi=hard", ""),
            ("arm-none-eabi -mcpu=cortex-r4 -mbig-endian", "armebv7r-none-eabi"),
            ("arm-none-eabi -mcpu=cortex-a9 -mfloat-abi=hard", "armv7a-none-eabihf"),
            ("arm-none-eabi -mcpu=arm926ej-s", "armv5te-none-eabi"),
            ("arm-none-eabi -mcpu=arm926ej-s -mfpu=vfpv2 -mfloat-abi=hard", ""),
            ("aarch64-none-elf", "aarch64-unknown-none"),
            ("aarch64-none-elf -march=armv8-a+nofp -mabi=aapcs-soft", "aarch64-unknown-none-softfloat"),
            ("aarch64-none-elf -march=armv8-a+nosimd", ""),
            ("riscv32-unknown-elf -march=rv32imafc -mabi=ilp32f", "riscv32imafc-unknown-none-elf"),
            ("riscv32-unknown-elf -march=rv32imfc -mabi=ilp32f", ""),
            ("riscv32-unknown-elf -march=rv32imaf -mabi=ilp32f", ""),
            ("riscv32-unknown-elf -march=rv32gc -mabi=ilp32d", ""),
            ("riscv32-unknown-elf -march=rv32imc_zalrsc -mabi=ilp32", "riscv32imc-unknown-none-elf"),
            ("riscv32-unknown-elf -march=rv32ic_zmmul -mabi=ilp32", "riscv32i-unknown-none-elf"),
            ("riscv32-unknown-elf -march=rv32ec -mabi=ilp32e", "riscv32e-unknown-none-elf"),
            ("riscv64-unknown-elf -march=rv64gc -mabi=lp64d", "riscv64gc-unknown-none-elf"),
            ("riscv64-unknown-elf -march=rv64imafd -mabi=lp64d", ""),
            ("riscv64-unknown-elf -march=rv64imafc -mabi=lp64f", ""),
            ("riscv64-unknown-elf -march=rv64i -mabi=lp64", ""),
            ("armv7-linux-musleabihf -mfpu=neon", "armv7-unknown-linux-musleabihf"),
            ("armv7-linux-gnueabihf -mfpu=vfpv3-d16", "arm-unknown-linux-gnueabihf"),
            ("armv7-linux-musleabihf -mfpu=vfpv3xd", ""),
            ("armv6-linux-musleabi -mfloat-abi=soft", "arm-unknown-linux-musleabi"),
            ("armv4t-linux-musleabi", ""),
            ("aarch64-linux-gnu", "aarch64-unknown-linux-gnu"),
            ("riscv64-linux-musl -march=rv64gc -mabi=lp64d", "riscv64gc-unknown-linux-musl"),
            ("riscv32-linux-musl -march=rv32imac -mabi=ilp32", ""),
            ("x86_64-linux-musl", "x86_64-unknown-linux-musl"),
            ("i386-linux-musl -march=pentium4 -msse2", "i686-unknown-linux-musl"),
            ("i386-linux-musl -march=pentium3", "i586-unknown-linux-musl"),
            ("i386-linux-musl -march=i486", ""),
            ("armv7a-linux-androideabi24", "armv7-linux-androideabi"),
            ("aarch64-linux-android24", "aarch64-linux-android"),
            ("i686-linux-android24", "i686-linux-android"),
            ("x86_64-linux-android24", "x86_64-linux-android"),
        ] {
            let words = crate::base::words(format!("--target={flags}").split(' '));
            let target = Target::resolve(&store, &compiler, &Flags::of_words(&words)).unwrap();
            assert_eq!(nearest(&target.code, target.system).unwrap_or_default(), expected, "{flags}");
            assert!(expected.is_empty() || known.lines().any(|name| name == expected), "{expected}");
        }
    }
}
