//! clangd and clang-tidy, with the commands that an export's builds record.

use serde_json::json;

use super::shell;
use crate::support::*;

/// They compile only with the export's flags and headers. `TARGET` is a macro of the CPU's.
fn sources(target: &str) -> Project {
    let project = Project::new();
    let checks = format!("#if !defined({target}) || defined(__GLIBC__) || ANSWER != 42\n#error\n#endif\n");
    project.write("a.c", format!("#include <stdio.h>\n{checks}int main(void) {{ return puts(\"\"); }}\n"));
    project.write(
        "b.cpp",
        format!("#include <cstdio>\n{checks}int main() {{ return std::puts(\"\") + _LIBCPP_VERSION; }}\n"),
    );
    project
}

#[track_caller]
fn assert_understood(project: &Project, build: &str) {
    for source in ["a.c", "b.cpp"] {
        let check = format!("--check={source} --compile-commands-dir={build}");
        project.llvm("clangd", &check).ok().stderr("[...]All checks completed, 0 errors\n");
        project.llvm("clang-tidy", &format!("-p {build} --checks=-*,bugprone-branch-clone {source}")).ok().stdout("");
    }
}

/// As a tool such as Bear records the commands of make.
fn record(project: &Project, start: &str, flags: &str) {
    let command = |(source, compiler)| {
        let compiler = project.path(&format!("{start}{compiler}"));
        let arguments = [vec![compiler.display().to_string()], shlex::split(&format!("{flags} -c {source}")).unwrap()];
        json!({"directory": project.path(""), "file": source, "arguments": arguments.concat()})
    };
    project.write("make/compile_commands.json", json!([("a.c", "gcc"), ("b.cpp", "g++")].map(command)).to_string());
}

#[test]
fn they_see_the_target_and_its_headers_in_each_kind_of_build() {
    for (flags, triple, target) in
        [(M4F, "arm-none-eabi", "__ARM_PCS_VFP"), (MUSL, "aarch64-linux-musl", "__aarch64__")]
    {
        let project = sources(target);
        for kind in ["cmake", "meson"] {
            project.kiln(&format!("export {kind} --out \"Jo's tools\" -- {flags} -DANSWER=42 -Wl,--gc-sections")).ok();
        }
        let cmake = "cmake_minimum_required(VERSION 3.21)\nproject(p C CXX)\nset(CMAKE_C_FLAGS -Werror)\nadd_library(l a.c b.cpp)\n";
        project.write("CMakeLists.txt", cmake);
        project.write("meson.build", "project('p', 'c', 'cpp')\nstatic_library('l', 'a.c', 'b.cpp')\n");
        let configure = "cmake -GNinja -B cmake --toolchain \"$PWD/Jo's tools/toolchain.cmake\" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON\n\
            meson setup meson --cross-file \"Jo's tools/cross.ini\"";
        shell(&project, configure).ok();
        record(&project, &format!("Jo's tools/bin/{triple}-"), "");
        for build in ["cmake", "meson", "make"] {
            assert_understood(&project, build);
        }
        // Other editors read no `.cfg`.
        for build in ["cmake", "meson"] {
            let commands = project.text(&format!("{build}/compile_commands.json"));
            assert_matches(&commands, &format!("[...]--sysroot=[..]tools/sysroot[..] {flags} [...]"));
        }
    }
}

#[test]
fn their_flags_do_not_keep_a_project_from_another_runtime() {
    let project = Project::new();
    project.kiln(&format!("export cmake --no-cxx --out x -- {M4F}")).ok();
    project.write("a.c", "#include <stdio.h>\n#if !defined(__riscv)\n#error\n#endif\nint main(void) { return 42; }\n");
    project.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nadd_library(l a.c)\n");
    shell(&project, "cmake -GNinja -B b --toolchain $PWD/x/toolchain.cmake; ninja -C b -t commands >old").ok();
    // The recorded command has the earlier export's flags.
    project.kiln(&format!("export cmake --no-cxx --out y -- {RV32}")).ok();
    let command =
        project.text("old").lines().next().unwrap().replace("x/bin/arm-none-eabi", "y/bin/riscv32-unknown-elf");
    shell(&project, &format!("cd b; {command}; cat CMakeFiles/l.dir/*.d"))
        .ok()
        .stdout("[...]/y/sysroot/include/stdio.h[...]");
}

#[test]
fn exported_build_files_come_with_their_commands() {
    let project = sources("__ARM_PCS_VFP");
    let library =
        "[[library]]\nname = 'l'\nsources = ['a.c', 'b.cpp']\ncflags = '-DANSWER=42'\ncxxflags = '-DANSWER=42'\n";
    project.write("crosskiln.toml", variant("m4f", M4F) + library).kiln("export ninja --out out").ok();
    assert_understood(&project, "out");
}
