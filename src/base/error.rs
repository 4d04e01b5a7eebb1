//! The one error type: a fact, its cause and the next step.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

const DISK_FULL: [&str; 2] = ["No space left on device", "Disk quota exceeded"];
pub const FREE_SPACE: &str =
    "free some space, as `crosskiln cache gc --max-size SIZE` does, or move the store with `CROSSKILN_HOME`";

#[derive(Debug, Clone)]
pub struct Error {
    message: String,
    details: Vec<String>,
    hint: Option<String>,
    kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Failed,
    BadInput,
    NoAnswer,
    /// This machine could not read or write a file of its own.
    Disk,
    /// Finished text, such as clang's own diagnostic, with its exit code.
    Verbatim(u8),
}

impl Error {
    /// The work or the check failed.
    pub fn failed(message: impl Into<String>) -> Self {
        Self { message: message.into(), details: Vec::new(), hint: None, kind: Kind::Failed }
    }

    /// The user asked for something that cannot be done as asked.
    pub fn bad_input(message: impl Into<String>) -> Self {
        Self { kind: Kind::BadInput, ..Self::failed(message) }
    }

    /// A tool was killed or could not start. This says nothing about what it was asked.
    pub fn no_answer(message: impl Into<String>) -> Self {
        Self { kind: Kind::NoAnswer, ..Self::failed(message) }
    }

    pub fn is_no_answer(&self) -> bool {
        self.kind == Kind::NoAnswer
    }

    pub fn of_disk(error: &std::io::Error) -> Self {
        let hint = "check the disk that holds the store, or move the store with `CROSSKILN_HOME`";
        Self { kind: Kind::Disk, ..Self::failed(error.to_string()) }.hint(hint)
    }

    pub fn is_of_disk(&self) -> bool {
        self.kind == Kind::Disk || self.is_disk_full()
    }

    pub fn verbatim(text: impl Into<String>, exit_code: u8) -> Self {
        Self { kind: Kind::Verbatim(exit_code), ..Self::failed(text) }
    }

    /// What `verbatim` was given, if it made this error.
    pub fn as_verbatim(&self) -> Option<(String, u8)> {
        if let Kind::Verbatim(code) = self.kind { Some((self.message.clone(), code)) } else { None }
    }

    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.details.push(detail.into());
        self
    }

    pub fn details(self, details: impl IntoIterator<Item = impl Into<String>>) -> Self {
        details.into_iter().fold(self, Self::detail)
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Adds the cause's first line, and takes its next step if it has one.
    pub fn because(self, cause: &Self) -> Self {
        Self { hint: cause.hint.clone().or(self.hint), ..self }.detail(cause.summary())
    }

    pub fn next_step(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    pub fn exit_code(&self) -> u8 {
        match self.kind {
            Kind::Failed | Kind::NoAnswer | Kind::Disk => 1,
            Kind::BadInput => 2,
            Kind::Verbatim(code) => code,
        }
    }

    pub fn is_disk_full(&self) -> bool {
        let says_so = |text: &String| DISK_FULL.iter().any(|words| text.contains(words));
        matches!(self.kind, Kind::Failed | Kind::NoAnswer | Kind::Disk)
            && self.details.iter().chain([&self.message]).any(says_so)
    }

    /// The first line, for use as the cause of another error.
    pub fn summary(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// The whole text under a heading such as `error` or `warning`.
    pub fn render(&self, heading: &str) -> String {
        let mut text = match self.kind {
            Kind::Verbatim(_) => self.message.trim_end().to_owned(),
            _ => format!("{heading}: {}", self.message),
        };
        for line in self.details.iter().flat_map(|detail| detail.lines()) {
            text += &format!("\n  {line}");
        }
        // Any step can meet a full disk, and its own hint would then mislead.
        if let Some(hint) = if self.is_disk_full() { Some(FREE_SPACE) } else { self.hint.as_deref() } {
            text += &format!("\nhint: {hint}");
        }
        text
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render("error"))
    }
}

/// File operations go through `fs_err`, so the message names the path.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::{FileTooLarge, PermissionDenied, ReadOnlyFilesystem};
        let is_of_disk = matches!(error.kind(), FileTooLarge | PermissionDenied | ReadOnlyFilesystem);
        Self { kind: if is_of_disk { Kind::Disk } else { Kind::Failed }, ..Self::failed(error.to_string()) }
    }
}

impl From<walkdir::Error> for Error {
    fn from(error: walkdir::Error) -> Self {
        Self::failed(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::failed(format!("unreadable JSON: {error}"))
    }
}

/// `a`, `b` and `c`, each in backticks.
pub fn quoted_list(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    prose_list(items.into_iter().map(|item| format!("`{item}`")))
}

/// a, b and c. A long list ends with a count of the rest.
pub fn prose_list(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    const MOST: usize = 12;
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.len() > MOST {
        let rest = items.len() - (MOST - 1);
        items.truncate(MOST - 1);
        items.push(format!("{rest} more"));
    }
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}
