//! No build gives a stale result, and none does much more than an edit calls for.

use std::os::unix::fs::PermissionsExt;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::own_sources::copy_of_source;
use crate::support::*;

fn write_script(project: &Project, name: &str, text: &str) {
    project.write(name, format!("#!/bin/sh\n{text}\n"));
    std::fs::set_permissions(project.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
}

/// `text` runs in the place of `p.c`'s compile, and not of the one that tries the launcher.
fn write_launcher(project: &Project, name: &str, text: &str) {
    write_script(project, name, &format!("case \"$*\" in *p.c*) ;; *) exec \"$@\" ;; esac\n{text}"));
}

fn here(project: &Project) -> String {
    project.path("").display().to_string().trim_end_matches('/').to_owned()
}

const MAIN: &str = r#"#include <stdio.h>
#include "near.h"
#include <far.h>
#define SPELT_NAME "spelt.h"
#include SPELT_NAME
#if __has_include(OPTIONAL_NAME)
#include OPTIONAL_NAME
#else
#define OPTIONAL 0
#endif
extern const char blob, scripted[];
int found(void), own(void);
__attribute__((weak)) int extra(void) { return 0; }
int main(void) {
    printf("%d %d %d %d %d %d %d", NEAR, FAR, OPTIONAL, FORCED, RESPONSE, STATED, WRAPPED);
    printf(" %d %d %d %d %d %ld\n", SPELT, blob, found(), own(), extra(), (long)scripted);
}
"#;

/// Gives one input of the project another value. An odd value removes one that need not exist.
fn edit(project: &Project, kind: u32, value: u32) {
    let (root, define) = (here(project), |name: &str| format!("#define {name} {value}\n"));
    let toggle = |file: &str, text: String| match value % 2 {
        0 => drop(project.write(file, text)),
        _ => drop(std::fs::remove_file(project.path(file))),
    };
    let library = |folder: &str| {
        project.write("found.c", format!("int found(void) {{ return {value}; }}"));
        project.llvm("clang", "-c found.c").ok();
        toggle(&format!("{folder}/libfound.a"), "!<arch>\n".into());
        if folder == "late" || value.is_multiple_of(2) {
            project.llvm("llvm-ar", &format!("rcD {folder}/libfound.a found.o")).ok();
        }
    };
    match kind {
        0 => drop(project.write("late/near.h", define("NEAR")).write("late/far.h", define("FAR"))),
        1 => toggle("src/near.h", define("NEAR")),
        2 => toggle("early/far.h", define("FAR")),
        3 => toggle("early/optional.h", define("OPTIONAL")),
        4 => drop(project.write("forced.h", define("FORCED"))),
        5 => drop(project.write("flags.rsp", format!("-DRESPONSE={value} '-DOPTIONAL_NAME=\"optional.h\"'"))),
        6 => drop(project.write("late/blob.bin", [value as u8])),
        7 => drop(project.write("lib/own.c", format!("int own(void) {{ return {value}; }}"))),
        8 => toggle("src/extra.c", format!("int extra(void) {{ return {value}; }}")),
        9 => library("late"),
        10 => library("early"),
        11 => drop(project.write("late/inner.ld", format!("scripted = {value};"))),
        12 => write_script(project, "cc", &format!("exec {LLVM}/clang -DWRAPPED={value} \"$@\"")),
        13 => toggle("src/spelt.h", define("SPELT")),
        _ => drop(project.write(
            "crosskiln.toml",
            format!(
                "[[library]]\nname = 'own'\nsources = ['lib/*.c']\n\
                 [[program]]\nname = 'p'\nsources = ['src/*.{{c,S}}']\ninclude = ['early', 'late']\nlink = ['own']\n\
                 cflags = '-DSTATED={value} -include {root}/forced.h @{root}/flags.rsp'\n\
                 link_flags = '-no-pie -L{root}/early -L{root}/late -lfound {root}/outer.ld'\n"
            ),
        )),
    }
}

#[test]
fn after_each_random_edit_every_kind_of_build_equals_a_clean_one() {
    const KINDS: u32 = 15;
    let project = Project::with_empty_store();
    let compiler = format!("{}/cc", here(&project));
    let project = project.env("CC", &compiler);
    project
        .write("src/main.c", MAIN)
        .write("outer.ld", "INCLUDE inner.ld\n")
        .write("early/spelt.h", "#define SPELT 1\n");
    project.write("src/blob.S", ".data\n.globl blob\nblob: .incbin \"blob.bin\"\n.section .note.GNU-stack,\"\"\n");
    (0..KINDS).for_each(|kind| edit(&project, kind, 1));
    for tool in ["ninja", "make"] {
        project.kiln(&format!("export {tool} --native --out {tool}")).ok();
    }

    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[17; 32]);
    let mut kinds = Vec::from_iter((0..KINDS).chain(0..KINDS));
    kinds.sort_by_cached_key(|_| random.next_u32());
    let mut outputs = std::collections::BTreeSet::new();
    let mut seen = std::collections::BTreeSet::new();
    for kind in kinds {
        // Even the first time and odd the second, so that each optional file comes and goes.
        let value = 2 + random.next_u32() % 50 * 2 + u32::from(!seen.insert(kind));
        edit(&project, kind, value);
        let _ = ["clean", "clean store"].map(|folder| std::fs::remove_dir_all(project.path(folder)));
        let mut clean = project.command(BINARY, "build --native --out clean");
        Outcome::from(clean.env("CROSSKILN_HOME", project.path("clean store")).output().unwrap()).ok();
        outputs.insert(project.exec(project.path("clean/sysroots/native/usr/bin/p"), "").ok().stdout);

        project.kiln("build --native").ok();
        project.kiln("build --native").ok().stderr("crosskiln: 1 variant [..]\n");
        let _ = ["ninja", "make"].map(|tool| project.exec(tool, &format!("-C {tool}")).ok());
        for made in ["build/sysroots/native/usr/bin/p", "ninja/native/bin/p", "make/native/bin/p"] {
            let is_equal = project.read(made) == project.read("clean/sysroots/native/usr/bin/p");
            assert!(is_equal, "{made} is stale after the edit {kind} with {value}");
        }
    }
    assert!(outputs.len() > 20, "{outputs:?}");
}

