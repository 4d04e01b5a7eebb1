//! The folder of an export into which users install the target's libraries. crosskiln never writes a file there.

use std::path::{Path, PathBuf};

use object::{Object, ObjectSection};

use crate::base::{Result, tree};
use crate::machine::inspect::Mapped;
use crate::store::{self, Inputs, Store};

pub const FOLDER: &str = "prefix";
pub const HEADERS: &str = "include";
/// Where build systems put libraries.
pub const LIBRARIES: [&str; 2] = ["lib", "lib64"];
pub const DLLS: &str = "bin";
const CREATED: [&str; 2] = [HEADERS, "lib"];

pub struct Prefix(PathBuf);

impl Prefix {
    pub fn of(export: &Path) -> Self {
        Self(export.join(FOLDER))
    }

    /// CMake learns the compiler's folders only once, and passes over those that do not exist.
    pub fn create(&self) -> Result<()> {
        Ok(CREATED.iter().try_for_each(|name| fs_err::create_dir_all(self.0.join(name)))?)
    }

    /// Undoes `create`. A folder that holds anything stays.
    pub fn remove_empty_folders(&self) {
        for folder in CREATED.iter().map(|name| self.0.join(name)).chain([self.0.clone()]) {
            let _ = std::fs::remove_dir(folder);
        }
    }

    pub fn library_folders(&self) -> Vec<PathBuf> {
        LIBRARIES.iter().map(|name| self.0.join(name)).filter(|folder| folder.is_dir()).collect()
    }

    /// The flags that have clang search it. They go after the user's, as a project's own copy of a library comes first.
    pub fn search_flags(&self, has_headers: bool) -> Vec<String> {
        let headers = Some(self.0.join(HEADERS)).filter(|folder| has_headers && folder.is_dir());
        let headers = headers.map(|folder| format!("-isystem{}", folder.display()));
        headers
            .into_iter()
            .chain(self.library_folders().iter().map(|folder| format!("-L{}", folder.display())))
            .collect()
    }

    pub fn shared_library_folders(&self) -> Vec<PathBuf> {
        let is_shared = |name: String| name.contains(".so") || name.ends_with(".dll");
        let has_any = |folder: &PathBuf| tree::children(folder).iter().any(|file| is_shared(tree::name(file)));
        self.library_folders().into_iter().chain([self.0.join(DLLS)]).filter(has_any).collect()
    }

    /// Notes that a program was linked with this prefix. The program itself is not to name a folder of this machine.
    pub fn remember_for(&self, store: &Store, program: &Path) -> Result<()> {
        if self.shared_library_folders().is_empty() {
            return Ok(());
        }
        questions(program).iter().try_for_each(|question| store.remember(question, &self.0))
    }

    /// The prefix that a program was linked with.
    pub fn recall_for(store: &Store, program: &Path) -> Option<Self> {
        questions(program).iter().find_map(|question| store.recall(question)).map(Self)
    }
}

/// A program is known by its code, which stays the same when it is stripped or installed. Its path tells twins apart.
fn questions(program: &Path) -> Vec<Inputs> {
    let digest = || {
        let file = Mapped::open(program).ok()?;
        Some(store::digest(object::File::parse(file.bytes()).ok()?.section_by_name(".text")?.data().ok()?))
    };
    let Some((digest, path)) = digest().zip(program.canonicalize().ok()) else { return Vec::new() };
    let anywhere = Inputs::default().with("prefix of the code", digest);
    vec![anywhere.clone().with("path", path.display()), anywhere]
}
