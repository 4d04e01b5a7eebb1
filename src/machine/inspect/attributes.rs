//! The build attributes of Arm and RISC-V objects, as the two ABIs define them.

use std::collections::BTreeMap;

use object::elf;
use object::read::elf::{AttributesSection, FileHeader};

use crate::base::{process, words};
use crate::machine::{Arch, Code, Property, UNALIGNED, arm, riscv};

mod tag {
    pub const CPU_ARCH: u64 = 6;
    pub const CPU_PROFILE: u64 = 7;
    pub const FP_ARCH: u64 = 10;
    pub const SIMD_ARCH: u64 = 12;
    pub const R9_USE: u64 = 14;
    pub const READ_ONLY_DATA: u64 = 16;
    pub const GOT_USE: u64 = 17;
    pub const WCHAR_SIZE: u64 = 18;
    pub const FP_NUMBER_MODEL: u64 = 23;
    pub const ENUM_SIZE: u64 = 26;
    pub const HARD_FP_USE: u64 = 27;
    pub const VFP_ARGS: u64 = 28;
    pub const COMPATIBILITY: u64 = 32;
    pub const UNALIGNED_ACCESS: u64 = 34;
    pub const FP_HALF: u64 = 36;
    pub const DIV_USE: u64 = 44;
    pub const DSP: u64 = 46;
    pub const MVE_ARCH: u64 = 48;
    pub const BTI_USE: u64 = 74;
    pub const PAC_USE: u64 = 76;

    pub const RISCV_ARCH: u64 = 5;
    pub const RISCV_UNALIGNED: u64 = 6;
}

#[derive(Default)]
struct Attributes {
    numbers: BTreeMap<u64, u64>,
    strings: BTreeMap<u64, String>,
}

impl Attributes {
    fn number(&self, tag: u64) -> u64 {
        self.numbers.get(&tag).copied().unwrap_or(0)
    }
}

pub fn apply<Elf: FileHeader>(code: &mut Code, section: &AttributesSection<Elf>) -> object::Result<()> {
    let attributes = read(section, code.arch == Arch::Arm)?;
    if code.arch == Arch::Arm {
        apply_arm(code, &attributes);
    } else if let Some(isa) = attributes.strings.get(&tag::RISCV_ARCH) {
        code.features = riscv::features(code.arch, riscv::isa_extensions(isa));
        code.features.extend((attributes.number(tag::RISCV_UNALIGNED) == 1).then(|| UNALIGNED.to_owned()));
        // A placeholder: `elf::read` takes the ABI from the header's flags.
        code.set_abi(Property::Abi, "");
    }
    Ok(())
}

fn read<Elf: FileHeader>(section: &AttributesSection<Elf>, is_arm: bool) -> object::Result<Attributes> {
    let mut attributes = Attributes::default();
    for vendor in section.subsections()? {
        let vendor = vendor?;
        if !matches!(vendor.vendor(), b"aeabi" | b"riscv") {
            continue;
        }
        for scope in vendor.subsubsections() {
            let scope = scope?;
            let mut reader = scope.attributes();
            while let Some(tag) = reader.read_tag()?.filter(|_| scope.tag() == elf::Tag_File) {
                // Odd tags hold strings, except among Arm's first 32.
                let is_string = if is_arm && tag <= 32 { matches!(tag, 4 | 5) } else { tag % 2 == 1 };
                if !is_string {
                    attributes.numbers.insert(tag, reader.read_integer()?);
                }
                if is_string || (is_arm && tag == tag::COMPATIBILITY) {
                    attributes.strings.insert(tag, process::text(reader.read_string()?));
                }
            }
        }
    }
    Ok(attributes)
}

fn apply_arm(code: &mut Code, attributes: &Attributes) {
    let number = |tag| attributes.number(tag);
    let version = match (number(tag::CPU_ARCH), u8::try_from(number(tag::CPU_PROFILE)).unwrap_or(0)) {
        (1, _) => "v4",
        (2, _) => "v4t",
        (3, _) => "v5",
        (4 | 5, _) => "v5e",
        (6, _) => "v6",
        (7 | 9, _) => "v6k",
        (8, _) => "v6t2",
        (10, b'M') => "v7m",
        (10, b'R') => "v7r",
        (10, b'A' | b'S') => "v7",
        (11 | 12, _) => "v6m",
        (13, _) => "v7em",
        (14 | 18..=20, _) => "v8a",
        (15, _) => "v8r",
        (16, _) => "v8m.base",
        (17, _) => "v8m.main",
        (21, _) => "v8.1m.main",
        (22, _) => "v9a",
        _ => "",
    };
    if !version.is_empty() {
        *code = arm::code_of_version(version, code.big_endian);
    }
    code.features.extend((version.is_empty() && number(tag::CPU_ARCH) == 10).then(|| arm::THUMB_2.to_owned()));
    let (generation, d32) = match number(tag::FP_ARCH) {
        0 => (0, false),
        1 | 2 => (2, false),
        unit => (3 + (unit.min(8) as usize - 3) / 2, unit % 2 == 1),
    };
    let is_double = generation > 0 && number(tag::HARD_FP_USE) != 1;
    code.features.extend(arm::fpu_features(generation, is_double, d32));
    let extensions = [
        (number(tag::SIMD_ARCH) > 0, "neon"),
        (number(tag::FP_HALF) == 1 && generation > 0, "fp16"),
        (number(tag::DIV_USE) == 2, "hwdiv"),
        (number(tag::DIV_USE) == 2 && !arm::is_m_profile(code) && !version.is_empty(), "hwdiv-arm"),
        (number(tag::DSP) == 1, "dsp"),
        (number(tag::MVE_ARCH) >= 1, "mve"),
        (number(tag::MVE_ARCH) >= 2, "mve.fp"),
        (number(tag::UNALIGNED_ACCESS) == 1, UNALIGNED),
    ];
    code.features.extend(words(extensions.iter().filter(|extension| extension.0).map(|extension| extension.1)));

    code.provide_if(Property::Bti, number(tag::BTI_USE) == 1);
    code.provide_if(Property::Pac, number(tag::PAC_USE) == 1);

    // GCC and assemblers leave this out, whatever they do with r9.
    let r9 = attributes.numbers.get(&tag::R9_USE).and_then(|number| arm::R9::ALL.get(*number as usize));
    code.setup.extend(r9.map(|r9| (Property::R9, r9.to_string())));
    // Code for a GOT reaches its constants in the same way.
    if number(tag::READ_ONLY_DATA) == 1 && number(tag::GOT_USE) != 2 {
        code.setup.insert(Property::Ropi, "on".into());
    }

    // Assembly states no number model, and then says nothing of how floats are passed.
    match number(tag::VFP_ARGS) {
        0 if number(tag::FP_NUMBER_MODEL) != 0 => code.set_abi(Property::FloatAbi, "soft"),
        1 => code.set_abi(Property::FloatAbi, "hard"),
        _ => {}
    }
    match number(tag::ENUM_SIZE) {
        1 => code.set_abi(Property::EnumSize, 1),
        2 => code.set_abi(Property::EnumSize, 4),
        _ => {}
    }
    if number(tag::WCHAR_SIZE) != 0 {
        code.set_abi(Property::WcharSize, number(tag::WCHAR_SIZE));
    }
}
