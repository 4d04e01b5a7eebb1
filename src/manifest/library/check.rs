//! `check` for options and rules: what can never fire, defaults that are refused, and flags that the compiler rejects.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::samples::{Guarded, is_flags, samples};
use super::search::Search;
use super::walk::{Cone, Point, Walk, depends_on_tools};
use super::{Planner, Tools, flags};
use crate::base::{Error, Result, host, parallel, process, report, words};
use crate::manifest::or_rejection;
use crate::manifest::rules::expression::Expression;
use crate::manifest::rules::{Key, Rule};

pub struct Report {
    pub problems: Vec<Error>,
    pub conditions: usize,
    pub targets: usize,
    pub command_lines: usize,
}

fn has_flags(rule: &Rule) -> bool {
    !rule.per_file.is_empty() || rule.texts.iter().any(|(key, _)| is_flags(*key))
}

/// The compiler is always ours, since it alone can try every target.
pub fn run(mut planner: Planner, jobs: usize) -> Result<Report> {
    planner.tools = Tools::own(planner.compiler);
    let rules = &planner.manifest.rules;
    let owned = rules.products.iter().flat_map(|product| {
        let inner = product.rules.iter().map(|rule| (rule, Some(&product.own)));
        [(&product.own, None)].into_iter().chain(inner)
    });
    let guarded: Vec<Guarded> = (rules.common.iter().map(|rule| (rule, None)).chain(owned))
        .map(|(rule, outer)| Guarded {
            rule,
            conditions: outer.into_iter().chain([rule]).filter_map(|rule| rule.when.as_deref()).collect(),
        })
        .collect();
    let of_forces = rules.forces.iter().map(|force| &*force.when);
    let guards = of_forces.chain(rules.constraints.iter().map(|constraint| &*constraint.when));
    let conditions: Vec<&Expression> =
        guards.clone().chain(guarded.iter().filter_map(|guarded| guarded.rule.when.as_deref())).collect();
    let walk = Walk::new(&planner, &conditions);
    let mut report = Report { problems: Vec::new(), conditions: conditions.len(), targets: 0, command_lines: 0 };

    let variants = walk.choices(&[rules.options.len()].into(), usize::MAX).unwrap_or_default();
    let mut refused = HashSet::new();
    for (point, is_late) in variants.iter().flat_map(|point| [(point, false), (point, true)]) {
        let Some(scope) = walk.scope(point, is_late)? else { continue };
        for (constraint, problem) in scope.broken(is_late)? {
            let problem =
                constraint.when.place.error("the defaults break this constraint").detail(problem.render("its message"));
            if refused.insert(std::ptr::from_ref(constraint)) {
                if constraint.is_error { report.problems.push(problem) } else { report::warning(&problem) }
            }
        }
    }

    let (start, search) = (&Point::default(), Search::new(&walk, false)?);
    let own =
        guarded.iter().filter(|guarded| guarded.rule.when.is_some()).map(|guarded| (guarded.conditions.clone(), true));
    let mut dead = HashSet::new();
    for (wanted, is_constrained) in guards.map(|when| (vec![when], false)).chain(own) {
        let Some(&last) = wanted.last() else { continue };
        let is_moot = wanted.iter().any(|when| depends_on_tools(when) || dead.contains(&std::ptr::from_ref(*when)));
        let find = || if is_constrained { search.find(start, &Cone::new(), &wanted) } else { search.find_any(&wanted) };
        if !is_moot && find()?.is_none() {
            let why = match search.find_any(&wanted)? {
                Some(_) => "the constraints refuse each combination in which it holds",
                None => "it holds for no combination of the options and variants",
            };
            let problem = last.place.error("this can never fire").detail(why);
            report.problems.push(problem.hint("look at its names and values, or remove it"));
            dead.insert(std::ptr::from_ref(last));
        }
    }

    let with_flags: Vec<&Guarded> = guarded.iter().filter(|guarded| has_flags(guarded.rule)).collect();
    let points = samples(&walk, &Search::new(&walk, true)?, &with_flags)?;
    try_flags(&walk, &points, jobs, &mut report)?;
    Ok(report)
}

