//! The `[sources]` tables, and what the lock file makes of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::document::Document;
use super::lock::{self, Entry, Lock};
use super::schema::{self, At};
use super::{Manifest, is_plain_word};
use crate::base::net::Address;
use crate::base::{Error, Result, prose_list, report};
use crate::clang::Compiler;
use crate::source::{self, Location, Name, Pin, Project, Source, Sources, git, patch};
use crate::store::Store;

pub struct Stated {
    /// The project's, or an external project's own.
    name: String,
    origin: Origin,
    patches: Vec<PathBuf>,
}

#[derive(Clone)]
enum Origin {
    Pin,
    /// A release by its `version`.
    Release(&'static Pin),
    Debian(&'static Pin),
    Archive {
        url: Address,
        sha256: String,
    },
    /// `request` is what the lock file knows it by.
    Git {
        url: Address,
        request: String,
        rev: String,
        has_submodules: bool,
    },
    Folder(PathBuf),
}

pub fn read(document: &Arc<Document>, file: &schema::File, folder: &Path) -> Result<Vec<Stated>> {
    let existing = |path: &At<String>| {
        Some(folder.join(&**path)).filter(|joined| joined.exists()).ok_or_else(|| {
            document.error(path, format!("there is no `{path}`")).hint("paths are relative to the manifest")
        })
    };
    let read_one = |name: String, project: Project, table: &At<schema::Source>| {
        if let Some(sha256) = table.sha256.as_ref().filter(|sum| !source::is_sha256(sum)) {
            return Err(document.error(sha256, "a SHA-256 is 64 hexadecimal digits").hint("`sha256sum` prints it"));
        }
        if table.submodules && table.git.is_none() {
            return Err(document.error(table, "only a `git` source has submodules").hint("leave out `submodules`"));
        }
        let patches = table.patches.iter().map(existing).collect::<Result<_>>()?;
        if let Some(version) = &table.version {
            let origin = Origin::Release(release(document, project, table, version)?);
            return Ok(Stated { name, origin, patches });
        }
        if let Some(debian) = &table.debian {
            let names @ [suite, package, file] = [&debian.suite, &debian.package, &debian.file];
            let has_other_origin = table.url.is_some() || table.git.is_some() || table.path.is_some();
            let is_sound = !has_other_origin && names.iter().all(|name| is_plain_word(&name.replace('~', "")));
            let Some(sha256) = table.sha256.as_ref().filter(|_| is_sound) else {
                let hint = "state `debian` with plain names, and beside it only `sha256`";
                return Err(document.error(debian, "this names no archive of Debian's").hint(hint));
            };
            let [suite, package, file, sha256] =
                [suite, package, file, &sha256.to_ascii_lowercase()].map(|name| &*name.clone().leak());
            let origin = Origin::Debian(Pin::of_debian(project, source::DebianSource { suite, package, file, sha256 }));
            return Ok(Stated { name, origin, patches });
        }
        let origin = match (&table.url, &table.sha256, &table.git, &table.rev, &table.path) {
            (None, None, None, None, None) if project != Project::External => Origin::Pin,
            (Some(url), Some(sha256), None, None, None) => {
                Origin::Archive { url: Address::relative_to(folder, url), sha256: sha256.to_ascii_lowercase() }
            }
            (None, None, Some(_), Some(rev), None) if rev.is_empty() || rev.starts_with('-') => {
                return Err(document.error(rev, "this is no branch, tag or commit"));
            }
            (None, None, Some(git), Some(rev), None) => {
                let (url, request) = (git::address(folder, git), lock::git_request(git, rev));
                Origin::Git { url, request, rev: rev.to_string(), has_submodules: table.submodules }
            }
            (None, None, None, None, Some(path)) => Origin::Folder(existing(path)?),
            _ => {
                return Err(document
                    .error(table, format!("the source of {name} is incomplete or ambiguous"))
                    .hint("state `url` and `sha256`, or `git` and `rev`, or `path`"));
            }
        };
        Ok(Stated { name, origin, patches })
    };
    let own = file.sources.iter().map(|(name, table)| read_one(name.to_string(), name.project, table));
    let mut all = own.collect::<Result<Vec<_>>>()?;
    if file.llvm.builds_tools() {
        for (name, table) in &file.llvm.external {
            all.push(read_one(name.clone(), Project::External, table)?);
        }
        let (name, patches) = (Project::Llvm.to_string(), file.llvm.patches.iter().flat_map(|list| list.iter()));
        let patches = patches.map(existing).collect::<Result<Vec<_>>>()?;
        match all.iter_mut().find(|stated| stated.name == name) {
            Some(stated) => stated.patches.extend(patches),
            None if patches.is_empty() => {}
            None => all.push(Stated { name, origin: Origin::Pin, patches }),
        }
    }
    Ok(all)
}

fn release(
    document: &Arc<Document>,
    project: Project,
    table: &schema::Source,
    version: &At<String>,
) -> Result<&'static Pin> {
    let schema::Source { url: None, sha256: None, debian: None, git: None, rev: None, path: None, .. } = table else {
        return Err(document
            .error(version, "`version` chooses a pinned release")
            .hint("state only `patches` beside it"));
    };
    Pin::all_of(project).find(|pin| pin.version == version.trim()).ok_or_else(|| {
        let versions = BTreeSet::from_iter(Pin::all_of(project).map(|pin| pin.version));
        let choices =
            if versions.is_empty() { String::new() } else { format!("choose among {}, or ", prose_list(versions)) };
        document
            .error(version, format!("this is no pinned release of {project}"))
            .hint(choices + "state `url` and `sha256` in its place")
    })
}

impl Manifest {
    /// The sources of LLVM and of these projects. A git revision that the lock file lacks is looked up.
    pub fn sources(
        &self,
        store: &Store,
        compiler: &Compiler,
        projects: BTreeSet<Name>,
        offline: bool,
    ) -> Result<Sources> {
        let mut sources = Sources::pinned(offline);
        for name in projects.into_iter().chain([Project::Llvm.into()]) {
            let pin = Pin::of(name.project, compiler);
            // Without a pin there is an error, but only for work that needs this source.
            if pin.is_ok() || self.states_source(name) {
                sources.of_manifest.insert(name, self.source(store, name.to_string(), name, pin, offline)?);
            }
        }
        Ok(sources)
    }

