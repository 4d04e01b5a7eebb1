//! Running a tool and collecting what it says.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};

/// What tools need in order to start at all. Nothing else reaches a build, so nothing else can change its output.
const INHERITED: [&str; 5] = ["PATH", "HOME", "LD_LIBRARY_PATH", "PYTHONPATH", "PYENV_ROOT"];

/// A command with a cleaned environment.
pub fn clean(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().stdin(Stdio::null());
    command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.envs([("LC_ALL", "C.UTF-8"), ("SOURCE_DATE_EPOCH", "0"), ("PYTHONDONTWRITEBYTECODE", "1")]);
    command
}

/// Lets through what tells ccache, sccache, distcc and icecream where their caches and servers are.
pub fn pass_launcher_settings(command: &mut Command) {
    const STARTS: [&str; 7] = ["CCACHE_", "SCCACHE_", "DISTCC_", "ICECC_", "XDG_", "AWS_", "SSH_AUTH_SOCK"];
    let is_setting = |name: &OsStr| STARTS.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()));
    command.envs(std::env::vars_os().filter(|(name, _)| is_setting(name)));
}

/// Runs to the end. The exit status is the caller's to judge.
pub fn output(command: &mut Command) -> Result<Output> {
    crate::host::halt_if_interrupted();
    let output = command.output();
    crate::host::halt_if_interrupted();
    output.map_err(|error| cannot_start(command, &error))
}

/// Waits for the child. `None` if its time ran out, and it was ended along with all that it started.
pub fn wait_within(child: &mut Child, timeout: Option<Duration>) -> Result<Option<ExitStatus>> {
    let Some(deadline) = timeout.and_then(|timeout| Instant::now().checked_add(timeout)) else {
        return Ok(Some(child.wait()?));
    };
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            crate::host::halt_if_interrupted();
            return Ok(Some(status));
        }
        std::thread::sleep(Duration::from_millis(3));
    }
    crate::host::kill_with_descendants(child.id());
    child.wait()?;
    Ok(None)
}

pub fn cannot_start(command: &Command, error: &std::io::Error) -> Error {
    Error::failed(format!("cannot run `{}`: {error}", Path::new(command.get_program()).display()))
}

/// The standard output of a command that must succeed.
pub fn stdout(command: &mut Command) -> Result<String> {
    let output = output(command)?;
    if !output.status.success() {
        return Err(Error::failed(format!("`{}` failed", display(command))).detail(tail(&text(&output.stderr), 15)));
    }
    Ok(text(&output.stdout))
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn tail(text: &str, lines: usize) -> String {
    let all: Vec<&str> = text.trim_end().lines().collect();
    all[all.len().saturating_sub(lines)..].join("\n")
}

/// The command as a shell would take it.
pub fn display(command: &Command) -> String {
    shell_join(std::iter::once(command.get_program()).chain(command.get_args()).map(OsStr::to_string_lossy))
}

pub fn shell_join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quote = |word: &str| {
        // `shlex` also quotes `=` and `,`, which makes every compiler flag unreadable.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+=,./:@%".contains(c);
        if !word.is_empty() && word.chars().all(is_plain) {
            word.to_owned()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    };
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// Owned words from borrowed ones.
pub fn words(words: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    words.into_iter().map(|word| word.as_ref().to_owned()).collect()
}
