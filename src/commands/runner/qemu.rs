//! What a QEMU can do, found by trying it. The store remembers each answer for that very program.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::sandbox;
use crate::base::{Error, Result, host, process, tree, words};
use crate::machine::Code;
use crate::machine::board::{self, AddressMap, Machine, Objection};
use crate::store::{Inputs, Store};

const EMPTY_MACHINE: [&str; 5] = ["-machine", "none", "-nodefaults", "-display", "none"];
const MONITOR: [&str; 3] = ["-S", "-qmp", "stdio"];
/// QEMU answers in a fraction of a second. This only keeps a broken one from hanging `run`.
const PATIENCE: Duration = Duration::from_secs(60);

/// How QEMU and GLib say that something other than the question ended them.
const DISTURBANCES: [&str; 3] = ["terminating on signal", "failed to allocate", "Unable to reserve"];

pub struct Qemu<'a> {
    store: &'a Store,
    pub program: PathBuf,
    identity: String,
    code: &'a Code,
    is_user_mode: bool,
}

#[derive(Serialize, Deserialize)]
struct Answer {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

impl Answer {
    /// What the monitor returned for each request that succeeded.
    fn results(&self) -> Vec<Value> {
        let replies = self.stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        replies.filter_map(|mut reply| reply.get_mut("return").map(Value::take)).collect()
    }
}

impl<'a> Qemu<'a> {
    /// The QEMU that emulates boards for this code.
    pub fn system(store: &'a Store, code: &'a Code) -> Result<Self> {
        let program = board::emulator(code.arch).find()?;
        Ok(Self { store, identity: identity(&program)?, program, code, is_user_mode: false })
    }

    /// The QEMU that runs this code as a Linux program.
    pub fn user(store: &'a Store, code: &'a Code) -> Result<Self> {
        let program = board::user_emulator(code).find()?;
        Ok(Self { store, identity: identity(&program)?, program, code, is_user_mode: true })
    }

    /// Only a success is remembered, since the kernel or a container may be what refuses.
    pub fn check_sandbox(&self) -> Result<()> {
        self.try_cpu(None)?;
        let question = Inputs::default().with("qemu", &self.identity).with("takes", sandbox::OPTIONS.join(" "));
        self.store.memo(&question, || check_sandbox(&self.program))
    }

    /// Whether a system emulator starts with these arguments.
    pub fn takes(&self, args: &[&str]) -> Result<bool> {
        // QEMU must start without the arguments first, or a passing failure would be remembered as a refusal.
        self.try_cpu(None)?;
        Ok(self.ask_monitor(&words(args), None)?.succeeded)
    }

    /// `kind` is a value of `-machine` without its options.
    pub fn has_machine(&self, kind: &str) -> Result<bool> {
        let answer = self.ask_monitor(&[], Some(json!({"execute": "query-machines"})))?;
        let is_named = |machine: &Value| ["name", "alias"].iter().any(|key| machine[key] == kind);
        Ok(answer.results().iter().filter_map(Value::as_array).flatten().any(is_named))
    }

    /// Makes the machine, and runs nothing on it.
    pub fn address_map(&self, machine: &Machine) -> Result<AddressMap> {
        let mut args = words(["-machine", &machine.name, "-nodefaults", "-display", "none"]);
        args.extend(words(["-cpu", &machine.cpu]).into_iter().filter(|_| !machine.cpu.is_empty()));
        args.extend([&machine.args[..], &words(sandbox::OPTIONS), &words(MONITOR)].concat());
        let input = requests([
            json!({"execute": "human-monitor-command", "arguments": {"command-line": "info mtree -f"}}),
            json!({"execute": "qom-get", "arguments": {"path": "/machine", "property": "memory-backend"}}),
        ]);
        let no_map = |stderr: &str| {
            Error::failed(format!("`{}` does not list the memory of `{}`", self.program.display(), machine.name))
                .detail(process::tail(stderr, 5))
                .hint("check `--machine` and `--cpu`")
        };
        let answer = self.store.memo(&self.question(&args, &input), || match start(&self.program, &args, &input)? {
            answer if answer.succeeded => Ok(answer),
            answer => Err(no_map(&answer.stderr)),
        })?;
        let results = answer.results();
        let mut texts = results.iter().filter_map(Value::as_str);
        let (listing, main_ram) = (texts.next().unwrap_or_default(), texts.next().unwrap_or_default());
        AddressMap::parse(listing, main_ram.trim_start_matches("/objects/")).ok_or_else(|| no_map(&answer.stderr))
    }

