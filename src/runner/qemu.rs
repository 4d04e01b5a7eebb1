//! What the installed QEMU can do, by asking it.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::board::{CpuProperty, Qemu};
use crate::error::{Error, Result};
use crate::store::{Inputs, Store};
use crate::target::Arch;
use crate::{host, process};

pub fn examine(store: &Store, program: &Path, arch: Arch) -> Result<Qemu> {
    let question = Inputs::default().with("qemu", program.display()).with("stamp", host::stamp(program)?);
    let (version, riscv_properties) = store.memo(&question, || ask(program, arch))?;
    Ok(Qemu { version, riscv_properties })
}

fn ask(program: &Path, arch: Arch) -> Result<((u32, u32), Vec<CpuProperty>)> {
    let cpu_type = if arch == Arch::Riscv32 { "rv32-riscv-cpu" } else { "rv64-riscv-cpu" };
    let requests = [
        json!({"execute": "qmp_capabilities"}),
        json!({"execute": "qom-list-properties", "arguments": {"typename": cpu_type}}),
        json!({"execute": "quit"}),
    ];
    let (reader, mut writer) = std::io::pipe()?;
    requests.iter().try_for_each(|request| writeln!(writer, "{request}"))?;
    let mut command = process::clean(program);
    command
        .args(["-machine", "none", "-nodefaults", "-display", "none", "-S", "-qmp", "stdio"])
        .stdin(Stdio::from(reader));
    let replies = process::stdout(&mut command)?;
    let replies: Vec<Value> = replies.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();

    let number = |part: &str| Some(replies.first()?["QMP"]["version"]["qemu"][part].as_u64()? as u32);
    let version = number("major").zip(number("minor"));
    let properties = replies.iter().filter_map(|reply| reply["return"].as_array()).flatten();
    let switches =
        properties.filter(|property| property["type"] == "bool").filter_map(|property| property["name"].as_str());
    let mut names: Vec<&str> = switches.collect();
    names.sort_unstable();
    Ok((
        version.ok_or_else(|| Error::failed(format!("`{}` does not say which QEMU it is", program.display())))?,
        names.into_iter().map(|name| CpuProperty { name: name.into() }).collect(),
    ))
}
