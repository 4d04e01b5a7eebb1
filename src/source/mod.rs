//! Turns a pin, or a source that the user names, into a read-only tree in the store.

mod conda;
mod debian;
mod download;
pub mod git;
mod glibc;
mod links;
mod local;
mod name;
pub mod patch;
mod patched;
mod pin;
pub mod release;
mod security;
mod substitute;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::base::net::Address;
use crate::base::{Error, Progress, Result, archive, report};
use crate::clang::Compiler;
use crate::store::{Bucket, Inputs, Record, Store, digest_of};
use download::{Candidate, Place};
pub use download::{is_sha256, sha256};
pub use glibc::Glibc;
use local::Listing;
pub use name::{EDITION_PATTERN, Edition, Name};
pub use pin::{DebianSource, Pin};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Project {
    Llvm,
    Picolibc,
    Newlib,
    MuslEmbedded,
    Musl,
    /// For Windows.
    MingwW64,
    /// For its headers.
    Linux,
    /// For D's runtime.
    Ldc,
    /// libclc, or a tree in its classic layout, in place of the one in LLVM's source.
    Libclc,
    /// The source of the manifest's own libraries and programs.
    Library,
    /// One that builds as part of LLVM's tools.
    #[serde(skip)]
    #[strum(to_string = "external project")]
    External,
}

impl Project {
    /// The parts worth unpacking, or none for all. Most of LLVM's 2 GB is the compiler.
    fn folders(self) -> &'static [&'static str] {
        match self {
            Self::Llvm => RUNTIMES,
            Self::Linux => KERNEL_HEADERS,
            Self::MingwW64 => MINGW,
            Self::Ldc => &["CMakeLists.txt", "LICENSE", "cmake", "runtime"],
            _ => &[],
        }
    }
}

#[derive(Debug, Clone)]
pub enum Location {
    /// A pinned release. `only` is the checksum of the one archive that a lock file allows.
    Pin { pin: &'static Pin, only: Option<String> },
    /// An archive that the user names.
    Archive { url: Address, sha256: String },
    /// A commit of a repository.
    Git { url: Address, commit: String, has_submodules: bool },
    /// A local folder, which the user may edit.
    Folder(PathBuf),
}

/// Some folders of a source. An empty list stands for the whole source.
pub type Folders = &'static [&'static str];

/// The folders of a project that are unpacked together.
pub type Part = (Name, Folders);

#[rustfmt::skip]
const RUNTIMES: &[&str] = &[
    "LICENSE.TXT", "cmake", "compiler-rt", "libc", "libcxx", "libcxxabi", "libunwind", "llvm/cmake", "llvm/utils/lit",
    "llvm/utils/llvm-lit", "runtimes", "third-party",
];

#[rustfmt::skip]
const KERNEL_HEADERS: &[&str] = &[
    "COPYING", "LICENSES", "Makefile", "scripts", "tools/include", "include/uapi",
    "arch/arm/Makefile", "arch/arm/include/uapi", "arch/arm/tools",
    "arch/arm64/Makefile", "arch/arm64/include/uapi", "arch/arm64/kernel/Makefile.syscalls", "arch/arm64/tools",
    "arch/riscv/Makefile", "arch/riscv/include/uapi", "arch/riscv/kernel/Makefile.syscalls",
    "arch/x86/Makefile", "arch/x86/entry/syscalls", "arch/x86/include/uapi", "arch/x86/tools",
];

#[rustfmt::skip]
const MINGW: &[&str] = &[
    "COPYING", "COPYING.MinGW-w64-runtime", "DISCLAIMER", "DISCLAIMER.PD", "mingw-w64-crt", "mingw-w64-headers",
    "mingw-w64-libraries/winpthreads",
];

/// Unpacked apart from LLVM's other runtimes, since few users want both.
pub const LIBCLC: &[&str] = &["libclc"];

