//! The commands about selection: `multilib`, `select` and `check`.

use super::output;
use crate::base::{Error, Result, quoted_list, report, words};
use crate::commands::toolchain::Toolchain;
use crate::commands::toolchain::linux::{best_for_linux, linux_candidates, linux_misfits, linux_target};
use crate::machine::{Level, Misfit, Target};
use crate::manifest::{Expectation, Variant};
use crate::multilib::Selection;
use crate::multilib::check::{Problem, Proof, Trial, unmet_expectation};
use crate::runtime::LibcName;
use crate::runtime::sysroot::Existing;

/// Enough to see why the likely candidates lost.
const MOST_NEAR_MISSES: usize = 10;

/// The selection for the main C library, or for the only one that has variants.
fn main_selection<'a>(toolchain: &'a Toolchain) -> Result<(LibcName, &'a Selection)> {
    toolchain.clang().check_can_select()?;
    let selections = &toolchain.selections;
    let main = selections.get_key_value(&toolchain.manifest.main_libc).or(selections.first_key_value());
    main.map(|(libc, selection)| (*libc, selection)).ok_or_else(|| {
        Error::bad_input("the manifest has no bare-metal variants").hint("a Linux variant is chosen by its own `.cfg`")
    })
}

pub fn multilib(toolchain: &Toolchain) -> Result<()> {
    output::text(&main_selection(toolchain)?.1.yaml())
}

fn select_for_linux(toolchain: &Toolchain, target: &Target) -> Result<()> {
    let best = best_for_linux(toolchain, target);
    output::line(best.map_or("none", Variant::name))?;
    let others = linux_candidates(toolchain, target).filter(|variant| Some(variant.name()) != best.map(Variant::name));
    for variant in others.take(MOST_NEAR_MISSES) {
        let reasons: Vec<String> = linux_misfits(variant, target).iter().map(Misfit::to_string).collect();
        let why = if reasons.is_empty() { "it fits, but is less specific".into() } else { reasons.join("; ") };
        output::line(format!("  not {}: {why}", variant.name()))?;
    }
    let best = best.ok_or_else(|| Error::failed("no library fits these flags"))?;
    report::note(format!("use `--config={}`", toolchain.config_of(best)));
    Ok(())
}

pub fn select(toolchain: &Toolchain, flags: &[String]) -> Result<()> {
    if let Some(program) = linux_target(toolchain, flags)? {
        return select_for_linux(toolchain, &program);
    }
    let (libc, selection) = main_selection(toolchain)?;
    let (clang, variants) = (toolchain.clang(), toolchain.variants_of(libc));
    let trial = Trial::new(&clang, &toolchain.manifest, selection, &variants)?;
    let verdict = trial.judge(flags)?;
    let picked = verdict.pick.as_ref().ok().map(|variant| variant.name());
    output::line(picked.unwrap_or("none"))?;

    let misfits = |variant: &Variant| variant.code.misfits(&verdict.code, Level::Serves);
    let distance = |misfit: &Misfit| match misfit {
        Misfit::Features(missing) => 1 + missing.len(),
        Misfit::Lacks(missing) => 1 + missing.len(),
        _ => 4,
    };
    let mut others: Vec<&Variant> =
        variants.iter().copied().filter(|v| v.code.arch == verdict.code.arch && Some(v.name()) != picked).collect();
    others.sort_by_cached_key(|variant| misfits(variant).iter().map(distance).sum::<usize>());
    for variant in others.into_iter().take(MOST_NEAR_MISSES) {
        let reasons: Vec<String> = misfits(variant).iter().map(Misfit::to_string).collect();
        let unmet = trial.unmet(variant, flags)?;
        let why = match (selection.blind_spots.get(variant.name()), picked) {
            _ if !reasons.is_empty() => reasons.join("; "),
            (Some(reason), _) => format!("it fits, but {reason}; use `--config={}`", toolchain.config_of(variant)),
            _ if !unmet.is_empty() => format!("it fits, but asks for {}", quoted_list(unmet)),
            (None, Some(picked)) if variant.stated.select.is_some() => {
                format!("it fits, but `{picked}` comes later in the list")
            }
            (None, Some(picked)) => format!("it fits, but `{picked}` is more specific"),
            (None, None) => "it fits, but an error entry comes after it".into(),
        };
        output::line(format!("  not {}: {why}", variant.name()))?;
    }
    match verdict.pick {
        Ok(variant) if misfits(variant).is_empty() => Ok(()),
        Ok(variant) => {
            Err(Error::failed(format!("clang selects `{}`, which does not fit these flags", variant.name()))
                .details(misfits(variant).iter().map(Misfit::to_string)))
        }
        Err(message) => Err(Error::failed(message)),
    }
}

