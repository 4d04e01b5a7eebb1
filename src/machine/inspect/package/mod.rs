//! Wheels, APKs and AARs: the files in them, and what they say of the devices that they are for.

mod archive;
mod binary_xml;
mod manifest;
#[cfg(test)]
mod mutations;
mod wheel;

use std::path::Path;

use crate::base::{Error, Result, tree};
pub use archive::{Archive, Entry};
pub use manifest::{Manifest, Stated};
pub use wheel::Tags;

const MANIFEST: &str = "AndroidManifest.xml";
pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    Wheel,
    Apk,
    Aar,
}

pub enum Metadata {
    Wheel(Tags),
    /// The manifest may be missing.
    Apk(Option<Manifest>),
    Aar(Option<Manifest>),
}

pub struct Package {
    pub archive: Archive,
    pub metadata: Metadata,
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Wheel => "whl",
            Self::Apk => "apk",
            Self::Aar => "aar",
        }
    }

    fn by_name(path: &Path) -> Option<Self> {
        let ending = path.extension()?;
        [Self::Wheel, Self::Apk, Self::Aar].into_iter().find(|format| ending.eq_ignore_ascii_case(format.extension()))
    }

    fn by_content(archive: &Archive) -> Option<Self> {
        match archive.entry(MANIFEST) {
            Some(manifest) if binary_xml::is_binary(&manifest.start) => Some(Self::Apk),
            Some(_) => Some(Self::Aar),
            None => wheel::metadata_entry(archive).map(|_| Self::Wheel),
        }
    }
}

impl Metadata {
    pub fn format(&self) -> Format {
        match self {
            Self::Wheel(_) => Format::Wheel,
            Self::Apk(_) => Format::Apk,
            Self::Aar(_) => Format::Aar,
        }
    }
}

impl Package {
    /// Whether the file is named as a package, or is a zip.
    pub fn is_one(path: &Path) -> bool {
        // Asked first, since opening a pipe would wait for a writer.
        path.is_file() && (Format::by_name(path).is_some() || tree::starts_with(path, ZIP_MAGIC))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let mut archive = Archive::open(path)?;

        let format = Format::by_name(path).or_else(|| Format::by_content(&archive)).ok_or_else(|| {
            Error::bad_input(format!("`{}` is a zip, but not a wheel, an APK or an AAR", archive.name))
                .detail(format!("it has neither `*.dist-info/WHEEL` nor `{MANIFEST}` at its top"))
                .hint("unpack it and name its libraries; of an app bundle, name the APKs that `bundletool` makes")
        })?;
        let metadata = match format {
            Format::Wheel => Metadata::Wheel(Tags::read(path, &mut archive)?),
            Format::Apk => Metadata::Apk(read_manifest(&mut archive)?),
            Format::Aar => Metadata::Aar(read_manifest(&mut archive)?),
        };
        Ok(Self { archive, metadata })
    }
}

fn read_manifest(archive: &mut Archive) -> Result<Option<Manifest>> {
    let Some(bytes) = archive.read(MANIFEST)? else { return Ok(None) };
    Manifest::parse(&bytes).map(Some).map_err(|cause| {
        Error::bad_input(format!("the `{MANIFEST}` of `{}` is damaged", archive.name))
            .detail(cause)
            .hint("build the package again, or unpack it and name its libraries and the target's flags")
    })
}
