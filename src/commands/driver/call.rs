//! The call of clang that `cc` ends in.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::rc::Rc;

use super::arguments;
use super::invocation::Invocation;
use super::lazy::Demand;
use super::own_names::OwnNames;
use super::stdin::RecordedStdin;
use super::wants::{Want, Wants};
use crate::base::{Error, Result, host, process};
use crate::clang::args;
use crate::clang::{Arg, Compiler};
use crate::machine::glibc;
use crate::machine::inspect::linker_line::{self, passed_to_linker};
use crate::runtime::Link;
use crate::store::Store;

/// A call of clang: the user's arguments, and ours on either side.
#[derive(Clone)]
pub struct Call<'a> {
    clang: PathBuf,
    /// The program that is given clang's command line in clang's place, and the words before that.
    pub scanner: Option<(PathBuf, Vec<String>)>,
    /// Our arguments that go first, so that the user's override them.
    pub before: Vec<OsString>,
    given: Vec<OsString>,
    pub after: Vec<OsString>,
    /// What the runtime adds: `link.before()` follows `before`, and `link.after()` follows `after`.
    pub link: Link,
    /// The folder that `link` names. Its path need not be UTF-8.
    pub sysroot: PathBuf,
    /// A copy of our standard input, if clang may have to read that more than once.
    stdin: Option<Rc<RecordedStdin>>,
    pub trap: Option<Trap<'a>>,
    /// What gives the linker the members of the runtime's archives.
    pub demand: Option<&'a Demand<'a>>,
    /// The store for the headers of `own_names`, if the sources may clash with Arm's intrinsics.
    pub frees_own_names: Option<&'a Store>,
    /// As in `Manner`.
    pub returns: bool,
    pub holds_back: &'static [&'static str],
    pub is_for_gcc: bool,
}

/// A search folder that stands for headers which are not built yet.
#[derive(Clone)]
pub struct Trap<'a> {
    /// A part of the folder's path that no other path has.
    pub folder: String,
    pub want: Want,
    pub wants: &'a Wants,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stderr {
    Shown,
    Held,
}

impl<'a> Call<'a> {
    pub fn new(compiler: &Compiler, is_cxx: bool, given: Vec<OsString>) -> Self {
        let (before, after, link, sysroot, stdin, trap, demand) = Default::default();
        let (clang, (frees_own_names, returns, holds_back, is_for_gcc)) = (compiler.clang.clone(), Default::default());
        let mut call = Self {
            clang,
            scanner: None,
            before,
            given,
            after,
            link,
            sysroot,
            stdin,
            trap,
            demand,
            frees_own_names,
            returns,
            holds_back,
            is_for_gcc,
        };
        if is_cxx {
            match compiler.tool("clang++") {
                Ok(clang) => call.clang = clang,
                Err(_) => call.before.push("--driver-mode=g++".into()),
            }
        }
        call
    }

    /// Puts the words of each response file in its place, if one of them passes the test and so is to be edited.
    fn lay_open(&mut self, test: impl Fn(&str) -> bool) {
        let opened = |word: OsString| {
            let file = word.to_str().filter(|word| word.starts_with('@'));
            let words = file.and_then(|file| args::expand_response_files(&[file.into()]).ok());
            let words = words.filter(|words| words.iter().any(|word| test(word)));
            words.map_or(vec![word], |words| words.into_iter().map(OsString::from).collect())
        };
        self.given = std::mem::take(&mut self.given).into_iter().flat_map(opened).collect();
    }

    /// Has clang search this folder for headers after all others, however the user named it.
    pub fn demote_include_folder(&mut self, folder: &str) {
        self.lay_open(|word| word.trim_start_matches("-isystem") == folder);
        // Clang drops an `-I` for a folder that is also a system folder, and keeps the first of two system folders.
        let mut words = self.given.iter_mut().peekable();
        while let Some(word) = words.next() {
            if word == "-isystem" && words.peek().is_some_and(|next| **next == *folder) {
                *word = "-idirafter".into();
            } else if *word == *format!("-isystem{folder}") {
                *word = format!("-idirafter{folder}").into();
            }
        }
        self.after.push(format!("-idirafter{folder}").into());
    }

    /// Moves a word of the user's among ours, so that it comes before all the user's others.
    pub fn move_first(&mut self, input: &OsStr) {
        self.lay_open(|word| input == word);
        if let Some(place) = self.given.iter().position(|word| word == input) {
            self.before.push(self.given.remove(place));
        }
    }

