//! Turns TOML, presets and vendor JSON into variants, with the place of each value for messages.

mod axes;
mod document;
pub mod failures;
mod glob;
pub mod library;
pub mod llvm;
mod lock;
#[cfg(test)]
mod mutations;
mod names;
mod patches;
mod preset;
mod rejection;
pub mod rules;
mod schema;
mod sources;
pub mod tools;
mod variant;
pub mod vendor;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::{Error, Result, host};
use crate::runtime::LibcName;
use crate::runtime::recipe::libclc;
pub use axes::Stated;
use document::Document;
pub use document::{Place, read_text, suggestion};
pub use glob::Glob;
pub use preset::Preset;
pub use rejection::or_rejection;
use rules::{Key, Overrides, Rules};
pub use schema::Suite;
use schema::{At, Settings};
pub use variant::Variant;

pub const FILE_NAME: &str = "crosskiln.toml";
const MOST_VARIANTS: usize = 10_000;
/// In `[[expect]]` and `[[error]]`, for no variant.
const NONE: &str = "none";

pub struct Manifest {
    /// `None` for a preset.
    pub path: Option<PathBuf>,
    /// `product`, followed by the version.
    pub name: String,
    pub product: String,
    pub version: Option<String>,
    pub llvm: llvm::Llvm,
    /// The C library whose variants lie directly in `lib/clang-runtimes`.
    pub main_libc: LibcName,
    pub variants: Vec<Stated>,
    pub gpu_variants: Vec<Stated>,
    pub gpu: libclc::Options,
    pub rules: Rules,
    /// `[defaults]` as a variant without a target.
    pub defaults: Stated,
    pub custom_flags: Vec<CustomFlag>,
    pub errors: Vec<Refusal>,
    pub expectations: Vec<Expectation>,
    pub expected_failures: Vec<failures::ExpectedFailure>,
    sources: Vec<sources::Stated>,
    /// `None` for a preset and for vendor JSON.
    lock_path: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct CustomFlag {
    pub name: String,
    pub values: Vec<String>,
    pub default: String,
}

pub struct Refusal {
    pub flags: Vec<String>,
    pub message: String,
    /// How many of the manifest's variants come before it.
    pub position: usize,
}

pub struct Expectation {
    pub flags: Vec<String>,
    pub variant: Option<String>,
    pub place: Place,
}

pub fn json_schema() -> schemars::Schema {
    schemars::schema_for!(schema::File)
}

impl Manifest {
    /// `libcs`, if there are any, replace the toolchain's.
    pub fn from_preset(preset: Preset, libcs: &[LibcName], overrides: &Overrides) -> Result<Self> {
        let document = Document { name: format!("the preset `{preset}`"), text: preset.text(), is_generated: true };
        Self::parse(document, None, libcs, overrides)
    }

    pub fn from_file(path: &Path, libcs: &[LibcName], overrides: &Overrides) -> Result<Self> {
        if !path.exists() {
            return Err(Error::bad_input(format!("there is no manifest `{}`", path.display()))
                .hint("write one with `crosskiln init`, name one with `-m`, or use `--preset`"));
        }
        if path.is_dir() {
            return Err(Error::bad_input(format!("`{}` is a folder, and not a manifest", path.display()))
                .hint("name the file; for a checkout of CPULLVM, write one with `crosskiln import`"));
        }
        if vendor::is_list(path) {
            let imported = vendor::read_list(path, libcs)?;
            imported.note_omissions();
            return Self::from_vendor_list(path, imported.text(), libcs, overrides);
        }
        Self::parse(Document::read(path)?, Some(&std::path::absolute(path)?), libcs, overrides)
    }

    /// `text` was made from the list for these C libraries, and so has a variant for each of them already.
    fn from_vendor_list(path: &Path, text: String, libcs: &[LibcName], overrides: &Overrides) -> Result<Self> {
        let document = Document { name: path.display().to_string(), text, is_generated: true };
        let manifest = Self::parse(document, Some(&std::path::absolute(path)?), &[], overrides)?;
        names::check_libcs(libcs, &manifest.variants).map(|()| manifest)
    }

    #[cfg(test)]
    pub fn from_text(text: &str) -> Result<Self> {
        let document = Document { name: FILE_NAME.into(), text: text.into(), is_generated: false };
        Self::parse(document, None, &[], &Overrides::default())
    }

