//! Lets a project have its own `__dmb` or `__sev`, as those written for GCC do.
//!
//! Clang 22 has them built in, its `<arm_acle.h>` declares them, and no option turns that off. Renaming them always
//! would break `#ifndef __dmb` and the intrinsics themselves. So a name is freed only once clang has complained of it.

use std::collections::BTreeMap;
use std::ffi::OsString;

use super::support_files;
use crate::base::Result;
use crate::store::Store;

/// Each name, with the parameters that the intrinsic has.
#[rustfmt::skip]
const NAMES: [(&str, &str); 9] = [
    ("__dmb", "unsigned"), ("__dsb", "unsigned"), ("__isb", "unsigned"), ("__wfi", "void"), ("__wfe", "void"),
    ("__sev", "void"), ("__sevl", "void"), ("__yield", "void"), ("__nop", "void"),
];

/// What the project does with a name.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// It calls the built-in without `<arm_acle.h>`, as after `#if !__has_builtin(__sev)`.
    Undeclared,
    Macro,
    Function,
}

/// The words with which clang's complaint of each use goes before the name.
const COMPLAINTS: [(&str, Use); 8] = [
    ("call to undeclared library function '", Use::Undeclared),
    ("implicitly declaring library function '", Use::Undeclared),
    ("error: static declaration of '", Use::Function),
    ("error: redefinition of '", Use::Function),
    ("error: definition of builtin function '", Use::Function),
    ("error: conflicting types for '", Use::Function),
    ("note: macro '", Use::Macro),
    ("note: expanded from macro '", Use::Macro),
];

/// The names that clang has complained of so far.
#[derive(Default)]
pub struct OwnNames(BTreeMap<(&'static str, &'static str), Use>);

impl OwnNames {
    /// Returns whether clang's messages name a further one.
    pub fn learn(&mut self, said: &str) -> bool {
        let known = self.0.len();
        for (name, parameters) in NAMES.into_iter().filter(|(name, _)| said.contains(name)) {
            let is_made = |(words, usage): &(&str, Use)| {
                // Colours come between the kind of a message and its text.
                let (kind, text) = words.split_once(": ").unwrap_or(("", words));
                let complaint = format!("{text}{name}'");
                said.lines().any(|line| line.contains(kind) && line.contains(&complaint))
                    && (*usage != Use::Macro
                        || said.lines().any(|line| line.contains("arm_acle.h:") && line.contains("error")))
            };
            if let Some((_, usage)) = COMPLAINTS.into_iter().find(is_made) {
                self.0.entry((name, parameters)).or_insert(usage);
            }
        }
        self.0.len() > known
    }

    /// The flags that free the names.
    pub fn flags(&self, store: &Store) -> Result<Vec<OsString>> {
        let (mut flags, mut first, mut hide, mut restore) = (Vec::new(), String::new(), String::new(), String::new());
        for ((name, parameters), usage) in &self.0 {
            if *usage == Use::Undeclared {
                first += &format!("#ifdef __cplusplus\nextern \"C\"\n#endif\nvoid {name}({parameters});\n");
                continue;
            }
            hide += &format!("#pragma push_macro(\"{name}\")\n#undef {name}\n");
            restore += &format!("#pragma pop_macro(\"{name}\")\n");
            if *usage == Use::Function {
                // Other files and assembly know the function by its real name. Clang warns of that for a static one.
                flags.extend([format!("-D{name}=__own{name}").into(), "-Wno-pragmas".into()]);
                first += &format!("#pragma push_macro(\"{name}\")\n#undef {name}\n");
                first += &format!("#pragma redefine_extname __own{name} {name}\n#pragma pop_macro(\"{name}\")\n");
            }
        }
        let first = format!("#pragma GCC system_header\n#ifndef __ASSEMBLER__\n{first}#endif\n");
        let acle = format!("{hide}#include_next <arm_acle.h>\n{restore}");
        let folder = support_files::folder(store, &[("own_names.h", &first), ("arm_acle.h", &acle)])?;
        flags.extend(["-isystem".into(), folder.clone().into(), "-include".into(), folder.join("own_names.h").into()]);
        Ok(flags)
    }
}
