//! A variant once clang has said what its flags mean.

use std::collections::BTreeSet;

use super::{Manifest, Stated, or_rejection, schema};
use crate::base::{Error, Result, parallel, report};
use crate::clang::{Arg, Compiler, args};
use crate::machine::board::{Memory, Region};
use crate::machine::{self, Arch, Code, Flags, Property, Target, arm};
use crate::runtime::sysroot::{Extent, Instrumentation, Parts};
use crate::runtime::{Libc, Linkage, Optimize, Wish};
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
                Err(error) if !stated.is_optional => Err(error),
                outcome => Ok(outcome),
            }
        })?;
        let mut variants = Vec::new();
        for (position, outcome) in outcomes.into_iter().enumerate() {
            match outcome {
                Ok(variant) => variants.push(Variant { position, ..variant }),
                Err(error) => report::warning(&error),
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
        let is_optional = stated.is_optional;
        let resolve = |flags: &[String]| {
            let target = or_rejection(Target::resolve(store, compiler, &Flags::of_words(flags)))?;
            target.and_then(|target| target.check_buildable().map(|()| target)).map_err(|error| match is_optional {
                true => Error::bad_input(format!("leaving out `{name}`, which this clang cannot build"))
                    .detail(error.summary()),
                false => unusable(error),
            })
        };
        let mut target = resolve(&stated.flags)?;
        let has_derived_selection = stated.select.is_none() && target.platform().is_multilib;
        if let Some(flag) = selectable_division(&target).filter(|_| has_derived_selection) {
            stated.flags.push(flag.into());
            target = resolve(&stated.flags)?;
        }
        stated.flags.extend(target.added_flags.iter().filter(|flag| *flag != machine::USUAL_TLS_MODEL).cloned());
        stated.options.memory = stated.memory.map(|memory| whole_memory(&memory, Memory::of(&target)));

        stated.options.suit(target.system, true).map_err(unusable)?;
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
        code.provide_if(Property::Exceptions, !stated.cxx);
        code.provide_if(Property::Rtti, !stated.cxx);
        Ok(Variant {
            multilib_dir: format!("{}/{}", code.arch.family(), stated.folder),
            libc_dir: self.libc_dir(stated.options.libc),
            position: 0,
            instrumentation,
            stated,
            target,
            code,
        })
    }

    pub fn libc_dir(&self, libc: Libc) -> String {
        if libc == self.main_libc { String::new() } else { format!("{libc}/") }
    }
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

    /// Whether clang selects it among the tree's others.
    pub fn is_multilib(&self) -> bool {
        self.target.platform().is_multilib
    }

    /// What its programs link, without a board.
    pub fn wish(&self) -> Wish {
        let (instrumentation, has_cxx, unwinds) = (self.instrumentation, self.stated.cxx, self.parts().unwinder);
        Wish { linkage: Linkage::usual(&instrumentation), has_cxx, unwinds, instrumentation, ..Wish::default() }
    }

    /// Relative to `lib/clang-runtimes`, or for Linux to the tree.
    pub fn dir(&self) -> String {
        if !self.is_multilib() {
            return format!("sysroots/{}", self.name());
        }
        format!("{}{}", self.libc_dir, self.multilib_dir)
    }

    pub fn parts(&self) -> Parts {
        let cxx = if self.stated.cxx { Extent::Libraries } else { Extent::Nothing };
        let (unwinder, instrumentation) = (self.target.system.has_os(), self.instrumentation);
        Parts { c: Extent::Libraries, cxx, unwinder, instrumentation, holds_instrumentation: true, ..Parts::default() }
    }

    /// The words that an expected failure can go by.
    pub fn features(&self) -> BTreeSet<String> {
        let code = &self.target.code;
        let float_abi = code.setting(Property::FloatAbi).or(code.setting(Property::Abi)).unwrap_or_default();
        let properties = [
            (true, if self.target.system.has_os() { "linux" } else { "bare-metal" }),
            (code.big_endian, "big-endian"),
            (code.is_on(Property::Exceptions), "exceptions"),
            (code.is_on(Property::Rtti), "rtti"),
            (code.is_on(Property::Pic), "pic"),
            (self.stated.options.threads, "threads"),
            (self.stated.options.optimize == Optimize::Speed, "speed"),
        ];
        let named = [code.arch.name().to_owned(), self.libc().to_string(), format!("abi-{float_abi}")];
        let properties = properties.into_iter().filter(|property| property.0).map(|property| property.1.to_owned());
        code.features.iter().cloned().chain(named).chain(properties).collect()
    }

    /// The flags that a program needs in order to match it: its build flags, less the harmless ones.
    pub fn program_flags(&self) -> Vec<String> {
        let flags = Flags::of_words(&self.stated.flags);
        let switches = [(flags.exceptions, "-fno-exceptions"), (flags.rtti, "-fno-rtti")];
        let turned_off = switches.iter().filter(|(is_on, _)| !is_on).map(|(_, flag)| flag.to_string());
        flags.code.into_iter().chain(turned_off).collect()
    }
}
