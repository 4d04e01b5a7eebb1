//! A Linux sysroot that exists already: a vendor's SDK, Debian's cross packages with their GCC, or the NDK.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ndk::{self, Ndk};
use crate::base::{Error, Result, host, process, tree};
use crate::engine::Task;
use crate::machine::inspect::{Content, Mapped};
use crate::machine::verdict;
use crate::machine::{Arch, Code, Misfit, Target};
use crate::runtime::recipe::glibc;
use crate::runtime::{Libc, Runtime};
use crate::store::{self, Inputs};

/// Every C library has one, and it states the library's target.
const START_FILE: &str = "crt1.o";

/// The headers of C, of POSIX and of the kernel that the runtimes include from outside `bits`, `gnu` and `sys`.
const OUTER_HEADERS: &str = "assert ctype dirent dlfcn elf endian errno fcntl features fenv inttypes langinfo limits link \
    locale math pthread sched signal stdint stdio stdlib string strings time uchar unistd wchar wctype linux/version";

pub struct Existing {
    pub root: PathBuf,
    /// The folder of the C library.
    pub libraries: PathBuf,
    /// GCC's folder, if its libgcc and libstdc++ take the place of ours.
    pub gcc: Option<PathBuf>,
    pub ndk: Option<Ndk>,
}

/// Where Debian installs a target's libraries: its cross packages, and then its own architecture's or multiarch's.
pub fn installed_roots(code: &Code) -> [PathBuf; 2] {
    [Path::new("/usr").join(code.multiarch().replace("i386", "i686")), "/".into()]
}

/// The root's library folders that exist, in the order of search.
pub fn library_folders(root: &Path, code: &Code) -> Vec<PathBuf> {
    let width = if code.arch.is_64_bit() { "64" } else { "32" };
    let names = [format!("lib/{}", code.multiarch()), format!("lib{width}"), "lib".into()];
    let folders = names.iter().flat_map(|name| [root.join("usr").join(name), root.join(name)]);
    folders.filter(|folder| folder.is_dir()).collect()
}

impl Existing {
    /// `None` if the runtime's C library is one that we build or pin.
    pub fn of(runtime: &Runtime) -> Result<Option<Self>> {
        wants_gcc(runtime)?;
        let is_pinned = glibc::pin(runtime)?.is_some();
        (runtime.options.libc.is_prebuilt() && !is_pinned).then(|| Self::find(runtime)).transpose()
    }

    /// `None` if the folder has no C library for the code's architecture.
    pub fn at(root: PathBuf, code: &Code) -> Option<Self> {
        let libraries = library_folders(&root, code).into_iter().find(|folder| folder.join(START_FILE).is_file())?;
        Some(Self { root, libraries, gcc: None, ndk: None })
    }

    pub fn find(runtime: &Runtime) -> Result<Self> {
        let (Runtime { target, options, .. }, wants_gcc) = (runtime, wants_gcc(runtime)?);
        if options.libc == Libc::Bionic {
            let ndk = Ndk::find(options.sysroot.as_deref(), target)?;
            return Ok(Self { root: ndk.sysroot.clone(), libraries: ndk.libraries.clone(), gcc: None, ndk: Some(ndk) });
        }
        let at = |root| Self::at(root, &target.code);
        let mut existing = match &options.sysroot {
            Some(named) => fs_err::canonicalize(named).ok().and_then(at).ok_or_else(|| {
                let multiarch = target.code.multiarch();
                Error::bad_input(format!("`{}` is no sysroot for `{}`", named.display(), target.label()))
                    .detail(format!("it has no `{START_FILE}` in `usr/lib`, `lib` or `usr/lib/{multiarch}`"))
                    .hint("name the folder that holds the target's `usr/include` and `usr/lib`")
            })?,
            None => {
                let is_for_target = |existing: &Self| existing.code().is_some_and(|code| code.arch == target.code.arch);
                let mut installed = installed_roots(&target.code).into_iter().filter_map(at);
                installed.find(is_for_target).ok_or_else(|| not_installed(&target.code))?
            }
        };
        // The C++ libraries in a vendor's SDK need its libstdc++.
        if wants_gcc || (options.sysroot.is_some() && options.stdlib.is_none()) {
            existing.gcc = existing.find_gcc(runtime)?;
        }
        if wants_gcc && existing.gcc.is_none() {
            return Err(Error::failed(format!("clang finds no GCC with libstdc++ for `{}`", existing.root.display()))
                .hint("spell the triple as GCC's folder does, or leave out `-stdlib` to get libc++"));
        }
        Ok(existing)
    }

    /// Whether the sysroot brings the builtins, the unwinder and the C++ library too, so that nothing is built.
    pub fn is_complete(&self) -> bool {
        self.gcc.is_some() || self.ndk.is_some()
    }

    fn code(&self) -> Option<Code> {
        let start_file = if self.ndk.is_some() { ndk::START_FILE } else { START_FILE };
        match Mapped::open(&self.libraries.join(start_file)).ok()?.objects(start_file).ok()?.pop()?.content {
            Content::Code(code) => Some(code),
            _ => None,
        }
    }

    /// Whether a folder is the target's. In `/`, that is so only if the target is the host.
    pub fn holds(&self, folder: &Path) -> bool {
        let is_multiarch_guest = self.root == Path::new("/") && !host::is_system_folder(&self.libraries);
        folder.starts_with(self.ndk.as_ref().map_or(&self.root, |ndk| &ndk.toolchain)) && !is_multiarch_guest
    }

