//! A manifest's own libraries and programs: building, rebuilding, and the exported build files.

use crate::support::*;

const LIBRARY: &str = r#"
[option.gain]
type = "enum"
values = ["2", "3"]

[[library]]
name = "dsp"
sources = ["src/*.c"]
include = ["include"]
headers = ["include/**/*.h"]
defines = ["GAIN={{ gain }}"]
shared = true
version = "1.2.3"
embed = [{ files = ["text/*.txt"] }]
rule = [
  { when = "target.system == 'linux'", sources = ["os/hosted.c"] },
  { when = "target.system == 'bare-metal'", sources = ["os/bare.c"] },
]

[[program]]
name = "demo"
sources = ["demo.c"]
link = ["dsp"]
shared = true
"#;

const GREETING: &str = "say \"hi\" ??/ \\ $HOME %s é\n\tend\n";

fn project(variants: &str) -> Project {
    let project = Project::new();
    project
        .write("crosskiln.toml", format!("{variants}{LIBRARY}"))
        .write("include/dsp/dsp.h", "int scale(int);\nconst char *place(void), *greeting(void);\n")
        .write("src/offset.h", "#define OFFSET 0\n")
        .write("src/scale.c", "#include \"offset.h\"\nint scale(int x) { return x * GAIN + OFFSET; }\n")
        .write("src/text file.c", "const char *greeting(void) { return\n#include \"text/hi.txt.inc\"\n; }\n")
        .write("text/hi.txt", GREETING)
        .write("os/hosted.c", "const char *place(void) { return \"hosted\"; }\n")
        .write("os/bare.c", "const char *place(void) { return \"bare\"; }\n")
        .write(
            "demo.c",
            "#include <stdio.h>\n#include <dsp/dsp.h>\n\
             int main(void) { printf(\"%s %s\", place(), greeting()); return scale(21); }\n",
        );
    project
}

fn for_both() -> Project {
    project(&format!("[defaults]\ncxx = false\n{}{}", variant("m4f", M4F), variant("a64", MUSL)))
}

fn only_file(project: &Project, tree: &str, variant: &str, name: &str) -> String {
    let found = project.exec("find", &format!("{tree} -path '*/{variant}/*' -name {name}")).ok().stdout;
    assert_eq!(found.lines().count(), 1, "{found}");
    found.trim().to_owned()
}

#[track_caller]
fn assert_both_run(project: &Project, tree: &str, code: i32) {
    for (variant, place) in [("m4f", "bare"), ("a64", "hosted")] {
        let program = only_file(project, tree, variant, "demo");
        assert_eq!(
            project.kiln(&format!("run --timeout 60 {program}")).code(code).stdout,
            format!("{place} {GREETING}")
        );
    }
}

