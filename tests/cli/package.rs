//! `package`.

use std::path::Path;

use crate::remote::relist;
use crate::support::*;

/// conda-forge's LLVM brings zlib and a C++ library, which Debian's takes from the system.
const BRINGS_LIBRARIES: bool = option_env!("TEST_LLVM_22").is_some();
const LIBRARIES_NOTE: &str = if BRINGS_LIBRARIES { "note: the package has [..]\n" } else { "" };

const ACME: &str = "[toolchain]\nname = 'acme'\nversion = '1.0'\n";
const BOARD: &str = "-nostartfiles -lcrt0-semihost -lsemihost -T picolibcpp.ld";
const PATCH: &str = "--- /dev/null\n+++ b/ACME\n@@ -0,0 +1 @@\n+ours\n";

fn c_only() -> String {
    format!("{ACME}{}cxx = false\n", variant("m4f", M4F))
}

fn assert_valid_sbom(project: &Project, file: &str) {
    let check = "import sys\n\
        from cyclonedx.schema import SchemaVersion\n\
        from cyclonedx.validation.json import JsonStrictValidator\n\
        import json, packageurl\n\
        text = open(sys.argv[1]).read()\n\
        parts = {part['name']: part for part in json.loads(text)['components']}\n\
        assert all(packageurl.PackageURL.from_string(part['purl']).version for part in parts.values())\n\
        assert parts['llvm']['cpe'] == 'cpe:2.3:a:llvm:llvm:22.1.8:*:*:*:*:*:*:*'\n\
        sys.exit(JsonStrictValidator(SchemaVersion.V1_5).validate_str(text))";
    project.write("validate.py", check).exec(installed("linters/bin/python"), &format!("validate.py {file}")).ok();
}

fn assert_reproducible(manifest: &str, first: Project) {
    let second = Project::with_only_sources();
    first.write("crosskiln.toml", manifest);
    second.write("deep/er/crosskiln.toml", manifest);
    for format in ["tar.xz", "tar.zst", "zip"] {
        first.kiln(&format!("package --out dist --format {format} -j1")).ok().says("");
        let package = format!("{BINARY} package -m deep/er/crosskiln.toml --out dist --format {format} -j3");
        second.exec("sh", &format!("-c 'umask 077; TZ=Asia/Tokyo {package}'")).ok().says("");
        let archive = format!("dist/acme-1.0.{format}");
        assert!(first.read(&archive) == second.read(&archive), "{archive} differs");
    }
    second.exec("tar", "xf dist/acme-1.0.tar.xz").ok();
    let paths = [env!("CARGO_TARGET_TMPDIR"), "crosskiln-work-", LLVM.trim_end_matches("/bin")];
    second.exec("grep", &format!("-rlF -e {} acme-1.0", paths.join(" -e "))).code(1);
}

#[test]
#[ignore = "slow sweep"]
fn other_folders_stores_and_umasks_give_the_same_bytes() {
    assert_reproducible(&c_only(), Project::new());
}

#[test]
#[ignore = "four cold builds with C++"]
fn cold_builds_with_cxx_debug_information_and_linux_give_the_same_bytes() {
    let manifest = format!("{ACME}{}debug = true\n{}", variant("m4f", M4F), variant("a64", MUSL));
    assert_reproducible(&manifest, Project::with_only_sources());
}

