//! Decides whether a Linux link is static, dynamic or position-independent, and how it shares libc and libc++.

use std::io::Write;

use super::call::{Call, Stderr};
use super::invocation::Invocation;
use super::lazy::Demand;
use super::link::{Linked, Linking, Objects};
use super::supply::Supplied;
use crate::base::{Error, Result, process, report};
use crate::machine::System;
use crate::machine::glibc::Version;
use crate::machine::inspect::{Kind, Mapped};
use crate::runtime::platform::linux;
use crate::runtime::platform::position::STATIC_PIE;
use crate::runtime::sysroot::{Extent, Parts, Sanitizers};
use crate::runtime::{Linkage, Linker, Runtime};

/// musl's archive has `dlopen` only as a function that fails.
const STATIC_DLOPEN: [&str; 2] = ["dlopen.lo", "dlopen.o"];

pub struct Linux<'a> {
    pub supplied: &'a Supplied<'a>,
    pub invocation: &'a Invocation<'a>,
}

/// What a link's inputs need in order to be loaded.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    shared_libraries: bool,
    /// Whether an input calls `dlopen`.
    plugins: bool,
    /// Whether the linker has refused to make the inputs position-independent.
    fixed_addresses: bool,
}

impl Needs {
    pub fn of(objects: &Objects) -> Self {
        Self {
            shared_libraries: objects.loose().any(|object| object.kind == Kind::SharedLibrary),
            plugins: objects.loose().any(|object| object.kind == Kind::Object && object.refers_to(&["dlopen"])),
            fixed_addresses: false,
        }
    }
}

/// Adds what OpenMP, the sanitizers and libFuzzer need.
pub fn add_parts(invocation: &Invocation, parts: &mut Parts) {
    parts.openmp = invocation.openmp();
    let has_interface =
        |name: &str| ["address", "hwaddress", "leak", "memory", "thread"].contains(&name) || name.starts_with("fuzzer");
    let mut named =
        invocation.flags().filter_map(|flag| flag.strip_prefix("-fsanitize=")).flat_map(|list| list.split(','));
    parts.has_sanitizer_headers = invocation.header_parts().c == Extent::Headers && named.any(has_interface);
    // Clang links libFuzzer with the C++ library, also in C.
    if parts.instrumentation.fuzzer && !invocation.is_shared() && !invocation.has_any(&["-nostdlib++"]) {
        parts.cxx = Extent::Libraries;
    }
    if parts.openmp == Extent::Libraries {
        parts.c = Extent::Libraries;
    }
}

/// Refuses what cannot work, before it costs a build.
pub fn check_request(invocation: &Invocation, parts: &Parts) -> Result<()> {
    if invocation.is_static() && parts.instrumentation.sanitizers != Sanitizers::NONE {
        return Err(Error::bad_input("the sanitizers do not work in a static program").hint("leave out `-static`"));
    }
    if invocation.is_static() && parts.instrumentation.ubsan {
        return Err(Error::bad_input("UBSan's runtime does not work in a static program")
            .hint("leave out `-static`, or add `-fsanitize-minimal-runtime`"));
    }
    Ok(())
}

