//! The proof: the real clang picks for each command line, and the compatibility rule judges the pick.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::blind::Matcher;
use super::clang::Yaml;
use super::clang::{Clang, Pick};
use super::protection::{self, Protection};
use super::yaml::Outcome;
use super::{Selection, stated};
use crate::base::{Error, Progress, Result, parallel, quoted_list, shell_join, words};
use crate::machine::{Arch, Code, Level, Misfit, Property, UNALIGNED};
use crate::manifest::{Expectation, Manifest, Variant, or_rejection};
use crate::runtime::Optimize;

/// Flags that no library may ignore. Each is tried on each variant's own flags, whether or not any variant has it.
#[rustfmt::skip]
const HAZARDS: [&str; 8] = [
    "-fPIC", "-fexceptions", "-frtti", "-mno-unaligned-access", "-mbig-endian", "-fropi", "-frwpi",
    "-mbranch-protection=standard",
];

/// One C library's variants, and their `multilib.yaml` in a file.
pub struct Trial<'a> {
    clang: &'a Clang<'a>,
    manifest: &'a Manifest,
    selection: &'a Selection,
    variants: &'a [&'a Variant],
    by_dir: HashMap<&'a str, &'a Variant>,
    yaml: Yaml,
}

/// What became of one command line.
pub struct Verdict<'a> {
    pub code: Code,
    /// The variant, or clang's error.
    pub pick: Result<&'a Variant, String>,
}

#[derive(Default)]
pub struct Coverage {
    pub lines: usize,
    pub served: usize,
    pub refused: usize,
    pub wrong: usize,
}

#[derive(Default)]
pub struct Proof {
    /// By architecture and the flags that were added to each CPU.
    pub coverage: BTreeMap<(Arch, String), Coverage>,
    pub problems: Vec<Problem>,
}

pub struct Problem {
    /// The name of the variant that it is about, if it is about one.
    pub variant: Option<String>,
    pub error: Error,
}

impl Problem {
    fn of(variant: &str, error: Error) -> Self {
        Self { variant: Some(variant.to_owned()), error }
    }
}

/// The variant's name, the fact and its causes.
type Fault<'a> = (&'a str, String, Vec<String>);

/// A command line, and its row in the coverage table if it is one of the CPUs'.
type Line = (Vec<String>, Option<(Arch, String)>);

