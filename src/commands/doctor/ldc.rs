//! `DC`, `DFLAGS` and the `ldc2.conf` in force. An LDC that is merely installed is not held against a target.

use std::path::Path;

use super::Finding;
use super::environment::Patient;
use crate::base::{Error, Result, process, quoted_list};
use crate::commands::ldc::config::{self, Config, Section, Settings};
use crate::commands::ldc::runtime::RUNTIME_NAMES;
use crate::commands::ldc::{Platform, android};
use crate::machine::inspect::Mapped;
use crate::machine::{Flags, System};
use crate::runtime::{Ldc, ldc};

const SET_UP: &str =
    "run `crosskiln ldc add -- FLAGS`, or use the file that `crosskiln export ldc --out DIR -- FLAGS` writes";
/// The LDC version that first splits `CC` into words. Earlier ones take all of it for the name of a program.
const SPLITS_CC_FROM: u32 = 37;

fn problem(subject: &str, error: Error) -> Finding {
    Finding { subject: subject.into(), outcome: Err(error), is_optional: false }
}

/// The values of an option, which may have one dash or two, and `=` or a space.
fn values<'a>(args: &'a [String], option: &'a str) -> impl DoubleEndedIterator<Item = &'a str> {
    args.iter().enumerate().filter_map(move |(index, arg)| {
        match arg.strip_prefix('-')?.trim_start_matches('-').strip_prefix(option)? {
            "" => args.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('=').or((option == "L").then_some(rest)),
        }
    })
}

pub fn examine(patient: Option<&Patient>) -> Vec<Finding> {
    let dc = ldc::named_by_dc();
    let dflags = std::env::var("DFLAGS").ok().filter(|value| !value.trim().is_empty());
    let is_asked_for = dc.is_some() || dflags.is_some();
    if let Some(other) = dc.iter().flatten().next().filter(|program| !ldc::is_ldc(program)) {
        let error = Error::failed(format!("`DC` is `{other}`, which is not LDC")).hint("set it to `ldc2`, or unset it");
        return vec![Finding { is_optional: true, ..problem("DC", error) }];
    }
    let Some(flags) = dflags.as_deref().map_or(Some(Vec::new()), shlex::split) else {
        return vec![problem("DFLAGS", Error::failed("a quote in `DFLAGS` is not closed").hint("close it"))];
    };
    let args: Vec<String> = dc.into_iter().flatten().skip(1).chain(flags).collect();
    let mut findings = Vec::new();
    let outcome = match Ldc::find(None) {
        Err(error) if !is_asked_for && !error.is_no_answer() => Ok(()),
        found => found.and_then(|ldc| examine_set_up(&ldc, &args, is_asked_for, patient, &mut findings)),
    };
    findings.extend(outcome.err().map(|error| problem("ldc2", error)));
    findings
}

fn examine_set_up(
    ldc: &Ldc,
    args: &[String],
    is_asked_for: bool,
    patient: Option<&Patient>,
    findings: &mut Vec<Finding>,
) -> Result<()> {
    let path = match values(args, "conf").next_back() {
        Some("") => None,
        Some(named) => Some(named.into()),
        None => ldc.config_in_force()?,
    };
    let config = path.map(|path| Config::read(ldc, &path)).transpose()?;
    let of_config = config.as_ref().map(|config| format!(", with `{}`", config.path.display()));
    let outcome = Ok(format!("{} ({}){}", ldc.version, ldc.program.display(), of_config.unwrap_or_default()));
    findings.push(Finding { subject: "ldc2".into(), outcome, is_optional: false });

    let spelt = patient.map(|patient| {
        Flags::of_words(&patient.wanted.flags).spelt_triple().unwrap_or(patient.wanted.target.triple()).to_owned()
    });
    let stated = values(args, "mtriple").next_back();
    let triple = ldc.normalise(stated.or(spelt.as_deref()))?;
    let applying = config.as_ref().map_or(Ok(Vec::new()), |config| config.applying(ldc, &triple))?;
    let mut is_set_up = applying.iter().any(|section| section.name != "default");
    let applies = |section: &Section| applying.iter().any(|other| std::ptr::eq(*other, section));
    for section in config.iter().flat_map(|config| &config.sections).filter(|section| !applies(section)) {
        // The section may match the triple as the user spells it, but LDC goes by the normalised one.
        let is_meant = regex::Regex::new(&section.name)
            .is_ok_and(|name| stated.into_iter().chain(spelt.as_deref()).any(|spelt| name.is_match(spelt)));
        let normal = if is_meant { Some(triple.clone()) } else { config::misspelt(ldc, section)? };
        is_set_up |= normal.as_ref().is_some_and(|normal| triple.starts_with(normal));
        findings.extend(normal.map(|normal| never_matches(section, &normal)));
    }
    let Some((patient, spelt)) = patient.zip(spelt.as_deref()).filter(|_| is_asked_for || is_set_up) else {
        return Ok(());
    };

    let target = &patient.wanted.target;
    let unsuited = |subject: &str| Error::failed(format!("{subject} does not suit `{}`", target.label()));
    let spellings = || Ok::<_, Error>(Platform::new(ldc, spelt, Some((target, patient.wanted.libc())))?.spellings);
    if stated.is_some() && !ldc.section_applies(&spellings()?.section_name(&[]), &triple)? {
        let error = unsuited("`DFLAGS`").detail(format!("its `-mtriple` is `{triple}`"));
        findings.push(problem("DFLAGS", error.hint(format!("make that `-mtriple={spelt}`"))));
    }
    let settings = config.as_ref().map(|config| config.settings(ldc, &applying)).unwrap_or_default();
    let all = [&settings.switches, args, &settings.post_switches].concat();
    let has_runtime = !all.iter().any(|arg| arg.trim_start_matches('-') == "betterC");
    if let Some(cause) = driver_conflict(patient, ldc, &all) {
        findings.push(problem("D linker", unsuited("LDC's linker driver").detail(cause).hint(SET_UP)));
    }
    let mut causes =
        folder_conflicts(patient, &settings.lib_dirs, &[&settings.switches[..], &settings.post_switches].concat());
    causes.extend(runtime_conflict(ldc, &settings, &all, target.system).filter(|_| has_runtime && causes.is_empty()));
    if !causes.is_empty() {
        let places = quoted_list(applying.iter().map(|section| section.place()));
        let error = unsuited("`ldc2.conf`").details(causes).detail(format!("the sections that apply are at {places}"));
        findings.push(problem("ldc2.conf", error.hint(SET_UP)));
    }
    let causes = folder_conflicts(patient, &[], args);
    if !causes.is_empty() {
        findings.push(problem("DFLAGS", unsuited("`DFLAGS`").details(causes).hint("take that out of `DFLAGS`")));
    }
    findings.extend(match android::check(ldc, target) {
        Ok(warning) => warning.map(|warning| Finding { is_optional: true, ..problem("LDC version", warning) }),
        Err(error) => Some(Finding { is_optional: !has_runtime, ..problem("LDC version", error) }),
    });
    Ok(())
}

