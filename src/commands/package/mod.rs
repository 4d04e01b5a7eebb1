//! `package`: one archive of what `build` writes, with the tools if they are wanted, and the papers that go with it.

mod archive;
mod identifiers;
mod needs;
mod origins;
mod papers;
mod tools;
mod windows;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::toolchain::{Chosen, Destination, Toolchain, is_bookkeeping, layout};
use super::user_files::unusable;
use crate::base::archive::joined_within;
use crate::base::{Error, Result, process, report, tree};
use crate::machine::inspect::Mapped;
use crate::manifest::tools::Host;
use crate::runtime::LibcName;
use crate::source;
pub use archive::Format;
pub use needs::Needs;

/// The longest chain of symbolic links that is followed.
const MOST_LINKS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    /// The tools and the libraries
    Toolchain,
    Libraries,
    /// One more C library, to unpack inside a toolchain
    Overlay,
    /// The tools alone, for `--tools` on another machine
    Tools,
}

pub struct Request<'a> {
    pub out: &'a Path,
    pub format: Format,
    pub kind: Kind,
    /// The C library of an overlay.
    pub libc: Option<LibcName>,
    /// A folder or an archive of tools that were built elsewhere.
    pub tools: Option<&'a Path>,
    /// Another machine to build the tools for.
    pub host: Option<&'a Host>,
}

pub struct Written {
    /// The archive, the SBOM and the checksums.
    pub files: Vec<PathBuf>,
    pub needs: Option<Needs>,
}

#[derive(Clone)]
enum Item {
    File(PathBuf),
    Text(String),
    /// A symbolic link.
    Link(PathBuf),
}

/// A package's files, by their paths in it.
type Contents = BTreeMap<PathBuf, Item>;

fn contents_of(root: &Path) -> Result<Contents> {
    let with_item = |path: PathBuf| {
        let file = root.join(&path);
        (path, std::fs::read_link(&file).map_or(Item::File(file), Item::Link))
    };
    Ok(tree::files_and_links(root)?.into_iter().map(with_item).collect())
}

pub fn write(toolchain: &Toolchain, chosen: &Chosen, request: &Request) -> Result<Written> {
    // An unusable `--out` is refused before anything is built.
    let sources = toolchain.all_sources(chosen, &toolchain.sources(&chosen.cpus)?, toolchain.planner()?.as_ref())?;
    toolchain.inputs(chosen, &sources, &[]).check_not_within(request.out)?;
    fs_err::create_dir_all(request.out).and_then(|()| tempfile::tempfile_in(request.out)).map_err(unusable)?;
    let scratch = toolchain.store.scratch()?;
    let has_tools = matches!(request.kind, Kind::Toolchain | Kind::Tools);
    let tools = has_tools.then(|| tools::gather(toolchain, request, &scratch.path().join("tools"))).transpose()?;
    let needs = tools.as_ref().map(|tools| Needs::of(&tools.contents)).transpose()?;

    let tools::Gathered { mut contents, mut origins } = tools.unwrap_or_default();
    if request.kind != Kind::Tools {
        let libraries = libraries(toolchain, chosen, &scratch.path().join("tree"))?;
        if contents.keys().any(|path| tools::is_clang(path)) {
            let configs = layout::default_configs(toolchain, |config| libraries.contains_key(Path::new(config)))?;
            contents.extend(configs.into_iter().map(|(path, text)| (path.into(), Item::Text(text))));
            // Clang refuses `-fsanitize=cfi` without this file, even where it needs no runtime.
            let list = format!("lib/clang/{}/share/cfi_ignorelist.txt", toolchain.compiler.major);
            contents.entry(list.into()).or_insert(Item::Text(String::new()));
        }
        contents.extend(libraries);
        origins.extend(origins::of_libraries(toolchain, chosen)?);
    }
    let origins = origins::merged(origins);

    let top = plain_name(&toolchain.manifest.name);
    let (stem, suffix) = names(&top, request, needs.as_ref());
    let sbom = papers::sbom(toolchain, &stem, &origins)?;
    contents.extend(origins.iter().flat_map(|origin| origin.licence_files.clone()));
    let version = papers::version(toolchain, &origins, needs.as_ref());
    contents.insert(format!("VERSION{suffix}.txt").into(), Item::Text(version));
    contents.insert(format!("sbom{suffix}.cdx.json").into(), Item::Text(sbom.clone()));
    if needs.as_ref().is_some_and(Needs::is_for_windows) {
        windows::adapt(&mut contents, &top)?;
    }

    let (name, sbom_name) = (format!("{stem}.{}", request.format), format!("{stem}.cdx.json"));
    report::status(format!("packing {} files into `{name}`", contents.len()));
    let top = if request.kind == Kind::Overlay { "" } else { &top };
    archive::write(&contents, Path::new(top), request.format, toolchain.settings.jobs, &scratch.path().join(&name))?;
    fs_err::write(scratch.path().join(&sbom_name), sbom)?;
    let line = |name: &String| Ok(format!("{}  {name}\n", source::sha256(&scratch.path().join(name))?));
    let sums_name = format!("{name}.sha256");
    let sums = [&name, &sbom_name].map(line).into_iter().collect::<Result<String>>()?;
    fs_err::write(scratch.path().join(&sums_name), sums)?;
    Ok(Written { files: publish(scratch.path(), &[name, sbom_name, sums_name], request.out)?, needs })
}