impl<'a> Trial<'a> {
    pub fn new(
        clang: &'a Clang,
        manifest: &'a Manifest,
        selection: &'a Selection,
        variants: &'a [&'a Variant],
    ) -> Result<Self> {
        let yaml = Yaml::new(&selection.yaml())?;
        let by_dir = variants.iter().map(|variant| (variant.multilib_dir.as_str(), *variant)).collect();
        Ok(Self { clang, manifest, selection, variants, by_dir, yaml })
    }

    pub fn judge(&self, flags: &[String]) -> Result<Verdict<'a>> {
        let flags = [&self.selection.shared_flags, flags].concat();
        let code = self.clang.code(&flags)?;
        let pick = match self.clang.pick(&self.yaml, &flags)? {
            Pick::Dir(dir) => self.by_dir.get(dir.as_str()).copied().ok_or(format!("clang chose its own `{dir}`")),
            Pick::Refused(message) => Err(message),
        };
        Ok(Verdict { code, pick })
    }

    /// The flags that a variant's entry asks for and this command line does not show.
    pub fn unmet(&self, variant: &Variant, flags: &[String]) -> Result<Vec<String>> {
        let mut shown = self.clang.selection_flags(flags)?.unwrap_or_default();
        for custom in &self.manifest.custom_flags {
            let is_set = custom.values.iter().any(|value| shown.contains(&format!("-fmultilib-flag={value}")));
            shown.extend((!is_set).then(|| format!("-fmultilib-flag={}", custom.default)));
        }
        let is_own = |outcome: &Outcome| matches!(outcome, Outcome::Dir(dir) if *dir == variant.multilib_dir);
        let conditions =
            self.selection.entries.iter().find(|entry| is_own(&entry.outcome)).map(|entry| &entry.conditions);
        let mut matcher = Matcher::default();
        Ok(conditions.into_iter().flatten().filter(|c| !matcher.is_met(c, &shown)).map(|c| c.flag.clone()).collect())
    }

    fn selectable(&self) -> impl Iterator<Item = &'a Variant> {
        self.variants.iter().copied().filter(|variant| !self.selection.blind_spots.contains_key(variant.name()))
    }

    pub fn prove(&self) -> Result<Proof> {
        let lines = self.lines()?;
        let progress = Progress::start("asking clang", lines.len());
        // A CPU need not take every flag, and clang's refusal is then no fault of the selection.
        let verdicts = parallel::map(self.clang.jobs, &lines, |(flags, _)| {
            progress.advance(1);
            Ok(or_rejection(self.judge(flags))?.ok())
        })?;
        if !lines.is_empty() && verdicts.iter().all(Option::is_none) {
            let rejection = lines.first().and_then(|(flags, _)| self.judge(flags).err());
            return Err(Error::failed("clang rejected every command line, so the selection was not tried")
                .details(rejection.as_ref().map(Error::summary)));
        }

        let mut proof = Proof::default();
        let mut reached = BTreeSet::new();
        let mut faults: BTreeMap<Fault, Vec<&[String]>> = BTreeMap::new();
        for ((flags, row), verdict) in lines.iter().zip(&verdicts) {
            let Some(verdict) = verdict else { continue };
            reached.extend(verdict.pick.as_ref().ok().map(|variant| variant.name()));
            let fault = self.fault(flags, verdict)?;
            if let Some(row) = row {
                let coverage = proof.coverage.entry(row.clone()).or_default();
                coverage.lines += 1;
                *match (&verdict.pick, &fault) {
                    (_, Some(_)) => &mut coverage.wrong,
                    (Ok(_), None) => &mut coverage.served,
                    (Err(_), None) => &mut coverage.refused,
                } += 1;
            }
            if let Some(fault) = fault {
                faults.entry(fault).or_default().push(flags);
            }
        }
        for variant in self.selectable() {
            proof.problems.extend(self.contradiction(variant)?.map(|error| Problem::of(variant.name(), error)));
            if !reached.contains(variant.name()) {
                proof.problems.push(Problem::of(variant.name(), self.unreachable(variant)?));
            }
        }
        for ((name, fact, causes), lines) in faults {
            let Some((first, others)) = lines.split_first() else { continue };
            let count = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
            let example = format!("for `{}`{count}", shell_join(*first));
            proof.problems.push(Problem::of(name, Error::failed(fact).details(causes).detail(example)));
        }
        Ok(proof)
    }

    /// What is wrong with the verdict, if anything.
    fn fault(&self, flags: &[String], verdict: &Verdict<'a>) -> Result<Option<Fault<'a>>> {
        let message = match &verdict.pick {
            Ok(variant) => {
                let misfits = visible_misfits(variant, &verdict.code);
                let fact = format!("`{}` is selected for programs that it does not fit", variant.name());
                return Ok((!misfits.is_empty()).then_some((variant.name(), fact, misfits)));
            }
            Err(message) => message,
        };
        if self.manifest.errors.iter().any(|refusal| refusal.message.trim() == message) {
            return Ok(None);
        }
        // With `must_fit`, `select` says which of the programs that it fits get the variant.
        let is_owed = |variant: &&Variant| !variant.stated.must_fit && variant.code.fits(&verdict.code, Level::Serves);
        for variant in self.selectable().filter(is_owed) {
            // A variant that needs a custom flag is rightly passed over when that flag is absent.
            if !self.unmet(variant, flags)?.iter().any(|flag| flag.starts_with("-fmultilib-flag=")) {
                let fact = format!("nothing is selected where `{}` fits", variant.name());
                return Ok(Some((variant.name(), fact, Vec::new())));
            }
        }
        Ok(None)
    }

    fn contradiction(&self, variant: &Variant) -> Result<Option<Error>> {
        let Some(select) = variant.stated.select.as_ref().filter(|_| !variant.stated.must_fit) else { return Ok(None) };
        let program = self.clang.accepted_code(&stated::witness(select, variant.code.arch))?;
        let misfits = program.map(|program| visible_misfits(variant, &program)).unwrap_or_default();
        Ok((!misfits.is_empty()).then(|| {
            Error::failed(format!("the selection flags of `{}` contradict its build flags", variant.name()))
                .detail(format!("it is selected by `{}`", shell_join(select)))
                .details(misfits)
                .hint("correct one or the other, or remove the selection flags to have them derived")
        }))
    }

    fn unreachable(&self, variant: &Variant) -> Result<Error> {
        let error = Error::failed(format!("`{}` is unreachable: no command line selects it", variant.name()));
        let own = own_line(variant);
        let unmet = self.unmet(variant, &own)?;
        Ok(match or_rejection(self.judge(&own))?.map(|verdict| verdict.pick) {
            _ if !unmet.is_empty() => error
                .detail(format!("it asks for {}, which its own build flags do not give", quoted_list(unmet)))
                .hint("spell selection flags as `clang -print-multi-flags-experimental` prints them"),
            Ok(Ok(other)) => error
                .detail(format!("its own flags select `{}`", other.name()))
                .hint("remove one, or give it a higher `priority`"),
            Ok(Err(message)) => error.detail(format!("its own flags are refused: {message}")),
            Err(rejection) => error.detail(rejection.summary()),
        })
    }

    /// Whether an `[[expect]]` row is about this C library.
    pub fn answers_for(&self, row: &Expectation, is_main: bool) -> bool {
        row.variant.as_ref().map_or(is_main, |name| self.variants.iter().any(|variant| variant.name() == name))
    }

    /// The manifest's `[[expect]]` rows that are about this C library and do not hold.
    pub fn unmet_expectations(&self, is_main: bool) -> Result<Vec<Problem>> {
        let unmet = parallel::map(self.clang.jobs, &self.manifest.expectations, |row| {
            if !self.answers_for(row, is_main) {
                return Ok(None);
            }
            Ok(unmet_expectation(row, or_rejection(self.judge(&row.flags))?.map(|verdict| verdict.pick)))
        })?;
        Ok(unmet.into_iter().flatten().collect())
    }

    /// Each CPU with each float ABI and each set of properties in use; then each variant's own flags, with hazards.
    fn lines(&self) -> Result<Vec<Line>> {
        let mut properties: BTreeMap<Arch, BTreeSet<Vec<String>>> = BTreeMap::new();
        for variant in self.selectable() {
            let sets = properties.entry(variant.code.arch).or_default();
            // Exceptions and RTTI are independent of the rest, and crossing them too would only double the time.
            let is_for_cxx = |flag: &String| flag == "-fno-exceptions" || flag == "-fno-rtti";
            let (for_cxx, others) = property_flags(variant).into_iter().partition(is_for_cxx);
            sets.extend([Vec::new(), for_cxx, others]);
            sets.extend((variant.code.arch == Arch::Arm).then(|| words(["-mthumb"])));
        }
        let mut lines: BTreeMap<Vec<String>, Option<(Arch, String)>> = BTreeMap::new();
        for (arch, sets) in properties {
            for cpu in self.cpu_lines(arch)? {
                lines.extend(sets.iter().map(|set| ([&cpu[..], set].concat(), Some((arch, set.join(" "))))));
            }
        }
        for variant in self.selectable() {
            let own = own_line(variant);
            let hazards = HAZARDS.iter().filter(|hazard| hazard.starts_with("-f") || !variant.code.arch.is_riscv());
            let witness = variant.stated.select.as_ref().map(|select| stated::witness(select, variant.code.arch));
            let for_size = (variant.stated.options.optimize == Optimize::Size).then_some(&"-Os");
            let with_one_more = hazards.chain(for_size).map(|flag| [own.clone(), words([flag])].concat());
            for line in with_one_more.chain(witness).chain([own.clone()]) {
                lines.entry(line).or_default();
            }
        }
        Ok(lines.into_iter().collect())
    }

    fn cpu_lines(&self, arch: Arch) -> Result<Vec<Vec<String>>> {
        let with_abis = |cpu: &String| {
            let line = |abi: Option<String>| -> Vec<String> {
                [format!("--target={}", arch.family()), format!("-mcpu={cpu}")].into_iter().chain(abi).collect()
            };
            if arch != Arch::Arm {
                return Ok(vec![line(None)]);
            }
            let [soft, softfp, hard] = ["soft", "softfp", "hard"].map(|abi| line(Some(format!("-mfloat-abi={abi}"))));
            let has_registers = self.clang.code(&softfp)?.is_on(Property::FpRegisters);
            Ok([soft, softfp].into_iter().chain(has_registers.then_some(hard)).collect())
        };
        Ok(parallel::map(self.clang.jobs, &self.clang.cpus(arch)?, with_abis)?.concat())
    }
}

