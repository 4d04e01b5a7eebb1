//! HTTP requests, under three rules: credentials go over plain HTTP only to this machine, no redirect leads from
//! HTTPS to HTTP, and no redirect takes credentials to another host or port.

use std::io::Read;
use std::sync::LazyLock;
use std::time::Duration;

use base64::Engine;
use ureq::http::{HeaderName, Method, Response, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{AsSendBody, Body, SendBody};
use url::{Host, Url};

use super::fault::{Fault, PassedOnBy};
use super::{Address, percent_decoded, proxy};
use crate::base::{Error, Result, process};

/// Networks that block a host often just drop its packets, so this is what a blocked one costs.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The size of an upload from which curl, too, asks whether the server will take it.
const ASKS_FIRST_ABOVE: u64 = 1 << 20;
const MOST_REDIRECTS: usize = 10;
/// The parts of a signed query that are no secret. A server that redirects to a URL that it has signed repeats them.
const SETTINGS_OF_SIGNATURE: [&str; 4] = ["X-Amz-Algorithm=", "X-Amz-Date=", "X-Amz-Expires=", "X-Amz-SignedHeaders="];
pub const IN_THE_CLEAR: &str = "credentials and queries go unencrypted only to loopback; use `https://`";

static AGENT: LazyLock<ureq::Agent> = LazyLock::new(|| {
    #[expect(deprecated, reason = "`aws-lc-rs`, which adds post-quantum key exchange, takes 90 s to compile")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider.into());
    ureq::Agent::config_builder()
        .tls_config(tls.root_certs(RootCerts::PlatformVerifier).build())
        .accept_encoding("identity")
        .max_redirects(0)
        .timeout_resolve(Some(CONNECT_TIMEOUT))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .http_status_as_error(false)
        .proxy(None)
        .build()
        .new_agent()
});

/// A request that keeps to the rules above.
pub struct Request {
    /// Without user name and password.
    url: Url,
    secret_header: Option<(HeaderName, String)>,
    /// The `key=value` pairs of the query that the user gave, which a server may repeat in a redirect.
    secret_pairs: Vec<String>,
    /// Whether it had credentials before any redirect.
    is_private: bool,
    /// Whether it is for a service that only this machine can reach.
    is_direct: bool,
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

fn decoded(text: &str) -> Vec<u8> {
    percent_encoding::percent_decode_str(text).collect()
}

fn pairs(url: &Url) -> impl Iterator<Item = &str> {
    url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty())
}

fn without_login(mut url: Url) -> Result<Url> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Error::failed("only `https://`, `http://` and `file://` URLs can be fetched"));
    }
    url.set_fragment(None);
    url.set_username("").and(url.set_password(None)).map_err(|()| Error::failed("the URL names no host"))?;
    Ok(url)
}

impl Request {
    /// A bearer `token` takes the place of the URL's user name and password.
    pub fn new(address: &Address, token: Option<&str>) -> Result<Self> {
        let url = Url::parse(address.with_credentials()).map_err(|error| {
            Error::failed(format!("it is no URL ({error}); percent-encode a password's punctuation"))
        })?;
        let login = [decoded(url.username()), decoded(url.password().unwrap_or_default())].join(&b':');
        let basic = (login != b":").then(|| format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(login)));
        let authorization = token.map(|token| format!("Bearer {token}")).or(basic);
        let is_secret = |pair: &&str| !SETTINGS_OF_SIGNATURE.iter().any(|start| pair.starts_with(start));
        let (secret_pairs, url) =
            (Vec::from_iter(pairs(&url).filter(is_secret).map(percent_decoded)), without_login(url)?);
        let is_private = authorization.is_some() || !secret_pairs.is_empty();
        if is_private && url.scheme() == "http" && !is_loopback(&url) {
            return Err(Error::failed(IN_THE_CLEAR));
        }
        let secret_header = authorization.map(|value| (header::AUTHORIZATION, value));
        Ok(Self { url, secret_header, secret_pairs, is_private, is_direct: false })
    }

    /// For the service through which a cloud's host hands credentials to its guest. No network lies between the two.
    pub fn to_own_host(url: Url, secret_header: Option<(HeaderName, String)>) -> Self {
        Self { url, secret_header, secret_pairs: Vec::new(), is_private: true, is_direct: true }
    }

    /// What to ask next, when the answer was a redirect to `location`.
    fn redirected(self, location: &str) -> Result<Self> {
        let url = self.url.join(location).map_err(|_| Error::failed("the server redirected to a malformed URL"))?;
        let mut url = without_login(url)?;
        if (self.url.scheme(), url.scheme()) == ("https", "http") {
            return Err(Error::failed("the server redirected from HTTPS to HTTP, which is never followed"));
        }
        if url.origin() == self.url.origin() {
            return Ok(Self { url, ..self });
        }
        // The rest of the query is the server's own, such as a signature for its file host.
        let repeats_secret = |pair: &&str| {
            let pair = format!("&{}&", percent_decoded(pair).replace('?', "&"));
            self.secret_pairs.iter().any(|secret| pair.contains(&format!("&{}&", secret.replace('?', "&"))))
        };
        let query = Vec::from_iter(pairs(&url).filter(|pair| !repeats_secret(pair))).join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        Ok(Self { url, secret_header: None, ..self })
    }

    /// One exchange, with no redirect followed.
    fn run(
        &self,
        method: &Method,
        headers: &[(HeaderName, String)],
        body: impl AsSendBody,
        answer_time: Option<Duration>,
    ) -> Result<Response<Body>, Fault> {
        // A proxy would read what was meant for this machine alone.
        let is_direct = self.is_direct || (self.is_private && is_loopback(&self.url));
        let proxy = if is_direct { None } else { proxy::of_environment(&self.url)? };
        let blame = |error| Fault::of_request(error, proxy.as_ref().map(|proxy| proxy.variable));
        let mut request = ureq::http::Request::builder().method(method).uri(self.url.as_str());
        for (name, value) in headers.iter().chain(&self.secret_header) {
            request = request.header(name, value);
        }
        let request = AGENT.configure_request(request.body(body).map_err(|error| blame(error.into()))?);
        let request = request.proxy(proxy.as_ref().map(|proxy| proxy.server.clone()));
        let mut answer = AGENT.run(request.timeout_recv_response(answer_time).build()).map_err(blame)?;
        if let Some(proxy) = proxy.filter(|_| self.url.scheme() == "http") {
            answer.extensions_mut().insert(PassedOnBy(proxy.variable));
        }
        Ok(answer)
    }

    /// The answer at the end of the redirects, whatever its status.
    pub(super) fn get(
        mut self,
        headers: &[(HeaderName, String)],
        answer_time: Duration,
    ) -> Result<Response<Body>, Fault> {
        for _ in 0..=MOST_REDIRECTS {
            let answer = self.run(&Method::GET, headers, (), Some(answer_time))?;
            match location(&answer) {
                Some(location) => self = self.redirected(&location)?,
                None => return Ok(answer),
            }
        }
        Err(Error::failed(format!("the server redirected more than {MOST_REDIRECTS} times")).into())
    }

    /// No redirect is followed, since one most often leads to a login page. A server may take long to store a large
    /// file, so only the transfer's pace limits the wait for its answer.
    pub(super) fn send(&self, method: &Method, size: u64, contents: &mut dyn Read) -> Result<Response<Body>, Fault> {
        let mut headers = vec![(header::CONTENT_LENGTH, size.to_string())];
        // A server that refuses an upload closes the connection, which would look like a cut before its answer is read.
        headers.extend((size > ASKS_FIRST_ABOVE).then(|| (header::EXPECT, "100-continue".into())));
        let answer = self.run(method, &headers, SendBody::from_reader(contents), None)?;
        match answer.status() {
            status if status.is_success() => Ok(answer),
            _ if location(&answer).is_none() => Err(Fault::of_answer(answer)),
            status => Err(Error::failed(format!("the server redirected the upload ({})", status.as_u16())).into()),
        }
    }
}

