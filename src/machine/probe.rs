//! Asks clang what some flags mean, by compiling an empty function with them.
//!
//! The frontend's command line gives the options after the driver has resolved them, and the IR gives the CPU's whole
//! feature set, which the command line does not.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, host, process};
use crate::clang::{self, Compiler};
use crate::store::{Key, Store};

const VERSION: u32 = 3;
const SOURCE: &str = "void probe() {}\n#if __has_feature(tls)\nint has_thread_locals;\n#endif\n";

/// Frontend options that tell of the probe or the host, with a value in the next word and without.
#[rustfmt::skip]
const NOISE_WITH_VALUE: [&str; 10] = [
    "-triple", "-target-feature", "-main-file-name", "-resource-dir", "-internal-isystem", "-internal-externc-isystem",
    "-isysroot", "-ferror-limit", "-o", "-x",
];
const NOISE_PREFIXES: [&str; 4] = ["-W", "-fdebug-compilation-dir", "-fcoverage-compilation-dir", "-fmessage-length"];

/// Frontend options that only say what holds without them, on all our architectures.
#[rustfmt::skip]
const DEFAULTS: [&str; 14] = [
    "-mcmodel=small", "-msmall-data-limit=0", "-msign-return-address=none", "-mtls-size=24", "-meabi=default",
    "-fcf-protection=none", "-fzero-call-used-regs=skip", "-ftrivial-auto-var-init=uninitialized",
    "-fpatchable-function-entry=0", "-fpatchable-function-entry-offset=0", "-fc++-abi=itanium",
    "-fclang-abi-compat=latest", "-fno-experimental-relative-c++-abi-vtables", "-fms-layout-compatibility=itanium",
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Probe {
    pub module: Module,
    /// The frontend's other options, each joined to its value by `=`.
    pub options: Vec<String>,
    /// The flags, less those that clang said it ignores.
    pub flags: Vec<String>,
    pub has_thread_locals: bool,
}

/// What LLVM IR says of its target.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Module {
    pub triple: String,
    /// The features that all its functions have. One with a `target` attribute has more.
    pub features: BTreeSet<String>,
    pub disabled: BTreeSet<String>,
    pub wchar_size: Option<u32>,
    pub enum_size: Option<u32>,
    pub abi: Option<String>,
    /// The `has_*` fields matter only for bitcode files. For a target, the frontend's options say the same.
    pub has_bti: bool,
    pub has_pac: bool,
    pub has_shadow_stack: bool,
}

impl Module {
    pub fn parse(ir: &str) -> Self {
        let between = |start: &str, end: char| Some(ir.split_once(start)?.1.split_once(end)?.0);
        let size = |name: &str| between(&format!("!\"{name}\", i32 "), '}')?.parse().ok();
        let lists = ir.split("\"target-features\"=\"").skip(1).filter_map(|rest| rest.split('"').next());
        let marked = |sign: char| {
            let of_list = |list: &str| -> BTreeSet<String> {
                list.split(',').filter_map(|feature| feature.strip_prefix(sign)).map(str::to_owned).collect()
            };
            lists.clone().map(of_list).reduce(|common, more| &common & &more).unwrap_or_default()
        };
        let mut attributes = ir.lines().filter(|line| line.starts_with("attributes #"));
        Self {
            triple: between("target triple = \"", '"').unwrap_or_default().to_owned(),
            features: marked('+'),
            disabled: marked('-'),
            wchar_size: size("wchar_size"),
            enum_size: size("min_enum_size"),
            abi: between("!\"target-abi\", !\"", '"').map(str::to_owned),
            has_bti: size("branch-target-enforcement").is_some_and(|level: u32| level > 0),
            has_shadow_stack: attributes.any(|line| line.contains(" shadowcallstack ")),
            has_pac: size("sign-return-address").is_some_and(|level: u32| level > 0),
        }
    }
}

impl Probe {
    pub fn ask(store: &Store, compiler: &Compiler, flags: &[String]) -> Result<Arc<Self>> {
        // Many variants of a manifest have the same flags, and a probe for RISC-V lists hundreds of features.
        static KNOWN: LazyLock<Mutex<HashMap<Key, Arc<Probe>>>> = LazyLock::new(Mutex::default);
        let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let question = compiler.question(store, "flags", flags)?.with("probe", format!("{VERSION} {SOURCE}"));
        let key = question.key();
        if let Some(probe) = known().get(&key) {
            return Ok(probe.clone());
        }
        let probe = Arc::new(store.memo_with_refusal(&question, || Self::run(compiler, flags))?);
        known().insert(key, Arc::clone(&probe));
        Ok(probe)
    }

