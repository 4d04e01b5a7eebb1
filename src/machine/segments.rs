//! Bytes at their addresses, and the smallest ELF file that holds them.

use std::io::Write;
use std::ops::Range;

use object::elf;
use tempfile::NamedTempFile;

use super::Arch;
use crate::base::{Error, Result};

#[derive(Debug, PartialEq)]
pub struct Segment {
    pub address: u64,
    pub bytes: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub struct Segments {
    /// By rising address.
    pub all: Vec<Segment>,
    pub entry: u64,
}

impl Segment {
    pub fn range(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.bytes.len() as u64)
    }
}

impl Segments {
    pub fn ranges(&self) -> Vec<Range<u64>> {
        self.all.iter().map(Segment::range).collect()
    }

    /// The file is little-endian, as all of QEMU's boards are.
    pub fn write_elf(&self, arch: Arch) -> Result<NamedTempFile> {
        let (class, word, header_size, entry_size) = if arch.is_64_bit() { (2, 8, 64, 56) } else { (1, 4, 52, 32) };
        let last = self.all.iter().map(|segment| segment.range().end.saturating_sub(1)).fold(self.entry, u64::max);
        if !arch.is_64_bit() && last > u32::MAX.into() {
            return Err(Error::bad_input(format!("the address {last:#x} is beyond the reach of {arch}"))
                .hint("check `--load-address` and `--arch`"));
        }
        let count = self.all.len() as u64;
        if count >= u16::MAX.into() {
            return Err(Error::bad_input(format!("the image has {count} separate parts, which QEMU cannot load"))
                .hint("fill its gaps, as with `objcopy --gap-fill`"));
        }
        let machine = match arch {
            Arch::Arm => elf::EM_ARM,
            Arch::Aarch64 => elf::EM_AARCH64,
            _ => elf::EM_RISCV,
        };
        // Each field is a value and its size in bytes.
        let mut fields = vec![(0x464c_457f, 4), (class, 1), (1, 1), (1, 2), (0, 8)];
        fields.extend([(elf::ET_EXEC.0.into(), 2), (machine.0.into(), 2), (1, 4), (self.entry, word)]);
        fields.extend([(header_size, word), (0, word), (0, 4), (header_size, 2), (entry_size, 2), (count, 2), (0, 6)]);
        let mut offset = header_size + count * entry_size;
        for Segment { address, bytes } in &self.all {
            let (size, all_rights) = (bytes.len() as u64, (7, 4));
            fields.push((elf::PT_LOAD.0.into(), 4));
            fields.extend(arch.is_64_bit().then_some(all_rights));
            fields.extend([offset, *address, *address, size, size].map(|value| (value, word)));
            fields.extend((!arch.is_64_bit()).then_some(all_rights));
            fields.push((1, word));
            offset += size;
        }
        let headers = fields.into_iter().flat_map(|(value, size)| u64::to_le_bytes(value).into_iter().take(size));
        let mut file = tempfile::Builder::new().suffix(".elf").tempfile()?;
        file.write_all(&Vec::from_iter(headers))?;
        self.all.iter().try_for_each(|segment| file.write_all(&segment.bytes))?;
        Ok(file)
    }
}
