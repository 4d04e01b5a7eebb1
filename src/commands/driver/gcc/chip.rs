//! The options that name the chip. GCC and clang differ in their defaults, and in how they spell an FPU.

use crate::base::{Error, Result, fixed_regex, words};
use crate::machine::Arch;

/// The last value of each option.
#[derive(Clone, Default)]
pub struct Chip {
    pub cpu: Option<String>,
    pub march: Option<String>,
    pub fpu: Option<String>,
    pub float_abi: Option<String>,
    abi: Option<String>,
    tune: Option<String>,
}

pub struct ForClang {
    /// It differs from the triple's where the options choose RISC-V's other width.
    pub arch: Arch,
    pub flags: Vec<String>,
    /// GCC's choices where the options make none. A link takes them only if its objects allow.
    pub defaults: Vec<String>,
}

/// For each start of an Arm architecture's name, the FPUs that its extensions stand for. The first match counts.
#[rustfmt::skip]
const FPU_EXTENSIONS: [(&str, &[(&str, &str)]); 10] = [
    ("armv5", &[("fp", "vfpv2")]),
    ("armv6", &[("fp", "vfpv2")]),
    ("armv7e-m", &[
        ("fp", "fpv4-sp-d16"), ("vfpv4-sp-d16", "fpv4-sp-d16"), ("fpv5", "fpv5-sp-d16"), ("fp.dp", "fpv5-d16"),
    ]),
    ("armv7-r", &[("fp.sp", "vfpv3xd"), ("fp", "vfpv3-d16")]),
    ("armv7ve", &[("fp", "vfpv4-d16"), ("simd", "neon-vfpv4")]),
    ("armv7-a", &[("fp", "vfpv3-d16"), ("simd", "neon")]),
    ("armv8-m.main", &[("fp", "fpv5-sp-d16"), ("fp.dp", "fpv5-d16")]),
    ("armv8.1-m.main", &[
        ("fp", "fp-armv8-fullfp16-sp-d16"), ("mve.fp", "fp-armv8-fullfp16-sp-d16"), ("fp.dp", "fp-armv8-fullfp16-d16"),
    ]),
    ("armv8-r", &[("fp.sp", "fpv5-sp-d16"), ("simd", "neon-fp-armv8"), ("crypto", "crypto-neon-fp-armv8")]),
    ("armv", &[
        ("simd", "neon-fp-armv8"), ("fp16", "neon-fp-armv8"), ("fp16fml", "neon-fp-armv8"),
        ("dotprod", "neon-fp-armv8"), ("i8mm", "neon-fp-armv8"), ("bf16", "neon-fp-armv8"),
        ("crypto", "crypto-neon-fp-armv8"),
    ]),
];

/// The extensions among those that give more than an FPU.
const MORE_THAN_FPU: [&str; 7] = ["mve.fp", "crypto", "fp16", "fp16fml", "dotprod", "i8mm", "bf16"];

/// Each FPU with Neon, and the same without.
#[rustfmt::skip]
const WITHOUT_NEON: [(&str, &str); 4] =
    [("neon", "vfpv3"), ("neon-vfpv3", "vfpv3"), ("neon-fp16", "vfpv3-fp16"), ("neon-vfpv4", "vfpv4")];

/// The CPUs to which GCC gives another FPU than clang does.
const OWN_FPUS: [(&str, &str); 2] = [("arm926ej-s", "vfpv2"), ("cortex-a5", "neon-fp16")];

impl Chip {
    /// Returns whether the flag is one of the chip's.
    pub fn take(&mut self, flag: &str) -> bool {
        let (field, value) = match flag.split_once('=').unwrap_or((flag, "")) {
            ("-mhard-float", _) => (&mut self.float_abi, "hard"),
            ("-msoft-float", _) => (&mut self.float_abi, "soft"),
            (_, "") => return false,
            ("-mcpu", value) => (&mut self.cpu, value),
            ("-march", value) => (&mut self.march, value),
            ("-mfpu", value) => (&mut self.fpu, value),
            ("-mfloat-abi", value) => (&mut self.float_abi, value),
            ("-mabi", value) => (&mut self.abi, value),
            ("-mtune", value) => (&mut self.tune, value),
            _ => return false,
        };
        *field = Some(value.into());
        true
    }

