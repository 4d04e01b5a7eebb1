//! Windows. It runs no upstream build, so what only those need is refused here.

use std::ffi::OsString;
use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::ptr::null;
use std::sync::Once;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub use uds_windows::{UnixListener as LocalListener, UnixStream as LocalStream};
use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_BACKUP_SEMANTICS, FILE_WRITE_ATTRIBUTES};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_ACTIVE_PROCESS, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcess, PROCESS_TERMINATE, TerminateProcess};

pub use super::plain::{FileInMemory, Folder};

pub const NULL_DEVICE: &str = "nul";

/// What tools need in order to start at all.
pub const INHERITED: &[&str] = &["PATH", "PATHEXT", "SystemRoot", "SystemDrive", "TEMP", "TMP", "USERPROFILE"];

/// QEMU has a sandbox only on Linux.
pub const QEMU_SANDBOX: &[&str] = &[];

/// The `exit_code` of a process that called `abort`.
pub const ABORTED: u8 = 3;
/// No process ends so: one that may start no other only sees its call fail.
pub const FORBIDDEN_CALL: u8 = 159;
/// The `exit_code` of a process that crashed, as a shell elsewhere reports a bad access.
const CRASHED: u8 = 139;

fn checked(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn unsupported<T>() -> io::Result<T> {
    Err(ErrorKind::Unsupported.into())
}

pub fn triple() -> String {
    format!("{}-windows-gnu", std::env::consts::ARCH)
}

pub(super) fn is_root() -> bool {
    false
}

// Files.

/// Opens a file or a folder, with only these rights.
fn open(path: &Path, rights: u32) -> io::Result<File> {
    OpenOptions::new().access_mode(rights).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

fn information(path: &Path) -> io::Result<winapi_util::file::Information> {
    winapi_util::file::information(open(path, 0)?)
}

/// Changes whenever the file is replaced or written.
pub fn stamp(path: &Path) -> io::Result<String> {
    let meta = fs_err::metadata(path)?;
    Ok(format!("{}:{}:{}", file_identity(path, &meta).1, meta.len(), meta.last_write_time()))
}

pub(super) fn change_time(meta: &Metadata) -> SystemTime {
    meta.modified().unwrap_or(UNIX_EPOCH)
}

/// Records a use, where the file may be written.
pub fn touch(path: &Path) {
    let _ = open(path, FILE_WRITE_ATTRIBUTES).and_then(|file| file.set_modified(SystemTime::now()));
}

pub fn free_space(_: &Path) -> Option<u64> {
    None
}

/// Equal for all hard links to one file. One that cannot be opened is known by its path.
pub fn file_identity(path: &Path, _: &Metadata) -> (u64, u64) {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    let by_path = |_| (u64::MAX, BuildHasherDefault::<DefaultHasher>::new().hash_one(path));
    information(path).map_or_else(by_path, |file| (file.volume_serial_number(), file.file_index()))
}

pub fn is_pipe(_: &Metadata) -> bool {
    false
}

pub fn has_other_names(path: &Path, _: &Metadata) -> bool {
    information(path).is_ok_and(|file| file.number_of_links() > 1)
}

/// Only a file's name says that here.
pub fn is_executable(_: &Metadata) -> bool {
    false
}

/// Of a mode, only the owner's right to write is kept.
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = fs_err::metadata(path)?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    fs_err::set_permissions(path, permissions)
}

pub fn copy_access(from: &Metadata, to: &Path) -> io::Result<()> {
    fs_err::set_permissions(to, from.permissions())
}

/// Works only for users who may make such links.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    match link.as_ref().with_file_name("").join(&target).is_dir() {
        true => fs_err::os::windows::fs::symlink_dir(target, link),
        false => fs_err::os::windows::fs::symlink_file(target, link),
    }
}

/// A file that one process writes while another reads.
pub fn make_log(path: &Path) -> io::Result<()> {
    fs_err::write(path, "")
}

pub fn folder_without_room_for_names() -> String {
    "/.".repeat(usize::from(u16::MAX) / 4)
}

pub fn os_string(bytes: &[u8]) -> OsString {
    crate::base::process::text(bytes).into()
}

/// Locks on folders, and on single bytes of a file. They end when the file is closed.
pub mod locks {
    use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
    use windows_sys::Win32::Storage::FileSystem::{
        FILE_ADD_FILE, FILE_SHARE_DELETE, FILE_SHARE_READ, LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY,
        LockFileEx,
    };
    use windows_sys::Win32::System::IO::OVERLAPPED;

    use super::*;

    fn lock(file: &File, flags: u32, byte: u32) -> io::Result<()> {
        let mut place = OVERLAPPED::default();
        place.Anonymous.Anonymous.Offset = byte;
        // SAFETY: the handle is open and synchronous, so the call is done with the structure when it returns.
        checked(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut place) })
    }

    /// Takes a shared lock, and waits while another process holds the byte exclusively.
    pub fn share_byte(file: &File, byte: u32) -> io::Result<()> {
        lock(file, 0, byte)
    }

    /// Takes an exclusive lock. False if the byte is locked already.
    pub fn try_take_byte(file: &File, byte: u32) -> io::Result<bool> {
        match lock(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, byte) {
            Err(error) if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// `exec` leaves this process alive.
    pub fn keep_through_exec(_: &File) {}

    /// Marks a folder as in use, for as long as the result lasts.
    pub fn hold_folder(path: &Path) -> io::Result<File> {
        open(path, FILE_ADD_FILE)
    }

    /// Opening it fails while another handle may write to it.
    pub fn is_folder_free(path: &Path) -> bool {
        let mut options = OpenOptions::new();
        options.read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE);
        options.custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path).is_ok()
    }
}

