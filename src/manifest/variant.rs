//! A variant once clang has said what its flags mean.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::schema::Optional;
use super::{Manifest, Stated, or_rejection, schema};
use crate::base::{Error, Result, fixed_regex, parallel, report};
use crate::clang::{Arg, Compiler, args};
use crate::machine::board::{Memory, Region};
use crate::machine::{self, Arch, Code, Flags, Property, System, Target, arm};
use crate::runtime::sysroot::{Extent, Instrumentation, Parts};
use crate::runtime::{Libc, LibcName, Linkage, Optimize, Wish};
use crate::store::Store;

#[derive(Debug, Clone)]
pub struct Variant {
    /// With the flags that were derived for it, and its whole memory map.
    pub stated: Stated,
    pub target: Target,
    /// What its libraries need and provide, which decides the programs that they fit.
    pub code: Code,
    /// Its folder, relative to its C library's `multilib.yaml`.
    pub multilib_dir: String,
    /// The folder of that `multilib.yaml`, relative to `lib/clang-runtimes`: empty, or a name and a slash.
    pub libc_dir: String,
    /// Its place among the manifest's variants.
    pub position: usize,
    /// The instrumentation that its flags ask for.
    pub instrumentation: Instrumentation,
}

impl Manifest {
    /// The variants, less the optional ones that this clang cannot build.
    pub fn resolve(&self, store: &Store, compiler: &Compiler, jobs: usize) -> Result<Vec<Variant>> {
        let outcomes = parallel::map(jobs, &self.variants, |stated| {
            match or_rejection(self.resolve_one(store, compiler, stated))? {
                Err(error) => reason_to_leave_out(store, compiler, stated, &error)?.map(Err).ok_or(error),
                outcome => Ok(outcome),
            }
        })?;
        let mut variants = Vec::new();
        for (position, outcome) in outcomes.into_iter().enumerate() {
            match outcome {
                Ok(variant) => variants.push(Variant { position, ..variant }),
                Err(reason) => report::warning(&reason),
            }
        }
        Ok(variants)
    }

    pub fn resolve_one(&self, store: &Store, compiler: &Compiler, stated: &Stated) -> Result<Variant> {
        let mut stated = stated.clone();
        let (name, place) = (stated.name.clone(), stated.place.clone());
        if let Some(Arg::Input(word)) = args::parse(&stated.flags).iter().find(|arg| matches!(arg, Arg::Input(_))) {
            let message = format!("`{word}` in the flags of `{name}` is not a flag");
            return Err(place.error(message).hint("flags start with `-`"));
        }
        if !Flags::of_words(&stated.flags).names_a_target() {
            let message = format!("the flags of `{name}` name no target");
            return Err(place.error(message).hint("add one, such as `--target=arm-none-eabi`"));
        }
        let unusable =
            |error: Error| place.error(format!("the variant `{name}` cannot be built")).detail(error.render("cause"));
        let resolve = |flags: &[String]| or_rejection(buildable_target(store, compiler, flags))?.map_err(unusable);
        let mut target = resolve(&stated.flags)?;
        let has_derived_selection = stated.select.is_none() && target.platform().is_multilib;
        if let Some(flag) = selectable_division(&target).filter(|_| has_derived_selection) {
            stated.flags.push(flag.into());
            target = resolve(&stated.flags)?;
        }
        stated.flags.extend(target.added_flags.iter().filter(|flag| *flag != machine::USUAL_TLS_MODEL).cloned());
        stated.options.memory = stated.memory.map(|memory| whole_memory(&memory, Memory::of(&target)));

        if matches!(stated.options.libc, Libc::Musl | Libc::MuslEmbedded) {
            target = target.with_musl();
        }
        stated.options.suit(target.system, true).map_err(unusable)?;
        check_linux_keys(&stated, target.system)?;
        let mut instrumentation = Instrumentation::default();
        if target.system.has_os() {
            let (supplied, lacking) =
                Instrumentation::asked_by(store, compiler, &target, stated.flags.iter().map(String::as_str))?;
            instrumentation = lacking.map_or(Ok(supplied), Err).map_err(unusable)?;
            // Instrumentation is only for programs: a C library cannot call a runtime that calls it back.
            stated.options.cflags.retain(|flag| !Instrumentation::is_option(flag) && !flag.starts_with("-stdlib="));
        }
        let mut code = target.code.clone();
        // Clang's flags say `-fexceptions` for C too, and C programs need neither.
        code.provide_if(Property::Exceptions, !stated.cxx || stated.fits_without("-fno-exceptions"));
        code.provide_if(Property::Rtti, !stated.cxx || stated.fits_without("-fno-rtti"));
        Ok(Variant {
            multilib_dir: format!("{}/{}", code.arch.family(), stated.folder),
            libc_dir: self.libc_dir(stated.options.libc_name()),
            position: 0,
            instrumentation,
            stated,
            target,
            code,
        })
    }

