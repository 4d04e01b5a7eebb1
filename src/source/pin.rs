//! The releases that crosskiln builds unless told otherwise.

use std::collections::BTreeSet;

use super::Project;
use crate::base::{Error, Result, prose_list};
use crate::clang::{self, Compiler};

/// One release. Debian packs some anew, so each origin's archive has its own checksum.
#[derive(Debug, PartialEq)]
pub struct Pin {
    pub project: Project,
    pub version: &'static str,
    pub url: &'static str,
    pub sha256: &'static str,
    pub debian: Option<DebianSource>,
    pub security: Security,
}

/// Patches that the release is not safe without.
///
/// No origin keeps them under a fixed checksum: Debian renames its archive with each update, and upstream's server
/// signs each patch with its own version. So it is the patched files that are checked.
#[derive(Debug, PartialEq)]
pub struct Security {
    /// Debian's name for each patch, and upstream's URL.
    pub patches: &'static [(&'static str, &'static str)],
    /// Each file that the patches change, and its SHA-256 afterwards.
    pub results: &'static [(&'static str, &'static str)],
}

const NO_PATCHES: Security = Security { patches: &[], results: &[] };

#[derive(Debug, PartialEq)]
pub struct DebianSource {
    pub suite: &'static str,
    pub package: &'static str,
    pub file: &'static str,
    pub sha256: &'static str,
}

