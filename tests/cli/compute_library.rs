//! The example for Arm Compute Library, with its real source.

use crate::support::*;

const SCALE: &str = "-D arch=armv8a -D neon -D opencl=off -D operators=Scale";

fn project() -> Project {
    let project = Project::new();
    project.write("crosskiln.toml", include_str!("../../examples/compute-library/crosskiln.toml"));
    project
}

/// The triple, the flags after `--target`, and the command for a C++ file.
fn plan(project: &Project, options: &str) -> (String, String, String) {
    let outcome =
        project.kiln(&format!("plan --json -D opencl=off -D cppthreads=off -D operators=Scale {options}")).ok();
    let plan: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
    let own = plan["components"].as_array().unwrap().last().unwrap();
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let flags = text(&own["flags"]).split(' ').skip(1).collect::<Vec<_>>().join(" ").replace('\'', "");
    (text(&own["triple"]), flags, text(&own["commands"][1]))
}

#[test]
fn the_rules_are_sound() {
    project().kiln("check").ok().stdout("[...]the rules are sound\n[...]");
}

#[test]
fn each_pair_of_arch_and_os_has_its_triple_and_flags() {
    let project = project();
    let aarch64 = [
        ("armv8a arm64-v8a", "-march=armv8-a", ""),
        ("armv8.2-a arm64-v8.2-a", "-march=armv8.2-a+fp16", "FP16"),
        ("armv8.2-a-sve arm64-v8.2-a-sve", "-march=armv8.2-a+sve+fp16+dotprod", "FP16 SVE"),
        ("armv8.6-a", "-march=armv8.6-a+fp16", "FP16 BF16"),
        ("armv8.6-a-sve", "-march=armv8.6-a+sve", "FP16 SVE BF16"),
    ];
    let systems = [
        ("linux", "unknown-linux-gnu", "unknown-linux-gnueabihf", "hard"),
        ("android", "unknown-linux-android24", "unknown-linux-android24", "softfp"),
        ("tizen", "tizen-linux-gnu", "tizen-linux-gnueabi", "softfp"),
        ("bare_metal", "unknown-none-elf", "unknown-none-eabihf", "hard"),
    ];
    for (os, system, arm_system, float) in systems {
        let expect = |arch: &str, expected_triple: String, expected_flags: &str, macros: &str| {
            let (triple, flags, command) = plan(&project, &format!("-D arch={arch} -D os={os}"));
            assert_eq!((triple, flags.as_str()), (expected_triple, expected_flags), "{arch} {os}");
            let is_on = |name: &&str| command.contains(&format!("-DARM_COMPUTE_ENABLE_{name} "));
            assert_eq!(
                ["FP16", "SVE", "BF16"].into_iter().filter(is_on).collect::<Vec<_>>().join(" "),
                macros,
                "{arch} {os}"
            );
        };
        for (names, march, macros) in aarch64 {
            names.split(' ').for_each(|arch| expect(arch, format!("aarch64-{system}"), march, macros));
        }
        expect(
            "armv7a",
            format!("thumbv7-{arm_system}"),
            &format!("-march=armv7-a -mthumb -mfpu=neon -mfloat-abi={float}"),
            "",
        );
        let flags = format!("-march=armv8-a -mthumb -mfpu=neon-fp-armv8 -mfloat-abi={float}");
        expect("armv8a -D estate=32", format!("thumbv8a-{arm_system}"), &flags, "");
        for (arch, cpu) in [("x86", "x86_64"), ("x86_64", "x86_64"), ("x86_32", "i686"), ("x86 -D estate=32", "i686")] {
            if os != "bare_metal" {
                expect(arch, format!("{cpu}-{system}"), "", "");
            }
        }
    }
}

#[test]
fn what_cannot_be_built_is_refused_with_the_reason() {
    let project = project();
    for (options, reason) in [
        ("arch=x86_64 neon", "Neon code cannot be compiled for x86"),
        ("estate=64", "this architecture is 32-bit only"),
        ("arch=armv8.2-a-sve estate=32", "this architecture is 64-bit only"),
        ("os=bare_metal opencl=0", "bare metal has neither threads nor OpenMP"),
        ("os=bare_metal cppthreads=0", "bare metal cannot load OpenCL or GLES"),
        ("linker_script=a.ld", "only bare metal takes a linker script"),
        ("standalone", "a standalone build cannot load OpenCL or GLES"),
        ("exceptions=0", "OpenCL and GLES need exceptions"),
        ("gles_compute", "Compute Library 24.11 has dropped its GLES back end"),
        ("tracing", "Compute Library 24.11 has dropped tracing"),
        ("operators=Scael", "filelist.json has no such operator"),
        ("openmp", "OpenMP needs a toolchain that has its runtime"),
    ] {
        project
            .kiln(&format!("plan -D {}", options.replace(' ', " -D ")))
            .code(2)
            .stderr(&format!("error: {reason}\n  with [...]"));
    }
}

#[test]
fn the_kernels_can_be_embedded_alone() {
    let project = project();
    project.kiln("build -D build=embed_only").ok();
    let kernel = project.exec("find", "build -name activation_layer.clembed").ok().stdout;
    project.write(
        "a.c",
        format!("#include <stdio.h>\nint main(void) {{ fputs(\n#include \"{}\"\n, stdout); }}", kernel.trim()),
    );
    let text = project.build_and_run(&format!("cc {MUSL} a.c")).ok().stdout;
    assert!(text.contains("__kernel void activation_layer(") && text.contains("#define VEC_DATA_TYPE("));
    assert!(!text.contains("#include \""));
}

#[test]
#[ignore = "slow sweep"]
fn scale_gives_the_same_pixels_as_a_build_by_scons() {
    let project = project();
    project.kiln(&format!("build {SCALE}")).ok();
    let entries: serde_json::Value = serde_json::from_str(&project.text("build/compile_commands.json")).unwrap();
    let source = entries[0]["file"].as_str().unwrap().split_once("/tree/").unwrap().0;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/scons-build.sh");
    project.exec("cp", &format!("-r {source}/tree scons")).ok();
    project.exec(script, &format!("{LLVM} scons build/bin/default.cfg")).ok();

    let pixels = (0..64 * 48 * 3u32).map(|index| (index * index / 7) as u8);
    let image: Vec<u8> = b"P6\n64 48\n255\n".iter().copied().chain(pixels).collect();
    let ours = project.exec("find", "build -name neon_scale").ok().stdout;
    for (program, name) in [(ours.trim(), "ours.ppm"), ("scons/neon_scale", "theirs.ppm")] {
        project
            .write(name, &image)
            .kiln(&format!("run --timeout 60 {program} {name}"))
            .ok()
            .stdout("[...]Test passed[...]");
    }
    let scaled = project.read("ours.ppm_out.ppm");
    assert!(
        scaled.starts_with(b"P6\n32 24 255\n") && scaled.iter().collect::<std::collections::HashSet<_>>().len() > 100
    );
    assert!(scaled == project.read("theirs.ppm_out.ppm"));
}
