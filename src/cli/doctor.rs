//! The `doctor` command.

use super::output;
use crate::base::{Result, report};
use crate::commands::doctor;
use crate::store::Store;

pub fn run(store: &Store, flags: &[String]) -> Result<u8> {
    let findings = doctor::examine(store, flags);
    let row = |finding: &doctor::Finding| match &finding.outcome {
        Ok(found) => ["ok".into(), finding.subject.clone(), found.clone()],
        Err(_)
            if finding.is_optional
                && finding.subject.starts_with("qemu")
                && which::which(&finding.subject).is_err() =>
        {
            ["absent".into(), finding.subject.clone(), "only `run` needs it".into()]
        }
        Err(error) => [
            if finding.is_optional { "doubt" } else { "problem" }.into(),
            finding.subject.clone(),
            error.summary().to_owned(),
        ],
    };
    output::table(&findings.iter().map(row).collect::<Vec<_>>())?;
    for finding in &findings {
        if let Err(error) = &finding.outcome {
            report::line(&error.render(if finding.is_optional { "warning" } else { "error" }));
        }
    }
    Ok(findings.iter().any(|finding| finding.outcome.is_err() && !finding.is_optional).into())
}
