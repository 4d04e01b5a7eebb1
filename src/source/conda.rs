//! Finds conda-forge through the machine's conda client, so that the client's choice of a mirror holds.

use std::process::{Command, Stdio};

use serde::Deserialize;

use crate::base::net::Address;
use crate::base::{Error, Result, process};

#[derive(Deserialize)]
struct Info {
    channels: Vec<String>,
}

/// The folder of the packages that install on any machine.
pub fn noarch_folder() -> Result<Address> {
    // An activated shell may have the client only as a function, with the program in one of these.
    let activated = ["MAMBA_EXE", "CONDA_EXE"].into_iter().filter_map(std::env::var_os);
    let mut clients = ["micromamba", "mamba", "conda"].map(Into::into).into_iter().chain(activated);
    let client = clients.find_map(|name| which::which(name).ok());
    let mut command = Command::new(client.ok_or_else(|| Error::failed("there is no micromamba, mamba or conda"))?);
    command.args(["info", "--json"]).env("CONDA_CHANNELS", "conda-forge").stdin(Stdio::null());
    let info: Info = serde_json::from_str(&process::stdout(&mut command)?)?;
    let mut folders = Vec::from_iter(info.channels.iter().filter(|url| url.ends_with("/noarch")));
    // A mirror may have another name, and then comes first.
    folders.sort_by_key(|url| !url.contains("conda-forge"));
    folders.first().map(|url| Address::new(url)).ok_or_else(|| Error::failed("the conda client names no channel"))
}
