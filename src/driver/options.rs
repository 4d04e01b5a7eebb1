//! The driver's own options, which start with `--kiln-`.

use clap::ValueEnum;

use crate::error::{Error, Result, quoted_list};
use crate::recipe::{Libc, Optimize, Options};

pub const PREFIX: &str = "--kiln-";
const KNOWN: [&str; 2] = ["--kiln-libc=NAME", "--kiln-opt=size|speed"];

#[derive(Debug, Default)]
pub struct KilnOptions {
    libc: Option<Libc>,
    optimize: Option<Optimize>,
}

impl KilnOptions {
    pub fn parse<'a>(flags: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut options = Self::default();
        for flag in flags.filter(|flag| flag.starts_with(PREFIX)) {
            match flag[PREFIX.len()..].split_once('=') {
                Some(("libc", name)) => options.libc = Some(choice(flag, name)?),
                Some(("opt", goal)) => options.optimize = Some(choice(flag, goal)?),
                _ => {
                    return Err(Error::bad_input(format!("unknown option `{flag}`"))
                        .hint(format!("crosskiln's own options are {}", quoted_list(KNOWN))));
                }
            }
        }
        Ok(options)
    }

    pub fn apply(&self, options: &mut Options) {
        options.libc = self.libc.unwrap_or(options.libc);
        options.optimize = self.optimize.unwrap_or(options.optimize);
    }
}

fn choice<T: ValueEnum + std::fmt::Display>(flag: &str, value: &str) -> Result<T> {
    T::from_str(value, true).map_err(|_| {
        Error::bad_input(format!("`{flag}` has an unknown value"))
            .hint(format!("the values are {}", quoted_list(T::value_variants())))
    })
}
