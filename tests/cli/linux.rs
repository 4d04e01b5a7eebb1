//! Linux targets, with musl, glibc and existing sysroots.

mod glibc;
mod sanitizers;

use crate::support::*;

const PLUGIN: &str = "static _Thread_local int answer = 41;\nint plugin(void) { return ++answer; }\n";
const LOADS_PLUGIN: &str = "#include <dlfcn.h>\nint main(void) {\n\
    int (*plugin)(void) = dlsym(dlopen(\"./libplugin.so\", RTLD_NOW), \"plugin\");\n return plugin ? plugin() : 1; }\n";
/// It finds 42 only if its pointer was relocated, or needed no relocation.
const FOLLOWS_POINTER: &str = "int answer = 42, *volatile pointer = &answer;\nint main(void) { return *pointer; }\n";
const OWN_START: &str = "int main(void);\nvoid _exit(int);\nvoid _start(void) { _exit(main()); }\n";
/// Without PIC, the table holds an address and is read-only.
const CONSTANT_TABLE: &str =
    "int answer = 42, *const table[] = {0, &answer};\nint main(int n, char **v) { return *table[n]; }\n";
const OVERFLOWS: &str = "int main(int n, char **v) { volatile int x = 0x7fffffff; x += n; return 42; }\n";

fn is_dynamic(project: &Project) -> bool {
    project.llvm("llvm-readelf", "-l a.elf").ok().stdout.contains("INTERP")
}

/// Whether `a.elf` can be loaded anywhere, without a write to its code.
fn is_pie(project: &Project) -> bool {
    let listing = project.llvm("llvm-readelf", "-l -d a.elf").ok().stdout;
    assert!(!listing.contains("TEXTREL"));
    listing.contains("file type is DYN")
}

fn runs_c_and_cxx(flags: &str) {
    let project = Project::new();
    project.build_and_run(&format!("cc {flags} runtime.c -lm")).code(42).stdout(C_OUTPUT);
    assert!(is_pie(&project) && is_dynamic(&project) == (flags == GLIBC), "{flags}");
    project.build_and_run(&format!("c++ {flags} hosted.cpp")).code(42).stdout(HOSTED_OUTPUT);
    assert!(is_pie(&project) && is_dynamic(&project) == (flags == GLIBC), "{flags}");
}

fn loads_a_shared_library(flags: &str) {
    let project = Project::new();
    project.write("plugin.c", PLUGIN).write("main.c", LOADS_PLUGIN);
    project.kiln(&format!("cc {flags} -shared -fPIC plugin.c -o libplugin.so")).ok();
    project.build_and_run(&format!("cc {flags} main.c -ldl")).code(42);
}

#[test]
fn the_experimental_cxx_library_is_there_for_a_link_that_asks() {
    let project = Project::new();
    project.write(
        "zones.cpp",
        "namespace std { inline namespace __1 { namespace chrono { void *get_tzdb_list(); } } }\n\
         int main(int n, char **) { return n > 1 ? !std::chrono::get_tzdb_list() : 42; }\n",
    );
    project.write("wanted.ld", "INPUT(-lc++experimental)\n");
    project.kiln(&format!("c++ {MUSL} zones.cpp")).code(1).says("[...]undefined symbol: [..]get_tzdb_list[...]");
    for way in ["-fexperimental-library", "-lc++experimental", "-Wl,-l:libc++experimental.a", "wanted.ld"] {
        project.build_and_run(&format!("c++ {MUSL} zones.cpp {way}")).code(42);
    }
}

#[test]
fn musl_has_threads_exceptions_files_and_locales() {
    runs_c_and_cxx(MUSL);
}

#[test]
fn a_musl_program_loads_our_shared_library() {
    loads_a_shared_library(MUSL);
}

#[test]
fn programs_are_static_unless_they_need_a_loader() {
    let project = Project::new();
    project.write("a.c", RETURNS_42).write("plugin.c", PLUGIN).write("main.c", LOADS_PLUGIN);
    project.write("user.c", "int plugin(void);\nint main(void) { return plugin(); }\n");
    project.kiln(&format!("cc {MUSL} -shared -fPIC plugin.c -o libplugin.so")).ok();
    project.kiln(&format!("cc {MUSL} -c main.c")).ok();
    for (args, dynamic) in [
        ("a.c", false),
        ("a.c -static-pie", false),
        ("a.c -static -ldl", false),
        ("a.c -dynamic", true),
        ("main.o", true),
        ("user.c -L. -lplugin '-Wl,-rpath,$ORIGIN'", true),
    ] {
        project.build_and_run(&format!("cc {MUSL} -Werror {args}")).code(42);
        assert_eq!(is_dynamic(&project), dynamic, "{args}");
    }
    project.kiln("run libplugin.so").code(2).stderr("error: `libplugin.so` is a shared library\nhint: [..]\n");
    project.kiln("run --sysroot . a.elf").code(2).stderr("error: `.` has no `/lib/ld-musl-aarch64.so.1`[...]");
}