fn program(project: &Project, sources: &str, flags: &str) {
    project.write("crosskiln.toml", format!("[[program]]\nname = 'p'\nsources = [{sources}]\ncflags = '{flags}'\n"));
}

fn result(project: &Project) -> i32 {
    project.exec(project.path("build/sysroots/native/usr/bin/p"), "").code
}

#[test]
fn plan_names_the_file_that_changed_or_that_hides_another() {
    let project = Project::with_empty_store();
    program(&project, "'src/p.c'", &format!("-I{}", here(&project)));
    project.write("v.h", "#define V 1\n").write("src/p.c", "#include \"v.h\"\nint main(void) { return V; }\n");
    project.kiln("build --native").ok();
    project.write("v.h", "#define V 2\n").kiln("plan --native").ok().stdout("[...]/v.h` changed[...]");
    project.kiln("build --native").ok();
    project.write("src/v.h", "#define V 42\n").kiln("plan --native").ok().stdout("[...]/src/v.h` is new[...]");
    project.kiln("build --native").ok();
    assert_eq!(result(&project), 42);

    project.write("src/v.h", "#define V 42 /* The object stays the same. */\n");
    project.write("src/unused.h", "").kiln("build --native").ok();
    project.kiln("plan --native").ok().stdout("[...]0 to build[...]");
}

#[test]
fn a_header_that_is_saved_during_the_compile_is_noticed_next_time() {
    let project = Project::with_empty_store();
    program(&project, "'p.c'", "");
    project.write("v.h", "#define V 1\n").write("p.c", "#include \"v.h\"\nint main(void) { return V; }\n");
    let root = here(&project);
    write_launcher(&project, "editor", &format!("\"$@\" && ! mkdir {root}/saved || echo '#define V 42' >{root}/v.h"));
    for expected in [1, 42] {
        project.kiln(&format!("build --native --launcher {root}/editor")).ok();
        assert_eq!(result(&project), expected);
    }
}

