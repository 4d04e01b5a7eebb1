//! A link that exits with 0 has made an image that can work. Each refusal's hint is followed, and the result is run.

use crate::support::*;

const SCRIPT: &str = "ENTRY(reset)
MEMORY { FLASH (rx) : ORIGIN = %flash%, LENGTH = 512K  RAM (rwx) : ORIGIN = %ram%, LENGTH = 64K }
_estack = ORIGIN(RAM) + LENGTH(RAM);
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata* .srodata*) *(.eh_frame*) . = ALIGN(4); } >FLASH
  .ARM.exidx : { *(.ARM.exidx*) } >FLASH
  /* before data */
  .data : { _sdata = .; *(.data* .sdata*) /* in data */ . = ALIGN(4); _edata = .; } >RAM AT>FLASH
  _sidata = LOADADDR(.data);
  /* after data */
  .bss : { _sbss = .; *(.bss*) *(.sbss*) . = ALIGN(4); _ebss = .; } >RAM
  /* after bss */
}
";

const VARIABLES: &str = "volatile int seven = 7, zero;\nint check(void) { return seven * 6 + zero; }\n";
const USES_ERRNO: &str = "#include <errno.h>\n#include <stdlib.h>\nvolatile int zeros[4];\n\
    int check(void) { strtol(\"99999999999999999999\", 0, 10);\n\
    return errno == ERANGE && !(zeros[0] | zeros[1] | zeros[2] | zeros[3]) ? 42 : 1; }\n";
const USES_THREAD_LOCAL: &str = "_Thread_local volatile int six = 6, zero;\nvolatile int zeros[4];\n\
    int check(void) { zero++; return six * 7 * zero + (zeros[0] | zeros[1] | zeros[2] | zeros[3]); }\n";
const SET_UP: &str = "'-DSET_UP=_init_tls(__tls_base); _set_tls(__tls_base)'";

struct Firmware {
    project: Project,
    flags: &'static str,
}

impl Firmware {
    fn new(flags: &'static str, check: &str) -> Self {
        let (flash, ram) = match flags {
            AARCH64 => ("0x40200000", "0x41000000"),
            RV32 => ("0x80000000", "0x81000000"),
            _ => ("0", "0x20000000"),
        };
        let project = Project::new();
        project.write("board.ld", SCRIPT.replace("%flash%", flash).replace("%ram%", ram));
        project.write("firmware.c", include_str!("../programs/firmware.c")).write("check.c", check);
        Self { project, flags }
    }

    fn edit(&self, old: &str, new: &str) -> &Self {
        let script = self.project.text("board.ld");
        assert!(script.contains(old), "{old}");
        self.project.write("board.ld", script.replace(old, new));
        self
    }

    fn link(&self, more: &str) -> Outcome {
        self.project
            .kiln(&format!("cc {} -Os -nostartfiles -T board.ld firmware.c check.c {more} -o a.elf", self.flags))
    }

    #[track_caller]
    fn works(&self, more: &str) {
        self.link(more).ok().says("");
        self.project.kiln("run --timeout 60 a.elf").code(42);
        self.project.kiln(&format!("verify a.elf -- {}", self.flags)).ok();
    }

    /// What the hint says to add to the script.
    fn lines_for_thread_locals(&self) -> String {
        let uses = "_Thread_local int count;\nvoid _set_tls(void *);\nint counted(void *at) { _set_tls(at); return count++; }\n";
        self.project.write("uses.c", uses);
        script_lines(
            &self
                .is_refused("uses.c -Wl,--defsym=__arm32_tls_tcb_offset=8,--defsym=__arm64_tls_tcb_offset=16", "[...]"),
        )
    }

    /// Returns the message.
    #[track_caller]
    fn is_refused(&self, more: &str, message: &str) -> String {
        let outcome = self.link(more).code(1).says(&format!("error: `a.elf` {message}"));
        assert!(!self.project.path("a.elf").exists());
        outcome.stderr
    }
}

/// The lines of a hint that are for the script.
fn script_lines(message: &str) -> String {
    message.lines().filter(|line| line.starts_with("    ")).collect()
}

#[test]
fn firmware_without_thread_locals_gets_an_ordinary_errno() {
    for flags in [M4F, RV32] {
        let firmware = Firmware::new(flags, USES_ERRNO);
        for more in ["", "-Wl,--gc-sections", "-flto", "-s -Wl,-Map=a.map"] {
            firmware.link(more).ok().says("");
            firmware.project.kiln("run --timeout 60 a.elf").code(42);
        }
        // Placing them is not enough.
        firmware.edit("/* after data */", ".tbss : { *(.tbss*) } >RAM").works("");
    }
}