#[test]
fn static_programs_are_position_independent_unless_the_link_rules_it_out() {
    let project = Project::new();
    project.write("a.c", FOLLOWS_POINTER).write("start.c", OWN_START).write("no-pie.rsp", "-no-pie");
    project.write("insert.ld", "SECTIONS { .extra : { *(.extra) } } INSERT AFTER .text");
    project.write("whole.ld", "PHDRS { all PT_LOAD FILEHDR PHDRS FLAGS(7); } SECTIONS { . = 0x400000 + SIZEOF_HEADERS; .text : { *(.text*) } :all }");
    project.kiln(&format!("cc {MUSL} -c a.c")).ok();
    for (args, pie) in [
        ("a.o", true),
        ("a.o -static", true),
        ("a.o -static -no-pie -pie", true),
        ("a.o -static-pie -pie", true),
        ("a.o -Wl,-Bstatic,--eh-frame-hdr", true),
        ("a.o -T insert.ld", true),
        ("a.c -fno-pic -fPIE -flto", true),
        ("a.o -no-pie", false),
        ("a.o -static -no-pie", false),
        ("a.o -Qunused-arguments @no-pie.rsp", false),
        ("a.o -Wl,--no-pie", false),
        ("a.c -fno-pie", false),
        ("a.o -nostartfiles start.c", false),
        ("a.o -T whole.ld", false),
        ("a.o -Wl,--image-base=0x400000", false),
    ] {
        project.kiln(&format!("cc {MUSL} -Werror {args} -o a.elf")).ok().says("");
        project.kiln("run --timeout 60 a.elf").code(42);
        assert!(is_pie(&project) == pie && !is_dynamic(&project), "{args}");
    }
    project.kiln(&format!("cc {MUSL} a.o -o a.elf")).ok();
    project.kiln("verify a.elf").ok().stdout("a.elf: program for AArch64[...]");
}

#[test]
fn a_manifests_program_is_position_independent_unless_its_flags_rule_it_out() {
    for (setting, pie) in [("", true), ("link_flags = '-no-pie'", false), ("flags = '-fno-pic'", false)] {
        let project = Project::new();
        let manifest = variant("a64", MUSL) + "cxx = false\n[[program]]\nname = 'a'\nsources = ['a.c']\n" + setting;
        project.write("a.c", CONSTANT_TABLE).write("crosskiln.toml", manifest).kiln("build --out tree").ok();
        project.exec("sh", "-c 'cp $(find tree -type f -name a) a.elf'").ok();
        project.kiln("run a.elf").code(42);
        assert!(is_pie(&project) == pie && !is_dynamic(&project), "{setting}");
    }
}

#[test]
fn code_that_needs_fixed_addresses_still_links_and_is_named() {
    let project = Project::new();
    project.write("a.c", CONSTANT_TABLE).kiln(&format!("cc {MUSL} -fno-pic -c a.c")).ok();
    for linker in ["lld", "bfd"] {
        let outcome = project.kiln(&format!("cc {MUSL} -fuse-ld={linker} a.o -o a.elf")).ok();
        outcome.says("warning: `a.elf` is not position-independent\n[...]\nhint: [..]`-no-pie`[..]\n");
        project.kiln("run --timeout 60 a.elf").code(42);
    }
    project.build_and_run(&format!("cc {MUSL} a.o -Wl,-z,notext")).code(42);
    project.kiln(&format!("cc {MUSL} a.o -static-pie")).code(1).says("[...]recompile with -fPIC[...]");
}

