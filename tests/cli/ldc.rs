//! D, with the real LDC 1.30 and 1.42. The NDK and the prebuilt packages are stand-ins.

use crate::stand_ins::{ABIS, TOOLCHAIN, ldc_package, with_ndk};
use crate::support::*;

pub const OLD: &str = "/usr/bin/ldc2";
/// `./x test` installs it there.
pub const NEW: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/../ldc-1.42/bin/ldc2");
pub const ARMV7: &str = "--target=armv7-linux-gnueabihf -mfpu=vfpv3-d16";
const ANDROID: &str = "--target=armv7a-linux-androideabi21";
const D_OUTPUT: &str = "threads [7, 8, 9, 10] 7\nunwound\ncaught\nfiber 10.50\n";
const BETTER_C: &str = "import core.stdc.stdio;\nextern(C) int main() { printf(\"%.1f\\n\", 1.5); return 42; }\n";
const EXTENSION: &str = "extern(C) int rt_init();\nextern(C) int PyInit_ext() { return rt_init(); }\n";

/// As Python-for-Android leaves it, for another target.
fn in_a_recipe(project: Project) -> Project {
    (project.env("CC", &format!("{LLVM}/clang -target i686-linux-android21 -march=i686")))
        .env("CFLAGS", "-I/usr/include")
        .env("LDFLAGS", "-L/usr/lib")
        .env("LIBRARY_PATH", "/usr/lib/x86_64-linux-gnu")
}

fn runs_d(flags: &str, triple: &str) {
    let project = in_a_recipe(Project::new());
    project.write("a.d", include_str!("../programs/runtime.d"));
    project.kiln(&format!("export ldc --out \"Jo's d\" -- {flags}")).ok().stdout("Jo's d/ldc2.conf\n");
    let mut project = project.env("CROSSKILN_OFFLINE", "on");
    let (empty, store) = (project.path("empty"), project.home.clone());
    project.home = empty;
    project.exec(OLD, &format!("\"-conf=Jo's d/ldc2.conf\" -mtriple={triple} a.d")).ok().says("");
    project.home = store;
    project.kiln("run --timeout 60 a").code(42).stdout(D_OUTPUT);
    project.kiln(&format!("verify a.o -- {flags}")).ok();
}

#[test]
fn threads_thread_locals_the_collector_and_exceptions_run_on_aarch64() {
    runs_d(GLIBC, "aarch64-linux-gnu");
}

#[test]
#[ignore = "builds D's runtime for a second target"]
fn they_run_on_armv7() {
    runs_d(ARMV7, "armv7a-unknown-linux-gnueabihf");
}

#[test]
#[ignore = "slow sweep"]
fn they_run_with_musl() {
    runs_d("--target=x86_64-linux-musl", "amd64-linux-musl");
}

#[test]
fn better_c_needs_no_runtime_with_either_ldc() {
    let project = in_a_recipe(Project::new());
    project.write("a.d", BETTER_C);
    project
        .kiln(&format!("export ldc --ldc {NEW} --out x -- {GLIBC}"))
        .code(1)
        .says("error: cannot fetch `ldc-1.42.0-src.tar.gz`\n[...]`--runtime none`[...]");
    for ldc in [OLD, NEW] {
        for (flags, triple) in [(GLIBC, "aarch64-linux-gnu"), (MUSL, "aarch64-linux-musl")] {
            project.kiln(&format!("export ldc --ldc {ldc} --runtime none --out x -- {flags}")).ok();
            project.exec(ldc, &format!("-conf=x/ldc2.conf -mtriple={triple} -betterC a.d")).ok().says("");
            project.kiln("run a").code(42).stdout("1.5\n");
        }
        project.write(
            "firmware.d",
            "extern(C) int main() { __gshared float half = 0.5; return cast(int) (84 * half); }\n",
        );
        project.kiln(&format!("export ldc --ldc {ldc} --out x -- {M4F}")).ok();
        project.exec(ldc, "-conf=x/ldc2.conf -mtriple=arm-none-eabi firmware.d").ok().says("");
        project.kiln("run firmware").code(42);
    }
    // The host's target works as before.
    project.kiln(&format!("export ldc --ldc {OLD} --out x -- {M4F}")).ok();
    project.write("host.d", "int main() { return 42; }\n");
    project.command(OLD, "-conf=x/ldc2.conf host.d").env_remove("CC").output().map(Outcome::from).unwrap().ok();
    project.exec("./host", "").code(42);
}

