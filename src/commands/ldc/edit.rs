//! Adds our sections to the user's `ldc2.conf`, and removes them. Every other byte stays as it is.

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::Rival;
use super::config::{Config, MOST_SECTIONS, Section, natural_order};
use crate::base::{Error, Result, fixed_regex, process, report};
use crate::commands::user_files::Draft;
use crate::store;

/// The `1` is the format's version.
const BEGIN: &str = "// crosskiln 1 begin";
const END: &str = "// crosskiln 1 end";
const DIGEST: &str = "digest=";

/// One of our sections, between its two comments.
pub struct Block<'a> {
    pub triple: String,
    pub file: &'a Path,
    pub section: Option<&'a Section>,
    line: usize,
    /// The rest of the file.
    before: &'a [u8],
    after: &'a [u8],
    text: String,
    /// The digest of the text that we wrote, as the closing comment states it.
    digest: Option<String>,
}

pub fn blocks(config: &Config) -> Result<Vec<Block<'_>>> {
    let marker = fixed_regex::bytes(r"(?m)^[ \t]*(// crosskiln 1 (?:begin|end)) (\S+)[ \t]*(\S*).*\n?");
    let mut blocks = Vec::new();
    for (file, bytes) in &config.files {
        let line = |offset: usize| 1 + bytes.iter().take(offset).filter(|byte| **byte == b'\n').count();
        let mut markers = marker.captures_iter(bytes).map(|found| (found.get_match().range(), found.extract().1));
        while let Some((first, [opening, triple, _])) = markers.next() {
            let is_its_end = |(_, [closing, its_triple, _]): &(_, [&[u8]; 3])| {
                opening == BEGIN.as_bytes() && *closing == END.as_bytes() && *its_triple == triple
            };
            let (last, [.., digest]) = markers.next().filter(is_its_end).ok_or_else(|| {
                let place = format!("{}:{}", file.display(), line(first.start));
                Error::bad_input(format!("{place}: this comment of crosskiln's has lost its partner"))
                    .hint("remove the comment and its section, and add the target again")
            })?;
            let lines = line(first.start)..line(last.start);
            let is_inside = |section: &&Section| section.file == *file && lines.contains(&section.line);
            let mut inside = config.sections.iter().filter(is_inside);
            let section = inside.next();
            if let Some(foreign) = inside.next() {
                let message = format!("{}: there is a second section between crosskiln's comments", foreign.place());
                return Err(Error::bad_input(message).hint("move yours after them"));
            }
            let part = |range: Range<usize>| bytes.get(range).unwrap_or_default();
            blocks.push(Block {
                triple: process::text(triple),
                file,
                section,
                line: lines.start,
                before: part(0..first.start),
                text: process::text(part(first.end..last.start)),
                digest: Some(process::text(digest)).filter(|word| word.starts_with(DIGEST)),
                after: part(last.end..bytes.len()),
            });
        }
    }
    Ok(blocks)
}

/// Editors change line ends and indentation, and that is no edit.
fn digest_of(section: &str) -> String {
    format!("{DIGEST}{}", store::digest_of(&Vec::from_iter(section.split_whitespace())))
}

impl Block<'_> {
    /// Makes sure that nothing of the user's is lost when `new` takes the section's place.
    fn release(&self, new: &str) -> Result<()> {
        let now = digest_of(&self.text);
        match &self.digest {
            _ if now == digest_of(new) => {}
            Some(written) if *written == now => {}
            Some(_) => {
                let place = format!("{}:{}", self.file.display(), self.line);
                return Err(Error::failed(format!("{place}: the section for `{}` has been edited", self.triple))
                    .hint("move your settings to a section after it, and delete it with its two comments"));
            }
            // A section of version 1 may have no digest, so an edit cannot be detected.
            None => report::note(format!("if you had edited the section, it was:\n{}", self.text.trim_end())),
        }
        Ok(())
    }
}

/// The added targets that LDC reads before the section for `triple`.
pub fn earlier_than<'a>(blocks: &'a [Block], triple: &str) -> Vec<Rival<'a>> {
    let earlier = blocks.iter().take_while(|block| block.triple != triple);
    earlier.filter_map(|block| Some(Rival { triple: &block.triple, section_name: &block.section?.name })).collect()
}

