//! Turns one `[[variant]]` table, and the defaults, into a variant for each combination of its axes.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use super::document::{Document, Place};
use super::names;
use super::rules::{self, Key};
use super::schema::{self, At, Axis, Optional, Settings, Suite};
use crate::base::Result;
use crate::machine::gpu::Gpu;
use crate::machine::note::Choice;
use crate::machine::{Flags, System};
use crate::runtime::{Extra, Libc, LibcName, Linker, Optimize, Options};

/// A variant as the manifest states it, before clang has been asked about it.
#[derive(Debug, Clone)]
pub struct Stated {
    pub name: String,
    /// The name without the C library's suffix, since each C library has its own folder.
    pub folder: String,
    /// For Linux, the folder that the manifest chose for it in the toolchain.
    pub dir: Option<String>,
    /// All its build flags.
    pub flags: Vec<String>,
    /// Its build flags without those that rules and axes add.
    pub own_flags: Vec<String>,
    pub cxx: bool,
    pub options: Options,
    pub memory: Option<schema::Memory>,
    pub qemu_args: Vec<String>,
    /// Empty for QEMU.
    pub runner: Vec<String>,
    pub select: Option<Vec<String>>,
    pub multilib_flags: Vec<String>,
    pub priority: i32,
    /// Whether `select` holds only where the variant fits.
    pub must_fit: bool,
    pub optional: Optional,
    /// The suites that `test` runs only when they are named.
    pub skipped_suites: Vec<Suite>,
    pub place: Place,
}

pub struct Expander<'a> {
    pub document: &'a Arc<Document>,
    pub defaults: &'a Settings,
    /// The toolchain's C libraries, the main one first.
    pub libcs: &'a [LibcName],
    /// What paths are relative to.
    pub folder: &'a Path,
    pub linker: Linker,
    pub has_eld: bool,
    /// What the rules add to each variant.
    pub rules: &'a rules::Settings<'a>,
}