#[test]
fn doctor_and_verify_explain_the_python_for_android_case_and_our_set_up_mends_it() {
    let project = with_ndk(&ABIS[..1]);
    ldc_package(
        &project,
        OLD,
        "ldc2-1.30.0-android-armv7a",
        &[("lib", "armv7a-linux-androideabi"), ("lib-i686", "i686-linux-android")],
    );
    let clang = project.path(&format!("{TOOLCHAIN}/bin/clang")).display().to_string();
    let runtime = project.path("ldc2-1.30.0-android-armv7a/lib").display().to_string();
    let by_hand = |name: &str, more: &str| {
        let switches = format!(
            "\"-defaultlib=phobos2-ldc,druntime-ldc\", \"-link-defaultlib-shared=false\", \"-gcc={clang}\", {more}"
        );
        let section = format!("\"{name}\": {{\n switches = [{switches}];\n lib-dirs = [\"{runtime}\"];\n}};\n");
        project.write("ldc2.conf", std::fs::read_to_string("/etc/ldc2.conf").unwrap() + &section);
    };
    let doctor = || project.kiln(&format!("doctor -- {ANDROID}"));
    let verify = || project.kiln(&format!("verify ext.so -- {ANDROID}"));
    let build = || project.exec(OLD, "-mtriple=armv7a-linux-androideabi21 -shared ext.d -of=ext.so").ok();
    project.write("ext.d", EXTENSION);

    by_hand("armv7a-.*-linux-androideabi", "");
    doctor().code(1).stderr("error: the section `armv7a-.*-linux-androideabi` at [..] never matches\n[...]`/usr/lib` is a folder of the host\n[...]");
    by_hand("armv7a-.*-linux-android", "");
    doctor().code(1).stderr("error: LDC's linker driver does not suit [..]\n  it is `-gcc=[..]/bin/clang`[..]\n  [..]it is for x86-64, and the target is 32-bit Arm\n[...]");
    by_hand(
        "armv7a-.*-linux-android",
        &format!("\"-Xcc={ANDROID}\", \"-Xcc=-nostdlib\", \"-linker=lld\", \"-platformlib=\""),
    );
    build();
    verify().code(1).stderr(
        "[...]error: `ext.so` will not load, since nothing defines `_tlsstart` and `_tlsend`\n  [..]D's `main`[...]",
    );
    project.kiln("verify ext.so").code(1).stderr("[...]`_tlsstart`[...]");

    project.kiln(&format!("ldc add --package ldc2-1.30.0-android-armv7a.tar.xz -- {ANDROID}")).ok();
    build().says("");
    verify().ok().says("");
    // Debian's LDC has no changed LLVM.
    doctor()
        .ok()
        .stderr("warning: with this LDC 1.30.0, code that has a thread-local will not load at API level 21\n[...]");
    let symbols = project.llvm("llvm-nm", "-Dn --defined-only ext.so").ok();
    symbols.stdout("[...]_tlsstart\n[...]_tlsend\n[...]");
    assert!(!project.llvm("llvm-readelf", "-p .comment ext.so").ok().stdout.contains("LLD"));
    assert!(!project.path("crosskiln/armv7a-unknown-linux-android21/druntime/libdruntime-ldc-shared.so").exists());
}

