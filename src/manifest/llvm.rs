//! The `[llvm]` section: whether the tools are built from source, how, and which of them ship.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::Deserialize;

use super::axes::stated_triple;
use super::document::{Document, Place};
use super::schema::{self, At, Number, Suite};
use super::sources::is_project;
use super::tools::Host;
use super::{Stated, anchor_program, is_plain_word, suggestion};
use crate::base::{Error, Result, words};
use crate::clang::Compiler;
use crate::runtime::Linker;

/// The compiler, the linker and the other tools.
#[derive(Deserialize, JsonSchema, Default)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Llvm")]
pub struct Table {
    /// Build them from `[sources.llvm]`. Default: false, for the installed ones.
    from_source: Option<bool>,
    /// The machines that `package` builds the tools for, such as `x86_64-windows-gnu`. Default: only this one.
    hosts: Option<Vec<At<String>>>,
    /// The linker of programs. Default: `lld`.
    pub linker: Option<Linker>,
    /// LLVM's distribution components that ship. Default: the compiler, the linker and the binary tools.
    components: Option<Vec<At<String>>>,
    /// Whether `build` writes into `bin` a script for each installed tool, as SDKs want. Default: false.
    wrappers: Option<bool>,
    /// The texts of headers, by name, that the bare-metal `.cfg` files put before all others, to adapt an SDK.
    #[serde(default)]
    headers: BTreeMap<String, At<String>>,
    /// Default: `clang` and `lld`.
    projects: Option<At<Vec<At<String>>>>,
    /// The back ends, such as `ARM`. Default: those that the variants need.
    #[serde(alias = "backends")]
    targets: Option<At<Vec<At<String>>>>,
    /// `Release` (the default), `MinSizeRel`, `RelWithDebInfo` or `Debug`.
    build_type: Option<At<String>>,
    /// Default: false.
    assertions: Option<At<bool>>,
    /// The target of a command line that names none. Default: the first variant's.
    default_triple: Option<At<String>>,
    /// Clang's default runtime library: `compiler-rt` (the default) or `libgcc`.
    rtlib: Option<At<String>>,
    /// Applied after those of `[sources.llvm]`.
    pub patches: Option<At<Vec<At<String>>>>,
    /// A command that each compile goes through, such as `ccache`.
    launcher: Option<At<String>>,
    /// The memory that one link may need, which bounds how many run at once. Default: "4G", or "16G" with debug
    /// information.
    link_memory: Option<At<Number>>,
    /// Further CMake variables. They win over crosskiln's.
    cmake: Option<At<BTreeMap<String, At<Variable>>>>,
    /// Projects outside LLVM's tree that build as part of it, by name.
    #[serde(default)]
    pub external: BTreeMap<String, At<schema::Source>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text, a number, true or false, or a list of text")]
enum Variable {
    Switch(bool),
    Number(i64),
    Text(String),
    List(Vec<String>),
}

pub const PROJECTS: [&str; 5] = ["clang", "clang-tools-extra", "lld", "lldb", "polly"];
/// eld's component, and its program.
pub const ELD: &str = "ld.eld";
const BUILD_TYPES: [&str; 4] = ["Release", "MinSizeRel", "RelWithDebInfo", "Debug"];
const RUNTIME_LIBRARIES: [&str; 2] = ["compiler-rt", "libgcc"];
/// CMake variables whose values crosskiln must know, and the key that sets each.
const OWN_VARIABLES: [(&str, &str); 5] = [
    ("LLVM_ENABLE_PROJECTS", "projects"),
    ("LLVM_TARGETS_TO_BUILD", "targets"),
    ("LLVM_DISTRIBUTION_COMPONENTS", "components"),
    ("LLVM_EXTERNAL_PROJECTS", "external"),
    ("CMAKE_BUILD_TYPE", "build_type"),
];
#[rustfmt::skip]
const BINARY_TOOLS: [&str; 11] = [
    "llvm-ar", "llvm-nm", "llvm-objcopy", "llvm-objdump", "llvm-ranlib", "llvm-readelf", "llvm-readobj", "llvm-size",
    "llvm-strings", "llvm-strip", "llvm-symbolizer",
];
/// The start of a triple, and its back end.
#[rustfmt::skip]
const BACK_ENDS: [(&str, &str); 12] = [
    ("aarch64", "AArch64"), ("arm64", "AArch64"), ("arm", "ARM"), ("thumb", "ARM"), ("riscv", "RISCV"), ("x86", "X86"),
    ("i386", "X86"), ("i586", "X86"), ("i686", "X86"), ("amdgcn", "AMDGPU"), ("r600", "AMDGPU"), ("nvptx", "NVPTX"),
];

/// A name, and where the manifest has it.
pub type Named = (String, Place);

pub struct Llvm {
    pub components: Vec<Named>,
    /// Whether `components` is the manifest's own list.
    pub names_components: bool,
    /// Whether a tree gets scripts that run the installed tools.
    pub has_wrappers: bool,
    /// Each header's name and text.
    pub headers: BTreeMap<String, String>,
    /// None, for the installed tools.
    pub build: Option<Build>,
    pub hosts: Vec<Host>,
    /// The build for another host. An error matters only once a host is named.
    pub for_hosts: Result<Build>,
}

#[derive(Clone)]
pub struct Build {
    pub projects: BTreeSet<&'static str>,
    pub back_ends: Vec<Named>,
    pub build_type: &'static str,
    pub assertions: bool,
    pub default_triple: Option<String>,
    pub linker: Linker,
    pub rtlib: &'static str,
    pub launcher: Vec<String>,
    pub link_memory: Option<u64>,
    pub variables: BTreeMap<String, String>,
    pub externals: Vec<String>,
}

impl Llvm {
    /// How tools are built, if any are: for this machine or for other hosts.
    pub fn any_build(&self) -> Option<&Build> {
        self.build.as_ref().or(self.for_hosts.as_ref().ok().filter(|_| !self.hosts.is_empty()))
    }

