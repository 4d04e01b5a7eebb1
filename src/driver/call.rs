//! The call of clang that `cc` ends in.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::invocation::Invocation;
use crate::board::Memory;
use crate::compiler::Compiler;
use crate::compiler::args::Arg;
use crate::error::{Error, Result};
use crate::host;
use crate::process::{self, words};

/// A call of clang: the user's arguments, and ours on either side.
pub struct Call {
    clang: PathBuf,
    /// First, so that the user's own win.
    pub before: Vec<OsString>,
    given: Vec<OsString>,
    pub after: Vec<OsString>,
}

impl Call {
    pub fn new(compiler: &Compiler, is_cxx: bool, given: Vec<OsString>) -> Self {
        let mut call = Self { clang: compiler.clang.clone(), before: Vec::new(), given, after: Vec::new() };
        if is_cxx {
            match compiler.tool("clang++") {
                Ok(clang) => call.clang = clang,
                Err(_) => call.given.insert(0, "--driver-mode=g++".into()),
            }
        }
        call
    }

    /// Semihosting, and the memory map of the board that `run` will pick.
    pub fn add_board(&mut self, sysroot: &Path, memory: &Memory, has_secure_gateways: bool) {
        self.before.extend(["-nostartfiles".into(), sysroot.join("lib/crt0-semihost.o").into()]);
        // The script for C++ keeps unwind tables, which C may have too.
        self.after.extend(["-Wl,--no-whole-archive", "-lsemihost", "-lm", "-T"].map(OsString::from));
        self.after.push(sysroot.join("lib/picolibcpp.ld").into());
        if has_secure_gateways {
            // lld wants an address for them, and the script has none. They get the last 4 KiB of flash.
            let address = memory.flash.start + memory.flash.size - 4096;
            self.before.push(format!("-Wl,--section-start=.gnu.sgstubs={address:#x}").into());
        }
    }

    /// Has the linker read this input before the others.
    pub fn move_first(&mut self, input: &OsStr) {
        if let Some(place) = self.given.iter().position(|word| word == input) {
            self.before.push(self.given.remove(place));
        }
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.clang);
        for variable in host::SEARCH_PATHS {
            command.env_remove(variable);
        }
        let add_ours = |command: &mut Command, ours: &[OsString]| {
            if !ours.is_empty() {
                command.arg("--start-no-unused-arguments").args(ours).arg("--end-no-unused-arguments");
            }
        };
        let (options, inputs) =
            self.given.split_at(self.given.iter().position(|word| word == "--").unwrap_or(self.given.len()));
        add_ours(&mut command, &self.before);
        command.args(options);
        add_ours(&mut command, &self.after);
        command.args(inputs);
        command
    }

    pub fn exec(&self) -> Error {
        let mut command = self.command();
        let error = host::exec(&mut command);
        process::cannot_start(&command, &error)
    }

    /// Links, and if compiler-rt's symbols are missed, gives `lacking` in place of the linker's list of them.
    pub fn link_explaining(&self, lacking: Error) -> Result<u8> {
        let output = process::output(self.command().stdin(Stdio::inherit()).stdout(Stdio::inherit()))?;
        let said = process::text(&output.stderr);
        let pattern =
            "undefined (hidden )?symbol: (__([a-z]+san|llvm_profile|sanitizer|cfi|xray|memprof|safestack)_|llvm_gc)";
        if !output.status.success() && regex::Regex::new(pattern).expect("it is valid").is_match(&said) {
            return Err(lacking);
        }
        std::io::stderr().write_all(&output.stderr)?;
        Ok(host::exit_code(output.status))
    }

    /// Lets clang reject the arguments before they cost a download and a build.
    pub fn check_arguments(&self, compiler: &Compiler, args: &[Arg], invocation: &Invocation) -> Result<()> {
        if invocation.links() && !invocation.has_prefix("--ld-path=") {
            compiler.tool("ld.lld")?;
        }
        let mut driver = Command::new(&self.clang);
        driver.arg("-###").args(self.command().get_args());
        let mut checks = vec![driver];
        // Only the frontend knows some values, such as those of `-std`.
        if let Some(language) = invocation.language() {
            let is_for_frontend =
                |flag: &&str| ["-std=", "--std=", "-O", "--target="].iter().any(|start| flag.starts_with(start));
            let mut frontend = compiler.command();
            frontend.args(args.iter().filter_map(Arg::flag).filter(is_for_frontend));
            frontend.args(words(["-fsyntax-only", "-x", language, "-"]));
            checks.push(frontend);
        }
        for mut check in checks {
            let output = process::output(check.stdin(Stdio::null()))?;
            let said = process::text(&output.stderr);
            let is_diagnostic =
                |line: &&str| ["error: ", "note: "].iter().any(|kind| line.contains(kind)) && !line.starts_with(' ');
            if !output.status.success() {
                let message: Vec<&str> = said.lines().filter(is_diagnostic).collect();
                return Err(Error::verbatim(message.join("\n"), host::exit_code(output.status)));
            }
        }
        Ok(())
    }
}
