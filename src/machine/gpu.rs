//! GPU triples and devices, and the bitcode library that serves each.
//!
//! Which devices share a library is libclc's choice, not the compiler's. It is restated here because classic trees have
//! no CMake to say it, and a test holds it to upstream's.

use std::ops::RangeInclusive;

use crate::base::{Error, Result, host, process, quoted_list};
use crate::clang::{Arg, Compiler, PINNED_MAJORS, args};
use crate::store::{Inputs, Store};

type Majors = RangeInclusive<u32>;
const ALWAYS: Majors = 0..=u32::MAX;

const ARCHITECTURES: [&str; 8] = ["r600", "amdgcn", "nvptx", "nvptx64", "clspv", "clspv64", "spirv", "spirv64"];

/// libclc's names, and the LLVM versions whose libclc has each.
const TRIPLES: [(&str, Majors); 14] = [
    ("r600--", ALWAYS),
    ("amdgcn--", ALWAYS),
    ("amdgcn--amdhsa", 0..=21),
    ("amdgcn-amd-amdhsa", 22..=u32::MAX),
    ("amdgcn-mesa-mesa3d", ALWAYS),
    ("nvptx--", 0..=21),
    ("nvptx--nvidiacl", 0..=21),
    ("nvptx64--", ALWAYS),
    ("nvptx64--nvidiacl", ALWAYS),
    ("nvptx64-nvidia-cuda", 22..=u32::MAX),
    ("clspv--", ALWAYS),
    ("clspv64--", ALWAYS),
    ("spirv-mesa3d-", ALWAYS),
    ("spirv64-mesa3d-", ALWAYS),
];

/// A library's device, and then its aliases.
const R600: [&str; 4] =
    ["cedar palm sumo sumo2 redwood juniper", "cypress hemlock", "barts turks caicos", "cayman aruba"];
const AMDGCN: [&str; 1] = [
    "tahiti pitcairn verde oland hainan bonaire kabini kaveri hawaii mullins tonga tongapro iceland \
    carrizo fiji stoney polaris10 polaris11 gfx602 gfx705 gfx805 gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c \
    gfx940 gfx941 gfx942 gfx950 gfx1010 gfx1011 gfx1012 gfx1013 gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 \
    gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1200 gfx1201 gfx1250 gfx1251",
];

/// For messages: the devices that only some versions of LLVM have.
const DEVICE_VERSIONS: [(&str, Majors); 6] = [
    ("gfx940 gfx941", 0..=20),
    ("gfx950 gfx1153 gfx9-4-generic sm_100 sm_100a sm_101 sm_101a sm_120 sm_120a", 20..=u32::MAX),
    ("gfx1250", 21..=u32::MAX),
    ("sm_103 sm_103a sm_121 sm_121a", 21..=u32::MAX),
    ("gfx1251", 22..=u32::MAX),
    ("sm_88 sm_110 sm_110a", 22..=u32::MAX),
];

#[derive(Debug, Clone, PartialEq)]
pub struct Triple {
    pub arch: String,
    pub vendor: String,
    pub os: String,
}

/// What some flags say of a GPU.
#[derive(Debug, Clone)]
pub struct Gpu {
    pub spelt: String,
    pub triple: Triple,
    pub device: Option<String>,
    /// The flags other than those that name the triple and the device.
    pub other_flags: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Library {
    pub triple: Triple,
    pub device: Option<&'static str>,
    pub aliases: Vec<&'static str>,
}

impl std::fmt::Display for Triple {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}-{}-{}", self.arch, self.vendor, self.os)
    }
}

