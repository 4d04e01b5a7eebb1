//! `--gdb`: where a debugger attaches, and the command that attaches one.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use super::relay::Relay;
use crate::base::{Error, Result, host, process, report, words};

/// QEMU's, and so the one that editors are set up for.
const USUAL_PORT: u16 = 1234;

#[derive(Debug, Clone)]
pub enum Endpoint {
    /// `USUAL_PORT`, or any other if that is in use.
    AnyPort,
    Port(u16),
    Socket(PathBuf),
}

pub struct Listener {
    pub relay: Relay,
    /// As gdb takes it.
    address: String,
    /// Removed with the value.
    socket: Option<PathBuf>,
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = self.socket.as_ref().map(std::fs::remove_file);
    }
}

impl Listener {
    pub fn new(endpoint: &Endpoint) -> Result<Self> {
        match endpoint {
            Endpoint::AnyPort => Self::at_port(USUAL_PORT).or_else(|_| {
                report::note(format!("port {USUAL_PORT} is in use, so the debugger gets another"));
                Self::at_port(0)
            }),
            Endpoint::Port(port) => Self::at_port(*port),
            Endpoint::Socket(path) => Self::at_socket(path),
        }
    }

    fn at_port(port: u16) -> Result<Self> {
        let refused = |error| cannot_listen(&format!("port {port}"), &error, "name another, or `--gdb=0` for any");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(refused)?;
        let address = listener.local_addr()?.to_string();
        let relay = Relay::start(move || {
            let (stream, _) = listener.accept()?;
            // The protocol's packets are small, and each waits for an answer.
            stream.set_nodelay(true)?;
            Ok((stream.try_clone()?, stream))
        })?;
        Ok(Self { relay, address, socket: None })
    }

    fn at_socket(path: &Path) -> Result<Self> {
        let hint = "name a new file in a folder that exists, by a path of at most 100 bytes";
        let refused = |error| cannot_listen(&format!("`{}`", path.display()), &error, hint);
        let listener = host::listen_at(path).map_err(refused)?;
        let relay = Relay::start(move || listener.accept().and_then(|(stream, _)| Ok((stream.try_clone()?, stream))))?;
        Ok(Self { relay, address: std::path::absolute(path)?.display().to_string(), socket: Some(path.into()) })
    }

    /// `program` has the symbols, and `settings` are commands for gdb.
    pub fn announce(&self, program: Option<&Path>, settings: &[String]) -> Result<()> {
        // Where gdb is built for all architectures, there is no other.
        let has = |name| which::which(name).is_ok();
        let mut command = words([if has("gdb") && !has("gdb-multiarch") { "gdb" } else { "gdb-multiarch" }]);
        command.extend(program.map(std::path::absolute).transpose()?.map(|path| path.display().to_string()));
        let attach = format!("target remote {}", self.address);
        command.extend(settings.iter().chain([&attach]).flat_map(|setting| ["-ex".to_owned(), setting.clone()]));
        report::status(format!("waiting for a debugger; attach one with\n  {}", process::shell_join(command)));
        Ok(())
    }
}

fn cannot_listen(place: &str, error: &io::Error, hint: &str) -> Error {
    let cause = if error.kind() == ErrorKind::AddrInUse { "it is in use".into() } else { error.to_string() };
    Error::bad_input(format!("cannot wait for a debugger at {place}: {cause}")).hint(hint)
}
