//! `cc` and `c++`: clang, plus the runtime that the arguments call for.
//!
//! The arguments reach clang as they were given. They are read only to choose the runtime, and ours go around them.

mod android;
mod call;
pub mod exported;
mod gpu;
mod invocation;
mod link_check;
mod options;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::compiler::args::{self, Arg};
use crate::engine::{self, Engine, Settings};
use crate::error::{Error, Result};
use crate::recipe::{Libc, Runtime, startup};
use crate::store::Store;
use crate::sysroot::linux::Linkage;
use crate::sysroot::{self, Existing, Extent, Instrumentation, Parts, linker};
use crate::target::gpu::Gpu;
use crate::target::{Arch, Flags, Misfit, System, Target};
use crate::{host, report};
use call::Call;
use invocation::Invocation;
use link_check::Objects;
use options::KilnOptions;
pub use options::{PREFIX, Wanted, compiler_for, gpu_of};

/// Becomes clang. It returns only on failure, or where it had to read what the linker said.
pub fn run(is_cxx: bool, given: Vec<OsString>) -> Result<u8> {
    let store = Store::from_env()?;

    let (mut given, mut args) = read(given)?;
    let mut kiln = KilnOptions::parse(args.iter().filter_map(Arg::flag))?;
    let export = kiln.export.take();
    let manifest = kiln.manifest()?;
    let compiler = options::compiler_of(&store, manifest.as_ref())?;
    let recipe = kiln.recipe_with(&store, &compiler, manifest)?;
    // First, so that the user's own can go further.
    let variant_flags = recipe.variant_flags();
    given.splice(0..0, variant_flags.iter().map(OsString::from));
    args.splice(0..0, args::parse(&variant_flags));

    let invocation = Invocation::new(&args, is_cxx || args.contains(&Arg::Flag("--driver-mode=g++".into())));
    let mut call = Call::new(&compiler, is_cxx, given);
    if let Some(gpu) = Gpu::of(&args) {
        return gpu::run(&store, &compiler, &recipe, &gpu, &args, call);
    }
    let flags = Flags::of(&args);
    let mut parts = invocation.parts();
    if invocation.links() || invocation.asks_linker_about_itself() || parts.c == Extent::Libraries {
        call.before.extend(linker::bare_metal_flags(recipe.linker()).into_iter().map(OsString::from));
    }
    let has_own_sysroot = invocation.has_prefix("--sysroot=");
    let is_question = parts == Parts::default() && !invocation.links() && !invocation.compiles();
    if has_own_sysroot && flags.code.iter().any(|flag| flag.contains("-linux")) {
        // A Linux sysroot brings GCC's runtime.
        call.before.truncate(1);
    }
    // With a sysroot of their own, the user has chosen the runtime.
    if has_own_sysroot || is_question {
        return Err(call.exec());
    }
    let read_objects = |is_linux| match invocation.links() {
        true => Objects::read(&compiler, &invocation.linker_files(is_linux)),
        false => Objects::default(),
    };
    if !flags.names_a_target() {
        return Err(no_target(&read_objects(false)));
    }
    let target = Target::resolve(&store, &compiler, &flags)?;
    let objects = read_objects(target.system.is_linux());
    call.after.extend(target.added_flags.iter().map(OsString::from));

    if target.system == System::Android && invocation.links() {
        // It costs no build, and a link with `-nostdlib` still names the NDK's libraries.
        parts.c = Extent::Libraries;
    }
    let settings = Settings::from_env()?;
    let (runtime_target, options) = recipe.runtime_for(&target, &parts)?;
    let sources = recipe.sources(&store, &compiler, &target, options.libc, settings.offline)?;
    let runtime =
        Runtime { store: &store, compiler: &compiler, sources: &sources, target: runtime_target, options: &options };
    let existing = if parts == Parts::default() { None } else { Existing::of(&runtime)? };
    warn_of_host_folders(&args, existing.as_ref());
    if parts.c == Extent::Libraries {
        objects.check(&target, invocation.compiles(), parts.cxx == Extent::Libraries)?.iter().for_each(report::warning);
        existing.iter().try_for_each(|existing| check_existing(existing, &target))?;
    }
    if let Some(ndk) = existing.as_ref().and_then(|existing| existing.ndk.as_ref()).filter(|_| invocation.links()) {
        android::prepare_link(&mut call, &invocation, &runtime, ndk)?;
    }
    if parts == Parts::default() {
        return Err(call.exec());
    }

    parts.skips_experimental = parts.cxx == Extent::Libraries && invocation.links_nothing_experimental();
    let mut lacking = None;
    if invocation.links() && invocation.has_default_libraries() {
        (parts.instrumentation, lacking) = Instrumentation::asked_by(&store, &compiler, &target, invocation.flags())?;
        let unwinds = objects.need_unwinder
            || invocation.compiles_unwind_tables(target.code.arch == Arch::Arm)
            || parts.instrumentation.ubsan
            || options.libc == Libc::Glibc;
        if unwinds && parts.cxx < Extent::Libraries && sysroot::linux::needs_unwinder(&runtime)? {
            parts.unwinder = true;
            call.after.push("-lunwind".into());
        }
        let links_cxx = invocation.is_cxx() && parts.cxx == Extent::Libraries;
        call.after.extend(
            parts.instrumentation.link_flags(links_cxx, invocation.is_shared()).into_iter().map(OsString::from),
        );
    }
    let linkage = linkage(&invocation, &objects, &parts)?;
    // On bare metal the program, or picolibc, may have the handlers itself.
    if let Some(error) = lacking.take_if(|_| target.system.is_linux()) {
        return Err(error);
    }
    let wants_board = invocation.wants_board() && !target.system.is_linux();
    if wants_board {
        startup::check_supported(&runtime)?;
    }

    let exported = export.and_then(|folder| exported::sysroot_for(&folder, &runtime, &target, &parts));
    let sysroot = match exported {
        Some(sysroot) => sysroot,
        None => build(&runtime, parts, settings, || call.check_arguments(&compiler, &args, &invocation))?,
    };
    store.keep_through_exec();
    if target.system.is_linux() {
        for flag in sysroot::linux::flags(&runtime, &sysroot.to_string_lossy(), linkage)? {
            // The user's own folders are searched first.
            if flag.starts_with("-L") { &mut call.after } else { &mut call.before }.push(flag.into());
        }
    } else {
        call.before.extend(["--sysroot".into(), sysroot.clone().into(), "-stdlib=libc++".into()]);
    }
    if wants_board {
        call.add_board(&sysroot, &startup::memory(&runtime), invocation.has_any(&["-mcmse"]));
    }
    if invocation.links() && !target.system.is_linux() {
        call.before.extend(linker::path_flag(&runtime).map(OsString::from));
        // GNU ld looks for a script only in the folders that come before it, and clang puts the sysroot's after.
        let libraries = sysroot.join("lib");
        let is_ours = |script: &str| !Path::new(script).exists() && libraries.join(script).is_file();
        if linker::needs_group(options.linker) && invocation.values_of("-T").any(is_ours) {
            call.before.extend(["-L".into(), libraries.into()]);
        }
        if linker::needs_group(options.linker) && invocation.has_default_libraries() {
            call.before.push(linker::START_GROUP.into());
            let libraries = linker::runtime_libraries(parts.cxx == Extent::Libraries);
            call.after.extend(libraries.into_iter().chain([linker::END_GROUP.into()]).map(OsString::from));
        }
    }
    lacking.map_or_else(|| Err(call.exec()), |lacking| call.link_explaining(lacking))
}

