//! Turns clang flags into a `Target`. What they mean comes from the clang in use, never from a table of CPUs.

pub mod android;
mod arch;
pub mod board;
mod fit;
mod flags;
pub mod glibc;
pub mod gpu;
pub mod inspect;
pub mod intel_hex;
pub mod note;
mod probe;
pub mod segments;
mod system;
pub mod verdict;

use std::sync::Arc;

use crate::base::{Error, Result, words};
use crate::clang::Compiler;
use crate::store::{Inputs, Store};
use arch::x86;
pub use arch::{Arch, aarch64, arm, riscv};
pub use fit::{Code, Level, Misfit, Property, UNALIGNED, describe_features};
pub use flags::last_triple;
pub use flags::{Flags, NO_GLOBAL_MERGE};
pub use probe::Module;
use probe::Probe;
pub use system::System;

const SUPPORTED: &str = "the targets are `arm-none-eabi`, `aarch64-none-elf`, `riscv32-unknown-elf` and \
                         `riscv64-unknown-elf`, in any spelling, and Linux and Android on those and on x86; \
                         `x86_64-windows-gnu` and `aarch64-windows-gnu`; \
                         the GPUs are `r600`, `amdgcn`, `nvptx64`, `clspv` and `spirv`";

/// How code on bare metal reaches thread-locals, unless it is position-independent or its flags say otherwise.
pub const USUAL_TLS_MODEL: &str = "-ftls-model=local-exec";

#[derive(Debug, Clone)]
pub struct Target {
    pub code: Code,
    pub system: System,
    /// What a program needs on its command line besides the flags that the user gave.
    pub added_flags: Vec<String>,
    /// The version that its triple states: the oldest glibc that programs must run on.
    pub glibc: Option<glibc::Version>,
    probe: Arc<Probe>,
}

impl Target {
    pub fn resolve(store: &Store, compiler: &Compiler, flags: &Flags) -> Result<Self> {
        let mut added_flags = Vec::new();
        let ask = |added: &[String]| Probe::ask(store, compiler, &[&flags.code, added].concat());
        let mut probe = ask(&added_flags)?;

        let triple = probe.module.triple.clone();
        let unsupported = || Error::bad_input(format!("there is no runtime for the target `{triple}`")).hint(SUPPORTED);
        let system = System::of_triple(&triple).ok_or_else(unsupported)?;
        let arch = Arch::of_triple(&triple).filter(|arch| system.has(*arch, &triple)).ok_or_else(unsupported)?;
        if system == System::Android {
            added_flags = android::added_flags(arch, &probe, &flags.code)?;
        }
        if system.has_os() {
            // One position-independent runtime serves static and dynamic programs, and shared libraries.
            let others = flags.code.iter().chain(&added_flags).filter(|flag| !flags::is_about_position(flag)).cloned();
            probe = Probe::ask(store, compiler, &others.chain(["-fPIC".to_owned()]).collect::<Vec<_>>())?;
        } else if !probe.has("-nostdsysteminc") {
            // For a bare `riscv32`, clang would search the host's headers and link with the host's GCC.
            if arch == Arch::Arm {
                return Err(unsupported().hint("end the triple in `-none-eabi` or `-none-eabihf`"));
            }
            let name = triple.split('-').next().unwrap_or_default();
            added_flags.push(format!("--target={name}-{}-elf", if arch.is_riscv() { "unknown" } else { "none" }));
            probe = ask(&added_flags)?;
        }
        if !system.has_os() && probe.value("-ftls-model").is_none() {
            added_flags.push(workable_tls_model(arch, &probe).into());
            probe = ask(&added_flags)?;
        }

        let mut code = code_of_probe(arch, &probe);
        code.provide_if(Property::Exceptions, flags.exceptions);
        code.provide_if(Property::Rtti, flags.rtti);
        code.setup.insert(Property::System, system.to_string());
        let glibc = flags.glibc.filter(|_| system == System::Glibc);
        added_flags.extend(flags.triple_for_clang());
        Ok(Self { code, system, added_flags, glibc, probe })
    }

