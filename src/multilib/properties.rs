//! Seeded property tests of the compatibility rule, with targets from the real clang.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::Config;

use super::check::Trial;
use super::{Clang, Selection};
use crate::base::words;
use crate::clang::Compiler;
use crate::machine::{Code, Level};
use crate::manifest::{Manifest, Variant};
use crate::store::Store;

static STORE: LazyLock<Store> = LazyLock::new(|| {
    let build_folder = std::env::current_exe().unwrap().ancestors().nth(3).unwrap().to_owned();
    Store::at(&build_folder.join("tmp/store"))
});
static COMPILER: LazyLock<Compiler> = LazyLock::new(|| Compiler::find(&STORE).unwrap());

fn clang() -> Clang<'static> {
    Clang { store: &STORE, compiler: &COMPILER, jobs: 2 }
}

/// A triple, its CPUs, and its further flags. They are few and alike, so that many pairs fit.
const FAMILIES: [(&str, &str, &[&str]); 4] = [
    (
        "--target=arm-none-eabi",
        "-mcpu=cortex-m0 -mcpu=cortex-m3 -mcpu=cortex-m4 -mcpu=cortex-m7 -mcpu=cortex-m33 -mcpu=cortex-m55",
        &["-mfloat-abi=softfp", "-mno-unaligned-access", "-mbranch-protection=standard"],
    ),
    (
        "--target=arm-none-eabi -mfloat-abi=softfp",
        "-mcpu=arm7tdmi -mcpu=arm1176jzf-s -mcpu=cortex-r5 -mcpu=cortex-r52 -mcpu=cortex-a9 -mcpu=cortex-a53",
        &["-mthumb", "-mno-unaligned-access", "-mfpu=vfpv3-d16"],
    ),
    (
        "--target=aarch64-none-elf",
        "-march=armv8-a -march=armv8.3-a -mcpu=cortex-a76 -mcpu=neoverse-v2 -march=armv8-r",
        &["-mstrict-align", "-mbranch-protection=bti", "-mbranch-protection=pac-ret+b-key"],
    ),
    (
        "--target=riscv32-unknown-elf -mabi=ilp32",
        "-march=rv32i -march=rv32imc -march=rv32ia -march=rv32imac -march=rv32imafd_zca_zcb -march=rv32gc_zba",
        &[],
    ),
];

/// Command lines of one family.
fn lines(count: usize) -> impl Strategy<Value = Vec<String>> {
    select(&FAMILIES[..]).prop_flat_map(move |(triple, cpus, own)| {
        let extras = [own, &["-fPIC", "-fno-exceptions"]].concat();
        let line = (select(Vec::from_iter(cpus.split(' '))), subsequence(extras, 0..=2));
        proptest::collection::vec(
            line.prop_map(move |(cpu, extras)| format!("{triple} {cpu} {}", extras.join(" "))),
            count,
        )
    })
}

fn code(line: &str) -> Code {
    clang().code(&words(line.split_whitespace())).unwrap()
}

fn seeded(cases: u32) -> Config {
    Config { max_shrink_iters: 20, ..crate::base::mutations::config(cases) }
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn the_rule_is_reflexive_and_transitive(lines in lines(12)) {
        let codes: Vec<Code> = lines.iter().map(|line| code(line)).collect();
        for level in [Level::Executes, Level::Links, Level::Serves] {
            for (a, b) in codes.iter().flat_map(|a| codes.iter().map(move |b| (a, b))) {
                prop_assert!(a.fits(a, level));
                for c in codes.iter().filter(|c| a.fits(b, level) && b.fits(c, level)) {
                    prop_assert!(a.fits(c, level), "{a:?}\n{b:?}\n{c:?}");
                }
            }
        }
    }

    #[test]
    fn clang_picks_a_most_specific_variant_that_the_rule_allows(lines in lines(16)) {
        let table = |(index, flags)| format!("[[variant]]\nname = 'v{index}'\nflags = '{flags}'\n");
        let manifest = Manifest::from_text(&lines[..6].iter().enumerate().map(table).collect::<String>()).unwrap();
        let variants = manifest.resolve(&STORE, &COMPILER, 2).unwrap();
        let variants: Vec<&Variant> = variants.iter().collect();
        let clang = clang();
        let selection = Selection::derive(&clang, &manifest, &variants).unwrap();
        let trial = Trial::new(&clang, &manifest, &selection, &variants).unwrap();

        for line in &lines {
            let verdict = trial.judge(&words(line.split_whitespace())).unwrap();
            let serves = |variant: &Variant, code: &Code| variant.code.fits(code, Level::Serves);
            let fitting: Vec<&&Variant> = variants.iter().filter(|variant| serves(variant, &verdict.code)).collect();
            match verdict.pick {
                Ok(picked) => {
                    prop_assert!(serves(picked, &verdict.code), "{line} got {}", picked.name());
                    let is_more_specific = |other: &&&&Variant| serves(picked, &other.code) && !serves(other, &picked.code);
                    prop_assert_eq!(fitting.iter().find(is_more_specific).map(|other| other.name()), None, "{}", line);
                }
                Err(message) => prop_assert!(fitting.is_empty(), "{line}: {message}"),
            }
        }
    }
}
