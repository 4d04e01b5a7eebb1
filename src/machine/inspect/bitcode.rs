//! What LLVM bitcode needs of a target. One `llvm-dis` reads all files, and its answers are remembered by content.

use serde::{Deserialize, Serialize};

use super::{Content, Object};
use crate::base::{Error, Result, process};
use crate::clang::Compiler;
use crate::machine::{self, Arch, Code, Module, Property, arm};
use crate::store::{self, Inputs, Store};

/// Well within any system's limit on a command line.
const FILES_AT_ONCE: usize = 2000;

#[derive(Serialize, Deserialize)]
struct Summary {
    module: Module,
    has_functions: bool,
}

/// Fills in the content of each object that is bitcode.
pub fn read<'a>(store: &Store, compiler: &Compiler, objects: impl IntoIterator<Item = &'a mut Object>) -> Result<()> {
    let mut unread: Vec<&mut Object> =
        objects.into_iter().filter(|object| matches!(object.content, Content::Bitcode)).collect();
    let question = |object: &&mut Object| {
        Inputs::default().with("bitcode", store::digest(&object.bytes[..])).with("compiler", &compiler.identity)
    };
    let summaries = store.memo_each(&unread, question, |objects| {
        let objects: Vec<&Object> = objects.iter().map(|object| &***object).collect();
        let batches = objects.chunks(FILES_AT_ONCE).map(|batch| summarise(compiler, batch));
        Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    })?;
    for (object, Summary { module, has_functions }) in unread.iter_mut().zip(summaries) {
        object.has_code = has_functions;
        object.content = match (machine::code_of_module(&module), module.triple.split('-').next()) {
            (Some(code), _) => Content::Code(as_an_object_states_it(code, &module)),
            (None, Some("") | None) => Content::Bitcode,
            (None, Some(machine)) => Content::Foreign(machine.into()),
        };
    }
    Ok(())
}

fn summarise(compiler: &Compiler, objects: &[&Object]) -> Result<Vec<Summary>> {
    let folder = tempfile::tempdir()?;
    // With `--materialize-metadata`, `llvm-dis` skips the bodies of functions. It writes `N.ll` for `N.bc`.
    let mut command = process::clean(compiler.tool("llvm-dis")?);
    command.current_dir(folder.path()).arg("--materialize-metadata");
    for (number, object) in objects.iter().enumerate() {
        fs_err::write(folder.path().join(format!("{number}.bc")), &object.bytes[..])?;
        command.arg(format!("{number}.bc"));
    }
    // A file of several modules, as with `-fsplit-lto-unit`, gives `N.0.ll` for the first.
    let text_of = |number: usize| {
        ["ll", "0.ll"].iter().find_map(|end| std::fs::read(folder.path().join(format!("{number}.{end}"))).ok())
    };
    let output = process::output(&mut command)?;
    let summary = |(number, object): (usize, &&Object)| {
        let ir = process::text(&text_of(number).ok_or_else(|| {
            Error::bad_input(format!("`{}` is damaged, or bitcode of a later LLVM", object.name))
                .hint("build it again with this clang")
        })?);
        Ok(Summary { module: Module::parse(&ir), has_functions: ir.contains("\ndefine ") })
    };
    let summaries = objects.iter().enumerate().map(summary).collect::<Result<_>>()?;
    // If `llvm-dis` failed though it wrote every file, one of them may be cut short.
    match output.status.success() {
        true => Ok(summaries),
        false => Err(process::no_answer("llvm-dis", &process::tail(&process::text(&output.stderr), 1))),
    }
}

/// Bitcode says some things in other ways than the object that it becomes.
fn as_an_object_states_it(mut code: Code, module: &Module) -> Code {
    match code.arch {
        // Code without floating-point registers passes no floats, and so links with any.
        Arch::Aarch64 => drop(code.abi.remove(&Property::FloatAbi)),
        // `-frwpi` leaves no mark, since it takes effect at the link.
        Arch::Arm if module.features.contains("reserve-r9") => {
            code.setup.insert(Property::R9, arm::R9::Reserved.to_string());
        }
        Arch::Arm if !module.features.is_empty() => {
            code.setup.insert(Property::R9, arm::R9::Ordinary.to_string());
        }
        _ => {}
    }
    code.setup.extend(module.has_shadow_stack.then(|| (Property::ShadowCallStack, "on".into())));
    code.provide_if(Property::Bti, module.has_bti);
    code.provide_if(Property::Pac, module.has_pac);
    code
}
