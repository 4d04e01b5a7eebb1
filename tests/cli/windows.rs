//! Windows as a target. Programs run under Wine.

use crate::support::*;

const ARM64: &str = "--target=aarch64-windows-gnu";
const EXPORT: &str = "--out 'my kit' -- --target=x86_64-windows-gnu";

/// With the programs of `tests/programs/windows`.
fn project() -> Project {
    let project = Project::new();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/windows")).unwrap() {
        let file = file.unwrap();
        project.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    project.write("42.c", RETURNS_42);
    project
}

fn shell(project: &Project, script: &str) -> Outcome {
    project.write("script.sh", script).exec("sh", "-e script.sh")
}

fn link_with_dll(project: &Project, flags: &str) {
    project.kiln(&format!("c++ {flags} -shared library.cpp -o library.dll -Wl,--out-implib,liblibrary.dll.a")).ok();
    project.kiln(&format!("c++ {flags} caller.cpp -L. -llibrary -o caller")).ok();
}

#[test]
fn c_runs_with_threads_and_links_to_the_same_bytes() {
    let project = project();
    for flags in ["-O2 -flto -Wl,--gc-sections", "-static -pthread -lm"] {
        project.kiln(&format!("cc {WINDOWS} {flags} system.c -lws2_32")).ok();
        project.kiln("run a.exe").code(42).stdout("done\r\n");
    }
    let first = project.read("a.exe");
    std::thread::sleep(std::time::Duration::from_secs(1));
    project.kiln("cc --target=x86_64-w64-mingw32 -static -pthread -lm system.c -lws2_32").ok().stderr("");
    assert!(first == project.read("a.exe"));
}

#[test]
fn each_form_of_printf_and_scanf_converts_a_long_double_or_ends_the_program() {
    let project = project();
    project.kiln(&format!("cc {WINDOWS} -w long_double.c")).ok();
    project.kiln("run a.exe").code(42).stdout("1.5 2.5 3.5\r\n");
    project.kiln("run a.exe 'a 1'").code(3).says("error: a `long double` cannot be converted by a `scanf_s` [...]");
}

#[test]
fn a_program_and_its_dll_share_exceptions_streams_and_error_codes() {
    let project = project();
    link_with_dll(&project, WINDOWS);
    project.kiln("run caller").code(42).stdout("no\r\n");
    project.kiln(&format!("c++ {WINDOWS} runtime.cpp")).ok();
    assert_eq!(project.kiln("run a.exe").code(42).stdout.replace('\r', ""), CXX_OUTPUT);

    project.kiln(&format!("verify caller.exe library.dll -- {WINDOWS}")).ok().stdout("left to Windows: [...]fits\n");
    project
        .kiln("verify caller.exe")
        .code(1)
        .says("error: `caller.exe` needs `library.dll`, which Windows will not have[...]");
    project.write("apart/library.dll", project.read("library.dll"));
    project.kiln(&format!("cc {WINDOWS} -shared 42.c -o library.dll")).ok();
    project
        .kiln("verify caller.exe library.dll")
        .code(1)
        .says("error: `caller.exe` needs what `library.dll` lacks\n[...]`missing()`[...]");
    std::fs::remove_file(project.path("library.dll")).unwrap();
    project.kiln("run caller.exe").code(53).says("[...]Library library.dll[...]not found[...]");
    project.kiln("run --library-path apart caller.exe").code(42);
    project.kiln("run apart/library.dll").code(2).says("error: `apart/library.dll` is a DLL\n[...]");
}

