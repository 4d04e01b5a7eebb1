//! Finds a package's native code, and sorts it by ABI.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Unpacked;
use crate::base::{Error, Result, quoted_list};
use crate::clang::Compiler;
use crate::commands::verify::android::file_name;
use crate::commands::verify::{File, Findings};
use crate::machine::Target;
use crate::machine::android::Abi;
use crate::machine::inspect::package::{Archive, Entry, Format, Metadata, Package, Tags, ZIP_MAGIC};
use crate::machine::inspect::{Content, Kind};
use crate::store::Store;

const ELF_MAGIC: &[u8] = b"\x7fELF";
const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
/// Apps name scripts and archives `lib*.so` to have them installed: zip, gzip, xz, zstd and a script.
const DATA_MAGICS: [&[u8]; 5] = [ZIP_MAGIC, b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"#!"];
const DEBUG_ENDINGS: [&str; 3] = [".debug", ".dbg", ".sym"];
const RETIRED_ABIS: [&str; 2] = ["mips", "mips64"];

pub struct Member {
    pub file: File,
    pub entry: Entry,
    /// The API level that a prefab module states for itself.
    pub own_level: Option<u32>,
}

#[derive(Default)]
pub struct Contents {
    /// The files for each ABI of the package, without those of the wrong machine.
    pub abis: BTreeMap<Abi, Vec<Member>>,
    /// Archives and scripts that are named like libraries, so that the installer treats them as such.
    pub disguised: Vec<(Abi, Entry)>,
    /// What was found while unpacking, by ABI. `None` has what concerns no single ABI.
    pub findings: BTreeMap<Option<Abi>, Findings>,
}

struct Unpacker<'a> {
    store: &'a Store,
    compiler: &'a Compiler,
    archive: Archive,
    scratch: &'a Path,
    count: usize,
    contents: Contents,
}

impl Unpacked {
    /// The `target` gives its ABI to a wheel whose tags name none.
    pub fn open(store: &Store, compiler: &Compiler, path: &Path, target: Option<&Target>) -> Result<Self> {
        let Package { archive, metadata } = Package::open(path)?;
        let (scratch, contents) = (store.scratch()?, Contents::default());
        let entries: Vec<Entry> = archive.entries.iter().filter(|entry| may_be_code(entry)).cloned().collect();
        let has_native_code = !entries.is_empty();
        let mut unpacker = Unpacker { store, compiler, archive, scratch: scratch.path(), count: 0, contents };
        match &metadata {
            _ if !has_native_code => {}
            Metadata::Wheel(tags) => unpacker.add_wheel(entries, tags, target)?,
            _ => unpacker.add_folders(entries, metadata.format())?,
        }
        let Unpacker { archive, contents, .. } = unpacker;
        Ok(Self { name: archive.name, metadata, has_native_code, contents, _scratch: scratch })
    }
}

fn is_code(entry: &Entry) -> bool {
    entry.start.starts_with(ELF_MAGIC) || entry.start.starts_with(ARCHIVE_MAGIC)
}

fn may_be_code(entry: &Entry) -> bool {
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| entry.path.ends_with(ending));
    (is_code(entry) || ends_in(&[".so", ".pyd", ".dylib"])) && !ends_in(&DEBUG_ENDINGS)
}

/// The name of the ABI's folder, if the path is one where Android or its build tools look.
fn abi_folder(path: &str, format: Format) -> Option<&str> {
    match (format, &path.split('/').collect::<Vec<_>>()[..]) {
        (Format::Apk, ["lib", abi, _]) | (Format::Aar, ["jni", abi, _]) => Some(abi),
        (Format::Aar, ["prefab", "modules", _, "libs", folder, _]) => {
            // A module may have several builds for an ABI, in folders such as `android.x86-v2`.
            let name = folder.strip_prefix("android.")?;
            let matching = Abi::ALL.iter().map(|abi| abi.name).filter(|abi| name.starts_with(abi));
            Some(matching.max_by_key(|abi| abi.len()).unwrap_or(name))
        }
        _ => None,
    }
}