    /// Makes the CPU, and runs nothing on it.
    fn try_cpu(&self, cpu: Option<&str>) -> Result<Answer> {
        let cpu = words(cpu.iter().flat_map(|cpu| ["-cpu", cpu]));
        match self.is_user_mode {
            // qemu-user makes the CPU before it finds that the file is no program.
            true => self.ask(&[cpu, words(["/dev/null"])].concat(), "", false),
            false => self.ask_monitor(&cpu, None),
        }
    }

    fn ask_monitor(&self, args: &[String], request: Option<Value>) -> Result<Answer> {
        let (all_args, input) = monitor_session(args, request);
        self.ask(&all_args, &input, args.is_empty())
    }

    fn question(&self, args: &[String], input: &str) -> Inputs {
        Inputs::default().with("qemu", &self.identity).with("arguments", args.join(" ")).with("input", input)
    }

    /// If it `must_succeed`, a failure is an error, and is not remembered.
    fn ask(&self, args: &[String], input: &str, must_succeed: bool) -> Result<Answer> {
        self.store.memo(&self.question(args, input), || match start(&self.program, args, input)? {
            answer if must_succeed && !answer.succeeded => Err(no_answer(&self.program, &answer.stderr)),
            answer => Ok(answer),
        })
    }
}

impl board::Qemu for Qemu<'_> {
    fn objection(&self, cpu: &str) -> Result<Option<Objection>> {
        let (plain, tried) = (self.try_cpu(None)?, self.try_cpu(Some(cpu))?);
        // What QEMU says whatever the CPU, such as that one of its modules is missing, is no objection.
        let new: Vec<&str> = tried.stderr.lines().filter(|line| !plain.stderr.contains(line)).collect();
        let is_refusal = if self.is_user_mode { !new.is_empty() } else { !tried.succeeded };
        let text = if new.is_empty() { tried.stderr.clone() } else { new.join("\n") };
        Ok((is_refusal || !new.is_empty()).then_some(Objection { text, is_refusal }))
    }

    fn cpu_switches(&self, model: &str) -> Result<Vec<String>> {
        if self.is_user_mode {
            // qemu-user cannot list switches, so the system emulator does. qemu-user may still object to each.
            return Qemu::system(self.store, self.code)?.cpu_switches(model);
        }
        let request = json!({"execute": "qom-list-properties", "arguments": {"typename": model}});
        let answer = self.ask_monitor(&[], Some(request))?;
        let results = answer.results();
        let properties = results.iter().find_map(Value::as_array).ok_or_else(|| {
            Error::failed(format!("`{}` does not list what its CPU takes", self.program.display()))
                .detail(process::tail(&answer.stderr, 5))
                .hint("name a CPU with `--cpu`")
        })?;
        let switches = properties.iter().filter(|property| property["type"] == "bool");
        let mut names = words(switches.filter_map(|property| property["name"].as_str()));
        names.sort_unstable();
        Ok(names)
    }

