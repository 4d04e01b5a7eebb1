//! Finds a dynamic program's loader and shared libraries.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::{Error, Result};
use crate::commands::prefix::Prefix;
use crate::commands::runner::Run;
use crate::engine;
use crate::machine::Code;
use crate::machine::inspect::{Mapped, Program};
use crate::runtime::sysroot;
use crate::store::{Bucket, Store};

const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

/// A static program has none.
#[derive(Default)]
pub struct Libraries {
    /// The folder that stands for `/`.
    pub root: Option<PathBuf>,
    /// The user's folders, which come before the root's.
    folders: Vec<PathBuf>,
    /// Whether the host's own glibc may take the root's place in a native run.
    suits_host: bool,
}

impl Libraries {
    pub fn of(store: &Store, program: &Program, run: &Run) -> Result<Self> {
        let Some(loader) = &program.loader else { return Ok(Self::default()) };
        let mut folders = run.library_path.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
        if folders.is_empty() {
            folders.extend(Prefix::recall_for(store, &run.program).iter().flat_map(Prefix::library_folders));
        }
        let root = loader_root(store, program, loader, run)?;
        let names_version = program.note.as_ref().is_some_and(|note| note.glibc.is_some());
        let suits_host = run.sysroot.is_none() && !names_version && host_has_glibc_for(program, &run.program);
        Ok(Self { root: Some(root), folders, suits_host })
    }

    /// With a `.` in its path, so that its name as a library differs from that in `/proc/self/exe`.
    pub fn loader(&self, program: &Program) -> Option<PathBuf> {
        Some(below(&self.root.as_ref()?.join("."), program.loader.as_ref()?))
    }

    /// The loader, if a native run starts that in the program's place.
    pub fn native_loader(&self, program: &Program) -> Option<PathBuf> {
        self.loader(program).filter(|_| self.root.as_deref() != Some(Path::new("/")) && !self.suits_host)
    }

    /// `option` is for the loader.
    pub fn native_command(&self, program: &Program, path: &Path, option: Option<&str>) -> Command {
        let Some((loader, root)) = self.native_loader(program).zip(self.root.as_ref()) else {
            let mut command = Command::new(path);
            self.add_to_environment(&mut command);
            return command;
        };
        // In an option, the folders do not reach the host's programs that this one starts.
        let of_root = sysroot::library_folders(root, &program.code);
        let mut command = Command::new(loader);
        command.args(option);
        command.arg("--library-path").arg(search_path(self.folders.iter().chain(&of_root))).arg(path);
        // glibc would load the host's converters, which need the host's glibc.
        let converters = of_root.iter().map(|folder| folder.join("gconv")).find(|folder| folder.is_dir());
        command.envs(converters.filter(|_| std::env::var_os("GCONV_PATH").is_none()).map(|it| ("GCONV_PATH", it)));
        command
    }

    pub fn add_to_environment(&self, command: &mut Command) {
        if !self.folders.is_empty() {
            command.env(SEARCH_PATH, search_path(&self.folders));
        }
    }
}

/// The folders, after those of the environment.
fn search_path<'a>(folders: impl IntoIterator<Item = &'a PathBuf>) -> OsString {
    let mut path = std::env::var_os(SEARCH_PATH).unwrap_or_default();
    for folder in folders {
        path.push(if path.is_empty() { "" } else { ":" });
        path.push(folder);
    }
    path
}

fn host_has_glibc_for(program: &Program, path: &Path) -> bool {
    let check = || {
        let (needed, _) = Mapped::open(path).ok()?.loading("").ok()??.needed_glibc()?;
        glibc_has(Path::new("/"), &program.code, &needed.to_string())
    };
    super::is_native(&program.code)
        && program.loader.as_ref().is_some_and(|it| Path::new(it).is_file())
        && check() == Some(true)
}

/// Whether the glibc below `root` has symbols of this version. `None` if there is no glibc.
pub fn glibc_has(root: &Path, code: &Code, version: &str) -> Option<bool> {
    let folders = sysroot::library_folders(root, code);
    let libc = folders.iter().find_map(|folder| Mapped::open(&folder.join("libc.so.6")).ok())?;
    Some(memchr::memmem::find(libc.bytes(), format!("GLIBC_{version}\0").as_bytes()).is_some())
}

fn below(root: &Path, absolute: &str) -> PathBuf {
    root.join(absolute.trim_start_matches('/'))
}

/// The folder that stands for `/`: the named one, that of the program's own C library, or any that has its loader.
fn loader_root(store: &Store, program: &Program, loader: &str, run: &Run) -> Result<PathBuf> {
    let has_loader = |root: &PathBuf| below(root, loader).is_file();
    if let Some(named) = &run.sysroot {
        return Some(std::path::absolute(named)?).filter(has_loader).ok_or_else(|| {
            Error::bad_input(format!("`{}` has no `{loader}`, the program's loader", named.display()))
                .hint("name the sysroot that it was linked against; its links must be relative")
        });
    }
    if loader.starts_with("/system/bin/linker") {
        return Err(Error::failed("the program needs Android's loader, which no NDK has").hint(
            "run it on a device, link it with `-static`, or name a copy of a device's files with `--sysroot DIR`",
        ));
    }
    let own = program.note.as_ref().and_then(|note| note.libc.as_ref());
    let own = own.and_then(|key| [Bucket::Components, Bucket::Sources].into_iter().find_map(|it| store.find(it, key)));
    let tree_of = |entry: PathBuf| entry.join(engine::TREE);
    let others = || store.entries(Bucket::Components).into_iter().map(|(entry, _)| tree_of(entry)).find(has_loader);
    let likely = own.map(tree_of).into_iter().chain(sysroot::installed_roots(&program.code)).find(has_loader);
    likely.or_else(others).ok_or_else(|| {
        Error::failed(format!("cannot find `{loader}`, the program's loader"))
            .hint("name the sysroot that it was linked against with `--sysroot DIR`")
    })
}
