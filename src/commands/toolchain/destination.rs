//! Where `build` writes: a tree of its own, or a system's folders, as packagers install into them.

use std::path::{Component, Path, PathBuf};

use clap::Args;

use crate::base::{Error, Result};
use crate::commands::user_files::{Inputs, Output};
use crate::runtime::recipe::libclc::FOLDER;
use crate::store::Store;

const DEFAULT_OUT: &str = "build";
const PKG_CONFIG: &str = "share/pkgconfig";

#[derive(Args, Debug, Clone, Default)]
pub struct Destination {
    /// Where the toolchain goes [default: build]
    #[arg(long, short, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Where the toolchain will be used. Without --out, it is installed there, below $DESTDIR if that is set.
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// The folder for GPU libraries [default: share/clc]
    #[arg(long, value_name = "DIR", alias = "libexecdir")]
    libdir: Option<PathBuf>,
    /// The folder for their headers [default: include]
    #[arg(long, value_name = "DIR")]
    includedir: Option<PathBuf>,
    /// The folder for libclc.pc [default: share/pkgconfig]
    #[arg(long, value_name = "DIR")]
    pkgconfigdir: Option<PathBuf>,
    /// A package is put together in scratch space, and brings its own choice of tools.
    #[arg(skip)]
    pub is_for_package: bool,
}

fn staged(path: &Path) -> PathBuf {
    match std::env::var_os("DESTDIR").filter(|root| !root.is_empty()) {
        Some(root) => Path::new(&root).join(path.strip_prefix("/").unwrap_or(path)),
        None => path.to_owned(),
    }
}

impl Destination {
    pub fn for_package(root: &Path) -> Self {
        Self { out: Some(root.to_owned()), is_for_package: true, ..Self::default() }
    }

    /// One of the options that only GPU libraries obey, if any was given.
    pub fn gpu_option(&self) -> Option<&'static str> {
        let options =
            [("--libdir", &self.libdir), ("--includedir", &self.includedir), ("--pkgconfigdir", &self.pkgconfigdir)];
        options.into_iter().find(|(_, value)| value.is_some()).map(|(name, _)| name)
    }

    pub fn is_installation(&self) -> bool {
        self.out.is_none() && self.prefix.is_some()
    }

    fn prefix(&self) -> Result<Option<PathBuf>> {
        Ok(self.prefix.as_ref().map(std::path::absolute).transpose()?)
    }

    pub fn root(&self) -> Result<PathBuf> {
        Ok(self.out.clone().or(self.prefix()?.as_deref().map(staged)).unwrap_or(DEFAULT_OUT.into()))
    }

    /// Two installations into one folder would each wait for the other.
    pub fn check_apart_from(&self, install_dir: &Path) -> Result<()> {
        let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path));
        if !self.is_installation() || real(&self.root()?)? != real(install_dir)? {
            return Ok(());
        }
        Err(Error::bad_input(format!("`--prefix` and `install_dir` both install into `{}`", install_dir.display()))
            .hint("leave out one of the two, or give them folders of their own"))
    }

    /// Refuses unusable folders before anything is built.
    pub fn open(&self, store: &Store, inputs: &Inputs) -> Result<Output> {
        ["include", FOLDER, PKG_CONFIG].into_iter().try_for_each(|folder| self.place_of(folder).map(drop))?;
        match self.root()? {
            root if self.is_for_package => Output::open_scratch(&root),
            root if self.is_installation() => Output::installation(store, &root, inputs),
            root => Output::open(&root, inputs),
        }
    }

    /// Where `--libdir` and its kin move `usual`: relative to the prefix, unless it lies outside.
    fn moved(&self, usual: &str) -> Result<PathBuf> {
        let moves = [(FOLDER, &self.libdir), ("include", &self.includedir), (PKG_CONFIG, &self.pkgconfigdir)];
        let apply = |(folder, to): (&str, &Option<PathBuf>)| {
            Some(to.as_ref()?.join(Path::new(usual).strip_prefix(folder).ok()?))
        };
        let path: PathBuf = moves.into_iter().find_map(apply).unwrap_or(usual.into()).components().collect();
        let within =
            self.prefix()?.and_then(|prefix| path.strip_prefix(prefix).ok().map(Path::to_owned)).unwrap_or(path);
        if within.components().any(|part| part == Component::ParentDir)
            || (within.is_absolute() && !self.is_installation())
        {
            return Err(Error::bad_input(format!("`{}` lies outside the output folder", within.display()))
                .hint("name a folder within it, or install with `--prefix` and without `--out`"));
        }
        Ok(within)
    }

    /// Where to write the file that is usually at `usual`: relative to the root, or absolute.
    pub fn place_of(&self, usual: &str) -> Result<PathBuf> {
        let path = self.moved(usual)?;
        Ok(if path.is_absolute() { std::path::absolute(staged(&path))? } else { path })
    }

    /// The folder as `libclc.pc` names it. Without a prefix it is relative to that file, so the tree can be moved.
    pub fn for_pkg_config(&self, usual: &str) -> Result<String> {
        let path = self.moved(usual)?;
        let escaped = |path: &Path| {
            let text = path.to_str().filter(|text| !text.contains(char::is_control) && !text.contains("${"));
            let text = text.ok_or_else(|| {
                Error::bad_input(format!("pkg-config cannot name the folder `{}`", path.display()))
                    .hint("choose a path in UTF-8 without `${`, tabs or line breaks")
            })?;
            let escape = |c: char| if " \\\"'#".contains(c) { format!("\\{c}") } else { c.to_string() };
            Ok::<String, Error>(text.chars().map(escape).collect())
        };
        Ok(match self.prefix()? {
            Some(prefix) => escaped(&prefix.join(path))?,
            None => {
                let depth = self.moved(PKG_CONFIG)?.components().filter(|part| *part != Component::CurDir).count();
                format!("${{pcfiledir}}/{}{}", "../".repeat(depth), escaped(&path)?)
            }
        })
    }
}
