//! Sources in git repositories. Nothing is written to the repository itself.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use url::Url;

use crate::base::net::{Address, http};
use crate::base::{Error, Result, host, process, tree};

/// Git knows the repository by this name, and gets its URL from the environment. So no command line and no file holds it.
const REMOTE: &str = "crosskiln-source";
const URL_VARIABLE: &str = "CROSSKILN_GIT_URL";
const ALL_REFERENCES: &str = "+refs/*:refs/fetched/*";

pub fn is_commit(rev: &str) -> bool {
    matches!(rev.len(), 40 | 64) && rev.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The commit that a branch, a tag or a short hash names now.
pub fn resolve(address: &Address, rev: &str, scratch: &Path) -> Result<String> {
    let git = Git::new(address, scratch)?;
    let peeled = format!("{rev}^{{}}");
    let listing = git.run("ls-remote", &["--", REMOTE, rev, &peeled])?;
    let names =
        [format!("refs/tags/{peeled}"), format!("refs/tags/{rev}"), format!("refs/heads/{rev}"), rev.to_owned()];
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
    // From a server of plain files, a fetch with a filter starts fetches without end. Such a server refuses any depth.
    if git.fetch(&["--filter=tree:0", &format!("--depth={}", i32::MAX)], ALL_REFERENCES).is_err() {
        // Git has saved the filter in its configuration, so start with a new one.
        fs_err::remove_file(scratch.join("config"))?;
        Git::new(address, scratch)?.fetch(&[], ALL_REFERENCES)?;
    }
    match git.run("rev-parse", &["--verify", &format!("{rev}^{{commit}}")]) {
        Ok(commit) => Ok(commit.trim().to_owned()),
        Err(error) => Err(if error.is_no_answer() { error } else { unknown() }),
    }
}

/// Writes the commit's files to a tar archive in `scratch`.
pub fn archive(address: &Address, commit: &str, scratch: &Path) -> Result<PathBuf> {
    let git = Git::new(address, scratch)?;
    // Not every server gives out a commit by its hash.
    git.fetch(&["--depth=1"], commit).or_else(|_| git.fetch(&[], ALL_REFERENCES))?;
    tree::write(&scratch.join("info/attributes"), "* -export-ignore -export-subst -text\n")?;
    git.run("archive", &["--format=tar", "--prefix=source/", "--output=source.tar", commit])?;
    Ok(scratch.join("source.tar"))
}

/// How git may reach a URL, under the rules of `http`. Git itself keeps credentials from a host that it is sent on to.
#[derive(Debug, Default, PartialEq)]
struct Route {
    is_https: bool,
    is_loopback: bool,
}

impl Route {
    fn to(address: &Address) -> Result<Self> {
        let text = address.with_credentials();
        let scheme = text.split_once("://").map(|(scheme, _)| scheme.trim().to_ascii_lowercase()).unwrap_or_default();
        // Git and the `url` crate disagree on whether a backslash ends the host.
        let is_loopback = !text.contains('\\') && Url::parse(text).is_ok_and(|url| http::is_loopback(&url));
        let is_unencrypted = ["http", "ftp", "git"].iter().any(|plain| scheme.ends_with(plain));
        if is_unencrypted && address.has_credentials() && !is_loopback {
            return Err(Error::bad_input(format!("cannot fetch `{address}`")).detail(http::IN_THE_CLEAR));
        }
        Ok(Self { is_https: scheme.ends_with("https"), is_loopback })
    }
}

/// An empty repository of our own, and the one that it fetches from.
struct Git<'a> {
    address: &'a Address,
    /// The address after the `insteadOf` rules of the user's git, which may add credentials.
    rewritten: Address,
    route: Route,
    folder: &'a Path,
}

impl<'a> Git<'a> {
    fn new(address: &'a Address, folder: &'a Path) -> Result<Self> {
        let git = Self { address, rewritten: address.clone(), route: Route::default(), folder };
        git.run("init", &["--quiet", "--bare", "."])?;
        let rewritten = Address::new(git.run("ls-remote", &["--get-url", REMOTE])?.trim_end_matches('\n'));
        Ok(Self { route: Route::to(&rewritten)?, rewritten, ..git })
    }

    fn fetch(&self, options: &[&str], wanted: &str) -> Result<()> {
        self.run("fetch", &[&["--quiet", "--no-write-fetch-head"], options, &["--", REMOTE, wanted]].concat()).map(drop)
    }

    /// Keeps the environment, for credentials and proxies, but not what would point git at the caller's repository.
    fn run(&self, action: &str, args: &[&str]) -> Result<String> {
        let mut command = Command::new(host::GIT.find()?);
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY"] {
            command.env_remove(variable);
        }
        command.env(URL_VARIABLE, self.address.with_credentials()).env("GIT_NO_LAZY_FETCH", "1");
        command.arg(format!("--config-env=remote.{REMOTE}.url={URL_VARIABLE}"));
        // Reference logs would hold the URL.
        command.args(["-c", "core.logAllRefUpdates=false"]);
        if self.route.is_https {
            // Git also applies its list of protocols to redirects.
            command.env("GIT_ALLOW_PROTOCOL", "https");
        }
        if self.route.is_loopback {
            command.envs([("no_proxy", "*"), ("NO_PROXY", "*")]);
        }
        command.current_dir(self.folder).arg(action).args(args).stdin(Stdio::null());
        let output = process::however_it_ends(&mut command)?;
        if output.status.success() {
            return Ok(process::text(&output.stdout));
        }
        let said = self.rewritten.scrub(&self.address.scrub(&process::text(&output.stderr)));
        // An old git refuses `--config-env` with an exit code that looks like a signal's.
        let unnatural =
            process::unnatural_end(host::exit_code(output.status)).filter(|_| !said.contains("--config-env"));
        if let Some(cause) = unnatural.as_deref().or(process::starvation(&said)) {
            return Err(process::no_answer("git", cause));
        }
        Err(Error::failed(format!("`git {action}` failed for `{}`", self.address))
            .detail(process::tail(&said, 6))
            .hint("check `git` and `rev` in the manifest, that you can reach the repository, and that git is 2.31 or later"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_unencrypted_only_to_loopback() {
        let route = |url| Route::to(&Address::new(url)).ok().map(|route| (route.is_https, route.is_loopback));
        for url in ["http://t@a.test/r", "HTTP://a.test/r?t=1", "git://t@a.test/r", r"http://t@127.0.0.1\@a.test/r"] {
            assert_eq!(route(url), None, "{url}");
        }
        for url in ["http://a.test/r", "ssh://git@a.test/r", "git@a.test:r"] {
            assert_eq!(route(url), Some((false, false)), "{url}");
        }
        assert_eq!(route("https://t@a.test/r"), Some((true, false)));
        assert_eq!(route("http://t@127.0.0.1:1/r"), Some((false, true)));
    }
}