impl Triple {
    /// `None` unless it is for a GPU. Clang's and LLVM's other spellings are taken too.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let mut parts = text.split('-').map(|part| if ["unknown", "none"].contains(&part) { "" } else { part });
        let arch = match parts.next()? {
            "spir" => "clspv",
            "spir64" => "clspv64",
            "spirv32" => "spirv",
            arch => ARCHITECTURES.into_iter().find(|known| *known == arch)?,
        };
        let (vendor, os) = match (parts.next().unwrap_or_default(), parts.next()) {
            (os, None) if !["amd", "mesa", "nvidia"].contains(&os) && !arch.starts_with("spirv") => ("", os),
            (vendor, os) => (vendor, os.unwrap_or_default()),
        };
        Some(Self { arch: arch.into(), vendor: vendor.into(), os: if os == "nvcl" { "nvidiacl" } else { os }.into() })
    }

    /// Whether code for one links with code for the other. The vendor changes nothing.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.arch, &self.os) == (&other.arch, &other.os)
    }

    pub fn is_ptx(&self) -> bool {
        self.arch.starts_with("nvptx")
    }

    pub fn is_hsa(&self) -> bool {
        self.os == "amdhsa"
    }

    pub fn is_spirv(&self) -> bool {
        self.arch.starts_with("spirv")
    }

    pub fn is_clspv(&self) -> bool {
        self.arch.starts_with("clspv")
    }

    pub fn for_clang(&self) -> String {
        match self.arch.as_str() {
            "clspv" => "spir--".into(),
            "clspv64" => "spir64--".into(),
            "spirv" => "spirv32--".into(),
            "spirv64" => "spirv64--".into(),
            _ => self.to_string(),
        }
    }

    /// The folders of a classic tree, the highest first.
    pub fn layers(&self) -> Vec<String> {
        let Self { arch, vendor, os } = self;
        let family = match arch.as_str() {
            "r600" | "amdgcn" => Some("amdgpu"),
            "nvptx" | "nvptx64" => Some("ptx"),
            "clspv64" => Some("clspv"),
            _ => None,
        };
        let of = |name: &str| [format!("{name}-{vendor}-{os}"), format!("{name}-{os}"), name.to_owned()];
        [arch.as_str()].into_iter().chain(family).flat_map(of).chain(["generic".to_owned()]).collect()
    }
}

impl Library {
    fn name_for(&self, device: Option<&str>) -> String {
        let ending = if self.triple.is_spirv() { "spv" } else { "bc" };
        format!("{}{}.{ending}", device.map(|device| format!("{device}-")).unwrap_or_default(), self.triple)
    }

    pub fn file_name(&self) -> String {
        self.name_for(self.device)
    }

    pub fn alias_names(&self) -> impl Iterator<Item = String> {
        self.aliases.iter().map(|alias| self.name_for(Some(alias)))
    }
}

impl Gpu {
    pub fn of_words(words: &[String]) -> Option<Self> {
        Self::of(&args::parse(words))
    }

    /// `None` unless the arguments name a GPU's triple.
    pub fn of(args: &[Arg]) -> Option<Self> {
        let (mut spelt, mut device, mut other_flags) = (None, None, Vec::new());
        for arg in args {
            match arg.flag().and_then(|flag| flag.split_once('=')) {
                Some(("--target", triple)) => spelt = Some(triple),
                // AMD's target ids add features after a colon.
                Some(("-mcpu" | "-march", name)) => device = name.split(':').next().map(str::to_ascii_lowercase),
                _ => other_flags.extend(arg.words()),
            }
        }
        Some(Self { triple: Triple::parse(spelt?)?, spelt: spelt?.to_owned(), device, other_flags })
    }

