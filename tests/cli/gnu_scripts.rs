//! Scripts for GNU ld give GNU ld's image.

use std::collections::BTreeMap;

use object::{Object, ObjectSegment, ObjectSymbol};

use crate::support::*;

macro_rules! scripts {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../programs/gnu_scripts/", $name, ".ld")))),*] };
}

const SCRIPTS: [(&str, &str); 5] =
    scripts!["generated", "copied_from_symbol", "copy_sections", "one_copy", "no_memory"];

struct Board {
    flags: &'static str,
    /// What the names of GNU's tools start with, and the linker's options.
    binutils: (&'static str, &'static str),
    flash: &'static str,
    ram: &'static str,
}

const ARM: Board = Board { flags: M4F, binutils: ("arm-none-eabi", ""), flash: "0", ram: "0x20000000" };
const RISCV: Board =
    Board { flags: RV32, binutils: ("riscv64-unknown-elf", "-melf32lriscv"), flash: "0x80000000", ram: "0x81000000" };

/// What a script decides.
#[derive(Debug, PartialEq)]
struct Layout {
    /// Each section that is loaded: its name, size, address and load address.
    loaded: Vec<[String; 4]>,
    symbols: BTreeMap<String, u64>,
    flat_size: usize,
}

impl Board {
    /// With `firmware.o` and `check.o`, which leave a linker no choice in the size of their code.
    fn project(&self) -> Project {
        let project = Project::new();
        project.write("firmware.c", include_str!("../programs/firmware.c"));
        project.write("check.c", include_str!("../programs/gnu_scripts/check.c")).write("libgcc.a", "!<arch>\n");
        let exact = if self.flags == RV32 { "-mno-relax -fno-asynchronous-unwind-tables" } else { "" };
        project.kiln(&format!("cc {} -Os {exact} -c firmware.c check.c", self.flags)).ok();
        for object in ["firmware.o", "check.o"] {
            // This GNU ld does not know all the extensions that clang lists.
            project
                .llvm("llvm-objcopy", &format!("-R .ARM.exidx* -R .rel.ARM.exidx* -R .riscv.attributes {object}"))
                .ok();
        }
        project
    }

    fn script(&self, text: &str) -> String {
        text.replace("%flash%", self.flash).replace("%ram%", self.ram)
    }

    fn link(&self, project: &Project, more: &str) -> Outcome {
        project.kiln(&format!("cc {} -nostdlib firmware.o check.o -o ours.elf {more}", self.flags))
    }

    fn layout(&self, project: &Project, image: &str) -> Layout {
        let tool = |name: &str, args: &str| project.exec(format!("{}-{name}", self.binutils.0), args).ok().stdout;
        let headers = tool("objdump", &format!("-hw {image}"));
        let rows =
            headers.lines().filter(|line| line.contains("LOAD")).map(|line| Vec::from_iter(line.split_whitespace()));
        let mut loaded = Vec::from_iter(rows.map(|row| [1, 2, 3, 4].map(|column| row[column].to_owned())));
        loaded.retain(|[_, size, ..]| size != "00000000");
        loaded.sort();
        let bytes = project.read(image);
        let file = object::File::parse(&*bytes).unwrap();
        let symbols = file.symbols().filter(ObjectSymbol::is_global);
        let symbols = symbols.map(|symbol| (symbol.name().unwrap().to_owned(), symbol.address())).collect();
        tool("objcopy", &format!("-O binary {image} flat.bin"));
        Layout { loaded, symbols, flat_size: project.read("flat.bin").len() }
    }

    /// GNU ld gives the image no note of its target.
    fn boots(&self, project: &Project, image: &str) {
        let machine = if self.flags == M4F { "mps2-an386" } else { "virt" };
        project.kiln(&format!("run --timeout 60 --machine {machine} {image}")).code(42);
    }
}

#[test]
fn both_linkers_make_the_same_image_and_it_boots() {
    for board in [ARM, RISCV] {
        let project = board.project();
        for (name, text) in SCRIPTS {
            println!("{name} for {}", board.flags);
            project.write("board.ld", board.script(text));
            let (prefix, options) = board.binutils;
            project
                .exec(format!("{prefix}-ld.bfd"), &format!("{options} -T board.ld firmware.o check.o -o gnu.elf"))
                .ok();
            board.link(&project, "-T board.ld").ok().says("");
            assert_eq!(board.layout(&project, "ours.elf"), board.layout(&project, "gnu.elf"));
            ["ours.elf", "gnu.elf"].iter().for_each(|image| board.boots(&project, image));
            assert_eq!(project.text("board.ld"), board.script(text));
        }
    }
}

#[test]
fn without_an_entry_the_program_starts_with_its_code() {
    let project = RISCV.project();
    project.write("board.ld", RISCV.script(SCRIPTS[1].1).replace("ENTRY(reset)", ""));
    RISCV.link(&project, "-T board.ld -Wl,--fatal-warnings").ok().says("");
    assert_eq!(object::File::parse(&*project.read("ours.elf")).unwrap().entry(), 0x8000_0000);
}

