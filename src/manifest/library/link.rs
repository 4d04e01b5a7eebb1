//! The actions that make libraries and programs of objects.

use super::files::Exclusions;
use super::pkg_config::Package;
use super::products::{Builder, Library, paths};
use crate::base::{Error, Result, archive, words};
use crate::engine::{Action, Operation};
use crate::manifest::is_plain_word;
use crate::manifest::rules::{Key, Product, Settings};
use std::path::PathBuf;

impl<'a> Builder<'a> {
    pub(super) fn add_library(
        &mut self,
        product: &'a Product,
        settings: &Settings,
        mut library: Library,
        headers: &[PathBuf],
    ) -> Result<()> {
        let (name, folder) = (&product.name, format!("{}/lib", self.variant.name()));
        let is_shared = settings.is_on(Key::Shared) && self.variant.target.platform().has_shared_libraries;
        let objects = &paths(&library.objects);
        let checked = self.check_features(&library, &library.objects, &format!("{folder}/{name}"))?;
        let (mut installs, mut links) = (Vec::new(), Vec::new());
        if settings.switch(Key::Static).unwrap_or(true) || !is_shared {
            let archive = format!("{folder}/lib{name}.a");
            let action = Action::new(Operation::Archive(words([&self.tools.ar, "qcD"])), &archive).reading(objects);
            self.graph.actions.push(Action { after: Vec::from_iter(checked.clone()), ..action });
            installs.push(((&archive).into(), format!("lib/lib{name}.a")));
            library.archive = Some(archive);
        }
        let version = settings.last(Key::Version);
        if is_shared && self.is_for_windows() {
            // Windows looks for a DLL beside the program.
            let (file, output) = (format!("lib{name}.dll"), format!("{folder}/lib{name}.dll"));
            self.link(settings, &library, objects, checked, Some(&file), &output)?;
            installs.extend([
                (import_library(&output).into(), format!("lib/{file}.a")),
                ((&output).into(), format!("bin/{file}")),
            ]);
            library.shared = Some(output);
        } else if is_shared {
            let soversion = settings.last(Key::SoVersion).or(version.and_then(|version| version.split('.').next()));
            if let Some(odd) = [version, soversion].into_iter().flatten().find(|text| !is_plain_word(text)) {
                return Err(Error::bad_input(format!("the version `{odd}` cannot be part of a file's name"))
                    .hint("write it like `1.2.3`"));
            }
            let [plain, soname, file] = [None, soversion, version.or(soversion)]
                .map(|ending| format!("lib{name}.so{}", ending.map(|ending| format!(".{ending}")).unwrap_or_default()));
            let chain = [(&plain, &soname), (&soname, &file)].into_iter().filter(|(link, to)| link != to);
            links.extend(chain.map(|(link, to)| (format!("lib/{link}"), to.clone())));
            let output = format!("{folder}/{file}");
            self.link(settings, &library, objects, checked, Some(&soname), &output)?;
            installs.push(((&output).into(), format!("lib/{file}")));
            library.shared = Some(output);
        }
        for header in headers {
            let names = library.include.iter().filter_map(|folder| header.strip_prefix(folder).ok());
            let name = names.min_by_key(|name| name.iter().count()).unwrap_or(self.finder.relative(header));
            if !archive::is_contained(name) {
                return Err(Error::bad_input(format!("`{}` lies in no include folder", header.display()))
                    .hint("add its folder to `include`"));
            }
            installs.push((header.clone(), format!("include/{}", name.display())));
        }
        if library.is_installed {
            let description = format!("{folder}/{name}.pc");
            self.graph.actions.push(Action::write(&self.pkg_config(product, settings, &library)?, &description));
            installs.push((description.into(), format!("lib/pkgconfig/{name}.pc")));
            self.graph.installs.extend(installs);
            self.graph.links.extend(links);
        }
        self.libraries.insert(name, library);
        Ok(())
    }

