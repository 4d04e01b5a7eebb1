//! Turns arguments into calls of the other stages, and prints the results.

mod cache;
mod doctor;
mod export;
mod ldc;
mod library;
mod manifest_args;
mod output;
mod package;
#[cfg(test)]
mod reference;
mod run;
mod selection;
mod test;
mod toolchain;
mod verify;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::base::{Result, host, process, report};
use crate::commands::export::pkg_config;
use crate::commands::toolchain::{Destination, Toolchain};
use crate::commands::{driver, runner};
use crate::manifest::tools::{self, IfMissing};
use crate::manifest::{self, Preset};
use crate::runtime::LibcName;
use crate::store::Store;
use manifest_args::{ManifestArgs, VariantArgs};

/// Builds the target half of an LLVM cross toolchain.
#[derive(Parser)]
#[command(name = "crosskiln", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run clang, with the runtime that the arguments call for
    Cc,
    /// Run clang++, with the runtime that the arguments call for
    #[command(name = "c++")]
    Cxx,
    /// Run a program under QEMU or Wine, and return its exit code
    Run(run::RunArgs),
    /// Write a manifest to edit
    Init {
        /// The built-in manifest to start from
        #[arg(long, default_value = "starter", ignore_case = true)]
        preset: Preset,
        /// The file to write
        #[arg(long, short, value_name = "FILE", default_value = manifest::FILE_NAME)]
        manifest: PathBuf,
    },
    /// Print a checkout of CPULLVM, or the variant list of CPULLVM or of Arm's toolchain, as a manifest
    Import {
        /// A checkout of CPULLVM, or a multilib.json with variants/ beside it
        #[arg(value_name = "PATH")]
        file: PathBuf,
        /// The bare-metal C libraries; the first is the main one [default: picolibc]
        #[arg(long, value_delimiter = ',')]
        libc: Vec<LibcName>,
    },
    /// Print the manifest's JSON schema
    Schema,
    /// List the manifest's options, with their values
    Options {
        #[command(flatten)]
        manifest: ManifestArgs,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the variants
    Variants(Listing),
    /// Get and unpack the sources, so that the rest works with --offline
    Fetch(Subset),
    /// Say what `build` would do, and why
    Plan(Listing),
    /// Build the toolchain
    Build {
        #[command(flatten)]
        subset: Subset,
        #[command(flatten)]
        destination: Destination,
        /// Only the Kth of N parts of the variants; no two parts have a component in common
        #[arg(long, value_name = "K/N", value_parser = test::shard)]
        shard: Option<(usize, usize)>,
        /// Build the other variants when one fails
        #[arg(long, short)]
        keep_going: bool,
        /// Leave out the check that each library fits its variant
        #[arg(long)]
        no_verify: bool,
    },
    /// Build, and write a reproducible archive with its SBOM and checksums
    Package(Box<package::PackageArgs>),
    /// Print multilib.yaml
    Multilib(ManifestArgs),
    /// Say which variant some clang flags get, and why each near miss lost
    Select {
        #[command(flatten)]
        manifest: ManifestArgs,
        /// Clang flags
        #[arg(last = true, required = true)]
        flags: Vec<String>,
    },
    /// Check the manifest, and prove the selection against the real clang
    Check(ManifestArgs),
    /// Run upstream's test suites on the variants
    Test(Box<test::TestArgs>),
    /// Say whether objects, archives, programs, shared libraries and Android packages fit a target, or each other
    Verify {
        /// The files to look at
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// The target's clang flags
        #[arg(last = true)]
        flags: Vec<String>,
    },
    /// Write the files and tools with which a build system uses a target
    Export(Box<export::ExportArgs>),
    /// Manage the cross targets of LDC, the D compiler
    #[command(subcommand)]
    Ldc(ldc::LdcCommand),
    /// Look after the store
    #[command(subcommand)]
    Cache(cache::CacheCommand),
    /// Print a script with which a shell completes these commands
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Find missing tools, and an environment that would spoil a cross build
    Doctor {
        /// Clang flags: look at what that target needs
        #[arg(last = true)]
        flags: Vec<String>,
    },
}

#[derive(Args)]
struct Subset {
    #[command(flatten)]
    manifest: ManifestArgs,
    #[command(flatten)]
    variants: VariantArgs,
}

#[derive(Args)]
struct Listing {
    #[command(flatten)]
    subset: Subset,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Runs the `crosskiln` command. `args` starts with the program's name, as [`std::env::args_os`] does.
///
/// For `cc` and `c++`, clang replaces the calling process.
pub fn main(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    crate::store::guest::join_parent();
    let args = Vec::from_iter(args);
    let outcome = match driver_call(&args) {
        Some((is_cxx, clang_args)) => driver::run(is_cxx, clang_args),
        None if args.get(1).is_some_and(|word| word == driver::gcc::COMMAND) => {
            driver::gcc::run(args.get(2..).unwrap_or_default())
        }
        None if args.get(1).is_some_and(|word| word == pkg_config::COMMAND) => {
            pkg_config::run(args.get(2..).unwrap_or_default())
        }
        None if args.get(1).is_some_and(|word| word == driver::resources::COMMAND) => {
            driver::resources::run_exported(args.get(2..).unwrap_or_default())
        }
        None => dispatch(args),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        report::line(&error.to_string());
        error.exit_code()
    }))
}