#[test]
fn thread_locals_need_a_place_and_a_pointer() {
    for flags in [M4F, RV32] {
        let firmware = Firmware::new(flags, USES_THREAD_LOCAL);
        let unplaced = "has thread-locals that its linker script does not place\n  the script has no `.tdata`, which holds [..]`six`[...]";
        firmware.edit("/* after data */", &script_lines(&firmware.is_refused("", unplaced)));
        firmware.is_refused("", "has thread-locals that nothing sets up\n[...]");
    }
    for flags in [M4F, M0, RV32, AARCH64] {
        let firmware = Firmware::new(flags, USES_ERRNO);
        firmware.edit("/* after data */", &firmware.lines_for_thread_locals());
        for more in ["", "-Wl,--gc-sections", "-flto"] {
            firmware.works(&format!("{SET_UP} {more}"));
        }
        firmware.project.write("check.c", USES_THREAD_LOCAL);
        firmware.works(SET_UP);
    }
}

#[test]
fn thread_locals_may_not_lie_on_other_variables_unless_they_are_only_a_template() {
    for flags in [M4F, RV32, AARCH64] {
        let firmware = Firmware::new(flags, USES_ERRNO);
        let lines = firmware.lines_for_thread_locals();
        let room = ".tbss_space (NOLOAD) : { . = ADDR(.tbss) + SIZEOF(.tbss); } >RAM";
        firmware.edit("/* after data */", &lines.replace(room, "")).edit(".bss :", ".bss ADDR(.tbss) :");
        firmware.is_refused(
            SET_UP,
            &format!("has thread-locals on top of other variables\n  [..]`zeros`[..]\nhint: put `{room}` [..]\n"),
        );
        firmware.works("'-DSET_UP=static long room[32]; _init_tls(room + 16); _set_tls(room + 16)'");
    }
}

#[test]
fn firmware_may_set_the_thread_pointer_itself() {
    let own_getter = format!(
        "{USES_ERRNO}static int block[8];\n\
        __attribute__((naked)) void __aeabi_read_tp(void) {{ __asm__(\"ldr r0, =%c0; bx lr\" : : \"i\"(block)); }}\n"
    );
    for (flags, check, set_up) in [
        (M4F, own_getter.as_str(), ""),
        (RV32, USES_ERRNO, "'-DSET_UP=__asm__(\"la tp, __tls_base\")'"),
        (AARCH64, USES_ERRNO, "'-DSET_UP=__asm__(\"msr tpidr_el0, %0\" : : \"r\"(__tls_base - 16))'"),
    ] {
        let firmware = Firmware::new(flags, check);
        firmware.edit("/* after data */", &firmware.lines_for_thread_locals()).works(set_up);
    }
}

#[test]
fn code_without_pic_reads_thread_locals_without_a_got() {
    let project = Project::new();
    project.write("a.c", "extern _Thread_local int count;\nint f(void) { return count; }\n");
    for flags in [M4F, RV32, AARCH64] {
        project.kiln(&format!("cc {flags} -c a.c")).ok();
        let relocations = project.llvm("llvm-readelf", "-r a.o").ok().stdout;
        assert!(
            relocations.contains("_LE") || relocations.contains("_TLSLE_") || relocations.contains("_TPREL_HI20"),
            "{relocations}"
        );
    }
    project.kiln(&format!("c++ {M4F} runtime.cpp -Wl,-Map=a.map -o a.elf")).ok();
    assert!(!project.text("a.map").contains("<internal>:(.got)"));
}

#[test]
fn an_orphan_with_initial_values_must_be_copied() {
    let custom = "__attribute__((section(\".settings\"))) volatile int answer = 42;\nvolatile int one = 1;\n\
                  int check(void) { return answer * one; }\n";
    for flags in [M4F, RV32, AARCH64] {
        let firmware = Firmware::new(flags, custom);
        firmware
            .is_refused("", "[..]`.settings`[...]hint: add `*(.settings .settings.*)` to the script's `.data`[..]\n");
        // Placing it is not enough.
        firmware.edit("/* after data */", ".settings : { *(.settings) } >RAM AT>FLASH");
        firmware.is_refused(
            "",
            "has `.settings` in RAM where start-up code does not copy it\n  the copy ends at `_edata`[...]",
        );
        firmware.edit("/* in data */", "*(.settings .settings.*)").works("");
    }
}

