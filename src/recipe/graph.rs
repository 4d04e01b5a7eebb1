//! Work on the user's own files, which is redone file by file.
//!
//! Commands run in a folder that lasts. Outputs are relative to it, and the user's files have absolute paths.

use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Default)]
pub struct Graph {
    /// What it makes, for messages.
    pub title: String,
    /// Graphs with the same identity share a folder.
    pub identity: String,
    /// What else the outputs depend on, such as the compiler's code.
    pub tools: String,
    /// Each after those that make its inputs.
    pub actions: Vec<Action>,
    /// A file, and its place in the installed tree.
    pub installs: Vec<(PathBuf, String)>,
    /// A place in the installed tree, and the neighbour that it links to.
    pub links: Vec<(String, String)>,
    /// The files and folders that the actions were worked out from.
    pub watched: Vec<PathBuf>,
}

#[derive(Debug, Clone, Default)]
pub struct Action {
    pub script: String,
    pub output: String,
    pub inputs: Vec<PathBuf>,
    pub compile: Option<Compile>,
    /// A further file that it writes, which what reads the output may read too.
    pub byproduct: Option<PathBuf>,
}

/// Its first input is the source, and it lists what it read in `Action::depfile`.
#[derive(Debug, Clone, Default)]
pub struct Compile {
    /// The compiler's own command line. Empty for other tools.
    pub words: Vec<String>,
    /// The include folders, in order. A new file in one may hide a header in a later one.
    pub search: Vec<PathBuf>,
    /// Outputs that it may include.
    pub after: Vec<PathBuf>,
}

impl Action {
    pub fn new(script: String, output: &str, inputs: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { script, output: output.into(), inputs: inputs.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// `flags` is the compiler and all its options, `-c` or `-E` among them.
    pub fn compile(flags: &[String], search: &[PathBuf], source: &Path, output: &str) -> Self {
        let mut action = Self::new(String::new(), output, [source]);
        let mut words = flags.to_vec();
        words.extend(search.iter().map(|folder| format!("-I{}", folder.display())));
        words.extend(
            ["-MD", "-MP", "-MF", &action.depfile(), "-o", output, &source.to_string_lossy()].map(str::to_owned),
        );
        action.script = crate::process::shell_join(&words);
        action.compile = Some(Compile { words, search: search.to_vec(), after: Vec::new() });
        action
    }

    pub fn write(lines: &[String], output: &str) -> Self {
        let quoted = crate::process::shell_join;
        Self::new(
            format!("printf '%s\\n' {} >{}", quoted(lines), quoted(&[output.to_owned()])),
            output,
            None::<PathBuf>,
        )
    }

    pub fn depfile(&self) -> String {
        format!("{}.d", self.output)
    }

    /// Its inputs, and what only has to exist first.
    pub fn prerequisites(&self) -> impl Iterator<Item = &PathBuf> {
        self.inputs.iter().chain(self.compile.iter().flat_map(|compile| &compile.after))
    }
}

/// A relative path for what is made from `source`, which may hold `..` or be absolute.
pub fn output_path(folder: &str, source: &Path, ending: &str) -> String {
    let parts = source.iter().map(|part| part.to_string_lossy()).filter(|part| part != "/" && part != ".");
    let plain =
        |c: char| if c.is_alphanumeric() || "._-+".contains(c) { c.to_string() } else { format!("@{:x}", c as u32) };
    let parts: Vec<String> =
        parts.map(|part| if part == ".." { "@up".into() } else { part.chars().map(plain).collect() }).collect();
    format!("{folder}/{}{ending}", parts.join("/"))
}
