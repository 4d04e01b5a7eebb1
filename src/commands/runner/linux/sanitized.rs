//! Lets a program's sanitizer name functions and lines, and keeps it from what qemu-user cannot do.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::{Error, Result, fixed_regex, host, process, report, shell_join, tree};
use crate::clang::Compiler;
use crate::machine::Arch;
use crate::machine::inspect::Mapped;
use crate::store::{Scratch, Store};

/// A sanitizer knows its kind of symbolizer by this name.
const SYMBOLIZER: &str = "llvm-symbolizer";
const SCRIPT: &str = include_str!("support/symbolizer.sh");

/// From 8.1 on, QEMU maps files from a third of the address space up. In a space of this size, that is where
/// ThreadSanitizer expects a program of AArch64's, provided that the loader maps it and not QEMU.
pub const SPACE_FOR_THREADS: [&str; 2] = ["-R", "0xff00000000"];

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Sanitizer {
    #[strum(to_string = "AddressSanitizer")]
    Address,
    #[strum(to_string = "HWAddressSanitizer")]
    TaggedAddress,
    #[strum(to_string = "MemorySanitizer")]
    Memory,
    #[strum(to_string = "ThreadSanitizer")]
    Thread,
    #[strum(to_string = "LeakSanitizer")]
    Leak,
    #[strum(to_string = "UBSan")]
    Undefined,
}

/// The files as the sanitizer sees them.
pub struct View {
    pub program: PathBuf,
    /// The loader, if that was started in the program's place.
    pub loader: Option<PathBuf>,
    /// The folder that QEMU shows as `/`.
    pub root: Option<PathBuf>,
    pub is_emulated: bool,
}

impl Sanitizer {
    /// By a symbol that its runtime exports. The earlier runtimes contain the last two.
    pub fn of(program: &Path) -> Option<Self> {
        let signs = [
            ("__asan_init", Self::Address),
            ("__hwasan_init", Self::TaggedAddress),
            ("__msan_init", Self::Memory),
            ("__tsan_init", Self::Thread),
            ("__lsan_do_leak_check", Self::Leak),
            ("__ubsan_handle_add_overflow", Self::Undefined),
        ];
        let loading = Mapped::open(program).ok()?.loading("").ok()??;
        signs.into_iter().find(|(symbol, _)| loading.defined.contains_key(*symbol)).map(|(_, sanitizer)| sanitizer)
    }

    fn variable(self) -> &'static str {
        match self {
            Self::Address => "ASAN_OPTIONS",
            Self::TaggedAddress => "HWASAN_OPTIONS",
            Self::Memory => "MSAN_OPTIONS",
            Self::Thread => "TSAN_OPTIONS",
            Self::Leak => "LSAN_OPTIONS",
            Self::Undefined => "UBSAN_OPTIONS",
        }
    }

    /// Fails if this emulator cannot run it. Otherwise returns whether it needs `SPACE_FOR_THREADS`.
    pub fn check_emulation(self, arch: Arch, emulator: &Path) -> Result<bool> {
        let cause = match (self, arch) {
            (Self::Leak, _) => "it stops threads with `ptrace`, which QEMU does not offer",
            (Self::Memory, _) | (Self::Address | Self::Thread, Arch::X86_64) => {
                "it needs addresses that QEMU cannot give it"
            }
            (Self::Thread, Arch::Riscv64) if !has_new_layout(emulator)? => "it needs a newer QEMU, such as 10",
            (Self::Thread, Arch::Aarch64) => return has_new_layout(emulator),
            _ => return Ok(false),
        };
        Err(Error::failed(format!("{self} for {arch} cannot run under qemu-user"))
            .detail(cause)
            .hint("build the program for this machine and run it without QEMU's options, or run it on the real target"))
    }

    /// Sets its options. Returns the symbolizer's folder, which must last as long as the program runs.
    pub fn prepare(self, store: &Store, view: &View, command: &mut Command) -> Result<Scratch> {
        let (variable, scratch, mut options) = (self.variable(), store.plain_scratch()?, Vec::new());
        let has_chosen = std::env::var(variable).is_ok_and(|own| own.contains("detect_leaks"));
        if view.is_emulated && matches!(self, Self::Address | Self::TaggedAddress) && !has_chosen {
            report::note(format!("qemu-user cannot check for leaks; `{variable}=detect_leaks=0` hides this note"));
            options.push("detect_leaks=0".to_owned());
        }
        match Compiler::find(store).and_then(|compiler| compiler.tool(SYMBOLIZER)) {
            Ok(tool) => {
                let script = scratch.path().join(SYMBOLIZER);
                tree::write(&script, symbolizer_script(tool, view)?)?;
                host::set_mode(&script, 0o755)?;
                options.push(format!("external_symbolizer_path={}", script.display()));
            }
            Err(missing) => report::warning(&missing.detail("the sanitizer's reports will name no functions")),
        }
        // The user's options come last, and so override ours.
        let all = Vec::from_iter(options.into_iter().map(OsString::from).chain(std::env::var_os(variable)));
        command.env(variable, all.join(":".as_ref()));
        Ok(scratch)
    }
}

/// Whether it is QEMU 8.1 or later, which places a program's memory as the target's kernel would.
fn has_new_layout(emulator: &Path) -> Result<bool> {
    let said = process::stdout(Command::new(emulator).arg("--version"))?;
    let numbers = fixed_regex::text(r"version (\d+)\.(\d+)").captures(&said).map(|found| found.extract::<2>().1);
    Ok(numbers.is_some_and(|numbers| numbers.map(|number| number.parse().unwrap_or(0)) >= [8, 1]))
}

fn symbolizer_script(tool: PathBuf, view: &View) -> Result<String> {
    let values = [
        ("symbolizer", tool),
        ("program", view.program.clone()),
        ("loader", view.loader.as_ref().map(fs_err::canonicalize).transpose()?.unwrap_or_default()),
        ("root", view.root.clone().unwrap_or_default()),
    ];
    let values = values.map(|(name, path)| format!("{name}={}\n", shell_join([path.to_string_lossy()])));
    Ok(format!("#!/bin/sh\n{}{SCRIPT}", values.concat()))
}
