//! OpenCL's built-ins: a kernel for each, through NVIDIA's assembler and through lld, and some run on the host.

use std::collections::BTreeSet;

use regex::Regex;

use crate::gpu::{HSA, PTX, cuda, rocm, with_llvm_19};
use crate::support::*;

const KERNELS_IN_A_FILE: usize = 400;
/// Their objects belong to the vendor's runtime, and only its library knows their insides.
const FOR_THE_RUNTIME: [&str; 5] = ["image", "reserve_id_t", "queue_t", "clk_event_t", "ndrange_t"];
/// Clang has these built in, and so they are in no header.
const OF_POINTERS: &str =
    "kernel void pointers(global int *g, local int *l) { int p = 0, *any = *g ? (int *)g : *l ? (int *)l : &p;
    *g = !to_global(any) + !to_local(any) + !to_private(any); }\n";

/// One overload.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct BuiltIn {
    name: String,
    result: String,
    parameters: Vec<String>,
}

impl BuiltIn {
    fn is_for_the_runtime(&self) -> bool {
        self.parameters.iter().chain([&self.result]).any(|kind| FOR_THE_RUNTIME.iter().any(|word| kind.contains(word)))
    }

    /// The declarations that kernels get lack depth images, and the mipmaps of `read_write` images.
    fn is_only_in_the_header(&self) -> bool {
        let has = |word: &str| self.parameters.iter().any(|kind| kind.contains(word));
        has("depth") || (has("read_write") && self.parameters.len() > 3)
    }

    /// The arguments come from memory, so that nothing is folded away.
    fn kernel(&self, number: usize) -> String {
        let is_handle = |kind: &str| ["image", "sampler_t", "queue_t"].iter().any(|word| kind.contains(word));
        let handles = self.parameters.iter().enumerate().filter(|(_, kind)| is_handle(kind));
        let handles: String = handles.map(|(place, kind)| format!(", {kind} handle{place}")).collect();
        let argument = |(place, kind): (usize, &String)| match kind.strip_suffix("*__private") {
            _ if kind == "..." => "*g, 1.5f".to_owned(),
            Some(to) if to.contains("__private") => format!("({to} *)&own"),
            Some(to) if to.contains("__local") => format!("({to} *)l"),
            Some(to) if to.contains("__constant") && self.name == "printf" => "\"%d %f\\n\"".to_owned(),
            Some(to) if to.contains("__constant") => format!("({to} *)c"),
            Some(to) => format!("({to} *)g"),
            None if is_handle(kind) => format!("handle{place}"),
            None if kind.ends_with("clk_event_t") => "CLK_NULL_EVENT".to_owned(),
            None if kind.ends_with("reserve_id_t") => "CLK_NULL_RESERVE_ID".to_owned(),
            None if kind.ends_with("event_t") => "0".to_owned(),
            None => format!("*(global {} *)(g + {})", kind.replace("__private ", ""), 128 * place),
        };
        let arguments: Vec<String> = self.parameters.iter().enumerate().map(argument).collect();
        let store = match self.result.as_str() {
            "void" | "event_t" | "clk_event_t" | "queue_t" => String::new(),
            kind => format!("*(global {kind} *)g = "),
        };
        format!(
            "kernel void k{number}(global char *g, local char *l, constant char *c{handles}) {{ long16 own = *g; {store}{}({}); }}\n",
            self.name,
            arguments.join(", ")
        )
    }
}

/// What clang's header declares for the target.
fn declared(project: &Project, flags: &str) -> Vec<BuiltIn> {
    let dump = format!("{flags} -nogpulib -cl-no-stdinc -include opencl-c.h -fsyntax-only -Xclang -ast-dump -xcl -");
    let function =
        Regex::new(r"(?m)^[|`]-FunctionDecl .* (\w+) '([^(']+) \(([^']*?)\)(?: __attribute__[^']*)?'").unwrap();
    let text = project.llvm("clang", &dump).ok().stdout;
    let built_in = |found: regex::Captures| BuiltIn {
        name: found[1].into(),
        result: found[2].into(),
        parameters: found[3].split(", ").filter(|kind| !["", "void"].contains(kind)).map(str::to_owned).collect(),
    };
    function.captures_iter(&text).map(built_in).collect()
}

