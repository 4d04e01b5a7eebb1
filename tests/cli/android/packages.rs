//! Wheels, APKs and AARs. The APKs come from Android's own `aapt2` and `zipalign`.

use serde_json::{Value, json};

use super::loader::{ARM, ARM64, X86_64, link, with_sources};
use crate::support::*;

const WHEEL: &str = "a-1-cp313-cp313-android_24_arm64_v8a.whl";
const RELR: &str = "-Wl,--pack-dyn-relocs=relr";

/// Adds files to a zip. Each is `PATH`, or `PATH=SOURCE`.
fn add_to_zip(project: &Project, name: &str, method: zip::CompressionMethod, files: &str) {
    let is_new = !project.path(name).exists();
    let file =
        std::fs::File::options().read(true).write(true).create(true).truncate(false).open(project.path(name)).unwrap();
    let mut zip = if is_new { zip::ZipWriter::new(file) } else { zip::ZipWriter::new_append(file).unwrap() };
    for file in files.split_whitespace() {
        let (path, source) = file.split_once('=').unwrap_or((file, file));
        zip.start_file(path, zip::write::SimpleFileOptions::default().compression_method(method)).unwrap();
        std::io::Write::write_all(&mut zip, &project.read(source)).unwrap();
    }
    zip.finish().unwrap();
}

/// Packs the files anew, and verifies the result.
fn packed(project: &Project, name: &str, files: &str) -> Outcome {
    let _ = std::fs::remove_file(project.path(name));
    add_to_zip(project, name, zip::CompressionMethod::Deflated, files);
    project.kiln(&format!("verify {name}"))
}

fn write_manifest(project: &Project, levels: &str, application: &str) {
    let namespace = "xmlns:android='http://schemas.android.com/apk/res/android'";
    let text = format!(
        "<manifest {namespace} package='org.example.a'><uses-sdk {levels}/><application {application}/></manifest>"
    );
    project.write("AndroidManifest.xml", text);
}

/// The files are compressed, or else stored at multiples of `alignment`.
fn apk(project: &Project, alignment: Option<u32>, files: &str) -> Outcome {
    let framework = "/usr/share/android-framework-res/framework-res.apk";
    project.exec("aapt2", &format!("link --manifest AndroidManifest.xml -I {framework} -o raw.apk")).ok();
    let method = alignment.map_or(zip::CompressionMethod::Deflated, |_| zip::CompressionMethod::Stored);
    add_to_zip(project, "raw.apk", method, files);
    project.exec("zipalign", &format!("-f {} raw.apk a.apk", alignment.unwrap_or(4))).ok();
    project.kiln("verify a.apk")
}

#[test]
fn published_wheels_pass_as_they_are() {
    let wheels: Vec<_> =
        std::fs::read_dir(installed("android-wheels")).unwrap().map(|item| item.unwrap().path()).collect();
    assert_eq!(wheels.len(), 8);
    for wheel in wheels {
        let said = Project::new().kiln(&format!("verify '{}'", wheel.display())).ok().says("");
        said.stdout("[..] passes at API level 24 [..]\nleft to the app's Python: `libpython3.13.so`, [...]fits\n");
    }
}