/// Not inlined, since `cc` would pay for touching each page of its large stack frame.
#[inline(never)]
fn dispatch(args: Vec<OsString>) -> Result<u8> {
    let matches = Cli::command().get_matches_from(&args);
    let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    if let Command::Build { .. } | Command::Package(_) | Command::Test(_) | Command::Export(_) | Command::Ldc(_) =
        command
    {
        host::check_shell(&format!("`{}`", matches.subcommand_name().unwrap_or_default()))?;
    }
    let store = Store::from_env()?;
    // The commands that choose their own exit code return it.
    match command {
        // These are here for the help text. `driver_call` takes them before clap does.
        Command::Cc | Command::Cxx => return driver::run(matches!(command, Command::Cxx), Vec::new()),
        Command::Run(args) => return runner::run(&store, &args.into()),
        Command::Init { preset, manifest } => toolchain::init(preset, &manifest),
        Command::Import { file, libc } => toolchain::import(&file, &libc),
        Command::Schema => output::json(&manifest::json_schema()),
        Command::Options { manifest, json } => library::options(&manifest.load_to_read()?.0, json),
        Command::Variants(Listing { subset, json }) => {
            subset.manifest.with_toolchain(&store, |loaded| toolchain::variants(loaded, &subset.variants, json))
        }
        Command::Fetch(subset) => {
            subset.manifest.with_toolchain(&store, |loaded| toolchain::fetch(loaded, &subset.variants))
        }
        Command::Plan(Listing { subset, json }) => {
            subset.manifest.with_toolchain(&store, |loaded| toolchain::plan(loaded, &subset.variants, json))
        }
        Command::Build { mut subset, destination, shard, keep_going, no_verify } => {
            subset.manifest.may_push_nothing = shard.is_some();
            subset.manifest.with_tools(&store, IfMissing::Build, |loaded| {
                loaded.settings.keeps_going = keep_going;
                loaded.verifies = !no_verify;
                toolchain::build(loaded, &subset.variants, shard, &destination)
            })
        }
        Command::Package(args) => package::run(&store, *args),
        Command::Multilib(manifest) => manifest.with_toolchain(&store, selection::multilib),
        Command::Select { manifest, flags } => {
            manifest.with_toolchain(&store, |loaded| selection::select(loaded, &flags))
        }
        Command::Check(manifest) => {
            let (loaded, settings) = manifest.load_to_read()?;
            let compiler = tools::compiler(&store, &loaded, &settings, IfMissing::UseInstalled)?;
            library::check(&store, &compiler, &loaded, &settings)?;
            selection::check(&Toolchain::new(&store, &compiler, settings, loaded)?)
        }
        Command::Test(args) => return test::run(&store, &args),
        Command::Verify { files, json, flags } => return verify::run(&store, files, &flags, json),
        Command::Export(export) => {
            let given = matches.subcommand().map_or(&matches, |(_, given)| given);
            export::run(&store, &export, given, args.get(1..).unwrap_or_default())
        }
        Command::Ldc(command) => ldc::run(&store, command),
        Command::Cache(command) => return cache::run(&store, command),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "crosskiln", &mut script);
            output::text(&process::text(&script))
        }
        Command::Doctor { flags } => return doctor::run(&store, &flags),
    }?;
    Ok(0)
}

/// Whether it is C++, and clang's arguments, if this is `cc`, `c++` or a link named like `arm-none-eabi-cc`.
fn driver_call(args: &[OsString]) -> Option<(bool, Vec<OsString>)> {
    let is_cxx = |name: &str| [("cc", false), ("c++", true)].into_iter().find(|mode| mode.0 == name).map(|mode| mode.1);
    let program = Path::new(args.first()?).file_name()?.to_string_lossy();
    if let Some((triple, is_cxx)) = program.rsplit_once('-').and_then(|(triple, name)| Some((triple, is_cxx(name)?))) {
        let target = (triple != "crosskiln").then(|| OsString::from(format!("--target={triple}")));
        return Some((is_cxx, target.into_iter().chain(args.iter().skip(1).cloned()).collect()));
    }
    Some((is_cxx(args.get(1)?.to_str()?)?, args.get(2..)?.to_vec()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_two_arguments_of_a_command_clash() {
        <super::Cli as super::CommandFactory>::command().debug_assert();
    }
}