/// The machine of an object that is not for the ABI.
fn other_machine(file: &File, abi: Abi) -> Option<String> {
    file.objects.iter().find_map(|object| match &object.content {
        Content::Code(code) if code.big_endian => Some(format!("big-endian {}", code.arch)),
        Content::Code(code) => (code.arch != abi.arch).then(|| code.arch.to_string()),
        Content::Foreign(machine) => Some(machine.clone()),
        Content::Bitcode => None,
    })
}

impl Unpacker<'_> {
    fn findings(&mut self, abi: Option<Abi>) -> &mut Findings {
        self.contents.findings.entry(abi).or_default()
    }

    /// `None` for a file that is only named like a library.
    fn read(&mut self, entry: &Entry, abi: Option<Abi>) -> Result<Option<File>> {
        let name = &entry.name;
        if DATA_MAGICS.iter().any(|magic| entry.start.starts_with(magic)) {
            let why = "it is an archive or a script, and only named like a library";
            self.findings(abi).skip(name, "its contents", why);
            return Ok(None);
        }
        if !is_code(entry) {
            let hint = "build it for Android, or leave it out";
            self.findings(abi).refuse(name, "is not a library for Android", "it is no ELF file", hint);
            return Ok(None);
        }
        self.count += 1;
        let path = self.scratch.join(self.count.to_string());
        self.archive.unpack(entry, &path)?;
        let file = File::read_as(self.store, self.compiler, path, name.clone())?;
        let is_unlinked =
            entry.start.starts_with(ARCHIVE_MAGIC) || file.objects.iter().all(|object| object.kind == Kind::Object);
        if is_unlinked && entry.path.ends_with(".so") {
            let cause = "it is an object or a static archive";
            self.findings(abi).refuse(name, "is not a shared library", cause, "link it with `-shared`");
        }
        Ok(Some(file))
    }

    fn refuse_machine(&mut self, file: &File, abis: &[Abi], machine: &str) {
        let (what, only) = (format!("is not for {}", quoted_list(abis)), abis.first().filter(|_| abis.len() == 1));
        let hint = "build it again with that ABI's target";
        self.findings(only.copied()).refuse(&file.name, what, format!("it is for {machine}"), hint);
    }

    fn add_folders(&mut self, entries: Vec<Entry>, format: Format) -> Result<()> {
        for entry in entries {
            let folder = abi_folder(&entry.path, format);
            let Some(abi) = folder.and_then(Abi::named) else {
                self.note_misplaced(&entry, folder);
                continue;
            };
            self.contents.abis.entry(abi).or_default();
            if !is_code(&entry) && !file_name(&entry.path).starts_with("lib") {
                self.findings(Some(abi)).skip(&entry.name, "its contents", "it is no ELF file");
                continue;
            }
            let Some(file) = self.read(&entry, Some(abi))? else {
                self.contents.disguised.push((abi, entry));
                continue;
            };
            if let Some(machine) = other_machine(&file, abi) {
                self.refuse_machine(&file, &[abi], &machine);
                continue;
            }
            let own_level = self.prefab_level(&entry)?;
            self.contents.abis.entry(abi).or_default().push(Member { file, entry, own_level });
        }
        // The loader meets the copy in `jni`, so that comes first.
        for members in self.contents.abis.values_mut() {
            members.sort_by_key(|member| member.entry.path.starts_with("prefab/"));
        }
        Ok(())
    }

    fn note_misplaced(&mut self, entry: &Entry, folder: Option<&str>) {
        let (name, findings) = (&entry.name, self.findings(None));
        let is_meant_for_the_loader = ["lib/", "jni/"].iter().any(|top| entry.path.starts_with(top)) && is_code(entry);
        if folder.is_some_and(|folder| RETIRED_ABIS.contains(&folder)) {
            findings.skip(name, "all of it", "Android has dropped that ABI");
        } else if is_meant_for_the_loader {
            let abis = quoted_list(Abi::ALL);
            let cause = format!("libraries belong right in `lib/ABI` of an APK or `jni/ABI` of an AAR, for {abis}");
            findings.refuse(name, "is where no device looks", cause, "move it to its ABI's folder");
        } else {
            findings.skip(name, "all of it", "it is in no ABI's folder, so only the app knows its use");
        }
    }

    fn prefab_level(&mut self, entry: &Entry) -> Result<Option<u32>> {
        let folder = entry.path.strip_suffix(file_name(&entry.path));
        let Some(folder) = folder.filter(|folder| folder.starts_with("prefab/")) else { return Ok(None) };
        let stated = self.archive.read(&format!("{folder}abi.json"))?.unwrap_or_default();
        let stated: serde_json::Value = serde_json::from_slice(&stated).unwrap_or_default();
        Ok(stated.get("api").and_then(|level| level.as_u64()?.try_into().ok()))
    }

    /// A wheel has no folders for ABIs, so each file goes to the ABI of its machine.
    fn add_wheel(&mut self, entries: Vec<Entry>, tags: &Tags, target: Option<&Target>) -> Result<()> {
        let name = self.archive.name.clone();
        let abis = wheel_abis(&name, tags, target)?;
        if abis.is_empty() {
            return Ok(());
        }
        if !tags.overruled.is_empty() {
            let (named, inside) = (quoted_list(&tags.platforms), quoted_list(&tags.overruled));
            let cause = format!("its name says {named}, and its `WHEEL` file {inside}");
            let hint = "installers go by the name, and so does this check; `wheel tags` changes both";
            self.findings(None).warn(&name, "has two sets of tags", cause, hint);
        }
        self.contents.abis.extend(abis.iter().map(|abi| (*abi, Vec::new())));
        for entry in entries {
            let Some(file) = self.read(&entry, abis.first().copied().filter(|_| abis.len() == 1))? else { continue };
            match abis.iter().find(|abi| other_machine(&file, **abi).is_none()) {
                Some(abi) => self.contents.abis.entry(*abi).or_default().push(Member { file, entry, own_level: None }),
                None => {
                    let machine = abis.iter().find_map(|abi| other_machine(&file, *abi)).unwrap_or_default();
                    self.refuse_machine(&file, &abis, &machine);
                }
            }
        }
        for abi in abis.iter().filter(|_| abis.len() > 1) {
            if self.contents.abis.get(abi).is_some_and(Vec::is_empty) {
                let (what, cause) = (format!("has no code for `{abi}`"), "one of its tags offers it to that ABI");
                self.findings(Some(*abi)).refuse(&name, what, cause, "make a wheel for each ABI");
            }
        }
        Ok(())
    }
}

