//! The suites of LLVM's runtimes, run by lit from the same source.
//!
//! lit finds the tests and judges each. It runs as a server (`support/lit_server.py`), so that every test takes a slot
//! of the one job pool, has a time limit, and is remembered on its own.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::results::{Attempt, Verdict};
use super::rig::{self, Bench, Threads};
use super::{Harness, timed};
use crate::base::{Error, Result, host, process, shell_join, tree, words};
use crate::engine::{Action, CLANG, Fix, Plan, Source};
use crate::machine::inspect::Mapped;
use crate::machine::{Arch, Property, arm};
use crate::manifest::{Suite, Variant};
use crate::runtime::Runtime;
use crate::runtime::platform::position::STATIC_PIE;
use crate::source::Project;
use crate::store::{self, Inputs};

const SERVER: &str = include_str!("support/lit_server.py");
const SCHEDULER: &str = include_str!("support/scheduler.c");
/// The file that a script leaves if its command was killed or could not start.
const CUT_OFF: &str = "cut-off";

pub fn inputs() -> Inputs {
    Inputs::default().with("lit server", store::digest(SERVER)).with("scheduler", store::digest(SCHEDULER))
}

pub fn source(variant: &Variant, runtime: &Runtime, suite: Suite) -> Result<Source> {
    let folders: &[&str] = match suite {
        Suite::Builtins => &["compiler-rt", "llvm/utils/lit", "third-party"],
        _ => &["libcxx", "libcxxabi", "libunwind", "llvm/utils/lit"],
    };
    let fixes = if rig::is_under_qemu_user(variant) { fewer_threads(suite) } else { Vec::new() };
    runtime.source(Project::Llvm, folders, fixes)
}

/// Some tests start tens of thousands of threads, in rounds that are all alike. qemu-user keeps memory for each thread
/// that has ended, 240 KB in 7.2 for AArch64, and gets slower with each.
fn fewer_threads(suite: Suite) -> Vec<Fix> {
    let loops: &[(&str, &str)] = match suite {
        Suite::Cxx => &[
            ("libcxx/test/std/atomics", r"(for \((?:int|auto) i = 0; i < )100;"),
            ("libcxx/test/std/input.output/syncstream", r"(for \(size_t i = 0; i < )1024;"),
        ],
        Suite::Cxxabi => &[("libcxxabi/test", r"(constexpr int TestSamples = )50;")],
        _ => &[],
    };
    let fix = |&(tests, rounds)| Fix::replace("fewer-threads", &[tests], rounds, "${1}2;").needed_with(rounds);
    loops.iter().map(fix).collect()
}

pub struct Server {
    process: Child,
    /// It may hold credentials, so it is on no disk and in no command line.
    _environment: host::FileInMemory,
    /// In the temporary directory, since a socket's path must be short.
    socket_folder: tempfile::TempDir,
    names: Vec<String>,
    timeout: Duration,
}

#[derive(Deserialize)]
struct Reply {
    code: String,
    output: String,
}

