//! A command line whose runtime is ours to supply: choose it, obtain it, complete the command, and run that.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::call::{Call, Stderr};
use super::invocation::Invocation;
use super::link::{Linked, Linking, Objects, agreement, misfits};
use super::linux::{self, Linux, Needs};
use super::wants::Want;
use super::{Request, android, bare_metal, better_c, exported, host_folders, questions, windows};
use crate::base::{Error, Result, fixed_regex, process};
use crate::commands::prefix::Prefix;
use crate::commands::verify::image::Finding;
use crate::engine::Task;
use crate::machine::{Arch, System, Target};
use crate::runtime::platform::Runs;
use crate::runtime::recipe::glibc;
use crate::runtime::sysroot::{self, Existing, Extent, Instrumentation, MODULE_MANIFEST, Parts};
use crate::runtime::{Libc, Linkage, Runtime, Wish};

const UNWINDS: [&str; 5] =
    ["__aeabi_unwind_cpp_pr0", "__aeabi_unwind_cpp_pr1", "__gcc_personality_v0", "_Unwind_Resume", "_Unwind_Backtrace"];

/// A runtime that is ready for use.
pub struct Supplied<'a> {
    pub runtime: Runtime<'a>,
    pub existing: Option<Existing>,
    pub parts: Parts,
    /// The folder of the parts that we built.
    pub sysroot: PathBuf,
}

impl<'a> Request<'a> {
    pub(super) fn serve_with_runtime(
        &'a self,
        mut call: Call<'a>,
        target: Target,
        mut parts: Parts,
        files: &[PathBuf],
    ) -> Result<u8> {
        let Self { store, compiler, recipe, invocation, .. } = self;
        let mut objects = Objects::read(store, compiler, &self.allowed, files)?;

        // Choose the runtime.
        let target = recipe.adopt(self.choose_target(&mut call, target, parts, &mut objects)?);
        if matches!(target.system, System::Android | System::Windows) && invocation.links() {
            // A link with `-nostdlib` still names the system's libraries.
            parts.c = Extent::Libraries;
        }
        let lacking;
        (parts.instrumentation, lacking) = self.instrumentation(&target, files)?;
        if parts.instrumentation != Instrumentation::default() {
            parts.c = parts.c.max(Extent::Headers);
        }
        if target.platform().runs == Runs::AsProcess {
            linux::add_parts(invocation, &mut parts);
        }
        let (runtime_target, mut options) = recipe.runtime_for(&target, &parts)?;
        options.threads &= !self.wants.has(Want::NoThreadLocals) || self.wants.has(Want::OwnThreadLocals);
        let sources = recipe.sources(store, compiler, &target, options.libc_name(), self.settings.offline)?;
        let runtime = Runtime { store, compiler, sources: &sources, target: runtime_target, options: &options };
        windows::check_request(invocation, &target, &runtime)?;
        let existing = if parts == Parts::default() { None } else { Existing::of(&runtime)? };
        let names_host_libraries = host_folders::search_last(&mut call, self.args, existing.as_ref());
        if parts.c == Extent::Libraries {
            self.check_c_library(&runtime, existing.as_ref(), &target)?;
        }
        self.prepare_link(&mut call, &runtime, existing.as_ref(), &target, files)?;
        if parts == Parts::default() {
            return self.finish_without_ours(&call, &target, None, &mut objects);
        }

        // Obtain it.
        let _copies = better_c::prepare_link(&mut call, &objects, &runtime, &self.settings)?;
        self.add_libraries(&mut parts, (&runtime, existing.as_ref()), &target, &objects);
        if target.system.has_os() {
            linux::check_request(invocation, &parts)?;
            // On bare metal the program may have the missing functions itself.
            lacking.clone().map_or(Ok(()), Err)?;
        }
        let (sysroot, demand) = self.obtain(&mut call, &runtime, &target, parts)?;
        let mut call = call.with_demand(demand.as_ref());
        let supplied = Supplied { runtime, existing, parts, sysroot };

        // Complete the command. For Linux, each attempt to run it adds the runtime's flags.
        if names_host_libraries {
            call.before.extend(supplied.library_folders().iter().flat_map(|folder| ["-L".into(), folder.into()]));
        }
        if target.platform().is_firmware() {
            bare_metal::complete(&mut call, invocation, &supplied)?;
            bare_metal::prepare_instrumented(&mut call, &supplied);
        }

        // Run it.
        match self.checks_link() {
            true => self.finish_link(call, &supplied, &target, &mut objects, lacking),
            false => self.finish_other(call, &supplied, Needs::of(&objects)),
        }
    }