/// Makes machine code of those built-ins of OpenCL C 1.2, 2.0 and 3.0 that are wanted, and counts them.
fn sweep(target: &str, mut is_wanted: impl FnMut(&BuiltIn) -> bool) -> usize {
    let project = Project::new();
    let (mut seen, mut count) = (BTreeSet::new(), 0);
    for version in ["CL1.2", "CL2.0", "CL3.0"] {
        let flags = format!("{target} -cl-std={version}");
        let mut built_ins = declared(&project, &flags);
        built_ins.retain(|one| seen.insert(one.clone()) && is_wanted(one));
        count += built_ins.len();
        for some in built_ins.chunks(KERNELS_IN_A_FILE) {
            let kernels: String = some.iter().enumerate().map(|(number, one)| one.kernel(number)).collect();
            let half = "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n";
            project.write("k.cl", [half, &kernels, if version == "CL2.0" { OF_POINTERS } else { "" }].concat());
            if target == PTX {
                project.kiln(&format!("cc {flags} -O2 -w k.cl -S -o k.ptx")).ok();
                project.exec(cuda().join("bin/ptxas"), "-arch=sm_70 -O1 k.ptx -o k.cubin").ok();
            } else {
                project.kiln(&format!("cc {flags} -O2 -w k.cl -o k.co")).ok();
                project.llvm("llvm-nm", "-u k.co").ok().stdout("");
            }
        }
    }
    count
}

/// One overload of each name. The conversions, which are most of the names, get one for each type.
fn slice() -> impl FnMut(&BuiltIn) -> bool {
    let mut names = BTreeSet::new();
    move |one| {
        let name = if one.name.starts_with("convert_") { &one.result } else { &one.name };
        !one.is_for_the_runtime() && names.insert(name.clone())
    }
}

#[test]
fn one_overload_of_each_assembles_for_nvidia() {
    assert!(sweep(PTX, slice()) > 300);
}

#[test]
fn one_overload_of_each_links_for_amd() {
    assert!(sweep(HSA, slice()) > 400);
}

#[test]
#[ignore = "slow sweep"]
fn every_overload_assembles_for_nvidia() {
    assert_eq!(sweep(PTX, |_| true), 9982, "docs/support.md gives this count");
}

#[test]
#[ignore = "slow sweep"]
fn every_overload_links_for_amd() {
    assert_eq!(sweep(HSA, |one| !one.is_for_the_runtime()), 12698, "docs/support.md gives this count");
}

#[test]
#[ignore = "builds libclc once more"]
fn the_runtimes_own_link_once_amds_libraries_are_named() {
    let flags = format!("{HSA} {}", rocm());
    // ROCm 5.2 has `enqueue_marker` under the name that an older clang gave it.
    let is_wanted =
        |one: &BuiltIn| one.is_for_the_runtime() && !one.is_only_in_the_header() && one.name != "enqueue_marker";
    assert_eq!(sweep(&flags, is_wanted), 294, "docs/support.md gives this count");
}

/// A GPU's IR as the host's clang takes it. AMD's intrinsics become calls of functions.
fn for_host(code: &str) -> String {
    let only_for_gpus =
        r#"(?m)^(target|attributes) .*|,? addrspace\(\d+\)| syncscope\("[^"]*"\)| amdgpu_kernel| immarg| #\d+"#;
    let code = Regex::new(only_for_gpus).unwrap().replace_all(code, "").replace("addrspacecast", "bitcast");
    let intrinsic = Regex::new(r"@llvm\.(amdgcn[\w.]+)").unwrap();
    intrinsic.replace_all(&code, |found: &regex::Captures| format!("@{}", found[1].replace('.', "_"))).into_owned()
}

/// Runs the IR that `compile` makes of `tests/programs/hsa/kernel.cl`, with the hidden arguments where its metadata wants them.
pub fn run_on_host(project: &Project, wavefront: u32, compile: impl Fn(&str) -> Outcome) -> Outcome {
    project.write("kernel.cl", include_str!("../programs/hsa/kernel.cl"));
    project.write("wavefronts.c", include_str!("../programs/hsa/wavefronts.c"));
    let assembly = compile("-cl-std=CL2.0 -O2 -S kernel.cl -o -").ok().stdout;
    let argument = Regex::new(r"\.offset: +(\d+)\s+\.size: +\d+\s+\.value_kind: +(hidden_\w+)").unwrap();
    // They follow the kernel's one pointer.
    let layout: String =
        argument.captures_iter(&assembly).map(|found| format!("#define {} ({} - 8)\n", &found[2], &found[1])).collect();
    project.write("layout.h", format!("#define WAVE {wavefront}\n{layout}"));

    let code = compile("-cl-std=CL2.0 -O2 -S -emit-llvm kernel.cl -o -").ok().stdout;
    project.write("kernel.ll", for_host(&code));
    project.llvm("clang", "-w -pthread kernel.ll wavefronts.c -lm -o wavefronts").ok();
    project.exec(project.path("wavefronts"), "")
}

