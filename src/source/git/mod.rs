//! Sources in git repositories. Nothing is written to the repository itself.

mod program;
mod submodules;

use std::path::{Path, PathBuf};

use crate::base::net::Address;
use crate::base::{Error, Result, quoted_list, report, tree};
use program::{Git, REMOTE};
use submodules::Submodule;

const LARGE_FILE_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";
const MOST_SUBMODULE_DEPTH: usize = 16;

pub fn is_commit(rev: &str) -> bool {
    matches!(rev.len(), 40 | 64) && rev.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// What tells one tree of files from another.
pub fn content(commit: &str, has_submodules: bool) -> String {
    if has_submodules { format!("{commit} with submodules") } else { commit.into() }
}

/// The repository that a manifest in `folder` names. As for git, a path may lack its ending.
pub fn address(folder: &Path, text: &str) -> Address {
    let paths = ["", ".git", ".bundle"].map(|ending| folder.join(format!("{text}{ending}")));
    Address::new(&paths.iter().find(|path| path.exists()).map_or(text.into(), |path| path.to_string_lossy()))
}

/// The commit that a branch, a tag or a short hash names now.
pub fn resolve(address: &Address, rev: &str, scratch: &Path) -> Result<String> {
    let folder = scratch.join("git");
    let git = Git::new(address, "", &folder, true)?;
    // In git's own order. Last comes the name that a clone gives to a branch.
    let names = ["", "refs/", "refs/tags/", "refs/heads/", "refs/remotes/"].map(|start| format!("{start}{rev}"));
    let names = names.into_iter().chain(rev.strip_prefix("origin/").map(|branch| format!("refs/heads/{branch}")));
    let names = Vec::from_iter(names.flat_map(|name| [format!("{name}^{{}}"), name]));
    let patterns = names.iter().map(String::as_str);
    let listing = git.run("ls-remote", &Vec::from_iter(["--", REMOTE].into_iter().chain(patterns)))?;
    let commit_of = |name: &String| listing.lines().find_map(|line| line.strip_suffix(&format!("\t{name}")));
    if let Some(commit) = names.iter().find_map(commit_of).filter(|commit| is_commit(commit)) {
        return Ok(commit.to_owned());
    }
    let unknown = || {
        Error::bad_input(format!("`{address}` has no revision `{rev}`"))
            .hint("set `rev` to a branch, a tag or a commit")
    };
    if !rev.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(unknown());
    }
    let listing = git.run("ls-remote", &["--", REMOTE])?;
    let any_hash = listing.split_whitespace().next().ok_or_else(unknown)?;
    // From a server of plain files, a fetch with a filter starts fetches without end. Such a server refuses any depth.
    let only_commits = ["--filter=tree:0", &format!("--depth={}", i32::MAX)];
    let mut git = Git::new(address, any_hash, &folder, true)?;
    if is_refused(fetch_all(&git, &only_commits))? {
        // Git has saved the filter in its configuration, so start anew.
        git = Git::new(address, any_hash, &folder, true)?;
        fetch_all(&git, &[])?;
    }
    match git.run("rev-parse", &["--verify", &format!("{rev}^{{commit}}")]) {
        Ok(commit) => Ok(commit.trim().to_owned()),
        Err(error) => Err(if error.is_no_answer() { error } else { unknown() }),
    }
}

/// Whether git or the server said no, so that another way is worth trying.
fn is_refused(outcome: Result<()>) -> Result<bool> {
    match outcome {
        Err(error) if error.is_no_answer() => Err(error),
        outcome => Ok(outcome.is_err()),
    }
}

fn fetch_all(git: &Git, options: &[&str]) -> Result<()> {
    git.fetch(options, "+refs/*:refs/fetched/*")?;
    // No other name leads to a detached `HEAD`. One that names a missing branch is refused, and is no loss.
    is_refused(git.fetch(options, "+HEAD:refs/fetched-head")).map(drop)
}

/// Writes the commit's files to tar archives in `scratch`: one, and one more for each submodule that is wanted.
pub fn archives(
    address: &Address,
    commit: &str,
    with_submodules: bool,
    offline: bool,
    scratch: &Path,
) -> Result<Vec<PathBuf>> {
    let top = Submodule { path: "source".into(), address: address.clone(), commit: commit.into() };
    // Each with its depth, and whether only the user can have chosen its address.
    let (mut archives, mut to_visit) = (Vec::new(), vec![(top, 0, true)]);
    while let Some((Submodule { path, address: own, commit }, depth, is_users)) = to_visit.pop() {
        if offline && own.local().is_none() {
            return Err(super::download::not_in_store(&format!("`{own}`")));
        }
        if depth > MOST_SUBMODULE_DEPTH {
            let fact = format!("the submodules of `{address}` are nested more than {MOST_SUBMODULE_DEPTH} deep");
            return Err(Error::bad_input(fact).hint("check it out yourself, and name the folder in `path`"));
        }
        let folder = scratch.join(format!("git-{}", archives.len()));
        let git = Git::new(&own, &commit, &folder, is_users)?;
        archives.push(archive(&git, &commit, &format!("{path}/"), &folder)?);
        for inner in if with_submodules { submodules::of(&git, &commit)? } else { Vec::new() } {
            // A local repository's submodules are often local too, and whoever can change it can read those anyway.
            let is_users = is_users && own.local().is_some() && inner.address.local().is_some();
            to_visit.push((Submodule { path: format!("{path}/{}", inner.path), ..inner }, depth + 1, is_users));
        }
    }
    Ok(archives)
}

fn archive(git: &Git, commit: &str, place: &str, folder: &Path) -> Result<PathBuf> {
    // Not every server gives out a commit by its hash.
    if is_refused(git.fetch(&["--depth=1"], commit))? {
        fetch_all(git, &[])?;
    }
    tree::write(&folder.join("info/attributes"), "* -export-ignore -export-subst -text\n")?;
    git.run("archive", &["--format=tar", &format!("--prefix={place}"), "--output=source.tar", commit])?;
    Ok(folder.join("source.tar"))
}

/// Without Git LFS, git gives a short text in the place of each large file. A build must not take that for the file.
pub fn remove_pointers(root: &Path) -> Result<()> {
    let mut pointers = tree::files(root)?;
    pointers.retain(|file| tree::starts_with(&root.join(file), LARGE_FILE_POINTER));
    if !pointers.is_empty() {
        let files = quoted_list(pointers.iter().map(|file| file.display()));
        let hint = "if the build needs them, run `git lfs install`, and then `crosskiln cache gc --max-size 0`";
        report::warning(&Error::failed("the files that only Git LFS can fetch are left out").detail(files).hint(hint));
    }
    Ok(pointers.iter().try_for_each(|file| tree::remove_if_present(&root.join(file)))?)
}
