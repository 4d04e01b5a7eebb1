//! Makes a package's files fit to be unpacked on Windows.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use super::{Contents, Item, MOST_LINKS};
use crate::base::archive::joined_within;
use crate::base::{Error, Result, fixed_regex, process};

/// Many programs take no path of 260 letters. This leaves the rest to the folder that a package is unpacked in.
const LONGEST_PATH: usize = 200;

/// `top` is the package's top folder.
pub fn adapt(contents: &mut Contents, top: &str) -> Result<()> {
    replace_links(contents)?;
    join_kernel_headers(contents)?;
    check_names(contents, top)
}

/// Windows lets few users make symbolic links, so each becomes a copy of its file or folder.
fn replace_links(contents: &mut Contents) -> Result<()> {
    // Each link, and the path that it leads to from the package's top.
    let mut links = Vec::new();
    for (path, item) in &*contents {
        if let Item::Link(to) = item {
            links.push((path.clone(), path.parent().and_then(|folder| joined_within(folder, to))));
        }
    }
    for _ in 0..MOST_LINKS {
        links.retain(|(path, to)| {
            let Some(to) = to else { return true };
            let below =
                contents.range(to.clone()..).map_while(|(file, item)| Some((file.strip_prefix(to).ok()?, item)));
            let copies =
                Vec::from_iter(below.map(|(rest, item)| (path.join(rest).components().collect(), item.clone())));
            let is_ready = !copies.is_empty() && !copies.iter().any(|(_, item)| matches!(item, Item::Link(_)));
            if is_ready {
                contents.remove(path);
                contents.extend(copies);
            }
            !is_ready
        });
    }
    links.first().map_or(Ok(()), |(path, _)| {
        Err(refusal(format!("`{}` is a symbolic link that no copy can replace", path.display())).hint("remove it"))
    })
}

/// A few of netfilter's headers differ only in case, such as `xt_MARK.h` and `xt_mark.h`. One file can be both.
fn join_kernel_headers(contents: &mut Contents) -> Result<()> {
    let is_netfilters = |path: &&PathBuf| path.to_string_lossy().contains("/linux/netfilter");
    for path in Vec::from_iter(contents.keys().filter(is_netfilters).cloned()) {
        let lower = path.with_file_name(path.file_name().unwrap_or_default().to_ascii_lowercase());
        if let (Some(Item::File(first)), Some(Item::File(second))) = (contents.get(&lower), contents.get(&path))
            && lower != path
        {
            let text = process::text(&[fs_err::read(first)?, fs_err::read(second)?].join(&b'\n'));
            contents.remove(&path);
            contents.insert(lower, Item::Text(text));
        }
    }
    Ok(())
}

fn check_names(contents: &Contents, top: &str) -> Result<()> {
    let forbidden = fixed_regex::text(r#"(?i)[<>:"\\|?*\x00-\x1f]|[. ]$|^(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|$)"#);
    let mut by_lower_case: HashMap<String, &Path> = HashMap::new();
    for path in contents.keys().flat_map(|path| path.ancestors()) {
        let whole = Path::new(top).join(path).to_string_lossy().into_owned();
        match by_lower_case.entry(whole.to_lowercase()) {
            Entry::Occupied(first) if *first.get() == path => continue,
            Entry::Occupied(first) => {
                let cause = format!("`{}` and `{}` differ only in case", first.get().display(), path.display());
                return Err(refusal(cause).hint("rename one of them"));
            }
            Entry::Vacant(place) => place.insert(path),
        };
        if forbidden.is_match(&Path::new(&whole).file_name().unwrap_or_default().to_string_lossy()) {
            return Err(refusal(format!("Windows allows no name like that of `{whole}`")).hint("rename it"));
        }
        let length = whole.encode_utf16().count();
        if length > LONGEST_PATH {
            return Err(refusal(format!("`{whole}` has {length} letters, and the limit is {LONGEST_PATH}"))
                .hint("give the toolchain or the variant a shorter name"));
        }
    }
    Ok(())
}

fn refusal(cause: String) -> Error {
    Error::bad_input("the package could not be unpacked on Windows").detail(cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A text that starts with `>` stands for a link.
    fn adapted(files: &[(&str, &str)]) -> Result<Vec<String>> {
        let item = |text: &str| text.strip_prefix('>').map_or(Item::Text(text.into()), |to| Item::Link(to.into()));
        let mut contents = Contents::from_iter(files.iter().map(|(path, text)| (path.into(), item(text))));
        adapt(&mut contents, "top")?;
        let show = |(path, item): (PathBuf, Item)| match item {
            Item::Text(text) => format!("{}={text}", path.display()),
            _ => format!("{} is no text", path.display()),
        };
        Ok(contents.into_iter().map(show).collect())
    }

    #[test]
    fn links_to_files_folders_and_links_become_copies() {
        let files = [("lib", ">usr/lib"), ("usr/lib/a.so", ">a.so.1"), ("usr/lib/a.so.1", "A"), ("usr/libexec", "B")];
        let expected = ["lib/a.so=A", "lib/a.so.1=A", "usr/lib/a.so=A", "usr/lib/a.so.1=A", "usr/libexec=B"];
        assert_eq!(adapted(&files).unwrap(), expected);
    }

    #[test]
    fn what_windows_cannot_hold_is_refused() {
        let long = "x".repeat(LONGEST_PATH);
        for (files, cause) in [
            (&[("a/loop", ">.")][..], "symbolic link"),
            (&[("gone", ">nowhere")], "symbolic link"),
            (&[("include/A.h", ""), ("include/a.h", "")], "differ only in case"),
            (&[("Lib/a", ""), ("lib/b", "")], "differ only in case"),
            (&[("include/Aux.h", "")], "allows no name"),
            (&[("a:b/c", "")], "allows no name"),
            (&[(&long, "")], "204 letters"),
        ] {
            let said = adapted(files).unwrap_err().to_string();
            assert!(said.contains(cause), "{said}");
        }
    }
}
