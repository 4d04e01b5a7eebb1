//! The libraries that a target needs: how each is built, how they join into a sysroot, and how programs link with them.

pub mod gpu;
pub mod layers;
pub mod ldc;
mod libc_name;
mod link;
mod options;
pub mod platform;
pub mod recipe;
pub mod sources;
pub mod sysroot;

use std::sync::Arc;

use crate::base::{Result, shell_join, words};
use crate::clang::Compiler;
use crate::clang::reads::Named;
use crate::engine::{Configure, Dependencies, Fix, Index, Plan, Source, TARGET_FLAGS, Task, Work};
use crate::machine::{System, Target};
use crate::source::{Project, Sources, View};
use crate::store::{Inputs, Store};
pub use ldc::Ldc;
pub use libc_name::LibcName;
pub use link::{Link, Linkage, Linker, Wish, gnu_ld_name};
pub use options::{Extra, Family, Libc, Optimize, Options, Printf};
use recipe::flag_files;

/// One runtime to build: for which target, with which options, from which sources.
pub struct Runtime<'a> {
    pub store: &'a Store,
    pub compiler: &'a Compiler,
    pub sources: &'a Sources,
    pub target: &'a Target,
    pub options: &'a Options,
}

impl Runtime<'_> {
    pub fn source(&self, project: Project, folders: &'static [&'static str], fixes: Vec<Fix>) -> Result<Source> {
        let name = self.options.libc_name().source(project);
        let view = View::new(self.store, self.sources.get(self.store, name, self.compiler)?, folders)?;
        view.try_patches_beside(self.store)?;
        let is_quiet = view.is_unpatched_pin() && !self.options.mention_warnings();
        Ok(Source { is_quiet, ..Source::new(view, fixes) })
    }

    /// The source with its index, unless `extra` or the flags may make it define symbols that the index lacks.
    fn indexed(&self, source: Source, index: &'static Index, extra: &Extra) -> Source {
        let may_set_macros = |flag: &String| flag == "-Xclang" || flag.starts_with("--config");
        let is_usual = [&self.options.cflags, &extra.cflags, &extra.options].iter().all(|words| words.is_empty())
            && !self.target.library_flags().iter().any(may_set_macros);
        // The indexes are made from ELF objects, and only lld's ELF linker can be given other archives.
        let is_covered = self.target.system != System::Windows && index.covers(&source.view);
        Source { index: (is_usual && is_covered).then_some(index), ..source }
    }

    pub fn prefix(&self) -> &'static str {
        self.target.platform().prefix
    }

    /// `root` is the folder that holds what we built.
    pub fn link(&self, root: &str, wish: &Wish) -> Result<Link> {
        (self.target.platform().link)(self, root, wish)
    }

    /// The flags for a component, with the target's as one placeholder.
    fn flags(&self, extra: &Extra) -> Vec<String> {
        let mut flags = words([TARGET_FLAGS, "-Qunused-arguments", "-ffunction-sections", "-fdata-sections"]);
        flags.extend(self.debug_flags());
        flags.extend([&self.options.cflags, &extra.cflags].into_iter().flat_map(|own| flag_files::plain_words(own)));
        flags
    }

    /// Frame information is always there, so that a backtrace leads out of the libraries.
    fn debug_flags(&self) -> Vec<String> {
        // The folder is set also without `debug`, since the user's own flags may hold `-g`.
        let folder = if self.options.debug { sources::placeholder() } else { ".".into() };
        let mut flags = words(["-fforce-dwarf-frame", &format!("-ffile-compilation-dir={folder}")]);
        flags.extend(self.options.debug.then(|| "-g".to_owned()));
        flags
    }

    /// A task for this target. `flags` are the user's that went into `work`, and `inputs` name other options that did.
    fn task(
        &self,
        name: &str,
        (inputs, flags): (Inputs, &[String]),
        source: Option<Source>,
        dependencies: Dependencies,
        work: Work,
    ) -> Result<Arc<Task>> {
        let target_flags = self.target.library_flags();
        let named = Named::by(self.store, None, &[&target_flags, flags].concat())?;
        let inputs = (self.target.add_to(named.add_to(inputs)).with("compiler", &self.compiler.identity))
            .with("optimisation", self.options.optimize.flag())
            .with("debug info", self.options.debug);
        let mut task = Task { named, ..Task::new(name, self.target.label(), inputs, source, dependencies, work) };
        task.work.spell_target(&target_flags, &flag_files::plain_words(&target_flags));
        Ok(Arc::new(task))
    }

    /// The task that writes `files` into `build`, and runs commands of our own on them.
    fn own_task(
        &self,
        name: &str,
        dependencies: Dependencies,
        files: Vec<(String, String)>,
        plan: Plan,
    ) -> Result<Arc<Task>> {
        self.task(name, (Inputs::default(), &[]), None, dependencies, Work::Run { files, plan })
    }

    /// The task that runs upstream's configure. `extra` went into it, and `settings` name the other options that did.
    fn configure(
        &self,
        name: &str,
        (extra, settings): (&Extra, Inputs),
        source: Source,
        mut dependencies: Dependencies,
        configure: Configure,
    ) -> Result<Arc<Task>> {
        let cflags = [&self.options.cflags[..], &extra.cflags].concat();
        let target_flags = self.target.library_flags();
        dependencies.extend(flag_files::dependency(&[&target_flags, &self.options.cflags, &extra.cflags]));
        let settings = settings.with("extra options", shell_join(&extra.options));
        let settings = settings.with("extra flags", shell_join(&cflags));
        // An option may hold flags, as `CFLAGS=-include FILE` does.
        let values = extra.options.iter().filter_map(|option| shlex::split(option.split_once('=')?.1)).flatten();
        let flags = [cflags, extra.options.clone(), values.collect()].concat();
        let work = Work::Configure(Configure { prefix: self.prefix(), ..configure });
        self.task(&format!("{name} configuration"), (settings, &flags), Some(source), dependencies, work)
    }
}

impl Options {
    /// Whether a flag or an option is about warnings, like `-Wshadow`, `-pedantic-errors` or `-Dwarning_level=3`.
    fn mention_warnings(&self) -> bool {
        let extras = [&self.builtins, &self.c_library, &self.cxx_library, &self.for_sanitizers];
        let mut all =
            self.cflags.iter().chain(extras.iter().flat_map(|extra| extra.cflags.iter().chain(&extra.options)));
        all.any(|word| {
            word.contains("-W") || ["error", "warn", "pedantic"].iter().any(|part| word.to_lowercase().contains(part))
        })
    }

    fn libc_settings(&self) -> (&Extra, Inputs) {
        let settings = Inputs::default().with("printf", self.printf).with("threads", self.threads);
        (&self.c_library, settings.with("locks", self.locks))
    }
}
