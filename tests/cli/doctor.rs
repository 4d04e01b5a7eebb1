//! An environment that points at the host: `cc` keeps it out, and `doctor` names it.

use crate::support::*;

/// With a header and a library of the host's in `host`, and each usual variable pointing there.
fn polluted(project: Project) -> Project {
    project.write("host/include/stdio.h", "#error of the host\n").write("a.c", RETURNS_42);
    project.llvm("clang", "--target=x86_64-linux-gnu -c a.c").ok();
    project.write(
        "host/lib/pkgconfig/m.pc",
        format!("prefix={}\nLibs: -L${{prefix}}/lib -lm\n", project.path("host").display()),
    );
    project.llvm("llvm-ar", "rc host/lib/libm.a a.o").ok();
    let [include, lib] = ["host/include", "host/lib"].map(|folder| project.path(folder).display().to_string());
    (project.env("CPATH", &include).env("LIBRARY_PATH", &lib))
        .env("CFLAGS", "-I/usr/include -march=haswell")
        .env("LDFLAGS", &format!("-L{lib}"))
        .env("PKG_CONFIG_PATH", &format!("{lib}/pkgconfig"))
}

#[test]
fn programs_still_run_and_doctor_names_each_variable() {
    let project = polluted(Project::new());
    project.build_and_run(&format!("cc {MUSL} runtime.c -lm")).code(42).stdout(C_OUTPUT);
    let foreign = "`[..]libm.a(a.o)` does not fit: it is for x86-64, and the target is AArch64";
    project.kiln(&format!("doctor -- {MUSL}")).code(1).stderr(&format!(
        "error: `CFLAGS` does not suit `aarch64-linux-musl`\n  `/usr/include` is a folder of the host\n  clang refuses `-march=haswell`[..]\nhint: take that out of `CFLAGS`\n\
         error: `LDFLAGS` [..]\n  {foreign}\nhint: [..]\n\
         error: `CPATH` [..]\n  `[..]` has a `stdio.h` that would hide the target's\nhint: unset `CPATH`[..]\n\
         error: `LIBRARY_PATH` [..]\n  {foreign}\nhint: [..]\n\
         error: `PKG_CONFIG_PATH` [..]\n  `[..]m.pc` is not for the target: {foreign}\nhint: [..]\n"
    ));
}

#[test]
fn doctor_asks_each_compiler_what_it_targets() {
    let doctor = |variables: &[(&str, &str)]| {
        variables
            .iter()
            .fold(Project::new(), |project, (name, value)| project.env(name, value))
            .kiln(&format!("doctor -- {MUSL}"))
    };
    let clang = format!("{LLVM}/clang");
    for (name, value, cause) in [
        (
            "CC",
            format!("{clang} --target=x86_64-linux-gnu"),
            "what `[..]` makes does not fit: it is for x86-64, and the target is AArch64",
        ),
        (
            "LDSHARED",
            format!("{clang} {GLIBC} -shared"),
            "`[..]` compiles for Linux with glibc, and the target is Linux with musl",
        ),
        ("CXX", "no-such-compiler".into(), "there is no program `no-such-compiler`"),
        (
            "LD",
            format!("{LLVM}/ld.lld -m elf_i386"),
            "`[..]` fails on a small file for this target: [..]incompatible[..]",
        ),
    ] {
        doctor(&[(name, &value)])
            .code(1)
            .stderr(&format!("error: `{name}` does not suit [..]\n  {cause}\nhint: set `{name}` to [..]\n"));
    }
    doctor(&[("CC", &clang), ("CFLAGS", &format!("{MUSL} -O2")), ("AR", &format!("{LLVM}/llvm-ar"))]).ok().stderr("");
}

#[test]
fn the_exported_environment_is_clean() {
    let project = Project::new();
    project.kiln(&format!("export env --out x -- {MUSL}")).ok();
    project
        .exec("sh", &format!("-c '. x/env.sh && {BINARY} doctor -- {MUSL}'"))
        .ok()
        .stderr("")
        .stdout("[...]ok  CC [...]");
}

#[test]
fn cc_warns_of_host_folders_and_names_a_foreign_library() {
    let project = polluted(Project::new());
    project
        .kiln(&format!("cc {MUSL} -I /usr/include -c a.c -o b.o"))
        .ok()
        .says("warning: `-I/usr/include` names a folder of the host[...]");
    let outcome =
        project.kiln(&format!("cc {MUSL} -Lhost/lib -Wl,--whole-archive -lm -Wl,--no-whole-archive b.o")).code(1);
    outcome.says(
        "[...]error: `host/lib/libm.a(a.o)` does not fit [..]\n  it is for x86-64, and the target is AArch64\n[...]",
    );
}

#[test]
fn a_folder_of_the_host_hides_no_header_of_the_target() {
    let project = Project::new();
    project.write(
        "a.c",
        "#include <stdio.h>\n#include <sys/stat.h>\nint main(void) { return sizeof(struct stat) == 128 ? 42 : 1; }\n",
    );
    for option in ["-I/usr/include -I /usr/include/x86_64-linux-gnu", "-isystem /usr/include"] {
        project.build_and_run(&format!("cc {MUSL} {option} a.c")).code(42);
    }
}

#[test]
#[ignore = "slow sweep"]
fn runtimes_are_the_same_bytes_in_a_polluted_environment() {
    let (clean, other) = (Project::new(), polluted(Project::with_only_sources()));
    for project in [&clean, &other] {
        project.kiln(&format!("export env --out x -- {MUSL}")).ok();
    }
    other.exec("diff", &format!("-r x/sysroot '{}'", clean.path("x/sysroot").display())).ok();
}

#[test]
fn a_compiler_for_windows_is_known_as_one() {
    let project = Project::new().env("CC", &format!("{LLVM}/clang {WINDOWS}"));
    assert!(!project.kiln(&format!("doctor -- {WINDOWS}")).stdout.contains("compiles for"));
    project.kiln("doctor -- --target=x86_64-linux-musl").code(1).stdout("[...]CC[...]");
}