    fn register_dump(&self, cpu: &str, instructions: &[u32]) -> Result<Option<String>> {
        if self.is_user_mode {
            return Ok(None);
        }
        let mut args = words(EMPTY_MACHINE.into_iter().chain(["-cpu", cpu, "-m", "2M", "-semihosting", "-d", "cpu"]));
        for (index, instruction) in instructions.iter().enumerate() {
            args.extend(["-device".into(), format!("loader,addr={},data={instruction:#x},data-len=4", 4 * index)]);
        }
        Ok(Some(self.ask(&args, "", false)?.stderr))
    }
}

/// Fails unless this system emulator can confine firmware.
pub fn check_sandbox(program: &Path) -> Result<()> {
    let (args, input) = monitor_session(&words(sandbox::OPTIONS), None);
    let answer = start(program, &args, &input)?;
    if answer.succeeded { Ok(()) } else { Err(sandbox::unavailable(program, &answer.stderr)) }
}

/// The arguments and the input with which a system emulator starts, answers the request and quits.
fn monitor_session(args: &[String], request: Option<Value>) -> (Vec<String>, String) {
    ([&words(EMPTY_MACHINE), args, &words(MONITOR)].concat(), requests(request))
}

/// The monitor's input, from its greeting to its end.
fn requests(own: impl IntoIterator<Item = Value>) -> String {
    let all = [json!({"execute": "qmp_capabilities"})].into_iter().chain(own).chain([json!({"execute": "quit"})]);
    all.map(|request| format!("{request}\n")).collect()
}

/// Changes when the program does. A script may start any QEMU, so that one is asked who it is.
fn identity(program: &Path) -> Result<String> {
    let is_script = tree::starts_with(program, b"#!");
    let version = if is_script { start(program, &words(["--version"]), "")?.stdout } else { String::new() };
    Ok(format!("{} {} {version}", program.display(), host::stamp(program)?))
}

fn start(program: &Path, args: &[String], input: &str) -> Result<Answer> {
    // The pipe stays open, since QEMU may drop requests that it has not answered when its input ends.
    let unasked = |error: std::io::Error| no_answer(program, &error.to_string());
    let (reader, mut writer) = std::io::pipe().map_err(unasked)?;
    writer.write_all(input.as_bytes())?;
    let capture = || NamedTempFile::new().map_err(unasked);
    let (stdout, stderr) = (capture()?, capture()?);
    let mut command = sandbox::clean_command(program);
    command.args(args).env("LC_ALL", "C").stdin(Stdio::from(reader)).stdout(stdout.reopen()?).stderr(stderr.reopen()?);
    host::die_with_parent(&mut command);
    host::forbid_core_dump(&mut command);
    let mut child = command.spawn().map_err(|error| process::cannot_start(&command, &error))?;
    let status = process::wait_within(&mut child, Some(PATIENCE))?;
    let text = |file: &NamedTempFile| fs_err::read(file.path()).map(|bytes| process::text(&bytes));
    let (stdout, stderr) = (text(&stdout)?, text(&stderr)?);
    // An answer that was cut off says nothing of the CPU.
    let is_cut_off = |status| !matches!(host::exit_code(status), 0 | 1 | host::ABORTED);
    let is_disturbed = process::starvation(&stderr).is_some() || DISTURBANCES.iter().any(|sign| stderr.contains(sign));
    let status = status.filter(|status| !is_cut_off(*status) && !is_disturbed);
    let succeeded = status.ok_or_else(|| no_answer(program, &stderr))?.success();
    Ok(Answer { succeeded, stdout, stderr })
}

fn no_answer(program: &Path, stderr: &str) -> Error {
    Error::no_answer(format!("`{}` failed when it was asked about its CPUs", program.display()))
        .detail(process::tail(stderr, 5))
        .hint("install it again, or put another QEMU first on the PATH")
}

/// One of QEMU's options, whose last value may hold commas.
pub fn ending_in(option: &str, value: &[u8]) -> OsString {
    let escaped = Vec::from_iter(value.split(|byte| *byte == b',')).join(&b",,"[..]);
    host::os_string(&[option.as_bytes(), &escaped].concat())
}
