//! A launcher, such as distcc or sccache, may hand a compile to another compiler than ours. No key records the
//! launcher, so what it returns is checked before it is kept.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output};

use memchr::memmem;
use object::{Object, ObjectSection, SectionKind};

use crate::base::{Error, Result, process, words};
use crate::machine::inspect::BITCODE_MAGIC;

/// Has the compiler's version, and code that optimisers differ on.
const PROBE: &str = "extern const char version[];\nconst char version[] = __VERSION__;\n\
                     unsigned mix(const unsigned *p, int n) { unsigned s = 0; while (n--) s = s * 31 + *p++ / 7; return s; }\n";
/// The section in which a compiler names itself.
const SIGNATURES: &str = ".comment";
const IN_CLANGS_SIGNATURE: &str = "clang version";

/// The launcher as a command that works in any folder.
pub fn find(words: &[String]) -> Result<Vec<String>> {
    let Some((name, args)) = words.split_first() else { return Ok(Vec::new()) };
    let program = which::which(name).map_err(|_| {
        Error::bad_input(format!("there is no launcher `{name}`")).hint("install it, or build without a launcher")
    })?;
    Ok([&[std::path::absolute(program)?.to_string_lossy().into_owned()], args].concat())
}

/// The words of a compile that say which compiler it is. An object for a GPU takes the vendor's tools, so such a
/// compiler is tried for its default target.
pub fn compiler_of(command: &[String]) -> Vec<String> {
    let program = command.iter().take(1).chain(command.iter().skip(1).take_while(|word| !word.starts_with(['-', '@'])));
    let is_for_gpu = command.iter().any(|word| word == "-nogpulib");
    words(program.chain(command.iter().filter(|word| !is_for_gpu && word.starts_with("--target="))))
}

/// A launcher that has compiled a small file exactly as the compiler does by itself.
#[derive(Clone)]
pub struct Checked {
    launcher: String,
    signature: Option<String>,
}

impl Checked {
    /// If either compile fails, nothing is concluded: the real compiles then give the better message.
    pub fn new(launcher: &[String], compiler: &[String], run: impl Fn(&mut Command) -> Result<Output>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        fs_err::write(folder.path().join("probe.c"), PROBE)?;
        let compile = |start: &[String], output: &str| -> Result<_> {
            let Some((program, args)) = start.split_first() else { return Ok(None) };
            let mut command = process::clean(program);
            command.args(args).args(["-O2", "-c", "probe.c", "-o", output]).current_dir(&folder);
            process::pass_launcher_settings(&mut command);
            let outcome = process::as_answer(program.as_ref(), run(&mut command)?)?;
            let object = || std::fs::read(folder.path().join(output)).unwrap_or_default();
            Ok(outcome.status.success().then(|| sections(&object())))
        };
        let (ours, theirs) = (compile(compiler, "ours.o")?, compile(&[launcher, compiler].concat(), "theirs.o")?);
        let checked = Self {
            launcher: process::shell_join(launcher),
            signature: ours.as_ref().and_then(|ours| signatures(ours).pop()),
        };
        match ours.zip(theirs).filter(|(ours, theirs)| ours != theirs) {
            Some((_, theirs)) => Err(checked.other_compiler("a test file", &signatures(&theirs))),
            None => Ok(checked),
        }
    }

    /// Each compile may have gone to another server. Assembly and machine code for Windows are not signed.
    pub fn check(&self, source: &str, object: &Path) -> Result<()> {
        let Some(ours) = &self.signature else { return Ok(()) };
        let bytes = std::fs::read(object).unwrap_or_default();
        let found = signatures(&sections(&bytes));
        let is_foreign = if bytes.starts_with(BITCODE_MAGIC) {
            // Bitcode has its signature among other texts, with nothing to mark where it ends.
            let holds = |text: &str| memmem::find(&bytes, text.as_bytes()).is_some();
            holds(IN_CLANGS_SIGNATURE) && !holds(ours)
        } else {
            let is_compilers = |text: &String| text.contains(IN_CLANGS_SIGNATURE) || text.starts_with("GCC: ");
            found.iter().any(is_compilers) && !found.contains(ours)
        };
        if is_foreign { Err(self.other_compiler(&format!("`{source}`"), &found)) } else { Ok(()) }
    }

    fn other_compiler(&self, what: &str, found: &[String]) -> Error {
        let cause = match (&self.signature, found.last()) {
            (Some(ours), Some(theirs)) if ours != theirs => {
                format!("{what} came back from {theirs}, and ours is {ours}")
            }
            _ => format!("{what} came back with other code than our compiler makes of it"),
        };
        Error::failed(format!("the launcher `{}` uses another compiler than ours", self.launcher))
            .detail(cause)
            .hint("give its servers the same compiler at the same path and clear its cache, or build without it")
    }
}

/// An object's code, data and signatures, by section. Symbol tables hold a file name, which a launcher may change.
fn sections(bytes: &[u8]) -> BTreeMap<String, Vec<u8>> {
    let Ok(file) = object::File::parse(bytes) else { return BTreeMap::new() };
    let contents = file.sections().filter(|section| section.kind() != SectionKind::Metadata);
    contents.filter_map(|section| Some((section.name().ok()?.to_owned(), section.data().ok()?.to_vec()))).collect()
}

fn signatures(sections: &BTreeMap<String, Vec<u8>>) -> Vec<String> {
    let texts = sections.get(SIGNATURES).into_iter().flat_map(|bytes| bytes.split(|byte| *byte == 0));
    texts.filter(|text| !text.is_empty()).map(process::text).collect()
}
