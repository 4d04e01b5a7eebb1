//! Bitcode libraries for GPUs: libclc, or a tree of the user's in libclc's classic layout.

pub mod classic;

use std::path::PathBuf;
use std::sync::Arc;

use super::recipe::libclc::{self, Options, Request, additions};
use crate::base::{Error, Result, prose_list, tree};
use crate::clang::{BITCODE_TOOLS, Compiler};
use crate::engine::{self, Engine, Task};
use crate::machine::gpu::{Gpu, Library};
use crate::machine::inspect;
use crate::source::{self, Location, Project, Source, Sources, View};
use crate::store::Store;
use classic::Classic;

/// Makes the libraries of one source.
pub struct Supplier<'a> {
    store: &'a Store,
    compiler: &'a Compiler,
    view: View,
    /// The root, if the source has no CMake.
    classic: Option<PathBuf>,
    options: Options,
}

pub enum Job {
    Upstream(Arc<Task>),
    Classic(Box<Classic>),
}

/// The pinned releases of LLVM whose libclc the recipe suits.
const RELEASES: [&str; 2] = ["19.1.7", "22.1.8"];

/// A library's files, each with its place in the installed tree.
pub struct Products {
    pub files: Vec<(PathBuf, String)>,
    _made: Option<engine::Made>,
}

impl<'a> Supplier<'a> {
    /// A source of the user's own is fetched now, since its layout decides which targets there are.
    pub fn new(
        store: &'a Store,
        compiler: &'a Compiler,
        sources: &Sources,
        options: Options,
        offline: bool,
    ) -> Result<Self> {
        let (view, classic) = match sources.stated(Project::Libclc) {
            Some(own) => {
                let view = View::new(store, own.clone(), &[])?;
                let root = view.folder(store, offline)?;
                (view, Some(root).filter(|root| !root.join("CMakeLists.txt").exists()))
            }
            None => (View::new(store, sources.get(store, Project::Llvm, compiler)?.part(source::LIBCLC), &[])?, None),
        };
        if let Location::Pin { pin, .. } = view.source.location
            && pin.project == Project::Llvm
            && !RELEASES.contains(&pin.version)
        {
            return Err(Error::bad_input(format!("crosskiln cannot build the libclc of LLVM {}", pin.version))
                .detail(format!("it knows the build files and the faults of {}", prose_list(RELEASES)))
                .hint("set `CROSSKILN_LLVM` to the `bin` directory of one of those LLVMs"));
        }
        Ok(Self { store, compiler, view, classic, options })
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.view.source
    }

    pub fn libraries(&self, gpu: &Gpu) -> Result<Vec<Library>> {
        let libraries = gpu.libraries(self.store, self.compiler, self.classic.is_some())?;
        if gpu.triple.is_spirv() && self.classic.is_some() {
            let error = Error::bad_input("a classic tree gives bitcode, and no SPIR-V");
            return Err(error.hint("use `clspv--` or `clspv64--`"));
        }
        // LLVM 22's own SPIR-V back end runs out of memory on libclc.
        if gpu.triple.is_spirv() && self.compiler.tool("llvm-spirv").is_err() {
            let fact = format!("LLVM {} has no `llvm-spirv`, which makes libclc's SPIR-V", self.compiler.version);
            return Err(Error::bad_input(fact).hint("put the one for this version beside clang"));
        }
        Ok(libraries)
    }

    pub fn job(&self, library: &Library, flags: &[String], has_vendor_library: bool) -> Result<Job> {
        let Self { store, compiler, options, .. } = *self;
        BITCODE_TOOLS.iter().try_for_each(|tool| compiler.tool(tool).map(drop))?;
        let request = Request { store, compiler, library, flags, options, has_vendor_library };
        if let Some(root) = &self.classic {
            return classic::describe(&request, root).map(Box::new).map(Job::Classic);
        }
        let folder = if self.source().project == Project::Llvm { "libclc/" } else { "" };
        Ok(Job::Upstream(libclc::task(&request, &self.view, folder)?))
    }

    /// What a kernel may include from, once the library has been built.
    pub fn include_folders(&self, library: &Library, job: &Job) -> Vec<PathBuf> {
        if let Some(root) = &self.classic {
            return classic::include_folders(root, &library.triple);
        }
        let built = job.task().and_then(|task| engine::find(self.store, task));
        Vec::from_iter(built.map(|tree| tree.join("include")))
    }

    /// What tells the library where a kernel for HSA has its hidden arguments.
    pub fn version_module(&self, engine: &Engine, library: &Library, is_version_4: bool) -> Result<Option<PathBuf>> {
        if !self.options.fixes || !library.triple.is_hsa() {
            return Ok(None);
        }
        let task = additions::code_object_version(self.compiler, &library.triple, is_version_4);
        Ok(Some(engine.build(&task)?.join(additions::VERSION_MODULE)))
    }

    /// The header that a kernel needs in place of clang's, if the library has built-ins under other names than clang's.
    pub fn own_declarations(&self, engine: &Engine, library: &Library, products: &Products) -> Result<Option<PathBuf>> {
        let (Some(root), Some(bitcode)) = (&self.classic, products.bitcode(&library.file_name())) else {
            return Ok(None);
        };
        let has_header = |folder: &PathBuf| folder.join(classic::HEADER).is_file();
        if !classic::include_folders(root, &library.triple).iter().any(has_header) {
            return Ok(None);
        }
        let defined = inspect::gpu::symbols(self.compiler, bitcode)?.defined;
        if !classic::PLAIN_NAMES.iter().any(|name| defined.contains(*name)) {
            return Ok(None);
        }
        // The tree's header has no guard. After `#import`, a kernel's own `#include` of it does nothing.
        let (name, text) = ("kernel.h", format!("#pragma clang system_header\n#import <{}>\n", classic::HEADER));
        let task = Task::merge("kernel header", String::new(), Vec::new(), vec![(name.into(), text)]);
        Ok(Some(engine.build(&task)?.join(name)))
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
