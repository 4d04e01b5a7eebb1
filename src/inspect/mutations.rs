//! Seeded mutation tests: no damage to a real file may make a reader panic.

use super::{Mapped, Program};
use crate::compiler::Compiler;
use crate::store::Store;
use crate::{mutations, process};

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
    let note = r#"{"code":{"arch":"riscv64","big_endian":false,"features":["i","zvl256b"],"abi":{},"setup":{},"provides":[]},"cpu":"a","exact":true}"#;
    let section = ".section .crosskiln.note, \"\", %note; .4byte 10, 2f - 1f, 1; .asciz \"crosskiln\"; .balign 4";
    fs_err::write(folder.path().join("note.s"), format!("{section}; 1: .ascii {note:?}; 2: .balign 4")).unwrap();
    run("clang", "--target=riscv64-unknown-elf -c note.s");
    run("ld.lld", "-n riscv.o note.o --defsym=other=2 -o noted");
    assert!(Program::read(&folder.path().join("noted")).unwrap().note.is_some());
    let originals = ["a.so", "arm.o", "riscv.o", "aarch64.o", "all.a", "program", "noted"]
        .map(|name| fs_err::read(folder.path().join(name)).unwrap());

    let (path, mut refusals) = (folder.path().join("damaged"), 0);
    mutations::of_binaries(&originals, 2000, |bytes| {
        fs_err::write(&path, bytes).unwrap();

        let file = Mapped::open(&path).unwrap();
        let program = Program::read(&path).map(|program| (program.function_at(0x100b4), program.looks_like_linux()));
        let _ = (file.loaded_size("x"), file.format(), file.has_thread_locals());
        for object in file.objects("x").unwrap_or_default() {
            let _ = (object.uses_shadow_stack(), object.has_arm_state(), crate::verify::describe(&object));
        }
        for error in [file.objects("x").err(), file.symbols("x").err(), file.loading("x").err(), program.err()]
            .into_iter()
            .flatten()
        {
            assert_eq!(error.exit_code(), 2);
            refusals += 1;
        }
    });
    assert!(refusals > 1000);
}