impl Expander<'_> {
    pub fn expand(&self, table: &Settings, name: &str, place: Place) -> Result<Vec<Stated>> {
        let defaults = self.defaults;
        let plain = self.without_axes(table, name, place)?;
        if plain.is_for_gpu() && !name.is_empty() {
            // The axes are about C and C++ libraries.
            return Ok(vec![plain]);
        }
        let (system, has_sysroot) = (stated_system(&plain.flags), plain.options.sysroot.is_some());
        let mut variants = vec![plain];
        macro_rules! axis {
            ($key:ident, $suffix:expr, $set:expr) => {
                if let Some(axis) = table.$key.as_ref().or(defaults.$key.as_ref()) {
                    variants = self.cross(&variants, axis, $suffix, $set)?;
                }
            };
        }
        let unless = |word: &'static str| move |on: &bool| (!on).then(|| format!("no{word}"));
        let flag = |name: &'static str| move |variant: &mut Stated, on: bool| variant.switch(name, on);

        axis!(cxx, unless("cxx"), |variant, on| variant.cxx = on);
        axis!(exceptions, unless("exceptions"), flag("exceptions"));
        axis!(rtti, unless("rtti"), flag("rtti"));
        axis!(threads, unless("threads"), |variant, on| variant.options.threads = on);
        axis!(locks, unless("locks"), |variant, on| variant.options.locks = on);
        axis!(tls_model, |model| suffix(model, &schema::TlsModel::LocalExec), |variant, model| {
            variant.flags.push(format!("-ftls-model={model}"));
        });
        let printf_suffix = |printf: &_| suffix(printf, &Default::default()).map(|name| format!("printf_{name}"));
        axis!(printf, printf_suffix, |variant, printf| variant.options.printf = printf);
        axis!(optimize, |goal| suffix(goal, &Default::default()), |variant, goal| variant.options.optimize = goal);
        axis!(debug, |on| on.then(|| "debug".to_owned()), |variant, on| variant.options.debug = on);
        for variant in &mut variants {
            variant.folder.clone_from(&variant.name);
            variant.options.locks &= variant.options.threads;
        }

        // Of the toolchain's C libraries, a variant gets those that suit its triple.
        let choices = Libc::choices(system, has_sysroot);
        let mut libcs = Vec::from_iter(self.libcs.iter().copied().filter(|libc| choices.contains(&libc.kind)));
        let main_libc = libcs.first().copied().unwrap_or(Libc::usual(system, has_sysroot).into());
        libcs.extend(libcs.is_empty().then_some(main_libc));
        let libc_suffix = |libc: &LibcName| suffix(libc, &main_libc);
        let set_libc = |variant: &mut Stated, libc| variant.options.set_libc(libc);
        let suits = |axis: &&At<Axis<LibcName>>| {
            name.is_empty() || axis.values().iter().all(|libc| choices.contains(&libc.kind))
        };
        match table.libc.as_ref().or(defaults.libc.as_ref().filter(suits)) {
            Some(axis) => self.cross(&variants, axis, libc_suffix, set_libc),
            None => Ok(cross(&variants, if name.is_empty() { self.libcs } else { &libcs }, libc_suffix, set_libc)),
        }
    }

    /// The one variant of a build for this machine, or of a manifest whose rules alone give the target.
    pub fn implied(&self, name: &str, flags: &[String]) -> Result<Stated> {
        let mut variant = self.expand(&Settings::default(), name, self.document.place(0..0))?.swap_remove(0);
        variant.own_flags.splice(0..0, flags.iter().cloned());
        variant.flags.splice(0..0, flags.iter().cloned());
        if !flags.is_empty() {
            variant
                .options
                .set_libc(Libc::usual(stated_system(&variant.flags), variant.options.sysroot.is_some()).into());
        }
        Ok(variant)
    }

    fn without_axes(&self, table: &Settings, name: &str, place: Place) -> Result<Stated> {
        let defaults = self.defaults;
        let joined = |first: &Option<At<String>>, second: &Option<At<String>>| -> Result<Vec<String>> {
            Ok(first.iter().chain(second).map(|text| self.document.words(text)).collect::<Result<Vec<_>>>()?.concat())
        };
        macro_rules! extra {
            ($component:ident) => {
                Extra {
                    options: [&defaults.options.$component[..], &table.options.$component].concat(),
                    cflags: joined(&defaults.cflags.$component, &table.cflags.$component)?,
                }
            };
        }
        let own_flags = joined(&defaults.flags, &table.flags)?;
        let of_rules =
            if Gpu::of_words(&own_flags).is_some() || name.is_empty() { &[] } else { self.rules.all(Key::Target) };
        let flags = [&own_flags, of_rules].concat();
        let level = flags.iter().rev().find_map(|flag| flag.strip_prefix("-O"));
        let board = table.board.as_ref().or(defaults.board.as_ref());
        let choice = board.map(|board| Choice { machine: board.machine.clone(), cpu: board.cpu.clone() });
        let sysroot = self.rules.last(Key::Sysroot).or(table.sysroot.as_deref()).or(defaults.sysroot.as_deref());
        let is_linux = matches!(stated_system(&flags), System::Musl | System::Glibc);
        let for_linux = [
            table.dir.as_ref().map(At::span),
            table.sanitizers.as_ref().map(At::span),
            table.openmp.as_ref().map(At::span),
        ];
        if let Some(span) = for_linux.into_iter().flatten().find(|_| !is_linux) {
            return Err(self.document.place(span).error("this is for Linux variants").hint("remove it"));
        }
        let sanitizers = table.sanitizers.as_deref().or(defaults.sanitizers.as_deref()).filter(|_| is_linux);
        let options = Options {
            optimize: if matches!(level, Some("2" | "3" | "fast")) { Optimize::Speed } else { Optimize::Size },
            cflags: Flags::of_words(&flags).harmless.into_iter().filter(|flag| !flag.starts_with("-O")).collect(),
            builtins: extra!(builtins),
            c_library: extra!(libc),
            cxx_library: extra!(cxx),
            for_sanitizers: extra!(sanitizers),
            board: choice.unwrap_or_default(),
            sysroot: sysroot.map(|path| self.folder.join(path)),
            stdlib: flags.iter().rev().find_map(|flag| flag.strip_prefix("-stdlib=")).map(str::to_owned),
            is_exact: false,
            linker: self.linker,
            has_eld: self.has_eld,
            openmp: is_linux && table.openmp.as_deref().or(defaults.openmp.as_deref()) == Some(&true),
            sanitizers: sanitizers.cloned().unwrap_or_default(),
            ..Options::default()
        };
        let custom = table.multilib_flags.as_ref().or(defaults.multilib_flags.as_ref());
        Ok(Stated {
            name: name.to_owned(),
            folder: name.to_owned(),
            dir: table.dir.as_ref().map(|dir| names::checked_dir(self.document, dir)).transpose()?,
            flags,
            own_flags,
            cxx: true,
            options,
            memory: table.memory.or(defaults.memory),
            qemu_args: board.map_or(Ok(Vec::new()), |board| joined(&board.args, &None))?,
            runner: board.map_or(Ok(Vec::new()), |board| joined(&board.runner, &None))?,
            select: table.select.as_ref().map(|select| self.document.words(select)).transpose()?,
            multilib_flags: custom.into_iter().flatten().map(|value| value.to_string()).collect(),
            priority: table.priority.or(defaults.priority).unwrap_or(0),
            must_fit: table.select.is_some() && table.must_fit.or(defaults.must_fit) == Some(true),
            optional: table.optional.or(defaults.optional).unwrap_or(Optional::Switch(false)),
            skipped_suites: table.skip_suites.clone().or(defaults.skip_suites.clone()).unwrap_or_default(),
            place,
        })
    }

    fn cross<T: Copy + PartialEq>(
        &self,
        variants: &[Stated],
        axis: &At<Axis<T>>,
        suffix: impl Fn(&T) -> Option<String>,
        set: impl Fn(&mut Stated, T),
    ) -> Result<Vec<Stated>> {
        check_axis(self.document, axis)?;
        let is_list = matches!(**axis, Axis::Many(_));
        Ok(cross(variants, axis.values(), |value| suffix(value).filter(|_| is_list), set))
    }
}

