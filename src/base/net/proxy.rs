//! Which proxy a URL goes through, by curl's rules. ureq's own reading of the same variables differs from them.

use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Url};

use super::variable;
use crate::base::{Error, Result};

/// For every kind of proxy but `https://`.
const USUAL_PORT: u16 = 1080;

pub struct Proxy {
    /// The variable that names it. Its URL may hold a password, so messages give this instead.
    pub variable: &'static str,
    pub server: ureq::Proxy,
}

pub fn of_environment(url: &Url) -> Result<Option<Proxy>> {
    choose(url, |name| variable(&[name]))
}

fn choose(url: &Url, value_of: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>> {
    let first = |names: &[&'static str]| names.iter().find_map(|name| Some((*name, value_of(name)?)));
    if first(&["no_proxy", "NO_PROXY"]).is_some_and(|(_, list)| is_exempt(url, &list)) {
        return Ok(None);
    }
    // `HTTP_PROXY` is not read, since a web server sets it from a request's `Proxy` header.
    let of_scheme = first(if url.scheme() == "https" { &["https_proxy", "HTTPS_PROXY"] } else { &["http_proxy"] });
    let Some((variable, text)) = of_scheme.or_else(|| first(&["all_proxy", "ALL_PROXY"])) else { return Ok(None) };
    let server = parse(&text).ok_or_else(|| {
        Error::failed(format!("`{variable}` is no proxy's URL"))
            .hint("write it as `http://USER:PASSWORD@HOST:PORT`, and percent-encode a password's punctuation")
    })?;
    Ok(Some(Proxy { variable, server }))
}

fn parse(text: &str) -> Option<ureq::Proxy> {
    let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
    let scheme = match scheme.to_ascii_lowercase().as_str() {
        "socks" => "socks4".to_owned(),
        other => other.to_owned(),
    };
    // Under `http`, the `url` crate would drop a stated port 80.
    let mut url = Url::parse(&format!("proxy://{rest}")).ok()?;
    url.set_port(url.port().or(Some(if scheme == "https" { 443 } else { USUAL_PORT }))).ok()?;
    ureq::Proxy::new(&format!("{scheme}://{}", url.authority())).ok()
}

fn is_exempt(url: &Url, list: &str) -> bool {
    let has_address = |entry: &str, address: IpAddr| {
        let network = entry.parse().or_else(|_| entry.parse::<IpAddr>().map(IpNet::from));
        network.is_ok_and(|network: IpNet| network.contains(&address))
    };
    let names_host = |entry: &str| match url.host() {
        Some(Host::Domain(name)) => {
            let (name, domain) = (name.trim_end_matches('.'), entry.trim_matches('.').to_ascii_lowercase());
            name.strip_suffix(&domain).is_some_and(|start| start.is_empty() || start.ends_with('.'))
        }
        Some(Host::Ipv4(address)) => has_address(entry, address.into()),
        Some(Host::Ipv6(address)) => has_address(entry, address.into()),
        None => false,
    };
    list == "*" || list.split([',', ' ', '\t']).any(names_host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_has_curls_scheme_and_port_unless_it_states_them() {
        for (text, expected) in [
            ("p.test", "http://p.test:1080/"),
            ("http://p.test:80/", "http://p.test:80/"),
            ("HTTPS://p.test", "https://p.test:443/"),
            ("socks5h://u:a%40b@[::1]", "socks5h://u:a%40b@[::1]:1080/"),
        ] {
            assert_eq!(parse(text).unwrap().uri().to_string(), expected);
        }
        assert!(parse("ftp://p.test").is_none() && parse("http://u:a/b@p.test").is_none());
    }

    #[test]
    fn each_scheme_has_its_own_variables() {
        let chosen = |url: &str, set: &[&str]| {
            let value_of = |name: &str| set.contains(&name).then(|| "p.test".to_owned());
            choose(&url.parse().unwrap(), value_of).unwrap().map(|proxy| proxy.variable)
        };
        let all = ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "https_proxy"];
        assert_eq!(chosen("https://a.test", &all), Some("https_proxy"));
        assert_eq!(chosen("http://a.test", &all), Some("ALL_PROXY"));
        assert_eq!(chosen("http://a.test", &all[1..]), None);
        assert_eq!(chosen("https://a.test", &["http_proxy"]), None);
    }

    #[test]
    fn a_list_exempts_domains_and_ranges() {
        let exempt = |url: &str| is_exempt(&url.parse().unwrap(), "b.test., .C.test 10.1.0.0/16,,fd00::/8,192.0.2.1");
        for host in ["b.test", "x.y.b.test.", "c.test:8", "10.1.9.9", "[fd00::1]", "192.0.2.1"] {
            assert!(exempt(&format!("http://{host}")), "{host}");
        }
        for host in ["ab.test", "b.test.org", "test", "10.2.0.1", "192.0.2.11", "[fe00::1]"] {
            assert!(!exempt(&format!("http://{host}")), "{host}");
        }
    }
}
