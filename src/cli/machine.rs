//! The commands about this machine: `cache` and `doctor`.

use indicatif::HumanBytes;
use serde_json::json;

use super::output;
use crate::error::Result;
use crate::store::Store;
use crate::{doctor, report};

pub fn cache_info(store: &Store, as_json: bool) -> Result<u8> {
    let mut entries = store.usage();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.bytes));
    let total: u64 = entries.iter().map(|entry| entry.bytes).sum();
    if as_json {
        output::json(&json!({"path": store.root().to_string_lossy(), "bytes": total, "entries": entries}))?;
        return Ok(0);
    }
    output::line(format!("{}: {}", store.root().display(), HumanBytes(total)))?;
    // Sysroots are links to components, and hold nothing of their own.
    let rows = entries.iter().filter(|entry| entry.kind != "sysroots");
    let rows = rows.map(|entry| {
        [HumanBytes(entry.bytes).to_string(), entry.kind.into(), entry.name.clone(), entry.target.clone()]
    });
    output::table(&rows.collect::<Vec<_>>())?;
    Ok(0)
}

pub fn doctor(store: &Store, flags: &[String]) -> Result<u8> {
    let findings = doctor::examine(store, flags);
    let row = |finding: &doctor::Finding| match &finding.outcome {
        Ok(found) => ["ok".into(), finding.subject.clone(), found.clone()],
        Err(_) if finding.is_optional && finding.subject.starts_with("qemu") => {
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
