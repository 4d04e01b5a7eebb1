//! Turns a component and a target into tasks. A recipe describes work and runs none.
//!
//! Upstream's own build system decides what to compile, so any revision and any patch works. Each component is two
//! tasks: configuring, which is all that its headers need, and compiling.

pub mod better_c;
pub mod builtins;
mod cmake;
pub mod druntime;
mod fix;
mod flag_files;
pub mod graph;
pub mod instrumentation;
pub mod kernel;
mod libc_fixes;
pub mod libclc;
pub mod libcxx;
mod linker;
pub mod linux_start;
pub mod musl;
pub mod newlib;
mod options;
pub mod picolibc;
mod scripts;
pub mod startup;
mod task;
pub mod tls_bounds;

use std::sync::Arc;

use crate::compiler::Compiler;
use crate::error::Result;
use crate::process::{self, words};
use crate::source::{Location, Project, Sources, View};
use crate::store::{self, Inputs, Store};
use crate::target::Target;
pub use fix::{Edit, Fix};
pub use linker::Linker;
pub(crate) use options::display_as_spelt;
pub use options::{Extra, Libc, Optimize, Options, Printf};
pub use task::{
    BuildSystem, CLANG, CONFIGURED, CommonHeaders, Configure, Install, LLVM, Make, Plan, Rule, Share, Source, Step,
    Task, WORK, Work,
};

/// Stands for the target's flags in a recipe's text. They enter the key as the compiler understood them, not as spelt.
const TARGET_FLAGS: &str = "@TARGET_FLAGS@";

/// One runtime to build: for which target, with which options, from which sources.
pub struct Runtime<'a> {
    pub store: &'a Store,
    pub compiler: &'a Compiler,
    pub sources: &'a Sources,
    pub target: &'a Target,
    pub options: &'a Options,
}

impl Runtime<'_> {
    pub fn source(&self, project: Project, folders: &'static [&'static str], mut fixes: Vec<Fix>) -> Result<Source> {
        let view = View::new(self.store, self.sources.get(project, self.compiler)?, folders)?;
        view.try_patches_beside(self.store)?;
        if !matches!(view.source.location, Location::Pin { .. }) {
            libc_fixes::add_signs_for_own_source(&mut fixes);
        }
        let is_quiet = view.is_unpatched_pin() && !self.options.mention_warnings();
        Ok(Source { is_quiet, ..Source::new(view, fixes) })
    }

    /// Where a sysroot has `include` and `lib`: empty, or a folder and a slash.
    pub fn prefix(&self) -> &'static str {
        if self.target.system.is_linux() { "usr/" } else { "" }
    }

    /// The flags for a component, with the target's as one placeholder.
    fn flags(&self, extra: &Extra) -> Vec<String> {
        let mut flags = words([TARGET_FLAGS, "-Qunused-arguments", "-ffunction-sections", "-fdata-sections"]);
        // Also without `debug`, since the user's own flags may hold `-g`.
        flags.push("-ffile-compilation-dir=.".into());
        flags.extend(self.options.debug.then(|| "-g".to_owned()));
        flags.extend([&self.options.cflags, &extra.cflags].into_iter().flat_map(|own| flag_files::plain_words(own)));
        flags
    }

    fn inputs(&self) -> Inputs {
        let inputs = Inputs::default().with("compiler", &self.compiler.identity);
        self.target
            .add_to(inputs)
            .with("optimisation", self.options.optimize.flag())
            .with("debug info", self.options.debug)
    }

    /// The task that runs upstream's configure. `settings` name the options that went into it, to explain a rebuild.
    fn configure(
        &self,
        name: &str,
        settings: Inputs,
        source: Source,
        mut dependencies: Vec<(&'static str, Arc<Task>)>,
        mut configure: Configure,
    ) -> Arc<Task> {
        let recipe = store::digest_of(&(&configure.system, &configure.args, &configure.files, configure.renames));
        configure.prefix = self.prefix();
        let inputs = self.inputs().with_all(settings).with("build options", recipe);

        let target_flags = self.target.library_flags();
        let flags = flag_files::plain_words(&target_flags);
        let (placeholder, spelt) = if matches!(configure.system, BuildSystem::Meson) {
            let strings: Vec<String> = flags.iter().map(|flag| picolibc::meson_string(flag)).collect();
            (picolibc::meson_string(TARGET_FLAGS), strings.join(", "))
        } else {
            (TARGET_FLAGS.to_owned(), process::shell_join(&flags))
        };
        let texts = configure.args.iter_mut().chain(configure.files.iter_mut().map(|(_, text)| text));
        for text in texts {
            *text = text.replace(&placeholder, &spelt);
        }
        let of_components = self.options.extras().map(|extra| &extra.cflags[..]);
        let lists = [&of_components[..], &[&self.options.cflags, &target_flags]].concat();
        let texts = Vec::from_iter(configure.args.iter().chain(configure.files.iter().map(|(_, text)| text)));
        dependencies.extend(flag_files::dependency(&lists, &texts));
        let name = format!("{name} configuration");
        Task::new(&name, self.target.label(), inputs, Some(source), dependencies, Work::Configure(configure))
    }
}

impl Extra {
    fn settings(&self, common: &Options) -> Inputs {
        Inputs::default()
            .with("extra options", process::shell_join(&self.options))
            .with("extra flags", process::shell_join(common.cflags.iter().chain(&self.cflags)))
    }
}

impl Options {
    fn extras(&self) -> [&Extra; 3] {
        [&self.builtins, &self.c_library, &self.cxx_library]
    }

    /// Such as `-Wshadow`, `-pedantic-errors`, `-DLIBCXX_ENABLE_WERROR=ON` or `-Dwarning_level=3`.
    fn mention_warnings(&self) -> bool {
        let extras = self.extras();
        let mut all =
            self.cflags.iter().chain(extras.iter().flat_map(|extra| extra.cflags.iter().chain(&extra.options)));
        all.any(|word| {
            word.contains("-W") || ["error", "warn", "pedantic"].iter().any(|part| word.to_lowercase().contains(part))
        })
    }

    fn libc_settings(&self) -> Inputs {
        self.c_library
            .settings(self)
            .with("printf", self.printf)
            .with("threads", self.threads)
            .with("locks", self.locks)
    }
}
