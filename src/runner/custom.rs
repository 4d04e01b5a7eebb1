//! A command of the user's in place of QEMU, such as an Arm FVP or a debug probe's tool.

use std::process::Command;

use super::Run;

const PROGRAM: &str = "{program}";
const ARGS: &str = "{args}";

/// Without `{program}`, the program and its arguments go last. `runner` has at least one word.
pub fn command(runner: &[String], run: &Run) -> Command {
    let program = run.program.to_string_lossy();
    let mut command = Command::new(&runner[0]);
    for word in &runner[1..] {
        if word == ARGS {
            command.args(&run.args);
        } else {
            let parts: Vec<String> = word.split(PROGRAM).map(|part| part.replace(ARGS, &run.args.join(" "))).collect();
            command.arg(parts.join(&program));
        }
    }
    if !runner.iter().any(|word| word.contains(PROGRAM)) {
        command.arg(&run.program).args(&run.args);
    }
    command
}
