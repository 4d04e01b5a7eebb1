//! Where each part of a package comes from, and under which licence. Nothing here depends on which mirror gave an
//! archive, or on where the manifest lies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::identifiers::{self, Identifiers};
use super::{Contents, Item};
use crate::base::{Result, tree};
use crate::clang::Compiler;
use crate::commands::toolchain::{Chosen, Toolchain};
use crate::engine::{self, Archives};
use crate::manifest::tools::{Cross, Tools};
use crate::runtime::recipe::glibc;
use crate::runtime::sysroot;
use crate::source::{self, Glibc, Location, Project, View};

/// Licences that lie below the top of a source or of its components.
const DEEPER_LICENCES: [&str; 9] = [
    "COPYING.MinGW-w64-runtime/COPYING.MinGW-w64-runtime.txt",
    "LICENSES/exceptions/Linux-syscall-note",
    "LICENSES/preferred/GPL-2.0",
    "llvm/include/llvm/Support/LICENSE.TXT",
    "llvm/lib/Support/BLAKE3/LICENSE",
    "llvm/lib/Support/COPYRIGHT.regex",
    "mingw-w64-libraries/winpthreads/COPYING",
    "polly/lib/External/isl/LICENSE",
    "polly/lib/External/isl/imath/LICENSE",
];

#[derive(Default)]
pub struct Origin {
    pub name: String,
    /// A release, a commit or a digest.
    pub revision: String,
    /// Each with the SHA-256 of the archive there, if it is one.
    pub places: Vec<(String, Option<String>)>,
    /// Whether `places` only lists the archives that it may have been built from.
    pub is_uncertain: bool,
    /// Each patch's name and its URL or checksum.
    pub patches: Vec<(String, String)>,
    pub(super) identifiers: Identifiers,
    /// As SPDX writes it.
    pub licence: Option<&'static str>,
    pub(super) licence_files: Contents,
}

fn describe(toolchain: &Toolchain, view: &View, archives: &Archives) -> Result<Origin> {
    let source = &view.source;
    let project =
        toolchain.manifest.path.as_deref().and_then(Path::parent).map(|folder| format!("{}/", folder.display()));
    let portable = |place: &str| {
        let relative = project.as_ref().and_then(|folder| place.trim_start_matches("file://").strip_prefix(folder));
        relative.unwrap_or(place).to_owned()
    };
    let (mut patches, mut is_uncertain) = (Vec::new(), false);
    let (revision, places) = match &source.location {
        Location::Pin { pin, .. } => {
            patches.extend(pin.security.patches.iter().map(|(name, url)| (name.to_string(), url.to_string())));
            let debians = pin.debian.iter().map(|it| (format!("Debian {}: {}", it.suite, it.file), it.sha256));
            let places = [(pin.url.to_owned(), pin.sha256)].into_iter().chain(debians);
            let mut places = Vec::from_iter(places.filter(|(place, _)| !place.is_empty()));
            if view.pin_with_two_archives().is_some() {
                let read = archives.get(&source.name).cloned().unwrap_or_default();
                let was_read = |(_, sum): &(String, &str)| read.contains(&Some((*sum).to_owned()));
                is_uncertain = read.is_empty() || places.iter().filter(|place| was_read(place)).count() < read.len();
                places.retain(|place| is_uncertain || was_read(place));
            }
            let places = places.into_iter().map(|(place, sum)| (place, Some(sum.to_owned())));
            (pin.version.to_owned(), places.collect())
        }
        Location::Archive { url, sha256 } => (sha256.clone(), vec![(portable(&url.to_string()), Some(sha256.clone()))]),
        Location::Git { url, commit, .. } => (commit.clone(), vec![(portable(&url.to_string()), None)]),
        Location::Folder(root) => (view.identity.clone(), vec![(portable(&root.to_string_lossy()), None)]),
    };
    let mut files: Vec<&Path> = source.edits.iter().map(|edit| edit.patch.as_path()).collect();
    files.dedup();
    for file in files {
        let name = tree::name(file);
        patches.push((name, format!("SHA-256 {}", source::sha256(file)?)));
    }
    let licence = match source.project {
        Project::Llvm => Some("Apache-2.0 WITH LLVM-exception"),
        Project::Musl | Project::MuslEmbedded => Some("MIT"),
        Project::Linux => Some("GPL-2.0-only WITH Linux-syscall-note"),
        _ => None,
    };
    let identifiers = Identifiers::of_source(&source.name, source.project, &source.location, &revision);
    Ok(Origin {
        name: source.name.clone(),
        revision,
        places,
        is_uncertain,
        patches,
        identifiers,
        licence,
        ..Origin::default()
    })
}

