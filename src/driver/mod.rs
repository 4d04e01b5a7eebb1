//! `cc` and `c++`: clang, plus the runtime that the arguments call for.
//!
//! The arguments reach clang as they were given. They are read only to choose the runtime, and ours go around them.

mod android;
mod arguments;
mod bare_metal;
mod call;
pub mod exported;
mod gpu;
mod host_folders;
mod invocation;
mod link;
mod linker_line;
mod linux;
mod options;
mod questions;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::compiler::Compiler;
use crate::compiler::args::{self, Arg};
use crate::engine::{self, Engine, Settings};
use crate::error::{Error, Result};
use crate::process;
use crate::recipe::{Libc, Linker, Runtime, startup};
use crate::store::Store;
use crate::sysroot::{self, Existing, Extent, Instrumentation, Parts, linker};
use crate::target::gpu::Gpu;
use crate::target::{Arch, Flags, Misfit, System, Target};
use crate::verify::fit::Allowed;
use call::{Call, Stderr};
use invocation::Invocation;
use link::{Link, Objects, agreement, misfits};
use linux::{Linux, Needs};
use options::{KilnOptions, Recipe};
pub use options::{PREFIX, Wanted, compiler_for, gpu_of};

const UNWINDS: [&str; 5] =
    ["__aeabi_unwind_cpp_pr0", "__aeabi_unwind_cpp_pr1", "__gcc_personality_v0", "_Unwind_Resume", "_Unwind_Backtrace"];

/// Becomes clang, or runs it where its result must be checked.
pub fn run(is_cxx: bool, given: Vec<OsString>) -> Result<u8> {
    let store = Store::from_env()?;
    let (mut given, mut args) = arguments::read(given)?;
    let mut kiln = KilnOptions::parse(args.iter().filter_map(Arg::flag))?;
    let (export, allowed) = (kiln.export.take(), std::mem::take(&mut kiln.allowed));
    let manifest = kiln.manifest()?;
    let compiler = options::compiler_of(&store, manifest.as_ref())?;
    let recipe = kiln.recipe_with(&store, &compiler, manifest)?;
    // First, so that the user's own can go further.
    let variant_flags = recipe.variant_flags();
    given.splice(0..0, variant_flags.iter().map(OsString::from));
    args.splice(0..0, args::parse(&variant_flags));

    let call = Call::new(&compiler, is_cxx, given);
    if let Some(gpu) = Gpu::of(&args) {
        return gpu::run(&store, &compiler, &recipe, &gpu, &args, call);
    }
    let invocation = Invocation::new(&args, is_cxx || args.contains(&Arg::Flag("--driver-mode=g++".into())));
    let flags = Flags::of(&args);
    Request { store: &store, compiler: &compiler, recipe, export, allowed, args: &args, invocation, flags }.serve(call)
}

/// A command line for a CPU, once it is understood.
struct Request<'a> {
    store: &'a Store,
    compiler: &'a Compiler,
    recipe: Recipe,
    export: Option<PathBuf>,
    allowed: Allowed,
    args: &'a [Arg],
    invocation: Invocation<'a>,
    flags: Flags,
}

