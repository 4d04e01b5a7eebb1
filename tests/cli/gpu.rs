//! libclc, held to Debian's builds of it when our fixes are off, and kernels that use it.

use crate::support::*;

pub const HSA: &str = "--target=amdgcn-amd-amdhsa -mcpu=gfx900";
pub const PTX: &str = "--target=nvptx64--nvidiacl -march=sm_70";

/// `./x test` unpacks them there.
fn debians(major: u32) -> String {
    installed(&format!("libclc-{major}/usr")).display().to_string()
}

/// NVIDIA's assembler and libdevice.
pub fn cuda() -> std::path::PathBuf {
    installed("ptxas/nvidia/cuda_nvcc")
}

/// The flags for Debian's build of AMD's device libraries, which is too old for code object version 6.
pub fn rocm() -> String {
    format!(
        "-mcode-object-version=5 --rocm-device-lib-path=/usr/lib/{}-linux-gnu/amdgcn/bitcode",
        std::env::consts::ARCH
    )
}

/// With the GPU preset as its manifest.
fn without_fixes(project: Project) -> Project {
    project.kiln("init --preset gpu").ok();
    project.write("crosskiln.toml", project.text("crosskiln.toml") + "[gpu]\nfixes = false\n");
    project
}

pub fn with_llvm_19() -> Project {
    Project::new().env("CROSSKILN_LLVM", LLVM_19)
}

fn with_kernel() -> Project {
    let project = Project::new();
    project.write("k.cl", include_str!("../programs/kernel.cl"));
    project
}

#[test]
fn build_writes_the_library_and_says_where() {
    let project = Project::new();
    project.kiln("build --preset gpu --variant amdgcn_hsa").ok();
    project.kiln(&format!("verify build/share/clc/amdgcn-amd-amdhsa.bc -- {HSA}")).ok().stdout("fits\n");
    project
        .exec("pkg-config", "--libs build/share/pkgconfig/libclc.pc")
        .ok()
        .stdout("-Lbuild/share/pkgconfig/../../share/clc[..]\n");
    project.kiln("plan --preset gpu --variant amdgcn_hsa").ok().stdout("[...]0 to build, 3 up to date\n");
}

#[test]
#[ignore = "builds libclc for a second compiler"]
fn without_fixes_one_for_llvm_19_is_debians_with_its_headers_where_a_packager_wants_them() {
    let project = without_fixes(with_llvm_19().env("DESTDIR", "stage"));
    project.kiln("build --variant nvptx64_nvidiacl --prefix /usr --libdir lib/clc --pkgconfigdir /opt/pc").ok();
    project
        .exec("cmp", &format!("stage/usr/lib/clc/nvptx64--nvidiacl.bc {}/lib/clc/nvptx64--nvidiacl.bc", debians(19)))
        .ok();
    project.exec("diff", &format!("-r stage/usr/include {}/include", debians(19))).ok();
    project.exec("ls", "-A stage/usr").ok().stdout("include\nlib\n");
    assert_matches(&project.text("stage/opt/pc/libclc.pc"), "includedir=/usr/include\nlibexecdir=/usr/lib/clc\n[...]");
    project
        .kiln("build --variant nvptx64_nvidiacl --out tree --libdir /usr/lib")
        .code(2)
        .stderr("error: `/usr/lib` lies outside the output folder\n[...]");
}

#[test]
#[ignore = "slow sweep"]
fn without_fixes_every_library_and_alias_is_debians() {
    let project = without_fixes(Project::new());
    project.kiln("build").ok();
    let differences = project.exec("diff", &format!("-r --no-dereference build/share/clc {}/lib/clc", debians(22)));
    let only_ours = ["clspv--.bc", "clspv64--.bc", "nvptx64-nvidia-cuda.bc"];
    differences.stdout(&only_ours.map(|name| format!("Only in build/share/clc: {name}\n")).concat());
}

#[test]
#[ignore = "slow sweep"]
fn subnormals_can_be_left_to_a_helper() {
    let project = Project::new();
    project.kiln("build --preset gpu --variant amdgcn_hsa --runtime-subnormal").ok();
    let verify =
        |more: &str| project.kiln(&format!("verify build/share/clc/amdgcn-amd-amdhsa.bc {more} -- {HSA}")).ok();
    verify("").stdout("left to a subnormal helper module: `__CLC_SUBNORMAL_DISABLE`\nfits\n");
    verify("build/share/clc/subnormal_disable.bc").stdout("fits\n");
}

#[test]
fn the_libraries_and_aliases_are_named_as_in_debians_packages() {
    for (project, major) in [(Project::new(), 22), (with_llvm_19(), 19)] {
        let variants = project.variants("--preset gpu");
        let names = variants
            .iter()
            .flat_map(|variant| ["libraries", "aliases"].map(|key| variant[key].as_array().unwrap()))
            .flatten();
        let is_in_debian = |name: &&str| !["clspv", "spirv", "cuda"].iter().any(|word| name.contains(word));
        let mut ours: Vec<&str> = names.map(|name| name.as_str().unwrap()).filter(is_in_debian).collect();
        let theirs = project.exec("ls", &format!("{}/lib/clc", debians(major))).ok().stdout;
        let mut theirs: Vec<&str> = theirs.lines().collect();
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs);
    }
}