    fn parse(document: Document, path: Option<&Path>, libcs: &[LibcName], overrides: &Overrides) -> Result<Self> {
        let document = Arc::new(document);
        check_format(&document)?;
        let file: schema::File = document.parse()?;
        file.toolchain.libc.iter().try_for_each(|axis| axes::check_axis(&document, axis))?;
        let usual_libcs = [LibcName::default()];
        let stated_libcs = file.toolchain.libc.as_ref().map_or(&usual_libcs[..], |axis| axis.values());
        let (asked_libcs, libcs) = (libcs, if libcs.is_empty() { stated_libcs } else { libcs });

        let no_settings = Settings::default();
        let defaults = file.defaults.as_deref().unwrap_or(&no_settings);
        if let Some(own) = [&defaults.name, &defaults.select, &defaults.dir].into_iter().flatten().next() {
            return Err(document.error(own, "`[defaults]` cannot have this key").hint("move it into a `[[variant]]`"));
        }
        let folder = path.and_then(Path::parent).unwrap_or(Path::new("."));
        let rules = Rules::read(&document, &file, folder, overrides)?;
        let early = rules.scope(&rules.chosen)?.early_settings()?;
        let (linker, has_eld) = (file.llvm.linker.unwrap_or_default(), file.llvm.builds_eld());
        let expander = axes::Expander { document: &document, defaults, libcs, folder, linker, has_eld, rules: &early };
        let mut variants = Vec::new();
        if early.is_on(Key::Native) {
            let target = format!("--target={}", host::triple());
            variants.push(expander.implied("native", &[target])?);
        } else if file.variant.is_empty() && !rules.products.is_empty() && rules.gives_target() {
            variants.push(expander.implied("default", &[])?);
        }
        for table in file.variant.iter().filter(|_| !early.is_on(Key::Native)) {
            let lacking = |key: &str| document.error(table, format!("this variant has no `{key}`"));
            let name = table.name.as_ref().ok_or_else(|| lacking("name").hint("add one, such as `name = \"m4f\"`"))?;
            names::check(&document, name)?;
            let example = "add them, such as `flags = \"--target=arm-none-eabi -mcpu=cortex-m4\"`";
            if table.flags.is_none() && defaults.flags.is_none() && !rules.gives_target() {
                return Err(lacking("flags").hint(example));
            }
            variants.extend(expander.expand(table, name, document.place(name.span()))?);
            if variants.len() > MOST_VARIANTS {
                return Err(document.error(table, format!("there are more variants than the limit of {MOST_VARIANTS}")));
            }
        }
        names::check_libcs(asked_libcs, &variants)?;
        names::check_unique(&variants)?;
        let llvm = file.llvm.read(&document, &variants, folder)?;
        let is_known = |name: &str| llvm.all_suites().iter().any(|known| known.eq_ignore_ascii_case(name));
        // Expected failures of the tools' suites may stay while the installed tools are used.
        let is_for_tools =
            |name: &str| name == "llvm" || llvm::PROJECTS.contains(&name) || file.llvm.external.contains_key(name);
        let mut suites = file.expected_failure.iter().filter_map(|entry| entry.suite.as_ref());
        if let Some(unknown) = suites.find(|name| !is_known(name) && !is_for_tools(name)) {
            let message = format!("unknown value `{unknown}`");
            return Err(document.error(unknown, message).hint(llvm.suite_hint(unknown)));
        }
        let (gpu_variants, mut variants): (Vec<Stated>, Vec<Stated>) =
            variants.into_iter().partition(Stated::is_for_gpu);

        variants.iter_mut().for_each(|variant| anchor_program(&mut variant.runner, folder));

        let position = |name: &At<String>| {
            variants.iter().rposition(|variant| variant.name == **name || variant.folder == **name).ok_or_else(|| {
                let known = variants.iter().map(|variant| variant.name.as_str());
                document.error(name, format!("there is no variant `{name}`")).hint(suggestion(name, known))
            })
        };
        let refusal = |entry: &schema::ErrorEntry| {
            let position = match entry.after.as_ref().map(|name| (name, position(name))) {
                Some((name, Err(_))) if name.eq_ignore_ascii_case(NONE) => 0,
                Some((_, index)) => index? + 1,
                None => variants.len(),
            };
            // Clang takes an entry with an empty message for a damaged one, and refuses the whole file.
            if entry.message.trim().is_empty() {
                let message = "the message is empty";
                return Err(document.error(&entry.message, message).hint("say why the flags are refused"));
            }
            Ok(Refusal { flags: document.words(&entry.flags)?, message: entry.message.to_string(), position })
        };
        let expectation = |row: &At<schema::Expectation>| {
            let variant = Some(&row.variant).filter(|name| !name.eq_ignore_ascii_case(NONE));
            // A folder's name stands for the variant only if none has that very name.
            let in_folder = variant.map(position).transpose()?.and_then(|index| variants.get(index));
            let named = variants.iter().find(|variant| variant.name == *row.variant).or(in_folder);
            let variant = named.map(|variant| variant.name.clone());
            Ok(Expectation { flags: document.words(&row.flags)?, variant, place: document.place(row.flags.span()) })
        };

        let defaults = expander.expand(&no_settings, "", document.place(0..0))?.swap_remove(0);
        let sources = sources::read(&document, &file, folder)?;
        patches::check_places(&document, &file, folder)?;
        names::check_editions(variants.iter().chain([&defaults]), &file)?;
        let gpu =
            libclc::Options { runtime_subnormal: file.gpu.runtime_subnormal, fixes: file.gpu.fixes.unwrap_or(true) };
        let product = file.toolchain.name.as_deref().unwrap_or("toolchain");
        Ok(Self {
            path: path.map(Path::to_owned),
            name: [product, file.toolchain.version.as_deref().unwrap_or("")].join(" ").trim().to_owned(),
            product: product.to_owned(),
            version: file.toolchain.version.clone(),
            llvm,
            main_libc: libcs.iter().copied().find(|libc| libc.is_for_bare_metal()).unwrap_or_default(),
            defaults,
            custom_flags: custom_flags(&document, &file)?,
            errors: file.error.iter().map(refusal).collect::<Result<_>>()?,
            expectations: file.expect.iter().map(expectation).collect::<Result<_>>()?,
            expected_failures: failures::read(&document, &file.expected_failure)?,
            sources,
            lock_path: path.filter(|_| !document.is_generated).map(|_| folder.join(lock::FILE_NAME)),
            variants,
            gpu_variants,
            gpu,
            rules,
        })
    }

