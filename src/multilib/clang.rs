//! What selection asks of clang.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, host, parallel, process, words};
use crate::clang::Compiler;
use crate::machine::{Arch, Code, Flags, Target};
use crate::manifest::or_rejection;
use crate::store::{self, Inputs, Store};

/// The values of `-mfpu`, which no option of clang's lists. Clang is still asked for the features of each.
#[rustfmt::skip]
const FPU_NAMES: [&str; 22] = [
    "vfp", "vfpv2", "vfpv3", "vfpv3-fp16", "vfpv3-d16", "vfpv3-d16-fp16", "vfpv3xd", "vfpv3xd-fp16", "vfpv4",
    "vfpv4-d16", "fpv4-sp-d16", "fpv5-d16", "fpv5-sp-d16", "fp-armv8", "fp-armv8-fullfp16-d16",
    "fp-armv8-fullfp16-sp-d16", "neon", "neon-fp16", "neon-vfpv4", "neon-fp-armv8", "crypto-neon-fp-armv8", "none",
];

pub struct Clang<'a> {
    pub store: &'a Store,
    pub compiler: &'a Compiler,
    pub jobs: usize,
}

/// What clang made of a command line.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Pick {
    Dir(String),
    /// With the message of the error entry.
    Refused(String),
}

/// Each value of `-mfpu`, and what it adds to a core that has none.
pub struct Fpus(pub Vec<(&'static str, BTreeSet<String>)>);

impl Fpus {
    pub fn features(&self, name: &str) -> Option<&BTreeSet<String>> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, features)| features)
    }

    pub fn with_all(&self, features: &BTreeSet<String>) -> impl Iterator<Item = &'static str> {
        self.0.iter().filter(move |(_, own)| own.is_superset(features)).map(|(name, _)| *name)
    }
}

