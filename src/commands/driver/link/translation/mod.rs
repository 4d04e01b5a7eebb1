//! Links with lld so that a script for GNU ld gives GNU ld's image.
//!
//! lld reads a translated copy, made in four passes. `spelling` needs only the script. Each of the others follows a
//! link: `orphans` needs to know the inputs, `regions` which section took them, and `loading` the addresses. A pass that
//! changes nothing costs no link, and most scripts need only one.
//!
//! Where GNU ld's image would not work with clang's code, a more lenient plan is tried, and last lld's own layout.

mod addresses;
mod copies;
mod edits;
mod expressions;
mod habits;
mod loading;
mod orphans;
mod patterns;
mod regions;
mod spelling;
mod survey;
#[cfg(test)]
mod tests;
mod unwinding;

use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;

use super::firmware::Image;
use super::{Linked, Linking};
use crate::base::{Result, fixed_regex, process};
use crate::commands::driver::call::{Call, Stderr};
use crate::commands::verify::image::{self, Finding};
use crate::machine::inspect::script::File;
use crate::machine::inspect::{Mapped, Script};
pub use copies::Copies;
use edits::Edits;
use loading::Loading;
use survey::Survey;

#[derive(Clone, Copy)]
struct Plan {
    joins_orphans: bool,
    follows_symbols: bool,
}

/// In the order in which they are tried.
const PLANS: [Plan; 3] = [
    Plan { joins_orphans: false, follows_symbols: true },
    Plan { joins_orphans: true, follows_symbols: true },
    Plan { joins_orphans: true, follows_symbols: false },
];

/// What came of a link with one translation.
struct Trial {
    files: Vec<File>,
    has_linked: bool,
    finding: Option<Finding>,
    survey: Option<Survey>,
}

impl Trial {
    /// Thread-locals are not the script's fault: the link is done again with another runtime.
    fn ends_search(&self) -> bool {
        self.finding == Some(Finding::UnattendedThreadLocals)
            || (self.has_linked && self.finding != Some(Finding::Unsound))
    }
}

struct Trials<'a, 'c> {
    linking: &'a Linking<'a>,
    call: &'a Call<'c>,
    original: &'a Script,
    copies: Copies,
    done: Vec<Rc<Trial>>,
    /// The link that wrote the output.
    latest: Option<(Vec<File>, Call<'c>, Linked)>,
}

/// Returns the call that made the output. `script` is the user's.
pub fn link<'c>(linking: &Linking, call: &Call<'c>, script: &Script) -> Result<(Call<'c>, Linked)> {
    let mut call = call.clone();
    // The runtime's own scripts are for lld.
    let is_ours = |file: &File| linking.is_in_runtime(&file.path);
    let file_of = |word: usize| script.files.get(script.places.get(word)?.file);
    let mut layouts = script.outline.layouts.iter().filter_map(|layout| file_of(layout.start));
    let has_own_layout =
        !script.outline.layouts.is_empty() && !layouts.any(is_ours) && !linking.invocation.wants_board();
    call.before.extend(has_own_layout.then(|| habits::OPTIONS.into()));
    call.before.extend((has_own_layout && is_in_order(script)).then(|| habits::SHARED_SEGMENT.into()));
    let mut trials =
        Trials { linking, call: &call, original: script, copies: Copies::of(script)?, done: Vec::new(), latest: None };
    let spell = |with_inputs: &HashSet<&str>| {
        let files = spelling::translate(script, !linking.runtime_folders.is_empty(), with_inputs).files.into_iter();
        Script::of(files.zip(&script.files).map(|(new, old)| if is_ours(old) { old.clone() } else { new }).collect())
    };
    // A section that names no inputs still gets those of its own name.
    let guess = trials.of(&spell(&HashSet::new()))?;
    let spelt = spell(&guess.survey.iter().flat_map(Survey::with_inputs).collect());
    let first = trials.of(&spelt)?;
    let Some(survey) =
        first.survey.as_ref().filter(|_| has_own_layout && first.finding != Some(Finding::UnattendedThreadLocals))
    else {
        return trials.settle(&first);
    };
    if let Some(option) = habits::against_loaded_headers(script, survey).filter(|option| !call.after.contains(option)) {
        let mut call = call.clone();
        call.after.push(option);
        return link(linking, &call, script);
    }
    let mut closest = None;
    for plan in PLANS {
        let trial = trials.follow(plan, &spelt, survey)?;
        if trial.ends_search() {
            return trials.settle(&trial);
        }
        // The last plan that links leaves the fewest faults to report.
        closest = if trial.has_linked { Some(trial) } else { closest.or(Some(trial)) };
    }
    trials.settle(closest.as_ref().filter(|_| !first.ends_search()).unwrap_or(&first))
}

/// Whether the sections are known to lie in the order in which the script names them.
fn is_in_order(script: &Script) -> bool {
    !script.inserts && !script.outline.has_overlay && !script.is_partial
}