/// Unpacked apart too.
pub const OPENMP: &[&str] =
    &["LICENSE.TXT", "cmake", "llvm/cmake", "llvm/utils/llvm-lit", "openmp", "runtimes", "third-party"];

/// What LLVM's own tools are built from.
#[rustfmt::skip]
pub const TOOLS: &[&str] = &[
    "LICENSE.TXT", "clang", "clang-tools-extra", "cmake", "libc", "libunwind", "lld", "lldb", "llvm", "polly", "runtimes",
    "third-party",
];

#[derive(Debug)]
pub struct Source {
    /// The project's name, or an external project's own.
    pub name: String,
    pub project: Project,
    pub unpacked: Part,
    pub location: Location,
    pub edits: Vec<patch::Edit>,
    /// The files and digest of each view of a local source, so that it is walked once and not once for each variant.
    listings: Mutex<HashMap<Folders, (Arc<Listing>, String)>>,
}

impl Source {
    pub fn new(project: Project, location: Location, edits: Vec<patch::Edit>) -> Arc<Self> {
        Self::named(project.to_string(), project.into(), location, edits)
    }

    /// `name` differs from `of` only for an external project.
    pub fn named(name: String, of: Name, location: Location, edits: Vec<patch::Edit>) -> Arc<Self> {
        let (project, unpacked) = (of.project, (of, of.project.folders()));
        Arc::new(Self { name, project, unpacked, location, edits, listings: Mutex::default() })
    }

    /// The same source, for other folders than the usual ones.
    pub fn part(&self, folders: Folders) -> Arc<Self> {
        let (name, project, location, edits) =
            (self.name.clone(), self.project, self.location.clone(), self.edits.clone());
        Arc::new(Self {
            name,
            project,
            unpacked: (self.unpacked.0, folders),
            location,
            edits,
            listings: Mutex::default(),
        })
    }
}

/// The sources of a build.
#[derive(Debug, Default)]
pub struct Sources {
    /// Those that a manifest decides. Any other is the pinned release.
    pub of_manifest: BTreeMap<Name, Arc<Source>>,
    pub offline: bool,
}

impl Sources {
    pub fn pinned(offline: bool) -> Self {
        Self { of_manifest: BTreeMap::new(), offline }
    }

    /// The source that the manifest decides, if it does.
    pub fn stated(&self, name: impl Into<Name>) -> Option<&Arc<Source>> {
        self.of_manifest.get(&name.into())
    }

    pub fn get(&self, store: &Store, name: impl Into<Name>, compiler: &Compiler) -> Result<Arc<Source>> {
        let name @ Name { project, .. } = name.into();
        if let Some(source) = self.stated(name) {
            return Ok(source.clone());
        }
        let pin = Pin::of(project, compiler)?.or_substitute(store, self.offline)?;
        Ok(Source::new(project, Location::Pin { pin, only: None }, Vec::new()))
    }
}

/// The part of a source that one component reads. A change to the rest does not rebuild it.
#[derive(Debug, Clone)]
pub struct View {
    pub source: Arc<Source>,
    pub folders: Folders,
    /// What the unpatched files are.
    pub identity: String,
    /// The files of a local source. Empty for any other.
    listing: Arc<Listing>,
}

/// A view's files: a pristine tree in the store, and what the patches make of it.
pub struct Tree {
    pub root: PathBuf,
    pub changes: patch::Changes,
    /// The checksum of the archive that it came from.
    pub sha256: Option<String>,
}

impl Tree {
    pub fn has(&self, file: &str) -> bool {
        self.changes.get(Path::new(file)).map_or_else(|| self.root.join(file).is_file(), Option::is_some)
    }
}