#[test]
fn a_stack_counts_as_variables() {
    let project = ARM.project();
    ARM.link(project.write("board.ld", ARM.script(SCRIPTS[3].1)), "-T board.ld").ok();
    project.llvm("llvm-readelf", "-S ours.elf").stdout("[...] .first_stack [..] 000100 00  WA [...]");
}

#[test]
fn every_kind_of_output_is_of_the_same_image() {
    let project = ARM.project();
    project.write("board.ld", ARM.script(SCRIPTS[1].1));
    ARM.link(&project, "-T board.ld").ok();
    project.llvm("llvm-objcopy", "-O binary ours.elf usual.bin").ok();
    for more in ["-s", "-Wl,-Map=a.map,--cref", "-Wl,--cref", "-Wl,-M", "-Wl,-Map=/dev/null", "-Wl,--fatal-warnings"] {
        let stdout = ARM.link(&project, &format!("-T board.ld {more}")).ok().says("").stdout;
        assert_eq!(stdout.matches("Cross Reference Table").count(), usize::from(more == "-Wl,--cref"));
        project.llvm("llvm-objcopy", "-O binary ours.elf other.bin").ok();
        assert!(project.read("other.bin") == project.read("usual.bin"), "{more}");
    }
    ARM.link(&project, "-T board.ld -Wl,--oformat=binary").ok().says("");
    assert!(project.read("ours.elf") == project.read("usual.bin"));
    ARM.link(project.write("flat.ld", "OUTPUT_FORMAT(binary)"), "-T board.ld -T flat.ld").ok().says("");
    assert!(project.read("ours.elf") == project.read("usual.bin"));
    let project = project.env("CROSSKILN_LLVM", LLVM_19);
    ARM.link(&project, "-T board.ld").ok().says("");
    project.llvm("llvm-objcopy", "-O binary ours.elf other.bin").ok();
    assert!(project.read("other.bin") == project.read("usual.bin"));
}

#[test]
fn messages_and_dependencies_name_the_users_files() {
    let project = ARM.project();
    let text = ARM.script(SCRIPTS[2].1);
    let (memory, sections) = text.split_at(text.find("SECTIONS").unwrap());
    let main = "my [1]=scripts/bôard.ld";
    project.write(main, format!("\u{feff}{memory}INCLUDE sections.ld\n").replace('\n', "\r\n"));
    project.write("common/sections.ld", sections);
    let more = format!("-Lcommon '-Wl,-T,{main},--dependency-file=ours.d'");
    ARM.link(&project, &more).ok().says("");
    ARM.boots(&project, "ours.elf");
    let named = shlex::split(project.text("ours.d").replace("\\\n", "").lines().next().unwrap()).unwrap();
    assert_eq!(named[0], "ours.elf:");
    assert!([main, "common/sections.ld"].iter().all(|file| named.contains(&file.to_string())), "{named:?}");
    assert!(named[1..].iter().all(|file| project.path(file).is_file()), "{named:?}");

    project.write("common/sections.ld", sections.replace("_sifast = _sidata", "_sifast = missing"));
    ARM.link(&project, &more).code(1).says("ld.lld: error: common/sections.ld:10: symbol not found: missing\n[...]");
}

#[test]
fn flash_overflows_by_what_is_loaded_there() {
    let project = ARM.project();
    let text = ARM.script(SCRIPTS[0].1);
    ARM.link(project.write("board.ld", &text), "-T board.ld").ok();
    let size = ARM.layout(&project, "ours.elf").flat_size;
    project.write("board.ld", text.replace("256K", &size.to_string()));
    ARM.link(&project, "-T board.ld -Wl,--print-memory-usage").ok().stdout("[...]FLASH: [..] 100.00%\n");
    project.write("board.ld", text.replace("256K", &(size - 1).to_string()));
    ARM.link(&project, "-T board.ld").code(1).says("[..]will not fit in region 'FLASH': overflowed by [...]");
}

#[test]
fn a_pattern_for_gccs_library_takes_ours() {
    let project = ARM.project();
    project.write("divide.c", "long long divide(long long a, long long b) { return a / b; }\n");
    let text = ARM.script(SCRIPTS[0].1).replace("*(.text .text.* .slow)", "*(EXCLUDE_FILE(*libgcc.a) .text*) *(.slow)");
    project.write("board.ld", text.replace("*(.fast)", "*(.fast) *libgcc.a:(.text*)"));
    project.kiln(&format!("cc {M4F} -nostartfiles -T board.ld firmware.o check.o divide.c -o ours.elf")).ok().says("");
    project.llvm("llvm-nm", "ours.elf").stdout("[...]\n2000[..] __aeabi_ldivmod\n[...]");
}

