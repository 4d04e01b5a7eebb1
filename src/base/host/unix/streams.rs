//! The streams that this process shares with a child.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::fs::FileTypeExt;
pub use std::os::unix::net::{UnixListener as LocalListener, UnixStream as LocalStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::fs::{FileType, Mode, OFlags, fcntl_getfl, fcntl_setfl};

/// What a child that is killed leaves behind on our standard streams: QEMU makes them raw and non-blocking.
pub struct StreamModes {
    terminal: Option<rustix::termios::Termios>,
    flags: [Option<OFlags>; 2],
}

impl StreamModes {
    pub fn save() -> Self {
        let (input, output) = (io::stdin(), io::stdout());
        let flags = [fcntl_getfl(&input).ok(), fcntl_getfl(&output).ok()];
        Self { terminal: rustix::termios::tcgetattr(&input).ok(), flags }
    }

    pub fn restore(&self) {
        use rustix::termios::{OptionalActions, tcsetattr};
        // Streams that have gone away need no restoring.
        let _ = self.terminal.as_ref().map(|modes| tcsetattr(io::stdin(), OptionalActions::Now, modes));
        let _ = self.flags[0].map(|flags| fcntl_setfl(io::stdin(), flags));
        let _ = self.flags[1].map(|flags| fcntl_setfl(io::stdout(), flags));
    }
}

/// Whether stdout is a pipe, a socket or a terminal whose other end is closed.
pub fn has_lost_reader() -> bool {
    let mut stdout = libc::pollfd { fd: libc::STDOUT_FILENO, events: 0, revents: 0 };
    // SAFETY: the structure holds only numbers, and outlives the call.
    unsafe { libc::poll(&mut stdout, 1, 0) == 1 && stdout.revents & (libc::POLLERR | libc::POLLHUP) != 0 }
}

/// QEMU's device that appends to our stdout. There is none if that is a socket, or another user's.
/// A file is set to append too, or its two writers would overwrite each other; `StreamModes` undoes that.
pub fn stdout_device() -> Option<&'static str> {
    // Without `NONBLOCK`, opening a named pipe would wait for a reader.
    let again =
        rustix::fs::open("/dev/stdout", OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty()).ok()?;
    if rustix::fs::fstat(again).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_file()) {
        fcntl_getfl(io::stdout()).and_then(|flags| fcntl_setfl(io::stdout(), flags | OFlags::APPEND)).ok()?;
    }
    Some("file,path=/dev/stdout,append=on")
}

/// Leaves the stream open in the child, under the number that is returned. Keep it until the child has started.
pub fn pass_to_child(command: &mut Command, stream: &impl AsRawFd) -> io::Result<RawFd> {
    let number = stream.as_raw_fd();
    // SAFETY: the closure makes one system call, on a descriptor that the caller keeps open.
    unsafe {
        command.pre_exec(move || {
            Ok(rustix::io::fcntl_setfd(BorrowedFd::borrow_raw(number), rustix::io::FdFlags::empty())?)
        })
    };
    Ok(number)
}

/// Leaves a folder open in the child, under this number. The child goes without if its limit on files is lower.
pub fn pass_folder_to_child(command: &mut Command, folder: &Path, wanted: RawFd) -> io::Result<()> {
    let folder = fs_err::File::open(folder)?;
    // SAFETY: the closure makes two system calls, on a descriptor that it owns.
    unsafe {
        command.pre_exec(move || {
            libc::dup2(folder.as_raw_fd(), wanted);
            libc::fcntl(wanted, libc::F_SETFD, 0);
            Ok(())
        })
    };
    Ok(())
}

/// A connection to QEMU. It can be written before QEMU has started, and reading it never waits.
pub struct Channel {
    stream: LocalStream,
    /// QEMU's end, which must be open until QEMU has started.
    other_end: Option<LocalStream>,
}

impl Channel {
    /// With the options by which a `socket` device of the command gets the other end.
    pub fn to_child(command: &mut Command) -> io::Result<(Self, String)> {
        let (stream, other_end) = LocalStream::pair()?;
        stream.set_nonblocking(true)?;
        let address = format!("fd={}", pass_to_child(command, &other_end)?);
        Ok((Self { stream, other_end: Some(other_end) }, address))
    }

    /// Once QEMU has started, lets a read show that it has ended.
    pub fn leave_other_end(&mut self) {
        self.other_end = None;
    }

    /// Returns once there is something to read, or the time has passed.
    pub fn await_input(&mut self, patience: Duration) {
        let mut request = libc::pollfd { fd: self.stream.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the structure holds only numbers, and outlives the call.
        unsafe { libc::poll(&mut request, 1, patience.as_millis().max(1).try_into().unwrap_or(i32::MAX)) };
    }

    pub fn send(&mut self, text: &str) -> io::Result<()> {
        self.stream.write_all(text.as_bytes())
    }
}

impl Read for Channel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer)
    }
}

/// Listens on a socket that only this user can connect to. It replaces one that a killed process has left.
pub fn listen_at(path: &Path) -> io::Result<LocalListener> {
    let is_socket = path.symlink_metadata().is_ok_and(|meta| meta.file_type().is_socket());
    let is_refused = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    if is_socket && LocalStream::connect(path).is_err_and(is_refused) {
        std::fs::remove_file(path)?;
    }
    let listener = LocalListener::bind(path)?;
    super::set_mode(path, 0o600).map(|()| listener)
}

/// As `pass_to_child`, for all later children. They can then start without a copy of this process, which is quicker.
pub fn pass_to_children(stream: &impl AsFd) -> std::io::Result<RawFd> {
    rustix::io::fcntl_setfd(stream, rustix::io::FdFlags::empty())?;
    Ok(stream.as_fd().as_raw_fd())
}
