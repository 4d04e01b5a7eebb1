//! Turns the variant list of Qualcomm's CPULLVM or Arm's embedded toolchain into a manifest.
//!
//! `-m multilib.json` reads the very text that `import` prints, so the two cannot differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Manifest, document};
use crate::base::{Error, Result, quoted_list, report};
use crate::machine::System;
use crate::runtime::Libc;

type Args = BTreeMap<String, String>;
type Unknown = BTreeMap<String, serde::de::IgnoredAny>;

#[derive(Deserialize)]
struct List {
    libs: Vec<Entry>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    variant: String,
    json: Option<String>,
    flags: String,
    libraries_supported: Option<String>,
    error: Option<String>,
    #[serde(flatten)]
    unknown: Unknown,
}

#[derive(Deserialize)]
struct VariantFile {
    args: BTreeMap<String, Args>,
    #[serde(flatten)]
    unknown: Unknown,
}

/// Keys that say how the vendor runs tests. They are ignored, since crosskiln derives that from the target.
#[rustfmt::skip]
const DERIVED: [&str; 9] = [
    "VARIANT", "QEMU_MACHINE", "QEMU_CPU", "QEMU_PARAMS", "FVP_MODEL", "FVP_CONFIG", "ENABLE_LIBC_TESTS",
    "ENABLE_COMPILER_RT_TESTS", "ENABLE_LIBCXX_TESTS",
];

/// The text of a manifest that crosskiln is known to read.
pub fn import(path: &Path, libcs: &[Libc]) -> Result<String> {
    let text = to_manifest(path, libcs)?;
    Manifest::from_vendor_list(path, text.clone(), libcs, &Default::default()).map(|_| text)
}

/// The manifest's text, with a variant for each of `libcs` that the list supports.
pub(super) fn to_manifest(path: &Path, libcs: &[Libc]) -> Result<String> {
    let choices = Libc::choices(System::BareMetal, false);
    if let Some(hosted) = libcs.iter().find(|libc| !choices.contains(libc)) {
        return Err(Error::bad_input(format!("a vendor's list is for bare metal, and {hosted} is not"))
            .hint(format!("choose from {}", quoted_list(choices))));
    }
    let main_libc = libcs.first().copied().unwrap_or_default();
    let libcs = if libcs.is_empty() { &[main_libc] } else { libcs };
    let list: List = read(path)?;
    let mut unknown: BTreeMap<String, String> = BTreeMap::new();
    let mut note_unknown = |keys: &mut dyn Iterator<Item = &String>, file: &Path| {
        for key in keys {
            unknown.entry(key.clone()).or_insert_with(|| file.display().to_string());
        }
    };
    note_unknown(&mut list.unknown.keys(), path);

    let mut text = format!("format = 1\n\n[toolchain]\nlibc = {}\n\n", string(&main_libc.to_string()));
    text += "[defaults]\n# Leave out, with a warning, what the clang in use cannot build or select.\noptional = true\n";
    text += &custom_flags(&list);
    let mut previous = None;
    for entry in &list.libs {
        note_unknown(&mut entry.unknown.keys(), path);
        if let Some(message) = &entry.error {
            let _ = write!(text, "\n[[error]]\nflags = {}\nmessage = {}\n", string(&entry.flags), string(message));
            text.extend(previous.map(|name| format!("after = {}\n", string(name))));
            continue;
        }
        let name = entry.json.as_ref().ok_or_else(|| {
            Error::bad_input(format!("`{}` in `{}` has neither `json` nor `error`", entry.variant, path.display()))
        })?;
        let file_path = path.with_file_name("variants").join(name);
        let file: VariantFile = read(&file_path)?;
        note_unknown(&mut file.unknown.keys(), &file_path);
        for libc in libcs.iter().filter(|libc| supports(entry, &file, **libc)) {
            let section = |name: &str| file.args.get(name).cloned().unwrap_or_default();
            let mut args = section("common");
            args.extend(section(&project_name(*libc)));
            args.extend(section(&libc.to_string()));
            text += &variant(entry, &mut args, *libc, *libc == main_libc)
                .map_err(|error| error.detail(format!("in `{}`", file_path.display())))?;
            note_unknown(&mut args.keys().filter(|key| !DERIVED.contains(&key.as_str())), &file_path);
            previous = Some(entry.variant.as_str());
        }
    }
    for (key, file) in unknown {
        report::warning(&Error::failed(format!("ignoring the unknown key `{key}`, first seen in `{file}`")));
    }
    Ok(text)
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&document::read_text(path)?).map_err(|error| {
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        Error::bad_input(format!("{}:{}:{}: {cause}", path.display(), error.line(), error.column()))
            .hint("it should be a `multilib.json` of CPULLVM or of Arm's toolchain, with `variants/` beside it")
    })
}

fn project_name(libc: Libc) -> String {
    libc.project().map_or(libc.to_string(), |project| project.to_string())
}

