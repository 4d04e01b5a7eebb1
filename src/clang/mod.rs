//! The clang in use: where it is, what identifies it, and how it reads a command line.

pub mod args;
pub mod reads;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, host, process, tree};
use crate::store::{self, Inputs, Store};
pub use args::Arg;

/// The major versions whose runtimes are pinned, the preferred one first.
pub const PINNED_MAJORS: [u32; 6] = [22, 23, 21, 20, 19, 18];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Compiler {
    /// LLVM's `bin` directory.
    pub bin: PathBuf,
    pub clang: PathBuf,
    pub version: String,
    pub major: u32,
    pub resource_dir: String,
    /// The version, and a digest of the tools, their headers and their configuration, wherever they are installed.
    pub identity: String,
    /// The files behind `identity` and the folders that could get more of them, each with its stamp at the time.
    stamps: Vec<(PathBuf, String)>,
    /// The same for its hundreds of headers, in a form that is quicker to check: their names with a null after each, and
    /// `headers_stamp`.
    headers: (String, String),
}

fn headers_stamp(resource_dir: &str, names: &str) -> String {
    let Ok(folder) = host::Folder::open(resource_dir.as_ref()) else { return String::new() };
    let stamps = Vec::from_iter(names.split_terminator('\0').flat_map(|name| folder.stamp(name).unwrap_or_default()));
    store::digest(stamps)
}

impl Compiler {
    /// The clang that `CROSSKILN_LLVM` names, or else the first on the PATH whose runtimes are pinned.
    pub fn find(store: &Store) -> Result<Self> {
        if let Some(named) = std::env::var_os("CROSSKILN_LLVM").filter(|named| !named.is_empty()) {
            return Self::at(store, &named_clang(store, Path::new(&named))?, true);
        }
        let versioned = PINNED_MAJORS.into_iter().chain((14..40).rev()).map(|major| format!("clang-{major}"));
        let mut fallback = None;
        for clang in std::iter::once("clang".to_owned()).chain(versioned).filter_map(host::find_program) {
            match Self::at(store, &clang, false) {
                Ok(compiler) if PINNED_MAJORS.contains(&compiler.major) => return Ok(compiler),
                // Another clang would give other libraries, and this one may well be the right one.
                Err(error) if error.is_no_answer() => return Err(error),
                other => fallback = fallback.or(Some(other)),
            }
        }
        fallback.unwrap_or_else(|| Err(Error::failed("there is no `clang` on the PATH").hint(install_hint())))
    }

    pub fn in_folder(store: &Store, bin: &Path) -> Result<Self> {
        Self::at(store, &clang_in(bin).unwrap_or_else(|| bin.join("clang")), true)
    }

    fn at(store: &Store, clang: &Path, is_named: bool) -> Result<Self> {
        // A whole folder of tools that the user names is used as it is, even if it holds links or wrappers.
        let is_own_folder = is_named && clang.ends_with("clang") && clang.with_file_name("llvm-ar").exists();
        let question = Inputs::default()
            .with("tools around", clang.display())
            .with("own folder", is_own_folder)
            .with("stamp", host::stamp(clang)?);
        let is_current = |Self { stamps, headers: (names, stamp), resource_dir, .. }: &Self| {
            stamps.iter().all(|(path, stamp)| host::stamp(path).unwrap_or_default() == *stamp)
                && headers_stamp(resource_dir, names) == *stamp
        };
        store.memo_while(&question, is_current, || Self::examine(clang, is_own_folder))
    }

    fn examine(found: &Path, is_own_folder: bool) -> Result<Self> {
        let banner = process::stdout(process::clean(found).arg("--version"))?;
        let not_clang = || {
            Error::failed(format!("`{}` does not say which clang it is", found.display()))
                .detail(banner.clone())
                .hint("set `CROSSKILN_LLVM` to the `bin` directory of an LLVM")
        };
        let (_, after) = banner.split_once("clang version ").ok_or_else(not_clang)?;
        let version: String = after.chars().take_while(|c| c.is_ascii_digit() || *c == '.').collect();
        let major = version.split('.').next().and_then(|major| major.parse().ok()).ok_or_else(not_clang)?;
        // `found` may be a link or a wrapper; the other tools lie beside the real thing.
        let bin = banner.lines().find_map(|line| line.strip_prefix("InstalledDir: ")).ok_or_else(not_clang)?;
        let clang = clang_in(Path::new(bin)).ok_or_else(not_clang)?;
        let real = dunce::simplified(&fs_err::canonicalize(&clang)?).to_owned();
        let installed = real.parent().unwrap_or(Path::new(bin)).to_owned();
        let clang = if is_own_folder { found.to_owned() } else { clang_in(&installed).unwrap_or(clang) };
        let bin = clang.parent().unwrap_or(&installed).to_owned();

        let resource_dir = process::stdout(process::clean(&clang).arg("-print-resource-dir"))?.trim().to_owned();
        let headers = Path::new(&resource_dir).join("include");
        let said = process::text(&process::output(process::clean(&clang).arg("-v"))?.stderr);
        let named = said.lines().filter_map(|line| Some(line.split_once(" configuration file directory: ")?.1.into()));
        let mut folders = Vec::from_iter(named.chain([bin.clone(), installed.clone()]));
        folders.dedup();

        // Each file with the name that it counts under. A program's own name depends on who installed it.
        let code = code_files(&installed, [real, fs_err::canonicalize(&clang)?]);
        let mut files = Vec::from_iter(code.into_iter().map(|file| (PathBuf::new(), file)));
        files.extend(BUILD_TOOLS.iter().chain(&BITCODE_TOOLS).map(|tool| (tool.into(), program_in(&bin, tool))));
        let beside = folders.iter().flat_map(|folder| tree::children(folder));
        files.extend(
            beside.filter(|file| tree::name(file).ends_with(".cfg")).map(|file| (tree::name(&file).into(), file)),
        );
        let watched = files.iter().map(|(_, file)| file).chain(&folders);
        let stamps = watched.map(|file| (file.clone(), host::stamp(file).unwrap_or_default())).collect();
        let mut names = String::new();
        for item in walkdir::WalkDir::new(&headers).follow_links(true).into_iter().flatten() {
            names += &format!("{}\0", tree::below(resource_dir.as_ref(), item.path()).display());
            files.push((tree::below(&headers, item.path()).to_owned(), item.into_path()));
        }
        let stamp = headers_stamp(&resource_dir, &names);
        let digest = |(name, file): &(PathBuf, PathBuf)| Ok((name.display().to_string(), store::file_digest(file)?));
        let digests = files.iter().filter(|(_, file)| file.is_file()).map(digest).collect::<Result<BTreeSet<_>>>()?;
        let identity = format!("clang {version} ({})", store::digest_of(&digests));
        Ok(Self { bin, clang, version, major, resource_dir, identity, stamps, headers: (names, stamp) })
    }

