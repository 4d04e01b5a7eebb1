//! A project folder to run crosskiln in.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use crate::servers::*;

pub const BINARY: &str = env!("CARGO_BIN_EXE_crosskiln");
/// Debian's, unless `./x test` has installed conda-forge's.
pub const LLVM: &str = or(option_env!("TEST_LLVM_22"), "/usr/lib/llvm-22/bin");
pub const LLVM_19: &str = or(option_env!("TEST_LLVM_19"), "/usr/lib/llvm-19/bin");
const ORIGINS: &str = or(option_env!("TEST_ORIGINS"), "debian");

const fn or(stated: Option<&'static str>, usual: &'static str) -> &'static str {
    if let Some(stated) = stated { stated } else { usual }
}

pub const M0: &str = "--target=arm-none-eabi -mcpu=cortex-m0";
pub const M4F: &str = "--target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard";
pub const A9: &str = "--target=arm-none-eabi -mcpu=cortex-a9 -mfloat-abi=hard";
pub const AARCH64: &str = "--target=aarch64-none-elf";
pub const RV32: &str = "--target=riscv32-unknown-elf -march=rv32imac -mabi=ilp32";
pub const RV64: &str = "--target=riscv64-unknown-elf -march=rv64gc -mabi=lp64d";

pub const MUSL: &str = "--target=aarch64-linux-musl";
pub const GLIBC: &str = "--target=aarch64-linux-gnu";
pub const WINDOWS: &str = "--target=x86_64-windows-gnu";

pub const RETURNS_42: &str = "int main(void) { return 42; }\n";
pub const C_OUTPUT: &str =
    "float 1.4142 0.479426\ndivision 999997000008 999983\nmalloc heap 50001\nsetjmp 5\nerrno 1, thread-local 7\n";
pub const CXX_OUTPUT: &str = "constructed before main\n1=0.5;2=1;3=1.5;\nunwound\ncaught\ndestroyed after main\n";

pub const HOSTED_OUTPUT: &str = "threads 4000 main\ncaught across threads\nfile 5 3\nwide 5 4096\n";

/// A manifest's table, to which further keys can be added.
pub fn variant(name: &str, flags: &str) -> String {
    format!("[[variant]]\nname = '{name}'\nflags = '{flags}'\n")
}

/// A file that `./x test` puts into Cargo's build folder.
pub fn installed(path: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name(path)
}