#[test]
fn a_kernel_becomes_a_code_object_with_no_undefined_symbol() {
    let project = with_kernel();
    project.kiln(&format!("cc {HSA} k.cl -o k.co")).ok().says("");
    project.llvm("llvm-nm", "-u k.co").ok().stdout("");
    project.llvm("llvm-objdump", "-d k.co").ok().stdout("[...]s_barrier[...]");
    project.kiln(&format!("verify k.co -- {HSA}")).ok().stdout("fits\n");
    project.kiln("verify k.co").ok().stdout("k.co: code object for amdgcn--amdhsa, gfx900\nno conflicts\n");
    let verify = |flags: &str| project.kiln(&format!("verify k.co -- {flags}")).code(1);
    verify("--target=amdgcn-amd-amdhsa -mcpu=gfx1030")
        .stderr("[...]it is for `gfx900`, and the target is for `gfx1030`\n[...]");
    verify("--target=amdgcn-mesa-mesa3d").stderr("[...]and the target is for `amdgcn-mesa-mesa3d`\n[...]");
    verify(M4F).stderr("[...]and the target is 32-bit Arm\n[...]");
}

#[test]
fn a_kernel_becomes_ptx_that_nvidias_assembler_takes() {
    let project = with_kernel();
    for level in ["-O0", "-O2"] {
        project.kiln(&format!("cc {PTX} {level} -S k.cl -o k.ptx")).ok().says("");
        project.exec(cuda().join("bin/ptxas"), "-arch=sm_70 k.ptx -o k.cubin").ok().stderr("");
    }
    assert_matches(&project.text("k.ptx"), "[...].target sm_70[...]bar.sync[...]");
    project.kiln(&format!("verify k.ptx k.cubin -- {PTX}")).ok().stdout("fits\n");
    project.kiln("cc --target=nvptx64-nvidia-nvcl -march=sm_90 -S k.cl -o k.ptx").ok().says("");
    project.kiln(&format!("verify k.ptx -- {PTX}")).code(1).stderr("[...]it is for `sm_90`[...]");
}

#[test]
fn a_finished_kernel_that_lacks_a_function_is_refused() {
    let project = Project::new();
    let kernel = |name: &str| format!("float {name}(float);\nkernel void k(global float *p) {{ *p = {name}(*p); }}\n");
    project.write("own.cl", kernel("mine")).write("nv.cl", kernel("__nv_j0f")).write("amd.cl", kernel("__ocml_j0_f32"));
    project.write("data.cl", "extern constant int table[];\nkernel void k(global int *p) { *p = table[*p]; }\n");
    project.write("mine.cl", "float mine(float x) { return x; }\n");
    let compile = |args: &str| project.kiln(&format!("cc {PTX} -S {args}"));
    compile("mine.cl own.cl")
        .code(1)
        .says("error: `own.s` has unresolved built-ins\n  nothing defines `mine`\nhint: [..]`-fgpu-rdc`[..]\n");
    assert!(project.path("mine.s").exists() && !project.path("own.s").exists());
    compile("nv.cl -o -").code(1).stdout("").says("[...]nothing defines `__nv_j0f`\nhint: [..]`--cuda-path=DIR`\n");
    compile("data.cl").code(1).says("[...]nothing defines `table`\n[...]");
    compile("-emit-llvm own.cl").ok();
    compile("own.ll").code(1).says("[...]nothing defines `mine`\n[...]");
    project.kiln(&format!("cc {HSA} amd.cl -o amd.co")).code(1).says("[...]undefined [..]__ocml_j0_f32[...]");

    // What is left for a later link, `verify` finds.
    compile("-fgpu-rdc own.cl nv.cl").ok().says("");
    project.kiln(&format!("cc {HSA} -c amd.cl")).ok();
    project.kiln("verify own.s mine.s").ok();
    project.kiln("verify own.s").code(1).stderr("[...]nothing defines `mine`\n[...]");
    project.kiln("verify amd.o").code(1).stderr("[...]`__ocml_j0_f32`\nhint: [..]`--rocm-path=DIR`\n");
    // No driver links bitcode into PTX.
    let libdevice = cuda().join("nvvm/libdevice/libdevice.10.bc");
    project
        .kiln(&format!("verify nv.s {}", libdevice.display()))
        .code(1)
        .stderr("[...]nothing defines `__nv_j0f`\n[...]");
    compile("--cuda-path=nowhere nv.cl")
        .code(2)
        .says("error: `nowhere` has no `nvvm/libdevice/libdevice.10.bc`\n[...]");
}

