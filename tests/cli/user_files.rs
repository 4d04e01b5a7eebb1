//! What crosskiln does to files in the user's folders.

use crate::support::*;

const LIBRARY: &str =
    "[[library]]\nname = 'a'\nsources = ['src/a.c']\ninclude = ['include']\nheaders = ['include/*.h']\n";
const TREE: &str = "build/sysroots/native/usr";

fn library(manifest_start: &str) -> Project {
    let project = Project::with_empty_store();
    project.write("crosskiln.toml", format!("{manifest_start}{LIBRARY}"));
    project.write("src/a.c", "int a = 1;\n").write("include/a.h", "// a\n").write("include/b.h", "// b\n");
    project
}

fn built() -> Project {
    let project = library("");
    project.kiln("build --native").ok();
    project
}

#[test]
fn an_edited_text_stays_until_crosskiln_has_a_newer_one() {
    let (project, header) = (built(), format!("{TREE}/include/a.h"));
    project.write(&header, "// mine\n");
    project.kiln("build --native").ok().says(&format!("note: keeping your `{header}`; [..]\n"));
    project.write("include/a.h", "// newer\n");
    project
        .kiln("build --native")
        .code(1)
        .says(&format!("error: `{header}` is in the way\n  [..]has been changed[...]"));
    assert_eq!(project.text(&header), "// mine\n");

    std::fs::remove_file(project.path(&header)).unwrap();
    project.kiln("build --native").ok().says("");
    assert_eq!(project.text(&header), "// newer\n");
}

#[test]
fn a_changed_library_is_neither_replaced_nor_called_ready() {
    let (project, archive) = (built(), format!("{TREE}/lib/liba.a"));
    let whole = project.read(&archive);
    project
        .write(&archive, &whole[..100])
        .kiln("build --native")
        .code(1)
        .says("error: `[..]liba.a` is in the way\n[...]");
    assert_eq!(project.read(&archive).len(), 100);
    project.write(&archive, "").kiln("build --native").ok();
    assert!(project.read(&archive) == whole);
}

#[test]
fn contents_decide_what_is_ours_and_times_do_not() {
    let project = built();
    // `a.h` is edited, and keeps its size and its time. All other files get new times.
    let shuffle =
        "cp -r build copy; sed s/a/x/ $0 >copy/${0#build/}; touch -r $0 copy/${0#build/}; rm -r build; mv copy build";
    project.exec("sh", &format!("-c '{shuffle}' {TREE}/include/a.h")).ok();
    project.write("crosskiln.toml", "[[library]]\nname = 'new'\nsources = ['src/a.c']\n");
    project.kiln("build --native").ok().says("note: keeping your `[..]/a.h`, which crosskiln no longer writes\n");
    assert_eq!(project.text(&format!("{TREE}/include/a.h")), "// x\n");
    assert!(["include/b.h", "lib/liba.a"].iter().all(|file| !project.path(&format!("{TREE}/{file}")).exists()));
}

#[test]
fn an_equal_file_that_was_there_first_is_not_removed() {
    let (project, header) = (library(""), format!("{TREE}/include/b.h"));
    project.write(&header, "// b\n").kiln("build --native").ok();
    std::fs::remove_file(project.path("include/b.h")).unwrap();
    project.kiln("build --native").ok();
    assert_eq!(project.text(&header), "// b\n");
}

#[test]
fn an_installation_replaces_only_its_own_files_and_holds_no_list() {
    let by_prefix = (library(""), "--prefix stage", "stage/sysroots/native/usr/include/a.h");
    let by_rule = (library("[[rule]]\ninstall_dir = 'stage'\n"), "", "stage/include/a.h");
    for (project, option, header) in [by_prefix, by_rule] {
        let build = || project.kiln(&format!("build --native {option}"));
        project.write(header, "// another package's\n");
        build().code(1).says("error: `[..]/a.h` is in the way\n  crosskiln has no record [...]");
        assert_eq!(project.text(header), "// another package's\n");

        std::fs::remove_file(project.path(header)).unwrap();
        build().ok();
        project.write("include/a.h", "// newer\n").kiln("cache gc --max-size 0").ok();
        build().ok();
        assert_eq!(project.text(header), "// newer\n");
        project.exec("find", "stage -name '.*'").ok().stdout("");

        project.write(header, "// mine\n");
        build().code(1).says("error: `[..]/a.h` is in the way\n[...]");
    }
}

#[test]
fn an_install_dir_outlasts_the_store() {
    let project = library("[[rule]]\ninstall_dir = 'stage'\n");
    project.kiln("build --native").ok();
    std::fs::remove_dir_all(&project.home).unwrap();
    project.write("include/a.h", "// newer\n").kiln("build --native").ok();
    assert_eq!(project.text("stage/include/a.h"), "// newer\n");
}

