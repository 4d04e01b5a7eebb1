//! Reads the lists of a tree in libclc's classic layout, and says which layer each file comes from.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use serde::Serialize;

use crate::base::bounded::read_text;
use crate::base::{Error, Result, process, quoted_list, shell_join, tree};
use crate::engine::Action;

/// The endings of the scripts that generate a source, and what runs each.
const GENERATORS: [(&str, &str); 2] = [("py", "python3"), ("sh", "sh")];

#[derive(Debug, Clone, Serialize)]
pub struct Listed {
    /// As the list has it: relative to the layer's `lib`.
    pub path: String,
    pub layer: String,
    /// The script that generates the file.
    pub generated_by: Option<PathBuf>,
    #[serde(skip)]
    pub file: PathBuf,
}

impl Listed {
    /// The file to compile. If a script makes it, that is `generated`, and `actions` gets the work.
    pub fn source(&self, generated: &str, actions: &mut Vec<Action>) -> PathBuf {
        let Some(script) = &self.generated_by else { return self.file.clone() };
        let program = GENERATORS.iter().find(|(ending, _)| has_ending(script, &[ending])).map_or("sh", |found| found.1);
        let home = shell_join(script.parent().map(Path::to_string_lossy));
        let run = shell_join([program, &tree::name(script)]);
        // Nothing lists what a script reads, so its modules and data are taken to lie beside it.
        let text = process::text(&std::fs::read(script).unwrap_or_default());
        let is_data = |file: &PathBuf| {
            let name = tree::name(file);
            let is_other = name.starts_with(['.', '#']) || name.ends_with('~') || name.starts_with("SOURCES");
            let is_source = has_ending(file, &["cl", "ll", "c", "cpp", "S"]);
            file.is_file() && file != script && (text.contains(&*name) || !(is_other || is_source))
        };
        let data = tree::children(&script.with_file_name("")).into_iter().filter(is_data);
        let action = Action::script(format!("(cd {home} && {run}) >{generated}"), generated);
        actions.push(action.reading([script]).reading(data));
        generated.into()
    }
}

struct Entry {
    path: String,
    place: String,
}

impl Entry {
    fn check_ending(&self, endings: &[&str]) -> Result<()> {
        let Self { path, place } = self;
        if has_ending(path.as_ref(), endings) {
            return Ok(());
        }
        Err(Error::bad_input(format!("{place}: `{path}` is no source"))
            .detail(format!("the endings are {}", quoted_list(endings)))
            .hint("list one source on each line; headers need no listing"))
    }
}

pub fn has_ending(file: &Path, endings: &[&str]) -> bool {
    file.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
}

/// The part of a compiler's version that lists are named by, such as `22.1`.
pub fn list_version(version: &str) -> String {
    version.split('.').take(2).collect::<Vec<_>>().join(".")
}

/// The lists that there are, and the folders in which more could appear.
pub fn watched(root: &Path, layers: &[String], version: &str) -> Vec<PathBuf> {
    let of = |layer: &String| {
        let folders = [root.join(layer), root.join(layer).join("lib")];
        [lists(root, layer, "SOURCES", version), lists(root, layer, "OVERRIDES", version), folders]
    };
    layers.iter().flat_map(of).flatten().filter(|path| path.exists()).collect()
}

/// The lists that a layer may have of one kind.
fn lists(root: &Path, layer: &str, kind: &str, version: &str) -> [PathBuf; 2] {
    [kind.to_owned(), format!("{kind}_{version}")].map(|name| root.join(layer).join("lib").join(name))
}

fn entries(lists: [PathBuf; 2]) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for list in lists.iter().filter(|list| list.exists() || list.is_symlink()) {
        for (index, line) in read_text(list, "a list of sources", 8)?.lines().map(str::trim).enumerate() {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let path: PathBuf = Path::new(line).components().filter(|part| *part != Component::CurDir).collect();
            let place = format!("{}:{}", list.display(), index + 1);
            entries.push(Entry { path: path.to_string_lossy().into_owned(), place });
        }
    }
    Ok(entries)
}

/// The files of one library. `layers` has the highest first.
pub fn resolve(root: &Path, layers: &[String], version: &str, endings: &[&str]) -> Result<Vec<Listed>> {
    let mut taken: HashSet<String> = HashSet::new();
    let mut files = Vec::new();
    for layer in layers {
        for entry in entries(lists(root, layer, "SOURCES", version))? {
            if taken.insert(entry.path.clone()) {
                files.push(find(root, layer, entry, endings)?);
            }
        }
        for entry in entries(lists(root, layer, "OVERRIDES", version))? {
            entry.check_ending(endings)?;
            taken.insert(entry.path);
        }
    }
    if files.is_empty() {
        return Err(Error::bad_input(format!("the lists in `{}` name no file", root.display()))
            .detail(format!("the layers are {}", quoted_list(layers)))
            .hint("list the files in a layer's `lib/SOURCES`"));
    }
    Ok(files)
}

fn find(root: &Path, layer: &str, entry: Entry, endings: &[&str]) -> Result<Listed> {
    entry.check_ending(endings)?;
    let Entry { path, place } = entry;
    let file = root.join(layer).join("lib").join(&path);
    let script = format!("gen_{}", file.file_stem().unwrap_or_default().to_string_lossy());
    let mut scripts = GENERATORS.iter().map(|(ending, _)| file.with_file_name(format!("{script}.{ending}")));
    let generated_by = scripts.find(|script| script.is_file());
    if generated_by.is_none() && !file.is_file() {
        return Err(Error::bad_input(format!("{place}: there is no `{path}`")).hint(format!(
            "paths are relative to the list; a generated file needs a `{script}.py` or `{script}.sh` in its folder"
        )));
    }
    Ok(Listed { path, layer: layer.to_owned(), generated_by, file })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_list_is_refused_or_gives_files_that_exist() {
        let root = tempfile::tempdir().unwrap();
        for file in ["low/lib/a.c", "low/lib/x/b.c", "high/lib/a.c", "high/lib/x/b.c"] {
            tree::write(&root.path().join(file), "").unwrap();
        }
        crate::base::mutations::of_text_files(&["# The list\r\na.c\r\n\r\n./x/b.c \r\n"], 500, |list| {
            for name in ["high/lib/SOURCES", "high/lib/OVERRIDES", "low/lib/SOURCES_22.1"] {
                tree::write(&root.path().join(name), list).unwrap();
            }
            match resolve(root.path(), &["high".into(), "low".into()], "22.1", &["c"]) {
                Ok(files) => assert!(files.iter().all(|listed| listed.layer == "high" && listed.file.is_file())),
                Err(error) => assert_eq!(error.exit_code(), 2),
            }
        });
    }
}
