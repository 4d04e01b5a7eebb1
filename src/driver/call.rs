//! The call of clang that `cc` ends in.

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::rc::Rc;

use tempfile::NamedTempFile;

use super::invocation::Invocation;
use crate::board::Memory;
use crate::compiler::Compiler;
use crate::compiler::args::Arg;
use crate::error::{Error, Result};
use crate::host;
use crate::process::{self, words};

/// A call of clang: the user's arguments, and ours on either side.
#[derive(Clone)]
pub struct Call {
    clang: PathBuf,
    /// First, so that the user's own win.
    pub before: Vec<OsString>,
    given: Vec<OsString>,
    pub after: Vec<OsString>,
    /// A copy of our standard input, if clang may have to read that more than once.
    stdin: Option<Rc<OnceCell<NamedTempFile>>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stderr {
    Shown,
    Held,
}

impl Call {
    pub fn new(compiler: &Compiler, is_cxx: bool, given: Vec<OsString>) -> Self {
        let mut call =
            Self { clang: compiler.clang.clone(), before: Vec::new(), given, after: Vec::new(), stdin: None };
        if is_cxx {
            match compiler.tool("clang++") {
                Ok(clang) => call.clang = clang,
                Err(_) => call.before.push("--driver-mode=g++".into()),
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

    /// Has clang search this folder for headers after all others, however the user named it.
    pub fn demote_include_folder(&mut self, folder: &str) {
        // Clang drops an `-I` for a folder that is also a system folder, and keeps the first of two system folders.
        for place in 0..self.given.len() {
            if self.given[place] == "-isystem" && self.given.get(place + 1).is_some_and(|next| next == folder) {
                self.given[place] = "-idirafter".into();
            } else if self.given[place] == *format!("-isystem{folder}") {
                self.given[place] = format!("-idirafter{folder}").into();
            }
        }
        self.after.push(format!("-idirafter{folder}").into());
    }

    /// Has the linker read this input before the others.
    pub fn move_first(&mut self, input: &OsStr) {
        if let Some(place) = self.given.iter().position(|word| word == input) {
            self.before.push(self.given.remove(place));
        }
    }

    /// Returns whether the command line itself had the word, and not only a file of options.
    pub fn remove_given(&mut self, word: &str) -> bool {
        let count = self.given.len();
        self.given.retain(|given| given != word);
        self.given.len() < count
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

    /// Runs clang to its end, and collects its standard output.
    pub fn output(&self, stderr: Stderr) -> Result<Output> {
        host::stop_children_on_interrupt();
        let mut command = self.command();
        if stderr == Stderr::Held && host::has_colour_terminal() {
            // Clang cannot see that what it says is bound for a terminal. The user's own choice comes later.
            command =
                Self { before: [&["-fcolor-diagnostics".into()], &self.before[..]].concat(), ..self.clone() }.command();
        }
        command.stderr(if stderr == Stderr::Shown { Stdio::inherit() } else { Stdio::piped() });
        process::output(command.stdin(self.stdin.as_deref().map_or(Ok(Stdio::inherit()), Self::replay)?))
    }

    /// Has the standard input recorded, so that a second run of clang reads the same.
    pub fn keep_stdin(&mut self) {
        self.stdin = Some(Rc::default());
    }

    /// Our standard input as it comes, the first time, and after that the record of it.
    fn replay(record: &OnceCell<NamedTempFile>) -> Result<Stdio> {
        if let Some(record) = record.get() {
            return Ok(record.reopen()?.into());
        }
        let file = NamedTempFile::new()?;
        let (mut copy, (for_clang, mut to_clang)) = (file.reopen()?, std::io::pipe()?);
        record.get_or_init(|| file);
        std::thread::spawn(move || {
            std::io::copy(&mut std::io::stdin(), &mut copy)?;
            copy.rewind()?;
            std::io::copy(&mut copy, &mut to_clang)
        });
        Ok(for_clang.into())
    }

    /// The same call with other arguments of the user's.
    pub fn with_given(&self, given: Vec<OsString>) -> Self {
        Self { given, ..self.clone() }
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
