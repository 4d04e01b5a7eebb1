//! Resource scripts for Windows, which `llvm-windres` compiles: those among `cc`'s inputs, and those of an export's `windres`.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Output};

use encoding_rs::{Encoding, UTF_8};
use tempfile::TempDir;

use super::Request;
use super::call::Call;
use super::supply::Supplied;
use crate::base::{Error, Result, bounded, fixed_regex, host, process, tree};
use crate::clang::{Arg, args};

/// The word after `crosskiln` in the exported script.
pub const COMMAND: &str = "exported-windres";

impl Request<'_> {
    /// Puts an object in the place of each `.rc` file. The objects last as long as the folder.
    pub(super) fn compile_resources(&self, call: &mut Call, supplied: &Supplied) -> Result<Option<TempDir>> {
        if self.invocation.resource_scripts().next().is_none() {
            return Ok(None);
        }
        let folder = tempfile::tempdir()?;
        for (number, script) in self.invocation.resource_scripts().enumerate() {
            let object = folder.path().join(format!("{number}-{}.o", tree::name(script)));
            self.compile_resource(script, &object, supplied)?;
            if !call.replace_input(script, &object) {
                return Err(Error::bad_input(format!("`{}` is named in a file of options", script.display()))
                    .hint("name it on the command line"));
            }
        }
        Ok(Some(folder))
    }

    /// For `-c`. Returns whether the command had a `.rc` file.
    pub(super) fn compile_only_resources(&self, supplied: &Supplied) -> Result<bool> {
        let Some(script) = self.invocation.resource_scripts().next() else { return Ok(false) };
        if !self.invocation.has_any(&["-c"]) || self.args.iter().filter(|arg| matches!(arg, Arg::Input(_))).count() > 1
        {
            return Err(Error::bad_input("a `.rc` file is for a link, or the only input of `-c`")
                .hint("give it a command of its own"));
        }
        let here = Path::new(&tree::name(script)).with_extension("o");
        self.compile_resource(script, self.invocation.output().unwrap_or(&here), supplied).map(|()| true)
    }

    fn compile_resource(&self, script: &Path, object: &Path, supplied: &Supplied) -> Result<()> {
        let mut windres = process::clean(self.compiler.tool("llvm-windres")?);
        windres.args(target_options(supplied.runtime.target.triple(), &supplied.sysroot));
        for (_, folder) in args::search_folders(self.args).filter(|(option, _)| *option != "-L") {
            windres.args(["-I", folder]);
        }
        let mut args = Vec::new();
        let is_macro =
            |words: &Vec<String>| words.first().is_some_and(|word| word.starts_with("-D") || word.starts_with("-U"));
        args.extend(
            self.args.iter().map(Arg::words).filter(is_macro).flatten().map(|word| for_preprocessor(&word).into()),
        );
        args.extend(["-i".into(), script.into(), "-O".into(), "coff".into(), "-o".into(), object.into()]);
        let output = compile(windres, args)?;
        match output.status.success() {
            true => Ok(()),
            false => Err(Error::verbatim(process::text(&output.stderr), host::exit_code(output.status))),
        }
    }
}

/// What `llvm-windres` needs for a target.
pub fn target_options(triple: &str, sysroot: &Path) -> [String; 2] {
    [format!("--target={triple}"), for_preprocessor(&format!("--sysroot={}", sysroot.display()))]
}

/// windres takes backslashes and quotes out of such a word, as a shell would.
pub fn for_preprocessor(word: &str) -> String {
    format!("--preprocessor-arg={}", word.replace('\\', r"\\").replace('"', "\\\""))
}

/// `args` are the path of `llvm-windres`, and its arguments.
pub fn run_exported(args: &[OsString]) -> Result<u8> {
    let (program, args) = args
        .split_first()
        .ok_or_else(|| Error::bad_input(format!("`{COMMAND}` is only for the tools that `export` writes")))?;
    let mut windres = Command::new(program);
    windres.stdin(std::process::Stdio::inherit()).stdout(std::io::stdout()).stderr(std::io::stderr());
    Ok(host::exit_code(compile(windres, args.to_vec())?.status))
}

/// `llvm-windres` heeds neither a byte-order mark for UTF-16 nor `#pragma code_page`, so it gets the script as UTF-8.
fn compile(mut windres: Command, mut args: Vec<OsString>) -> Result<Output> {
    let is_code_page =
        |arg: &OsString| ["-c", "--codepage"].iter().any(|start| arg.to_string_lossy().starts_with(start));
    if args.iter().any(is_code_page) {
        return process::however_it_ends(windres.args(args));
    }
    let folder = tempfile::tempdir()?;
    for arg in &mut args {
        let word = arg.to_string_lossy().into_owned();
        let option = ["--input=", "-i"].into_iter().find(|option| word.starts_with(option)).unwrap_or_default();
        let script = Path::new(word.strip_prefix(option).unwrap_or(&word));
        if is_script(script)
            && script.is_file()
            && let Some(text) = recoded(script)?
        {
            let copy = folder.path().join(tree::name(script));
            tree::write(&copy, text)?;
            windres.arg("-I").arg(std::path::absolute(script)?.with_file_name(""));
            *arg = OsString::from_iter([option.as_ref(), copy.as_os_str()]);
        }
    }
    process::however_it_ends(windres.arg("--codepage=65001").args(args))
}

pub fn is_script(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("rc"))
}

/// The script's text, unless its bytes are that already.
fn recoded(script: &Path) -> Result<Option<String>> {
    let bytes = bounded::read(script, "a resource script", 64)?;
    let pragma = fixed_regex::bytes(r"(?m-u)^\s*#\s*pragma\s+code_page\s*\(\s*(\d+)").captures(&bytes);
    let stated = pragma.and_then(|parts| codepage::to_encoding(process::text(parts.get(1)?.as_bytes()).parse().ok()?));
    let (text, _, is_malformed) = Encoding::decode(stated.unwrap_or(UTF_8), &bytes);
    if is_malformed {
        return Err(Error::bad_input(format!("`{}` is not text in the encoding that it states", script.display()))
            .hint("save it as UTF-8, or name its encoding with `#pragma code_page`"));
    }
    Ok((text.as_bytes() != bytes).then(|| text.into_owned()))
}
