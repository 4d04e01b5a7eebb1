//! The `[llvm]` section: tools from source, and the choice of linker.

use std::time::Duration;

use crate::support::*;

const STAND_IN: &str = r#"
add_llvm_tool(acme-ld main.cpp PARTIAL_SOURCES_INTENDED)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/test/lit.site.cfg.py "import lit.formats
config.name = 'acme'
config.suffixes = ['.test']
config.test_format = lit.formats.ShTest()
config.test_source_root = '${CMAKE_CURRENT_SOURCE_DIR}/test'
config.test_exec_root = '${CMAKE_CURRENT_BINARY_DIR}/test'
config.substitutions.append(('%ld', '${LLVM_RUNTIME_OUTPUT_INTDIR}/acme-ld'))")
add_custom_target(AcmeUnitTests)
add_unittest(AcmeUnitTests AcmeTests units.cpp PARTIAL_SOURCES_INTENDED)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/units/lit.site.cfg.py "import lit.formats
config.name = 'acme-Unit'
config.test_format = lit.formats.GoogleTest('.', 'Tests')
config.test_source_root = config.test_exec_root = '${CMAKE_CURRENT_BINARY_DIR}/units'")
set_target_properties(AcmeTests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/units)
add_lit_testsuite(check-acme-ld "Testing acme-ld" ${CMAKE_CURRENT_BINARY_DIR}/test ${CMAKE_CURRENT_BINARY_DIR}/units
    DEPENDS acme-ld AcmeTests)
"#;

#[test]
fn a_bad_section_is_refused_with_its_place() {
    let project = Project::with_empty_store();
    for (keys, message) in [
        (
            "from_source = true\nprojects = ['clang', 'Poly']",
            "error: unknown project `Poly`\n[...]hint: did you mean `polly`?\n",
        ),
        ("assertions = true", "error: this is for tools that are built from source\n[...]"),
        ("from_source = true\ntargets = ['RISCV']", "error: the variant `m4f` needs the back end `ARM`\n[...]"),
        ("from_source = true\nprojects = ['clang']", "error: a compiler that builds the variants needs [...]"),
        ("from_source = true\ncmake.LLVM_ENABLE_PROJECTS = 'mlir'", "error: crosskiln sets [...]use `projects`[...]"),
        ("from_source = true\nexternal.eld = {}", "error: the source of eld is incomplete[...]"),
        ("components = ['clang;lld']", "error: `clang;lld` is no name of a component\n[...]"),
        ("linker = 'gold'", "error: unknown value `gold`\n[...]"),
    ] {
        project.write("crosskiln.toml", format!("{}[llvm]\n{keys}\n", variant("m4f", M4F)));
        project.kiln("build").code(2).stderr(message);
    }
}

#[test]
fn commands_that_build_nothing_do_not_build_the_compiler() {
    let project = Project::with_empty_store();
    project.write("crosskiln.toml", variant("m4f", M4F) + "[llvm]\nfrom_source = true\n");
    let plan = project.kiln("plan").ok().stderr("note: the manifest's own clang is not built yet, [..]\n");
    plan.stdout("[...]build  LLVM's tools [..]not built yet\nbuild  [..]m4f  the compiler is not built yet\n[...]");
    project
        .kiln("cc --kiln-variant=m4f runtime.c")
        .code(1)
        .stderr("error: the manifest's own clang is not built yet\n[...]");
    project.kiln("test --suite polly").code(2).stderr("error: there is no suite `polly`\nhint: [..]`projects`\n");
}

#[test]
fn gnu_ld_links_with_the_order_that_it_needs() {
    let project = Project::new();
    project.write("crosskiln.toml", variant("m4f", M4F) + "[llvm]\nlinker = 'bfd'\n");
    project.kiln("build").ok();
    let is_by_lld = || project.llvm("llvm-readelf", "-p .comment a.elf").stdout.contains("LLD");
    let board = "-nostartfiles -lcrt0-semihost -lsemihost -Wl,-T,picolibcpp.ld";
    project.llvm("clang++", &format!("--config=build/bin/picolibc.cfg {M4F} runtime.cpp {board} -o a.elf")).ok();
    project.kiln("run --timeout 60 a.elf").code(42).stdout(CXX_OUTPUT);
    assert!(!is_by_lld());
    for (command, output) in [
        ("cc --kiln-variant=m4f runtime.c".to_owned(), C_OUTPUT),
        (
            "cc --kiln-variant=m4f runtime.c -nostartfiles -lcrt0-semihost -lsemihost -T picolibc.ld".to_owned(),
            C_OUTPUT,
        ),
        ("c++ --target=thumbv7em-none-eabihf -mcpu=cortex-m4 -fuse-ld=bfd runtime.cpp".to_owned(), CXX_OUTPUT),
        (format!("cc {M4F} --kiln-libc=newlib -fuse-ld=bfd runtime.c"), C_OUTPUT),
        (format!("c++ {MUSL} -fuse-ld=bfd hosted.cpp"), HOSTED_OUTPUT),
    ] {
        project.build_and_run(&command).code(42).stdout(output);
        assert!(!is_by_lld(), "{command}");
    }
    project.kiln("test --suite smoke").ok();
}

