//! The command that installs a missing tool on this system.

use std::path::Path;

use crate::base::process;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Manager {
    Apt,
    Dnf,
    Pacman,
    Zypper,
    Conda,
}

/// The packages that Debian names otherwise: its name, and those for dnf, pacman, zypper and conda, if they have one.
const NAMES: [[&str; 5]; 5] = [
    ["ninja-build", "ninja-build", "ninja", "ninja", "ninja"],
    ["python3", "python3", "python", "python3", "python"],
    ["qemu-system-arm", ARM_EMULATORS, ARM_EMULATORS, "qemu-arm", ""],
    ["qemu-system-misc", "qemu-system-riscv", "qemu-system-riscv", "qemu-extra", ""],
    ["qemu-user", "qemu-user", "qemu-user", "qemu-linux-user", ""],
];
const ARM_EMULATORS: &str = "qemu-system-arm qemu-system-aarch64";
const SAME_EVERYWHERE: [&str; 5] = ["cmake", "git", "ldc", "make", "meson"];

struct System {
    /// The system's own, if it is a known one.
    manager: Option<Manager>,
    /// What goes before a command that needs root. `None` for a user who cannot become root.
    as_root: Option<&'static str>,
    /// The command that manages the active conda environment, if there is one.
    conda: Option<&'static str>,
    is_debian: bool,
}

impl System {
    fn this() -> Self {
        let has = |program: &str| super::IS_LINUX && Path::new("/usr/bin").join(program).exists();
        let managers = [
            ("pacman", Manager::Pacman),
            ("zypper", Manager::Zypper),
            ("dnf", Manager::Dnf),
            ("apt-get", Manager::Apt),
        ];
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
        Self {
            manager: managers.into_iter().find(|(program, _)| has(program)).map(|(_, manager)| manager),
            as_root: if super::is_root() { Some("") } else { has("sudo").then_some("sudo ") },
            conda: is_set("CONDA_PREFIX").then(|| if is_set("CONDA_EXE") { "conda" } else { "micromamba" }),
            is_debian: release.lines().any(|line| line == "ID=debian"),
        }
    }

    fn command(&self, manager: Manager, packages: &str) -> String {
        let sudo = self.as_root.unwrap_or("sudo ");
        match (manager, self.conda) {
            (Manager::Apt, _) => format!("{sudo}apt-get install {packages}"),
            (Manager::Dnf, _) => format!("{sudo}dnf install {packages}"),
            (Manager::Pacman, _) => format!("{sudo}pacman -S {packages}"),
            (Manager::Zypper, _) => format!("{sudo}zypper install {packages}"),
            (Manager::Conda, Some(conda)) => format!("{conda} install -c conda-forge {packages}"),
            (Manager::Conda, None) => {
                format!("micromamba create -n tools -c conda-forge {packages} && micromamba activate tools")
            }
        }
    }

    fn for_package(&self, debians: &str) -> Option<String> {
        let with = |manager: Manager| {
            let name = match NAMES.iter().find(|[name, ..]| *name == debians) {
                Some(names) => names.get(manager as usize).copied().filter(|name| !name.is_empty()),
                None => (manager == Manager::Apt || SAME_EVERYWHERE.contains(&debians)).then_some(debians),
            };
            Some(self.command(manager, name?))
        };
        let own = self.manager.and_then(with);
        if self.as_root.is_some() { own.or_else(|| with(Manager::Conda)) } else { with(Manager::Conda).or(own) }
    }

    /// `offered` lists APT's packages of clang. It is empty before the first `apt-get update`.
    fn for_llvm(&self, majors: &[u32], offered: impl FnOnce() -> String) -> String {
        let preferred = majors.first().copied().unwrap_or_default();
        let of_apt = |major: u32| self.command(Manager::Apt, &format!("clang-{major} lld-{major} llvm-{major}"));
        let own = self.as_root.zip(self.manager).and_then(|(sudo, manager)| {
            let usual = self.command(manager, "clang lld llvm");
            if manager != Manager::Apt {
                return Some(usual);
            }
            let offered = offered();
            if offered.trim().is_empty() {
                // Debian 12's plain `clang` is too old.
                return Some(format!(
                    "{sudo}apt-get update && {}",
                    if self.is_debian { of_apt(preferred) } else { usual }
                ));
            }
            majors
                .iter()
                .find(|major| offered.lines().any(|name| name == format!("clang-{major}")))
                .copied()
                .map(of_apt)
        });
        own.unwrap_or_else(|| {
            self.command(Manager::Conda, &format!("clang={preferred} lld={preferred} llvm-tools={preferred}"))
        })
    }
}

/// A hint that gives the command for this system. `package` is Debian's name.
pub fn install_hint(package: &str) -> String {
    match System::this().for_package(package) {
        Some(command) => format!("install it with `{command}`"),
        None => format!("install this system's equivalent of Debian's `{package}`"),
    }
}

/// The command that installs clang, lld and LLVM's tools, in the first of these major versions that the system offers.
pub fn llvm_install_command(majors: &[u32]) -> String {
    let offered =
        || process::stdout(process::clean("/usr/bin/apt-cache").args(["pkgnames", "clang-"])).unwrap_or_default();
    System::this().for_llvm(majors, offered)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn system(manager: Option<Manager>, as_root: Option<&'static str>) -> System {
        System { manager, as_root, conda: None, is_debian: false }
    }

    #[test]
    fn llvm_comes_from_the_system_if_that_has_a_suitable_one_and_else_from_conda_forge() {
        let for_llvm = |system: System, offered: &str| system.for_llvm(&[22, 21, 18], || offered.into());
        let apt = || system(Some(Manager::Apt), Some("sudo "));
        assert_eq!(
            for_llvm(apt(), "clang-14\nclang-18\nclang-21-doc\n"),
            "sudo apt-get install clang-18 lld-18 llvm-18"
        );
        assert_eq!(for_llvm(apt(), ""), "sudo apt-get update && sudo apt-get install clang lld llvm");
        assert_eq!(
            for_llvm(System { as_root: Some(""), is_debian: true, ..apt() }, ""),
            "apt-get update && apt-get install clang-22 lld-22 llvm-22"
        );
        assert_eq!(for_llvm(system(Some(Manager::Dnf), Some("sudo ")), ""), "sudo dnf install clang lld llvm");

        let packages = "-c conda-forge clang=22 lld=22 llvm-tools=22";
        let in_new_environment = format!("micromamba create -n tools {packages} && micromamba activate tools");
        assert_eq!(for_llvm(apt(), "clang-14\n"), in_new_environment);
        assert_eq!(for_llvm(system(None, Some("")), ""), in_new_environment);
        let without_root = System { as_root: None, conda: Some("conda"), ..apt() };
        assert_eq!(for_llvm(without_root, "clang-22\n"), format!("conda install {packages}"));
    }

    #[test]
    fn a_package_has_this_systems_name() {
        let arch = system(Some(Manager::Pacman), Some("sudo "));
        assert_eq!(arch.for_package("ninja-build").unwrap(), "sudo pacman -S ninja");
        assert_eq!(arch.for_package("meson").unwrap(), "sudo pacman -S meson");
        assert_eq!(arch.for_package("binutils-arm-linux-gnueabihf"), None);

        let without_root = System { conda: Some("micromamba"), ..system(Some(Manager::Apt), None) };
        assert_eq!(without_root.for_package("ninja-build").unwrap(), "micromamba install -c conda-forge ninja");
        assert_eq!(without_root.for_package("qemu-user").unwrap(), "sudo apt-get install qemu-user");
    }
}