    pub fn libc_dir(&self, libc: LibcName) -> String {
        if libc == self.main_libc { String::new() } else { format!("{libc}/") }
    }
}

fn check_linux_keys(stated: &Stated, system: System) -> Result<()> {
    let Stated { name, options, place, .. } = stated;
    let keys =
        [("dir", stated.dir.is_some()), ("sanitizers", !options.sanitizers.is_empty()), ("openmp", options.openmp)];
    if let Some((key, _)) = keys.iter().find(|(_, is_stated)| *is_stated && options.libc.is_prebuilt()) {
        let message = format!("`{key}` is for a C library that is built, and `{name}` has an existing one");
        return Err(place.error(message).hint(format!("remove `{key}`, or set `libc = \"musl\"`")));
    }
    if let Some((key, _)) = keys.iter().find(|(_, is_stated)| *is_stated && system == System::Windows) {
        return Err(place.error(format!("`{key}` is for Linux, and `{name}` is for Windows")).hint("remove it"));
    }
    if options.openmp && !stated.cxx {
        return Err(place
            .error(format!("`{name}` has `openmp`, which is compiled with libc++'s headers"))
            .hint("set `cxx = true`"));
    }
    Ok(())
}

fn buildable_target(store: &Store, compiler: &Compiler, flags: &[String]) -> Result<Target> {
    let target = Target::resolve(store, compiler, &Flags::of_words(flags))?;
    target.check_buildable().map(|()| target)
}

/// The warning for a variant that `error` keeps from being built, if the manifest can do without it.
fn reason_to_leave_out(store: &Store, compiler: &Compiler, stated: &Stated, error: &Error) -> Result<Option<Error>> {
    let left_out = Error::bad_input(format!("leaving out `{}`, which this clang cannot build", stated.name));
    let refusal = or_rejection(buildable_target(store, compiler, &stated.flags))?.err();
    let lacking = refusal.as_ref().and_then(|refusal| lacking_extension(refusal.summary()));
    Ok(match (stated.optional, lacking) {
        (Optional::Switch(false), _) | (Optional::For(_), None) => None,
        (_, Some(extension)) => Some(left_out.detail(format!("clang {} lacks {extension}", compiler.version))),
        (Optional::Switch(true), None) => Some(refusal.map_or(error.clone(), |own| left_out.detail(own.summary()))),
    })
}

/// The extension of an architecture that clang's message says it does not know.
fn lacking_extension(said: &str) -> Option<String> {
    static OF_RISCV: LazyLock<Regex> = LazyLock::new(|| {
        fixed_regex::text(r"invalid arch name .*, unsupported (?:(version) number|[^']*extension)[^']*'([^']*)'")
    });
    static OF_ARM: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex::text(r"unsupported argument '([^']*\+[^']*)' to option '-m(?:arch|cpu)='"));
    if let Some(found) = OF_RISCV.captures(said) {
        let version = if found.get(1).is_some() { "that version of " } else { "" };
        return Some(format!("{version}the extension `{}`", found.get(2)?.as_str()));
    }
    Some(format!("an extension in `{}`", OF_ARM.captures(said)?.get(1)?.as_str()))
}