fn try_flags(walk: &Walk, points: &BTreeSet<Point>, jobs: usize, report: &mut Report) -> Result<()> {
    let Planner { store, compiler, .. } = walk.planner;
    // Each fault once, with the combination nearest to the defaults.
    let mut points: Vec<&Point> = points.iter().collect();
    points.sort_by_cached_key(|point| point.distance());
    let mut faults: BTreeMap<String, &Point> = BTreeMap::new();
    let (mut commands, mut seen, mut targets) = (Vec::new(), HashSet::new(), HashSet::new());
    for point in points {
        let (of_rules, target_flags) = walk.target_flags(point)?;
        targets.insert(target_flags.clone());
        let target = walk.target(&target_flags)?;
        let mut examine = || {
            let target = target.clone()?;
            flags::check_target(&of_rules, &target_flags, &target)?;
            let Some(scope) = walk.scope(point, true)? else { return Ok(()) };
            if scope.broken(true)?.iter().any(|(constraint, _)| constraint.is_error) {
                return Ok(());
            }
            for product in &walk.rules.products {
                if !scope.applies(&product.own)? {
                    continue;
                }
                let settings = scope.settings(walk.rules.of(product), is_flags)?;
                flags::check_product(store, compiler, &scope, &settings, &target_flags, &target)?;
                let base = [&target_flags[..], &target.added_flags, &words(["-Qunused-arguments"])].concat();
                let compile = |is_cxx, own: &[String]| {
                    let input = words(["-S", "-o", "-", if is_cxx { "-xc++" } else { "-xc" }, "-"]);
                    [&base[..], &flags::for_language(&settings, is_cxx), own, &input].concat()
                };
                let mut compiles = vec![compile(false, &[]), compile(true, &[])];
                for entry in &settings.per_file {
                    // The files' language is not known here, and `-std` is for one language.
                    let mut own = scope.expand(&entry.flags)?;
                    own.retain(|flag| !flag.starts_with("-std="));
                    compiles.push(compile(true, &own));
                }
                let link_flags = settings.all(Key::LinkFlags);
                let link =
                    [&base[..], link_flags, &words(["-###", "-nostdlib", "-fuse-ld=lld", host::NULL_DEVICE])].concat();
                let all = compiles.into_iter().chain((!link_flags.is_empty()).then_some(link));
                commands.extend(all.filter(|command| seen.insert(command.clone())).map(|command| (command, point)));
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = or_rejection(examine())? {
            faults.entry(error.render("cause")).or_insert(point);
        }
    }
    let complaints = parallel::map(jobs, &commands, |(command, _)| {
        store.memo(&compiler.question(store, "objection to", command)?, || {
            let folder = tempfile::tempdir()?;
            fs_err::write(folder.path().join("input"), "typedef int checked;\n")?;
            let input = std::fs::File::open(folder.path().join("input"))?;
            let ran = process::output(compiler.command().args(command).stdin(input).current_dir(&folder))?;
            if ran.status.success() {
                return Ok(None);
            }
            let said = process::text(&ran.stderr);
            let complaint = said.lines().find(|line| line.contains("error: ")).map(str::to_owned);
            complaint.map(Some).ok_or_else(|| process::no_answer("clang", "it failed without saying why"))
        })
    })?;
    for ((_, point), complaint) in commands.iter().zip(complaints) {
        complaint.into_iter().for_each(|complaint| _ = faults.entry(complaint).or_insert(point));
    }
    (report.targets, report.command_lines) = (targets.len(), commands.len());
    let problem = |(fault, point): (String, &Point)| {
        Error::failed(format!("the constraints accept {}, whose flags do not work", walk.describe(point))).detail(fault)
    };
    report.problems.extend(faults.into_iter().map(problem));
    Ok(())
}