#[test]
fn absolute_symbols_mark_the_ends_of_a_copy_too() {
    let custom = "__attribute__((section(\".settings\"))) volatile int answer = 42;\nvolatile int one = 1, zero;\n\
                  int check(void) { return answer * one + zero; }\n";
    let firmware = Firmware::new(M4F, custom);
    firmware
        .edit("/* after data */", ".settings : { *(.settings) } >RAM AT>FLASH")
        .edit("= .;", "= ABSOLUTE(.);")
        .is_refused("", "has `.settings` in RAM where start-up code does not copy it\n[...]");
    firmware.edit("/* in data */", "*(.settings)").works("");
}

#[test]
fn variables_in_a_second_ram_need_a_copy_of_their_own() {
    let firmware = Firmware::new(
        M4F,
        "__attribute__((section(\".fast\"))) volatile int answer = 42;\nvolatile int one = 1;\n\
                                       int check(void) { return answer * one; }\n",
    );
    firmware.edit("RAM (rwx)", "FAST (rw) : ORIGIN = 0x20100000, LENGTH = 1K  RAM (rwx)");
    firmware
        .edit("/* after bss */", ".fast : { to = .; *(.fast) to_end = .; } >FAST AT>FLASH  from = LOADADDR(.fast);");
    firmware.is_refused("", "has `.fast` in RAM where start-up code does not copy it\n[...]`LOADADDR(.fast)`[..]\n");
    firmware.works("'-DSET_UP=extern char to[], from[]; __builtin_memcpy(to, from, 4)'");
}

#[test]
fn a_got_must_be_where_the_program_finds_it_filled() {
    let firmware = Firmware::new(M4F, "extern volatile int answer;\nint check(void) { return answer; }\n");
    firmware.project.write("answer.c", "volatile int answer = 42;\n");
    let hint = "hint: [..]`.got : { *(.got .got.*) } >FLASH`[..]\n";
    firmware.works("-fPIC answer.c");
    firmware
        .edit("/* in data */", "*(.got .got.*)")
        .is_refused("-fPIC answer.c", &format!("has its GOT in RAM[...]{hint}"));
    firmware.edit("/* before data */", ".got : { *(.got .got.*) } >FLASH").works("-fPIC answer.c");
}

#[test]
fn an_orphan_that_starts_as_zero_must_be_zeroed() {
    let firmware =
        Firmware::new(RV32, &format!("__attribute__((section(\".sbss.count\"))) volatile int count;\n{VARIABLES}"));
    firmware.edit("*(.sbss*)", "").works("");
    firmware.project.llvm("llvm-readelf", "-S a.elf").stdout("[...] .bss [..] 000008 [...]");
    // With these options, orphans stay where lld puts them.
    firmware.is_refused(
        "-Wl,--orphan-handling=warn,-w",
        "has the variables of `.sbss.count` where start-up code does not zero them\n[...]",
    );
}

#[test]
fn nothing_may_be_loaded_at_a_ram_address() {
    for flags in [M4F, RV32] {
        let firmware = Firmware::new(flags, VARIABLES);
        firmware.edit("/* after bss */", ".reserve : { . = ALIGN(8); . = . + 0x600; } >RAM");
        firmware.works("");
        firmware.project.llvm("llvm-objcopy", "-O binary a.elf a.bin").ok();
        assert!(firmware.project.read("a.bin").len() < 4096);
        firmware.link("-s").ok().says("");
        firmware.project.llvm("llvm-nm", "a.elf").stdout("");

        firmware.edit(">RAM AT>FLASH", ">RAM");
        // Stripping does not hide it.
        for more in ["", "-s", "-Wl,--strip-all", "-Xlinker -s"] {
            firmware.is_refused(more, "loads `.data` at a RAM address\n[...]`AT>`[...]`(rwx)`\n");
        }
        firmware.edit("FLASH (rx)", "FLASH (rwx)").link("").ok();
        firmware.project.kiln("run --timeout 60 a.elf").code(42);
        firmware.project.kiln(&format!("verify a.elf -- {flags} -T board.ld")).ok();
    }
}

#[test]
fn variables_that_gcc_leaves_uninitialised_take_no_flash() {
    let firmware = Firmware::new(M4F, &format!("__attribute__((section(\".noinit\"))) char kept[8192];\n{VARIABLES}"));
    for script in ["", ".noinit : { *(.noinit*) } >RAM"] {
        firmware.edit("/* after bss */", &format!("{script} /* after bss */")).works("");
        firmware.project.llvm("llvm-objcopy", "-O binary a.elf a.bin").ok();
        assert!(firmware.project.read("a.bin").len() < 4096);
    }
}

