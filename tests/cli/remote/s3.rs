//! S3: MinIO as the server, and mocks of the services that hand out keys.

use std::process::Stdio;

use super::*;

const LIBRARY: &str = "[[library]]\nname = 'a'\nsources = ['a.c']\n";

#[test]
fn entries_of_any_size_go_through_minio_and_a_wrong_key_fails_the_push() {
    let (host, address) = (Project::new(), format!("127.0.0.1:{}", free_port()));
    std::fs::create_dir_all(host.path("data/kiln")).unwrap();
    let mut command = host.command(installed("minio/bin/minio"), &format!("server --quiet --address {address} data"));
    command.envs([("MINIO_ROOT_USER", "tester"), ("MINIO_ROOT_PASSWORD", SECRET)]).env("HOME", host.path(""));
    command.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off"), ("MINIO_CI_CD", "on")]);
    let _minio = Running::start(command.stdout(Stdio::null()).stderr(Stdio::null()));
    let endpoint = format!("http://{address}");
    wait_until(|| host.exec("curl", &format!("-f {endpoint}/minio/health/cluster")).code == 0);
    let settings = |secret| {
        [
            ("CROSSKILN_REMOTE", "s3://kiln/a team"),
            ("AWS_ENDPOINT_URL", &*endpoint),
            ("AWS_ACCESS_KEY_ID", "tester"),
            ("AWS_SECRET_ACCESS_KEY", secret),
        ]
    };
    assert_round_trip(&settings(SECRET));

    // Three parts of an upload.
    let large = |settings: &[(&str, &str)]| {
        let project = Project::with_empty_store().envs(settings);
        project.write("crosskiln.toml", LIBRARY);
        project.write("a.c", format!("__asm__(\".data; .incbin \\\"{}\\\"\");\n", host.path("noise").display()));
        project
    };
    host.write("noise", noise(40 << 20));
    let (pusher, puller) = (large(&settings(SECRET)), large(&settings(SECRET)));
    pusher.kiln("build --native --push").ok();
    host.exec("find", "data/kiln -name part.3").ok().stdout("[..]part.3\n");
    puller.kiln("build --native").ok().stderr("crosskiln: pulled objects [...](2 of 3 steps)\n[...]");

    let stranger = Project::new().envs(&settings("wrong"));
    stranger.write("crosskiln.toml", c_only("m4f", M4F)).kiln("build --push").code(1).says(
        "error: cannot push to the shared store `s3://kiln/a team/`\n  the server answered 403 (SignatureDoesNotMatch)\n\
         hint: check the credentials\n",
    );
    let mistaken = stranger.envs(&settings(SECRET)).env("CROSSKILN_REMOTE", "s3://another");
    mistaken.kiln("build --push").code(1).says("error: [..]\n  the server answered 404 (NoSuchBucket)\n[...]");
}