pub fn check(toolchain: &Toolchain) -> Result<()> {
    let main_libc = if toolchain.selections.is_empty() { None } else { Some(main_selection(toolchain)?.0) };
    toolchain.try_patches()?;
    let planner = toolchain.planner()?;
    if let Some(planner) = &planner {
        for variant in &toolchain.variants {
            planner.graph(variant, || Ok(Default::default()))?;
        }
    }
    let needs_runtime = planner.is_none_or(|planner| planner.needs_runtime());
    for variant in toolchain.variants.iter().filter(|variant| !variant.is_multilib() && needs_runtime) {
        Existing::of(&toolchain.runtime(variant, &Default::default()))?;
        output::line(format!("`{}` is for Linux; use `--config={}`", variant.name(), toolchain.config_of(variant)))?;
    }
    toolchain.warn_of_left_out_gpus(&[]);
    for wanted in toolchain.gpu_jobs(&toolchain.matching(&[])?.gpus)? {
        output::line(format!("{} can have `{}`", quoted_list(&wanted.variants), wanted.library.file_name()))?;
    }
    let clang = toolchain.clang();
    let (mut problems, mut tried) = (Vec::new(), 0);
    let mut other_rows = Vec::from_iter(&toolchain.manifest.expectations);
    for (libc, selection) in &toolchain.selections {
        let variants = toolchain.variants_of(*libc);
        let trial = Trial::new(&clang, &toolchain.manifest, selection, &variants)?;
        let proof = trial.prove()?;
        let version = &toolchain.compiler.version;
        output::line(format!("{libc}: {} variants, tried with each CPU of clang {version}", variants.len()))?;
        coverage(&proof)?;
        for variant in &variants {
            if let Some(reason) = selection.blind_spots.get(variant.name()) {
                let config = toolchain.config_of(variant);
                output::line(format!("blind spot: `{}`: {reason}; use `--config={config}`", variant.name()))?;
            }
        }
        let for_c = Vec::from_iter(variants.iter().filter(|variant| variant.is_selected_beyond_its_cxx()));
        if !for_c.is_empty() {
            let names = quoted_list(for_c.iter().map(|variant| variant.name()));
            output::line(format!(
                "as their `select` asks, {names} are selected also with the exceptions or RTTI that they lack; C++ that needs those does not link"
            ))?;
        }
        if !selection.shared_flags.is_empty() {
            let flags = quoted_list(&selection.shared_flags);
            output::line(format!("blind spot: clang does not select by {flags}, so `bin/{libc}.cfg` passes it"))?;
        }
        tried += proof.coverage.values().map(|coverage| coverage.lines).sum::<usize>();
        problems.extend(proof.problems);
        problems.extend(trial.unmet_expectations(Some(*libc) == main_libc)?);
        other_rows.retain(|row| row.variant.is_none() || !trial.answers_for(row, false));
    }
    for row in other_rows {
        problems.extend(unmet_without_multilib(toolchain, row)?);
    }
    problems.iter().for_each(|problem| report::line(&problem.error.to_string()));
    match problems.len() {
        0 if tried == 0 => output::line("clang selects none of these variants, so there is no selection to prove"),
        0 => output::line("the selection is sound"),
        1 => Err(Error::failed("the selection has 1 problem")),
        count => Err(Error::failed(format!("the selection has {count} problems"))),
    }
}

/// For an `[[expect]]` row that no `multilib.yaml` decides: one for Linux, or for a variant that was left out.
fn unmet_without_multilib(toolchain: &Toolchain, row: &Expectation) -> Result<Option<Problem>> {
    let pick = match linux_target(toolchain, &row.flags)? {
        Some(target) => best_for_linux(toolchain, &target).ok_or("no Linux variant fits them"),
        None => Err("that variant is for Linux, or was left out"),
    };
    Ok(unmet_expectation(row, Ok(pick.map_err(str::to_owned))))
}

fn coverage(proof: &Proof) -> Result<()> {
    let heading = words(["target", "with", "command lines", "served", "no library", "wrong"]);
    let rows = proof.coverage.iter().map(|((arch, flags), counts)| {
        let flags = if flags.is_empty() { "(defaults)" } else { flags.as_str() };
        let counts = [counts.lines, counts.served, counts.refused, counts.wrong].map(|count| count.to_string());
        [words([arch.family(), flags]), counts.into()].concat()
    });
    output::table([heading].into_iter().chain(rows))
}
