//! Whether a Linux link is static or dynamic, and how its program shares the C and C++ libraries.

use std::ffi::OsString;

use super::call::{Call, Stderr};
use super::invocation::Invocation;
use super::link::{Link, Linked, Objects};
use super::supply::Supplied;
use crate::error::{Error, Result};
use crate::inspect::{Kind, Mapped};
use crate::sysroot::linux::Linkage;
use crate::sysroot::{self, Existing, Extent, Parts};

/// musl's archive has `dlopen` only as a function that fails.
const STATIC_DLOPEN: [&str; 2] = ["dlopen.lo", "dlopen.o"];

pub struct Linux<'a> {
    pub supplied: &'a Supplied<'a>,
    pub invocation: &'a Invocation<'a>,
}

/// What a link's inputs need of a loader.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    shared_libraries: bool,
    /// Whether it calls `dlopen`.
    plugins: bool,
}

impl Needs {
    pub fn of(objects: &Objects) -> Self {
        Self {
            shared_libraries: objects.loose().any(|object| object.kind == Kind::SharedLibrary),
            plugins: objects.loose().any(|object| object.kind == Kind::Object && object.refers_to(&["dlopen"])),
        }
    }
}

/// Refuses what cannot work, before it costs a build.
pub fn check_request(invocation: &Invocation, parts: &Parts) -> Result<()> {
    if invocation.is_static() && parts.instrumentation.ubsan {
        return Err(Error::bad_input("UBSan's runtime does not work in a static program")
            .hint("leave out `-static`, or add `-fsanitize-minimal-runtime`"));
    }
    Ok(())
}

impl Linux<'_> {
    fn linkage(&self, needs: Needs) -> Linkage {
        let needs_loader = needs.shared_libraries || needs.plugins || self.supplied.parts.instrumentation.ubsan;
        match () {
            _ if self.invocation.is_static() || self.invocation.linker.is_relocatable => Linkage::Static,
            _ if self.invocation.asks_for_loader() || needs_loader => Linkage::Dynamic,
            _ => Linkage::Default,
        }
    }

    /// Whether the link has the libc++ that we build, which is an archive.
    fn has_our_cxx(&self) -> bool {
        self.supplied.parts.cxx == Extent::Libraries
            && !self.supplied.existing.as_ref().is_some_and(Existing::is_complete)
    }

    /// `call` with the runtime's flags.
    pub fn complete(&self, call: &Call, needs: Needs) -> Result<Call> {
        let (mut call, linkage) = (call.clone(), self.linkage(needs));
        for flag in sysroot::linux::flags(&self.supplied.runtime, &self.supplied.sysroot.to_string_lossy(), linkage)? {
            // The user's own folders are searched first.
            if flag.starts_with("-L") { &mut call.after } else { &mut call.before }.push(flag.into());
        }
        // What the user's line leaves in force would choose the C library, whichever start files clang has chosen.
        match linkage {
            Linkage::Dynamic if self.invocation.linker.ends_static => call.after.insert(0, "-Wl,-Bdynamic".into()),
            Linkage::Default if self.invocation.linker.ends_static => call.before.push("-static".into()),
            Linkage::Static if self.invocation.linker.asks_for_loader => call.after.insert(0, "-Wl,-Bstatic".into()),
            _ => {}
        }
        let is_dynamic = linkage == Linkage::Dynamic
            || (linkage == Linkage::Default && self.supplied.existing.is_some() && !self.invocation.linker.ends_static);
        if is_dynamic && self.invocation.links() && !self.invocation.is_shared() && self.has_our_cxx() {
            call.after.push(sysroot::linux::share_cxx_runtime().into());
            // Plugins then share all of it, also the parts that the program does not use.
            let whole = ["-Wl,--push-state,--whole-archive", "-lc++", "-Wl,--pop-state"];
            call.after.extend(whole.into_iter().filter(|_| needs.plugins).map(OsString::from));
        }
        Ok(call)
    }

    /// Links. Only the linker knows whether a source, an archive or bitcode calls `dlopen`, so that may take a second try.
    pub fn link(&self, link: &Link, call: &Call, needs: Needs) -> Result<(Call, Linked)> {
        let mut complete = self.complete(call, needs)?;
        let mut linked = link.run(&complete, Stderr::Shown)?;
        let is_program = self.linkage(needs) != Linkage::Static && !self.invocation.is_shared();
        if linked.exit_code == 0 && is_program && !needs.plugins && self.loses_plugins(link, &linked) {
            complete = self.complete(call, Needs { plugins: true, ..needs })?;
            linked = link.run(&complete, Stderr::Held)?;
            // The first try has shown the compiler's warnings.
            linked.stderr.retain(|_| linked.exit_code != 0);
        }
        if linked.exit_code == 0 {
            check_c_library_is_shared(link, &linked)?;
        }
        Ok((complete, linked))
    }

    fn loses_plugins(&self, link: &Link, linked: &Linked) -> bool {
        let is_stub = self.supplied.existing.is_none()
            && link.members_of(linked, "libc.a").any(|member| STATIC_DLOPEN.contains(&member));
        is_stub || (self.has_our_cxx() && Mapped::open(link.output()).is_ok_and(|file| file.refers_to(&["dlopen"])))
    }
}

/// Nothing sets up a second C library in a process, so its `malloc`, its threads and its `errno` go wrong.
fn check_c_library_is_shared(link: &Link, linked: &Linked) -> Result<()> {
    let Some(member) = link.members_of(linked, "libc.a").next() else { return Ok(()) };
    let output = link.output();
    let has_loader = || Mapped::open(output).ok()?.loading("").ok()?.map(|loading| !loading.needed.is_empty());
    if !link.invocation.linker.is_relocatable && (link.invocation.is_shared() || has_loader() == Some(true)) {
        return Err(Error::failed(format!(
            "`{}` would get a C library of its own, which nothing sets up",
            output.display()
        ))
        .detail(format!("it is dynamic, and the link took `{member}` from `libc.a`"))
        .hint("leave out `-static` and `libc.a`; for other archives, write `-Wl,-Bstatic -lNAME -Wl,-Bdynamic`"));
    }
    Ok(())
}
