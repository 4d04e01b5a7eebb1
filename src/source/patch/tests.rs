//! What patches make of a small tree. Where one applies, the result is GNU patch's or `git apply`'s.

use super::*;
use crate::base::mutations;

const FILES: [(&str, &str); 5] = [
    ("f.c", "one\ntwo\nthree\nfour\nfive\nsix\n"),
    ("g.c", "g\n"),
    ("dos.c", "one\r\ntwo\r\n"),
    ("bare.c", "last"),
    ("run.sh", "#!/bin/sh\n"),
];
const F: &str = "--- a/f.c\n+++ b/f.c\n@@ -1,2 +1,2 @@\n-one\n+1\n two\n";
const F_AFTER: &str = "f.c=1\ntwo\nthree\nfour\nfive\nsix\n";
const F_END: &str = "@@ -5,2 +5,2 @@ int main()\n five\n-six\n+6\n";
const G: &str = "--- a/g.c\n+++ b/g.c\n@@ -1 +1 @@\n-g\n+G\n";
const MAIL: &str = "From 0123456789012345678901234567890123456789 Mon Sep 17 00:00:00 2001\nSubject: A fix\n\n\
                    - a list\n+ more\n    @@ -1 +1 @@\nOnly in tests: x\n---\n f.c | 2 +-\n\n";

fn source() -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    FILES.iter().for_each(|(name, text)| fs_err::write(root.path().join(name), text).unwrap());
    host::symlink("g.c", root.path().join("link.c")).unwrap();
    root
}

/// Each changed file as `name=contents`, or as `name` alone if it is gone.
fn applied(root: &Path, patch: &[u8]) -> Result<String> {
    let mut changes = Changes::new();
    parse::edits("a.patch".as_ref(), patch)?.iter().try_for_each(|edit| edit.apply(root, &mut changes))?;
    let describe = |(path, contents): (PathBuf, Option<Vec<u8>>)| match contents {
        Some(bytes) => format!("{}={}", path.display(), crate::base::process::text(&bytes)),
        None => format!("{}\n", path.display()),
    };
    Ok(changes.into_iter().map(describe).collect())
}

fn git(name: &str) -> String {
    format!("diff --git a/{name} b/{name}\n")
}

fn sound_patches() -> Vec<(String, String)> {
    let both = format!("{F_AFTER}g.c=G\n");
    let moved = |how: &str| format!("diff --git a/g.c b/h.c\nsimilarity index 100%\n{how} from g.c\n{how} to h.c\n");
    let epoch = "\t1970-01-01 01:00:00.000000000 +0100";
    vec![
        (format!("{}{F}{G}", git("f.c")), both.clone()),
        (format!("{F}{}{G}", git("g.c")), both.clone()),
        (format!("{MAIL}{}{F}-- \n2.39\n\n{MAIL}{}{G}-- \n2.39\n", git("f.c"), git("g.c")), both.clone()),
        (format!("\u{feff}{}{G}", F.replace('\n', "\r\n")), both.clone()),
        (format!("{F}\nNext:\n- mend g\n{G}"), both),
        (format!("{F}# and the end\n{F_END}"), F_AFTER.replace("six", "6")),
        (F.replace("-1,2 +1,2", "-4000000000,2 +7,2").replace("b/f.c", "b/.//f.c"), F_AFTER.into()),
        (F.trim_end().into(), F_AFTER.into()),
        ("--- a/dos.c\n+++ b/dos.c\n@@ -1,2 +1,2 @@\n one\r\n-two\r\n+2\r\n".into(), "dos.c=one\r\n2\r\n".into()),
        ("--- a/bare.c\n+++ b/bare.c\n@@ -1 +1 @@\n-last\n\\ No newline\n+last\n".into(), "bare.c=last\n".into()),
        (format!("--- a/g.c\n+++ b/g.c{epoch}\n@@ -1 +0,0 @@\n-g\n"), "g.c\n".into()),
        (format!("--- a/a b.c{epoch}\n+++ b/a b.c\t2026-01-01\n@@ -0,0 +1 @@\n+new\n"), "a b.c=new\n".into()),
        ("--- /dev/null\n+++ \"b/\\303\\251\\\".c\"\n@@ -0,0 +1 @@\n+new\n".into(), "é\".c=new\n".into()),
        (format!("{}new file mode 100644\n{G}", git("an empty file")), "an empty file=g.c=G\n".into()),
        (format!("{}old mode 100644\nnew mode 100755\n", git("run.sh")), "run.sh=#!/bin/sh\n".into()),
        (moved("rename") + &G.replace("b/g.c", "b/h.c"), "g.c\nh.c=G\n".into()),
        (format!("{}{G}{}", git("g.c"), moved("copy")), "g.c=G\nh.c=g\n".into()),
        (format!("{}{G}{MAIL}{}", git("g.c"), moved("copy")), "g.c=G\nh.c=G\n".into()),
    ]
}

