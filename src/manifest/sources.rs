//! The `[sources]` tables, and what the lock file makes of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Manifest;
use super::document::Document;
use super::lock::{Entry, Lock};
use super::schema::{self, At};
use crate::compiler::Compiler;
use crate::error::{Error, Result};
use crate::report;
use crate::source::{self, Location, Pin, Project, Source, Sources, git, patch};
use crate::store::Store;

pub struct Stated {
    project: Project,
    origin: Origin,
    patches: Vec<PathBuf>,
}

#[derive(Clone)]
enum Origin {
    Pin,
    Debian(&'static Pin),
    Archive {
        url: String,
        sha256: String,
    },
    /// `as_written` may be a relative path.
    Git {
        url: String,
        as_written: String,
        rev: String,
    },
    Folder(PathBuf),
}

pub fn read(
    document: &Arc<Document>,
    tables: &BTreeMap<Project, At<schema::Source>>,
    folder: &Path,
) -> Result<Vec<Stated>> {
    let existing = |path: &At<String>| {
        Some(folder.join(&**path)).filter(|joined| joined.exists()).ok_or_else(|| {
            document.error(path, format!("there is no `{}`", **path)).hint("paths are relative to the manifest")
        })
    };
    let read_one = |(project, table): (&Project, &At<schema::Source>)| {
        if let Some(sha256) =
            table.sha256.as_ref().filter(|sum| sum.len() != 64 || !sum.bytes().all(|byte| byte.is_ascii_hexdigit()))
        {
            return Err(document.error(sha256, "a SHA-256 is 64 hexadecimal digits").hint("`sha256sum` prints it"));
        }
        let patches = table.patches.iter().map(existing).collect::<Result<_>>()?;
        if let Some(debian) = &table.debian {
            let names = [&debian.suite, &debian.package, &debian.file];
            let is_sound = names.iter().all(|name| super::is_plain_word(&name.replace('~', "")))
                && table.url.is_none()
                && table.git.is_none()
                && table.path.is_none();
            let sha256 = table.sha256.as_ref().filter(|_| is_sound).ok_or_else(|| {
                document
                    .error(debian, "this names no archive of Debian's")
                    .hint("state `debian` with plain names, and beside it only `sha256`")
            })?;
            let [suite, package, file, sha256] =
                [names[0], names[1], names[2], &sha256.to_ascii_lowercase()].map(|name| &*name.clone().leak());
            let origin =
                Origin::Debian(Pin::of_debian(*project, source::DebianSource { suite, package, file, sha256 }));
            return Ok(Stated { project: *project, origin, patches });
        }
        let origin = match (&table.url, &table.sha256, &table.git, &table.rev, &table.path) {
            (None, None, None, None, None) => Origin::Pin,
            (Some(url), Some(sha256), None, None, None) => {
                let url =
                    if url.contains("://") { url.clone() } else { format!("file://{}", folder.join(url).display()) };
                Origin::Archive { url, sha256: sha256.to_ascii_lowercase() }
            }
            (None, None, Some(_), Some(rev), None) if rev.is_empty() || rev.starts_with('-') => {
                return Err(document.error(rev, "this is no branch, tag or commit"));
            }
            (None, None, Some(git), Some(rev), None) => {
                let local = Some(folder.join(git)).filter(|path| path.exists());
                let url = local.map_or(git.clone(), |path| path.to_string_lossy().into_owned());
                Origin::Git { url, as_written: git.clone(), rev: rev.to_string() }
            }
            (None, None, None, None, Some(path)) => Origin::Folder(existing(path)?),
            _ => {
                return Err(document
                    .error(table, format!("the source of {project} is incomplete or ambiguous"))
                    .hint("state `url` and `sha256`, or `git` and `rev`, or `path`"));
            }
        };
        Ok(Stated { project: *project, origin, patches })
    };
    tables.iter().map(read_one).collect()
}

impl Manifest {
    /// The sources of LLVM and of these projects. A git revision that the lock file lacks is looked up.
    pub fn sources(
        &self,
        store: &Store,
        compiler: &Compiler,
        projects: BTreeSet<Project>,
        offline: bool,
    ) -> Result<Sources> {
        let lock = Lock::read(self.lock_path.as_deref())?;
        let mut sources = Sources::default();
        for project in projects.into_iter().chain([Project::Llvm]) {
            let stated = self.sources.iter().find(|stated| stated.project == project);
            let locked =
                |request: String| lock.sources.get(&project.to_string()).filter(|entry| entry.request == request);
            let location = match stated.map_or(Origin::Pin, |stated| stated.origin.clone()) {
                // Without a pin there is an error, but only for work that needs this source.
                Origin::Pin if stated.is_none() && Pin::of(project, compiler).is_err() => continue,
                Origin::Pin => {
                    let pin = Pin::of(project, compiler)?;
                    Location::Pin { pin, only: locked(pin_request(pin)).and_then(|entry| entry.sha256.clone()) }
                }
                Origin::Debian(pin) => Location::Pin { pin, only: None },
                Origin::Archive { url, sha256 } => Location::Archive { url, sha256 },
                Origin::Folder(path) => Location::Folder(path),
                Origin::Git { url, as_written, rev } => {
                    let known = locked(git_request(&as_written, &rev)).and_then(|entry| entry.commit.clone());
                    let commit = match known.or(Some(rev.to_ascii_lowercase())).filter(|commit| git::is_commit(commit))
                    {
                        Some(commit) => commit,
                        None if offline && !source::is_local(&url) => {
                            return Err(Error::failed(format!(
                                "the commit of {project}'s `{rev}` is not known, and the network is off"
                            ))
                            .hint("run `crosskiln fetch` first, or leave out `--offline`"));
                        }
                        None => git::resolve(&url, &rev, store.scratch()?.path())?,
                    };
                    Location::Git { url, commit }
                }
            };
            let mut edits = Vec::new();
            for path in stated.iter().flat_map(|stated| &stated.patches) {
                edits.extend(patch::read(path)?);
            }
            sources.0.insert(project, Source::new(project, location, edits));
        }
        Ok(sources)
    }