    /// Puts a word before the first of the user's that passes the test, if one does.
    pub fn insert_before_given(&mut self, test: impl Fn(&str) -> bool, word: String) {
        self.lay_open(&test);
        let place = self.given.iter().position(|given| given.to_str().is_some_and(&test));
        place.into_iter().for_each(|place| self.given.insert(place, word.as_str().into()));
    }

    /// Returns whether the command line itself named the input.
    pub fn replace_input(&mut self, input: &Path, other: &Path) -> bool {
        let named = self.given.iter_mut().filter(|word| Path::new(word) == input);
        named.map(|word| *word = other.into()).count() > 0
    }

    /// Returns whether the command line itself had the word, and not only a file of options.
    pub fn remove_given(&mut self, word: &str) -> bool {
        let count = self.given.len();
        self.given.retain(|given| given != word);
        self.given.len() < count
    }

    fn command(&self) -> Command {
        let mut command = Command::new(self.scanner.as_ref().map_or(&self.clang, |(program, _)| program));
        if let Some((_, words)) = &self.scanner {
            command.args(words).arg(&self.clang);
        }
        for variable in host::SEARCH_PATHS {
            command.env_remove(variable);
        }
        let as_text = self.sysroot.to_string_lossy();
        let with_real_path = |word: String| match word.split_once(&*as_text) {
            Some((start, end)) => OsString::from_iter([start.as_ref(), self.sysroot.as_os_str(), end.as_ref()]),
            None => word.into(),
        };
        let add_ours = |command: &mut Command, own: &[OsString], of_link: Vec<String>| {
            if !own.is_empty() || !of_link.is_empty() {
                command.arg("--start-no-unused-arguments").args(own).args(of_link.into_iter().map(with_real_path));
                command.arg("--end-no-unused-arguments");
            }
        };
        let (options, inputs) =
            self.given.split_at(self.given.iter().position(|word| word == "--").unwrap_or(self.given.len()));
        add_ours(&mut command, &self.before, self.link.before());
        command.args(options);
        add_ours(&mut command, &self.after, self.link.after());
        command.args(inputs);
        command
    }

    pub fn exec(&self) -> Error {
        let mut command = self.command();
        let error = host::exec(&mut command);
        process::cannot_start(&command, &error)
    }

    /// Runs clang to its end, and collects its standard output. Its status is for passing on: it may have been killed.
    pub fn output(&self, stderr: Stderr) -> Result<Output> {
        self.checked_output(stderr, |_| Ok(()))
    }

    /// As `output`. If the run is on trial, nothing is shown of one that falls into the trap or that `check` refuses.
    pub fn checked_output(&self, stderr: Stderr, check: impl FnOnce(&Output) -> Result<()>) -> Result<Output> {
        host::stop_children_on_interrupt();
        let (mut call, is_held) = (self.clone(), stderr == Stderr::Held || self.is_on_trial());
        if is_held && host::has_colour_terminal() {
            // Clang cannot see that what it says is bound for a terminal. The user's own choice comes later.
            call.before.insert(0, "-fcolor-diagnostics".into());
        }
        let (mut output, mut own_names) = (call.run_once(is_held)?, OwnNames::default());
        while let Some(store) = self.frees_own_names.filter(|_| own_names.learn(&process::text(&output.stderr))) {
            output = Self { before: [call.before.clone(), own_names.flags(store)?].concat(), ..call.clone() }
                .run_once(is_held)?;
        }
        let said = || process::text(&output.stderr);
        if !output.status.success() && self.holds_back.iter().any(|sign| said().contains(sign)) {
            return Err(Error::verbatim(said(), host::exit_code(output.status)));
        }
        check(&output)?;
        if stderr == Stderr::Shown {
            // A closed stderr is no reason to fail.
            let _ = std::io::stderr().write_all(&std::mem::take(&mut output.stderr));
        }
        Ok(output)
    }

    fn run_once(&self, is_held: bool) -> Result<Output> {
        let mut command = self.command();
        command.stderr(if is_held { Stdio::piped() } else { Stdio::inherit() });
        command.stdin(self.stdin.as_deref().map_or(Ok(Stdio::inherit()), RecordedStdin::replay)?);
        let output = match self.demand {
            Some(demand) => demand.run(&mut command)?,
            None => process::however_it_ends(&mut command)?,
        };
        self.stdin.as_deref().map_or(Ok(()), RecordedStdin::check)?;
        match self.trap.as_ref().filter(|trap| process::text(&output.stderr).contains(&trap.folder)) {
            Some(trap) => Err(trap.wants.add(trap.want)),
            None => Ok(output),
        }
    }

