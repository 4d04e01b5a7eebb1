//! Downloads from the machine's Debian mirror, without root and without touching the system's APT set-up.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::pin::DebianSource;
use crate::base::net::percent_decoded;
use crate::base::net::redact::masked;
use crate::base::{Error, Result, process, tree};

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
/// APT pauses longer before each further attempt, and asks only for what it lacks of a file.
const PATIENCE: [&str; 4] = ["-o", "Acquire::Retries=3", "-o", "Acquire::http::Timeout=10"];

pub fn download(source: &DebianSource, folder: &Path) -> Result<PathBuf> {
    // Without `--tar-only`, APT also wants files that a mirror may lack.
    apt_source(source, "--tar-only", folder)?;
    Some(folder.join(source.file))
        .filter(|archive| archive.exists())
        .ok_or_else(|| Error::failed(format!("Debian {} now has another version of {}", source.suite, source.package)))
}

/// The archive of Debian's own changes, which APT authenticates. `folder` is empty.
pub fn download_changes(source: &DebianSource, folder: &Path) -> Result<PathBuf> {
    apt_source(source, "--diff-only", folder)?;
    let missing = || Error::failed(format!("Debian has no changes to {}", source.package));
    Ok(folder.join(tree::files(folder)?.pop().ok_or_else(missing)?))
}

/// A binary package, whose checksum the caller knows. APT's helper obeys APT's proxies and logins, and needs no index.
pub fn download_package(path: &str, to: &Path) -> Result<PathBuf> {
    let mut url = url::Url::parse(&mirror()?).map_err(|error| Error::failed(format!("APT's mirror: {error}")))?;
    url.set_path(&format!("{}/pool/main/c/{path}", url.path().trim_end_matches('/')));
    // Other users can read a command line, so a login goes into a private file.
    let login = tempfile::NamedTempFile::new()?;
    let mut helper = Command::new("/usr/lib/apt/apt-helper");
    if let Some(password) = url.password() {
        let (machine, user) = (url.origin().ascii_serialization(), percent_decoded(url.username()));
        fs_err::write(
            login.path(),
            format!("machine {machine} login {user} password {}\n", percent_decoded(password)),
        )?;
        helper.arg("-o").arg(format!("Dir::Etc::netrc={}", login.path().display()));
        let _ = (url.set_username(""), url.set_password(None));
    }
    // The helper would take an earlier file for the start of this one.
    tree::remove_if_present(to)?;
    helper.env("LC_ALL", "C").stdin(Stdio::null()).args(PATIENCE);
    run(helper.args(["download-file", url.as_str()]).arg(to)).map(|_| to.to_owned())
}

fn apt_source(source: &DebianSource, part: &str, folder: &Path) -> Result<()> {
    let state = tempfile::tempdir_in(folder)?;
    let state = state.path();
    fs_err::create_dir_all(state.join("lists/partial"))?;
    fs_err::create_dir(state.join("cache"))?;
    // The mirror's URL may hold a password, so this file is private and lies outside the store.
    let list = tempfile::Builder::new().suffix(".list").tempfile()?;
    fs_err::write(list.path(), format!("deb-src [signed-by={KEYRING}] {} {} main\n", mirror()?, source.suite))?;

    let private = |action: &[&str]| {
        let mut command = apt_get();
        command.arg("-o").arg(format!("Dir::Etc::SourceList={}", list.path().display()));
        for (option, path) in [("State::Lists", "lists"), ("Cache", "cache")] {
            command.arg("-o").arg(format!("Dir::{option}={}", state.join(path).display()));
        }
        run(command.args(["-o", "Dir::Etc::SourceParts=-"]).args(PATIENCE).args(action).current_dir(folder))
    };
    private(&["update", "--error-on=any"])?;
    private(&["source", "--download-only", "--only-source", part, source.package]).map(drop)
}

fn mirror() -> Result<String> {
    let format = ["indextargets", "--format", "$(REPO_URI)"];
    let labelled = run(apt_get().args(format).args(["Label: Debian", "Identifier: Packages"]))?;
    // The label is known only after `apt-get update`, which container images leave out.
    let configured = || run(apt_get().args(format).arg("--no-release-info")).unwrap_or_default();
    let is_debian = |uri: &&str| uri.trim_end_matches('/').ends_with("/debian");
    (labelled.lines().next().map(str::to_owned))
        .or_else(|| configured().lines().find(is_debian).map(str::to_owned))
        .ok_or_else(|| Error::failed("this machine's APT knows no Debian mirror"))
}

/// Keeps the environment, for its proxy settings.
fn apt_get() -> Command {
    let mut command = Command::new("apt-get");
    command.env("LC_ALL", "C").stdin(Stdio::null());
    command
}

fn run(command: &mut Command) -> Result<String> {
    let output = process::output(command)?;
    if !output.status.success() {
        let said = process::text(&output.stderr);
        let cause = said.lines().find_map(|line| line.strip_prefix("E: ")).unwrap_or("it failed without a message");
        return Err(Error::failed(format!("apt-get: {}", masked(cause))));
    }
    Ok(process::text(&output.stdout))
}