#[test]
fn a_window_has_its_resources_and_wide_arguments() {
    let project = project().env("LC_ALL", "C");
    project.kiln(&format!("cc {WINDOWS} -municode -mwindows window.c window.rc")).ok();
    project.kiln("run a.exe é").code(42);
    project.llvm("llvm-readobj", "--file-headers a.exe").stdout("[...]IMAGE_SUBSYSTEM_WINDOWS_GUI[...]");

    // As editors on Windows save it.
    let script = project.text("window.rc").replace('\n', "\r\n");
    let utf16 = Vec::from_iter(format!("\u{feff}{script}").encode_utf16().flat_map(u16::to_le_bytes));
    let latin = Vec::from_iter(script.chars().map(|letter| letter as u8));
    project
        .write("unstated.rc", &latin)
        .kiln(&format!("cc {WINDOWS} -c unstated.rc"))
        .code(2)
        .says("[...]code_page[...]");
    for saved in
        [format!("\u{feff}{script}").into_bytes(), utf16, [b"#pragma code_page(1252)\r\n", &latin[..]].concat()]
    {
        project.write("sub/Saved.RC", saved).kiln(&format!("cc {WINDOWS} -I . -c sub/Saved.RC")).ok();
        project.kiln(&format!("cc {WINDOWS} -municode -mwindows window.c Saved.o")).ok();
        project.kiln("run a.exe é").code(42);
    }
    project.write("macro.rc", "STRINGTABLE { 7 TEXT }\n");
    project.kiln(&format!("cc {WINDOWS} -municode -mwindows window.c macro.rc -D 'TEXT=\"grüß\"'")).ok();
    project.kiln("run a.exe é").code(42);
    project.write("bad.rc", "1 ICON \"gone.ico\"\n");
    project.kiln(&format!("cc {WINDOWS} 42.c bad.rc")).code(1).says("[...]gone.ico[...]");
    project
        .kiln(&format!("cc {MUSL} 42.c window.rc"))
        .code(2)
        .says("error: `window.rc` holds resources, which only Windows has\n[...]");
}

#[test]
fn an_import_library_is_made_however_a_link_names_it() {
    let project = project();
    let calls = "#include <windows.h>\nint main(void) { return timeBeginPeriod(1) + 42; }\n";
    project.write("named.c", calls).write("pragma.c", format!("#pragma comment(lib, \"winmm\")\n{calls}"));
    project.write("libraries.rsp", "-lwinmm\n");
    for args in ["named.c -l:libwinmm.a", "named.c -Wl,@libraries.rsp", "-fms-extensions pragma.c"] {
        project.kiln(&format!("cc {WINDOWS} {args}")).ok();
        project.kiln("run a.exe").code(42);
    }
    project.write("bare.c", "void ExitProcess(unsigned);\nvoid start(void) { ExitProcess(42); }\n");
    project.kiln(&format!("cc {WINDOWS} -nostdlib bare.c -e start -lkernel32")).ok();
    project.kiln("run a.exe").code(42);
    let folder = project.library_folder(WINDOWS);
    assert!(folder.join("libkernel32.a").exists() && !folder.join("libwinmm.a").exists());
    project.kiln(&format!("cc {WINDOWS} -print-file-name=libwinmm.a")).ok().stdout("/[...]/lib/libwinmm.a\n");
    project.kiln(&format!("cc {WINDOWS} 42.c -lnothing")).code(1).says("[...]unable to find library -lnothing\n[...]");
}

#[test]
fn wine_has_the_random_numbers_that_rust_and_go_import() {
    let project = project();
    project.write("random.def", "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng\n");
    project.llvm("llvm-dlltool", "-m i386:x86-64 -d random.def -l librandom.a").ok();
    let source = "int ProcessPrng(void *, unsigned long long);\n\
        int main(void) { long long n = 0; return ProcessPrng(&n, 8) == 1 && n ? 42 : 1; }\n";
    project.write("random.c", source).kiln(&format!("cc {WINDOWS} random.c librandom.a")).ok();
    project.kiln("run a.exe").code(42);
}