    /// Clang, in a cleaned environment.
    pub fn command(&self) -> Command {
        process::clean(&self.clang)
    }

    /// The key for remembering an answer of clang's about some flags: the compiler, the flags, and the files they name.
    pub fn question(&self, store: &Store, what: &str, flags: &[String]) -> Result<Inputs> {
        let inputs = Inputs::default().with(what, process::shell_join(flags)).with("compiler", &self.identity);
        Ok(reads::Named::by(store, Some(Path::new("")), flags)?.add_to(inputs))
    }

    /// Another tool of the same LLVM.
    pub fn tool(&self, name: &str) -> Result<PathBuf> {
        Some(program_in(&self.bin, name)).filter(|tool| tool.exists()).ok_or_else(|| {
            Error::failed(format!("`{name}` is missing from `{}`", self.bin.display()))
                .hint(format!("install it with `{}`", host::llvm_install_command(&[self.major])))
        })
    }
}

/// How to get a clang whose runtimes are pinned.
pub fn install_hint() -> String {
    let command = host::llvm_install_command(&PINNED_MAJORS);
    format!("install it with `{command}`, or set `CROSSKILN_LLVM` to the `bin` directory of an LLVM")
}

/// LLVM's tools that builds use, besides clang.
pub const BUILD_TOOLS: [&str; 5] = ["ld.lld", "llvm-ar", "llvm-ranlib", "llvm-nm", "llvm-objcopy"];

/// The further tools that the libraries for GPUs need.
pub const BITCODE_TOOLS: [&str; 4] = ["llvm-as", "llvm-dis", "llvm-link", "opt"];

fn program_in(bin: &Path, name: &str) -> PathBuf {
    bin.join(format!("{name}{}", std::env::consts::EXE_SUFFIX))
}

fn clang_in(bin: &Path) -> Option<PathBuf> {
    let names = std::iter::once("clang".to_owned()).chain((14..40).rev().map(|major| format!("clang-{major}")));
    names.map(|name| program_in(bin, &name)).find(|clang| clang.is_file())
}

fn named_clang(store: &Store, named: &Path) -> Result<PathBuf> {
    let unusable = |why: &str| {
        Error::bad_input(format!("`CROSSKILN_LLVM` is `{}`, which {why}", named.display()))
            .hint("name the `bin` directory of an LLVM, or its `llvm-config`")
    };
    let bin = if named.is_dir() {
        std::path::absolute(named)?
    } else {
        let config = which::which(named).map_err(|_| unusable("is neither a directory nor a program"))?;
        let question = Inputs::default().with("bindir", config.display()).with("stamp", host::stamp(&config)?);
        let ask = || process::stdout(process::clean(&config).arg("--bindir"));
        let refused = |error: Error| if error.is_no_answer() { error } else { unusable("does not answer `--bindir`") };
        store.memo(&question, ask).map_err(refused)?.trim().into()
    };
    clang_in(&bin).or_else(|| clang_in(&bin.join("bin"))).ok_or_else(|| unusable("holds no `clang`"))
}

/// The programs, and the shared libraries that hold most of clang's code in distributions' builds.
fn code_files(bin: &Path, programs: [PathBuf; 2]) -> BTreeSet<PathBuf> {
    let is_code = |name: &str| {
        ["libclang-cpp", "libLLVM"].iter().any(|start| name.starts_with(start))
            && (name.contains(".so") || name.ends_with(".dylib") || name.ends_with(".dll"))
    };
    let files = ["../lib", "../lib64"]
        .into_iter()
        .chain(host::IS_WINDOWS.then_some("."))
        .flat_map(|folder| tree::children(&bin.join(folder)));
    let libraries = files.filter(|file| is_code(&tree::name(file)));
    BTreeSet::from_iter(libraries.filter_map(|file| file.canonicalize().ok()).chain(programs))
}

/// The commands in the output of `clang -###` or `clang -v`.
pub fn jobs(stderr: &str) -> Vec<Vec<String>> {
    stderr.lines().filter(|line| line.starts_with(" \"")).filter_map(shlex::split).collect()
}
