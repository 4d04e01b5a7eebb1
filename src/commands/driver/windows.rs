//! Completes a command for Windows, and makes the import libraries that its link names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Request;
use super::call::{Call, Stderr};
use super::invocation::Invocation;
use super::link::{Linked, Linking};
use super::supply::Supplied;
use crate::base::{Error, Result, fixed_regex, parallel, process};
use crate::machine::{System, Target};
use crate::runtime::recipe::mingw;
use crate::runtime::{Linkage, Linker, Runtime, sysroot};

/// Refuses what cannot work, before it costs a build.
pub fn check_request(invocation: &Invocation, target: &Target, runtime: &Runtime) -> Result<()> {
    if target.system != System::Windows {
        let refusal =
            |script: &Path| Error::bad_input(format!("`{}` holds resources, which only Windows has", script.display()));
        return invocation.resource_scripts().next().map_or(Ok(()), |script| Err(refusal(script).hint("leave it out")));
    }
    if runtime.options.linker != Linker::Lld {
        return Err(Error::bad_input("only lld links programs for Windows").hint("leave out `-fuse-ld`"));
    }
    sysroot::wants_gcc(runtime).map(drop)
}

impl Request<'_> {
    /// Links. Clang and objects' pragmas name libraries too, so a link that misses some of ours is tried again.
    pub(super) fn link_for_windows<'c>(
        &self,
        link: &Linking,
        mut call: Call<'c>,
        supplied: &Supplied,
    ) -> Result<(Call<'c>, Linked)> {
        let _objects = self.compile_resources(&mut call, supplied)?;
        let mut named = BTreeSet::from_iter(self.invocation.named_libraries().iter().map(|name| archive(name)));
        named.extend(
            self.invocation.has_any(&["-mwindows"]).then(|| ["gdi32", "comdlg32"].map(archive)).into_iter().flatten(),
        );
        let mut folders = self.make_libraries(supplied, &named)?;
        loop {
            self.complete_for_windows(&mut call, supplied, &folders)?;
            let linked = link.run(&call, Stderr::Held)?;
            if linked.exit_code == 0 {
                return Ok((call, linked));
            }
            named.extend(missed_libraries(&process::text(&linked.stderr)));
            let more = self.make_libraries(supplied, &named)?;
            if more.len() == folders.len() {
                return Ok((call, linked));
            }
            folders = more;
        }
    }

    /// For a compile, or a question about the runtime's files. Returns the folders of the libraries that it names.
    pub(super) fn prepare_other_for_windows(&self, call: &mut Call, supplied: &Supplied) -> Result<Vec<PathBuf>> {
        let named = self.invocation.named_libraries().into_iter().filter(|_| self.invocation.query().is_some());
        let folders = self.make_libraries(supplied, &named.flat_map(|name| [archive(&name), name]).collect())?;
        self.complete_for_windows(call, supplied, &folders).map(|()| folders)
    }

    fn complete_for_windows(&self, call: &mut Call, supplied: &Supplied, folders: &[PathBuf]) -> Result<()> {
        supplied.add_to(call, &self.invocation, Linkage::Default)?;
        call.link.folders.extend(folders.iter().map(|folder| format!("-L{}", folder.display())));
        Ok(())
    }

    /// A folder for each of the files that mingw-w64 has and the sysroot lacks.
    fn make_libraries(&self, supplied: &Supplied, files: &BTreeSet<String>) -> Result<Vec<PathBuf>> {
        let is_lacking = |file: &&String| !supplied.sysroot.join("lib").join(file).exists();
        let lacking = BTreeSet::from_iter(files.iter().filter(is_lacking).map(String::as_str));
        if lacking.is_empty() {
            return Ok(Vec::new());
        }
        let list = std::fs::read_to_string(supplied.sysroot.join(mingw::LIST)).unwrap_or_default();
        let wanted = Vec::from_iter(list.split_whitespace().filter(|file| lacking.contains(file)));
        let (configured, engine) = (mingw::configured(&supplied.runtime)?, self.engine());
        parallel::map(self.settings.jobs, &wanted, |file| {
            Ok(engine.build(&mingw::files(&supplied.runtime, &configured, file, &[file]))?.join("lib"))
        })
    }
}

fn archive(name: &str) -> String {
    format!("lib{name}.a")
}

/// The archives that lld says it could not find.
fn missed_libraries(said: &str) -> Vec<String> {
    let pattern = fixed_regex::text(r"unable to find library -l(\S+)|could not open '(?:lib)?([^']+)\.(?:a|lib)'");
    pattern.captures_iter(said).filter_map(|parts| Some(archive(parts.get(1).or(parts.get(2))?.as_str()))).collect()
}
