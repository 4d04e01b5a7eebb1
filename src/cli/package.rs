//! The `package` command.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::Args;

use super::manifest_args::{ManifestArgs, VariantArgs};
use super::output;
use crate::base::{Error, Result, quoted_list, report};
use crate::commands::package::{self, Format, Kind, Request};
use crate::commands::toolchain::{Chosen, Toolchain};
use crate::machine::System;
use crate::manifest::tools::{Host, IfMissing};
use crate::manifest::{Manifest, vendor};
use crate::runtime::{Libc, LibcName};
use crate::store::Store;

#[derive(Args)]
pub struct PackageArgs {
    #[command(flatten)]
    manifest: ManifestArgs,
    #[command(flatten)]
    variants: VariantArgs,
    /// Where the archive, its SBOM and its checksums go
    #[arg(long, short, value_name = "DIR", default_value = "dist")]
    out: PathBuf,
    /// The archive's format [default: zip for a Windows host, and else tar.xz]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// What it holds [default: what `build` writes]
    #[arg(long, ignore_case = true)]
    kind: Option<Kind>,
    /// Make an overlay that adds this C library
    #[arg(long, value_name = "LIBC", conflicts_with_all = ["kind", "tools", "libc"])]
    overlay: Option<LibcName>,
    /// Tools that were built elsewhere, perhaps for another host: a folder, or a tar archive
    #[arg(long, value_name = "PATH")]
    tools: Option<PathBuf>,
    /// Build the tools for this machine, such as x86_64-windows-gnu; may be repeated [default: the manifest's `hosts`]
    #[arg(long, value_name = "TRIPLE", conflicts_with_all = ["tools", "overlay"])]
    host: Vec<Host>,
}

pub fn run(store: &Store, mut args: PackageArgs) -> Result<()> {
    let libc = overlay_libc(&args)?;
    let holds_tools = libc.is_none() && args.kind != Some(Kind::Libraries);
    if !holds_tools && (args.tools.is_some() || !args.host.is_empty()) {
        let option = if args.host.is_empty() { "--tools" } else { "--host" };
        return Err(
            Error::bad_input("this kind of package holds no tools").hint(format!("leave out `{option}` or `--kind`"))
        );
    }
    if let Some(twice) = args.host.iter().find(|host| args.host.iter().filter(|other| other.is_like(host)).count() > 1)
    {
        return Err(Error::bad_input(format!("the host `{twice}` is named twice")).hint("leave out one `--host`"));
    }
    if let Some(libc) = libc.filter(|libc| !has_as_further(&args.manifest, *libc)) {
        // The overlay's C library goes second, so that it gets its own folder and its variants their own names.
        let main = if libc == Libc::Picolibc.into() { Libc::Newlib } else { Libc::Picolibc };
        args.manifest.libc = vec![main.into(), libc];
    }
    args.manifest.with_tools(store, IfMissing::Build, |toolchain| {
        if !args.host.is_empty() {
            toolchain.manifest.llvm.hosts = args.host.clone();
        }
        let llvm = &toolchain.manifest.llvm;
        let listed = if args.tools.is_none() && holds_tools { &llvm.hosts[..] } else { &[] };
        let hosts = if listed.is_empty() { vec![None] } else { listed.iter().map(Some).collect() };
        let has_tools = args.tools.is_some() || !listed.is_empty() || llvm.build.is_some() || llvm.has_wrappers;
        let usual_kind = if has_tools { Kind::Toolchain } else { Kind::Libraries };
        let kind = libc.map(|_| Kind::Overlay).or(args.kind).unwrap_or(usual_kind);
        toolchain.warn_of_left_out_gpus(&args.variants.patterns);
        let chosen = toolchain.matching(&args.variants.patterns)?;
        let chosen = if let Some(libc) = libc { with_libc(toolchain, &chosen, libc)? } else { chosen };
        hosts.into_iter().try_for_each(|host| {
            let format =
                args.format.unwrap_or(if host.is_some_and(Host::is_windows) { Format::Zip } else { Format::TarXz });
            let request = Request { out: &args.out, format, kind, libc, tools: args.tools.as_deref(), host };
            let written = package::write(toolchain, &chosen, &request)?;
            written.needs.iter().flat_map(|needs| needs.lines()).for_each(|line| report::line(&line));
            written.files.iter().try_for_each(|file| output::line(file.to_string_lossy()))
        })
    })
}

fn overlay_libc(args: &PackageArgs) -> Result<Option<LibcName>> {
    let libc = match (args.kind, &args.manifest.libc[..]) {
        (Some(Kind::Overlay), [libc]) => Some(*libc),
        (Some(Kind::Overlay), _) => {
            return Err(Error::bad_input("an overlay adds one C library").hint("name it, as in `--overlay newlib`"));
        }
        _ => args.overlay,
    };
    let choices = Libc::choices(System::BareMetal, false);
    match libc {
        Some(libc) if !libc.is_for_bare_metal() => Err(Error::bad_input(format!("{libc} cannot be an overlay"))
            .hint(format!("choose from {}", quoted_list(choices)))),
        libc => Ok(libc),
    }
}

/// Whether the manifest has variants with `libc` by itself, beside those with its main C library.
fn has_as_further(args: &ManifestArgs, libc: LibcName) -> bool {
    let has_it = |manifest: &Manifest| manifest.variants.iter().any(|variant| variant.options.libc_name() == libc);
    !vendor::is_list(args.path())
        && args.load().is_ok_and(|(manifest, _)| manifest.main_libc != libc && has_it(&manifest))
}

/// The same bare-metal variants, with `libc` as their C library.
fn with_libc<'a>(toolchain: &'a Toolchain, chosen: &Chosen, libc: LibcName) -> Result<Chosen<'a>> {
    let folders: BTreeSet<&String> = chosen.cpus.iter().map(|variant| &variant.stated.folder).collect();
    let mut cpus = toolchain.variants_of(libc);
    cpus.retain(|variant| folders.contains(&variant.stated.folder));
    if cpus.is_empty() {
        return Err(Error::bad_input(format!("no variant can have {libc}"))
            .hint("an overlay is for bare-metal variants that name no `libc`, or name this one"));
    }
    Ok(Chosen { cpus, gpus: Vec::new() })
}
