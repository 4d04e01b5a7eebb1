//! Which spellings of a triple get a target's section of `ldc2.conf`, as the real LDCs decide it.

use crate::ldc::{NEW, OLD};
use crate::stand_ins::{ABIS, ldc_package, with_ndk};
use crate::support::*;

const PROGRAM: &str = "extern(C) int main() { __gshared float half = 0.5; return cast(int) (84 * half); }\n";

/// The linker driver that LDC itself would run, if a section names one.
fn driver_for(project: &Project, ldc: &str, options: &str) -> Option<String> {
    let said = project.exec(ldc, &format!("{options} -v -betterC -L--version a.d")).stdout;
    let command = said.lines().find(|line| line.contains("/bin/ldc-link "))?;
    Some(command.split("/bin/ldc-link ").next()?.rsplit('/').next()?.to_owned())
}

/// The folder of the added target whose settings `ldc explain` shows.
fn explained(project: &Project, options: &str, triple: &str) -> Option<String> {
    let said = project.kiln(&format!("ldc explain {options} --json {triple}")).ok().stdout;
    let folders = serde_json::from_str::<serde_json::Value>(&said).unwrap()["settings"]["lib-dirs"].clone();
    Some(folders[0].as_str()?.strip_suffix("/druntime")?.rsplit('/').next()?.to_owned())
}

/// Whether the export's section applies. It is the only one with `-betterC`.
fn is_matched(project: &Project, ldc: &str, options: &str) -> bool {
    let said = project.exec(ldc, &format!("-conf=x/ldc2.conf {options} -o- a.d -v")).stdout;
    said.lines().any(|line| line.starts_with("predefs") && line.contains(" D_BetterC"))
}

#[test]
fn a_section_matches_each_spelling_and_no_other_target() {
    let project = Project::new();
    project.write("a.d", PROGRAM);
    let cases = [
        (
            M4F,
            "thumbv7em-none-eabihf thumbv7em-unknown-none-eabi thumbv7em-unknown-none-eabihf armv7em-none-eabi arm-eabi",
            "thumbv7m-none-eabi thumbv6m-none-eabi armv7a-none-eabihf armeb-none-eabi thumbv7em-linux-gnueabihf",
        ),
        ("--target=thumbv6m-none-eabi", "armv6m-none-eabi arm-none-eabi", "thumbv6m-none-eabihf armv6-none-eabi"),
        (AARCH64, "arm64-none-elf aarch64-unknown-none aarch64-elf aarch64", "aarch64_be-none-elf aarch64-linux"),
        (RV32, "riscv32-none-elf riscv32-unknown-none-elf riscv32", "riscv64-unknown-elf riscv32-linux-gnu"),
        (GLIBC, "arm64-pc-linux-gnu aarch64-none-linux-gnu aarch64-linux", "aarch64-linux-musl aarch64-linux-android"),
    ];
    for ldc in [OLD, NEW] {
        for (flags, own, others) in cases {
            project.kiln(&format!("export ldc --ldc {ldc} --runtime none --out x -- {flags}")).ok();
            for (triples, is_own) in [(own, true), (others, false)] {
                for triple in triples.split(' ') {
                    assert_eq!(
                        is_matched(&project, ldc, &format!("-mtriple={triple}")),
                        is_own,
                        "{ldc} {flags} {triple}"
                    );
                }
            }
        }
        project.kiln(&format!("export ldc --ldc {ldc} --out x -- {M4F} --kiln-libc=newlib")).ok();
        let for_newlib = (ldc == NEW).then_some("-mtriple=thumbv7em-none-newlibeabihf");
        for options in
            ["-mtriple=armv7em-none-eabihf", "-march=thumb -mtriple=arm-none-eabi"].into_iter().chain(for_newlib)
        {
            project.exec(ldc, &format!("-conf=x/ldc2.conf {options} a.d")).ok().says("");
            project.kiln("run a").code(42);
        }
    }
}