#[test]
fn a_crash_and_a_hang_are_failures() {
    let project = project();
    project
        .write("crash.c", "int main(void) { return *(volatile int *)0; }\n")
        .write("hang.c", "int main(void) { for (;;); }\n");
    project.kiln(&format!("cc {WINDOWS} crash.c")).ok();
    project.kiln("run a.exe").code(5).says("wine: Unhandled page fault[...]");
    project.kiln(&format!("cc {WINDOWS} hang.c")).ok();
    project.kiln("run --timeout 0.5 a.exe").code(124);
    project.kiln("run --cpu max a.exe").code(2).says("[...]hint: leave out `--cpu`\n");
}

#[test]
fn aarch64_links_and_files_for_another_machine_or_system_are_refused() {
    let project = project();
    project.kiln(&format!("cc {ARM64} system.c -lws2_32 -o arm.exe")).ok();
    project.kiln(&format!("verify arm.exe -- {ARM64}")).ok().stdout("[...]fits\n");
    project.kiln("verify arm.exe").ok().stdout("arm.exe: program for Windows on AArch64[...]");
    project
        .kiln(&format!("verify arm.exe -- {WINDOWS}"))
        .code(1)
        .says("[...]it is for AArch64, and the target is x86-64[...]");
    project
        .kiln(&format!("verify arm.exe -- {MUSL}"))
        .code(1)
        .says("[...]it is for Windows, and the target is not[...]");
    project.kiln("run arm.exe").code(1).says("error: `arm.exe` is for Windows on AArch64, and Wine runs only[...]");

    project.kiln(&format!("cc {MUSL} -c 42.c -o elf.o")).ok();
    project
        .kiln(&format!("cc {ARM64} elf.o -o arm"))
        .code(1)
        .says("[...]it is an ELF file, and the target is for Windows[...]");
    assert!(!project.path("arm.exe").exists());
    project.write("lse.c", "int n;\nint main(void) { return __atomic_fetch_add(&n, 1, __ATOMIC_SEQ_CST); }\n");
    project.kiln(&format!("cc {ARM64} -march=armv8.1-a -c lse.c")).ok();
    project.kiln(&format!("cc {ARM64} lse.o")).code(1).says("[...]`main` has `ldaddal[...]");

    for triple in ["x86_64-windows-msvc", "x86_64-windows", "i686-windows-gnu"] {
        project
            .kiln(&format!("cc --target={triple} 42.c"))
            .code(2)
            .says("error: there is no runtime[...]`x86_64-windows-gnu`[...]");
    }
    project
        .kiln(&format!("cc {WINDOWS} -fsanitize=address 42.c"))
        .code(1)
        .says("error: crosskiln cannot supply the runtime[...]");
}

#[test]
#[ignore = "builds libc++ and every import library for AArch64"]
fn aarch64_has_cxx_and_passes_the_checks_of_a_toolchain() {
    let project = project();
    link_with_dll(&project, ARM64);
    project.kiln(&format!("verify caller.exe library.dll -- {ARM64}")).ok().stdout("[...]fits\n");
    project.write("crosskiln.toml", variant("arm64", ARM64)).kiln("build").ok();
}

#[test]
#[ignore = "builds two further runtimes"]
fn hardened_programs_run() {
    let project = project();
    project.kiln(&format!("cc {WINDOWS} -O2 -fstack-protector-all -D_FORTIFY_SOURCE=2 system.c -lws2_32")).ok();
    project.kiln("run a.exe").code(42);
    assert!(!project.kiln(&format!("cc {WINDOWS} -mguard=cf system.c -lws2_32")).ok().stderr.contains("warning"));
    project.llvm("llvm-readobj", "--coff-load-config a.exe").stdout("[...]CF_INSTRUMENTED[...]");
    project.kiln("run a.exe").code(42);
}

