//! `cc` and `c++`: clang, plus the runtime that the arguments call for.
//!
//! The arguments are read to choose the runtime, and ours go around them. They reach clang as they were given, but for
//! those that only GCC or GNU ld would take as they are meant: see `arguments` and `gnu_ld`.

mod android;
mod arguments;
mod bare_metal;
mod better_c;
mod call;
pub mod exported;
pub mod gcc;
mod gnu_ld;
mod gpu;
mod host_folders;
mod instrumented;
mod invocation;
mod lazy;
mod link;
mod linux;
mod obtain;
mod options;
mod own_names;
mod questions;
mod recipe;
pub mod resources;
mod sources;
mod stdin;
mod supply;
mod support_files;
mod wanted;
mod wants;
mod windows;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::base::{Error, Result, tree};
use crate::clang::{Arg, Compiler, args};
use crate::commands::prefix::Prefix;
use crate::engine::Settings;
use crate::machine::gpu::Gpu;
use crate::machine::verdict::Allowed;
use crate::machine::{Arch, Flags, Level, System, Target, USUAL_TLS_MODEL};
use crate::runtime::Linker;
use crate::runtime::platform::bare_metal::plain_link;
use crate::runtime::recipe::glibc;
use crate::runtime::sysroot::{Extent, Parts};
use crate::store::Store;
use call::{Call, Stderr};
use invocation::Invocation;
pub use link::agreement::names_chip;
use link::{Linking, Objects, agreement};
use options::KilnOptions;
pub use options::PREFIX;
use recipe::Recipe;
pub use wanted::{Wanted, compiler_for, gpu_of};
use wants::Wants;

/// What the tools of `export gcc` ask of `cc` besides its arguments.
#[derive(Default)]
struct Manner {
    /// Flags for a link, each of which counts if the objects fit the target with it.
    link_defaults: Vec<String>,
    /// Whether the caller has more to do, so that clang must not replace the process.
    returns: bool,
    /// If clang fails with one of these in its messages, they are not shown, but returned as the error.
    holds_back: &'static [&'static str],
    /// Whether the command is one for GCC.
    is_for_gcc: bool,
}

impl Manner {
    fn returning() -> Self {
        Self { returns: true, ..Self::default() }
    }
}

/// Becomes clang, or runs it where its result must be checked.
pub fn run(is_cxx: bool, given: Vec<OsString>) -> Result<u8> {
    run_in(Manner::default(), is_cxx, given)
}

fn run_in(manner: Manner, is_cxx: bool, given: Vec<OsString>) -> Result<u8> {
    let store = Store::from_env()?;
    let line = arguments::Line::read(given)?;
    let (mut given, mut args) = arguments::understand(&line, &[])?;
    let mut kiln = KilnOptions::parse(args.iter().filter_map(Arg::flag))?;
    let (export, allowed) = (kiln.export.take(), std::mem::take(&mut kiln.allowed));
    let (scan, manifest) = (std::mem::take(&mut kiln.scan), kiln.manifest()?);
    let settings = Settings::from_env()?;
    let compiler = options::compiler_of(&store, manifest.as_ref(), &settings)?;
    let recipe = kiln.recipe_with(&store, &compiler, manifest)?;
    let variant_flags = recipe.variant_flags();
    if !variant_flags.is_empty() {
        (given, args) = arguments::understand(&line, &variant_flags)?;
    }

    if is_for_lld(recipe.linker(), &args) && arguments::system(&args) != System::Windows {
        gnu_ld::respell(&mut given, &mut args)?;
    }
    let has_system_headers =
        !args.iter().filter_map(Arg::flag).any(|flag| ["-nostdinc", "-nostdlibinc"].contains(&flag));
    let of_prefix = export.iter().flat_map(|folder| Prefix::of(folder).search_flags(has_system_headers));
    let last_flags = Vec::from_iter(recipe.key_flags.iter().cloned().chain(of_prefix));
    args.extend(args::parse(&last_flags));

    let mut call = Call::new(&compiler, is_cxx, given);
    call.scanner = (!scan.is_empty()).then(|| compiler.tool("clang-scan-deps")).transpose()?.map(|tool| (tool, scan));
    call.after.extend(last_flags.iter().map(OsString::from));
    (call.returns, call.holds_back, call.is_for_gcc) = (manner.returns, manner.holds_back, manner.is_for_gcc);
    if let Some(gpu) = Gpu::of(&args) {
        return gpu::Request { store: &store, compiler: &compiler, settings, recipe: &recipe, gpu: &gpu, args: &args }
            .serve(call);
    }
    let invocation = Invocation::new(&args, is_cxx || args.contains(&Arg::Flag("--driver-mode=g++".into())));
    let flags = Flags::of(&args);
    let (store, compiler, args, wants) = (&store, &compiler, &args[..], Wants::default());
    let link_defaults = manner.link_defaults;
    Request { store, compiler, settings, recipe, export, allowed, args, invocation, flags, link_defaults, wants }
        .serve(call)
}

