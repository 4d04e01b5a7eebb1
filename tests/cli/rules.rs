//! Options, forces and constraints, and what `check` finds in them.

use crate::support::*;

const OPTIONS: &str = r#"
[option]
arch = { type = "enum", values = ["armv7a", "armv8a", "armv8.6-a", "x86_32"], help = "The architecture" }
debug = { type = "bool" }
asserts = { type = "bool" }
types = { type = "list", values = ["fp16", "fp32"], default = ["fp32"] }
label = { type = "string", default = "plain" }

[[force]]
when = "debug"
set = { asserts = true }

[[constraint]]
when = "'fp16' in types and arch == 'armv7a'"
error = "half precision needs Armv8"

[[constraint]]
when = "debug and compiler.version >= '9'"
warning = "this will be slow"

[[rule]]
target = "--target={{ {'armv7a': 'armv7-linux-musleabihf', 'x86_32': 'i686-linux-musl'}[arch] | default('aarch64-linux-musl') }}"

[[library]]
name = "own"
sources = ["runtime.c"]
defines = ["LABEL={{ label }}", "ASSERTS={{ asserts }}", "HAS_{{ types }}"]
"#;

fn project(more: &str) -> Project {
    let project = Project::new();
    project.write("crosskiln.toml", format!("{OPTIONS}{more}"));
    project
}

fn rule(when: &str, setting: &str) -> String {
    format!("[[rule]]\nwhen = \"{when}\"\n{setting}\n")
}

#[test]
fn options_are_listed_with_their_values() {
    project("").kiln("options -D debug -D Types=FP32,fp16 -D arch=armv8a").ok().stdout(
        "arch=armv8a  (enum, by default `armv7a`)\n    The architecture\n    one of: armv7a, armv8a, armv8.6-a, x86_32\n\
         debug=true  (bool, by default `false`)\nasserts=true  (bool, by default `false`)\n\
         types=fp16,fp32  (list, by default `fp32`)\n    `all`, `none`, or any of: fp16, fp32\nlabel=plain  (string)\n",
    );
}

#[test]
fn an_unknown_option_or_value_lists_the_valid_ones() {
    let project = project("");
    project
        .kiln("build -D arc=armv8a")
        .code(2)
        .stderr("error: the manifest has no option `arc`\nhint: [..]`arch`[..]`label`\n");
    project
        .kiln("build -D arch=mips")
        .code(2)
        .stderr("error: the option `arch` cannot be `mips`\nhint: [..]`armv7a`[..]`x86_32`\n");
}

#[test]
fn a_broken_constraint_shows_its_values_before_anything_is_built() {
    let project = project("");
    project
        .kiln("build -D types=all")
        .code(2)
        .stderr("error: half precision needs Armv8\n  with `arch=armv7a`, `types=fp16,fp32`\nhint: [..]\n");
    assert!(!project.path("build").exists());
}

#[test]
fn a_force_wins_a_warning_goes_on_and_a_value_stays_one_word() {
    project("")
        .kiln("plan -D debug -D asserts=off -D 'label=a b;$(c)'")
        .ok()
        .stderr("[...]force `asserts=true`\n[...]warning: this will be slow\n  with clang 22.[...]")
        .stdout("[...]'-DLABEL=a b;$(c)' -DASSERTS=1 -DHAS_fp32 [...]");
}

#[test]
fn check_passes_sound_rules_and_reports_broken_defaults() {
    project("").kiln("check").ok().stdout("[...]the rules are sound\n[...]");
    let project = project("[[constraint]]\nwhen = 'not debug'\nerror = 'no'\n");
    project.kiln("check").code(1).stderr("error: the defaults break this constraint[...]");
}

#[test]
fn check_reports_flags_that_the_compiler_rejects() {
    project(&rule("debug", "cflags = '-mbranch-protection=standard'"))
        .kiln("check")
        .code(1)
        .stderr("error: the constraints accept `-D arch=x86_32 -D debug=true`, whose flags do not work\n[...]");
}

#[test]
fn check_reports_a_rule_that_the_constraints_shut_out() {
    project(&rule("arch == 'armv7a' and 'fp16' in types", "defines = ['X']"))
        .kiln("check")
        .code(1)
        .stderr("error: this can never fire[...]the constraints refuse each combination in which it holds[...]");
}

#[test]
fn a_guard_that_tests_the_wrong_variable_is_caught() {
    project(
        "[option.estate]\ntype = 'enum'\nvalues = ['32', '64']\n\
             [[constraint]]\nwhen = \"'v7a' in estate and estate == '64'\"\nerror = 'armv7a is 32-bit'\n",
    )
    .kiln("check")
    .code(1)
    .stderr("error: this can never fire[...]'v7a' in estate[...]");
}

#[test]
fn the_hosts_compiler_is_never_taken_for_a_cross_one() {
    let project = project("");
    project.kiln("build --toolchain-prefix /usr/bin/").code(2).stderr("[...]`/usr/bin/gcc` does not compile for [...]");
    project.write("crosskiln.toml", OPTIONS.replace("[[rule]]\n", "[[rule]]\nwhen = \"arch == 'armv7a'\"\n"));
    project
        .kiln("check")
        .code(1)
        .stderr("[...]`-D arch=armv8a`, whose flags do not work\n[..]no rule gives a `--target`[...]");
}

#[test]
fn a_32_bit_target_with_m64_is_caught() {
    for setting in ["target = '-m64'", "flags = '-m64'"] {
        let project = project(&rule("arch == 'x86_32'", setting));
        project.kiln("check").code(1).stderr("error: the constraints accept `-D arch=x86_32`[...]-m64[...]");
        project.kiln("plan -D arch=x86_32").code(2);
    }
}