#[test]
fn a_wheels_tags_give_its_level_and_its_machine() {
    let project = with_sources();
    link(&project, ARM64, "relr.so", &format!("a.c {RELR}"));
    link(&project, X86_64, "x86.so", "a.c");
    project.write("a-1.dist-info/WHEEL", "Tag: cp313-cp313-android_30_arm64_v8a\n");
    let files = "a-1.dist-info/WHEEL relr.so";
    for name in ["a-1-cp313-cp313-android_30_arm64_v8a.whl", "renamed.WHL", "renamed.zip"] {
        packed(&project, name, files)
            .ok()
            .says("")
            .stdout(&format!("{name}: arm64-v8a passes at API level 30 (1 file)\nfits\n"));
    }
    packed(&project, WHEEL, files)
        .code(1)
        .stderr("warning: [..] has two sets of tags[...]error: `[..].whl(relr.so)` [..] level 24\n[..]RELR[...]");
    packed(&project, "a-1-py3-none-android_30_arm64_v8a.android_29_arm64_v8a.whl", "relr.so")
        .code(1)
        .stderr("[..]level 29\n[...]");
    let both = "a-1-py3-none-android_30_arm64_v8a.android_21_x86_64.whl";
    packed(&project, both, "relr.so x86.so")
        .ok()
        .stdout("[..]arm64-v8a passes at API level 30[..]\n[..]x86_64 passes at API level 21[...]");
    packed(&project, both, "relr.so").code(1).stderr("error: [..] has no code for `x86_64`\n[...]");
    packed(&project, WHEEL, "x86.so").code(1).stderr("error: [..] is not for `arm64-v8a`\n  it is for x86-64\n[...]");
    packed(&project, WHEEL, "ext.so=a.c").code(1).stderr("[...]it is no ELF file[...]");
    packed(&project, "a-1-py3-none-any.whl", "a.py=a.c").ok().stdout("[..]: no native code\nfits\n");
    packed(&project, "a-1-py3-none-any.whl", "x86.so").code(2).stderr("[..]no tag that names a platform\n[...]");
    packed(&project, "a-1-py3-none-linux_x86_64.whl", "x86.so").code(2).stderr("[..]is not a wheel for Android\n[...]");

    let with = |target: &str| project.kiln(&format!("verify renamed.WHL -- --target={target}"));
    with(&format!("{ARM64}33")).ok().stdout("[..]passes at API level 33[...]");
    with(&format!("{ARM64}29")).code(1).stderr("error: [..] cannot be installed at API level 29\n[...]");
    for other in [&format!("{X86_64}30"), "aarch64-linux-musl"] {
        with(other).code(1).stderr("error: `renamed.WHL` has no code for [..]\n  [..]`arm64-v8a`\n[...]");
    }
}

#[test]
fn a_wheels_libraries_are_found_by_runpath_or_come_with_python() {
    let project = with_sources();
    link(&project, ARM64, "liba.so", "a.c -Wl,-soname,liba.so");
    let vendored = "a/sub/ext.so=ext.so a.libs/liba.so=liba.so";
    for (args, code, said) in [
        ("'-Wl,-rpath,$ORIGIN/../../a.libs'", 0, ""),
        ("'-Wl,-rpath,$ORIGIN/../a.libs'", 1, "[...]its RUNPATH does not lead to `a.libs/liba.so`[...]"),
        ("'-Wl,--disable-new-dtags,-rpath,$ORIGIN/../../a.libs'", 1, "[...]does not read its DT_RPATH[...]"),
        ("", 0, "warning: [..] loads only if `liba.so` was opened first[...]"),
    ] {
        link(&project, ARM64, "ext.so", &format!("user.c -la {args}"));
        packed(&project, WHEEL, vendored).code(code).says(said);
    }
    packed(&project, WHEEL, "ext.so").code(1).stderr("[...]neither a public system library nor in the wheel[...]");
    project.kiln(&format!("verify {WHEEL} liba.so")).ok().says("");
    link(&project, ARM64, "ext.so", "user.c '-Wl,-rpath,$ORIGIN/../../a.libs'");
    packed(&project, WHEEL, vendored)
        .code(1)
        .stderr("[...]`first` from `liba.so`, and is not linked against that[...]");

    for (name, source) in [("libpython3.12.so", "python.c"), ("libssl_python.so", "a.c")] {
        link(&project, ARM64, name, &format!("{source} -Wl,-soname,{name}"));
    }
    link(&project, ARM64, "ext.so", "ext.c user.c -lpython3.12 -lssl_python");
    packed(&project, &WHEEL.replace("313", "312"), "ext.so")
        .ok()
        .says("")
        .stdout("[...]`libssl_python.so`[...]not checked: [..]`first`[...]");
    packed(&project, WHEEL, "ext.so")
        .code(1)
        .stderr("[...]needs `libpython3.12.so`, and the wheel's tag is for `cp313`[...]");
}