pub struct Project {
    folder: tempfile::TempDir,
    pub home: PathBuf,
    env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// With the shared store, and `runtime.c` and `runtime.cpp` to compile.
    pub fn new() -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let project = Self { folder, home: Path::new(env!("CARGO_TARGET_TMPDIR")).join("store"), env: Vec::new() };
        project.write("runtime.c", include_str!("../programs/runtime.c"));
        project.write("runtime.cpp", include_str!("../programs/runtime.cpp"));
        project.write("hosted.cpp", include_str!("../programs/hosted.cpp"));
        project
    }

    pub fn with_empty_store() -> Self {
        let mut project = Self::new();
        project.home = project.path("a störe");
        project
    }

    /// With a store that holds the pinned sources and nothing else.
    pub fn with_only_sources() -> Self {
        let shared = Self::new();
        shared.kiln("fetch --preset starter").ok();
        let project = Self::with_empty_store();
        std::fs::create_dir_all(project.home.join("v1")).unwrap();
        let mut copy = Command::new("cp");
        copy.arg("-al").arg(shared.home.join("v1/sources")).arg(project.home.join("v1"));
        assert!(copy.status().unwrap().success());
        project
    }

    /// With a store that pulls the C runtime for `M4F` from the folder `remote`, so that it fills in a moment.
    pub fn with_remote() -> Self {
        let project = Self::with_empty_store();
        let remote = project.path("remote").display().to_string();
        let pusher = Self::new().env("CROSSKILN_REMOTE", &remote);
        pusher.write("crosskiln.toml", variant("m4f", M4F) + "cxx = false\n").kiln("build --push").ok().says("");
        project.env("CROSSKILN_REMOTE", &remote)
    }

    /// The files of a bucket's entries that have this path.
    pub fn stored(&self, bucket: &str, path: &str) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.home.join("v1").join(bucket)).into_iter().flatten().flatten();
        entries.map(|entry| entry.path().join(path)).filter(|file| file.exists()).collect()
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn envs(self, all: &[(&str, &str)]) -> Self {
        all.iter().fold(self, |project, (name, value)| project.env(name, value))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// `args` is split as a shell would split it.
    pub fn command(&self, program: impl AsRef<Path>, args: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(shlex::split(args).unwrap()).current_dir(self.folder.path());
        command.env("CROSSKILN_HOME", &self.home).env("CROSSKILN_ORIGINS", ORIGINS).env("CROSSKILN_LLVM", LLVM);
        for name in
            ["CC", "CXX", "CFLAGS", "CPPFLAGS", "CXXFLAGS", "LDFLAGS", "LIBRARY_PATH", "CPATH", "PKG_CONFIG_PATH"]
        {
            command.env_remove(name);
        }
        let would_interfere = |name: &str| {
            ["ANDROID", "AWS_", "DISTCC_", "CROSSKILN_REMOTE", "CROSSKILN_PUSH", "CROSSKILN_LAUNCHER"]
                .iter()
                .any(|start| name.starts_with(start))
                || ["NDK_HOME", "DC", "DFLAGS"].contains(&name)
        };
        for (name, _) in std::env::vars_os().filter(|(name, _)| would_interfere(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        // The tests' own servers, and only those, get requests and credentials.
        let exempt = ["no_proxy", "NO_PROXY"].into_iter().find_map(|name| std::env::var(name).ok());
        command.env("no_proxy", Vec::from_iter(exempt.into_iter().chain(["127.0.0.1".into()])).join(","));
        command.envs([("AWS_CONFIG_FILE", "aws/config"), ("AWS_SHARED_CREDENTIALS_FILE", "aws/credentials")]);
        command.env("AWS_EC2_METADATA_DISABLED", "true");
        command.envs(self.env.iter().cloned()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn exec(&self, program: impl AsRef<Path>, args: &str) -> Outcome {
        self.command(program, args).output().unwrap().into()
    }

    pub fn kiln(&self, args: &str) -> Outcome {
        self.exec(BINARY, args)
    }

    pub fn kiln_with_input(&self, args: &str, input: &str) -> Outcome {
        let mut child = self.command(BINARY, args).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap().into()
    }

    /// One of LLVM's own tools.
    pub fn llvm(&self, tool: &str, args: &str) -> Outcome {
        self.exec(Path::new(LLVM).join(tool), args)
    }

    /// Links `a.elf` with `cc` or `c++`, and runs it.
    pub fn build_and_run(&self, command: &str) -> Outcome {
        self.kiln(&format!("{command} -o a.elf")).ok();
        self.kiln("run --timeout 60 a.elf")
    }

    /// Links with stock clang and a tree's `.cfg`, and runs the program.
    pub fn run_from_tree(&self, config: &str, clang: &str, args: &str) -> Outcome {
        let script = if clang == "clang++" { "picolibcpp.ld" } else { "picolibc.ld" };
        let board = format!("-nostartfiles -lcrt0-semihost -lsemihost -T {script}");
        self.llvm(clang, &format!("--config={config} {args} {board} -o a.elf")).ok().stderr("");
        self.kiln("run --timeout 60 a.elf")
    }

    pub fn variants(&self, args: &str) -> Vec<serde_json::Value> {
        serde_json::from_str(&self.kiln(&format!("variants --json {args}")).ok().stdout).unwrap()
    }

    pub fn write_yaml(&self, args: &str) {
        self.write("multilib.yaml", self.kiln(&format!("multilib {args}")).ok().stdout);
    }

    /// The variant that stock clang picks from the project's `multilib.yaml`, or its error.
    pub fn pick(&self, flags: &str) -> Result<String, String> {
        let outcome = self.llvm("clang", &format!("-multi-lib-config=multilib.yaml -print-multi-directory {flags}"));
        match outcome.stderr.split_once("multilib configuration error: ") {
            Some((_, message)) => Err(message.trim().to_owned()),
            None => Ok(outcome.ok().stdout.trim().split_once('/').unwrap().1.to_owned()),
        }
    }

    /// The names of the store's components, sorted.
    pub fn components(&self) -> Vec<String> {
        let info: serde_json::Value = serde_json::from_str(&self.kiln("cache info --json").ok().stdout).unwrap();
        let components = info["entries"].as_array().unwrap().iter().filter(|entry| entry["kind"] == "components");
        let mut names: Vec<String> = components.map(|entry| entry["name"].as_str().unwrap().to_owned()).collect();
        names.sort();
        names
    }

    /// The folder of the libraries that these flags link.
    pub fn library_folder(&self, flags: &str) -> PathBuf {
        Path::new(self.kiln(&format!("cc {flags} -print-libgcc-file-name")).ok().stdout.trim()).parent().unwrap().into()
    }
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Outcome {
    #[track_caller]
    pub fn code(self, expected: i32) -> Self {
        assert_eq!(self.code, expected, "\n--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.code(0)
    }

    /// In `pattern`, `[..]` stands for any text within a line and `[...]` for any at all.
    #[track_caller]
    pub fn stdout(self, pattern: &str) -> Self {
        assert_matches(&self.stdout, pattern);
        self
    }

    #[track_caller]
    pub fn stderr(self, pattern: &str) -> Self {
        assert_matches(&self.stderr, pattern);
        self
    }

    /// As `stderr`, without the lines that report progress, which depend on what the shared store holds.
    #[track_caller]
    pub fn says(self, pattern: &str) -> Self {
        let lines = self.stderr.split_inclusive('\n').filter(|line| !line.starts_with("crosskiln: "));
        assert_matches(&lines.collect::<String>(), pattern);
        self
    }
}

#[track_caller]
pub fn assert_matches(text: &str, pattern: &str) {
    let expression = regex::escape(pattern).replace(r"\[\.\.\.\]", "(?s:.*)").replace(r"\[\.\.\]", ".*");
    let matches = regex::Regex::new(&format!("^{expression}$")).unwrap().is_match(text);
    assert!(matches, "\n--- expected\n{pattern}\n--- actual\n{text}");
}

/// Every file of the two runtimes' `lib` folders must be the same.
#[track_caller]
pub fn assert_same_libraries(ours: &Project, other: &Project, query: &str) {
    let files = |project: &Project| {
        let library = project.kiln(query).ok().stdout;
        let listing = std::fs::read_dir(Path::new(library.trim()).parent().unwrap()).unwrap();
        let read = |item: std::fs::DirEntry| (item.file_name(), std::fs::read(item.path()).unwrap());
        listing.flatten().map(read).collect::<std::collections::BTreeMap<_, _>>()
    };
    let (ours, other) = (files(ours), files(other));
    assert!(ours.len() > 5 && ours.keys().eq(other.keys()));
    for (name, bytes) in &ours {
        assert!(*bytes == other[name], "{name:?} differs");
    }
}

/// A server or a build that ends with its test.
pub struct Running(pub std::process::Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.0),
            rustix::process::Signal::KILL,
        );
        let _ = self.0.wait();
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(std::os::unix::process::CommandExt::process_group(command, 0).spawn().unwrap())
    }

    /// Reads what it says, up to a line with this start.
    #[track_caller]
    pub fn wait_for(&mut self, start: &str) {
        let mut said = Vec::new();
        let lines = BufReader::new(self.0.stderr.as_mut().unwrap()).lines().map_while(Result::ok);
        assert!(lines.inspect(|line| said.push(line.clone())).any(|line| line.starts_with(start)), "{said:#?}");
    }
}

/// How many processes of this group still run.
pub fn live_members(group: u32) -> usize {
    let stats = std::fs::read_dir("/proc").unwrap().flatten();
    let stats = stats.filter_map(|process| std::fs::read_to_string(process.path().join("stat")).ok());
    let is_live_member = |stat: &String| {
        let fields = Vec::from_iter(stat.rsplit(") ").next().unwrap().split(' '));
        fields[0] != "Z" && fields[2] == group.to_string()
    };
    stats.filter(is_live_member).count()
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let deadline = std::time::Instant::now() + std::time::Duration::from_secs(120);
    while !holds() {
        assert!(std::time::Instant::now() < deadline, "it never came true");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

/// Compiles each `(object, flags, source)` with stock clang.
pub fn compiled(objects: &[(&str, &str, &str)]) -> Project {
    let project = Project::new();
    for (object, flags, source) in objects {
        project.write("source.c", source).llvm("clang", &format!("-O1 {flags} -c source.c -o {object}")).ok();
    }
    project
}

/// Bytes that do not compress, from a fixed seed.
pub fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().finalize_xof().fill(&mut bytes);
    bytes
}
