//! `cc` and `c++`: clang, plus the runtime that the arguments call for.
//!
//! The arguments reach clang as they were given. They are read only to choose the runtime, and ours go around them.

mod invocation;
mod link_check;
mod options;

use std::convert::Infallible;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::board::Memory;
use crate::compiler::Compiler;
use crate::compiler::args::{self, Arg};
use crate::engine::{self, Engine, Settings};
use crate::error::{Error, Result};
use crate::manifest::Variant;
use crate::process::{self, words};
use crate::recipe::{Runtime, startup};
use crate::store::Store;
use crate::sysroot::{self, Extent, Parts};
use crate::target::{Arch, Flags, Target};
use crate::{host, report};
use invocation::Invocation;
use link_check::Objects;
use options::KilnOptions;

const NO_PARTS: Parts = Parts { c: Extent::Nothing, cxx: Extent::Nothing, unwinder: false };

/// A call of clang: the user's arguments, and ours on either side.
struct Call {
    clang: PathBuf,
    /// First, so that the user's own win.
    before: Vec<OsString>,
    given: Vec<OsString>,
    after: Vec<OsString>,
}

/// Becomes clang, and so returns only on failure.
pub fn run(is_cxx: bool, given: Vec<OsString>) -> Result<Infallible> {
    let store = Store::from_env()?;
    let compiler = Compiler::find(&store)?;
    let (mut given, mut args) = read(given)?;
    let kiln = KilnOptions::parse(args.iter().filter_map(Arg::flag))?;
    let recipe = kiln.recipe(&store, &compiler)?;
    // First, so that the user's own can go further.
    let variant_flags = recipe.variant.as_ref().map(Variant::program_flags).unwrap_or_default();
    given.splice(0..0, variant_flags.iter().map(OsString::from));
    args.splice(0..0, args::parse(&variant_flags));
    let invocation = Invocation::new(&args, is_cxx || args.contains(&Arg::Flag("--driver-mode=g++".into())));
    let mut call = Call::new(&compiler, is_cxx, given);
    let flags = Flags::of(&args);
    let mut parts = invocation.parts();

    if invocation.links() || invocation.asks_linker_about_itself() || parts.c == Extent::Libraries {
        call.before.extend(sysroot::LINK_FLAGS.map(OsString::from));
    }
    // With a sysroot of their own, the user has chosen the runtime.
    if invocation.has_prefix("--sysroot=") || (parts == NO_PARTS && !invocation.links() && !invocation.compiles()) {
        return Err(call.exec());
    }
    let objects =
        if invocation.links() { Objects::read(&compiler, &invocation.linker_files()) } else { Objects::default() };
    if !flags.names_a_target() {
        return Err(no_target(&objects));
    }
    let target = Target::resolve(&store, &compiler, &flags)?;
    call.after.extend(target.added_flags.iter().map(OsString::from));
    if parts.c == Extent::Libraries {
        objects.check(&target, invocation.compiles(), parts.cxx == Extent::Libraries)?.iter().for_each(report::warning);
    }
    if parts == NO_PARTS {
        return Err(call.exec());
    }

    let unwinds = objects.need_unwinder || invocation.compiles_unwind_tables(target.code.arch == Arch::Arm);
    if invocation.links() && invocation.has_default_libraries() && unwinds && parts.cxx < Extent::Libraries {
        parts.unwinder = true;
        call.after.push("-lunwind".into());
    }
    let settings = Settings::from_env()?;
    let (runtime_target, options) = recipe.runtime_for(&target, &parts)?;
    let sources = recipe.sources(&store, &compiler, settings.offline)?;
    let runtime =
        Runtime { store: &store, compiler: &compiler, sources: &sources, target: runtime_target, options: &options };
    if invocation.wants_board() {
        startup::check_supported(&runtime)?;
    }
    let task = sysroot::task(&runtime, parts)?;
    let sysroot = match engine::find(&store, &task) {
        Some(sysroot) => sysroot,
        None => {
            call.check_arguments(&compiler, &args, &invocation)?;
            Engine::new(&store, &compiler, settings).build(&task)?
        }
    };
    call.before.extend(["--sysroot".into(), sysroot.clone().into(), "-stdlib=libc++".into()]);
    if invocation.wants_board() {
        call.add_board(&sysroot, &startup::memory(&runtime), invocation.has_any(&["-mcmse"]));
    }
    Err(call.exec())
}

/// The arguments for clang, without ours, and all that they say once files of options are read.
fn read(given: Vec<OsString>) -> Result<(Vec<OsString>, Vec<Arg>)> {
    let words: Vec<String> = given.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let expanded = args::expand_response_files(&words)?;
    let args = args::expand_config_files(args::parse(&expanded))?;

    let is_ours = |word: &str| word.starts_with(options::PREFIX);
    let count = |words: &[String]| words.iter().filter(|word| is_ours(word)).count();
    // Clang cannot be given a response file that holds our options, or a pipe that we have emptied.
    let is_pipe =
        |word: &String| word.strip_prefix('@').map(Path::new).is_some_and(|path| path.exists() && !path.is_file());
    let must_expand = count(&expanded) > count(&words) || words.iter().any(is_pipe);
    let mut given = if must_expand { expanded.into_iter().map(OsString::from).collect() } else { given };
    given.retain(|word| !is_ours(&word.to_string_lossy()));
    Ok((given, args))
}

fn no_target(objects: &Objects) -> Error {
    let error = Error::bad_input("the command names no target");
    match objects.first() {
        Some((name, arch)) => error
            .detail(format!("`{name}` is for {arch}"))
            .hint(format!("give the link the same target flags as the compiles, from `--target={}` on", arch.family())),
        None => error.hint("add one, such as `--target=arm-none-eabi -mcpu=cortex-m4`"),
    }
}

impl Call {
    fn new(compiler: &Compiler, is_cxx: bool, given: Vec<OsString>) -> Self {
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
    fn add_board(&mut self, sysroot: &Path, memory: &Memory, has_secure_gateways: bool) {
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

    fn command(&self) -> Command {
        let mut command = Command::new(&self.clang);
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

    fn exec(&self) -> Error {
        let mut command = self.command();
        let error = host::exec(&mut command);
        process::cannot_start(&command, &error)
    }

    /// Lets clang reject the arguments before they cost a download and a build.
    fn check_arguments(&self, compiler: &Compiler, args: &[Arg], invocation: &Invocation) -> Result<()> {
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