/// `--ld-path` and `-fuse-ld` may name any linker, and one that we do not know otherwise counts as lld.
fn is_for_lld(linker: Linker, args: &[Arg]) -> bool {
    let last = |option: &str| args.iter().rev().find_map(|arg| arg.flag()?.strip_prefix(option));
    let named = last("--ld-path=").or_else(|| last("-fuse-ld="));
    linker == Linker::Lld && named.is_none_or(|name| tree::name(Path::new(name)).contains("lld"))
}

/// A command line for a CPU, once it is understood.
struct Request<'a> {
    store: &'a Store,
    compiler: &'a Compiler,
    settings: Settings,
    recipe: Recipe,
    export: Option<PathBuf>,
    allowed: Allowed,
    args: &'a [Arg],
    invocation: Invocation<'a>,
    flags: Flags,
    link_defaults: Vec<String>,
    wants: Wants,
}

impl<'r> Request<'r> {
    fn serve(&self, mut call: Call<'r>) -> Result<u8> {
        let Self { invocation, flags, .. } = self;
        let parts = invocation.parts();
        let has_own_sysroot = invocation.has_prefix("--sysroot=");
        if let Some(version) = flags.glibc.filter(|_| has_own_sysroot) {
            return Err(glibc::conflict(version));
        }
        call.after.extend(flags.triple_for_clang().map(OsString::from));
        if invocation.links() || invocation.asks_linker_about_itself() || parts.c == Extent::Libraries {
            // A sysroot for an operating system brings GCC's runtime, so there only the linker is ours to choose.
            let is_for_gcc = has_own_sysroot && arguments::system(self.args).has_os();
            call.link = plain_link(self.recipe.linker(), None);
            call.link.options.truncate(if is_for_gcc { 1 } else { usize::MAX });
        }
        if invocation.links() && invocation.linker.is_relocatable {
            // Clang would add start-up code and libraries on bare metal, and wherever only the linker is told.
            call.after.extend(["-nostdlib".into(), "-r".into()]);
        }
        if invocation.reads_stdin() {
            call.keep_stdin();
        }
        let is_question = parts == Parts::default() && !invocation.links() && !invocation.compiles();
        if is_question {
            return self.answer(call);
        }
        // With a sysroot of their own, the user has chosen the runtime, which may be for any target of clang's.
        if has_own_sysroot {
            let Some(target) = self.named_target()?.filter(|target| target.platform().is_firmware()) else {
                return call.exec_unless_on_trial();
            };
            self.watch_own_names(&mut call, &target);
            call.after.extend(target.added_flags.iter().filter(|flag| *flag == USUAL_TLS_MODEL).map(OsString::from));
            return self.checking(&target, |files| self.serve_with_own_runtime(call, target.clone(), files));
        }
        if !flags.names_a_target() {
            return Err(self.no_target());
        }
        let target = self.recipe.adopt(Target::resolve(self.store, self.compiler, flags)?);
        self.watch_own_names(&mut call, &target);
        self.checking(&target, |files| {
            self.wants.meet(|| self.serve_with_runtime(call.clone(), target.clone(), parts, files))
        })
    }

    /// Has a compile of firmware for Arm run again if its own names clash with clang's intrinsics.
    fn watch_own_names(&self, call: &mut Call<'r>, target: &Target) {
        let invocation = &self.invocation;
        let parses = invocation.compiles_more_than_assembly() && !invocation.has_any(&["-E", "-M", "-MM"]);
        let has_intrinsics = matches!(target.code.arch, Arch::Arm | Arch::Aarch64) && target.platform().is_firmware();
        call.frees_own_names = (parses && has_intrinsics && invocation.can_run_on_trial()).then_some(self.store);
    }

    /// `None` also for a target that clang refuses, or that is none of ours.
    fn named_target(&self) -> Result<Option<Target>> {
        match self.flags.names_a_target() {
            true => Target::resolve_if_valid(self.store, self.compiler, &self.flags),
            false => Ok(None),
        }
    }

    /// `-###` only prints the commands.
    fn checks_link(&self) -> bool {
        self.invocation.links() && !self.invocation.has_any(&["-###"])
    }

    /// Does the work with the link's input files. If a link is refused, its output is removed.
    fn checking(&self, target: &Target, work: impl FnOnce(&[PathBuf]) -> Result<u8>) -> Result<u8> {
        let has_shared_libraries = target.platform().has_shared_libraries;
        let files = self.linker_files(has_shared_libraries);
        let outcome = work(&files);
        if outcome.is_err() && self.checks_link() {
            link::remove_output(&self.invocation, &self.invocation.linked_output(target.system), &files);
        }
        outcome
    }

