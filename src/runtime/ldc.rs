//! The LDC in use, and what it says of triples and configuration files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::base::{Error, Result, fixed_regex, host, process, tree, words};
use crate::store;

pub struct Ldc {
    pub program: PathBuf,
    /// Such as `1.30.0`.
    pub version: String,
    /// The 30 of `1.30.0`.
    pub minor: u32,
    /// The minor and patch version of DMD's frontend.
    pub frontend: (u32, u32),
}

/// The program that `DC` names and its arguments, if it is set.
pub fn named_by_dc() -> Option<Vec<String>> {
    let value = std::env::var("DC").ok().filter(|value| !value.trim().is_empty())?;
    Some(shlex::split(&value).filter(|_| !Path::new(&value).is_file()).unwrap_or_else(|| vec![value]))
}

pub fn is_ldc(program: &str) -> bool {
    let name = tree::name(Path::new(program));
    name.contains("ldc") || name.contains("ldmd")
}

impl Ldc {
    /// The named program or installation, or else that of `DC`, or else the first on the PATH.
    pub fn find(named: Option<&Path>) -> Result<Self> {
        let of_dc = named_by_dc().and_then(|words| words.into_iter().next()).filter(|program| is_ldc(program));
        let named = named.map(Path::to_owned).or(of_dc.map(PathBuf::from));
        let wanted = named.clone().unwrap_or("ldc2".into());
        let inside = ["bin/ldc2", "ldc2"].map(|name| wanted.join(name)).into_iter().find(|file| file.is_file());
        let found = inside.or_else(|| which::which(&wanted).ok()).ok_or_else(|| match named {
            Some(_) => Error::bad_input(format!("there is no LDC at `{}`", wanted.display()))
                .hint("name `ldc2`, or the folder that it is installed in"),
            None => Error::failed("there is no `ldc2` on the PATH")
                .hint(host::install_hint("ldc") + ", or name one with `--ldc`"),
        })?;
        // `-v` names the real compiler, also behind `ldmd2` or a wrapper.
        let said = process::text(&process::output(process::clean(&found).args(["-conf=", "-v", "-o-", "-"]))?.stdout);
        let banner = fixed_regex::text(r"binary +(.+)\nversion +(1\.(\d{1,4})\S*) \(DMD v2\.(\d{1,4})\.(\d{1,4})");
        let read = || {
            let (_, [program, version, minor, frontend_minor, frontend_patch]) = banner.captures(&said)?.extract();
            let frontend = (frontend_minor.parse().ok()?, frontend_patch.parse().ok()?);
            Some(Self { program: program.into(), version: version.into(), minor: minor.parse().ok()?, frontend })
        };
        read().ok_or_else(|| {
            Error::bad_input(format!("`{}` does not say which LDC it is", found.display()))
                .hint("name `ldc2` with `--ldc`")
        })
    }

    /// What `%%ldcbinarypath%%` stands for.
    pub fn bin(&self) -> &Path {
        self.program.parent().unwrap_or(Path::new("/"))
    }

    /// The digest of the program, for keys.
    pub fn identity(&self) -> Result<String> {
        Ok(store::file_digest(&self.program)?)
    }

    fn say(&self, args: &[impl AsRef<std::ffi::OsStr>]) -> Result<String> {
        let output = process::output(process::clean(&self.program).args(args))?;
        Ok(process::text(&output.stdout) + &process::text(&output.stderr))
    }

    /// The `ldc2.conf` that LDC reads in the current directory.
    pub fn config_in_force(&self) -> Result<Option<PathBuf>> {
        let said = self.say(&["-v"])?;
        match config_line(&said) {
            Some((path, _)) => Ok(Some(path.into())),
            None if said.starts_with("binary") => Ok(None),
            // If the file holds a switch that LDC refuses, LDC exits before it names the file.
            None => Err(Error::bad_input(format!("`{}` refuses its `ldc2.conf`", self.program.display()))
                .detail(process::tail(&said, 5))
                .hint("correct that switch")),
        }
    }

    fn with_section(&self, name: &str, switch: &str, triple: Option<&str>) -> Result<String> {
        let config = tempfile::NamedTempFile::new()?;
        fs_err::write(config.path(), format!("{}: {{ switches = [\"{switch}\"]; }};\n", quote(name)))?;
        let mut args = Vec::from_iter(triple.map(|triple| format!("-mtriple={triple}")));
        args.push(format!("-conf={}", config.path().display()));
        self.say(&args)
    }

    /// The triple as LDC spells it. `None` stands for the host's.
    pub fn normalise(&self, triple: Option<&str>) -> Result<String> {
        let said = self.with_section("default", "-v", triple)?;
        config_line(&said).map(|(_, triple)| triple.to_owned()).ok_or_else(|| {
            Error::bad_input(format!("LDC cannot read the triple `{}`", triple.unwrap_or_default()))
                .detail(process::tail(&said, 3))
        })
    }

    /// LLVM's regular expressions are a dialect of their own, so LDC is asked.
    pub fn section_applies(&self, name: &str, triple: &str) -> Result<bool> {
        Ok(name == "default" || self.with_section(name, "--version", Some(triple))?.contains("the LLVM D compiler"))
    }

    /// The names of the CPUs and features that its LLVM has for the triple.
    pub fn cpus_and_features(&self, triple: &str) -> Result<HashSet<String>> {
        let said = self.say(&["-conf=", &format!("-mtriple={triple}"), "-mattr=help"])?;
        let name = |line: &str| Some(line.strip_prefix("  ")?.split_once(" - ")?.0.trim().to_owned());
        let names: HashSet<String> = said.lines().filter_map(name).collect();
        if names.is_empty() {
            return Err(Error::bad_input(format!("LDC {} cannot compile for `{triple}`", self.version))
                .hint("`ldc2 --version` lists its targets"));
        }
        Ok(names)
    }

    /// Compiles a module that needs no runtime into `folder`, and returns the object.
    pub fn compile(&self, triple: &str, source: &str, folder: &Path) -> Result<PathBuf> {
        self.compile_alone(&[format!("-mtriple={triple}"), "-of=probe.o".into()], source, folder)?;
        Ok(folder.join("probe.o"))
    }

    /// The LLVM IR of such a module.
    pub fn ir_of(&self, switches: &[String], source: &str) -> Result<String> {
        let folder = tempfile::tempdir()?;
        self.compile_alone(&[switches, &words(["-output-ll", "-of=probe.ll"])].concat(), source, folder.path())?;
        Ok(fs_err::read_to_string(folder.path().join("probe.ll"))?)
    }

    fn compile_alone(&self, switches: &[String], source: &str, folder: &Path) -> Result<()> {
        fs_err::write(folder.join("object.d"), format!("module object;\n{source}\n"))?;
        let mut command = process::clean(&self.program);
        command.args(["-conf=", "-betterC", "-c", "object.d"]).args(switches);
        process::stdout(command.current_dir(folder)).map(drop)
    }
}

/// The file and the triple that `-v` names.
fn config_line(said: &str) -> Option<(&str, &str)> {
    said.lines().find_map(|line| line.strip_prefix("config ")?.trim_start().strip_suffix(')')?.rsplit_once(" ("))
}

/// A string of `ldc2.conf`.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\r', r"\r"))
}