impl View {
    pub fn new(store: &Store, source: Arc<Source>, folders: Folders) -> Result<Self> {
        let folders = if folders.is_empty() { source.unpacked.1 } else { folders };
        let mut listing = Arc::default();
        let identity = match &source.location {
            // Both origins' archives hold the same release.
            Location::Pin { pin, .. } => format!("release {}", pin.version),
            Location::Archive { sha256, .. } => format!("archive {sha256}"),
            Location::Git { commit, has_submodules, .. } => format!("commit {}", git::content(commit, *has_submodules)),
            Location::Folder(root) => {
                let mut listings = source.listings.lock().unwrap_or_else(PoisonError::into_inner);
                let (files, digest) = match listings.entry(folders) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(unknown) => {
                        let files = local::listing(store, root, folders)?;
                        let digest = digest_of(&files);
                        unknown.insert((Arc::new(files), digest))
                    }
                };
                listing = files.clone();
                format!("local files {digest}")
            }
        };
        let mut view = Self { source, folders, identity, listing };
        if let Some((_, is_patched)) = view.security() {
            view.identity += if is_patched { " with security patches" } else { " without security patches" };
        }
        Ok(view)
    }

    /// For an archive that a pin gives security patches: that pin, and whether this source gets them too.
    fn security(&self) -> Option<(&'static Pin, bool)> {
        let patching = self.checksums().into_iter().find_map(Pin::that_patches)?;
        Some((patching, matches!(self.source.location, Location::Pin { pin, .. } if pin == patching)))
    }

    pub fn title(&self) -> String {
        match &self.source.location {
            Location::Pin { pin: Pin { url: "", debian: Some(debian), .. }, .. } => debian.package.to_owned(),
            Location::Pin { pin, .. } => format!("{} {}", self.source.project, pin.version),
            _ => self.source.name.clone(),
        }
    }

    fn record(&self, content: &str, folders: &[&str]) -> Record {
        let inputs = Inputs::default().with("content", content).with("folders", folders.join(" "));
        Record { name: self.source.project.to_string(), purpose: String::new(), inputs }
    }

    /// The record of the tree that is unpacked from an archive or a commit.
    fn unpacked_record(&self, content: &str) -> Record {
        let mut record = self.record(content, self.source.unpacked.1);
        if let Some((pin, is_patched)) = self.security() {
            let results = if is_patched { pin.security.results } else { &[] };
            record.inputs = record.inputs.with("security patches", digest_of(&results));
        }
        record
    }

    fn find_unpacked(&self, store: &Store, content: &str) -> Option<PathBuf> {
        store.find(Bucket::Sources, &self.unpacked_record(content).key()).or_else(|| {
            // A store of version 1 gave the tree one key, with or without the patches.
            let (pin, is_patched) = self.security()?;
            let entry = store.find(Bucket::Sources, &self.record(content, self.source.unpacked.1).key())?;
            (security::is_applied(pin, &entry.join("tree")) == is_patched).then_some(entry)
        })
    }

    /// The checksums of the archives that would do.
    fn checksums(&self) -> Vec<&str> {
        match &self.source.location {
            Location::Pin { only: Some(sha256), .. } | Location::Archive { sha256, .. } => vec![sha256],
            Location::Pin { pin, only: None } => pin.checksums(),
            Location::Git { .. } | Location::Folder(_) => Vec::new(),
        }
    }

    /// The entry, and its archive's checksum, if nothing has to be fetched.
    fn find(&self, store: &Store) -> Option<(PathBuf, Option<String>)> {
        let entry = |content: &str| self.find_unpacked(store, content);
        match &self.source.location {
            Location::Git { commit, has_submodules, .. } => {
                Some((entry(&git::content(commit, *has_submodules))?, None))
            }
            _ => self.checksums().into_iter().find_map(|sha256| Some((entry(sha256)?, Some(sha256.to_owned())))),
        }
    }

    /// The pin, if its origins have different archives of the release.
    pub fn pin_with_two_archives(&self) -> Option<&'static Pin> {
        match self.source.location {
            Location::Pin { pin, .. } if pin.checksums().len() > 1 => Some(pin),
            _ => None,
        }
    }

    /// Of a pin's two archives, the checksum of the one that the store has unpacked, unless it has both.
    pub fn only_unpacked_archive(&self, store: &Store) -> Option<&'static str> {
        let pin = self.pin_with_two_archives()?;
        let mut unpacked = pin.checksums().into_iter().filter(|sum| self.find_unpacked(store, sum).is_some());
        unpacked.next().filter(|_| unpacked.next().is_none())
    }

    pub fn needs_fetching(&self, store: &Store) -> bool {
        !matches!(self.source.location, Location::Folder(_)) && self.find(store).is_none()
    }

    pub fn open(&self, store: &Store, offline: bool) -> Result<Tree> {
        let (entry, sha256) = match (&self.source.location, self.find(store)) {
            (_, Some(found)) => found,
            (Location::Folder(root), _) => (self.snapshot(store, root)?, None),
            _ => self.fetch(store, offline)?,
        };
        let root = links::confined_tree(store, &entry)?;
        Ok(Tree { changes: self.changes(&root)?, root, sha256 })
    }

    fn fetch(&self, store: &Store, offline: bool) -> Result<(PathBuf, Option<String>)> {
        // Which entry it will be is known only once an origin has answered, so this takes a lock of its own.
        let _lock = store.lock(&self.record(&self.identity, &[]).key(), &format!("the source of {}", self.title()))?;
        if let Some(found) = self.find(store) {
            return Ok(found);
        }
        let not_fetched = || download::not_in_store(&self.title());
        let progress = Progress::start(&self.title(), 2);
        let scratch = store.scratch()?;
        let (archives, content, sha256) = if let Location::Git { url, commit, has_submodules } = &self.source.location {
            if offline && url.local().is_none() {
                return Err(not_fetched());
            }
            report::status(format!("fetching {} from {url}", self.title()));
            (
                git::archives(url, commit, *has_submodules, offline, scratch.path())?,
                git::content(commit, *has_submodules),
                None,
            )
        } else {
            let mut candidates = self.candidates()?;
            candidates.retain(|candidate| !offline || candidate.is_local());
            if candidates.is_empty() {
                return Err(not_fetched());
            }
            let (archive, candidate) = download::first_sound(&self.title(), &candidates, scratch.path())?;
            (vec![archive], candidate.sha256.clone(), Some(candidate.sha256.clone()))
        };
        progress.advance(1);
        report::status(format!("unpacking {}", self.title()));
        let folders = self.source.unpacked.1;
        let unpack = |entry: &Path| {
            archive::unpack_all(&archives, folders, &entry.join("tree"))?;
            match &self.source.location {
                Location::Pin { pin, .. } => security::apply(pin, &entry.join("tree"), scratch.path(), offline),
                Location::Git { .. } => git::remove_pointers(&entry.join("tree")),
                _ => Ok(()),
            }
        };
        let entry = store.obtain(Bucket::Sources, &self.unpacked_record(&content), unpack)?;
        progress.advance(1);
        Ok((entry, sha256))
    }

    fn candidates(&self) -> Result<Vec<Candidate>> {
        let mut candidates = match &self.source.location {
            Location::Pin { pin, .. } => download::candidates(pin)?,
            Location::Archive { url, sha256 } => {
                vec![Candidate { place: Place::Url(url.clone()), sha256: sha256.clone() }]
            }
            Location::Git { .. } | Location::Folder(_) => Vec::new(),
        };
        candidates.retain(|candidate| self.checksums().contains(&candidate.sha256.as_str()));
        if candidates.is_empty() {
            let wanted = format!("the archive of {} that the manifest or the lock file names", self.title());
            return Err(Error::failed(format!("no allowed origin has {wanted}"))
                .hint("add that origin to `CROSSKILN_ORIGINS`, or remove the entry from `crosskiln.lock`"));
        }
        Ok(candidates)
    }
}
