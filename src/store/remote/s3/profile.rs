//! The settings of the AWS tools: their variables, and the chosen profile of `~/.aws/config` and `~/.aws/credentials`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use configparser::ini::Ini;

use crate::base::net::variable;
use crate::base::{Error, Result, bounded};

const MOST_FILE_MIB: u64 = 16;

/// Keys in lower case, and their values. A key `b` that is indented below `a =` is `a.b`.
#[derive(Default, Clone, Debug, PartialEq)]
pub struct Section(HashMap<String, String>);

impl Section {
    pub fn get(&self, key: &str) -> Option<String> {
        self.0.get(key).filter(|value| !value.is_empty()).cloned()
    }
}

pub struct Profile {
    pub name: String,
    /// Whether a variable names a profile that neither file has.
    pub is_missing: bool,
    pub in_credentials: Section,
    pub in_config: Section,
    /// The `[services NAME]` section that it names.
    services: Section,
}

impl Profile {
    pub fn read() -> Result<Self> {
        let stated = variable(&["AWS_DEFAULT_PROFILE", "AWS_PROFILE"]);
        let name = stated.clone().unwrap_or("default".into());
        let credentials = read_file("AWS_SHARED_CREDENTIALS_FILE", "credentials")?;
        let config = read_file("AWS_CONFIG_FILE", "config")?;
        let titled = |words: &[&str]| {
            let is_titled = |title: &String| shlex::split(title).is_some_and(|title| title == words);
            config.iter().find(|(title, _)| is_titled(title)).map(|(_, section)| section.clone())
        };
        let in_config = titled(&["profile", &name]).or_else(|| titled(&["default"]).filter(|_| name == "default"));
        let in_credentials = credentials.get(&name).cloned();
        let services = in_config.as_ref().and_then(|section| titled(&["services", &section.get("services")?]));
        Ok(Self {
            is_missing: name != "default" && in_config.is_none() && in_credentials.is_none(),
            name,
            in_credentials: in_credentials.unwrap_or_default(),
            in_config: in_config.unwrap_or_default(),
            services: services.unwrap_or_default(),
        })
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.in_credentials.get(key).or_else(|| self.in_config.get(key))
    }

    pub fn region(&self) -> String {
        variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]).or_else(|| self.get("region")).unwrap_or("us-east-1".into())
    }

    pub fn addressing_style(&self) -> Option<String> {
        self.get("s3.addressing_style")
    }

    /// The server that stands in for Amazon's, if one is named.
    pub fn endpoint(&self, service: &str) -> Option<String> {
        let ignore = variable(&["AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"]);
        if ignore
            .or_else(|| self.get("ignore_configured_endpoint_urls"))
            .is_some_and(|on| on.eq_ignore_ascii_case("true"))
        {
            return None;
        }
        variable(&[&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()), "AWS_ENDPOINT_URL"])
            .or_else(|| self.services.get(&format!("{service}.endpoint_url")))
            .or_else(|| self.get("endpoint_url"))
    }

    pub fn amazons_endpoint(&self, service: &str) -> String {
        let region = self.region();
        format!("https://{service}.{region}.amazonaws.com{}", if region.starts_with("cn-") { ".cn" } else { "" })
    }
}

fn read_file(path_variable: &str, usual_name: &str) -> Result<HashMap<String, Section>> {
    let path = PathBuf::from(variable(&[path_variable]).unwrap_or(format!("~/.aws/{usual_name}")));
    let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest)));
    let path = in_home.unwrap_or(path);
    if path.exists() {
        parse(&path, bounded::read_lossy(&path, "an AWS file", MOST_FILE_MIB)?)
    } else {
        Ok(HashMap::new())
    }
}

fn parse(path: &Path, text: String) -> Result<HashMap<String, Section>> {
    let mut ini = Ini::new_cs();
    ini.set_multiline(true);
    // As for the AWS tools, `#` and `;` start a comment only at the start of a line. A secret may hold them.
    ini.set_inline_comment_symbols(Some(&[]));
    let sections = ini.read(text).map_err(|cause| {
        Error::bad_input(format!("`{}` is malformed, in {cause}", path.display())).hint("mend that line")
    })?;
    let flattened = |(key, value): (String, Option<String>)| {
        let (key, value) = (key.to_lowercase(), value.unwrap_or_default());
        let nested = value.lines().skip(1).filter_map(|line| line.split_once('='));
        let nested = nested.map(|(name, value)| (format!("{key}.{}", name.trim()), value.trim().to_owned()));
        let nested = Vec::from_iter(nested);
        nested.into_iter().chain([(key, value)])
    };
    Ok(sections
        .into_iter()
        .map(|(title, keys)| (title, Section(keys.into_iter().flat_map(flattened).collect())))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "# a note\n[profile Ci]\n  AWS_Secret_Access_Key = a#b;c=\n  s3 =\n    addressing_style = path\n\n  region: r\n";

    #[test]
    fn keys_may_be_indented_nested_and_in_any_case() {
        for text in [TEXT.to_owned(), TEXT.replace('\n', "\r\n")] {
            let section = &parse(Path::new("config"), text).unwrap()["profile Ci"];
            let values =
                ["aws_secret_access_key", "s3.addressing_style", "region"].map(|key| section.get(key).unwrap());
            assert_eq!(values, ["a#b;c=", "path", "r"]);
        }
    }

    #[test]
    fn the_error_for_a_damaged_file_quotes_none_of_it() {
        crate::base::mutations::of_text(&[TEXT], 500, |text| {
            if let Err(error) = parse(Path::new("config"), text.to_owned()) {
                assert!(!error.to_string().contains("a#b"));
            }
        });
    }
}
