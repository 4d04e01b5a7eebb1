//! Running a tool and collecting what it says.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::{Error, Result};

/// What every build has in its environment, so that neither the locale nor the time reaches an output.
pub const FIXED: [(&str, &str); 3] =
    [("LC_ALL", "C.UTF-8"), ("SOURCE_DATE_EPOCH", "0"), ("PYTHONDONTWRITEBYTECODE", "1")];

/// A command with a cleaned environment.
pub fn clean(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().stdin(Stdio::null());
    command.envs(super::host::INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.envs(Some(super::host::search_path()).filter(|path| !path.is_empty()).map(|path| ("PATH", path)));
    command.envs(FIXED);
    command
}

/// The starts of the variables that tell ccache, sccache, distcc and icecream where their caches and servers are.
pub const LAUNCHER_SETTINGS: [&str; 7] = ["CCACHE_", "SCCACHE_", "DISTCC_", "ICECC_", "XDG_", "AWS_", "SSH_AUTH_SOCK"];

pub fn pass_launcher_settings(command: &mut Command) {
    let is_setting =
        |name: &OsStr| LAUNCHER_SETTINGS.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()));
    command.envs(std::env::vars_os().filter(|(name, _)| is_setting(name)));
}

/// sccache repeats its whole environment when a compile cannot start, and that holds the keys to its cache.
pub fn without_launcher_secrets(command: &Command, said: Vec<u8>) -> Vec<u8> {
    const SHORTEST_SECRET: usize = 8;
    let is_secret = |(name, value): &(&str, &str)| {
        let is_named_so = ["KEY", "TOKEN", "PASSWORD", "CONNECTION"].iter().any(|word| name.contains(word));
        value.len() >= SHORTEST_SECRET
            && (is_named_so || (value.contains("://") && super::net::redact::masked(value) != *value))
    };
    let settings = command.get_envs().filter_map(|(name, value)| name.to_str().zip(value?.to_str()));
    let hide = |said: Vec<u8>, (_, secret): (&str, &str)| match text(&said) {
        whole if whole.contains(secret) => whole.replace(secret, "***").into(),
        _ => said,
    };
    settings.filter(is_secret).fold(said, hide)
}

/// Runs a tool for its answer, which may be a refusal. One that was killed or starved gave none, and that is an error.
pub fn output(command: &mut Command) -> Result<Output> {
    let output = however_it_ends(command)?;
    as_answer(Path::new(command.get_program()), output)
}

/// The output of `program`, or an error if that was killed or starved.
pub fn as_answer(program: &Path, output: Output) -> Result<Output> {
    let said = text(&output.stderr);
    let cause = unnatural_end(super::host::exit_code(output.status)).or_else(|| starvation(&said).map(str::to_owned));
    match cause.filter(|_| !output.status.success()) {
        Some(cause) => Err(no_answer(&program.to_string_lossy(), &cause)),
        None => Ok(output),
    }
}

/// As `output`, but a killed or starved tool is no error. For callers that only pass the status on.
pub fn however_it_ends(command: &mut Command) -> Result<Output> {
    super::host::halt_if_interrupted();
    let output = command.output();
    super::host::halt_if_interrupted();
    output.map_err(|error| cannot_start(command, &error))
}

/// What happened to a tool with this exit code, as a shell reports it, if the tool did not choose the code itself.
pub fn unnatural_end(exit_code: u8) -> Option<String> {
    match exit_code {
        126 | 127 => Some("it could not start".into()),
        // Git uses 129 for bad usage, but we give it none.
        129..=192 => Some(format!("signal {} ended it", exit_code - 128)),
        // Clang's driver passes on the -2 that it has for a job that a signal ended.
        254 => Some("a signal ended a program that it ran".into()),
        _ => None,
    }
}

/// The line in which a tool says that it lacked memory, processes, files or disk, or that its own child was killed.
pub fn starvation(said: &str) -> Option<&str> {
    static SIGNS: LazyLock<regex::Regex> = LazyLock::new(|| {
        super::fixed_regex::text(concat!(
            r"(?m)^.*(LLVM ERROR: (out of memory|pthread_create failed)|instance of 'std::(bad_alloc|system_error)'",
            r"|error while loading shared libraries|command failed due to signal|: [Cc]annot fork|Subprocess killed",
            r"|: (Cannot allocate memory|Resource temporarily unavailable|Too many open files|No space left on device)).*$"
        ))
    });
    SIGNS.find(said).map(|line| line.as_str().trim())
}

pub fn no_answer(tool: &str, cause: &str) -> Error {
    Error::no_answer(format!("`{tool}` gave no answer: {cause}"))
        .hint("nothing was concluded from it; run the command again, with a lower `-j` or `CROSSKILN_JOBS` if memory is short")
}

/// Waits for the child. `None` if its time ran out, and it was ended along with all that it started.
pub fn wait_within(child: &mut Child, timeout: Option<Duration>) -> Result<Option<ExitStatus>> {
    let Some(deadline) = timeout.and_then(|timeout| Instant::now().checked_add(timeout)) else {
        return Ok(Some(child.wait()?));
    };
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            super::host::halt_if_interrupted();
            return Ok(Some(status));
        }
        std::thread::sleep(Duration::from_millis(3));
    }
    super::host::kill_with_descendants(child.id());
    child.wait()?;
    Ok(None)
}

pub fn cannot_start(command: &Command, error: &std::io::Error) -> Error {
    Error::no_answer(format!("cannot run `{}`: {error}", Path::new(command.get_program()).display()))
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
    let mut all: Vec<&str> = text.trim_end().lines().collect();
    all.split_off(all.len().saturating_sub(lines)).join("\n")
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

/// A file's name as a makefile or a depfile spells it.
pub fn for_make(name: &str) -> String {
    name.replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#")
}

/// Owned words from borrowed ones.
pub fn words(words: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    words.into_iter().map(|word| word.as_ref().to_owned()).collect()
}