    /// `None` if clang refuses the flags, or there is no runtime for them. An error says nothing about the flags.
    pub fn resolve_if_valid(store: &Store, compiler: &Compiler, flags: &Flags) -> Result<Option<Self>> {
        match Self::resolve(store, compiler, flags) {
            Err(error) if error.is_no_answer() => Err(error),
            resolved => Ok(resolved.ok()),
        }
    }

    /// The same target with musl, if its triple is glibc's. CPULLVM's releases through 22 pair the two.
    pub fn with_musl(mut self) -> Self {
        if self.system == System::Glibc {
            self.system = System::Musl;
            self.code.setup.insert(Property::System, self.system.to_string());
        }
        self
    }

    /// The same target as a program of `runtime`'s, which may have musl under this triple's name for glibc.
    pub fn under(self, runtime: &Self) -> Self {
        if runtime.has_musl_by_other_name() { self.with_musl() } else { self }
    }

    fn has_musl_by_other_name(&self) -> bool {
        self.system == System::Musl && System::of_triple(self.triple()) == Some(System::Glibc)
    }

    /// Fails if upstream's libraries cannot be built for the target. Their headers can still be made.
    pub fn check_buildable(&self) -> Result<()> {
        if self.code.arch != Arch::Arm || self.code.has("armv4t") || arm::is_m_profile(&self.code) {
            return Ok(());
        }
        let error = Error::bad_input(format!("there is no runtime for `{}`", self.label()));
        if self.code.has("armv4") {
            let cause = "the C libraries return with `bx`, which Armv4 without Thumb lacks";
            return Err(error.detail(cause).hint("the oldest architecture is `-march=armv4t`"));
        }
        let cause = "clang names no architecture version for it";
        Err(error.detail(cause).hint("name the version instead of the CPU, as in `-march=armv5te`"))
    }

    /// The flags that every library is compiled with.
    pub fn library_flags(&self) -> Vec<String> {
        let abi = aarch64::library_flags(&self.code).filter(|_| self.code.arch == Arch::Aarch64);
        self.probe.flags.iter().cloned().chain(abi.map(str::to_owned)).collect()
    }

    /// The triple as clang's frontend gets it.
    pub fn triple(&self) -> &str {
        &self.probe.module.triple
    }

    /// The features as LLVM's own tools take them.
    pub fn backend_features(&self) -> impl Iterator<Item = &str> {
        self.probe.module.features.iter().map(String::as_str)
    }

    /// The features that the flags turn off.
    pub fn disabled_features(&self) -> impl Iterator<Item = &str> {
        self.probe.module.disabled.iter().map(String::as_str)
    }

    /// `None` unless it is Android.
    pub fn api_level(&self) -> Option<u32> {
        android::api_level(self.triple())
    }

    pub fn cpu(&self) -> &str {
        self.probe.value("-target-cpu").unwrap_or("generic")
    }

    /// The value of one of the frontend's options, such as `-ftls-model`.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.probe.value(name)
    }

    /// Execute-only code has no thread-locals, and only operating systems have what `-femulated-tls` calls.
    pub fn has_thread_locals(&self) -> bool {
        self.probe.has_thread_locals && !self.probe.has("-femulated-tls")
    }

    /// The target as the user spelt it, for messages.
    pub fn label(&self) -> String {
        let ours = if self.system.has_os() { "-fPIC" } else { USUAL_TLS_MODEL };
        let mut given = words(self.probe.flags.iter().filter(|flag| *flag != ours));
        if let Some((triple, version)) = given.iter_mut().rfind(|flag| flag.starts_with("--target=")).zip(self.glibc) {
            *triple += &format!(".{version}");
        }
        given.join(" ").replacen("--target=", "", 1)
    }

    /// Adds to a key all that sets this target apart, except exceptions and RTTI. Two spellings give the same key.
    pub fn add_to(&self, inputs: Inputs) -> Inputs {
        let mut parts = self.triple().split('-');
        let (name, environment) = (parts.next().unwrap_or_default(), parts.nth(2).unwrap_or_default());
        // Only Arm's name says more than the architecture.
        let name = if self.code.arch == Arch::Arm { name.to_owned() } else { self.code.arch_name() };
        let environment = if self.system == System::Glibc && environment.is_empty() { "gnu" } else { environment };
        let libc = if self.has_musl_by_other_name() { " with musl" } else { "" };
        let features: Vec<&str> = self.backend_features().collect();
        inputs
            .with("architecture", format!("{name} {environment}{libc}"))
            .with("features", features.join(" "))
            .with("code generation", self.probe.options.join(" "))
    }
}

