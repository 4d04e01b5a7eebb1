//! Gets a command its sysroot, and builds no more of it than the command turns out to need.
//!
//! Headers that are not built yet are stood in for by a trap: a search folder in which clang reports each search as an
//! error, even one by `__has_include`. Libraries that are not built yet are stood in for by their outlines.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::call::{Call, Trap};
use super::lazy::{self, Demand};
use super::wants::Want;
use super::{Request, bare_metal, exported};
use crate::base::{Result, host};
use crate::engine::{self, Engine, Task};
use crate::machine::Target;
use crate::runtime::recipe::{kernel, startup};
use crate::runtime::sysroot::{self, Extent, Parts};
use crate::runtime::{Linker, Runtime};

impl<'a> Request<'a> {
    /// The sysroot: an export's copy, the store's, or a new one. With it comes what serves a link its members.
    pub(super) fn obtain(
        &'a self,
        call: &mut Call<'a>,
        runtime: &Runtime,
        target: &Target,
        parts: Parts,
    ) -> Result<(PathBuf, Option<Demand<'a>>)> {
        if target.platform().is_firmware() && self.invocation.wants_board() {
            startup::check_supported(runtime)?;
        }
        if target.platform().is_firmware() && parts.c == Extent::Libraries {
            bare_metal::headers::check(&self.linker_files(false), runtime.options.libc, &self.allowed)?;
        }
        if let Some(folder) = &self.export
            && let Some(sysroot) = exported::sysroot_for(folder, runtime, target, &parts)?
        {
            return Ok((sysroot, None));
        }
        let parts = Parts { skips_kernel_headers: self.invocation.query().is_none(), ..parts };
        let whole = sysroot::task(runtime, parts)?;
        let found = engine::find(self.store, &whole);
        if found.is_none()
            && parts.c < Extent::Libraries
            && parts.instrumentation == Default::default()
            && (parts.openmp, parts.has_sanitizer_headers) == (Extent::Nothing, false)
            && !runtime.options.libc.is_prebuilt()
            && self.tries_without(Want::Headers)
        {
            self.trap_all_headers(call, target, parts);
            return Ok((engine::place(self.store, &whole), None));
        }

        let libraries =
            Vec::from_iter(whole.dependencies.iter().map(|(_, task)| task).filter(|task| task.index().is_some()));
        let can_choose = !libraries.is_empty() && self.can_choose_members(runtime);
        let (sysroot, outlined) = match found {
            Some(sysroot) => (sysroot, Vec::new()),
            None if can_choose && self.tries_without(Want::WholeLibraries) => self.outline(call, &whole, &libraries)?,
            None => (self.build(call, &whole)?, Vec::new()),
        };
        let (openmp, has_sanitizer_headers) = (parts.openmp.min(Extent::Headers), parts.has_sanitizer_headers);
        let for_headers =
            Parts { skips_kernel_headers: true, openmp, has_sanitizer_headers, ..self.invocation.header_parts() };
        if for_headers.c == Extent::Headers {
            self.add_kernel_headers(call, runtime)?;
            if !libraries.is_empty() {
                self.name_headers_as_compiles_do(call, &sysroot, &*sysroot::task(runtime, for_headers)?)?;
            }
        }
        let libraries_folder = sysroot.join(runtime.prefix()).join("lib");
        let demand = can_choose.then(|| Demand::new(self, libraries_folder, &libraries, outlined)).flatten();
        if demand.is_some() {
            call.before.push(OsString::from_iter(["--ld-path=".as_ref(), lazy::hook(self.store)?.as_os_str()]));
        }
        Ok((sysroot, demand))
    }

