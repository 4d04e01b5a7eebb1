//! Bitcode libraries for GPUs: libclc, or a tree of the user's in libclc's classic layout.

pub mod classic;

use std::path::PathBuf;
use std::sync::Arc;

use crate::compiler::Compiler;
use crate::engine::{self, Engine};
use crate::error::{Error, Result};
use crate::recipe::Task;
use crate::recipe::libclc::{self, Request};
use crate::source::{self, Project, Source, Sources, View};
use crate::store::{Store, tree};
use crate::target::gpu::{Gpu, Library};
use classic::Classic;

/// Makes the libraries of one source.
pub struct Supplier<'a> {
    store: &'a Store,
    compiler: &'a Compiler,
    view: View,
    /// The root, if the source has no CMake.
    classic: Option<PathBuf>,
    pub runtime_subnormal: bool,
}

pub enum Job {
    Upstream(Arc<Task>),
    Classic(Classic),
}

/// A library's files, each with its place in the installed tree.
pub struct Products {
    pub files: Vec<(PathBuf, String)>,
    _made: Option<engine::graph::Made>,
}

impl<'a> Supplier<'a> {
    /// A source of the user's own is fetched now, since its layout decides which targets there are.
    pub fn new(
        store: &'a Store,
        compiler: &'a Compiler,
        sources: &Sources,
        runtime_subnormal: bool,
        offline: bool,
    ) -> Result<Self> {
        let (view, classic) = match sources.0.get(&Project::Libclc) {
            Some(own) => {
                let view = View::new(store, own.clone(), &[])?;
                let root = view.folder(store, offline)?;
                (view, Some(root).filter(|root| !root.join("CMakeLists.txt").exists()))
            }
            None => (View::new(store, sources.get(Project::Llvm, compiler)?.part(source::LIBCLC), &[])?, None),
        };
        Ok(Self { store, compiler, view, classic, runtime_subnormal })
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.view.source
    }

    pub fn libraries(&self, gpu: &Gpu) -> Result<Vec<Library>> {
        let libraries = gpu.libraries(self.store, self.compiler, self.classic.is_some())?;
        if gpu.triple.is_spirv() && self.classic.is_some() {
            return Err(
                Error::bad_input("a classic tree gives bitcode, and no SPIR-V").hint("use `clspv--` or `clspv64--`")
            );
        }
        // LLVM 22's own SPIR-V back end runs out of memory on libclc.
        if gpu.triple.is_spirv() && self.compiler.tool("llvm-spirv").is_err() {
            return Err(Error::bad_input(format!(
                "LLVM {} has no `llvm-spirv`, which makes libclc's SPIR-V",
                self.compiler.version
            ))
            .hint("put the one for this version beside clang"));
        }
        Ok(libraries)
    }

    pub fn job(&self, library: &Library, flags: &[String]) -> Result<Job> {
        libclc::TOOLS.iter().try_for_each(|tool| self.compiler.tool(tool).map(drop))?;
        let request = Request { compiler: self.compiler, library, flags, runtime_subnormal: self.runtime_subnormal };
        if let Some(root) = &self.classic {
            return classic::describe(&request, root).map(Job::Classic);
        }
        let folder = if self.source().project == Project::Llvm { "libclc/" } else { "" };

        Ok(Job::Upstream(libclc::task(&request, &self.view, folder)))
    }

    /// What a kernel may include from, once the library has been built.
    pub fn include_folders(&self, library: &Library, job: &Job) -> Vec<PathBuf> {
        match &self.classic {
            Some(root) => classic::include_folders(root, &library.triple),
            None => job
                .task()
                .and_then(|task| engine::find(self.store, task))
                .map(|tree| tree.join("include"))
                .into_iter()
                .collect(),
        }
    }
}

impl Job {
    pub fn task(&self) -> Option<&Arc<Task>> {
        match self {
            Self::Upstream(task) => Some(task),
            Self::Classic(_) => None,
        }
    }

    pub fn run(&self, engine: &Engine) -> Result<Products> {
        match self {
            Self::Upstream(task) => {
                let root = engine.build(task)?;
                let files =
                    tree::files(&root)?.into_iter().map(|file| (root.join(&file), file.to_string_lossy().into_owned()));
                Ok(Products { files: files.collect(), _made: None })
            }
            Self::Classic(classic) => {
                let made = engine.make(&classic.graph)?;
                Ok(Products { files: made.files.clone(), _made: Some(made) })
            }
        }
    }
}

impl Products {
    /// The library or helper of this name.
    pub fn bitcode(&self, name: &str) -> Option<&PathBuf> {
        let place = format!("{}/{name}", libclc::FOLDER);
        self.files.iter().find(|(_, to)| *to == place).map(|(from, _)| from)
    }
}
