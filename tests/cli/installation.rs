//! What a new installation finds, and what it says of what is missing. `scripts/check-install.sh` tries the real packages.

use crate::support::*;

#[test]
fn with_no_clang_the_first_error_gives_the_command_that_installs_it() {
    let project = Project::with_empty_store().env("PATH", "/nonexistent").env("CROSSKILN_LLVM", "");
    let message =
        "error: there is no `clang` on the PATH\nhint: install it with `[..]clang[..] lld[..] llvm[..]`, or [..]\n";
    project.kiln(&format!("cc {M4F} runtime.c")).code(1).stderr(message);
}

/// Root may write to read-only files, and so would not notice that a build does.
#[test]
fn a_user_without_root_can_build_from_the_read_only_sources() {
    let project = Project::with_empty_store();
    project.write("a.c", "#include <stdio.h>\n");
    for flags in [MUSL, &format!("{M4F} --kiln-libc=newlib")] {
        project.exec("unshare", &format!("--map-user=1 --map-group=1 {BINARY} cc {flags} -c a.c")).ok();
    }
}

#[test]
fn a_package_prefers_the_tools_that_came_with_it() {
    let project = Project::new().env("CROSSKILN_LLVM", "");
    let install = format!(
        "mkdir -p env/bin links; ln {BINARY} env/bin; ln -s ../env/bin/crosskiln links; \
         ln -s $(command -v meson) {LLVM_19}/clang env/bin"
    );
    project.exec("sh", &format!("-ec '{install}'")).ok();
    let doctor = || project.exec(project.path("links/crosskiln"), "doctor");
    assert!(!doctor().stdout.contains("env/bin"));
    project.write("env/share/crosskiln/packaged", "");
    doctor().stdout("ok [..] clang [..] 19.[...]ok [..] meson [..]/env/bin/meson)\n[...]");
}