    fn pkg_config(&self, product: &Product, settings: &Settings, library: &Library) -> Result<Vec<String>> {
        let is_shipped = |name: &&String| self.libraries.get(name.as_str()).is_none_or(|linked| linked.is_installed);
        let package = Package {
            name: &product.name,
            description: settings.last(Key::Description).unwrap_or(&product.name),
            version: settings.last(Key::Version).unwrap_or("0"),
            defines: &library.defines,
            flag: self.cxx_flag.as_deref().filter(|_| library.has_cxx),
            links: library.links.iter().filter(is_shipped).collect(),
            is_shared: library.shared.is_some(),
        };
        package.lines()
    }

    fn linker_script(&self, pattern: &str) -> Result<PathBuf> {
        match &self.finder.find(&[pattern.to_owned()], &Exclusions::default())?[..] {
            [script] => Ok(script.clone()),
            several => Err(Error::bad_input(format!("`{pattern}` matches {} linker scripts", several.len()))
                .hint("name one; it can `INCLUDE` the others")),
        }
    }

    /// A shared library has a `soname`, and a program has none.
    pub(super) fn link(
        &mut self,
        settings: &Settings,
        library: &Library,
        objects: &[String],
        checked: Option<String>,
        soname: Option<&str>,
        output: &str,
    ) -> Result<()> {
        let prefers_shared = settings.is_on(Key::Shared) && self.variant.target.platform().has_shared_libraries;
        let mut inputs: Vec<PathBuf> = objects.iter().chain(&checked).map(PathBuf::from).collect();
        let (mut libraries, mut uses_shared) = (Vec::new(), false);
        for name in &library.links {
            let Some(linked) = self.libraries.get(name.as_str()) else {
                libraries.push(format!("-l{name}"));
                continue;
            };
            let shared = linked.shared.as_ref().filter(|_| prefers_shared || linked.archive.is_none());
            #[expect(clippy::expect_used, reason = "`add_library` makes an archive of each library that is not shared")]
            let file = shared.or(linked.archive.as_ref()).expect("a library is static or shared");
            uses_shared |= shared.is_some();
            inputs.push(file.into());
            match linked.is_whole && shared.is_none() {
                true => libraries.extend(words(["-Wl,--whole-archive", file, "-Wl,--no-whole-archive"])),
                false => libraries.push(file.clone()),
            }
        }
        let mut command = settings.all(Key::Flags).to_vec();
        let script = settings.last(Key::LinkerScript).map(|pattern| self.linker_script(pattern)).transpose()?;
        let byproduct = soname.filter(|_| self.is_for_windows()).map(|_| import_library(output));
        let naming = byproduct.as_ref().map(|file| format!("-Wl,--out-implib,{file}"));
        let naming = naming.or(soname.map(|soname| format!("-Wl,-soname,{soname}")));
        command.extend(naming.into_iter().flat_map(|option| ["-shared".into(), option]));
        command.extend((uses_shared && !self.is_for_windows()).then(|| "-Wl,-rpath,$ORIGIN/../lib".into()));
        command.extend([&words(["-o", output])[..], objects, &libraries, settings.all(Key::LinkFlags)].concat());
        command.extend(script.iter().flat_map(|script| words(["-T", &script.to_string_lossy()])));
        let runtime = match (soname, &script) {
            (Some(_), _) => &self.runtime.shared_library,
            _ if uses_shared || prefers_shared => &self.runtime.dynamic_program,
            (None, Some(_)) => &self.runtime.program_with_script,
            (None, None) => &self.runtime.program,
        };
        let runtime = runtime.clone().suited_to(&[&self.target_flags[..], &command].concat());
        let driver = self.tools.driver(library.has_cxx)?;
        let command = [driver, self.target_flags.clone(), runtime.before(), command, runtime.after()].concat();
        let action = Action::new(Operation::Link(command), output).reading(inputs).reading(script);
        self.graph.actions.push(Action { byproduct, ..action });
        Ok(())
    }
}

fn import_library(dll: &str) -> String {
    format!("{dll}.a")
}
