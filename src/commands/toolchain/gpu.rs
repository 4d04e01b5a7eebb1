//! A manifest's GPU variants, and their place in the tree.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Destination, Toolchain};
use crate::base::{Error, Result, quoted_list, report};
use crate::commands::user_files::{Content, Output};
use crate::commands::verify;
use crate::machine::gpu::{Gpu, Library};
use crate::machine::inspect;
use crate::manifest::{Stated, or_rejection};
use crate::runtime::gpu::{Job, Products, Supplier};
use crate::runtime::recipe::libclc::FOLDER;

/// The list of the files that the libraries share.
const SHARED: &str = "clc";

pub struct GpuVariant {
    pub stated: Stated,
    pub gpu: Gpu,
    pub libraries: Vec<Library>,
}

/// One library, and the variants that want it.
pub struct Wanted<'a> {
    pub library: &'a Library,
    pub variants: Vec<&'a str>,
    pub job: Job,
}

/// Optional variants that this LLVM cannot build go into `left_out`, each with the cause.
pub fn resolve(supplier: &Supplier, stated: &[Stated], left_out: &mut Vec<(String, Error)>) -> Result<Vec<GpuVariant>> {
    let mut variants: Vec<GpuVariant> = Vec::new();
    for stated in stated {
        let Stated { name, place, .. } = stated;
        let gpu = Gpu::of_words(&stated.flags).ok_or_else(|| place.error("these flags name no GPU"))?;
        let libraries = match or_rejection(supplier.libraries(&gpu))? {
            Ok(libraries) => libraries,
            Err(error) if stated.is_optional() => {
                left_out.push((name.clone(), error));
                continue;
            }
            Err(error) => {
                return Err(place.error(format!("the variant `{name}` cannot be built")).detail(error.render("cause")));
            }
        };
        let clashes = |other: &&GpuVariant| {
            other.gpu.other_flags != gpu.other_flags && other.libraries.iter().any(|its| libraries.contains(its))
        };
        if let Some(other) = variants.iter().find(clashes) {
            return Err(place
                .error(format!("`{name}` and `{}` would write one file with different flags", other.stated.name))
                .hint("give them the same flags, or build them from separate manifests"));
        }
        variants.push(GpuVariant { stated: stated.clone(), gpu, libraries });
    }
    Ok(variants)
}

pub fn list_name(library: &Library) -> String {
    format!("{FOLDER}/{}", library.file_name())
}

impl Toolchain<'_> {
    /// Warns only when all variants are wanted. To name one that is left out is an error.
    pub fn warn_of_left_out_gpus(&self, patterns: &[String]) {
        for (name, cause) in self.gpus_left_out.iter().filter(|_| patterns.is_empty()) {
            report::warning(&Error::failed(format!("leaving out `{name}`")).detail(cause.summary()));
        }
    }

    pub fn gpu_jobs<'v>(&self, variants: &[&'v GpuVariant]) -> Result<Vec<Wanted<'v>>> {
        let mut wanted: Vec<Wanted> = Vec::new();
        let Some(supplier) = &self.gpu_supplier else { return Ok(wanted) };
        for variant in variants {
            let name = variant.stated.name.as_str();
            for library in &variant.libraries {
                if let Some(earlier) = wanted.iter_mut().find(|earlier| earlier.library == library) {
                    earlier.variants.push(name);
                } else {
                    let job = supplier.job(library, &variant.gpu.other_flags, false)?;
                    wanted.push(Wanted { library, variants: vec![name], job });
                }
            }
        }
        Ok(wanted)
    }

    /// A wrong triple is an error. Undefined functions are only a warning, since another library may define them.
    pub(super) fn check_gpu_library(&self, wanted: &Wanted, products: &Products) -> Result<()> {
        let name = wanted.library.file_name();
        let module =
            products.bitcode(&name).map(|file| inspect::gpu::read(self.compiler, file, None)).transpose()?.flatten();
        let module = module.filter(|module| module.triple.is_like(&wanted.library.triple)).ok_or_else(|| {
            Error::failed(format!("`{name}` came out for another target"))
                .hint("look at the triples in the source's `.ll` files")
        })?;
        if wanted.job.task().is_none() {
            let (findings, _) = verify::gpu::check(&[inspect::gpu::Module { name, ..module }], &[], None);
            for problem in findings.problems {
                let warning = Error::failed(format!("{} {}", quoted_list(&problem.objects), problem.what));
                report::warning(&warning.details(problem.causes));
            }
        }
        Ok(())
    }
}

/// Writes the libraries, their aliases, the headers and `libclc.pc`.
pub fn write(output: &mut Output, destination: &Destination, built: &[(&Wanted, &Products)]) -> Result<()> {
    let mut shared: BTreeMap<PathBuf, Content> = BTreeMap::new();
    let mut has_headers = false;
    for (wanted, products) in built {
        let mut own = BTreeMap::new();
        for (from, to) in &products.files {
            has_headers |= to.starts_with("include/");
            let list = if *to == list_name(wanted.library) { &mut own } else { &mut shared };
            list.insert(destination.place_of(to)?, Content::File(from.clone()));
        }
        for alias in wanted.library.alias_names() {
            own.insert(destination.place_of(&format!("{FOLDER}/{alias}"))?, Content::Link(wanted.library.file_name()));
        }
        output.write_set(&list_name(wanted.library), own)?;
    }
    let (headers, libraries) = (destination.for_pkg_config("include")?, destination.for_pkg_config(FOLDER)?);
    let (variable, flags) =
        if has_headers { (format!("includedir={headers}\n"), "Cflags: -I${includedir}\n") } else { Default::default() };
    let description = format!(
        "{variable}libexecdir={libraries}\n\nName: libclc\nDescription: OpenCL C's built-in functions, as LLVM bitcode\n\
         Version: 0.2.0\n{flags}Libs: -L${{libexecdir}}\n"
    );
    shared.insert(destination.place_of("share/pkgconfig/libclc.pc")?, Content::Text(&description));
    output.write_set(SHARED, shared)
}
