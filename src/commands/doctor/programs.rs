//! What a named compiler really targets, and whether a named tool can read the target's objects.

use std::process::{Command, Stdio};

use super::environment::Patient;
use crate::base::{Result, process};
use crate::clang::args;
use crate::machine::inspect::Mapped;
use crate::machine::{Flags, System};

/// A C file that needs no header. Its `float` makes the object state its ABI.
const PROBE: &str = "float probe(float x) { return x; }\n#ifdef __linux__\nint is_for_linux = 1;\n#endif\n\
#ifdef __ANDROID__\nint is_for_android = 1;\n#endif\n#ifdef _WIN32\nint is_for_windows = 1;\n#endif\n";

impl Patient<'_> {
    pub fn write_probe(&self) -> Result<()> {
        fs_err::write(self.folder.join("probe.c"), PROBE)?;
        let mut clang = self.compiler.command();
        process::stdout(clang.args(self.wanted.target.library_flags()).args(["-c", "probe.c"]).current_dir(self.folder))
            .map(drop)
    }

    /// Runs the command as a build would, with the whole environment. An error is the cause of a finding.
    fn run(&self, command: &[String], args: &[impl AsRef<std::ffi::OsStr>]) -> Result<String, String> {
        let (program, own_args) = command.split_first().ok_or("it names no program")?;
        let path = which::which(program).map_err(|_| format!("there is no program `{program}`"))?;
        let mut tool = Command::new(std::path::absolute(path).map_err(|error| error.to_string())?);
        tool.args(own_args).args(args).current_dir(self.folder).stdin(Stdio::null());
        let output = process::output(&mut tool).map_err(|error| error.summary().to_owned())?;
        if !output.status.success() {
            let said = process::tail(&process::text(&output.stderr), 2);
            return Err(format!("`{program}` fails on a small file for this target: {said}"));
        }
        Ok(process::text(&output.stdout))
    }

    pub fn tool_conflicts(&self, command: &[String], args: &[&str]) -> Vec<String> {
        // `LD` often names a compiler.
        let name = command.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default();
        let is_compiler = ["cc", "++", "clang"].iter().any(|part| name.contains(part));
        if args.first() == Some(&"-r") && (is_compiler || command.contains(&"cc".into())) {
            return self.compiler_conflicts(command, "LDFLAGS");
        }
        self.run(command, args).err().into_iter().collect()
    }

    /// The variable `flags` may choose the target, so the compiler is tried with that choice too. Faults of the
    /// variable itself get a finding of their own.
    pub fn compiler_conflicts(&self, command: &[String], flags: &str) -> Vec<String> {
        let words = std::env::var(flags).ok().and_then(|value| shlex::split(&value)).unwrap_or_default();
        let choices = Flags::of_words(&words).code;
        let fits_with_choices = !choices.is_empty() && self.target_conflict(&[command, &choices].concat()).is_none();
        let conflict = if fits_with_choices { None } else { self.target_conflict(command) };
        conflict.into_iter().chain(self.path_conflicts(&args::parse(command.get(1..).unwrap_or_default()))).collect()
    }

    pub fn target_conflict(&self, command: &[String]) -> Option<String> {
        let (shown, path) = (process::shell_join(command), self.folder.join("theirs.o"));
        let _ = std::fs::remove_file(&path);
        if let Err(cause) = self.run(command, &["-fno-lto", "-c", "-x", "c", "probe.c", "-o", "theirs.o"]) {
            return Some(cause);
        }
        let read = Mapped::open(&path).and_then(|file| Ok((file.objects("")?.pop(), file.symbols("")?.pop())));
        let Ok((Some(object), Some(symbols))) = read else { return Some(format!("`{shown}` makes no object")) };
        if let Some(misfit) = self.misfit(&object.content) {
            return Some(format!("what `{shown}` makes does not fit: {misfit}"));
        }
        // Objects do not say which C library they are for.
        let defines = |wanted: &str| symbols.defined.iter().any(|name| name == wanted);
        let system = match defines("is_for_linux") {
            false if defines("is_for_windows") => System::Windows,
            false => System::BareMetal,
            true if defines("is_for_android") => System::Android,
            true => match self.run(command, &["-dumpmachine"]) {
                Ok(triple) if triple.contains("musl") => System::Musl,
                Ok(_) => System::Glibc,
                Err(cause) => return Some(cause),
            },
        };
        let wanted = self.wanted.target.system;
        (system != wanted).then(|| format!("`{shown}` compiles for {system}, and the target is {wanted}"))
    }
}
