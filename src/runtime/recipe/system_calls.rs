//! What a C library needs from a program that has no system, for the program to replace piece by piece.
//!
//! Each symbol has an archive member of its own. Otherwise a link that took one would get the others too, in place of
//! the program's or the host's.

use std::collections::BTreeMap;

use crate::runtime::{Libc, Runtime};

/// The calls in `libnosys.a` that only fail.
#[rustfmt::skip]
const UNSUPPORTED: [&str; 20] = [
    "_chown", "_close", "_execve", "_fork", "_fstat", "_getentropy", "_getpid", "_gettimeofday", "_kill", "_link", "_lseek",
    "_open", "_read", "_readlink", "_stat", "_symlink", "_times", "_unlink", "_wait", "_write",
];

/// The calls that picolibc makes under POSIX's names, with their parameters. Programs for newlib have an underscore
/// before each.
const FORWARDED: [(&str, &str, &[&str]); 12] = [
    ("int", "close", &["int"]),
    ("int", "fstat", &["int", "void *"]),
    ("int", "getentropy", &["void *", "size_t"]),
    ("int", "gettimeofday", &["void *", "void *"]),
    ("int", "isatty", &["int"]),
    ("long", "lseek", &["int", "long", "int"]),
    ("int", "open", &["const char *", "int", "int"]),
    ("long", "read", &["int", "void *", "size_t"]),
    ("int", "stat", &["const char *", "void *"]),
    ("long", "times", &["void *"]),
    ("int", "unlink", &["const char *"]),
    ("long", "write", &["int", "const void *", "size_t"]),
];

/// The calls of POSIX that semihosting cannot help with, in their members. Programs name these without an underscore.
///
/// Only those that libc++ calls stand alone. All other callers come before these libraries, and so have their own by then.
const NOT_ON_HOST: [&[&str]; 3] = [&["chdir"], &["mkdir"], &["sigaction", "sigaltstack", "sigprocmask"]];

/// The library that `cc` links last where a link has `libnosys.a`. Within that, it would displace an RTOS's own `usleep`.
pub(super) const NO_POSIX: &str = "libnoposix.a";

/// A C file's name without its ending, and its text.
pub(super) type Member = (String, String);

/// The headers and sources of all members, each once.
pub(super) fn files(runtime: &Runtime) -> Vec<(String, String)> {
    let headers = [
        ("system.h", include_str!("support/system/system.h")),
        ("semihosting.h", include_str!("support/host/semihosting.h")),
        ("descriptors.h", include_str!("support/host/descriptors.h")),
        ("lock.h", include_str!("support/host/lock.h")),
    ];
    let members = [on_host(), posix_stubs(runtime), stubs(runtime), adapters(runtime)].concat();
    let sources = BTreeMap::from_iter(members.into_iter().map(|(name, text)| (format!("{name}.c"), text)));
    headers.map(|(name, text)| (name.into(), text.into())).into_iter().chain(sources).collect()
}

fn member(name: &str, code: &str) -> Member {
    (name.into(), format!("#include \"system.h\"\n{code}\n"))
}

/// Files of `support/host`.
macro_rules! host_members {
    ($($name:literal),*) => {
        vec![$(($name.to_owned(), include_str!(concat!("support/host/", $name, ".c")).to_owned())),*]
    };
}

pub(super) fn objects(members: &[Member]) -> Vec<String> {
    members.iter().map(|(name, _)| format!("{name}.o")).collect()
}

fn unsupported(names: &[&str]) -> Member {
    let functions = String::from_iter(names.iter().map(|name| format!("UNSUPPORTED({name})\n")));
    member(&format!("no_{}", names.join("_")), &functions)
}

/// What test frameworks and `<filesystem>` link, and is the same with or without a host.
fn posix() -> Vec<Member> {
    let paths = ("paths".into(), include_str!("support/system/paths.c").into());
    NOT_ON_HOST.map(unsupported).into_iter().chain([paths]).collect()
}

