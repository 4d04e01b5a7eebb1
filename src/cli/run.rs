//! The arguments of `run`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use crate::commands::runner;

#[derive(Args)]
pub struct RunArgs {
    /// End the program after this long, with exit code 124
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// QEMU's machine, in place of the one that the program calls for
    #[arg(long)]
    machine: Option<String>,
    /// QEMU's CPU, with any properties
    #[arg(long)]
    cpu: Option<String>,
    /// Where a Linux program's loader and shared libraries are
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,
    /// A further argument for QEMU; may be repeated
    #[arg(long = "qemu-arg", value_name = "ARG", allow_hyphen_values = true)]
    qemu_args: Vec<String>,
    /// A command in place of QEMU, in which {program} and {args} stand for the program and its arguments
    #[arg(long, value_name = "COMMAND", value_parser = command_line, conflicts_with_all = ["machine", "cpu", "qemu_args"])]
    runner: Option<CommandLine>,
    /// Leave CPU faults to the program's own handlers
    #[arg(long)]
    allow_faults: bool,
    /// Print QEMU's command
    #[arg(long, short)]
    verbose: bool,
    /// The program, and then its own arguments
    #[arg(value_name = "ELF [ARGS]", required = true, trailing_var_arg = true)]
    program: Vec<OsString>,
}

#[derive(Clone)]
struct CommandLine(Vec<String>);

fn command_line(text: &str) -> Result<CommandLine, &'static str> {
    let words = shlex::split(text).filter(|words| !words.is_empty());
    words.map(CommandLine).ok_or("expected a command, with its quotes closed")
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|seconds| !seconds.is_zero()).ok_or_else(|| "expected a number of seconds above 0".into())
}

impl From<RunArgs> for runner::Run {
    fn from(args: RunArgs) -> Self {
        let mut words = args.program.into_iter().peekable();
        let program = words.next().map(PathBuf::from).unwrap_or_default();
        words.next_if_eq("--");
        Self {
            program,
            args: words.collect(),
            timeout: args.timeout,
            machine: args.machine,
            cpu: args.cpu,
            qemu_args: args.qemu_args,
            runner: args.runner.map(|line| line.0),
            sysroot: args.sysroot,
            allows_faults: args.allow_faults,
            is_verbose: args.verbose,
        }
    }
}