impl Linux<'_> {
    fn linkage(&self, needs: Needs) -> Linkage {
        let needs_loader =
            needs.shared_libraries || needs.plugins || self.supplied.parts.instrumentation.needs_loader();
        match () {
            _ if self.invocation.is_static() || self.invocation.linker.is_relocatable => Linkage::Static,
            _ if self.invocation.asks_for_loader() || needs_loader => Linkage::Dynamic,
            _ => Linkage::Default,
        }
    }

    fn is_dynamic(&self, needs: Needs) -> bool {
        match self.linkage(needs) {
            Linkage::Default => self.supplied.runtime.options.libc.is_prebuilt() && !self.invocation.linker.ends_static,
            linkage => linkage == Linkage::Dynamic,
        }
    }

    /// Whether it is a static musl program that we make position-independent, as Alpine's GCC does also for `-static`.
    fn adds_pie(&self, needs: Needs) -> bool {
        let Self { supplied, invocation } = self;
        let is_program = invocation.links() && !invocation.is_shared() && !invocation.linker.is_relocatable;
        supplied.runtime.target.system == System::Musl
            && is_program
            && !(self.is_dynamic(needs) || needs.fixed_addresses || invocation.has_any(&[STATIC_PIE]))
            && supplied.existing.as_ref().is_none_or(|existing| existing.libraries.join("rcrt1.o").is_file())
            && !invocation.rules_out_pie()
    }

    /// `call` with the runtime's flags.
    pub fn complete<'c>(&self, call: &Call<'c>, needs: Needs) -> Result<Call<'c>> {
        if self.is_dynamic(needs) {
            call.demand.map_or(Ok(()), Demand::check_shared_library)?;
        }
        let (mut call, linkage) = (call.clone(), self.linkage(needs));
        self.supplied.add_to(&mut call, self.invocation, linkage)?;
        call.link.options.retain(|flag| flag != STATIC_PIE);
        // A version script may name more than the link has, as in zlib's probe for shared libraries. GNU ld allows it.
        let Runtime { target, options, .. } = &self.supplied.runtime;
        let has_version_script = self.invocation.links() && !self.invocation.linker.version_scripts.is_empty();
        if has_version_script && options.linker == Linker::Lld && target.system != System::Android {
            call.before.push("-Wl,--undefined-version".into());
        }
        // What the user's line leaves in force would choose the C library, whichever start files clang has chosen.
        match linkage {
            Linkage::Dynamic if self.invocation.linker.ends_static => call.after.insert(0, "-Wl,-Bdynamic".into()),
            Linkage::Default if self.invocation.linker.ends_static => call.before.push("-static".into()),
            Linkage::Static if self.invocation.linker.asks_for_loader => call.after.insert(0, "-Wl,-Bstatic".into()),
            _ => {}
        }
        // Clang refuses `-static-pie` beside any `-no-pie`, even one that a later `-pie` overrides.
        if self.adds_pie(needs) && (!self.invocation.has_any(&["-no-pie"]) || call.remove_given("-no-pie")) {
            call.before.push(STATIC_PIE.into());
        }
        if self.invocation.has_any(&["-shared", "--shared"]) || !self.is_dynamic(needs) {
            // `-pie` and `-no-pie` have had their effect, and clang would call them unused. It reports contradictions.
            call.remove_given("-pie");
            if !self.invocation.has_any(&[STATIC_PIE]) {
                call.remove_given("-no-pie");
            }
        }
        if self.is_dynamic(needs)
            && self.invocation.links()
            && !self.invocation.is_shared()
            && self.supplied.has_our_cxx()
        {
            call.link.libraries.push(linux::share_cxx_runtime());
            // Plugins then share all of libc++, also the parts that the program does not use.
            let whole = ["-Wl,--push-state,--whole-archive", "-lc++", "-Wl,--pop-state"];
            call.link.libraries.extend(whole.into_iter().filter(|_| needs.plugins).map(String::from));
        }
        Ok(call)
    }

    /// Links. Only the linker knows whether all the code is position-independent, and whether a source, an archive or
    /// bitcode calls `dlopen`. So each of the two may take another try.
    pub fn link<'c>(&self, link: &Linking, call: &Call<'c>, mut needs: Needs) -> Result<(Call<'c>, Linked)> {
        let mut complete = self.complete(call, needs)?;
        let may_try_again = self.adds_pie(needs);
        let mut linked = link.run(&complete, if may_try_again { Stderr::Held } else { Stderr::Shown })?;
        if let Some(refusal) = refused_relocation(&linked).filter(|_| may_try_again) {
            needs.fixed_addresses = true;
            complete = self.complete(call, needs)?;
            linked = link.run(&complete, Stderr::Shown)?;
            if linked.exit_code == 0 {
                let warning = Error::failed(format!("`{}` is not position-independent", link.output().display()));
                let hint = "compile all of it with `-fPIE`, or give the link `-no-pie` if it is meant so";
                report::warning(&warning.detail("some of its code needs fixed addresses:").detail(refusal).hint(hint));
            }
        }
        let is_program = self.linkage(needs) != Linkage::Static && !self.invocation.is_shared();
        let loses_plugins = linked.exit_code == 0 && is_program && !needs.plugins && self.loses_plugins(link, &linked);
        let with_plugins = loses_plugins.then(|| self.complete(call, Needs { plugins: true, ..needs })).transpose()?;
        // A closed stderr is no reason to fail a link.
        let _ = std::io::stderr().write_all(&std::mem::take(&mut linked.stderr));
        if let Some(with_plugins) = with_plugins {
            complete = with_plugins;
            linked = link.run(&complete, Stderr::Held)?;
            // The first try has shown the compiler's warnings.
            linked.stderr.retain(|_| linked.exit_code != 0);
        }
        if linked.exit_code == 0 {
            check_c_library_is_shared(link, &linked)?;
            link.target.glibc.map_or(Ok(()), |version| check_glibc_suffices(link, version))?;
        }
        Ok((complete, linked))
    }

    fn loses_plugins(&self, link: &Linking, linked: &Linked) -> bool {
        let is_stub = !self.supplied.runtime.options.libc.is_prebuilt()
            && link.members_of(linked, "libc.a").any(|member| STATIC_DLOPEN.contains(&member));
        is_stub
            || (self.supplied.has_our_cxx()
                && Mapped::open(link.output()).is_ok_and(|file| file.refers_to(&["dlopen"])))
    }
}

