//! `cross.ini`.

use super::Export;
use crate::base::{Error, Result};
use crate::machine::Arch;

#[rustfmt::skip]
const BINARIES: [(&str, &str); 11] = [
    ("c", "cc"), ("cpp", "c++"), ("ar", "ar"), ("ranlib", "ranlib"), ("nm", "nm"), ("objcopy", "objcopy"), ("readelf", "readelf"),
    ("strip", "strip"), ("exe_wrapper", "run"),
    // Meson 1.3 changed the name.
    ("pkgconfig", "pkg-config"), ("pkg-config", "pkg-config"),
];

pub fn file(export: &Export) -> Result<String> {
    let code = &export.target.code;
    let binaries = BINARIES.map(|(key, tool)| format!("{key} = bin / '{}'\n", export.tool_name(tool))).concat();
    let family = if code.arch == Arch::I386 { "x86" } else { code.arch.name() };
    Ok(format!(
        "# Written by crosskiln. Use it with `meson setup --cross-file FILE`.\n\
         [constants]\nbin = {}\n\n[binaries]\n{binaries}\n[properties]\nneeds_exe_wrapper = true\n\n\
         [host_machine]\nsystem = '{}'\ncpu_family = '{family}'\ncpu = '{}'\nendian = '{}'\n",
        quote(&format!("{}/bin", export.folder))?,
        export.target.platform().meson_name,
        export.target.cpu(),
        if code.big_endian { "big" } else { "little" },
    ))
}

/// A machine file has no escapes, only two kinds of quotes.
fn quote(text: &str) -> Result<String> {
    const LONG_QUOTE: &str = "'''";
    const EXPANDED: [&str; 2] = ["@DIRNAME@", "@GLOBAL_SOURCE_ROOT@"];
    match text {
        _ if text.contains(LONG_QUOTE) || text.contains('\\') || EXPANDED.iter().any(|word| text.contains(word)) => {
            Err(Error::bad_input(format!("Meson cannot name the folder `{text}`")).hint("choose another with `--out`"))
        }
        _ if text.contains('\'') => Ok(format!("{LONG_QUOTE}{text}{LONG_QUOTE}")),
        _ => Ok(format!("'{text}'")),
    }
}
