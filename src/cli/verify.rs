//! The `verify` command.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::output;

use crate::driver::Wanted;
use crate::error::{Result, quoted_list};
use crate::inspect::gpu::Module;
use crate::inspect::{self, Content, Object};
use crate::report;
use crate::store::Store;
use crate::target::property;
use crate::verify::gpu::Supplied;
use crate::verify::{self, File, Findings, Problem};

pub fn run(store: &Store, paths: Vec<PathBuf>, flags: &[String], as_json: bool) -> Result<u8> {
    let settings = crate::engine::Settings::from_env()?;
    let compiler = crate::driver::compiler_for(store, flags, &settings)?;
    let gpu = crate::driver::gpu_of(store, &compiler, flags)?;
    let (mut files, mut modules) = (Vec::new(), Vec::new());
    for path in paths {
        match inspect::gpu::read(&compiler, &path, gpu.as_ref().map(|gpu| &gpu.triple))? {
            Some(module) => modules.push(module),
            None => files.push(File::read(store, &compiler, path)?),
        }
    }
    let (findings, supplied) = if gpu.is_some() || (flags.is_empty() && !modules.is_empty()) {
        verify::gpu::check(&modules, &files, gpu.as_ref())
    } else if flags.is_empty() {
        (verify::against_each_other(&files)?, Supplied::new())
    } else {
        let wanted = Wanted::of(store, &compiler, flags, &settings)?;
        let mut findings = verify::against_target(
            &wanted.runtime(store, &compiler),
            &files,
            &wanted.target,
            &wanted.script(),
            &wanted.allowed,
        )?;
        verify::gpu::refuse(&modules, &wanted.target, &mut findings);
        (findings, Supplied::new())
    };
    if as_json {
        output::json(&to_json(&files, &modules, &supplied, &findings))?;
    } else {
        files.iter().filter(|_| flags.is_empty()).try_for_each(describe)?;
        for module in modules.iter().filter(|_| flags.is_empty()) {
            output::line(format!("{}: {}", module.name, verify::gpu::describe_module(module)))?;
        }
        for (supplier, names) in &supplied {
            output::line(format!("left to {supplier}: {}", quoted_list(names)))?;
        }
        for unchecked in &findings.unchecked {
            output::line(format!("{}: not checked: {}; {}", unchecked.file, unchecked.what, unchecked.why))?;
        }
        findings.warnings.iter().for_each(|warning| report::warning(&warning.to_error()));
        findings.problems.iter().for_each(|problem| report::line(&problem.to_error().to_string()));
        if findings.problems.is_empty() {
            output::line(if flags.is_empty() { "no conflicts" } else { "fits" })?;
        }
    }
    Ok((!findings.problems.is_empty()).into())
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

fn to_json(files: &[File], modules: &[Module], supplied: &Supplied, findings: &Findings) -> Value {
    let list = |problems: &[Problem]| -> Vec<Value> {
        problems.iter().map(|p| json!({"objects": p.objects, "problem": p.what, "causes": p.causes})).collect()
    };
    let unchecked = findings.unchecked.iter().map(|u| json!({"file": u.file, "what": u.what, "why": u.why}));
    json!({
        "fits": findings.problems.is_empty(),
        "objects": files.iter().flat_map(|file| &file.objects).map(object_json).chain(modules.iter().map(module_json)).collect::<Vec<_>>(),
        "supplied_elsewhere": supplied,
        "problems": list(&findings.problems),
        "warnings": list(&findings.warnings),
        "not_checked": unchecked.collect::<Vec<_>>(),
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
        "abi": setting(property::ABI).or(setting(property::FLOAT_ABI)),
        "enum_size": size(property::ENUM_SIZE),
        "wchar_size": size(property::WCHAR_SIZE),
        "bti": code.map(|code| code.has_protection(property::BTI)),
        "pac": code.map(|code| code.has_protection(property::PAC)),
    })
}
