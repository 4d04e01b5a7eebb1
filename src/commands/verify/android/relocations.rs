//! The formats and types of relocation that each level's loader knows, thread-locals among them.
//!
//! A loader skips a table whose tag it does not know, so such a library loads with wrong pointers and crashes later.

use object::elf::{self, DynamicTag};

use super::When::{Always, InAppsThatTarget, OnDevicesBelow, OnDevicesFrom};
use super::{Fault, Library};
use crate::machine::Arch;
use crate::machine::android::NATIVE_TLS;

const DT_CREL: DynamicTag = DynamicTag(0x4000_0026);
const DT_AARCH64_AUTH_RELR: DynamicTag = DynamicTag(0x7000_0012);
const PIC: &str = "compile all of it with `-fPIC`, and look at its assembly";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Ordinary,
    Indirect,
    ThreadLocal,
    InitialExec,
    /// Only AArch64's and RISC-V's loaders have TLS descriptors.
    UnknownDescriptor,
    Copy,
    /// A type that loaders after level 29 no longer know.
    Dropped,
    Unknown,
}

#[rustfmt::skip]
fn kind_of(arch: Arch, number: u32) -> Kind {
    use {Arch::*, Kind::*, elf::*};
    match (arch, RelocationType(number)) {
        (_, RelocationType(0))
        | (Arm, R_ARM_ABS32 | R_ARM_GLOB_DAT | R_ARM_JUMP_SLOT | R_ARM_RELATIVE)
        | (Aarch64, R_AARCH64_ABS64 | R_AARCH64_GLOB_DAT | R_AARCH64_JUMP_SLOT | R_AARCH64_RELATIVE)
        | (I386, R_386_32 | R_386_PC32 | R_386_GLOB_DAT | R_386_JMP_SLOT | R_386_RELATIVE)
        | (X86_64, R_X86_64_64 | R_X86_64_32 | R_X86_64_PC32 | R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT | R_X86_64_RELATIVE)
        | (Riscv64, R_RISCV_64 | R_RISCV_JUMP_SLOT | R_RISCV_RELATIVE) => Ordinary,
        (Arm, R_ARM_IRELATIVE) | (Aarch64, R_AARCH64_IRELATIVE) | (I386, R_386_IRELATIVE)
        | (X86_64, R_X86_64_IRELATIVE) | (Riscv64, R_RISCV_IRELATIVE) => Indirect,
        (Arm, R_ARM_TLS_DTPMOD32 | R_ARM_TLS_DTPOFF32)
        | (Aarch64, R_AARCH64_TLS_DTPMOD | R_AARCH64_TLS_DTPREL | R_AARCH64_TLSDESC)
        | (I386, R_386_TLS_DTPMOD32 | R_386_TLS_DTPOFF32)
        | (X86_64, R_X86_64_DTPMOD64 | R_X86_64_DTPOFF64)
        | (Riscv64, R_RISCV_TLS_DTPMOD64 | R_RISCV_TLS_DTPREL64 | R_RISCV_TLSDESC) => ThreadLocal,
        (Arm, R_ARM_TLS_TPOFF32) | (Aarch64, R_AARCH64_TLS_TPREL) | (I386, R_386_TLS_TPOFF)
        | (X86_64, R_X86_64_TPOFF64) | (Riscv64, R_RISCV_TLS_TPREL64) => InitialExec,
        (Arm, R_ARM_TLS_DESC) | (I386, R_386_TLS_DESC) | (X86_64, R_X86_64_TLSDESC) => UnknownDescriptor,
        (Arm, R_ARM_COPY) | (Aarch64, R_AARCH64_COPY) | (I386, R_386_COPY) | (X86_64, R_X86_64_COPY)
        | (Riscv64, R_RISCV_COPY) => Copy,
        (Arm, R_ARM_REL32)
        | (Aarch64, R_AARCH64_ABS32 | R_AARCH64_ABS16 | R_AARCH64_PREL64 | R_AARCH64_PREL32 | R_AARCH64_PREL16) => Dropped,
        _ => Unknown,
    }
}

/// `is_loaded_at_start` holds for a program, and for the libraries that a given program needs.
pub fn faults(library: &Library, is_loaded_at_start: bool) -> Vec<Fault> {
    let mut faults = of_tables(library);
    faults.extend(of_types(library));
    faults.extend(of_thread_locals(library, is_loaded_at_start));
    faults
}

