//! Locks on folders, and on single bytes of a file. They belong to the open file, and end when it is closed.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

fn lock(file: &File, command: i32, is_exclusive: bool, byte: u32) -> io::Result<()> {
    let kind = if is_exclusive { libc::F_WRLCK } else { libc::F_RDLCK };
    // SAFETY: the structure holds only numbers and outlives the call, and the descriptor is open.
    let status = unsafe {
        let range = libc::flock { l_type: kind as _, l_start: byte.into(), l_len: 1, ..std::mem::zeroed() };
        libc::fcntl(file.as_raw_fd(), command, &range)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Takes a shared lock, and waits while another process holds the byte exclusively.
pub fn share_byte(file: &File, byte: u32) -> io::Result<()> {
    lock(file, libc::F_OFD_SETLKW, false, byte)
}

/// Takes an exclusive lock. False if the byte is locked already.
pub fn try_take_byte(file: &File, byte: u32) -> io::Result<bool> {
    match lock(file, libc::F_OFD_SETLK, true, byte) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

pub fn keep_through_exec(file: &File) {
    let _ = rustix::io::fcntl_setfd(file, rustix::io::FdFlags::empty());
}

/// Marks a folder as in use, for as long as the result lasts.
pub fn hold_folder(path: &Path) -> io::Result<File> {
    let folder = fs_err::File::open(path)?.into_file();
    folder.lock().map(|()| folder)
}

pub fn is_folder_free(path: &Path) -> bool {
    File::open(path).is_ok_and(|folder| folder.try_lock().is_ok())
}
