//! `cc` for a GPU: OpenCL kernels get their library of built-ins.

mod named;
mod ptx;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::call::Call;
use super::invocation::Invocation;
use super::recipe::Recipe;
use crate::base::{Error, Result};
use crate::clang::{Arg, Compiler};
use crate::engine::{self, Engine, Settings};
use crate::machine::gpu::Gpu;
use crate::runtime::gpu::Supplier;
use crate::runtime::recipe::libclc::SUBNORMAL_HELPERS;
use crate::store::Store;
use named::{LINK_BUILT_INS, Named};

/// A command line for a GPU.
pub struct Request<'a> {
    pub store: &'a Store,
    pub compiler: &'a Compiler,
    pub settings: Settings,
    pub recipe: &'a Recipe,
    pub gpu: &'a Gpu,
    pub args: &'a [Arg],
}

impl Request<'_> {
    pub fn serve(&self, mut call: Call) -> Result<u8> {
        let Self { store, compiler, gpu, args, .. } = *self;
        let invocation = Invocation::new(args, false);
        if gpu.spelt.starts_with("clspv") {
            call.after.push(format!("--target={}", gpu.triple.for_clang()).into());
        }
        // A driver links SPIR and SPIR-V with its own built-ins.
        if args.iter().any(is_opencl) && !gpu.spelt.starts_with("spir") {
            let named = named::libraries(compiler, gpu, args, &call)?;
            // Without this flag, clang looks for ROCm.
            call.before.push("-nogpulib".into());
            // Among our own words, so that clang does not call it unused when it runs no assembler.
            for flag in args.iter().filter_map(Arg::flag).filter(|flag| flag.starts_with("--cuda-path=")) {
                call.move_first(flag.as_ref());
            }
            if let Named::Vendors(vendors) = named
                && !invocation.has_any(&["-nostdlib", "-nodefaultlibs"])
            {
                self.add_library(&mut call, &invocation, &vendors)?;
            }
        }
        let names_version = args.iter().flat_map(Arg::words).any(|word| word.contains("+ptx"));
        if let Some(device) = gpu.device.as_ref().filter(|_| gpu.triple.is_ptx() && !names_version)
            && invocation.does_work()
        {
            call.before.extend(ptx::version(store, compiler, gpu, device)?.map(Into::into));
        }
        if ptx::is_finished_by(gpu, &invocation) {
            return ptx::compile_and_check(&call, args, &invocation);
        }
        store.keep_through_exec();
        Err(call.exec())
    }

    fn add_library(&self, call: &mut Call, invocation: &Invocation, vendors: &[PathBuf]) -> Result<()> {
        let Self { store, compiler, recipe, gpu, args, .. } = *self;
        let (sources, options) = recipe.for_gpu(store, compiler, self.settings.offline)?;
        let supplier = Supplier::new(store, compiler, &sources, options, self.settings.offline)?;
        let libraries = supplier.libraries(gpu)?;
        let [library] = &libraries[..] else {
            return Err(Error::bad_input(format!("`{}` has a library for each device", gpu.spelt))
                .hint("name one, such as `-mcpu=cedar`"));
        };
        let job = supplier.job(library, &recipe.gpu_library_flags(), !vendors.is_empty())?;
        if job.task().is_some_and(|task| engine::find(store, task).is_none()) {
            // Clang's own header serves a compile that makes no code, and so that costs no build.
            if invocation.has_any(&["-E", "-fsyntax-only", "-M", "-MM"]) && compiler.major >= 22 {
                return Ok(());
            }
            call.check_arguments(compiler, args, invocation)?;
        }
        let engine = Engine::new(store, compiler, self.settings.clone());
        let products = job.run(&engine)?;

        if let Some(module) = supplier.version_module(&engine, library, self.has_code_object_version_4())? {
            call.after.extend(link("-mlink-bitcode-file", &module));
        }
        let [with_subnormals, without] = SUBNORMAL_HELPERS;
        let helper = if invocation.has_any(&["-cl-denorms-are-zero"]) { without } else { with_subnormals };
        let names = [library.file_name(), format!("{helper}.bc")];
        // Each library gives only what the kernel and the earlier ones call.
        for file in names.iter().filter_map(|name| products.bitcode(name)).chain(vendors) {
            call.after.extend(link(LINK_BUILT_INS, file));
        }
        // The triples may differ in the vendor, which changes nothing.
        call.before.push("-Wno-linker-warnings".into());
        for folder in supplier.include_folders(library, &job) {
            call.after.extend(["-isystem".into(), folder.into()]);
        }
        if let Some(header) = supplier.own_declarations(&engine, library, &products)? {
            call.before.extend(["-cl-no-stdinc".into(), "-include".into(), header.into()]);
        }
        Ok(())
    }

    /// Only a flag can choose version 4, since every supported clang defaults to a later one.
    fn has_code_object_version_4(&self) -> bool {
        let mut flags =
            self.args.iter().filter_map(Arg::flag).map(str::to_owned).chain(named::frontend_words(self.args));
        flags.rfind(|flag| flag.starts_with("-mcode-object-version=")).is_some_and(|flag| flag.ends_with("=4"))
    }
}

fn is_opencl(arg: &Arg) -> bool {
    match arg {
        Arg::Input(file) => file.ends_with(".cl") || file.ends_with(".clcpp"),
        Arg::Pair(..) => false,
        Arg::Flag(flag) => ["-xcl", "-xclcpp"].contains(&flag.as_str()),
    }
}

fn link(option: &str, file: &Path) -> [OsString; 4] {
    ["-Xclang".into(), option.into(), "-Xclang".into(), file.into()]
}
