//! Joins a debugger to QEMU, which listens only in a private folder.
//!
//! Left to listen for debuggers, qemu-user would on every interface. And QEMU exits as soon as it has sent the program's
//! exit code, so that gdb fails to acknowledge that.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::base::host::{self, LocalStream};
use crate::base::{Result, parallel};

/// How long QEMU may take to start, before it listens.
const PATIENCE: Duration = Duration::from_secs(60);
const LAST_WORDS: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Debugger {
    #[default]
    Awaited,
    Attached,
    Gone,
}

pub struct Relay {
    /// Where QEMU is to listen.
    pub socket: PathBuf,
    debugger: Arc<Mutex<Debugger>>,
    _folder: tempfile::TempDir,
}

impl Relay {
    /// `accept` gives each connection twice: to read, and to write.
    pub fn start<S>(accept: impl Fn() -> io::Result<(S, S)> + Send + 'static) -> Result<Self>
    where
        S: Read + Write + Send + 'static,
    {
        let folder = tempfile::tempdir()?;
        host::set_mode(folder.path(), 0o700)?;
        let relay = Self { socket: folder.path().join("stub"), debugger: Arc::default(), _folder: folder };
        let (socket, debugger) = (relay.socket.clone(), relay.debugger.clone());
        parallel::spawn(move || {
            let set = |state| *debugger.lock().unwrap_or_else(PoisonError::into_inner) = state;
            while let Ok((mut reader, writer)) = accept() {
                // A mere probe of the port must not reach QEMU, which would stop or give up waiting.
                let mut first = [0];
                if reader.read_exact(&mut first).is_ok() {
                    set(Debugger::Attached);
                    // A broken connection only ends the debugger's visit.
                    let _ = join(first.chain(reader), writer, &socket);
                    set(Debugger::Gone);
                }
            }
        })?;
        Ok(relay)
    }

    pub fn debugger(&self) -> Debugger {
        *self.debugger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Once the program has exited, lets the debugger hear of it and leave.
    pub fn finish(&self) {
        let start = Instant::now();
        while self.debugger() == Debugger::Attached && start.elapsed() < LAST_WORDS {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Returns when the debugger closes its connection.
fn join(mut from_debugger: impl Read, mut to_debugger: impl Write + Send + 'static, socket: &Path) -> io::Result<()> {
    let start = Instant::now();
    let mut to_qemu = loop {
        match LocalStream::connect(socket) {
            Err(_) if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(10)),
            outcome => break outcome?,
        }
    };
    let mut from_qemu = to_qemu.try_clone()?;
    std::thread::Builder::new().spawn(move || io::copy(&mut from_qemu, &mut to_debugger))?;
    let passed = io::copy(&mut from_debugger, &mut to_qemu).or_else(|_| io::copy(&mut from_debugger, &mut io::sink()));
    to_qemu.shutdown(Shutdown::Both).and(passed.map(drop))
}
