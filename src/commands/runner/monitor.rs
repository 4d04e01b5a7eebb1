//! QEMU's monitor, which tells why a machine stopped.
//!
//! QEMU exits with 0 after a signal or a power-off, just as when the program exits with 0. The difference shows only
//! here: a program's exit call ends QEMU while the machine runs, and all else stops the machine first.

use std::io::Read;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::base::Result;
use crate::base::host::Channel;

const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, PartialEq)]
pub enum State {
    NotStarted,
    Running,
    /// Stopped for now, as by a debugger.
    Paused,
    /// With QEMU's name for the cause, such as `host-signal`.
    ShutDown(String),
}

pub struct Monitor {
    stream: Channel,
    unread: Vec<u8>,
    has_answered: bool,
    pub state: State,
    /// How often the program has reset the board.
    pub resets: usize,
}

fn line_of(request: &str) -> String {
    format!("{}\n", serde_json::json!({"execute": request}))
}

impl Monitor {
    /// The machine waits until the monitor listens, so that no event is missed. Unless the monitor `starts_machine`, a
    /// debugger must.
    pub fn attach(command: &mut Command, starts_machine: bool) -> Result<Self> {
        let (mut stream, address) = Channel::to_child(command)?;
        command.args(["-chardev", &format!("socket,id=crosskiln,{address}"), "-qmp", "chardev:crosskiln", "-S"]);
        for request in ["qmp_capabilities"].into_iter().chain(starts_machine.then_some("cont")) {
            stream.send(&line_of(request))?;
        }
        let (unread, has_answered, resets) = Default::default();
        Ok(Self { stream, unread, has_answered, state: State::NotStarted, resets })
    }

    /// Whether QEMU has answered the first request, and so tells of events from now on.
    pub fn await_greeting(&mut self, patience: Duration) -> bool {
        self.stream.await_input(patience);
        self.catch_up();
        self.has_answered
    }

    /// Returns once the machine has stopped.
    pub fn stop(&mut self) {
        // A QEMU that has ended needs no stopping.
        let _ = self.stream.send(&line_of("stop"));
        let start = Instant::now();
        while self.state == State::Running && start.elapsed() < PATIENCE {
            self.stream.await_input(PATIENCE);
            self.catch_up();
        }
    }

    /// Takes in the events that have come so far.
    pub fn catch_up(&mut self) {
        // The stream does not block, so `read_to_end` fails once there is no more, but keeps what it has read.
        let _ = self.stream.read_to_end(&mut self.unread);
        let finished = self.unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        let unfinished = self.unread.split_off(finished);
        let lines = std::mem::replace(&mut self.unread, unfinished);
        for line in lines.split(|byte| *byte == b'\n') {
            self.take_in(&serde_json::from_slice(line).unwrap_or_default());
        }
    }

    fn take_in(&mut self, message: &Value) {
        self.has_answered |= message.get("return").is_some();
        let text = |path| message.pointer(path).and_then(Value::as_str);
        match text("/event") {
            _ if matches!(self.state, State::ShutDown(_)) => {}
            Some("RESUME") => self.state = State::Running,
            Some("STOP") => self.state = State::Paused,
            Some("SHUTDOWN") => self.state = State::ShutDown(text("/data/reason").unwrap_or_default().into()),
            Some("RESET") => self.resets += usize::from(message.pointer("/data/guest") == Some(&Value::Bool(true))),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_events_never_panic_or_hide_a_later_one() {
        let events = r#"{"event": "RESUME"}
{"event": "RESET", "data": {"guest": true}}
{"return": {}}"#;
        crate::base::mutations::of_text_files(&[events], 500, |events| {
            let mut monitor = Monitor::attach(&mut Command::new("qemu"), true).unwrap();
            for piece in [events, b"\n{\"event\": \"SHUTDOWN\", \"data\": {\"reas", b"on\": \"guest-reset\"}}\r\n"] {
                for part in piece.chunks(4096) {
                    monitor.unread.extend(part);
                    monitor.catch_up();
                }
            }
            assert_eq!(monitor.state, State::ShutDown("guest-reset".into()));
        });
    }
}
