//! Takes the credentials out of a URL's text. It does not parse the URL, since a mistyped one has the same secrets.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::{fixed_regex, process};

static SCHEME: LazyLock<Regex> = LazyLock::new(|| fixed_regex::text(r"[A-Za-z][A-Za-z0-9+.-]*://"));
static HOST: LazyLock<Regex> = LazyLock::new(|| fixed_regex::text(r"^(\[[0-9A-Fa-f:.]+\]|[\w.-]*)(:[0-9]+)?$"));
/// A string in any kind of quotes, which may lack its end, or a bare word.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex::text(concat!(
        r#"(?m)(?:""|'')[\s,}\]]"#,
        r#"|"+(.*?)(?:"+(?:[\s,:}\]]|$)|$)|'+(.*?)(?:'+(?:[\s,:}\]]|$)|$)|`(.*?)(?:`(?:[\s,:]|$)|$)"#,
        r#"|(\w+://\S*|[^\s"'`]+)"#
    ))
});
/// `user:password@host`, `user@host:path`, `user@host/path` or `path?key=value`.
static SECRET_WITHOUT_SCHEME: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex::text(r"^\s*([^\s@]*:[^@]*@\S|[^\s/@]+@[^\s/]+[:/]|\S*\?[\w.-]+=)"));
/// Each URL within a URL costs a pass over the rest.
const MOST_NESTED: usize = 16;

/// A URL's text, cut so that the pieces add up to it.
struct Pieces<'a> {
    scheme: &'a str,
    login: &'a str,
    public: &'a str,
    /// Whether `login` may have taken the host with it.
    is_doubtful: bool,
}

fn before_any<'a>(text: &'a str, marks: &[char]) -> &'a str {
    text.split(marks).next().unwrap_or_default()
}

fn split_after_login(text: &str) -> (&str, &str) {
    text.split_at(text.rfind('@').map_or(0, |at| at + 1))
}

fn pieces(text: &str) -> Pieces<'_> {
    let (scheme, rest) =
        text.split_at(SCHEME.find(text).filter(|found| found.start() == 0).map_or(0, |found| found.end()));
    let (body, query) = rest.split_at(before_any(rest, &['?', '#']).len());
    let (authority, beyond) = rest.split_at(before_any(body, &['/']).len());
    let (login, host) = split_after_login(authority);
    // A later `@` is part of the path, or ends a password that holds a slash. Only the look of the host tells.
    let is_surely_a_host = host.contains(['.', '[']) || before_any(host, &[':']) == "localhost";
    let is_path = ["./", "../", "/"].iter().any(|start| text.starts_with(start)) && !text.starts_with("//");
    if is_path || (!scheme.is_empty() && HOST.is_match(host) && (is_surely_a_host || !beyond.contains('@'))) {
        return Pieces { scheme, login, public: body.split_at(login.len()).1, is_doubtful: false };
    }
    let (login, public) = split_after_login(body);
    let hides_all = query.contains('@') || (login.is_empty() && !scheme.is_empty());
    Pieces { scheme, login, public: if hides_all { "" } else { public }, is_doubtful: hides_all || !scheme.is_empty() }
}

/// One URL or git remote without its user name, password, query and fragment.
pub fn redacted(url: &str) -> String {
    let Pieces { scheme, public, is_doubtful, .. } = pieces(url);
    format!("{scheme}{}{public}", if is_doubtful { ".../" } else { "" })
}

