//! `--gdb`: where a debugger attaches, and the command that attaches one.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::host::{self, LocalListener};
use crate::base::{Error, Result, process, report, words};

/// QEMU's, and so the one that editors are set up for.
const USUAL_PORT: u16 = 1234;

#[derive(Debug, Clone)]
pub enum Endpoint {
    /// `USUAL_PORT`, or any other if that is in use.
    AnyPort,
    Port(u16),
    Socket(PathBuf),
}

/// We listen, and not QEMU: qemu-user would on every interface, and neither explains a port that is in use.
pub enum Listener {
    Port(TcpListener),
    Socket(LocalListener, SocketFile),
}

/// Removed with the value.
pub struct SocketFile(PathBuf);

impl Drop for SocketFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

impl Listener {
    pub fn new(endpoint: &Endpoint) -> Result<Self> {
        let at_port = |port| {
            let refused = |error| cannot_listen(&format!("port {port}"), &error, "name another, or `--gdb=0` for any");
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map(Self::Port).map_err(refused)
        };
        match endpoint {
            Endpoint::AnyPort => at_port(USUAL_PORT).or_else(|_| {
                report::note(format!("port {USUAL_PORT} is in use, so the debugger gets another"));
                at_port(0)
            }),
            Endpoint::Port(port) => at_port(*port),
            Endpoint::Socket(path) => {
                let hint = "name a new file in a folder that exists, by a path of at most 100 bytes";
                let refused = |error| cannot_listen(&format!("`{}`", path.display()), &error, hint);
                Ok(Self::Socket(host::listen_at(path).map_err(refused)?, SocketFile(path.clone())))
            }
        }
    }

    /// For a system emulator, which takes over the listening.
    pub fn pass_to(&self, command: &mut Command) {
        let (descriptor, options) = match self {
            // The protocol's packets are small, and each waits for an answer.
            Self::Port(listener) => (host::pass_to_child(command, listener), ",nodelay=on"),
            Self::Socket(listener, _) => (host::pass_to_child(command, listener), ""),
        };
        let device = format!("socket,id={DEVICE},fd={descriptor},server=on,wait=off{options}");
        command.args(["-chardev", &device, "-gdb", &format!("chardev:{DEVICE}")]);
    }

    /// `program` has the symbols, and `settings` are commands for gdb.
    pub fn announce(&self, program: Option<&Path>, settings: &[String]) -> Result<()> {
        let address = match self {
            Self::Port(listener) => listener.local_addr()?.to_string(),
            Self::Socket(_, file) => std::path::absolute(&file.0)?.display().to_string(),
        };
        // Where gdb is built for all architectures, there is no other.
        let has = |name| which::which(name).is_ok();
        let mut command = words([if has("gdb") && !has("gdb-multiarch") { "gdb" } else { "gdb-multiarch" }]);
        command.extend(program.map(std::path::absolute).transpose()?.map(|path| path.display().to_string()));
        let attach = format!("target remote {address}");
        command.extend(settings.iter().chain([&attach]).flat_map(|setting| ["-ex".to_owned(), setting.clone()]));
        report::status(format!("waiting for a debugger; attach one with\n  {}", process::shell_join(command)));
        Ok(())
    }
}

/// QEMU's name for the debugger's connection.
pub const DEVICE: &str = "crosskiln-gdb";

fn cannot_listen(place: &str, error: &io::Error, hint: &str) -> Error {
    let cause = if error.kind() == ErrorKind::AddrInUse { "it is in use".into() } else { error.to_string() };
    Error::bad_input(format!("cannot wait for a debugger at {place}: {cause}")).hint(hint)
}