#[test]
fn a_program_that_calls_dlopen_gets_a_loader_however_it_was_compiled() {
    let project = Project::new();
    project.write("plugin.c", PLUGIN).write("main.c", LOADS_PLUGIN);
    project.kiln(&format!("cc {MUSL} -shared -fPIC plugin.c -o libplugin.so")).ok();
    project.kiln(&format!("cc {MUSL} -c main.c")).ok();
    project.kiln(&format!("cc {MUSL} -flto -c main.c -o lto.o")).ok();
    project.llvm("llvm-ar", "rc libmain.a main.o").ok();
    for args in ["main.c", "main.c -s", "-flto lto.o", "libmain.a", "-L. -Wl,-Bstatic -lmain"] {
        project.build_and_run(&format!("cc {MUSL} {args}")).code(42);
    }
    let warns = format!("#warning once\n{LOADS_PLUGIN}");
    project
        .kiln_with_input(&format!("cc {MUSL} -fno-caret-diagnostics -xc - -o a.elf"), &warns)
        .ok()
        .says("<stdin>:1:2: warning: once [..]\n");
    project.kiln("run a.elf").code(42);
    // A member that the link does not take asks for nothing.
    project.write("a.c", RETURNS_42).build_and_run(&format!("cc {MUSL} a.c libmain.a")).code(42);
    assert!(!is_dynamic(&project));
}

#[test]
fn what_is_static_is_read_as_the_linker_reads_it() {
    let project = Project::new();
    project.write("plugin.c", PLUGIN).write("user.c", "int plugin(void);\nint main(void) { return plugin(); }\n");
    project.kiln(&format!("cc {MUSL} -fPIC -c plugin.c")).ok();
    project.kiln(&format!("cc {MUSL} -shared plugin.o -o libplugin.so")).ok();
    project.llvm("llvm-ar", "rc libplugin.a plugin.o").ok();
    project.write("static.rsp", "--push-state -dn -l plugin --pop-state").write("shared.txt", "INPUT(-lplugin)");
    for (flags, args, dynamic) in [
        (MUSL, "-Wl,-static -lplugin", false),
        (MUSL, "-Wl,@static.rsp", false),
        (MUSL, "-l:libplugin.a", false),
        (MUSL, "-Wl,--library=plugin", true),
        (MUSL, "shared.txt", true),
        (MUSL, "-lplugin -Wl,-Bstatic", true),
        (MUSL, "-static -Wl,-Bstatic -lplugin -Wl,-Bdynamic", false),
        (GLIBC, "-Wl,-Bstatic -lplugin", false),
    ] {
        project.build_and_run(&format!("cc {flags} user.c -L. '-Wl,-rpath,$ORIGIN' {args}")).code(42);
        assert_eq!(is_dynamic(&project), dynamic, "{args}");
    }
}

#[test]
fn a_shared_library_gets_no_c_library_of_its_own() {
    let project = Project::new();
    project.write("a.c", "#include <stdlib.h>\nvoid *get(void) { return malloc(100); }\n");
    project.kiln(&format!("cc {MUSL} -fPIC -shared a.c -Wl,-Bstatic -o liba.so")).ok();
    project.llvm("llvm-nm", "-D liba.so").ok().stdout("[...] U malloc\n[...]");
    for args in ["-static", "-l:libc.a"] {
        let outcome = project.kiln(&format!("cc {MUSL} -fPIC -shared a.c {args} -o liba.so")).code(1);
        outcome.says("error: `liba.so` would get a C library of its own, which nothing sets up\n[...]");
        assert!(!project.path("liba.so").exists());
    }
}

#[test]
fn a_version_script_may_name_more_than_the_library_has() {
    let project = Project::new();
    project.write("plugin.c", PLUGIN).write("all.map", "V1 { global: plugin; absent; local: *; };\n");
    let link = format!("cc {MUSL} -fPIC -shared plugin.c -Wl,--version-script,all.map");
    project.kiln(&link).ok().says("");
    project.kiln(&format!("{link} -Wl,--no-undefined-version")).code(1).says("[...]'absent'[...]");
}

#[test]
fn a_program_and_its_plugins_share_one_cxx_runtime() {
    let project = Project::new();
    project
        .write("plugin.cpp", include_str!("../programs/plugin.cpp"))
        .write("main.cpp", include_str!("../programs/plugin_host.cpp"));
    project.kiln(&format!("c++ {MUSL} -fPIC -shared plugin.cpp -o libplugin.so")).ok();
    project.build_and_run(&format!("c++ {MUSL} main.cpp")).code(42).stdout("ff from the plugin\n");
}