    pub(super) fn engine(&self) -> Engine<'a> {
        Engine::new(self.store, self.compiler, self.settings.clone())
    }

    fn build(&self, call: &Call, task: &Task) -> Result<PathBuf> {
        if let Some(found) = engine::find(self.store, task) {
            return Ok(found);
        }
        if task.is_work() || task.dependencies.iter().any(|(_, layer)| engine::find(self.store, layer).is_none()) {
            call.check_arguments(self.compiler, self.args, &self.invocation)?;
        }
        self.engine().build(task)
    }

    /// A shared store is to get whole libraries.
    fn tries_without(&self, want: Want) -> bool {
        self.settings.is_lazy && !self.settings.pushes && !self.wants.has(want) && self.invocation.can_run_on_trial()
    }

    fn can_choose_members(&self, runtime: &Runtime) -> bool {
        self.checks_link()
            && runtime.options.linker == Linker::Lld
            && self.invocation.has_plain_link()
            && lazy::is_possible(self.store, self.compiler)
            && !self.wants.has(Want::PlainLink)
    }

    /// The sysroot with an outline for each library that no store has whole, and those libraries.
    fn outline(&self, call: &Call, whole: &Arc<Task>, libraries: &[&Arc<Task>]) -> Result<(PathBuf, Vec<Arc<Task>>)> {
        let may_be_outlined = |task: &Task| {
            let is_shared = task.index().is_some_and(|index| index.has_shared_library);
            !(is_shared && self.wants.has(Want::SharedLibrary)) && engine::find(self.store, task).is_none()
        };
        let with_outlines = || {
            let outlined = Vec::from_iter(libraries.iter().filter(|task| may_be_outlined(task)).copied().cloned());
            (whole.outlined(&|task| outlined.iter().any(|one| one.key == task.key)), outlined)
        };
        let (mut task, mut outlined) = with_outlines();
        if self.settings.remote.is_some() && engine::find(self.store, &task).is_none() {
            let engine = self.engine();
            outlined.iter().for_each(|library| drop(engine.find_or_pull(library)));
            (task, outlined) = with_outlines();
        }
        Ok((self.build(call, &task)?, outlined))
    }

    fn trap_all_headers(&'a self, call: &mut Call<'a>, target: &Target, parts: Parts) {
        let folder = host::folder_without_room_for_names();
        // Only in C for bare metal does clang search its own headers before the sysroot's.
        match target.system.has_os() || parts.cxx > Extent::Nothing {
            true => call.after.push(format!("-isystem{folder}").into()),
            false => call.before.push(format!("-idirafter{folder}").into()),
        }
        call.trap = Some(Trap { folder, want: Want::Headers, wants: &self.wants });
    }

    /// They have a search folder of their own, so that the other headers have the same paths with and without them.
    fn add_kernel_headers(&'a self, call: &mut Call<'a>, runtime: &Runtime) -> Result<()> {
        let Some(headers) = sysroot::kernel_headers(runtime)? else { return Ok(()) };
        let files = match (engine::find(self.store, &headers), &headers.trap) {
            (Some(files), _) => files,
            (None, Some(trap)) if self.tries_without(Want::KernelHeaders) => {
                let folder = trap.key.to_string();
                call.trap = Some(Trap { folder, want: Want::KernelHeaders, wants: &self.wants });
                self.build(call, trap)?
            }
            (None, _) => self.build(call, &headers)?,
        };
        call.before.push(OsString::from_iter(["-idirafter".as_ref(), files.join(kernel::INCLUDE).as_os_str()]));
        Ok(())
    }

    /// For a command that compiles and links. The path of its sysroot depends on which libraries are whole, and must
    /// reach neither `__FILE__` nor debug information.
    fn name_headers_as_compiles_do(&self, call: &mut Call, sysroot: &Path, headers: &Task) -> Result<()> {
        let place = match self.invocation.has_prefix("-g") {
            true => self.build(call, headers)?,
            false => engine::place(self.store, headers),
        };
        let map = ["-ffile-prefix-map=".as_ref(), sysroot.as_os_str(), "=".as_ref(), place.as_os_str()];
        call.before.extend(lazy::is_possible(self.store, self.compiler).then(|| OsString::from_iter(map)));
        Ok(())
    }
}
