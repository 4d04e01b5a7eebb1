//! The manifest's own libraries and programs, and their place in the tree.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Toolchain, layout};
use crate::base::{Error, Result};
use crate::commands::user_files::{Content, Inputs, Output};
use crate::commands::verify;
use crate::engine::{self, Engine, Graph};
use crate::machine::inspect::{Mapped, Script};
use crate::machine::verdict;
use crate::manifest::Variant;
use crate::manifest::library::{Planner, RuntimeFlags};
use crate::runtime::sysroot;
use crate::source::Sources;

pub const COMPILE_COMMANDS: &str = "compile_commands.json";

pub fn list_name(variant: &Variant) -> String {
    layout::variant_path(variant) + "/own"
}

impl Toolchain<'_> {
    pub fn planner(&self) -> Result<Option<Planner<'_>>> {
        Planner::new(self.store, self.compiler, &self.manifest, self.settings.offline)
    }

    /// The flags name the runtime's place in the store, even before it is built.
    pub fn runtime_flags(&self, variant: &Variant, sources: &Sources) -> Result<RuntimeFlags> {
        let runtime = self.runtime(variant, sources);
        RuntimeFlags::of(&runtime, variant, &engine::place(self.store, &*sysroot::task(&runtime, variant.parts())?))
    }

    /// With several variants, each has a folder of its own in `install_dir`.
    pub(super) fn folder_in(&self, install_dir: &Path, variant: &Variant) -> PathBuf {
        install_dir.join(if self.variants.len() > 1 { variant.name() } else { "" })
    }

    /// Builds a variant's graph, checks what it made, and adds that to the tree and to `install_dir`.
    pub(super) fn build_own(
        &self,
        engine: &Engine,
        variant: &Variant,
        graph: &Graph,
        output: &mut Output,
        install_dir: Option<(&Path, &Inputs)>,
    ) -> Result<()> {
        let made = engine.make(graph)?;
        for (file, name) in made.files.iter().filter(|(_, name)| self.verifies && name.starts_with("lib/lib")) {
            let conflicts = verdict::link_conflicts(self.store, self.compiler, file, &variant.target)?;
            if !conflicts.is_empty() {
                return Err(Error::failed(format!("`{name}` does not fit `{}`", variant.target.label()))
                    .details(conflicts)
                    .hint("look at its flags; `build --no-verify` leaves this check out"));
            }
        }
        if variant.target.platform().is_firmware() {
            self.check_images(graph)?;
        }
        let below = |prefix: &Path| -> BTreeMap<PathBuf, Content> {
            let files = made.files.iter().map(|(from, to)| (prefix.join(to), Content::File(from.clone())));
            files.chain(graph.links.iter().map(|(place, to)| (prefix.join(place), Content::Link(to.clone())))).collect()
        };
        let (list, files) = (list_name(variant), below(&layout::prefix(variant)));
        if let Some(path) = files.keys().find(|path| output.lists_file(&layout::variant_path(variant), path)) {
            return Err(Error::bad_input(format!("the runtime has a `{}` too", path.display()))
                .hint("rename your header or library, or put the header into a folder"));
        }
        if let Some((folder, inputs)) = install_dir {
            let mut installation = Output::installation(self.store, &self.folder_in(folder, variant), inputs)?;
            installation.recognise(output, &list);
            installation.write_set(&list, below(Path::new("")))?;
        }
        output.write_set(&list, files)
    }

    /// Checks each bare-metal program as `cc` would after its link.
    fn check_images(&self, graph: &Graph) -> Result<()> {
        let folder = graph.folder(self.store);
        let makers = HashMap::<_, _>::from_iter(graph.actions.iter().map(|action| (Path::new(&action.output), action)));
        for (output, name) in graph.installs.iter().filter(|(_, name)| name.starts_with("bin/")) {
            let links = makers.get(output.as_path()).into_iter();
            let inputs = links.flat_map(|link| &link.inputs).map(|input| folder.join(input));
            let scripts = Vec::from_iter(inputs.filter(|path| Script::is_one(path)));
            let script = Script::read(scripts.iter().filter_map(|path| path.to_str()), &[]);
            for program in Mapped::open(&folder.join(output))?.objects(name)? {
                if let Some(problem) = verify::image::check(&program, &script)?.first() {
                    return Err(problem.to_error());
                }
            }
        }
        Ok(())
    }

    /// `folder` is where the commands run, unless that is in the store.
    pub fn write_compile_commands(&self, graphs: &[&Graph], folder: Option<&Path>, output: &mut Output) -> Result<()> {
        let mut entries = Vec::new();
        for graph in graphs {
            let directory = folder.map_or_else(|| graph.folder(self.store), Path::to_owned);
            for action in &graph.actions {
                let Some(source) = action.as_compile().and(action.inputs.first()) else { continue };
                let (directory, file) = (directory.to_string_lossy(), directory.join(source));
                entries.push(json!({"directory": directory, "file": file.to_string_lossy(), "arguments": action.words(false), "output": action.output}));
            }
        }
        if entries.is_empty() {
            return Ok(());
        }
        output.write_file(COMPILE_COMMANDS, &(serde_json::to_string_pretty(&entries)? + "\n"))
    }
}
