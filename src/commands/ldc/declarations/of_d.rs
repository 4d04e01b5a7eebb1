//! What LDC makes of the modules' declarations for a target.

use std::path::Path;

use super::Modules;
use crate::base::{Error, Result, parallel, process};
use crate::runtime::Ldc;

pub const DESCRIBE: &str = include_str!("describe.d");

#[derive(Debug, Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Shape {
    Signed,
    Unsigned,
    Character,
    Float,
    /// An array of `char`.
    Text,
    Array,
    /// A struct or a union.
    Record,
    Other,
}

pub struct Declaration {
    /// The module that has it as a member.
    pub file: String,
    pub name: String,
    pub what: What,
    /// `None` for an alias of a built-in type.
    pub place: Option<Place>,
}

pub enum What {
    Type(Type),
    Constant { shape: Shape, size: i64, value: i64 },
    Function { symbol: String },
}

pub struct Type {
    pub shape: Shape,
    pub size: i64,
    pub alignment: i64,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub name: String,
    pub shape: Shape,
    pub size: i64,
    /// `None` for a method that stands for a field.
    pub offset: Option<i64>,
}

/// Where something is declared, and under which name. Both numbers start at 1.
#[derive(Clone, PartialEq)]
pub struct Place {
    pub name: String,
    pub file: String,
    pub line: usize,
    pub column: usize,
}

/// LDC, set up for a target.
pub struct Reader<'a> {
    pub ldc: &'a Ldc,
    pub switches: &'a [String],
    /// Has `object.d`, and whatever else the modules import.
    pub imports: &'a Path,
}

impl Reader<'_> {
    /// Reads the `files` that compile for the target, and removes the others, since no program can import them.
    pub fn read_what_compiles(&self, modules: &Modules, files: &mut Vec<String>) -> Result<Vec<Declaration>> {
        match self.read(modules, files) {
            Err(error) if !error.is_no_answer() => {}
            outcome => return outcome,
        }
        let folder = tempfile::tempdir()?;
        modules.write(folder.path())?;
        let compiles = parallel::map(4, files, |file| Ok(self.analyse(folder.path(), file)?.status.success()))?;
        *files = files.drain(..).zip(compiles).filter(|(_, compiles)| *compiles).map(|(file, _)| file).collect();
        self.read(modules, files)
    }

    pub fn read(&self, modules: &Modules, files: &[String]) -> Result<Vec<Declaration>> {
        let folder = tempfile::tempdir()?;
        modules.write(folder.path())?;
        let describe =
            |file: &String| format!("mixin describe!\"{}\";\n", file.trim_end_matches(".d").replace('/', "."));
        let all = DESCRIBE.to_owned() + &String::from_iter(files.iter().map(describe));
        fs_err::write(folder.path().join("all.d"), all)?;
        let output = self.analyse(folder.path(), "all.d")?;
        let said = process::text(&output.stderr);
        if !output.status.success() {
            let version = &self.ldc.version;
            return Err(Error::failed(format!("LDC {version} cannot read D's declarations of the C library"))
                .details(said.lines().filter(|line| line.contains("Error: ")).take(5))
                .hint("use the source and the imports of just this version of LDC"));
        }
        let (mut declarations, mut file) = (Vec::new(), String::new());
        // LDC may say other things too.
        said.lines().for_each(|line| _ = read_line(line, &mut file, &mut declarations));
        Ok(declarations)
    }

    fn analyse(&self, folder: &Path, file: &str) -> Result<std::process::Output> {
        let mut command = process::clean(&self.ldc.program);
        command.current_dir(folder).args(["-conf=", "-o-", "-d", "-I."]).arg("-I").arg(self.imports);
        process::output(command.args(self.switches).arg(file))
    }
}

fn read_line(line: &str, file: &mut String, declarations: &mut Vec<Declaration>) -> Option<()> {
    let number = |word: &str| word.strip_suffix('L')?.parse::<i64>().ok();
    let shape_named = |word: &str| word.parse().unwrap_or(Shape::Other);
    let words: Vec<&str> = line.splitn(5, ' ').collect();
    let (name, what) = match words[..] {
        ["module", name] => {
            *file = format!("{}.d", name.replace('.', "/"));
            return None;
        }
        ["type", name, shape, size, alignment] => {
            let (size, alignment) = (number(size)?, number(alignment)?);
            (name, What::Type(Type { shape: shape_named(shape), size, alignment, fields: Vec::new() }))
        }
        ["constant", name, shape, size, value] => {
            (name, What::Constant { shape: shape_named(shape), size: number(size)?, value: number(value)? })
        }
        ["function", name, symbol] => (name, What::Function { symbol: symbol.into() }),
        ["field" | "accessor", name, shape, size, ref offset @ ..] => {
            let What::Type(owner) = &mut declarations.last_mut()?.what else { return None };
            let offset = offset.first().copied().and_then(number);
            owner.fields.push(Field { name: name.into(), shape: shape_named(shape), size: number(size)?, offset });
            return None;
        }
        ["place", name, line, column, path] => {
            let (line, column) = (number(line)?.try_into().ok()?, number(column)?.try_into().ok()?);
            let file = path.trim_start_matches("./").into();
            declarations.last_mut()?.place = Some(Place { name: name.into(), file, line, column });
            return None;
        }
        _ => return None,
    };
    declarations.push(Declaration { file: file.clone(), name: name.into(), what, place: None });
    Some(())
}
