//! Runs the actions of a graph whose inputs have changed, by content.
//!
//! Beside each output lies a digest of its command, of all that it read and of itself. It is removed before the command
//! runs and written after, so a killed build loses only what was running.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use super::{Engine, Priority};
use crate::error::{Error, Result};
use crate::recipe::graph::{Action, Graph};
use crate::report::{self, Progress};
use crate::store::{self, Inputs, Key, Store, tree};
use crate::{host, parallel, process};

/// Each file's stamp and digest, so that an untouched file is not read again.
const DIGESTS: &str = "digests.json";
const LINES_SHOWN: usize = 40;

struct Folder<'a> {
    graph: &'a Graph,
    root: PathBuf,
    /// By output.
    byproducts: HashMap<&'a Path, &'a Path>,
    earlier: BTreeMap<PathBuf, (String, String)>,
    /// A file counts as it was when first seen, so that an edit during a compile is noticed next time.
    seen: Mutex<BTreeMap<PathBuf, (String, String)>>,
}

fn key(graph: &Graph) -> Key {
    Inputs::default().with("graph", &graph.identity).key()
}

/// Where the graph's commands run.
pub fn folder(store: &Store, graph: &Graph) -> PathBuf {
    store.root().join("work").join(key(graph).to_string())
}

/// The actions that would run, each with the reason.
pub fn outdated<'g>(store: &Store, graph: &'g Graph) -> Vec<(&'g Action, String)> {
    let folder = Folder::open(store, graph);
    let mut remade: HashSet<&Path> = HashSet::new();
    let mut found = Vec::new();
    for action in &graph.actions {
        let follows = || folder.read_by(action).iter().any(|file| remade.contains(file.as_path()));
        if let Some(reason) = folder.reason(action).or_else(|| follows().then(String::new)) {
            remade.insert(Path::new(&action.output));
            found.push((action, reason));
        }
    }
    found
}

/// The files that a graph installs. No other build changes them while this lasts.
pub struct Made {
    pub files: Vec<(PathBuf, String)>,
    _lock: std::fs::File,
}