/// A project's first release is its default.
static PINS: [Pin; 13] = [
    Pin {
        project: Project::Llvm,
        version: "22.1.8",
        url: "https://github.com/llvm/llvm-project/releases/download/llvmorg-22.1.8/llvm-project-22.1.8.src.tar.xz",
        sha256: "922f1817a0df7b1489272d18134ee0087a8b068828f87ac63b9861b1a9965888",
        debian: Some(DebianSource {
            suite: "trixie",
            package: "llvm-toolchain-22",
            file: "llvm-toolchain-22_22.1.8.orig.tar.xz",
            sha256: "b49b9277aef97616320b2da259e1f8174c65b0ce2fbe2e8629644a97693402fe",
        }),
        security: NO_PATCHES,
    },
    Pin {
        project: Project::Llvm,
        version: "23.1.1",
        url: "https://github.com/llvm/llvm-project/releases/download/llvmorg-23.1.1/llvm-project-23.1.1.src.tar.xz",
        sha256: "ebe9be46fe8756d58c5b198ffad0fa2a766257add81a4dc52179bfacc7888ee6",
        debian: Some(DebianSource {
            suite: "sid",
            package: "llvm-toolchain-23=1:23.1.1-2",
            file: "llvm-toolchain-23_23.1.1.orig.tar.xz",
            sha256: "0a5838b993f406534db7e6dc7df66e295354a1e9a23bb21e5739cf5df5bc7689",
        }),
        security: NO_PATCHES,
    },
    Pin {
        project: Project::Llvm,
        version: "21.1.8",
        url: "https://github.com/llvm/llvm-project/releases/download/llvmorg-21.1.8/llvm-project-21.1.8.src.tar.xz",
        sha256: "4633a23617fa31a3ea51242586ea7fb1da7140e426bd62fc164261fe036aa142",
        debian: Some(DebianSource {
            suite: "trixie-backports",
            package: "llvm-toolchain-21",
            file: "llvm-toolchain-21_21.1.8.orig.tar.xz",
            sha256: "d983d6b6ffce1d413a1910a9fd00f794bb99a5ae4c4e7d23d18a99254640f4eb",
        }),
        security: NO_PATCHES,
    },
    Pin {
        project: Project::Llvm,
        version: "20.1.8",
        url: "https://github.com/llvm/llvm-project/releases/download/llvmorg-20.1.8/llvm-project-20.1.8.src.tar.xz",
        sha256: "6898f963c8e938981e6c4a302e83ec5beb4630147c7311183cf61069af16333d",
        debian: None,
        security: NO_PATCHES,
    },
    Pin {
        project: Project::Llvm,
        version: "19.1.7",
        url: "https://github.com/llvm/llvm-project/releases/download/llvmorg-19.1.7/llvm-project-19.1.7.src.tar.xz",
        sha256: "82401fea7b79d0078043f7598b835284d6650a75b93e64b6f761ea7b63097501",
        debian: Some(DebianSource {
            suite: "trixie",
            package: "llvm-toolchain-19",
            file: "llvm-toolchain-19_19.1.7.orig.tar.xz",
            sha256: "ae498f3bc58ae2d9f64ef5f0c035c4240152bf015a5b7738b15c22e93bdc97ce",
        }),
        security: NO_PATCHES,
    },
    Pin {
        project: Project::Llvm,
        version: "18.1.8",
        url: "https://github.com/llvm/llvm-project/releases/download/llvmorg-18.1.8/llvm-project-18.1.8.src.tar.xz",
        sha256: "0b58557a6d32ceee97c8d533a59b9212d87e0fc4d2833924eb6c611247db2f2a",
        debian: Some(DebianSource {
            suite: "trixie",
            package: "llvm-toolchain-18",
            file: "llvm-toolchain-18_18.1.8.orig.tar.xz",
            sha256: "260836e9aefe43fa0f3065c5cc5d502a52e1c4cf03396c1982ddc886f912cbc7",
        }),
        security: NO_PATCHES,
    },
    Pin {
        project: Project::Picolibc,
        version: "1.8.10",
        url: "https://github.com/picolibc/picolibc/releases/download/1.8.10/picolibc-1.8.10.tar.xz",
        sha256: "0ce5ee3bde81256633644d7b3bd25f5a6ccfd8b0590fd4ee543df2c3ede6e27e",
        debian: Some(DebianSource {
            suite: "trixie",
            package: "picolibc",
            file: "picolibc_1.8.10.orig.tar.gz",
            sha256: "d1fc2a20f217472f8d9da084a519a25678e8d91852a41c7f3f1840d3508f7163",
        }),
        security: NO_PATCHES,
    },
    Pin {
        project: Project::Picolibc,
        version: "1.8.12",
        url: "https://github.com/picolibc/picolibc/releases/download/1.8.12/picolibc-1.8.12.tar.xz",
        sha256: "64e8c412e1c40fa6eb1a72d2b5cdbcbfe6ceca4cbea454edbad54557ffc747fa",
        debian: Some(DebianSource {
            suite: "forky",
            package: "picolibc",
            file: "picolibc_1.8.12.orig.tar.gz",
            sha256: "910a28f42f67b5b136c6b8793d89876b21aa80ae8406df77644422da6e772e8a",
        }),
        security: NO_PATCHES,
    },
    Pin {
        project: Project::Newlib,
        version: "4.5.0",
        url: "https://sourceware.org/pub/newlib/newlib-4.5.0.20241231.tar.gz",
        sha256: "33f12605e0054965996c25c1382b3e463b0af91799001f5bb8c0630f2ec8c852",
        debian: Some(DebianSource {
            suite: "trixie",
            package: "newlib",
            file: "newlib_4.5.0.20241231.orig.tar.gz",
            sha256: "33f12605e0054965996c25c1382b3e463b0af91799001f5bb8c0630f2ec8c852",
        }),
        security: NO_PATCHES,
    },
    Pin {
        project: Project::Musl,
        version: "1.2.5",
        url: "https://musl.libc.org/releases/musl-1.2.5.tar.gz",
        sha256: "a9a118bbe84d8764da0ea0d28b3ab3fae8477fc7e4085d90102b8596fc7c75e4",
        debian: Some(DebianSource {
            suite: "trixie",
            package: "musl",
            file: "musl_1.2.5.orig.tar.gz",
            sha256: "a9a118bbe84d8764da0ea0d28b3ab3fae8477fc7e4085d90102b8596fc7c75e4",
        }),
        security: Security {
            patches: &[
                (
                    "CVE-2025-26519-0001_iconv_fix_erroneous_input_validation_in_EUC_KR_decod.patch",
                    "https://git.musl-libc.org/cgit/musl/patch/?id=e5adcd97b5196e29991b524237381a0202a60659",
                ),
                (
                    "CVE-2025-26519-0002_iconv_harden_UTF_8_output_code_path_against_input_de.patch",
                    "https://git.musl-libc.org/cgit/musl/patch/?id=c47ad25ea3b484e10326f933e927c0bc8cded3da",
                ),
                (
                    "0001-fix-pathological-slowness-incorrect-mappings-in-icon.patch",
                    "https://git.musl-libc.org/cgit/musl/patch/?id=1781bcc309430129efddeb6a7356487cd505227a",
                ),
                (
                    "0002-qsort-fix-leonardo-heap-corruption-from-bug-in-doubl.patch",
                    "https://git.musl-libc.org/cgit/musl/patch/?id=b277659b7e2a86fdd830af29d6b9222b1c9172f2",
                ),
            ],
            results: &[
                ("src/locale/gb18030utf.h", "94b51d272a81a1164a035918253004ab71cc21e29f11100dcf9bd3dc22757c28"),
                ("src/locale/iconv.c", "9a1fc56619fccf8daab368411e1b48955e8bff933cd00f71d995e71aefc47897"),
                ("src/stdlib/qsort.c", "9b559c6be71b6bc3514a10bb95fcc7147015ca953e815c11aab002cc0c332ecb"),
            ],
        },
    },
    Pin {
        project: Project::Linux,
        version: "6.12.8",
        url: "https://cdn.kernel.org/pub/linux/kernel/v6.x/linux-6.12.8.tar.xz",
        sha256: "2291da065ca04b715c89ee50362aec3f021a7414bc963f1b56736682c8122979",
        debian: Some(DebianSource {
            suite: "trixie",
            // The suite keeps this version beside its current one, since other packages were built from it.
            package: "linux=6.12.8-1",
            file: "linux_6.12.8.orig.tar.xz",
            sha256: "3f258de1f486f02871255d100e8cdf0b9daec4d14994b9fe46184d984120f254",
        }),
        security: NO_PATCHES,
    },
    Pin {
        project: Project::MingwW64,
        version: "12.0.0",
        url: "https://downloads.sourceforge.net/project/mingw-w64/mingw-w64/mingw-w64-release/mingw-w64-v12.0.0.tar.bz2",
        sha256: "cc41898aac4b6e8dd5cffd7331b9d9515b912df4420a3a612b5ea2955bbeed2f",
        debian: Some(DebianSource {
            suite: "trixie",
            package: "mingw-w64",
            file: "mingw-w64_12.0.0.orig.tar.bz2",
            sha256: "cc41898aac4b6e8dd5cffd7331b9d9515b912df4420a3a612b5ea2955bbeed2f",
        }),
        security: NO_PATCHES,
    },
    Pin {
        project: Project::Ldc,
        version: "1.30.0",
        url: "https://github.com/ldc-developers/ldc/releases/download/v1.30.0/ldc-1.30.0-src.tar.gz",
        sha256: "fdbb376f08242d917922a6a22a773980217fafa310046fc5d6459490af23dacd",
        debian: Some(DebianSource {
            suite: "bookworm",
            package: "ldc",
            file: "ldc_1.30.0.orig.tar.gz",
            sha256: "f12e151ccc98b37ce686203c52ea48f70b54ced78cc2914186655e81719b12e1",
        }),
        security: NO_PATCHES,
    },
];

