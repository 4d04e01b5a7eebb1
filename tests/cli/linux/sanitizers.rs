//! The sanitizers, libFuzzer and OpenMP.

use crate::support::*;

const FAULTS: &str = include_str!("../../programs/sanitizers/faults.cpp");
const FUZZED: &str = include_str!("../../programs/sanitizers/fuzzed.c");
const NATIVE: &str = "--target=x86_64-linux-gnu.2.17";
const SUMS_IN_PARALLEL: &str = "#include <omp.h>\nint main(void) {\nint sum = 0;\n\
    #pragma omp parallel num_threads(4) reduction(+:sum)\nsum += omp_get_thread_num() + 9;\nreturn sum; }\n";

/// `report` is what the sanitizer says of the fault.
fn finds_only_the_fault(project: &Project, flags: &str, fault: &str, report: &str) {
    project.write("faults.cpp", FAULTS).kiln(&format!("c++ {flags} -g faults.cpp -o a.elf")).ok();
    let clean = project.kiln("run --timeout 120 a.elf").ok().stdout("3 names\n");
    assert!(clean.stderr.lines().all(|line| line.starts_with("note: qemu-user")), "{flags}: {clean:?}");
    project.kiln(&format!("run --timeout 120 a.elf {fault}")).stderr(&format!("[...]{report}[...]"));
}

const OVERFLOW: &str = "heap-buffer-overflow[...] in planted_overflow() [..]faults.cpp:18";
const RACE: &str = "data race[...] planted_race() [..]faults.cpp:29";
const UNDEFINED: &str = "faults.cpp:41:19: runtime error: signed integer overflow";

#[test]
fn address_sanitizer_names_the_line_under_qemu() {
    let project = Project::new();
    project.write(
        "a.c",
        "#include <sanitizer/asan_interface.h>\n#include <stdlib.h>\n\
         int main(int n, char **v) {\nvolatile char *p = calloc(4, 1);\nreturn p[n + 2] + 42; }\n",
    );
    project.kiln(&format!("cc {GLIBC} -g -fsanitize=address -c a.c")).ok();
    let clean = project.build_and_run(&format!("cc {GLIBC} -fsanitize=address a.o")).code(42);
    clean.stderr("note: qemu-user cannot check for leaks; [..]\n");
    project.kiln("run --timeout 120 a.elf 1").code(1).stderr("[...]heap-buffer-overflow[...] in main [..]a.c:5:[...]");
    let as_static = project.kiln(&format!("cc {GLIBC} -fsanitize=address -static a.o")).code(2);
    as_static.stderr("error: the sanitizers do not work in a static program\nhint: [..]\n");
}

#[test]
#[ignore = "slow sweep"]
fn each_sanitizer_finds_its_fault_natively() {
    for target in [NATIVE, "--target=x86_64-linux-musl"] {
        for (name, fault, report) in [
            ("address,undefined", "overflow", OVERFLOW),
            ("leak", "leak", "detected memory leaks[...] in planted_leak() [..]faults.cpp:22"),
            ("thread", "race", RACE),
            ("memory", "uninitialised", "use-of-uninitialized-value[...] in planted_uninitialised() [..]faults.cpp:36"),
            ("undefined", "undefined", UNDEFINED),
        ] {
            finds_only_the_fault(&Project::new(), &format!("{target} -fsanitize={name}"), fault, report);
        }
    }
}

#[test]
#[ignore = "slow sweep"]
fn each_sanitizer_finds_its_fault_under_each_qemu_or_is_refused() {
    let path = std::env::var("PATH").unwrap();
    for path in [format!("{}:{path}", installed("qemu-10/usr/bin").display()), path] {
        let project = Project::new().env("PATH", &path);
        for (name, fault, report) in [
            ("address", "overflow", OVERFLOW),
            ("hwaddress", "overflow", "tag-mismatch[...] in planted_overflow() [..]faults.cpp:18"),
            ("thread", "race", RACE),
            ("undefined", "undefined", UNDEFINED),
        ] {
            finds_only_the_fault(&project, &format!("{GLIBC} -fsanitize={name}"), fault, report);
        }
        for name in ["leak", "memory"] {
            let outcome = project.write("a.c", RETURNS_42).build_and_run(&format!("cc {GLIBC} -fsanitize={name} a.c"));
            outcome.code(1).stderr("error: [..]Sanitizer for AArch64 cannot run under qemu-user\n  [..]\nhint: [..]\n");
        }
    }
}

/// Under this QEMU, ThreadSanitizer has the loader started as a command.
#[test]
#[ignore = "slow sweep"]
fn an_old_loader_runs_constructors_once_under_qemu() {
    let path = format!("{}:{}", installed("qemu-10/usr/bin").display(), std::env::var("PATH").unwrap());
    let project = Project::new().env("PATH", &path);
    let counts = "static volatile int sum;\n__attribute__((constructor)) static void add(void) { sum += 42; }\n\
        int main(void) { return sum; }\n";
    project.write("a.c", counts).build_and_run(&format!("cc {GLIBC}.2.17 -fsanitize=thread a.c")).code(42);
}

#[test]
#[ignore = "slow sweep"]
fn libfuzzer_finds_a_planted_fault() {
    let project = Project::new();
    project.write("fuzzed.c", FUZZED);
    for target in [NATIVE, GLIBC] {
        let fuzz = |flags: &str| {
            project.kiln(&format!("cc {target} -g {flags} fuzzed.c -o a.elf")).ok();
            project.kiln("run --timeout 300 a.elf -seed=1 -runs=100000")
        };
        fuzz("-fsanitize=fuzzer").ok().stderr("[...]Done 100000 runs[...]");
        let found = fuzz("-fsanitize=fuzzer,address -DPLANTED").code(1);
        found.stderr("[...]heap-buffer-overflow[...] in LLVMFuzzerTestOneInput [..]fuzzed.c:6[...]");
    }
}

#[test]
#[ignore = "slow sweep"]
fn openmp_builds_its_library_and_no_second_runtime() {
    for target in [MUSL, GLIBC] {
        let project = Project::with_only_sources().env("CROSSKILN_LAZY", "off");
        project.write("a.c", SUMS_IN_PARALLEL).build_and_run(&format!("c++ {target} runtime.cpp")).code(42);
        let said = project.kiln(&format!("cc {target} -fopenmp a.c -o a.elf")).ok().stderr;
        let mut built = said.lines().filter(|line| line.contains("compiling") || line.contains("configuring"));
        assert!(built.all(|line| line.contains("libomp") || line.contains("libunwind")), "{said}");
        project.kiln("run --timeout 120 a.elf").code(42);
        project.kiln(&format!("cc {target} -fopenmp -c a.c")).ok();
        project.build_and_run(&format!("cc {target} a.o -lgomp")).code(42);
        project.build_and_run(&format!("cc {target} -fopenmp -fuse-ld=bfd a.o")).code(42);
    }
}
