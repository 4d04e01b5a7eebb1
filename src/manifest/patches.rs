//! Refuses a patch of files that no build reads, since it would be listed as applied and never even be tried.

use std::path::Path;
use std::sync::Arc;

use super::document::Document;
use super::schema::{At, File};
use crate::base::{Error, Result, quoted_list};
use crate::source::{Project, patch};

pub fn check_places(document: &Arc<Document>, file: &File, folder: &Path) -> Result<()> {
    let builds_tools = file.llvm.builds_tools();
    let of_sources =
        file.sources.iter().flat_map(|(of, table)| table.patches.iter().map(move |name| (of.project, name)));
    let of_tools = file.llvm.patches.iter().filter(|_| builds_tools).flat_map(|list| list.iter());
    let named = of_sources.chain(of_tools.map(|name| (Project::Llvm, name)));
    for (project, name) in named.filter(|(project, _)| !project.built_folders().is_empty()) {
        let edits = patch::read(&folder.join(&**name))?;
        if let Some(edit) = edits.iter().find(|edit| project.folders_around(edit, builds_tools).is_none()) {
            return Err(refusal(document, name, project, edit));
        }
    }
    Ok(())
}

fn refusal(document: &Arc<Document>, name: &At<String>, project: Project, edit: &patch::Edit) -> Error {
    let patch = edit.patch.file_name().unwrap_or_default().display();
    let error = document.error(name, format!("the patch `{patch}` changes what is not built"));
    let files = quoted_list(edit.paths().map(Path::display));
    if project.folders_around(edit, true).is_some() {
        return error.detail(format!("only LLVM's tools are built from {files}, and the installed ones are used")).hint(
            "move that patch, or that part of it, to `patches` in `[llvm]`; it applies there with `from_source = true`",
        );
    }
    error.detail(format!("no one build of {project} reads {files}")).hint(format!(
        "remove that part of the patch, or make it in the source's top folder; the libraries come from `{}`",
        project.built_folders().join("`, `")
    ))
}
