//! Configures with CMake, and reads what it would install from its file API.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::base::{Result, tree, words};
use crate::engine::{Install, Priority, WORK, Workspace};

/// A probe's archive is only ever searched for strings, and the three tools that would make it take half of its time.
const PROBE_RULES: &str = r#"get_property(is_probe GLOBAL PROPERTY IN_TRY_COMPILE)
if(is_probe)
  set(CMAKE_C_CREATE_STATIC_LIBRARY "cat <OBJECTS> > <TARGET>")
  set(CMAKE_CXX_CREATE_STATIC_LIBRARY "cat <OBJECTS> > <TARGET>")
endif()
"#;
/// For Linux, each probe would otherwise read the linker's `--help` again.
const ASK_LINKER_ONCE: &str = "-DCMAKE_TRY_COMPILE_PLATFORM_VARIABLES=_CMAKE_LINKER_PUSHPOP_STATE_SUPPORTED";

#[derive(Deserialize)]
struct Model {
    paths: Roots,
    configurations: Vec<Configuration>,
}

#[derive(Deserialize)]
struct Roots {
    source: PathBuf,
    build: PathBuf,
}

#[derive(Deserialize)]
struct Configuration {
    directories: Vec<DirectoryFile>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DirectoryFile {
    json_file: String,
}

#[derive(Deserialize)]
struct Directory {
    installers: Vec<Installer>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Installer {
    r#type: String,
    destination: String,
    paths: Vec<InstalledPath>,
    is_exclude_from_all: bool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum InstalledPath {
    Same(PathBuf),
    Renamed { from: PathBuf, to: PathBuf },
}

pub fn configure(workspace: &Workspace, args: &[String]) -> Result<Vec<Install>> {
    let api = workspace.build_dir().join(".cmake/api/v1");
    tree::write(&api.join("query/codemodel-v2"), "")?;
    fs_err::write(workspace.root().join("probe-rules.cmake"), PROBE_RULES)?;
    let rules = format!("-DCMAKE_USER_MAKE_RULES_OVERRIDE={WORK}/probe-rules.cmake");
    let ours = words(["cmake", "-GNinja", "-B.", "-Wno-dev", "--no-warn-unused-cli", &rules, ASK_LINKER_ONCE]);
    let command = [&ours, args].concat();
    workspace.run(Priority::Serial, &mut workspace.command(&command))?;

    let reply = api.join("reply");
    let model = tree::files(&reply)?.into_iter().find(|file| file.to_string_lossy().starts_with("codemodel-v2"));
    let model: Model = read(&reply.join(model.ok_or_else(|| workspace.error("CMake 3.21 or later is needed"))?))?;
    let mut installs = Vec::new();
    for directory in model.configurations.iter().flat_map(|configuration| &configuration.directories) {
        for installer in read::<Directory>(&reply.join(&directory.json_file))?.installers {
            installs.extend(installs_of(&installer, &model.paths)?);
        }
    }
    Ok(installs)
}

fn installs_of(installer: &Installer, roots: &Roots) -> Result<Vec<Install>> {
    let destination = installer.destination.strip_prefix("/runtime/").unwrap_or(&installer.destination);
    let root = match installer.r#type.as_str() {
        _ if installer.is_exclude_from_all || destination.starts_with('/') => return Ok(Vec::new()),
        "target" => &roots.build,
        "file" | "directory" => &roots.source,
        _ => return Ok(Vec::new()),
    };
    let mut installs = Vec::new();
    for path in &installer.paths {
        let (from, to) = match path {
            InstalledPath::Same(path) => (path, Path::new(path.file_name().unwrap_or_default())),
            InstalledPath::Renamed { from, to } => (from, to.as_path()),
        };
        let (from, to) = (root.join(from), Path::new(destination).join(to));
        let pairs = if from.is_dir() {
            tree::files(&from)?.iter().map(|file| (from.join(file), to.join(file))).collect()
        } else {
            vec![(from, to)]
        };
        let text = |path: PathBuf| path.components().collect::<PathBuf>().to_string_lossy().into_owned();
        installs.extend(pairs.into_iter().map(|(from, to)| Install { from: text(from), to: text(to) }));
    }
    Ok(installs)
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    Ok(serde_json::from_slice(&fs_err::read(path)?)?)
}