#[test]
fn added_targets_keep_their_own_spellings_in_either_order() {
    let targets =
        [("m4f", M4F), ("m0", "--target=thumbv6m-none-eabi"), ("twin", "--target=armv7em-none-eabihf -mcpu=cortex-m4")];
    for (ldc, config, order) in [(OLD, "ldc2.conf", [0, 1, 2]), (NEW, "ldc2.conf/10.conf", [1, 0, 2])] {
        let project = Project::new();
        project.write("a.d", PROGRAM).write(config, std::fs::read("/etc/ldc2.conf").unwrap());
        let options = format!("--ldc {ldc} --conf ldc2.conf");
        let add =
            |(name, flags): (&str, &str)| project.kiln(&format!("ldc add {options} --out {name} -- {flags}")).ok();
        order.iter().for_each(|index| drop(add(targets[*index]).says("")));
        add(targets[order[0]]).stderr("[...]already has[...]");
        for (triple, folder) in [("arm-none-eabi", "m4f"), ("armv6m-none-eabi", "m0"), ("armv7em-none-eabihf", "twin")]
        {
            assert_eq!(explained(&project, &options, triple).as_deref(), Some(folder), "{ldc} {triple}");
        }
        if ldc == OLD {
            assert_eq!(driver_for(&project, ldc, "-conf=ldc2.conf -mtriple=arm-none-eabi").as_deref(), Some("m4f"));
        }
        project.kiln(&format!("ldc remove {options} armv6m-none-eabi")).ok().stderr("[..]removed `thumbv6m-[..]\n");
        assert_eq!(explained(&project, &options, "thumbv6m-none-eabi"), None);
    }
}

#[test]
fn sections_of_earlier_releases_are_listed_replaced_and_removed() {
    let project = Project::new();
    let installed = std::fs::read_to_string("/etc/ldc2.conf").unwrap();
    let with_old = format!(
        "{installed}\n// crosskiln 1 begin arm-none-unknown-eabi (`crosskiln ldc add` rewrites this section)\n\
         \"^(arm|thumbv7em)-.*-(unknown-eabi|none-eabihf)$\":\n{{\n    switches = [\"-betterC\"];\n}};\n\
         // crosskiln 1 end arm-none-unknown-eabi\n"
    );
    project.write("ldc2.conf", &with_old);
    project.kiln("ldc list").ok().stdout("[...]\narm-none-unknown-eabi [..]\n");
    project.kiln(&format!("ldc add --out new -- {M4F}")).ok();
    assert_eq!(project.text("ldc2.conf").matches("crosskiln 1 begin").count(), 1);
    assert_eq!(explained(&project, "", "thumbv7em-none-eabihf").as_deref(), Some("new"));
    let project = project.env("DFLAGS", "-mtriple=thumbv7em-none-eabihf");
    project.kiln(&format!("doctor -- {M4F}")).ok().says("");
    project.write("ldc2.conf", &with_old).kiln("ldc remove arm-none-eabi").ok();
    assert_eq!(project.text("ldc2.conf"), installed);
}

#[test]
fn any_gnu_ld_that_links_for_the_architecture_serves_an_old_runtime_for_android() {
    let project = with_ndk(&ABIS[..1]);
    ldc_package(&project, OLD, "ldc2-1.30.0-android-armv7a", &[("lib", ABIS[0][0])]);
    let script = "mkdir path; ln -s /usr/bin/* path; rm path/*ld.bfd";
    project.exec("sh", &format!("-ec '{script}'")).ok();
    let path = project.path("path").display().to_string();
    let project = project.env("PATH", &path);
    let export = || {
        project
            .kiln(&format!("export ldc --package ldc2-1.30.0-android-armv7a --out x -- --target={}21", ABIS[0][0]))
            .ok()
    };
    export().stderr("[...]warning: links will fail until there is a GNU ld for 32-bit Arm\n[...]");
    project.exec("ln", "-s /usr/bin/arm-linux-gnueabihf-ld.bfd path/armv7l-suse-linux-ld.bfd").ok();
    assert!(!export().stderr.contains("GNU ld"));
    project.write("ext.d", "extern(C) int rt_init();\nextern(C) int start() { return rt_init(); }\n");
    project.exec(OLD, &format!("-conf=x/ldc2.conf -mtriple={}21 -shared ext.d -of=ext.so", ABIS[0][0])).ok();
    project.llvm("llvm-nm", "-Dn --defined-only ext.so").ok().stdout("[...]_tlsstart\n[...]");
}
