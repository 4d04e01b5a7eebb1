//! Gives a link the runtimes that its instrumented objects need, whether or not it has the compiles' flags.

use std::path::PathBuf;

use object::{Object, ObjectSection, ObjectSymbol};

use super::Request;
use crate::base::{Error, Result, fixed_regex};
use crate::machine::Target;
use crate::machine::inspect::BITCODE_MAGIC;
use crate::machine::inspect::Mapped;
use crate::runtime::recipe::instrumentation::sections;
use crate::runtime::sysroot::Instrumentation;

const UBSAN_HANDLERS: &str = "__ubsan_handle_";

/// What a link's objects and archives show.
#[derive(Default)]
struct Signs {
    has_counters: bool,
    calls_profile_runtime: bool,
    calls_ubsan: bool,
    calls_minimal_ubsan: bool,
    has_own_ubsan: bool,
    has_own_profile_runtime: bool,
}

impl Signs {
    /// A file that cannot be read is the linker's to report.
    fn of(files: &[PathBuf]) -> Self {
        let mut signs = Self::default();
        for file in files {
            let _ = Mapped::open(file).and_then(|file| file.visit_members(|_, data| signs.add(data)));
        }
        signs
    }

    fn add(&mut self, data: &[u8]) {
        if data.starts_with(BITCODE_MAGIC) {
            return self.add_bitcode(data);
        }
        let Some(file) = object::File::parse(data).ok().filter(|file| file.kind() == object::ObjectKind::Relocatable)
        else {
            return;
        };
        self.has_counters |= file.sections().any(|section| section.name() == Ok(sections::COUNTERS));
        for symbol in file.symbols().filter(|symbol| !symbol.is_local()) {
            let name = symbol.name().unwrap_or_default();
            if !symbol.is_undefined() {
                self.has_own_ubsan |= name.starts_with(UBSAN_HANDLERS);
                self.has_own_profile_runtime |= name == "__llvm_profile_runtime";
            } else if !symbol.is_weak() {
                self.add_reference(name);
            }
        }
    }

    /// Its names stand in one table, with nothing between them.
    fn add_bitcode(&mut self, data: &[u8]) {
        static NAMES: std::sync::LazyLock<regex::bytes::Regex> = std::sync::LazyLock::new(|| {
            fixed_regex::bytes("(?-u)__profc_|llvm_gcov_init|__ubsan_handle_([a-z0-9]+(_[a-z0-9]+){0,4}?_minimal)?")
        });
        for name in NAMES.find_iter(data).filter_map(|found| str::from_utf8(found.as_bytes()).ok()) {
            self.has_counters |= name == "__profc_";
            self.add_reference(name);
        }
    }

    fn add_reference(&mut self, name: &str) {
        self.calls_profile_runtime |= name.starts_with("__llvm_profile_") || name == "llvm_gcov_init";
        if name.starts_with(UBSAN_HANDLERS) {
            *if name.contains("_minimal") { &mut self.calls_minimal_ubsan } else { &mut self.calls_ubsan } = true;
        }
    }
}

impl Request<'_> {
    /// What the link needs and we can supply, and the error to give if the rest is missed.
    pub(super) fn instrumentation(
        &self,
        target: &Target,
        files: &[PathBuf],
    ) -> Result<(Instrumentation, Option<Error>)> {
        let (invocation, is_firmware) = (&self.invocation, target.platform().is_firmware());
        // Much firmware names its libraries itself, and none would name these.
        let gets_libraries = invocation.has_default_libraries() || (is_firmware && !invocation.linker.is_relocatable);
        if !invocation.links() || !gets_libraries {
            return Ok(Default::default());
        }
        let (mut needed, lacking) = Instrumentation::asked_by(self.store, self.compiler, target, invocation.flags())?;
        let signs = Signs::of(files);
        if target.platform().instrumentation.profile && !invocation.has_any(&["-noprofilelib"]) {
            // With an operating system, only counters would go unnoticed: all else is an undefined symbol.
            needed.profile |= match is_firmware {
                true => signs.has_counters || signs.calls_profile_runtime,
                false => signs.has_counters && !signs.has_own_profile_runtime,
            };
        }
        if is_firmware && !invocation.has_any(&["-fno-sanitize-link-runtime"]) {
            needed.ubsan |= signs.calls_ubsan;
            needed.minimal_ubsan |= signs.calls_minimal_ubsan && !signs.has_own_ubsan;
        }
        Ok((needed, lacking))
    }
}