#[test]
fn a_stated_checksum_holds_for_the_pinned_source_too() {
    let server = Server::of_folder(Project::new().path("nothing"));
    let project = Project::new().env("CROSSKILN_ORIGINS", &server.url);
    let export = format!("export ldc --ldc {OLD} --sha256 {} --out x -- {GLIBC}", "0".repeat(64));
    project.kiln(&export).code(1).says("error: cannot fetch [...]");
}

#[test]
fn the_object_with_main_is_linked_first() {
    let project = with_ndk(&ABIS[..1]);
    project
        .write("other.c", "int other = 1;\n")
        .write("main.c", "int first = 1;\nint _Dmain(void) { return first; }\n");
    project.kiln(&format!("cc {ANDROID} -fPIC -c other.c main.c")).ok();
    project.kiln(&format!("cc {ANDROID} -shared other.o main.o -o a.so")).ok();
    project.llvm("llvm-nm", "-n a.so").ok().stdout("[...] first\n[..] other\n[...]");
}

#[test]
fn the_version_of_ldc_must_suit_the_level_on_each_abi() {
    let project = with_ndk(&ABIS).env("DC", NEW);
    ldc_package(&project, NEW, "ldc2-1.42.0-android-armv7a", &[("lib", ABIS[0][0]), ("lib-android-i686", ABIS[2][0])]);
    ldc_package(
        &project,
        NEW,
        "ldc2-1.42.0-android-aarch64",
        &[("lib", ABIS[1][0]), ("lib-android-x86_64", ABIS[3][0])],
    );
    project.exec("sh", "-c 'sha256sum ldc2-*.tar.xz > ldc2-1.42.0.sha256sums.txt'").ok();
    let server = Server::of_folder(project.path(""));
    let mut project = project.env("CROSSKILN_ORIGINS", &server.url).env("DFLAGS", "-conf=x/ldc2.conf");
    project.home = project.path("empty");
    project.write("ext.d", "int own;\nextern(C) int get() { return own; }\n");
    for [triple, ..] in ABIS {
        project.kiln(&format!("export ldc --out x -- --target={triple}30")).ok().says("");
        project
            .exec(NEW, &format!("-conf=x/ldc2.conf -mtriple={triple} -betterC -shared ext.d -of=ext.so"))
            .ok()
            .says("");
        project.kiln(&format!("verify ext.so -- --target={triple}30")).ok().says("");
        project.kiln(&format!("doctor -- --target={triple}30")).ok().says("");
    }
    let too_new = "error: LDC 1.42.0 is too new for API level 29\n[...]";
    project.kiln("export ldc --out x -- --target=aarch64-linux-android29").code(1).stderr(too_new);
    project.kiln("doctor -- --target=aarch64-linux-android29").code(1).stderr(&format!("[...]{too_new}"));
    let project = project.env("DC", "ldmd2").env("DFLAGS", "-mtriple=aarch64-linux-gnu -L-L/usr/lib");
    project.kiln("doctor -- --target=aarch64-linux-android30").code(1).stderr(
        "error: `DFLAGS` [..]\n  its `-mtriple` is [...]error: `DFLAGS` [..]\n  `/usr/lib` is [...]error: this LDC 1.30.0 is too old for API level 30\n[...]",
    );
}