/// Any text, with a `*` for each byte of the credentials of the URLs in it. So places in the text stay true.
pub fn masked(text: &str) -> String {
    let mut is_secret = vec![false; text.len()];
    let mut hide = |start: usize, end: usize| is_secret.get_mut(start..end).unwrap_or_default().fill(true);
    for word in WORD.captures_iter(text).filter_map(|groups| groups.iter().skip(1).flatten().next()) {
        let bare = SECRET_WITHOUT_SCHEME.is_match(word.as_str()).then_some(0);
        let starts = bare.into_iter().chain(SCHEME.find_iter(word.as_str()).map(|scheme| scheme.start()));
        for (depth, start) in starts.enumerate() {
            if depth == MOST_NESTED {
                hide(word.start() + start, word.end());
                break;
            }
            let Pieces { scheme, login, public, .. } = pieces(word.as_str().split_at(start).1);
            let login_start = word.start() + start + scheme.len();
            hide(login_start, login_start + login.len());
            hide(login_start + login.len() + public.len(), word.end());
        }
    }
    let bytes = text.bytes().zip(is_secret).map(|(byte, is_secret)| if is_secret { b'*' } else { byte });
    process::text(&Vec::from_iter(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    const URLS: [(&str, &str); 18] = [
        ("https://SECRET:SECRET@example.org:8443/a.tar?t=SECRET#SECRET", "https://example.org:8443/a.tar"),
        ("HTTPS://SECRET@Example.org", "HTTPS://Example.org"),
        ("https://example.org?SECRET", "https://example.org"),
        ("https://ci:a@SECRET@[::1]:80/a", "https://[::1]:80/a"),
        ("https://ci:SECRET@example.org/@scope/a@1.tar?mail=SECRET@b", "https://example.org/@scope/a@1.tar"),
        ("https://ci:SECRET/SECRET@example.org/a", "https://.../example.org/a"),
        ("https://SECRET/SECRET@example.org/a", "https://.../example.org/a"),
        ("https://ci:SECRET?SECRET@example.org/a", "https://.../"),
        ("https://ci:SECRET é'SECRET@example.org/a", "https://example.org/a"),
        ("https://ci:SECRET", "https://.../"),
        ("https:/ci:SECRET@example.org/a", "example.org/a"),
        ("https//ci:SECRET@example.org/a", "example.org/a"),
        (" https://ci:SECRET@example.org/a", "example.org/a"),
        ("example.org/a.tar?t=SECRET", "example.org/a.tar"),
        ("ssh://SECRET@example.org:22/a.git", "ssh://example.org:22/a.git"),
        ("SECRET@example.org:team/a.git", "example.org:team/a.git"),
        ("git+https://SECRET@host/a.git#SECRET", "git+https://host/a.git"),
        ("../a@b/c?t=SECRET", "../a@b/c"),
    ];

    #[test]
    fn no_spelling_of_a_url_keeps_its_credentials() {
        for (url, shown) in URLS {
            assert_eq!(redacted(url), shown);
            assert_eq!(redacted(shown), shown);
            for line in [format!("url = \"{url}\""), format!("a = {{ b = \"\", git = \"{url}"), format!("no `{url}`")] {
                assert!(!masked(&line).contains("SECRET"), "{}", masked(&line));
            }
        }
    }

    #[test]
    fn masking_leaves_the_rest_of_a_line() {
        assert_eq!(
            masked("s = { url = 'https://a:b@example.org/c?d', rev = 'x' } # or http://e@host/f"),
            "s = { url = 'https://****example.org/c**', rev = 'x' } # or http://**host/f"
        );
        let flags = "flags = \"-Wl,@list -DA=1?2:3\" # ask jo@example.org";
        assert_eq!(masked(flags), flags);
    }

    #[test]
    fn damaged_urls_are_masked_in_place() {
        crate::base::mutations::of_text(&URLS.map(|(url, _)| url), 2000, |text| {
            assert_eq!(masked(text).len(), text.len());
            // Whatever the `url` crate would send as a query stays hidden.
            let query = url::Url::parse(text).ok().and_then(|url| url.query().map(str::to_owned));
            assert!(query.is_none() || !redacted(text).contains('?'));
            let address = crate::base::net::Address::new(text);
            assert_eq!(address.join("a").sibling("b").file_name(), "b");
            address.scrub(text);
        });
    }
}
