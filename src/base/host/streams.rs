//! The streams that this process shares with a child.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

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

/// Whether clang would colour what it writes to our stderr.
pub fn has_colour_terminal() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty() && value != "dumb");
    io::IsTerminal::is_terminal(&io::stderr()) && is_set("TERM") && !is_set("NO_COLOR")
}

/// Whether a child can open `/dev/stdout` to append to it. It cannot if that is a socket, or another user's.
/// A file is set to append too, or its two writers would overwrite each other; `StreamModes` undoes that.
pub fn prepare_to_reopen_stdout() -> bool {
    // Without `NONBLOCK`, opening a named pipe would wait for a reader.
    let Ok(again) = rustix::fs::open("/dev/stdout", OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty())
    else {
        return false;
    };
    let is_file = rustix::fs::fstat(again).is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_file());
    !is_file || fcntl_getfl(io::stdout()).and_then(|flags| fcntl_setfl(io::stdout(), flags | OFlags::APPEND)).is_ok()
}

/// Leaves the stream open in the child, under the number that is returned. Keep it until the child has started.
pub fn pass_to_child(command: &mut Command, stream: &impl AsRawFd) -> RawFd {
    let number = stream.as_raw_fd();
    // SAFETY: the closure makes one system call, on a descriptor that the caller keeps open.
    unsafe {
        command.pre_exec(move || {
            Ok(rustix::io::fcntl_setfd(BorrowedFd::borrow_raw(number), rustix::io::FdFlags::empty())?)
        })
    };
    number
}

/// As `pass_to_child`, under a number of the caller's choice. The child goes without if its limit on files is lower.
pub fn pass_to_child_as(command: &mut Command, stream: &impl AsRawFd, wanted: RawFd) {
    let number = stream.as_raw_fd();
    // SAFETY: the closure makes two system calls, on a descriptor that the caller keeps open.
    unsafe {
        command.pre_exec(move || {
            libc::dup2(number, wanted);
            libc::fcntl(wanted, libc::F_SETFD, 0);
            Ok(())
        })
    };
}

/// Returns once the stream can be read, or the time has passed.
pub fn await_input(stream: &impl AsRawFd, patience: std::time::Duration) {
    let mut request = libc::pollfd { fd: stream.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the structure holds only numbers, and outlives the call.
    unsafe { libc::poll(&mut request, 1, patience.as_millis().try_into().unwrap_or(i32::MAX)) };
}

/// Listens on a socket that only this user can connect to. It replaces one that a killed process has left.
pub fn listen_at(path: &Path) -> io::Result<super::LocalListener> {
    let is_socket = path.symlink_metadata().is_ok_and(|meta| meta.file_type().is_socket());
    let is_refused = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    if is_socket && super::LocalStream::connect(path).is_err_and(is_refused) {
        std::fs::remove_file(path)?;
    }
    let listener = super::LocalListener::bind(path)?;
    super::set_mode(path, 0o600).map(|()| listener)
}

/// As `pass_to_child`, for all later children. They can then start without a copy of this process, which is quicker.
pub fn pass_to_children(stream: &impl AsFd) -> std::io::Result<RawFd> {
    rustix::io::fcntl_setfd(stream, rustix::io::FdFlags::empty())?;
    Ok(stream.as_fd().as_raw_fd())
}

/// Contents that this user's other processes can open by `path` for as long as the value lives.
pub struct FileInMemory {
    pub path: std::path::PathBuf,
    _file: std::fs::File,
}

impl FileInMemory {
    pub fn new(contents: &[u8]) -> std::io::Result<Self> {
        let mut file = std::fs::File::from(rustix::fs::memfd_create("crosskiln", rustix::fs::MemfdFlags::CLOEXEC)?);
        std::io::Write::write_all(&mut file, contents)?;
        Ok(Self { path: fs_err::canonicalize("/proc/self/fd")?.join(file.as_raw_fd().to_string()), _file: file })
    }
}
