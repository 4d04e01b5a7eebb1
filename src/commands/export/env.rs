//! `env.sh`, for make, autotools, SCons, Go and setuptools.

use super::{Export, languages};
use crate::base::{host, shell_join};
use crate::machine::System;

const AUTOCONF_FILE: &str = "crosskiln.site";

#[rustfmt::skip]
const TOOLS: [(&str, &str); 15] = [
    ("CC", "cc"), ("CXX", "c++"), ("AR", "ar"), ("RANLIB", "ranlib"), ("LD", "ld"), ("NM", "nm"), ("OBJCOPY", "objcopy"),
    ("OBJDUMP", "objdump"), ("READELF", "readelf"), ("SIZE", "size"), ("STRIP", "strip"), ("PKG_CONFIG", "pkg-config"),
    // The emulator: for any use, for Automake's tests, and for zlib's and those like it.
    ("EMULATOR", "run"), ("LOG_COMPILER", "run"), ("QEMU_RUN", "run"),
];
const FOR_WINDOWS: [(&str, &str); 3] = [("RC", "windres"), ("WINDRES", "windres"), ("DLLTOOL", "dlltool")];

/// The tools go by name and not by path, since makefiles split a path at its spaces.
pub fn file(export: &Export) -> String {
    let mut lines = vec![
        "# Written by crosskiln. Read it into a shell with `. FILE`.".to_owned(),
        format!("export PATH={}:\"$PATH\"", shell_join([format!("{}/bin", export.folder)])),
    ];
    let for_windows = FOR_WINDOWS.into_iter().filter(|_| export.target.system == System::Windows);
    lines.extend(
        TOOLS
            .into_iter()
            .chain(for_windows)
            .map(|(variable, tool)| format!("export {variable}={}", export.tool_name(tool))),
    );
    let (cc, triple, host) = (export.tool_name("cc"), &export.triple, autoconf_host(export));
    let search_paths = host::SEARCH_PATHS.join(" ");
    lines.extend([
        format!("export CPP='{cc} -E'"),
        format!("export CROSS_COMPILE={triple}- CHOST={host} CONFIGURE_FLAGS=--host={host}"),
        format!("export TARGET_PREFIX={}", shell_join([export.prefix()])),
        // A site file of the user's own stays.
        format!(
            "case ${{CONFIG_SITE-}} in '' | */{AUTOCONF_FILE}) export CONFIG_SITE={} ;; esac",
            shell_join([format!("{}/{AUTOCONF_FILE}", export.folder)])
        ),
        format!("unset {search_paths} PKG_CONFIG_PATH PKG_CONFIG_LIBDIR PKG_CONFIG_SYSROOT_DIR LDSHARED LDCXXSHARED"),
    ]);
    lines.extend(languages::variables(export));
    lines.join("\n") + "\n"
}

/// Autoconf and libtool know Windows only as `mingw32`.
fn autoconf_host(export: &Export) -> String {
    match export.target.system {
        System::Windows => (export.target.platform().gnu_triple)(&export.target.code),
        _ => export.triple.clone(),
    }
}

pub fn further_files(export: &Export) -> Vec<(&'static str, String)> {
    let for_autoconf = format!(
        "# Written by crosskiln. `configure` reads it.\n\
         if test \"$prefix\" = NONE && test \"$host_alias\" = {}; then prefix={}; fi\n",
        autoconf_host(export),
        shell_join([export.prefix()])
    );
    let for_setuptools = languages::setuptools_file(export).map(|text| (languages::SETUPTOOLS_FILE, text));
    [(AUTOCONF_FILE, for_autoconf)].into_iter().chain(for_setuptools).collect()
}
