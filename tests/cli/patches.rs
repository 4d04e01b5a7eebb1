//! Every hunk of a patch applies, or the build stops.

use crate::support::*;

fn change(file: &str, old: &str, new: &str) -> String {
    format!("--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-{old}\n+{new}\n")
}

fn returning(old: u32, new: u32) -> String {
    change("m.c", &format!("int main(void) {{ return {old}; }}"), &format!("int main(void) {{ return {new}; }}"))
}

/// A program whose source is patched by the folder `patches`.
fn patched_program() -> Project {
    let project = Project::with_empty_store();
    let manifest =
        "[sources.library]\npath = 'lib'\npatches = ['patches']\n[[program]]\nname = 'p'\nsources = ['*.c']\n";
    project.write("crosskiln.toml", manifest).write("lib/m.c", "int main(void) { return 1; }\n");
    project
}

fn exit_code(project: &Project) -> i32 {
    project.kiln("build --native").ok();
    project.exec(project.path("build/sysroots/native/usr/bin/p"), "").code
}

#[test]
fn a_folder_means_its_own_patches() {
    let project = patched_program();
    let refuses = |cause: &str| project.kiln("build --native").code(2).says(&format!("[...]  {cause}[...]"));
    project.write("patches/old/2.patch", returning(42, 7)).write("patches/._1.patch", b"\0\x05\x16\x07Mac OS X");
    refuses("it holds no `*.patch` or `*.diff` file");

    project.write("patches/1.patch", returning(1, 42)).write("patches/1.patch~", returning(1, 2));
    project.write("patches/README", "Ours.\n").write("patches/series", "# In order\r\n1.patch -p1\r\n");
    assert_eq!(exit_code(&project), 42);

    project.write("patches/series", "1.patch\nold/2.patch\n");
    refuses("its `series` lists `1.patch` and `old/2.patch`");
    project.write("patches/later.txt", returning(42, 7));
    refuses("`later.txt` looks like a patch");
}

#[test]
fn the_same_patches_in_another_order_give_another_source() {
    let project = patched_program();
    project.write("crosskiln.toml", project.text("crosskiln.toml").replace("*.c", "copy.c"));
    project.write("patches/2.patch", returning(1, 42));
    project.write("patches/1.patch", "diff --git a/m.c b/copy.c\ncopy from m.c\ncopy to copy.c\n");
    assert_eq!(exit_code(&project), 1);
    project.exec("mv", "patches/1.patch patches/3.patch").ok();
    assert_eq!(exit_code(&project), 42);
}

#[test]
fn a_patch_of_what_is_not_built_stops_every_command() {
    let project = Project::with_empty_store();
    let manifest = |section: &str| variant("m4f", M4F) + section + "\npatches = ['a.patch']\n";
    project.write("crosskiln.toml", manifest("[sources.llvm]"));
    let runtime = change("libcxx/a.h", "a", "b");
    for (patch, hint) in [
        (change("lib/builtins/udivsi3.c", "a", "b"), "make it in the source's top folder"),
        (runtime + &change("clang/lib/a.cpp", "a", "b"), "`patches` in `[llvm]`"),
        ("diff --git a/lld/a b/libcxx/a\nrename from lld/a\nrename to libcxx/a\n".into(), "remove that part"),
    ] {
        project.write("a.patch", patch);
        for command in ["build", "fetch", "plan", "check", "package", "cc --kiln-variant=m4f -c runtime.c"] {
            let expected = format!("error: the patch `a.patch` changes what is not built\n[...]hint: [..]{hint}[..]\n");
            project.kiln(command).code(2).stderr(&expected);
        }
    }
    project.write("a.patch", change("clang/lib/a.cpp", "a", "b"));
    project.write("crosskiln.toml", manifest("[llvm]\nfrom_source = false"));
    project.kiln("variants").ok().stderr("");
    project.write("crosskiln.toml", manifest("[llvm]\nfrom_source = true"));
    project.kiln("plan").ok().stderr("[...]note: the patches of llvm 22.1.8 are not tried until `fetch` or `build`\n");
}

#[test]
fn a_patch_is_tried_even_if_the_command_needs_none_of_its_files() {
    let project = Project::new();
    project.write("a.c", RETURNS_42).kiln(&format!("cc {M4F} a.c")).ok();
    project.write("a.patch", change("libcxx/include/absent.h", "a", "b"));
    project.write("crosskiln.toml", "[sources.llvm]\npatches = ['a.patch']\n");
    project
        .kiln(&format!("cc --kiln-manifest=crosskiln.toml {M4F} a.c"))
        .code(2)
        .says("error: the patch [..] does not apply\n  `libcxx/include/absent.h`: the source has no such file\n[...]");
}

#[test]
fn a_file_that_moves_between_components_rebuilds_both() {
    let project = Project::new();
    project.write("crosskiln.toml", variant("m4f", M4F)).kiln("build").ok();
    let (from, to) = ("compiler-rt/README.txt", "libcxx/MOVED.txt");
    project.write("a.patch", format!("diff --git a/{from} b/{to}\nrename from {from}\nrename to {to}\n"));
    project.write("crosskiln.toml", variant("m4f", M4F) + "[sources.llvm]\npatches = ['a.patch']\n");
    project.kiln("plan").ok().stdout(&format!("[...]patch of {from} was added[...]patch of {to} was added[...]"));
}
