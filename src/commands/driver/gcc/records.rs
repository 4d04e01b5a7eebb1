//! The text formats that `llvm-objcopy` lacks: Verilog's, and S-records of a chosen shape.
//! They are made from its Intel hex.

use std::ffi::OsString;
use std::fmt::Write;
use std::process::{Command, Stdio};

use crate::base::{Error, Result, host, process, tree};
use crate::machine::intel_hex;
use crate::machine::segments::{Segment, Segments};

/// Options of `objcopy` whose value may be the next word.
const WITH_VALUE: &str = "-I -F -B -j -R -K -N -G -L -W --input-target --target --binary-architecture --only-section
    --remove-section --keep-symbol --strip-symbol --gap-fill --pad-to --set-start --change-start --adjust-start
    --change-addresses --adjust-vma --change-section-address --change-section-lma --adjust-section-vma --add-section
    --update-section --rename-section --set-section-flags --set-section-alignment --dump-section --add-symbol";

pub struct Conversion {
    is_verilog: bool,
    /// The bytes in a word of Verilog's, or in an S-record.
    width: usize,
    forces_s3: bool,
    is_big_endian: bool,
    output: String,
}

impl Conversion {
    /// If `objcopy`'s words ask for such a format, takes its options and the output out of them.
    pub fn take_from(words: &mut Vec<String>) -> Result<Option<Self>> {
        let (mut kept, mut files, mut rest) = (Vec::new(), Vec::new(), words.iter());
        let (mut format, mut word_width, mut record_width, mut forces_s3) = (String::new(), None, None, false);
        while let Some(word) = rest.next() {
            let split = word.strip_prefix("-O").map(|value| ("-O", value)).or(word.split_once('='));
            let (name, joined) = split.unwrap_or((word, ""));
            let mut value = || if joined.is_empty() { rest.next().cloned().unwrap_or_default() } else { joined.into() };
            match name {
                "-O" | "--output-target" => format = value(),
                "--verilog-data-width" => {
                    word_width =
                        Some(number(name, &value(), |width| [1, 2, 4, 8, 16].contains(&width), "1, 2, 4, 8 or 16")?)
                }
                "--srec-len" => {
                    record_width = Some(number(name, &value(), |width| (1..=250).contains(&width), "1 to 250")?)
                }
                "--srec-forceS3" => forces_s3 = true,
                _ if !word.starts_with('-') => files.push(word.clone()),
                _ if super::is_listed(WITH_VALUE, word) => kept.extend([word.clone(), value()]),
                _ => kept.push(word.clone()),
            }
        }
        // `llvm-objcopy` has S-records only from LLVM 19 on.
        let (is_verilog, width) = match format.as_str() {
            "verilog" => (true, word_width.unwrap_or(1)),
            "srec" => (false, record_width.unwrap_or(16)),
            _ => return Ok(None),
        };
        let ([input] | [input, _], Some(output)) = (files.as_slice(), files.last().cloned()) else {
            return Err(Error::bad_input(format!("`objcopy -O {format}` got {} files", files.len()))
                .hint("give it one input and one output, and join each long option to its value with `=`"));
        };
        *words = [kept, vec![input.clone()]].concat();
        let is_big_endian =
            [b"\x7fELF\x01\x02", b"\x7fELF\x02\x02"].iter().any(|start| tree::starts_with(input.as_ref(), *start));
        Ok(Some(Self { is_verilog, width, forces_s3, is_big_endian, output }))
    }

    pub fn run(&self, mut objcopy: Command, words: Vec<OsString>) -> Result<u8> {
        let output = process::however_it_ends(objcopy.args(words).args(["-O", "ihex", "-"]).stderr(Stdio::inherit()))?;
        if output.status.success() {
            let (all, entry) = intel_hex::contents("llvm-objcopy's output", &process::text(&output.stdout))?;
            let memory = Segments { all, entry: entry.unwrap_or(0) };
            fs_err::write(
                &self.output,
                if self.is_verilog { self.verilog(&memory)? } else { self.s_records(&memory) },
            )?;
        }
        Ok(host::exit_code(output.status))
    }

    /// Addresses count words, and each word is written as the number that it holds.
    fn verilog(&self, memory: &Segments) -> Result<String> {
        let mut text = String::new();
        for Segment { address, bytes } in &memory.all {
            if !(*address as usize).is_multiple_of(self.width) {
                return Err(Error::failed(format!(
                    "the data at {address:#x} does not start a word of {} bytes",
                    self.width
                ))
                .hint("align its section, or choose a smaller `--verilog-data-width`"));
            }
            let _ = write!(text, "@{:08X}\r\n", *address as usize / self.width);
            for line in bytes.chunks(16) {
                let word = |bytes: &[u8]| match self.is_big_endian {
                    true => hex::encode_upper(bytes),
                    false => hex::encode_upper(Vec::from_iter(bytes.iter().rev().copied())),
                };
                let _ = write!(text, "{}\r\n", Vec::from_iter(line.chunks(self.width).map(word)).join(" "));
            }
        }
        Ok(text)
    }

    fn s_records(&self, memory: &Segments) -> String {
        let ends = memory.all.iter().map(|segment| segment.range().end - 1);
        let address_size = match ends.chain([memory.entry]).max().unwrap_or_default() {
            ..=0xffff if !self.forces_s3 => 2,
            ..=0xff_ffff if !self.forces_s3 => 3,
            _ => 4,
        };
        let record = |kind: usize, address_size: usize, address: u64, data: &[u8]| {
            let count = (address_size + data.len() + 1) as u8;
            let address = address.to_be_bytes().into_iter().skip(8 - address_size);
            let bytes = Vec::from_iter([count].into_iter().chain(address).chain(data.iter().copied()));
            let sum = bytes.iter().fold(0, |sum: u8, byte| sum.wrapping_add(*byte));
            format!("S{kind}{}{:02X}\r\n", hex::encode_upper(bytes), !sum)
        };
        let mut text = record(0, 2, 0, &Vec::from_iter(self.output.bytes().take(40)));
        for Segment { address, bytes } in &memory.all {
            for (index, data) in bytes.chunks(self.width).enumerate() {
                text += &record(address_size - 1, address_size, address + (index * self.width) as u64, data);
            }
        }
        text + &record(11 - address_size, address_size, memory.entry, &[])
    }
}

fn number(option: &str, value: &str, is_valid: impl Fn(usize) -> bool, valid: &str) -> Result<usize> {
    let invalid = || Error::bad_input(format!("`{option}` cannot be `{value}`")).hint(format!("give it {valid}"));
    value.parse().ok().filter(|number| is_valid(*number)).ok_or_else(invalid)
}
