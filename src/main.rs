//! The `crosskiln` command.

fn main() -> std::process::ExitCode {
    crosskiln::main(std::env::args_os())
}
