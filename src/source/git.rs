//! Sources in git repositories. Nothing is written to the repository itself.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::download::without_credentials;
use crate::error::{Error, Result};
use crate::{host, process};

pub fn is_commit(rev: &str) -> bool {
    matches!(rev.len(), 40 | 64) && rev.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The commit that a branch, a tag or a short hash names now.
pub fn resolve(url: &str, rev: &str, scratch: &Path) -> Result<String> {
    let peeled = format!("{rev}^{{}}");
    let listing = git(url, scratch, &["ls-remote", "--", url, rev, &peeled])?;
    let names =
        [format!("refs/tags/{peeled}"), format!("refs/tags/{rev}"), format!("refs/heads/{rev}"), rev.to_owned()];
    let commit_of = |name: &String| listing.lines().find_map(|line| line.strip_suffix(&format!("\t{name}")));
    if let Some(commit) = names.iter().find_map(commit_of) {
        return Ok(commit.to_owned());
    }
    let unknown = || {
        Error::bad_input(format!("`{}` has no revision `{rev}`", without_credentials(url)))
            .hint("set `rev` to a branch, a tag or a commit")
    };
    if !rev.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(unknown());
    }
    git(url, scratch, &["clone", "--quiet", "--bare", "--filter=tree:0", "--", url, "."])?;
    let commit = git(url, scratch, &["rev-parse", "--verify", &format!("{rev}^{{commit}}")]).map_err(|_| unknown())?;
    Ok(commit.trim().to_owned())
}

/// Writes the commit's files to a tar archive in `scratch`.
pub fn archive(url: &str, commit: &str, scratch: &Path) -> Result<PathBuf> {
    git(url, scratch, &["init", "--quiet", "--bare", "."])?;
    // Not every server gives out a commit by its hash.
    git(url, scratch, &["fetch", "--quiet", "--depth=1", "--", url, commit])
        .or_else(|_| git(url, scratch, &["fetch", "--quiet", "--", url, "+refs/*:refs/fetched/*"]))?;
    crate::store::tree::write(&scratch.join("info/attributes"), "* -export-ignore -export-subst -text\n")?;
    git(url, scratch, &["archive", "--format=tar", "--prefix=source/", "--output=source.tar", commit])?;
    Ok(scratch.join("source.tar"))
}

/// Keeps the environment, for credentials and proxies, but not what would point git at the caller's repository.
fn git(url: &str, folder: &Path, args: &[&str]) -> Result<String> {
    let mut command = Command::new(host::GIT.find()?);
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
        command.env_remove(variable);
    }
    let output = process::output(command.current_dir(folder).args(args).stdin(Stdio::null()))?;
    if !output.status.success() {
        let shown = without_credentials(url);
        return Err(Error::failed(format!("`git {}` failed for `{shown}`", args[0]))
            .detail(process::tail(&process::text(&output.stderr), 6).replace(url, &shown))
            .hint("check `git` and `rev` in the manifest, and that you can reach the repository"));
    }
    Ok(process::text(&output.stdout))
}
