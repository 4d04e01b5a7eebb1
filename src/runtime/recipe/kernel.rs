//! The headers of the Linux kernel, through its own `make headers`. All targets of an architecture share them.

use std::sync::Arc;

use crate::base::Result;
use crate::engine::{Action, CLANG, Install, Plan, Task, Work};
use crate::machine::Arch;
use crate::runtime::Runtime;
use crate::source::Project;
use crate::store::Inputs;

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
    let installs = vec![Install::new("usr/include", "usr/include")];
    let work = Work::Run { files: Vec::new(), plan: Plan { actions: vec![Action::opaque(script, "usr")], installs } };
    let source = runtime.source(Project::Linux, &[], Vec::new())?;
    Ok(Arc::new(Task::new("kernel headers", arch.into(), Inputs::default(), Some(source), Vec::new(), work)))
}