#[test]
fn spellings_and_position_flags_share_one_runtime() {
    let project = Project::new();
    let folder = project.library_folder(MUSL);
    for flags in [
        "--target=arm64-linux-musl",
        "--target=aarch64-unknown-linux-musl -fno-pic",
        "--target=aarch64-alpine-linux-musl -fPIE",
    ] {
        assert_eq!(project.library_folder(flags), folder, "{flags}");
    }
}

/// Unpatched, its decoder reads past a table for these bytes, and takes them for a character.
#[test]
fn musl_has_its_security_patches() {
    let project = Project::new();
    project.write("a.c", "#include <errno.h>\n#include <iconv.h>\nint main(void) {\n\
        char text[] = \"\\xc8\\x41\", result[32], *in = text, *out = result; size_t left = 2, room = 32;\n\
        return iconv(iconv_open(\"UTF-8\", \"EUC-KR\"), &in, &left, &out, &room) == -1 && errno == EILSEQ ? 42 : 1; }\n");
    project.build_and_run(&format!("cc {MUSL} a.c")).code(42);
}

#[test]
fn a_pinned_glibc_and_a_named_sysroot_are_checked() {
    let project = Project::new();
    project.build_and_run(&format!("cc {GLIBC} runtime.c -lm")).code(42).stdout(C_OUTPUT);
    assert!(is_dynamic(&project));
    project.build_and_run(&format!("cc {GLIBC} --kiln-sysroot=/usr/aarch64-linux-gnu -static runtime.c -lm")).code(42);
    loads_a_shared_library(GLIBC);
    let other = project.kiln("cc --target=riscv64-linux-gnu --kiln-sysroot=/usr/aarch64-linux-gnu runtime.c").code(1);
    other.says("error: the C library in `/usr/aarch64-linux-gnu` does not fit [..]\n  it is for AArch64, and the target is RV64\nhint: [..]\n");
    let older = project.kiln("cc --target=arm-linux-gnueabihf -mcpu=arm1176jzf-s -mfpu=vfp -marm runtime.c").code(1);
    older.says("error: the pinned glibc 2.36 does not fit [..]\n  it uses [..]`armv7`[...]");
    project
        .kiln(&format!("cc {GLIBC} --kiln-sysroot=. runtime.c"))
        .code(2)
        .stderr("error: `.` is no sysroot for [...]");
    project
        .kiln("cc --target=riscv32-linux-gnu runtime.c")
        .code(1)
        .stderr("error: there is no pinned glibc for `riscv32-linux-gnu`\nhint: [..]\n");
}

#[test]
fn a_built_tree_serves_stock_clang_and_is_tested_like_any_other() {
    let project = Project::new();
    project.write("crosskiln.toml", variant("a64", MUSL) + &variant("m4f", M4F));
    project.kiln("build --out tree").ok();
    std::fs::rename(project.path("tree"), project.path("my tree")).unwrap();
    for (config, dynamic) in [("a64", false), ("a64.dynamic", true)] {
        project.llvm("clang++", &format!("'--config=my tree/bin/{config}.cfg' hosted.cpp -o a.elf")).ok().stderr("");
        project.kiln("run --sysroot 'my tree/sysroots/a64' a.elf").code(42).stdout(HOSTED_OUTPUT);
        assert!(is_pie(&project) && is_dynamic(&project) == dynamic);
    }
    project.write("a.c", FOLLOWS_POINTER).write("start.c", OWN_START);
    let link = |args: &str| project.llvm("clang", &format!("'--config=my tree/bin/a64.cfg' a.c {args} -o a.elf"));
    for (args, pie) in [("-static-pie", true), ("-no-pie", false), ("-no-pie -nostartfiles start.c", false)] {
        link(args).ok();
        project.kiln("run a.elf").code(42);
        assert!(is_pie(&project) == pie && !is_dynamic(&project), "{args}");
    }
    for args in ["-nostartfiles start.c", "-Wl,-no-pie"] {
        link(args).code(1).stderr("[..]error: [..]`-no-pie`[...]");
    }
    link("").ok();
    project.kiln(&format!("verify a.elf -- {M4F}")).code(1);
    project.kiln(&format!("select -- {MUSL} -mcpu=cortex-a76")).ok().stdout("a64\n");
    let outcome = project.kiln(
        "test --variant a64 --suite smoke,libc,builtins --test c --test c++ --test fit --test addtf3_test.c --rerun",
    );
    outcome.ok().stdout("variant  smoke     builtins  libc\na64      3 passed  1 passed  -\n4 passed\n");
}

