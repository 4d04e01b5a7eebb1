//! What a link has shown of the inputs, which the later passes go by.

use std::collections::{HashMap, HashSet};

use crate::base::Result;
use crate::machine::inspect::image::Image;
use crate::machine::inspect::link_map::{self, LaidOut};
use crate::machine::inspect::script::outline::Output;
use crate::machine::inspect::{Object, Script};

pub struct Survey {
    sections: Vec<LaidOut>,
    /// The values of the script's symbols, and of labels.
    pub markers: HashMap<String, u64>,
    pub undefined: HashSet<String>,
    pub has_entry: bool,
    pub pointer_size: u64,
    /// The lowest address of a section, if the ELF headers are loaded below that.
    pub above_headers: Option<u64>,
}

impl Survey {
    pub fn of(object: &Object, map: &str) -> Result<Option<Self>> {
        let Some(image) = Image::of(object)? else { return Ok(None) };
        Ok(Some(Self {
            sections: link_map::read(map, object)?,
            markers: image.markers().map(|marker| (marker.name.to_owned(), marker.place.start)).collect(),
            undefined: image.undefined.iter().map(|name| name.to_string()).collect(),
            has_entry: image.entry != 0 || image.symbol("_start").is_some(),
            pointer_size: image.pointer_size() as u64,
            above_headers: image
                .sections
                .iter()
                .map(|section| section.place.start)
                .min()
                .filter(|_| image.loads_headers),
        }))
    }

    /// Each of the script's sections, with what it became unless the linker dropped it.
    pub fn of_script<'a>(&'a self, script: &'a Script) -> Vec<(&'a Output, Option<&'a LaidOut>)> {
        let placed = Vec::from_iter(self.sections.iter().filter(|section| script.section(&section.name).is_some()));
        let places = HashMap::<_, _>::from_iter(placed.iter().enumerate().map(|(place, one)| (&one.name, place)));
        let mut namesakes = HashMap::<_, usize>::new();
        script.outline.sections.iter().for_each(|section| *namesakes.entry(&section.name).or_default() += 1);
        let mut next = 0;
        // Of several sections with one name, each can only be told by its turn.
        let result = |section: &'a Output| {
            let is_next = placed.get(next).is_some_and(|one| one.name == section.name);
            let by_name = places.get(&section.name).copied().filter(|_| namesakes.get(&section.name) == Some(&1));
            let place = if is_next { Some(next) } else { by_name };
            next = place.map_or(next, |place| place + 1);
            (section, place.and_then(|place| placed.get(place).copied()))
        };
        script.outline.sections.iter().map(result).collect()
    }

    /// The names of the sections that have inputs.
    pub fn with_inputs(&self) -> impl Iterator<Item = &str> {
        self.sections.iter().filter(|section| !section.inputs.is_empty()).map(|section| section.name.as_str())
    }

    pub fn orphans<'a>(&'a self, script: &'a Script) -> impl Iterator<Item = &'a LaidOut> {
        self.sections.iter().filter(|section| section.takes_memory && script.is_orphan(&section.name))
    }
}
