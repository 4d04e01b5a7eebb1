//! Runs one command of a test, with bounds on its time and on what is kept of its output.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use crate::base::{Result, host, parallel, process};

/// How much is kept of the start of an output, and again of its end.
const BYTES_KEPT: usize = 16 << 10;
/// A runner may leave a server behind that holds the pipe open.
const DRAIN: Duration = Duration::from_secs(2);

/// The exit code, unless the time ran out, and the command with all that it said.
pub fn run(command: &mut Command, timeout: Duration) -> Result<(Option<u8>, String)> {
    let (mut reader, writer) = std::io::pipe()?;
    let child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn();
    // `command` would otherwise keep its ends of the pipe open.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = child.map_err(|error| process::cannot_start(command, &error))?;
    let said = Arc::new(Mutex::new(Vec::new()));
    let (is_reading, has_read) = mpsc::channel::<()>();
    parallel::spawn({
        let said = said.clone();
        move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let mut said = said.lock().unwrap_or_else(PoisonError::into_inner);
                said.extend(buffer.iter().take(length));
                if said.len() > 8 * BYTES_KEPT {
                    said.drain(2 * BYTES_KEPT..6 * BYTES_KEPT);
                }
            }
            drop(is_reading);
        }
    })?;
    let code = process::wait_within(&mut child, Some(timeout))?.map(host::exit_code);
    let _ = has_read.recv_timeout(DRAIN);
    let said = shortened(&said.lock().unwrap_or_else(PoisonError::into_inner));
    let ending = code.map_or(timed_out(timeout), |code| format!("exit code {code}"));
    Ok((code, format!("$ {}\n{said}{ending}", process::display(command))))
}

pub fn timed_out(timeout: Duration) -> String {
    format!("timed out after {} s", timeout.as_secs_f64())
}

/// Whole lines of text, without the middle of a long output.
pub fn shortened(bytes: &[u8]) -> String {
    let kept = bytes
        .split_first_chunk::<BYTES_KEPT>()
        .and_then(|(start, rest)| Some((start, rest.split_last_chunk::<BYTES_KEPT>()?)));
    let mut text = printable(&match kept {
        Some((start, ([_, ..], end))) => format!("{}\n[...]\n{}", process::text(start), process::text(end)),
        _ => process::text(bytes),
    });
    text.extend((!text.is_empty() && !text.ends_with('\n')).then_some('\n'));
    text
}

/// A crashed program prints anything. A terminal would obey it, and XML and HTML cannot hold it.
pub fn printable(text: &str) -> String {
    let is_unprintable = |c: char| (c.is_control() && c != '\n' && c != '\t') || c == '\u{fffe}' || c == '\u{ffff}';
    text.replace('\r', "").replace(is_unprintable, "\u{fffd}")
}
