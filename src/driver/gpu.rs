//! `cc` for a GPU: OpenCL kernels get their library of built-ins.

use super::call::Call;
use super::invocation::Invocation;
use super::options::Recipe;
use crate::compiler::Compiler;
use crate::compiler::args::Arg;
use crate::engine::{self, Engine, Settings};
use crate::error::{Error, Result};
use crate::gpu::Supplier;
use crate::process;
use crate::recipe::libclc::SUBNORMAL_HELPERS;
use crate::store::{Inputs, Store};
use crate::target::gpu::Gpu;

/// Clang's default, PTX 4.2, is too old for most devices. The first of these that suits is used.
const PTX_VERSIONS: [u32; 9] = [70, 71, 74, 78, 80, 86, 87, 88, 90];

pub fn run(
    store: &Store,
    compiler: &Compiler,
    recipe: &Recipe,
    gpu: &Gpu,
    args: &[Arg],
    mut call: Call,
    settings: Settings,
) -> Result<u8> {
    let invocation = Invocation::new(args, false);
    let is_opencl = |arg: &Arg| match arg {
        Arg::Input(file) => file.ends_with(".cl") || file.ends_with(".clcpp"),
        Arg::Pair(..) => false,
        Arg::Flag(flag) => ["-xcl", "-xclcpp"].contains(&flag.as_str()),
    };
    if gpu.spelt.starts_with("clspv") {
        call.after.push(format!("--target={}", gpu.triple.for_clang()).into());
    }
    // A driver links SPIR and SPIR-V with its own built-ins.
    if !args.iter().any(is_opencl) || gpu.spelt.starts_with("spir") {
        return Err(call.exec());
    }
    // Or clang looks for ROCm.
    call.before.push("-nogpulib".into());
    let has_word = |start: &str| args.iter().flat_map(Arg::words).any(|word| word.contains(start));
    if has_word("-mlink-builtin-bitcode") || invocation.has_any(&["-nostdlib", "-nodefaultlibs"]) {
        return Err(call.exec());
    }

    let (sources, runtime_subnormal) = recipe.for_gpu(store, compiler, settings.offline)?;
    let supplier = Supplier::new(store, compiler, &sources, runtime_subnormal, settings.offline)?;
    let libraries = supplier.libraries(gpu)?;
    let [library] = &libraries[..] else {
        return Err(Error::bad_input(format!("`{}` has a library for each device", gpu.spelt))
            .hint("name one, such as `-mcpu=cedar`"));
    };
    if let Some(device) = gpu.device.as_ref().filter(|_| gpu.triple.is_ptx() && !has_word("+ptx")) {
        call.before.extend(ptx_version(store, compiler, gpu, device)?.map(Into::into));
    }
    let job = supplier.job(library, &recipe.gpu_library_flags())?;
    if job.task().is_some_and(|task| engine::find(store, task).is_none()) {
        // Clang's own header serves a compile that makes no code, and so that costs no build.
        if invocation.has_any(&["-E", "-fsyntax-only", "-M", "-MM"]) && compiler.major >= 22 {
            return Err(call.exec());
        }
        call.check_arguments(compiler, args, &invocation)?;
    }
    let products = job.run(&Engine::new(store, compiler, settings))?;
    store.keep_through_exec();
    let [with_subnormals, without] = SUBNORMAL_HELPERS;
    let helper = if invocation.has_any(&["-cl-denorms-are-zero"]) { without } else { with_subnormals };
    for file in [library.file_name(), format!("{helper}.bc")].iter().filter_map(|name| products.bitcode(name)) {
        call.after.extend(["-Xclang".into(), "-mlink-builtin-bitcode".into(), "-Xclang".into(), file.into()]);
    }
    // The triples may differ in the vendor, which changes nothing.
    call.before.push("-Wno-linker-warnings".into());
    for folder in supplier.include_folders(library, &job) {
        call.after.extend(["-isystem".into(), folder.into()]);
    }
    Err(call.exec())
}

fn ptx_version(store: &Store, compiler: &Compiler, gpu: &Gpu, device: &str) -> Result<Option<String>> {
    store.memo(&Inputs::default().with("compiler", &compiler.identity).with("least PTX version for", device), || {
        for flag in PTX_VERSIONS.map(|version| format!("--cuda-feature=+ptx{version}")) {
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
