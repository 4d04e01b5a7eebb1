//! Configures with Meson, and reads what it would install.

use std::collections::BTreeMap;

use crate::base::{Result, words};
use crate::engine::{Install, Priority, Workspace};

pub fn configure(workspace: &Workspace, args: &[String]) -> Result<Vec<Install>> {
    let command = [&words(["meson", "setup", ".", "../src"]), args].concat();
    workspace.run(Priority::Serial, &mut workspace.command(&command))?;

    let listing = fs_err::read(workspace.build_dir().join("meson-info/intro-installed.json"))?;
    let installed: BTreeMap<String, String> = serde_json::from_slice(&listing)?;
    let below_prefix = |(from, to): (String, String)| Some(Install { from, to: to.strip_prefix("/runtime/")?.into() });
    Ok(installed.into_iter().filter_map(below_prefix).collect())
}