/// `pick` is the variant that the row's flags get or the reason why they get none, unless clang rejects them.
pub fn unmet_expectation(row: &Expectation, pick: Result<Result<&Variant, String>>) -> Option<Problem> {
    let expected = row.variant.as_ref().map_or("no library".into(), |name| format!("`{name}`"));
    let error = |found: String| row.place.error(format!("these flags should get {expected}, and {found}"));
    let error = match pick.map(|pick| pick.map(Variant::name)) {
        Ok(pick) if pick.as_ref().ok().copied() == row.variant.as_deref() => return None,
        Ok(Ok(name)) => error(format!("get `{name}`")),
        Ok(Err(message)) => error("get none".into()).detail(message),
        Err(rejection) => error("clang rejects them".into()).detail(rejection.summary()),
    };
    Some(Problem { variant: row.variant.clone(), error })
}

/// Why the variant cannot serve the program, leaving out what clang cannot see and so could not have acted on.
fn visible_misfits(variant: &Variant, program: &Code) -> Vec<String> {
    let mut program = program.clone();
    let is_hidden = |property: &Property| {
        matches!(property, Property::Restriction(_) | Property::AnyAddress | Property::LargeModel)
    };
    program.provides.retain(|provided| !is_hidden(provided));
    variant.code.misfits(&program, Level::Serves).iter().map(Misfit::to_string).collect()
}

