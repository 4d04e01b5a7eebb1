//! `import std`, and modules of the user's own.

use std::path::Path;

use super::shell;
use crate::support::*;

const QUESTIONS: [&str; 2] = ["-print-file-name=libc++.modules.json", "-print-library-module-manifest-path"];

/// Its sources and folders exist.
#[track_caller]
fn assert_is_manifest(path: &Path) {
    let manifest: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let std = &manifest["modules"][0];
    assert_eq!(std["logical-name"], "std");
    for named in [&std["source-path"], &std["local-arguments"]["system-include-directories"][0]] {
        assert!(path.with_file_name(named.as_str().unwrap()).exists(), "{path:?}");
    }
}

#[track_caller]
fn assert_finds_manifest(project: &Project, compiler: impl AsRef<Path>, flags: &str) {
    for question in QUESTIONS {
        assert_is_manifest(&project.path(project.exec(&compiler, &format!("{flags} {question}")).ok().stdout.trim()));
    }
}

#[test]
fn each_way_to_compile_finds_the_manifest() {
    let project = Project::new();
    project.write("crosskiln.toml", variant("m4f", M4F) + &variant("musl", MUSL)).kiln("build").ok();
    for (flags, triple, config) in [(M4F, "arm-none-eabi", "picolibc"), (MUSL, "aarch64-linux-musl", "musl")] {
        assert_finds_manifest(&project, BINARY, &format!("c++ {flags}"));
        project.kiln(&format!("export env --out {config} -- {flags}")).ok();
        assert_finds_manifest(&project, project.path(&format!("{config}/bin/{triple}-c++")), "");
        assert_finds_manifest(&project, format!("{LLVM}/clang++"), &format!("--config=build/bin/{config}.cfg {flags}"));
    }
    // CMake asks without the flags.
    let path = project.llvm("clang++", &format!("--config=build/bin/picolibc.cfg {}", QUESTIONS[0])).ok().stdout;
    assert_is_manifest(&project.path(path.trim()));
    let alone = format!("{M4F} -stdlib=libc++ --sysroot=build/lib/clang-runtimes/arm-none-eabi/m4f");
    assert_finds_manifest(&project, format!("{LLVM}/clang++"), &alone);
}

fn cmake_imports_std(flags: &str) {
    let project = Project::new();
    project.kiln(&format!("export cmake --out 'my tools' -- {flags}")).ok();
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 4.5)\nset(CMAKE_CXX_STANDARD 23)\nset(CMAKE_CXX_MODULE_STD ON)\nproject(p CXX)\n\
         add_executable(a.elf main.cpp)\ntarget_sources(a.elf PRIVATE FILE_SET CXX_MODULES FILES sums.cppm)\n",
    );
    // The scanner too must see the target's headers.
    project.write(
        "sums.cppm",
        "module;\n#include <stdio.h>\nexport module sums;\n#if !defined(__x86_64__)\nimport std;\n#endif\n\
         export int sum(const std::vector<int> &all) { return std::accumulate(all.begin(), all.end(), 0); }\n",
    );
    project.write(
        "main.cpp",
        "import std;\nimport sums;\nint main() { std::puts(std::to_string(sum({1, 2})).c_str()); return sum({40, 2}); }\n",
    );
    let cmake = installed("cmake-4/cmake/data/bin/cmake");
    project
        .exec(cmake, &format!("-GNinja -B b '--toolchain={}'", project.path("my tools/toolchain.cmake").display()))
        .ok();
    shell(&project, "ninja -C b").ok();
    project.kiln("run b/a.elf").code(42).stdout("3\n");
}

#[test]
fn cmake_builds_firmware_that_imports_std_and_a_module_of_its_own() {
    cmake_imports_std(M4F);
}

#[test]
#[ignore = "slow sweep"]
fn cmake_imports_std_with_each_c_library() {
    for flags in [MUSL, GLIBC, &format!("{M4F} --kiln-libc=newlib")] {
        cmake_imports_std(flags);
    }
}
