//! The `export` command.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, ValueEnum};

use super::manifest_args::{ManifestArgs, VariantArgs};
use super::{ldc, output};
use crate::base::{self, Error, Result};
use crate::commands::driver;
use crate::commands::export::{self, Kind, Request};
use crate::manifest::tools::IfMissing;
use crate::store::Store;

#[derive(Args)]
pub struct ExportArgs {
    #[arg(ignore_case = true)]
    kind: Kind,
    /// Where the files go. Several kinds for one target can share a folder.
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Leave the C++ libraries to be built when they are first needed
    #[arg(long)]
    no_cxx: bool,
    /// For cargo: rustc's target [default: the nearest]
    #[arg(long, value_name = "NAME")]
    rust_target: Option<String>,
    /// The flags, as for `cc`
    #[arg(last = true, id = "cc_flags", value_name = "FLAGS")]
    flags: Vec<String>,
    #[command(flatten)]
    installation: ldc::Installation,
    #[command(flatten)]
    runtime: ldc::RuntimeArgs,
    #[command(flatten)]
    variants: VariantArgs,
    #[command(flatten)]
    manifest: ManifestArgs,
}

/// What to do in place of an option, if this kind of export cannot obey it.
fn instead_of(option: &str, kind: Kind) -> Option<&'static str> {
    let is_from_manifest = matches!(kind, Kind::Ninja | Kind::Make);
    match option {
        "out" | "manifest" | "jobs" | "offline" | "push" | "launcher" => None,
        "rust-target" => (kind != Kind::Cargo).then_some("it is for `export cargo`"),
        "ldc" | "conf" | "runtime" | "package" | "source" | "sha256" => {
            (kind != Kind::Ldc).then_some("it is for `export ldc`")
        }
        "no-cxx" if kind == Kind::Gcc => Some("its tools build each part of a runtime when it is first needed"),
        "no-cxx" => is_from_manifest.then_some("set `cxx = false` in the manifest"),
        _ if is_from_manifest => None,
        "variant" => Some("put `--kiln-variant=NAME` after `--`"),
        "libc" => Some("put `--kiln-libc=NAME` after `--`"),
        "flags" | "cflags" | "cxxflags" | "link-flags" => Some("put the flags after `--`, or give them to your build"),
        _ => Some("it is for `export ninja` and `export make`; this kind takes its target from the flags after `--`"),
    }
}

fn refuse_idle_options(kind: Kind, matches: &ArgMatches) -> Result<()> {
    let command = ExportArgs::augment_args(clap::Command::new("export"));
    let is_given = |arg: &&clap::Arg| matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
    for arg in command.get_arguments().filter(is_given) {
        let spelling = arg.get_long().map(|long| format!("--{long}")).or(arg.get_short().map(|c| format!("-{c}")));
        if let Some(spelt) = spelling
            && let Some(hint) = instead_of(spelt.trim_start_matches('-'), kind)
        {
            let kind = kind.to_possible_value().unwrap_or_default();
            return Err(Error::bad_input(format!("`export {}` cannot obey `{spelt}`", kind.get_name())).hint(hint));
        }
    }
    Ok(())
}

/// `words` is the command line after the program's name.
pub fn run(store: &Store, args: &ExportArgs, matches: &ArgMatches, words: &[OsString]) -> Result<()> {
    refuse_idle_options(args.kind, matches)?;
    match args.kind {
        Kind::Ninja | Kind::Make => build_files(store, args, words),
        _ => output::line(for_target(store, args)?.to_string_lossy()),
    }
}

fn build_files(store: &Store, args: &ExportArgs, words: &[OsString]) -> Result<()> {
    if !args.flags.is_empty() {
        return Err(Error::bad_input("build files come from a manifest, and take no flags after `--`")
            .hint("name it with `-m`"));
    }
    let program = std::env::current_exe()?.into_os_string();
    let command = base::words([&program].into_iter().chain(words).map(|word| word.to_string_lossy()));
    args.manifest.with_tools(store, IfMissing::Build, |toolchain| {
        let chosen = toolchain.matching(&args.variants.patterns)?;
        let file = export::build_files::write(toolchain, &chosen, args.kind == Kind::Ninja, &args.out, &command)?;
        output::line(file.to_string_lossy())
    })
}

fn for_target(store: &Store, args: &ExportArgs) -> Result<PathBuf> {
    let ExportArgs { kind, out, no_cxx, rust_target, flags, installation, runtime, manifest, .. } = args;
    if flags.is_empty() {
        return Err(Error::bad_input("this kind of export takes its target from the flags after `--`")
            .hint("add them, such as `-- --target=arm-none-eabi -mcpu=cortex-m4` or `-- --kiln-variant=NAME`"));
    }
    if manifest.file.is_some() && flags.iter().any(|flag| flag.starts_with("--kiln-manifest=")) {
        return Err(Error::bad_input("`-m` and `--kiln-manifest` both name a manifest").hint("leave one out"));
    }
    let named = manifest.file.iter().map(|file| format!("--kiln-manifest={}", file.display()));
    let flags = &Vec::from_iter(named.chain(flags.iter().cloned()));
    let settings = &manifest.settings()?;
    if *kind == Kind::Ldc {
        return ldc::export(store, installation, runtime, flags, out, settings);
    }
    let request = Request { out, flags, has_cxx: !no_cxx, rust_target: rust_target.as_deref(), settings };
    let compiler = &driver::compiler_for(store, flags, settings)?;
    match kind {
        Kind::Gcc => export::gcc::write(store, compiler, &request),
        _ => export::write(store, compiler, *kind, &request),
    }
}