fn own_line(variant: &Variant) -> Vec<String> {
    variant.program_flags().into_iter().chain(choices(variant)).collect()
}

fn choices(variant: &Variant) -> Vec<String> {
    let stated = variant.stated.select.iter().flatten().filter(|flag| flag.starts_with("-fmultilib-flag=")).cloned();
    stated.chain(variant.stated.multilib_flags.iter().map(|value| format!("-fmultilib-flag={value}"))).collect()
}

/// The flags, other than the CPU's, that set this variant apart.
fn property_flags(variant: &Variant) -> Vec<String> {
    let code = &variant.code;
    let could_be_unaligned = code.arch == Arch::Aarch64 || code.has("armv6") || code.has("armv7-m");
    let properties = [
        (code.big_endian, "-mbig-endian"),
        (could_be_unaligned && !code.has(UNALIGNED), "-mno-unaligned-access"),
        (code.arch == Arch::Aarch64 && !code.has("fp-armv8"), "-mgeneral-regs-only -mabi=aapcs-soft"),
        (code.is_on(Property::Pic), "-fPIC"),
        (code.is_on(Property::Ropi), "-fropi"),
        (code.is_on(Property::Rwpi), "-frwpi"),
        (!code.is_on(Property::Exceptions), "-fno-exceptions"),
        (!code.is_on(Property::Rtti), "-fno-rtti"),
    ];
    let mut flags = words(properties.iter().filter(|(holds, _)| *holds).flat_map(|(_, flags)| flags.split(' ')));
    flags.extend(Some(Protection::of(code)).filter(|own| *own != protection::NONE).map(Protection::flag));
    // The soft ABIs also suit CPUs with floating point, which default to a hard one.
    let soft_abi = code.setting(Property::Abi).filter(|abi| code.arch.is_riscv() && ["ilp32", "lp64"].contains(abi));
    flags.extend(soft_abi.map(|abi| format!("-mabi={abi}")));
    flags.extend(choices(variant));
    flags
}
