//! Sources that a manifest names, and patches.

use std::path::PathBuf;

use crate::support::*;

const PATCH: &str =
    "--- a/newlib/libc/include/cpio.h\n+++ b/newlib/libc/include/cpio.h\n@@ -0,0 +1 @@\n+#define PATCHED 1\n";

/// A copy of a pinned source, in the project's folder `name`.
fn copy_of_source(project: &Project, name: &str) -> PathBuf {
    project.kiln("fetch --preset starter").ok();
    let entries = std::fs::read_dir(project.home.join("v1/sources")).unwrap().flatten().map(|entry| entry.path());
    let is_pin = |entry: &PathBuf| std::fs::read_to_string(entry.join("entry.json")).unwrap().contains("\"d1fc2a20");
    let source = entries.into_iter().find(is_pin).unwrap().join("tree");
    project.exec("cp", &format!("-r '{}' {name}", source.display())).ok();
    project.exec("chmod", &format!("-R u+w {name}")).ok();
    project.path(name)
}

fn with_source(project: &Project, source: &str) {
    project.write("crosskiln.toml", format!("{}cxx = false\n[sources.picolibc]\n{source}\n", variant("m4f", M4F)));
}

/// What the header's macro expands to, which needs only the library to be configured.
fn expansion(project: &Project, name: &str) -> String {
    let outcome =
        project.kiln_with_input("cc --kiln-variant=m4f -E -P -", &format!("#include <cpio.h>\n{name}\n")).ok();
    outcome.stdout.lines().last().unwrap().to_owned()
}

fn append(project: &Project, file: &str, text: &str) {
    project.write(file, project.text(file) + text);
}

#[test]
fn a_local_source_is_patched_without_being_changed() {
    let project = Project::new();
    copy_of_source(&project, "libc");
    let header = "libc/newlib/libc/include/cpio.h";
    project.write(header, "#define FIRST 1\n");
    let patch = "--- a/newlib/libc/include/cpio.h\n+++ b/newlib/libc/include/cpio.h\n@@ -1 +1,2 @@ int function(void)\n #define FIRST 1\n+#define PATCHED 2\n";
    project
        .write("patches/1.patch", format!("\u{feff}{}", patch.replace('\n', "\r\n")))
        .write("patches/README", "no patch");
    with_source(&project, "path = 'libc'\npatches = ['patches']");
    assert_eq!(expansion(&project, "FIRST PATCHED"), "1 2");
    project.kiln("cc --kiln-variant=m4f -c runtime.c").ok().stderr("");
    assert_eq!(project.text(header), "#define FIRST 1\n");

    project.write("patches/1.patch", patch.replace("PATCHED 2", "PATCHED 3"));
    assert_eq!(expansion(&project, "PATCHED"), "3");
    append(&project, header, "#define EDITED 4\n");
    assert_eq!(expansion(&project, "PATCHED EDITED"), "3 4");
}

#[test]
fn a_patch_that_does_not_apply_names_its_file_and_hunk() {
    let project = Project::with_only_sources();
    project.write("fix.patch", format!("{PATCH}@@ -30,2 +31,2 @@\n-no such line\n+another\n context\n"));
    with_source(&project, "patches = ['fix.patch']");
    for command in ["check", "plan", "build"] {
        project.kiln(command).code(2).stderr(
        "error: the patch `[..]fix.patch` does not apply\n  `newlib/libc/include/cpio.h`: hunk 2, at line 30, does not match\nhint: [..]\n",
    );
    }
    project.write("fix.patch", "--- /dev/null\n+++ b/../outside\n@@ -0,0 +1 @@\n+text\n");
    project
        .kiln("build")
        .code(2)
        .stderr("error: cannot use the patch `[..]`\n  `../outside` is outside the source tree\nhint: [..]\n");
    assert_eq!(project.components(), [""; 0]);
}

#[test]
fn a_git_branch_stays_at_the_locked_commit() {
    let project = Project::new();
    copy_of_source(&project, "libc");
    let git = |args: &str| {
        project.exec("git", &format!("-C libc -c user.name=test -c user.email=test@example.org {args}")).ok()
    };
    let commit = |number: u32| {
        project.write("libc/newlib/libc/include/cpio.h", format!("#define COMMIT {number}\n"));
        git("add --all");
        git("commit --quiet --message=change");
    };
    git("init --quiet --initial-branch=trunk");
    commit(1);
    with_source(&project, "git = 'libc'\nrev = 'trunk'");
    project.kiln("fetch").ok();
    let first = git("rev-parse HEAD").stdout;
    assert_matches(
        &project.text("crosskiln.lock"),
        &format!("[...]request = \"libc at trunk\"\ncommit = \"{}\"\n", first.trim()),
    );

    commit(2);
    assert_eq!(expansion(&project, "COMMIT"), "1");
    with_source(&project, &format!("git = 'libc'\nrev = '{}'", git("rev-parse --short HEAD").stdout.trim()));
    project.kiln("fetch").ok();
    assert_matches(
        &project.text("crosskiln.lock"),
        &format!("[...]commit = \"{}\"\n", git("rev-parse HEAD").stdout.trim()),
    );
    git("status --porcelain").stdout("");
}

#[test]
fn an_archive_is_fetched_by_url_and_never_when_offline() {
    let project = Project::with_only_sources();
    copy_of_source(&project, "libc");
    project.exec("tar", "czf libc.tar.gz libc").ok();
    let sha256 = project.exec("sha256sum", "libc.tar.gz").ok().stdout[..64].to_owned();
    let server = Server::new(project.path(""));
    with_source(&project, &format!("url = '{}/libc.tar.gz'\nsha256 = '{}'", server.url, sha256.to_uppercase()));

    project.kiln("plan --offline").ok().stdout("fetch  picolibc\n[...]");
    project
        .kiln("build --offline")
        .code(1)
        .stderr("error: picolibc is not in the store, and the network is off\nhint: [..]\n");
    assert_eq!(server.requests.lock().unwrap().len(), 0);
    project.kiln("fetch").ok();
    project.kiln("fetch --offline").ok();
    assert_eq!(*server.requests.lock().unwrap(), ["libc.tar.gz"]);
}

/// Plain musl stands in for the fork, which no registry has.
#[test]
#[ignore = "slow sweep"]
fn musl_builds_through_its_own_configure() {
    let project = Project::new();
    project.exec(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/debian-source.sh"), "musl").ok();
    let source =
        "url = 'musl_1.2.5.orig.tar.gz'\nsha256 = 'a9a118bbe84d8764da0ea0d28b3ab3fae8477fc7e4085d90102b8596fc7c75e4'";
    let extras = "cxx = false\nlibc = 'musl-embedded'\noptions.libc = ['--with-malloc=oldmalloc']\ncflags.libc = '-mstrict-align'\n";
    project.write("crosskiln.toml", format!("{}{extras}[sources.musl-embedded]\n{source}\n", variant("a64", AARCH64)));
    project.kiln("build").ok();

    project.write("a.c", "#include <stdlib.h>\nvoid entry(void) { free(malloc(atoi(\"4\"))); }\n");
    project
        .llvm("clang", &format!("--config=build/bin/musl-embedded.cfg {AARCH64} -nostartfiles -e entry a.c"))
        .ok()
        .stderr("");
    // Only the old allocator has bins.
    project.llvm("llvm-nm", "a.out").ok().stdout("[...] __bin_chunk\n[...]");
}