impl<'c> Trials<'_, 'c> {
    fn follow(&mut self, plan: Plan, spelt: &Script, survey: &Survey) -> Result<Rc<Trial>> {
        let (line, original) = (&self.linking.invocation.linker, self.original);
        let is_in_order = is_in_order(original);
        let mut edits = Edits::new(spelt);
        if is_in_order && !line.handles_orphans {
            orphans::translate(&mut edits, survey, &line.started_sections, plan.joins_orphans);
        }
        unwinding::mark_frames(&mut edits, survey);
        habits::add_entry(&mut edits, survey);
        let complete = edits.apply();
        let trial = self.of(&complete)?;
        let Some(survey) = &trial.survey else { return Ok(trial) };

        let placed = regions::translate(&complete, survey);
        let trial = self.of(&placed)?;
        let Some(survey) = trial.survey.as_ref().filter(|_| is_in_order) else { return Ok(trial) };

        let aligned = original.outline.sections.iter().filter(|section| {
            original.words_in(&(section.kind.end..section.body.start)).iter().any(|word| word == "ALIGN_WITH_INPUT")
        });
        let aligned_with_input = &HashSet::from_iter(aligned.map(|section| section.name.as_str()));
        self.of(
            &Loading { script: &placed, survey, aligned_with_input, follows_symbols: plan.follows_symbols }.translate()
        )
    }

    fn of(&mut self, script: &Script) -> Result<Rc<Trial>> {
        if let Some(known) = self.done.iter().find(|trial| trial.files == script.files) {
            return Ok(known.clone());
        }
        let (call, linked) = self.run(script)?;
        let has_linked = linked.exit_code == 0;
        let mut trial = Trial { files: script.files.clone(), has_linked, finding: None, survey: None };
        if let Some((image, map)) = self.image_and_map(script, &linked)?
            && let Some(image) = Mapped::open(&image)?.objects(&self.linking.output().display().to_string())?.pop()
        {
            trial.finding = Some(image::judge(&image, self.original)?);
            trial.survey = Survey::of(&image, &process::text(&fs_err::read(map)?))?;
        }
        self.latest = Some((script.files.clone(), call, linked));
        let trial = Rc::new(trial);
        self.done.push(trial.clone());
        Ok(trial)
    }

    /// Writes the copies, and returns the call that reads them.
    fn call_for(&self, script: &Script) -> Result<Call<'c>> {
        let Linking { compiler, target, invocation, .. } = self.linking;
        let (mut call, mut words) = (self.call.clone(), self.copies.write(script, compiler, target)?);
        if invocation.linker.map.is_none() {
            words.extend(["-Map".into(), self.copies.scratch("map").into()]);
        }
        call.before.extend(words.into_iter().flat_map(|word| ["-Xlinker".into(), word]));
        Ok(call)
    }

    fn run(&self, script: &Script) -> Result<(Call<'c>, Linked)> {
        let call = self.call_for(script)?;
        let linked = self.linking.run(&call, Stderr::Held)?;
        Ok((call, linked))
    }

    /// The link's own, or those of a further one that goes on past errors and keeps its symbols.
    fn image_and_map(&self, script: &Script, linked: &Linked) -> Result<Option<(PathBuf, PathBuf)>> {
        let (line, output) = (&self.linking.invocation.linker, self.linking.output());
        let map = line.map.as_ref().map_or(self.copies.scratch("map"), PathBuf::from);
        if linked.exit_code == 0 && !line.hides_symbols && output.is_file() && map.is_file() {
            return Ok(Some((output.into(), map)));
        }
        if linked.exit_code != 0 && !may_be_the_layouts_fault(&process::text(&linked.stderr)) {
            return Ok(None);
        }
        let (image, map) = (self.copies.scratch("image"), self.copies.scratch("map"));
        let call = match linked.exit_code {
            0 => self.call_for(script)?,
            _ => self.call_for(&addresses::without_limits(script))?,
        };
        let mut call = call.keeping_symbols(&image)?;
        call.after.extend(["-Wl,--noinhibit-exec,--no-fatal-warnings", "-Xlinker", "-Map", "-Xlinker"].map(Into::into));
        call.after.push(map.clone().into());
        Ok(call.attempt()?.status.success().then_some((image, map)))
    }

    /// Makes the output that of this trial.
    fn settle(mut self, trial: &Trial) -> Result<(Call<'c>, Linked)> {
        let (call, mut linked) = match self.latest.take().filter(|(files, ..)| *files == trial.files) {
            Some((_, call, linked)) => (call, linked),
            None => self.run(&Script::of(trial.files.clone()))?,
        };
        [linked.stdout, linked.stderr] =
            [&linked.stdout, &linked.stderr].map(|said| self.copies.with_users_names(said));
        // `--print-memory-usage` lists every region.
        let lines = linked.stdout.split_inclusive(|byte| *byte == b'\n');
        let is_users = |line: &&[u8]| !line.trim_ascii_start().starts_with(addresses::ANYWHERE.as_bytes());
        linked.stdout = lines.filter(is_users).flatten().copied().collect();
        linked.image =
            Image { finding: trial.finding, is_to_be_flat: self.original.is_flat, copies: Some(self.copies) };
        Ok((call, linked))
    }
}

/// An error of the compiler's or a missing function ends the search at once.
fn may_be_the_layouts_fault(said: &str) -> bool {
    let symbols = fixed_regex::text(r"(?:undefined|duplicate) (?:hidden )?symbol: (\S+)");
    let mut names = symbols.captures_iter(said).filter_map(|found| Some(found.get(1)?.as_str()));
    said.contains("linker command failed") && names.all(|name| name.starts_with(unwinding::PREFIX))
}
