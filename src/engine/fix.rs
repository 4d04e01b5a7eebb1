//! Built-in mends of upstream's source. Unlike a patch, a fix suits many revisions.

use serde::Serialize;

use crate::base::words;

#[derive(Clone, Serialize)]
pub struct Fix {
    /// For messages, and for the user to skip it by. The parts of one mend share a name.
    pub name: &'static str,
    /// Where revisions keep the file or folder. The first that exists is edited.
    pub paths: Vec<String>,
    pub edit: Edit,
    /// A regular expression that every source with the fault matches. A fix that edits nothing is an error, unless
    /// this is gone too: from the file, or from the whole source if the file is.
    pub sign: Option<&'static str>,
}

#[derive(Clone, Serialize)]
pub enum Edit {
    /// Puts text around a file.
    Wrap { before: String, after: String },
    /// Adds a file to a folder, unless the source has its own.
    Add { file: &'static str, text: &'static str },
    /// Adds files of our own, by their paths below a folder. Their paths must be new to the source.
    AddAll { files: Vec<(String, String)> },
    /// Replaces a file with a text that was derived from it. The user cannot skip this, since other steps rely on it.
    Overwrite { text: String },
    /// Replaces a regular expression in a file, or in each file of a folder.
    Replace { pattern: String, with: &'static str },
}

impl Fix {
    pub fn wrap(name: &'static str, paths: &[impl AsRef<str>], before: &str, after: &str) -> Self {
        Self::new(name, paths, Edit::Wrap { before: before.into(), after: after.into() })
    }

    pub fn replace(name: &'static str, paths: &[impl AsRef<str>], pattern: &str, with: &'static str) -> Self {
        Self::new(name, paths, Edit::Replace { pattern: pattern.into(), with })
    }

    pub fn overwrite(name: &'static str, path: &str, text: &str) -> Self {
        Self::new(name, &[path], Edit::Overwrite { text: text.into() })
    }

    pub fn add(name: &'static str, folder: &str, file: &'static str, text: &'static str) -> Self {
        Self::new(name, &[folder], Edit::Add { file, text })
    }

    pub fn add_all(name: &'static str, folder: &str, files: Vec<(String, String)>) -> Self {
        Self::new(name, &[folder], Edit::AddAll { files })
    }

    /// Renames a C function to `__plain_<function>`, so that `wrapper` can define it anew and call the original.
    pub fn intercept(name: &'static str, paths: &[impl AsRef<str>], function: &str, wrapper: &str) -> Self {
        let rename = format!("#define {function} __plain_{function}\n");
        Self::wrap(name, paths, &rename, &format!("\n#undef {function}\n{wrapper}"))
    }

    pub fn needed_with(self, sign: &'static str) -> Self {
        Self { sign: Some(sign), ..self }
    }

    fn new(name: &'static str, paths: &[impl AsRef<str>], edit: Edit) -> Self {
        Self { name, paths: words(paths), edit, sign: None }
    }
}