    /// Adds what the objects agree on to the target and the call, and refuses objects that still do not fit.
    fn choose_target(&self, call: &mut Call, named: Target, parts: Parts, objects: &mut Objects) -> Result<Target> {
        let (target, agreed_flags) = self.suited(named, objects)?;
        call.after.extend(agreed_flags.iter().chain(&target.added_flags).map(OsString::from));
        misfits::check_loose(objects, &target, parts.cxx == Extent::Libraries)?;
        Ok(target)
    }

    /// Adds what a link for Android or firmware needs even without our libraries.
    fn prepare_link(
        &self,
        call: &mut Call,
        runtime: &Runtime,
        existing: Option<&Existing>,
        target: &Target,
        files: &[PathBuf],
    ) -> Result<()> {
        if !self.invocation.links() {
            return Ok(());
        }
        if let Some(ndk) = existing.and_then(|existing| existing.ndk.as_ref()) {
            android::prepare_link(call, &self.invocation, files, runtime, ndk, &self.settings)?;
        }
        if target.platform().is_firmware() {
            bare_metal::choose_linker(call, &self.invocation, runtime);
        }
        Ok(())
    }

    /// `lacking` replaces the linker's error if the link fails for want of compiler-rt's symbols.
    fn finish_link(
        &self,
        mut call: Call,
        supplied: &Supplied,
        target: &Target,
        objects: &mut Objects,
        lacking: Option<Error>,
    ) -> Result<u8> {
        let link = self.link(target, supplied.folders(), Some(&supplied.sysroot));
        let link = Linking { has_our_cxx: supplied.has_our_cxx(), ..link };
        let prefix = self.export.as_deref().map(Prefix::of).filter(|_| target.system.has_os());
        // GNU ld looks for a shared library's own libraries in no `-L` folder.
        for folder in prefix.iter().filter(|_| target.system.is_linux()).flat_map(Prefix::shared_library_folders) {
            call.after.extend(["-Xlinker".into(), "-rpath-link".into(), "-Xlinker".into(), folder.into()]);
        }
        let (call, linked) = if target.system == System::Windows {
            self.link_for_windows(&link, call, supplied)?
        } else if target.system.has_os() {
            Linux { supplied, invocation: &self.invocation }.link(&link, &call, Needs::of(objects))?
        } else {
            link.run_with_layout(&call, if lacking.is_some() { Stderr::Held } else { Stderr::Shown })?
        };
        if let Some(want) = self.want_of_thread_locals(&supplied.runtime, &linked) {
            return Err(self.wants.add(want));
        }
        if let Some(lacking) = lacking.filter(|_| linked.exit_code != 0 && misses_instrumentation(&linked.stderr)) {
            return Err(lacking);
        }
        let exit_code = link.finish(&call, linked, objects)?;
        if exit_code == 0 && supplied.runtime.options.debug {
            self.point_at_source(link.output(), supplied);
        }
        if let Some(prefix) = prefix.filter(|_| exit_code == 0 && !self.invocation.is_shared()) {
            prefix.remember_for(self.store, link.output())?;
        }
        Ok(exit_code)
    }

