//! A tool that was killed gave no answer.

use crate::support::*;

/// A store with only sources, and an LLVM whose clang does `death` once, for a C or C++ file that has `text`.
fn with_dying_clang(text: &str, death: &str) -> Project {
    let project = Project::with_only_sources();
    let (llvm, died) = (project.path("llvm"), project.path("died"));
    project.exec("sh", &format!("-c 'mkdir llvm && ln -s {LLVM}/* llvm && rm llvm/clang'")).ok();
    let script = format!(
        "#!/bin/sh\nfor word; do case $word in *.c | *.cpp | *.cxx)\n\
         grep -qs '{text}' \"$word\" && mkdir '{}' 2>/dev/null && {{ {death}; }} ;;\nesac; done\nexec {LLVM}/clang \"$@\"\n",
        died.display()
    );
    project.write("llvm/clang", script).exec("chmod", "+x llvm/clang").ok();
    project.env("CROSSKILN_LLVM", &llvm.to_string_lossy())
}

#[test]
fn a_killed_probe_of_mesons_stops_the_build_and_is_asked_again() {
    let project = with_dying_clang("_Complex", "kill -KILL $$");
    project.write("a.c", "#include <complex.h>\ndouble f(double complex z) { return creal(z); }\n");
    let failure = "error: `clang` gave no answer: signal 9 ended it\n  while making picolibc[..]\nhint: [..]\n";
    project.kiln(&format!("cc {M4F} -c a.c")).code(1).says(failure);
    assert_eq!(project.components(), [""; 0]);
    project.kiln(&format!("cc {M4F} -c a.c")).ok();
}

#[test]
#[ignore = "slow sweep"]
fn a_probe_of_cmakes_or_autoconfs_that_dies_or_starves_stops_the_build() {
    let starve =
        "echo 'clang: error: unable to execute command: posix_spawn failed: Cannot allocate memory' >&2; exit 1";
    for (flags, text, death, cause) in [
        ("--kiln-libc=newlib -c", "confdefs.h", "kill -TERM $$", "signal 15 ended it"),
        ("--kiln-libc=newlib -c", "init_array", "kill -KILL $PPID $$", "it was killed"),
        ("--kiln-libc=newlib -c", "init_array", "exit 127", "it could not start"),
        ("", "__bf16", "kill -KILL $$", "signal 9 ended it"),
        ("", "__bf16", starve, "[..]Cannot allocate memory"),
    ] {
        let project = with_dying_clang(text, death);
        let outcome = project.kiln(&format!("cc {M4F} runtime.c {flags}"));
        outcome.code(1).says(&format!("error: `[..]` gave no answer: {cause}\n[...]"));
    }
}

#[test]
#[ignore = "configures LLVM"]
fn a_killed_probe_of_llvms_own_configure_is_not_kept_in_its_cache() {
    let mut project = with_dying_clang("mallinfo2", "kill -KILL $$");
    // LLVM needs a plain path.
    std::fs::rename(&project.home, project.path("store")).unwrap();
    project.home = project.path("store");
    project.write("crosskiln.toml", "[llvm]\nfrom_source = true\ntargets = ['arm']\ncomponents = ['llvm-nothing']\n");
    project.kiln("build").code(1).says("error: `clang` gave no answer: signal 9 ended it\n[...]");
    assert!(project.stored("work", "build/CMakeCache.txt").is_empty());
    // This comes at the end of a whole configure.
    project.kiln("build").code(2).says("error: these projects have no component `llvm-nothing`\n[...]");
}
