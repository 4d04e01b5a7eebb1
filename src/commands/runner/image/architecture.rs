//! What kind of CPU a flat image is for, where only the options can tell.

use crate::base::{Error, Result, prose_list};
use crate::commands::runner::Run;
use crate::commands::runner::qemu::Qemu;
use crate::machine::board::{self, Machine, Qemu as _};
use crate::machine::{Arch, Code};
use crate::store::Store;

const WITH_BOARDS: [Arch; 4] = [Arch::Arm, Arch::Aarch64, Arch::Riscv32, Arch::Riscv64];

/// Code that states no extensions, and so gets the machine's own CPU or the most capable one.
pub fn code_of_options(store: &Store, run: &Run) -> Result<Code> {
    let mut code = Code::new(run.arch.map_or_else(|| of_machine_and_cpu(store, run), Ok)?, false);
    if code.arch == Arch::Arm && is_m_profile(store, &code, run)? {
        code.features.insert("armv6-m".into());
    }
    Ok(code)
}

fn unknown(run: &Run) -> Error {
    Error::bad_input(format!("`{}` does not say which CPU it is for", run.program.display()))
}

fn of_machine_and_cpu(store: &Store, run: &Run) -> Result<Arch> {
    if run.machine.is_none() && run.cpu.is_none() {
        return Err(unknown(run).hint("name its board, as in `--machine mps2-an386`, or run the ELF file instead"));
    }
    let (mut candidates, mut missing) = (Vec::new(), None);
    for arch in WITH_BOARDS {
        match Qemu::system(store, &Code::new(arch, false)) {
            Ok(qemu) => candidates.extend(has_machine_and_cpu(&qemu, run)?.then_some(arch)),
            Err(error) => missing = Some(error),
        }
    }
    // A 64-bit QEMU also has the 32-bit CPUs, and on Arm their boards. Only `max` means another CPU in each.
    let has_one_cpu = run.cpu.as_ref().map(|cpu| cpu.split(',').next() != Some("max"));
    let has_own_cpu = run.machine.as_ref().is_some_and(|name| !board::takes_any_cpu(name));
    match candidates[..] {
        [arch] => Ok(arch),
        [Arch::Arm, Arch::Aarch64] if has_one_cpu.unwrap_or(has_own_cpu) => Ok(Arch::Arm),
        [Arch::Riscv32, Arch::Riscv64] if has_one_cpu == Some(true) => Ok(Arch::Riscv32),
        [] => {
            let named = [("machine", &run.machine), ("CPU", &run.cpu)];
            let named = named.iter().filter_map(|(what, name)| Some(format!("the {what} `{}`", name.as_ref()?)));
            Err(Error::bad_input(format!("no QEMU for Arm or RISC-V has {}", prose_list(named)))
                .details(missing.map(|error| error.summary().to_owned()))
                .hint("`qemu-system-arm -machine help` and `-cpu help` list the names"))
        }
        _ => Err(unknown(run).detail(format!("QEMU has what you named for {}", prose_list(&candidates))).hint(
            format!("add one of {}", prose_list(candidates.iter().map(|arch| format!("`--arch {}`", arch.name())))),
        )),
    }
}

fn has_machine_and_cpu(qemu: &Qemu, run: &Run) -> Result<bool> {
    if let Some(name) = &run.machine
        && !qemu.has_machine(board::machine_kind(name))?
    {
        return Ok(false);
    }
    let Some(cpu) = &run.cpu else { return Ok(true) };
    // The empty machine, on which QEMU is asked, takes no M-profile core.
    if board::fixed_machine(cpu).is_some() {
        return qemu.has_machine("mps2-an385");
    }
    Ok(qemu.objection(cpu)?.is_none_or(|objection| !objection.is_refusal))
}

fn is_m_profile(store: &Store, code: &Code, run: &Run) -> Result<bool> {
    match (&run.machine, &run.cpu) {
        (Some(name), _) if board::takes_any_cpu(name) => Ok(false),
        (Some(name), _) => {
            let machine = Machine { name: name.clone(), ..Machine::default() };
            Ok(Qemu::system(store, code)?.address_map(&machine)?.is_m_profile)
        }
        (None, Some(cpu)) => Ok(board::fixed_machine(cpu).is_some()),
        (None, None) => Err(unknown(run)
            .detail("a Cortex-M starts in another way than the other 32-bit Arm cores")
            .hint("add `--machine` or `--cpu`")),
    }
}
