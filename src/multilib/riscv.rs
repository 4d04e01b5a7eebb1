//! Selection on RISC-V: `-march` is canonical, with every implied extension and its version.

use super::needs::{Limit, LimitKind, Needs};
use super::pattern::{literal, not_starting_with};
use super::yaml::Condition;
use crate::machine::{Code, Property, UNALIGNED};

pub fn extension(name: &str) -> Condition {
    Condition::new(format!("has:rv-{name}"), [format!("-march=rv(32|64)(.*_)?{}[0-9]+p[0-9]+(_.*)?", literal(name))])
}

pub fn needs(code: &Code) -> Needs {
    let abi = Condition::flag(format!("-mabi={}", code.setting(Property::Abi).unwrap_or_default()));
    let features = code.features.iter().filter(|name| *name != UNALIGNED).map(|name| extension(name)).collect();
    let lacks = |name: &str| {
        Condition::new(format!("lacks:rv-{name}"), [format!("-march=rv[^_]*(_{})*", not_starting_with(name, '_'))])
    };
    let without_atomics = Limit {
        kind: LimitKind::Registers,
        kept_by: vec![lacks("zaamo"), lacks("zalrsc")],
        broken_by: Condition::new("uses:atomics", ["-march=rv.*_(zaamo|zalrsc).*".to_owned()]),
        how_built: "without atomic instructions, and so is unsafe beside code that has them",
    };
    let limits = (!code.is_on(Property::Atomics)).then_some(without_atomics).into_iter().collect();
    Needs { base: Vec::new(), abi: vec![abi], features, limits }
}