#[test]
fn a_library_joins_the_tree_and_runs_on_bare_metal_and_linux() {
    let project = for_both();
    project.kiln("build").ok();
    assert_both_run(&project, "build", 42);

    let shared = only_file(&project, "build", "a64", "libdsp.so");
    project.llvm("llvm-readelf", &format!("-d {shared}")).ok().stdout("[...]soname: [libdsp.so.1]\n[...]");
    assert_eq!(project.path(&shared).canonicalize().unwrap().file_name().unwrap(), "libdsp.so.1.2.3");
    let description = only_file(&project, "build", "a64", "dsp.pc");
    project.exec("pkg-config", &format!("--modversion {description}")).ok().stdout("1.2.3\n");
    project.run_from_tree("build/bin/picolibc.cfg", "clang", &format!("{M4F} demo.c -ldsp")).code(42);

    let entries: Vec<serde_json::Value> = serde_json::from_str(&project.text("build/compile_commands.json")).unwrap();
    assert_eq!(entries.len(), 8);
    let words = entries[0]["arguments"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let command = shlex::try_join(words).unwrap();
    project.exec("env", &format!("-C {} {command} -fsyntax-only", entries[0]["directory"])).ok();
}

#[test]
fn only_what_an_edit_affects_is_rebuilt() {
    let project = project(&format!("{}cxx = false\n", variant("m4f", M4F)));
    let run = || project.kiln(&format!("run --timeout 60 {}", only_file(&project, "build", "m4f", "demo")));
    project.kiln("build").ok();
    project.exec("touch", "src/offset.h").ok();
    project.kiln("plan").ok().stdout("[...]0 to build[...]");

    project.write("src/offset.h", "#define OFFSET 1\n");
    project.kiln("plan").ok().stdout("[...]src/offset.h` changed[...]");
    project.kiln("build").ok().stderr("[...](3 of 9 steps)[...]");
    run().code(43);
    project.kiln("build -D gain=3").ok();
    run().code(64);

    project.write("src/new.c", "int broken(void) { return missing; }\n");
    project.kiln("build").code(1).stderr("[...]new.c:1:27: error: [...]");
}

fn check_build_files(format: &str) {
    let project = for_both();
    project.kiln(&format!("export {format} --out out")).ok();
    let install = || {
        project.exec("env", &format!("PREFIX=/p DESTDIR={} {format} -C out install", project.path("stage").display()))
    };
    install().ok();
    project.exec("find", "out/runtimes -name crt1.o").ok().stdout("out/runtimes/a64/[..]\n");
    project.kiln("build").ok();
    // The loader comes with the runtime, which `build` installs.
    project.exec("cp", "-a stage/p/. build").ok();
    assert_both_run(&project, "build", 42);

    project.write("src/offset.h", "#define OFFSET 1\n");
    project.write("crosskiln.toml", project.text("crosskiln.toml").replace(r#"["2", "3"]"#, r#"["3", "2"]"#));
    install().ok();
    project.exec("cp", "-a stage/p/. build").ok();
    assert_both_run(&project, "build", 64);

    project.write("src/offset.h", "#define OFFSET 2\n");
    let said = project.exec(format, "-C out").ok().stdout;
    assert!(said.contains("scale.c") && !said.contains("bare.c.o.d") && !said.contains("demo.c.o.d"), "{said}");
    project.exec(format, "-C out").ok().stdout(if format == "ninja" {
        "[...]no work[...]"
    } else {
        "[...]Nothing[...]"
    });
}

#[test]
fn an_exported_ninja_file_builds_installs_and_regenerates() {
    check_build_files("ninja");
}

#[test]
fn an_exported_makefile_builds_installs_and_regenerates() {
    check_build_files("make");
}

#[test]
fn a_native_build_takes_a_launcher_and_further_flags() {
    let project = project("");
    let project = {
        let cache = project.path("cache");
        project.env("CCACHE_DIR", cache.to_str().unwrap())
    };
    project.kiln("build --native --launcher ccache --cflags '-UGAIN -DGAIN=4'").ok();
    project.exec(project.path(&only_file(&project, "build", "native", "demo")), "").code(84);
    // Four sources, and the file that tries the launcher.
    project.exec("ccache", "--print-stats").ok().stdout("[...]\ncache_miss\t5\n[...]");
}

#[test]
#[ignore = "needs the sweep's cross GCC"]
fn an_existing_gcc_builds_it_by_prefix() {
    let project = project(&variant("a64", GLIBC));
    project.kiln("build --toolchain-prefix aarch64-linux-gnu-").ok();
    let program = only_file(&project, "build", "a64", "demo");
    project.kiln(&format!("run --timeout 60 {program}")).code(42);
    project.llvm("llvm-readelf", &format!("-p .comment {program}")).ok().stdout("[...]GCC[...]");
    project
        .kiln("build --toolchain-prefix absent- --compiler-prefix aarch64-linux-gnu-")
        .code(1)
        .stderr("[...]`absent-ar`[...]");
}

#[test]
fn embedding_can_be_the_only_step() {
    let project = project(&variant("m4f", M4F));
    project.kiln("build --embed-only").ok();
    only_file(&project, "build", "m4f", "hi.txt.inc");
    project.exec("find", "build -name *.a").ok().stdout("");
}

#[test]
fn a_program_takes_layers_and_a_linker_script() {
    let project = Project::new();
    let program = "[[program]]\nname = 'boot'\nlayers = ['chip', 'generic']\nlinker_script = 'boot.ld'\nlink_flags = '-nostartfiles'\n";
    project
        .write("crosskiln.toml", format!("{}cxx = false\n{program}", variant("m4f", M4F)))
        .write("boot.ld", "ENTRY(start) SECTIONS { .text 0x1230 : { *(.text*) } }")
        .write("chip/lib/SOURCES", "start.c\n")
        .write("chip/lib/start.c", "void start(void) {}\n")
        .write("generic/lib/SOURCES", "start.c\n")
        .write("generic/lib/start.c", "#error hidden by the chip's\n");
    project.kiln("build").ok();
    project.llvm("llvm-nm", &only_file(&project, "build", "m4f", "boot")).ok().stdout("[...]00001230 T start\n[...]");
}

#[test]
fn a_missing_source_is_named_with_its_library() {
    let project = for_both();
    std::fs::remove_file(project.path("os/bare.c")).unwrap();
    project.kiln("plan").code(2).stderr("error: `dsp` cannot be built for `m4f`[...]there is no file `os/bare.c`[...]");
}

#[test]
fn a_header_cannot_replace_one_of_the_runtimes() {
    let project = for_both();
    project.write("include/math.h", "");
    for place in ["--out tree", "--prefix installed"] {
        project
            .kiln(&format!("build --variant m4f {place}"))
            .code(2)
            .stderr("[...]error: the runtime has a `[..]/math.h` too\n[...]");
    }
}