fn build(
    runtime: &Runtime,
    parts: Parts,
    settings: Settings,
    check_first: impl FnOnce() -> Result<()>,
) -> Result<PathBuf> {
    let task = sysroot::task(runtime, parts)?;
    if let Some(sysroot) = engine::find(runtime.store, &task) {
        return Ok(sysroot);
    }
    check_first()?;
    Engine::new(runtime.store, runtime.compiler, settings).build(&task)
}

fn linkage(invocation: &Invocation, objects: &Objects, parts: &Parts) -> Result<Linkage> {
    match invocation.stated_linkage() {
        Linkage::Static if parts.instrumentation.ubsan => {
            Err(Error::bad_input("UBSan's runtime does not work in a static program")
                .hint("leave out `-static`, or add `-fsanitize-minimal-runtime`"))
        }
        Linkage::Default if objects.need_loader || parts.instrumentation.ubsan => Ok(Linkage::Dynamic),
        stated => Ok(stated),
    }
}

fn check_existing(existing: &Existing, target: &Target) -> Result<()> {
    let misfits = existing.misfits(&target.code);
    let problem =
        Error::failed(format!("the C library in `{}` does not fit `{}`", existing.root.display(), target.label()))
            .details(misfits.iter().map(Misfit::to_string))
            .hint("name another sysroot with `--kiln-sysroot=DIR`, or use a `-linux-musl` triple");
    match misfits.iter().any(link_check::is_fatal) {
        true => return Err(problem),
        false if !misfits.is_empty() => report::warning(&problem),
        false => {}
    }
    Ok(())
}

fn warn_of_host_folders(args: &[Arg], existing: Option<&Existing>) {
    for (option, folder) in args::search_folders(args) {
        if host::is_system_folder(Path::new(folder))
            && !existing.is_some_and(|existing| existing.holds(Path::new(folder)))
        {
            report::warning(
                &Error::failed(format!("`{option}{folder}` names a folder of the host, in a cross build"))
                    .hint("remove it; `crosskiln doctor -- FLAGS` finds where such paths come from"),
            );
        }
    }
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
    // Clang takes `-dynamic` only for Apple's systems, and would warn.
    given.retain(|word| !is_ours(&word.to_string_lossy()) && word != "-dynamic");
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
