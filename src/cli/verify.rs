//! The `verify` command.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::output;
use crate::base::{Result, quoted_list, report};
use crate::commands::verify::package::{Unpacked, Verdict};
use crate::commands::verify::report::{Report, examine};
use crate::commands::verify::{self, File, Problem};
use crate::machine::Property;
use crate::machine::inspect::gpu::Module;
use crate::machine::inspect::{Content, Object};
use crate::store::Store;

pub fn run(store: &Store, paths: Vec<PathBuf>, flags: &[String], as_json: bool) -> Result<u8> {
    let report = examine(store, paths, flags)?;
    if as_json {
        output::json(&to_json(&report))?;
    } else {
        print(&report, !flags.is_empty())?;
    }
    Ok((!report.findings.problems.is_empty()).into())
}

fn print(Report { files, modules, packages, verdicts, findings }: &Report, has_flags: bool) -> Result<()> {
    files.iter().filter(|_| !has_flags).try_for_each(describe)?;
    for (file, (version, cause)) in files.iter().filter_map(|file| Some((file, file.needed_glibc()?))) {
        output::line(format!("{}: needs glibc {version}, for `{cause}`", file.name))?;
    }
    for module in modules.iter().filter(|_| !has_flags) {
        output::line(format!("{}: {}", module.name, verify::gpu::describe_module(module)))?;
    }
    packages.iter().zip(verdicts).try_for_each(|(package, verdicts)| describe_package(package, verdicts))?;
    for (supplier, names) in &findings.supplied_elsewhere {
        // Libraries first, since a long list is cut short.
        let (libraries, symbols): (Vec<_>, Vec<_>) = names.iter().partition(|name| name.ends_with(".so"));
        output::line(format!("left to {supplier}: {}", quoted_list(libraries.into_iter().chain(symbols))))?;
    }
    for unchecked in &findings.unchecked {
        output::line(format!("{}: not checked: {}; {}", unchecked.file, unchecked.what, unchecked.why))?;
    }
    findings.warnings.iter().for_each(|warning| report::warning(&warning.to_error()));
    findings.problems.iter().for_each(|problem| report::line(&problem.to_error().to_string()));
    if findings.problems.is_empty() {
        let has_only_packages = files.is_empty() && modules.is_empty();
        output::line(if has_flags || has_only_packages { "fits" } else { "no conflicts" })?;
    }
    Ok(())
}

fn describe_package(package: &Unpacked, verdicts: &[Verdict]) -> Result<()> {
    if !package.has_native_code {
        return output::line(format!("{}: no native code", package.name));
    }
    verdicts.iter().try_for_each(|&Verdict { abi, levels, fits }| {
        let count = package.files(abi).count();
        let files = if count == 1 { "file" } else { "files" };
        let (name, level) = (&package.name, levels.device);
        let targeted = if levels.target == level { String::new() } else { format!(", targeting {}", levels.target) };
        let verdict = if fits { "passes" } else { "fails" };
        output::line(format!("{name}: {abi} {verdict} at API level {level}{targeted} ({count} {files})"))
    })
}

/// An archive gets a line for each kind of member.
fn describe(file: &File) -> Result<()> {
    let mut kinds: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for object in &file.objects {
        kinds.entry(verify::describe(object)).or_default().push(&object.name);
    }
    if kinds.is_empty() {
        return output::line(format!("{}: an archive without objects", file.name));
    }
    kinds.iter().try_for_each(|(description, names)| match names.as_slice() {
        [] => Ok(()),
        [only] => output::line(format!("{only}: {description}")),
        [first, more @ ..] => output::line(format!("{first} and {} more: {description}", more.len())),
    })
}

fn to_json(Report { files, modules, packages, verdicts, findings }: &Report) -> Value {
    let judged = || packages.iter().zip(verdicts);
    let packaged =
        judged().flat_map(|(package, verdicts)| verdicts.iter().flat_map(|verdict| package.files(verdict.abi)));
    let objects = files.iter().chain(packaged).flat_map(|file| &file.objects).map(object_json);
    let list = |problems: &[Problem]| -> Vec<Value> {
        problems.iter().map(|p| json!({"objects": p.objects, "problem": p.what, "causes": p.causes})).collect()
    };
    let unchecked = findings.unchecked.iter().map(|u| json!({"file": u.file, "what": u.what, "why": u.why}));
    let glibc = files.iter().filter_map(|file| {
        let (version, cause) = file.needed_glibc()?;
        Some(json!({"file": file.name, "version": version.to_string(), "for": cause}))
    });
    json!({
        "fits": findings.problems.is_empty(),
        "objects": objects.chain(modules.iter().map(module_json)).collect::<Vec<_>>(),
        "packages": judged().map(|(package, verdicts)| package_json(package, verdicts)).collect::<Vec<_>>(),
        "glibc": glibc.collect::<Vec<_>>(),
        "supplied_elsewhere": findings.supplied_elsewhere,
        "problems": list(&findings.problems),
        "warnings": list(&findings.warnings),
        "not_checked": unchecked.collect::<Vec<_>>(),
    })
}

fn package_json(package: &Unpacked, verdicts: &[Verdict]) -> Value {
    let abis = verdicts.iter().map(|&Verdict { abi, levels, fits }| {
        let files: Vec<&str> = package.files(abi).map(|file| file.name.as_str()).collect();
        json!({"abi": abi.name, "level": levels.device, "target_level": levels.target, "fits": fits, "files": files})
    });
    json!({
        "name": package.name,
        "format": package.format().extension(),
        "has_native_code": package.has_native_code,
        "abis": abis.collect::<Vec<_>>(),
    })
}

fn module_json(module: &Module) -> Value {
    let triple = module.states_system.then(|| module.triple.to_string());
    json!({"name": module.name, "kind": module.kind, "machine": module.triple.arch, "triple": triple, "device": module.device})
}

/// What a file does not state is null.
fn object_json(object: &Object) -> Value {
    let (machine, code) = match &object.content {
        Content::Code(code) => (json!(code.arch), Some(code)),
        Content::Foreign(machine) => (json!(machine), None),
        Content::Bitcode => (Value::Null, None),
    };
    let setting = |property| code.and_then(|code| code.setting(property));
    let size = |property| setting(property).and_then(|size| size.parse::<u64>().ok());
    json!({
        "name": object.name,
        "kind": object.kind.to_string(),
        "machine": machine,
        "big_endian": code.map(|code| code.big_endian),
        "features": code.map(|code| &code.features),
        "abi": setting(Property::Abi).or(setting(Property::FloatAbi)),
        "enum_size": size(Property::EnumSize),
        "wchar_size": size(Property::WcharSize),
        "bti": code.map(|code| code.has_protection(Property::Bti)),
        "pac": code.map(|code| code.has_protection(Property::Pac)),
    })
}
