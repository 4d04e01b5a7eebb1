//! `gcc`, `g++` and `cpp`: each command becomes one of `cc`'s, or several where `objects` needs more steps.

use super::line::{Language, Line};
use super::{Toolset, answers, dialect, objects, warnings};
use crate::base::{Error, Result, words};
use crate::clang::{Arg, args};
use crate::commands::driver::{self, Manner};

pub fn run(tools: &Toolset, name: &str) -> Result<u8> {
    let given = if name == "cpp" { as_preprocessor(&tools.words()?)? } else { tools.words()? };
    let line = Line::read(tools.arch, name.ends_with("++"), &[tools.preset.clone(), given].concat())?;
    if let Some(exit_code) = answers::of_compiler(tools, name, &line)? {
        return Ok(exit_code);
    }
    let command = Command::new(tools, &line)?;
    if line.assembles() { objects::make(&command) } else { command.run(&line.args, Manner::default()) }
}

/// What every run of `cc` for one command line shares.
pub struct Command<'a> {
    pub tools: &'a Toolset,
    pub line: &'a Line,
    /// The chip and GCC's defaults, which the user's options override.
    before: Vec<String>,
    after: Vec<String>,
    link_defaults: Vec<String>,
}

impl<'a> Command<'a> {
    pub fn new(tools: &'a Toolset, line: &'a Line) -> Result<Self> {
        let chip = line.chip.for_clang(&tools.triple, tools.arch, line.only_links())?;
        // GCC says nothing of an option that the command has no use for.
        let mut before = words(["--kiln-libc=newlib", "-Qunused-arguments"]);
        before.extend(chip.flags);
        let mut defaults = chip.defaults;
        defaults.retain(|flag| flag != "-fshort-enums" || line.switch("short-enums").is_none());
        let link_defaults = if line.only_links() { std::mem::take(&mut defaults) } else { Vec::new() };
        before.extend(defaults);
        let mut after = line.assembler.flags.clone();
        if !line.sources.is_empty() {
            before.extend(dialect::defaults(line, chip.arch));
            after.extend(dialect::headers(&tools.store, line)?);
        }
        after.extend(warnings::for_clang(tools, line)?);
        Ok(Self { tools, line, before, after, link_defaults })
    }

    /// Runs `cc` with these arguments in place of the line's.
    pub fn run(&self, args: &[Arg], manner: Manner) -> Result<u8> {
        // Clang warns of a `-x` after the last input.
        let inputs_end = args.iter().rposition(|arg| matches!(arg, Arg::Input(_))).unwrap_or(args.len());
        let is_idle =
            |place: usize, arg: &Arg| place > inputs_end && arg.flag().is_some_and(|flag| flag.starts_with("-x"));
        let given =
            args.iter().enumerate().filter(|(place, arg)| !is_idle(*place, arg)).flat_map(|(_, arg)| arg.words());
        let all = self.before.iter().cloned().chain(given).chain(self.after.iter().cloned());
        let manner = Manner { link_defaults: self.link_defaults.clone(), is_for_gcc: true, ..manner };
        driver::run_in(manner, self.line.is_cxx, self.tools.with_original_bytes(all))
    }

    /// As `run`, for a step that may well fail. Its errors are returned, not shown.
    pub fn attempt(&self, args: &[Arg]) -> Result<Result<(), String>> {
        match self.run(args, Manner { holds_back: &["error"], ..Manner::returning() }) {
            Ok(0) => Ok(Ok(())),
            Ok(exit_code) => Err(Error::verbatim("error: clang ended without a result", exit_code)),
            Err(error) => error.as_verbatim().map(|(said, _)| Err(said)).ok_or(error),
        }
    }
}

/// `cpp` takes an input and an output, which default to the standard streams, and reads any unknown file as C.
fn as_preprocessor(given: &[String]) -> Result<Vec<String>> {
    let (files, options): (Vec<Arg>, Vec<Arg>) =
        args::parse(given).into_iter().partition(|arg| matches!(arg, Arg::Input(_)));
    let files = Vec::from_iter(files.iter().flat_map(Arg::words));
    let mut all = Vec::from_iter(options.iter().flat_map(Arg::words).chain(["-E".into()]));
    let input = files.first().map_or("-", String::as_str);
    let is_stated = options.iter().filter_map(Arg::flag).any(|flag| flag.starts_with("-x"));
    match Language::of(input, "none", false) {
        _ if is_stated => {}
        None => all.push("-xc".into()),
        // Clang would find nothing to do for it.
        Some(Language::Assembly) => all.push("-xassembler-with-cpp".into()),
        Some(_) => {}
    }
    all.push(input.into());
    match files.get(1..).unwrap_or_default() {
        [] => {}
        [output] => all.extend(["-o".into(), output.clone()]),
        _ => {
            return Err(
                Error::bad_input("`cpp` got more than two files").hint("give it one input, and then its output")
            );
        }
    }
    Ok(all)
}