/// Plays S3, AWS's token service, a container's agent and an instance's metadata service.
fn amazon() -> Server {
    let keys = |id: &str| {
        let expiry = r#""Expiration": "2999-01-01T00:00:00Z""#;
        Answer::Body(format!(r#"{{"AccessKeyId": "{id}", "SecretAccessKey": "s", "Token": "t", {expiry}}}"#).into())
    };
    Server::new(move |asked| {
        let has_token = asked.header("x-aws-ec2-metadata-token") == Some("for-metadata");
        match (asked.method.as_str(), asked.path.as_str()) {
            ("GET", "/agent") if asked.header("Authorization") == Some("for-agent") => keys("CONTAINER"),
            ("PUT", "/latest/api/token") => Answer::Body(b"for-metadata".into()),
            ("GET", "/latest/meta-data/iam/security-credentials/") if has_token => Answer::Body(b"ci\n".into()),
            ("GET", "/latest/meta-data/iam/security-credentials/ci") if has_token => keys("INSTANCE"),
            ("POST", query) if query.contains("RoleArn=arn%3Aci&") && query.ends_with("WebIdentityToken=of-job") => {
                let keys = "<AccessKeyId>WEB</AccessKeyId><SecretAccessKey>s</SecretAccessKey>";
                Answer::Body(format!("<R xmlns='sts'><Credentials>{keys}</Credentials></R>").into())
            }
            _ => Answer::Status(404),
        }
    })
}

#[test]
fn keys_the_region_and_the_endpoint_come_from_where_the_aws_tools_take_them() {
    let (server, project) = (amazon(), Project::with_empty_store());
    let url = &server.url;
    let keys = |id: &str| format!("aws_access_key_id = {id}\naws_secret_access_key = {SECRET}\n");
    let credentials = format!("\u{feff}[default]\n{}\n[both]\n{}", keys("USUAL"), keys("FILE")).replace('\n', "\r\n");
    let config = format!(
        "[default]\nregion = eu-west-1\nendpoint_url = {url}\n\
         [profile both]\n{}services = own\n[services own]\ns3 =\n  endpoint_url = {url}\n\
         [profile \"in config\"]\n{}region = ap-south-1\n\
         [profile program]\ncredential_process = cat 'issued keys'\n\
         [profile login]\nsso_account_id = 1\n\
         [profile web]\nrole_arn = arn:ci\nweb_identity_token_file = token\n\
         [profile none]\n",
        keys("HIDDEN"),
        keys("CONFIG"),
    );
    project.write("aws/credentials", credentials).write("aws/config", config).write("token", "of-job\n");
    project.write("issued keys", r#"{"Version": 1, "AccessKeyId": "PROGRAM", "SecretAccessKey": "s"}"#);
    project.write(
        "bin/aws",
        "#!/bin/sh\n[ \"$2 $4\" = 'export-credentials --profile=login' ] && sed s/PROGRAM/LOGIN/ issued*\n",
    );
    project.exec("chmod", "+x bin/aws").ok();
    project.write("crosskiln.toml", c_only("m4f", M4F));
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let project = project.env("CROSSKILN_REMOTE", "s3://kiln").env("PATH", &path);
    let plan = |settings: &str| project.exec("env", &format!("{settings} {BINARY} plan")).ok();
    let instance = format!("AWS_EC2_METADATA_DISABLED=false AWS_EC2_METADATA_SERVICE_ENDPOINT={url}");
    let container =
        format!("AWS_CONTAINER_CREDENTIALS_FULL_URI={url}/agent AWS_CONTAINER_AUTHORIZATION_TOKEN=for-agent");
    let of_profile = |name: &str| format!("AWS_ENDPOINT_URL={url} 'AWS_PROFILE={name}'");
    for (settings, signer) in [
        (String::new(), "USUAL eu-west-1"),
        ("AWS_PROFILE=both AWS_REGION=us-west-2".into(), "FILE us-west-2"),
        ("AWS_PROFILE=both AWS_ACCESS_KEY_ID=ENV AWS_SECRET_ACCESS_KEY=s".into(), "ENV us-east-1"),
        (of_profile("in config"), "CONFIG ap-south-1"),
        (of_profile("program"), "PROGRAM us-east-1"),
        (of_profile("login"), "LOGIN us-east-1"),
        (of_profile("web"), "WEB us-east-1"),
        ("AWS_ROLE_ARN=arn:ci AWS_WEB_IDENTITY_TOKEN_FILE=token".into(), "WEB eu-west-1"),
        (format!("{} {container} {instance}", of_profile("none")), "CONTAINER us-east-1"),
        (format!("{} {instance}", of_profile("none")), "INSTANCE us-east-1"),
    ] {
        plan(&settings).stderr("");
        let (id, region) = signer.split_once(' ').unwrap();
        let signed = format!("kiln/v1/[..]X-Amz-Credential={id}%2F[..]%2F{region}%2Fs3%2F[..]");
        assert_matches(server.requests().last().unwrap(), &signed);
    }
    plan(&of_profile("none")).stderr("");
    assert_matches(server.requests().last().unwrap(), "kiln/v1/[..].tar.zst");
    plan(&of_profile("mistyped")).stderr("warning: [..]\n  there is no AWS profile `mistyped`\nhint: [..]\n");
    plan("AWS_ACCESS_KEY_ID=ENV").stderr("warning: [..]\n  the environment has the ID of an AWS key, but not [...]");
}

#[test]
fn a_part_that_fails_is_sent_again_and_an_upload_that_cannot_end_is_taken_back() {
    let mut is_first = true;
    let server = Server::new(move |asked| match asked.method.as_str() {
        "POST" if asked.path.contains("uploads") => Answer::Body(b"<R><UploadId>a&amp;b</UploadId></R>".into()),
        "PUT" if asked.path.contains("partNumber=2") && std::mem::take(&mut is_first) => Answer::Status(503),
        "PUT" => Answer::Full(200, "ETag: \"a\"\r\n".into(), Vec::new()),
        "POST" => Answer::Status(400),
        _ => Answer::Status(404),
    });
    let keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(|name| (name, "a"));
    let project = Project::with_empty_store().env("CROSSKILN_REMOTE", "s3://kiln").env("AWS_ENDPOINT_URL", &server.url);
    project.write("noise", noise(20 << 20)).write("crosskiln.toml", LIBRARY);
    project.write("a.c", format!("__asm__(\".data; .incbin \\\"{}\\\"\");\n", project.path("noise").display()));
    project.envs(&keys).kiln("build --native --push").code(1).says("error: [..]\n  the server answered 400\n[...]");
    let sent = Vec::from_iter(server.asked().into_iter().filter(|asked| asked.method != "GET"));
    assert_eq!(Vec::from_iter(sent.iter().map(|asked| &asked.method)), ["POST", "PUT", "PUT", "PUT", "POST", "DELETE"]);
    assert!(sent[5].path.contains("uploadId=a%26b"));
}