#[test]
#[ignore = "configures LLVM, and builds its support library"]
fn real_llvm_is_configured_and_a_small_component_is_built_tested_and_packaged() {
    let project = Project::new().env("CROSSKILN_HOME", &format!("{}/llvm-store", env!("CARGO_TARGET_TMPDIR")));
    let home = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("llvm-store/v1");
    for folder in ["work", "components", "results"] {
        let _ = std::fs::remove_dir_all(home.join(folder));
    }
    project.write("acme-ld/CMakeLists.txt", STAND_IN).write("acme-ld/LICENSE", "ours\n");
    project.write("acme-ld/main.cpp", "#include <cstdio>\nint main() { std::puts(__FILE__); }\n");
    project.write("acme-ld/units.cpp", "#include <gtest/gtest.h>\nTEST(Acme, One) {}\nTEST(Acme, Two) {}\n");
    project
        .write("acme-ld/test/good.test", "RUN: %ld\n")
        .write("acme-ld/test/sub/bad.test", "RUN: %ld | grep nothing\n");
    let manifest = |more: &str| {
        let cmake = "cmake = { CMAKE_CXX_FLAGS_RELEASE = '-O0', CMAKE_C_FLAGS_RELEASE = '-O0' }";
        let llvm = format!(
            "from_source = true\nprojects = ['clang', 'lld', 'lldb', 'Polly']\nexternal.acme-ld.path = 'acme-ld'\n{cmake}"
        );
        project.write("crosskiln.toml", format!("[toolchain]\nname = 'acme'\n[llvm]\n{llvm}\n{more}\n"));
    };
    manifest("targets = ['armm']");
    project.kiln("build").code(2).says("error: LLVM has no back end `armm`\n[...]hint: did you mean `ARM`?\n");
    manifest("targets = ['arm']\ncomponents = ['clang', 'llvm-nothing']");
    let refused = project.kiln("build").code(2).says("error: these projects have no component `llvm-nothing`\n[...]");
    assert!(!refused.stderr.contains("building"));

    manifest("targets = ['arm']\ncomponents = ['llvm-cxxfilt', 'acme-ld']\nlink_memory = '1000G'");
    let work = std::fs::read_dir(home.join("work"))
        .unwrap()
        .flatten()
        .map(|item| item.path())
        .find(|path| path.join("build").exists())
        .unwrap();
    let compiles = || {
        std::fs::read_to_string(work.join("build/.ninja_log"))
            .unwrap_or_default()
            .lines()
            .filter(|line| line.contains(".o\t"))
            .map(|line| line.split('\t').nth(3).unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let mut first = project.command(BINARY, "build").spawn().unwrap();
    while compiles().len() < 20 {
        assert!(first.try_wait().unwrap().is_none(), "{:?}", Outcome::from(first.wait_with_output().unwrap()));
        std::thread::sleep(Duration::from_millis(200));
    }
    first.kill().unwrap();
    first.wait().unwrap();
    project.kiln("package").ok().says("The tools need from the host [...]");
    let mut all = compiles();
    all.sort();
    assert!(all.windows(2).all(|pair| pair[0] != pair[1]), "a file was compiled twice");

    let ninja = |args: &str| project.exec("ninja", &format!("-C {}/build {args}", work.display())).ok().stdout;
    let link = ninja("-t commands -s bin/clang-22");
    assert!(link.contains("lib/libPolly.a") && link.contains("lib/libPollyISL.a"), "{link}");
    let of_lldb = std::fs::read_to_string(work.join("build/tools/lldb/include/lldb/Host/Config.h")).unwrap();
    assert!(of_lldb.contains("LLDB_ENABLE_LIBXML2 1") && of_lldb.contains("LLDB_ENABLE_PYTHON 0"), "{of_lldb}");
    let installs = regex::Regex::new("CMAKE_INSTALL_COMPONENT=\"([^\"]+)").unwrap();
    let commands = ninja("-t commands install-distribution-stripped");
    assert_eq!(
        Vec::from_iter(installs.captures_iter(&commands).map(|found| found[1].to_owned())),
        ["acme-ld", "llvm-cxxfilt"]
    );
    assert!(
        std::fs::read_to_string(work.join("build/CMakeFiles/rules.ninja"))
            .unwrap()
            .contains("pool link_job_pool\n  depth = 1\n")
    );

    project.exec("sh", "-c 'tar xf dist/*.tar.xz'").ok();
    project
        .exec("ls", "acme/bin acme/licenses/acme-ld")
        .ok()
        .stdout("acme/bin:\nacme-ld\nllvm-cxxfilt\n\n[..]\nLICENSE\n");
    project.exec(project.path("acme/bin/llvm-cxxfilt"), "_Z1fi").ok().stdout("f(int)\n");
    project.exec("grep", &format!("-rlF {} acme", env!("CARGO_TARGET_TMPDIR"))).code(1);

    project
        .kiln("test --suite acme-ld")
        .code(1)
        .stdout("FAIL: `sub/bad.test` of acme-ld [...](tools)  1 FAILED, 2 passed\n[..]\n");
    project.kiln("test --suite acme-ld --test good.test --rerun").ok().stdout("[...]\n1 passed\n");
    project.kiln("test --suite acme-ld --test Unit --rerun").ok().stdout("[...]\n1 passed\n");

    let before = compiles().len();
    let patch = "--- a/llvm/tools/llvm-cxxfilt/llvm-cxxfilt.cpp\n+++ b/llvm/tools/llvm-cxxfilt/llvm-cxxfilt.cpp\n@@ -1,1 +1,1 @@\n";
    project.write("a.patch", format!("{patch}-    outs() << ToolName << '\\n';\n+    outs() << \"Acme\\n\";\n"));
    manifest(
        "targets = ['arm']\ncomponents = ['llvm-cxxfilt', 'acme-ld']\nlink_memory = '1000G'\npatches = ['a.patch']",
    );
    project.kiln("build").ok();
    project.exec(project.path("build/bin/llvm-cxxfilt"), "--version").ok().stdout("Acme\n[...]");
    assert_eq!(compiles().len(), before + 1);
}