#[test]
fn work_items_and_groups_get_right_answers_with_each_code_object_version() {
    let project = Project::new();
    for (flags, wavefront) in [("-mcode-object-version=4", 64), ("-mcode-object-version=5", 64), ("-mcpu=gfx1100", 32)]
    {
        run_on_host(&project, wavefront, |args| project.kiln(&format!("cc {HSA} {flags} {args}"))).code(42);
    }
}

#[test]
fn so_do_they_when_stock_clang_links_the_library() {
    let project = Project::new();
    project.kiln("build --preset gpu --variant amdgcn_hsa").ok();
    let library = "-nogpulib -Xclang -mlink-builtin-bitcode -Xclang build/share/clc/amdgcn-amd-amdhsa.bc";
    for version in [4, 6] {
        let compile =
            |args: &str| project.llvm("clang", &format!("{HSA} -mcode-object-version={version} {library} {args}"));
        run_on_host(&project, 64, compile).code(42);
    }
}

#[test]
fn printf_takes_its_buffer_from_where_the_metadata_has_it() {
    let project = Project::new();
    project.write("k.cl", "kernel void k(global int *p) { printf(\"%d\\n\", *p); }\n");
    for (version, place) in [(4, 24), (5, 72)] {
        let assembly = project.kiln(&format!("cc {HSA} -mcode-object-version={version} -O2 -S k.cl -o -")).ok();
        let metadata = format!(".offset: [..] {}\n[..]\n[..] hidden_printf_buffer\n", place + 8);
        assembly.stdout(&format!("[...]\n__printf_alloc:[...]s_load_dwordx2 [..], {place:#x}\n[...]{metadata}[...]"));
    }
}

#[test]
fn barriers_and_atomics_keep_their_order() {
    let project = Project::new();
    let lock = "kernel void k(global atomic_int *lock, global int *p) {
        while (atomic_exchange_explicit(lock, 1, memory_order_acquire, memory_scope_device)) {}
        barrier(0);
        *p += 1;
        atomic_fetch_sub_explicit(lock, 1, memory_order_release, memory_scope_device);
        barrier(CLK_GLOBAL_MEM_FENCE);
        p[1] = p[get_local_id(0)];
    }";
    project.write("k.cl", lock);
    let assembly = |flags: &str| project.kiln(&format!("cc {flags} -cl-std=CL3.0 -O2 -S k.cl -o -")).ok();
    assembly(PTX).stdout("[...]atom.global.exch[..]\n\tmembar.gl;[...]bar.sync[...]membar.gl;\n\tatom.global.add[...]");
    assembly(&format!("{HSA} -mcpu=gfx1030")).stdout("[...]s_barrier[...]s_barrier\n\tbuffer_gl0_inv[...]");
}

fn check_arithmetic(project: &Project) {
    project.write("functions.cl", include_str!("../programs/maths/functions.cl"));
    project.write("check.c", include_str!("../programs/maths/check.c"));
    let code = project.kiln(&format!("cc {PTX} -O2 -S -emit-llvm functions.cl -o -")).ok().stdout;
    project.write("functions.ll", for_host(&code));
    project.llvm("clang", "-w functions.ll check.c -lm -o check").ok();
    project.exec(project.path("check"), "").ok().stdout("done\n");
}

#[test]
fn arithmetic_is_right_where_libclcs_own_is_not() {
    check_arithmetic(&Project::new());
}

#[test]
#[ignore = "builds libclc for a second compiler"]
fn so_is_it_with_llvm_19() {
    check_arithmetic(&with_llvm_19());
}

#[test]
fn printf_hands_nvidias_driver_only_formats_that_it_knows() {
    let project = Project::new();
    project.write("library.c", include_str!("../../src/runtime/recipe/support/opencl/ptx_printf.c"));
    project.write("main.c", include_str!("../programs/ptx_printf.c"));
    project.llvm("clang", "-w main.c -o main").ok();
    let (ones, twos) = (["1"; 16].join(","), ["2"; 16].join(","));
    project.exec(project.path("main"), "").ok().stdout(&format!(
        "-3 255 -300 10000000000|  1.5% ok text\n-1,2,3|1.5,2.5|004,005,006,007|8\n{ones} {twos} 3,-4\na wrong  gives -1\n"
    ));
}
