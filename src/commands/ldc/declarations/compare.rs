//! Finds the declarations of D that say something else than C's.

use super::of_c::Headers;
use super::of_d::{Declaration, Field, Shape, Type, What};

/// These modules declare a file format, or things of D's own under names of C.
#[rustfmt::skip]
const UNCOMPARED_MODULES: [&str; 8] = [
    "core/stdc/complex.d", "core/stdc/stdarg.d", "core/stdc/stdatomic.d", "core/stdc/tgmath.d",
    "core/sys/linux/config.d", "core/sys/linux/elf.d", "core/sys/linux/perf_event.d", "core/sys/posix/config.d",
];
/// Only the C library makes values of these types. Programs hold pointers, so the layout does not matter.
const OPAQUE_TYPES: [&str; 4] = ["FILE", "_IO_FILE", "__sFILE", "DIR"];
/// Constants that start like this describe D's characters, which are unsigned and hold Unicode.
const CHARACTER_LIMITS: [&str; 3] = ["CHAR_M", "WCHAR_M", "WINT_M"];
/// Tells whether D's `real` is C's `long double`. The rest of `float.h` describes the compiler.
pub const PRECISION_OF_REAL: &str = "LDBL_MANT_DIG";
/// What `__builtin_classify_type` gives for a struct and a union.
const RECORD_CLASSES: [i64; 2] = [12, 13];

pub struct Disagreement<'a> {
    pub declaration: &'a Declaration,
    pub in_c: InC<'a>,
}

pub enum InC<'a> {
    Type(Layout<'a>),
    Constant(i64),
    Symbol(String),
}

pub struct Layout<'a> {
    pub size: i64,
    pub alignment: i64,
    pub is_record: bool,
    /// The fields in D that C has too.
    pub fields: Vec<PlacedField<'a>>,
}

pub struct PlacedField<'a> {
    pub in_d: &'a Field,
    pub offset: i64,
    /// 0 for an array of open length.
    pub size: i64,
}

impl PlacedField<'_> {
    /// Libraries rename and reuse their reserved fields.
    pub fn is_reserved(&self) -> bool {
        self.in_d.name.starts_with('_')
    }

    fn differs(&self) -> bool {
        let differs = |offset| offset != self.offset || (self.size != 0 && self.size != self.in_d.size);
        !self.is_reserved() && self.in_d.offset.is_some_and(differs)
    }
}

pub fn is_compared(file: &str) -> bool {
    !UNCOMPARED_MODULES.contains(&file)
}

/// `has_both_names` says that the C library has `open64` and its kin, as just other names of the plain functions.
pub fn disagreements<'a>(in_d: &'a [Declaration], c: &mut Headers, has_both_names: bool) -> Vec<Disagreement<'a>> {
    let compare = |declaration: &'a Declaration| {
        let name = declaration.name.as_str();
        let in_c = match &declaration.what {
            What::Type(own) => InC::Type(layout(name, own, c).filter(|layout| differs(own, layout))?),
            What::Constant { shape, size, value } if *shape != Shape::Other && is_about_c(declaration) => {
                // The values in D and C may differ in sign alone.
                let is_same = |other: &i64| other == value || (*size == 4 && *other as u32 == *value as u32);
                InC::Constant(c.number(name).filter(|other| !is_same(other))?)
            }
            What::Constant { .. } => return None,
            What::Function { .. } if is_behind_alias(declaration, in_d) => return None,
            What::Function { symbol } => {
                // Other redirections choose among dialects of a function, which take the same types.
                let is_about_width = |other: &String| other.contains("64") || symbol.contains("64");
                let is_same = |other: &String| {
                    other == symbol || (has_both_names && other.replace("64", "") == symbol.replace("64", ""))
                };
                InC::Symbol(c.symbol(name).filter(|other| is_about_width(other) && !is_same(other))?)
            }
        };
        Some(Disagreement { declaration, in_c })
    };
    in_d.iter().filter_map(compare).collect()
}

/// D makes `open` an alias of `open64`, so D's `open64` stands for C's `open`.
fn is_behind_alias(function: &Declaration, all: &[Declaration]) -> bool {
    let is_alias = |plain| all.iter().any(|other| other.name == plain && other.place == function.place);
    function.name.strip_suffix("64").is_some_and(is_alias)
}

