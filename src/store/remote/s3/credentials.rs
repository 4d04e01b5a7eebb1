//! Looks for S3's keys where the AWS tools look, and in their order.

use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusty_s3::Credentials;
use serde::Deserialize;

use super::profile::{Profile, Section};
use super::roles;
use crate::base::net::variable;
use crate::base::{Error, Result, process};

/// Keys that run out sooner than this are asked for again.
const LEAST_LIFE: Duration = Duration::from_secs(300);

pub struct Keys {
    pub credentials: Credentials,
    renewed_after: Option<SystemTime>,
}

/// Keys as a program or a service gives them.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Issued {
    pub access_key_id: String,
    pub secret_access_key: String,
    #[serde(alias = "Token")]
    pub session_token: Option<String>,
    pub expiration: Option<String>,
}

impl From<Issued> for Keys {
    fn from(Issued { access_key_id: id, secret_access_key: secret, session_token, expiration }: Issued) -> Self {
        let life = expiration.and_then(|text| text.parse::<jiff::Timestamp>().ok()).map(|end| {
            let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
            Duration::from_secs(u64::try_from(end.as_second()).unwrap_or(0).saturating_sub(now))
        });
        // Keys that are issued with little time to live must not be asked for at every request.
        let renewal = |life: Duration| SystemTime::now() + life - LEAST_LIFE.min(life / 2);
        let credentials = match session_token.filter(|token| !token.is_empty()) {
            Some(token) => Credentials::new_with_token(id, secret, token),
            None => Credentials::new(id, secret),
        };
        Self { credentials, renewed_after: life.map(renewal) }
    }
}

impl Keys {
    /// `giver` names who wrote the JSON. The parser's message is not shown, since it may quote a key.
    pub fn of_json(giver: &str, json: &[u8]) -> Result<Self> {
        serde_json::from_slice::<Issued>(json).map(Self::from).map_err(|_| no_keys_from(giver))
    }

    pub fn are_stale(&self) -> bool {
        self.renewed_after.is_some_and(|time| time <= SystemTime::now())
    }
}

pub fn no_keys_from(giver: &str) -> Error {
    Error::failed(format!("{giver} gave no S3 keys")).hint("try it with `aws sts get-caller-identity`")
}

/// `None` if there are none anywhere. Requests are then unsigned, which a public bucket takes.
pub fn find(profile: &Profile) -> Result<Option<Keys>> {
    let in_file = |section: &Section| stated(&format!("the profile `{}`", profile.name), |key| section.get(key));
    let by_program = || profile.get("credential_process").map(|line| of_credential_process(&line)).transpose();
    let places: [&dyn Fn() -> Result<Option<Keys>>; 9] = [
        &|| stated("the environment", |key| variable(&[&key.to_uppercase()])),
        &|| check_exists(profile).map(|()| None),
        &|| of_aws_program(profile),
        &|| roles::of_web_identity(profile),
        &|| in_file(&profile.in_credentials),
        &by_program,
        &|| in_file(&profile.in_config),
        &roles::of_container,
        &|| roles::of_instance(profile),
    ];
    places.iter().find_map(|place| place().transpose()).transpose()
}

fn check_exists(profile: &Profile) -> Result<()> {
    if !profile.is_missing {
        return Ok(());
    }
    Err(Error::bad_input(format!("there is no AWS profile `{}`", profile.name))
        .hint("check `AWS_PROFILE`, `~/.aws/config` and `~/.aws/credentials`"))
}

fn stated(place: &str, value_of: impl Fn(&str) -> Option<String>) -> Result<Option<Keys>> {
    let Some(access_key_id) = value_of("aws_access_key_id") else { return Ok(None) };
    let secret_access_key = value_of("aws_secret_access_key").ok_or_else(|| {
        Error::bad_input(format!("{place} has the ID of an AWS key, but not its secret")).hint("set both, or neither")
    })?;
    let session_token = value_of("aws_session_token").or_else(|| value_of("aws_security_token"));
    Ok(Some(Issued { access_key_id, secret_access_key, session_token, expiration: None }.into()))
}

/// Logins and chains of roles keep their state in the `aws` program's own cache, so that program is asked.
fn of_aws_program(profile: &Profile) -> Result<Option<Keys>> {
    let kinds = ["source_profile", "credential_source", "sso_account_id", "login_session"];
    let Some(kind) = kinds.into_iter().find(|key| profile.get(key).is_some()) else { return Ok(None) };
    let program = which::which("aws").map_err(|_| {
        Error::failed(format!("the profile `{}` has `{kind}`, which takes the `aws` program", profile.name))
            .hint("install the AWS CLI, 2.9 or later, or set `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`")
    })?;
    let mut command = Command::new(program);
    command.args(["configure", "export-credentials", "--format=process"]).arg(format!("--profile={}", profile.name));
    printed_by("`aws configure export-credentials`", &mut command).map(Some)
}

fn of_credential_process(line: &str) -> Result<Keys> {
    const GIVER: &str = "the profile's `credential_process`";
    let words = shlex::split(line).unwrap_or_default();
    let (program, args) = words.split_first().ok_or_else(|| no_keys_from(GIVER))?;
    printed_by(GIVER, Command::new(program).args(args))
}

/// What the program says goes straight to the user, since it may ask for a code. A compile's input is not its to read.
fn printed_by(giver: &str, command: &mut Command) -> Result<Keys> {
    let output = process::however_it_ends(command.stdin(Stdio::null()).stderr(Stdio::inherit()))?;
    if output.status.success() { Keys::of_json(giver, &output.stdout) } else { Err(no_keys_from(giver)) }
}