    pub fn ships(&self, component: &str) -> bool {
        self.components.iter().any(|(name, _)| name == component)
    }

    /// The name and the file of each of the components' programs, in the installed LLVM.
    pub fn installed_programs(&self, compiler: &Compiler) -> Result<Vec<(&str, PathBuf)>> {
        let mut programs = Vec::new();
        for (component, place) in &self.components {
            let names = match component.as_str() {
                "clang" => vec!["clang", "clang++", "clang-cpp"],
                "lld" => vec!["lld", "ld.lld", "lld-link"],
                "clang-resource-headers" => continue,
                other => vec![other],
            };
            if let Some(Err(missing)) = names.first().map(|main| compiler.tool(main)) {
                return Err(match self.names_components {
                    true => place
                        .error(format!("the installed LLVM has no `{component}`"))
                        .hint("name one of the programs in its `bin` directory"),
                    false => missing,
                });
            }
            // conda-forge packages the name `clang++` apart.
            let file = |name| if name == "clang++" { compiler.clang.clone() } else { compiler.bin.join(name) };
            programs.extend(names.into_iter().map(|name| (name, file(name))).filter(|(_, file)| file.exists()));
        }
        Ok(programs)
    }

    /// The runtimes' test suites, and the tools'.
    pub fn all_suites(&self) -> Vec<String> {
        Suite::value_variants().iter().map(Suite::to_string).chain(words(self.suites())).collect()
    }

    pub fn suite_hint(&self, unknown: &str) -> String {
        match PROJECTS.iter().chain(&["llvm"]).any(|project| project.eq_ignore_ascii_case(unknown)) {
            true => "a tool's suite needs `from_source = true` in `[llvm]`, and its project in `projects`".into(),
            false => suggestion(unknown, self.all_suites().iter().map(String::as_str)),
        }
    }