#[test]
fn bare_metal_has_the_minimal_ubsan_and_a_missing_runtime_is_named() {
    let project = Project::new();
    project.write("a.c", OVERFLOWS);
    for flags in [M0, RV32, MUSL] {
        let outcome = project.build_and_run(&format!("cc {flags} -fsanitize=undefined -fsanitize-minimal-runtime a.c"));
        outcome.code(42).stderr("[...]ubsan: add-overflow[...]");
    }
    for (flags, name) in
        [(format!("{MUSL} -fsanitize=dataflow"), "dfsan"), (format!("{M4F} -fsanitize=address"), "asan")]
    {
        let expected = format!(
            "error: crosskiln cannot supply the runtime that [..]\n  compiler-rt's `{name}` is not built for [..]\nhint: [..]\n"
        );
        project.kiln(&format!("cc {flags} a.c")).code(1).says(&expected);
    }
}

#[test]
#[ignore = "slow sweep"]
fn linux_has_the_profile_runtime_and_ubsan() {
    let project = Project::new();
    project.write("a.c", OVERFLOWS);
    for flags in [MUSL, GLIBC, "--target=armv7-linux-musleabihf -mfpu=vfpv3-d16"] {
        project.build_and_run(&format!("cc {flags} -fprofile-instr-generate a.c")).code(42);
        project.llvm("llvm-profdata", "show default.profraw").ok().stdout("[...]Maximum function count: 1\n[...]");
        std::fs::remove_file(project.path("default.profraw")).unwrap();
        for driver in ["cc", "c++ -x c++"] {
            project
                .build_and_run(&format!("{driver} {flags} -fsanitize=undefined a.c"))
                .code(42)
                .stderr("a.c:1:[..]signed integer overflow[...]");
        }
    }
}

#[test]
#[ignore = "slow sweep"]
fn each_architecture_runs_c_and_cxx_and_loads_libraries() {
    for flags in [
        "--target=armv7-linux-musleabihf -mfpu=vfpv3-d16",
        "--target=armv6-linux-musleabi -mfloat-abi=soft",
        "--target=riscv32-linux-musl -march=rv32imac -mabi=ilp32",
        "--target=riscv64-linux-musl -march=rv64gc -mabi=lp64d",
        "--target=x86_64-linux-musl",
        "--target=i386-linux-musl",
        GLIBC,
    ] {
        runs_c_and_cxx(flags);
        loads_a_shared_library(flags);
    }
}

/// Its `setjmp` holds floating-point instructions that it runs only where there is a unit.
#[test]
#[ignore = "slow sweep"]
fn musl_without_floating_point_passes_the_check_of_a_build() {
    let manifest = variant("v6", "--target=armv6-linux-musleabi -mfloat-abi=soft") + "cxx = false\n";
    Project::new().write("crosskiln.toml", manifest).kiln("build").ok();
}

/// A vendor's SDK has `usr/include` and `usr/lib`, and its scripts name them as the target sees them.
#[test]
#[ignore = "slow sweep"]
fn a_vendors_sysroot_works_from_a_path_with_a_space() {
    let project = Project::new();
    project
        .write("my sdk/usr/README", "")
        .exec("cp", "-r /usr/aarch64-linux-gnu/include /usr/aarch64-linux-gnu/lib 'my sdk/usr'")
        .ok();
    project.exec("sed", "-i s,/aarch64-linux-gnu,,g 'my sdk/usr/lib/libc.so'").ok();
    project.exec("ln", "-s usr/lib 'my sdk/lib'").ok();
    project.kiln(&format!("c++ {GLIBC} '--kiln-sysroot=my sdk' hosted.cpp -o a.elf")).ok();
    project.kiln("run --sysroot 'my sdk' a.elf").code(42).stdout(HOSTED_OUTPUT);
}

#[test]
#[ignore = "slow sweep"]
fn gccs_runtime_is_used_where_it_is_asked_for_or_in_a_named_sysroot() {
    let project = Project::with_empty_store().env("CROSSKILN_OFFLINE", "on");
    for choice in ["-stdlib=libstdc++", "--kiln-sysroot=/usr/aarch64-linux-gnu"] {
        project.build_and_run(&format!("c++ {GLIBC} {choice} runtime.cpp")).code(42).stdout(CXX_OUTPUT);
        project.llvm("llvm-readelf", "-d a.elf").ok().stdout("[...]libstdc++.so.6[...]");
    }
    assert_eq!(project.components(), [""; 0]);
}
