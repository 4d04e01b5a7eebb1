//! Nothing that the user named is left out or added in silence.

use crate::support::*;

/// A library `a` with these keys, among files that a glob could trip over. Its store lies beside them.
fn tree(keys: &str) -> Project {
    let project = Project::with_empty_store();
    for file in ["src/a.c", "src/._a.c", "src/.gen/b.c", "src/old/c.c", "src/a_test.c", "board/d.c", "board/e.S"] {
        project.write(file, "");
    }
    for (to, link) in [("../board", "src/board"), ("..", "src/old/up"), ("../src", "board/back"), ("old", "src/same")] {
        std::os::unix::fs::symlink(to, project.path(link)).unwrap();
    }
    project.write("crosskiln.toml", format!("[[library]]\nname = 'a'\n{keys}\n"));
    project
}

fn compiled_sources(project: &Project) -> String {
    project.kiln("build --native").ok();
    let entries: Vec<serde_json::Value> = serde_json::from_str(&project.text("build/compile_commands.json")).unwrap();
    let root = format!("{}/", project.path("").canonicalize().unwrap().display());
    Vec::from_iter(entries.iter().map(|entry| entry["file"].as_str().unwrap().replace(&root, ""))).join(" ")
}

#[test]
fn globs_follow_links_and_take_each_file_once() {
    for (keys, expected) in [
        ("sources = ['src/**/*.c']", "src/a.c src/a_test.c src/board/d.c src/old/c.c"),
        ("sources = ['./src//a.c', 'board/../src/a.c', 'src/.*/*.c']", "src/a.c src/.gen/b.c"),
        ("sources = ['src/{.gen,../board}/*.{c,S,cpp}']", "src/../board/d.c src/../board/e.S src/.gen/b.c"),
        ("sources = ['src/**/*.c']\nexclude = ['./src/old/', 'src/same', '**/*_test.c']", "src/a.c src/board/d.c"),
        ("sources = ['src/**/*.c']\nexclude = ['src/*', 'board/*.S']", "src/board/d.c src/old/c.c"),
    ] {
        assert_eq!(compiled_sources(&tree(keys)), expected, "{keys}");
    }
}

#[test]
fn a_glob_takes_nothing_from_the_tree_the_installation_or_the_store() {
    let project = tree("sources = ['**/d.c']\nheaders = ['board/d.c']\n[[rule]]\ninstall_dir = 'sdk'");
    project.write("a störe/v1/d.c", "");
    assert_eq!(compiled_sources(&project), "board/d.c");
    project.write("build/d.c", "");
    assert_eq!(compiled_sources(&project), "board/d.c");
}

#[test]
fn a_name_that_leads_to_no_file_or_to_several_is_an_error() {
    for (keys, cause) in [
        ("sources = ['src/{a,typo}.c']", "there is no file `src/typo.c`"),
        ("sources = ['{src,typo}/*.c']", "no file matches `typo/*.c`"),
        ("sources = ['src/']", "`src/` is a folder"),
        ("sources = ['src/*.c']\nexclude = ['*_test.c']", "no file matches `*_test.c` in `exclude`"),
        ("sources = ['src/*.c']\nlayers = ['typo']", "there is no layer `typo`"),
        ("sources = ['src/*.c']\nshared = true\nlinker_script = 'board/*.*'", "`board/*.*` matches 2 linker scripts"),
        ("sources = ['*/*/*.c']", "the link `sub/module` leads nowhere"),
        (
            "sources = ['src/a.c']\ninclude = ['x', 'y']\nheaders = ['[xy]/*.h']",
            "both `x/a.h` and `y/a.h` would become `include/a.h`",
        ),
        (
            "sources = ['src/a.c']\nembed = [{ files = ['x/a.h'], base = 'x' }, { files = ['y/a.h'], base = 'y' }]",
            "two different texts would be embedded as `a.h.inc`",
        ),
    ] {
        let project = tree(keys);
        project.write("x/a.h", "").write("y/a.h", "").write("sub/README", "");
        std::os::unix::fs::symlink("absent", project.path("sub/module")).unwrap();
        project.kiln("plan --native").code(2).stderr(&format!("[...]cause: {cause}\n[...]"));
    }
}

#[test]
fn exclude_reaches_layers_and_headers() {
    let project = tree("layers = ['chip']\nheaders = ['chip/include/*.h']\nexclude = ['chip/*/b.*']");
    project.write("chip/lib/SOURCES", "a.c\r\nb.c\r\n");
    for file in ["lib/a.c", "lib/b.c", "include/a.h", "include/b.h"] {
        project.write(&format!("chip/{file}"), "");
    }
    assert_eq!(compiled_sources(&project), "chip/lib/a.c");
    project.exec("ls", "build/sysroots/native/usr/include").ok().stdout("a.h\n");
}

#[test]
fn neither_a_comment_nor_a_carriage_return_changes_a_flag() {
    let project =
        tree("sources = ['src/a.c']\ncflags = \"# -DOLD={{ 1 }}\\r\\n-DNEW={{ 2 }}\\r\\n-iquote board\\r\\n\"");
    project.kiln("plan --native --cflags '-DTYPED\r\n'").ok().stdout("[...] -DNEW=2 -iquote board -DTYPED\n[...]");
}

