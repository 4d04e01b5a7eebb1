//! Seeded mutation tests: no damage to a real file may make a reader panic.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{Mapped, Program};
use crate::compiler::Compiler;
use crate::process;
use crate::store::Store;

#[test]
fn damaged_files_are_errors_and_never_panics() {
    let folder = tempfile::tempdir().unwrap();
    let compiler = Compiler::find(&Store::at(folder.path())).unwrap();
    let run = |tool: &str, args: &str| {
        process::stdout(process::clean(compiler.tool(tool).unwrap()).current_dir(folder.path()).args(args.split(' ')))
            .unwrap()
    };
    fs_err::write(folder.path().join("a.c"), "int other(void); int _start(void) { return other(); }").unwrap();
    run("clang", "--target=thumbv7em-none-eabihf -c a.c -o arm.o");
    run("clang", "--target=riscv64-unknown-elf -c a.c -o riscv.o");
    run("clang", "--target=aarch64_be-none-elf -mbranch-protection=standard -c a.c -o aarch64.o");
    run("llvm-ar", "rc all.a arm.o riscv.o aarch64.o");
    run("ld.lld", "-n arm.o --defsym=other=1 -o program");
    run("clang", "--target=aarch64-linux-android24 -fuse-ld=lld -shared -nostdlib -Wl,-n,-soname,a a.c -o a.so");
    let originals = ["a.so", "arm.o", "riscv.o", "aarch64.o", "all.a", "program"]
        .map(|name| fs_err::read(folder.path().join(name)).unwrap());

    let damage = (0..originals.len(), proptest::collection::vec(any::<(Index, u8)>(), 0..8), any::<Option<Index>>());
    let config =
        Config { cases: 2000, rng_seed: RngSeed::Fixed(20_261_225), failure_persistence: None, ..Config::default() };
    let (path, refusals) = (folder.path().join("damaged"), std::cell::Cell::new(0));
    let outcome = TestRunner::new(config).run(&damage, |(original, changes, cut)| {
        let mut bytes = originals[original].clone();
        for (place, value) in changes {
            *place.get_mut(&mut bytes) = value;
        }
        bytes.truncate(cut.map_or(bytes.len(), |cut| cut.index(bytes.len())));
        fs_err::write(&path, bytes).unwrap();

        let file = Mapped::open(&path).unwrap();
        let program = Program::read(&path).map(|program| program.function_at(0x100b4));
        for error in [file.objects("x").err(), file.symbols("x").err(), file.loading("x").err(), program.err()]
            .into_iter()
            .flatten()
        {
            prop_assert_eq!(error.exit_code(), 2);
            refusals.set(refusals.get() + 1);
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(refusals.get() > 2000);
}
