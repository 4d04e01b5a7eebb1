//! The compiler for the user's libraries: our clang, this machine's own, or an existing cross toolchain.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use minijinja::{ErrorKind, Value};

use crate::base::{Error, Result, host, process, words};
use crate::clang::{Compiler, args};
use crate::machine::{Arch, Target, verdict};
use crate::manifest::rules::expression::version;
use crate::manifest::rules::{Key, Settings};
use crate::manifest::split_flags;
use crate::store::{self, Store};

#[derive(Clone)]
pub struct Tools {
    cc: Driver,
    /// A missing C++ compiler is an error only when there is C++ to compile.
    cxx: Result<Driver>,
    pub ar: String,
    /// What the names of `nm` and its kin start with.
    tool_prefix: String,
    pub launcher: Vec<String>,
    /// Whether it is our clang, which gets the variant's runtime.
    pub is_own: bool,
    is_native: bool,
    pub is_clang: bool,
    pub version: String,
    pub identity: String,
    /// Leaves out what differs between two installations of one compiler.
    pub identity_anywhere: String,
}

/// A compiler's command, such as `ccache gcc`.
#[derive(Clone)]
struct Driver {
    program: String,
    args: Vec<String>,
}

impl Driver {
    fn words(&self) -> Vec<String> {
        words([&self.program].into_iter().chain(&self.args))
    }

    fn command(&self) -> std::process::Command {
        let mut command = process::clean(&self.program);
        command.args(&self.args);
        command
    }

    fn macros(&self, flags: &[String]) -> Result<String> {
        process::stdout(self.command().args(flags).args(["-dM", "-E", "-xc", host::NULL_DEVICE]))
    }
}

fn find(program: &str) -> Result<String> {
    let found = which::which(program).map_err(|_| {
        Error::failed(format!("there is no `{program}` on the PATH"))
            .hint("install it, or correct the prefix or the name")
    })?;
    Ok(std::path::absolute(found)?.to_string_lossy().into_owned())
}

impl Tools {
    pub fn own(compiler: &Compiler) -> Self {
        let clang =
            |args: &[&str]| Driver { program: compiler.clang.to_string_lossy().into_owned(), args: words(args) };
        Self {
            cc: clang(&[]),
            cxx: Ok(clang(&["--driver-mode=g++"])),
            ar: compiler.bin.join("llvm-ar").to_string_lossy().into_owned(),
            tool_prefix: compiler.bin.join("llvm-").to_string_lossy().into_owned(),
            launcher: Vec::new(),
            is_own: true,
            is_native: false,
            is_clang: true,
            version: compiler.version.clone(),
            identity: compiler.identity.clone(),
            identity_anywhere: compiler.identity.clone(),
        }
    }

    pub fn of(compiler: &Compiler, settings: &Settings) -> Result<Self> {
        let mut launcher = settings.all(Key::Launcher).to_vec();
        if let Some(program) = launcher.first_mut() {
            *program = find(program)?;
        }
        let is_native = settings.is_on(Key::Native);
        let prefix = |key| settings.last(key).filter(|_| !is_native);
        let compiler_prefix = prefix(Key::CompilerPrefix).or(prefix(Key::ToolchainPrefix));
        if settings.is_on(Key::EmbedOnly) || (!is_native && compiler_prefix.is_none()) {
            return Ok(Self { launcher, ..Self::own(compiler) });
        }
        let command = |key, variable: &str, native: &str, cross: &str| {
            let text = std::env::var_os(variable).filter(|_| is_native).unwrap_or_default();
            let of_environment = split_flags(&text.to_string_lossy())
                .ok_or_else(|| Error::bad_input(format!("a quote in `{variable}` is not closed")))?;
            let name = settings.last(key).unwrap_or(if is_native { native } else { cross });
            let named = format!("{}{name}", compiler_prefix.unwrap_or_default());
            let (program, args) = of_environment.split_first().unwrap_or((&named, &[]));
            Ok(Driver { program: find(program)?, args: args.to_vec() })
        };
        let cc: Driver = command(Key::Cc, "CC", "cc", "gcc")?;
        // The compiler's name says nothing: `cc` may be either kind, and so may a vendor's `gcc`.
        let macros = cc.macros(&[])?;
        let defined: BTreeMap<&str, &str> =
            macros.lines().filter_map(|line| line.strip_prefix("#define ")?.split_once(' ')).collect();
        let is_clang = defined.contains_key("__clang__");
        let parts = match is_clang {
            true => ["__clang_major__", "__clang_minor__", "__clang_patchlevel__"],
            false => ["__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"],
        };
        let tool_prefix = prefix(Key::ToolchainPrefix).or(compiler_prefix).unwrap_or_default().to_owned();
        Ok(Self {
            cxx: command(Key::Cxx, "CXX", "c++", "g++"),
            ar: find(&format!("{tool_prefix}ar"))?,
            tool_prefix,
            launcher,
            is_own: false,
            is_native,
            is_clang,
            version: parts.map(|name| defined.get(name).copied().unwrap_or("0")).join("."),
            identity: format!("{} {}", host::stamp(Path::new(&cc.program))?, store::digest(&macros)),
            identity_anywhere: store::digest(&macros),
            cc,
        })
    }

