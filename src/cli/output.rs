//! All that goes to stdout.

use std::io::Write;

use serde::Serialize;

use crate::base::Result;

pub fn text(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        // The reader, such as `head`, has had enough.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        other => Ok(other?),
    }
}

pub fn line(line: impl AsRef<str>) -> Result<()> {
    text(&format!("{}\n", line.as_ref()))
}

pub fn json(value: &impl Serialize) -> Result<()> {
    line(serde_json::to_string_pretty(value)?)
}

/// Rows with their columns lined up.
pub fn table(rows: impl IntoIterator<Item = impl Into<Vec<String>>>) -> Result<()> {
    let rows: Vec<Vec<String>> = rows.into_iter().map(Into::into).collect();
    let width = |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let pad = |(cell, width): (&String, &usize)| format!("{cell}{}", " ".repeat(width - cell.chars().count()));
    rows.iter().try_for_each(|row| line(Vec::from_iter(row.iter().zip(&widths).map(pad)).join("  ").trim_end()))
}
