//! Turns one `[[variant]]` table, and the defaults, into a variant for each combination of its axes.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use super::document::{Document, Place};
use super::rules::{self, Key};
use super::schema::{self, At, Axis, Settings};
use crate::base::Result;
use crate::machine::board::Choice;
use crate::machine::gpu::Gpu;
use crate::machine::{Flags, System};
use crate::runtime::{Extra, Libc, Linker, Optimize, Options};

/// A variant as the manifest states it, before clang has been asked about it.
#[derive(Debug, Clone)]
pub struct Stated {
    pub name: String,
    /// The name without the C library's suffix, since each C library has its own folder.
    pub folder: String,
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
    pub is_optional: bool,
    pub place: Place,
}

pub struct Expander<'a> {
    pub document: &'a Arc<Document>,
    pub defaults: &'a Settings,
    /// The toolchain's C libraries, the main one first.
    pub libcs: &'a [Libc],
    /// What paths are relative to.
    pub folder: &'a Path,
    pub linker: Linker,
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
        let mut libcs: Vec<Libc> = self.libcs.iter().copied().filter(|libc| choices.contains(libc)).collect();
        let main_libc = libcs.first().copied().unwrap_or(Libc::usual(system, has_sysroot));
        libcs.extend(libcs.is_empty().then_some(main_libc));
        let libc_suffix = |libc: &Libc| suffix(libc, &main_libc);
        let set_libc = |variant: &mut Stated, libc| variant.options.libc = libc;
        let suits = |axis: &&At<Axis<Libc>>| name.is_empty() || axis.values().iter().all(|libc| choices.contains(libc));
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
        variant.options.libc = Libc::usual(stated_system(&variant.flags), variant.options.sysroot.is_some());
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
        let options = Options {
            optimize: if matches!(level, Some("2" | "3" | "fast")) { Optimize::Speed } else { Optimize::Size },
            cflags: Flags::of_words(&flags).harmless.into_iter().filter(|flag| !flag.starts_with("-O")).collect(),
            builtins: extra!(builtins),
            c_library: extra!(libc),
            cxx_library: extra!(cxx),
            board: choice.unwrap_or_default(),
            sysroot: sysroot.map(|path| self.folder.join(path)),
            stdlib: flags.iter().rev().find_map(|flag| flag.strip_prefix("-stdlib=")).map(str::to_owned),
            is_exact: false,
            linker: self.linker,
            ..Options::default()
        };
        let custom = table.multilib_flags.as_ref().or(defaults.multilib_flags.as_ref());
        Ok(Stated {
            name: name.to_owned(),
            folder: name.to_owned(),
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
            is_optional: table.optional.or(defaults.optional).unwrap_or(false),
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
    Flags::of_words(flags).code.iter().rev().find_map(|flag| Some(flag.strip_prefix("--target=")?.to_owned()))
}

/// By the triple's spelling, since clang has not been asked yet.
fn stated_system(flags: &[String]) -> System {
    match stated_triple(flags).unwrap_or_default().split_once("-linux") {
        Some((_, environment)) if environment.contains("musl") => System::Musl,
        Some((_, environment)) if environment.contains("android") => System::Android,
        Some(_) => System::Glibc,
        None => System::BareMetal,
    }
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
        variant.name.extend(suffix(value).map(|suffix| format!("_{suffix}")));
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

    /// A key such as `rtti` wins over `-frtti` and `-fno-rtti` in the flags.
    fn switch(&mut self, name: &str, on: bool) {
        self.flags.retain(|flag| *flag != format!("-f{name}") && *flag != format!("-fno-{name}"));
        self.flags.extend((!on).then(|| format!("-fno-{name}")));
    }
}
