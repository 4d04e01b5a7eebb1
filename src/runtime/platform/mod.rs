//! What differs between systems: the components of the runtime, the link line, and how programs run. Each system
//! answers in a file of its own.

mod android;
pub mod bare_metal;
mod glibc;
pub mod linux;
mod musl;
pub mod position;
mod windows;

use std::sync::Arc;

use super::sysroot::Instrumentation;
use super::{Libc, Link, Runtime, Wish};
use crate::base::Result;
use crate::engine::{Dependencies, Task};
use crate::machine::{Code, System, Target};

pub struct Platform {
    /// The platform's name in a manifest's conditions.
    pub name: &'static str,
    /// The system's names in exported CMake and Meson files.
    pub cmake_name: &'static str,
    pub meson_name: &'static str,
    /// What the names of GNU's tools for the platform start with.
    pub gnu_triple: fn(&Code) -> String,
    /// The C libraries that the platform can have, the default first.
    pub libcs: &'static [Libc],
    /// The same for a sysroot that the user names. Empty if it takes none.
    pub libcs_in_sysroot: &'static [Libc],
    /// Where a sysroot has `include` and `lib`: empty, or a folder and a slash.
    pub prefix: &'static str,
    pub has_shared_libraries: bool,
    /// Whether clang selects among a tree's variants. Otherwise each has a sysroot and a `.cfg` of its own.
    pub is_multilib: bool,
    pub runs: Runs,
    /// The runtimes for instrumented code that can be built for it.
    pub instrumentation: Instrumentation,
    /// The `bool` says whether the libraries are wanted, or only the headers.
    pub c_library: fn(&Runtime, bool) -> Result<CLibrary>,
    /// The text is the folder that holds what we built.
    pub link: fn(&Runtime, &str, &Wish) -> Result<Link>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Runs {
    /// As an image in a board's memory, which must be checked after each link.
    OnBoard,
    /// Natively or under qemu-user.
    AsProcess,
    /// Only through a runner of the user's.
    OnDevice,
    /// Under Wine, or natively on Windows.
    UnderWine,
}

/// A C library, with the builtins and start-up code that go with it.
pub struct CLibrary {
    /// A sysroot of just its headers, which other components are compiled against.
    pub headers: Arc<Task>,
    /// The kernel's headers, if `headers` and `layers` lack them. Few files include one, and they cost a large download.
    pub kernel_headers: Option<Arc<Task>>,
    pub layers: Dependencies,
    /// Whether the C library comes with an unwinder and a C++ library.
    pub is_complete: bool,
}

impl Platform {
    pub fn of(system: System) -> &'static Self {
        match system {
            System::BareMetal => &bare_metal::PLATFORM,
            System::Musl => &musl::PLATFORM,
            System::Glibc => &glibc::PLATFORM,
            System::Android => &android::PLATFORM,
            System::Windows => &windows::PLATFORM,
        }
    }

    pub fn is_firmware(&self) -> bool {
        self.runs == Runs::OnBoard
    }
}

impl Target {
    pub fn platform(&self) -> &'static Platform {
        Platform::of(self.system)
    }
}
