//! Seeded mutation tests: no damage to a package may make a reader panic.

use std::io::{Cursor, Write};

use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use super::{Archive, MANIFEST, Manifest, Package, Stated, Tags};
use crate::base::{mutations, process};

const TEXT: &str = r#"<?xml version="1.0"?>
<manifest xmlns:a="http://schemas.android.com/apk/res/android" package="org.example.app" split="feature">
  <!-- <uses-sdk a:minSdkVersion="1"/> -->
  <uses-sdk a:minSdkVersion="24" a:targetSdkVersion="35"/>
  <application a:extractNativeLibs="false" a:debuggable="true">
    <uses-native-library a:name="libOpenCL.so"/>
  </application>
</manifest>"#;

fn compiled_manifest() -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs_err::write(folder.path().join(MANIFEST), TEXT).unwrap();
    let args = "package -M AndroidManifest.xml -I /usr/share/android-framework-res/framework-res.apk -F a.apk";
    process::stdout(process::clean(which::which("aapt").unwrap()).current_dir(folder.path()).args(args.split(' ')))
        .unwrap();
    Archive::open(&folder.path().join("a.apk")).unwrap().read(MANIFEST).unwrap().unwrap()
}

#[test]
fn both_forms_of_a_manifest_say_the_same_and_damage_never_panics() {
    let binary = compiled_manifest();
    let expected = Manifest {
        min_level: Stated::Value(24),
        target_level: Stated::Value(35),
        extracts_libraries: Stated::Value(false),
        is_debuggable: true,
        split: Some("feature".into()),
        device_libraries: vec!["libOpenCL.so".into()],
    };
    assert_eq!(Manifest::parse(&binary).unwrap(), expected);
    assert_eq!(Manifest::parse(TEXT.as_bytes()).unwrap(), expected);

    let mut refusals = 0;
    mutations::of_binaries(&[binary], 1000, |bytes| refusals += usize::from(Manifest::parse(bytes).is_err()));
    mutations::of_text_files(&[TEXT], 1000, |bytes| refusals += usize::from(Manifest::parse(bytes).is_err()));
    assert!(refusals > 200);
}

#[test]
fn tags_come_from_the_name_or_else_the_metadata_and_damage_never_panics() {
    let metadata = "Wheel-Version: 1.0\r\nTag: cp313-abi3-android_21_x86\r\ntag: cp313-abi3-android_24_x86_64\r\n";
    let named = "a_b-1.0-2-cp313.cp314-none-android_26_arm64_v8a.android_27_x86";
    assert_eq!(Vec::from_iter(Tags::of(named, metadata).android()), [("arm64_v8a", 26), ("x86", 27)]);
    for renamed in ["a", "my-new-test-build_2", "a-1-cp313-cp313-android_26_x86 (1)"] {
        assert_eq!(Vec::from_iter(Tags::of(renamed, metadata).android()), [("x86", 21), ("x86_64", 24)]);
    }
    mutations::of_text(&[metadata, named], 500, |text| {
        let tags = Tags::of(text, text);
        assert!(tags.android().count() <= tags.platforms.len());
    });
}

#[test]
fn damaged_zips_are_errors_and_never_panics() {
    let zip = |is_zip64| {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, method) in [(MANIFEST, CompressionMethod::Deflated), ("jni/x86/liba.so", CompressionMethod::Stored)]
        {
            zip.start_file(name, SimpleFileOptions::default().compression_method(method).large_file(is_zip64)).unwrap();
            zip.write_all(TEXT.as_bytes()).unwrap();
        }
        zip.finish().unwrap().into_inner()
    };
    let folder = tempfile::tempdir().unwrap();
    let (path, mut refusals) = (folder.path().join("a.aar"), 0);
    mutations::of_binaries(&[zip(false), zip(true)], 1000, |bytes| {
        fs_err::write(&path, bytes).unwrap();
        let unpack = |mut package: Package| {
            let entries = package.archive.entries.clone();
            entries.iter().try_for_each(|entry| package.archive.unpack(entry, &folder.path().join("out")))
        };
        if let Err(error) = Package::open(&path).and_then(unpack) {
            assert_eq!(error.exit_code(), 2);
            refusals += 1;
        }
    });
    assert!(refusals > 500);
}
