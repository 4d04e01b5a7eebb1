//! Without a target: whether the files can be linked with each other.

use super::{File, Findings, android, windows};
use crate::base::Result;
use crate::machine::arm::{self, R9};
use crate::machine::inspect::{Content, Object, Program, Script};
use crate::machine::{Code, Level, Misfit, Property};

/// Compares each object with the first that states each property.
pub fn against_each_other(files: &[File]) -> Result<Findings> {
    let mut findings = Findings::default();
    let mut earlier: Vec<(&Object, String, Option<&Code>)> = Vec::new();
    for file in files {
        let mut found = Vec::new();
        for object in &file.objects {
            let (machine, code) = match &object.content {
                Content::Code(code) => (code.arch.to_string(), Some(code)),
                Content::Foreign(machine) => (machine.clone(), None),
                Content::Bitcode => continue,
            };
            let conflicts = |(other, other_machine, other_code): &(&Object, String, Option<&Code>)| {
                let causes = match (code, other_code) {
                    _ if machine != *other_machine => {
                        vec![format!("it is for {machine}, and that is for {other_machine}")]
                    }
                    _ if object.is_for_windows().zip(other.is_for_windows()).is_some_and(|(own, its)| own != its) => {
                        vec![Misfit::Format(object.is_for_windows() == Some(true)).between("it", "that one")]
                    }
                    (Some(code), Some(other)) => disagreements(code, other),
                    _ => Vec::new(),
                };
                (!causes.is_empty()).then(|| [vec![format!("it conflicts with `{}`:", other.name)], causes].concat())
            };
            let states_more = |code: &Code| {
                !earlier.iter().any(|(.., other)| other.is_some_and(|o| o.abi == code.abi && o.setup == code.setup))
            };
            match earlier.iter().find_map(conflicts) {
                Some(causes) => found.push((object.name.clone(), causes)),
                None if earlier.is_empty() || code.is_some_and(states_more) => earlier.push((object, machine, code)),
                None => {}
            }
        }
        findings.add("cannot be linked with the others", "build them all with the same target flags", found);
        findings.skip_bitcode(file);
        let is_firmware = |program: Program| !program.is_for_linux.unwrap_or_else(|| program.looks_like_linux());
        if Program::read(&file.path).is_ok_and(is_firmware) {
            findings.add_image(file, &Script::default())?;
        }
    }
    android::check(files, None, None, &mut findings)?;
    windows::check(files, &mut findings)?;
    Ok(findings)
}

/// Objects may use different features, since the target needs only to have them all.
fn disagreements(code: &Code, other: &Code) -> Vec<String> {
    let describe = |misfit: Misfit| match misfit {
        Misfit::Features(_) => None,
        other => Some(other.between("it", "that one")),
    };
    let mut causes: Vec<String> = code.misfits(other, Level::Links).into_iter().filter_map(describe).collect();
    if arm::are_other_kinds_of_core(code, other) {
        causes.push("only one of them is for the M profile".into());
    }
    if let (Some(own), Some(others)) = (R9::of(code), R9::of(other))
        && own != others
        && ![own, others].contains(&R9::Reserved)
    {
        let (own, wanted) = (own.to_string(), others.to_string());
        causes.extend(describe(Misfit::Differs { property: Property::R9, own, wanted }));
    }
    causes
}
