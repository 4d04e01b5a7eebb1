//! GCC's specs files, as the options that have their effect. Clang itself would ignore them.

use std::path::Path;

use super::{for_linker, library};
use crate::base::{Error, Result, quoted_list};
use crate::clang::Arg;
use crate::commands::driver::bare_metal::headers;
use crate::commands::driver::invocation::Invocation;
use crate::commands::driver::options::PREFIX;
use crate::runtime::{Family, Libc};

/// Stands in the arguments, though not in clang's, for each specs file that asks for semihosted start-up code.
pub const SEMIHOSTED: &str = "--specs=rdimon.specs";

#[derive(Clone, Copy, PartialEq)]
enum Specs {
    Nano,
    Nosys,
    Semihosted,
    /// With the name of its linker script.
    Picolibc(&'static str),
}

const KNOWN: [(&str, Specs); 7] = [
    ("nano.specs", Specs::Nano),
    ("nosys.specs", Specs::Nosys),
    ("rdimon.specs", Specs::Semihosted),
    ("rdimon-v2m.specs", Specs::Semihosted),
    ("semihost.specs", Specs::Semihosted),
    ("picolibc.specs", Specs::Picolibc("picolibc.ld")),
    ("picolibcpp.specs", Specs::Picolibc("picolibcpp.ld")),
];

/// The middle of each macro that chooses picolibc's `printf` and `scanf`, with the letter of that variant.
const FORMAT_MACROS: [(&str, &str); 5] =
    [("DOUBLE", "d"), ("FLOAT", "f"), ("LONG_LONG", "l"), ("INTEGER", "i"), ("MINIMAL", "m")];

pub fn is_option(flag: &str) -> bool {
    matches!(flag.split('=').next(), Some("-specs" | "--specs"))
}

pub fn translate(args: Vec<Arg>, is_for_os: bool) -> Result<Vec<Arg>> {
    let (mut named, mut rest, mut args) = (Vec::new(), Vec::new(), args.into_iter());
    while let Some(arg) = args.next() {
        let Some(option) = arg.flag().filter(|flag| is_option(flag)) else {
            rest.push(arg);
            continue;
        };
        let file = option.split_once('=').map(|(_, file)| file.to_owned());
        let specs = known(&file.or_else(|| args.next()?.words().into_iter().next()).unwrap_or_default(), is_for_os)?;
        named.push(specs);
        match specs {
            Specs::Nano => rest.push(choose(Libc::NewlibNano)),
            Specs::Picolibc(_) => rest.push(choose(Libc::Picolibc)),
            Specs::Nosys | Specs::Semihosted => {}
        }
    }
    let script = named.iter().find_map(|specs| if let Specs::Picolibc(name) = specs { Some(*name) } else { None });
    if let Some(script) = script {
        rest = with_picolibcs_options(rest, script)?;
    }
    let for_link = libraries(&named, &rest);
    Ok([rest, for_link].concat())
}

fn choose(libc: Libc) -> Arg {
    Arg::Flag(format!("{PREFIX}libc={libc}"))
}

fn known(file: &str, is_for_os: bool) -> Result<Specs> {
    let found = KNOWN.iter().find(|(name, _)| Path::new(file).ends_with(name)).filter(|_| !is_for_os);
    let error = || Error::bad_input(format!("cannot give the effect of the specs file `{file}`"));
    match found {
        Some((_, specs)) => Ok(*specs),
        None if file.is_empty() => {
            Err(Error::bad_input("`--specs` names no file").hint("write it as in `--specs=nano.specs`"))
        }
        None if is_for_os => Err(error()
            .detail("clang reads no specs files, and those that crosskiln knows are for bare metal")
            .hint("give the options that the file stands for")),
        None => Err(error()
            .detail(format!("clang reads none, and crosskiln knows {}", quoted_list(KNOWN.map(|(name, _)| name))))
            .hint("give the options that the file stands for")),
    }
}

/// What goes behind the arguments of a link.
fn libraries(named: &[Specs], args: &[Arg]) -> Vec<Arg> {
    let chosen = args.iter().rfind(|arg| arg.flag().is_some_and(|flag| flag.starts_with("--kiln-libc=")));
    let is_newlib = chosen == Some(&choose(Libc::Newlib));
    if named.is_empty() && !is_newlib {
        return Vec::new();
    }
    let invocation = Invocation::new(args, false);
    if !invocation.links() {
        return Vec::new();
    }
    let mut added = Vec::new();
    // With GCC, the library's name alone chooses newlib-nano.
    if is_newlib && invocation.named_libraries().iter().any(|name| name == "c_nano" || name == "g_nano") {
        added.push(choose(Libc::NewlibNano));
    }
    // Most projects name `nano.specs` only in the link, since GCC's compiles see newlib's headers anyway.
    if named.contains(&Specs::Nano) && !invocation.has_prefix("--sysroot=") {
        let files = invocation.linker.files(&invocation.linker.script(None), false);
        let has = |family| headers::compiled_for(family, &files).is_some();
        added.extend((has(Family::Picolibc) && !has(Family::Newlib)).then(|| choose(Libc::Picolibc)));
    }
    added.extend(named.contains(&Specs::Semihosted).then(|| Arg::Flag(SEMIHOSTED.into())));
    // In a sysroot of the user's, only the name can choose it.
    let nano = (Specs::Nano, "c_nano", invocation.has_prefix("--sysroot="));
    for (specs, name, is_needed) in [(Specs::Semihosted, "rdimon", true), (Specs::Nosys, "nosys", true), nano] {
        added
            .extend((named.contains(&specs) && is_needed && invocation.has_default_libraries()).then(|| library(name)));
    }
    added
}

/// picolibc's specs files have options of their own, and supply a script.
fn with_picolibcs_options(args: Vec<Arg>, script: &str) -> Result<Vec<Arg>> {
    let (mut rest, mut libraries, mut start, mut variants) = (Vec::new(), Vec::new(), "crt0".to_owned(), [None; 2]);
    for arg in args {
        let spelling = arg.words().concat();
        let by_macro = FORMAT_MACROS.iter().find(|(name, _)| spelling == format!("-DPICOLIBC_{name}_PRINTF_SCANF"));
        variants = by_macro.map_or(variants, |(_, letter)| [Some(*letter); 2]);
        match arg.flag().and_then(|flag| flag.strip_prefix("--")?.split_once('=')) {
            Some(("oslib", name)) => libraries.push(library(name)),
            Some(("crt0", name)) => start = format!("crt0-{name}"),
            Some((function @ ("printf" | "scanf"), letter)) => {
                let (letter, [printf, scanf]) = (format_variant(&spelling, letter)?, &mut variants);
                *(if function == "printf" { printf } else { scanf }) = Some(letter);
                rest.push(Arg::Flag(format!("-D_PICOLIBC_{}='{letter}'", function.to_uppercase())));
            }
            _ => rest.push(arg),
        }
    }
    let invocation = Invocation::new(&rest, false);
    if !invocation.links() || invocation.linker.is_relocatable {
        return Ok(rest);
    }
    // First, so that the user's own options override it.
    let mut before = vec![for_linker("--gc-sections")];
    if invocation.has_start_files() {
        before.extend([Arg::Flag("-nostartfiles".into()), library(&format!(":{start}.o"))]);
    }
    let mut after = if invocation.has_default_libraries() { libraries } else { Vec::new() };
    for (function, letter) in ["vfprintf", "vfscanf"].into_iter().zip(variants) {
        after.extend(letter.map(|letter| for_linker(&format!("--defsym={function}=__{letter}_{function}"))));
    }
    if invocation.linker.named_scripts().next().is_none() {
        // Behind the user's `--defsym`, which gives the script its memory map.
        after.push(for_linker(&format!("--script={script}")));
    }
    Ok([before, rest, after].concat())
}

fn format_variant(option: &str, letter: &str) -> Result<&'static str> {
    let letters = FORMAT_MACROS.map(|(_, letter)| letter);
    letters.into_iter().find(|known| *known == letter).ok_or_else(|| {
        Error::bad_input(format!("`{option}` has an unknown value"))
            .hint(format!("the values are {}", quoted_list(letters)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clang::args;

    fn translated(line: &str) -> Result<String> {
        let args = translate(args::parse(&shlex::split(line).unwrap()), false)?;
        Ok(Vec::from_iter(args.iter().flat_map(Arg::words)).join(" ").replace("-Xlinker ", "-Wl,"))
    }

    #[test]
    fn each_specs_file_becomes_its_options() {
        for (line, expected) in [
            ("-c a.c -specs nano.specs --specs nosys.specs -g", "-c a.c --kiln-libc=newlib-nano -g"),
            ("--specs=/usr/lib/nosys.specs -specs=semihost.specs a.o", "a.o --specs=rdimon.specs -lrdimon -lnosys"),
            ("-nostdlib --specs=nosys.specs a.o", "-nostdlib a.o"),
            ("--kiln-libc=newlib a.o -lc_nano", "--kiln-libc=newlib a.o -lc_nano --kiln-libc=newlib-nano"),
            ("--sysroot=s --specs=nano.specs a.o", "--sysroot=s --kiln-libc=newlib-nano a.o -lc_nano"),
            (
                "--oslib=semihost --printf=i --specs=picolibc.specs -c a.c",
                "-D_PICOLIBC_PRINTF='i' --kiln-libc=picolibc -c a.c",
            ),
            (
                "--specs=picolibcpp.specs --crt0=hosted --oslib=semihost --scanf=m a.o",
                "-Wl,--gc-sections -nostartfiles -l:crt0-hosted.o --kiln-libc=picolibc -D_PICOLIBC_SCANF='m' a.o \
                 -lsemihost -Wl,--defsym=vfscanf=__m_vfscanf -Wl,--script=picolibcpp.ld",
            ),
        ] {
            assert_eq!(translated(line).unwrap(), expected);
        }
    }

    #[test]
    fn what_has_no_translation_is_bad_input() {
        for line in ["--specs=mynano.specs", "--specs=nano", "-c a.c -specs", "-specs=picolibc.specs --printf=x"] {
            assert_eq!(translated(line).unwrap_err().exit_code(), 2, "{line}");
        }
    }
}
