//! The names by which vulnerability scanners know a source: its purl, and its CPE in the NVD's dictionary.

use packageurl::PackageUrl;

use crate::base::net::Address;
use crate::source::{Location, Pin, Project};

#[derive(Default, Clone)]
pub struct Identifiers {
    pub purl: Option<String>,
    /// Only for a known release, since a CPE with any other version would match the wrong advisories.
    pub cpe: Option<String>,
}

pub const GLIBC: &str = "a:gnu:glibc";

/// A CPE's part, vendor and product.
pub fn product(project: Project) -> Option<&'static str> {
    match project {
        Project::Llvm => Some("a:llvm:llvm"),
        Project::Newlib => Some("a:newlib_project:newlib"),
        Project::Musl => Some("a:musl-libc:musl"),
        Project::MingwW64 => Some("a:mingw-w64:mingw-w64"),
        Project::Linux => Some("o:linux:linux_kernel"),
        _ => None,
    }
}

impl Identifiers {
    pub fn of_release(name: &str, version: &str, product: Option<&str>) -> Self {
        Self { purl: generic(name, version, &[]), cpe: product.map(|product| cpe(product, version)) }
    }

    /// `revision` is what the papers give as its version. No path of this machine is used.
    pub fn of_source(name: &str, project: Project, location: &Location, revision: &str) -> Self {
        let of_pin = |pin: &Pin| {
            let tag = pin.url.split_once("/releases/download/").and_then(|(_, rest)| rest.split('/').next());
            let purl = tag.and_then(|tag| on_github(pin.url, tag));
            let purl = purl.or_else(|| generic(name, pin.version, &[("download_url", pin.url)]));
            Self { purl, cpe: product(project).map(|product| cpe(product, pin.version)) }
        };
        let of_archive = |sha256: &str, url: &str| {
            let purl = generic(name, sha256, &[("checksum", &format!("sha256:{sha256}")), ("download_url", url)]);
            Pin::all_of(project).find(|pin| pin.checksums().contains(&sha256)).map_or(Self { purl, cpe: None }, of_pin)
        };
        let public = |url: &Address| if url.local().is_some() { String::new() } else { url.to_string() };
        match location {
            Location::Pin { pin, .. } => of_archive(pin.sha256, ""),
            Location::Archive { url, sha256 } => of_archive(sha256, &public(url)),
            Location::Git { url, commit, .. } => {
                let url = public(url);
                let place = if url.contains("://") { format!("git+{url}@{commit}") } else { String::new() };
                Self {
                    purl: on_github(&url, commit).or_else(|| generic(name, commit, &[("vcs_url", &place)])),
                    cpe: None,
                }
            }
            Location::Folder(_) => Self::of_release(name, revision.rsplit(' ').next().unwrap_or_default(), None),
        }
    }
}

fn cpe(product: &str, version: &str) -> String {
    format!("cpe:2.3:{product}:{version}:*:*:*:*:*:*:*")
}

fn generic(name: &str, version: &str, qualifiers: &[(&str, &str)]) -> Option<String> {
    let mut purl = PackageUrl::new("generic", name).ok()?;
    purl.with_version(version).ok()?;
    for (key, value) in qualifiers.iter().filter(|(_, value)| !value.is_empty()) {
        purl.add_qualifier(*key, *value).ok()?;
    }
    Some(purl.to_string())
}

fn on_github(url: &str, version: &str) -> Option<String> {
    let parsed = url::Url::parse(url).ok().filter(|url| url.host_str() == Some("github.com"));
    let path = parsed.as_ref().map(url::Url::path).or_else(|| url.strip_prefix("github.com:"))?;
    let mut parts = path.trim_start_matches('/').split('/');
    let (owner, repository) = (parts.next()?, parts.next()?);
    let mut purl = PackageUrl::new("github", repository.trim_end_matches(".git")).ok()?;
    purl.with_namespace(owner).ok()?.with_version(version).ok()?;
    Some(purl.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(project: Project, location: Location) -> (String, Option<String>) {
        let Identifiers { purl, cpe } = Identifiers::of_source(&project.to_string(), project, &location, "");
        (purl.unwrap(), cpe)
    }

    #[test]
    fn a_release_is_known_by_its_checksum_wherever_it_comes_from() {
        let musl = Pin::all_of(Project::Musl).next().unwrap();
        let mirrored = Location::Archive { url: Address::new("https://a.test/m.tgz"), sha256: musl.sha256.into() };
        let (purl, cpe) = of(Project::Musl, mirrored);
        assert!(purl.starts_with("pkg:generic/musl@1.2.5?download_url=https:"), "{purl}");
        assert_eq!(cpe.unwrap(), "cpe:2.3:a:musl-libc:musl:1.2.5:*:*:*:*:*:*:*");
        let llvm = of(Project::Llvm, Location::Pin { pin: Pin::for_tools(), only: None });
        assert_eq!(llvm.0, "pkg:github/llvm/llvm-project@llvmorg-22.1.8");
    }

    #[test]
    fn a_commit_has_a_purl_without_credentials_or_local_paths_and_no_cpe() {
        for (url, purl) in [
            ("git@github.com:Acme/Musl.git", "pkg:github/acme/musl@abc"),
            ("https://ci:secret@github.com/acme/musl", "pkg:github/acme/musl@abc"),
            ("ssh://git@github.com:22/acme/musl", "pkg:github/acme/musl@abc"),
            ("/home/me/musl", "pkg:generic/musl@abc"),
        ] {
            let location = Location::Git { url: Address::new(url), commit: "abc".into(), has_submodules: false };
            assert_eq!(of(Project::Musl, location), (purl.to_owned(), None));
        }
    }
}