fn of_tables(library: &Library) -> Vec<Fault> {
    let (loading, is_64_bit) = (&library.loading, library.arch.is_64_bit());
    let mut faults = Vec::new();
    let unpack = "link it with `-Wl,--pack-dyn-relocs=none`, or raise the level";
    let retag = "link it with `-Wl,--pack-dyn-relocs=none`, or for level 28 or 29 with `-Wl,--use-android-relr-tags`";
    for (tags, from, what, hint) in [
        (&[elf::DT_ANDROID_RELSZ, elf::DT_ANDROID_RELASZ][..], 23, "packed relocations", unpack),
        (&[elf::DT_ANDROID_RELRSZ], 28, "RELR relocations under Android's tags", unpack),
        (&[elf::DT_RELRSZ], 30, "RELR relocations under the standard tags", retag),
    ] {
        if tags.iter().any(|size| loading.value(*size).is_some_and(|size| size > 0)) {
            let cause = format!("it has {what}, which the loader reads from API level {from} on");
            faults.push(Fault::new(OnDevicesBelow(from), cause, hint));
        }
    }
    if loading.has(DT_CREL) || (library.arch == Arch::Aarch64 && loading.has(DT_AARCH64_AUTH_RELR)) {
        let cause = "it has CREL or signed RELR relocations, which the loader does not read";
        faults.push(Fault::new(Always, cause, "link it without them"));
    }
    let (other, other_packed, cause) = match is_64_bit {
        true => (elf::DT_REL, elf::DT_ANDROID_REL, "it has REL relocations, and a 64-bit loader reads only RELA"),
        false => (elf::DT_RELA, elf::DT_ANDROID_RELA, "it has RELA relocations, and a 32-bit loader reads only REL"),
    };
    if loading.has(other) || loading.has(other_packed) || loading.value(elf::DT_PLTREL) == Some(other.0 as u64) {
        let hint = if is_64_bit { "link it without `-z rel`" } else { "link it without `-z rela`" };
        faults.push(Fault::new(Always, cause, hint));
    }
    let word = if is_64_bit { 8 } else { 4 };
    let sizes = [
        (elf::DT_SYMENT, 8 + 2 * word),
        (elf::DT_RELENT, 2 * word),
        (elf::DT_RELAENT, 3 * word),
        (elf::DT_RELRENT, word),
        (elf::DT_ANDROID_RELRENT, word),
    ];
    if sizes.iter().any(|(tag, size)| loading.value(*tag).is_some_and(|stated| stated != *size)) {
        faults.push(Fault::new(Always, "it states a wrong size for its symbols or relocations", "link it again"));
    }
    if loading.has_text_relocations() {
        let when = if is_64_bit { Always } else { InAppsThatTarget(23) };
        faults.push(Fault::new(when, "it has text relocations", PIC));
    }
    faults
}

fn uses(library: &Library, kind: Kind) -> bool {
    library.loading.relocation_types.iter().any(|number| kind_of(library.arch, *number) == kind)
}

fn of_types(library: &Library) -> Vec<Fault> {
    let mut faults = Vec::new();
    if uses(library, Kind::Indirect) || library.loading.exports_indirect_functions {
        let from = if library.arch == Arch::Arm && uses(library, Kind::Indirect) { 23 } else { 22 };
        let cause =
            format!("it has indirect functions (IFUNC, IRELATIVE), which the loader resolves from API level {from} on");
        let hint = "do without `ifunc` and `target_clones`, or raise the level";
        faults.push(Fault::new(OnDevicesBelow(from), cause, hint));
    }
    for &number in &library.loading.relocation_types {
        let lacked_by = |who| format!("it has relocations of type {number}, which {who}");
        faults.push(match kind_of(library.arch, number) {
            Kind::Copy => Fault::new(Always, "it has COPY relocations, which the loader refuses", PIC),
            Kind::UnknownDescriptor => Fault::new(
                Always,
                format!("it has TLSDESC relocations, which the loader lacks on {}", library.arch),
                "compile it without `-mtls-dialect=gnu2`",
            ),
            Kind::Dropped => Fault::new(OnDevicesFrom(30), lacked_by("later loaders lack"), PIC),
            Kind::Unknown => Fault::new(Always, lacked_by("the loader lacks"), PIC),
            Kind::Ordinary | Kind::Indirect | Kind::ThreadLocal | Kind::InitialExec => continue,
        });
    }
    faults
}

fn of_thread_locals(library: &Library, is_loaded_at_start: bool) -> Vec<Fault> {
    let mut faults = Vec::new();
    // A program reaches its own thread-locals without relocations.
    let of_program = library.loading.thread_locals.filter(|own| library.loading.is_program && own.memory_size > 0);
    if of_program.is_some() || uses(library, Kind::ThreadLocal) || uses(library, Kind::InitialExec) {
        faults.push(Fault::new(
            OnDevicesBelow(NATIVE_TLS),
            format!("it uses native thread-locals, which the loader has from API level {NATIVE_TLS} on"),
            "raise the level; or compile C with `-femulated-tls`, and D with LDC's own release of a version before 1.38",
        ));
    }
    if uses(library, Kind::InitialExec) && !is_loaded_at_start {
        faults.push(Fault::new(
            Always,
            "it uses initial-exec thread-locals, which a library that is opened at run time cannot",
            "compile it with `-fPIC`, and without `-ftls-model` or the `tls_model` attribute",
        ));
    }
    // On Arm, bionic keeps eight words after the thread pointer, and only alignment moves a program's block past them.
    let least = match library.arch {
        Arch::Arm => 32,
        Arch::Aarch64 => 64,
        _ => 0,
    };
    if let Some(own) = of_program.filter(|own| own.alignment < least) {
        faults.push(Fault::new(
            OnDevicesFrom(NATIVE_TLS),
            format!("its thread-locals are aligned to {} bytes, and a program's must be to {least}", own.alignment),
            "link it with the NDK's start files for level 29 or later, which align them",
        ));
    }
    faults
}