impl Server {
    pub fn start(bench: &Bench, suite: Suite) -> Result<Self> {
        let workspace = bench.workspace;
        let (root, socket_folder) = (workspace.root(), tempfile::tempdir()?);
        let mut settings = if suite == Suite::Builtins { builtins(bench)? } else { cxx(bench, suite)? };
        if let Some(settings) = settings.as_object_mut() {
            settings.insert("suite".into(), suite.to_string().into());
            settings.insert("socket".into(), socket_path(socket_folder.path()).to_string_lossy().into());
        }
        tree::write(&root.join("settings.json"), settings.to_string())?;
        tree::write(&root.join("lit_server.py"), SERVER)?;

        // Tests get the environment only as they run, where a runner may need it.
        let environment = host::FileInMemory::new(exports().as_bytes())?;
        let restore = format!(". {}; exec \"$@\"", environment.path.display());
        let run = shell_join(
            [words(["env", "-i", "/bin/sh", "-c", &restore, "sh", &bench.own_program]), bench.run_args.clone()]
                .concat(),
        );
        script(&root.join("run"), &format!("mkdir -p \"$1\" && cd \"$1\" && shift && {run} \"$@\""))?;

        let log = root.join("lit.log");
        let mut command = workspace.command(&[host::PYTHON.find()?.to_string_lossy().as_ref(), "../lit_server.py"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(fs_err::File::create(&log)?.into_file());
        let mut process = command.spawn().map_err(|error| process::cannot_start(&command, &error))?;
        let mut listing = String::new();
        process.stdout.take().map(|stdout| BufReader::new(stdout).read_line(&mut listing)).transpose()?;
        let mut server =
            Self { process, socket_folder, _environment: environment, names: Vec::new(), timeout: bench.timeout };
        server.names = serde_json::from_str(&listing).map_err(|_| {
            let said = process::text(&std::fs::read(&log).unwrap_or_default());
            Error::failed(format!("lit cannot load the suite `{suite}`")).detail(process::tail(&said, 30))
        })?;
        // lit has probed the compiler and the library, and skips the tests of whatever a probe did not find.
        if root.join(CUT_OFF).exists() {
            return Err(process::no_answer("lit", "a tool that it probed with was killed, or could not start"));
        }
        Ok(server)
    }
}

/// A script that restores this process's environment.
fn exports() -> String {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let export = |(name, value): (OsString, OsString)| {
        let name = name.to_str().filter(|name| is_name(name))?;
        // With `command`, a variable that the shell keeps read-only does not end the script.
        Some(format!("command export {name}={} 2>/dev/null\n", shell_join([value.to_string_lossy()])))
    };
    std::env::vars_os().filter_map(export).collect()
}

fn socket_path(folder: &Path) -> PathBuf {
    folder.join("lit")
}

/// Users' words go into scripts, since lit would read a `%` in them as its own.
fn script(path: &Path, line: &str) -> Result<String> {
    let mark = path.with_file_name(CUT_OFF);
    let ending = format!("code=$?\ncase $code in 126|127|137|143|254) : >{} ;; esac\nexit $code", mark.display());
    tree::write(path, format!("#!/bin/sh\n{line}\n{ending}\n"))?;
    host::set_mode(path, 0o700)?;
    Ok(path.to_string_lossy().into_owned())
}

fn compiler(bench: &Bench, name: &str, flags: &[String]) -> Result<String> {
    let command = [vec![bench.workspace.expand(CLANG)], bench.target_flags(), flags.to_vec()].concat();
    // Some tests ask for fixed addresses, which clang refuses beside `-static-pie`.
    let (usual, fixed) = (shell_join(&command), shell_join(command.iter().filter(|flag| *flag != STATIC_PIE)));
    let line = format!("case \" $* \" in *' -no-pie '*) {fixed} \"$@\" ;; *) {usual} \"$@\" ;; esac");
    script(&bench.workspace.root().join(name), &line)
}

fn builtins(bench: &Bench) -> Result<Value> {
    let code = &bench.variant.target.code;
    let folder = bench.workspace.root().join("builtins").join(bench.variant.target.platform().prefix).join("lib");
    let library = folder.join("libclang_rt.builtins.a");
    let members = Mapped::open(&library)?.objects("")?;
    let stems = members.iter().filter_map(|member| member.name.trim_start_matches('(').split('.').next());
    // The tests declare the functions themselves, so they need the macros that the library was built with.
    let plan: Plan = bench.workspace.engine.plan(bench.dependency("builtins")?)?;
    let is_shared = |flag: &&String| flag.starts_with("-DCOMPILER_RT_") || *flag == "-fforce-enable-int128";
    let mut flags = words(["-Qunused-arguments"]);
    let of_c = plan.actions.iter().filter_map(Action::as_compile).find(|compile| compile.source.ends_with(".c"));
    flags.extend(of_c.iter().flat_map(|compile| &compile.command).filter(is_shared).cloned());
    let arch = match code.arch {
        Arch::Arm if arm::is_m_profile(code) && !code.has("armv7-m") => "armv6m".to_owned(),
        Arch::X86_64 | Arch::I386 => "x86".to_owned(),
        other => other.name().to_owned(),
    };
    Ok(json!({
        "compiler": compiler(bench, "cc", &flags)?,
        "library_folder": folder,
        "link_flags": shell_join(bench.link_flags()),
        "triple": bench.variant.target.triple(),
        "features": stems.map(|stem| format!("librt_has_{stem}")).chain([format!("{arch}-target-arch")]).collect::<Vec<_>>(),
    }))
}

fn cxx(bench: &Bench, suite: Suite) -> Result<Value> {
    let target = &bench.variant.target;
    let has_exceptions = target.code.is_on(Property::Exceptions);
    let mut features = Vec::from_iter((!target.system.has_os()).then_some("libunwind-no-threads"));
    features.extend((target.code.arch == Arch::Arm && suite == Suite::Unwind).then_some("libunwind-arm-ehabi"));
    let (mut flags, mut link_flags) = (words(["--driver-mode=g++"]), bench.link_flags());
    // A module is refused unless it was compiled with `-pthread` as the test that imports it is.
    flags.extend(target.system.has_os().then(|| "-pthread".to_owned()));
    match bench.threads {
        Threads::OnOurScheduler if suite != Suite::Unwind => link_flags.insert(0, scheduler(bench)?),
        Threads::AsConfigured => {}
        _ => {
            features.push("no-threads");
            flags.extend(words(["--start-no-unused-arguments", "-DTEST_HAS_NO_THREADS=", "--end-no-unused-arguments"]));
        }
    }
    Ok(json!({
        "compiler": compiler(bench, "c++", &flags)?,
        "link_flags": shell_join(link_flags),
        "triple": target.triple(),
        "features": features,
        "include": Path::new(bench.variant.target.platform().prefix).join("include"),
        "is_bare_metal": !target.system.has_os(),
        "exceptions": has_exceptions,
        "rtti": has_exceptions || target.code.is_on(Property::Rtti),
    }))
}

/// Compiles the scheduler, and returns its object.
fn scheduler(bench: &Bench) -> Result<String> {
    let source = bench.workspace.root().join("scheduler.c");
    tree::write(&source, SCHEDULER)?;
    let object = source.with_extension("o").to_string_lossy().into_owned();
    let mut compile = bench.workspace.command(&[bench.workspace.expand(CLANG)]);
    process::stdout(compile.args(bench.target_flags()).args(["-O2", "-c", "-o", &object]).arg(source))?;
    Ok(object)
}

impl Harness for Server {
    fn names(&self) -> Vec<String> {
        self.names.clone()
    }

    fn run(&self, name: &str, folder: &Path) -> Result<Attempt> {
        let lost = |cause: String| Error::failed(format!("lit ended while it ran `{name}`")).detail(cause);
        let mut stream = host::LocalStream::connect(socket_path(self.socket_folder.path()))?;
        writeln!(stream, "{}", json!({"name": name, "folder": folder}))?;
        let mut lines = BufReader::new(&stream).lines();
        let worker: u32 = serde_json::from_str(&lines.next().transpose()?.unwrap_or_default())
            .map_err(|error| lost(error.to_string()))?;
        stream.set_read_timeout(Some(self.timeout))?;
        let Ok(reply) = lines.next().transpose() else {
            host::kill_with_descendants(worker);
            return Ok(Attempt { verdict: Verdict::CutOff, output: timed::timed_out(self.timeout) });
        };
        let reply: Reply = serde_json::from_str(&reply.unwrap_or_default()).map_err(|error| lost(error.to_string()))?;
        let verdict = Verdict::of_lit(&reply.code);
        // lit prints each command twice.
        let said: Vec<&str> =
            reply.output.trim().lines().filter(|line| !line.starts_with("# executed command: ")).collect();
        Ok(Attempt::new(verdict, &said.join("\n")))
    }
}

impl Drop for Server {
    /// `wait` closes the server's stdin, which ends the server.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