/// When clang selects a library, it does not tell Cortex-A7, which divides, from Cortex-A5, which does not. So the
/// libraries divide in hardware only as far as every core of the architecture can.
fn selectable_division(target: &Target) -> Option<&'static str> {
    let certain = arm::version_features(arm::version(target.triple()));
    let is_extra = |feature: &str| target.code.has(feature) && !certain.contains(feature);
    (target.code.arch == Arch::Arm && (is_extra("hwdiv") || is_extra("hwdiv-arm")))
        .then(|| if certain.contains("hwdiv") { "-mhwdiv=thumb" } else { "-mhwdiv=none" })
}

fn whole_memory(stated: &schema::Memory, board: Memory) -> Memory {
    let region =
        |region: Option<schema::Region>| region.map(|region| Region { start: region.start.0, size: region.size.0 });
    let ram = region(stated.ram).unwrap_or(board.ram);
    Memory {
        // The board's boot region goes with the board's flash.
        boot: region(stated.boot).or(board.boot.filter(|_| stated.flash.is_none())),
        flash: region(stated.flash).unwrap_or(board.flash),
        ram,
        stack_size: stated.stack.map_or(ram.size / 8, |stack| stack.0),
    }
}

impl Variant {
    pub fn name(&self) -> &str {
        &self.stated.name
    }

    pub fn libc(&self) -> Libc {
        self.stated.options.libc
    }

    pub fn libc_name(&self) -> LibcName {
        self.stated.options.libc_name()
    }

    /// Whether clang selects it among the tree's others.
    pub fn is_multilib(&self) -> bool {
        self.target.platform().is_multilib
    }

    /// Whether a command line with exceptions or RTTI can get it, though its C++ libraries lack them.
    pub fn is_selected_beyond_its_cxx(&self) -> bool {
        self.stated.cxx && self.code.provides != self.target.code.provides
    }

    /// What its programs link, without a board.
    pub fn wish(&self) -> Wish {
        let (instrumentation, has_cxx, unwinds) = (self.instrumentation, self.stated.cxx, self.parts().unwinder);
        Wish { linkage: Linkage::usual(&instrumentation), has_cxx, unwinds, instrumentation, ..Wish::default() }
    }

    /// Relative to `lib/clang-runtimes`, or for Linux to the tree.
    pub fn dir(&self) -> String {
        if !self.is_multilib() {
            return self.stated.dir.clone().unwrap_or_else(|| format!("sysroots/{}", self.name()));
        }
        format!("{}{}", self.libc_dir, self.multilib_dir)
    }

    pub fn parts(&self) -> Parts {
        let cxx = if self.stated.cxx { Extent::Libraries } else { Extent::Nothing };
        let (unwinder, instrumentation) = (self.target.system.has_os(), self.instrumentation);
        Parts { c: Extent::Libraries, cxx, unwinder, instrumentation, serves_any_link: true, ..Parts::default() }
    }

    /// The words that an expected failure can go by.
    pub fn features(&self) -> BTreeSet<String> {
        let code = &self.target.code;
        let float_abi = code.setting(Property::FloatAbi).or(code.setting(Property::Abi)).unwrap_or_default();
        let properties = [
            (true, if self.target.system.is_linux() { "linux" } else { self.target.platform().name }),
            (code.big_endian, "big-endian"),
            (code.is_on(Property::Exceptions), "exceptions"),
            (code.is_on(Property::Rtti), "rtti"),
            (code.is_on(Property::Pic), "pic"),
            (self.stated.options.threads, "threads"),
            (self.stated.options.optimize == Optimize::Speed, "speed"),
        ];
        let libcs = [self.libc().to_string(), self.libc_name().to_string()];
        let named = [code.arch.name().to_owned(), format!("abi-{float_abi}")].into_iter().chain(libcs);
        let properties = properties.into_iter().filter(|property| property.0).map(|property| property.1.to_owned());
        code.features.iter().cloned().chain(named).chain(properties).collect()
    }

    /// The flags that a program needs in order to match it: its build flags, less the harmless ones.
    pub fn program_flags(&self) -> Vec<String> {
        Flags::of_words(&self.stated.flags).for_program()
    }
}
