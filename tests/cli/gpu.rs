//! libclc, held to Debian's builds of it, and kernels that use it.

use crate::support::*;

const HSA: &str = "--target=amdgcn-amd-amdhsa -mcpu=gfx900";
const PTX: &str = "--target=nvptx64--nvidiacl -march=sm_70";

/// `./x test` unpacks them there.
fn debians(major: u32) -> String {
    installed(&format!("libclc-{major}/usr")).display().to_string()
}

fn with_llvm_19() -> Project {
    Project::new().env("CROSSKILN_LLVM", "/usr/lib/llvm-19/bin/llvm-config")
}

fn with_kernel() -> Project {
    let project = Project::new();
    project.write("k.cl", include_str!("../programs/kernel.cl"));
    project
}

#[test]
fn the_library_for_hsa_is_debians_byte_for_byte() {
    let project = Project::new();
    project.kiln("build --preset gpu --variant amdgcn_hsa").ok();
    project
        .exec("cmp", &format!("build/share/clc/amdgcn-amd-amdhsa.bc {}/lib/clc/amdgcn-amd-amdhsa.bc", debians(22)))
        .ok();
    project
        .exec("pkg-config", "--libs build/share/pkgconfig/libclc.pc")
        .ok()
        .stdout("-Lbuild/share/pkgconfig/../../share/clc[..]\n");
    project.kiln("plan --preset gpu --variant amdgcn_hsa").ok().stdout("[...]0 to build, 1 up to date\n");
}

#[test]
#[ignore = "builds libclc for a second compiler"]
fn so_is_one_for_llvm_19_with_its_headers_where_a_packager_wants_them() {
    let project = with_llvm_19().env("DESTDIR", "stage");
    project
        .kiln("build --preset gpu --variant nvptx64_nvidiacl --prefix /usr --libdir lib/clc --pkgconfigdir /opt/pc")
        .ok();
    project
        .exec("cmp", &format!("stage/usr/lib/clc/nvptx64--nvidiacl.bc {}/lib/clc/nvptx64--nvidiacl.bc", debians(19)))
        .ok();
    project.exec("diff", &format!("-r stage/usr/include {}/include", debians(19))).ok();
    project.exec("ls", "-A stage/usr").ok().stdout("include\nlib\n");
    assert_matches(&project.text("stage/opt/pc/libclc.pc"), "includedir=/usr/include\nlibexecdir=/usr/lib/clc\n[...]");
    project
        .kiln("build --preset gpu --variant nvptx64_nvidiacl --out tree --libdir /usr/lib")
        .code(2)
        .stderr("error: `/usr/lib` lies outside the tree\n[...]");
}

#[test]
#[ignore = "slow sweep"]
fn every_library_and_alias_is_debians() {
    let project = Project::new();
    project.kiln("build --preset gpu").ok();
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
#[ignore = "builds libclc for a second GPU"]
fn a_kernel_becomes_ptx_that_leaves_only_nvidias_functions() {
    let project = with_kernel();
    project.kiln(&format!("cc {PTX} -S k.cl -o k.ptx")).ok().says("");
    assert_matches(&project.text("k.ptx"), "[...].target sm_70[...]bar.sync[...]");
    project
        .kiln(&format!("verify k.ptx -- {PTX}"))
        .ok()
        .stdout("left to NVIDIA's driver and libdevice: [..]`__nv_sqrtf`\nfits\n");
    project.kiln("cc --target=nvptx64-nvidia-nvcl -march=sm_90 -S k.cl -o k.ptx").ok().says("");
    project.kiln(&format!("verify k.ptx -- {PTX}")).code(1).stderr("[...]it is for `sm_90`[...]");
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
