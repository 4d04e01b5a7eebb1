//! One step of a build, be it of a runtime's component or of the user's own library.
//!
//! Actions run in one folder. Outputs are relative to it, and the user's files have absolute paths.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::{shell_join, words};
use crate::clang::args;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Action {
    pub operation: Operation,
    pub output: String,
    /// The files that the action is known to read. Its trace adds the rest.
    pub inputs: Vec<String>,
    /// Outputs that must exist first, though the action need not read them.
    pub after: Vec<String>,
    /// A further file that the action writes, and that a reader of the output may read too.
    pub byproduct: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Operation {
    Compile(Compile),
    /// The archiver and its mode. The inputs are the members.
    Archive(Vec<String>),
    /// A compiler's whole command line.
    Link(Vec<String>),
    Write(String),
    /// Copies the first input, which is text, changed by each rule in turn.
    Copy(Vec<Rule>),
    /// A tool that reads only the inputs, and the files that its words name.
    Run(Vec<String>),
    /// Shell text that reads only the inputs. With folders to `search`, it lists what else it read in the depfile.
    Script {
        text: String,
        search: Option<Vec<String>>,
    },
    /// Shell text that may read anything, such as upstream's. It follows the compiles that wait for nothing,
    /// and is never up to date.
    Opaque(String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Compile {
    /// The compiler and its flags.
    pub command: Vec<String>,
    pub source: String,
    /// If not empty, the command that turns the object at `Action::unfinished` into the output.
    pub finish: Vec<String>,
}

/// Replaces each match of a regular expression.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rule {
    pub pattern: String,
    pub with: String,
    /// What the pattern stands for, if it is an error that nothing matches.
    pub required: Option<String>,
}

impl Rule {
    pub fn required(what: &str, pattern: &str, with: &str) -> Self {
        Self { required: Some(what.into()), ..Self::optional(pattern, with) }
    }

    pub fn optional(pattern: &str, with: &str) -> Self {
        Self { pattern: pattern.into(), with: with.into(), required: None }
    }
}

impl Action {
    pub fn new(operation: Operation, output: &str) -> Self {
        Self { operation, output: output.into(), inputs: Vec::new(), after: Vec::new(), byproduct: None }
    }

    pub fn reading(mut self, files: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.inputs.extend(files.into_iter().map(|file| file.as_ref().to_string_lossy().into_owned()));
        self
    }

    pub fn compile(command: &[String], source: &str, output: &str) -> Self {
        let compile = Compile { command: command.to_vec(), source: source.into(), finish: Vec::new() };
        Self::new(Operation::Compile(compile), output).reading([source])
    }

    pub fn write(lines: &[String], output: &str) -> Self {
        Self::new(Operation::Write(lines.join("\n") + "\n"), output)
    }

    pub fn run(command: impl IntoIterator<Item = impl AsRef<str>>, output: &str) -> Self {
        Self::new(Operation::Run(words(command)), output)
    }

    pub fn script(text: String, output: &str) -> Self {
        Self::new(Operation::Script { text, search: None }, output)
    }

    pub fn opaque(text: String, output: &str) -> Self {
        Self::new(Operation::Opaque(text), output)
    }

    pub fn as_compile(&self) -> Option<&Compile> {
        if let Operation::Compile(compile) = &self.operation { Some(compile) } else { None }
    }

    pub fn is_opaque(&self) -> bool {
        matches!(self.operation, Operation::Opaque(_))
    }

    /// Whether `shell_line` writes the depfile.
    pub fn lists_reads(&self) -> bool {
        matches!(self.operation, Operation::Compile(_) | Operation::Script { search: Some(_), .. })
    }

    /// The folders in which the action looks for headers or libraries, as far as its own words say.
    pub fn search_folders(&self) -> Vec<String> {
        match &self.operation {
            Operation::Script { search, .. } => search.clone().unwrap_or_default(),
            _ => words(args::search_folders(&args::parse(&self.words(false))).map(|(_, folder)| folder)),
        }
    }

    pub fn depfile(&self) -> String {
        format!("{}.d", self.output)
    }

    /// Where a compile with a `finish` leaves its object.
    pub fn unfinished(&self) -> String {
        format!("{}.unfinished.o", self.output)
    }

    /// The file that the compiler writes.
    pub fn compiled(&self) -> String {
        if self.as_compile().is_some_and(|compile| !compile.finish.is_empty()) {
            self.unfinished()
        } else {
            self.output.clone()
        }
    }

    /// The command line, if the action runs a tool without a shell. With `lists_reads`, a compile writes the depfile.
    pub fn words(&self, lists_reads: bool) -> Vec<String> {
        match &self.operation {
            Operation::Compile(Compile { command, source, .. }) => {
                let mut line = [command.clone(), words(["-c"])].concat();
                if lists_reads {
                    line.extend(words(["-MD", "-MP", "-MF", &self.depfile(), "-MT", &self.output]));
                }
                [line, words(["-o", &self.compiled(), source])].concat()
            }
            Operation::Archive(tool) => words(tool.iter().chain([&self.output]).chain(&self.inputs)),
            Operation::Link(command) | Operation::Run(command) => command.clone(),
            Operation::Write(_) | Operation::Copy(_) | Operation::Script { .. } | Operation::Opaque(_) => Vec::new(),
        }
    }

    /// The same work for a shell. Only runtimes have rules for a copy, and those are never shown or exported.
    pub fn shell_line(&self, launcher: &[String]) -> String {
        let (line, output) = (self.words(true), shell_join([&self.output]));
        match &self.operation {
            Operation::Compile(Compile { finish, .. }) => {
                let commands = [&[launcher, &line].concat(), finish].map(shell_join);
                commands.join(if finish.is_empty() { "" } else { " && " })
            }
            Operation::Archive(_) => format!("rm -f {output} && {}", shell_join(line)),
            Operation::Link(_) | Operation::Run(_) => shell_join(line),
            Operation::Write(text) => format!("printf '%s\\n' {} >{output}", shell_join(text.split_terminator('\n'))),
            Operation::Copy(_) => format!("cp {} {output}", shell_join(&self.inputs)),
            Operation::Script { text, .. } | Operation::Opaque(text) => text.clone(),
        }
    }

    /// The paths that the action names. If another action makes one of them, that action runs first.
    pub fn mentions(&self) -> Vec<&str> {
        let mut paths = Vec::from_iter(self.inputs.iter().chain(&self.after).map(String::as_str));
        match &self.operation {
            Operation::Link(command) | Operation::Run(command) => paths.extend(command.iter().map(String::as_str)),
            Operation::Opaque(text) => {
                let unquoted = text.split_whitespace().map(|word| word.trim_matches(['\'', '"']));
                paths.extend(unquoted.map(|word| word.strip_prefix("@WORK@/build/").unwrap_or(word)));
            }
            _ => {}
        }
        paths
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
