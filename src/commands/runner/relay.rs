//! Joins a debugger to qemu-user, which listens only in a private folder.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::debugger::Listener;
use crate::base::host::LocalStream;
use crate::base::{Result, parallel};

/// How long qemu-user may take to load the program, before it listens.
const PATIENCE: Duration = Duration::from_secs(60);
const LAST_WORDS: Duration = Duration::from_millis(500);

pub struct Relay {
    /// For qemu-user's `-g`.
    pub socket: PathBuf,
    session: JoinHandle<io::Result<()>>,
    _folder: tempfile::TempDir,
}

impl Relay {
    pub fn start(listener: &Listener) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        crate::base::host::set_mode(folder.path(), 0o700)?;
        let socket = folder.path().join("stub");
        let inner = socket.clone();
        let session = match listener {
            Listener::Port(listener) => {
                let listener = listener.try_clone()?;
                let accept = move || {
                    let (stream, _) = listener.accept()?;
                    stream.set_nodelay(true)?;
                    Ok((stream.try_clone()?, stream))
                };
                parallel::spawn(move || serve(accept, &inner))?
            }
            Listener::Socket(listener, _) => {
                let listener = listener.try_clone()?;
                let accept = move || listener.accept().and_then(|(stream, _)| Ok((stream.try_clone()?, stream)));
                parallel::spawn(move || serve(accept, &inner))?
            }
        };
        Ok(Self { socket, session, _folder: folder })
    }

    /// Whether the debugger has come and gone.
    pub fn is_over(&self) -> bool {
        self.session.is_finished()
    }

    /// Once the program has ended, lets the debugger hear of it.
    pub fn finish(self) {
        let start = Instant::now();
        while !self.is_over() && start.elapsed() < LAST_WORDS {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

/// qemu-user takes one connection. That goes to the first that says something, and not to a probe of the port.
fn serve<S: Read + Write + Send + 'static>(accept: impl Fn() -> io::Result<(S, S)>, socket: &Path) -> io::Result<()> {
    let mut first = [0];
    let (mut from_debugger, mut to_debugger) = loop {
        let (mut reader, writer) = accept()?;
        if reader.read_exact(&mut first).is_ok() {
            break (reader, writer);
        }
    };
    let start = Instant::now();
    let mut from_qemu = loop {
        match LocalStream::connect(socket) {
            Err(_) if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(10)),
            outcome => break outcome?,
        }
    };
    let mut to_qemu = from_qemu.try_clone()?;
    std::thread::Builder::new().spawn(move || {
        let _ = io::copy(&mut first.chain(&mut from_debugger), &mut to_qemu);
        to_qemu.shutdown(Shutdown::Both)
    })?;
    io::copy(&mut from_qemu, &mut to_debugger).map(drop)
}
