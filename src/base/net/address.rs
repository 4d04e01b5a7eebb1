//! Where something is fetched from, as the user wrote it. It prints without its credentials.

use std::fmt;
use std::path::{Path, PathBuf};

use super::percent_decoded;
use super::redact::{masked, redacted};

const FILE_SCHEME: &str = "file://";
/// Shorter parts of a URL, such as the user `git`, are also ordinary words.
const SHORTEST_SECRET: usize = 4;

/// A URL, a git remote or a local path. Its user name, password, query and fragment all count as credentials.
#[derive(Clone)]
pub struct Address {
    whole: String,
    shown: String,
    local: Option<PathBuf>,
}

impl Address {
    pub fn new(text: &str) -> Self {
        let local = match text.split_at_checked(FILE_SCHEME.len()) {
            Some((scheme, path)) if scheme.eq_ignore_ascii_case(FILE_SCHEME) => Some(PathBuf::from(path)),
            _ => Path::new(text).is_absolute().then(|| text.into()),
        };
        // In the name of a file that exists, `@`, `?` and `#` are ordinary characters.
        let shown = if local.as_deref().is_some_and(Path::exists) { text.to_owned() } else { redacted(text) };
        Self { whole: text.to_owned(), shown, local }
    }

    /// A URL, or a path relative to `folder`. A path that leads nowhere may be a mistyped URL.
    pub fn relative_to(folder: &Path, text: &str) -> Self {
        if text.contains("://") {
            return Self::new(text);
        }
        let path = folder.join(text);
        let shown = if path.exists() { path.clone() } else { folder.join(redacted(text)) };
        Self { shown: format!("{FILE_SCHEME}{}", shown.display()), ..Self::of_file(path) }
    }

    pub fn of_file(path: PathBuf) -> Self {
        let whole = format!("{FILE_SCHEME}{}", path.display());
        Self { shown: whole.clone(), whole, local: Some(path) }
    }

    /// Only for the code that connects.
    pub fn with_credentials(&self) -> &str {
        &self.whole
    }

    pub fn has_credentials(&self) -> bool {
        self.whole != self.shown
    }

    /// The path, if reading from it needs no network.
    pub fn local(&self) -> Option<&Path> {
        self.local.as_deref()
    }

    pub fn file_name(&self) -> &str {
        self.shown.rsplit('/').next().unwrap_or_default()
    }

    /// A file of this folder, with the same credentials.
    pub fn join(&self, name: &str) -> Self {
        let local = self.local.as_ref().map(|folder| folder.join(name));
        self.with_path(local, |folder| format!("{}/{name}", folder.trim_end_matches('/')))
    }

    /// A file beside this one, with the same credentials.
    pub fn sibling(&self, name: &str) -> Self {
        let local = self.local.as_ref().map(|file| file.with_file_name(name));
        self.with_path(local, |file| format!("{}/{name}", file.rsplit_once('/').map_or(file, |(folder, _)| folder)))
    }

    fn with_path(&self, local: Option<PathBuf>, change: impl Fn(&str) -> String) -> Self {
        let query_start = self.whole.find(['?', '#']).filter(|_| local.is_none());
        let (path, query) = self.whole.split_at(query_start.unwrap_or(self.whole.len()));
        Self { whole: change(path) + query, shown: change(&self.shown), local }
    }

    /// What another program said about this address, fit to be shown. It may have quoted any part of it.
    pub fn scrub(&self, said: &str) -> String {
        let parts = self.whole.split([':', '/', '@', '?', '&', '=', '#']).filter(|part| !self.shown.contains(part));
        let spellings = parts.flat_map(|part| [part.to_owned(), percent_decoded(part)]);
        let secrets = spellings.filter(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.fold(masked(said), |said, secret| said.replace(&secret, "***"))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.shown, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_goes_before_the_query_and_only_the_connection_sees_that() {
        let file = Address::new("https://ci:SECRET@example.org/a/?token=SECRET/x").join("b.tar");
        assert_eq!(file.with_credentials(), "https://ci:SECRET@example.org/a/b.tar?token=SECRET/x");
        assert_eq!(format!("{file} {file:?}"), r#"https://example.org/a/b.tar "https://example.org/a/b.tar""#);
        assert_eq!(file.file_name(), "b.tar");
        assert_eq!(file.sibling("sums").with_credentials(), "https://ci:SECRET@example.org/a/sums?token=SECRET/x");
    }

    #[test]
    fn a_file_that_exists_keeps_its_punctuation() {
        let folder = tempfile::tempdir().unwrap();
        fs_err::write(folder.path().join("a@b#1.tar"), "").unwrap();
        assert_eq!(Address::relative_to(folder.path(), "a@b#1.tar").file_name(), "a@b#1.tar");
        assert_eq!(Address::relative_to(folder.path(), "https:/ci:SECRET@host/a.tar?SECRET").file_name(), "a.tar");
    }

    #[test]
    fn another_programs_words_lose_each_secret() {
        let said = "TOKEN@host: denied\nremote: bad password pass word for git";
        let scrubbed = Address::new("ssh://TOKEN:pass%20word@host/a.git").scrub(said);
        assert_eq!(scrubbed, "******host: denied\nremote: bad password *** for git");
    }
}
