//! The bitcode libraries that a kernel's command line names itself.

use std::path::{Path, PathBuf};

use crate::base::{Error, Result, process};
use crate::clang::{Arg, Compiler};
use crate::commands::driver::call::Call;
use crate::machine::gpu::{Gpu, is_vendors_symbol};
use crate::machine::inspect;

pub const LINK_BUILT_INS: &str = "-mlink-builtin-bitcode";
const LIBDEVICE: &str = "nvvm/libdevice/libdevice.10.bc";
const NAMES_ROCM: [&str; 3] = ["--rocm-path=", "--rocm-device-lib-path=", "--hip-device-lib-path="];

pub enum Named {
    /// A library of OpenCL's built-ins, which takes the place of ours.
    OwnBuiltIns,
    /// NVIDIA's libdevice or AMD's device libraries, which go after ours. Usually there are none.
    Vendors(Vec<PathBuf>),
}

/// `call` has none of our arguments yet.
pub fn libraries(compiler: &Compiler, gpu: &Gpu, args: &[Arg], call: &Call) -> Result<Named> {
    let mut files = linked_files(&frontend_words(args));
    for file in &files {
        if !is_vendors(compiler, file)? {
            return Ok(Named::OwnBuiltIns);
        }
    }
    let flags = || args.iter().filter_map(Arg::flag);
    let cuda = flags().rev().find_map(|flag| flag.strip_prefix("--cuda-path="));
    if let Some(cuda) = cuda.filter(|_| gpu.triple.is_ptx()) {
        files.extend(libdevice(Path::new(cuda))?);
    }
    if flags().any(|flag| NAMES_ROCM.iter().any(|start| flag.starts_with(start))) {
        files = rocms(call)?;
    }
    Ok(Named::Vendors(files))
}

/// What `-Xclang` passes on.
pub fn frontend_words(args: &[Arg]) -> Vec<String> {
    let passed = |arg: &Arg| match arg {
        Arg::Pair(option, word) if option == "-Xclang" => Some(word.clone()),
        _ => None,
    };
    args.iter().filter_map(passed).collect()
}

fn linked_files(words: &[String]) -> Vec<PathBuf> {
    let pairs = words.iter().zip(words.iter().skip(1));
    pairs.filter(|(word, _)| *word == LINK_BUILT_INS).map(|(_, file)| file.into()).collect()
}

/// Whether the file is a vendor's library. False for an unreadable file, which clang will report.
fn is_vendors(compiler: &Compiler, file: &Path) -> Result<bool> {
    match inspect::gpu::symbols(compiler, file) {
        Ok(symbols) => Ok(symbols.defined.iter().any(|name| is_vendors_symbol(name))
            && !symbols.defined.iter().any(|name| name.contains("get_global_id") && !is_vendors_symbol(name))),
        Err(error) if error.is_no_answer() => Err(error),
        Err(_) => Ok(false),
    }
}

/// `None` for a CUDA that is named only for its assembler.
fn libdevice(cuda: &Path) -> Result<Option<PathBuf>> {
    let file = Some(cuda.join(LIBDEVICE)).filter(|file| file.is_file());
    if file.is_none() && !cuda.join("bin/ptxas").is_file() {
        return Err(Error::bad_input(format!("`{}` has no `{LIBDEVICE}`", cuda.display()))
            .hint("give `--cuda-path` the top folder of CUDA, or leave it out to use libclc's own maths"));
    }
    Ok(file)
}

/// Clang chooses among ROCm's files by the device and the options.
fn rocms(call: &Call) -> Result<Vec<PathBuf>> {
    let mut question = call.clone();
    question.before.push("-###".into());
    let output = question.attempt()?;
    let said = process::text(&output.stderr);
    if !output.status.success() {
        let errors = said.lines().filter(|line| !line.starts_with(' ') && line.contains("error: "));
        return Err(Error::verbatim(errors.collect::<Vec<_>>().join("\n"), 1));
    }
    let frontend = said.lines().find(|line| line.contains("\"-cc1\""));
    Ok(linked_files(&frontend.and_then(shlex::split).unwrap_or_default()))
}