#[test]
fn pkg_config_gives_back_the_defines_or_they_are_refused() {
    let defines = [r#"A="b c#d""#, r"B='\n'", "C=$d;e"];
    let keys = format!("sources = ['src/a.c']\ndescription = \"two\\nlines # too\"\npublic_defines = {defines:?}");
    let project = tree(&keys);
    project.kiln("build --native").ok();
    let flags = project.exec("pkg-config", "--cflags build/sysroots/native/usr/lib/pkgconfig/a.pc").ok().stdout;
    let given = Vec::from_iter(shlex::split(&flags).unwrap().into_iter().filter(|flag| !flag.starts_with("-I")));
    assert_eq!(given, defines.map(|define| format!("-D{define}")));

    let project = tree("sources = ['src/a.c']\npublic_defines = ['A=${prefix}']");
    project.kiln("build --native").code(2).stderr("[...]a pkg-config file cannot hold [...]");
}

#[test]
fn a_library_needs_a_variant_and_libc_one_that_gets_it() {
    let project = tree(&format!("sources = ['src/a.c']\n{}", variant("gpu", "--target=nvptx64--nvidiacl")));
    project.kiln("check").code(2).stderr("error: there is no variant to build `a` for\n[...]");
    project.write("crosskiln.toml", variant("m4f", M4F));
    project.kiln("variants --libc musl").code(2).stderr("error: `--libc` names musl, and no variant gets it\n[...]");
    project.kiln("import list.json --libc musl").code(2).stderr("error: a vendor's list is for bare metal, [...]");
}

const AWKWARD_FLAGS: &str = r#"'-DTEXT="a\n b;$c #@WORK@ `d`"' "-DLETTER='e'" -include 'awkward (1).h'"#;

/// Makes each compile of a component fail unless it gets the flags as written.
fn with_awkward_flags(project: &Project, components: &[&str], more: &str) {
    let header = "#ifndef __ASSEMBLER__\n_Static_assert(sizeof TEXT == 20 && LETTER == 'e', \"\");\n#endif\n";
    project.write("awkward (1).h", header);
    let flags = AWKWARD_FLAGS.replace("'awkward", &format!("'{}awkward", project.path("").display()));
    let keys: String = components.iter().map(|name| format!("cflags.{name} = '''{flags} '''\n")).collect();
    project.write("crosskiln.toml", format!("[defaults]\n{keys}{more}"));
}

#[test]
fn any_flag_passes_through_meson_as_written() {
    let project = Project::with_empty_store();
    let options = "multilib specsdir io-long-long io-long-double format-default thread-local-storage tls-model \
                   single-thread atomic-ungetc";
    let build = "project('picolibc', 'c')\ncc = meson.get_compiler('c')\n\
                 values = {'SEEN': cc.get_define('TEXT') + cc.get_define('LETTER')}\n\
                 configure_file(output: 'stdio.h', configuration: values, install_dir: 'include')\n\
                 static_library('c', 'a.c', install: true, pic: false)\ninstall_data('picolibc.ld', install_dir: 'lib')\n";
    let declared: String = options.split(' ').map(|name| format!("option('{name}', type: 'string')\n")).collect();
    project.write("libc/meson.build", build).write("libc/meson_options.txt", declared);
    project.write("libc/a.c", "").write("libc/picolibc.ld", "");
    with_awkward_flags(&project, &["libc"], "[sources.picolibc]\npath = 'libc'\n");
    project
        .kiln_with_input(&format!("cc --kiln-manifest=crosskiln.toml {M4F} -E -P -"), "#include <stdio.h>\nSEEN\n")
        .ok()
        .stdout("[...]\"a\\n b;$c #@WORK@ `d`\"'e'\n");
    // Or the compile would run with the headers' steps, and its library would never be installed.
    let plan = std::fs::read_to_string(project.stored("components", "plan.json").remove(0)).unwrap();
    assert_matches(&plan, "[...]\"Compile\"[...]a.c[...]");
}

#[test]
#[ignore = "slow sweep"]
fn any_flag_reaches_each_components_compiles_as_written() {
    let project = Project::with_only_sources();
    let variants = [variant("m4f", M4F), variant("new", M4F) + "libc = 'newlib'\ncxx = false\n"].concat();
    let linux = variant("a64", MUSL) + "cxx = false\n";
    with_awkward_flags(&project, &["builtins", "libc", "cxx"], &(variants + &linux));
    project.kiln("build").ok();
    project.build_and_run("c++ --kiln-variant=m4f runtime.cpp").code(42);
}

#[test]
fn objects_are_not_kept_if_a_named_file_changed_while_they_were_compiled() {
    let project = Project::new();
    let header = project.write("forced.h", "#define AT_FIRST\n").path("forced.h").display().to_string();
    project.write(
        "crosskiln.toml",
        variant("m4f", M4F) + &format!("cxx = false\ncflags.builtins = '-include {header}'\n"),
    );
    project.write("editing", format!("#!/bin/sh\necho '#define LATER' >'{header}'\nexec \"$@\"\n"));
    project.exec("chmod", "+x editing").ok();
    let project = project.env("CROSSKILN_LAUNCHER", "./editing");
    project
        .kiln("cc --kiln-variant=m4f runtime.c")
        .code(1)
        .says("error: `[..]forced.h` changed while the build ran\n[...]");
}
