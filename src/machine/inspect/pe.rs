//! What the files of Windows say: COFF objects, and programs and DLLs in the PE format.

use std::collections::{BTreeMap, BTreeSet};

use object::{Architecture, FileKind, Object, ObjectKind};

use super::{Content, Kind, name_of};
use crate::machine::{Arch, Code, Property, System};

/// What a program or a DLL takes from other DLLs when it is loaded, and what it offers.
pub struct Imports {
    /// The names that it takes from each DLL. Those that it takes by number are not listed.
    pub needed: BTreeMap<String, BTreeSet<String>>,
    pub offered: BTreeSet<String>,
}

pub fn is_pe_or_coff(data: &[u8]) -> bool {
    matches!(FileKind::parse(data), Ok(FileKind::Coff | FileKind::CoffBig | FileKind::Pe32 | FileKind::Pe64))
}

pub fn read(data: &[u8]) -> object::Result<(Kind, Content)> {
    let file = object::File::parse(data)?;
    let kind = match file.kind() {
        ObjectKind::Executable => Kind::Program,
        ObjectKind::Dynamic => Kind::SharedLibrary,
        _ => Kind::Object,
    };
    let arch = match (file.architecture(), file.sub_architecture()) {
        (Architecture::X86_64, _) => Arch::X86_64,
        (Architecture::Aarch64, None) => Arch::Aarch64,
        (Architecture::Aarch64, Some(_)) => return Ok((kind, Content::Foreign("Arm64EC".into()))),
        (Architecture::I386, _) => Arch::I386,
        (Architecture::Arm, _) => Arch::Arm,
        _ => return Ok((kind, Content::Foreign("an unknown machine".into()))),
    };
    let mut code = Code::new(arch, false);
    code.setup.insert(Property::System, System::Windows.to_string());
    Ok((kind, Content::Code(code)))
}

/// `None` unless it is a program or a DLL.
pub fn imports(data: &[u8]) -> object::Result<Option<Imports>> {
    if !matches!(FileKind::parse(data), Ok(FileKind::Pe32 | FileKind::Pe64)) {
        return Ok(None);
    }
    let (file, mut needed) = (object::File::parse(data)?, BTreeMap::<String, BTreeSet<String>>::new());
    for import in file.imports()? {
        let import = import?;
        if !matches!(import.flags(), object::ImportFlags::Pe { delay: true }) {
            needed.entry(name_of(import.library())).or_default().extend(import.name().name().map(name_of));
        }
    }
    let names = file.exports()?.map(|export| export.map(|export| export.name().name().map(name_of)));
    Ok(Some(Imports { needed, offered: names.filter_map(Result::transpose).collect::<object::Result<_>>()? }))
}