fn never_matches(section: &Section, normal: &str) -> Finding {
    let error = Error::failed(format!("the section `{}` at `{}` never matches", section.name, section.place()))
        .detail(format!("LDC matches sections against the normalised triple, such as `{normal}`"))
        .hint(format!("write it to match that; or remove it, and {SET_UP}"));
    problem("ldc2.conf", error)
}

fn driver_conflict(patient: &Patient, ldc: &Ldc, args: &[String]) -> Option<String> {
    if args.iter().any(|arg| arg.trim_start_matches('-') == "link-internally") {
        return None;
    }
    let cc = std::env::var("CC").ok().filter(|value| !value.is_empty());
    let mut words = process::words(cc.iter().flat_map(|cc| cc.split(' ')).filter(|word| !word.is_empty()));
    let origin = match (values(args, "gcc").next_back(), cc) {
        (Some(named), _) => {
            let args_in_cc = words.iter().skip(1).filter(|_| ldc.minor >= SPLITS_CC_FROM);
            words = process::words([named].into_iter().chain(args_in_cc.map(String::as_str)));
            format!("`-gcc={named}`")
        }
        (None, Some(cc)) if words.len() > 1 && ldc.minor < SPLITS_CC_FROM => {
            return Some(format!(
                "without `-gcc` it is `CC`, and LDC {} takes all of `{cc}` for the name of a program",
                ldc.version
            ));
        }
        (None, Some(_)) => "`CC`".into(),
        (None, None) => {
            words = process::words(["cc"]);
            "the default".into()
        }
    };
    words.extend(values(args, "Xcc").map(str::to_owned));
    let cause = patient.target_conflict(&words)?;
    Some(format!("it is {origin}, and LDC gives it no `--target`, `CFLAGS` or `LDFLAGS`\n{cause}"))
}

fn folder_conflicts(patient: &Patient, lib_dirs: &[String], args: &[String]) -> Vec<String> {
    let passed = values(args, "L").chain(values(args, "Xcc")).filter_map(|word| word.strip_prefix("-L"));
    let folders = lib_dirs.iter().map(String::as_str).chain(passed).filter(|folder| !folder.is_empty());
    folders.filter_map(|folder| patient.library_conflict(Path::new(folder))).collect()
}

fn runtime_conflict(ldc: &Ldc, settings: &Settings, args: &[String], system: System) -> Option<String> {
    if values(args, "defaultlib").next_back() == Some("") {
        return None;
    }
    let shared = args.iter().rev().find_map(|arg| arg.trim_start_matches('-').strip_prefix("link-defaultlib-shared"));
    if system == System::Android && android::emulates_thread_locals(ldc) && matches!(shared, Some("" | "=true")) {
        return Some(format!(
            "it has `-link-defaultlib-shared`, and LDC {} has no shared runtime for Android",
            ldc.version
        ));
    }
    let passed = values(args, "L").filter_map(|word| word.strip_prefix("-L"));
    let folders = settings.lib_dirs.iter().map(String::as_str).chain(passed);
    let found = folders
        .flat_map(|folder| [RUNTIME_NAMES[0], "libdruntime-ldc-shared.so"].map(|name| Path::new(folder).join(name)))
        .find(|file| file.is_file());
    let Some(found) = found else { return Some("no folder in `lib-dirs` has D's runtime".into()) };
    let version = Mapped::open(&found).ok()?.ldc_version().filter(|version| *version != ldc.version)?;
    Some(format!("`{}` is that of LDC {version}, and the compiler is LDC {}", found.display(), ldc.version))
}