    /// picolibc keeps its state in thread-locals, which firmware for GCC's newlib does not set up.
    fn want_of_thread_locals(&self, runtime: &Runtime, linked: &Linked) -> Option<Want> {
        let are_unattended = linked.image.finding == Some(Finding::UnattendedThreadLocals);
        // A variant's runtime is the one that its manifest describes.
        if runtime.options.libc != Libc::Picolibc
            || self.recipe.variant.is_some()
            || self.wants.has(Want::OwnThreadLocals)
        {
            return None;
        }
        if !self.wants.has(Want::NoThreadLocals) {
            return (are_unattended && runtime.options.threads).then_some(Want::NoThreadLocals);
        }
        let needs_them = || fixed_regex::bytes(r"__aeabi_read_tp|\bTLS\b").is_match(&linked.stderr);
        (are_unattended || (linked.exit_code != 0 && needs_them())).then_some(Want::OwnThreadLocals)
    }

    /// For a compile, or a question about the runtime's files.
    fn finish_other(&self, mut call: Call, supplied: &Supplied, needs: Needs) -> Result<u8> {
        let mut on_demand = Vec::new();
        if supplied.runtime.target.system == System::Windows {
            if self.compile_only_resources(supplied)? {
                return Ok(0);
            }
            on_demand = self.prepare_other_for_windows(&mut call, supplied)?;
        } else if supplied.runtime.target.system.has_os() {
            call = Linux { supplied, invocation: &self.invocation }.complete(&call, needs)?;
        }
        let existing = supplied.existing.as_ref();
        let folders = || [supplied.library_folders(), on_demand.clone()].concat();
        if self.invocation.asks_for_module_manifest()
            && let Some(path) = folders().iter().map(|folder| folder.join(MODULE_MANIFEST)).find(|path| path.is_file())
        {
            return questions::print_line(&path.to_string_lossy());
        }
        match self.invocation.query() {
            Some("sysroot") => {
                questions::print_line(&existing.map_or(&supplied.sysroot, |existing| &existing.root).to_string_lossy())
            }
            Some(query) if query == "search-dirs" || query.starts_with("file-name=") => {
                let is_hosts = |folder: &Path| host_folders::is_hosts(folder, existing);
                questions::about_files(&call, query, &folders(), is_hosts)
            }
            _ => {
                self.store.keep_through_exec();
                call.exec_unless_on_trial()
            }
        }
    }

    /// Adds the unwinder to a link that needs it, and leaves libc++experimental out of one that cannot.
    fn add_libraries(
        &self,
        parts: &mut Parts,
        (runtime, existing): (&Runtime, Option<&Existing>),
        target: &Target,
        objects: &Objects,
    ) {
        let invocation = &self.invocation;
        parts.skips_experimental = parts.cxx == Extent::Libraries && invocation.links_nothing_experimental();
        if !invocation.links() || !invocation.has_default_libraries() {
            return;
        }
        let unwinds = || {
            invocation.compiles_unwind_tables(target.code.arch == Arch::Arm)
                || (parts.instrumentation.needs_loader() && target.system.has_os())
                || runtime.options.libc == Libc::Glibc
                || objects.all().any(|object| object.refers_to(&UNWINDS))
        };
        parts.unwinder |= parts.cxx < Extent::Libraries && unwinds() && !existing.is_some_and(Existing::is_complete);
    }

    /// For a C library that comes built.
    fn check_c_library(&self, runtime: &Runtime, existing: Option<&Existing>, target: &Target) -> Result<()> {
        // On the other architectures it runs on every CPU.
        let may_not_fit = target.code.arch == Arch::Arm || target.code.arch.is_riscv();
        let root = |task: Arc<Task>| {
            // An export's compilers need no store.
            let copy = self.export.as_deref().map(|folder| exported::glibc_for(folder, runtime)).transpose()?;
            copy.flatten().map_or_else(|| self.engine().build(&task), Ok)
        };
        let pinned = glibc::task(runtime)?.filter(|_| may_not_fit).map(root).transpose()?;
        let pinned = pinned.and_then(|root| Existing::at(root, &target.code));
        let Some(library) = existing.or(pinned.as_ref()) else { return Ok(()) };
        // Flags that name no chip leave it to the C library to say what the chip has.
        let may_use_more = !agreement::names_chip(&self.flags) || self.allowed.covers_file(&library.root);
        library.check_fit(runtime, target, may_use_more)
    }
}

