//! Toolchains for other hosts, with a small tool of the real LLVM.

use crate::support::*;

const MANGLED: &str = "?answer@@YAHXZ";
const DEMANGLED: &str = "[...]int __cdecl answer(void)[...]";

fn project(hosts: &str) -> Project {
    let project = Project::new();
    let cmake = "cmake = { CMAKE_CXX_FLAGS_RELEASE = '-O0 -DNDEBUG', CMAKE_C_FLAGS_RELEASE = '-O0 -DNDEBUG', \
        LLVM_ENABLE_WARNINGS = false, LLVM_INCLUDE_TESTS = false, LLVM_INCLUDE_EXAMPLES = false }";
    let llvm = format!("hosts = [{hosts}]\nprojects = []\ncomponents = ['llvm-undname']\n{cmake}");
    project.write("crosskiln.toml", format!("[toolchain]\nname = 'acme'\n[llvm]\n{llvm}\n{}", variant("m4f", M4F)));
    project
}

#[test]
#[ignore = "builds the runtimes of two hosts, and LLVM's support library for each"]
fn each_host_gets_its_own_tools_and_the_same_libraries() {
    let project = project("'x86_64-windows-gnu', 'aarch64-linux-gnu'");
    let made = project.kiln("package").ok();
    made.stdout("dist/acme-x86_64-windows.zip\n[...]dist/acme-aarch64-linux.tar.xz\n[...]");
    project.exec("unzip", "-q dist/acme-x86_64-windows.zip -d windows").ok();
    project.exec("tar", "xf dist/acme-aarch64-linux.tar.xz").ok();

    project.kiln(&format!("run windows/acme/bin/llvm-undname.exe {MANGLED}")).ok().stdout(DEMANGLED);
    project.kiln(&format!("verify windows/acme/bin/llvm-undname.exe -- {WINDOWS}")).ok();
    project.exec("find", "windows -type l").ok().stdout("");
    assert!(project.text("windows/acme/sbom.cdx.json").contains("\"mingw-w64\""));
    assert!(project.path("windows/acme/licenses/mingw-w64/mingw-w64-libraries/winpthreads/COPYING").exists());
    project.kiln(&format!("run acme/bin/llvm-undname {MANGLED}")).ok().stdout(DEMANGLED);
    project.kiln("verify acme/bin/llvm-undname").ok().stdout("[...]needs glibc 2.17,[...]");
    project.exec("diff", "-r acme/lib windows/acme/lib").ok();
    // A host's clang has these flags by default, and selects a library even for this question.
    let defaults = "--target=arm-none-eabi -march=armv4t -mfloat-abi=softfp";
    project.llvm("clang", &format!("--config=acme/bin/picolibc.cfg {defaults} --version")).ok();

    project.kiln("package --host X86_64-w64-mingw32 --out again").ok().stdout("again/acme-x86_64-windows.zip\n[...]");
    assert!(project.read("again/acme-x86_64-windows.zip") == project.read("dist/acme-x86_64-windows.zip"));
}

#[test]
#[ignore = "builds the runtimes of two hosts and LLVM's support library for each, on an empty store"]
fn another_store_gives_the_same_packages() {
    let project = project("'x86_64-windows-gnu', 'aarch64-linux-gnu'");
    project.kiln("package").ok();
    // LLVM's build takes no store with a space in its path.
    let mut other = Project::with_only_sources();
    let plain = other.path("plain");
    std::fs::rename(std::mem::replace(&mut other.home, plain.clone()), plain).unwrap();
    other.write("crosskiln.toml", project.read("crosskiln.toml")).kiln("package").ok();
    for name in ["dist/acme-x86_64-windows.zip", "dist/acme-aarch64-linux.tar.xz"] {
        assert!(project.read(name) == other.read(name), "{name}");
    }
}

#[test]
fn a_host_that_cannot_be_is_refused_before_any_build() {
    let known = "[...]the hosts are `x86_64-linux-gnu`, [...]";
    project("'x86_64-apple-darwin'")
        .kiln("variants")
        .code(2)
        .says("error: unknown host `x86_64-apple-darwin`[...]")
        .says(known);
    project("'aarch64-linux-gnu', 'arm64-linux-gnu.2.28'")
        .kiln("variants")
        .code(2)
        .says("error: this host is listed twice[...]");
    let project = project("");
    project.kiln("package --host x86_64-windows-msvc").code(2).says(known);
    project
        .kiln("package --host x86_64-windows-gnu --kind libraries")
        .code(2)
        .says("error: this kind of package holds no tools[...]");
}
