//! Runs git in an empty repository of our own, against the one that it fetches from.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use crate::base::net::fault::{Fault, Outlook};
use crate::base::net::retry::Patience;
use crate::base::net::{Address, gauge, http};
use crate::base::{Error, Result, fixed_regex, host, process};

/// Git knows the repository by this name, and gets its URL from the environment. So no command line and no file holds it.
pub const REMOTE: &str = "crosskiln-source";
const URL_VARIABLE: &str = "CROSSKILN_GIT_URL";
/// What a hook or an alias that calls crosskiln has set, to point git at its own repository.
#[rustfmt::skip]
const OF_CALLERS_REPOSITORY: [&str; 10] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_ATTR_SOURCE", "GIT_COMMON_DIR", "GIT_GRAFT_FILE", "GIT_INDEX_FILE",
    "GIT_NAMESPACE", "GIT_OBJECT_DIRECTORY", "GIT_QUARANTINE_PATH", "GIT_SHALLOW_FILE", "GIT_WORK_TREE",
];
const SETTINGS: [&str; 5] = [
    // Reference logs would hold the URL.
    "core.logAllRefUpdates=false",
    // The user's hooks are for their own repositories, and a clean-up would go on in the background.
    "core.hooksPath=no-hooks",
    "gc.auto=0",
    "maintenance.auto=false",
    // A file's mode in the archive must not depend on the user.
    "tar.umask=0022",
];
/// Git's words for a busy server and for a cut connection.
static MAY_PASS: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex::text(concat!(
        r"(error:|HTTP) (408|429|50[0234])\b|early EOF|unexpected disconnect|RPC failed; curl|transfer closed",
        r"|Empty reply from server|Connection reset by peer|Operation too slow"
    ))
});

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
        let is_unencrypted = ["http", "ftp", "git"].iter().any(|plain| scheme.ends_with(plain)) && scheme != "ssh+git";
        if is_unencrypted && address.has_credentials() && !is_loopback {
            return Err(Error::bad_input(format!("cannot fetch `{address}`")).detail(http::IN_THE_CLEAR));
        }
        Ok(Self { is_https: scheme.ends_with("https"), is_loopback })
    }
}

pub struct Git<'a> {
    address: &'a Address,
    /// The address after the `insteadOf` rules of the user's git, which may add credentials.
    rewritten: Address,
    route: Route,
    folder: &'a Path,
    /// Whether the user named the address. Git allows one that a repository names fewer protocols.
    is_users: bool,
}

impl<'a> Git<'a> {
    /// `hash` is any object's name in that repository, which tells its hash function. `folder` is emptied.
    pub fn new(address: &'a Address, hash: &str, folder: &'a Path, is_users: bool) -> Result<Self> {
        let _ = std::fs::remove_dir_all(folder);
        fs_err::create_dir_all(folder)?;
        let git = Self { address, rewritten: address.clone(), route: Route::default(), folder, is_users };
        let format = if hash.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        git.run("init", &["--quiet", "--bare", "--template=", format])?;
        let rewritten = Address::new(git.run("ls-remote", &["--get-url", REMOTE])?.trim_end_matches('\n'));
        Ok(Self { route: Route::to(&rewritten)?, rewritten, ..git })
    }

    pub fn address(&self) -> &Address {
        self.address
    }

    pub fn fetch(&self, options: &[&str], wanted: &str) -> Result<()> {
        // Without `--update-shallow`, git passes over the branches of a shallow repository with only a warning.
        let usual = ["--quiet", "--no-write-fetch-head", "--no-tags", "--no-recurse-submodules", "--update-shallow"];
        let args = [&usual, options, &["--", REMOTE, wanted]].concat();
        gauge::of_folder(&self.address.to_string(), self.folder, || self.run("fetch", &args)).map(drop)
    }

    pub fn run(&self, action: &str, args: &[&str]) -> Result<String> {
        Patience::LONG.retrying(&self.address.to_string(), |_| self.attempt(action, args))
    }

    /// Keeps the environment, for credentials and proxies.
    fn command(&self) -> Result<Command> {
        let mut command = Command::new(host::GIT.find()?);
        for variable in OF_CALLERS_REPOSITORY {
            command.env_remove(variable);
        }
        command.env("GIT_DIR", self.folder).envs([("GIT_NO_LAZY_FETCH", "1"), ("LANGUAGE", "en")]);
        command.env(URL_VARIABLE, self.address.with_credentials());
        command.arg(format!("--config-env=remote.{REMOTE}.url={URL_VARIABLE}"));
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        // By itself, git waits for ever for a server that has stopped.
        let stall = [("GIT_HTTP_LOW_SPEED_LIMIT", "1"), ("GIT_HTTP_LOW_SPEED_TIME", "120")];
        command.envs(stall.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
        command.envs((!self.is_users).then_some(("GIT_PROTOCOL_FROM_USER", "0")));
        if self.route.is_https {
            // Git also applies its list of protocols to redirects.
            command.env("GIT_ALLOW_PROTOCOL", "https");
        }
        if self.route.is_loopback {
            command.envs([("no_proxy", "*"), ("NO_PROXY", "*")]);
        }
        command.current_dir(self.folder).stdin(Stdio::null());
        Ok(command)
    }

    fn attempt(&self, action: &str, args: &[&str]) -> Result<String, Fault> {
        let output = process::however_it_ends(self.command()?.arg(action).args(args))?;
        if output.status.success() {
            return Ok(process::text(&output.stdout));
        }
        let said = self.rewritten.scrub(&self.address.scrub(&process::text(&output.stderr)));
        // An old git refuses `--config-env` with an exit code that looks like a signal's.
        let unnatural =
            process::unnatural_end(host::exit_code(output.status)).filter(|_| !said.contains("--config-env"));
        if let Some(cause) = unnatural.as_deref().or(process::starvation(&said)) {
            return Err(process::no_answer("git", cause).into());
        }
        let fact = format!("`git {action}` failed for `{}`", self.address);
        if self.rewritten.local().is_none() && MAY_PASS.is_match(&said) {
            let error = Error::no_answer(fact).detail(process::tail(&said, 6));
            let hint = "the server is busy or the connection was cut; try again later";
            return Err(Fault::new(error.hint(hint), Outlook::Passing(None)));
        }
        let hint =
            "check `git` and `rev` in the manifest, that you can reach the repository, and that git is 2.31 or later";
        Err(Error::failed(fact).detail(process::tail(&said, 6)).hint(hint).into())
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
        for url in ["http://a.test/r", "ssh://git@a.test/r", "ssh+git://git@a.test/r", "git@a.test:r"] {
            assert_eq!(route(url), Some((false, false)), "{url}");
        }
        assert_eq!(route("https://t@a.test/r"), Some((true, false)));
        assert_eq!(route("http://t@127.0.0.1:1/r"), Some((false, true)));
    }
}
