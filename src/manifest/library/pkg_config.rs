//! A library's `.pc` file.

use crate::base::{Error, Result, shell_join};

pub struct Package<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub version: &'a str,
    pub defines: &'a [String],
    /// A further flag for the code that uses it.
    pub flag: Option<&'a str>,
    /// The libraries that it links.
    pub links: Vec<&'a String>,
    pub is_shared: bool,
}

impl Package<'_> {
    pub fn lines(&self) -> Result<Vec<String>> {
        let linked = flags("-l", self.links.iter().copied())?;
        let (public, private) = if self.is_shared { ("", linked.as_str()) } else { (linked.as_str(), "") };
        let description = Vec::from_iter(self.description.split_whitespace()).join(" ");
        let flag = self.flag.map(|flag| format!(" {flag}")).unwrap_or_default();
        Ok(vec![
            "prefix=${pcfiledir}/../..".into(),
            String::new(),
            format!("Name: {}", self.name),
            format!("Description: {}", value(&description)?),
            format!("Version: {}", value(self.version)?),
            format!("Cflags: -I${{prefix}}/include{}{flag}", flags("-D", self.defines)?),
            format!("Libs: -L${{prefix}}/lib -l{}{public}", self.name),
            format!("Libs.private:{private}"),
        ])
    }
}

fn flags<'a>(option: &str, values: impl IntoIterator<Item = &'a String>) -> Result<String> {
    values.into_iter().map(|text| Ok(format!(" {}", value(&shell_join([format!("{option}{text}")]))?))).collect()
}

/// Of the characters that pkg-config gives a meaning, only `#` has an escape that all its versions know.
fn value(text: &str) -> Result<String> {
    let has_no_spelling = text.contains(|c: char| c.is_control() && c != '\t')
        || ["${", r"\#"].iter().any(|special| text.contains(special))
        || text.ends_with('\\');
    if has_no_spelling {
        return Err(Error::bad_input(format!("a pkg-config file cannot hold {text:?}"))
            .detail(r"it has no way to write a line break, `${`, or a `\` before `#` or at the end")
            .hint("change the text, or give the library `install = false`"));
    }
    Ok(text.replace('#', r"\#"))
}
