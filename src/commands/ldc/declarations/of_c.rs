//! Asks clang for the values of constant expressions over the target's headers. No code of the target runs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use crate::base::{Error, Result, fixed_regex, process};
use crate::clang::Compiler;

const FILE_NAME: &str = "questions.c";
#[rustfmt::skip]
const OPTIONS: [&str; 9] = [
    "-w", "-fno-builtin", "-fno-spell-checking", "-fno-caret-diagnostics", "-ferror-limit=0", "-S", "-emit-llvm", "-o", "-",
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Question {
    /// The value of an integer expression.
    Number(String),
    /// The symbol that a function's name is bound to.
    Symbol(String),
}

pub struct Headers<'a> {
    compiler: &'a Compiler,
    flags: &'a [String],
    headers: Vec<PathBuf>,
    /// `None` where C has no such thing.
    answers: HashMap<Question, Option<String>>,
    unanswered: BTreeSet<Question>,
}

impl<'a> Headers<'a> {
    /// Those of `headers` that are missing, or that do not compile, are left out.
    pub fn new(compiler: &'a Compiler, flags: &'a [String], headers: Vec<PathBuf>) -> Self {
        Self { compiler, flags, headers, answers: HashMap::new(), unanswered: BTreeSet::new() }
    }

    /// Repeats `work` until all that it asks has been answered, so that its questions reach clang in a few batches.
    pub fn settle<T>(&mut self, work: impl Fn(&mut Self) -> T) -> Result<T> {
        loop {
            let result = work(self);
            if self.unanswered.is_empty() {
                return Ok(result);
            }
            self.ask_clang()?;
        }
    }

    pub fn number(&mut self, expression: impl Into<String>) -> Option<i64> {
        self.answer(Question::Number(expression.into()))?.parse().ok()
    }

    pub fn symbol(&mut self, function: &str) -> Option<String> {
        self.answer(Question::Symbol(function.into()))
    }

    fn answer(&mut self, question: Question) -> Option<String> {
        let known = self.answers.get(&question).cloned();
        self.unanswered.extend(known.is_none().then_some(question));
        known.flatten()
    }

    fn ask_clang(&mut self) -> Result<()> {
        let questions = Vec::from_iter(std::mem::take(&mut self.unanswered));
        let mut lines = Vec::new();
        for header in self.headers.iter().map(|header| header.display()) {
            lines.extend([format!("#if __has_include(<{header}>)"), format!("#include <{header}>"), "#endif".into()]);
        }
        lines.extend(questions.iter().enumerate().map(|(index, question)| match question {
            Question::Number(expression) => format!("long long answer{index} = (long long) ({expression});"),
            Question::Symbol(function) => format!("void *answer{index} = (void *) &{function};"),
        }));
        let ir = self.compile_what_is_valid(lines)?;
        let global = fixed_regex::text(r"(?m)^@answer([0-9]+) = .*global (?:i64 |ptr @)([-A-Za-z0-9_]+),");
        let pairs = global.captures_iter(&ir).map(|found| found.extract().1);
        let mut values: HashMap<&str, &str> = pairs.map(|[index, value]| (index, value)).collect();
        for (index, question) in questions.into_iter().enumerate() {
            self.answers.insert(question, values.remove(index.to_string().as_str()).map(str::to_owned));
        }
        Ok(())
    }

    /// Blanks the lines that clang refuses until it takes the rest, and returns their IR.
    fn compile_what_is_valid(&self, mut lines: Vec<String>) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join(FILE_NAME);
        let blame = fixed_regex::text(r"(?m)questions\.c:([0-9]+):(?:$|[0-9]+: (?:fatal )?error)");
        loop {
            fs_err::write(&file, lines.join("\n") + "\n")?;
            let output = process::output(self.compiler.command().args(self.flags).args(OPTIONS).arg(&file))?;
            if output.status.success() {
                return Ok(process::text(&output.stdout));
            }
            let said = process::text(&output.stderr);
            let blamed: HashSet<usize> = blame.captures_iter(&said).filter_map(|found| found[1].parse().ok()).collect();
            let refused =
                lines.iter_mut().zip(1..).filter(|(line, number)| !line.is_empty() && blamed.contains(number));
            if refused.map(|(line, _)| line.clear()).count() == 0 {
                return Err(Error::failed("clang cannot read the C library's headers")
                    .detail(process::tail(&said, 5))
                    .hint("look at the sysroot, and at the `-D` options among the flags"));
            }
        }
    }
}