    pub fn states_source(&self, project: Project) -> bool {
        self.sources.iter().any(|stated| stated.project == project)
    }

    pub fn has_patches(&self) -> bool {
        self.sources.iter().any(|stated| !stated.patches.is_empty())
    }

    /// Records what was fetched: each source, with the checksum of its archive if it has one.
    pub fn lock(&self, fetched: &[(Arc<Source>, Option<String>)]) -> Result<()> {
        let Some(path) = &self.lock_path else { return Ok(()) };
        let before = Lock::read(Some(path))?;
        let mut lock = before.clone();
        for (source, sha256) in fetched {
            let origin =
                self.sources.iter().find(|stated| stated.project == source.project).map(|stated| &stated.origin);
            let (request, commit) = match (&source.location, origin) {
                (Location::Pin { pin, .. }, _) => (pin_request(pin), None),
                (Location::Archive { url, .. }, _) => (url.rsplit('/').next().unwrap_or_default().to_owned(), None),
                (Location::Git { commit, .. }, Some(Origin::Git { as_written, rev, .. })) => {
                    (git_request(as_written, rev), Some(commit.clone()))
                }
                _ => {
                    lock.sources.remove(&source.project.to_string());
                    continue;
                }
            };
            lock.sources.insert(source.project.to_string(), Entry { request, sha256: sha256.clone(), commit });
        }
        if lock != before
            && let Err(error) = lock.write(path)
        {
            report::warning(&Error::failed(format!("cannot write `{}`", path.display())).detail(error.summary()));
        }
        Ok(())
    }
}

fn pin_request(pin: &Pin) -> String {
    format!("release {}", pin.version)
}

fn git_request(url: &str, rev: &str) -> String {
    format!("{} at {rev}", source::without_credentials(url))
}
