//! A stand-in for the linker. It sends us its arguments, and runs the command that we send back.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::base::{Error, Result, host, process, shell_join, tree};
use crate::store::{self, Bucket, Inputs, Record, Store};

const SCRIPT: &str = r#"#!/bin/sh
printf '%s\0' "$#" "$@" >"/dev/fd/$CROSSKILN_QUESTION" && . "/dev/fd/$CROSSKILN_ANSWER"
exit 1
"#;

/// The path for `--ld-path`.
pub fn script(store: &Store) -> Result<PathBuf> {
    let inputs = Inputs::default().with("contents", store::digest(SCRIPT));
    let record = Record { name: "linker hook".into(), purpose: String::new(), inputs };
    let write = |entry: &Path| {
        tree::write(&entry.join("ld.lld"), SCRIPT)?;
        Ok(host::set_mode(&entry.join("ld.lld"), 0o555)?)
    };
    Ok(store.obtain(Bucket::Sysroots, &record, write)?.join("ld.lld"))
}

/// Runs clang. If that starts the script, `linker` runs with the options that `answer` gives for clang's arguments.
pub fn run(
    clang: &mut Command,
    linker: &Path,
    answer: impl FnOnce(&[String]) -> Result<Vec<String>> + Send,
) -> Result<Output> {
    let ((questions, asking), (listening, mut answers)) = (std::io::pipe()?, std::io::pipe()?);
    let numbers = [host::pass_to_children(&asking)?, host::pass_to_children(&listening)?];
    clang.envs(["CROSSKILN_QUESTION", "CROSSKILN_ANSWER"].into_iter().zip(numbers.map(|number| number.to_string())));
    let serve = move || {
        let Some(words) = read_words(questions) else { return Ok(()) };
        let mut options = answer(&words)?;
        // What the linker says is held back, so it cannot see the terminal.
        options.extend(host::has_colour_terminal().then(|| "--color-diagnostics".into()));
        let line = format!("exec {} {} \"$@\"\n", shell_join([linker.to_string_lossy()]), shell_join(options));
        Ok::<_, Error>(answers.write_all(line.as_bytes())?)
    };
    std::thread::scope(|scope| {
        let server = std::thread::Builder::new().spawn_scoped(scope, serve)?;
        let output = process::however_it_ends(clang);
        // If clang has started no linker, this ends the wait for its question.
        drop(asking);
        server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(output)
    })
}

/// A count, and that many words. Each ends in a null.
fn read_words(stream: impl Read) -> Option<Vec<String>> {
    let mut words = BufReader::new(stream).split(0).map_while(|word| Some(process::text(&word.ok()?)));
    let count = words.next()?.parse().ok()?;
    Some(Vec::from_iter(words.take(count))).filter(|words| words.len() == count)
}