pub fn stated_triple(flags: &[String]) -> Option<String> {
    Flags::of_words(flags).spelt_triple().map(str::to_owned)
}

fn stated_system(flags: &[String]) -> System {
    System::spelt_in(&stated_triple(flags).unwrap_or_default())
}

pub fn check_axis<T: PartialEq>(document: &Arc<Document>, axis: &At<Axis<T>>) -> Result<()> {
    let values = axis.values();
    if values.is_empty() {
        return Err(document.error(axis, "this list is empty").hint("give it a value, or remove the key"));
    }
    if values.iter().enumerate().any(|(index, value)| values.iter().take(index).any(|earlier| earlier == value)) {
        return Err(document.error(axis, "this list has a value twice").hint("each value makes a variant; remove one"));
    }
    Ok(())
}

fn cross<T: Copy>(
    variants: &[Stated],
    values: &[T],
    suffix: impl Fn(&T) -> Option<String>,
    set: impl Fn(&mut Stated, T),
) -> Vec<Stated> {
    let with = |variant: &Stated, value: &T| {
        let mut variant = variant.clone();
        set(&mut variant, *value);
        for name in [&mut variant.name].into_iter().chain(&mut variant.dir) {
            name.extend(suffix(value).map(|suffix| format!("_{suffix}")));
        }
        variant
    };
    variants.iter().flat_map(|variant| values.iter().map(|value| with(variant, value)).collect::<Vec<_>>()).collect()
}

fn suffix<T: PartialEq + Display>(value: &T, default: &T) -> Option<String> {
    (value != default).then(|| value.to_string().replace('-', "_"))
}

impl Stated {
    pub fn is_for_gpu(&self) -> bool {
        Gpu::of_words(&self.flags).is_some()
    }

    /// Whether it may be left out for any reason.
    pub fn is_optional(&self) -> bool {
        matches!(self.optional, Optional::Switch(true))
    }

    /// Whether the variant counts as fitting a command line that lacks `flag`, as it does a C program's.
    pub(super) fn fits_without(&self, flag: &str) -> bool {
        self.must_fit && !self.select.iter().flatten().any(|own| own == flag)
    }

    /// A key such as `rtti` wins over `-frtti` and `-fno-rtti` in the flags.
    fn switch(&mut self, name: &str, on: bool) {
        self.flags.retain(|flag| *flag != format!("-f{name}") && *flag != format!("-fno-{name}"));
        self.flags.extend((!on).then(|| format!("-fno-{name}")));
    }
}