#[test]
fn exceptions_are_caught_wherever_the_script_keeps_the_frames() {
    let project = Project::new();
    project.write("firmware.c", include_str!("../programs/firmware.c")).kiln(&format!("cc {RV32} -c firmware.c")).ok();
    project.write("check.cpp", "extern \"C\" int check() { try { throw 42; } catch (int n) { return n; } }\n");
    let text = RISCV.script(SCRIPTS[0].1).replace("least_heap = 0x200", "least_heap = 0x2000");
    for (old, new) in [
        ("_sidata =", ".eh_frame : { KEEP(*(.eh_frame)) } >FLASH _sidata ="),
        (".table)", ".table) BYTE(1) KEEP(*(.eh_frame*))"),
        ("", ""),
    ] {
        project.write("board.ld", text.replacen(old, new, 1));
        project
            .kiln(&format!(
                "c++ {RV32} -nostartfiles -T board.ld firmware.o check.cpp -lsemihost -Wl,--gc-sections -o a.elf"
            ))
            .ok();
        RISCV.boots(&project, "a.elf");
    }
}

#[test]
fn a_memory_map_for_the_c_librarys_script_is_read_as_gnu_ld_reads_it() {
    let project = Project::new();
    let map = "\u{feff}__flash = 0, __flash_size = 0x200K;\r\n__ram = 04000000000, __ram_size = 64K, __stack_size = 4K;\r\nINCLUDE picolibc.ld\r\n";
    project.write("board.ld", map).write("a.c", RETURNS_42);
    project.build_and_run(&format!("cc {M4F} -nostartfiles -lcrt0-semihost -lsemihost -T board.ld a.c")).code(42);
}

#[test]
fn arms_unwind_index_may_lie_among_the_code() {
    let project = Project::new();
    project.write("firmware.c", include_str!("../programs/firmware.c"));
    project.kiln(&format!("cc {M4F} -c firmware.c '-DSET_UP=*(volatile int *)0xe000ed88 |= 15 << 20'")).ok();
    project.write("check.cpp", "extern \"C\" int check() { try { throw 42; } catch (int n) { return n; } }\n");
    let text = "MEMORY { rom (rx) : ORIGIN = 0, LENGTH = 256K  ram (rw) : ORIGIN = 0x20000000, LENGTH = 64K }
        ENTRY(reset) _estack = ORIGIN(ram) + LENGTH(ram);
        SECTIONS {
          .text : { KEEP(*(.vectors)) *(.text* .ARM.extab*) . = ALIGN(4);
                    __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; *(.rodata*) . = ALIGN(8); } >rom
          _sidata = ADDR(.text) + SIZEOF(.text);
          .data : AT(_sidata) { _sdata = .; *(.data*) _edata = .; } >ram
          .bss : { _sbss = .; *(.bss*) _ebss = .; end = .; } >ram
        }";
    project.write("board.ld", text);
    project
        .kiln(&format!(
            "c++ {M4F} -nostartfiles -T board.ld firmware.o check.cpp -lsemihost -Wl,--gc-sections -o a.elf"
        ))
        .ok()
        .says("");
    ARM.boots(&project, "a.elf");
}

#[test]
fn the_tables_of_position_independent_firmware_follow_its_code() {
    let project = Project::new();
    project.write("board.ld", "SECTIONS { . = 0; .text : { *(.text) } }");
    project.write("a.s", ".globl _start\n_start: j _start\n.data\n.word _start\n");
    project.kiln(&format!("cc {RV32} -nostdlib -Wl,-pie,--no-dynamic-linker -T board.ld a.s -o a.elf")).ok().says("");
    project.llvm("llvm-nm", "a.elf").stdout("[...]00000000 T _start\n");
    project.llvm("llvm-readelf", "-r a.elf").stdout("[...]R_RISCV_RELATIVE[...]");
}

#[test]
fn no_segment_spans_a_gap() {
    let project = ARM.project();
    let text = ARM.script(SCRIPTS[4].1);
    for (old, new) in [
        ("_sidata = .;", "_sidata = .; .table 0x1fffc000 : { *(.table) }"),
        (". = 0;", ". = 0x20000; .table : { *(.table) } . = 0;"),
    ] {
        ARM.link(project.write("board.ld", text.replace(old, new)), "-T board.ld").ok().says("");
        assert!(project.read("ours.elf").len() < 1 << 20);
        let bytes = project.read("ours.elf");
        assert!(object::File::parse(&*bytes).unwrap().segments().all(|segment| segment.file_range().1 < 4096));
    }
}

#[test]
fn nothing_is_loaded_where_a_boot_loader_lies() {
    let project = ARM.project();
    for start in ["0x08004000", "0x08000200"] {
        project.write("board.ld", Board { flash: start, ..ARM }.script(SCRIPTS[0].1));
        ARM.link(&project, "-T board.ld").ok().says("");
        let bytes = project.read("ours.elf");
        let file = object::File::parse(&*bytes).unwrap();
        let in_flash = file.segments().map(|segment| segment.address()).filter(|address| *address < 0x2000_0000);
        assert_eq!(Vec::from_iter(in_flash.map(|address| format!("{address:#010x}"))), [start]);
    }
}