fn is_about_c(constant: &Declaration) -> bool {
    match (constant.file.as_str(), constant.name.as_str()) {
        ("core/stdc/float_.d", name) => name == PRECISION_OF_REAL,
        // This module has the kernel's `NCCS`, and `termios.h` has the C library's.
        ("core/sys/posix/sys/ioctl.d", "NCCS") => false,
        (_, name) => !["__", "FP_FAST_"].iter().chain(&CHARACTER_LIMITS).any(|start| name.starts_with(start)),
    }
}

fn differs(in_d: &Type, in_c: &Layout) -> bool {
    in_d.size != in_c.size || in_d.alignment != in_c.alignment || in_c.fields.iter().any(PlacedField::differs)
}

fn layout<'a>(name: &str, in_d: &'a Type, c: &mut Headers) -> Option<Layout<'a>> {
    let mut spellings = vec![name.to_owned()];
    if in_d.shape == Shape::Record {
        // D has no tags, so `struct stat` is `stat_t` there.
        let tag = name.strip_suffix("_t").or(name.strip_suffix('_')).unwrap_or(name);
        spellings.extend([format!("struct {name}"), format!("union {name}"), format!("struct {tag}")]);
    }
    if OPAQUE_TYPES.contains(&name) || (name.starts_with('_') && in_d.shape != Shape::Record) {
        return None;
    }
    // Only a complete type of objects can be an array's element. The cast refuses the name of a variable.
    let sizes = spellings.iter().map(|spelt| Some((spelt, c.number(format!("sizeof(*({spelt} (*)[1]) 0)"))?)));
    // An empty struct in D stands for one whose contents are not its business.
    let is_declared = in_d.shape != Shape::Record || !in_d.fields.is_empty();
    let (spelt, size) = Vec::from_iter(sizes).into_iter().flatten().next().filter(|_| is_declared)?;
    let place = |field: &'a Field| {
        // POSIX replaced `st_mtimensec` and its kin.
        let member =
            field.name.strip_suffix("timensec").map_or(field.name.clone(), |start| format!("{start}tim.tv_nsec"));
        let size = c.number(format!("sizeof((({spelt} *) 0)->{member})")).unwrap_or(0);
        Some(PlacedField { in_d: field, offset: c.number(format!("__builtin_offsetof({spelt}, {member})"))?, size })
    };
    let fields = in_d.fields.iter().filter_map(place).collect();
    let class = c.number(format!("__builtin_classify_type(*({spelt} *) 0)"));
    let is_record = class.is_some_and(|class| RECORD_CLASSES.contains(&class));
    Some(Layout { size, alignment: c.number(format!("_Alignof({spelt})"))?, is_record, fields })
}

impl std::fmt::Display for Disagreement<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = &self.declaration.name;
        match (&self.declaration.what, &self.in_c) {
            (What::Type(in_d), InC::Type(in_c)) => {
                write!(f, "`{name}` has {} bytes aligned to {} in D, ", in_d.size, in_d.alignment)?;
                write!(f, "and {} aligned to {} in C", in_c.size, in_c.alignment)?;
                for field in in_c.fields.iter().filter(|field| field.differs()).take(3) {
                    let Field { name, size, offset, .. } = field.in_d;
                    write!(f, "\n  `{name}` has {size} bytes at offset {} in D, ", offset.unwrap_or_default())?;
                    write!(f, "and {} at {} in C", field.size, field.offset)?;
                }
                Ok(())
            }
            (What::Constant { value, .. }, InC::Constant(other)) if name == PRECISION_OF_REAL => {
                write!(f, "`real` has {value} bits of precision in D, and `long double` has {other} in C")
            }
            (What::Constant { value, .. }, InC::Constant(other)) => {
                write!(f, "`{name}` is {value} in D, and {other} in C")
            }
            (What::Function { symbol }, InC::Symbol(other)) => {
                write!(f, "`{name}` is the symbol `{symbol}` in D, and `{other}` in C")
            }
            _ => write!(f, "`{name}` is another kind of thing in C"),
        }
    }
}