    fn linker_files(&self, has_shared_libraries: bool) -> Vec<PathBuf> {
        let line = &self.invocation.linker;
        match self.invocation.links() {
            true => line.files(&line.script(None), has_shared_libraries && !self.invocation.is_static()),
            false => Vec::new(),
        }
    }

    /// The target that the link's flags and its objects call for, and the flags that the objects add.
    fn suited(&self, target: Target, objects: &mut Objects) -> Result<(Target, Vec<String>)> {
        let Self { store, compiler, invocation, flags, .. } = self;
        // A source in the same command is compiled with just the flags that it has.
        let (target, mut added) = match invocation.links() && !invocation.compiles_more_than_assembly() {
            true => {
                let codes = objects.own_code()?;
                let (mut target, mut added) = agreement::suit(store, compiler, flags, target, &codes)?;
                for flag in &self.link_defaults {
                    let with_flag = [&added[..], std::slice::from_ref(flag)].concat();
                    let tried = Target::resolve_if_valid(store, compiler, &flags.with(&with_flag))?;
                    if let Some(tried) =
                        tried.filter(|tried| codes.iter().all(|code| code.fits(&tried.code, Level::Links)))
                    {
                        (target, added) = (tried, with_flag);
                    }
                }
                (target, added)
            }
            false => (target, Vec::new()),
        };
        // Start-up code of the user's own sets up what it needs itself.
        let has_our_start_up = invocation.has_default_libraries() && !invocation.has_any(&["-nostartfiles"]);
        let for_stack = agreement::shadow_stack(&target, objects.all().filter(|_| has_our_start_up));
        if for_stack.is_empty() {
            return Ok((target, added));
        }
        added.extend(for_stack);
        Ok((Target::resolve(store, compiler, &flags.with(&added))?, added))
    }

    fn link<'a>(&'a self, target: &'a Target, runtime_folders: Vec<PathBuf>, sysroot: Option<&Path>) -> Linking<'a> {
        let Self { store, compiler, invocation, .. } = self;
        let script_folder = sysroot.map(|sysroot| sysroot.join("lib"));
        Linking {
            store,
            compiler,
            invocation,
            target,
            linker: self.recipe.linker(),
            output: invocation.linked_output(target.system),
            runtime_folders,
            script_folder,
            has_our_cxx: false,
        }
    }

    fn serve_with_own_runtime(&self, mut call: Call, target: Target, files: &[PathBuf]) -> Result<u8> {
        if self.instrumentation(&target, files)?.0.profile {
            bare_metal::vouch_for_counters(&mut call);
        }
        let mut objects = Objects::read(self.store, self.compiler, &self.allowed, files)?;
        let (target, _) = self.suited(target, &mut objects)?;
        let sysroot = self.invocation.flags().rev().find_map(|flag| flag.strip_prefix("--sysroot=")).map(Path::new);
        self.finish_without_ours(&call, &target, sysroot, &mut objects)
    }

    /// Runs a command that has no runtime of ours.
    fn finish_without_ours(
        &self,
        call: &Call,
        target: &Target,
        sysroot: Option<&Path>,
        objects: &mut Objects,
    ) -> Result<u8> {
        if !self.checks_link() {
            return call.exec_unless_on_trial();
        }
        let link = self.link(target, Vec::new(), sysroot);
        let (call, linked) = link.run_with_layout(call, Stderr::Shown)?;
        link.finish(&call, linked, objects)
    }

    /// For a question that needs no runtime.
    fn answer(&self, mut call: Call) -> Result<u8> {
        let query = self.invocation.query();
        let tool = query.and_then(|query| query.strip_prefix("prog-name="));
        let asks_for_triple = self.invocation.has_any(&["-dumpmachine"]) || query == Some("target-triple");
        if (tool.is_some() || asks_for_triple)
            && let Some(target) = self.named_target()?
        {
            let program = tool.and_then(|name| questions::program(self.compiler, &target, self.recipe.linker(), name));
            if let Some(path) = program {
                return questions::print_line(&path);
            }
            call.after.extend(target.added_flags.iter().map(OsString::from));
        }
        Err(call.exec())
    }

    fn no_target(&self) -> Error {
        let error = Error::bad_input("the command names no target");
        let objects = Objects::read(self.store, self.compiler, &self.allowed, &self.linker_files(false));
        let mut loose = objects.iter().flat_map(Objects::loose);
        let Some((name, arch)) = loose.find_map(|object| Some((&object.name, object.code()?.arch))) else {
            return error.hint("add one, such as `--target=arm-none-eabi -mcpu=cortex-m4`");
        };
        let hint = format!("give the link the same target flags as the compiles, from `--target={}` on", arch.family());
        error.detail(format!("`{name}` is for {arch}")).hint(hint)
    }
}
