//! Starts a program for Windows: under Wine, in a prefix of the store's, unless the host is Windows.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Run;
use super::image::Flat;
use super::linux::host_command::withhold_shim;
use super::linux::is_native;
use crate::base::{Error, Result, host, process, report, tree};
use crate::clang::Compiler;
use crate::commands::prefix::Prefix;
use crate::machine::inspect::{Kind, Mapped, Object};
use crate::store::{Inputs, Store};

/// Turns off the offers to download Mono and Gecko, the entries in the user's menus, and the window after a crash.
const DISABLED: &str = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d";
/// Of Wine's own messages, only those that name a missing DLL or function.
const MESSAGES: &str = "-all,err+module";
/// The file that says that a prefix is whole.
const READY: &str = "ready";

/// The program, if it is for Windows. As there, its name may lack `.exe`.
pub(super) fn program(run: &Run) -> Result<Option<Object>> {
    let with_ending = PathBuf::from(OsString::from_iter([run.program.as_os_str(), ".exe".as_ref()]));
    let path = if !run.program.is_file() && with_ending.is_file() { &with_ending } else { &run.program };
    let is_for_windows = |file: &Mapped| file.is_for_windows() && !Flat::is_meant(run, file.bytes());
    let Some(file) = Mapped::open(path).ok().filter(is_for_windows) else { return Ok(None) };
    Ok(file.objects(&path.to_string_lossy())?.pop())
}

pub(super) fn run(store: &Store, program: &Object, run: &Run) -> Result<u8> {
    check(program, run)?;
    let of_prefix = Prefix::recall_for(store, &program.file).map(|prefix| prefix.shared_library_folders());
    let folders = run.library_path.iter().chain(of_prefix.iter().flatten()).map(std::path::absolute);
    let (mut folders, path) = (folders.collect::<Result<Vec<_>, _>>()?, std::path::absolute(&program.file)?);
    let mut command;
    if host::IS_WINDOWS {
        folders.extend(std::env::split_paths(host::search_path()));
        command = Command::new(path);
        command.env("PATH", std::env::join_paths(folders).map_err(|error| Error::bad_input(error.to_string()))?);
    } else {
        command = Wine::start(store)?.command();
        let on_drive = |folder: &PathBuf| OsString::from_iter(["Z:".as_ref(), folder.as_os_str()]);
        let folders = Vec::from_iter(folders.iter().map(on_drive).chain(std::env::var_os("WINEPATH")));
        command.arg(path).env("WINEPATH", folders.join(";".as_ref()));
    }
    run.announce(command.args(&run.args));
    run.wait_for(&mut command)
}

fn check(program: &Object, run: &Run) -> Result<()> {
    let name = &program.name;
    match program.kind {
        Kind::Program => {}
        Kind::SharedLibrary => {
            return Err(Error::bad_input(format!("`{name}` is a DLL")).hint("run a program that loads it"));
        }
        _ => {
            return Err(
                Error::bad_input(format!("`{name}` is not linked")).hint("name the program that `crosskiln cc` linked")
            );
        }
    }
    let options = [
        (run.machine.is_some(), "--machine"),
        (run.cpu.is_some(), "--cpu"),
        (run.arch.is_some(), "--arch"),
        (run.load_address.is_some(), "--load-address"),
        (!run.qemu_args.is_empty(), "--qemu-arg"),
        (run.gdb.is_some(), "--gdb"),
    ];
    if let Some((_, option)) = options.iter().find(|(is_given, _)| *is_given) {
        return Err(Error::bad_input("a program for Windows runs without QEMU").hint(format!("leave out `{option}`")));
    }
    if !host::IS_WINDOWS && !program.code().is_some_and(is_native) {
        let machine = program.code().map_or("another machine".into(), |code| code.arch.to_string());
        return Err(Error::failed(format!(
            "`{name}` is for Windows on {machine}, and Wine runs only this machine's code"
        ))
        .hint("run it on such a machine, as with `--runner`; `crosskiln verify` checks it here"));
    }
    Ok(())
}

struct Wine {
    program: PathBuf,
    prefix: PathBuf,
}

impl Wine {
    /// Makes the prefix if need be, and starts its server.
    fn start(store: &Store) -> Result<Self> {
        let program = host::WINE.find()?;
        let version = process::stdout(process::clean(&program).arg("--version"))?;
        let folder = store.work_folder(&Inputs::default().with("prefix of", version).key());
        store.share_work(&folder);
        let wine = Self { program, prefix: folder.join("wine") };
        if !folder.join(READY).exists() {
            let _lock = store.lock_work(&folder, "Wine's prefix")?;
            if !folder.join(READY).exists() {
                wine.make_prefix(store, &folder.join("log"))?;
                tree::write(&folder.join(READY), "")?;
            }
        }
        // Only a program that needs this DLL will miss it, and Wine then names it.
        let _ = wine.supply_random_numbers(store);
        // The first program starts Wine's services, which outlive it by seconds and would hold its output open.
        wine.idle(Stdio::null())?;
        Ok(wine)
    }

    fn make_prefix(&self, store: &Store, log: &Path) -> Result<()> {
        report::status("making a prefix for Wine");
        if self.prefix.exists() {
            store.discard(&self.prefix)?;
        }
        match self.idle(fs_err::File::create(log)?.into_file().into())? {
            true => Ok(()),
            false => Err(Error::failed("Wine cannot make its prefix")
                .detail(process::tail(&process::text(&fs_err::read(log)?), 10))
                .hint("see that Wine for 64-bit programs is installed, and that the store's disk has 1 GB free")),
        }
    }

    /// Every program of Rust's or Go's imports `ProcessPrng`, which Wine 8.0 lacks. This DLL
    /// forwards it to the older function that does the same.
    fn supply_random_numbers(&self, store: &Store) -> Result<()> {
        const DLL: &str = "bcryptprimitives.dll";
        let place = self.prefix.join("drive_c/windows/system32").join(DLL);
        if place.exists() {
            return Ok(());
        }
        let scratch = store.scratch()?;
        tree::write(&scratch.path().join("exports.def"), "EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")?;
        tree::write(&scratch.path().join("entry.c"), "int DllMainCRTStartup(void) { return 1; }\n")?;
        let mut clang = Compiler::find(store)?.command();
        clang.arg(format!("--target={}-windows-gnu", std::env::consts::ARCH)).current_dir(scratch.path());
        process::stdout(clang.args(["-fuse-ld=lld", "-shared", "-nostdlib", "entry.c", "exports.def", "-o", DLL]))?;
        Ok(fs_err::rename(scratch.path().join(DLL), place)?)
    }

    /// Runs a program that does nothing. Returns whether that worked.
    fn idle(&self, stderr: Stdio) -> Result<bool> {
        let mut command = self.command();
        command.args(["cmd", "/c", "exit"]);
        let status = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr).status();
        Ok(status.map_err(|error| process::cannot_start(&command, &error))?.success())
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        let own = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let overrides = Vec::from_iter([DISABLED.into()].into_iter().chain(own("WINEDLLOVERRIDES")));
        command.env("WINEPREFIX", &self.prefix).env("WINEDLLOVERRIDES", overrides.join(";".as_ref()));
        command.env("WINEDEBUG", own("WINEDEBUG").unwrap_or(MESSAGES.into())).env_remove("WINEARCH");
        // In the plain locale, Wine would garble arguments and file names beyond ASCII.
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(own);
        command.envs(locale.is_none_or(|name| name == "C" || name == "POSIX").then_some(("LC_ALL", "C.UTF-8")));
        withhold_shim(&mut command);
        command
    }
}
