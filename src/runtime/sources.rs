//! The source of a runtime with debug information, as it was compiled.
//!
//! No object may hold a path of the store. So the libraries name a placeholder as the folder that they were compiled
//! in, and a link overwrites that in the program.

use std::sync::Arc;

use super::Runtime;
use crate::engine::{CONFIGURED, Dependencies, Fix, Install, Plan, Source, Task, Work};
use crate::store::Inputs;

/// The folder of the source's tree that stands for the one in which the compiles ran.
pub const BUILD: &str = "build";
const NOTICE: &str =
    "This is the runtime's source as crosskiln compiled it, for debuggers. Edits here change no build.\n";

/// As long as the longest path that can take its place.
pub fn placeholder() -> String {
    format!("{:_<250}/{BUILD}", "/crosskiln-source")
}

/// Has the files of the sysroot's components in one tree, at the paths by which their compiles knew them.
pub fn task(runtime: &Runtime, sysroot: &Task) -> Arc<Task> {
    let (mut layers, mut own_files) = (Vec::new(), vec![(format!("{BUILD}/README"), NOTICE.to_owned())]);
    collect(runtime, sysroot, &mut layers, &mut own_files);
    Task::merge("source for debuggers", runtime.target.label(), layers, own_files)
}

fn collect(runtime: &Runtime, task: &Task, layers: &mut Dependencies, own_files: &mut Vec<(String, String)>) {
    let copy = |source, dependencies, from: &str, to: &str| {
        let work =
            Work::Run { files: Vec::new(), plan: Plan { actions: Vec::new(), installs: vec![Install::new(from, to)] } };
        let name = format!("{} source", task.record.name);
        ("source", Arc::new(Task::new(&name, runtime.target.label(), Inputs::default(), source, dependencies, work)))
    };
    match (&task.work, &task.source) {
        (Work::Merge { .. }, _) => {
            task.dependencies.iter().for_each(|(_, layer)| collect(runtime, layer, layers, own_files));
        }
        (Work::Compile(_) | Work::Make { .. }, Some(source)) => {
            // A source without any fix would be links into the store, which are not installed.
            let fixes = source.fixes.iter().cloned().chain([Fix::add("notice", "", "crosskiln.txt", NOTICE)]);
            layers.push(copy(Some(Source::new(source.view.clone(), fixes.collect())), Vec::new(), "../src", "src"));
            // libc++ is compiled with a copy of its headers in the build folder.
            let (from, to) = (format!("../headers/{}include", runtime.prefix()), format!("{BUILD}/include"));
            let configured = task.dependencies.iter().find(|(name, _)| *name == CONFIGURED);
            let headers =
                configured.filter(|_| task.record.name == "libc++").map(|(_, task)| ("headers", task.clone()));
            layers.extend(headers.map(|headers| copy(None, vec![headers], &from, &to)));
        }
        (Work::Run { files, .. }, _) => {
            own_files.extend(files.iter().map(|(name, text)| (format!("{BUILD}/{name}"), text.clone())));
        }
        _ => {}
    }
}
