//! Seeded mutation tests: no damage to an image or to its script may make a check panic.

use crate::base::{mutations, process};
use crate::clang::Compiler;
use crate::machine::inspect::{Mapped, Script};
use crate::store::Store;

const SCRIPT: &str = "MEMORY { rom (rx) : ORIGIN = 0x100, LENGTH = 1M  ram (rw) : ORIGIN = 0x800000, LENGTH = 1M }
SECTIONS { .text : { *(.text*) } >rom  source = .;  .data : { sdata = .; *(.data*) edata = .; } >ram AT>rom
  .tdata : { tls = .; *(.tdata*) } >ram AT>rom  .tbss : { *(.tbss*) } >ram  .bss : { sbss = .; *(.bss*) ebss = .; } >ram }";

const SOURCE: &str = "extern char source[], sdata[], edata[], tls[];
_Thread_local int one = 1, zero; long long wide = 2; int count; __attribute__((section(\".own\"))) int own = 3;
void _set_tls(void *block) {} void __aeabi_read_tp(void) {}
int _start(void) { for (char *to = sdata, *from = source; to < edata;) *to++ = *from++; _set_tls(tls); return one + zero; }";

#[test]
fn damaged_images_and_scripts_never_panic() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let compiler = Compiler::find(&Store::at(folder.path())).unwrap();
    fs_err::write(path("a.ld"), SCRIPT).unwrap();
    fs_err::write(path("a.c"), SOURCE).unwrap();
    let images = ["thumbv7m-none-eabi", "armv7a-none-eabi", "aarch64-none-elf", "riscv64-unknown-elf"].map(|triple| {
        let mut link = compiler.command();
        link.current_dir(folder.path()).arg(format!("--target={triple}"));
        process::stdout(link.args(["-nostdlib", "-fuse-ld=lld", "-Wl,-n", "-Ta.ld", "a.c"])).unwrap();
        fs_err::read(path("a.out")).unwrap()
    });

    let mut problems = 0;
    let mut check = |image: &[u8], script: &[u8]| {
        fs_err::write(path("image"), image).unwrap();
        fs_err::write(path("script"), script).unwrap();
        let script = Script::read(["script"], &[folder.path().to_owned()]);
        for object in Mapped::open(&path("image")).unwrap().objects("image").unwrap_or_default() {
            problems += super::check(&object, &script).map_or(0, |found| found.len());
            drop((super::judge(&object, &script), super::lacking_conversions(&object)));
        }
    };
    mutations::of_binaries(&images, 2000, |image| check(image, SCRIPT.as_bytes()));
    mutations::of_text_files(&[SCRIPT], 1000, |script| check(&images[0], script));
    assert!(problems > 1000);
}