#[test]
fn the_compiler_of_a_killed_build_cannot_write_into_the_next() {
    let project = Project::with_empty_store();
    program(&project, "'p.c'", "");
    project.write("p.c", RETURNS_42);
    let root = here(&project);
    // The first compile outlives its build, and spoils the object just after the second has written it.
    let wait = |file: &str| format!("until [ -e {root}/{file} ]; do sleep 0.02; done");
    let first = format!("{}; echo spoilt >native/objects/p/p.c.o; touch {root}/spoilt", wait("compiled"));
    let second = format!("\"$@\"; touch {root}/compiled; {}", wait("spoilt"));
    write_launcher(&project, "slow", &format!("if mkdir {root}/started; then {first}; else {second}; fi 2>/dev/null"));
    let build = format!("build --native --launcher {root}/slow");
    let mut doomed = Running::start(&mut project.command(BINARY, &build));
    wait_until(|| project.path("started").exists());
    doomed.0.kill().unwrap();
    doomed.0.wait().unwrap();
    project.kiln(&build).ok();
    assert_eq!(result(&project), 42);
}

#[test]
fn the_callers_environment_reaches_no_step() {
    let project = Project::with_empty_store().env("CCC_OVERRIDE_OPTIONS", "+-DLEAKED").env("CPATH", "/nowhere");
    project.write("crosskiln.toml", variant("m4f", M4F) + "cxx = false\n[[library]]\nname = 'a'\nsources = ['a.c']\n");
    let project = project.env("CROSSKILN_HOME", &Project::new().home.to_string_lossy());
    project.write("a.c", "#ifdef LEAKED\n#error\n#endif\nint a;\n").kiln("build").ok();
    for tool in ["ninja", "make"] {
        project.kiln(&format!("export {tool} --out {tool}")).ok();
        project.exec(tool, &format!("-C {tool}")).ok();
    }
}

#[test]
fn a_folders_name_changes_no_byte_and_hides_no_edit() {
    let project = Project::new();
    let manifest = variant("m4f", M4F) + "cxx = false\n[[library]]\nname = 'a'\nsources = ['a.c']\ncflags = '-g'\n";
    let source = "#include <stdio.h>\n#include \"v.h\"\nconst char *file = __FILE__; FILE *stream; int v = V;\n";
    let libraries = ["plain", "label=linux", r"a\b"].map(|name| {
        project.write(&format!("{name}/crosskiln.toml"), &manifest).write(&format!("{name}/a.c"), source);
        for value in [41, 42] {
            project.write(&format!("{name}/v.h"), format!("#define V {value}\n"));
            project.kiln(&format!("build -m '{name}/crosskiln.toml' --out '{name}/build'")).ok();
        }
        project.read(&format!("{name}/build/lib/clang-runtimes/arm-none-eabi/m4f/lib/liba.a"))
    });
    project.kiln("export ninja -m label=linux/crosskiln.toml --out label=linux/ninja").ok();
    project.exec("ninja", "-C label=linux/ninja").ok();
    let exported = project.read("label=linux/ninja/m4f/lib/liba.a");
    assert!(libraries.iter().all(|library| *library == exported));
}

#[test]
fn exported_build_files_follow_a_patch_and_need_no_store() {
    let project = Project::with_empty_store();
    project.write("lib/m.c", "int main(void) { return 1; }\n").exec("tar", "czf lib.tar.gz lib").ok();
    let sum = project.exec("sha256sum", "lib.tar.gz").ok().stdout;
    let source = format!("[sources.library]\nurl = 'lib.tar.gz'\nsha256 = '{}'\npatches = ['1.patch']\n", &sum[..64]);
    project.write("crosskiln.toml", source + "[[program]]\nname = 'p'\nsources = ['m.c']\n");
    let patch = |code: i32| {
        let hunk = format!("@@ -1 +1 @@\n-int main(void) {{ return 1; }}\n+int main(void) {{ return {code}; }}\n");
        project.write("1.patch", format!("--- a/m.c\n+++ b/m.c\n{hunk}"));
    };
    for tool in ["ninja", "make"] {
        patch(41);
        project.kiln(&format!("export {tool} --native --out {tool}")).ok();
        project.kiln("cache gc --max-size 0").ok();
        for code in [41, 42] {
            project.exec(tool, &format!("-C {tool}")).ok();
            project.exec(project.path(&format!("{tool}/native/bin/p")), "").code(code);
            patch(42);
        }
    }
}

