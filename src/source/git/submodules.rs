//! The other repositories that a commit names.

use std::collections::HashMap;

use super::program::Git;
use crate::base::net::Address;
use crate::base::{Error, Result};

pub struct Submodule {
    pub path: String,
    pub address: Address,
    pub commit: String,
}

/// As for `git clone --recurse-submodules`, one without a URL or with `update = none` is passed over.
pub fn of(git: &Git, commit: &str) -> Result<Vec<Submodule>> {
    let listing = git.run("ls-tree", &["-r", "-z", commit])?;
    let entries = Vec::from_iter(listing.split('\0').filter_map(|line| line.split_once('\t')));
    if !entries.iter().any(|(_, path)| *path == ".gitmodules") {
        return Ok(Vec::new());
    }
    let listed =
        git.run("config", &["--null", "--list", "--no-includes", "--blob", &format!("{commit}:.gitmodules")])?;
    let settings = HashMap::<_, _>::from_iter(listed.split('\0').filter_map(|line| line.split_once('\n')));
    let sections =
        settings.iter().filter_map(|(key, path)| Some((path.trim_end_matches('/'), key.strip_suffix(".path")?)));
    let sections = HashMap::<_, _>::from_iter(sections);
    let submodule = |(kind, path): &(&str, &str)| {
        let (commit, section) = (kind.strip_prefix("160000 commit ")?, sections.get(path)?);
        let setting = |key: &str| settings.get(format!("{section}.{key}").as_str()).copied();
        let url = setting("url").filter(|_| setting("update") != Some("none"))?;
        let whole = resolved(git.address().with_credentials(), url).ok_or_else(|| {
            Error::bad_input(format!("the URL of the submodule `{path}` leads out of `{}`", git.address()))
                .hint("name the repository where its submodules lie beside it, or leave out `submodules`")
        });
        Some(whole.map(|url| Submodule { path: (*path).into(), address: Address::new(&url), commit: commit.into() }))
    };
    entries.iter().filter_map(submodule).collect()
}

/// A URL that starts with `./` or `../` counts from the parent's. It cannot leave that host, whose credentials it has.
fn resolved(parent: &str, url: &str) -> Option<String> {
    if !url.starts_with("./") && !url.starts_with("../") {
        return Some(url.into());
    }
    let path_start = match parent.split_once("://") {
        Some((scheme, rest)) => scheme.len() + "://".len() + rest.find('/')? + 1,
        None if parent.starts_with('/') => 1,
        None => parent.find(':').map_or(0, |colon| colon + 1),
    };
    let (host, path) = parent.split_at(path_start);
    let mut parts = Vec::from_iter(path.trim_end_matches('/').split('/'));
    for part in url.split('/').filter(|part| !["", "."].contains(part)) {
        match part {
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(format!("{host}{}", parts.join("/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_url_stays_on_its_parents_host() {
        for (parent, url, expected) in [
            ("https://t@a.test/team/r.git/", "../b.git", Some("https://t@a.test/team/b.git")),
            ("git@a.test:team/r", "../../other/./b", Some("git@a.test:other/b")),
            ("file:///x/r", "./b", Some("file:///x/r/b")),
            ("/x/r", "../b", Some("/x/b")),
            ("https://t@a.test/r", "../../b.test/b", None),
            ("https://t@a.test/r", "https://b.test/b", Some("https://b.test/b")),
        ] {
            assert_eq!(resolved(parent, url).as_deref(), expected);
        }
    }
}
