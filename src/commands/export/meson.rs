//! `cross.ini`.

use super::Export;
use super::editors::Editors;
use crate::base::{Error, Result};
use crate::machine::{Arch, System};
use crate::runtime::Runtime;

#[rustfmt::skip]
const BINARIES: [(&str, &str); 11] = [
    ("c", "cc"), ("cpp", "c++"), ("ar", "ar"), ("ranlib", "ranlib"), ("nm", "nm"), ("objcopy", "objcopy"), ("readelf", "readelf"),
    ("strip", "strip"), ("exe_wrapper", "run"),
    // Meson 1.3 changed the name.
    ("pkgconfig", "pkg-config"), ("pkg-config", "pkg-config"),
];

pub fn file(export: &Export, runtime: &Runtime) -> Result<String> {
    let code = &export.target.code;
    let binary = |(key, tool)| match export.tool_name(tool) {
        name if ["cc", "c++"].contains(&tool) => format!("{key} = [bin / '{name}'] + for_editors\n"),
        name => format!("{key} = bin / '{name}'\n"),
    };
    let for_windows = ["windres", "dlltool"].into_iter().filter(|_| export.target.system == System::Windows);
    let binaries = String::from_iter(BINARIES.into_iter().chain(for_windows.map(|tool| (tool, tool))).map(binary));
    let for_editors = Editors::new(export, runtime)?.for_command_line();
    let for_editors = for_editors.iter().map(|flag| quote(flag)).collect::<Result<Vec<_>>>().unwrap_or_default();
    let family = if code.arch == Arch::I386 { "x86" } else { code.arch.name() };
    Ok(format!(
        "# Written by crosskiln. Use it with `meson setup --cross-file FILE`.\n\
         [constants]\nbin = {}\n\
         # For the readers of `compile_commands.json`. The compilers ignore these flags.\n\
         for_editors = [{}]\n\n[binaries]\n{binaries}\n[properties]\nneeds_exe_wrapper = true\n\n\
         [built-in options]\nprefix = {}\n\n\
         [host_machine]\nsystem = '{}'\ncpu_family = '{family}'\ncpu = '{}'\nendian = '{}'\n",
        quote(&format!("{}/bin", export.folder))?,
        for_editors.join(", "),
        quote(&export.prefix())?,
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
