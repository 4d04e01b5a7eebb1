//! What a build of the tools for another host needs: a runtime of ours, and CMake's settings for it.

use std::path::Path;
use std::sync::Arc;

use super::Host;
use crate::base::{Error, Result, tree};
use crate::clang::{Compiler, args};
use crate::engine::{Engine, Settings, Task};
use crate::machine::{Flags, System, Target};
use crate::runtime::sysroot::{self, Extent, Parts};
use crate::runtime::{Libc, Options, Runtime, Wish, recipe};
use crate::source::{Project, Sources, View};
use crate::store::Store;

const CONFIG: &str = "host.cfg";

/// A host, as the installed clang builds for it.
pub struct Cross {
    pub host: Host,
    target: Target,
    options: Options,
    sources: Sources,
}

impl Cross {
    pub fn new(store: &Store, compiler: &Compiler, host: &Host, settings: &Settings) -> Result<Self> {
        let target = Target::resolve(store, compiler, &Flags::of_words(&[format!("--target={host}")]))?;
        let options = Options { libc: Libc::usual(target.system, false), ..Options::default() };
        Ok(Self { host: host.clone(), target, options, sources: Sources::pinned(settings.offline) })
    }

    pub fn runtime<'r>(&'r self, store: &'r Store, compiler: &'r Compiler) -> Runtime<'r> {
        Runtime { store, compiler, sources: &self.sources, target: &self.target, options: &self.options }
    }

    pub fn sysroot(&self, store: &Store, compiler: &Compiler) -> Result<Arc<Task>> {
        let (c, cxx) = (Extent::Libraries, Extent::Libraries);
        sysroot::task(&self.runtime(store, compiler), Parts { c, cxx, serves_any_link: true, ..Parts::default() })
    }

    /// The sources that the runtime is built from. A glibc comes built.
    pub fn views(&self, runtime: &Runtime) -> Result<Vec<View>> {
        let view = |project| View::new(runtime.store, self.sources.get(runtime.store, project, runtime.compiler)?, &[]);
        [Project::Llvm].into_iter().chain(self.options.libc.project()).map(view).collect()
    }

    pub(super) fn fetch(&self, runtime: &Runtime, settings: &Settings) -> Result<()> {
        let engine = Engine::new(runtime.store, runtime.compiler, settings.clone());
        recipe::glibc::task(runtime)?.map(|task| engine.build(&task)).transpose()?;
        self.views(runtime)?.iter().try_for_each(|view| engine.source(view).map(drop))
    }

    /// Builds the runtime, and returns the CMake variables of a cross build whose files lie in `folder`.
    pub(super) fn prepare(
        &self,
        runtime: &Runtime,
        settings: &Settings,
        folder: &Path,
    ) -> Result<Vec<(String, String)>> {
        let Runtime { store, compiler, target, .. } = runtime;
        let sysroot = Engine::new(store, compiler, settings.clone()).build(&*self.sysroot(store, compiler)?)?;
        let sysroot = sysroot.to_string_lossy();
        let link = runtime.link(&sysroot, &Wish { has_cxx: true, unwinds: true, ..Wish::default() })?;
        let own = [format!("--target={}", target.triple()), format!("-ffile-prefix-map={sysroot}=runtime")];
        let config = String::from_iter(own.iter().chain(&link.for_config()).map(|word| args::config_line(word)));
        if !std::fs::read_to_string(folder.join(CONFIG)).is_ok_and(|before| before == config) {
            tree::write(&folder.join(CONFIG), config)?;
        }

        let tool = |name| Ok::<_, Error>(compiler.tool(name)?.to_string_lossy().into_owned());
        let (cc, cxx) = (compiler.clang.to_string_lossy().into_owned(), tool("clang++")?);
        let for_host = |program: &str| format!("{program};--config={}", folder.join(CONFIG).display());
        let mut variables = vec![
            ("CMAKE_SYSTEM_NAME", target.platform().cmake_name.to_owned()),
            ("CMAKE_SYSTEM_PROCESSOR", self.host.arch.name().into()),
            ("LLVM_HOST_TRIPLE", target.triple().into()),
            ("CMAKE_C_COMPILER", for_host(&cc)),
            ("CMAKE_ASM_COMPILER", for_host(&cc)),
            ("CMAKE_CXX_COMPILER", for_host(&cxx)),
            ("CMAKE_AR", tool("llvm-ar")?),
            ("CMAKE_RANLIB", tool("llvm-ranlib")?),
            ("CMAKE_STRIP", tool("llvm-strip")?),
            ("CMAKE_FIND_ROOT_PATH", sysroot.into_owned()),
            ("CMAKE_FIND_ROOT_PATH_MODE_PROGRAM", "NEVER".into()),
            ("CMAKE_FIND_ROOT_PATH_MODE_LIBRARY", "ONLY".into()),
            ("CMAKE_FIND_ROOT_PATH_MODE_INCLUDE", "ONLY".into()),
            ("CMAKE_FIND_ROOT_PATH_MODE_PACKAGE", "ONLY".into()),
            // For TableGen and the other programs that the build itself runs.
            (
                "CROSS_TOOLCHAIN_FLAGS_NATIVE",
                format!("-DCMAKE_C_COMPILER={cc};-DCMAKE_CXX_COMPILER={cxx};-DLLVM_USE_LINKER=lld"),
            ),
        ];
        variables.extend((target.system == System::Windows).then_some(("CMAKE_RC_COMPILER", tool("llvm-windres")?)));
        Ok(variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }
}