    pub fn variant(&self, name: &str) -> Result<&Stated> {
        let all = self.variants.iter().chain(&self.gpu_variants);
        all.clone().find(|variant| variant.name == name).ok_or_else(|| {
            Error::bad_input(format!("the manifest has no variant `{name}`"))
                .hint(suggestion(name, all.map(|variant| variant.name.as_str())))
        })
    }
}

/// Runs before the rest is parsed, since the keys of a later format would be reported as misspelt.
fn check_format(document: &Arc<Document>) -> Result<()> {
    #[derive(serde::Deserialize)]
    struct Header {
        format: Option<At<u32>>,
    }
    match document.parse::<Header>()?.format {
        Some(format) if *format != schema::FORMAT => Err(document
            .error(&format, format!("this crosskiln reads format {}", schema::FORMAT))
            .hint("a later format needs a later crosskiln")),
        _ => Ok(()),
    }
}

/// Makes a command's program relative to `folder`, unless it is a bare name to look up on the PATH.
fn anchor_program(command: &mut [String], folder: &Path) {
    if let Some(program) = command.first_mut().filter(|program| program.contains('/')) {
        *program = folder.join(&program).to_string_lossy().into_owned();
    }
}

/// Splits as a shell does, and also at a CR. `None` if a quote is not closed.
pub fn split_flags(text: &str) -> Option<Vec<String>> {
    shlex::split(&text.replace("\r\n", "\n").replace('\r', " "))
}

pub fn is_plain_word(word: &str) -> bool {
    word.len() <= 200
        && word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-.+".contains(c))
}

fn custom_flags(document: &Arc<Document>, file: &schema::File) -> Result<Vec<CustomFlag>> {
    let mut known: Vec<&str> = Vec::new();
    for (index, flag) in file.multilib_flag.iter().enumerate() {
        if flag.name.trim().is_empty() || file.multilib_flag.iter().take(index).any(|other| *other.name == *flag.name) {
            return Err(document.error(&flag.name, "each flag needs a name that no other flag has"));
        }
        for value in &flag.values {
            if !is_plain_word(value) || known.contains(&value.as_str()) {
                return Err(document.error(value, "each value must be a plain word that no other flag has"));
            }
            known.push(value);
        }
        if !flag.values.iter().any(|value| **value == *flag.default) {
            let hint = suggestion(&flag.default, flag.values.iter().map(|value| value.as_str()));
            return Err(document.error(&flag.default, "the default is not among the values").hint(hint));
        }
    }
    let tables = file.variant.iter().chain(&file.defaults);
    let mut used = tables.flat_map(|table| table.multilib_flags.iter().flatten());
    if let Some(unknown) = used.find(|value| !known.contains(&value.as_str())) {
        let message = format!("no `[[multilib_flag]]` has the value `{unknown}`");
        return Err(document.error(unknown, message).hint(suggestion(unknown, known.iter().copied())));
    }
    let plain = |flag: &schema::MultilibFlag| CustomFlag {
        name: flag.name.to_string(),
        values: flag.values.iter().map(|value| value.to_string()).collect(),
        default: flag.default.to_string(),
    };
    Ok(file.multilib_flag.iter().map(plain).collect())
}
