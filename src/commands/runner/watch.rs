//! Waits for an emulator, and ends it once there is no more to wait for.

use std::process::{Child, Command, ExitStatus};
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
    /// The observer said `Hopeless`.
    GivenUp,
}

#[derive(PartialEq)]
pub enum Status {
    Running,
    /// It waits for a debugger, and the time does not count.
    Held,
    Hopeless,
}

pub trait Observer {
    /// The emulator has started, and has run nothing yet.
    fn welcome(&mut self, _: &Child) -> Result<()> {
        Ok(())
    }

    /// Waits for news, but no longer than this.
    fn observe(&mut self, patience: Duration) -> Status;

    /// The emulator is about to be killed.
    fn take_last_look(&mut self, _: &End) {}
}

impl<F: FnMut() -> Status> Observer for F {
    fn observe(&mut self, patience: Duration) -> Status {
        std::thread::sleep(patience);
        self()
    }
}

pub fn watch(command: &mut Command, timeout: Option<Duration>, observer: &mut impl Observer) -> Result<End> {
    let modes = host::StreamModes::save();
    host::die_with_parent(command);
    let mut child = command.spawn().map_err(|error| process::cannot_start(command, &error))?;
    observer.welcome(&child)?;
    let (mut spent, mut reader_left) = (Duration::ZERO, None);
    let mut last = Instant::now();
    let end = loop {
        let status = observer.observe(POLL);
        let since = std::mem::replace(&mut last, Instant::now());
        spent += if status == Status::Held { Duration::ZERO } else { last - since };
        if let Some(status) = child.try_wait()? {
            break End::Exited(status);
        }
        reader_left = reader_left.or_else(|| host::has_lost_reader().then(Instant::now));
        if status == Status::Hopeless {
            break End::GivenUp;
        } else if reader_left.is_some_and(|left| left.elapsed() >= AFTER_READER) {
            break End::ReaderGone;
        } else if timeout.is_some_and(|timeout| spent >= timeout) {
            break End::TimedOut;
        }
    };
    if !matches!(end, End::Exited(_)) {
        observer.take_last_look(&end);
        // Asked to end, QEMU would print a line of its own, or stay in a read of stdin.
        host::kill_with_descendants(child.id());
        child.wait()?;
    }
    modes.restore();
    Ok(end)
}