/// Empty if the wheel is for another system than the `target`.
fn wheel_abis(name: &str, tags: &Tags, target: Option<&Target>) -> Result<Vec<Abi>> {
    let unknown = |tag: &str| {
        Error::bad_input(format!("`{name}` has a tag for `{tag}`, which is no ABI of Android"))
            .hint(format!("end the tag in one of {}", quoted_list(Abi::ALL.map(|abi| abi.name.replace('-', "_")))))
    };
    let abis = tags.android().map(|(tag, _)| Abi::of_wheel_tag(tag).ok_or_else(|| unknown(tag)));
    let abis = abis.collect::<Result<BTreeSet<_>>>()?;
    let says_nothing = tags.platforms.iter().all(|tag| tag == "any");
    match target {
        _ if !abis.is_empty() => Ok(Vec::from_iter(abis)),
        Some(target) => {
            Ok(Vec::from_iter(Abi::ALL.into_iter().find(|abi| says_nothing && abi.arch == target.code.arch)))
        }
        None if says_nothing => Err(Error::bad_input(format!(
            "`{name}` has native code, and no tag that names a platform"
        ))
        .hint("tag it, as with `android_24_arm64_v8a`, or name a target, as in `-- --target=aarch64-linux-android24`")),
        None => Err(Error::bad_input(format!("`{name}` is not a wheel for Android"))
            .detail(format!("it is for {}", quoted_list(&tags.platforms)))
            .hint("unpack it, and name its libraries and the target's flags")),
    }
}
