//! What the tools say of themselves. Build systems tell GCC and its release from these words.

use super::line::Line;
use super::{BINUTILS_VERSION, GCC_VERSION, Toolset, refusal};
use crate::base::{Result, report};
use crate::commands::driver::questions::print_line;

const RELEASE: &str = concat!("crosskiln ", env!("CARGO_PKG_VERSION"));

/// Meson looks for the foundation's name, NuttX for one line with `gcc`, and both take `clang` for another compiler.
fn nature(tools: &Toolset, model: &str) -> Result<String> {
    let version = tools.llvm()?.version;
    Ok(format!("This is LLVM {version}, with the options and defaults of the Free Software Foundation's {model}."))
}

/// The answer of `as` or `ld` to `--version`.
pub fn binutils_version(tools: &Toolset, title: &str) -> Result<u8> {
    print_line(&format!("GNU {title} ({RELEASE}) {BINUTILS_VERSION}\n{}", nature(tools, "binutils")?))
}

/// Answers a question that needs no runtime. `None` if the command goes on to `cc`.
pub fn of_compiler(tools: &Toolset, name: &str, line: &Line) -> Result<Option<u8>> {
    let triple = &tools.triple;
    for flag in line.flags() {
        let question = flag.strip_prefix('-').filter(|rest| rest.starts_with("-print-")).unwrap_or(flag);
        let answer = match question {
            "--version" => format!("{triple}-{name} ({RELEASE}) {GCC_VERSION}\n{}", nature(tools, "GCC")?),
            "-dumpversion" | "-dumpfullversion" => GCC_VERSION.into(),
            "-dumpmachine" => triple.clone(),
            // Each chip has a sysroot of its own, with one set of libraries.
            "-print-multi-directory" | "-print-multi-os-directory" => ".".into(),
            "-print-multi-lib" => ".;".into(),
            "-print-multiarch" => String::new(),
            "-dumpspecs" => {
                return Err(refusal(flag, "clang has no specs", "`-###` shows the commands that the compiler runs"));
            }
            _ if question == "--target-help" || question.starts_with("--help") => format!(
                "Usage: {triple}-{name} [options] file...\n{}\nSee `docs/reference/gcc.md` in crosskiln's manual.",
                nature(tools, "GCC")?
            ),
            _ => match question.strip_prefix("-print-prog-name=") {
                Some(tool) => {
                    let path = tools.bin.join(format!("{triple}-{tool}"));
                    if path.exists() { path.display().to_string() } else { tool.into() }
                }
                None => continue,
            },
        };
        return print_line(&answer).map(Some);
    }
    if line.has("-v") {
        report::line(&format!("Target: {triple}\nThread model: single\ngcc version {GCC_VERSION} ({RELEASE})"));
        if line.is_only_verbose() {
            return Ok(Some(0));
        }
    }
    if line.has("-print-search-dirs") || line.has("--print-search-dirs") {
        print_line(&format!("install: {}/", tools.llvm()?.resource_dir))?;
    }
    Ok(None)
}
