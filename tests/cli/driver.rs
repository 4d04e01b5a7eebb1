//! `cc` is clang to its user.

mod gnu_habits;
mod instrumented;
mod keys;

use crate::support::*;

#[test]
fn questions_get_clangs_answers_and_build_nothing() {
    let project = Project::with_empty_store();
    for question in ["--version", "-dumpversion", "-print-resource-dir", &format!("{M4F} -print-target-triple")] {
        assert_eq!(project.kiln(&format!("cc {question}")).ok().stdout, project.llvm("clang", question).stdout);
    }
    assert!(!project.home.join("v1/sources").exists());
}

#[test]
fn rejected_flags_give_clangs_message_before_any_download() {
    let project = Project::with_empty_store();
    for (flags, message) in [
        (
            "--target=arm-none-eabi -mcpu=cortex-m99",
            "clang: error: unsupported argument 'cortex-m99' to option '-mcpu='\n",
        ),
        ("--target=riscv32-unknown-elf -march=rv32q9", "clang: error: invalid arch name 'rv32q9'[..]\n"),
        (&format!("{M4F} --no-such-option"), "clang: error: unknown argument: '--no-such-option'\n"),
        (&format!("{M4F} missing.c"), "clang: error: no such file or directory: 'missing.c'\n"),
        (&format!("{M4F} -std=c77"), "error: invalid value 'c77' in '-std=c77'\n[...]"),
    ] {
        project.kiln(&format!("cc {flags} runtime.c")).code(1).stderr(message);
    }
    assert!(!project.home.join("v1/sources").exists());
}

#[test]
fn unsupported_requests_name_the_next_step() {
    let project = Project::with_empty_store();
    for (args, message) in [
        ("", "error: the command names no target\nhint: add one, such as [..]\n"),
        ("--target=wasm32", "error: there is no runtime for the target `wasm32`\nhint: the targets are [..]\n"),
        (
            "--target=arm-none-eabi -mcpu=strongarm",
            "error: there is no runtime for [...]hint: the oldest architecture is `-march=armv4t`\n",
        ),
        ("--kiln-opt=fast", "error: `--kiln-opt=fast` has an unknown value\nhint: the values are `size` and `speed`\n"),
    ] {
        project.kiln(&format!("cc {args} runtime.c")).code(2).stderr(message);
    }
}

#[test]
fn a_missing_tool_is_named_before_any_download() {
    let project = Project::with_empty_store().env("PATH", "/nonexistent");
    let message = "error: `meson` is not on the PATH\nhint: install it with `[..] meson[..]`\n";
    project.kiln(&format!("cc {M4F} runtime.c")).code(1).stderr(message);
    project
        .kiln("doctor")
        .code(1)
        .stdout("ok [..]clang [...]problem  meson [...]")
        .stderr(&format!("[...]{message}[...]"));
    Project::new().kiln(&format!("doctor -- {RV32}")).ok().stderr("");
}

/// The real LLVM behind a wrapper that gives another version number, and without a linker.
#[test]
fn a_named_llvm_is_used_as_it_is() {
    let with_version = |version: &str| {
        let project = Project::with_empty_store();
        let wrapper = format!(
            "#!/bin/sh\n[ \"$1\" = --version ] || exec {LLVM}/clang \"$@\"\n{LLVM}/clang --version | sed 's/version [0-9.]*/version {version}/'\n"
        );
        project.write("llvm/clang", wrapper).exec("chmod", "+x llvm/clang").ok();
        std::os::unix::fs::symlink(format!("{LLVM}/llvm-ar"), project.path("llvm/llvm-ar")).unwrap();
        let folder = project.path("llvm");
        project.env("CROSSKILN_LLVM", folder.to_str().unwrap())
    };
    let unpinned = with_version("16.0.6").kiln(&format!("cc {M4F} runtime.c")).code(2);
    unpinned.stderr("error: there is no pinned source of LLVM's runtimes for clang 16.0.6\n[...]install it with `[..]lld[..]`[...]hint: name a source in a manifest, under `[sources.llvm]`[..]\n");

    let project = with_version("22.0.3");
    project.kiln("doctor").code(1).stdout("[...]ok [..] LLVM source [..] pinned at 22.1.8\n[...]");
    project
        .kiln(&format!("cc {M4F} runtime.c"))
        .code(1)
        .stderr("error: `ld.lld` is missing from `[..]/llvm`\nhint: [..]lld[..]22[..]`\n");
}