    /// The tools' test suites.
    pub fn suites(&self) -> Vec<&str> {
        let Some(build) = &self.build else { return Vec::new() };
        let projects = build.projects.iter().copied();
        ["llvm"].into_iter().chain(projects).chain(build.externals.iter().map(String::as_str)).collect()
    }
}

fn one_of(document: &Arc<Document>, what: &str, value: &At<String>, known: &[&'static str]) -> Result<&'static str> {
    known.iter().copied().find(|name| name.eq_ignore_ascii_case(value.trim())).ok_or_else(|| {
        let hint = suggestion(value, known.iter().copied());
        document.error(value, format!("unknown {what} `{value}`")).hint(hint)
    })
}

fn named(document: &Arc<Document>, what: &str, value: &At<String>) -> Result<Named> {
    if !is_plain_word(value) {
        return Err(document.error(value, format!("`{value}` is no name of a {what}")).hint("list each by itself"));
    }
    Ok((value.to_string(), document.place(value.span())))
}

fn back_end_of(triple: &str) -> Option<&'static str> {
    BACK_ENDS.iter().find(|(start, _)| triple.starts_with(start)).map(|(_, back_end)| *back_end)
}

impl Table {
    pub fn read(&self, document: &Arc<Document>, variants: &[Stated], folder: &Path) -> Result<Llvm> {
        if let (None, None, Some(span)) = (self.from_source, &self.hosts, self.first_build_key()) {
            let hint = "add `from_source = true` to `[llvm]`, or `from_source = false` to keep the installed ones";
            return Err(document.place(span).error("this is for tools that are built from source").hint(hint));
        }
        let for_hosts = self.build(document, variants, folder);
        let described = self.builds_tools().then(|| for_hosts.clone()).transpose()?;
        let for_hosts = match self.builds_tools() || (self.patches.is_none() && self.external.is_empty()) {
            true => for_hosts,
            false => Err(Error::bad_input("`patches` and `external` in `[llvm]` count only for tools that it builds")
                .hint("list the host in its `hosts`")),
        };
        let components = match &self.components {
            Some(list) => list.iter().map(|name| named(document, "component", name)).collect::<Result<_>>()?,
            None => usual_components(described.as_ref()).into_iter().map(|name| (name, document.place(0..0))).collect(),
        };
        let header = |(name, text): (&String, &At<String>)| match name.split('/').all(is_plain_word) {
            true => Ok((name.clone(), text.to_string())),
            false => Err(document
                .error(text, format!("`{name}` cannot name a header"))
                .hint("write it as `#include` does, such as \"hardware/sync.h\"")),
        };
        let headers = self.headers.iter().map(header).collect::<Result<_>>()?;
        let (build, hosts) = (described.filter(|_| self.is_from_source()), self.hosts(document)?);
        let (has_wrappers, names_components) =
            (self.wrappers == Some(true) && build.is_none(), self.components.is_some());
        let llvm = Llvm { components, names_components, has_wrappers, headers, build, hosts, for_hosts };
        if let (Some(build), Some(projects)) = (&llvm.build, &self.projects)
            && llvm.ships("clang")
            && !(build.projects.contains("clang") && build.projects.contains("lld"))
        {
            let message = "a compiler that builds the variants needs the projects `clang` and `lld`";
            return Err(document.error(projects, message).hint("add them; `components` says whether lld ships"));
        }
        Ok(llvm)
    }

    fn hosts(&self, document: &Arc<Document>) -> Result<Vec<Host>> {
        let mut hosts: Vec<Host> = Vec::new();
        for name in self.hosts.iter().flatten() {
            let host =
                name.parse().map_err(|hint| document.error(name, format!("unknown host `{name}`")).hint(hint))?;
            if hosts.iter().any(|other| other.is_like(&host)) {
                return Err(document.error(name, "this host is listed twice").hint("remove one of them"));
            }
            hosts.push(host);
        }
        Ok(hosts)
    }

    fn first_build_key(&self) -> Option<std::ops::Range<usize>> {
        let texts = [&self.build_type, &self.default_triple, &self.rtlib, &self.launcher];
        let lists = [&self.projects, &self.targets, &self.patches];
        let others = [
            self.assertions.as_ref().map(At::span),
            self.link_memory.as_ref().map(At::span),
            self.cmake.as_ref().map(At::span),
            self.external.values().next().map(At::span),
        ];
        let spans = texts.into_iter().flatten().map(At::span).chain(lists.into_iter().flatten().map(At::span));
        spans.chain(others.into_iter().flatten()).min_by_key(|span| span.start)
    }

    fn build(&self, document: &Arc<Document>, variants: &[Stated], folder: &Path) -> Result<Build> {
        let choice = |what, value: &Option<At<String>>, known: &[&'static str]| {
            let usual = known.first().copied().unwrap_or_default();
            value.as_ref().map_or(Ok(usual), |value| one_of(document, what, value, known))
        };
        let projects: BTreeSet<&str> = match &self.projects {
            Some(list) => {
                list.iter().map(|name| one_of(document, "project", name, &PROJECTS)).collect::<Result<_>>()?
            }
            None => ["clang", "lld"].into(),
        };
        if let Some(list) = self.projects.as_ref().filter(|_| !projects.contains("clang"))
            && let Some(dependent) = ["clang-tools-extra", "lldb"].iter().find(|name| projects.contains(*name))
        {
            return Err(document.error(list, format!("`{dependent}` needs the project `clang`")).hint("add it"));
        }
        let is_taken = |name: &str| {
            name == "llvm" || PROJECTS.contains(&name) || Suite::from_str(name, true).is_ok() || is_project(name)
        };
        if let Some((name, table)) = self.external.iter().find(|(name, _)| !is_plain_word(name) || is_taken(name)) {
            let hint = "use the plain word by which its CMake files know it, such as `eld`";
            return Err(document.error(table, format!("`{name}` cannot name an external project")).hint(hint));
        }
        let mut launcher = self.launcher.as_ref().map(|text| document.words(text)).transpose()?.unwrap_or_default();
        anchor_program(&mut launcher, folder);
        let named_triple = self.default_triple.as_ref().map(|triple| named(document, "triple", triple)).transpose()?;
        let first_triple = || {
            variants.iter().filter(|variant| !variant.is_for_gpu()).find_map(|variant| stated_triple(&variant.flags))
        };
        Ok(Build {
            projects,
            back_ends: self.back_ends(document, variants)?,
            build_type: choice("build type", &self.build_type, &BUILD_TYPES)?,
            assertions: self.assertions.as_deref() == Some(&true),
            default_triple: named_triple.map(|(triple, _)| triple).or_else(first_triple),
            linker: self.linker.unwrap_or_default(),
            rtlib: choice("runtime library", &self.rtlib, &RUNTIME_LIBRARIES)?,
            launcher,
            link_memory: self.link_memory.as_ref().map(|bytes| bytes.0),
            variables: self.variables(document)?,
            externals: self.external.keys().cloned().collect(),
        })
    }

    fn back_ends(&self, document: &Arc<Document>, variants: &[Stated]) -> Result<Vec<Named>> {
        let mut of_variants =
            variants.iter().filter_map(|variant| Some((back_end_of(&stated_triple(&variant.flags)?)?, variant)));
        let Some(list) = &self.targets else {
            let of_default = self.default_triple.as_ref().and_then(|triple| back_end_of(triple));
            let needed: BTreeSet<&str> = of_variants.map(|(back_end, _)| back_end).chain(of_default).collect();
            let needed = if needed.is_empty() { ["host"].into() } else { needed };
            return Ok(needed.into_iter().map(|name| (name.to_owned(), document.place(0..0))).collect());
        };
        let has = |back_end: &str| list.iter().any(|name| name.eq_ignore_ascii_case(back_end));
        if let Some((back_end, variant)) = of_variants.find(|(back_end, _)| !has(back_end) && !has("all")) {
            let message = format!("the variant `{}` needs the back end `{back_end}`", variant.name);
            return Err(document.error(list, message).hint("add it, or leave out `targets`"));
        }
        list.iter().map(|name| named(document, "back end", name)).collect()
    }

    fn variables(&self, document: &Arc<Document>) -> Result<BTreeMap<String, String>> {
        let read = |(name, value): (&String, &At<Variable>)| {
            if let Some((_, key)) = OWN_VARIABLES.iter().find(|(own, _)| own == name) {
                let message = format!("crosskiln sets `{name}`");
                return Err(document.error(value, message).hint(format!("use `{key}` in `[llvm]`")));
            }
            if !is_plain_word(name) {
                let message = format!("`{name}` is no name of a CMake variable");
                return Err(document.error(value, message).hint("write it without `-D` and without a type"));
            }
            let text = match &**value {
                Variable::Switch(is_on) => if *is_on { "ON" } else { "OFF" }.to_owned(),
                Variable::Number(number) => number.to_string(),
                Variable::Text(text) => text.clone(),
                Variable::List(items) => items.join(";"),
            };
            Ok((name.clone(), text))
        };
        self.cmake.iter().flat_map(|table| table.iter()).map(read).collect()
    }

    pub fn builds_eld(&self) -> bool {
        let is_shipped = self.components.as_ref().is_none_or(|list| list.iter().any(|name| **name == ELD));
        self.is_from_source() && self.external.contains_key(&Linker::Eld.to_string()) && is_shipped
    }

    /// Whether tools are built for this machine or another.
    pub fn builds_tools(&self) -> bool {
        self.is_from_source() || self.hosts.is_some()
    }

    fn is_from_source(&self) -> bool {
        self.from_source == Some(true)
    }
}

fn usual_components(build: Option<&Build>) -> Vec<String> {
    let of_project = |project: &'static str| -> &[&str] {
        match project {
            "clang" => &["clang", "clang-resource-headers"],
            "clang-tools-extra" => &["clang-tidy", "clangd"],
            "lld" => &["lld"],
            "lldb" => &["lldb", "liblldb"],
            _ => &[],
        }
    };
    let projects = build.map_or(["clang", "lld"].into(), |build| build.projects.clone());
    let own = projects.into_iter().flat_map(of_project).chain(&BINARY_TOOLS).map(|name| name.to_string());
    let of_external = |name: &String| if *name == Linker::Eld.to_string() { ELD.to_owned() } else { name.clone() };
    own.chain(build.into_iter().flat_map(|build| &build.externals).map(of_external)).collect()
}
