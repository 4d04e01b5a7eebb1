//! GNU as's command line, which comes from `-Wa,` or from a call of `as` itself.

use std::io::{Read, Write};
use std::process::Stdio;

use super::chip::Chip;
use super::syntax::{self, Start};
use super::{Toolset, answers, is_listed, refusal};
use crate::base::process::for_make;
use crate::base::{Error, Result, bounded, host, process, tree, words};
use crate::machine::Arch;

/// Options that change nothing in the object, or that ask for what clang does anyway.
const INERT: &str = "--warn -w -X -f -D -J -K -Z -k -nocpp -no-pad-sections --statistics --reduce-memory-overheads
    --hash-size=* --listing-* --traditional-format --size-check=* --strip-local-absolute --nocompress-debug-sections
    --gdwarf-sections --gdwarf-cie-version=* --multibyte-handling=* --generate-missing-build-notes=no --no-info
    -mthumb-interwork -mapcs-32 -mapcs-frame -meabi=5 -mno-warn-deprecated -mwarn-deprecated -mwarn-restrict-it
    -mwarn-syms -mno-warn-syms -mfp16-format=ieee -misa-spec=* -mpriv-spec=* -march-attr -mno-arch-attr -mcsr-check
    -mno-csr-check -mverbose-error -mno-verbose-error";

/// Options that clang's assembler reads as GNU's does.
const SHARED: &str = "-W --no-warn --fatal-warnings -L --keep-locals --noexecstack -mimplicit-it=* -mthumb -mrelax
    -mno-relax --compress-debug-sections* -I*";

/// Without `-mcpu` or `-march`, GNU as takes any Arm instruction, and records the least architecture that will do.
#[rustfmt::skip]
const ARM_LADDER: [&str; 11] = [
    "armv4t", "armv5te", "armv6-m", "armv7-m", "armv7e-m", "armv8-m.main+dsp", "armv8.1-m.main+dsp", "armv6k", "armv7-a",
    "armv7ve", "armv8-a",
];

#[derive(Clone, Default)]
pub struct Assembler {
    /// For clang.
    pub flags: Vec<String>,
    pub chip: Chip,
    pub is_thumb: bool,
    /// Where the listing goes, if one is wanted. An empty name is the standard output.
    listing: Option<String>,
    /// The folders of `-I`.
    pub folders: Vec<String>,
    /// Each `NAME=VALUE` of `--defsym`.
    symbols: Vec<(String, String)>,
    asks_version: bool,
    depfile: Option<String>,
    output: Option<String>,
    inputs: Vec<String>,
}

impl Assembler {
    pub fn read(words: &[String]) -> Result<Self> {
        let (mut read, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            // A long option may have one dash.
            let is_long =
                |name: &&str| is_listed("defsym* gdwarf* gstabs* gen-debug MD* debug-prefix-map* version", name);
            let option = word.strip_prefix('-').filter(is_long).map_or(word.clone(), |name| format!("--{name}"));
            let (name, joined) = match option.split_at_checked(2) {
                Some((name @ ("-o" | "-I"), rest)) => (name, Some(rest).filter(|rest| !rest.is_empty())),
                _ => option.split_once('=').map_or((&*option, None), |(name, value)| (name, Some(value))),
            };
            let mut value = || {
                let missing = || {
                    Error::bad_input(format!("the assembler's option `{word}` has no value")).hint("put one after it")
                };
                joined.map(str::to_owned).or_else(|| words.next().cloned()).ok_or_else(missing)
            };
            match name {
                "-o" => read.output = Some(value()?),
                "-I" => {
                    read.folders.push(value()?);
                    read.flags.extend(
                        read.folders
                            .last()
                            .into_iter()
                            .flat_map(|folder| ["-Xassembler".into(), format!("-I{folder}")]),
                    );
                }
                "--MD" => read.depfile = Some(value()?),
                "--defsym" => read.symbols.push(definition(&value()?)?),
                "--debug-prefix-map" => read.flags.push(format!("-fdebug-prefix-map={}", value()?)),
                _ => read.take(&option)?,
            }
        }
        Ok(read)
    }

    /// For an option without a separate value, or an input.
    fn take(&mut self, option: &str) -> Result<()> {
        let (letters, file) = option.split_once('=').unwrap_or((option, ""));
        self.is_thumb |= option == "-mthumb";
        match option {
            "-" | "--" => self.inputs.push("-".into()),
            "--version" | "-v" => self.asks_version = true,
            "-EL" | "-mlittle-endian" => self.flags.push("-mlittle-endian".into()),
            "-EB" | "-mbig-endian" => self.flags.push("-mbig-endian".into()),
            "-g" | "--gen-debug" | "--gstabs" | "--gstabs+" => self.flags.push("-g".into()),
            "-fpic" | "-fPIC" | "-fno-pic" => self.flags.push(option.into()),
            "--alternate" => {
                return Err(refusal(option, "clang's assembler has no such option", "start the file with `.altmacro`"));
            }
            _ if !option.starts_with('-') => self.inputs.push(option.into()),
            _ if self.chip.take(option) || is_listed(INERT, option) => {}
            _ if is_listed(SHARED, option) => self.flags.push(format!("-Wa,{option}")),
            _ if is_listed("--gdwarf2 --gdwarf-2 --gdwarf-3 --gdwarf-4 --gdwarf-5", option) => {
                self.flags.push(format!("-gdwarf-{}", option.trim_start_matches(|c: char| !c.is_ascii_digit())));
            }
            _ if letters.strip_prefix("-a").is_some_and(|letters| letters.chars().all(|c| "cdghilmns".contains(c))) => {
                self.listing = Some(file.to_owned())
                    .filter(|file| !file.is_empty())
                    .or(self.listing.take())
                    .or(Some(String::new()));
            }
            _ => {
                return Err(Error::bad_input(format!("the assembler has no option `{option}`"))
                    .hint("correct its spelling, or leave it out if the program can do without"));
            }
        }
        Ok(())
    }