impl Engine<'_> {
    pub fn make(&self, graph: &Graph) -> Result<Made> {
        let lock = self.store.lock_work(&folder(self.store, graph), &graph.title)?;
        let folder = Folder::open(self.store, graph);

        let outcome = self.run_waves(&folder);
        let mut digests = folder.seen.into_inner().unwrap_or_else(PoisonError::into_inner);
        digests.retain(|path, _| path.to_str().is_some());
        if digests != folder.earlier {
            tree::write_atomically(&folder.root.join(DIGESTS), &serde_json::to_vec(&digests)?)?;
        }
        outcome?;
        let files = graph.installs.iter().map(|(from, to)| (folder.root.join(from), to.clone())).collect();
        Ok(Made { files, _lock: lock })
    }

    fn run_waves(&self, folder: &Folder) -> Result<()> {
        let mut waves: BTreeMap<usize, Vec<&Action>> = BTreeMap::new();
        let mut wave_of: HashMap<&Path, usize> = HashMap::new();
        for action in &folder.graph.actions {
            let wave =
                action.prerequisites().filter_map(|file| Some(wave_of.get(file.as_path())? + 1)).max().unwrap_or(0);
            wave_of.insert(Path::new(&action.output), wave);
            waves.entry(wave).or_default().push(action);
        }
        let mut progress = None;
        for mut wave in waves.into_values() {
            wave.retain(|action| folder.reason(action).is_some());
            if wave.is_empty() {
                continue;
            }
            // The longest first, so that none is left running alone at the end.
            wave.sort_by_cached_key(|action| {
                std::cmp::Reverse(
                    action
                        .inputs
                        .first()
                        .and_then(|file| folder.root.join(file).metadata().ok())
                        .map(|meta| meta.len()),
                )
            });
            let progress = progress.get_or_insert_with(|| {
                let steps = outdated(self.store, folder.graph).len();
                report::status(format!(
                    "building {} ({steps} of {} steps)",
                    folder.graph.title,
                    folder.graph.actions.len()
                ));
                Progress::start(&folder.graph.title, steps)
            });
            parallel::map(self.pool.size(), &wave, |action| {
                self.pool.run(Priority::Compile, || self.stop_if_failed().and_then(|()| folder.run(action)))?;
                progress.advance(1);
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl<'a> Folder<'a> {
    fn open(store: &Store, graph: &'a Graph) -> Self {
        let root = folder(store, graph);
        let earlier = std::fs::read(root.join(DIGESTS)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let with_byproduct = |action: &'a Action| Some((Path::new(&action.output), action.byproduct.as_deref()?));
        let byproducts = graph.actions.iter().filter_map(with_byproduct).collect();
        Self { graph, root, byproducts, earlier: earlier.unwrap_or_default(), seen: Mutex::default() }
    }

    fn seen(&self) -> std::sync::MutexGuard<'_, BTreeMap<PathBuf, (String, String)>> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Empty for a file that is missing.
    fn digest(&self, file: &Path) -> String {
        if let Some((_, digest)) = self.seen().get(file) {
            return digest.clone();
        }
        let path = self.root.join(file);
        let stamp = host::stamp(&path).unwrap_or_default();
        let digest = match self.earlier.get(file) {
            Some((earlier, digest)) if *earlier == stamp => digest.clone(),
            _ => store::file_digest(&path).unwrap_or_default(),
        };
        self.seen().insert(file.to_owned(), (stamp, digest.clone()));
        digest
    }

    fn digest_with_byproduct(&self, file: &Path) -> String {
        self.digest(file) + &self.byproducts.get(file).map(|byproduct| self.digest(byproduct)).unwrap_or_default()
    }

    /// What it read when it last ran, and the places where a new header would have been found first.
    fn read_by(&self, action: &Action) -> Vec<PathBuf> {
        let mut files = action.inputs.clone();
        let Some(compile) = &action.compile else { return files };
        let rule = process::text(&std::fs::read(self.root.join(action.depfile())).unwrap_or_default());
        for header in prerequisites(&rule).into_iter().skip(1) {
            for (place, folder) in compile.search.iter().enumerate() {
                if let Ok(name) = header.strip_prefix(folder) {
                    files.extend(compile.search.iter().take(place).map(|earlier| earlier.join(name)));
                }
            }
            files.push(header);
        }
        files
    }

    fn fingerprint(&self, action: &Action) -> String {
        let digests: Vec<String> = self.read_by(action).iter().map(|file| self.digest_with_byproduct(file)).collect();
        let command = store::digest_of(&(&action.script, &self.graph.tools));
        // With the output's own digest, one that a crash has emptied is made again.
        format!("{command} {} {}", store::digest_of(&digests), self.digest_with_byproduct(Path::new(&action.output)))
    }

    fn record(&self, action: &Action) -> PathBuf {
        self.root.join(format!("{}.made", action.output))
    }

    fn reason(&self, action: &Action) -> Option<String> {
        let now = self.fingerprint(action);
        let before =
            std::fs::read_to_string(self.record(action)).ok().filter(|_| self.root.join(&action.output).exists());
        let Some(before) = before else { return Some("not built yet".into()) };
        if before == now {
            return None;
        }
        if before.split(' ').next() != now.split(' ').next() {
            return Some(format!("the command for `{}` changed", action.output));
        }
        if before.split(' ').nth(1) == now.split(' ').nth(1) {
            return Some(format!("`{}` is not as it was built", action.output));
        }
        let has_changed =
            |file: &PathBuf| self.earlier.get(file).is_none_or(|(_, digest)| *digest != self.digest(file));
        Some(
            self.read_by(action)
                .into_iter()
                .find(has_changed)
                .map_or("an input changed".into(), |file| format!("`{}` changed", file.display())),
        )
    }

    fn run(&self, action: &Action) -> Result<()> {
        let output = self.root.join(&action.output);
        tree::remove_if_present(&self.record(action))?;
        tree::remove_if_present(&output)?;
        // In a file, since a script can be longer than one argument may be.
        let script = self.root.join(format!("{}.sh", action.output));
        tree::write(&script, &action.script)?;
        let mut command = Command::new("sh");
        command.arg(&script).current_dir(&self.root).stdin(Stdio::null());
        for variable in host::SEARCH_PATHS {
            command.env_remove(variable);
        }
        let ran = process::however_it_ends(&mut command)?;
        let said = process::text(&ran.stdout) + &process::text(&ran.stderr);
        if !ran.status.success() {
            return Err(Error::failed(format!("cannot build {}", self.graph.title))
                .detail(said.lines().take(LINES_SHOWN).collect::<Vec<_>>().join("\n"))
                .hint(format!("the command that failed is in `{}`", script.display())));
        }
        if !said.trim().is_empty() {
            report::line(said.trim_end());
        }
        for written in [Path::new(&action.output)].into_iter().chain(action.byproduct.as_deref()) {
            self.seen().remove(written);
        }
        Ok(fs_err::write(self.record(action), self.fingerprint(action))?)
    }
}

/// Of the first rule that a compiler's `-MD` writes.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let list = rule.split_once(": ").map_or("", |(_, list)| list);
    // No path holds a null, so it can stand for an escaped space.
    let list = list.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    list.lines()
        .next()
        .unwrap_or_default()
        .split(' ')
        .filter(|word| !word.is_empty())
        .map(|word| word.replace('\0', " ").into())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_list_of_headers_gives_no_empty_path() {
        let rule = "a.o: a.c my\\ b.h \\\n  $$c\\#.h\nmy\\ b.h:\n";
        assert_eq!(prerequisites(rule), ["a.c", "my b.h", "$c#.h"].map(PathBuf::from));
        crate::mutations::of_text(&[rule], 500, |rule| assert!(!prerequisites(rule).contains(&PathBuf::new())));
    }
}