#[test]
fn spellings_and_harmless_options_share_one_runtime() {
    let project = Project::new();
    let expected = project.library_folder(M4F);
    for flags in [
        &format!("{M4F} -O0"),
        &format!("{M4F} -O2 -g -Wall -DX=1 -ffunction-sections -mtune=generic -ffast-math -fno-exceptions"),
        "--target=thumbv7em-none-eabihf",
        "-target armv7em-none-eabi -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard -fno-short-enums",
    ] {
        assert_eq!(project.library_folder(flags), expected, "{flags}");
    }
}

#[test]
fn options_in_response_and_config_files_count() {
    let project = Project::new();
    project.write("flags.rsp", "\u{feff}--target=arm-none-eabi\r\n\r\n@more.rsp \"-DTEXT=\\\"a b\\\"\"\r\n");
    project
        .write("more.rsp", "-mcpu=cortex-m4 --kiln-opt=size --config=./float.cfg")
        .write("float.cfg", "# ABI\n-mfloat-abi=hard\n");
    project.write("a.c", "#include <stdio.h>\nint main(void) { puts(TEXT); return __ARM_PCS_VFP + 41; }\n");
    project.build_and_run("cc @flags.rsp a.c").code(42).stdout("a b\n");
}

#[test]
fn preprocessing_dependencies_and_stdin_work() {
    let project = Project::new();
    project.kiln_with_input(&format!("cc {M4F} -E -P -"), "#include <errno.h>\nERANGE\n").ok().stdout("[...]\n34\n");
    project
        .kiln(&format!("cc {M4F} -M runtime.c"))
        .ok()
        .stdout("runtime.o: runtime.c [...]/include/setjmp.h[...]")
        .says("");
    project.kiln_with_input(&format!("cc {M4F} -Werror -x c - -o a.elf"), RETURNS_42).ok().says("");
    project.kiln("run a.elf").code(42);
    project
        .kiln_with_input(&format!("cc {M4F} -c -x c -"), "int x = ;")
        .code(1)
        .says("<stdin>:1:9: error: expected expression[...]");
}

#[test]
fn linker_options_pass_through() {
    let project = Project::new();
    project.write("main.c", "int answer;\nint main(void) { return answer; }\n");
    project
        .write("unused.c", "extern int answer;\n__attribute__((constructor)) static void set(void) { answer = 42; }\n");
    project.kiln(&format!("cc {M4F} -c unused.c")).ok();
    project.llvm("llvm-ar", "rc lib.a unused.o").ok();
    project.build_and_run(&format!("cc {M4F} main.c lib.a")).code(0);
    let whole = "-Wl,--whole-archive,lib.a -Wl,-rpath-link,. -Wl,--no-whole-archive -Wl,--gc-sections";
    project.build_and_run(&format!("cc {M4F} main.c {whole}")).code(42);
    project.build_and_run(&format!("cc {M4F} main.c -Wl,--whole-archive,lib.a")).code(42);
}

#[test]
fn firmware_with_its_own_script_gets_nothing_of_ours() {
    let project = Project::new();
    project.write("firmware.ld", "ENTRY(reset)\nSECTIONS { .text 0x08000000 : { KEEP(*(.vectors)) *(.text*) } }\n");
    project.write(
        "firmware.c",
        "#include <string.h>\nvolatile long long n = 7; const char *volatile s = \"x\";\n\
         void reset(void) { n /= strlen(s); }\n\
         __attribute__((section(\".vectors\"))) void (*const vectors[])(void) = {0, reset};\n",
    );
    project.kiln(&format!("cc {M4F} firmware.c -nostartfiles -T firmware.ld -o firmware.elf")).ok().says("");
    project.llvm("llvm-nm", "firmware.elf").ok().stdout("[...] __aeabi_ldivmod\n[...] strlen\n08000000 [..] vectors\n");
    project.llvm("llvm-objcopy", "-O binary firmware.elf firmware.bin").ok();
    assert!(project.read("firmware.bin").len() < 4096);
    let image = String::from_utf8_lossy(&project.read("firmware.elf")).into_owned();
    assert!(!image.contains("crosskiln") && !image.contains("semihost") && !image.contains("_start"));

    let bare = project.kiln(&format!("cc {M4F} firmware.c -nostdlib -T firmware.ld"));
    bare.code(1).says("[...]undefined symbol: strlen[...]");
}