impl Pin {
    /// For an archive that only Debian is known to have. A manifest names at most a few, and they last as long as the process.
    pub fn of_debian(project: Project, debian: DebianSource) -> &'static Self {
        let version = format!("{} ({})", debian.file, debian.sha256).leak();
        let (sha256, debian) = (debian.sha256, Some(debian));
        Box::leak(Box::new(Self { project, version, url: "", sha256, debian, security: NO_PATCHES }))
    }

    /// The pin that gives this archive security patches, if there is one.
    pub fn that_patches(sha256: &str) -> Option<&'static Self> {
        PINS.iter().find(|pin| !pin.security.patches.is_empty() && pin.checksums().contains(&sha256))
    }

    /// Those of its different archives, upstream's first.
    pub fn checksums(&self) -> Vec<&'static str> {
        let debians = self.debian.as_ref().map(|debian| debian.sha256).filter(|sum| *sum != self.sha256);
        [self.sha256].into_iter().chain(debians).collect()
    }

    pub fn all_of(project: Project) -> impl Iterator<Item = &'static Self> {
        PINS.iter().filter(move |pin| pin.project == project)
    }

    fn major(&self) -> Option<u32> {
        self.version.split('.').next()?.parse().ok()
    }

    /// For a release of LLVM that Debian lacks: the next one, since libc++ supports the two clangs before its own.
    pub fn substitute(&self) -> Option<&'static Self> {
        let next = self.major().filter(|_| self.project == Project::Llvm && self.debian.is_none())? + 1;
        Self::all_of(self.project).find(|pin| pin.major() == Some(next))
    }

    /// Whether this clang gets it without a manifest.
    pub fn is_default_for(&self, compiler: &Compiler) -> bool {
        Self::default_for(self.project, compiler).is_some_and(|pin| pin == self || pin.substitute() == Some(self))
    }

    /// LLVM's runtimes are those of the compiler's major version.
    fn default_for(project: Project, compiler: &Compiler) -> Option<&'static Self> {
        Self::all_of(project).find(|pin| project != Project::Llvm || pin.major() == Some(compiler.major))
    }

    /// The release that the tools are built from, whichever clang builds them.
    pub fn for_tools() -> &'static Self {
        &PINS[0]
    }

    pub fn of(project: Project, compiler: &Compiler) -> Result<&'static Self> {
        Self::default_for(project, compiler).ok_or_else(|| {
            let error = if project == Project::Llvm {
                let versions = BTreeSet::from_iter(Self::all_of(project).map(|pin| pin.version));
                Error::bad_input(format!("there is no pinned source of LLVM's runtimes for clang {}", compiler.version))
                    .detail(format!("the pinned releases are {}", prose_list(versions)))
                    .detail(format!("to use one of those clangs, {}", clang::install_hint()))
            } else if project == Project::Libclc {
                Error::bad_input("the pinned libclc is part of LLVM's source")
                    .detail("so its patches go under `[sources.llvm]`")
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
