//! The headers of the Linux kernel, through its own `make headers`. All targets of an architecture share them.

use std::sync::Arc;

use super::{CLANG, Install, Plan, Runtime, Step, Task, Work};
use crate::error::Result;
use crate::source::Project;
use crate::store::{self, Inputs};
use crate::target::Arch;

pub fn headers(runtime: &Runtime) -> Result<Arc<Task>> {
    let arch = match runtime.target.code.arch {
        Arch::Arm => "arm",
        Arch::Aarch64 => "arm64",
        Arch::Riscv32 | Arch::Riscv64 => "riscv",
        Arch::X86_64 | Arch::I386 => "x86",
    };
    // `headers_install` would add only a copy with rsync. The compiler builds a tool for the host.
    let script = format!(
        "make -s -C ../src O=\"$PWD\" ARCH={arch} CC={CLANG} HOSTCC={CLANG} HOSTLDFLAGS=-fuse-ld=lld headers \
         && find usr/include -type f ! -name '*.h' -delete"
    );
    let steps = vec![Step::Shell { script, output: "usr".into() }];
    let plan = Plan { steps, installs: vec![Install::new("usr/include", "usr/include")] };
    let inputs = Inputs::default().with("build options", store::digest_of(&plan));
    let source = runtime.source(Project::Linux, &[], Vec::new())?;
    Ok(Task::new(
        "kernel headers",
        arch.into(),
        inputs,
        Some(source),
        Vec::new(),
        Work::Run { files: Vec::new(), plan },
    ))
}