fn supports(entry: &Entry, file: &VariantFile, libc: Libc) -> bool {
    let names = [libc.to_string(), project_name(libc)];
    match &entry.libraries_supported {
        Some(list) => list.split(',').any(|name| names.iter().any(|own| own.eq_ignore_ascii_case(name.trim()))),
        // musl-embedded supports few architectures, and only their variant files have a section for it.
        None => libc != Libc::MuslEmbedded || file.args.contains_key(&libc.to_string()),
    }
}

/// The lists use `-fmultilib-flag=no-threads` and leave its declaration to the framework.
fn custom_flags(list: &List) -> String {
    let values = list.libs.iter().flat_map(|entry| entry.flags.split_whitespace());
    let values: BTreeSet<&str> = values.filter_map(|flag| flag.strip_prefix("-fmultilib-flag=")).collect();
    let names: BTreeSet<&str> = values.iter().map(|value| value.strip_prefix("no-").unwrap_or(value)).collect();
    let declare = |name: &&str| {
        let (on, off) = (string(name), string(&format!("no-{name}")));
        let default = if values.contains(&*format!("no-{name}")) { &on } else { &off };
        format!("\n[[multilib_flag]]\nname = {on}\nvalues = [{on}, {off}]\ndefault = {default}\n")
    };
    names.iter().map(declare).collect()
}

/// Takes the keys that it knows out of `args`.
fn variant(entry: &Entry, args: &mut Args, libc: Libc, is_main: bool) -> Result<String> {
    let mut take = |key: &str| args.remove(key).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    let architecture =
        take("TARGET_ARCH").ok_or_else(|| Error::bad_input(format!("`{}` has no `TARGET_ARCH`", entry.variant)))?;
    let triple = match architecture.as_str() {
        name if name.starts_with("aarch64") => "aarch64-none-elf".to_owned(),
        name if name.starts_with("riscv") => format!("{name}-unknown-elf"),
        name => format!("{name}-none-eabi"),
    };
    let flags = format!("--target={triple} {}", take("COMPILE_FLAGS").unwrap_or_default());
    let mut keys =
        vec![("name", string(&entry.variant)), ("flags", string(flags.trim())), ("select", string(&entry.flags))];
    // A list, so that the name gets the C library's suffix.
    keys.extend((!is_main).then(|| ("libc", format!("[{}]", string(&libc.to_string())))));

    let switches = [
        ("ENABLE_CXX_LIBS", "cxx", false),
        ("ENABLE_EXCEPTIONS", "exceptions", false),
        ("ENABLE_RTTI", "rtti", false),
        ("DISABLE_THREADS", "threads", true),
    ];
    for (theirs, ours, turns_off) in switches {
        if take(theirs).map(|value| is_on(theirs, &value)).transpose()? == Some(turns_off) {
            keys.push((ours, "false".into()));
        }
    }
    let build_type = [take("PICOLIBC_BUILD_TYPE"), take("LIBRARY_BUILD_TYPE")].into_iter().flatten().next();
    keys.extend(build_type.filter(|kind| kind.eq_ignore_ascii_case("release")).map(|_| ("optimize", string("speed"))));
    keys.extend(take("TLS_MODEL").map(|model| ("tls_model", string(&model))));
    keys.extend(take("EXTRA_MUSL-EMBEDDED_CFLAGS").map(|flags| ("cflags.libc", string(&flags))));
    let list = |text: String| {
        let words = text.split(';').flat_map(str::split_whitespace);
        format!("[{}]", words.map(string).collect::<Vec<_>>().join(", "))
    };
    keys.extend(take("EXTRA_MUSL-EMBEDDED_CONFIG_FLAGS").map(|options| ("options.libc", list(options))));

    let mut memory = Vec::new();
    for (theirs, ours) in [("BOOT_FLASH", "memory.boot"), ("FLASH", "memory.flash"), ("RAM", "memory.ram")] {
        match (take(&format!("{theirs}_ADDRESS")), take(&format!("{theirs}_SIZE"))) {
            (Some(start), Some(size)) => {
                memory.push((ours, format!("{{ start = {}, size = {} }}", string(&start), string(&size))))
            }
            (None, None) => {}
            _ => {
                let message = format!("`{}` has only one of `{theirs}_ADDRESS` and `{theirs}_SIZE`", entry.variant);
                return Err(Error::bad_input(message).hint("give it both, or neither"));
            }
        }
    }
    memory.extend(take("STACK_SIZE").map(|size| ("memory.stack", string(&size))));
    // The map of one of Arm's models is no use under QEMU.
    if !take("TEST_EXECUTOR").is_some_and(|executor| executor.eq_ignore_ascii_case("fvp")) {
        keys.extend(memory);
    }
    Ok(keys.iter().fold("\n[[variant]]\n".to_owned(), |text, (key, value)| format!("{text}{key} = {value}\n")))
}

/// Reads a boolean as CMake does.
fn is_on(key: &str, value: &str) -> Result<bool> {
    match value.trim().to_ascii_uppercase().as_str() {
        "ON" | "TRUE" | "YES" | "Y" | "1" => Ok(true),
        "OFF" | "FALSE" | "NO" | "N" | "0" => Ok(false),
        _ => Err(Error::bad_input(format!("`{key}` is `{value}`")).hint("set it to `ON` or `OFF`")),
    }
}

fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}
