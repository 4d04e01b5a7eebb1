//! The example for Arm Compute Library, with its real source.

use std::collections::{BTreeMap, BTreeSet};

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
    (
        text(&own["triple"]),
        flags,
        own["commands"].as_array().unwrap().iter().map(text).find(|command| command.contains(" -c ")).unwrap(),
    )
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
        ("multi_isa", "multi_isa is for 64-bit Armv8 only"),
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

#[test]
#[ignore = "slow sweep"]
fn scale_halves_an_image_on_bare_metal() {
    let project = project();
    project.kiln(&format!("build {SCALE} -D os=bare_metal -D cppthreads=off")).ok();
    // Squares of `scale` pixels, some black and some of the colour.
    let image = |header: &str, scale: usize, colour: [u8; 3]| {
        let pixels = (0..24 * scale).flat_map(|y| (0..32 * scale).map(move |x| (x / scale * 3 + y / scale) % 5 < 2));
        Vec::from_iter(header.bytes().chain(pixels.flat_map(|is_lit| if is_lit { colour } else { [0; 3] })))
    };
    let program = project.exec("find", "build -name neon_scale").ok().stdout;
    project.write("a.ppm", image("P6\n64 48\n255\n", 2, [0, 255, 0]));
    project.kiln(&format!("run --timeout 60 {program} a.ppm")).ok().stdout("[...]Test passed[...]");
    // The example turns green into a grey of 72%.
    assert!(project.read("a.ppm_out.ppm") == image("P6\n32 24 255\n", 1, [182; 3]));
}

/// Each C++ file of the library, with the `-march` that counts and the macros.
type Compiles = BTreeMap<String, (String, BTreeSet<String>)>;

fn compiles<'a>(commands: impl Iterator<Item = &'a str>) -> Compiles {
    let compile = |command: &str| {
        let words = shlex::split(command.split(" && ").next()?)?;
        let source = words.last().filter(|word| word.ends_with(".cpp") && words.contains(&"-c".into()))?;
        let march = words.iter().rfind(|word| word.starts_with("-march="))?.clone();
        let macros = words.iter().filter(|word| word.starts_with("-D")).cloned().collect();
        Some((source.rsplit("/tree/").next()?.to_owned(), (march, macros)))
    };
    commands.filter_map(compile).filter(|(source, _)| source.starts_with("src/")).collect()
}

fn planned_commands(project: &Project, options: &str) -> Vec<String> {
    let plan = project.kiln(&format!("plan --json -D neon -D opencl=off {options}")).ok().stdout;
    let plan: serde_json::Value = serde_json::from_str(&plan).unwrap();
    serde_json::from_value(plan["components"].as_array().unwrap().last().unwrap()["commands"].clone()).unwrap()
}

fn planned_compiles(project: &Project, options: &str) -> Compiles {
    compiles(planned_commands(project, options).iter().map(String::as_str))
}

#[test]
fn multi_isa_gives_each_kind_of_kernel_its_own_architecture() {
    let all = planned_compiles(&project(), "-D arch=armv8a -D multi_isa -D operators=Add");
    for (kernel, march) in [
        ("neon/fp32", "armv8-a"),
        ("neon/fp16", "armv8.2-a+fp16"),
        ("sve/fp32", "armv8.2-a+sve+fp16+dotprod"),
        ("sve2/qasymm8", "armv8.6-a+sve2+fp16+dotprod"),
    ] {
        assert_eq!(all[&format!("src/cpu/kernels/add/generic/{kernel}.cpp")].0, format!("-march={march}"));
    }
}

