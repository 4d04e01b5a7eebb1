//! The arguments of `run`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::commands::runner::{self, Endpoint};
use crate::machine::Arch;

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
    /// What a flat image is for, if the machine and the CPU do not tell
    #[arg(long, ignore_case = true, value_parser = architecture())]
    arch: Option<Arch>,
    /// Where a raw image or position-independent firmware is loaded
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    load_address: Option<u64>,
    /// Where a Linux program's loader and shared libraries are
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,
    /// A further folder with the program's shared libraries or DLLs; may be repeated
    #[arg(long, value_name = "DIR")]
    library_path: Vec<PathBuf>,
    /// Run a script or another command of this machine, and let it start the target's programs
    #[arg(long, conflicts_with_all = ["runner", "gdb", "arch", "load_address", "no_stack_check", "allow_faults"])]
    host: bool,
    /// A further argument for QEMU; may be repeated
    #[arg(long = "qemu-arg", value_name = "ARG", allow_hyphen_values = true)]
    qemu_args: Vec<String>,
    /// A command in place of QEMU, in which {program} and {args} stand for the program and its arguments
    #[arg(long, value_name = "COMMAND", value_parser = command_line, conflicts_with_all = ["machine", "cpu", "arch", "load_address", "qemu_args", "gdb"])]
    runner: Option<CommandLine>,
    /// Wait for a debugger, on a port of loopback or a socket's path, and print the command that attaches one
    #[arg(long, value_name = "PORT or SOCKET", num_args = 0..=1, require_equals = true, value_parser = endpoint)]
    gdb: Option<Option<Endpoint>>,
    /// Let the stack run into the heap or the data
    #[arg(long)]
    no_stack_check: bool,
    /// Leave CPU faults to the program's own handlers
    #[arg(long)]
    allow_faults: bool,
    /// Print QEMU's command
    #[arg(long, short)]
    verbose: bool,
    /// The program (ELF, PE, Intel HEX or a raw .bin), and then its own arguments
    #[arg(value_name = "FILE [ARGS]", required = true, trailing_var_arg = true)]
    program: Vec<OsString>,
}

#[derive(Clone)]
struct CommandLine(Vec<String>);

fn command_line(text: &str) -> Result<CommandLine, &'static str> {
    let words = shlex::split(text).filter(|words| !words.is_empty());
    words.map(CommandLine).ok_or("expected a command, with its quotes closed")
}

fn endpoint(text: &str) -> Result<Endpoint, &'static str> {
    match text {
        _ if text.bytes().all(|byte| byte.is_ascii_digit()) => {
            text.parse().map(Endpoint::Port).map_err(|_| "expected a port up to 65535, or the path of a socket")
        }
        _ if text.contains(':') && !text.contains('/') => Err("expected just a port, which is always on loopback"),
        _ => Ok(Endpoint::Socket(text.into())),
    }
}

fn architecture() -> impl TypedValueParser<Value = Arch> {
    let names = PossibleValuesParser::new(["arm", "aarch64", "riscv32", "riscv64"]);
    names.try_map(|name| Arch::of_triple(&name.to_lowercase()).ok_or("expected an architecture"))
}

/// The prefix is required, since `08000000` would be another address in decimal.
fn address(text: &str) -> Result<u64, &'static str> {
    let text = text.to_lowercase().replace('_', "");
    let digits = text.strip_prefix("0x").or((text == "0").then_some("0"));
    let address = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
    address.ok_or("expected a hexadecimal address, such as 0x08000000")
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
            arch: args.arch,
            load_address: args.load_address,
            qemu_args: args.qemu_args,
            runner: args.runner.map(|line| line.0),
            sysroot: args.sysroot,
            library_path: args.library_path,
            is_host_command: args.host,
            gdb: args.gdb.map(|endpoint| endpoint.unwrap_or(Endpoint::AnyPort)),
            checks_stack: !args.no_stack_check,
            allows_faults: args.allow_faults,
            is_verbose: args.verbose,
        }
    }
}