#[test]
fn embedded_files_cost_each_compile_one_prerequisite() {
    let project = Project::with_empty_store();
    for number in 0..100 {
        project.write(&format!("src/{number}.c"), "").write(&format!("k/{number}.cl"), "");
    }
    project
        .write("crosskiln.toml", "[[library]]\nname = 'a'\nsources = ['src/*.c']\nembed = [{ files = ['k/*.cl'] }]\n");
    project.kiln("export ninja --native --out x").ok();
    assert!(project.text("x/build.ninja").matches("k/99.cl.inc").count() < 10);
}

#[test]
fn the_files_that_flags_name_are_part_of_a_runtimes_key() {
    let project = Project::new();
    let root = here(&project);
    project.write("flags.rsp", format!("-Wp,-I{root}/include")).write("forced.h", "#include \"inner.def\"\n");
    project.write("inner.def", "").write("include/a.h", "").write("chip.cfg", "-mcpu=cortex-m4");
    let keys = format!("cxx = false\ncflags.builtins = '-include {root}/forced.h @{root}/flags.rsp'\n");
    let library = "[[library]]\nname = 'a'\nsources = ['runtime.c']\n";
    project.write(
        "crosskiln.toml",
        variant("a", &format!("--target=arm-none-eabi --config={root}/chip.cfg")) + &keys + library,
    );
    let mut seen = std::collections::BTreeSet::from([sysroot_in_plan(&project)]);
    for (file, text) in
        [("inner.def", "//"), ("include/a.h", "//"), ("include/b.h", ""), ("chip.cfg", "-mcpu=cortex-m0")]
    {
        assert!(seen.insert(sysroot_in_plan(project.write(file, text))), "{file}");
    }
    assert!(seen.contains(&sysroot_in_plan(project.write("include/notes.txt", ""))));
}

fn sysroot_in_plan(project: &Project) -> String {
    let plan = project.kiln("plan --json").ok().stdout;
    plan.split_once("v1/sysroots/").unwrap().1[..32].to_owned()
}

#[test]
fn clangs_headers_its_configuration_and_its_tools_are_part_of_every_key() {
    let project = Project::with_empty_store();
    let bin = format!("{}/llvm/bin", here(&project));
    let project = project.env("CROSSKILN_LLVM", &bin);
    let copy = format!(
        "mkdir -p llvm/bin llvm/lib/clang/22; cp {LLVM}/clang llvm/bin; ln -s {LLVM}/llvm-ar {LLVM}/ld.lld llvm/bin; \
         cp -r {LLVM}/../lib/clang/22/include llvm/lib/clang/22; ln -s {LLVM}/../lib/lib*.so.* llvm/lib"
    );
    project.exec("sh", &format!("-ec '{copy}'")).ok();
    project
        .write("crosskiln.toml", variant("a", M4F) + "cxx = false\n[[library]]\nname = 'a'\nsources = ['runtime.c']\n");
    let mut seen = std::collections::BTreeSet::from([sysroot_in_plan(&project)]);
    for file in
        ["bin/clang.cfg", "lib/clang/22/include/stddef.h", "lib/clang/22/include/new.h", "bin/ld.lld", "bin/llvm-ar"]
    {
        let _ = std::fs::remove_file(project.path(&format!("llvm/{file}")));
        assert!(seen.insert(sysroot_in_plan(project.write(&format!("llvm/{file}"), "\n"))), "{file}");
    }
}

