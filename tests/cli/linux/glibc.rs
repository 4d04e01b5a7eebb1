//! The pinned versions of glibc, and GNU's names for the runtime.

use crate::support::*;

const OLD: &str = "--target=aarch64-linux-gnu.2.17";
const SAYS_VERSIONS: &str = "#include <gnu/libc-version.h>\n#include <stdio.h>\n\
    int main(void) { printf(\"%d.%d %s\\n\", __GLIBC__, __GLIBC_MINOR__, gnu_get_libc_version()); }\n";
/// glibc has it from 2.25 on.
const USES_GETRANDOM: &str = "char getrandom();\nint main(int n, char **v) { return n > 1 && getrandom(); }\n";

fn runs_cxx_on(flags: &str) {
    let project = Project::new();
    // 2.17 has no locale `C.UTF-8`.
    project.write("hosted.cpp", project.text("hosted.cpp").replace("C.UTF-8", "C"));
    project.build_and_run(&format!("c++ {flags} hosted.cpp")).code(42).stdout(HOSTED_OUTPUT);
    project.kiln(&format!("verify a.elf -- {flags}")).ok();
}

#[test]
fn a_triples_version_chooses_headers_libraries_and_loader() {
    let project = Project::new();
    project.write("a.c", SAYS_VERSIONS).write("new.c", USES_GETRANDOM);
    for (ending, version) in [(".2.17", "2.17"), (".2.27", "2.17"), ("", "2.28")] {
        project.build_and_run(&format!("cc {GLIBC}{ending} a.c")).ok().stdout(&format!("{version} {version}\n"));
    }
    project.kiln(&format!("cc {OLD} new.c")).code(1).says("[...]undefined symbol: getrandom[...]");
    let packed = project.kiln(&format!("cc {OLD} a.c -Wl,--pack-dyn-relocs=relr -o packed")).code(1);
    packed.says("error: `packed` would need glibc 2.36, and the triple states 2.17\n  it uses `DT_RELR`\nhint: [..]\n");
    assert!(!project.path("packed").exists());

    project.kiln(&format!("cc {GLIBC} new.c -o new")).ok();
    project.kiln("verify new").ok().stdout("[...]new: needs glibc 2.25, for `getrandom@GLIBC_2.25`\n[...]");
    project.kiln(&format!("verify new -- {GLIBC}.2.25")).ok();
    let refusal = project.kiln(&format!("verify new -- {OLD}")).code(1);
    assert!(format!("{}{}", refusal.stdout, refusal.stderr).contains("2.17"), "{refusal:?}");
}

#[test]
fn an_old_loader_runs_constructors_once() {
    let project = Project::new();
    project.write(
        "a.c",
        "#include <gnu/libc-version.h>\n#include <stdio.h>\n#include <stdlib.h>\n\
         __attribute__((constructor)) static void first(void) { puts(gnu_get_libc_version()); }\n\
         __attribute__((destructor)) static void last(void) { puts(\"end\"); }\n\
         int main(void) { puts(getenv(\"LD_PRELOAD\") ?: \"none\"); }\n",
    );
    project.build_and_run("cc --target=x86_64-linux-gnu.2.17 a.c").ok().stdout("2.17\nnone\nend\n");
    project.env("LD_PRELOAD", "libm.so.6").kiln("run a.elf").ok().stdout("2.17\nlibm.so.6\nend\n");
}

#[test]
fn a_version_that_cannot_be_served_is_refused() {
    let project = Project::new();
    project.write("a.c", RETURNS_42);
    for (flags, expected) in [
        (
            format!("{GLIBC}.2.12"),
            "error: there is no glibc 2.12 for [..]\n  the pinned versions are 2.17, [..]\nhint: [..]\n",
        ),
        (format!("{OLD} --kiln-sysroot=."), "error: the triple asks for glibc 2.17, and a sysroot [...]"),
        (format!("{OLD} --sysroot=."), "error: the triple asks for glibc 2.17, and a sysroot [...]"),
        (format!("{OLD} -stdlib=libstdc++"), "error: there is no libstdc++ for glibc 2.17\nhint: [..]\n"),
    ] {
        project.kiln(&format!("cc {flags} a.c")).code(2).stderr(expected);
    }
}

#[test]
fn gnus_names_work_on_any_link_line() {
    let project = Project::new();
    project.kiln(&format!("c++ {MUSL} -c runtime.cpp")).ok();
    for line in [
        "cc runtime.o -lstdc++",
        "cc runtime.o -fuse-ld=bfd -lstdc++ -lgcc_s -latomic",
        "cc runtime.o -nodefaultlibs -lstdc++ -lgcc_s -lgcc -lc",
        "cc runtime.o -Wl,-Bstatic,-lstdc++,-lsupc++,-lgcc_eh",
        "c++ runtime.o -static-libstdc++ -static-libgcc -lstdc++fs",
    ] {
        project.build_and_run(&format!("{line} {MUSL} -Werror")).code(42).stdout(CXX_OUTPUT);
    }

    // What libstdc++'s headers make of a `std::string`.
    let of_gcc = "namespace std { inline namespace __cxx11 { template <class T> struct basic_string { int size(); }; } }\n\
        int main() { return std::basic_string<char>().size(); }\n";
    project.write("theirs.cpp", of_gcc).kiln(&format!("c++ {MUSL} -c theirs.cpp")).ok();
    project.kiln(&format!("c++ {MUSL} theirs.o")).code(1).says("[...]`theirs.o` [..]libstdc++[...]hint: [...]");
}

#[test]
#[ignore = "slow sweep"]
fn each_pinned_glibc_runs_cxx_and_needs_nothing_later() {
    for arch in ["x86_64", "aarch64"] {
        for version in ["2.17", "2.28", "2.34", "2.39"] {
            runs_cxx_on(&format!("--target={arch}-linux-gnu.{version}"));
        }
    }
    for triple in [
        "riscv64-linux-gnu.2.36",
        "riscv64-linux-gnu.2.39",
        "armv7-linux-gnueabihf",
        "armv7-linux-gnueabi",
        "i686-linux-gnu",
    ] {
        runs_cxx_on(&format!("--target={triple}"));
    }
}

#[test]
#[ignore = "slow sweep"]
fn a_pinned_glibc_links_statically_and_with_gnu_ld() {
    for target in [OLD, &format!("{GLIBC}.2.39"), "--target=armv7-linux-gnueabihf"] {
        runs_cxx_on(&format!("{target} -static"));
    }
    runs_cxx_on(&format!("{OLD} -fuse-ld=bfd"));
    for glibc in [OLD, GLIBC] {
        let flags = format!("{glibc} -fuse-ld=bfd -static");
        runs_cxx_on(&flags);
        Project::new().write("a.c", RETURNS_42).build_and_run(&format!("cc {flags} a.c")).code(42);
    }
}

#[test]
#[ignore = "slow sweep"]
fn a_tree_holds_its_glibc_and_serves_stock_clang() {
    let project = Project::new();
    project.write("crosskiln.toml", variant("old", OLD)).kiln("build --out tree").ok();
    project.llvm("clang++", "--config=tree/bin/old.cfg runtime.cpp -o a.elf").ok().stderr("");
    project.kiln("run --sysroot tree/sysroots/old a.elf").code(42).stdout(CXX_OUTPUT);
    project.kiln(&format!("verify a.elf -- {OLD}")).ok();
    project.kiln("test --suite smoke --rerun").ok();
}
