//! A command of the user's in place of QEMU, such as an Arm FVP or a debug probe's tool.

use std::ffi::{OsStr, OsString};
use std::process::Command;

use super::Run;
use crate::base::{Error, Result};

const PROGRAM: &str = "{program}";
const ARGS: &str = "{args}";

/// Without `{program}` the program goes last, and its arguments after it unless `{args}` places them.
pub fn command(runner: &[String], run: &Run) -> Result<Command> {
    let (name, words) = runner.split_first().ok_or_else(|| Error::bad_input("the runner names no command"))?;
    let all_args = run.args.join(OsStr::new(" "));
    let with_args = |text: &str| Vec::from_iter(text.split(ARGS).map(OsStr::new)).join(&all_args);
    let mut command = Command::new(name);
    for word in words {
        if word == ARGS {
            command.args(&run.args);
        } else {
            let parts: Vec<OsString> = word.split(PROGRAM).map(with_args).collect();
            command.arg(parts.join(run.program.as_os_str()));
        }
    }
    let has = |placeholder| runner.iter().any(|word| word.contains(placeholder));
    match (has(PROGRAM), has(ARGS)) {
        (false, false) => _ = command.arg(&run.program).args(&run.args),
        (false, true) => _ = command.arg(&run.program),
        (true, false) if !run.args.is_empty() => {
            return Err(Error::bad_input("the runner has no place for the program's arguments")
                .hint(format!("add `{ARGS}` to it, or give the program none")));
        }
        (true, _) => {}
    }
    Ok(command)
}
