use tar::EntryType::{self, Link, Regular, Symlink};

use super::*;

/// A kind, a path, and a link's target or a file's text.
type Entry<'a> = (EntryType, &'a str, &'a str);

fn tar_of(entries: &[Entry]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (kind, path, text) in entries {
        let mut header = tar::Header::new_gnu();
        let (target, contents) = if *kind == Regular { ("", *text) } else { (*text, "") };
        // The crate's setters refuse the paths that these tests need.
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(*kind);
        header.set_size(contents.len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        builder.append(&header, contents.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

/// Unpacks into `out`, which has the file `private` beside it.
fn unpack_bytes(bytes: &[u8], folder: &str) -> (tempfile::TempDir, Result<Unpacked>) {
    let dir = tempfile::tempdir().unwrap();
    fs_err::write(dir.path().join("archive"), bytes).unwrap();
    fs_err::write(dir.path().join("private"), "private").unwrap();
    let result = unpack_some(&dir.path().join("archive"), |path| path.starts_with(folder), &dir.path().join("out"));
    (dir, result)
}

fn assert_nothing_escaped(dir: &Path) {
    assert!(fs_err::read_dir(dir).unwrap().count() == 3 && !fs_err::metadata(dir).unwrap().permissions().readonly());
    assert_eq!(fs_err::read_to_string(dir.join("private")).unwrap(), "private");
}

#[test]
fn only_the_named_folders_are_unpacked() {
    let (dir, result) = unpack_bytes(&tar_of(&[(Regular, "top/libc/a", ""), (Regular, "top/libcxx/b", "")]), "libc");
    assert_eq!(result.unwrap().top_folder, Path::new("top"));
    assert_eq!(tree::files(&dir.path().join("out")).unwrap(), [Path::new("libc/a")]);
}

#[test]
fn a_file_replaces_a_link_of_its_name_and_is_not_written_through_it() {
    let entries = [
        (Symlink, "top/a", "../private"),
        (Regular, "top/a", "new"),
        (Symlink, "top/b", ".."),
        (Regular, "top/b/", ""),
    ];
    let (dir, result) = unpack_bytes(&tar_of(&entries), "");
    assert_eq!(result.unwrap().links_out, [Path::new("b")]);
    assert_eq!(fs_err::read_to_string(dir.path().join("out/a")).unwrap(), "new");
    assert_nothing_escaped(dir.path());
}

#[test]
fn nothing_lands_outside_the_folder_and_no_hard_link_reaches_there() {
    let up = (Symlink, "top/up", "..");
    for entries in [
        &[(Regular, "top/../escaped", "")][..],
        &[(Regular, "/top/escaped", "")],
        &[up, (Regular, "top/up/escaped", "")],
        &[(Link, "top/a", "top/../private")],
        &[up, (Link, "top/a", "top/up/private")],
    ] {
        let (dir, result) = unpack_bytes(&tar_of(entries), "");
        assert_eq!(result.err().unwrap().exit_code(), 2);
        assert_nothing_escaped(dir.path());
    }
}

const LINKS: [Entry; 12] = [
    (Regular, "top/private", "its own"),
    (Symlink, "top/sub/inside", "../private"),
    (Symlink, "top/sub/root", ".."),
    (Symlink, "top/sub/by-way-of-root", "root/sub/inside"),
    (Symlink, "top/sub/dangling", "../nothing"),
    (Symlink, "top/absolute", "/"),
    (Symlink, "top/chained", "relative"),
    (Symlink, "top/circle", "circle"),
    (Link, "top/hard-link-of-a-link", "top/sub/inside"),
    (Symlink, "top/relative", "../private"),
    (Symlink, "top/through-a-link", "sub/root/../private"),
    (Symlink, "top/through-nothing", "nothing/../../private"),
];

#[test]
fn only_the_links_that_stay_inside_are_kept() {
    let (dir, result) = unpack_bytes(&tar_of(&LINKS), "");
    let names = Vec::from_iter(result.unwrap().links_out.iter().map(|link| format!("top/{}", link.display())));
    assert_eq!(names, Vec::from_iter(LINKS[5..].iter().map(|(_, path, _)| *path)));
    assert_eq!(fs_err::read_to_string(dir.path().join("out/sub/by-way-of-root")).unwrap(), "its own");
    assert_eq!(tree::files_and_links(&dir.path().join("out")).unwrap().len(), 5);
}

#[test]
fn a_damaged_archive_never_panics_or_leads_outside() {
    let mut accepted = 0;
    crate::base::mutations::of_binaries(&[tar_of(&LINKS)], 400, |bytes| {
        // Otherwise nearly all damage would stop at a header's checksum.
        let mut bytes = bytes.to_vec();
        for block in bytes.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
            let mut header = tar::Header::from_byte_slice(block).clone();
            header.set_cksum();
            block.copy_from_slice(header.as_bytes());
        }
        let (dir, result) = unpack_bytes(&bytes, "");
        assert_nothing_escaped(dir.path());
        let out = dir.path().join("out").canonicalize().unwrap();
        for path in result.iter().flat_map(|_| tree::files_and_links(&out).unwrap()) {
            assert!(out.join(path).canonicalize().ok().is_none_or(|real| real.starts_with(&out)));
        }
        accepted += usize::from(result.is_ok());
    });
    assert!(accepted > 100);
}
