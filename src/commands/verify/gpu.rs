//! `verify` for GPUs: the triple, the device, and built-ins that nothing supplies.

use std::collections::{BTreeMap, BTreeSet};

use super::{File, Findings, describe};
use crate::base::quoted_list;
use crate::machine::Target;
use crate::machine::gpu::{Gpu, is_vendors_symbol};
use crate::machine::inspect::demangle;
use crate::machine::inspect::gpu::Module;

/// AMD's older names, and the ones that its code objects have.
#[rustfmt::skip]
const SAME_DEVICE: [(&str, &str); 14] = [
    ("tahiti", "gfx600"), ("pitcairn verde", "gfx601"), ("hainan oland", "gfx602"), ("kaveri", "gfx700"),
    ("hawaii", "gfx701"), ("kabini mullins", "gfx703"), ("bonaire", "gfx704"), ("carrizo", "gfx801"),
    ("iceland tonga", "gfx802"), ("fiji polaris10 polaris11", "gfx803"), ("tongapro", "gfx805"), ("stoney", "gfx810"),
    ("palm", "cedar"), ("sumo2", "sumo"),
];

/// Symbols that are left for someone else, by who that is.
pub type Supplied = BTreeMap<&'static str, BTreeSet<String>>;

/// Libraries of bitcode can be linked only into bitcode. What is left in other code has to come from the driver.
fn supplier(module: &Module, symbol: &str) -> Option<&'static str> {
    let triple = &module.triple;
    let starts = |starts: &[&str]| starts.iter().any(|start| symbol.starts_with(start));
    match symbol {
        "vprintf" | "malloc" | "free" | "__assertfail" if triple.is_ptx() => Some("NVIDIA's driver"),
        "SCRATCH_RSRC_DWORD0" | "SCRATCH_RSRC_DWORD1" if !triple.is_hsa() => Some("Mesa's driver"),
        _ if !module.is_bitcode() => None,
        "__CLC_SUBNORMAL_DISABLE" => Some("a subnormal helper module"),
        _ if triple.is_ptx() && starts(&["__nv_", "__nvvm_"]) => Some("NVIDIA's libdevice"),
        "printf" if triple.arch == "amdgcn" => Some("LLVM's code generator"),
        _ if triple.arch == "amdgcn" && starts(&["__ocml_", "__ockl_", "__oclc_", "__printf_alloc"]) => {
            Some("AMD's device libraries")
        }
        // OpenCL's built-ins are overloaded, and so their names are mangled.
        _ if triple.is_clspv() && starts(&["_Z", "__spirv_", "__clspv", "clspv.", "__clc_"]) => {
            Some("the Vulkan or OpenCL driver")
        }
        _ => None,
    }
}

/// The next step for a module in which these `names` are undefined.
fn cure(module: &Module, names: &[String]) -> &'static str {
    let is_for_runtime =
        |name: &String| ["image", "pipe", "enqueue_", "_event", "ndrange_"].iter().any(|it| name.contains(it));
    match (module.triple.is_ptx(), names.iter().any(|name| is_vendors_symbol(name))) {
        _ if module.is_bitcode() => "compile it with `crosskiln cc`, or give `verify` the library too",
        (true, true) => "compile it with `crosskiln cc`, and name NVIDIA's libdevice with `--cuda-path=DIR`",
        (false, true) => "compile it with `crosskiln cc`, and name AMD's libraries with `--rocm-path=DIR`",
        _ if names.iter().any(is_for_runtime) => {
            "images, pipes and device-side queues need the vendor's own library; link it with `-mlink-builtin-bitcode`"
        }
        (true, false) => "define them and compile with `crosskiln cc`; add `-fgpu-rdc` if a later link supplies them",
        (false, false) => "compile it with `crosskiln cc`, and link it with the code that defines them",
    }
}

pub fn describe_module(module: &Module) -> String {
    let triple = if module.states_system { module.triple.to_string() } else { module.triple.arch.clone() };
    let device = module.device.as_ref().map(|device| format!(", {device}")).unwrap_or_default();
    format!("{} for {triple}{device}", module.kind)
}

