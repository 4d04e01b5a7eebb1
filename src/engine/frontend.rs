//! Running clang's frontends directly, for many files at once.
//!
//! Most of a small compile is clang's start-up. `clang -cc1` takes any number of inputs, though the driver never gives
//! it more than one, and the objects are the same bytes as from single compiles.

use std::path::{Path, PathBuf};

use super::batch::Member;
use super::{Compile, Priority, Workspace, survey};
use crate::base::{Result, host, process};
use crate::clang;

/// Options that rule out a batch: they put the one `-main-file-name`, or the output's name, into the object.
const NAMES_THE_FILE: [&str; 5] =
    ["-debug-info-kind", "-fcoverage-mapping", "-fprofile-instrument", "-coverage-", "-stack-usage"];

/// Commands without their inputs and outputs.
#[derive(Clone)]
pub enum Frontend {
    /// Writes each object beside its input.
    Compiler(Vec<String>),
    /// Only the preprocessor takes many inputs. That leaves one process for each file, in place of the driver's three.
    Assembler { preprocess: Vec<String>, assemble: Vec<String> },
}

pub fn object_beside(compile: &Compile) -> PathBuf {
    let is_bitcode = compile.command.iter().any(|word| word == "-emit-llvm");
    Path::new(&compile.source).with_extension(if is_bitcode { "bc" } else { "o" })
}

/// `-w`, if nobody wants the warnings of this task's source.
pub fn quiet(workspace: &Workspace) -> Option<&'static str> {
    workspace.task.source.as_ref().filter(|source| source.is_quiet).map(|_| "-w")
}

impl Frontend {
    /// From the output of `clang -###` for `input`. `None` if files like it cannot share a process.
    pub fn parse(listing: &[u8], input: &str) -> Option<Self> {
        let jobs = clang::jobs(&process::text(listing));
        if jobs.iter().flatten().any(|word| NAMES_THE_FILE.iter().any(|option| word.starts_with(option))) {
            return None;
        }
        if jobs.first()?.last()? != input {
            return None;
        }
        match &jobs[..] {
            [compile] => Some(Self::Compiler(without_files(compile))),
            [preprocess, assemble] if preprocess.contains(&"-E".into()) && assemble.contains(&"-cc1as".into()) => {
                Some(Self::Assembler { preprocess: without_files(preprocess), assemble: without_files(assemble) })
            }
            _ => None,
        }
    }

    /// Whether all the files compiled. `more` are further arguments. With `lists_reads`, each file gets its depfile.
    pub fn run(&self, workspace: &Workspace, more: &[String], members: &[Member], lists_reads: bool) -> Result<bool> {
        let build = workspace.build_dir();
        let (Self::Compiler(first) | Self::Assembler { preprocess: first, .. }) = self;
        let mut command = workspace.command(first);
        command.args(more).args(quiet(workspace)).args(members.iter().map(|(_, compile)| &compile.source));
        command.args(["-dependency-file", "-", "-MT", "batch", "-sys-header-deps"].iter().filter(|_| lists_reads));
        host::use_large_pages(&mut command);
        // Standard output goes to a file, to keep it out of the log.
        let printed = tempfile::NamedTempFile::new_in(workspace.root().join("tmp"))?;
        if !workspace.attempt(Priority::Compile, command.stdout(printed.reopen()?))?.status.success() {
            return Ok(false);
        }
        let text = fs_err::read(printed.path())?;
        let Self::Assembler { assemble, .. } = self else {
            let text = process::text(&text);
            for (action, compile) in members {
                fs_err::rename(build.join(object_beside(compile)), build.join(&action.output))?;
                // The first rule that starts with a source is its own. Later ones add the headers of later sources.
                let is_own = |rule: &&str| rule.trim_start_matches([' ', '\\', '\n']).starts_with(&compile.source);
                match text.split("batch:").find(is_own).filter(|rule| starts_with_file(rule, &compile.source)) {
                    Some(rule) => fs_err::write(build.join(action.depfile()), format!("batch:{rule}"))?,
                    None if lists_reads => return Ok(false),
                    None => {}
                }
            }
            return Ok(true);
        };

        let Some(sources) = split_preprocessed(&text, members) else { return Ok(false) };
        for ((action, compile), source) in members.iter().zip(sources) {
            let preprocessed = format!("{}.s", action.output);
            fs_err::write(build.join(&preprocessed), source)?;
            let name = compile.source.rsplit('/').next().unwrap_or_default();
            let mut command = workspace.command(assemble);
            command.args(["-main-file-name", name, "-o", &action.output, &preprocessed]);
            if !workspace.attempt(Priority::Compile, &mut command)?.status.success() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn starts_with_file(prerequisites: &str, file: &str) -> bool {
    let files = survey::rules(&format!("batch:{prerequisites}")).unwrap_or_default().concat();
    files.first().is_some_and(|first| first == file)
}

/// The job without its output, and without its input, which is the last word.
fn without_files(job: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = job.iter().take(job.len().saturating_sub(1));
    while let Some(word) = words.next() {
        match word.as_str() {
            "-o" | "-main-file-name" => drop(words.next()),
            // This option would keep each file's memory until the process ends.
            "-disable-free" => {}
            _ => kept.push(word.clone()),
        }
    }
    kept
}

/// Each file's text starts with two line markers that occur nowhere else.
fn split_preprocessed<'a>(text: &'a [u8], members: &[Member]) -> Option<Vec<&'a [u8]>> {
    let mut starts = Vec::new();
    for (_, compile) in members {
        let markers = format!("# 1 \"{}\"\n# 1 \"<built-in>\"", compile.source);
        let from = starts.last().map_or(0, |start| start + 1);
        starts.push(from + text.get(from..)?.windows(markers.len()).position(|window| window == markers.as_bytes())?);
    }
    starts.push(text.len());
    starts.iter().zip(starts.iter().skip(1)).map(|(start, end)| text.get(*start..*end)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_listing_gives_a_command_without_the_output_or_none() {
        let listing =
            " \"/bin/clang\" \"-cc1\" \"-main-file-name\" \"a.c\" \"-o\" \"a.o\" \"-x\" \"c\" \"../src/a.c\"\n";
        assert!(Frontend::parse(listing.as_bytes(), "../src/a.c").is_some());
        crate::base::mutations::of_text_files(&[listing], 500, |listing| {
            if let Some(Frontend::Compiler(words)) = Frontend::parse(listing, "../src/a.c") {
                assert!(!words.contains(&"-o".into()));
            }
        });
    }
}