pub(super) fn header_of<B>(answer: &Response<B>, name: HeaderName) -> Option<String> {
    Some(process::text(answer.headers().get(name)?.as_bytes()))
}

fn location<B>(answer: &Response<B>) -> Option<String> {
    header_of(answer, header::LOCATION).filter(|_| answer.status().is_redirection())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(url: &str, token: Option<&str>) -> Result<Request> {
        Request::new(&Address::new(url), token)
    }

    /// The next URL, and whether the `Authorization` header goes there.
    fn after(url: &str, locations: &[&str]) -> Result<(String, bool)> {
        let last = locations.iter().try_fold(request(url, None)?, |request, location| request.redirected(location))?;
        Ok((last.url.into(), last.secret_header.is_some()))
    }

    #[test]
    fn credentials_go_over_plain_http_only_to_loopback() {
        let outcomes = |site: &str| {
            let with_login = site.replace("://", "://ci:secret@");
            [(site, Some("secret")), (&with_login, None), (&format!("{site}/?t=secret"), None), (site, None)]
                .map(|(url, token)| request(url, token).is_ok())
        };
        for site in ["https://a.test", "http://127.0.0.1:1", "http://127.8.0.1", "http://[::1]", "http://LocalHost"] {
            assert_eq!(outcomes(site), [true; 4], "{site}");
        }
        for site in ["http://a.test", "HTTP://192.0.2.1", "http://localhost.a.test", "http://127.0.0.1.a.test"] {
            assert_eq!(outcomes(site), [false, false, false, true], "{site}");
        }
    }

    #[test]
    fn no_redirect_leads_from_https_to_http_or_to_a_file() {
        for location in ["http://a.test/b", "HTTP://127.0.0.1/b", "file:///b"] {
            assert!(after("https://a.test/a", &[location]).is_err(), "{location}");
        }
        assert!(after("http://a.test/a", &["https://a.test/b", "http://a.test/c"]).is_err());
        assert_eq!(after("http://a.test/a", &["https://a.test/b"]).unwrap().0, "https://a.test/b");
    }

    #[test]
    fn credentials_follow_a_redirect_only_within_their_origin() {
        let start = "https://ci:secret@a.test/a?t=se%2Fcret";
        for (locations, url, is_authorized) in [
            (&["/b?t=se%2Fcret"][..], "https://a.test/b?t=se%2Fcret", true),
            (&["https://A.test:443/b"], "https://a.test/b", true),
            (&["https://a.test:444/b?t=se/cret"], "https://a.test:444/b", false),
            (&["//ci:secret@b.test/b?t=se%2Fcret&signature=a%2Bb"], "https://b.test/b?signature=a%2Bb", false),
            (&["https://b.test/login?next=%2Fa%3Ft%3Dse%2Fcret"], "https://b.test/login", false),
            (&["/b", "https://b.test/?t=se%2Fcret", "https://a.test/c"], "https://a.test/c", false),
        ] {
            assert_eq!(after(start, locations).unwrap(), (url.to_owned(), is_authorized));
        }
    }
}