    /// Fails if the C library does not fit the target. If it `may_use_more`, further extensions do not count.
    pub fn check_fit(&self, runtime: &Runtime, target: &Target, may_use_more: bool) -> Result<()> {
        let Some(code) = self.code() else { return Ok(()) };
        let mut misfits = verdict::misfits_of_code(code, target);
        misfits.retain(|misfit| !(may_use_more && matches!(misfit, Misfit::Features(_))));
        if misfits.is_empty() {
            return Ok(());
        }
        let library = match glibc::pin(runtime)? {
            Some(pin) => format!("the pinned glibc {}", pin.version()),
            None => format!("the C library in `{}`", self.root.display()),
        };
        Err(Error::failed(format!("{library} does not fit `{}`", target.label()))
            .details(misfits.iter().map(Misfit::to_string))
            .hint("name another sysroot with `--kiln-sysroot=DIR`, or use a `-linux-musl` triple"))
    }

    /// Debian's cross packages lie in `/usr/<triple>`, and their linker scripts name them from `/`.
    pub fn has_host_paths(&self) -> bool {
        let names_own_folder =
            |script: Mapped| process::text(script.bytes()).contains(&*self.libraries.to_string_lossy());
        self.root != Path::new("/")
            && self.ndk.is_none()
            && Mapped::open(&self.libraries.join("libc.so")).is_ok_and(names_own_folder)
    }

    fn find_gcc(&self, runtime: &Runtime) -> Result<Option<PathBuf>> {
        let root = if self.has_host_paths() { Path::new("/") } else { &self.root };
        let flags = runtime.target.library_flags();
        let stamps = ["usr/lib", "usr/lib/gcc", "usr/lib/gcc-cross"].map(|folder| host::stamp(&root.join(folder)).ok());
        let question = Inputs::default()
            .with("gcc in", root.display())
            .with("state", store::digest_of(&(&flags, stamps, &runtime.compiler.identity)));
        let find = |file: &str| {
            let mut clang = runtime.compiler.command();
            let path =
                process::stdout(clang.args(&flags).arg("--sysroot").arg(root).arg(format!("-print-file-name={file}")))?;
            Ok::<_, Error>(Path::new(path.trim()).canonicalize().ok().filter(|_| path.contains('/')))
        };
        let is_current = |known: &Option<PathBuf>| known.as_ref().is_none_or(|folder| folder.exists());
        runtime.store.memo_while(&question, is_current, || {
            let has_library = find("libstdc++.so")?.is_some() || find("libstdc++.a")?.is_some();
            Ok(find("crtbegin.o")?.filter(|_| has_library).and_then(|file| Some(file.parent()?.to_owned())))
        })
    }

    /// The task that stands for the headers. An SDK holds many other packages, so only its C library's files count.
    pub fn task(&self, runtime: &Runtime) -> Result<Arc<Task>> {
        let multiarch = format!("usr/include/{}", runtime.target.code.multiarch());
        let headers = ["usr/include", "include", &multiarch].map(|folder| self.root.join(folder)).into_iter().flat_map(
            |folder| {
                let inner = ["bits", "gnu", "sys"].map(|name| tree::children(&folder.join(name))).concat();
                OUTER_HEADERS
                    .split_whitespace()
                    .map(|name| folder.join(format!("{name}.h")))
                    .chain(inner)
                    .collect::<Vec<_>>()
            },
        );
        let libraries = [START_FILE, "libc.so.6", "libc.so"].map(|name| self.libraries.join(name));
        let files = Vec::from_iter(headers.chain(libraries).filter(|file| file.is_file()));
        let digests = runtime.store.digests(&self.libraries.to_string_lossy(), Path::new(""), &files)?;
        Ok(Task::outside("existing sysroot", String::new(), &self.root, &store::digest_of(&digests)))
    }
}

/// Whether the flags ask for libstdc++, which is refused unless the C library is glibc.
pub fn wants_gcc(Runtime { target, options, .. }: &Runtime) -> Result<bool> {
    let wants_gcc = options.stdlib.as_deref() == Some("libstdc++") && target.system.has_os();
    if wants_gcc && options.libc != Libc::Glibc {
        return Err(Error::bad_input("there is no libstdc++ for this target").hint("leave out `-stdlib` to get libc++"));
    }
    Ok(wants_gcc)
}

fn not_installed(code: &Code) -> Error {
    let debian_name = match code.arch {
        Arch::Arm if code.has_hard_float_abi() => "armhf",
        Arch::Arm => "armel",
        Arch::Aarch64 => "arm64",
        Arch::X86_64 => "amd64",
        other => other.name(),
    };
    let ways = "leave out `-stdlib` to get libc++, or name a sysroot with `--kiln-sysroot=DIR`";
    let is_in_debian = !code.big_endian && code.arch != Arch::Riscv32;
    let package =
        is_in_debian.then(|| format!("; on Debian: `sudo apt-get install libstdc++-12-dev-{debian_name}-cross`"));
    Error::failed(format!("this machine has no libstdc++ for `{}`", code.multiarch()))
        .hint(format!("{ways}{}", package.unwrap_or_default()))
}
