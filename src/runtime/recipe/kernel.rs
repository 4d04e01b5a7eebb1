//! The headers of the Linux kernel, through its own `make headers`. All targets of an architecture share them.

use std::sync::Arc;

use crate::base::Result;
use crate::engine::{Action, CLANG, Install, Plan, Task, WORK, Work};
use crate::machine::Arch;
use crate::runtime::Runtime;
use crate::source::Project;
use crate::store::Inputs;

pub const INCLUDE: &str = "usr/include";
const NAME: &str = "kernel";

/// The folders that hold all of the pinned release's headers.
#[rustfmt::skip]
const FOLDERS: [&str; 12] =
    ["asm", "asm-generic", "drm", "linux", "misc", "mtd", "rdma", "regulator", "scsi", "sound", "video", "xen"];

/// For a component whose configuration does without the kernel's headers, and whose compiles have `dependency`.
pub(super) fn search_flag(headers: Option<&Arc<Task>>) -> Option<String> {
    headers.map(|_| format!("-idirafter{WORK}/{NAME}/{INCLUDE}"))
}

pub(super) fn dependency(headers: Option<Arc<Task>>) -> Option<(&'static str, Arc<Task>)> {
    headers.map(|headers| (NAME, headers))
}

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
    let installs = vec![Install::new(INCLUDE, INCLUDE)];
    let work = Work::Run { files: Vec::new(), plan: Plan { actions: vec![Action::opaque(script, "usr")], installs } };
    let source = runtime.source(Project::Linux, &[], Vec::new())?;
    let trap = source.view.is_unpatched_pin().then(|| {
        let work = Work::Trap(FOLDERS.map(|folder| format!("{INCLUDE}/{folder}")).into());
        Arc::new(Task::new("trap for kernel headers", String::new(), Inputs::default(), None, Vec::new(), work))
    });
    let task = Task::new("kernel headers", arch.into(), Inputs::default(), Some(source), Vec::new(), work);
    Ok(Arc::new(Task { trap, ..task }))
}