    pub fn driver(&self, is_cxx: bool) -> Result<Vec<String>> {
        if is_cxx { self.cxx.clone().map(|cxx| cxx.words()) } else { Ok(self.cc.words()) }
    }

    pub fn major(&self) -> u32 {
        self.version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or(0)
    }

    /// The path of one of the toolchain's binary tools, such as `nm`.
    pub fn binary_tool(&self, name: &str) -> Result<String> {
        find(&format!("{}{name}", self.tool_prefix))
    }

    /// The program that demangles names in messages, or `cat` if there is none.
    pub fn demangler(&self) -> String {
        self.binary_tool("cxxfilt").or_else(|_| self.binary_tool("c++filt")).unwrap_or_else(|_| "cat".into())
    }

    /// The predefined macros.
    pub fn macros(&self, flags: &[String]) -> Result<BTreeSet<String>> {
        Ok(self.cc.macros(flags)?.lines().map(str::to_owned).collect())
    }

    /// The value of `compiler` in conditions.
    pub fn facts(&self) -> Value {
        let kind = if self.is_clang { "clang" } else { "gcc" };
        Value::from_pairs([("kind", kind.into()), ("version", version(&self.version))])
    }

    /// A variant's flags, as this compiler takes them.
    pub fn target_flags(&self, flags: &[String], target: &Target) -> Vec<String> {
        if self.is_clang {
            // A host's clang finds its configuration and linker by its own spelling of the triple.
            let for_host = [format!("--target={}", host::triple())];
            let flags = flags.strip_prefix(&for_host).filter(|_| self.is_native).unwrap_or(flags);
            return [flags, &words(["-Qunused-arguments"])].concat();
        }
        let is_only_clangs =
            |flag: &String| ["--target=", "-stdlib=", "-mhwdiv="].iter().any(|start| flag.starts_with(start));
        let all = args::parse(flags).iter().flat_map(|arg| arg.words()).collect::<Vec<_>>();
        let width =
            target.code.arch.is_x86().then(|| if target.code.arch == Arch::I386 { "-m32" } else { "-m64" }.to_owned());
        all.into_iter().filter(|flag| !is_only_clangs(flag)).chain(width).collect()
    }

    /// Whether a link would find `libNAME`. Our clang has only what lies in the variant's own sysroot.
    pub fn library_finder(&self, flags: Vec<String>, sysroot: Option<PathBuf>) -> Value {
        let (tools, answers) = (self.clone(), Mutex::new(BTreeMap::new()));
        Value::from_function(move |name: &str| -> Result<bool, minijinja::Error> {
            let is_found = |ending: &str| {
                let mut command = tools.cc.command();
                command.args(&flags).args(sysroot.iter().map(|root| format!("--sysroot={}", root.display())));
                let said = process::stdout(command.arg(format!("-print-file-name=lib{name}.{ending}")))
                    .map_err(|error| minijinja::Error::new(ErrorKind::InvalidOperation, error.render("cause")))?;
                let found = Path::new(said.trim());
                let is_in_sysroot = sysroot.as_ref().is_some_and(|root| found.starts_with(root));
                Ok::<_, minijinja::Error>(found.is_absolute() && (!tools.is_own || is_in_sysroot))
            };
            // A common rule asks once for each library and program.
            let mut answers = answers.lock().unwrap_or_else(PoisonError::into_inner);
            let answer = answers
                .get(name)
                .copied()
                .map_or_else(|| Ok::<_, minijinja::Error>(is_found("so")? || is_found("a")?), Ok)?;
            answers.insert(name.to_owned(), answer);
            Ok(answer)
        })
    }

    /// A compiler that is not ours may be for any machine, so it compiles a line before it is trusted with the rest.
    pub fn check_target(&self, store: &Store, compiler: &Compiler, flags: &[String], target: &Target) -> Result<()> {
        if self.is_own {
            return Ok(());
        }
        let question = compiler.question(store, "command", flags)?.with("compiles for", target.label());
        let question = question.with("tools", format!("{} {}", self.identity, process::shell_join(self.cc.words())));
        store.memo(&question, || {
            let folder = tempfile::tempdir()?;
            fs_err::write(folder.path().join("probe.c"), "float probe(float x) { return x; }\n")?;
            let ran = process::output(self.cc.command().args(flags).args(["-c", "probe.c"]).current_dir(&folder))?;
            let causes = match ran.status.success() {
                true => verdict::link_conflicts(store, compiler, &folder.path().join("probe.o"), target)?,
                false => vec![process::tail(&process::text(&ran.stderr), 5)],
            };
            if causes.is_empty() {
                return Ok(());
            }
            Err(Error::bad_input(format!("`{}` does not compile for `{}`", self.cc.program, target.label()))
                .details(causes)
                .hint("name a toolchain for that target, or leave the choice to crosskiln"))
        })
    }
}
