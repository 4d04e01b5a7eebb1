//! Joins what a program needs with what the user or the variant named, into one QEMU machine.

use std::ops::Range;

use super::Run;
use super::qemu::Qemu;
use crate::base::{Error, Result, quoted_list, report};
use crate::machine::board::{self, Machine, Request};
use crate::machine::note::{Choice, Note};
use crate::machine::{Code, arm};
use crate::store::Store;

pub fn choose(store: &Store, request: &Request, named: &Choice) -> Result<Machine> {
    let qemu = Qemu::system(store, request.code)?;
    qemu.check_sandbox()?;
    let machine = choose_with(&qemu, request, named)?;
    // A vendor's list may name extensions that only a later QEMU has, or its own.
    let is_named = named.cpu.is_some() && board::takes_any_cpu(&machine.name);
    match is_named.then(|| board::Qemu::objection(&qemu, &machine.cpu)).transpose()?.flatten() {
        Some(objection) if objection.is_refusal => {
            Err(Error::failed(format!("this QEMU refuses its `board.cpu`: {}", objection.text.trim())))
        }
        _ => Ok(machine),
    }
}

fn choose_with(qemu: &Qemu, request: &Request, named: &Choice) -> Result<Machine> {
    let code = request.code;
    let mut machine = match (&named.machine, &named.cpu) {
        (Some(name), cpu) => {
            let mut machine = board::named_machine(name, request);
            if cpu.is_none() && board::takes_any_cpu(name) && !arm::is_m_profile(code) {
                machine = Machine { name: machine.name, args: machine.args, ..board::choose(request, qemu)? };
            }
            machine
        }
        (None, Some(cpu)) => match board::fixed_machine(cpu) {
            Some(machine) => machine,
            // The user's CPU stands, so only the board is in question.
            None => board::named_machine(board::generic_machine(request)?, request),
        },
        (None, None) => board::choose(request, qemu)?,
    };
    if let Some(cpu) = &named.cpu {
        machine.cpu = board::named_cpu(cpu, code);
    }
    Ok(machine)
}

pub fn for_program(qemu: &Qemu, note: Option<&Note>, code: &Code, memory: &[Range<u64>], run: &Run) -> Result<Machine> {
    let exact_note = note.filter(|note| note.exact);
    let cpu = exact_note.map(|note| note.cpu.as_str());
    // The command line's choice of either replaces the variant's choice of both.
    let named = Choice { machine: run.machine.clone(), cpu: run.cpu.clone() };
    let named = note.filter(|_| named == Choice::default()).map_or(&named, |note| &note.board);
    let machine = choose_with(qemu, &Request { code, exact: cpu.is_some(), cpu, memory }, named)?;
    if let Some(note) = exact_note.filter(|_| *named == Choice::default()) {
        say_if_other_cpu(note, &machine);
    }
    Ok(machine)
}

fn say_if_other_cpu(note: &Note, machine: &Machine) {
    let model = machine.cpu.split(',').next().unwrap_or_default();
    // RISC-V's one CPU takes any set of extensions, and `arm1176` is short for `arm1176jzf-s`.
    if !note.code.arch.is_riscv() && !note.cpu.starts_with("generic") && !is_same_core(&note.cpu, model) {
        report::note(format!("QEMU has no `{}` that fits, so this runs on `{model}`, the nearest superset", note.cpu));
    }
    if !machine.spare.is_empty() {
        let extensions = quoted_list(&machine.spare);
        report::note(format!("QEMU has no CPU with just these extensions, so this one also has {extensions}"));
    }
    if !machine.unemulated.is_empty() {
        let extensions = quoted_list(&machine.unemulated);
        report::note(format!("QEMU's `{model}` lacks {extensions}, which only code that asks for it uses"));
    }
}

fn is_same_core(clang: &str, qemu: &str) -> bool {
    clang == qemu
        || (qemu.starts_with("arm") && clang.starts_with(qemu.trim_end_matches("-r2")))
        || qemu.strip_suffix('f') == Some(clang)
}