#[test]
fn every_hunk_of_a_sound_patch_applies() {
    let root = source();
    for (patch, expected) in sound_patches() {
        assert_eq!(applied(root.path(), patch.as_bytes()).map_err(|error| error.to_string()), Ok(expected), "{patch}");
    }
}

#[test]
fn a_patch_that_cannot_apply_whole_is_refused_with_the_cause() {
    let root = source();
    let append = "--- a/g.c\n+++ b/g.c\n@@ -1 +1,2 @@\n g\n+more\n";
    let prepend = "--- a/g.c\n+++ b/g.c\n@@ -1 +1,2 @@\n+more\n g\n";
    for (patch, cause) in [
        (format!("{F}+more\n"), "a.patch:7`\n  this line adds or removes one, and is part of no hunk"),
        (format!("{F} three\n\n-four\n"), "a.patch:9`\n  this line adds or removes"),
        (format!("{F}A remark\n+more\n"), "a.patch:8`\n  this line adds or removes"),
        (format!("{F} {F_END}"), "its `@@` line is damaged"),
        (format!("{F}-- \n{F_END}"), "this hunk follows no `---`"),
        (F.replace("-1,2 +1,2", "-1,3 +1,3") + F_END, "does not have the lines"),
        (F.replace("-1,2 +1,2", "-1,3 +1,3"), "cut short"),
        (F.replace("-1,2", "-1,99999999999999999999"), "this `@@` line is damaged"),
        (G.trim_end().into(), "cut short"),
        (format!("{F}diff -ru a/g.c b/g.c\n"), "cut short"),
        (format!("{F}{}index 1..2 100644\n", git("g.c")), "has no hunks"),
        (format!("--- a/g.c\n+++ b/g.c\n{F}"), "has no hunks"),
        (format!("*** a/g.c\n--- b/g.c\n***************\n*** 1 ****\n! g\n--- 1 ----\n! G\n{F}"), "context diff"),
        (format!("diff a/g.c b/g.c\n1c1\n< g\n---\n> G\n{F}"), "not a unified diff"),
        (format!("{F}Binary files a/x and b/x differ\n"), "binary file"),
        (format!("{}new file mode 100644\nGIT binary patch\nliteral 1\n{F}", git("x")), "binary file"),
        (format!("Only in b: new.c\n{F}"), "`diff -N`"),
        (format!("{}new file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+g.c\n", git("l")), "symbolic link"),
        ("diff --git s/n.c s/n.c\nnew file mode 100644\n".into(), "--no-prefix"),
        (G.replace("g.c", "link.c"), "a link lies on its path"),
        (G.replace("g.c", "absent.c"), "no such file"),
        (G.replace("/g.c", "/../g.c"), "outside the source tree"),
        (G.replace("+G", "+g"), "leaves it as it is"),
        (format!("{}old mode 100644\nnew mode 100755\n", git("g.c")), "only its mode"),
        ("A description alone\n".into(), "holds no changes"),
        ("--- a/f.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-one\n".into(), "holds lines that the patch does not"),
        (format!("{}deleted file mode 100644\n", git("g.c")), "holds lines that the patch does not"),
        ("--- /dev/null\n+++ b/g.c\n@@ -0,0 +1 @@\n+g\n".into(), "exists already"),
        ("diff --git a/g.c b/f.c\nrename from g.c\nrename to f.c\n".into(), "exists already"),
        (format!("{G}{G}"), "applied already, or reversed"),
        (append.repeat(2), "has the change already"),
        (prepend.repeat(2), "has the change already"),
        (format!("{G}@@ -1 +1 @@\n-g\n+H\n"), "hunk 2, at line 1, does not match any lines that the other"),
        (F.replace("f.c", "dos.c"), "its lines end differently"),
        ("--- a/bare.c\n+++ b/bare.c\n@@ -1,0 +2 @@\n+more\n".into(), "without a line feed"),
        ("--- a/g.c\n+++ b/g.c\n@@ -9,0 +10 @@\n+more\n".into(), "hunk 1, at line 9, does not match"),
    ] {
        let outcome = applied(root.path(), patch.as_bytes()).map_err(|error| error.to_string());
        assert!(outcome.as_ref().is_err_and(|said| said.contains(cause)), "{patch}\ngave {outcome:?}");
    }
}

#[test]
fn a_damaged_patch_is_refused_or_read_with_all_its_hunks() {
    let root = source();
    let originals = Vec::from_iter(sound_patches().into_iter().map(|(patch, _)| patch));
    mutations::of_text_files(&originals, 4000, |patch| {
        let Ok(edits) = parse::edits("a.patch".as_ref(), patch) else { return };
        let stated = patch.split(|byte| *byte == b'\n').filter(|line| line.starts_with(b"@@ -")).count();
        assert_eq!(edits.iter().map(|edit| edit.hunks.len()).sum::<usize>(), stated);
        assert!(applied(root.path(), patch).err().is_none_or(|error| error.exit_code() == 2));
    });
}