#[test]
#[ignore = "slow sweep"]
fn files_macros_and_architectures_are_those_of_scons() {
    let project = project();
    let commands = planned_commands(&project, "-D arch=armv8a");
    let words = commands.iter().flat_map(|command| shlex::split(command).unwrap());
    let source = words.filter_map(|word| Some(word.strip_prefix("-I")?.split_once("/tree/")?.0.to_owned())).next();
    project.exec("cp", &format!("-r --no-preserve=mode {}/tree scons", source.unwrap())).ok();
    for options in [
        "arch=armv8a multi_isa=1",
        "arch=armv8a multi_isa=1 fixed_format_kernels=1 data_type_support=fp16,qasymm8",
        "arch=armv8.6-a-sve multi_isa=1 fixed_format_kernels=1",
        "arch=armv8.2-a-sve fixed_format_kernels=1",
    ] {
        let tools = format!("CXX={LLVM}/clang++ CC={LLVM}/clang scons -n -C scons toolchain_prefix=");
        let said = project.exec(
            "env",
            &format!("{tools} neon=1 opencl=0 examples=0 {options} arm_compute build/libarm_compute_graph-static.a"),
        );
        let theirs = compiles(said.ok().stdout.lines());
        let ours = planned_compiles(&project, &format!("-D {}", options.replace(' ', " -D ")));
        assert!(theirs.len() > 700);
        for source in ours.keys().chain(theirs.keys()) {
            assert_eq!(ours.get(source), theirs.get(source), "{source} with {options}");
        }
    }
}

/// Builds the manifest with one more program, and runs that on each CPU, where it must name these kernels.
fn assert_picks(project: &Project, source: &str, options: &str, kernels: [(&str, &str); 3]) {
    let program = format!(
        "[[program]]\nname = 'picks'\nsources = ['{}']\nlink = ['arm_compute']\n",
        project.path("picks.cpp").display()
    );
    project.write("picks.cpp", source).write("crosskiln.toml", project.text("crosskiln.toml") + &program);
    project.kiln(&format!("build -D neon -D opencl=off {options}")).ok();
    let program = project.exec("find", "build -name picks").ok().stdout;
    for (cpu, names) in kernels {
        project.kiln(&format!("run --timeout 60 --cpu {cpu} {program}")).code(42).stdout(names);
    }
}

#[test]
#[ignore = "slow sweep"]
fn a_multi_isa_build_picks_the_kernels_of_each_core() {
    assert_picks(
        &project(),
        include_str!("../programs/compute_library/add.cpp"),
        "-D arch=armv8a -D multi_isa -D operators=Add,Scale",
        [
            ("cortex-a53", "CpuAddKernel/neon_fp32_add\nnone\n"),
            ("cortex-a76", "CpuAddKernel/neon_fp32_add\nCpuAddKernel/neon_fp16_add\n"),
            ("max", "CpuAddKernel/sve_fp32_add\nCpuAddKernel/sve_fp16_add\n"),
        ],
    );
}

#[test]
#[ignore = "slow sweep"]
fn fixed_format_kernels_multiply_on_each_core() {
    let project = project();
    let options = "-D arch=armv8a -D multi_isa -D fixed_format_kernels -D operators=Gemm -D standalone";
    // Gemm brings hundreds of files, and the static link needs few of them.
    let needed = regex::Regex::new(
        r"arm_gemm/(gemm_fp(16|32)|misc|interleave|mergeresults|transform|kernels/(a64|sve)_.*(fp32|fp16|[sh]gem))|cpuinfo|CPPTypes|core/Error",
    )
    .unwrap();
    let unneeded =
        Vec::from_iter(planned_compiles(&project, options).into_keys().filter(|file| !needed.is_match(file)));
    project.write("crosskiln.toml", format!("{}[[rule]]\nexclude = {unneeded:?}\n", project.text("crosskiln.toml")));
    assert_picks(
        &project,
        include_str!("../programs/compute_library/fixed_format.cpp"),
        options,
        [
            ("cortex-a53", "a64_ff[..]_fp32_[..]\n"),
            ("cortex-a76", "a64_ff[..]_fp32_[..]\na64_ff[..]_fp16_[..]\n"),
            ("max", "sve_ff[..]_fp32_[..]\n[..]_ff[..]_fp16_[..]\n"),
        ],
    );
}
