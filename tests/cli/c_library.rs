//! The bare-metal C libraries do what the standard says.

mod atomics;
mod files;

use crate::support::*;

const NEWLIB: &str = "--kiln-libc=newlib";
const NANO: &str = "--kiln-libc=newlib-nano";

/// With the files of `tests/programs/libc`.
fn project() -> Project {
    let project = Project::new();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/libc");
    for file in std::fs::read_dir(folder).unwrap().flatten() {
        project.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    project
}

fn usual_runtimes() -> Vec<String> {
    [M4F, &format!("{M4F} {NEWLIB}"), AARCH64, RV32].map(str::to_owned).into()
}

fn further_runtimes() -> Vec<String> {
    let newlib = [A9, AARCH64, RV32].map(|flags| format!("{flags} {NEWLIB}"));
    let nano = [M0, M4F, RV64].map(|flags| format!("{flags} {NANO}"));
    [[M0, A9, RV64].map(str::to_owned), newlib, nano].concat()
}

/// The program checks itself, and must print what it prints with the host's glibc.
#[track_caller]
fn agrees_with_glibc(program: &str, runtimes: &[String]) {
    let project = project();
    let compile = format!("-fno-builtin -ffp-contract=off -w {program}");
    // Under `-ffreestanding`, glibc's macros do not suit clang's types.
    project.llvm("clang", &format!("{compile} -fhosted -lm -o host")).ok();
    let expected = project.exec(project.path("host"), "").code(42).stdout;
    for flags in runtimes {
        println!("{flags}");
        project.build_and_run(&format!("cc {flags} {compile}")).stdout(&expected).code(42);
    }
}

#[test]
fn every_open_mode_and_seek_is_right_on_the_hosts_files() {
    agrees_with_glibc("files.c", &usual_runtimes());
}

#[test]
fn formats_and_their_macros_agree() {
    agrees_with_glibc("formats.c", &usual_runtimes());
    agrees_with_glibc("formats.c -ffreestanding", &usual_runtimes());
}

#[test]
fn maths_rounds_once_and_reports_errors() {
    agrees_with_glibc("maths.c", &[usual_runtimes(), vec![M0.to_owned(), A9.to_owned()]].concat());
}

#[test]
fn the_other_headers_agree_with_glibc() {
    agrees_with_glibc("general.c", &usual_runtimes());
}

/// In the list, `sin*` stands for `sin`, `sinf` and `sinl`.
#[track_caller]
fn has_every_function(flags: &str) {
    let project = project();
    let headers = "complex ctype fenv inttypes locale math setjmp signal stdio stdlib string time uchar wchar wctype";
    let mut source: String = headers.split(' ').map(|name| format!("#include <{name}.h>\n")).collect();
    for name in project.text("functions.txt").split_whitespace() {
        let suffixes = if name.ends_with('*') { &["", "f", "l"][..] } else { &[""] };
        let name = name.trim_end_matches('*');
        source.extend(suffixes.iter().map(|suffix| format!("void *address_of_{name}{suffix} = {name}{suffix};\n")));
    }
    project.write("all.c", source + RETURNS_42).build_and_run(&format!("cc {flags} -std=c11 all.c")).code(42);
}

#[test]
fn every_function_of_c11_links() {
    usual_runtimes().iter().for_each(|flags| has_every_function(flags));
}

#[track_caller]
fn exits_in_order(flags: &str) {
    let project = project();
    project.kiln(&format!("cc {flags} exit.c -o a.elf")).ok();
    for ending in ["return", "exit"] {
        project.kiln(&format!("run --timeout 60 a.elf {ending}")).code(42).stdout("no newline");
        assert_eq!(project.text("log"), "main late 0 left last", "{flags}");
    }
    project.kiln("run --timeout 60 a.elf quick_exit").code(42).stdout("");
    assert_eq!(project.text("log"), "main quick", "{flags}");
}

#[test]
fn exit_runs_every_handler_and_then_flushes() {
    usual_runtimes().iter().for_each(|flags| exits_in_order(flags));
}

#[test]
fn static_destructors_need_no_malloc() {
    let project = Project::new();
    let objects: String = (0..70).map(|number| format!("Counted object{number};\n")).collect();
    let source = "#include <cstdlib>\nint alive, most;\nstruct Last { ~Last() { std::_Exit(most - alive); } } last;\n\
                  struct Counted { Counted() { most = ++alive; } ~Counted() { alive--; } };\n";
    project.write("a.cpp", format!("{source}{objects}int main() {{}}\n"));
    project.build_and_run(&format!("c++ {M4F} -fno-exceptions -nostdlib++ a.cpp")).code(70);
    assert!(!project.llvm("llvm-nm", "--defined-only a.elf").ok().stdout.contains("malloc"));
}

#[track_caller]
fn clock_counts(flags: &str) {
    let output = project().build_and_run(&format!("cc {flags} clock.c")).ok().stdout;
    let numbers: Vec<u32> = output.split_whitespace().map(|number| number.parse().unwrap()).collect();
    // A tick may be a hundredth of a second.
    assert!((480..=numbers[1] + 20).contains(&numbers[0]), "{flags}: {output}");
}

#[test]
fn clock_counts_in_clocks_per_sec() {
    usual_runtimes().iter().for_each(|flags| clock_counts(flags));
}

#[test]
#[ignore = "slow sweep"]
fn each_library_conforms_on_further_targets() {
    let runtimes = further_runtimes();
    for program in ["files.c", "formats.c", "formats.c -ffreestanding", "maths.c", "general.c"] {
        agrees_with_glibc(program, &runtimes);
    }
    for flags in &runtimes {
        has_every_function(flags);
        exits_in_order(flags);
        clock_counts(flags);
    }
}
