//! Sources that a manifest names, and patches.

use std::path::PathBuf;

use crate::remote::relist;
use crate::support::*;

const PATCH: &str =
    "--- a/newlib/libc/include/cpio.h\n+++ b/newlib/libc/include/cpio.h\n@@ -0,0 +1 @@\n+#define PATCHED 1\n";

/// A copy of a pinned source, in the project's folder `name`.
pub fn copy_of_source(project: &Project, name: &str) -> PathBuf {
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
    let server = Server::of_folder(project.path(""));
    with_source(&project, &format!("url = '{}/libc.tar.gz'\nsha256 = '{}'", server.url, sha256.to_uppercase()));

    project.kiln("plan --offline").ok().stdout("fetch  picolibc\n[...]");
    project
        .kiln("build --offline")
        .code(1)
        .stderr("error: picolibc is not in the store, and the network is off\nhint: [..]\n");
    assert_eq!(server.requests().len(), 0);
    project.kiln("fetch").ok();
    project.kiln("fetch --offline").ok();
    assert_eq!(server.requests(), ["libc.tar.gz"]);
}

#[test]
fn built_in_fixes_follow_the_layout_of_later_releases() {
    let project = Project::new();
    copy_of_source(&project, "libc");
    // As from 1.8.11 on: `libc` and `libm` are at the top. A small build file installs what the fixes edit.
    let moves = "cd libc && mv newlib/libc newlib/libm . && rm -r libc/stdio && mv libc/tinystdio libc/stdio \
                 && cp libc/picolib/machine/arm/*.[ch] libc/machine/arm && rm -r libc/picolib \
                 && cd libc/stdlib && mv pico-exit.c exit.c && mv pico-exitprocs.c exitprocs.c && sed -i /pico-exit/d meson.build";
    project.exec("sh", &format!("-c '{moves}'")).ok();
    let build = "project('picolibc', 'c')\ninstall_headers('libc/stdio/stdio.h', 'libc/stdio/fflush.c')\n\
                 install_headers('libc/include/sys/features.h', subdir: 'sys')\n\
                 static_library('c', 'libc/string/strlen.c', install: true, pic: false)\n\
                 configure_file(input: 'picolibc.ld.in', output: 'picolibc.ld', copy: true, install_dir: 'lib')\n";
    project.write("libc/meson.build", build);
    with_source(&project, "path = 'libc'");
    let installed = |header: &str| {
        let command = project.kiln(&format!("cc --kiln-variant=m4f -M -MG -include {header} -xc /dev/null"));
        let rule = command.ok().stdout;
        std::fs::read_to_string(rule.split_whitespace().find(|word| word.ends_with(header)).unwrap()).unwrap()
    };
    assert_matches(&installed("sys/features.h"), "[...]#define _GNU_SOURCE 1\n#endif\n\n/*[...]");
    assert_matches(&installed("fflush.c"), "#define fflush __plain_fflush\n[...]");
}

#[test]
fn a_fix_that_matches_nothing_is_an_error_unless_the_fault_is_gone() {
    let project = Project::new();
    copy_of_source(&project, "libc");
    with_source(&project, "path = 'libc'");
    // A compile alone may find its headers in the store, and then applies no fix.
    let link = || project.kiln("cc --kiln-variant=m4f runtime.c");
    project.exec("mv", "libc/newlib/libm/common/fma_inc.h libc/newlib/libm/common/fused.h").ok();
    link().code(2).says(
        "error: the built-in fix `fma` does not apply to picolibc\n  \
         the source has no `newlib/libm/common/fma_inc.h` or `libm/common/fma_inc.h`\n  \
         the source may still need it, since `[..]` matches `\\bfmaf\\b`\n\
         hint: [..] add the line `fma` to `crosskiln-skipped-fixes.txt` in it\n",
    );
    project.write("libc/crosskiln-skipped-fixes.txt", "fma\n");

    let bufio = "libc/newlib/libc/tinystdio/bufio.c";
    let original = project.text(bufio);
    project.write(bufio, original.replace("bf->pos = ret;", "bf->pos = (off_t)ret;"));
    link()
        .code(2)
        .says("error: the built-in fix `failed-seek` does not apply[..]\n  nothing in `[..]/bufio.c` matches[...]");
    project.write(bufio, original.replace("if (ret >= 0)", "if (ret < 0) break;"));
    project.kiln("cc --kiln-variant=m4f -c runtime.c").ok();
}