const STRRCHR: &str = "libc/newlib/libc/string/strrchr.c";

/// With the manifest and the tree in the source's own folder.
fn local_picolibc(project: &Project, cxx: bool) {
    copy_of_source(project, "libc");
    // No other test may have built this source.
    project.write("libc/owner.txt", here(project));
    project
        .write("libc/crosskiln.toml", format!("{}cxx = {cxx}\n[sources.picolibc]\npath = '.'\n", variant("m4f", M4F)));
}

const BUILD_LOCAL: &str = "build -m libc/crosskiln.toml --out libc/build";

fn change_strrchr(project: &Project) {
    let changed = project.text(STRRCHR).replace("last = NULL", "last = s - 1");
    assert_ne!(changed, project.text(STRRCHR));
    project.write(STRRCHR, changed).write("libc/newlib/libc/string/.strrchr.c.swp", "an editor's");
}

#[test]
fn an_edit_of_a_local_c_library_compiles_one_file_and_none_of_the_cxx_library() {
    let project = Project::new();
    local_picolibc(&project, true);
    project.kiln(BUILD_LOCAL).ok();
    project.kiln("plan -m libc/crosskiln.toml").ok().stdout("[...]0 to build[...]");
    let library = "libc/build/lib/clang-runtimes/arm-none-eabi/m4f/lib/libc.a";
    let before = project.read(library);

    change_strrchr(&project);
    project.kiln("plan -m libc/crosskiln.toml").ok().stdout("[...]`newlib/libc/string/strrchr.c` changed[...]");
    let said = project.kiln(BUILD_LOCAL).ok().stderr;
    assert_matches(&said, "crosskiln: compiling picolibc for [..] ([..] of [..] steps)\ncrosskiln: 1 variant [..]\n");
    assert_ne!(project.read(library), before);
}

#[test]
#[ignore = "builds picolibc and libc++ on two empty stores"]
fn edits_of_a_local_c_library_give_the_bytes_of_a_clean_build() {
    let project = Project::with_only_sources();
    local_picolibc(&project, true);
    project.kiln(BUILD_LOCAL).ok();
    change_strrchr(&project);
    project.kiln(BUILD_LOCAL).ok();
    let header = "libc/newlib/libc/tinystdio/stdio_private.h";
    project.write(header, project.text(header) + "\n__asm__(\".ident \\\"edited\\\"\");\n");
    // Its folder comes earlier in the search than the real header's.
    let hiding = "#include_next <ctype.h>\n__asm__(\".ident \\\"hides\\\"\");\n";
    project.write("libc/newlib/ctype.h", hiding).kiln(BUILD_LOCAL).ok();

    for mark in ["edited", "hides"] {
        project.exec("grep", &format!("-rq {mark} libc/build/lib --include=libc.a")).ok();
    }

    let clean = Project::with_only_sources();
    clean.kiln(&format!("build -m '{}/libc/crosskiln.toml' --out build", here(&project))).ok();
    clean.exec("diff", &format!("-r build/lib '{}/libc/build/lib'", here(&project))).ok();
}

#[test]
fn an_edit_of_a_local_source_during_the_build_is_stored_under_no_key() {
    let project = Project::with_only_sources();
    local_picolibc(&project, false);
    let (listener, header) = (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), "libc/newlib/libc/include/cpio.h");
    let (url, path) = (format!("http://{}", listener.local_addr().unwrap()), project.path(header));
    // The edit comes after the key is made, while the shared store is asked for it.
    std::thread::spawn(move || listener.incoming().for_each(|_| drop(std::fs::write(&path, "edited"))));
    let compile = "cc --kiln-manifest=libc/crosskiln.toml --kiln-variant=m4f -c runtime.c";
    let project = project.env("CROSSKILN_REMOTE", &url);
    project.kiln(compile).code(1).says("[...]error: `[..]cpio.h` changed while the build ran\nhint: [..]\n");
    assert_eq!(project.components(), [""; 0]);
}