    /// The source that the tools are built from, and then each external project's.
    pub fn tool_sources(
        &self,
        store: &Store,
        installed: &Compiler,
        offline: bool,
    ) -> Result<(Arc<Source>, Vec<Arc<Source>>)> {
        // Where the installed clang builds the libraries, other hosts get a clang of its release.
        let pin = || if self.llvm.build.is_some() { Ok(Pin::for_tools()) } else { Pin::of(Project::Llvm, installed) };
        let source = |name: &str, project: Project| self.source(store, name.to_owned(), project.into(), pin(), offline);
        let externals = self.llvm.for_hosts.iter().flat_map(|build| &build.externals);
        let externals = externals.map(|name| source(name, Project::External)).collect::<Result<_>>()?;
        Ok((source(&Project::Llvm.to_string(), Project::Llvm)?.part(source::TOOLS), externals))
    }

    fn source(
        &self,
        store: &Store,
        name: String,
        of: Name,
        pin: Result<&'static Pin>,
        offline: bool,
    ) -> Result<Arc<Source>> {
        let lock = Lock::read(self.lock_path.as_deref())?.without_credentials();
        let stated = self.sources.iter().find(|stated| stated.name == name);
        let locked = |request: String| lock.sources.get(&name).filter(|entry| entry.request == request);
        let as_locked =
            |pin| Location::Pin { pin, only: locked(pin_request(pin)).and_then(|entry| entry.sha256.clone()) };
        let location = match stated.map_or(Origin::Pin, |stated| stated.origin.clone()) {
            Origin::Pin => {
                let (pin, is_locked) = (pin?, |pin: &&Pin| locked(pin_request(pin)).is_some());
                as_locked(match pin.substitute().filter(is_locked) {
                    Some(substitute) => substitute.as_locked_substitute(store)?,
                    None if is_locked(&pin) => pin,
                    None => pin.or_substitute(store, offline)?,
                })
            }
            Origin::Release(pin) => as_locked(pin),
            Origin::Debian(pin) => Location::Pin { pin, only: None },
            Origin::Archive { url, sha256 } => Location::Archive { url, sha256 },
            Origin::Folder(path) => Location::Folder(path),
            Origin::Git { url, request, rev, has_submodules } => {
                let known = locked(request).and_then(|entry| entry.commit.clone());
                let commit = match known.or(Some(rev.to_ascii_lowercase())).filter(|commit| git::is_commit(commit)) {
                    Some(commit) => commit,
                    None if offline && url.local().is_none() => {
                        return Err(Error::failed(format!(
                            "the commit of {name}'s `{rev}` is not known, and the network is off"
                        ))
                        .hint("run `crosskiln fetch` first, or leave out `--offline`"));
                    }
                    None => git::resolve(&url, &rev, store.scratch()?.path())?,
                };
                Location::Git { url, commit, has_submodules }
            }
        };
        let mut edits = Vec::new();
        for path in stated.iter().flat_map(|stated| &stated.patches) {
            edits.extend(patch::read(path)?);
        }
        Ok(Source::named(name, of, location, edits))
    }

    pub fn states_source(&self, name: impl Into<Name>) -> bool {
        let name = name.into().to_string();
        self.sources.iter().any(|stated| stated.name == name)
    }

    pub fn has_patches(&self) -> bool {
        self.sources.iter().any(|stated| !stated.patches.is_empty())
    }

    /// Records what was fetched: each source, with the checksum of its archive if it has one.
    pub fn lock(&self, fetched: &[(Arc<Source>, Option<String>)]) -> Result<()> {
        let Some(path) = &self.lock_path else { return Ok(()) };
        let before = Lock::read(Some(path))?;
        let mut lock = before.clone().without_credentials();
        // A lock file of version 1 may hold what followed a URL's last slash, which can be any piece of its query.
        for stated in &self.sources {
            if let (Origin::Archive { url, sha256 }, Some(entry)) = (&stated.origin, lock.sources.get_mut(&stated.name))
                && entry.sha256.as_ref() == Some(sha256)
            {
                entry.request = url.file_name().to_owned();
            }
        }
        for (source, sha256) in fetched {
            let origin = self.sources.iter().find(|stated| stated.name == source.name).map(|stated| &stated.origin);
            let (request, commit) = match (&source.location, origin) {
                (Location::Pin { pin, .. }, _) => (pin_request(pin), None),
                (Location::Archive { url, .. }, _) => (url.file_name().to_owned(), None),
                (Location::Git { commit, .. }, Some(Origin::Git { request, .. })) => {
                    (request.clone(), Some(commit.clone()))
                }
                _ => {
                    lock.sources.remove(&source.name);
                    continue;
                }
            };
            lock.sources.insert(source.name.clone(), Entry { request, sha256: sha256.clone(), commit });
        }
        if lock != before
            && let Err(error) = lock.write(path)
        {
            report::warning(&Error::failed(format!("cannot write `{}`", path.display())).detail(error.summary()));
        }
        Ok(())
    }
}

pub fn is_project(name: &str) -> bool {
    serde_json::from_value::<Name>(name.into()).is_ok()
}

fn pin_request(pin: &Pin) -> String {
    format!("release {}", pin.version)
}