#[test]
#[ignore = "builds libclc once more"]
fn a_named_libdevice_is_used() {
    let project = with_kernel();
    project.write("nv.cl", "float __nv_j0f(float);\nkernel void k(global float *p) { *p = __nv_j0f(log(*p)); }\n");
    let (folder, file) = (cuda(), cuda().join("nvvm/libdevice/libdevice.10.bc"));
    let by_file = format!("-Xclang -mlink-builtin-bitcode -Xclang {}", file.display());
    for naming in [format!("--cuda-path={}", folder.display()), by_file] {
        project.kiln(&format!("cc {PTX} {naming} -S k.cl nv.cl")).ok().says("");
        project.exec(cuda().join("bin/ptxas"), "-arch=sm_70 k.s nv.s -o /dev/null").ok();
        project
            .kiln(&format!("cc {PTX} {naming} -S -emit-llvm -Xclang -disable-llvm-passes nv.cl -o -"))
            .ok()
            .stdout("[...]define [..]@__nv_logf[...]");
    }
}

#[test]
#[ignore = "builds libclc once more"]
fn named_rocm_libraries_supply_images_and_their_own_functions() {
    let project = Project::new();
    let kernel = "float __ocml_j0_f32(float);\nkernel void k(global float *p, read_only image2d_t image) {
        p[get_global_id(0)] = __ocml_j0_f32(read_imagef(image, (int2)(1, 2)).x);\n}\n";
    project.write("k.cl", kernel);
    let compile = |rocm: &str| project.kiln(&format!("cc {HSA} -cl-std=CL2.0 -O2 {rocm} k.cl -o k.co"));
    compile("").code(1).says("[...]read_imagef[...]");
    compile("--rocm-path=nowhere").code(1).says("[..]error: cannot find ROCm device library[...]");
    compile(&rocm()).ok();
    project.kiln("verify k.co").ok();
    project.llvm("llvm-objdump", "-d k.co").ok().stdout("[...]image_load[...]");
}

#[test]
#[ignore = "slow sweep"]
fn kernels_are_complete_with_llvm_19_and_for_the_other_triples() {
    let old = with_llvm_19();
    for version in [4, 5] {
        let compile = |args: &str| old.kiln(&format!("cc {HSA} -mcode-object-version={version} {args}"));
        crate::gpu_built_ins::run_on_host(&old, 64, compile).code(42);
    }
    let kernel =
        "kernel void k(global float *p, global int *n) { p[get_global_id(0)] = native_log(native_sin(sqrt(*p)));
        barrier(CLK_GLOBAL_MEM_FENCE); printf(\"%d\\n\", mad_hi(*n, *n, (int)get_work_dim())); }\n";
    for (project, flags) in [(old, PTX), (Project::new(), "--target=nvptx64-- -march=sm_70")] {
        project.write("k.cl", kernel).kiln(&format!("cc {flags} -O2 -S k.cl")).ok();
        project.exec(cuda().join("bin/ptxas"), "-arch=sm_70 k.s -o k.cubin").ok();
    }
    let project = with_kernel();
    project.kiln("cc --target=amdgcn-mesa-mesa3d -mcpu=tahiti -c k.cl").ok().says("");
    project.kiln("verify k.o").ok();
}

#[test]
fn verify_names_unresolved_built_ins_and_a_wrong_triple() {
    let project = with_kernel();
    project.kiln(&format!("cc {HSA} -nostdlib -c -emit-llvm k.cl")).ok();
    let library = format!("{}/lib/clc/amdgcn-amd-amdhsa.bc", debians(22));
    project
        .kiln(&format!("verify k.bc -- {HSA}"))
        .code(1)
        .stderr("error: `k.bc` has unresolved built-ins\n  nothing defines [..]`sin(float)`[...]");
    project.kiln(&format!("verify k.bc {library} -- {HSA}")).ok();
    project
        .kiln(&format!("verify {library} -- {PTX}"))
        .code(1)
        .stderr("[..]\n  it is bitcode for amdgcn-amd-amdhsa, and [...]");
    project.write("cut.bc", &project.read("k.bc")[..200]);
    project.kiln("verify cut.bc").code(2).stderr("error: `cut.bc` is damaged[...]");
}

#[test]
fn a_target_or_device_that_is_not_there_is_explained() {
    let (project, old) = (with_kernel(), with_llvm_19());
    old.write("k.cl", "");
    let refusal = |project: &Project, flags: &str| project.kiln(&format!("cc {flags} -c k.cl")).code(2);
    refusal(&project, "--target=amdgcn-amd-linux")
        .stderr("error: there is no GPU library for [..]\nhint: [..]`r600--`[..]`nvptx64--nvidiacl`[..]\n");
    refusal(&project, "--target=r600-- -mcpu=rv770")
        .stderr("[..]has no library for `rv770`\nhint: the devices are `cedar`[..]\n");
    refusal(&project, "--target=r600--").stderr("error: `r600--` has a library for each device\n[...]");
    refusal(&project, "--target=amdgcn-- -mcpu=gfx940")
        .stderr("error: the device `gfx940` needs LLVM 20 or earlier, [...]");
    refusal(&old, "--target=amdgcn-- -mcpu=gfx950").stderr("error: the device `gfx950` needs LLVM 20 or later, [...]");
    old.kiln("build --preset gpu --variant nvptx64_cuda").code(2).stderr("[..]needs LLVM 22 or later[...]");
}
