//! Waits for an emulator, and ends it once there is no more to wait for.

use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use crate::base::{Result, host, process};

const POLL: Duration = Duration::from_millis(3);
/// A reader such as `head` may leave on the program's last line. The program then gets this long to exit by itself.
const AFTER_READER: Duration = Duration::from_secs(1);

pub enum End {
    Exited(ExitStatus),
    TimedOut,
    /// Nothing reads its output any more. QEMU itself would write on for ever.
    ReaderGone,
    /// The caller's `is_hopeless` returned true.
    GivenUp,
}

pub fn watch(command: &mut Command, timeout: Option<Duration>, mut is_hopeless: impl FnMut() -> bool) -> Result<End> {
    let modes = host::StreamModes::save();
    host::die_with_parent(command);
    let mut child = command.spawn().map_err(|error| process::cannot_start(command, &error))?;
    let (start, mut reader_left) = (Instant::now(), None);
    let end = loop {
        if let Some(status) = child.try_wait()? {
            break End::Exited(status);
        }
        reader_left = reader_left.or_else(|| host::has_lost_reader().then(Instant::now));
        if is_hopeless() {
            break End::GivenUp;
        } else if reader_left.is_some_and(|left| left.elapsed() >= AFTER_READER) {
            break End::ReaderGone;
        } else if timeout.is_some_and(|timeout| start.elapsed() >= timeout) {
            break End::TimedOut;
        }
        std::thread::sleep(POLL);
    };
    if !matches!(end, End::Exited(_)) {
        // Asked to end, QEMU would print a line of its own, or stay in a read of stdin.
        host::kill_with_descendants(child.id());
        child.wait()?;
    }
    modes.restore();
    Ok(end)
}