impl Clang<'_> {
    /// Why this clang cannot choose among variants, if it cannot. One that overlooks `-fPIC` would link code with
    /// fixed addresses into a position-independent program.
    pub fn inability_to_select(&self) -> Result<Option<Error>> {
        let seen = self.selection_flags(&words(["--target=arm-none-eabi", "-fPIC"]))?.unwrap_or_default();
        let Compiler { clang, version, .. } = self.compiler;
        Ok((!seen.contains(&"-fPIC".into())).then(|| {
            Error::failed(format!("clang {version} cannot choose among a toolchain's variants"))
                .detail(format!("`{}` does not take `-fPIC` into account when it selects a library", clang.display()))
                .hint("set `CROSSKILN_LLVM` to the `bin` directory of LLVM 22 or later")
        }))
    }

    pub fn check_can_select(&self) -> Result<()> {
        self.inability_to_select()?.map_or(Ok(()), Err)
    }

    pub fn code(&self, flags: &[String]) -> Result<Code> {
        Ok(Target::resolve(self.store, self.compiler, &Flags::of_words(flags))?.code)
    }

    /// `None` if the flags are rejected.
    pub fn accepted_code(&self, flags: &[String]) -> Result<Option<Code>> {
        Ok(or_rejection(self.code(flags))?.ok())
    }

    /// A packaged clang would otherwise select among its own libraries, and fail where none fits.
    fn command(&self) -> std::process::Command {
        let mut command = self.compiler.command();
        command.args(["--no-default-config", "--sysroot", host::NULL_DEVICE]);
        command
    }

    fn question(&self, what: &str, about: impl std::fmt::Display) -> Inputs {
        Inputs::default().with(what, about).with("compiler", &self.compiler.identity)
    }

    /// The normalised flags that clang selects by, or `None` if it rejects these.
    pub fn selection_flags(&self, flags: &[String]) -> Result<Option<Vec<String>>> {
        self.store.memo(&self.compiler.question(self.store, "flags to select by", flags)?, || {
            let output = process::output(self.command().args(flags).arg("-print-multi-flags-experimental"))?;
            Ok(or_rejection(printed(&output))?.ok().map(|text| words(text.lines())))
        })
    }

    pub fn fpus(&self) -> Result<Fpus> {
        let with = |name: &str| -> Result<BTreeSet<String>> {
            let flags = words(["--target=armv7a-none-eabi", "-mfloat-abi=softfp", &format!("-mfpu={name}")]);
            Ok(self.code(&flags)?.features)
        };
        let without = with("none")?;
        Ok(Fpus(parallel::map(self.jobs, &FPU_NAMES, |name| Ok((*name, &with(name)? - &without)))?))
    }

    /// Every CPU that clang lists and accepts for the architecture.
    pub fn cpus(&self, arch: Arch) -> Result<Vec<String>> {
        let target = format!("--target={}", arch.family());
        self.store.memo(&self.question("accepted CPUs", &target), || {
            let output = process::output(self.command().args([&target, "--print-supported-cpus"]))?;
            let listing = printed(&output)? + &process::text(&output.stderr);
            let listed = words(listing.lines().filter_map(|line| line.strip_prefix('\t')));
            let is_accepted = |cpu: &String| {
                Ok(self.accepted_code(&[target.clone(), format!("-mcpu={cpu}")])?.is_some_and(|code| code.arch == arch))
            };
            let accepted = parallel::map(self.jobs, &listed, is_accepted)?;
            let cpus = words(listed.iter().zip(accepted).filter(|(_, is_accepted)| *is_accepted).map(|(cpu, _)| cpu));
            if cpus.is_empty() {
                return Err(process::no_answer("clang", &format!("it lists no CPU that it accepts for {arch}")));
            }
            Ok(cpus)
        })
    }

    /// Checks a file that holds users' text. If clang cannot read it, every compile with the toolchain fails.
    pub fn check_readable(&self, yaml: &str) -> Result<()> {
        self.store.memo(&self.question("reads multilib.yaml", store::digest(yaml)), || {
            let Yaml { file, .. } = Yaml::new(yaml)?;
            let mut command = self.command();
            command.arg(format!("-multi-lib-config={}", file.path().display()));
            let output = process::output(command.args(["--target=arm-none-eabi", "-print-multi-directory"]))?;
            let said = process::text(&output.stderr);
            // A complaint about the file starts with its name and a place. An entry's own message does not.
            let place = format!("{}:", file.path().display());
            match said.strip_prefix(&place).and_then(|rest| rest.split_once("error: ")) {
                Some((_, complaint)) => Err(Error::bad_input("clang cannot read the manifest's `multilib.yaml`")
                    .details(complaint.lines().take(2))
                    .hint("look at that text in `select`, `[[error]]` or `[[multilib_flag]]`")),
                None => Ok(()),
            }
        })
    }

    pub fn pick(&self, yaml: &Yaml, flags: &[String]) -> Result<Pick> {
        let question = self.compiler.question(self.store, "pick for", flags)?.with("among", &yaml.digest);
        self.store.memo_with_refusal(&question, || self.ask_for_pick(yaml.file.path(), flags))
    }

    fn ask_for_pick(&self, yaml: &Path, flags: &[String]) -> Result<Pick> {
        let mut command = self.command();
        command.arg(format!("-multi-lib-config={}", yaml.display())).arg("-print-multi-directory").args(flags);
        let output = process::output(&mut command)?;
        let said = process::text(&output.stderr);
        if let Some((_, message)) = said.split_once("multilib configuration error: ") {
            return Ok(Pick::Refused(message.trim().to_owned()));
        }
        // A target that is not bare metal never reads the file.
        Ok(match printed(&output)?.trim() {
            "" | "." => Pick::Refused("no entry matches".into()),
            dir => Pick::Dir(dir.to_owned()),
        })
    }
}

/// A `multilib.yaml` in a file, for clang to read.
pub struct Yaml {
    file: tempfile::NamedTempFile,
    digest: String,
}

impl Yaml {
    pub fn new(text: &str) -> Result<Self> {
        let file = tempfile::Builder::new().suffix(".yaml").tempfile()?;
        fs_err::write(file.path(), text)?;
        Ok(Self { file, digest: store::digest(text) })
    }
}

/// What clang printed, or else its errors.
fn printed(output: &std::process::Output) -> Result<String> {
    let said = process::text(&output.stderr);
    let errors: Vec<&str> = said.lines().filter(|line| line.contains("error: ")).collect();
    match (output.status.success(), errors.is_empty()) {
        (true, _) => Ok(process::text(&output.stdout)),
        (false, false) => Err(Error::verbatim(errors.join("\n"), host::exit_code(output.status))),
        (false, true) => Err(process::no_answer("clang", "it failed without saying why").details(said.lines().take(5))),
    }
}
