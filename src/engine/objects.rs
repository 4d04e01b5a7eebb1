//! Single objects of a library, kept so that no compile runs twice: not for two links, and not for two variants.
//!
//! Compiles with the same command share a work folder. Reading needs no lock, and whoever holds the lock may add.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::{Action, CONFIGURED, Engine, Task, archives, plans};
use crate::base::{Result, tree};
use crate::clang::reads::Named;
use crate::store::{self, Contents, Inputs, Store};

const DIGEST_LENGTH: usize = 32;

pub(super) struct KeptObjects<'a> {
    store: &'a Store,
    title: String,
    named: Named,
    /// All that a compile can read, besides its command.
    setting: String,
}

fn file_name(action: &Action) -> String {
    store::digest_of(&(&action.inputs, &action.output))
}

impl<'a> KeptObjects<'a> {
    /// For a task that compiles the plan in the entry `configured`.
    pub fn of(engine: &Engine<'a>, task: &Task, configured: &Path) -> Result<Self> {
        let mut setting = task.named.add_to(Inputs::default()).with("compiler", &engine.compiler.identity);
        for (name, dependency) in task.dependencies.iter().filter(|(name, _)| *name != CONFIGURED) {
            setting = setting.with_dependency(name, &dependency.key);
        }
        if let Some(source) = &task.source {
            setting = source.view.add_to(setting).with("fixes", &source.fixes_digest);
        }
        // Two configurations that differ only in their commands share objects.
        let files = Contents::published(configured)?.digest_except(&[archives::ARCHIVES, plans::PLAN, plans::LISTING]);
        let setting = setting.with("configured", files).key().to_string();
        Ok(Self { store: engine.store, title: task.record.title(), named: task.named.clone(), setting })
    }

    fn by_folder<'b>(&self, actions: &[&'b Action]) -> BTreeMap<PathBuf, Vec<&'b Action>> {
        let mut by_command = BTreeMap::<_, Vec<&Action>>::new();
        for action in actions {
            by_command.entry(action.as_compile().map(|compile| &compile.command)).or_default().push(action);
        }
        let key =
            |command| Inputs::default().with("objects", &self.setting).with("of", store::digest_of(&command)).key();
        by_command.into_iter().map(|(command, actions)| (self.store.work_folder(&key(command)), actions)).collect()
    }

    /// Adds the objects that are there and sound to `found`, by their outputs. Returns the actions of the others.
    pub fn find<'b>(&self, actions: &[&'b Action], found: &mut HashMap<String, Vec<u8>>) -> Vec<&'b Action> {
        let mut missing = Vec::new();
        for (folder, actions) in self.by_folder(actions) {
            self.store.note_use_of_work(&folder);
            for action in actions {
                let file = std::fs::read(folder.join(file_name(action))).unwrap_or_default();
                match file.split_at_checked(DIGEST_LENGTH) {
                    Some((digest, object)) if store::digest(object).as_bytes() == digest => {
                        found.insert(action.output.clone(), object.to_vec());
                    }
                    _ => missing.push(action),
                }
            }
        }
        missing
    }

    /// The objects by their outputs. `compile` gets the actions that nobody has run, and returns the folder it ran them in.
    pub fn obtain(
        &self,
        actions: &[&Action],
        compile: impl Fn(&[&Action]) -> Result<PathBuf>,
    ) -> Result<HashMap<String, Vec<u8>>> {
        let mut found = HashMap::new();
        let mut open = self.by_folder(&self.find(actions, &mut found));
        // First the folders that are free, while others work on the rest. No lock is held during a wait.
        while let Some(first) = open.keys().next().cloned() {
            let mut locks = Vec::new();
            for folder in open.keys() {
                locks.extend(self.store.try_lock_work(folder)?.map(|lock| (folder.clone(), lock)));
            }
            if locks.is_empty() {
                locks.push((first.clone(), self.store.lock_work(&first, &self.title)?));
            }
            let ours = Vec::from_iter(locks.iter().filter_map(|(folder, _)| open.remove(folder)).flatten());
            let missing = self.find(&ours, &mut found);
            if missing.is_empty() {
                continue;
            }
            let made_in = compile(&missing)?;
            self.named.check_unchanged()?;
            for (folder, actions) in self.by_folder(&missing) {
                for action in actions {
                    let object = fs_err::read(made_in.join(&action.output))?;
                    let file = [store::digest(&object).as_bytes(), &object].concat();
                    tree::write_atomically(&folder.join(file_name(action)), &file)?;
                    found.insert(action.output.clone(), object);
                }
            }
        }
        Ok(found)
    }
}