/// `folders` are the source's components that ship.
fn origin(toolchain: &Toolchain, whole: &View, folders: &BTreeSet<&str>, archives: &Archives) -> Result<Origin> {
    let root = match &whole.source.location {
        Location::Folder(root) => root.clone(),
        _ => whole.open(toolchain.store, toolchain.settings.offline)?.root,
    };
    let is_licence = |name: &str| {
        ["licen", "copying", "copyright", "notice"].iter().any(|start| name.to_lowercase().starts_with(start))
    };
    let in_folder = |folder: &str| {
        let listing = std::fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
        let names = listing.map(|item| item.file_name()).filter(|name| is_licence(&name.to_string_lossy()));
        names.map(|name| Path::new(folder).join(name)).collect::<Vec<_>>()
    };
    // Only LLVM ships in parts.
    let is_shipped = |path: &&str| {
        whole.source.project != Project::Llvm || folders.iter().any(|folder| Path::new(path).starts_with(folder))
    };
    let deeper = DEEPER_LICENCES.into_iter().filter(is_shipped).map(PathBuf::from);
    let files =
        folders.iter().copied().chain([""]).flat_map(in_folder).chain(deeper).filter(|file| root.join(file).is_file());
    let place = Path::new("licenses").join(&whole.source.name);
    let licence_files = files.map(|file| (place.join(&file), Item::File(root.join(file)))).collect();
    Ok(Origin { licence_files, ..describe(toolchain, whole, archives)? })
}

pub fn of_libraries(toolchain: &Toolchain, chosen: &Chosen) -> Result<Vec<Origin>> {
    // Libraries that need no runtime ship without one.
    let cpus = chosen.with_runtimes(toolchain.planner()?.as_ref()).to_vec();
    let chosen = &Chosen { cpus, gpus: chosen.gpus.clone() };
    let mut by_part = BTreeMap::new();
    for (source, folders) in toolchain.shipped_sources(chosen)? {
        by_part.entry(source.unpacked).or_insert_with(|| (source, BTreeSet::new())).1.extend(folders);
    }
    let (sources, gpu_jobs) = (toolchain.sources(&chosen.cpus)?, toolchain.gpu_jobs(&chosen.gpus)?);
    let sysroots =
        chosen.cpus.iter().map(|variant| sysroot::task(&toolchain.runtime(variant, &sources), variant.parts()));
    let sysroots = sysroots.collect::<Result<Vec<_>>>()?;
    let tasks = sysroots.iter().chain(gpu_jobs.iter().filter_map(|wanted| wanted.job.task()));
    let archives = engine::archives_of(toolchain.store, tasks.map(|task| &**task));
    let of_part = |(source, folders)| origin(toolchain, &View::new(toolchain.store, source, &[])?, &folders, &archives);
    let pins = chosen.cpus.iter().filter_map(|variant| glibc::pin(&toolchain.runtime(variant, &sources)).transpose());
    by_part.into_values().map(of_part).chain(pins.map(|pin| pin.map(of_glibc))).collect()
}

