//! Reading manifests, and what is said of bad ones.

use crate::support::*;

fn names(project: &Project, args: &str) -> Vec<String> {
    project.variants(args).iter().map(|variant| variant["name"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn refused(manifest: &str, message: &str) {
    let project = Project::with_empty_store();
    project.write("crosskiln.toml", manifest).kiln("build").code(2).stderr(message);
    assert!(!project.home.join("v1/sources").exists());
}

#[test]
fn axes_make_a_variant_for_each_value() {
    let project = Project::new();
    project.write(
        "crosskiln.toml",
        "[toolchain]\nlibc = ['Picolibc', 'NEWLIB']\n[defaults]\nflags = '--target=arm-none-eabi'\nrtti = false\n\
         [[variant]]\nname = 'm4'\nflags = '-mcpu=cortex-m4 -mfloat-abi=soft'\nexceptions = [true, false]\n\
         [[variant]]\nname = 'm0'\nflags = '-mcpu=cortex-m0'\nlibc = 'picolibc'\nprintf = ['double', 'integer']\n",
    );
    assert_eq!(
        names(&project, ""),
        ["m4", "m4_newlib", "m4_noexceptions", "m4_noexceptions_newlib", "m0", "m0_printf_integer"]
    );
    assert_eq!(names(&project, "--variant 'm0*' --variant m4"), ["m4", "m0", "m0_printf_integer"]);
    let expected = serde_json::json!({
        "name": "m4_noexceptions_newlib",
        "dir": "newlib/arm-none-eabi/m4_noexceptions",
        "path": "lib/clang-runtimes/newlib/arm-none-eabi/m4_noexceptions",
        "config": "bin/newlib.cfg",
        "flags": "--target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=soft -fno-exceptions -fno-rtti",
        "libc": "newlib",
        "cxx": true,
        "features": [
            "abi-soft", "arm", "armv6-m", "armv7-m", "bare-metal", "dsp", "hwdiv", "newlib", "threads", "unaligned-access",
        ],
    });
    assert_eq!(project.variants("")[3], expected);
    project.kiln("build --variant m5").code(2).stderr("error: no variant matches `m5`\nhint: [..]\n");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let project = Project::new();
    project.kiln("init").ok();
    project.write("windows.toml", format!("\u{feff}{}", project.text("crosskiln.toml").replace('\n', "\r\n")));
    for command in ["variants --json", "multilib"] {
        let clean = project.kiln(&format!("{command} --preset starter")).ok().stdout;
        assert_eq!(project.kiln(&format!("{command} -m windows.toml")).ok().stdout, clean);
    }
    project.kiln("init").code(2).stderr("error: `crosskiln.toml` exists already\nhint: [..]\n");
}

#[test]
fn a_misspelt_key_gets_its_place_and_a_suggestion() {
    refused(
        &format!("{}exeptions = false\n", variant("m4", M4F)),
        "error: unknown key `exeptions`\n --> crosskiln.toml:4:1\n  |\n4 | exeptions = false\n  | ^^^^^^^^^\n\
         hint: did you mean `exceptions`?\n",
    );
}

#[test]
fn each_kind_of_mistake_points_at_its_place() {
    let m4 = variant("m4", M4F);
    for (manifest, message) in [
        (
            format!("{m4}libc = ['picolibc', 'newlb']"),
            "unknown value `newlb`\n --> crosskiln.toml:4:21[...]did you mean `newlib`?",
        ),
        (format!("{m4}cxx = 'yes'"), "invalid type: string \"yes\", expected a boolean\n --> crosskiln.toml:4:7[...]"),
        (format!("{m4}rtti = []"), "this list is empty\n --> crosskiln.toml:4:8[...]"),
        (format!("{m4}{}", variant("M4", M0)), "there is already a variant `m4`\n --> crosskiln.toml:5:8[...]"),
        (
            format!("{m4}rtti = [true, false]\n{}", variant("m4_nortti", M0)),
            "there is already a variant `m4_nortti`[...]",
        ),
        (variant("../m4", M4F), "`../m4` cannot name a variant's folder\n --> crosskiln.toml:2:8[...]"),
        (variant("..", M4F), "`..` cannot name a variant's folder[...]"),
        ("[[variant]]\nname = 'm4'".into(), "this variant has no `flags`\n --> crosskiln.toml:1:1[...]"),
        (variant("m4", "-mcpu=cortex-m4"), "the flags of `m4` name no target[...]"),
        (
            variant("m4", "--target=arm-none-eabi -mcpu=m4"),
            "the variant `m4` cannot be built[...]unsupported argument 'm4'[..]",
        ),
        (
            format!("{m4}[[expect]]\nflags = ''\nvariant = 'm44'"),
            "there is no variant `m44`\n --> crosskiln.toml:6:11[...]did you mean `m4`?",
        ),
        (format!("{m4}[sources.picolib]"), "unknown value `picolib`[...]did you mean `picolibc`?"),
        (format!("{m4}[sources.picolibc]\nurl = 'a.tar'"), "the source of picolibc is incomplete or ambiguous[...]"),
        (
            format!("{m4}[sources.picolibc]\npatches = ['a.patch']"),
            "there is no `a.patch`\n --> crosskiln.toml:5:12[...]",
        ),
        (
            format!("{m4}libc = 'musl-embedded'"),
            "there is no pinned source of musl-embedded[...]`[sources.musl-embedded]`[..]",
        ),
        (format!("{m4}memory.stack = '4 pages'"), "`4 pages` is not a number [...]"),
        (format!("format = 2\nnew = 1\n{m4}"), "this crosskiln reads format 1[...]"),
        ("[[variant]\n".into(), "[..]\n --> crosskiln.toml:1:[...]"),
        (String::new(), "the manifest has no variants[...]"),
    ] {
        refused(&manifest, &format!("error: {message}\n"));
    }
}

#[test]
fn the_published_schema_is_the_generated_one() {
    let generated = Project::new().kiln("schema").ok().stdout;
    assert!(
        generated == include_str!("../../docs/manifest.schema.json"),
        "run `crosskiln schema > docs/manifest.schema.json`"
    );
}

#[test]
fn bash_completes_commands_and_options() {
    let project = Project::new();
    project.write("completions", project.kiln("completions bash").ok().stdout);
    let script = "-c '. ./completions; COMP_WORDS=(crosskiln cache gc --max-s); COMP_CWORD=3; _crosskiln crosskiln --max-s gc; echo $COMPREPLY'";
    project.exec("bash", script).ok().stdout("--max-size\n");
}
