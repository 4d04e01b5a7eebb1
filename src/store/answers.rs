//! Small answers that are costly to get, kept by their questions.

use super::Store;
use super::key::{Inputs, digest_with_mode};
use crate::base::{Error, Result, host, tree};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

impl Store {
    /// A small answer that is costly to get, such as what clang makes of some flags.
    pub fn memo<T: Serialize + DeserializeOwned>(
        &self,
        question: &Inputs,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.memo_while(question, |_| true, ask)
    }

    /// As `memo`, and a tool's refusal in its own words is remembered too.
    pub fn memo_with_refusal<T: Serialize + DeserializeOwned>(
        &self,
        question: &Inputs,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        // Trouble with a file may pass.
        let will_last =
            |(text, _): &(String, u8)| !["file", "unable to", "cannot"].iter().any(|word| text.contains(word));
        let answer = self.memo(question, || match ask() {
            Err(error) => error.as_verbatim().filter(will_last).map(Err).ok_or(error),
            Ok(answer) => Ok(Ok(answer)),
        })?;
        answer.map_err(|(text, exit_code)| Error::verbatim(text, exit_code))
    }

    /// As `memo`, for an answer that can go out of date.
    pub fn memo_while<T: Serialize + DeserializeOwned>(
        &self,
        question: &Inputs,
        is_current: impl FnOnce(&T) -> bool,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(answer) = self.recall(question).filter(is_current) {
            return Ok(answer);
        }
        let answer = ask()?;
        self.remember(question, &answer)?;
        Ok(answer)
    }

    /// The digest of each file below `root`, with an `x` after it for a program. A file is read only if its stamp has
    /// changed since the last call with this `name`.
    pub fn digests(&self, name: &str, root: &Path, files: &[PathBuf]) -> Result<BTreeMap<String, String>> {
        let question = Inputs::default().with("digests of", name);
        let known: BTreeMap<String, (String, String)> = self.recall(&question).unwrap_or_default();
        let mut now = BTreeMap::new();
        for file in files {
            let (name, path) = (file.to_string_lossy().into_owned(), root.join(file));
            let stamp = host::stamp(&path)?;
            let earlier = known.get(&name).filter(|(earlier, _)| *earlier == stamp).map(|(_, digest)| digest.clone());
            let stamp = if earlier.is_some() { stamp } else { host::settled(&path, stamp) };
            now.insert(name, (stamp, earlier.map_or_else(|| digest_with_mode(&path), Ok)?));
        }
        if now != known && !files.is_empty() {
            self.remember(&question, &now)?;
        }
        Ok(now.into_iter().map(|(name, (_, digest))| (name, digest)).collect())
    }

    /// As `memo`, for questions that are cheaper to ask together. `ask` gets the items without an answer, in order.
    pub fn memo_each<I, T: Serialize + DeserializeOwned>(
        &self,
        items: &[I],
        question: impl Fn(&I) -> Inputs,
        ask: impl FnOnce(&[&I]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let questions: Vec<Inputs> = items.iter().map(question).collect();
        let mut answers: Vec<Option<T>> = questions.iter().map(|question| self.recall(question)).collect();
        let open = items.iter().zip(&answers).filter(|(_, answer)| answer.is_none()).map(|(item, _)| item);
        let open = Vec::from_iter(open);
        if !open.is_empty() {
            let places = questions.iter().zip(&mut answers).filter(|(_, answer)| answer.is_none());
            for ((question, place), answer) in places.zip(ask(&open)?) {
                self.remember(question, &answer)?;
                *place = Some(answer);
            }
        }
        Ok(answers.into_iter().flatten().collect())
    }

    fn answer_path(&self, question: &Inputs) -> PathBuf {
        self.root.join("answers").join(question.key().to_string())
    }

    pub fn recall<T: DeserializeOwned>(&self, question: &Inputs) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.answer_path(question)).ok()?).ok()
    }

    pub fn remember(&self, question: &Inputs, answer: &impl Serialize) -> Result<()> {
        // A read-only store still serves what it holds; the answer is just asked for again.
        let _ = tree::write_atomically(&self.answer_path(question), &serde_json::to_vec(answer)?);
        Ok(())
    }
}
