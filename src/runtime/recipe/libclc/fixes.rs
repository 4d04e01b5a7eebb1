//! Mends of libclc's source, where a kernel would be wrong or incomplete. Those of its arithmetic are in `results`.

use super::places;
use crate::engine::Fix;
use crate::machine::gpu::Triple;

/// A statement that reads a hidden argument where Mesa puts it, and what reads it where HSA does.
pub struct HiddenArgument {
    pub function: &'static str,
    /// A regular expression, which `sed -E` reads too.
    pub mesas: &'static str,
    pub hsas: &'static str,
}

pub const HIDDEN_ARGUMENTS: [HiddenArgument; 2] = [
    HiddenArgument {
        function: "get_global_offset",
        mesas: r"return ptr\[dim \+ 1\];",
        hsas: "{ unsigned long __clc_hsa_global_offset(unsigned); return __clc_hsa_global_offset(dim); }",
    },
    HiddenArgument {
        function: "get_work_dim",
        mesas: r"return ptr\[0\];",
        hsas: "{ unsigned __clc_hsa_work_dim(void); return __clc_hsa_work_dim(); }",
    },
];

/// Skips a layer's file if it calls a vendor's library and the generic layer has one of that name.
const PREFER_GENERIC: &str = r#"set( own "$${CMAKE_CURRENT_SOURCE_DIR}/$${dir}" )
if( NOT dir MATCHES generic AND ( EXISTS "$${own}/../generic/$${f}" OR EXISTS "$${own}/../../generic/lib/$${f}" ) )
  file( STRINGS "$${own}/$${f}" vendor_calls REGEX "__(nv|ocml|ockl)_" )
  if( vendor_calls )
    continue()
  endif()
endif()
$0"#;

/// `folder` is libclc's within the source.
pub fn for_library(triple: &Triple, folder: &str, has_vendor_library: bool) -> Vec<Fix> {
    let mut fixes = Vec::new();
    if !has_vendor_library {
        for list in [format!("{folder}cmake"), format!("{folder}CMakeLists.txt")] {
            let first_of_its_name = r"if\( NOT \$\{(f|name)\} IN_LIST objects \)";
            let fix = Fix::replace("generic-maths", &[list], first_of_its_name, PREFER_GENERIC);
            fixes.push(fix.needed_with("IN_LIST objects"));
        }
    }
    // Without a fence flag, `barrier` is "unreachable", and LLVM deletes the kernel.
    let no_flags = r"(return __CLC_MEMORY_GLOBAL;\s*)__builtin_unreachable\(\);";
    let fix = Fix::replace("barrier-flags", &[folder], no_flags, "${1}return __CLC_MEMORY_LOCAL;");
    fixes.push(fix.needed_with(r"__CLC_MEMORY_GLOBAL;\s*__builtin_unreachable"));
    fixes.extend(super::results::fixes(folder));
    // Beyond the third dimension an id is 0 and a size is 1.
    let (id, size) = (r"(_id_z\(\);\s*default:\s*return )1;", r"(_n(?:cta|t)id_z\(\);\s*default:\s*return )0;");
    let (wrong, right) = if triple.is_ptx() { (size, "${1}1;") } else { (id, "${1}0;") };
    fixes.push(Fix::replace("fourth-dimension", &[folder], wrong, right).needed_with(wrong));
    if triple.is_ptx() {
        fixes.extend(for_ptx(folder));
    } else {
        // A fence after the barrier keeps a later load from hitting a stale cache.
        let fenced = r#"__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"); $0
                        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");"#;
        fixes.push(Fix::replace("barrier-fences", &[folder], r"__builtin_amdgcn_s_barrier\(\);", fenced));
    }
    if triple.is_hsa() {
        fixes.extend(for_hsa(folder));
    }
    fixes
}

fn for_ptx(folder: &str) -> [Fix; 2] {
    let natives = r"math/native_(sin|cos|tan|exp|exp2|exp10|log|log2|log10|powr)\.cl\r?\n";
    let changes = [format!("{folder}clc/lib/generic/atomic/clc_atomic_def.inc")];
    [
        // The `native_*` functions use intrinsics that LLVM cannot compile for NVPTX. `ptx.cl` has them instead.
        Fix::replace("native-maths", &places(folder, "generic", "SOURCES"), natives, ""),
        Fix::wrap("atomic-order", &changes, include_str!("../support/opencl/ptx_ordered_atomics.h"), "")
            .needed_with("__scoped_atomic_fetch_"),
    ]
}

fn for_hsa(folder: &str) -> Vec<Fix> {
    let mut fixes = Vec::new();
    for HiddenArgument { function, mesas, hsas } in HIDDEN_ARGUMENTS {
        let inner = format!("{folder}clc/lib/amdgcn/workitem/clc_{function}.cl");
        let paths = [&[inner][..], &places(folder, "amdgcn", &format!("workitem/{function}.cl"))].concat();
        fixes.push(Fix::replace("hidden-arguments", &paths, mesas, hsas).needed_with(r"ptr\["));
    }
    // libclc's `get_local_size` is that of a whole group, as these three need. `hsa_groups.cl` has the true one.
    let rename = "#define get_local_size get_enqueued_local_size\n";
    for (layer, function) in
        [("amdgcn-amdhsa", "get_local_size"), ("amdgcn-amdhsa", "get_num_groups"), ("generic", "get_global_id")]
    {
        let paths = places(folder, layer, &format!("workitem/{function}.cl"));
        fixes.push(Fix::wrap("partial-groups", &paths, rename, "").needed_with("__dispatch_ptr"));
    }
    fixes
}