#[test]
fn each_layout_of_package_is_unpacked_and_others_libraries_are_refused() {
    let project = Project::new();
    let apple = [
        ("lib-x86_64", "x86_64-apple-macos"),
        ("lib-arm64", "arm64-apple-macos"),
        ("lib-ios-arm64", "arm64-apple-ios"),
        ("lib-ios-x86_64", "x86_64-apple-ios-simulator"),
    ];
    let windows = [("lib32", "i686-windows-msvc"), ("lib64", "x86_64-windows-msvc")];
    ldc_package(&project, OLD, "ldc2-1.30.0-osx-universal", &apple);
    ldc_package(&project, OLD, "ldc2-1.30.0-windows-multilib", &windows);
    ldc_package(&project, OLD, "ldc2-1.30.0-linux-aarch64", &[("lib", "aarch64-linux-gnu")]);
    ldc_package(&project, NEW, "renamed", &[("lib", "aarch64-linux-gnu")]);
    project.exec("cmake", "-E tar cf windows.7z --format=7zip ldc2-1.30.0-windows-multilib").ok();
    let export = |package: &str, triple: &str| {
        project.kiln(&format!("export ldc --out x --package {package} -- --target={triple}"))
    };
    for (package, name, file, folders) in [
        ("ldc2-1.30.0-osx-universal.tar.xz", "ldc2-1.30.0-osx-universal", "libdruntime-ldc.a", &apple[..]),
        ("windows.7z", "ldc2-1.30.0-windows-multilib", "druntime-ldc.lib", &windows),
        (
            "ldc2-1.30.0-linux-aarch64",
            "ldc2-1.30.0-linux-aarch64",
            "libdruntime-ldc.a",
            &[("lib", "aarch64-linux-gnu")],
        ),
    ] {
        for (folder, triple) in folders {
            export(package, triple).ok();
            assert_eq!(
                project.read(&format!("x/druntime/{file}")),
                project.read(&format!("{name}/{folder}/{file}")),
                "{triple}"
            );
            let versioned = triple.replace("macos", "macosx11.0").replace("ios", "ios12.0");
            project
                .kiln(&format!("ldc explain --conf x/ldc2.conf {versioned}"))
                .ok()
                .stdout("[...]lib-dirs = [\"[..]/x/druntime\"]\n[...]");
        }
    }
    export("renamed.tar.xz", "aarch64-linux-gnu")
        .code(2)
        .says("error: `renamed` has the runtime of LDC 1.42.0, and the compiler is LDC 1.30.0\n[...]");
    export("windows.7z", "aarch64-windows-msvc")
        .code(2)
        .says("error: [..] has no D runtime for [..]\n  it has one for I386 [...]");
    export("windows.7z", "aarch64-linux-gnu").code(2).says("error: [..] is for windows, and the target is [...]");
    export("old.d", "aarch64-linux-gnu").code(2).says("error: cannot unpack `old.d`\n[...]");
    let server = Server::of_folder(project.path(""));
    let url = format!("{}/renamed.tar.xz", server.url);
    export(&url, "aarch64-linux-gnu")
        .code(1)
        .says("error: [..]sha256sums.txt: the server answered 404\nhint: state its checksum with `--sha256`\n");
    export(&format!("{url} --sha256 {}", "0".repeat(64)), "aarch64-linux-gnu")
        .code(1)
        .says("error: cannot fetch [..]\n  [..]wrong checksum[...]");
}

#[test]
fn add_and_remove_keep_the_users_bytes() {
    let project = Project::new();
    project.write("a.d", BETTER_C);
    let installed = std::fs::read_to_string("/etc/ldc2.conf").unwrap();
    let from_windows =
        [b"\xef\xbb\xbf", installed.replace('\n', "\r\n").as_bytes(), b"// caf\xe9, without an end"].concat();
    for original in [installed.as_bytes(), &from_windows] {
        project.write("real.conf", original).exec("ln", "-sf real.conf ldc2.conf").ok();
        let add = |flags: &str| project.kiln(&format!("ldc add --runtime none -- {flags}")).ok();
        add(GLIBC).stderr("[...]now has `aarch64-unknown-linux-gnu`[...]");
        add(MUSL);
        let with_both = project.read("real.conf");
        assert!(with_both.starts_with(original));
        add(GLIBC).stderr("[...]already has[...]");
        assert_eq!(project.read("real.conf"), with_both);
        project.kiln("ldc list").ok().stdout("added target [..]\n- [..]default [..]\n- [..]\naarch64-unknown-linux-gnu [..]\naarch64-unknown-linux-musl [..]\n");
        project.exec(OLD, "-mtriple=arm64-linux-gnu a.d").ok();
        project.kiln("run a").code(42);
        for triple in ["arm64-linux-gnu", "aarch64-linux-musl", "aarch64-linux-musl"] {
            project.kiln(&format!("ldc remove {triple}")).ok();
        }
        assert_eq!(project.read("real.conf"), original);
        assert!(project.path("ldc2.conf").is_symlink() && !project.path("crosskiln").exists());
    }
}