#[test]
fn a_whole_toolchain_works_by_itself_and_takes_an_overlay() {
    let project = Project::new();
    project.write("crosskiln.toml", format!("{ACME}{}{}", variant("m4f", M4F), variant("a64", MUSL)));
    let packed = project.kiln("package --kind toolchain --format zip").ok();
    let zlib = if BRINGS_LIBRARIES { "" } else { "  libz.so.1[...]" };
    packed.says(&format!(
        "{LIBRARIES_NOTE}The tools need from the host ([..]-linux):\n[...]  libc.so.6, with GLIBC_2.[..]\n[...]{zlib}"
    ));
    project.exec("sh", "-c 'unzip -q dist/*.zip && mv acme-1.0 \"else where\"'").ok();
    let version = project.text("else where/VERSION.txt");
    assert!(
        version.contains("  libstdc++.so.6, with ") != BRINGS_LIBRARIES && !version.contains("libLLVM"),
        "{version}"
    );
    project.exec("ldd", "'else where/bin/clang'").ok().stdout("[...]libLLVM[..] => [..]/else where/[...]");

    let run = |clang: &str, args: &str| {
        let mut command =
            project.command(project.path("else where/bin").join(clang), &format!("{args} -H -Wl,--trace -o a.elf"));
        let built = Outcome::from(command.env_clear().output().unwrap()).ok();
        let read = built.stdout + &built.stderr;
        assert!(read.contains("libc.a") && !read.contains("/store/v1/") && !read.contains(" /usr/"), "{read}");
        project.kiln("run --timeout 60 a.elf").code(42)
    };
    run("clang", &format!("{M4F} runtime.c {BOARD}")).stdout(C_OUTPUT);
    run("clang++", &format!("{M4F} runtime.cpp {BOARD}")).stdout(CXX_OUTPUT);
    run("clang++", &format!("{MUSL} hosted.cpp")).stdout(HOSTED_OUTPUT);

    project.write("crosskiln.toml", c_only());
    project.kiln("package --overlay newlib").ok().stdout("dist/acme-1.0-newlib-overlay.tar.xz\n[...]");
    project.exec("tar", "xf dist/acme-1.0-newlib-overlay.tar.xz -C 'else where'").ok();
    assert_eq!(project.text("else where/VERSION.txt"), version);
    project.write("which.c", "#include <stdio.h>\nint main(void) { puts(_NEWLIB_VERSION); return 42; }\n");
    run("clang", &format!("--config=newlib.cfg {M4F} which.c {BOARD}")).stdout("4.5.0\n");
    run("clang", &format!("{M4F} runtime.c {BOARD}")).stdout(C_OUTPUT);
    project.exec("sh", "-c 'cp else*/sbom.cdx.json .'").ok();
    assert_valid_sbom(&project, "sbom.cdx.json");
}

#[test]
fn a_package_has_its_papers_and_stores_equal_files_once() {
    let project = Project::new();
    // The builtins do not read this file, so nothing is built again.
    project.write("our fix.patch", PATCH.replace("ACME", "libunwind/ACME"));
    project.write(
        "crosskiln.toml",
        format!("{}{}cxx = false\n[sources.llvm]\npatches = ['our fix.patch']\n", c_only(), variant("m0", M0)),
    );
    project.kiln("package").ok().stdout("dist/acme-1.0.tar.xz\ndist/acme-1.0.cdx.json\ndist/acme-1.0.tar.xz.sha256\n");
    project.exec("sh", "-c 'cd dist && sha256sum -c *.sha256'").ok();
    assert_valid_sbom(&project, "dist/acme-1.0.cdx.json");
    let listing = project.exec("tar", "xvvf dist/acme-1.0.tar.xz").ok();
    listing.stdout("[...]/m4f/include/stdio.h link to acme-1.0/[..]/m0/include/stdio.h\n[...]");
    assert_matches(
        &project.text("acme-1.0/VERSION.txt"),
        "acme 1.0\n[...]llvm\n  revision: 22.1.8\n  origin: Debian [..] (SHA-256 b49b9277[..])\n  patch: our fix.patch (SHA-256 [..])\n\npicolibc\n  revision: 1.8.10\n[...]",
    );
    for file in ["licenses/llvm/compiler-rt/LICENSE.TXT", "licenses/picolibc/COPYING.picolibc", "bin/picolibc.cfg"] {
        assert!(project.path("acme-1.0").join(file).exists(), "{file}");
    }
    assert!(!project.path("acme-1.0/.crosskiln").exists());
}

#[test]
fn libraries_join_tools_for_another_host() {
    let project = Project::new();
    project.write("crosskiln.toml", c_only()).write("win/lib/clang/22/include/stddef.h", "");
    project.write("k.def", "LIBRARY KERNEL32.dll\nEXPORTS\nExitProcess\n");
    project
        .write("clang.c", "void ExitProcess(int); void start(void) { ExitProcess(0); }\n")
        .write("win/bin/README", "");
    project.llvm("llvm-dlltool", "-m i386:x86-64 -d k.def -l k.lib").ok();
    project.llvm("clang", "--target=x86_64-windows -fuse-ld=lld -nostdlib -Wl,/entry:start,/subsystem:console clang.c k.lib -o win/bin/clang.exe").ok();
    project.exec("ln", "-s clang.exe win/bin/clang++.exe").ok();
    let packed = project.kiln("package --tools win --format zip").ok();
    packed.says("The tools need from the host (x86_64-windows):\n  KERNEL32.dll\n");
    project.exec("unzip", "-q dist/acme-1.0-x86_64-windows.zip").ok();
    assert!(!project.path("acme-1.0/bin/clang++.exe").is_symlink());
    assert_eq!(project.read("acme-1.0/bin/clang++.exe"), project.read("win/bin/clang.exe"));
    assert!(project.text("acme-1.0/bin/clang.cfg").contains("@picolibc.cfg"));

    project.exec("mv", "win/lib/clang/22 win/lib/clang/19").ok();
    project.exec("tar", "cf win.tar win").ok();
    project.kiln("package --tools win.tar").code(2).says("error: `win.tar` is clang 19\n[...]");
}

