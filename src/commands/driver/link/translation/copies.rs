//! The translated copies of a link's scripts, which lld reads in place of the user's files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::regions::ANCHORS;
use crate::base::{Result, process, tree};
use crate::clang::Compiler;
use crate::machine::Target;
use crate::machine::inspect::Script;
use crate::machine::inspect::script::File;

pub struct Copies {
    folder: tempfile::TempDir,
    originals: Vec<File>,
}

impl Copies {
    pub fn of(script: &Script) -> Result<Self> {
        Ok(Self { folder: tempfile::tempdir()?, originals: script.files.clone() })
    }

    /// A place for another file that lasts as long as the link.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn copy_of(&self, file: usize) -> PathBuf {
        self.scratch(&format!("{file}.ld"))
    }

    /// Writes the files that have changed, and returns the words for the linker.
    pub fn write(&self, script: &Script, compiler: &Compiler, target: &Target) -> Result<Vec<OsString>> {
        let (mut words, mut is_copied) = (Vec::new(), vec![false; script.files.len()]);
        // A file comes before those that it includes.
        for (place, (file, original)) in script.files.iter().zip(&self.originals).enumerate().rev() {
            let mut text = file.text.clone();
            for (name, included) in Vec::from_iter(file.included_names()).into_iter().rev() {
                if let Some(included) = included.filter(|included| is_copied.get(*included) == Some(&true)) {
                    text.replace_range(name, &format!("\"{}\"", self.copy_of(included).display()));
                }
            }
            if text == original.text && !original.has_byte_order_mark {
                continue;
            }
            // lld looks for a script's inputs beside it.
            let folder = file.path.parent().filter(|_| !script.inputs.is_empty() && file.is_named);
            let folder = folder.map(Path::to_string_lossy).filter(|folder| !folder.is_empty() && !folder.contains('"'));
            text.extend(folder.map(|folder| format!("\nSEARCH_DIR(\"{folder}\")\n")));
            tree::write(&self.copy_of(place), text)?;
            is_copied.get_mut(place).into_iter().for_each(|own| *own = true);
            words.extend(file.is_named.then(|| self.remap(&file.path, place)));
        }
        words.extend(self.anchors(script, compiler, target)?.map(OsString::from));
        Ok(words)
    }

    /// The option takes a glob, which ends at the first `=`.
    fn remap(&self, original: &Path, place: usize) -> OsString {
        let is_plain = |byte: &u8| byte.is_ascii() && !b"*?[]{}\\=#".contains(byte);
        let bytes = original.as_os_str().as_encoded_bytes().iter();
        let glob = String::from_iter(bytes.map(|byte| if is_plain(byte) { char::from(*byte) } else { '?' }));
        OsString::from_iter([format!("--remap-inputs={glob}=").as_ref(), self.copy_of(place).as_os_str()])
    }

    /// The object with the empty sections that the script names, if it names any.
    fn anchors(&self, script: &Script, compiler: &Compiler, target: &Target) -> Result<Option<PathBuf>> {
        let directive = |name: &String| {
            let mut kinds = ANCHORS.iter().zip(["\"a\", %progbits", "\"aw\", %nobits"]);
            kinds.find(|(start, _)| name.starts_with(**start)).map(|(_, kind)| format!(".section {name}, {kind}\n"))
        };
        let text = String::from_iter(script.words.iter().filter_map(directive));
        if text.is_empty() {
            return Ok(None);
        }
        let (source, object) = (self.scratch("anchors.s"), self.scratch("anchors.o"));
        tree::write(&source, text)?;
        let mut assemble = compiler.command();
        assemble.args(target.library_flags()).args(["-w", "-Qunused-arguments", "-c", "-o"]).args([&object, &source]);
        process::stdout(&mut assemble).map(|_| Some(object))
    }

    /// Each of our files, with the user's that stands for it.
    fn names(&self) -> impl Iterator<Item = (PathBuf, &Path)> {
        let of_scripts = self.originals.iter().enumerate().map(|(place, file)| (self.copy_of(place), &*file.path));
        of_scripts.chain(self.originals.first().map(|file| (self.scratch("anchors.o"), &*file.path)))
    }

    /// What the linker said, with the names of the user's files.
    pub fn with_users_names(&self, said: &[u8]) -> Vec<u8> {
        self.replace_names(said, str::to_owned)
    }

    /// A build system must relink when the user's script changes, and must not wait for a copy that is gone.
    pub fn restore_dependencies(&self, file: &Path) -> Result<()> {
        if !file.is_file() {
            return Ok(());
        }
        Ok(fs_err::write(file, self.replace_names(&fs_err::read(file)?, process::for_make))?)
    }

    fn replace_names(&self, text: &[u8], spelt: impl Fn(&str) -> String) -> Vec<u8> {
        let is_named = |(ours, _): &(PathBuf, _)| process::text(text).contains(&spelt(&ours.to_string_lossy()));
        self.names().filter(is_named).fold(text.to_vec(), |text, (ours, users)| {
            let [ours, users] = [&*ours, users].map(|path| spelt(&path.to_string_lossy()));
            match regex::bytes::Regex::new(&regex::escape(&ours)) {
                Ok(name) => name.replace_all(&text, regex::bytes::NoExpand(users.as_bytes())).into_owned(),
                Err(_) => text,
            }
        })
    }
}
