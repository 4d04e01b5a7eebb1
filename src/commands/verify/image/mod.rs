//! Whether a linked bare-metal program can work once it is in the chip's memory.
//!
//! A linker obeys its script even where the result cannot boot. Each check here refuses only on evidence in the image,
//! since a false refusal is a fault too. The linker script, where it is known, adds which sections are orphans and which
//! memory is RAM.

mod copying;
mod formats;
mod loading;
mod locks;
#[cfg(test)]
mod mutations;
mod order;
mod profile;
mod thread_locals;
mod zeroing;

use std::cell::OnceCell;
use std::ops::Range;

use super::Problem;
use crate::base::Result;
use crate::machine::inspect::flow::Flow;
use crate::machine::inspect::image::{Image, Section};
use crate::machine::inspect::{Object, Script};

/// Nothing relocates firmware, so its GOT is constant.
const GOT_IN_FLASH: &str =
    "have the script place it beside the code, as `.got : { *(.got .got.*) } >FLASH` before `.data` does";

/// The checks of where things lie.
const OF_LAYOUT: [fn(&Layout) -> Vec<Fault>; 6] =
    [thread_locals::check, profile::check, order::check, loading::check, copying::check, zeroing::check];

/// The image's problems. The first is the likeliest cause of the others.
pub fn check(object: &Object, script: &Script) -> Result<Vec<Problem>> {
    let Some(layout) = Layout::of(object, script)? else { return Ok(Vec::new()) };
    let faults = OF_LAYOUT.iter().flat_map(|check| check(&layout));
    let problem = |fault: Fault| Problem::new(&object.name, fault.what, vec![fault.cause], &fault.hint);
    Ok(faults.chain(formats::check(&layout)).chain(locks::check(&layout)).map(problem).collect())
}

/// The kind of an image's first problem, for a link that can try another way.
#[derive(Clone, Copy, PartialEq)]
pub enum Finding {
    Sound,
    /// It has thread-locals, and nothing sets the thread pointer.
    UnattendedThreadLocals,
    Unsound,
    /// It only lacks the symbols of `lacking_conversions`.
    LacksConversions,
    /// It is sound until two tasks of its RTOS use the libraries at once.
    LacksLocks,
}

pub fn judge(object: &Object, script: &Script) -> Result<Finding> {
    let Some(layout) = Layout::of(object, script)? else { return Ok(Finding::Sound) };
    Ok(match () {
        _ if thread_locals::are_unattended(&layout) => Finding::UnattendedThreadLocals,
        _ if OF_LAYOUT.iter().any(|check| !check(&layout).is_empty()) => Finding::Unsound,
        _ if !formats::lacking(&layout.image).is_empty() => Finding::LacksConversions,
        _ if locks::check(&layout).is_some() => Finding::LacksLocks,
        _ => Finding::Sound,
    })
}

/// The symbols that would give newlib-nano the conversions that the program's formats need.
pub fn lacking_conversions(object: &Object) -> Result<Vec<&'static str>> {
    Ok(Image::of(object)?.iter().flat_map(formats::lacking).map(|(symbol, _)| symbol).collect())
}

/// Whether the program is stripped, and has what only start-up code can set up.
pub fn lacks_symbols(object: &Object) -> Result<bool> {
    let needs_start_up = |section: &Section| section.is_copied() || section.is_thread_local;
    Ok(Image::of(object)?.is_some_and(|image| image.symbols.is_empty() && image.sections.iter().any(needs_start_up)))
}

struct Layout<'a> {
    image: Image<'a>,
    script: &'a Script,
    flow: OnceCell<Flow>,
}

struct Fault {
    /// The rest of a sentence that starts with the file's name.
    what: String,
    cause: String,
    hint: String,
}

impl Fault {
    fn new(what: impl Into<String>, cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { what: what.into(), cause: cause.into(), hint: hint.into() }
    }
}

impl<'a> Layout<'a> {
    fn of(object: &'a Object, script: &'a Script) -> Result<Option<Self>> {
        Ok(Image::of(object)?.map(|image| Self { image, script, flow: OnceCell::new() }))
    }

    fn flow(&self) -> &Flow {
        self.flow.get_or_init(|| Flow::of(&self.image))
    }

    /// Whether the code computes this address, or a table holds it.
    fn refers_to(&self, address: u64) -> bool {
        self.image.holders_of(address).next().is_some()
            || self.flow().constants.iter().any(|used| used.value == Some(address))
    }

    fn is_orphan(&self, section: &Section) -> bool {
        self.script.is_orphan(section.name)
    }
}

fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

/// `.sbss` for `.sbss.count`, since an orphan keeps the name that `-fdata-sections` gave it.
fn family<'a>(section: &Section<'a>) -> &'a str {
    let end = section.name.match_indices('.').map(|(place, _)| place).find(|place| *place > 0);
    end.filter(|_| !section.name.starts_with(".ARM.")).and_then(|end| section.name.get(..end)).unwrap_or(section.name)
}

/// The pattern with which a script takes this section's inputs.
fn pattern(section: &Section) -> String {
    format!("*({0} {0}.*)", family(section))
}

/// The cure for a section whose initial bytes do not get to where it is in RAM.
fn place_with_data(section: &Section) -> String {
    match family(section) {
        ".got" => GOT_IN_FLASH.into(),
        _ if profile::is_profiles(section) => profile::cure(),
        _ => format!("add `{}` to the script's `.data`, before the symbol that marks its end", pattern(section)),
    }
}
