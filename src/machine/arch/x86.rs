//! x86-64 and i386, which are targets only with an operating system.

use crate::machine::probe::Module;
use crate::machine::{Arch, Code, Property, note_alignment};

/// Features that restrict code, which the runtime must then respect too.
const RESTRICTIONS: [&str; 4] = ["retpoline", "lvi-", "harden-", "seses"];

pub fn code(arch: Arch, module: &Module) -> Code {
    let mut code = Code::new(arch, false);
    for feature in &module.features {
        if RESTRICTIONS.iter().any(|prefix| feature.starts_with(prefix)) {
            code.provides.insert(Property::restriction(feature));
        } else {
            code.features.insert(feature.clone());
        }
    }
    note_alignment(&mut code, true);
    code
}
