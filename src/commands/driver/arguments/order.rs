//! Puts the runtime's libraries where lld takes from them what GNU ld would.
//!
//! GNU ld takes nothing from a library for the objects that follow it. lld does, as soon as it reads a reference, and so
//! would take the library's `malloc` or `_write` before it has seen the program's own.

use super::{for_linker, library};
use crate::clang::Arg;
use crate::commands::driver::invocation::{Invocation, is_runtimes};
use crate::machine::inspect::linker_line::passed_to_linker;

/// Options that name a script in the next word.
const SCRIPT_OPTIONS: [&str; 3] = ["-T", "--script", "-script"];

pub fn arrange(args: Vec<Arg>) -> Vec<Arg> {
    let invocation = Invocation::new(&args, false);
    if !invocation.links() {
        return args;
    }
    let has_libraries_in_script = !invocation.linker.script(None).inputs.is_empty();
    let wants_board = invocation.wants_board() && !invocation.has_prefix("--sysroot=");
    let semihosting = invocation.linker.libraries().find(|name| name.starts_with("rdimon") || *name == "semihost");
    let semihosting = semihosting.or(wants_board.then_some("semihost")).map(library);

    let single = Vec::from_iter(args.iter().flat_map(one_word_each));
    let mut arranged = libraries_behind_objects(single.clone());
    let stubs = arranged.iter().position(|arg| library_of(arg).is_some_and(|name| name == "nosys" || name == "gloss"));
    if let Some((place, semihosting)) = stubs.zip(semihosting) {
        // Calls that work take precedence over those that only fail.
        arranged.insert(place, semihosting);
    }
    if has_libraries_in_script {
        arranged = scripts_last(arranged);
    }
    if arranged == single { args } else { arranged }
}

fn one_word_each(arg: &Arg) -> Vec<Arg> {
    match arg.flag().and_then(|flag| flag.strip_prefix("-Wl,")) {
        Some(list) => list.split(',').filter(|word| !word.is_empty()).map(for_linker).collect(),
        None => vec![arg.clone()],
    }
}

fn linker_word(arg: &Arg) -> Option<String> {
    passed_to_linker(arg)?.into_iter().next()
}

fn library_of(arg: &Arg) -> Option<String> {
    linker_word(arg)?.strip_prefix("-l").filter(|name| !name.is_empty()).map(str::to_owned)
}

fn libraries_behind_objects(args: Vec<Arg>) -> Vec<Arg> {
    let is_object = |arg: &Arg| matches!(arg, Arg::Input(path) if !path.ends_with(".a"));
    let Some(last_object) = args.iter().rposition(is_object) else { return args };
    let is_ours = |arg: &Arg| library_of(arg).is_some_and(|name| is_runtimes(&name) && !name.contains("crt0"));
    let is_users = |arg: &Arg| matches!(arg, Arg::Input(_)) || (library_of(arg).is_some() && !is_ours(arg));
    let last_input = args.iter().rposition(is_users).unwrap_or(last_object);

    let (mut arranged, mut held, mut is_whole) = (Vec::new(), Vec::new(), false);
    for (place, arg) in args.into_iter().enumerate() {
        match linker_word(&arg).as_deref().map(|word| word.trim_start_matches('-')) {
            Some("whole-archive") => is_whole = true,
            Some("no-whole-archive" | "pop-state") => is_whole = false,
            _ => {}
        }
        if place < last_object && !is_whole && is_ours(&arg) {
            held.push(arg)
        } else {
            arranged.push(arg)
        }
        if place >= last_input && !is_whole {
            arranged.append(&mut held);
        }
    }
    arranged.extend((!held.is_empty()).then(|| for_linker("--no-whole-archive")));
    [arranged, held].concat()
}

/// GCC gives the linker `-T` last, and clang gives it first.
fn scripts_last(args: Vec<Arg>) -> Vec<Arg> {
    let (mut rest, mut scripts, mut is_value) = (Vec::new(), Vec::new(), false);
    for arg in args {
        let words = passed_to_linker(&arg).unwrap_or_default();
        let word = words.first().map_or("", String::as_str);
        let is_address = ["-Ttext", "-Tdata", "-Tbss"].iter().any(|option| {
            word.strip_prefix(option).is_some_and(|rest| rest.is_empty() || rest.starts_with(['=', '-']))
        });
        let is_script = is_value || (SCRIPT_OPTIONS.iter().any(|option| word.starts_with(option)) && !is_address);
        is_value = !is_value && words.len() == 1 && SCRIPT_OPTIONS.contains(&word);
        if is_script { scripts.extend(words.iter().map(|word| for_linker(word))) } else { rest.push(arg) }
    }
    [rest, scripts].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clang::args;

    fn text(args: &[Arg]) -> String {
        Vec::from_iter(args.iter().flat_map(Arg::words)).join(" ").replace("-Xlinker ", "-Wl,")
    }

    #[test]
    fn the_runtimes_libraries_follow_the_programs_own_files() {
        for (line, expected) in [
            ("-Wl,-s,-x a.o -lc -lown -lm", "-Wl,-s,-x a.o -lc -lown -lm"),
            ("-Wl,-(,-lc,-lm,-) -lown a.o b.a -o c", "-Wl,-( -Wl,-) -lown a.o b.a -Wl,-lc -Wl,-lm -o c"),
            (
                "-lc a.o -Wl,--whole-archive b.a -Wl,--no-whole-archive",
                "a.o -Wl,--whole-archive b.a -Wl,--no-whole-archive -lc",
            ),
            ("-Wl,--whole-archive -lm a.o", "-Wl,--whole-archive -lm a.o"),
            ("-nostartfiles a.o -lnosys -lrdimon", "-nostartfiles a.o -lrdimon -lnosys -lrdimon"),
            ("a.o -lnosys", "a.o -lsemihost -lnosys"),
        ] {
            assert_eq!(text(&arrange(args::parse(&shlex::split(line).unwrap()))), expected);
        }
    }

    #[test]
    fn scripts_keep_their_order() {
        let line = shlex::split("-Ta -Xlinker -T -Xlinker b -Xlinker -Ttext=0 -T c -Xlinker --script=d a.o").unwrap();
        let expected = "-Wl,-Ttext=0 a.o -Wl,-Ta -Wl,-T -Wl,b -Wl,-T -Wl,c -Wl,--script=d";
        assert_eq!(text(&scripts_last(args::parse(&line))), expected);
    }
}