#[test]
fn cmake_meson_and_make_build_dlls_and_resources_and_run_their_tests() {
    let project = project();
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(user C CXX RC)\nenable_testing()\n\
         add_library(library SHARED library.cpp)\nadd_executable(caller caller.cpp)\ntarget_link_libraries(caller library)\n\
         add_executable(window WIN32 window.c window.rc)\ntarget_link_options(window PRIVATE -municode)\n\
         add_test(NAME caller COMMAND caller)\nadd_test(by-name caller)\ninstall(TARGETS library)\n\
         set_tests_properties(caller by-name PROPERTIES PASS_REGULAR_EXPRESSION ^no)\n",
    );
    project.kiln(&format!("export cmake {EXPORT}")).ok();
    shell(
        &project,
        "cmake -GNinja -B a --toolchain \"$PWD/my kit/toolchain.cmake\"; ninja -C a install; ctest --test-dir a",
    )
    .ok()
    .stdout("[...]0 tests failed out of 2[...]");
    project.kiln("run a/window.exe é").code(42);

    project.write(
        "meson.build",
        "project('user', 'c')\nresources = import('windows').compile_resources('window.rc')\n\
         executable('window', 'window.c', resources, win_subsystem: 'windows', link_args: '-municode')\n\
         sockets = meson.get_compiler('c').find_library('ws2_32')\n\
         test('system', executable('system', 'system.c', dependencies: [sockets, dependency('threads')]), should_fail: true)\n",
    );
    project.kiln(&format!("export meson {EXPORT}")).ok();
    shell(&project, "meson setup b --cross-file 'my kit/cross.ini'; meson test -C b -v; ninja -C b")
        .ok()
        .stdout("[...]done[...]");
    project.kiln("run b/window.exe é").code(42);

    // The DLL that CMake installed is found unasked, and the export's tools need no store.
    project.kiln(&format!("export env {EXPORT}")).ok();
    let script = ". 'my kit/env.sh'; export CROSSKILN_HOME=$PWD/empty CROSSKILN_OFFLINE=on\n\
        $WINDRES window.rc resources.o; $CC -municode -mwindows window.c resources.o -o window";
    shell(&project, script).ok();
    project.kiln("run window.exe é").code(42);
    shell(&project, ". 'my kit/env.sh'; $CXX caller.cpp -llibrary -o caller; echo $CONFIGURE_FLAGS")
        .ok()
        .stdout("--host=x86_64-w64-mingw32\n");
    project.kiln("run caller.exe").code(42);
    shell(&project, ". 'my kit/env.sh'; $EMULATOR caller.exe").code(42);

    project.kiln(&format!("export cargo {EXPORT}")).ok();
    assert!(project.text("my kit/config.toml").contains("target = \"x86_64-pc-windows-gnullvm\""));
}

#[test]
fn a_manifests_own_library_is_a_dll_beside_its_program() {
    let project = project();
    let products = "[[library]]\nname = 'own'\nsources = ['library.cpp']\nshared = true\nstatic = false\n\
        [[program]]\nname = 'caller'\nsources = ['caller.cpp']\nlink = ['own']\n";
    project.write("crosskiln.toml", variant("win", WINDOWS) + products).kiln("build --out tree").ok();
    project.kiln("run tree/sysroots/win/bin/caller.exe").code(42);
    project.kiln("verify tree/sysroots/win/bin/caller.exe").code(1).says("[...]needs `libown.dll`[...]");
    project.llvm("clang++", "--config=tree/bin/win.cfg caller.cpp -lown").ok();
    project.kiln("run --library-path tree/sysroots/win/bin a.exe").code(42);
}

#[test]
fn a_toolchain_has_a_variant_for_stock_clang_and_tests_it() {
    let project = project();
    project.write("crosskiln.toml", variant("win", WINDOWS)).kiln("build --out tree").ok();
    project.llvm("clang", "--config=tree/bin/win.cfg system.c -lws2_32").ok();
    project.kiln("run a.exe").code(42);
    project.llvm("clang++", "--config=tree/bin/win.cfg runtime.cpp").ok();
    project.kiln("run a.exe").code(42);
    project.kiln("test --suite smoke").ok();
}
