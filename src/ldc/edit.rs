//! Adds our sections to the user's `ldc2.conf`, and removes them. Every other byte stays as it is.

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use regex::bytes::Regex;

use super::config::{Config, Section};
use crate::error::{Error, Result};
use crate::{host, process};

/// The `1` is the format's version.
const BEGIN: &str = "// crosskiln 1 begin";
const END: &str = "// crosskiln 1 end";

/// One of our sections, between its two comments.
pub struct Block<'a> {
    pub triple: String,
    pub file: &'a Path,
    pub section: Option<&'a Section>,
    bytes: &'a [u8],
    span: Range<usize>,
}

pub fn blocks(config: &Config) -> Result<Vec<Block<'_>>> {
    let marker = Regex::new(&format!(r"(?m)^[ \t]*({BEGIN}|{END}) (\S+).*\n?")).expect("it is valid");
    let mut blocks = Vec::new();
    for (file, bytes) in &config.files {
        let line = |offset: usize| 1 + bytes[..offset].iter().filter(|byte| **byte == b'\n').count();
        let mut markers = marker.captures_iter(bytes);
        while let Some(first) = markers.next() {
            let start = first.get_match().start();
            let is_its_end = |last: &regex::bytes::Captures| {
                &first[1] == BEGIN.as_bytes() && &last[1] == END.as_bytes() && last[2] == first[2]
            };
            let last = markers.next().filter(is_its_end).ok_or_else(|| {
                Error::bad_input(format!(
                    "{}:{}: this comment of crosskiln's has lost its partner",
                    file.display(),
                    line(start)
                ))
                .hint("remove the comment and its section, and add the target again")
            })?;
            let span = start..last.get_match().end();
            let lines = line(start)..line(last.get_match().start());
            let inside: Vec<&Section> = config
                .sections
                .iter()
                .filter(|section| section.file == *file && lines.contains(&section.line))
                .collect();
            if let Some(foreign) = inside.get(1) {
                return Err(Error::bad_input(format!(
                    "{}: there is a second section between crosskiln's comments",
                    foreign.place()
                ))
                .hint("move yours after them"));
            }
            blocks.push(Block {
                triple: process::text(&first[2]),
                file,
                section: inside.first().copied(),
                bytes,
                span,
            });
        }
    }
    Ok(blocks)
}

/// The file that has the section, and whether it changed.
pub fn add(config: &Config, triple: &str, section: &str) -> Result<(PathBuf, bool)> {
    let block = blocks(config)?.into_iter().find(|block| block.triple == triple);
    // After the files that LDC installs, of which the last adds the host's compiler-rt.
    let new_file = if config.path.is_dir() {
        config.path.join(format!("90-crosskiln-{triple}.conf"))
    } else {
        config.path.clone()
    };
    let file = block.as_ref().map_or(new_file, |block| block.file.to_owned());
    let old = config.files.iter().find(|(path, _)| *path == file).map_or(&[][..], |(_, bytes)| bytes);
    let newline = newline(old);
    let text = format!("{BEGIN} {triple} (`crosskiln ldc add` rewrites this section)\n{section}{END} {triple}\n")
        .replace('\n', newline);
    let new = match block {
        Some(Block { span, .. }) => [&old[..span.start], text.as_bytes(), &old[span.end..]].concat(),
        None if old.is_empty() => text.into_bytes(),
        None => [old, newline.as_bytes(), text.as_bytes()].concat(),
    };
    if new != old {
        replace(config, &file, &new)?;
    }
    Ok((file, new != old))
}

pub fn remove(config: &Config, block: &Block) -> Result<()> {
    let (before, after) = (&block.bytes[..block.span.start], &block.bytes[block.span.end..]);
    // The line break that `add` put first goes too, unless it ends a line that others follow.
    let shorter = before.strip_suffix(b"\r\n").or(before.strip_suffix(b"\n")).unwrap_or(before);
    let is_spare = shorter.ends_with(b"\n") || after.first().is_none_or(|byte| b"\r\n".contains(byte));
    let new = [if is_spare { shorter } else { before }, after].concat();
    match new.is_empty() && config.path.is_dir() {
        true => Ok(fs_err::remove_file(block.file)?),
        false => replace(config, block.file, &new),
    }
}

fn newline(bytes: &[u8]) -> &'static str {
    if bytes.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" }
}

/// Keeps other crosskilns from changing it until the result is dropped.
pub fn lock(config: &Path) -> Result<std::fs::File> {
    let folder = fs_err::File::open(fs_err::canonicalize(config)?.with_file_name("."))?.into_file();
    folder.lock()?;
    Ok(folder)
}

fn draft(config: &Config, file: &Path) -> Result<(PathBuf, tempfile::NamedTempFile)> {
    let real = if file.exists() { fs_err::canonicalize(file)? } else { file.to_owned() };
    // LDC would read a draft that lay in its folder of files.
    let beside = if config.path.is_dir() { fs_err::canonicalize(&config.path)? } else { real.clone() };
    let draft = tempfile::NamedTempFile::new_in(beside.parent().unwrap_or(&beside)).map_err(|error| {
        Error::failed(format!("cannot change `{}`: {}", config.path.display(), error.kind()))
            .hint("run this as its owner, copy it to `~/.ldc/ldc2.conf` first, or use `crosskiln export ldc`")
    })?;
    Ok((real, draft))
}

/// Says so before anything is built.
pub fn check_writable(config: &Config) -> Result<()> {
    blocks(config)?;
    draft(config, &config.path).map(drop)
}

fn replace(config: &Config, file: &Path, contents: &[u8]) -> Result<()> {
    let (real, mut draft) = draft(config, file)?;
    draft.write_all(contents)?;
    match std::fs::metadata(&real) {
        Ok(original) => host::copy_access(&original, draft.path())?,
        Err(_) => host::set_mode(draft.path(), 0o644)?,
    }
    draft.as_file().sync_all()?;
    Ok(fs_err::rename(draft.path(), real)?)
}