    /// The directives that stand for `--defsym`, on one line.
    pub fn definitions(&self) -> String {
        self.symbols.iter().map(|(name, value)| format!(".set {name}, {value};")).collect()
    }

    pub fn has_further_outputs(&self) -> bool {
        self.listing.is_some() || self.depfile.is_some()
    }

    /// Clang's assembler writes no listing, so this is the object's disassembly, with the source's lines if known.
    pub fn write_listing(&self, tools: &Toolset, object: &str) -> Result<()> {
        let Some(file) = &self.listing else { return Ok(()) };
        let mut listing = Vec::new();
        // With `-flto` there is no code yet.
        if tree::starts_with(object.as_ref(), b"\x7fELF") {
            let mut objdump = process::clean(tools.llvm()?.tool("llvm-objdump")?);
            listing = process::stdout(
                objdump.args(["--source", "--reloc", "--syms"]).arg(std::path::Path::new(".").join(object)),
            )?
            .into_bytes();
        }
        Ok(if file.is_empty() { std::io::stdout().write_all(&listing) } else { fs_err::write(file, listing) }?)
    }

    /// The rule that `--MD` asks for.
    pub fn write_depfile(&self, object: &str, sources: &[String]) -> Result<()> {
        let Some(path) = &self.depfile else { return Ok(()) };
        let sources = Vec::from_iter(sources.iter().filter(|name| *name != "-").map(|name| for_make(name)));
        Ok(fs_err::write(path, format!("{}: {}\n", for_make(object), sources.join(" ")))?)
    }
}

fn definition(text: &str) -> Result<(String, String)> {
    let is_plain = |part: &str, signs: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
    };
    match text.split_once('=') {
        Some((name, value)) if is_plain(name, "_.$") && is_plain(value, "-") => Ok((name.into(), value.into())),
        _ => Err(Error::bad_input(format!("`--defsym {text}` defines no symbol")).hint("write `--defsym NAME=NUMBER`")),
    }
}

/// A file of assembly, or the standard input.
pub fn read_source(path: &str) -> Result<Vec<u8>> {
    const MOST_MIB: u64 = 1024;
    if path != "-" {
        return bounded::read(path.as_ref(), "a file of assembly", MOST_MIB);
    }
    let mut text = Vec::new();
    if std::io::stdin().take((MOST_MIB << 20) + 1).read_to_end(&mut text)? as u64 > MOST_MIB << 20 {
        return Err(
            Error::bad_input(format!("the standard input has over {MOST_MIB} MiB")).hint("split it into several files")
        );
    }
    Ok(text)
}

/// `as` itself. It needs no runtime, so it runs clang directly.
pub fn run(tools: &Toolset) -> Result<u8> {
    let mut options = Assembler::read(&tools.words()?)?;
    if options.asks_version {
        answers::binutils_version(tools, "assembler")?;
        if options.inputs.is_empty() {
            return Ok(0);
        }
    }
    options.inputs.extend(options.inputs.is_empty().then(|| "-".into()));
    let mut chip = Chip::default();
    tools.preset.iter().for_each(|flag| _ = chip.take(flag));
    chip.override_with(&options.chip);
    // The instructions of a CPU's own FPU need no option.
    if tools.arch == Arch::Arm && chip.cpu.is_some() {
        chip.float_abi.get_or_insert("softfp".into());
    }

    let mut text = Vec::new();
    for input in &options.inputs {
        text.extend([syntax::marker(input).into_bytes(), read_source(input)?, vec![b'\n']].concat());
    }
    let start = Start {
        arch: tools.arch,
        is_thumb: options.is_thumb || chip.is_m_profile(),
        assembler: &options,
        folders: Vec::new(),
    };

    let folder = tempfile::tempdir()?;
    let source = folder.path().join("source.s");
    let translated = syntax::of_file(&text, &start, &source)?;

    let object = options.output.as_deref().unwrap_or("a.out");
    let is_open = tools.arch == Arch::Arm && chip.cpu.is_none() && chip.march.is_none();
    let ladder = ARM_LADDER.map(|march| Chip::with_march(&chip, march));
    let (compiler, mut last) = (tools.llvm()?, None);
    for chip in if is_open { &ladder[..] } else { std::slice::from_ref(&chip) } {
        // An M-profile core would take code for the Arm state as Thumb.
        if is_open && chip.is_m_profile() && !translated.is_all_thumb {
            continue;
        }
        let chip = chip.for_clang(&tools.triple, tools.arch, false)?;
        let flags =
            [words(["-Qunused-arguments", "-c", "-o", object]), chip.flags, chip.defaults, options.flags.clone()];
        let mut clang = compiler.command();
        let output = process::output(
            clang.args(tools.with_original_bytes(flags.concat())).arg(&source).stdout(Stdio::inherit()),
        )?;
        if last.insert(output).status.success() {
            break;
        }
    }
    let Some(output) = last else { return Ok(1) };
    // A closed stderr is no reason to fail.
    let _ = std::io::stderr().write_all(&output.stderr);
    if output.status.success() {
        options.write_depfile(object, &[options.inputs.clone(), translated.included].concat())?;
        options.write_listing(tools, object)?;
    }
    Ok(host::exit_code(output.status))
}