/// The linker's complaint, if a link failed since some code is not position-independent.
fn refused_relocation(linked: &Linked) -> Option<String> {
    #[rustfmt::skip]
    const COMPLAINTS: [&str; 6] = [
        "recompile with -fPI", "cannot refer to absolute symbol", "can not be used when making a",
        "read-only segment has dynamic relocations", "cannot be used with -shared", "dangerous relocation",
    ];
    let said = Some(process::text(&linked.stderr)).filter(|_| linked.exit_code == 1)?;
    let complaint = said.lines().find(|line| COMPLAINTS.iter().any(|words| line.contains(words)))?;
    let culprit = said.lines().find(|line| line.starts_with(">>> referenced by"));
    let complaint = complaint.split_once("error: ").map_or(complaint, |(_, text)| text);
    process::starvation(&said).is_none().then(|| format!("{complaint}\n{}", culprit.unwrap_or_default()))
}

/// Nothing sets up a second C library in a process, so its `malloc`, its threads and its `errno` go wrong.
fn check_c_library_is_shared(link: &Linking, linked: &Linked) -> Result<()> {
    let Some(member) = link.members_of(linked, "libc.a").next() else { return Ok(()) };
    let output = link.output();
    let has_loader = || Mapped::open(output).ok()?.loading("").ok()?.map(|loading| !loading.needed.is_empty());
    if !link.invocation.linker.is_relocatable && (link.invocation.is_shared() || has_loader() == Some(true)) {
        let fact = format!("`{}` would get a C library of its own, which nothing sets up", output.display());
        return Err(Error::failed(fact)
            .detail(format!("it is dynamic, and the link took `{member}` from `libc.a`"))
            .hint("leave out `-static` and `libc.a`; for other archives, write `-Wl,-Bstatic -lNAME -Wl,-Bdynamic`"));
    }
    Ok(())
}

/// A linker's option can ask for more than the libraries do, and an old loader may pass over that in silence.
fn check_glibc_suffices(link: &Linking, version: Version) -> Result<()> {
    let needed = || Mapped::open(link.output()).ok()?.loading("").ok()??.needed_glibc();
    let Some((needed, cause)) = needed().filter(|(needed, _)| *needed > version) else { return Ok(()) };
    Err(Error::failed(format!(
        "`{}` would need glibc {needed}, and the triple states {version}",
        link.output().display()
    ))
    .detail(format!("it uses `{cause}`"))
    .hint("leave out the option or the library that brings that, or state a later version"))
}
