//! LLVM's binary tools under GNU's names, with the options of GNU's that they lack.

use std::process::Command;

use super::records::Conversion;
use super::{Toolset, is_listed, refusal};
use crate::base::{Result, host, process};

pub struct Tool {
    pub name: &'static str,
    pub llvm_name: &'static str,
    /// Options that only adorn the output, or that name what the file itself says. After one that ends in `=`, the
    /// value may also be the next word.
    dropped: &'static str,
    /// Options, or starts that end in `=`, with LLVM's spelling.
    respelt: &'static [(&'static str, &'static str)],
    /// Options that LLVM's tool has nothing for, with the next step.
    refused: &'static [(&'static str, &'static str)],
}

const fn tool(name: &'static str, llvm_name: &'static str, dropped: &'static str) -> Tool {
    Tool { name, llvm_name, dropped, respelt: &[], refused: &[] }
}

const AR: &str = "--plugin= --target=";
const NM: &str = "--plugin= --target= --synthetic --recurse-limit --no-recurse-limit --unicode=";
const USE_GNU: &str = "use GNU's tool for this step; it reads these files";

pub const TOOLS: [Tool; 14] = [
    tool("ar", "llvm-ar", AR),
    tool("gcc-ar", "llvm-ar", AR),
    tool("ranlib", "llvm-ranlib", "--plugin= -t"),
    tool("gcc-ranlib", "llvm-ranlib", "--plugin= -t"),
    tool("nm", "llvm-nm", NM),
    tool("gcc-nm", "llvm-nm", NM),
    tool("strings", "llvm-strings", "--target= -T="),
    tool("c++filt", "llvm-cxxfilt", "--recurse-limit --no-recurse-limit"),
    tool("addr2line", "llvm-addr2line", "--target= -b= --recurse-limit --no-recurse-limit"),
    tool("strip", "llvm-strip", "-v --verbose --target= -F= --input-target= -I= --merge-notes --no-merge-notes"),
    Tool {
        respelt: &[("-v", "--version")],
        refused: &[("-G --format=gnu", "`-A` lists the size of each section")],
        ..tool("size", "llvm-size", "--target=")
    },
    Tool {
        respelt: &[("-v", "--version")],
        refused: &[("-w* --debug-dump*", "`llvm-dwarfdump` shows debug information")],
        ..tool("readelf", "llvm-readelf", "-T --silent-truncation --recurse-limit --no-recurse-limit")
    },
    Tool {
        respelt: &[
            ("--disassemble=", "--disassemble-symbols="),
            ("-Mforce-thumb", "--triple=thumb"),
            ("--disassembler-options=force-thumb", "--triple=thumb"),
        ],
        refused: &[("-bbinary --target=binary", "make an ELF file of it first, with `objcopy -I binary`")],
        ..tool(
            "objdump",
            "llvm-objdump",
            "-m= --architecture= -marm -mriscv* -EL -EB --endian= -F --file-offsets --special-syms --inlines
             --insn-width= --visualize-jumps --visualize-jumps=* --disassembler-color=off --source-comment
             --source-comment=* --file-start-context --recurse-limit --no-recurse-limit -Mreg-names-gcc",
        )
    },
    Tool {
        refused: &[(
            "--reverse-bytes* --interleave* --byte* -i* -b* --change-section-vma* --prefix-sections*",
            USE_GNU,
        )],
        ..tool("objcopy", "llvm-objcopy", "-v --verbose --debugging --merge-notes --no-merge-notes")
    },
];

impl Tool {
    pub fn run(&self, tools: &Toolset) -> Result<u8> {
        let mut command = Command::new(tools.llvm()?.tool(self.llvm_name)?);
        // Response files stay as they are, since they may hold more than a command line can.
        let mut words = self.translate(tools.typed.iter().map(|word| word.to_string_lossy().into_owned()))?;
        if self.name == "objcopy"
            && let Some(conversion) = Conversion::take_from(&mut words)?
        {
            return conversion.run(command, tools.with_original_bytes(words));
        }
        let error = host::exec(command.args(tools.with_original_bytes(words)));
        Err(process::cannot_start(&command, &error))
    }

    fn translate(&self, words: impl Iterator<Item = String>) -> Result<Vec<String>> {
        let (mut translated, mut words) = (Vec::new(), words.peekable());
        while let Some(mut word) = words.next() {
            if self.name == "objdump" && ["-M", "-b"].contains(&word.as_str()) {
                word += &words.next().unwrap_or_default();
            }
            let with_sign = format!("{}=", word.split('=').next().unwrap_or_default());
            let respelt = |(old, new): &(&str, &str)| {
                let rest = word.strip_prefix(old).filter(|rest| rest.is_empty() || old.ends_with('='))?;
                Some(format!("{new}{rest}"))
            };
            if let Some((_, next_step)) = self.refused.iter().find(|(list, _)| is_listed(list, &word)) {
                return Err(refusal(&word, &format!("`{}` has nothing of the kind", self.llvm_name), next_step));
            } else if is_listed(self.dropped, &word) {
            } else if is_listed(self.dropped, &with_sign) {
                words.next_if(|_| !word.contains('='));
            } else {
                translated.push(self.respelt.iter().find_map(respelt).unwrap_or(word));
            }
        }
        Ok(translated)
    }
}
