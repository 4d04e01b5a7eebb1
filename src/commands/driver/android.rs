//! What a link needs so that Android will load its result.

use std::path::PathBuf;

use super::call::Call;
use super::invocation::Invocation;
use crate::base::{Error, Result, report};
use crate::engine::{Engine, Settings};
use crate::machine::inspect::Mapped;
use crate::runtime::Runtime;
use crate::runtime::recipe::tls_bounds;
use crate::runtime::sysroot::Ndk;

pub fn prepare_link(
    call: &mut Call,
    invocation: &Invocation,
    files: &[PathBuf],
    runtime: &Runtime,
    ndk: &Ndk,
    settings: &Settings,
) -> Result<()> {
    if ndk.helpers.is_empty() && invocation.has_default_libraries() {
        let lack = Error::failed(format!("there are no builtins and no unwinder in `{}`", ndk.toolchain.display()));
        report::warning(&lack.hint("name a whole NDK, and not only a copy of its sysroot"));
    }
    // From level 23 on, the loader knows a loaded library only by its soname. The user's comes later, and wins.
    if let Some(name) = invocation.output().and_then(|path| path.file_name()).filter(|_| invocation.is_shared()) {
        call.before.extend(["-Xlinker".into(), "-soname".into(), "-Xlinker".into(), name.to_owned()]);
    }
    order_for_d(call, files, runtime, settings)
}

/// Old D runtimes take the first object's data for the start of the thread-locals.
fn order_for_d(call: &mut Call, paths: &[PathBuf], runtime: &Runtime, settings: &Settings) -> Result<()> {
    let files = Vec::from_iter(paths.iter().filter_map(|path| Some((path, Mapped::open(path).ok()?))));
    let defining = |symbol| files.iter().find(|(_, file)| !file.is_archive() && file.defines(symbol));
    let [start, _] = tls_bounds::SYMBOLS;
    if let Some((path, _)) = defining(start).or_else(|| defining("_Dmain")) {
        call.move_first(path.as_os_str());
    }
    let uses_bounds = files.iter().any(|(_, file)| file.refers_to(&tls_bounds::SYMBOLS));
    if uses_bounds && !files.iter().any(|(_, file)| file.defines(start)) {
        let engine = Engine::new(runtime.store, runtime.compiler, settings.clone());
        call.before.push(engine.build(&*tls_bounds::task(runtime)?)?.join(tls_bounds::OBJECT).into());
    }
    Ok(())
}
