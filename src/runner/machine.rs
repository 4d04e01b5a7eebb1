//! Joins what a program needs with what the user or the variant named, into one QEMU machine.

use super::qemu;
use crate::board::{self, Choice, Machine, Request};
use crate::error::Result;
use crate::process;
use crate::store::Store;
use crate::target::{Code, arm};

pub fn choose(store: &Store, request: &Request, named: &Choice) -> Result<Machine> {
    let code = request.code;
    let qemu = qemu::examine(store, &board::emulator(code.arch).find()?, code.arch)?;
    let choose = |code: &Code| board::choose(&Request { code, ..*request }, &qemu);
    let paired = (named.machine.as_deref().and_then(board::fixed_cpu))
        .or_else(|| named.cpu.as_deref().and_then(board::fixed_machine).filter(|_| named.machine.is_none()));
    let mut machine = match (paired, &named.machine, &named.cpu) {
        (Some(machine), ..) => machine,
        (None, Some(_), _) if arm::is_m_profile(code) => Machine::default(),
        // The user's CPU stands, so only the board is in question.
        (None, _, Some(_)) => choose(&Code { features: Default::default(), ..code.clone() })?,
        (None, _, None) => choose(code)?,
    };
    if let Some(name) = named.machine.as_ref().filter(|name| **name != machine.name) {
        machine.name.clone_from(name);
        // Other boards have memory of their own, and all but RISC-V's `virt` have a CPU of their own.
        let is_generic = name.starts_with("virt") || name == "none";
        if !is_generic {
            machine.cpu.clear();
            machine.args = process::words(if code.arch.is_riscv() { &["-bios", "none"][..] } else { &[] });
        }
    }
    if let Some(cpu) = &named.cpu {
        machine.cpu.clone_from(cpu);
    }
    Ok(machine)
}
