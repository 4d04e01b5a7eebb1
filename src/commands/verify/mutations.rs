//! Seeded mutation tests: no damage to a real file may make a reader panic.

use crate::base::{mutations, process};
use crate::clang::Compiler;
use crate::machine::inspect::{Mapped, Program};
use crate::store::Store;

#[test]
fn damaged_files_are_errors_and_never_panics() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::at(folder.path());
    let compiler = Compiler::find(&store).unwrap();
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
    let pointers = "extern int b; static int a; int *table[] = {&a, &a, &a, &b, &b, &b};";
    // With the NDK's note, the loader's rules are applied to it too.
    let level = r#"asm(".pushsection .note.android.ident, \"a\", %note; .balign 4; .long 8, 4, 1; .asciz \"Android\"; .long 24; .popsection");"#;
    fs_err::write(folder.path().join("b.c"), format!("{level}{pointers}")).unwrap();
    fs_err::write(folder.path().join("b.map"), "V1 { *; };").unwrap();
    let packed = "-Wl,-n,--pack-dyn-relocs=android,--version-script=b.map,-rpath,$ORIGIN";
    run("clang", &format!("--target=armv7a-linux-androideabi24 -fuse-ld=lld -shared -nostdlib {packed} b.c -o b.so"));
    let note = r#"{"code":{"arch":"riscv64","big_endian":false,"features":["i","zvl256b"],"abi":{},"setup":{},"provides":[]},"cpu":"a","exact":true}"#;
    let section = ".section .crosskiln.note, \"\", %note; .4byte 10, 2f - 1f, 1; .asciz \"crosskiln\"; .balign 4";
    fs_err::write(folder.path().join("note.s"), format!("{section}; 1: .ascii {note:?}; 2: .balign 4")).unwrap();
    run("clang", "--target=riscv64-unknown-elf -c note.s");
    run("ld.lld", "-n riscv.o note.o --defsym=other=2 -o noted");
    assert!(Program::read(&folder.path().join("noted")).unwrap().note.is_some());
    let originals = ["a.so", "b.so", "arm.o", "riscv.o", "aarch64.o", "all.a", "program", "noted"]
        .map(|name| fs_err::read(folder.path().join(name)).unwrap());

    let (path, mut refusals) = (folder.path().join("damaged"), 0);
    mutations::of_binaries(&originals, 2000, |bytes| {
        fs_err::write(&path, bytes).unwrap();

        let file = Mapped::open(&path).unwrap();
        let program = Program::read(&path).map(|program| program.looks_like_linux());
        let _ = (file.loaded_size("x"), file.format(), file.has_thread_locals());
        for object in file.objects("x").unwrap_or_default() {
            let _ = (object.uses_shadow_stack(), object.has_arm_state(), super::describe(&object));
        }
        if let Ok(file) = super::File::read(&store, &compiler, path.clone()) {
            let _ = super::against_each_other(&[file]);
        }
        let errors = [file.objects("x").err(), file.symbols("x").err(), file.loading("x").err(), program.err()];
        for error in errors.into_iter().flatten() {
            assert_eq!(error.exit_code(), 2);
            refusals += 1;
        }
    });
    assert!(refusals > 1000);
}
