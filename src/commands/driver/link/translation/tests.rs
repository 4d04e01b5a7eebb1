use super::*;

fn script(text: &str) -> Script {
    let file = File {
        path: "a.ld".into(),
        text: text.into(),
        has_byte_order_mark: false,
        is_named: true,
        includes: Vec::new(),
    };
    Script::of(vec![file])
}

fn spelt(text: &str) -> String {
    spelling::translate(&script(text), true, &HashSet::new()).files.remove(0).text
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

#[test]
fn a_script_that_both_linkers_read_alike_stays_as_it_is() {
    let text = "MEMORY { rom (rx) : ORIGIN = 0, LENGTH = 4K }\ntop = ORIGIN(rom) + 0x10;\n\
        SECTIONS { .text : { KEEP(*(.a)) *build/*.o(.text .text.*) . = ALIGN(4); LONG(0) } >rom =0 }";
    assert_eq!(spelt(text), text);
}

#[test]
fn gnu_lds_spellings_become_llds() {
    for (gnu, lld) in [
        ("a = 010+0x10K-11b; b = NEXT(8), c = 10K+bad;", "a = 0x8+0x4000-0x3; b = ALIGN(8); c = 10K+bad;"),
        (
            "a = 1+LENGTH(b); MEMORY { b (rxi) : o = 0, l = LENGTH(c), c : o = 0, l = 2K/*x*/ }",
            "a = 1+((2K)); MEMORY { b (rx) : o = 0, l = (2K) c : o = 0, l = 2K/*x*/ }",
        ),
        ("STARTUP(a.o) EXTERN(a, b) FORCE_COMMON_ALLOCATION", "INPUT(a.o) EXTERN(a b)"),
        (
            "SECTIONS { ENTRY(a) .a (READONLY) : { LONG(1) } =0xff }",
            "ENTRY(a) SECTIONS { .a : { LONG(1) } =0xffffffff }",
        ),
        (
            "SECTIONS { .a : { *(EXCLUDE_FILE(*libgcc.a: *libx.a) .a .b) } }",
            "SECTIONS { .a : { *(EXCLUDE_FILE(*libclang_rt.builtins.a:* *libx.a:*) .a .b) } }",
        ),
        (
            "SECTIONS { .a : { KEEP(*a.o) } AT>r }",
            "SECTIONS { .a : { KEEP(INPUT_SECTION_FLAGS(SHF_ALLOC) *a.o(*)) } >r AT>r }",
        ),
    ] {
        assert_eq!(without_spaces(&spelt(gnu)), without_spaces(lld));
    }
}

#[test]
fn a_damaged_script_keeps_its_lines() {
    let text = "a = ORIGIN(r) + 010;\nMEMORY { r (rwi) :\nORIGIN = ORIGIN(s), LENGTH = 1K\n s : o = ORIGIN(r), l = 1 }\n\
        SECTIONS {\nENTRY(\nb) .a 4\n(READONLY\n(TYPE = 1)) : ALIGN_WITH_INPUT { KEEP(*libé.a:) . =\n4; FILL(0x1) } AT>r\n\
        OVERLAY : { .b { a.o } } >r /DISCARD/ : { *(*) } }";
    crate::base::mutations::of_text(&[text], 1500, |text| {
        let original = script(text);
        // A string that a damaged script leaves open may be moved with its line ends.
        if original.words.iter().all(|word| !word.contains('\n')) {
            for translated in
                [spelling::translate(&original, true, &HashSet::new()), addresses::without_limits(&original)]
            {
                assert_eq!(translated.files[0].text.matches('\n').count(), text.matches('\n').count());
            }
        }
    });
}
