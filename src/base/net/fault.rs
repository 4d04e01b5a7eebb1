//! What went wrong with one attempt at a transfer: whose fault it is, and whether another attempt may succeed.

use std::io::{self, ErrorKind, Read};
use std::time::{Duration, SystemTime};

use ureq::http::{Response, header};

use super::redact::masked;
use super::xml_field;
use crate::base::{Error, process};

pub const CHECK_NETWORK: &str = "check the network and the proxy variables";
const CHECK_SERVER: &str = "the fault is the server's, so try again later";
/// Enough for the XML in which S3 says what it refused.
const MOST_REFUSAL_BYTES: u64 = 4096;

pub struct Fault {
    pub error: Error,
    pub outlook: Outlook,
    /// Whether the attempt got a transfer further, so that the next starts with a clean record.
    pub has_gained: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outlook {
    /// Another attempt would end the same way.
    Lasting,
    /// The server is busy or the connection was cut. The server may have said how long to wait.
    Passing(Option<Duration>),
    /// The other side cannot be reached, or has stopped. Finding that out again may take a whole time-out.
    Silent,
}

/// Marks an answer that came unencrypted from the proxy in this variable, and so may be that proxy's own.
#[derive(Clone)]
pub struct PassedOnBy(pub &'static str);

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::new(error, Outlook::Lasting)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.error
    }
}

impl Fault {
    pub fn new(error: Error, outlook: Outlook) -> Self {
        Self { error, outlook, has_gained: false }
    }

    pub fn of_local_file(error: io::Error) -> Self {
        Error::of_disk(&error).into()
    }

    pub fn cut(how: &str) -> Self {
        Self::new(Error::failed(format!("the connection was cut ({how})")).hint(CHECK_NETWORK), Outlook::Passing(None))
    }

    /// For a status that was not hoped for. `code` is the name that S3 gives to the cause.
    pub fn of_status(status: u16, code: Option<&str>) -> Self {
        Self::answered("the server", status, code)
    }

    fn answered(who: &str, status: u16, code: Option<&str>) -> Self {
        let (hint, outlook) = match (status, code) {
            (408 | 429 | 500 | 502..=504, _) | (_, Some("RequestTimeout" | "InternalError" | "SlowDown")) => {
                (CHECK_SERVER, Outlook::Passing(None))
            }
            (_, Some("RequestTimeTooSkewed")) => ("set this machine's clock", Outlook::Lasting),
            (401 | 403, _) | (_, Some("ExpiredToken" | "InvalidToken")) => ("check the credentials", Outlook::Lasting),
            (407, _) => ("check the user name and password in the proxy variable", Outlook::Lasting),
            (413, _) => ("raise the server's limit on the size of a request", Outlook::Lasting),
            (507, _) => ("free some space on the server", Outlook::Lasting),
            _ => ("check the address", Outlook::Lasting),
        };
        let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
        Self::new(Error::failed(format!("{who} answered {status}{code}")).hint(hint), outlook)
    }

    pub fn of_answer(answer: Response<ureq::Body>) -> Self {
        let (head, body) = answer.into_parts();
        let value = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let who = match head.extensions.get() {
            Some(PassedOnBy(variable)) => format!("the server, or the proxy in `{variable}`,"),
            None => "the server".into(),
        };
        let mut fault = Self::answered(&who, head.status.as_u16(), error_code(body).as_deref());
        if let Outlook::Passing(wait) = &mut fault.outlook {
            let asked = value(header::RETRY_AFTER.as_str());
            *wait = asked.and_then(|asked| time_to_wait(asked, value(header::DATE.as_str())));
        }
        let region = value("x-amz-bucket-region").filter(|name| name.len() < 30 && name.contains('-'));
        if let (301 | 400, Some(region)) = (head.status.as_u16(), region) {
            fault.error = fault.error.hint(format!("the bucket is in `{region}`, so check `AWS_REGION`"));
        }
        fault
    }

    /// `proxy` is the variable whose proxy was used.
    pub fn of_request(error: ureq::Error, proxy: Option<&str>) -> Self {
        use ureq::Error as Is;
        let lasting = |fact: String, hint: &str| Self::from(Error::failed(fact).hint(hint));
        let through = proxy.map(|variable| format!(" through the proxy in `{variable}`")).unwrap_or_default();
        let said = masked(&error.to_string());
        match error {
            Is::BadUri(_) | Is::Http(_) => lasting("the URL or a credential is malformed".into(), "check both"),
            // Its text may quote the server's headers.
            Is::Protocol(_) => lasting("the server's answer is not sound HTTP".into(), "check the address"),
            Is::ConnectProxyFailed(reason) => {
                let status = reason.rsplit('/').next().and_then(|status| status.parse().ok());
                let Some(status) = status else { return Self::cut("the proxy closed it") };
                let hint = "check the proxy variables, or add the host to `no_proxy`";
                let error = Error::failed(format!("unreachable{through}, which answered {status}")).hint(hint);
                Self { error, ..Self::of_status(status, None) }
            }
            Is::Io(error) if is_cut(&error) => Self::cut(&error.kind().to_string()),
            _ if said.contains("certificate") => lasting(
                format!("the server's certificate is not trusted{through} ({said})"),
                "if a proxy or your team signs it, name that authority's certificate in `SSL_CERT_FILE`",
            ),
            _ => {
                Self::new(Error::failed(format!("unreachable{through} ({said})")).hint(CHECK_NETWORK), Outlook::Silent)
            }
        }
    }
}

fn is_cut(error: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
}

/// S3's name for the cause of a refusal. The rest of the body may repeat a credential.
pub fn error_code(body: ureq::Body) -> Option<String> {
    let mut start = Vec::new();
    if body.mime_type().is_some_and(|kind| kind.ends_with("/xml")) {
        body.into_reader().take(MOST_REFUSAL_BYTES).read_to_end(&mut start).ok()?;
    }
    xml_field(&process::text(&start), "Code").filter(|code| code.len() < 50 && code.chars().all(char::is_alphabetic))
}

/// `Retry-After` is seconds or a date. A date counts from the server's own, since the clocks may differ.
fn time_to_wait(asked: &str, server_date: Option<&str>) -> Option<Duration> {
    asked.parse().map(Duration::from_secs).ok().or_else(|| {
        let now = server_date.and_then(|date| httpdate::parse_http_date(date).ok()).unwrap_or_else(SystemTime::now);
        httpdate::parse_http_date(asked).ok()?.duration_since(now).ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_seconds_or_a_date_by_the_servers_clock() {
        let (now, later) = ("Wed, 21 Oct 2015 07:28:00 GMT", "Wed, 21 Oct 2015 07:28:09 GMT");
        assert_eq!(time_to_wait("7", None), Some(Duration::from_secs(7)));
        assert_eq!(time_to_wait(later, Some(now)), Some(Duration::from_secs(9)));
        assert_eq!([time_to_wait(later, None), time_to_wait("soon", None), time_to_wait("-1", None)], [None; 3]);
    }
}
