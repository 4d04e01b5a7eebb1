//! What a link needs for objects from LDC that have no D runtime.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;

use object::{Object as _, ObjectSymbol};
use regex::bytes::Regex;

use super::call::Call;
use super::link::Objects;
use crate::base::{Error, Result, fixed_regex, process, tree};
use crate::clang::Compiler;
use crate::engine::{Engine, Settings};
use crate::machine::inspect::{Kind, Mapped, Object};
use crate::runtime::recipe::better_c::{self, ASSERT, SLICE_COPY};
use crate::runtime::{Libc, Runtime};
use crate::store::Scratch;

/// Under `--wrap`, the name of the C library's own `__assert`.
const REAL_ASSERT: &str = "__real___assert";

/// How one input file calls or defines `__assert` and `_d_array_slice_copy`.
#[derive(Default)]
struct Uses {
    called_by_d: BTreeSet<&'static str>,
    /// Code in another language expects the C library's order of arguments.
    others_call_assert: bool,
    defined: BTreeSet<&'static str>,
    d_defines_assert: bool,
    has_bitcode: bool,
    /// Whether the file defines `__assert` as newlib does, beside `__assert_func`. A link may name `libc.a` itself.
    is_c_library: bool,
}

/// Returns a folder that the link reads, if it needs one.
pub fn prepare_link(
    call: &mut Call,
    objects: &Objects,
    runtime: &Runtime,
    settings: &Settings,
) -> Result<Option<Scratch>> {
    let needs_own_assert = better_c::needs_own_assert(runtime);
    // A link without D should pay next to nothing.
    let may_matter =
        |object: &&Object| needs_own_assert || object.kind == Kind::Bitcode || object.refers_to(&[SLICE_COPY]);
    if !paths_of(objects.all().filter(may_matter)).into_iter().any(has_d) {
        return Ok(None);
    }
    let uses_of = |path| Ok((path, uses(path, runtime.compiler)?));
    let files = paths_of(objects.all()).into_iter().map(uses_of).collect::<Result<Vec<_>>>()?;
    let any = |test: &dyn Fn(&Uses) -> bool| files.iter().any(|(_, uses)| test(uses));
    // A program's own definition is meant for D's calls, and stays in force.
    let is_lacking = |name| {
        any(&|uses| uses.called_by_d.contains(name)) && !any(&|uses| uses.defined.contains(name) && !uses.is_c_library)
    };
    let wraps_assert = needs_own_assert && is_lacking(ASSERT);
    let is_newlib = matches!(runtime.options.libc, Libc::Newlib | Libc::NewlibNano);
    let mut supplied = Vec::new();
    supplied.extend((is_newlib && any(&|uses| uses.d_defines_assert)).then_some(better_c::FOR_OWN_ASSERT));
    supplied.extend((wraps_assert || is_lacking(SLICE_COPY)).then_some(better_c::LIBRARY));
    for file in supplied {
        let built = Engine::new(runtime.store, runtime.compiler, settings.clone()).build(&*better_c::task(runtime)?)?;
        // Through the linker, since an `-x` of the user's would make clang take the file for a source.
        call.after.extend(["-Xlinker".into(), built.join(file).into()]);
    }
    wraps_assert.then(|| wrap_assert(call, &files, runtime)).transpose()
}

fn paths_of<'a>(objects: impl Iterator<Item = &'a Object>) -> BTreeSet<&'a Path> {
    objects.map(|object| &*object.file).collect()
}

/// Sends D's calls of `__assert` to our wrapper. Other callers get the real function, through copies in the folder.
fn wrap_assert(call: &mut Call, files: &[(&Path, Uses)], runtime: &Runtime) -> Result<Scratch> {
    // The macro is for sources that this same command compiles.
    call.after.extend([format!("-Wl,--wrap={ASSERT}"), format!("-D{ASSERT}={REAL_ASSERT}")].map(OsString::from));
    let folder = runtime.store.scratch()?;
    for (number, (path, uses)) in files.iter().enumerate().filter(|(_, (_, uses))| uses.others_call_assert) {
        let copy = folder.path().join(format!("{number}-{}", tree::name(path)));
        if uses.has_bitcode || uses.called_by_d.contains(ASSERT) || !call.replace_input(path, &copy) {
            return Err(cannot_tell_apart(path, runtime));
        }
        let mut objcopy = process::clean(runtime.compiler.tool("llvm-objcopy")?);
        process::stdout(objcopy.arg(format!("--redefine-sym={ASSERT}={REAL_ASSERT}")).arg(path).arg(copy))?;
    }
    Ok(folder)
}

