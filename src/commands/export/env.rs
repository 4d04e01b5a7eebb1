//! `env.sh`, for make, autotools and SCons.

use super::Export;
use crate::base::{host, shell_join};

#[rustfmt::skip]
const TOOLS: [(&str, &str); 15] = [
    ("CC", "cc"), ("CXX", "c++"), ("AR", "ar"), ("RANLIB", "ranlib"), ("LD", "ld"), ("NM", "nm"), ("OBJCOPY", "objcopy"),
    ("OBJDUMP", "objdump"), ("READELF", "readelf"), ("SIZE", "size"), ("STRIP", "strip"), ("PKG_CONFIG", "pkg-config"),
    // The emulator: for any use, for Automake's tests, and for zlib's and those like it.
    ("EMULATOR", "run"), ("LOG_COMPILER", "run"), ("QEMU_RUN", "run"),
];

/// The tools go by name and not by path, since makefiles split a path at its spaces.
pub fn file(export: &Export) -> String {
    let mut lines = vec![
        "# Written by crosskiln. Read it into a shell with `. FILE`.".to_owned(),
        format!("export PATH={}:\"$PATH\"", shell_join([format!("{}/bin", export.folder)])),
    ];
    lines.extend(TOOLS.map(|(variable, tool)| format!("export {variable}={}", export.tool_name(tool))));
    let (cc, triple) = (export.tool_name("cc"), &export.triple);
    let search_paths = host::SEARCH_PATHS.join(" ");
    lines.extend([
        format!("export CPP='{cc} -E'"),
        format!("export CROSS_COMPILE={triple}- CHOST={triple} CONFIGURE_FLAGS=--host={triple}"),
        format!("unset {search_paths} PKG_CONFIG_PATH PKG_CONFIG_LIBDIR PKG_CONFIG_SYSROOT_DIR LDSHARED LDCXXSHARED"),
    ]);
    lines.join("\n") + "\n"
}
