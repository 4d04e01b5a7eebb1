//! A precompiled header for files that are compiled with the same flags.

use std::sync::OnceLock;

use super::{CommonHeaders, Compile, Priority, Workspace, frontend};
use crate::base::{Result, host};
use crate::store;

/// Precompiling costs as much as it saves on four files.
pub const FEWEST_FILES: usize = 5;

pub struct Precompiled {
    command: Vec<String>,
    common: &'static CommonHeaders,
    file: OnceLock<Result<Option<String>>>,
}

fn common_headers(workspace: &Workspace) -> Option<&'static CommonHeaders> {
    workspace.task.source.as_ref()?.common_headers
}

/// Whether the file means the same with the common headers before its first line.
pub fn suits(workspace: &Workspace, compile: &Compile) -> bool {
    let Some(common) = common_headers(workspace) else { return false };
    let configures_headers = |text: String| {
        let directives = text.lines().filter_map(|line| Some(line.trim_start().strip_prefix('#')?.trim_start()));
        let defines = |directive: &&str| {
            directive.strip_prefix("define").is_some_and(|name| name.trim_start().starts_with(common.macro_prefix))
        };
        directives.skip_while(|directive| !defines(directive)).any(|directive| directive.starts_with("include"))
    };
    compile.source.starts_with(&format!("../src/{}/", common.folder))
        && std::fs::read_to_string(workspace.build_dir().join(&compile.source))
            .is_ok_and(|text| !configures_headers(text))
}

impl Precompiled {
    pub fn new(workspace: &Workspace, command: &[String]) -> Option<Self> {
        Some(Self { command: command.to_vec(), common: common_headers(workspace)?, file: OnceLock::new() })
    }

    /// The frontend's arguments that use the header, or none if it does not compile. The first caller compiles it.
    pub fn arguments(&self, workspace: &Workspace) -> Result<Vec<String>> {
        let file = self.file.get_or_init(|| self.make(workspace)).clone()?;
        Ok(file.into_iter().flat_map(|file| ["-include-pch".into(), file]).collect())
    }

    fn make(&self, workspace: &Workspace) -> Result<Option<String>> {
        let header = format!("../tmp/{}.h", store::digest_of(&self.command));
        let includes: String = self.common.headers.iter().map(|name| format!("#include <{name}>\n")).collect();
        fs_err::write(workspace.build_dir().join(&header), includes)?;
        let file = format!("{header}.pch");
        let mut command = workspace.command(&self.command);
        // Instantiating early would change the order of functions in the objects.
        command.args(["-fno-pch-instantiate-templates", "-xc++-header", &header, "-o", &file]);
        command.args(frontend::quiet(workspace));
        host::use_large_pages(&mut command);
        Ok(workspace.attempt(Priority::Serial, &mut command)?.status.success().then_some(file))
    }
}
