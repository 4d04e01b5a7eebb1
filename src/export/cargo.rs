//! Cargo's `config.toml`, with the variables that the `cc`, `bindgen` and `pkg-config` crates read.

use super::Export;
use crate::process::{shell_join, words};
use crate::target::{Arch, System, Target, arm};

pub fn file(export: &Export, rust_target: Option<&str>) -> String {
    let Target { system, .. } = export.target;
    let name = rust_target.map_or_else(|| nearest_rust_target(export.target), str::to_owned);
    let string = |text: &str| toml::Value::from(text).to_string();
    let list = |items: Vec<String>| toml::Value::from(items).to_string();

    let mut text =
        format!("# Written by crosskiln. Use it with `cargo --config FILE`.\n[build]\ntarget = {}\n\n", string(&name));
    // A list, since Cargo splits a string at its spaces.
    text += &format!("[target.{}]\nrunner = {}\n", string(&name), list(vec![export.tool("run")]));
    let rustflags = match system {
        // Firmware keeps rustc's own linker, start-up code and script. Its C dependencies may ask for these libraries.
        System::BareMetal => vec![format!("-Lnative={}/lib", export.own_sysroot())],
        // rustc leaves out the default libraries, and has a musl of its own.
        System::Musl => words(["-Clink-self-contained=no", "-Clink-arg=-lgcc"]),
        System::Glibc | System::Android => words(["-Clink-arg=-lgcc"]),
    };
    text.extend(system.is_linux().then(|| format!("linker = {}\n", string(&export.tool("cc")))));
    text += &format!("rustflags = {}\n\n[env]\n", list(rustflags));

    let uses_gcc = export.existing.as_ref().is_some_and(|existing| existing.gcc.is_some());
    let mut bindgen = [export.flags, &export.target.added_flags, &[format!("--sysroot={}", export.sysroot())]].concat();
    if system.is_linux() && !uses_gcc {
        let root = if *system == System::Android { export.sysroot() } else { export.own_sysroot() };
        bindgen.push(format!("-stdlib++-isystem{root}/usr/include/c++/v1"));
    }
    let tools = [("CC", "cc"), ("CXX", "c++"), ("AR", "ar"), ("RANLIB", "ranlib"), ("PKG_CONFIG", "pkg-config")];
    let others = [
        ("CXXSTDLIB", if uses_gcc { "stdc++" } else { "c++" }.into()),
        ("BINDGEN_EXTRA_CLANG_ARGS", shell_join(bindgen)),
    ];
    for (variable, value) in tools.map(|(variable, tool)| (variable, export.tool(tool))).into_iter().chain(others) {
        text += &format!("{} = {}\n", string(&format!("{variable}_{}", name.replace(['-', '.'], "_"))), string(&value));
    }
    text
}

/// The most capable of rustc's targets that asks for no more than this one has.
fn nearest_rust_target(target: &Target) -> String {
    let code = &target.code;
    let has_all = |features: &str| features.split(' ').all(|feature| code.has(feature));
    let first = |choices: &[(&str, &'static str)], otherwise| {
        choices.iter().find(|(features, _)| has_all(features)).map_or(otherwise, |choice| choice.1)
    };
    let eabi = if code.has_hard_float_abi() { "eabihf" } else { "eabi" };
    let is_hard_riscv = code.setting(crate::target::property::ABI).is_some_and(|abi| abi.ends_with(['f', 'd']));
    if target.system == System::Android {
        return code.multiarch().replace("arm-", "armv7-");
    }
    if target.system.is_linux() {
        let libc = if target.system == System::Musl { "musl" } else { "gnu" };
        return match code.arch {
            Arch::Arm => {
                format!("{}-unknown-linux-{libc}{eabi}", first(&[("armv7", "armv7"), ("armv6", "arm")], "armv5te"))
            }
            Arch::I386 => format!("{}-unknown-linux-{libc}", first(&[("sse2", "i686")], "i586")),
            Arch::Riscv32 | Arch::Riscv64 => format!("{}gc-unknown-linux-{libc}", code.arch.name()),
            Arch::Aarch64 | Arch::X86_64 => format!("{}-unknown-linux-{libc}", code.arch_name()),
        };
    }
    match code.arch {
        Arch::Arm if arm::is_m_profile(code) => {
            let versions = [
                ("armv8-m.main", "v8m.main"),
                ("armv8-m.base", "v8m.base"),
                ("armv7-m dsp", "v7em"),
                ("armv7-m", "v7m"),
            ];
            format!("thumb{}-none-{eabi}", first(&versions, "v6m"))
        }
        Arch::Arm => {
            let v7 = if code.setting(crate::target::property::PROFILE) == Some("R") { "v7r" } else { "v7a" };
            format!("{}{}-none-{eabi}", code.arch_name(), first(&[("armv7", v7), ("armv5te", "v5te")], "v4t"))
        }
        Arch::Riscv32 if is_hard_riscv => "riscv32imafc-unknown-none-elf".into(),
        Arch::Riscv32 => format!(
            "riscv32{}-unknown-none-elf",
            first(&[("m zaamo zalrsc c", "imac"), ("m c", "imc"), ("m", "im")], "i")
        ),
        Arch::Riscv64 => format!("riscv64{}-unknown-none-elf", if is_hard_riscv { "gc" } else { "imac" }),
        _ => format!("{}-unknown-none{}", code.arch_name(), if code.has_hard_float_abi() { "" } else { "-softfloat" }),
    }
}