#[test]
fn a_link_in_an_archive_or_a_repository_brings_no_outside_file_along() {
    let project = Project::with_empty_store();
    let private = project.write("private.h", "#error an outside file\n").path("private.h");
    project.write("top/a.c", "#include \"inside.h\"\n#if __has_include(\"outside.h\")\n#error\n#endif\n");
    let git = "git -c user.name=test -c user.email=test@example.org";
    let script = format!(
        "cd top; touch real.h; ln -s real.h inside.h; ln -s {} outside.h; ln -s outside.h LICENSE; tar czf ../a.tar.gz ../top; \
         git init -qb trunk; git add .; {git} commit -qm first",
        private.display()
    );
    project.exec("sh", &format!("-ec '{script}'")).ok();
    let archive = format!("url = 'a.tar.gz'\nsha256 = '{}'", &project.exec("sha256sum", "a.tar.gz").ok().stdout[..64]);
    let package = || {
        let outcome = project.kiln("package --native --format zip").ok();
        assert!(!project.exec("unzip", "-p dist/toolchain.zip").ok().stdout.contains("an outside file"));
        outcome
    };
    for source in ["git = 'top'\nrev = 'trunk'", &archive] {
        project.write(
            "crosskiln.toml",
            format!("[[library]]\nname = 'a'\nsources = ['a.c']\n[sources.library]\n{source}\n"),
        );
        package().says("warning: leaving out `LICENSE` and `outside.h`\n[...]");
    }

    // As an earlier release left them.
    for tree in project.stored("sources", "tree") {
        let script = "cd \"$0\"; ln -s \"$1\" LICENSE; ln -s \"$1\" outside.h";
        project.exec("sh", &format!("-ec '{script}' '{}' {}", tree.display(), private.display())).ok();
        relist(tree.parent().unwrap());
    }
    std::fs::remove_file(project.path("a.tar.gz")).unwrap();
    package().says("warning: leaving out `LICENSE` and `outside.h`\n[...]");
}

#[test]
fn musls_archive_with_and_without_its_security_patches_are_two_sources() {
    const SHA256: &str = "a9a118bbe84d8764da0ea0d28b3ab3fae8477fc7e4085d90102b8596fc7c75e4";
    let pinned = variant("a64", MUSL) + "cxx = false\n";
    let named = format!("{pinned}[sources.musl]\nurl = 'absent.tar.gz'\nsha256 = '{SHA256}'\n");
    let has_source = |project: &Project| {
        [&pinned, &named].map(|manifest| {
            let plan = project.write("crosskiln.toml", manifest).kiln("plan").ok().stdout;
            !plan.lines().any(|line| line.starts_with("fetch") && line.contains("musl"))
        })
    };
    let project = Project::new();
    project.write("crosskiln.toml", &pinned).kiln("fetch").ok();
    assert_eq!(has_source(&project), [true, false]);

    // An earlier release kept whichever came first under this key. Here that was the named archive.
    let earlier = Project::with_empty_store();
    let key = blake3::hash(format!(r#"{{"content":"{SHA256}","entry":"musl","folders":""}}"#).as_bytes()).to_hex();
    let entry = format!("{}/v1/sources/{}", earlier.home.display(), &key[..32]);
    earlier.write(&format!("{entry}/tree/src/stdlib/qsort.c"), "unpatched").write(
        &format!("{entry}/entry.json"),
        format!(r#"{{"name":"musl","purpose":"","inputs":{{"content":"{SHA256}","folders":""}}}}"#),
    );
    relist(entry.as_ref());
    assert_eq!(has_source(&earlier), [false, true]);
}
