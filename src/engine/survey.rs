//! Finds out what an action has just read, from its depfile and from what its compiler says of itself.

use std::path::Path;

use super::run::Site;
use super::{Action, Cells, Operation, shared_cell};
use crate::base::{Result, process, words};
use crate::clang::{args, reads};

#[derive(Clone, Default)]
pub struct Reads {
    /// Files that count by their contents alone.
    pub files: Vec<String>,
    /// Programs that the compiler finds on the PATH.
    pub programs: Vec<String>,
    /// The headers of a compile, or the libraries and scripts of a link.
    pub found: Vec<String>,
    /// The folders in which the files of `found` are looked for.
    pub search: Vec<String>,
    /// Names that it may have looked for there, though no source spells them.
    pub sought: Vec<String>,
}

pub struct Surveyor<'a> {
    site: &'a dyn Site,
    /// By command and file ending.
    compilers: Cells<(Vec<String>, String), Reads>,
}

/// The prerequisites of each rule that a compiler wrote for make.
pub fn rules(text: &str) -> Option<Vec<Vec<String>>> {
    let unescaped = text.replace("$$", "$").replace("\\#", "#");
    Some(depfile::parse(&unescaped).ok()?.iter().map(|(_, files)| words(files)).collect())
}

impl<'a> Surveyor<'a> {
    pub(super) fn new(site: &'a dyn Site) -> Self {
        Self { site, compilers: Cells::default() }
    }

    /// `None` if the action may have read anything.
    pub fn reads_of(&self, action: &Action) -> Result<Option<Reads>> {
        let folder = self.site.folder();
        let depfile = process::text(&std::fs::read(folder.join(action.depfile())).unwrap_or_default());
        let listed = || Some(rules(&depfile)?.into_iter().next().unwrap_or_default());
        let reads = match &action.operation {
            Operation::Opaque(_) => None,
            Operation::Compile(compile) => {
                let ending = compile.source.rsplit('.').next().filter(|end| !end.contains('/')).unwrap_or_default();
                let cell = shared_cell(&self.compilers, (compile.command.clone(), ending.to_owned()));
                let mut reads = cell.get_or_init(|| self.of_compiler(&compile.command, ending)).clone()?;
                reads.files.extend(reads::named_files(&folder, &compile.finish));
                listed().map(|headers| Reads { found: [headers, vec![compile.source.clone()]].concat(), ..reads })
            }
            Operation::Script { search: Some(search), .. } => {
                listed().map(|found| Reads { found, search: search.clone(), ..Reads::default() })
            }
            Operation::Link(command) => {
                let mut reads = self.ask(command, &["-###"])?;
                // GCC shows only `collect2`, which then looks for the linker.
                let linker = process::output(self.site.tool(command).arg("-print-prog-name=ld"))?;
                reads.programs.push(process::text(&linker.stdout).trim().to_owned());
                Some(Reads { found: linked_files(&folder, &depfile, &reads.search), ..reads })
            }
            _ => Some(Reads { files: reads::named_files(&folder, &action.words(false)), ..Reads::default() }),
        };
        Ok(reads.map(|mut reads| {
            reads.files.retain(|file| *file != action.output);
            reads
        }))
    }

    /// Compiles an empty file, since only then does the compiler show its folders.
    fn of_compiler(&self, command: &[String], ending: &str) -> Result<Reads> {
        let scratch = tempfile::tempdir()?;
        let [source, object] = [&format!("empty.{ending}"), "empty.out"].map(|name| scratch.path().join(name));
        fs_err::write(&source, "")?;
        let mut reads = self.ask(command, &["-v", "-c", &source.to_string_lossy(), "-o", &object.to_string_lossy()])?;
        reads.files.retain(|file| !Path::new(file).starts_with(&scratch));
        Ok(reads)
    }

    /// The programs, files and folders that the command has, and those that the compiler shows when given `more`.
    fn ask(&self, command: &[String], more: &[&str]) -> Result<Reads> {
        let said = process::text(&process::output(self.site.tool(command).args(more))?.stderr);
        let (mut reads, mut all, mut is_in_list) = (Reads::default(), command.to_vec(), false);
        for line in said.lines() {
            match line.strip_prefix(' ') {
                Some(folder) if is_in_list => reads.search.push(folder.into()),
                Some(job) => {
                    let job = shlex::split(job).unwrap_or_default();
                    reads.programs.extend(job.first().filter(|program| !program.contains('/')).cloned());
                    all.extend(job);
                }
                None => {
                    is_in_list = line.ends_with("search starts here:");
                    let missing = line.strip_prefix("ignoring nonexistent directory ");
                    reads.search.extend(missing.map(|folder| folder.trim_matches('"').to_owned()));
                    all.extend(line.strip_prefix("Configuration file: ").map(|file| format!("--config={file}")));
                }
            }
        }
        let parsed = args::parse(&reads::with_files_of_options(&all));
        reads.search.extend(args::search_folders(&parsed).map(|(_, folder)| folder.to_owned()));
        reads.search.sort();
        reads.search.dedup();
        Ok(Reads { files: reads::named_files(&self.site.folder(), &all), sought: reads::defined_names(&all), ..reads })
    }
}

/// A linker lists one file on each line, which lld escapes. GNU ld does not, and names a script without the folder in
/// which it found it.
fn linked_files(folder: &Path, depfile: &str, search: &[String]) -> Vec<String> {
    let files = |line: &str| {
        let name = line.trim_start().trim_end_matches(" \\");
        let unescaped = rules(&format!("link: {name}")).unwrap_or_default().concat();
        let searched = search.iter().map(|searched| format!("{searched}/{name}"));
        let is_file = |name: &String| folder.join(name).is_file();
        let mut found = Vec::from_iter([name.to_owned()].into_iter().chain(unescaped).find(is_file));
        found.extend(searched.filter(|_| found.is_empty()).filter(is_file).collect::<Vec<_>>());
        // LTO's temporary files are gone by now. Any other that is missing puts the trace in doubt.
        if found.is_empty() && !name.starts_with('/') { vec![name.to_owned()] } else { found }
    };
    depfile.lines().skip(1).take_while(|line| !line.is_empty()).flat_map(files).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_list_of_headers_gives_no_empty_path() {
        let rule = "a.o: a.c my\\ b.h \\\n  $$c\\#.h\nmy\\ b.h:\n";
        assert_eq!(rules(rule).unwrap()[0], ["a.c", "my b.h", "$c#.h"]);
        crate::base::mutations::of_text(&[rule], 500, |rule| {
            assert!(!rules(rule).unwrap_or_default().concat().contains(&String::new()));
        });
    }
}