#[test]
fn a_later_march_that_undoes_an_earlier_one_is_caught() {
    let first = rule("arch == 'armv8.6-a'", "target = '-march=armv8.6-a'\ndefines = ['BF16']");
    for setting in ["target = '-march=armv8-a'", "flags = '-march=armv8-a'"] {
        project(&format!("{first}{}", rule("'v8' in arch", setting)))
            .kiln("check")
            .code(1)
            .stderr("error: the constraints accept `-D arch=armv8.6-a`[...]-march=armv8-a[...]");
    }
}

#[test]
fn a_march_for_one_language_is_refused() {
    let project = project(&rule("arch == 'armv8.6-a'", "cxxflags = '-march=armv8.6-a'"));
    let message = "[...]`-march=armv8.6-a` in `cxxflags` would reach only part of the build[...]";
    project.kiln("check").code(1).stderr(message);
    project.kiln("plan -D arch=armv8.6-a").code(2).stderr(message);
}

#[test]
fn a_faulty_expression_is_shown_in_its_place() {
    for (when, message) in
        [("debgu", "there is no option or earlier variable `debgu`"), ("debug and", "cannot read this expression")]
    {
        project(&rule(when, "defines = ['X']"))
            .kiln("plan")
            .code(2)
            .stderr(&format!("error: {message}[...]crosskiln.toml:[...]"));
    }
}

/// A random condition on five switches, and the combinations in which it holds, one bit for each.
fn condition(dice: &mut impl Iterator<Item = u8>, depth: u32) -> (String, u32) {
    let mut roll = |sides: u8| dice.next().unwrap() % sides;
    let (kind, switch) = (if depth == 0 { 0 } else { roll(6) }, roll(5));
    if kind == 0 {
        let truths = (0..32).filter(|combination| combination >> switch & 1 == 1).map(|combination| 1 << combination);
        return (format!("or_{switch}"), truths.sum());
    }
    let [(a, in_a), (b, in_b), (c, in_c)] = [(); 3].map(|()| condition(dice, depth - 1));
    match kind {
        1 => (format!("(not {a} and {b} or {c})"), !in_a & in_b | in_c),
        2 => (format!("({a} and not({b}) and {c})"), in_a & !in_b & in_c),
        3 => (format!("({a} or {b} if {c} else false)"), (in_a | in_b) & in_c),
        4 => (format!("(not {a} == {b} and ') or (' is not none)"), in_a ^ in_b),
        _ => (format!("(({a} or {b}) == ({b} and {c}))"), !((in_a | in_b) ^ (in_b & in_c))),
    }
}

#[test]
fn check_calls_dead_exactly_the_conditions_that_no_accepted_combination_meets() {
    let mut dice = noise(100_000).into_iter();
    for _ in 0..10 {
        let (refused, is_refused) = condition(&mut dice, 1);
        let mut manifest =
            format!("[variables]\nrefused = \"{refused}\"\n[[constraint]]\nwhen = 'refused'\nerror = 'no'\n");
        manifest.extend((0..5).map(|switch| format!("[option.or_{switch}]\ntype = 'bool'\n")));
        let mut dead = usize::from(is_refused == 0);
        for _ in 0..40 {
            let [(a, in_a), (b, in_b)] = [(); 2].map(|()| condition(&mut dice, 2));
            manifest += &rule(&format!("{a} and {b}"), "defines = ['X']");
            dead += usize::from(in_a & in_b & !is_refused == 0);
        }
        let said = project(&manifest).kiln("check").stderr;
        assert_eq!(said.matches("error: this can never fire").count(), dead, "{manifest}\n{said}");
    }
}

#[test]
fn long_conditions_are_settled_part_by_part_and_a_hopeless_one_is_refused() {
    let names = Vec::from_iter((0..120).map(|number| format!("o{number}")));
    let options = String::from_iter(names.iter().map(|name| format!("[option.{name}]\ntype = 'bool'\n")));
    let check = |when: &str| {
        let all = format!("[variables]\nall = '{}'\n", names.join(" and "));
        project(&format!("{options}{all}{}", rule(when, "defines = ['X']"))).kiln("check")
    };
    check("all").ok();
    check(&format!("all and not ({})", names.join(" or "))).code(1).stderr("error: this can never fire[...]");
    check(&format!("{} > 119", names.join(" + ")))
        .code(2)
        .stderr("error: the search [..] limit of 300000\n[...]hint: [..]\n");
}

#[test]
fn two_flags_that_fail_only_together_are_found_among_many_rules() {
    let many = (0..60).map(|n| format!("[option.o{n}]\ntype = 'bool'\n") + &rule(&format!("o{n}"), "cflags = '-DX'"));
    let apart = "[[constraint]]\nwhen = 'o0 and o58 or o1 and o59'\nerror = 'no'\n";
    let pair = rule("o58", "cflags = '-fsanitize=address'") + &rule("o59", "cflags = '-fsanitize=thread'");
    let outcome = project(&format!("{}{apart}{pair}", String::from_iter(many))).kiln("check").code(1);
    outcome.stderr("[...]-D o58=true -D o59=true[..]\n  [..]'-fsanitize=address' not allowed with[...]");
}

#[test]
fn a_variant_that_only_rules_give_has_the_toolchains_c_library() {
    let project = Project::new();
    project.write("crosskiln.toml", format!("[toolchain]\nlibc = 'newlib'\n[[rule]]\ntarget = '{M4F}'\n[[library]]\nname = 'a'\nsources = ['runtime.c']\n"));
    assert_eq!(project.variants("")[0]["libc"], "newlib");
}

#[test]
fn a_string_is_tried_with_a_value_that_no_condition_names() {
    project(&rule("label and label != 'plain'", "defines = ['X']")).kiln("check").ok();
}