    /// Whether what clang says may lead to another run, as with more of the runtime.
    fn is_on_trial(&self) -> bool {
        self.trap.is_some() || self.demand.is_some() || self.frees_own_names.is_some() || !self.holds_back.is_empty()
    }

    /// As `exec`, unless this run is on trial, the caller has more to do, or an earlier run has used up the standard input.
    pub fn exec_unless_on_trial(&self) -> Result<u8> {
        if !self.is_on_trial() && !self.returns && !self.stdin.as_deref().is_some_and(RecordedStdin::is_recorded) {
            return Err(self.exec());
        }
        let output = self.output(Stderr::Shown)?;
        std::io::stdout().write_all(&output.stdout)?;
        Ok(host::exit_code(output.status))
    }

    pub fn with_demand<'b>(self, demand: Option<&'b Demand<'b>>) -> Call<'b>
    where
        'a: 'b,
    {
        let call: Call<'b> = self;
        Call { demand, ..call }
    }

    /// Runs clang as a trial whose failure we act on. A clang that was killed or starved is therefore an error.
    pub fn attempt(&self) -> Result<Output> {
        process::as_answer(&self.clang, self.output(Stderr::Held)?)
    }

    /// Has the standard input recorded, so that a second run of clang reads the same.
    pub fn keep_stdin(&mut self) {
        self.stdin = Some(Rc::default());
    }

    /// The same link into `output`, as an ELF file with all its symbols. It writes no file of the real link's.
    pub fn keeping_symbols(&self, output: &Path) -> Result<Self> {
        let typed = Vec::from_iter(self.given.iter().map(|word| word.to_string_lossy().into_owned()));
        let args = args::expand_config_files(args::parse(&args::expand_response_files(&typed)?))?;
        let is_left_out = |arg: &Arg| match arg {
            Arg::Flag(flag) => arguments::is_ours(flag) || flag.starts_with("-M") || flag.starts_with("-Wp,-M"),
            Arg::Pair(option, _) => option.starts_with("-M"),
            Arg::Input(_) => false,
        };
        let mut words = Vec::new();
        // An option of the linker's and its value may come in two arguments.
        for run in args.chunk_by(|one, next| passed_to_linker(one).is_some() && passed_to_linker(next).is_some()) {
            let passed = linker_line::expand(run.iter().filter_map(passed_to_linker).flatten());
            words.extend(linker_line::keeping_symbols(&passed).into_iter().flat_map(|word| ["-Xlinker".into(), word]));
            let for_clang = run.iter().filter(|arg| passed_to_linker(arg).is_none() && !is_left_out(arg));
            words.extend(for_clang.flat_map(Arg::words));
        }
        // The last `-Map` and `-o` win.
        let last = ["-Wl,-Map=/dev/null".into(), "-o".into(), output.into()];
        let given = words.into_iter().map(OsString::from).chain(last).collect();
        Ok(Self { given: arguments::with_original_bytes(given, &self.given), ..self.clone() })
    }

    /// Lets clang reject the arguments before they cost a download and a build.
    pub fn check_arguments(&self, compiler: &Compiler, args: &[Arg], invocation: &Invocation) -> Result<()> {
        if invocation.links() && !invocation.has_prefix("--ld-path=") {
            compiler.tool("ld.lld")?;
        }
        let mut driver = Command::new(&self.clang);
        driver.arg("-###").args(Self { scanner: None, ..self.clone() }.command().get_args());
        let mut checks = vec![driver];
        // Only the frontend knows some values, such as those of `-std`.
        if let Some(language) = invocation.language() {
            let is_for_frontend =
                |flag: &&str| ["-std=", "--std=", "-O", "--target="].iter().any(|start| flag.starts_with(start));
            let mut frontend = compiler.command();
            frontend.args(args.iter().filter_map(Arg::flag).filter(is_for_frontend).map(|flag| glibc::split(flag).0));
            frontend.args(["-fsyntax-only", "-x", language, "-"]);
            checks.push(frontend);
        }
        for mut check in checks {
            let output = process::output(check.stdin(Stdio::null()))?;
            if !output.status.success() {
                let said = process::text(&output.stderr);
                let is_diagnostic =
                    |line: &&str| (line.contains("error: ") || line.contains("note: ")) && !line.starts_with(' ');
                let message: Vec<&str> = said.lines().filter(is_diagnostic).collect();
                return Err(Error::verbatim(message.join("\n"), host::exit_code(output.status)));
            }
        }
        Ok(())
    }
}
