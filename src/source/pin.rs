//! The releases that crosskiln builds unless told otherwise.

use super::Project;
use crate::compiler::Compiler;
use crate::error::{Error, Result, prose_list};

/// One release. Debian packs some anew, so each origin's archive has its own checksum.
#[derive(Debug, PartialEq)]
pub struct Pin {
    pub project: Project,
    pub version: &'static str,
    pub url: &'static str,
    pub sha256: &'static str,
    pub debian: DebianSource,
}

#[derive(Debug, PartialEq)]
pub struct DebianSource {
    pub suite: &'static str,
    pub package: &'static str,
    pub file: &'static str,
    pub sha256: &'static str,
}

static PINS: [Pin; 4] = [
    Pin {
        project: Project::Llvm,
        version: "22.1.8",
        url: "https://github.com/llvm/llvm-project/releases/download/llvmorg-22.1.8/llvm-project-22.1.8.src.tar.xz",
        sha256: "922f1817a0df7b1489272d18134ee0087a8b068828f87ac63b9861b1a9965888",
        debian: DebianSource {
            suite: "trixie",
            package: "llvm-toolchain-22",
            file: "llvm-toolchain-22_22.1.8.orig.tar.xz",
            sha256: "b49b9277aef97616320b2da259e1f8174c65b0ce2fbe2e8629644a97693402fe",
        },
    },
    Pin {
        project: Project::Llvm,
        version: "19.1.7",
        url: "https://github.com/llvm/llvm-project/releases/download/llvmorg-19.1.7/llvm-project-19.1.7.src.tar.xz",
        sha256: "82401fea7b79d0078043f7598b835284d6650a75b93e64b6f761ea7b63097501",
        debian: DebianSource {
            suite: "trixie",
            package: "llvm-toolchain-19",
            file: "llvm-toolchain-19_19.1.7.orig.tar.xz",
            sha256: "ae498f3bc58ae2d9f64ef5f0c035c4240152bf015a5b7738b15c22e93bdc97ce",
        },
    },
    Pin {
        project: Project::Picolibc,
        version: "1.8.10",
        url: "https://github.com/picolibc/picolibc/releases/download/1.8.10/picolibc-1.8.10.tar.xz",
        sha256: "0ce5ee3bde81256633644d7b3bd25f5a6ccfd8b0590fd4ee543df2c3ede6e27e",
        debian: DebianSource {
            suite: "trixie",
            package: "picolibc",
            file: "picolibc_1.8.10.orig.tar.gz",
            sha256: "d1fc2a20f217472f8d9da084a519a25678e8d91852a41c7f3f1840d3508f7163",
        },
    },
    Pin {
        project: Project::Newlib,
        version: "4.5.0",
        url: "https://sourceware.org/pub/newlib/newlib-4.5.0.20241231.tar.gz",
        sha256: "33f12605e0054965996c25c1382b3e463b0af91799001f5bb8c0630f2ec8c852",
        debian: DebianSource {
            suite: "trixie",
            package: "newlib",
            file: "newlib_4.5.0.20241231.orig.tar.gz",
            sha256: "33f12605e0054965996c25c1382b3e463b0af91799001f5bb8c0630f2ec8c852",
        },
    },
];

impl Pin {
    /// LLVM's runtimes must be of the compiler's major version.
    pub fn of(project: Project, compiler: &Compiler) -> Result<&'static Self> {
        let pins = || PINS.iter().filter(move |pin| pin.project == project);
        let suits = |pin: &&Self| project != Project::Llvm || pin.version.starts_with(&format!("{}.", compiler.major));
        pins().find(suits).ok_or_else(|| {
            let error = if project == Project::Llvm {
                Error::bad_input(format!("there is no pinned source of LLVM's runtimes for clang {}", compiler.version))
                    .detail(format!("the pinned releases are {}", prose_list(pins().map(|pin| pin.version))))
                    .detail("to use another clang, set `CROSSKILN_LLVM` to its `bin` directory")
            } else {
                Error::bad_input(format!("there is no pinned source of {project}"))
            };
            error.hint(format!(
                "name a source in a manifest, under `[sources.{project}]`, with `url` and `sha256`, `git` and `rev`, or \
                 `path`; `cc` reads it with `--kiln-manifest=FILE`"
            ))
        })
    }
}
