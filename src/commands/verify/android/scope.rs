//! Where the loader would get each library that another needs.

use std::collections::BTreeSet;

use super::system::{self, SHARED_CXX, Stubs};
use super::{Library, file_name};
use crate::machine::inspect::Loading;

/// From this level on the loader reads `DT_RUNPATH`. It never reads `DT_RPATH`.
pub const RUNPATH: u32 = 24;
/// In an app that targets this level or a later one, a library's file name no longer stands in for its SONAME.
pub const SONAME_ONLY: u32 = 23;

pub const PYTHON: &str = "the app's Python";
pub const APP: &str = "the app";
const DEVICE: &str = "the device's vendor";

/// What the libraries come in. That decides how they find each other, and who may supply the rest.
#[derive(Clone, Copy)]
pub enum Home<'a> {
    Unknown,
    Wheel {
        python_abis: &'a BTreeSet<String>,
    },
    /// An APK that has all of the app's libraries.
    App,
    /// An AAR, or the APK of one feature.
    PartOfApp,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// The index of a library that the loader finds.
    Found(usize),
    /// The index of a library that has the name, but that the loader's search misses.
    Hidden(usize),
    System,
    /// Someone else supplies the library: the app, its Python or the device's vendor.
    Host(&'static str),
    Missing,
}

pub struct Scope<'a> {
    pub libraries: Vec<Library<'a>>,
    pub home: Home<'a>,
    pub stubs: Option<&'a Stubs>,
    /// For each library, the name and the source of each that it needs.
    needs: Vec<Vec<(String, Source)>>,
    /// For each library, itself and all that are loaded with it.
    groups: Vec<BTreeSet<usize>>,
}

impl<'a> Scope<'a> {
    /// `of_device` are the libraries that a manifest asks the device for.
    pub fn new(libraries: Vec<Library<'a>>, home: Home<'a>, of_device: &[String], stubs: Option<&'a Stubs>) -> Self {
        let mut scope = Self { libraries, home, stubs, needs: Vec::new(), groups: Vec::new() };
        let needs_of = |library: &Library| {
            let names = library.loading.needed.iter().map(|name| file_name(name));
            names.map(|name| (name.to_owned(), scope.source(library, name, of_device))).collect()
        };
        scope.needs = scope.libraries.iter().map(needs_of).collect();
        scope.groups = (0..scope.libraries.len()).map(|root| scope.group(root)).collect();
        scope
    }

    pub fn needs(&self, index: usize) -> &[(String, Source)] {
        self.needs.get(index).map_or(&[], Vec::as_slice)
    }

    /// The libraries that bring this one in, itself among them, each with all that it brings in.
    pub fn groups_with(&self, index: usize) -> impl Iterator<Item = (&Library<'a>, &BTreeSet<usize>)> {
        self.libraries.iter().zip(&self.groups).filter(move |(_, group)| group.contains(&index))
    }

    pub fn is_loaded_at_start(&self, index: usize) -> bool {
        self.groups_with(index).any(|(root, _)| root.loading.is_program)
    }

    pub fn stub(&self, name: &str) -> Option<&'a Loading> {
        self.stubs?.0.get(name)
    }

    fn group(&self, root: usize) -> BTreeSet<usize> {
        let (mut group, mut open) = (BTreeSet::from([root]), vec![root]);
        while let Some(index) = open.pop() {
            let given = self.needs(index).iter().filter_map(|(_, source)| source.index());
            open.extend(given.filter(|other| group.insert(*other)));
        }
        group
    }

    fn source(&self, user: &Library, name: &str, of_device: &[String]) -> Source {
        let has_name = |(_, other): &(usize, &Library)| {
            other.arch == user.arch && (file_name(other.path) == name || other.loading.soname.as_deref() == Some(name))
        };
        let named = || self.libraries.iter().enumerate().filter(has_name);
        let is_public = system::public_from(name).is_some() || (name != SHARED_CXX && self.stub(name).is_some());
        if let Some((index, _)) = named().find(|(_, other)| self.finds(user, name, other)) {
            Source::Found(index)
        } else if is_public {
            Source::System
        } else if matches!(self.home, Home::Wheel { .. }) && system::comes_with_python(name) {
            Source::Host(PYTHON)
        } else if let Some((index, _)) = named().next() {
            Source::Hidden(index)
        } else if of_device.iter().any(|asked_for| asked_for == name) {
            Source::Host(DEVICE)
        } else {
            self.host_of(name).map_or(Source::Missing, Source::Host)
        }
    }

    fn host_of(&self, name: &str) -> Option<&'static str> {
        match self.home {
            Home::App => None,
            _ if system::comes_with_python(name) => Some(PYTHON),
            _ if name == SHARED_CXX => Some(APP),
            Home::PartOfApp if !name.contains(".so.") && !system::is_only_the_systems(name) => Some(APP),
            _ => None,
        }
    }

    fn finds(&self, user: &Library, name: &str, other: &Library) -> bool {
        let (Some(levels), Some(_)) = (user.levels, other.levels) else { return true };
        match self.home {
            // `other` may not lie where the loader searches, and once it is loaded only its SONAME counts.
            Home::Unknown => other.loading.soname.is_some() || levels.target < SONAME_ONLY,
            Home::App | Home::PartOfApp => other.is_installed && file_name(other.path) == name,
            Home::Wheel { .. } => {
                let is_there = |folder: String| normalized(&format!("{folder}/{name}")) == normalized(other.path);
                levels.device >= RUNPATH && search_folders(user).any(is_there)
            }
        }
    }
}

impl Source {
    pub fn index(self) -> Option<usize> {
        match self {
            Self::Found(index) | Self::Hidden(index) => Some(index),
            _ => None,
        }
    }
}

/// The folders of its RUNPATH that are relative to the library, as paths in the package.
pub fn search_folders<'a>(library: &'a Library) -> impl Iterator<Item = String> + 'a {
    let origin = library.path.rsplit_once('/').map_or(".", |(folder, _)| folder);
    let library_folder = if library.arch.is_64_bit() { "lib64" } else { "lib" };
    library.loading.runpath.iter().flat_map(|list| list.split(':')).filter_map(move |folder| {
        let rest = folder.strip_prefix("$ORIGIN").or_else(|| folder.strip_prefix("${ORIGIN}"))?;
        Some(format!("{origin}{}", rest.replace("${LIB}", library_folder).replace("$LIB", library_folder)))
    })
}

/// The parts of a wheel's path once it is installed.
fn normalized(path: &str) -> Vec<String> {
    let moved = [".data/platlib/", ".data/purelib/"].iter().find_map(|folder| path.split_once(folder));
    let mut parts: Vec<String> = Vec::new();
    for part in moved.filter(|(top, _)| !top.contains('/')).map_or(path, |(_, rest)| rest).split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| last != "..") => drop(parts.pop()),
            _ => parts.push(part.into()),
        }
    }
    parts
}