    /// The assembler's own options win. It accepts the instructions of an FPU whatever the ABI.
    pub fn override_with(&mut self, of_assembler: &Self) {
        let Self { cpu, march, fpu, float_abi, abi, .. } = of_assembler.clone();
        if cpu.is_some() || march.is_some() {
            (self.cpu, self.march) = (cpu, march);
        }
        self.float_abi = float_abi.or(self.float_abi.take());
        if fpu.as_ref().is_some_and(|fpu| fpu != "softvfp") && self.float_abi.as_deref() != Some("hard") {
            self.float_abi = Some("softfp".into());
        }
        (self.fpu, self.abi) = (fpu.or(self.fpu.take()), abi.or(self.abi.take()));
    }

    pub fn with_march(&self, march: &str) -> Self {
        Self { march: Some(march.into()), ..self.clone() }
    }

    pub fn is_m_profile(&self) -> bool {
        self.march.as_deref().or(self.cpu.as_deref()).is_some_and(names_m_profile)
    }

    /// Whether the code is Thumb for a core without Thumb-2, where GCC reads `asm` statements in the divided syntax.
    pub fn has_only_thumb_1(&self, has_thumb_option: bool) -> bool {
        let name = self.march.as_deref().or(self.cpu.as_deref()).unwrap_or("armv4t");
        let is_old = super::is_listed(
            "armv4* armv5* armv6* arm7* arm9* arm10* arm11* armv8-m.base* cortex-m0* cortex-m1* cortex-m23*",
            name,
        );
        is_old && !super::is_listed("armv6t2* arm1156*", name) && (has_thumb_option || self.is_m_profile())
    }

    /// A link without `-mcpu` or `-march` gets none, so that its objects choose the chip.
    pub fn for_clang(&self, triple: &str, arch: Arch, only_links: bool) -> Result<ForClang> {
        let mut chip = match arch {
            Arch::Arm => self.arm(only_links)?,
            Arch::Aarch64 => self.aarch64()?,
            _ => self.riscv(triple, arch, only_links),
        };
        chip.flags.insert(0, format!("--target={}", chip.arch.family()));
        Ok(chip)
    }

    fn arm(&self, only_links: bool) -> Result<ForClang> {
        let (mut flags, mut defaults) = (Vec::new(), Vec::new());
        let cpu = self.cpu.as_deref().map(plain_cpu);
        let generic = (cpu.as_deref() == Some("generic-armv7-a")).then_some("armv7-a+fp");
        let unnamed = (cpu.is_none() && !only_links).then_some("armv4t");
        // With both, GCC takes the instructions from `-march`, and only tunes for the CPU.
        let implied_fpu = if let Some(march) = self.march.as_deref().or(generic).or(unnamed) {
            let (march, fpu) = split_off_fpu(march)?;
            flags.push(format!("-march={march}"));
            Some(fpu)
        } else {
            flags.extend(cpu.iter().map(|cpu| format!("-mcpu={cpu}")));
            OWN_FPUS.iter().find(|(name, _)| Some(*name) == cpu.as_deref()).map(|(_, fpu)| (*fpu).to_owned())
        };
        let fpu = self.fpu.clone().filter(|fpu| fpu != "auto").or(implied_fpu);
        let has_vectors = flags.iter().any(|flag| flag.contains("+mve"));
        match self.float_abi.as_deref() {
            Some("hard") if fpu.as_deref() == Some("none") && !has_vectors => {
                return Err(Error::bad_input("`-mfloat-abi=hard` needs an FPU, and the architecture has none")
                    .hint("name one with `-mfpu`, or as in `-march=armv7e-m+fp`"));
            }
            Some(abi) => flags.push(format!("-mfloat-abi={abi}")),
            None => defaults.push("-mfloat-abi=soft".into()),
        }
        let may_use_fpu = self.float_abi.as_deref().map_or(only_links && self.fpu.is_some(), |abi| abi != "soft");
        flags.extend(fpu.filter(|_| may_use_fpu).map(|fpu| format!("-mfpu={fpu}")));
        flags.extend(self.abi.iter().filter(|abi| *abi != "aapcs").map(|abi| format!("-mabi={abi}")));
        defaults.extend(self.abi.as_deref().is_none_or(|abi| abi == "aapcs").then(|| "-fshort-enums".into()));
        Ok(ForClang { arch: Arch::Arm, flags, defaults })
    }

    fn aarch64(&self) -> Result<ForClang> {
        if self.abi.as_deref() == Some("ilp32") {
            return Err(super::refusal(
                "-mabi=ilp32",
                "there is no runtime with 32-bit pointers for AArch64",
                "use `-mabi=lp64`",
            ));
        }
        let (cpu, tune) = (self.cpu.as_deref().map(plain_cpu), self.tune.as_deref().map(plain_cpu));
        let abi = self.abi.clone().filter(|abi| abi != "lp64");
        let flags = spelt([("cpu", &cpu), ("arch", &self.march), ("tune", &tune), ("abi", &abi)]);
        Ok(ForClang { arch: Arch::Aarch64, flags: [flags, self.of_arm_only()].concat(), defaults: Vec::new() })
    }