#[test]
fn an_apk_is_judged_by_abi_and_by_both_levels_of_its_manifest() {
    let project = with_sources();
    link(&project, ARM64, "relr.so", &format!("a.c {RELR}"));
    link(&project, ARM, "text.so", "text.S -Wl,-z,notext");
    let files = "lib/arm64-v8a/liba.so=relr.so lib/armeabi-v7a/liba.so=text.so";
    let verdicts = |levels: &str| {
        write_manifest(&project, levels, "");
        apk(&project, None, files).code(1);
        let report: Value = serde_json::from_str(&project.kiln("verify --json a.apk").stdout).unwrap();
        let abis = report["packages"][0]["abis"].as_array().unwrap().iter();
        Value::from_iter(abis.map(|abi| json!([abi["abi"], abi["level"], abi["target_level"], abi["fits"]])))
    };
    assert_eq!(verdicts(""), json!([["armeabi-v7a", 4, 1, true], ["arm64-v8a", 21, 1, false]]));
    assert_eq!(
        verdicts("android:minSdkVersion='21' android:targetSdkVersion='35'"),
        json!([["armeabi-v7a", 21, 35, false], ["arm64-v8a", 21, 35, false]])
    );
    assert_eq!(
        verdicts("android:minSdkVersion='30'"),
        json!([["armeabi-v7a", 30, 30, false], ["arm64-v8a", 30, 30, true]])
    );
    project.kiln(&format!("verify a.apk -- --target={ARM64}30")).ok().says("");

    apk(&project, None, "lib/x86_64/liba.so=relr.so lib/arm64/liba.so=relr.so")
        .code(1)
        .stderr("error: [..] is where no device looks[...]error: [..] is not for `x86_64`[...]");
    // An app's folder of libraries is searched by file name, so no SONAME is needed there.
    link(&project, ARM64, "liba.so", "a.c");
    link(&project, ARM64, "user.so", "user.c -la");
    apk(&project, None, "lib/arm64-v8a/libuser.so=user.so lib/arm64-v8a/liba.so=liba.so").ok().says("");
    apk(&project, None, "lib/arm64-v8a/libuser.so=user.so assets/liba.so=liba.so")
        .code(1)
        .stderr("[...]needs `liba.so`[...]");
}

#[test]
fn libraries_that_stay_in_an_apk_must_be_stored_at_whole_pages() {
    let project = with_sources();
    link(&project, ARM64, "64.so", "a.c");
    link(&project, ARM, "32.so", "a.c");
    let (of_64, of_32) = ("lib/arm64-v8a/liba.so=64.so", "lib/armeabi-v7a/liba.so=32.so");
    write_manifest(&project, "android:minSdkVersion='24'", "android:extractNativeLibs='false'");
    apk(&project, Some(16384), of_64).ok().says("");
    apk(&project, Some(4096), of_32).ok().says("");
    apk(&project, Some(4096), of_64).code(1).stderr("error: [..] cannot be loaded from the APK\n  [..]16 KiB\n[...]");
    project.write("run.sh", "#!/system/bin/sh\n");
    apk(&project, None, "lib/x86/librun.so=run.sh").code(1).stderr("[...]it is compressed[...]");
    apk(&project, None, of_32).code(1).stderr("[...]it is compressed[...]");
    write_manifest(&project, "android:minSdkVersion='24'", "");
    apk(&project, Some(4), &format!("{of_64} lib/arm64-v8a/librun.so=run.sh lib/arm64-v8a/notes.so=a.c")).ok().says("");
}