fn libraries(toolchain: &Toolchain, chosen: &Chosen, root: &Path) -> Result<Contents> {
    toolchain.build(chosen, &Destination::for_package(root))?;
    let mut contents = contents_of(root)?;
    contents.retain(|path, _| !is_bookkeeping(path));
    warn_of_own_paths(toolchain, chosen, &contents)?;
    Ok(contents)
}

/// A package that names this machine's folders works only here, or differs from one made in another folder.
fn warn_of_own_paths(toolchain: &Toolchain, chosen: &Chosen, contents: &Contents) -> Result<()> {
    let project = toolchain.manifest.path.as_deref().and_then(Path::parent);
    let sysroots = chosen.cpus.iter().filter_map(|variant| variant.stated.options.sysroot.as_deref());
    let folders = [toolchain.store.root()].into_iter().chain(project).chain(sysroots);
    // Short paths, such as `/src`, occur in any header by chance.
    let folders = folders.filter(|folder| folder.components().count() > 2);
    let pattern = Vec::from_iter(folders.map(|folder| regex::escape(&folder.to_string_lossy()))).join("|");
    let pattern = regex::bytes::Regex::new(&pattern).map_err(|error| Error::failed(error.to_string()))?;
    for (path, item) in contents {
        let Item::File(file) = item else { continue };
        if let Some(found) = pattern.find(Mapped::open(file)?.bytes()).filter(|found| !found.is_empty()) {
            let folder = process::text(found.as_bytes());
            let message = format!("the package's `{}` names `{folder}`, a folder of this machine", path.display());
            let hint = "an existing sysroot is not packed; for your own libraries, use `-ffile-prefix-map`";
            report::warning(&Error::failed(message).hint(hint));
        }
    }
    Ok(())
}

fn plain_name(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && !"._+".contains(c)).filter(|word| !word.is_empty());
    let name = Vec::from_iter(words).join("-").trim_start_matches(['.', '-']).to_owned();
    if name.is_empty() { "toolchain".into() } else { name }
}

/// The stem of the files' names, and a suffix that keeps the papers of packages apart when they share a folder.
fn names(top: &str, request: &Request, needs: Option<&Needs>) -> (String, String) {
    let host = needs.and_then(|needs| needs.host.as_ref()).map(|host| format!("-{host}")).unwrap_or_default();
    match (request.kind, request.libc) {
        (Kind::Overlay, Some(libc)) => (format!("{top}-{libc}-overlay"), format!("-{libc}")),
        (Kind::Tools, _) => (format!("{top}-tools{host}"), "-tools".into()),
        _ => (format!("{top}{host}"), String::new()),
    }
}

/// Where a link within the package leads.
fn destination<'a>(contents: &'a Contents, path: &Path) -> Option<&'a Item> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        match contents.get(&path)? {
            Item::Link(to) => path = joined_within(path.parent()?, to)?,
            item => return Some(item),
        }
    }
    None
}

/// No file appears under its name until all of them are whole.
fn publish(from: &Path, names: &[String], out: &Path) -> Result<Vec<PathBuf>> {
    let staging = tempfile::Builder::new().prefix(".crosskiln-").tempdir_in(out)?;
    names.iter().try_for_each(|name| tree::link(&from.join(name), &staging.path().join(name)))?;
    if let Some(folder) = names.iter().map(|name| out.join(name)).find(|path| path.is_dir()) {
        return Err(Error::failed(format!("the folder `{}` is in the way", folder.display()))
            .hint("move it, or give `--out` another folder"));
    }
    names.iter().try_for_each(|name| fs_err::rename(staging.path().join(name), out.join(name)))?;
    Ok(names.iter().map(|name| out.join(name)).collect())
}
