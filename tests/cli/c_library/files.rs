//! `<fstream>`, `<filesystem>`, and the POSIX calls that test frameworks link.

use super::{NANO, NEWLIB, project};
use crate::support::*;

#[track_caller]
fn posix_agrees_with_glibc(runtimes: &[&str]) {
    let project = project();
    let with_folder = || {
        std::fs::create_dir(project.path("empty")).unwrap();
        &project
    };
    project.llvm("clang", "posix.c -o host").ok();
    with_folder().exec(project.path("host"), "").stdout("before\nafter\n").code(42);
    for flags in runtimes {
        println!("{flags}");
        with_folder().build_and_run(&format!("cc {flags} posix.c")).stdout("before\nafter\n").code(42);
    }
}

#[track_caller]
fn streams_work(flags: &str) {
    println!("{flags}");
    let project = project();
    std::fs::create_dir(project.path("folder")).unwrap();
    std::fs::File::create(project.path("huge")).unwrap().set_len(5 << 30).unwrap();
    project.build_and_run(&format!("c++ {flags} -w streams.cpp")).stdout("").code(42);
}

#[test]
fn posix_calls_work_where_the_host_can_help() {
    posix_agrees_with_glibc(&[M4F, &format!("{M4F} {NEWLIB}"), AARCH64, RV32]);
}

#[test]
fn cxx_streams_read_and_write_the_hosts_files() {
    streams_work(M4F);
}

/// Links firmware as for GCC, with a `_write` and an `_exit` and no other system call.
fn firmware(libc: &str, inputs: &str) -> Project {
    let project = project();
    project.write("reset.c", include_str!("../../programs/gcc/reset.c"));
    project.write("system.c", include_str!("../../programs/gcc/system.c"));
    let memory = "MEMORY { FLASH (rx) : ORIGIN = 0, LENGTH = 4M\nRAM (rwx) : ORIGIN = 0x20000000, LENGTH = 256K }";
    project.write("a.ld", format!("ENTRY(Reset_Handler)\n{memory}\n{}", include_str!("../../programs/gcc/board.ld")));
    project.write("own.c", "int usleep(unsigned time) { return time; }\n");
    project.kiln(&format!("cc {M4F} {libc} -c reset.c system.c own.c")).ok();
    project.llvm("llvm-ar", "rc libown.a own.o").ok();
    project.kiln(&format!("c++ {M4F} {libc} -T a.ld reset.o system.o {inputs} -o a.elf")).ok();
    project
}

#[track_caller]
fn calls_fail_without_a_system(libc: &str) {
    firmware(libc, "no_system.cpp -lnosys -L. -lown").kiln("run --timeout 60 a.elf").stdout("").code(42);
}

#[test]
fn without_a_system_the_calls_link_and_fail() {
    calls_fail_without_a_system("--kiln-threads=false");
}

#[test]
fn the_standard_streams_link_nothing_for_files() {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/size/iostream.cpp");
    let project = firmware("--kiln-threads=false", &format!("'{source}' -lnosys"));
    let symbols = project.llvm("llvm-nm", "a.elf").ok().stdout;
    assert!(symbols.contains("basic_ostream") && !symbols.contains("filebuf") && !symbols.contains("fopen"));
}

#[test]
#[ignore = "slow sweep"]
fn files_work_with_each_c_library_and_on_further_cores() {
    let [newlib, nano] = [NEWLIB, NANO].map(|libc| format!("{M4F} {libc}"));
    posix_agrees_with_glibc(&[M0, A9, RV64, &nano, &format!("{AARCH64} {NEWLIB}"), &format!("{RV32} {NEWLIB}")]);
    [&newlib, &nano, AARCH64, RV32].into_iter().for_each(streams_work);
    calls_fail_without_a_system(NANO);
}

const USES_GOOGLETEST: &str = r#"#include <gmock/gmock.h>
struct Sensor { MOCK_METHOD(int, Read, (int)); };
TEST(Board, Mocks) { Sensor sensor; EXPECT_CALL(sensor, Read(1)).WillOnce(testing::Return(5)); EXPECT_EQ(sensor.Read(1), 5); }
TEST(Board, Matches) { EXPECT_THAT("abc", testing::MatchesRegex("a[b-c]+")); }
TEST(Board, Captures) { testing::internal::CaptureStdout(); printf("hi"); EXPECT_EQ(testing::internal::GetCapturedStdout(), "hi"); }
TEST(Board, Fails) { EXPECT_NO_THROW(throw 1); }
"#;

#[test]
#[ignore = "slow: builds Debian's googletest"]
fn googletest_builds_unchanged_and_runs_its_samples() {
    let project = Project::new();
    project.kiln(&format!("export cmake --out tools -- {M4F}")).ok();
    let toolchain = project.path("tools/toolchain.cmake").display().to_string();
    project
        .exec(
            "cmake",
            &format!("-GNinja -S /usr/src/googletest -B b --toolchain '{toolchain}' -Dgtest_build_samples=ON"),
        )
        .ok();
    project.exec("ninja", "-C b").ok();
    for sample in 1..=10 {
        let outcome = project.kiln(&format!("run --timeout 120 b/googletest/sample{sample}_unittest"));
        outcome.ok().stdout("[...][  PASSED  ] [...]");
    }

    let headers = "-I/usr/src/googletest/googletest/include -I/usr/src/googletest/googlemock/include";
    project.write("a.cpp", USES_GOOGLETEST);
    project.kiln(&format!("c++ {M4F} {headers} a.cpp -Lb/lib -lgmock_main -lgmock -lgtest -o a.elf")).ok();
    let outcome = project.kiln("run --timeout 120 a.elf --gtest_output=xml:report.xml");
    outcome.code(1).stdout("[...][  PASSED  ] 3 tests.\n[...][  FAILED  ] Board.Fails\n[...]");
    assert!(project.text("report.xml").contains(r#"tests="4" failures="1""#));
}
