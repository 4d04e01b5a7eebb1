//! The language that recipes describe work in.
//!
//! A task runs in a workspace that holds its source as `src`, each dependency's files under that dependency's name,
//! and `build`, where commands run. `@WORK@` stands for the workspace and `@LLVM@` for the compiler's `bin` directory,
//! so that neither path enters a key.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Action, Fix, Index, Operation};
use crate::clang::reads::Named;
use crate::source::{Glibc, View};
use crate::store::{self, Bucket, Inputs, Key, Record};

pub const WORK: &str = "@WORK@";
pub const LLVM: &str = "@LLVM@";
pub const CLANG: &str = "@LLVM@/clang";
/// Stands for the target's flags. They enter a key as the compiler understood them, and not as they were spelt.
pub const TARGET_FLAGS: &str = "@TARGET_FLAGS@";

/// Raise this when the engine comes to make other files from the same task.
const ENGINE_VERSION: u32 = 3;
/// The input that stands for all of a task's work.
pub const RECIPE: &str = "recipe";

pub struct Task {
    pub record: Record,
    pub key: Key,
    /// The key without the files of any source, so that it stays the same after an edit.
    pub lineage: Key,
    /// The user's files that the task's flags name.
    pub named: Named,
    pub source: Option<Source>,
    pub dependencies: Dependencies,
    pub work: Work,
    /// For headers that few compiles need: folders of the same names, in which each search fails with an error.
    pub trap: Option<Arc<Task>>,
}

#[derive(Clone)]
pub struct Source {
    pub view: View,
    pub fixes: Arc<[Fix]>,
    /// Made once, since the fixes hold whole files and each task of a component has them in its key.
    pub fixes_digest: String,
    /// `index`, `common_headers` and `is_quiet` only speed up the build, so they stay out of the key.
    pub index: Option<&'static Index>,
    pub common_headers: Option<&'static CommonHeaders>,
    /// Whether to compile with `-w`. Looking for warnings takes a tenth of a compile.
    pub is_quiet: bool,
}

impl Source {
    pub fn new(view: View, fixes: Vec<Fix>) -> Self {
        let fixes_digest = store::digest_of(&fixes);
        Self { view, fixes: fixes.into(), fixes_digest, index: None, common_headers: None, is_quiet: false }
    }
}

/// Headers that are worth precompiling for the C++ files of a folder.
pub struct CommonHeaders {
    pub folder: &'static str,
    pub headers: &'static [&'static str],
    /// A file that defines a macro with this start before an `#include` sees other headers than the rest.
    pub macro_prefix: &'static str,
}

#[derive(Serialize)]
pub enum Work {
    /// Runs upstream's configure, and keeps the headers and the commands that it yields.
    Configure(Configure),
    /// Runs the commands of the dependency named `CONFIGURED`.
    Compile(Share),
    /// Makes these goals of the Makefile that the dependency named `CONFIGURED` wrote.
    Make { goals: Vec<String>, installs: Vec<Install> },
    /// As `Compile`, but leaves the archives of the source's index empty.
    Outline(Share),
    /// Runs commands of our own. `files` are written into `build` first.
    Run { files: Vec<(String, String)>, plan: Plan },
    /// Lays the dependencies' files over each other, in order, and adds `files`.
    Merge { files: Vec<(String, String)> },
    /// Makes each of these paths a link to itself. Clang then reports a search below it, even by `__has_include`.
    Trap(Vec<String>),
    /// Stands for a folder outside the store, which the inputs describe. Only a workspace may depend on it.
    Link(#[serde(skip)] PathBuf),
    /// Downloads a library that comes built.
    Unpack(&'static Glibc),
}

/// Picks actions and installs of a plan by a word in the paths that they make.
#[derive(Debug, Clone, Copy, Serialize)]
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
        plan.actions.retain(|action| holds(&action.output));
        plan.installs.retain(|install| holds(&install.from));
        plan
    }
}

pub const CONFIGURED: &str = "configured";

#[derive(Default, Serialize)]
pub enum BuildSystem {
    #[default]
    CMake,
    Meson,
    /// A `configure` script, which the first argument names, and make.
    Make(Make),
}

/// The goals that make the headers and the libraries, and the files or folders to keep of each.
#[derive(Serialize)]
pub struct Make {
    pub header_goals: Vec<String>,
    pub headers: Vec<Install>,
    /// Empty if `Work::Make` names them.
    pub library_goals: Vec<String>,
    pub libraries: Vec<Install>,
    /// The folder of the objects that are installed beside the archives, if there are any.
    pub start_files: Option<&'static str>,
}

#[derive(Default, Serialize)]
pub struct Configure {
    /// What CMake installs goes below this: empty, or a folder and a slash.
    pub prefix: &'static str,
    pub system: BuildSystem,
    /// Written into the workspace first.
    pub files: Vec<(String, String)>,
    pub args: Vec<String>,
    /// Pairs of a name's start and a path. An installed file with that start and that path's ending goes to the path.
    pub renames: &'static [(&'static str, &'static str)],
    /// The files that the build must install. Some builds configure without complaint and then make nothing.
    pub products: Vec<String>,
    /// Whether the products are all that is built.
    pub only_products: bool,
    /// With `only_products`, the starts of further paths to keep.
    pub by_products: &'static [&'static str],
    /// The ends of the paths that are not built.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub left_out: &'static [&'static str],
}