/// Its packages' licence files are in each sysroot that has it.
fn of_glibc(pin: &Glibc) -> Origin {
    let place = |(file, sha256): &(&str, &str)| (format!("{}: {file}", pin.registry), Some((*sha256).to_owned()));
    Origin {
        name: "glibc".into(),
        revision: pin.version(),
        identifiers: Identifiers::of_release("glibc", &pin.version(), Some(identifiers::GLIBC)),
        places: pin.packages.iter().map(place).collect(),
        licence: Some("LGPL-2.1-or-later AND GPL-2.0-only WITH Linux-syscall-note"),
        ..Origin::default()
    }
}

pub fn of_own_tools(toolchain: &Toolchain, tools: &Tools) -> Result<Vec<Origin>> {
    let projects = toolchain.manifest.llvm.for_hosts.iter().flat_map(|build| build.projects.iter().copied());
    let folders = projects.chain(["llvm"]).collect();
    // Tools that may have been pulled say nothing of their archive.
    let is_built_here = toolchain.settings.trusted_tools.is_none();
    let archive =
        |view: &View| view.only_unpacked_archive(toolchain.store).filter(|_| is_built_here).map(str::to_owned);
    let archives =
        Archives::from_iter(tools.views.iter().map(|view| (view.source.name.clone(), [archive(view)].into())));
    let mut origins =
        tools.views.iter().map(|view| origin(toolchain, view, &folders, &archives)).collect::<Result<Vec<_>>>()?;
    origins.extend(
        tools.cross.as_ref().map(|cross| of_host_runtime(toolchain, tools, cross)).transpose()?.unwrap_or_default(),
    );
    Ok(origins)
}

/// What another host's tools are linked with.
fn of_host_runtime(toolchain: &Toolchain, tools: &Tools, cross: &Cross) -> Result<Vec<Origin>> {
    let (store, runtime) = (toolchain.store, cross.runtime(toolchain.store, &tools.installed));
    let archives = engine::archives_of(store, [&*cross.sysroot(store, &tools.installed)?]);
    let folders = ["compiler-rt", "libcxx", "libcxxabi", "libunwind"].into();
    let built = cross.views(&runtime)?.into_iter().map(|view| origin(toolchain, &view, &folders, &archives));
    built.chain(glibc::pin(&runtime)?.map(of_glibc).map(Ok)).collect()
}

/// The source of prebuilt tools is not known, so they get the licence that the runtimes' source has.
pub fn of_prebuilt_tools(toolchain: &Toolchain, place: &str) -> Result<Origin> {
    let source = toolchain.sources(&[])?.get(toolchain.store, Project::Llvm, toolchain.compiler)?;
    let llvm = origin(toolchain, &View::new(toolchain.store, source, &[])?, &BTreeSet::new(), &Archives::new())?;
    let Compiler { identity, version, major, .. } = toolchain.compiler;
    let revision = if place.contains(identity) { version.clone() } else { major.to_string() };
    let places = vec![(place.into(), None)];
    let product = identifiers::product(Project::Llvm).filter(|_| revision == *version);
    let identifiers = Identifiers::of_release("llvm-tools", &revision, product);
    Ok(Origin {
        name: "llvm-tools".into(),
        revision,
        identifiers,
        places,
        is_uncertain: false,
        patches: Vec::new(),
        ..llvm
    })
}

/// Leaves one origin for each name and revision.
pub fn merged(origins: Vec<Origin>) -> Vec<Origin> {
    let mut by_name: BTreeMap<(String, String), Origin> = BTreeMap::new();
    for mut origin in origins {
        let (files, places) = (std::mem::take(&mut origin.licence_files), std::mem::take(&mut origin.places));
        let is_uncertain = origin.is_uncertain;
        let merged = by_name.entry((origin.name.clone(), origin.revision.clone())).or_insert(origin);
        merged.licence_files.extend(files);
        merged.is_uncertain |= is_uncertain;
        merged.places.extend(Vec::from_iter(places.into_iter().filter(|place| !merged.places.contains(place))));
    }
    by_name.into_values().collect()
}