// Processes.

/// Puts a process into a job with one limit. The job's handle stays open until this process ends.
fn limit(process: HANDLE, kind: u32) -> io::Result<()> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    (limits.BasicLimitInformation.LimitFlags, limits.BasicLimitInformation.ActiveProcessLimit) = (kind, 1);
    let (pointer, size) = ((&raw const limits).cast(), size_of_val(&limits) as u32);
    // SAFETY: the structure outlives the calls, which fail for a handle that is null.
    unsafe {
        let job = CreateJobObjectW(null(), null());
        checked(SetInformationJobObject(job, JobObjectExtendedLimitInformation, pointer, size))?;
        checked(AssignProcessToJobObject(job, process))
    }
}

/// From now on, all that this process starts ends with it.
pub fn stop_children_on_interrupt() {
    static STARTED: Once = Once::new();
    // SAFETY: the call only returns a constant.
    STARTED.call_once(|| drop(limit(unsafe { GetCurrentProcess() }, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)));
}

/// An interrupt ends all threads at once.
pub fn halt_if_interrupted() {}

pub fn die_with_parent(_: &mut Command) {
    stop_children_on_interrupt();
}

pub use die_with_parent as stop_with_parent;

pub fn forbid_core_dump(_: &mut Command) {}

/// `forbid_processes_of` does it, once the child is there.
pub fn forbid_processes(_: &mut Command) {}

pub fn forbid_processes_of(child: &Child) -> io::Result<()> {
    limit(child.as_raw_handle(), JOB_OBJECT_LIMIT_ACTIVE_PROCESS)
}

/// Ends a process that we started. What that has started ends with this process, by `die_with_parent`.
pub fn kill_with_descendants(root: u32) {
    // SAFETY: the handle is used only if it is valid, and is closed once.
    unsafe {
        let process = OpenProcess(PROCESS_TERMINATE, 0, root);
        if !process.is_null() {
            TerminateProcess(OwnedHandle::from_raw_handle(process).as_raw_handle(), 1);
        }
    }
}

/// Runs the command and ends with its exit code. Returns only if it cannot start.
pub fn exec(command: &mut Command) -> io::Error {
    die_with_parent(command);
    match command.stdin(Stdio::inherit()).status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// Exit codes have 32 bits here, and no failure may become 0.
pub fn exit_code(status: ExitStatus) -> u8 {
    match status.code().unwrap_or(1) {
        ..=-256 => CRASHED,
        code @ -255..=255 => code as u8,
        _ => u8::MAX,
    }
}

// Streams.

pub fn names_streams() -> bool {
    false
}

pub fn pass_to_child<T>(_: &mut Command, _: &T) -> io::Result<i32> {
    unsupported()
}

pub fn pass_to_children<T>(_: &T) -> io::Result<i32> {
    unsupported()
}

/// The child goes without.
pub fn pass_folder_to_child(_: &mut Command, _: &Path, _: i32) -> io::Result<()> {
    Ok(())
}

pub fn stdout_device() -> Option<&'static str> {
    Some("console")
}

pub fn has_lost_reader() -> bool {
    false
}

pub fn listen_at(path: &Path) -> io::Result<LocalListener> {
    LocalListener::bind(path)
}

/// The mode of the console, which a QEMU that is killed leaves raw.
pub struct StreamModes(Option<u32>);

impl StreamModes {
    pub fn save() -> Self {
        Self(winapi_util::console::mode(winapi_util::HandleRef::stdin()).ok())
    }

    pub fn restore(&self) {
        let _ = self.0.map(|mode| winapi_util::console::set_mode(winapi_util::HandleRef::stdin(), mode));
    }
}

/// A connection to QEMU. It can be written before QEMU has started, and reading it never waits.
pub struct Channel {
    listener: TcpListener,
    stream: Option<TcpStream>,
    /// What was sent before QEMU had connected.
    unsent: Vec<u8>,
}

impl Channel {
    /// With the options by which a `socket` device of the command gets the other end.
    pub fn to_child(_: &mut Command) -> io::Result<(Self, String)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = format!("host={},port={},nodelay=on", Ipv4Addr::LOCALHOST, listener.local_addr()?.port());
        Ok((Self { listener, stream: None, unsent: Vec::new() }, address))
    }

    fn connected(&mut self) -> io::Result<&mut TcpStream> {
        let mut stream = self.stream.take().map_or_else(|| self.listener.accept().map(|(stream, _)| stream), Ok)?;
        stream.set_nonblocking(true).and_then(|()| stream.set_nodelay(true))?;
        stream.write_all(&std::mem::take(&mut self.unsent))?;
        Ok(self.stream.insert(stream))
    }

    pub fn leave_other_end(&mut self) {}

    /// Returns once there is something to read, or the time has passed.
    pub fn await_input(&mut self, patience: Duration) {
        let (start, is_idle) = (Instant::now(), |error: io::Error| error.kind() == ErrorKind::WouldBlock);
        while self.connected().and_then(|stream| stream.peek(&mut [0])).is_err_and(is_idle)
            && start.elapsed() < patience
        {
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    pub fn send(&mut self, text: &str) -> io::Result<()> {
        match &mut self.stream {
            Some(stream) => stream.write_all(text.as_bytes()),
            None => self.unsent.write_all(text.as_bytes()),
        }
    }
}

impl Read for Channel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.connected()?.read(buffer)
    }
}