#[test]
fn an_aar_may_leave_libraries_to_the_app_and_prefab_modules_have_their_own_level() {
    let project = with_sources();
    write_manifest(&project, "android:minSdkVersion='24'", "");
    for name in ["libc++_shared.so", "libother.so", "libutils.so"] {
        link(&project, ARM64, name, &format!("a.c -Wl,-soname,{name}"));
    }
    for (needed, code, said) in [("c++_shared", 0, ""), ("other", 0, "warning: [...]"), ("utils", 1, "error: [...]")] {
        link(&project, ARM64, "user.so", &format!("user.c -l{needed}"));
        packed(&project, "a.aar", "AndroidManifest.xml jni/arm64-v8a/libuser.so=user.so").code(code).says(said);
    }
    link(&project, ARM64, "relr.so", &format!("a.c {RELR}"));
    packed(&project, "a.aar", "AndroidManifest.xml jni/arm64-v8a/liba.so=relr.so")
        .code(1)
        .stderr("[..]level 24\n[..]RELR[...]");
    project.write("abi.json", r#"{"api": 30}"#).llvm("clang", &format!("--target={X86_64}24 -c a.c")).ok();
    project.llvm("llvm-ar", "rc liba.a a.o").ok();
    let (arm64, x86_64) = ("prefab/modules/a/libs/android.arm64-v8a", "prefab/modules/b/libs/android.x86_64");
    let prefab = format!("AndroidManifest.xml {arm64}/abi.json=abi.json {arm64}/liba.so=relr.so");
    packed(&project, "a.aar", &format!("{prefab} {x86_64}/libb.a=liba.a")).ok().says("");
    packed(&project, "a.aar", &format!("{prefab} {arm64}/libb.a=liba.a"))
        .code(1)
        .stderr("[..]is not for `arm64-v8a`[...]");

    write_manifest(&project, "android:minSdkVersion='${level}'", "");
    packed(&project, "a.aar", &prefab).ok().stdout("[...]not checked: the oldest API level[...]");
    packed(&project, "a.aar", "jni/arm64-v8a/liba.so=relr.so").code(2).stderr("[..]has no `AndroidManifest.xml`[...]");
    project.write("AndroidManifest.xml", "<manifest><uses-sdk");
    packed(&project, "a.aar", &prefab).code(2).stderr("error: the `AndroidManifest.xml` of `a.aar` is damaged[...]");
}

const ODD_ZIPS: &str = r#"
import warnings, zipfile
warnings.simplefilter("ignore")
library = open("a.so", "rb").read()
def make(name, paths, method=zipfile.ZIP_DEFLATED, size=None):
    with zipfile.ZipFile(f"{name}-1-py3-none-android_24_arm64_v8a.whl", "w", method) as out:
        for path in paths:
            with out.open(path, "w", force_zip64=True) as file:
                file.write(library)
            out.getinfo(path).file_size = size or len(library)
make("twice", ["a.so", "a.so"])
make("outside", ["../a.so"])
make("bzip2", ["a.so"], zipfile.ZIP_BZIP2)
make("huge", ["a.so"], size=5 << 30)
make("understated", ["a.so"], size=100)
zipfile.ZIP64_LIMIT = 10
make("zip64", ["a.so", "b.so"])
"#;

#[test]
fn odd_and_damaged_zips_get_a_cause_and_a_hint() {
    let project = with_sources();
    link(&project, ARM64, "a.so", "a.c");
    project.write("make.py", ODD_ZIPS).exec("python3", "make.py").ok();
    let named = |name: &str| format!("{name}-1-py3-none-android_24_arm64_v8a.whl");
    project.kiln(&format!("verify {}", named("zip64"))).ok().stdout("[..](2 files)\nfits\n");
    project.write(&named("cut"), &project.read(&named("zip64"))[..500]).write(&named("empty"), "");
    for (name, fact) in [
        ("twice", "has two files named `a.so`"),
        ("outside", "has a file named `../a.so`"),
        ("bzip2", "another method than Deflate"),
        ("huge", "more than the limit of 4 GiB[..]"),
        ("understated", "damaged or cut short"),
        ("cut", "damaged or cut short"),
        ("empty", "damaged or cut short"),
    ] {
        project
            .kiln(&format!("verify {}", named(name)))
            .code(2)
            .stderr(&format!("error: [..]{fact}\n  [..]\nhint: [..]\n"));
    }
    packed(&project, "a.zip", "a.c").code(2).stderr("[..]not a wheel, an APK or an AAR[...]");
}