#[test]
fn zeros_that_start_up_code_copies_are_in_flash() {
    let firmware = Firmware::new(M4F, "volatile int zeros[64];\nint check(void) { return 42 + zeros[63]; }\n");
    firmware.project.write("empty.s", ".data\n");
    firmware.edit("/* in data */", "*(.bss*)").works("empty.s");
    firmware.project.llvm("llvm-readelf", "-S a.elf").stdout("[...] .data [..] PROGBITS [...]");
}

#[test]
fn variables_may_be_loaded_to_ram_if_nothing_is_meant_to_copy_them() {
    let firmware = Firmware::new(M4F, VARIABLES);
    firmware.edit(">RAM AT>FLASH", ">RAM").edit("_sidata = LOADADDR(.data);", "");
    firmware.edit("/* before data */", "_sidata = .;").is_refused("", "loads `.data` at a RAM address\n[...]");
    firmware.link("-DSOURCE=_sdata").ok().says("");
    firmware.project.kiln("run --timeout 60 a.elf").code(42);
}

#[test]
fn orphans_keep_their_values_in_a_section_that_had_no_inputs() {
    let firmware = Firmware::new(M4F, VARIABLES);
    firmware.edit("*(.data* .sdata*)", "*(.data) . += 4;").edit("*(.bss*)", "*(.bss)").works("-fdata-sections");
    firmware.edit("_sidata = LOADADDR(.data);", "").edit("/* before data */", "_sidata = .;").works("-fdata-sections");
}

#[test]
fn a_section_that_names_no_inputs_keeps_those_of_its_name() {
    let table = "__attribute__((section(\".table\"))) const int table = 42;\nconst int *volatile used = &table;\n\
                 int check(void) { return *used; }\n";
    Firmware::new(M4F, table).edit("/* before data */", ".table : { . = ALIGN(4); } >FLASH").works("");
}

#[test]
fn constants_far_from_the_code_are_no_fault() {
    let firmware = Firmware::new(
        M4F,
        &format!("__attribute__((section(\".options\"), used)) const int options = 1;\n{VARIABLES}"),
    );
    firmware.edit("RAM (rwx)", "OPTIONS (rw) : ORIGIN = 0x1fffc000, LENGTH = 16  RAM (rwx)");
    firmware.edit("/* after bss */", ".options : { KEEP(*(.options)) } >OPTIONS").link("").ok().says("");
    firmware.project.kiln("verify a.elf").ok();
}

#[test]
fn variables_must_be_loaded_where_start_up_code_copies_from() {
    let wide = "_Alignas(16) volatile int answer = 42;\nint check(void) { return answer; }\n";
    for flags in [M4F, M0, RV32, AARCH64] {
        let firmware = Firmware::new(flags, wide);
        firmware.edit("/* before data */", ".tail : { . = ALIGN(16); LONG(0) } >FLASH\n_etext = .;");
        firmware.works("");
        firmware.edit("_sidata = LOADADDR(.data);", "").works("-DSOURCE=_etext");
        firmware.edit(".data :", ".data : ALIGN(16)");
        let message = "does not have the initial values of `.data` where its script says\n  \
                       they are loaded at 0x[..]0, and `_etext` is 0x[..]4\nhint: write `_etext = LOADADDR(.data);` [..]\n";
        firmware.is_refused("-DSOURCE=_etext", message);
        firmware.is_refused("-DSOURCE=_etext -s", message);
        firmware.edit("_etext = .;", "_etext = LOADADDR(.data);").works("-DSOURCE=_etext");
    }
}

#[test]
fn an_orphan_may_not_come_between_the_code_and_the_initial_values() {
    let firmware = Firmware::new(M4F, VARIABLES);
    firmware
        .edit(". = ALIGN(4); } >FLASH", ". = ALIGN(4); _etext = .; } >FLASH")
        .edit(".ARM.exidx : { *(.ARM.exidx*) } >FLASH", "");
    firmware.works("-DSOURCE=_etext");
    // Clang's strings have a section that GCC's lack without optimisation.
    firmware.edit("*(.rodata* .srodata*)", "*(.rodata)");
    firmware.project.write("text.c", "const char *text(void) { return \"text\"; }\n");
    firmware.works("-DSOURCE=_etext text.c");
    firmware.project.write("table.c", "__attribute__((section(\".table\"))) const int table = 1;\n");
    let message = "does not have the initial values of `.data` [...]`_etext = LOADADDR(.data);`[..]\n";
    firmware.is_refused("-DSOURCE=_etext table.c", message);
    firmware.works("table.c");
}