#[test]
fn a_partial_link_adds_nothing_in_any_spelling() {
    let project = Project::new();
    project.write(
        "a.c",
        "#include <string.h>\nconst char *volatile text = \"ab\";\nint two(void) { return strlen(text); }\n",
    );
    project
        .write("b.c", "int two(void);\nint main(void) { return 21 * two(); }\n")
        .write("partial.rsp", "--relocatable\r\n");
    for flags in [M4F, MUSL] {
        project.kiln(&format!("cc {flags} -c a.c b.c")).ok();
        for spelling in ["-r", "-Wl,-r", "-Xlinker -relocatable", "--for-linker=-r", "-Wl,@partial.rsp"] {
            project.kiln(&format!("cc {flags} {spelling} a.o b.o -o both.o")).ok().says("");
            project.llvm("llvm-nm", "-g both.o").ok().stdout("[..] T main\n[..] U strlen\n[..] D text\n[..] T two\n");
        }
        project.build_and_run(&format!("cc {flags} both.o")).code(42);
    }
}

#[test]
fn a_layout_is_the_users_however_it_is_spelt() {
    let project = Project::new();
    project.write("a.c", "void _start(void) {}\n").kiln(&format!("cc {M4F} -c a.c")).ok();
    project.write("layout.txt", "SECTIONS { .text 0x8000 : { *(.text*) } }").write("linker.rsp", "-script layout.txt");
    for spelling in
        ["-Ttext=0x8000", "-Ttext 0x8000", "-Wl,-Ttext,0x8000", "layout.txt", "-Wl,@linker.rsp", "-L. -l:layout.txt"]
    {
        project.kiln(&format!("cc {M4F} -nostartfiles a.o {spelling} -o a.elf")).ok().says("");
        project.llvm("llvm-nm", "-g a.elf").ok().stdout("00008000 T _start\n");
    }
    // A script that only defines symbols leaves the board to us.
    project
        .write("rom.ld", "answer = 42;")
        .write("b.c", "extern char answer[];\nint main(void) { return (int)answer; }\n");
    project.build_and_run(&format!("cc {M4F} b.c rom.ld")).code(42);
}

#[test]
fn questions_name_the_targets_tools_and_files() {
    let project = Project::new();
    let ask =
        |flags: &str, question: &str| project.kiln(&format!("cc {flags} {question}")).ok().stdout.trim_end().to_owned();
    for flags in [RV32, MUSL, GLIBC] {
        for (name, tool) in [("ld", "ld.lld"), ("ar", "llvm-ar"), ("objcopy", "llvm-objcopy"), ("strip", "llvm-strip")]
        {
            assert_eq!(ask(flags, &format!("-print-prog-name={name}")), format!("{LLVM}/{tool}"));
        }
        assert_matches(&ask(flags, "--print-prog-name as"), "[..]-as");
        let folders = ask(flags, "-print-search-dirs");
        let folders: Vec<&str> = folders.split_once("libraries: =").unwrap().1.split(':').collect();
        assert!(
            !folders.iter().any(|folder| ["/lib", "/usr/lib"].contains(folder) || folder.contains("x86_64")),
            "{folders:?}"
        );
        for name in ["libc.a", "libclang_rt.builtins.a"] {
            let file = ask(flags, &format!("-print-file-name={name}"));
            assert!(folders.iter().any(|folder| file == format!("{folder}/{name}")), "{file} {folders:?}");
        }
        assert_eq!(ask(flags, "-print-file-name=libz.so"), "libz.so");
        assert!(ask(flags, "-print-file-name=libc.a").starts_with(&ask(flags, "-print-sysroot")));
    }
    assert_eq!(ask(&format!("{M4F} -fuse-ld=bfd"), "-print-prog-name=ld"), "/usr/bin/arm-none-eabi-ld.bfd");
    assert_eq!(ask("--target=aarch64", "-dumpmachine"), "aarch64-unknown-none-elf");
}

