//! The scratch directory that one task runs in, and the log of its commands.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use super::batch::Prepared;
use super::mirror::Mirror;
use super::probe_watch::ProbeWatch;
use super::run::Site;
use super::{Action, BUILD, CLANG, Engine, Install, LLVM, Priority, TREE, Task, WORK, launcher, shortcuts};
use crate::base::{Error, Result, error, host, process, tree};
use crate::store::Scratch;

const LEAST_SPACE: u64 = 4 << 20;
const LINES_SHOWN: usize = 25;
/// An archiver's command can name a thousand files. The log has them all.
const COMMAND_SHOWN: usize = 4000;

pub struct Workspace<'a> {
    pub engine: &'a Engine<'a>,
    pub task: &'a Task,
    pub mirror: Mirror,
    pub(super) prepared: Prepared,
    scratch: Scratch,
    log: fs_err::File,
    launcher: Vec<String>,
}

fn is_used_by_probes(tool: &str) -> bool {
    const NAMES: [&str; 8] =
        ["clang", "clang++", "ld.lld", "llvm-ar", "llvm-nm", "llvm-objdump", "llvm-ranlib", "llvm-readelf"];
    NAMES.contains(&tool.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-'))
}

impl<'a> Workspace<'a> {
    pub fn new(engine: &'a Engine, task: &'a Task, dependencies: &[(&str, PathBuf)]) -> Result<Self> {
        let files = task.source.as_ref().map(|source| engine.source(&source.view)).transpose()?;
        let scratch = engine.store.plain_scratch()?;
        let root = scratch.path();
        for folder in ["build", "empty", "src", "tmp"] {
            fs_err::create_dir(root.join(folder))?;
        }
        // Through a link, so that a path with spaces in it reaches no build system.
        host::symlink(&engine.compiler.bin, root.join("llvm"))?;
        tree::write(&root.join("bin/cp"), include_str!("support/cp.sh"))?;
        host::set_mode(&root.join("bin/cp"), 0o755)?;
        for (name, entry) in dependencies {
            host::symlink(entry.join(TREE), root.join(name))?;
        }
        let mirror = Mirror::new(root.join("src"));
        if let Some((source, files)) = task.source.as_ref().zip(files) {
            mirror.fill(source, &files)?;
        }
        let log_path = engine.store.log_path(&task.record)?;
        fs_err::write(&log_path, "")?;
        let log = fs_err::OpenOptions::new().append(true).open(log_path)?;
        let launcher = launcher::find(&engine.settings.launcher)?;
        Ok(Self { engine, task, mirror, prepared: Prepared::default(), scratch, log, launcher })
    }

    /// With the files that configuring left in the entry `configured`.
    pub(super) fn configured(
        engine: &'a Engine,
        task: &'a Task,
        dependencies: &[(&str, PathBuf)],
        configured: &Path,
    ) -> Result<Self> {
        let workspace = Self::new(engine, task, dependencies)?;
        if configured.join(BUILD).is_dir() {
            tree::link_all(&configured.join(BUILD), &workspace.build_dir())?;
        }
        Ok(workspace)
    }

    pub fn root(&self) -> &Path {
        self.scratch.path()
    }

    /// The root is plain ASCII, and so needs no quoting anywhere.
    #[expect(clippy::expect_used, reason = "`plain_scratch` refuses any other path")]
    pub fn root_text(&self) -> &str {
        self.root().to_str().expect("`plain_scratch` gives ASCII")
    }

    pub fn build_dir(&self) -> PathBuf {
        self.root().join("build")
    }

    /// Puts this workspace's paths in place of a recipe's placeholders.
    pub fn expand(&self, text: &str) -> String {
        let clang = tree::name(&self.engine.compiler.clang);
        let root = self.root_text();
        (text.replace(CLANG, &format!("{LLVM}/{clang}"))).replace(LLVM, &format!("{root}/llvm")).replace(WORK, root)
    }

    /// Writes files into the root, with this workspace's paths in place of placeholders.
    pub fn write_files(&self, files: &[(String, String)]) -> Result<()> {
        Ok(files.iter().try_for_each(|(name, text)| tree::write(&self.root().join(name), self.expand(text)))?)
    }

    /// A command that runs in `build`, with the compiler's own tools first on the PATH.
    pub fn command(&self, words: &[impl AsRef<str>]) -> Command {
        let mut words = words.iter().map(|word| self.expand(word.as_ref()));
        let mut command = process::clean(words.next().unwrap_or_default());
        command.args(words);
        let mut path = std::ffi::OsString::from(format!("{0}/bin:{0}/llvm:", self.root_text()));
        path.push(host::search_path());
        command.current_dir(self.build_dir()).env("PATH", path).env("TMPDIR", self.root().join("tmp"));
        command
    }

    /// Runs upstream's configure with scripts in place of the tools that its probes use.
    pub fn watching_probes<T>(&self, configure: impl FnOnce() -> Result<T>) -> Result<T> {
        let (tools, real) = (self.root().join("llvm"), self.root().join("real-llvm"));
        let watch = ProbeWatch::start(self.root().join("tmp/tools.log"), &self.build_dir())?;
        fs_err::rename(&tools, &real)?;
        fs_err::create_dir(&tools)?;
        for item in fs_err::read_dir(&real)? {
            let (name, program) = item.map(|item| (item.file_name(), item.path()))?;
            match name.to_str().filter(|name| is_used_by_probes(name)) {
                Some(name) => {
                    let is_clang = *name == tree::name(&self.engine.compiler.clang);
                    let shortcut = is_clang.then(|| shortcuts::for_clang(&program, &self.root().join("tmp")));
                    watch.write_script(&tools.join(name), name, Some(&program), &shortcut.unwrap_or_default())?;
                }
                None => host::symlink(program, tools.join(name))?,
            }
        }
        // CMake builds each probe with Ninja.
        if let Ok(ninja) = host::NINJA.find() {
            let shortcut = shortcuts::for_ninja(&process::stdout(process::clean(&ninja).arg("--version"))?);
            watch.write_script(&tools.join(host::NINJA.program), host::NINJA.program, Some(&ninja), &shortcut)?;
        }
        let outcome = configure();
        fs_err::remove_dir_all(&tools)?;
        fs_err::rename(&real, &tools)?;
        watch.finish(&self.task.record.title()).and(outcome)
    }

    /// Runs a command in a slot of the pool, and logs it. A failure may be a kill, so nothing may be concluded from it.
    pub fn attempt(&self, priority: Priority, command: &mut Command) -> Result<Output> {
        let output = self.engine.start(priority, command)?;
        // A probe that fails for want of space would be taken for an answer.
        if host::free_space(self.root()).is_some_and(|bytes| bytes < LEAST_SPACE) {
            let cause = format!("the disk that holds `{}` is full", self.root().display());
            return Err(self.error(cause).hint(error::FREE_SPACE));
        }
        let record = [b"$ ", process::display(command).as_bytes(), b"\n", &output.stdout, &output.stderr].concat();
        (&mut self.log.file()).write_all(&record)?;
        Ok(output)
    }

    pub fn run(&self, priority: Priority, command: &mut Command) -> Result<Output> {
        let output = self.attempt(priority, command)?;
        if output.status.success() { Ok(output) } else { Err(self.failure(&process::display(command), &output)) }
    }

    pub fn run_script(&self, script: &str) -> Result<()> {
        let action = Action::opaque(script.into(), "");
        self.judge(&action, &self.shell(&action, script)?)
    }

    fn failure(&self, command: &str, output: &Output) -> Error {
        let said = process::text(&output.stdout) + &process::text(&output.stderr);
        // A compiler's first error is the one that matters, and a configure script's last words.
        let first_error = said.lines().position(|line| line.contains("error: ") || line.contains("CMake Error"));
        let relevant = match first_error {
            Some(line) => said.lines().skip(line).take(LINES_SHOWN).collect::<Vec<_>>().join("\n"),
            None => process::tail(&said, LINES_SHOWN),
        };
        let mut shown: String = command.chars().take(COMMAND_SHOWN).collect();
        if shown.len() < command.len() {
            shown += " ...";
        }
        self.error(format!("this command failed ({}):\n$ {shown}\n{relevant}", output.status))
    }

    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error::failed(format!("cannot build {}", self.task.record.title()))
            .detail(cause)
            .hint(format!("the whole log is `{}`", self.log.path().display()))
    }

    pub fn install(&self, installs: &[Install], to: &Path) -> Result<()> {
        for install in installs {
            let (from, to) = (self.build_dir().join(&install.from), to.join(&install.to));
            let linked =
                if from.is_dir() { tree::link_all(&from, &to) } else { tree::link(&from, &to).map_err(Error::from) };
            linked.map_err(|error| self.error(format!("it did not make `{}`: {}", install.to, error.summary())))?;
        }
        Ok(())
    }
}