/// In a folder, a new section comes after the files that LDC installs, of which the last adds the host's compiler-rt.
/// It also comes after our other sections, as it would in a single file.
fn file_for_new(config: &Config, triple: &str, blocks: &[Block]) -> PathBuf {
    if !config.path.is_dir() {
        return config.path.clone();
    }
    let order = |file: &Path| natural_order(&file.to_string_lossy());
    let ours = blocks.iter().map(|block| block.file).filter(|file| file.to_string_lossy().contains("/90-crosskiln"));
    let last = ours.map(order).max();
    let numbered = |number: &str| config.path.join(format!("90-crosskiln{number}-{triple}.conf"));
    let mut choices = [numbered("")].into_iter().chain((2..=MOST_SECTIONS).map(|number| numbered(&number.to_string())));
    choices.find(|file| Some(order(file)) > last).unwrap_or_else(|| numbered(""))
}

/// The file that has the section, and whether it changed.
pub fn add(config: &Config, triple: &str, section: &str) -> Result<(PathBuf, bool)> {
    let blocks = blocks(config)?;
    let new_file = file_for_new(config, triple, &blocks);
    let block = blocks.into_iter().find(|block| block.triple == triple);
    let file = block.as_ref().map_or(new_file, |block| block.file.to_owned());
    let old = config.files.iter().find(|(path, _)| *path == file).map_or(&[][..], |(_, bytes)| bytes);
    block.iter().try_for_each(|block| block.release(section))?;
    let digest = digest_of(section);
    let text =
        format!("{BEGIN} {triple} (`crosskiln ldc add` rewrites this section)\n{section}{END} {triple} {digest}\n");
    let new = match block {
        Some(Block { before, after, .. }) => [before, text.as_bytes(), after].concat(),
        None if old.is_empty() => text.into_bytes(),
        None => [old, b"\n", text.as_bytes()].concat(),
    };
    if new != old {
        replace(config, &file, &new)?;
    }
    Ok((file, new != old))
}

pub fn remove(config: &Config, block: &Block) -> Result<()> {
    block.release("")?;
    let Block { before, after, .. } = *block;
    // The line break that `add` put first goes too, unless it ends a line that others follow.
    let shorter = before.strip_suffix(b"\r\n").or(before.strip_suffix(b"\n")).unwrap_or(before);
    let is_spare = shorter.ends_with(b"\n") || after.first().is_none_or(|byte| b"\r\n".contains(byte));
    let new = [if is_spare { shorter } else { before }, after].concat();
    match new.is_empty() && config.path.is_dir() {
        true => Ok(fs_err::remove_file(block.file)?),
        false => replace(config, block.file, &new),
    }
}

/// Keeps other crosskilns from changing the configuration until the result is dropped.
pub fn lock(config: &Path) -> Result<std::fs::File> {
    let folder = fs_err::File::open(fs_err::canonicalize(config)?.with_file_name("."))?.into_file();
    folder.lock()?;
    Ok(folder)
}

fn draft(config: &Config, file: &Path) -> Result<(PathBuf, Draft)> {
    let real = if file.exists() { fs_err::canonicalize(file)? } else { file.to_owned() };
    // LDC would read a draft that lay in its folder of files.
    let beside = if config.path.is_dir() { fs_err::canonicalize(&config.path)? } else { real.clone() };
    let draft = Draft::new_in(beside.parent().unwrap_or(&beside)).map_err(|error| {
        Error::failed(format!("cannot change `{}`: {}", config.path.display(), error.kind()))
            .hint("run this as its owner, copy it to `~/.ldc/ldc2.conf` first, or use `crosskiln export ldc`")
    })?;
    Ok((real, draft))
}

/// Fails if the configuration cannot be changed, so that nothing is built in vain.
pub fn check_writable(config: &Config) -> Result<()> {
    blocks(config)?;
    draft(config, &config.path).map(drop)
}

fn replace(config: &Config, file: &Path, contents: &[u8]) -> Result<()> {
    let (real, mut draft) = draft(config, file)?;
    draft.file().write_all(contents)?;
    Ok(draft.finish_in_place_of(&real)?)
}