#[test]
fn a_failed_package_leaves_no_file() {
    let project = Project::new();
    let is_empty = |folder: &Path| std::fs::read_dir(folder).unwrap().next().is_none();
    project.write("crosskiln.toml", c_only() + "[llvm]\ncomponents = ['clang', 'llvm-nothing']\n");
    project.kiln("package --kind toolchain").code(2).stderr("error: the installed LLVM has no `llvm-nothing`\n[...]");
    project.write("crosskiln.toml", c_only());
    // The archive is larger than a file may be.
    let limited = format!("-c 'trap \"\" XFSZ; ulimit -f 4000; {BINARY} package --format zip --kind tools'");
    project.exec("sh", &limited).code(1).says(&format!("{LIBRARIES_NOTE}error: [..]File too large[...]"));
    assert!(is_empty(&project.path("dist")));
}

#[test]
fn the_sbom_names_the_archive_that_was_built_on_whichever_machine() {
    const DEBIANS: &str = "d1fc2a20f217472f8d9da084a519a25678e8d91852a41c7f3f1840d3508f7163";
    const UPSTREAMS: &str = "0ce5ee3bde81256633644d7b3bd25f5a6ccfd8b0590fd4ee543df2c3ede6e27e";
    let picolibc = |project: &Project| {
        project.write("crosskiln.toml", c_only()).kiln("package --format tar.zst").ok();
        let sbom: serde_json::Value = serde_json::from_slice(&project.read("dist/acme-1.0.cdx.json")).unwrap();
        sbom["components"].as_array().unwrap().iter().find(|part| part["name"] == "picolibc").unwrap().clone()
    };
    let built = picolibc(&Project::new());
    assert!(built["hashes"][0]["content"] == DEBIANS && !built.to_string().contains(UPSTREAMS), "{built}");

    let pusher = Project::with_remote();
    let puller = Project::with_only_sources().env("CROSSKILN_REMOTE", &pusher.path("remote").display().to_string());
    puller.write("crosskiln.toml", c_only()).kiln("build").ok();
    // What the entries would say if the pusher had used upstream's archive, and then if it were an earlier release.
    let rewrite_notes = |note: Option<&str>| {
        std::fs::remove_dir_all(puller.home.join("v1/sysroots")).unwrap();
        for entry in puller.stored("components", "") {
            let _ = std::fs::remove_file(entry.join("archives.json"));
            note.iter().for_each(|note| std::fs::write(entry.join("archives.json"), note).unwrap());
            relist(&entry);
        }
    };
    rewrite_notes(Some(&format!(r#"{{"picolibc": ["{UPSTREAMS}"]}}"#)));
    let pulled = picolibc(&puller);
    assert!(pulled["hashes"][0]["content"] == UPSTREAMS && !pulled.to_string().contains(DEBIANS), "{pulled}");
    rewrite_notes(None);
    let unknown = picolibc(&puller);
    assert_valid_sbom(&puller, "dist/acme-1.0.cdx.json");
    assert!(unknown["hashes"].is_null());
    assert_matches(&unknown["properties"].to_string(), &format!("[..]possible-origin[..]{UPSTREAMS}[..]{DEBIANS}[..]"));
}

#[test]
fn a_link_in_an_archive_of_tools_brings_no_outside_file_along() {
    let project = Project::new();
    project.write("crosskiln.toml", c_only()).write("private", "an outside file");
    project.write("t/bin/clang", "the compiler").write("t/lib/clang/22/include/stddef.h", "");
    let links = format!(
        "ln -s .. top; ln -s top/bin/clang cc; ln -s {} out; ln -s top/.. up",
        project.path("private").display()
    );
    project.exec("sh", &format!("-ec 'cd t/bin; {links}; cd ../..; tar cf t.tar t'")).ok();
    let packed = project.kiln("package --kind tools --tools t.tar --format tar.zst").ok();
    packed.says("warning: leaving out `bin/out` and `bin/up`\n[...]");
    project.exec("tar", "xf dist/acme-1.0-tools.tar.zst").ok();
    project.exec("ls", "acme-1.0/bin").ok().stdout("cc\nclang\ntop\n");
    assert_eq!(project.text("acme-1.0/bin/cc"), "the compiler");
}