/// A model for thread-locals such as `errno` on bare metal, where clang's default cannot work.
///
/// Without PIC the default reads a GOT, which firmware's linker scripts do not place. With PIC it calls
/// `__tls_get_addr`, which is a dynamic loader's job.
fn workable_tls_model(arch: Arch, probe: &Probe) -> &'static str {
    // With AArch64's large code model, clang crashes on any model but local-exec.
    let needs_local_exec = arch == Arch::Aarch64 && probe.value("-mcmodel") == Some("large");
    if probe.value("-pic-level").is_some() && !needs_local_exec { "-ftls-model=initial-exec" } else { USUAL_TLS_MODEL }
}

/// What a module of IR needs, if it is for one of our architectures.
pub fn code_of_module(module: &Module) -> Option<Code> {
    Some(code_of(Arch::of_triple(&module.triple)?, module))
}

fn code_of(arch: Arch, module: &Module) -> Code {
    let mut code = match arch {
        Arch::Arm => arm::code(module),
        Arch::Aarch64 => aarch64::code(module),
        Arch::Riscv32 | Arch::Riscv64 => riscv::code(arch, module),
        Arch::X86_64 | Arch::I386 => x86::code(arch, module),
    };
    for (property, size) in [(Property::WcharSize, module.wchar_size), (Property::EnumSize, module.enum_size)] {
        if let Some(size) = size {
            code.set_abi(property, size);
        }
    }
    code
}

fn code_of_probe(arch: Arch, probe: &Probe) -> Code {
    let mut code = code_of(arch, &probe.module);
    code.set_abi(Property::EnumSize, if probe.has("-fshort-enums") { 1 } else { 4 });
    let sanitizers = probe.value("-fsanitize").unwrap_or_default();
    code.switch(Property::ShadowCallStack, sanitizers.contains("shadow-call-stack"));
    code.provide_if(Property::restriction("-fsanitize=kcfi"), sanitizers.contains("kcfi"));
    code.provide_if(Property::Pic, probe.value("-pic-level").is_some());
    code.provide_if(Property::Bti, probe.has("-mbranch-target-enforce"));
    let uses_b_key = probe.value("-msign-return-address-key") == Some("b_key");
    let signs = probe.value("-msign-return-address").is_some_and(|scope| scope != "none");
    code.provide_if(if uses_b_key { Property::PacBKey } else { Property::Pac }, signs);
    match arch {
        Arch::Arm => arm::add_options(&mut code, probe),
        Arch::Aarch64 => aarch64::add_options(&mut code, probe),
        Arch::Riscv32 | Arch::Riscv64 => riscv::add_options(&mut code, probe),
        Arch::X86_64 | Arch::I386 => {}
    }
    if let Some(protection) = probe.value("-fcf-protection").filter(|protection| *protection != "none") {
        code.provides.insert(Property::restriction(&format!("-fcf-protection={protection}")));
    }
    code
}

fn note_alignment(code: &mut Code, may_be_unaligned: bool) {
    code.features.extend(may_be_unaligned.then(|| UNALIGNED.to_owned()));
}
