//! Runs the commands of the README and the guides as they are written, and follows the manual's links.
//!
//! A block with a `title` is a file. The `sh` blocks of a page run in one shell, and a `text` block has what the block
//! before it must print. A block marked `sh untested` needs hardware, a download or an installation.

use std::path::{Path, PathBuf};

use regex::Regex;

use crate::ldc::NEW;
use crate::stand_ins::{ABIS, ldc_package, with_ndk};
use crate::support::*;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const END_OF_BLOCK: &str = "--- end of a block ---";

/// `tools` go first on the PATH.
#[track_caller]
fn follow(project: Project, page: &str, tools: &[&Path]) {
    let text = std::fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
    let (mut script, mut expected) = (String::new(), Vec::new());
    for block in Regex::new(r#"(?ms)^```(\w+)( title="(.+?)"| untested)?\n(.*?)^```$"#).unwrap().captures_iter(&text) {
        match (&block[1], block.get(2), block.get(3), block.get(4).unwrap().as_str()) {
            (_, _, Some(file), contents) => drop(project.write(file.as_str(), contents)),
            ("sh", None, _, commands) => {
                script += &format!("{commands}echo '{END_OF_BLOCK}'\n");
                expected.push("");
            }
            ("text", None, _, output) => *expected.last_mut().unwrap() = output,
            (language, mark, ..) => assert!(mark.is_some(), "a `{language}` block of {page} is neither run nor marked"),
        }
    }
    assert!(!expected.is_empty(), "{page} has no commands");

    let folders =
        tools.iter().copied().chain([Path::new(BINARY)]).map(|tool| tool.parent().unwrap().display().to_string());
    let path = Vec::from_iter(folders.chain([std::env::var("PATH").unwrap()])).join(":");
    let project = project.env("PATH", &path);
    let printed = project.write("page.sh", format!("exec 2>&1\n{script}")).exec("bash", "-eu page.sh").ok().stdout;
    for (printed, lines) in printed.split(END_OF_BLOCK).zip(expected) {
        assert_matches(printed, &format!("[...]{}[...]", Vec::from_iter(lines.lines()).join("[...]")));
    }
}

#[test]
fn the_readmes_first_program() {
    follow(Project::new(), "README.md", &[]);
}

#[test]
fn the_guide_to_firmware() {
    follow(Project::new(), "docs/guides/firmware.md", &[]);
}

#[test]
fn the_guide_to_a_linux_application() {
    let project = Project::new();
    project.exec(Path::new(ROOT).join("scripts/debian-source.sh"), "zlib").ok();
    project.exec("sh", "-ec 'mkdir zlib; tar xf zlib_*.orig.tar.?z --strip-components=1 -C zlib'").ok();
    follow(project, "docs/guides/linux-application.md", &[]);
}

#[test]
fn the_guide_to_a_teams_toolchain() {
    follow(Project::new(), "docs/guides/team-toolchain.md", &[]);
}

#[test]
fn the_guide_to_moving_from_cpullvm() {
    let project = Project::new();
    crate::vendor::stand_ins::with_checkout(&project);
    follow(project, "docs/guides/cpullvm.md", &[]);
}

#[test]
fn the_guide_to_d_on_android() {
    let project = with_ndk(&[ABIS[1], ABIS[3]]);
    let folders = [("lib", ABIS[1][0]), ("lib-android-x86_64", ABIS[3][0])];
    ldc_package(&project, NEW, "ldc2-1.42.0-android-aarch64", &folders);
    project.exec("sh", "-c 'sha256sum ldc2-*.tar.xz > ldc2-1.42.0.sha256sums.txt'").ok();
    let server = Server::of_folder(project.path(""));
    let mut project = project.env("CROSSKILN_ORIGINS", &server.url);
    project.home = project.path("empty");
    follow(project, "docs/guides/d-on-android.md", &[Path::new(NEW)]);
}

#[test]
fn the_guide_to_a_gpu_kernel() {
    follow(Project::new(), "docs/guides/gpu-kernel.md", &[]);
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let docs = walkdir::WalkDir::new(Path::new(ROOT).join("docs")).into_iter().map(|item| item.unwrap().into_path());
    let pages = docs.chain(["README.md", "CHANGELOG.md"].map(|name| Path::new(ROOT).join(name)));
    let has_heading = |page: &PathBuf, anchor: &str| {
        let as_anchor = |heading: &str| {
            heading.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
        };
        let text = std::fs::read_to_string(page).unwrap();
        text.lines().filter_map(|line| line.strip_prefix('#')?.split_once(' ')).any(|(_, own)| as_anchor(own) == anchor)
    };
    let (link, mut broken) = (Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap(), Vec::new());
    for page in pages.filter(|page| page.extension().is_some_and(|ending| ending == "md")) {
        for link in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = if link[1].is_empty() { page.clone() } else { page.with_file_name(&link[1]) };
            if !target.exists() || link.get(2).is_some_and(|anchor| !has_heading(&target, anchor.as_str())) {
                broken.push(format!("{}: {}", page.display(), &link[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
