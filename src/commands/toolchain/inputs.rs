//! What a toolchain is built from on the user's disk, which no output may overlap.

use std::sync::Arc;

use super::{Chosen, Toolchain};
use crate::base::Result;
use crate::commands::user_files::Inputs;
use crate::engine::Graph;
use crate::manifest::library::Planner;
use crate::source::{Source, Sources};

impl Toolchain<'_> {
    /// The sources of the runtimes, of the GPU libraries, of the tools and of the manifest's own libraries.
    pub fn all_sources(
        &self,
        chosen: &Chosen,
        of_runtimes: &Sources,
        planner: Option<&Planner>,
    ) -> Result<Vec<Arc<Source>>> {
        let mut sources = Vec::from_iter(of_runtimes.of_manifest.values().cloned());
        sources.extend(self.own_sources(chosen, planner));
        if self.manifest.llvm.any_build().is_some() {
            let (llvm, externals) = self.manifest.tool_sources(self.store, self.compiler, self.settings.offline)?;
            sources.extend([llvm].into_iter().chain(externals));
        }
        Ok(sources)
    }

    pub fn inputs(&self, chosen: &Chosen, sources: &[Arc<Source>], graphs: &[&Graph]) -> Inputs {
        let mut inputs = Inputs::new(self.store);
        self.manifest.path.iter().for_each(|manifest| inputs.add_file(manifest));
        sources.iter().for_each(|source| inputs.add_source(source));
        let sysroots = chosen.cpus.iter().filter_map(|variant| variant.stated.options.sysroot.as_ref());
        sysroots.for_each(|root| inputs.add_sysroot(root));
        graphs.iter().for_each(|graph| inputs.add_graph(graph));
        inputs
    }
}
