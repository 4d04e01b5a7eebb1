//! PTX: the version that a device needs, and the check that a kernel is complete. No linker comes after clang to say so.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::base::{Result, host, process};
use crate::clang::{Arg, Compiler};
use crate::commands::driver::call::{Call, Stderr};
use crate::commands::driver::invocation::Invocation;
use crate::commands::verify;
use crate::machine::gpu::Gpu;
use crate::machine::inspect::gpu::Module;
use crate::store::{Inputs, Store};

/// Clang's default, PTX 4.2, is too old for most devices. The first of these that suits is used.
const VERSIONS: [u32; 9] = [70, 71, 74, 78, 80, 86, 87, 88, 90];
/// With these, the output is no PTX, or the user will supply the rest.
const LEAVES_UNFINISHED: [&str; 9] =
    ["-emit-llvm", "-E", "-M", "-MM", "-fsyntax-only", "-###", "-nostdlib", "-nodefaultlibs", "-fgpu-rdc"];

pub fn is_finished_by(gpu: &Gpu, invocation: &Invocation) -> bool {
    gpu.triple.is_ptx() && invocation.has_any(&["-S", "--assemble"]) && !invocation.has_any(&LEAVES_UNFINISHED)
}

/// Runs clang, and removes each output that has a kernel and lacks a function.
pub fn compile_and_check(call: &Call, args: &[Arg], invocation: &Invocation) -> Result<u8> {
    let output = call.output(Stderr::Shown)?;
    let mut outcome = check("the output", &output.stdout);
    for file in outputs(args, invocation).iter().filter(|file| output.status.success() && file.is_file()) {
        if let Err(error) = check(&file.display().to_string(), &fs_err::read(file)?) {
            fs_err::remove_file(file)?;
            outcome = outcome.and(Err(error));
        }
    }
    outcome?;
    std::io::stdout().write_all(&output.stdout)?;
    Ok(host::exit_code(output.status))
}

fn outputs(args: &[Arg], invocation: &Invocation) -> Vec<PathBuf> {
    let beside = |arg: &Arg| match arg {
        Arg::Input(file) if !file.ends_with(".s") => Some(Path::new(Path::new(file).file_name()?).with_extension("s")),
        _ => None,
    };
    let is_stream = |file: &Path| ["/dev/stdout", "/dev/fd", "/proc"].iter().any(|start| file.starts_with(start));
    match invocation.output() {
        // Our own standard output may be a file, which clang did not write.
        Some(file) if file == "-" || is_stream(file) => Vec::new(),
        Some(file) => vec![file.to_owned()],
        None => args.iter().filter_map(beside).collect(),
    }
}

fn check(name: &str, ptx: &[u8]) -> Result<()> {
    let kernel = Module::of_ptx(name, &process::text(ptx)).filter(Module::has_kernel);
    let (findings, _) = verify::gpu::check(kernel.as_slice(), &[], None);
    findings.problems.first().map_or(Ok(()), |problem| Err(problem.to_error()))
}

/// The flag for the first PTX version that the device accepts.
pub fn version(store: &Store, compiler: &Compiler, gpu: &Gpu, device: &str) -> Result<Option<String>> {
    store.memo(&Inputs::default().with("compiler", &compiler.identity).with("least PTX version for", device), || {
        for flag in VERSIONS.map(|version| format!("--cuda-feature=+ptx{version}")) {
            let mut command = compiler.command();
            command.args([format!("--target={}", gpu.spelt), format!("-march={device}"), flag.clone()]);
            command.args(["-fno-crash-diagnostics", "-nogpulib", "-S", "-o", "-", "-xcl", "-"]);
            let output = process::output(&mut command)?;
            let said = process::text(&output.stderr);
            if output.status.success() {
                return Ok(Some(flag));
            } else if !said.contains("PTX version") {
                return Err(process::no_answer("clang", "it failed for another cause than the PTX version")
                    .detail(process::tail(&said, 5)));
            }
        }
        Ok(None)
    })
}