    fn riscv(&self, triple: &str, arch: Arch, only_links: bool) -> ForClang {
        // Clang takes only the versions of extensions that it implements, and these differ in no instruction.
        let versions = || fixed_regex::text(r"\d+p\d+");
        let plain =
            |march: &String| if march.contains('p') { versions().replace_all(march, "").into() } else { march.clone() };
        let (mut march, mut abi) = (self.march.as_ref().map(plain), self.abi.clone());
        if march.is_none() && self.cpu.is_none() && !only_links {
            let (usual_march, usual_abi) = match (arch, triple.starts_with("riscv-")) {
                (_, true) => ("rv32imac", "ilp32"),
                (Arch::Riscv32, _) => ("rv32gc", "ilp32d"),
                _ => ("rv64gc", "lp64d"),
            };
            (march, abi) = (Some(usual_march.into()), abi.or(Some(usual_abi.into())));
        }
        // Each of GCC's toolchains serves both widths.
        let arch = match march.as_deref().or(abi.as_deref()).or(self.cpu.as_deref()) {
            Some(name) if ["rv32", "ilp32", "sifive-e"].iter().any(|start| name.starts_with(start)) => Arch::Riscv32,
            Some(name) if ["rv64", "lp64", "sifive-"].iter().any(|start| name.starts_with(start)) => Arch::Riscv64,
            _ => arch,
        };
        let flags = spelt([("cpu", &self.cpu), ("arch", &march), ("abi", &abi)]);
        ForClang { arch, flags: [flags, self.of_arm_only()].concat(), defaults: Vec::new() }
    }

    /// For clang to refuse.
    fn of_arm_only(&self) -> Vec<String> {
        spelt([("fpu", &self.fpu), ("float-abi", &self.float_abi)])
    }
}

fn spelt<const N: usize>(options: [(&str, &Option<String>); N]) -> Vec<String> {
    options.into_iter().filter_map(|(name, value)| Some(format!("-m{name}={}", value.as_ref()?))).collect()
}

/// Whether an Arm CPU or architecture has only the Thumb state.
pub fn names_m_profile(name: &str) -> bool {
    let name = name.split('+').next().unwrap_or_default();
    ["cortex-m", "star-mc"].iter().any(|start| name.starts_with(start))
        || (name.starts_with("armv") && name.contains("-m"))
}

/// Without the part that only tunes, as in `cortex-m0.small-multiply` and `cortex-a72.cortex-a53`.
fn plain_cpu(cpu: &str) -> String {
    let (name, extensions) = cpu.split_at(cpu.find('+').unwrap_or(cpu.len()));
    format!("{}{extensions}", name.split('.').next().unwrap_or_default())
}

/// An Arm `-march` as clang reads it, and the FPU that GCC takes it to have. Clang assumes one where none is named.
fn split_off_fpu(march: &str) -> Result<(String, String)> {
    let mut parts = march.split('+');
    let name = parts.next().unwrap_or_default();
    if name == "armv7" {
        let cause = "clang cannot keep to the instructions that Armv7's three profiles share";
        return Err(super::refusal("-march=armv7", cause, "name `armv7-a`, `armv7-r` or `armv7-m`"));
    }
    let known = FPU_EXTENSIONS.iter().find(|(start, _)| name.starts_with(start)).map_or(&[][..], |(_, known)| known);
    let (mut kept, mut rank, mut fpu) = (words([name]), None, "none");
    for extension in parts {
        if let Some((place, (_, named))) = known.iter().enumerate().find(|(_, (own, _))| *own == extension) {
            // Extensions add up, and each list ends with its most capable.
            if Some(place) > rank {
                (rank, fpu) = (Some(place), named);
            }
            kept.extend(MORE_THAN_FPU.contains(&extension).then(|| extension.into()));
        } else if ["vfp", "neon", "fpv5-"].iter().any(|start| extension.starts_with(start)) {
            fpu = extension;
        } else if extension == "nofp" {
            (rank, fpu) = (None, "none");
        } else if extension == "nosimd" {
            fpu = WITHOUT_NEON.iter().find(|(with, _)| *with == fpu).map_or(fpu, |(_, without)| without);
        } else {
            kept.push(extension.into());
        }
    }
    Ok((kept.join("+"), fpu.into()))
}