    fn run(compiler: &Compiler, flags: &[String]) -> Result<Self> {
        let unasked = |error: std::io::Error| Error::no_answer(format!("cannot ask clang about the flags: {error}"));
        let folder = tempfile::tempdir().map_err(unasked)?;
        fs_err::write(folder.path().join("probe.cpp"), SOURCE).map_err(unasked)?;
        // `-fallow-unsupported` lets `-fropi` through, which clang allows only for C.
        // The empty sysroot keeps the host's cross compilers from changing clang's defaults.
        let compile = ["-fallow-unsupported", "--sysroot=.", "-S", "-emit-llvm", "-o", "-", "probe.cpp"];
        let run = |verbose: &[&str]| {
            process::output(compiler.command().current_dir(folder.path()).args(flags).args(compile).args(verbose))
        };
        let output = run(&["-v"])?;
        if !output.status.success() {
            // Once more without `-v`, for clang's message alone.
            let mut said = process::text(&run(&[])?.stderr);
            if !said.contains("error: ") {
                return Err(process::no_answer("clang", "it failed, and named no error in the flags"));
            }
            if said.contains("unknown target triple") {
                said = format!("{}\nhint: {}", said.trim_end(), super::SUPPORTED);
            }
            return Err(Error::verbatim(said, host::exit_code(output.status)));
        }
        Self::read(&process::text(&output.stdout), &process::text(&output.stderr), flags)
            .ok_or_else(|| process::no_answer("clang", "it printed no code for an empty function"))
    }

    /// From what `clang -v` printed.
    fn read(ir: &str, stderr: &str, flags: &[String]) -> Option<Self> {
        let is_ignored = |flag: &String| {
            let ignored = [format!("during compilation: '{flag}'"), format!("flag '{flag}' is not supported")];
            ignored.iter().any(|warning| stderr.contains(warning))
        };
        Some(Self {
            module: Some(Module::parse(ir)).filter(|module| !module.triple.is_empty())?,
            has_thread_locals: ir.contains("@has_thread_locals"),
            options: options(clang::jobs(stderr).first().and_then(|job| job.get(1..)).unwrap_or_default(), flags),
            flags: flags.iter().filter(|flag| !is_ignored(flag)).cloned().collect(),
        })
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|known| known == option)
    }

    pub fn value(&self, option: &str) -> Option<&str> {
        self.options.iter().rev().find_map(|known| known.strip_prefix(option)?.strip_prefix('='))
    }
}

fn options(frontend: &[String], flags: &[String]) -> Vec<String> {
    let mut options: Vec<String> = Vec::new();
    let mut words = frontend.iter();
    while let Some(word) = words.next() {
        if NOISE_WITH_VALUE.contains(&word.as_str()) {
            words.next();
        } else if word == "probe.cpp" || NOISE_PREFIXES.iter().any(|prefix| word.starts_with(prefix)) {
        } else if let Some(option) = options.last_mut().filter(|_| !word.starts_with('-')) {
            *option += &format!("={word}");
        } else {
            options.push(word.clone());
        }
    }
    // For `-fno-short-wchar` the driver spells out the platform's own `wchar_t`: its type, and then its sign.
    let is_usual_wchar = options.iter().filter(|option| option.contains("wchar")).count() == 2
        && options.iter().any(|option| option == "-fwchar-type=int")
        && flags.iter().any(|flag| flag == "-fno-short-wchar");
    options.retain(|option| !(DEFAULTS.contains(&option.as_str()) || (is_usual_wchar && option.contains("wchar"))));
    options
}

#[cfg(test)]
mod tests {
    use super::*;

    use crate::machine::{Arch, Level, arm, code_of_probe, riscv};

    #[test]
    fn damaged_answers_of_clang_never_panic() {
        let folder = tempfile::tempdir().unwrap();
        let compiler = Compiler::find(&Store::at(folder.path())).unwrap();
        fs_err::write(folder.path().join("probe.cpp"), SOURCE).unwrap();
        let answers =
            ["thumbv7em-none-eabihf", "armv7a-linux-androideabi24", "aarch64-none-elf", "riscv64", "x86_64-linux"].map(
                |triple| {
                    let mut clang = compiler.command();
                    clang
                        .current_dir(folder.path())
                        .args(format!("-target {triple} -v -S -emit-llvm -o - probe.cpp").split(' '));
                    let output = process::output(&mut clang).unwrap();
                    [output.stdout, output.stderr].concat()
                },
            );
        let mut understood = 0;
        crate::base::mutations::of_text(&answers, 500, |said| {
            let Some(probe) = Probe::read(said, said, &[]) else { return };
            let Some(arch) = Arch::of_triple(&probe.module.triple) else { return };
            let code = code_of_probe(arch, &probe);
            assert!(code.fits(&code, Level::Executes));
            drop((arm::march_name(&code), riscv::march_name(&code)));
            understood += 1;
        });
        assert!(understood > 250);
    }
}