fn cannot_tell_apart(path: &Path, runtime: &Runtime) -> Error {
    Error::failed(format!("`{}` and the D code both call `{ASSERT}`, with other arguments", path.display()))
        .detail(format!("LDC passes the message first, and {} does not take it so", runtime.options.libc))
        .hint("call `assert` or `__assert_func` in the C code; or keep that apart from the D code, without `-flto`, and name its file by its path")
}

/// LDC signs objects and bitcode alike.
fn is_from_ldc(bytes: &[u8]) -> bool {
    static SIGNATURE: LazyLock<Regex> = LazyLock::new(|| fixed_regex::bytes(r"ldc version 1\."));
    SIGNATURE.is_match(bytes)
}

/// A file that cannot be read is the linker's to report.
fn has_d(path: &Path) -> bool {
    let mut is_found = false;
    let visit = |_: &str, bytes: &[u8]| is_found = is_found || is_from_ldc(bytes);
    Mapped::open(path).and_then(|file| file.visit_members(visit)).is_ok() && is_found
}

fn uses(path: &Path, compiler: &Compiler) -> Result<Uses> {
    let (mut uses, mention) = (Uses::default(), fixed_regex::bytes("__assert|_d_array_slice_copy"));
    let mut mentioning = Vec::new();
    Mapped::open(path)?.visit_members(|_, bytes| mentioning.extend(mention.is_match(bytes).then(|| bytes.to_vec())))?;
    for bytes in mentioning.iter().map(Vec::as_slice) {
        let symbols: Vec<(String, bool)> = match object::File::parse(bytes) {
            Ok(elf) => {
                let global = elf.symbols().chain(elf.dynamic_symbols()).filter(|symbol| !symbol.is_local());
                global.filter_map(|symbol| Some((symbol.name().ok()?.to_owned(), symbol.is_undefined()))).collect()
            }
            Err(_) => {
                uses.has_bitcode = true;
                symbols_of_bitcode(bytes, compiler)?
            }
        };
        let defines = |wanted: &str| symbols.iter().any(|(name, is_undefined)| name == wanted && !is_undefined);
        uses.is_c_library |= defines(ASSERT) && defines("__assert_func") && !is_from_ldc(bytes);
        uses.d_defines_assert |= defines(ASSERT) && is_from_ldc(bytes);
        for (name, is_undefined) in symbols {
            let Some(name) = [ASSERT, SLICE_COPY].into_iter().find(|known| *known == name) else { continue };
            match (is_undefined, is_from_ldc(bytes)) {
                (false, _) => drop(uses.defined.insert(name)),
                (true, true) => drop(uses.called_by_d.insert(name)),
                (true, false) => uses.others_call_assert |= name == ASSERT,
            }
        }
    }
    Ok(uses)
}

/// Each global symbol, and whether it is undefined. Empty if the bytes are not bitcode.
fn symbols_of_bitcode(bytes: &[u8], compiler: &Compiler) -> Result<Vec<(String, bool)>> {
    let file = tempfile::NamedTempFile::new()?;
    fs_err::write(file.path(), bytes)?;
    let mut list = process::clean(compiler.tool("llvm-nm")?);
    list.args(["--extern-only", "--portability"]).arg(file.path());
    let listed = process::text(&process::output(&mut list)?.stdout);
    let symbol = |line: &str| line.split_once(' ').map(|(name, rest)| (name.to_owned(), rest.starts_with('U')));
    Ok(listed.lines().filter_map(symbol).collect())
}