#[test]
fn an_output_that_overlaps_an_input_is_refused_before_anything_is_written() {
    let listing = |project: &Project| project.exec("find", ". -path './a*' -prune -o -print").ok().stdout;
    let refuses = |project: &Project, command: &str| {
        let before = listing(project);
        project.kiln(command).code(2).says("error: the output folder `[..]` overlaps an input\n  [..]\nhint: [..]\n");
        assert_eq!(listing(project), before, "{command}");
    };
    refuses(&library("[[rule]]\ninstall_dir = '.'\n"), "build --native");
    let project = library("");
    std::os::unix::fs::symlink("src", project.path("link")).unwrap();
    for out in ["--out .", "--out src", "--out link", "--out include", "--prefix .", "--out 'a störe/v1/x'"] {
        refuses(&project, &format!("build --native {out}"));
    }
    refuses(&project, "export ninja --native --out src");
    project.kiln("test --junit ./crosskiln.toml").code(2).says("error: the report would overwrite the manifest\n[...]");
    assert_eq!(project.text("crosskiln.toml"), LIBRARY);

    project.write("libc/meson.build", "").write("libc/newlib/a.c", "");
    project.write("crosskiln.toml", variant("m4f", M4F) + "[sources.picolibc]\npath = 'libc'\n");
    for command in ["build -o libc/newlib", "build --prefix libc/new", "package -o libc/dist"] {
        refuses(&project, command);
    }
    refuses(&project, &format!("export cmake -m crosskiln.toml -o libc/newlib -- {M4F}"));
}

#[test]
fn an_export_leaves_the_users_build_files_alone() {
    let project = library("");
    project.kiln("export make --native --out out").ok();
    project.write("out/Makefile", "# mine\n").write("src/b.c", "");
    project.kiln("export make --native --out out").ok().says("note: keeping your `out/Makefile`[..]\n");
    project
        .kiln("export make --native --out out --cflags=-O1")
        .code(1)
        .says("error: `out/Makefile` is in the way\n[...]");
    assert_eq!(project.text("out/Makefile"), "# mine\n");
}

#[test]
fn a_list_from_elsewhere_cannot_name_a_file_outside_its_tree() {
    let project = built();
    let redirect = "sed -i s,sysroots/native/usr/include/b.h,../include/b.h,g build/.crosskiln/*.json";
    project.exec("sh", &format!("-c '{redirect}'")).ok();
    project.write("crosskiln.toml", "[[library]]\nname = 'new'\nsources = ['src/a.c']\n").kiln("build --native").ok();
    assert_eq!(project.text("include/b.h"), "// b\n");
}

#[test]
fn an_edited_section_of_ldc2_conf_is_neither_rewritten_nor_removed() {
    let project = Project::new();
    project.write("ldc2.conf", std::fs::read("/etc/ldc2.conf").unwrap());
    let add = || project.kiln("ldc add --runtime none aarch64-linux-gnu");
    let remove = || project.kiln("ldc remove aarch64-linux-gnu");
    add().ok();
    let ours = project.text("ldc2.conf");
    let edited = ours.replace("\"-betterC\",", "\"-betterC\", \"-O\",");
    project.write("ldc2.conf", &edited);
    for outcome in [add(), remove()] {
        outcome.code(1).says("error: [..]ldc2.conf:[..]: the section for `[..]` has been edited\nhint: [..]\n");
    }
    assert_eq!(project.text("ldc2.conf"), edited);

    // As the first release wrote it.
    project.write("ldc2.conf", format!("{}\n", edited.rsplit_once(" digest=").unwrap().0));
    add().ok().says("note: [...]\"-O\"[...]");
    assert_eq!(project.text("ldc2.conf"), ours);
    project.write("ldc2.conf", ours.replace("    ", "\t").replace('\n', "\r\n"));
    remove().ok().says("");
}

#[test]
fn a_tree_within_a_librarys_source_is_no_part_of_that_source() {
    let project = library("[sources.library]\npath = '.'\npatches = ['a.patch']\n");
    project.write("a.patch", "--- a/src/a.c\n+++ b/src/a.c\n@@ -1 +1 @@\n-int a = 1;\n+int a = 2;\n");
    let home = tempfile::tempdir().unwrap();
    let project = project.env("CROSSKILN_HOME", &home.path().to_string_lossy());
    project.kiln("build --native").ok();
    project.kiln("build --native").ok().stderr("crosskiln: 1 variant of toolchain ready in `build`\n");
}

#[test]
fn what_a_killed_run_left_half_written_goes_at_the_next() {
    let project = built();
    let leftovers = [format!("{TREE}/include/.crosskiln-aB3xYz"), "build/.crosskiln/.tmpaB3xYz".into()];
    leftovers.iter().for_each(|file| _ = project.write(file, "half"));
    // A list has no key while its files are being written.
    project.exec("sh", r#"-ec 'sed -i "s/\"key\":\"[^\"]*\"/\"key\":\"\"/" build/.crosskiln/*.json'"#).ok();
    project.kiln("build --native").ok();
    assert!(!leftovers.iter().any(|file| project.path(file).exists()));
}

#[test]
fn install_dir_is_left_alone_by_a_package_and_cannot_be_the_prefix_too() {
    let project = library("[[rule]]\ninstall_dir = 'stage'\n");
    project.kiln("package --native").ok();
    assert!(!project.path("stage").exists());
    project
        .kiln("build --native --prefix stage")
        .code(2)
        .says("error: `--prefix` and `install_dir` both [..]\nhint: [..]\n");
}
