//! The tools that go into a package: the manifest's own, the installed ones, or those that were built elsewhere.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::origins::{self, Origin};
use super::{Contents, Item, Request, contents_of, destination, needs};
use crate::base::net::redact::masked;
use crate::base::{Error, Result, archive, host, process, prose_list, quoted_list, report, tree};
use crate::commands::toolchain::{Toolchain, is_bookkeeping};
use crate::manifest::tools::Tools;
use crate::store;

#[derive(Default)]
pub struct Gathered {
    pub contents: Contents,
    pub origins: Vec<Origin>,
}

pub fn is_clang(path: &Path) -> bool {
    ["bin/clang", "bin/clang.exe"].iter().any(|name| path == Path::new(name))
}

/// An archive of tools is unpacked into `scratch`.
pub fn gather(toolchain: &Toolchain, request: &Request, scratch: &Path) -> Result<Gathered> {
    if let Some(path) = request.tools {
        let contents = from_elsewhere(toolchain, path, scratch)?;
        let origin =
            origins::of_prebuilt_tools(toolchain, &format!("built elsewhere, with the digest {}", digest(&contents)?))?;
        return Ok(Gathered { contents, origins: vec![origin] });
    }
    let for_host = |host| Tools::for_host(toolchain.store, &toolchain.manifest, &toolchain.settings, host).map(Some);
    if let Some(own) = request.host.map_or_else(|| toolchain.own_tools(), for_host)? {
        let contents = contents_of(&own.shipped()?)?;
        return Ok(Gathered { contents, origins: origins::of_own_tools(toolchain, &own)? });
    }
    let origin = origins::of_prebuilt_tools(toolchain, &format!("the installed {}", toolchain.compiler.identity))?;
    Ok(Gathered { contents: installed(toolchain)?, origins: vec![origin] })
}

fn digest(contents: &Contents) -> Result<String> {
    let describe = |(path, item): (&PathBuf, &Item)| match item {
        Item::File(file) => Ok((path.clone(), store::file_digest(file)?)),
        Item::Link(to) => Ok((path.clone(), to.to_string_lossy().into_owned())),
        Item::Text(text) => Ok((path.clone(), store::digest(text))),
    };
    Ok(store::digest(format!("{:?}", contents.iter().map(describe).collect::<Result<Vec<_>>>()?)))
}

fn from_elsewhere(toolchain: &Toolchain, path: &Path, scratch: &Path) -> Result<Contents> {
    let unusable = |why: String| Error::bad_input(format!("`{}` {why}", masked(&path.to_string_lossy())));
    let what_to_name = "give `--tools` the folder that has `bin` and `lib`, or a tar archive of it";
    let root = match fs_err::metadata(path).map_err(|_| unusable("does not exist".into()).hint(what_to_name))? {
        meta if meta.is_dir() => path,
        _ => archive::unpack(path, &[], scratch).map(|()| scratch)?,
    };
    let mut contents = contents_of(root)?;
    contents.retain(|path, _| !is_bookkeeping(path));
    // A link that leaves the folder would lead nowhere once it is unpacked elsewhere. An archive has none by now.
    let is_unresolved = |path: &&PathBuf| destination(&contents, path).is_none() || !archive::stays_inside(root, path);
    for path in Vec::from_iter(contents.keys().filter(is_unresolved).cloned()) {
        let Some(Item::Link(to)) = contents.remove(&path) else { continue };
        let file = root.join(&path);
        if file.is_dir() && archive::stays_inside(root, &path) {
            contents.insert(path, Item::Link(to));
        } else if file.is_file() {
            contents.insert(path, Item::File(file));
        } else {
            report::note(format!("leaving out `{}`, a link to nothing in the tools' folder", path.display()));
        }
    }
    if !contents.keys().any(|path| is_clang(path)) {
        return Err(unusable("has no `bin/clang` or `bin/clang.exe`".into()).hint(what_to_name));
    }
    // This clang may not run on this machine, but the folder of its own headers tells its version.
    let version_of = |path: &PathBuf| {
        Some(path.strip_prefix("lib/clang").ok()?.iter().next()?.to_str()?.split('.').next()?.to_owned())
    };
    let (majors, ours) =
        (BTreeSet::from_iter(contents.keys().filter_map(version_of)), toolchain.compiler.major.to_string());
    if !majors.contains(&ours) {
        let found = if majors.is_empty() {
            "lacks clang's own headers".into()
        } else {
            format!("is clang {}", prose_list(majors))
        };
        return Err(unusable(found)
            .detail(format!("the libraries are built by clang {ours}, which has its headers in `lib/clang/{ours}`"))
            .hint("use tools of the same major version, with the component `clang-resource-headers`"));
    }
    Ok(contents)
}

fn installed(toolchain: &Toolchain) -> Result<Contents> {
    let (compiler, llvm) = (toolchain.compiler, &toolchain.manifest.llvm);
    let (mut contents, mut first_name_of) = (Contents::new(), HashMap::new());
    if llvm.ships("clang-resource-headers") {
        let from = Path::new(&compiler.resource_dir).join("include");
        let to = PathBuf::from(format!("lib/clang/{}/include", compiler.major));
        contents.extend(tree::files(&from)?.iter().map(|file| (to.join(file), Item::File(from.join(file)))));
    }
    for (name, program) in llvm.installed_programs(compiler)? {
        let file = fs_err::canonicalize(program)?;
        let item = match *first_name_of.entry(file.clone()).or_insert(name) {
            first if first == name => Item::File(file),
            first => Item::Link(first.into()),
        };
        contents.insert(Path::new("bin").join(name), item);
    }
    for program in first_name_of.keys() {
        contents.extend(llvm_libraries(program)?);
    }
    let libraries = contents.keys().filter(|path| path.parent() == Some("lib".as_ref())).map(|path| tree::name(path));
    let of_others = Vec::from_iter(libraries.filter(|name| !is_llvms(name)));
    if !of_others.is_empty() {
        let names = quoted_list(of_others);
        report::note(format!("the package has {names}, which came with this LLVM; `licenses` lacks their licences"));
    }
    Ok(contents)
}

fn is_llvms(library: &str) -> bool {
    ["libLLVM", "libclang", "liblld"].iter().any(|start| library.starts_with(start))
}

/// Most of a distribution's LLVM is in shared libraries. Its programs look in `../lib` first, but the files may lie
/// anywhere on the loader's path, so the loader is asked. A conda environment also has its own libxml2 and the like there.
fn llvm_libraries(program: &Path) -> Result<Contents> {
    if !needs::libraries(program)?.iter().any(|name| is_llvms(name)) {
        return Ok(Contents::new());
    }
    let own_folder = Some(program.with_file_name("../lib")).filter(|folder| !host::is_system_folder(folder));
    let library = |line: &str| {
        let (name, found) = line.trim_start().split_once(" => ")?;
        let (file, _address) = found.rsplit_once(" (")?;
        let came_with_it = own_folder.as_ref().is_some_and(|folder| Path::new(file).starts_with(folder));
        (is_llvms(name) || came_with_it).then(|| (Path::new("lib").join(name), Item::File(file.into())))
    };
    Ok(process::stdout(process::clean("ldd").arg(program))?.lines().filter_map(library).collect())
}
