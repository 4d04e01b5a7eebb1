//! The exported pkg-config, which sees only the target's packages.
//!
//! A `.pc` file in a sysroot names folders as the target sees them, and one in a prefix as the host does.
//! `PKG_CONFIG_SYSROOT_DIR` treats all alike, so it gets a mark, and each marked folder is then looked at by itself.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Export;
use crate::base::{Error, Result, fixed_regex, host, process, shell_join, words};
use crate::commands::driver::exported;
use crate::commands::prefix;
use crate::runtime::sysroot;

/// The word after `crosskiln` in the exported script.
pub const COMMAND: &str = "exported-pkg-config";
const MARK: &str = "/crosskiln-sysroot-mark";

/// The script's lines. It also searches `TARGET_PKG_CONFIG_PATH`.
pub(super) fn script(export: &Export, crosskiln: &str) -> String {
    let (installed, own) = (PathBuf::from(export.prefix()), PathBuf::from(export.own_sysroot()));
    let below = || prefix::LIBRARIES.into_iter().chain(["share"]);
    let in_root = |root: PathBuf| below().map(move |name| root.join(name).join("pkgconfig"));
    let mut folders = Vec::from_iter([installed, own.join("usr"), own].into_iter().flat_map(in_root));
    if let Some(existing) = &export.existing {
        let libraries = sysroot::library_folders(&existing.root, &export.target.code).into_iter();
        let own = libraries.chain([existing.root.join("usr/share")]).map(|folder| folder.join("pkgconfig"));
        folders.extend(own.filter(|folder| existing.holds(folder) || !host::is_system_folder(folder)));
    }
    let has_host_paths = export.existing.as_ref().is_some_and(|existing| existing.has_host_paths());
    let root = if has_host_paths { "/".into() } else { export.sysroot() };
    format!(
        "export PKG_CONFIG_PATH=\"${{TARGET_PKG_CONFIG_PATH-}}\" PKG_CONFIG_LIBDIR={}\nexec {} \"$@\"",
        shell_join([words(folders.iter().map(|folder| folder.to_string_lossy())).join(":")]),
        shell_join([crosskiln, COMMAND, &export.folder, &root])
    )
}

/// `args` are the export's folder, the root of the C library, and pkg-config's own.
pub fn run(args: &[OsString]) -> Result<u8> {
    let [export, root, args @ ..] = args else {
        return Err(Error::bad_input(format!("`{COMMAND}` is only for the tools that `export` writes")));
    };
    let mut command = Command::new(host::PKG_CONFIG.find()?);
    command.args(args).env("PKG_CONFIG_SYSROOT_DIR", MARK).stderr(Stdio::inherit());
    let output = process::however_it_ends(&mut command)?;
    let is_variable = args.iter().any(|arg| arg.as_encoded_bytes().starts_with(b"--variable"));
    // In flags a backslash keeps a letter from the shell.
    let marked = fixed_regex::bytes(match is_variable {
        true => r"(?-u)(?:/crosskiln-sysroot-mark)+(.*)",
        false => r"(?-u)(?:/crosskiln-sysroot-mark)+((?:\\.|[^\s\\])*)",
    });
    let text = marked.replace_all(&output.stdout, |found: &regex::bytes::Captures| {
        let written = found.get(1).map_or(&[][..], |folder| folder.as_bytes());
        let plain = fixed_regex::bytes(r"(?-u)\\(.)").replace_all(written, b"$1");
        let root = root_of(Path::new(&host::os_string(&plain)), Path::new(export), Path::new(root));
        let root = root.as_os_str().as_encoded_bytes();
        let special = fixed_regex::bytes(r"(?-u)[^\w/.,+@=~\x80-\xff-]");
        [&*if is_variable { root.into() } else { special.replace_all(root, br"\$0") }, written].concat()
    });
    // A closed output is the reader's choice.
    let _ = std::io::stdout().write_all(&text);
    Ok(host::exit_code(output.status))
}

/// What goes before a folder of a `.pc` file.
fn root_of(folder: &Path, export: &Path, root: &Path) -> PathBuf {
    let (own, inside) = (export.join(exported::FOLDER), folder.strip_prefix("/").unwrap_or(folder));
    let is_targets = || root.join(inside).exists() || host::is_system_folder(folder) || !folder.exists();
    match () {
        _ if folder.starts_with(export) => PathBuf::new(),
        _ if own.join(inside).exists() && (own == root || !root.join(inside).exists()) => own,
        _ if !folder.starts_with(root) && is_targets() => root.to_owned(),
        _ => PathBuf::new(),
    }
}