impl Configure {
    pub fn new(system: BuildSystem, args: Vec<String>) -> Self {
        Self { system, args, ..Self::default() }
    }
}

/// Actions in an order that works, and the files to keep. Paths are relative to `build`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Plan {
    pub actions: Vec<Action>,
    pub installs: Vec<Install>,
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

impl Work {
    /// Puts the target's flags in the place of `TARGET_FLAGS`. Texts get `for_text`, which needs no quoting.
    pub fn spell_target(&mut self, flags: &[String], for_text: &[String]) {
        match self {
            Self::Configure(configure) => {
                // A machine file of Meson's has a list of strings.
                let separator = if matches!(configure.system, BuildSystem::Meson) { "', '" } else { " " };
                let texts = configure.args.iter_mut().chain(configure.files.iter_mut().map(|(_, text)| text));
                texts.for_each(|text| *text = text.replace(TARGET_FLAGS, &for_text.join(separator)));
            }
            Self::Run { plan, .. } => {
                let spelt = |word: &String| if word == TARGET_FLAGS { flags.to_vec() } else { vec![word.clone()] };
                for action in &mut plan.actions {
                    if let Operation::Compile(compile) = &mut action.operation {
                        compile.command = compile.command.iter().flat_map(spelt).collect();
                    }
                }
            }
            _ => {}
        }
    }
}

pub type Dependencies = Vec<(&'static str, Arc<Task>)>;

impl Task {
    /// The key comes from all of `work`, the source and the dependencies. `inputs` adds what those do not show, such as
    /// the compiler, and names the options behind the work so that a rebuild can be explained.
    pub fn new(
        name: &str,
        purpose: String,
        inputs: Inputs,
        source: Option<Source>,
        dependencies: Dependencies,
        work: Work,
    ) -> Self {
        let recipe =
            store::digest_of(&(&work, source.as_ref().map(|source| (&source.fixes_digest, source.view.folders))));
        let mut inputs = inputs.with("engine version", ENGINE_VERSION).with(RECIPE, recipe);
        let mut lineage = inputs.clone().with("lineage of", name);
        for (name, dependency) in &dependencies {
            inputs = inputs.with_dependency(name, &dependency.key);
            lineage = lineage.with_dependency(name, &dependency.lineage);
        }
        let inputs = source.iter().fold(inputs, |inputs, source| source.view.add_to(inputs));
        let record = Record { name: name.to_owned(), purpose, inputs };
        let (key, lineage) = (record.key(), lineage.key());
        Self { key, lineage, named: Named::default(), record, source, dependencies, work, trap: None }
    }

    /// The files of the layers, and then `files`.
    pub fn merge(name: &str, purpose: String, layers: Dependencies, files: Vec<(String, String)>) -> Arc<Self> {
        Arc::new(Self::new(name, purpose, Inputs::default(), None, layers, Work::Merge { files }))
    }

    /// `contents` is a digest of a few files that stand for the whole folder.
    pub fn outside(name: &str, purpose: String, folder: &Path, contents: &str) -> Arc<Self> {
        let inputs = Inputs::default().with("folder", folder.display()).with("contents", contents);
        Arc::new(Self::new(name, purpose, inputs, None, Vec::new(), Work::Link(folder.to_owned())))
    }

    pub fn has_editable_source(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.view.is_editable())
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
        self.followed_by(name, more, Work::Compile(share))
    }

    /// As `compiled`, for a Makefile whose goals are chosen only after configuring.
    pub fn made(self: &Arc<Self>, name: &str, goals: Vec<String>, installs: Vec<Install>) -> Arc<Self> {
        self.followed_by(name, None, Work::Make { goals, installs })
    }

    fn followed_by(self: &Arc<Self>, name: &str, more: Option<(&'static str, Arc<Self>)>, work: Work) -> Arc<Self> {
        let dependencies = self.dependencies.iter().cloned().chain([(CONFIGURED, self.clone())]).chain(more).collect();
        let (purpose, source) = (self.record.purpose.clone(), self.source.clone());
        let task = Self::new(name, purpose, Inputs::default(), source, dependencies, work);
        Arc::new(Self { named: self.named.clone(), ..task })
    }

    /// The task that configures what this one compiles.
    pub(super) fn configuration(&self) -> Option<&Self> {
        self.dependencies.iter().find(|(name, _)| *name == CONFIGURED).map(|(_, task)| &**task)
    }

    pub fn bucket(&self) -> Bucket {
        match self.work {
            Work::Unpack(_) => Bucket::Sources,
            _ if self.is_work() => Bucket::Components,
            _ => Bucket::Sysroots,
        }
    }

    /// Whether the task runs any command.
    pub fn is_work(&self) -> bool {
        !matches!(self.work, Work::Merge { .. } | Work::Trap(_) | Work::Link(_) | Work::Unpack(_))
    }

    /// Whether its entry goes to a shared store and comes from there.
    pub fn is_shared(&self) -> bool {
        self.is_work() && !matches!(self.work, Work::Outline(_))
    }
}
