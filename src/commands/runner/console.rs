//! QEMU's console: what a program writes to a UART, or with the semihosting calls that name no stream.

use std::io::{IsTerminal, PipeWriter, Read, Write};
use std::process::Command;
use std::thread::JoinHandle;

use crate::base::{Result, host, parallel};

pub const ID: &str = "console";

/// Dropping a `Console` waits for the last of the output, so QEMU must have ended by then.
pub struct Console {
    modes: host::StreamModes,
    relay: Option<(PipeWriter, JoinHandle<()>)>,
}

impl Console {
    /// A program that reads stdin through a stream of its own must not share it with the console.
    pub fn attach(command: &mut Command, takes_input: bool) -> Result<Self> {
        let mut console = Self { modes: host::StreamModes::save(), relay: None };
        let device = if takes_input {
            if !std::io::stdin().is_terminal() {
                // No byte has this value, so none of the input is taken for a command to QEMU.
                command.args(["-echr", "256"]);
            }
            "stdio".to_owned()
        } else if let Some(device) = host::stdout_device() {
            device.to_owned()
        } else {
            let (mut reader, writer) = std::io::pipe()?;
            let descriptor = host::pass_to_child(command, &writer)?;
            let copier = parallel::spawn(move || {
                let (mut buffer, mut stdout) = ([0; 4096], std::io::stdout());
                while let Ok(length @ 1..) = reader.read(&mut buffer) {
                    // `watch` notices a reader that has gone.
                    let _ = stdout.write_all(buffer.get(..length).unwrap_or_default()).and_then(|()| stdout.flush());
                }
            })?;
            console.relay = Some((writer, copier));
            format!("file,path=/dev/fd/{descriptor},append=on")
        };
        command.args(["-chardev", &format!("{device},id={ID},mux=on")]);
        Ok(console)
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        if let Some((writer, copier)) = self.relay.take() {
            drop(writer);
            let _ = copier.join();
        }
        self.modes.restore();
    }
}
