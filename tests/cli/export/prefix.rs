//! An export's prefix, and tests that start the target's programs by themselves.

use super::{OUT, exported, shell};
use crate::support::*;

const LIBRARY: &str = "cmake_minimum_required(VERSION 3.21)\nproject(answer C)\nadd_library(answer answer.c)\n\
    install(TARGETS answer EXPORT answer)\ninstall(EXPORT answer FILE answer-config.cmake DESTINATION lib/cmake/answer)\n\
    install(FILES answer.h DESTINATION include)\n";
const USER: &str = "#include <answer.h>\nint main(void) { return answer(); }\n";

fn with_library(project: &Project) {
    project.write("answer/CMakeLists.txt", LIBRARY).write("answer/answer.h", "int answer(void);\n");
    project.write("answer/answer.c", "int answer(void) { return 42; }\n").write("user.c", USER);
}

#[test]
fn what_is_installed_is_found_and_run_and_survives_a_new_export() {
    for (flags, is_shared) in [(M4F, "OFF"), (MUSL, "ON")] {
        let project = Project::new();
        with_library(&project);
        project.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.21)\nproject(user C)\nfind_package(answer REQUIRED)\n\
             add_executable(user user.c)\ntarget_link_libraries(user answer)\nset_target_properties(user PROPERTIES SKIP_BUILD_RPATH ON)\n",
        );
        let build = |args: &str| format!("cmake -GNinja --toolchain \"$PWD/my kit/toolchain.cmake\" {args}");
        project.kiln(&format!("export cmake --out 'my kit' -- {flags}")).ok();
        let install = build(&format!("-S answer -B a -DBUILD_SHARED_LIBS={is_shared}; ninja -C a install; rm -r a"));
        shell(&project, &install).ok();
        project.kiln(&format!("export cmake --out 'my kit' -- {flags} -DAGAIN")).ok();
        shell(&project, &build("-B b; ninja -C b")).ok();
        shell(&project, "my\\ kit/bin/*-run b/user").code(42);
        // The compilers search the prefix unasked, and `run` knows a program after it is stripped and moved.
        shell(&project, "my\\ kit/bin/*-cc user.c -lanswer -o user; my\\ kit/bin/*-strip user -o moved").ok();
        project.kiln("run moved").code(42);
    }
}

#[test]
fn meson_installs_where_pkg_config_finds_it() {
    let project = Project::new();
    with_library(&project);
    project.write(
        "answer/meson.build",
        "project('answer', 'c', version: '1')\ninstall_headers('answer.h', subdir: 'answer')\n\
         import('pkgconfig').generate(shared_library('answer', 'answer.c', install: true), subdirs: 'answer')\n",
    );
    project.write(
        "meson.build",
        "project('user', 'c')\ntest('user', executable('user', 'user.c', dependencies: dependency('answer')), should_fail: true)\n",
    );
    project.kiln(&format!("export meson --out 'my kit' -- {MUSL}")).ok();
    let script = "meson setup a answer --cross-file 'my kit/cross.ini'; meson install -C a; rm -r a\n\
        meson setup b --cross-file 'my kit/cross.ini'; meson test -C b -v";
    shell(&project, script).ok().stdout("[...]exit status 42[...]");
}

#[test]
fn pkg_config_names_each_packages_folders_as_the_host_sees_them() {
    let project = exported("env", M4F);
    let escaped = |path: &str| project.path(path).display().to_string().replace('\'', r"\'").replace(' ', r"\ ");
    project.write("elsewhere/include/x/x.h", "");
    let packages = [
        (format!("{OUT}/sysroot/usr"), "/usr".to_owned()),
        (format!("{OUT}/prefix"), escaped(&format!("{OUT}/prefix"))),
        ("elsewhere".into(), escaped("elsewhere")),
    ];
    for (number, (folder, prefix)) in packages.iter().enumerate() {
        let text = format!("prefix={prefix}\nName: x\nDescription:\nVersion: 1\nCflags: -I${{prefix}}/include/x\n");
        project.write(&format!("{folder}/lib/pkgconfig/x{number}.pc"), text);
        let script =
            format!(". \"$OUT/env.sh\"; TARGET_PKG_CONFIG_PATH=elsewhere/lib/pkgconfig $PKG_CONFIG --cflags x{number}");
        let flags = shlex::split(&shell(&project, &script).ok().stdout).unwrap();
        assert_eq!(flags, [format!("-I{}/include/x", project.path(folder).display())]);
    }
    shell(&project, ". \"$OUT/env.sh\"; $PKG_CONFIG --cflags none").code(1).stderr("[...]none[...]");
}

#[test]
fn ctest_runs_short_tests_and_scripts_on_the_target() {
    for flags in [M4F, MUSL] {
        let project = Project::new();
        project.write("count.c", "int main(int n, char **v) { return n != 3 || v[2][1] != ';'; }\n");
        project.write("start.cmake", "execute_process(COMMAND ${PROGRAM} -- \"a;b\" COMMAND_ERROR_IS_FATAL ANY)\n");
        project.write("below/CMakeLists.txt", "add_test(below ../count -- [[a;b]])\n");
        project.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.21)\nproject(tests C)\nenable_testing()\nadd_executable(count count.c)\n\
             add_test(short count one [[a;b]])\nadd_subdirectory(below)\n\
             add_test(NAME by_cmake COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:count> -P ${CMAKE_SOURCE_DIR}/start.cmake)\n\
             add_test(NAME by_shell COMMAND sh -c [[./count one 'a;b' && ! ./count]])\n\
             add_test(missing absent)\nset_tests_properties(missing PROPERTIES WILL_FAIL ON)\n",
        );
        project.kiln(&format!("export cmake --out 'my kit' -- {flags}")).ok();
        shell(&project, "cmake -GNinja -B b --toolchain \"$PWD/my kit/toolchain.cmake\"; ninja -C b").ok();
        project.exec("ctest", "--test-dir b -E missing --output-on-failure").ok().stdout("[...] out of 4\n[...]");
        project.exec("ctest", "--test-dir b/below").ok().stdout("[...] out of 1\n[...]");
        project.exec("ctest", "--test-dir b -R missing").code(8).stdout("[...]Not Run[...]");
    }
}

#[test]
fn a_script_or_make_starts_the_targets_programs() {
    let project = exported("env", &format!("{MUSL} '-DGREETING=\"hello\"'"));
    project.write("Makefile", "check:\n\t@./zero\n").write("wrapper", "#!/bin/sh\necho \"$1\"\nexec ./zero\n");
    let script = ". \"$OUT/env.sh\"; $CC -dynamic zero.c -o zero; chmod +x wrapper\n\
        $EMULATOR ./wrapper --; $EMULATOR --host make -s";
    shell(&project, script).ok().stdout("--\nhello\nhello\n").stderr("");
}

#[test]
fn go_and_setuptools_are_told_the_target() {
    let project = exported("env", MUSL);
    let script = ". \"$OUT/env.sh\"; echo $GOOS $GOARCH $CGO_ENABLED; grep plat_name \"$DIST_EXTRA_CONFIG\"\n\
        $CC -DGREETING='\"hello\"' zero.c -o zero; go_linux_arm64_exec ./zero";
    shell(&project, script).ok().stdout("linux arm64 1\nplat_name = linux_aarch64\nhello\n");
}