/// Without a `target`, the first module stands for it. `others` are the files that are for no GPU.
pub fn check(modules: &[Module], others: &[File], target: Option<&Gpu>) -> (Findings, Supplied) {
    let (mut findings, mut supplied) = (Findings::default(), Supplied::new());
    let (triple, states_system, device, whose) = match (target, modules.first()) {
        (Some(gpu), _) => (&gpu.triple, true, gpu.device.as_deref(), "the target".to_owned()),
        (None, Some(first)) => {
            (&first.triple, first.states_system, first.device.as_deref(), format!("`{}`", first.name))
        }
        (None, None) => return (findings, supplied),
    };
    let what = if target.is_some() { "does not fit this target" } else { "cannot be linked with the others" };
    let hint = "build it again with the target's flags";
    let mismatch = |description: &str| format!("it is {description}, and {whose} is for `{triple}`");
    for file in others {
        let cause = |object| vec![mismatch(describe(object).split(';').next().unwrap_or_default())];
        findings.add(what, hint, file.objects.iter().map(|object| (object.name.clone(), cause(object))));
    }
    for module in modules {
        let partners = modules.iter().filter(|other| module.is_bitcode() || !other.is_bitcode());
        let tables = Vec::from_iter(partners.filter_map(|other| other.symbols.as_ref()));
        let defines = |name: &String| tables.iter().any(|symbols| symbols.defined.contains(name));
        let is_alike = module.triple.arch == triple.arch
            && (module.triple.is_like(triple) || !module.states_system || !states_system);
        let cause = match (module.device.as_deref(), device) {
            _ if !is_alike => Some(mismatch(&describe_module(module))),
            (Some(its), Some(wanted)) if !runs_on(its, wanted) => {
                Some(format!("it is for `{its}`, and {whose} is for `{wanted}`"))
            }
            _ => None,
        };
        findings.add(what, hint, [(module.name.clone(), cause.into_iter().collect())]);
        let Some(symbols) = &module.symbols else {
            findings.skip(&module.name, "symbols", "SPIR-V's are not read");
            continue;
        };
        let mut unresolved = Vec::new();
        for name in symbols.undefined.iter().filter(|name| !name.starts_with("llvm.") && !defines(name)) {
            match supplier(module, name) {
                Some(supplier) => drop(supplied.entry(supplier).or_default().insert(name.clone())),
                None => unresolved.push(demangle(name)),
            }
        }
        let hint = cure(module, &unresolved);
        let causes = (!unresolved.is_empty()).then(|| format!("nothing defines {}", quoted_list(unresolved)));
        findings.add("has unresolved built-ins", hint, [(module.name.clone(), Vec::from_iter(causes))]);
    }
    (findings, supplied)
}

/// Refuses every module, since the target is no GPU.
pub fn refuse(modules: &[Module], target: &Target, findings: &mut Findings) {
    let cause = |module: &Module| format!("it is {}, and the target is {}", describe_module(module), target.code.arch);
    let found = modules.iter().map(|module| (module.name.clone(), vec![cause(module)]));
    findings.add("does not fit this target", "build it again with the target's flags", found);
}

/// AMD's generic targets, and the devices that each covers. Names do not tell: `gfx9-generic` leaves out gfx908.
const FAMILIES: [(&str, &str); 7] = [
    ("gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"),
    ("gfx9-4-generic", "gfx940 gfx941 gfx942 gfx950"),
    ("gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"),
    ("gfx10-3-generic", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"),
    ("gfx11-generic", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153"),
    ("gfx12-generic", "gfx1200 gfx1201"),
    ("gfx12-5-generic", "gfx1250 gfx1251"),
];

fn runs_on(code: &str, device: &str) -> bool {
    let number = |name: &str| name.strip_prefix("sm_")?.trim_end_matches(char::is_alphabetic).parse::<u32>().ok();
    let is_other_name =
        SAME_DEVICE.iter().any(|(names, same)| *same == code && names.split(' ').any(|name| name == device));
    // The driver compiles PTX for later devices too, unless a letter ties it to one.
    let is_earlier_ptx = code.ends_with(char::is_numeric) && number(code).is_some() && number(code) <= number(device);
    let is_of_family =
        FAMILIES.iter().any(|(family, names)| *family == code && names.split(' ').any(|name| name == device));
    code == device
        || is_other_name
        || is_earlier_ptx
        || is_of_family
        || [("cypress", "hemlock"), ("cayman", "aruba")].contains(&(code, device))
}
