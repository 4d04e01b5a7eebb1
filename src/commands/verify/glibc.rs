//! The newest glibc symbol of a program or shared library, which decides the oldest distribution that loads it.

use super::{File, Findings};
use crate::machine::Target;
use crate::machine::glibc::Version;

impl File {
    /// The oldest glibc that loads it, and what asks for that one.
    pub fn needed_glibc(&self) -> Option<(Version, String)> {
        self.bytes.loading(&self.name).ok()??.needed_glibc()
    }
}

pub fn check(file: &File, target: &Target, findings: &mut Findings) {
    if let Some(((needed, cause), limit)) = file.needed_glibc().zip(target.glibc)
        && needed > limit
    {
        let what = format!("needs glibc {needed}, and the target has {limit}");
        findings.refuse(&file.name, what, format!("it uses `{cause}`"), "build and link it again with this triple");
    }
}