#[test]
fn a_links_name_implies_its_target() {
    let project = Project::new();
    for name in ["aarch64-none-elf-cc", "aarch64-none-elf-c++"] {
        std::os::unix::fs::symlink(BINARY, project.path(name)).unwrap();
    }
    project.exec(project.path("aarch64-none-elf-cc"), "runtime.c -o c.elf").ok();
    project.exec(project.path("aarch64-none-elf-c++"), "runtime.cpp -o cxx.elf").ok();
    project.kiln("run c.elf").code(42).stdout(C_OUTPUT);
    project.kiln("run cxx.elf").code(42).stdout(CXX_OUTPUT);
}

/// A project whose `tool` runs `failure` in place of its work, the first time that its arguments match `pattern`.
fn with_failing_tool(tool: &str, pattern: &str, failure: &str) -> Project {
    let project = Project::with_empty_store();
    let (bin, armed) = (project.path("llvm"), project.path("armed"));
    project.exec("sh", &format!("-c 'mkdir llvm; ln -s {LLVM}/* llvm; rm llvm/{tool}'")).ok();
    let fail_once = format!("case $* in {pattern}) rm '{}' 2>/dev/null && {{ {failure}; }} esac", armed.display());
    project.write(&format!("llvm/{tool}"), format!("#!/bin/sh\n{fail_once}\nexec {LLVM}/{tool} \"$@\"\n"));
    project.exec("chmod", &format!("+x llvm/{tool}")).ok();
    project.write("armed", "").write("a.c", "void _start(void) {}\n");
    project.env("CROSSKILN_LLVM", &bin.display().to_string())
}

#[test]
fn nothing_is_concluded_from_a_tool_that_gave_no_answer() {
    const KILLED: &str = "kill -KILL $$";
    let own_runtime = format!("cc {M4F} --sysroot=. -nostdlib a.c");
    let without_fpu = "cc --target=arm-none-eabi -mcpu=cortex-m4 --sysroot=. -nostdlib a.o";
    for (tool, pattern, failure, args) in [
        ("clang", "*probe.cpp*", KILLED, own_runtime.as_str()),
        ("clang", "*probe.cpp*", "exit 0", &own_runtime),
        ("clang", "*-mfloat-abi=hard*probe.cpp*", "exit 127", without_fpu),
        ("llvm-dis", "*", "echo 'LLVM ERROR: out of memory' >&2; exit 1", "verify a.bc"),
    ] {
        let project = with_failing_tool(tool, pattern, failure);
        project.llvm("clang", &format!("{M4F} -c a.c")).ok();
        project.llvm("clang", &format!("{M4F} -c -emit-llvm a.c")).ok();
        project.kiln(args).code(1).says("error: `[..]` gave no answer: [...]");
        project.kiln(args).ok();
    }
}

#[test]
fn a_killed_clang_gives_cc_its_status() {
    let project = with_failing_tool("clang", "*-Wl,-t*", "kill -KILL $$");
    project.kiln(&format!("cc {M4F} --sysroot=. -nostdlib a.c")).code(137).says("");
}

#[test]
fn a_triple_for_linux_counts_in_a_config_file_and_in_a_variant() {
    let project = Project::new();
    project.write("crosskiln.toml", variant("musl", MUSL)).write("musl.cfg", MUSL);
    for target in [MUSL, "--config=./musl.cfg", "--kiln-variant=musl"] {
        project.kiln(&format!("cc {target} --specs=nosys.specs -c runtime.c")).code(2).says("error: [..]specs[...]");
    }
}