impl Supplied<'_> {
    /// Whether the link has the libc++ that we build, which is an archive.
    pub fn has_our_cxx(&self) -> bool {
        self.parts.cxx == Extent::Libraries && !self.existing.as_ref().is_some_and(Existing::is_complete)
    }

    /// Gives the call the runtime's link line.
    pub fn add_to(&self, call: &mut Call, invocation: &Invocation, linkage: Linkage) -> Result<()> {
        let omits_libraries = !invocation.links() || !invocation.has_default_libraries();
        let wish = Wish {
            linkage,
            is_shared: invocation.is_shared(),
            has_cxx: self.parts.cxx == Extent::Libraries,
            unwinds: self.parts.unwinder && self.parts.cxx < Extent::Libraries && !omits_libraries,
            has_board: invocation.wants_board(),
            omits_libraries,
            instrumentation: self.parts.instrumentation,
        };
        (call.link, call.sysroot) = (self.runtime.link(&self.sysroot.to_string_lossy(), &wish)?, self.sysroot.clone());
        if self.parts.openmp == Extent::Libraries && !omits_libraries {
            // What libomp calls, after it for GNU ld. Clang expects a shared library, which would name these itself.
            call.link.libraries.push("-Wl,-lomp,--push-state,--as-needed,-lm,-ldl,-lrt,--pop-state".into());
        }
        if self.existing.is_some() && (self.parts.openmp > Extent::Nothing || self.parts.has_sanitizer_headers) {
            call.link.compile.push(format!("-idirafter{}/usr/include", self.sysroot.to_string_lossy()));
        }
        // Clang takes such an option for an input, and so would start a link.
        call.link.options.retain(|option| invocation.links() || !option.starts_with("-Wl,"));
        Ok(())
    }

    /// The folders in which the linker finds the runtime's libraries.
    fn library_folders(&self) -> Vec<PathBuf> {
        let of_existing = self.existing.iter().flat_map(|existing| match &existing.ndk {
            Some(ndk) => ndk.library_folders().to_vec(),
            None => {
                let of_root = sysroot::library_folders(&existing.root, &self.runtime.target.code);
                existing.gcc.iter().cloned().chain(of_root).collect()
            }
        });
        let own = self.sysroot.join(self.runtime.prefix()).join("lib");
        let is_targets = |folder: &PathBuf| folder.is_dir() && !host_folders::is_hosts(folder, self.existing.as_ref());
        [own].into_iter().chain(of_existing).filter(is_targets).collect()
    }

    /// The folders that hold all the runtime's files, and none of the user's.
    fn folders(&self) -> Vec<PathBuf> {
        let of_existing = self.existing.iter().flat_map(|existing| {
            let root = if existing.root == Path::new("/") { &existing.libraries } else { &existing.root };
            [root].into_iter().chain(&existing.gcc).chain(existing.ndk.as_ref().map(|ndk| &ndk.toolchain))
        });
        [&self.sysroot].into_iter().chain(of_existing).cloned().collect()
    }
}

/// Whether the linker missed symbols of compiler-rt's.
fn misses_instrumentation(stderr: &[u8]) -> bool {
    let pattern =
        "undefined (hidden )?symbol: (__([a-z]+san|llvm_profile|sanitizer|cfi|xray|memprof|safestack)_|llvm_gc)";
    fixed_regex::text(pattern).is_match(&process::text(stderr))
}
