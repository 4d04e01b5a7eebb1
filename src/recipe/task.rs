//! The language that recipes describe work in.
//!
//! A task runs in a workspace that holds its source as `src`, each dependency's files under that dependency's name,
//! and `build`, where commands run. `@WORK@` stands for the workspace and `@LLVM@` for the compiler's `bin` directory,
//! so that neither path enters a key.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Fix;
use crate::source::View;
use crate::store::{self, Bucket, Inputs, Key, Record};

pub const WORK: &str = "@WORK@";
pub const LLVM: &str = "@LLVM@";
pub const CLANG: &str = "@LLVM@/clang";

/// Raised when the engine makes something else of the same task.
const ENGINE_VERSION: u32 = 1;

pub struct Task {
    pub record: Record,
    pub key: Key,
    pub source: Option<Source>,
    pub dependencies: Vec<(&'static str, Arc<Task>)>,
    pub work: Work,
}

#[derive(Clone)]
pub struct Source {
    pub view: View,
    pub fixes: Vec<Fix>,
    /// This and the next change no byte of the output, and so are no part of the key.
    pub common_headers: Option<&'static CommonHeaders>,
    /// Whether nobody wants its warnings. Looking for them takes a tenth of a compile.
    pub is_quiet: bool,
}

impl Source {
    pub fn new(view: View, fixes: Vec<Fix>) -> Self {
        Self { view, fixes, common_headers: None, is_quiet: false }
    }
}

/// Headers that are worth precompiling for the C++ files of a folder.
pub struct CommonHeaders {
    pub folder: &'static str,
    pub headers: &'static [&'static str],
    /// A file that defines a macro with this start before an `#include` sees other headers than the rest.
    pub macro_prefix: &'static str,
}

pub enum Work {
    /// Runs upstream's configure, and keeps the headers and the commands that it yields.
    Configure(Configure),
    /// Runs the commands of the dependency named `CONFIGURED`.
    Compile(Share),
    /// Runs commands of our own. `files` are written into `build` first.
    Run { files: Vec<(String, String)>, plan: Plan },
    /// Lays the dependencies' files over each other, in order, and adds `files`.
    Merge { files: Vec<(String, String)> },
    /// Stands for a folder outside the store. Only a workspace may depend on it.
    Link(PathBuf),
}

/// Which steps and installs of a plan, by a word in the paths that they make.
#[derive(Debug, Clone, Copy)]
pub enum Share {
    All,
    With(&'static str),
    Without(&'static str),
}

impl Share {
    pub fn of(self, mut plan: Plan) -> Plan {
        let holds = |path: &str| match self {
            Self::All => true,
            Self::With(word) => path.contains(word),
            Self::Without(word) => !path.contains(word),
        };
        plan.steps.retain(|step| holds(step.output()));
        plan.installs.retain(|install| holds(&install.from));
        plan
    }
}

pub const CONFIGURED: &str = "configured";

#[derive(Serialize)]
pub enum BuildSystem {
    CMake,
    Meson,
    /// A `configure` script, which the first argument names, and make.
    Make(Make),
}

/// Installs may name folders.
#[derive(Serialize)]
pub struct Make {
    pub header_goals: Vec<String>,
    pub headers: Vec<Install>,
    pub library_goals: Vec<String>,
    pub libraries: Vec<Install>,
}

pub struct Configure {
    /// What CMake installs goes below this: empty, or a folder and a slash.
    pub prefix: &'static str,
    pub system: BuildSystem,
    /// Written into the workspace first.
    pub files: Vec<(String, String)>,
    pub args: Vec<String>,
    /// Installed files whose name starts with the first, and ends as the second does, go to the second.
    pub renames: &'static [(&'static str, &'static str)],
    /// What it must install. Some builds configure without complaint and then make nothing.
    pub products: Vec<String>,
    /// Whether the products are all that is built.
    pub only_products: bool,
    /// The starts of the paths that are kept beside those, if it installs any.
    pub by_products: &'static [&'static str],
}

impl Configure {
    pub fn new(system: BuildSystem, args: Vec<String>) -> Self {
        Self {
            prefix: "",
            system,
            files: Vec::new(),
            args,
            renames: &[],
            products: Vec::new(),
            only_products: false,
            by_products: &[],
        }
    }
}

/// Commands in an order that works, and the files to keep.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub installs: Vec<Install>,
}

/// Paths are relative to `build`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    /// `command` is the compiler and its flags.
    Compile {
        command: Vec<String>,
        input: String,
        output: String,
    },
    Shell {
        script: String,
        output: String,
    },
    /// Copies a text file, changed by each rule in turn. No step may make `input`.
    Rewrite {
        input: String,
        rules: Vec<Rule>,
        output: String,
    },
}

/// Replaces each match of a regular expression.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rule {
    pub pattern: String,
    pub with: String,
    /// What the pattern stands for, if it is an error that nothing matches.
    pub required: Option<String>,
}

impl Rule {
    pub fn required(what: &str, pattern: &str, with: &str) -> Self {
        Self { required: Some(what.into()), ..Self::optional(pattern, with) }
    }

    pub fn optional(pattern: &str, with: &str) -> Self {
        Self { pattern: pattern.into(), with: with.into(), required: None }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Install {
    pub from: String,
    pub to: String,
}

impl Install {
    pub fn new(from: &str, to: &str) -> Self {
        Self { from: from.into(), to: to.into() }
    }
}

impl Step {
    pub fn output(&self) -> &str {
        match self {
            Self::Compile { output, .. } | Self::Shell { output, .. } | Self::Rewrite { output, .. } => output,
        }
    }
}

impl Task {
    /// `inputs` holds what the work depends on, other than the source and the dependencies.
    pub fn new(
        name: &str,
        purpose: String,
        inputs: Inputs,
        source: Option<Source>,
        dependencies: Vec<(&'static str, Arc<Self>)>,
        work: Work,
    ) -> Arc<Self> {
        let mut inputs = inputs.with("engine version", ENGINE_VERSION);
        if let Some(source) = &source {
            inputs = source.view.add_to(inputs).with("source fixes", store::digest_of(&source.fixes));
        }
        for (name, dependency) in &dependencies {
            inputs = inputs.with_dependency(name, &dependency.key);
        }
        let record = Record { name: name.to_owned(), purpose, inputs };
        Arc::new(Self { key: record.key(), record, source, dependencies, work })
    }

    /// The task that compiles what this one has configured.
    pub fn compiled(self: &Arc<Self>, name: &str) -> Arc<Self> {
        self.compiled_with(name, None, Share::All)
    }

    /// As `compiled`, for a share of the libraries. `more` is a dependency that configuring did not have to wait for.
    pub fn compiled_with(
        self: &Arc<Self>,
        name: &str,
        more: Option<(&'static str, Arc<Self>)>,
        share: Share,
    ) -> Arc<Self> {
        let dependencies = self.dependencies.iter().cloned().chain([(CONFIGURED, self.clone())]).chain(more).collect();
        let inputs = match share {
            Share::All => Inputs::default(),
            Share::With(word) => Inputs::default().with("only", word),
            Share::Without(word) => Inputs::default().with("without", word),
        };
        Self::new(name, self.record.purpose.clone(), inputs, self.source.clone(), dependencies, Work::Compile(share))
    }

    pub fn bucket(&self) -> Bucket {
        if self.is_work() { Bucket::Components } else { Bucket::Sysroots }
    }

    /// Whether it runs any command.
    pub fn is_work(&self) -> bool {
        !matches!(self.work, Work::Merge { .. } | Work::Link(_))
    }
}
