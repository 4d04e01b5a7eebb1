//! Locks on single bytes of a file. They belong to the open file, and end when it is closed.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

fn lock(file: &File, command: i32, kind: i32, byte: u32) -> io::Result<()> {
    // SAFETY: the structure holds only numbers and outlives the call, and the descriptor is open.
    let status = unsafe {
        let range = libc::flock { l_type: kind as _, l_start: byte.into(), l_len: 1, ..std::mem::zeroed() };
        libc::fcntl(file.as_raw_fd(), command, &range)
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Takes a shared lock, and waits while another process holds the byte exclusively.
pub fn share_byte(file: &File, byte: u32) -> io::Result<()> {
    lock(file, libc::F_OFD_SETLKW, libc::F_RDLCK, byte)
}

/// Takes an exclusive lock. False if the byte is locked already.
pub fn try_take_byte(file: &File, byte: u32) -> io::Result<bool> {
    match lock(file, libc::F_OFD_SETLK, libc::F_WRLCK, byte) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

pub fn keep_through_exec(file: &File) {
    let _ = rustix::io::fcntl_setfd(file, rustix::io::FdFlags::empty());
}