/// What `libsemihost.a` and `librdimon.a` hold for both C libraries.
pub(super) fn on_host() -> Vec<Member> {
    [
        host_members!["call", "transfer", "files", "descriptors", "clock", "sleep", "getcwd", "entropy", "monitor"],
        posix(),
    ]
    .concat()
}

/// The members of `NO_POSIX`.
pub(super) fn posix_stubs(runtime: &Runtime) -> Vec<Member> {
    let mut members = posix();
    members.push(member("no_getcwd", "WEAK char *getcwd(void) { SET_ERRNO(ENOSYS); return 0; }"));
    let (name, text) = unsupported(&["dup", "dup2", "nanosleep", "usleep"]);
    members.push((name, text + "WEAK unsigned sleep(unsigned seconds) { SET_ERRNO(ENOSYS); return seconds; }\n"));
    // newlib has its own, which calls `_link`.
    members.extend((runtime.options.libc == Libc::Picolibc).then(|| unsupported(&["rename"])));
    members
}

/// `libnosys.a`'s own members.
pub(super) fn stubs(runtime: &Runtime) -> Vec<Member> {
    let mut members = Vec::from(UNSUPPORTED.map(|name| member(&format!("no{name}"), &format!("UNSUPPORTED({name})"))));
    members.push(member("no_isatty", "WEAK int _isatty(int fd) { SET_ERRNO(ENOSYS); return 0; }"));
    members.push(member("no_exit", "WEAK void _exit(int code) { for (;;) __asm__ volatile(\"\"); }"));
    // picolibc has a heap of its own.
    members.extend(
        (runtime.options.libc != Libc::Picolibc).then(|| ("sbrk".into(), include_str!("support/system/sbrk.c").into())),
    );
    members
}

/// The members that let a program for GCC and newlib link. They do nothing in its place.
pub(super) fn adapters(runtime: &Runtime) -> Vec<Member> {
    // GCC's start files define these.
    let mut members = Vec::from(["_init", "_fini"].map(|name| member(name, &format!("WEAK void {name}(void) {{}}"))));
    if runtime.options.libc != Libc::NewlibNano {
        // Programs ask for these by name. Left undefined, they would look like conversions that the image lacks.
        let symbol = |name| member(name, &format!("__asm__(\".weak {name}; .set {name}, 0\");"));
        members.extend(["_printf_float", "_scanf_float"].map(symbol));
    }
    if runtime.options.libc != Libc::Picolibc {
        members
            .push(member("dso_handle", "WEAK __attribute__((visibility(\"hidden\"))) void *const __dso_handle = 0;"));
        return members;
    }
    members
        .extend(FORWARDED.map(|(result, name, types)| member(&format!("to_{name}"), &forwarder(result, name, types))));
    // With this option the library has streams, which ours would displace.
    if !runtime.options.c_library.options.iter().any(|option| option.ends_with("posix-console=true")) {
        members.extend([
            ("stdin".into(), include_str!("support/system/stdin.c").into()),
            ("stdout".into(), include_str!("support/system/stdout.c").into()),
            ("stderr".into(), include_str!("support/system/stderr.c").into()),
        ]);
    }
    members
}

fn forwarder(result: &str, name: &str, types: &[&str]) -> String {
    let arguments = Vec::from_iter((0..types.len()).map(|place| format!("a{place}")));
    let parameters =
        Vec::from_iter(types.iter().zip(&arguments).map(|(kind, name)| format!("{kind} {name}"))).join(", ");
    // Programs declare these with `int`, and on 64-bit Arm such a result leaves the register's upper half undefined.
    let own_result = if name == "read" || name == "write" { "int" } else { result };
    format!(
        "{own_result} _{name}({parameters});\nWEAK {result} {name}({parameters}) {{ return _{name}({}); }}",
        arguments.join(", ")
    )
}