impl Site for Workspace<'_> {
    fn engine(&self) -> &Engine<'_> {
        self.engine
    }

    fn folder(&self) -> PathBuf {
        self.build_dir()
    }

    fn tool(&self, words: &[String]) -> Command {
        self.command(words)
    }

    fn launched(&self, command: &[String]) -> Option<(&[String], Vec<String>)> {
        let mut compiler = launcher::compiler_of(command);
        let program =
            compiler.first_mut().filter(|word| !self.launcher.is_empty() && self.expand(word) == self.expand(CLANG))?;
        // No path into the workspace: another machine lacks it, and a server that the launcher starts outlives it.
        *program = self.engine.compiler.clang.to_string_lossy().into_owned();
        Some((&self.launcher, compiler))
    }

    fn compiler(&self, words: &[String]) -> Command {
        let (compiler, mut compile) = (self.engine.compiler, self.command(words));
        // Debug information names clang's own headers, wherever they are installed.
        compile.arg(format!("-fdebug-prefix-map={}=clang", compiler.resource_dir));
        if self.launched(words).is_none() {
            return compile;
        }
        let mut command = self.command(&self.launcher);
        // The workspace's `TMPDIR` would be gone while the launcher's server still runs.
        command.arg(&compiler.clang).args(compile.get_args()).env_remove("TMPDIR");
        process::pass_launcher_settings(&mut command);
        command
    }

    fn start(&self, priority: Priority, command: &mut Command) -> Result<Output> {
        self.attempt(priority, command)
    }

    fn shell(&self, _: &Action, text: &str) -> Result<Output> {
        let script = self.expand(text);
        // libc++ would start a process for each of its 1,700 headers.
        let words = shlex::split(&script).unwrap_or_default();
        if let ["cd", folder, "&&", cmake, "-E", "copy" | "copy_if_different" | "create_symlink", from, to] =
            Vec::from_iter(words.iter().map(String::as_str))[..]
            && cmake.ends_with("cmake")
            && !Path::new(folder).join(to).is_dir()
        {
            tree::link(&Path::new(folder).join(from), &Path::new(folder).join(to))?;
            return Ok(Output { status: Default::default(), stdout: Vec::new(), stderr: Vec::new() });
        }
        // In a file, since a script can be longer than one argument may be.
        let mut file = tempfile::NamedTempFile::new_in(self.root().join("tmp"))?;
        file.write_all(script.as_bytes())?;
        (&mut self.log.file()).write_all(format!("# {script}\n").as_bytes())?;
        self.attempt(Priority::Serial, self.command(&["sh"]).arg(file.path()))
    }

    fn judge(&self, action: &Action, outcome: &Output) -> Result<()> {
        let shown = || match action.words(false) {
            words if words.is_empty() => self.expand(&action.shell_line(&[])),
            words => process::display(&self.command(&words)),
        };
        if outcome.status.success() { Ok(()) } else { Err(self.failure(&shown(), outcome)) }
    }

    fn workspace(&self) -> Option<&Workspace<'_>> {
        Some(self)
    }
}
