//! What Go and Python's setuptools must know of a Linux target, besides its compilers.

use super::Export;
use crate::base::shell_join;
use crate::machine::{Arch, System, Target};

pub const SETUPTOOLS_FILE: &str = "setuptools.cfg";

fn is_plain_linux(target: &Target) -> bool {
    matches!(target.system, System::Glibc | System::Musl) && !target.code.big_endian
}

/// `None` if Go has no such target.
pub fn go_arch(target: &Target) -> Option<&'static str> {
    let arch = match target.code.arch {
        Arch::Aarch64 => "arm64",
        Arch::Arm => "arm",
        Arch::I386 => "386",
        Arch::Riscv64 => "riscv64",
        Arch::X86_64 => "amd64",
        Arch::Riscv32 => return None,
    };
    is_plain_linux(target).then_some(arch)
}

/// The lines for `env.sh`.
pub fn variables(export: &Export) -> Vec<String> {
    let (mut lines, code) = (Vec::new(), &export.target.code);
    if let Some(arch) = go_arch(export.target) {
        lines.push(format!("export GOOS=linux GOARCH={arch} CGO_ENABLED=1"));
    }
    if go_arch(export.target) == Some("arm") {
        // Go's 7 uses VFPv3, its 6 any VFP, and its 5 none.
        let level = if code.has("vfp3") { 7 } else { 5 + u8::from(code.has_hard_float_abi()) };
        lines.push(format!("export GOARM={level}"));
    }
    if is_plain_linux(export.target) {
        // setuptools would name an extension for the host. Every Python loads the plain name.
        let file = shell_join([format!("{}/{SETUPTOOLS_FILE}", export.folder)]);
        lines.push(format!("export DIST_EXTRA_CONFIG={file} SETUPTOOLS_EXT_SUFFIX=.so"));
    }
    lines
}

/// It tags wheels, and keeps the build apart from the host's. `_PYTHON_HOST_PLATFORM` would also change what pip installs.
pub fn setuptools_file(export: &Export) -> Option<String> {
    let code = &export.target.code;
    let machine = match code.arch {
        Arch::Arm if code.has("armv7") => "armv7l",
        Arch::Arm => "armv6l",
        Arch::I386 => "i686",
        other => other.name(),
    };
    let tables =
        format!("[build]\nbuild_base = build/{}\n\n[bdist_wheel]\nplat_name = linux_{machine}\n", export.triple);
    is_plain_linux(export.target).then(|| format!("# Written by crosskiln.\n{tables}"))
}
