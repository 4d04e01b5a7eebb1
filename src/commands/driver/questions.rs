//! The questions that build systems ask a compiler, where clang's own answer would name the host's tools or files.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::call::{Call, Stderr};
use crate::base::{Result, host, process};
use crate::clang::Compiler;
use crate::machine::Target;
use crate::runtime::{Linker, gnu_ld_name};

/// The GNU binary tools that LLVM has as `llvm-NAME`.
#[rustfmt::skip]
const BINARY_TOOLS: [&str; 11] =
    ["addr2line", "ar", "dwp", "nm", "objcopy", "objdump", "ranlib", "readelf", "size", "strings", "strip"];

/// The answer to `-print-prog-name`, unless clang's own is right. Like GCC's, it is a bare name if there is no such tool.
pub fn program(compiler: &Compiler, target: &Target, linker: Linker, name: &str) -> Option<String> {
    let prefix = (target.platform().gnu_triple)(&target.code);
    let on_path = |name: String| which::which(&name).map_or(name, |path| path.display().to_string());
    let of_llvm = |tool: &str| compiler.tool(tool).map_or(tool.into(), |path| path.display().to_string());
    Some(match (name.strip_prefix("gcc-").unwrap_or(name), linker) {
        ("ld", Linker::Lld) => of_llvm("ld.lld"),
        ("ld", Linker::Eld) => compiler.tool("ld.eld").map_or(on_path("ld.eld".into()), |_| of_llvm("ld.eld")),
        ("ld" | "ld.bfd", _) => on_path(gnu_ld_name(target)),
        ("c++filt", _) => of_llvm("llvm-cxxfilt"),
        ("as" | "ld.gold" | "gcov" | "gprof", _) => on_path(format!("{prefix}-{name}")),
        (tool, _) if BINARY_TOOLS.contains(&tool) => of_llvm(&format!("llvm-{tool}")),
        _ => return None,
    })
}

/// Answers `-print-search-dirs` and `-print-file-name`. Clang leaves out the `folders` that we give the linker with
/// `-L`, and may name folders of the host.
pub fn about_files(call: &Call, query: &str, folders: &[PathBuf], is_hosts: impl Fn(&Path) -> bool) -> Result<u8> {
    let output = call.output(Stderr::Shown)?;
    let said = process::text(&output.stdout);
    let answer = match query.strip_prefix("file-name=") {
        _ if !output.status.success() => said,
        Some(name) => {
            let by_clang = Some(PathBuf::from(said.trim_end_matches('\n')));
            let by_clang = by_clang.filter(|path| path != Path::new(name) && !path.parent().is_some_and(&is_hosts));
            let in_folders = |name: &str| folders.iter().map(|folder| folder.join(name)).find(|path| path.exists());
            let builtins = || in_folders("libclang_rt.builtins.a").filter(|_| name == "libgcc.a");
            format!("{}\n", by_clang.or_else(|| in_folders(name)).or_else(builtins).unwrap_or(name.into()).display())
        }
        None => {
            let with_ours = |line: &str| {
                let Some(listed) = line.strip_prefix("libraries: =") else { return format!("{line}\n") };
                let is_kept = |folder: &&Path| !is_hosts(folder) && !folders.iter().any(|own| own == folder);
                let theirs = listed.split(':').map(Path::new).filter(is_kept);
                let all = folders.iter().map(PathBuf::as_path).chain(theirs).map(|folder| folder.display().to_string());
                format!("libraries: ={}\n", Vec::from_iter(all).join(":"))
            };
            said.lines().map(with_ours).collect()
        }
    };
    std::io::stdout().write_all(answer.as_bytes())?;
    Ok(host::exit_code(output.status))
}

pub fn print_line(text: &str) -> Result<u8> {
    writeln!(std::io::stdout(), "{text}")?;
    Ok(0)
}
