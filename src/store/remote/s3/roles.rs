//! Keys that a service hands out: for a CI job's token, to a container, or to an EC2 instance.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use ureq::http::{HeaderName, Method, header};
use url::Url;

use super::credentials::{Issued, Keys, no_keys_from};
use super::profile::Profile;
use crate::base::net::http::{self, Request};
use crate::base::net::retry::Patience;
use crate::base::net::transfer::{Payload, Transfer};
use crate::base::net::{Address, variable, xml_field};
use crate::base::{Error, Result, bounded, process};

const MOST_ANSWER_BYTES: u64 = 1 << 16;
const ASKING: Transfer = Transfer { title: "the keys for S3", patience: Patience::SHORT };
/// The agents of ECS and EKS.
const CONTAINER_AGENTS: [&str; 3] = ["169.254.170.2", "169.254.170.23", "fd00:ec2::23"];

fn token_in(file: &str) -> Result<String> {
    Ok(bounded::read_lossy(Path::new(file), "a token", 1)?.trim().to_owned())
}

fn refused(giver: &str, cause: &Error) -> Error {
    Error::failed(format!("{giver} gave no S3 keys: {}", cause.summary())).hint("check the role and its token")
}

pub fn of_web_identity(profile: &Profile) -> Result<Option<Keys>> {
    const GIVER: &str = "AWS's token service";
    let setting = |name: &str| variable(&[&format!("AWS_{}", name.to_uppercase())]).or_else(|| profile.get(name));
    let Some(file) = setting("web_identity_token_file") else { return Ok(None) };
    let role = setting("role_arn")
        .ok_or_else(|| Error::bad_input("there is a web identity token, but no role").hint("set `AWS_ROLE_ARN`"))?;
    let endpoint = profile.endpoint("sts").unwrap_or_else(|| profile.amazons_endpoint("sts"));
    let parameters = [
        ("Action", "AssumeRoleWithWebIdentity"),
        ("Version", "2011-06-15"),
        ("RoleArn", &role),
        ("RoleSessionName", &setting("role_session_name").unwrap_or("crosskiln".into())),
        ("WebIdentityToken", &token_in(&file)?),
    ];
    let url = Url::parse_with_params(&endpoint, parameters).map_err(|_| no_keys_from(GIVER))?;
    let ask = || Request::new(&Address::new(url.as_str()), None);
    let reply =
        ASKING.send(&ask, Method::POST, Payload::Text(String::new())).map_err(|cause| refused(GIVER, &cause))?;
    let field = |name| xml_field(&reply.text, name);
    let (access_key_id, secret_access_key) =
        field("AccessKeyId").zip(field("SecretAccessKey")).ok_or_else(|| no_keys_from(GIVER))?;
    let (session_token, expiration) = (field("SessionToken"), field("Expiration"));
    Ok(Some(Issued { access_key_id, secret_access_key, session_token, expiration }.into()))
}

pub fn of_container() -> Result<Option<Keys>> {
    const GIVER: &str = "the container's agent";
    let [of_ecs, ..] = CONTAINER_AGENTS;
    let relative = variable(&["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"]).map(|path| format!("http://{of_ecs}{path}"));
    let Some(text) = relative.or_else(|| variable(&["AWS_CONTAINER_CREDENTIALS_FULL_URI"])) else { return Ok(None) };
    let url = Url::parse(&text).ok().filter(may_get_token).ok_or_else(|| {
        Error::bad_input("`AWS_CONTAINER_CREDENTIALS_FULL_URI` names no container's agent").hint(http::IN_THE_CLEAR)
    })?;
    let in_file = variable(&["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"]).map(|file| token_in(&file)).transpose()?;
    let token = in_file.or_else(|| variable(&["AWS_CONTAINER_AUTHORIZATION_TOKEN"]));
    let ask = || Ok(Request::to_own_host(url.clone(), token.clone().map(|token| (header::AUTHORIZATION, token))));
    let json = ASKING.start_of(&ask, MOST_ANSWER_BYTES).map_err(|cause| refused(GIVER, &cause))?;
    Keys::of_json(GIVER, &json.unwrap_or_default()).map(Some)
}

fn may_get_token(url: &Url) -> bool {
    let address = url.host_str().and_then(|host| host.trim_matches(['[', ']']).parse::<IpAddr>().ok());
    let is_agent = address.is_some_and(|address| CONTAINER_AGENTS.contains(&address.to_string().as_str()));
    url.scheme() == "https" || http::is_loopback(url) || is_agent
}

/// An instance without a role has no keys, and neither has a container that is kept from the service.
pub fn of_instance(profile: &Profile) -> Result<Option<Keys>> {
    let is_off = variable(&["AWS_EC2_METADATA_DISABLED"]).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let stated =
        variable(&["AWS_EC2_METADATA_SERVICE_ENDPOINT"]).or_else(|| profile.get("ec2_metadata_service_endpoint"));
    let service = stated.or_else(|| is_on_ec2().then(|| "http://169.254.169.254".into())).filter(|_| !is_off);
    let Some(service) = service else { return Ok(None) };
    let ask = |path: &str, name: &'static str, value: &str| {
        let url = Url::parse(&format!("{}/latest/{path}", service.trim_end_matches('/')));
        let url = url.map_err(|_| Error::bad_input("`AWS_EC2_METADATA_SERVICE_ENDPOINT` is no URL"))?;
        Ok(Request::to_own_host(url, Some((HeaderName::from_static(name), value.to_owned()))))
    };
    let brief = Transfer { patience: Patience { period: Duration::from_secs(2), ..Patience::SHORT }, ..ASKING };
    let for_token = || ask("api/token", "x-aws-ec2-metadata-token-ttl-seconds", "300");
    let Ok(token) = brief.send(&for_token, Method::PUT, Payload::Text(String::new())) else { return Ok(None) };
    let read = |role: &str| {
        let path = format!("meta-data/iam/security-credentials/{role}");
        ASKING.start_of(&|| ask(&path, "x-aws-ec2-metadata-token", token.text.trim()), MOST_ANSWER_BYTES)
    };
    let Some(roles) = read("")? else { return Ok(None) };
    let json = read(process::text(&roles).lines().next().unwrap_or_default())?;
    Keys::of_json("the instance's role", &json.unwrap_or_default()).map(Some)
}

/// Elsewhere, asking the service would cost every command a time-out.
fn is_on_ec2() -> bool {
    let starts = |file: &str, start: &str| std::fs::read_to_string(file).is_ok_and(|text| text.starts_with(start));
    starts("/sys/class/dmi/id/sys_vendor", "Amazon EC2") || starts("/sys/hypervisor/uuid", "ec2")
}