#[test]
fn a_folder_of_files_gets_one_more_and_a_moved_installation_still_works() {
    let project = Project::new();
    let prefix = NEW.trim_end_matches("/bin/ldc2");
    project.write("a.d", BETTER_C).write("ldc/bin/README", "").write("ldc/etc/README", "");
    project.exec("sh", &format!("-ec 'cp {NEW} ldc/bin; cp -r {prefix}/etc/ldc2.conf ldc/etc; mkdir ldc/lib; ln -s {prefix}/lib/*.so* ldc/lib'")).ok();
    let listing = || project.exec("ls", "-A ldc/etc ldc/etc/ldc2.conf").ok().stdout;
    let before = listing();
    project.kiln("ldc add --ldc ldc --runtime none aarch64-linux-gnu").ok().says("");
    assert!(
        project
            .text("ldc/etc/ldc2.conf/90-crosskiln-aarch64-unknown-linux-gnu.conf")
            .contains("-gcc=%%ldcbinarypath%%/../lib/crosskiln/")
    );
    project.exec("mv", "ldc moved").ok();
    project.exec(project.path("moved/bin/ldc2"), "-mtriple=aarch64-linux-gnu a.d").ok();
    project.kiln("run a").code(42);
    project.exec("mv", "moved ldc").ok();
    project.write(
        "ldc/etc/ldc2.conf/100-mine.bak",
        "\"aarch64\\\\d*-\": { switches ~= [`-w`]; lib-dirs = [] }\n\"[0-9]\\\\d\": { rpath = \"no\" }",
    );
    let explained = project.kiln("ldc explain --ldc ldc --json arm64-linux-gnu").ok().stdout;
    assert!(!explained.contains("-w\""), "{explained}");
    let explained: serde_json::Value =
        serde_json::from_str(&project.kiln("ldc explain --ldc ldc --json aarch64-linux-gnu").ok().stdout).unwrap();
    assert_eq!(explained["settings"]["switches"].as_array().unwrap().last().unwrap(), "-w");
    assert_eq!(explained["settings"]["rpath"], "");
    project
        .kiln("ldc add --ldc ldc --runtime none aarch64-linux-gnu")
        .ok()
        .says("warning: the later section at `[..]100-mine.bak:1` replaces[...]");
    std::fs::remove_file(project.path("ldc/etc/ldc2.conf/100-mine.bak")).unwrap();
    project.kiln("ldc remove --ldc ldc aarch64-linux-gnu").ok();
    assert_eq!(listing(), before);
}

#[test]
fn a_config_that_does_not_parse_is_reported_with_its_line_and_left_alone() {
    let project = Project::new();
    for (text, mistake) in [
        ("default: {\n switches = [\"-w\" \"-g\",\n};\n", "3: expected a string or `]`, and found `};`"),
        ("default: {\n\n switches ~= [];\n};\n", "3: `~=` needs LDC 1.41 or later"),
        ("// fine\n# not so\n", "2: expected a section's name, and found a comment that does not start with `//`"),
        ("default: { lib-dirs = [\"C:\\ldc\"] }", "1: a string has an unknown escape[..]"),
    ] {
        project.write("ldc2.conf", text);
        project.exec(OLD, "-v").stderr("[..]Error while reading config file[...]");
        for command in
            ["ldc add --runtime none aarch64-linux-gnu", "ldc list", "ldc remove arm-linux", "ldc explain arm-linux"]
        {
            project.kiln(command).code(2).stderr(&format!("error: [..]ldc2.conf:{mistake}\nhint: [..]\n"));
        }
        project.kiln("doctor").code(1).stderr(&format!("error: [..]ldc2.conf:{mistake}\n[...]"));
        assert_eq!(project.text("ldc2.conf"), text);
    }
}
