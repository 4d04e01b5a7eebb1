//! The `doctor` command.

use super::output;
use crate::base::{Result, host, report};
use crate::commands::doctor;
use crate::store::Store;

pub fn run(store: &Store, flags: &[String]) -> Result<u8> {
    let findings = doctor::examine(store, flags);
    let row = |finding: &doctor::Finding| {
        let subject = &finding.subject;
        let is_absent_qemu = || subject.starts_with("qemu") && host::find_program(subject).is_none();
        let (status, remark) = match &finding.outcome {
            Ok(found) => ("ok", found.as_str()),
            Err(_) if finding.is_optional && is_absent_qemu() => ("absent", "only `run` needs it"),
            Err(error) => (if finding.is_optional { "doubt" } else { "problem" }, error.summary()),
        };
        [status, subject, remark].map(str::to_owned)
    };
    output::table(findings.iter().map(row))?;
    for finding in &findings {
        if let Err(error) = &finding.outcome {
            report::line(&error.render(if finding.is_optional { "warning" } else { "error" }));
        }
    }
    Ok(findings.iter().any(|finding| finding.outcome.is_err() && !finding.is_optional).into())
}