    /// The library for the device, or those for all the triple's devices. A classic tree has no version of its own, and
    /// may have a layer for any vendor.
    pub fn libraries(&self, store: &Store, compiler: &Compiler, is_classic: bool) -> Result<Vec<Library>> {
        let triple = self.libclc_triple(compiler, is_classic)?;
        let known = clangs_devices(store, compiler, &triple)?;
        let families: &[&'static str] = match (triple.arch.as_str(), triple.os.as_str()) {
            ("r600", _) => &R600,
            ("amdgcn", "" | "mesa3d") => &AMDGCN,
            _ => &[],
        };
        let library = |family: &&'static str| {
            let mut devices = family.split_whitespace().filter(|name| known.iter().any(|known| known == name));
            Library { triple: triple.clone(), device: devices.next(), aliases: devices.collect() }
        };
        let mut libraries: Vec<Library> = families.iter().map(library).collect();
        if families.is_empty() {
            libraries.push(Library { triple: triple.clone(), device: None, aliases: Vec::new() });
        }
        let Some(device) = self.device.as_deref() else { return Ok(libraries) };
        let serves = |library: &Library| library.device == Some(device) || library.aliases.contains(&device);
        if let Some(library) = libraries.iter().find(|library| serves(library)) {
            return Ok(vec![library.clone()]);
        }
        // AMDGCN's one library serves all its devices, also under the names that have no link.
        if libraries.len() == 1 && known.iter().any(|known| known == device) {
            return Ok(libraries);
        }
        let mut of_other_versions = DEVICE_VERSIONS.iter().filter(|(_, majors)| !majors.contains(&compiler.major));
        if let Some((_, majors)) = of_other_versions.find(|(names, _)| names.split(' ').any(|name| name == device)) {
            return Err(wrong_version(&format!("the device `{device}`"), majors, compiler));
        }
        let served = known.iter().filter(|name| {
            libraries.len() == 1 || families.iter().flat_map(|family| family.split(' ')).any(|other| other == *name)
        });
        let hint = match known.is_empty() {
            true => "this target has no devices; leave the flag out".into(),
            false => format!("the devices are {}", quoted_list(served)),
        };
        Err(Error::bad_input(format!("with LLVM {}, `{triple}` has no library for `{device}`", compiler.version))
            .hint(hint))
    }

    fn libclc_triple(&self, compiler: &Compiler, is_classic: bool) -> Result<Triple> {
        let all = || TRIPLES.iter().filter_map(|(name, majors)| Some((Triple::parse(name)?, majors)));
        let is_here = |(_, majors): &(Triple, &Majors)| is_classic || majors.contains(&compiler.major);
        let alike = || all().filter(|(triple, _)| triple.is_like(&self.triple));
        match (alike().find(is_here), alike().next()) {
            (Some(_), _) if is_classic => Ok(self.triple.clone()),
            (Some((triple, _)), _) => Ok(triple),
            (None, Some((triple, majors))) => Err(wrong_version(&format!("libclc for `{triple}`"), majors, compiler)),
            (None, None) => Err(Error::bad_input(format!("there is no GPU library for `{}`", self.spelt))
                .hint(format!("the GPU targets are {}", quoted_list(all().filter(is_here).map(|(triple, _)| triple))))),
        }
    }
}

/// Whether the symbol belongs to NVIDIA's libdevice or to AMD's device libraries.
pub fn is_vendors_symbol(name: &str) -> bool {
    ["__nv_", "__ocml_", "__ockl_", "__oclc_"].iter().any(|start| name.starts_with(start))
}

fn wrong_version(what: &str, majors: &Majors, compiler: &Compiler) -> Error {
    let needed = match compiler.major < *majors.start() {
        true => format!("{} or later", majors.start()),
        false => format!("{} or earlier", majors.end()),
    };
    let pinned = PINNED_MAJORS.into_iter().find(|major| majors.contains(major));
    Error::bad_input(format!("{what} needs LLVM {needed}, and this is LLVM {}", compiler.version))
        .hint(format!("set `CROSSKILN_LLVM` to the `bin` directory of LLVM {}", pinned.unwrap_or(*majors.start())))
}

fn clangs_devices(store: &Store, compiler: &Compiler, triple: &Triple) -> Result<Vec<String>> {
    if triple.is_clspv() || triple.is_spirv() {
        return Ok(Vec::new());
    }
    // The frontend's list is the whole one, and it needs no back end.
    let args = ["-cc1", "-triple", &triple.for_clang(), "-target-cpu", "?", "-fsyntax-only", host::NULL_DEVICE];
    let question = Inputs::default().with("compiler", &compiler.identity).with("devices in", args.join(" "));
    let list: String = store.memo(&question, || {
        let said = process::text(&process::output(compiler.command().args(args))?.stderr);
        let list = said.lines().find_map(|line| line.split_once("values are: ")).map(|(_, list)| list.to_owned());
        list.ok_or_else(|| {
            process::no_answer("clang", &format!("it listed no devices for `{triple}`")).detail(process::tail(&said, 5))
        })
    })?;
    // NVPTX's list has AMD's devices too.
    let is_device = |name: &String| !name.is_empty() && name.starts_with("sm_") == triple.is_ptx();
    Ok(list.split(',').map(|name| name.trim().to_owned()).filter(is_device).collect())
}