#[test]
fn an_orphan_may_not_come_before_the_vectors() {
    let firmware = Firmware::new(M4F, VARIABLES);
    firmware.is_refused("-fuse-ld=bfd -Wl,--build-id", "starts with `.note.gnu.build-id`, and not with `.text`\n[...]");
    firmware
        .edit("/* before data */", ".note.gnu.build-id : { *(.note .note.*) } >FLASH")
        .works("-fuse-ld=bfd -Wl,--build-id");
}

#[test]
fn newlib_nano_converts_floats_if_a_format_has_one() {
    let check = |format: &str| {
        format!(
            "#include <stdio.h>\n#include <string.h>\nstatic char heap[8192];\n\
             void *_sbrk(int more) {{ static int used; return heap + (used += more) - more; }}\n\
             int check(void) {{ char text[16]; snprintf(text, 16, {format}); return strcmp(text, \"2.50\") ? 1 : 42; }}\n"
        )
    };
    let nano = "--kiln-libc=newlib-nano -lnosys -Wl,--gc-sections '-DSET_UP=*(volatile int *)0xe000ed88 |= 15 << 20'";
    for (format, has_floats) in [("\"%.2f\", 2.5", true), ("\"%d.%d\", 2, 50", false)] {
        let firmware = Firmware::new(M4F, &check(format));
        firmware.works(nano);
        assert_eq!(firmware.project.llvm("llvm-nm", "a.elf").stdout.contains("W _printf_float"), has_floats);
    }
}

#[test]
fn a_program_of_the_manifest_is_checked_too() {
    let firmware = Firmware::new(M4F, VARIABLES);
    let program = "[[program]]\nname = 'boot'\nsources = ['firmware.c', 'check.c']\nlinker_script = 'board.ld'\nlink_flags = '-nostartfiles'\n";
    firmware.project.write("crosskiln.toml", format!("{}cxx = false\n{program}", variant("m4f", M4F)));
    firmware.edit("/* after bss */", ".reserve : { . = . + 0x600; } >RAM");
    firmware.project.kiln("build").code(1).says("error: `bin/boot` loads `.reserve` at a RAM address\n[...]");
    firmware.edit(".reserve :", ".reserve (NOLOAD) :").project.kiln("build").ok();
}

#[test]
fn verify_and_a_link_with_the_users_sysroot_make_the_same_checks() {
    let firmware = Firmware::new(M4F, USES_ERRNO);
    let sysroot = format!("--sysroot={}", firmware.project.library_folder(M4F).parent().unwrap().display());
    firmware.is_refused(&sysroot, "has thread-locals that its linker script does not place\n[...]");

    let plain = format!(
        "{M4F} {sysroot} -ftls-model=local-exec -fuse-ld=lld --rtlib=compiler-rt --unwindlib=none -nostartfiles"
    );
    firmware.project.llvm("clang", &format!("{plain} -T board.ld firmware.c check.c -o a.elf")).ok();
    for flags in ["", &format!("-- {M4F}")] {
        firmware
            .project
            .kiln(&format!("verify a.elf {flags}"))
            .code(1)
            .stderr("error: `a.elf` has thread-locals that nothing sets up\n[...]");
    }
}

#[test]
fn constructors_and_exit_handlers_run_with_a_script_that_knows_only_the_usual_arrays() {
    let check = "#include <stdlib.h>\nvoid __libc_init_array(void), __libc_fini_array(void);\n\
        static volatile int steps;\n\
        static void early(void) { steps = 1; }\n\
        __attribute__((section(\".preinit_array\"), used)) static void (*first)(void) = early;\n\
        static void handler(void) { steps *= 5; }\n\
        __attribute__((constructor)) static void construct(void) { steps += 7; atexit(handler); }\n\
        __attribute__((destructor)) static void destruct(void) { steps += 2; }\n\
        int check(void) { __libc_init_array(); __libc_fini_array(); return steps; }\n";
    let array = |name: &str| {
        format!(
            ".{name}_array : {{ __{name}_array_start = .; KEEP(*(.{name}_array)) __{name}_array_end = .; }} >FLASH\n"
        )
    };
    for flags in [M4F, RV32, AARCH64] {
        let firmware = Firmware::new(flags, check);
        let got = ".got : { *(.got) } >FLASH\n".to_owned();
        firmware.edit("/* before data */", &(got + &["preinit", "init", "fini"].map(array).concat()));
        for more in ["", "-Wl,--gc-sections", "-flto"] {
            firmware.works(more);
        }
    }
}
