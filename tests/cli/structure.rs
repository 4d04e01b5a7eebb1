//! The order of the source's folders.

use std::path::Path;

#[test]
fn each_folder_uses_only_those_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path: &Path| std::fs::read_to_string(root.join(path)).unwrap();
    let names = |pattern: &str, text: &str| {
        Vec::from_iter(regex::Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()))
    };
    let order = names(r"(?m)^mod (\w+);", &read("src/lib.rs".as_ref()));
    assert_eq!(order.len(), 11);
    let manual = read("docs/architecture.md".as_ref());
    let table = manual.split("\n\n").find(|paragraph| paragraph.starts_with("| Folder |")).unwrap();
    assert_eq!(order, names(r"(?m)^\| `(\w+)` \|", table));

    for (place, folder) in order.iter().enumerate() {
        let files = walkdir::WalkDir::new(root.join("src").join(folder)).into_iter().map(Result::unwrap);
        for file in files.filter(|file| file.path().extension().is_some_and(|ending| ending == "rs")) {
            let text = read(file.path());
            // `crate::{…}`, and enough `super`s to leave the folder, would hide a use from this test.
            let to_leave = file.depth() + usize::from(file.file_name() != "mod.rs");
            let (code, _) = text.split_once("mod tests {").unwrap_or((&text, ""));
            assert!(!code.contains(&"super::".repeat(to_leave)) && !text.contains("crate::{"), "{file:?}");
            for used in names(r"\bcrate::(\w+)", &text) {
                assert!(order[..=place].contains(&used), "{} uses `{used}`", file.path().display());
            }
        }
    }
}