impl Request<'_> {
    fn serve(&self, mut call: Call) -> Result<u8> {
        let Self { invocation, flags, .. } = self;
        let parts = invocation.parts();
        let has_own_sysroot = invocation.has_prefix("--sysroot=");
        if invocation.links() || invocation.asks_linker_about_itself() || parts.c == Extent::Libraries {
            // A Linux sysroot brings GCC's runtime, so there only the linker is ours to choose.
            let is_for_gcc = has_own_sysroot && flags.code.iter().any(|flag| flag.contains("-linux"));
            let ours = linker::bare_metal_flags(self.recipe.linker()).into_iter().map(OsString::from);
            call.before.extend(ours.take(if is_for_gcc { 1 } else { usize::MAX }));
        }
        if invocation.links() && invocation.linker.is_relocatable {
            // Clang would add start-up code and libraries on bare metal, and wherever only the linker is told.
            call.after.extend(["-nostdlib".into(), "-r".into()]);
        }
        let is_question = parts == Parts::default() && !invocation.links() && !invocation.compiles();
        if is_question {
            return self.answer(call);
        }
        // With a sysroot of their own, the user has chosen the runtime, which may be for any target of clang's.
        if has_own_sysroot {
            return match self.named_target().filter(|target| self.checks_link() && !target.system.is_linux()) {
                Some(target) => self.checking(&target, |files| self.link_with_own_runtime(call, target.clone(), files)),
                None => Err(call.exec()),
            };
        }
        if !flags.names_a_target() {
            return Err(self.no_target());
        }
        let target = Target::resolve(self.store, self.compiler, flags)?;
        self.checking(&target, |files| self.serve_with_runtime(call, target.clone(), parts, files))
    }

    fn named_target(&self) -> Option<Target> {
        self.flags.names_a_target().then(|| Target::resolve(self.store, self.compiler, &self.flags).ok())?
    }

    /// `-###` only prints the commands.
    fn checks_link(&self) -> bool {
        self.invocation.links() && !self.invocation.has_any(&["-###"])
    }

    /// Does the work with the link's input files. If a link is refused, its output is removed.
    fn checking(&self, target: &Target, work: impl FnOnce(&[PathBuf]) -> Result<u8>) -> Result<u8> {
        let files = self.linker_files(target.system.is_linux());
        work(&files).inspect_err(|_| {
            if self.checks_link() {
                link::remove_output(&self.invocation, self.invocation.linked_output(target.system.is_linux()), &files);
            }
        })
    }

    fn linker_files(&self, is_linux: bool) -> Vec<PathBuf> {
        let line = &self.invocation.linker;
        match self.invocation.links() {
            true => line.files(&line.script(None), is_linux && !self.invocation.is_static()),
            false => Vec::new(),
        }
    }

    /// The target of the link's flags and of what its objects agree on, and the flags that say the latter.
    fn suited(&self, target: Target, objects: &mut Objects) -> Result<(Target, Vec<String>)> {
        // A source in the same command is compiled with just the flags that it has.
        if !self.invocation.links() || self.invocation.compiles_more_than_assembly() {
            return Ok((target, Vec::new()));
        }
        agreement::suit(self.store, self.compiler, &self.flags, target, &objects.own_code()?)
    }

    fn link<'a>(&'a self, target: &'a Target, runtime_folders: Vec<PathBuf>, sysroot: Option<&Path>) -> Link<'a> {
        let Self { store, compiler, invocation, .. } = self;
        let script_folder = sysroot.map(|sysroot| sysroot.join("lib"));
        Link { store, compiler, invocation, target, linker: self.recipe.linker(), runtime_folders, script_folder }
    }

    fn link_with_own_runtime(&self, mut call: Call, target: Target, files: &[PathBuf]) -> Result<u8> {
        let mut objects = Objects::read(self.store, self.compiler, &self.allowed, files)?;
        let (target, _) = self.suited(target, &mut objects)?;
        if self.invocation.reads_stdin() {
            call.keep_stdin()?;
        }
        let sysroot = self.invocation.flags().rev().find_map(|flag| flag.strip_prefix("--sysroot=")).map(Path::new);
        let link = self.link(&target, Vec::new(), sysroot);
        link.finish(&call, link.run(&call, Stderr::Shown)?, &mut objects)
    }

    fn serve_with_runtime(&self, mut call: Call, target: Target, mut parts: Parts, files: &[PathBuf]) -> Result<u8> {
        let Self { store, compiler, recipe, invocation, .. } = self;
        let mut objects = Objects::read(store, compiler, &self.allowed, files)?;
        let (target, agreed_flags) = self.suited(target, &mut objects)?;
        call.after.extend(agreed_flags.iter().chain(&target.added_flags).map(OsString::from));
        misfits::check_loose(&objects, &target, parts.cxx == Extent::Libraries)?;

        if target.system == System::Android && invocation.links() {
            // It costs no build, and a link with `-nostdlib` still names the NDK's libraries.
            parts.c = Extent::Libraries;
        }
        let settings = Settings::from_env()?;
        let (runtime_target, options) = recipe.runtime_for(&target, &parts)?;
        let sources = recipe.sources(store, compiler, &target, options.libc, settings.offline)?;
        let runtime = Runtime { store, compiler, sources: &sources, target: runtime_target, options: &options };
        let existing = if parts == Parts::default() { None } else { Existing::of(&runtime)? };
        let names_host_libraries = host_folders::search_last(&mut call, self.args, existing.as_ref());
        if let Some(existing) = existing.as_ref().filter(|_| parts.c == Extent::Libraries) {
            self.check_existing(existing, &target)?;
        }
        if let Some(ndk) = existing.as_ref().and_then(|existing| existing.ndk.as_ref()).filter(|_| invocation.links()) {
            android::prepare_link(&mut call, invocation, files, &runtime, ndk)?;
        }
        if invocation.links() && !target.system.is_linux() {
            call.before.extend(linker::path_flag(&runtime).map(OsString::from));
            if options.linker == Linker::Lld && invocation.linker.only_places_sections() {
                // lld would load the ELF headers at a base address of its own, and refuse a section below that.
                call.before.push("-Wl,--image-base=0,--nmagic".into());
            }
        }
        if self.checks_link() && invocation.reads_stdin() {
            call.keep_stdin()?;
        }
        if parts == Parts::default() {
            let link = self.link(&target, Vec::new(), None);
            return if self.checks_link() {
                link.finish(&call, link.run(&call, Stderr::Shown)?, &mut objects)
            } else {
                Err(call.exec())
            };
        }

        let lacking = self.add_libraries(&mut call, &mut parts, &runtime, &target, &objects)?;
        let sysroot = self.obtain(&call, &runtime, &target, parts, settings)?;
        let library_folders = library_folders(&runtime, &sysroot, existing.as_ref());
        if names_host_libraries {
            call.before.extend(library_folders.iter().flat_map(|folder| ["-L".into(), folder.into()]));
        }
        let linux = Linux { runtime: &runtime, invocation, parts, sysroot: &sysroot.to_string_lossy() };
        if !target.system.is_linux() {
            bare_metal::complete(&mut call, invocation, &runtime, &parts, &sysroot);
        }
        if !self.checks_link() {
            let call = if target.system.is_linux() { linux.complete(&call, Needs::of(&objects))? } else { call };
            return match invocation.query() {
                Some("sysroot") => {
                    print_line(&existing.map_or(sysroot.clone(), |existing| existing.root).to_string_lossy())
                }
                Some(query) if query == "search-dirs" || query.starts_with("file-name=") => {
                    let is_hosts = |folder: &Path| host_folders::is_hosts(folder, existing.as_ref());
                    questions::about_files(&call, query, &library_folders, is_hosts)
                }
                _ => {
                    store.keep_through_exec();
                    Err(call.exec())
                }
            };
        }

        let link = self.link(&target, runtime_folders(&sysroot, existing.as_ref()), Some(&sysroot));
        let linked;
        if target.system.is_linux() {
            (call, linked) = linux.link(&link, &call, Needs::of(&objects))?;
        } else {
            linked = link.run(&call, if lacking.is_some() { Stderr::Held } else { Stderr::Shown })?;
        }
        match lacking.filter(|_| linked.exit_code != 0 && misses_instrumentation(&linked.stderr)) {
            Some(lacking) => Err(lacking),
            None => link.finish(&call, linked, &mut objects),
        }
    }

    /// Adds the unwinder and the runtimes of instrumentation to a link. Returns the error for a runtime that we cannot
    /// supply, if the program may do without it.
    fn add_libraries(
        &self,
        call: &mut Call,
        parts: &mut Parts,
        runtime: &Runtime,
        target: &Target,
        objects: &Objects,
    ) -> Result<Option<Error>> {
        let invocation = &self.invocation;
        parts.skips_experimental = parts.cxx == Extent::Libraries && invocation.links_nothing_experimental();
        if !invocation.links() || !invocation.has_default_libraries() {
            return Ok(None);
        }
        let lacking;
        (parts.instrumentation, lacking) =
            Instrumentation::asked_by(self.store, self.compiler, target, invocation.flags())?;
        let unwinds = || {
            invocation.compiles_unwind_tables(target.code.arch == Arch::Arm)
                || parts.instrumentation.ubsan
                || runtime.options.libc == Libc::Glibc
                || objects.all().any(|object| object.refers_to(&UNWINDS))
        };
        if parts.cxx < Extent::Libraries && unwinds() && sysroot::linux::needs_unwinder(runtime)? {
            parts.unwinder = true;
            call.after.push("-lunwind".into());
        }
        let links_cxx = invocation.is_cxx() && parts.cxx == Extent::Libraries;
        call.after.extend(
            parts.instrumentation.link_flags(links_cxx, invocation.is_shared()).into_iter().map(OsString::from),
        );
        linux::check_request(invocation, parts)?;
        match lacking {
            // On bare metal the program, or picolibc, may have the handlers itself.
            Some(error) if target.system.is_linux() => Err(error),
            lacking => Ok(lacking),
        }
    }

    /// The sysroot: an export's copy, the store's, or a new one.
    fn obtain(
        &self,
        call: &Call,
        runtime: &Runtime,
        target: &Target,
        parts: Parts,
        settings: Settings,
    ) -> Result<PathBuf> {
        if !target.system.is_linux() && self.invocation.wants_board() {
            startup::check_supported(runtime)?;
        }
        if let Some(sysroot) =
            self.export.as_ref().and_then(|folder| exported::sysroot_for(folder, runtime, target, &parts))
        {
            return Ok(sysroot);
        }
        let task = sysroot::task(runtime, parts)?;
        if let Some(sysroot) = engine::find(self.store, &task) {
            return Ok(sysroot);
        }
        call.check_arguments(self.compiler, self.args, &self.invocation)?;
        Engine::new(self.store, self.compiler, settings).build(&task)
    }

    fn check_existing(&self, existing: &Existing, target: &Target) -> Result<()> {
        let mut misfits = existing.misfits(&target.code);
        // Flags that name no chip leave it to the sysroot to say what the chip has.
        let may_use_more = !agreement::names_chip(&self.flags) || self.allowed.covers_file(&existing.root);
        misfits.retain(|misfit| !(may_use_more && matches!(misfit, Misfit::Features(_))));
        if misfits.is_empty() {
            return Ok(());
        }
        Err(Error::failed(format!("the C library in `{}` does not fit `{}`", existing.root.display(), target.label()))
            .details(misfits.iter().map(Misfit::to_string))
            .hint("name another sysroot with `--kiln-sysroot=DIR`, or use a `-linux-musl` triple"))
    }

    /// For a question that needs no runtime.
    fn answer(&self, mut call: Call) -> Result<u8> {
        let tool = self.invocation.query().and_then(|query| query.strip_prefix("prog-name="));
        let asks_for_triple =
            self.invocation.has_any(&["-dumpmachine"]) || self.invocation.query() == Some("target-triple");
        if let Some(target) = (tool.is_some() || asks_for_triple).then(|| self.named_target()).flatten() {
            if let Some(path) =
                tool.and_then(|name| questions::program(self.compiler, &target, self.recipe.linker(), name))
            {
                return print_line(&path);
            }
            call.after.extend(target.added_flags.iter().map(OsString::from));
        }
        Err(call.exec())
    }

    fn no_target(&self) -> Error {
        let error = Error::bad_input("the command names no target");
        let objects = Objects::read(self.store, self.compiler, &self.allowed, &self.linker_files(false));
        let first =
            objects.iter().flat_map(Objects::loose).find_map(|object| Some((&object.name, object.code()?.arch)));
        match first {
            Some((name, arch)) => error.detail(format!("`{name}` is for {arch}")).hint(format!(
                "give the link the same target flags as the compiles, from `--target={}` on",
                arch.family()
            )),
            None => error.hint("add one, such as `--target=arm-none-eabi -mcpu=cortex-m4`"),
        }
    }
}

fn print_line(text: &str) -> Result<u8> {
    writeln!(std::io::stdout(), "{text}")?;
    Ok(0)
}

/// The folders in which the linker finds the runtime's libraries.
fn library_folders(runtime: &Runtime, sysroot: &Path, existing: Option<&Existing>) -> Vec<PathBuf> {
    let of_existing = existing.into_iter().flat_map(|existing| match &existing.ndk {
        Some(ndk) => ndk.library_folders().to_vec(),
        None => {
            existing.gcc.iter().cloned().chain(sysroot::library_folders(&existing.root, &runtime.target.code)).collect()
        }
    });
    let own = sysroot.join(runtime.prefix()).join("lib");
    let is_targets = |folder: &PathBuf| folder.is_dir() && !host_folders::is_hosts(folder, existing);
    [own].into_iter().chain(of_existing).filter(is_targets).collect()
}

fn runtime_folders(sysroot: &Path, existing: Option<&Existing>) -> Vec<PathBuf> {
    let of_existing = existing.into_iter().flat_map(|existing| {
        // In `/`, the user's own files lie too.
        let root = if existing.root == Path::new("/") { existing.libraries.clone() } else { existing.root.clone() };
        [root].into_iter().chain(existing.gcc.clone()).chain(existing.ndk.as_ref().map(|ndk| ndk.toolchain.clone()))
    });
    [sysroot.to_owned()].into_iter().chain(of_existing).collect()
}

/// Whether the linker missed symbols of compiler-rt's.
fn misses_instrumentation(stderr: &[u8]) -> bool {
    let pattern =
        "undefined (hidden )?symbol: (__([a-z]+san|llvm_profile|sanitizer|cfi|xray|memprof|safestack)_|llvm_gc)";
    regex::Regex::new(pattern).expect("it is valid").is_match(&process::text(stderr))
}
