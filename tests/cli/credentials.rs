//! Credentials reach no output and no file, and no server but their own.

use base64::Engine;

use crate::stand_ins::ldc_package;
use crate::support::*;

const TOKEN: &str = "planted0token";
const LIBRARY: &str = "[[library]]\nname = 'a'\nsources = ['a.c']\n";

fn basic() -> String {
    base64::prelude::BASE64_STANDARD.encode(format!("{TOKEN}:{TOKEN}"))
}

fn with_token(host: &str, path: &str) -> String {
    format!("http://{TOKEN}:{TOKEN}@{host}/{path}?token={TOKEN}/{TOKEN}#{TOKEN}")
}

#[track_caller]
fn assert_clean(text: &str) {
    assert!(!text.to_lowercase().contains(TOKEN) && !text.contains(&basic()), "{text}");
}

#[track_caller]
fn clean(outcome: Outcome) -> Outcome {
    assert_clean(&format!("{}{}", outcome.stdout, outcome.stderr));
    outcome
}

/// A library as the archive `a.tar.gz` and as the repository `a.git`. Returns the archive's checksum.
fn publish_library(files: &Project) -> String {
    let git = "git -c user.name=test -c user.email=test@example.org";
    let script = format!(
        "tar czf a.tar.gz top; cd top; git init -qb trunk; git add .; {git} commit -qm first; cd ..; \
         git clone -q --bare top a.git; git -C a.git update-server-info"
    );
    files.write("top/a.c", "int a;\n").exec("sh", &format!("-ec '{script}'")).ok();
    files.exec("sha256sum", "a.tar.gz").ok().stdout[..64].to_owned()
}

fn archive_manifest(url: &str, sha256: &str) -> String {
    format!("{LIBRARY}[sources.library]\nurl = \"{url}\"\nsha256 = '{sha256}'\n")
}

fn git_manifest(url: &str, rev: &str) -> String {
    format!("{LIBRARY}[sources.library]\ngit = \"{url}\"\nrev = '{rev}'\n")
}

/// Puts the token in each variable that takes a credential.
fn planted(project: Project, host: &str) -> Project {
    let mut project = project.env("CROSSKILN_REMOTE", &with_token(host, "kiln"));
    for name in ["CROSSKILN_REMOTE_TOKEN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"] {
        project = project.env(name, TOKEN);
    }
    for name in ["AWS_ENDPOINT_URL", "HTTPS_PROXY", "http_proxy", "ALL_PROXY"] {
        project = project.env(name, &format!("http://{TOKEN}:{TOKEN}@{host}"));
    }
    project.env("CROSSKILN_ORIGINS", &with_token(host, ""))
}

/// Looks at the names and the contents of all files, but for the manifest.
#[track_caller]
fn assert_no_file_has_it(project: &Project) {
    project.exec("grep", &format!("-rlF -e {TOKEN} -e {} --exclude=crosskiln.toml .", basic())).stdout("").code(1);
    project.exec("find", &format!(". -name *{TOKEN}*")).ok().stdout("");
}

#[test]
fn a_planted_token_reaches_nothing_from_any_command() {
    let files = Project::new();
    let (sha256, server) = (publish_library(&files), Server::of_folder(files.path("")));
    ldc_package(&files, "/usr/bin/ldc2", "ldc2-1.30.0-osx-universal", &[("lib-arm64", "arm64-apple-macos")]);
    files.exec("sh", "-c 'sha256sum ldc2-*.tar.xz >ldc2-1.30.0.sha256sums.txt'").ok();
    let runtime = variant("m4f", M4F) + "cxx = false\n";
    let pusher = planted(Project::new(), &server.host).env("CROSSKILN_ORIGINS", "debian");
    let project = planted(Project::with_empty_store(), &server.host).env("CROSSKILN_PUSH", "on");
    pusher.write("crosskiln.toml", &runtime);
    // These need the pinned sources, which only the tests' common store has.
    let test = "test --suite smoke --sample 1 --junit junit.xml --html report.html --keep kept";
    for command in ["fetch", "build --push", test] {
        clean(pusher.kiln(command)).ok();
    }
    assert_no_file_has_it(&pusher);
    let notes = ["history", "logs", "results"].map(|name| pusher.home.join("v1").join(name).display().to_string());
    pusher.exec("grep", &format!("-rlsF {TOKEN} {}", notes.join(" "))).stdout("");

    let d_package = with_token(&server.host, "ldc2-1.30.0-osx-universal.tar.xz");
    project.write("crosskiln.toml", runtime + &archive_manifest(&with_token(&server.host, "a.tar.gz"), &sha256));
    project.write("ldc2.conf", std::fs::read("/etc/ldc2.conf").unwrap()).write("main.c", RETURNS_42);
    let exports =
        ["cmake", "meson", "cargo", "env", "ldc"].map(|kind| format!("export {kind} --no-cxx --out x -- {M4F}"));
    let commands = [
        "plan --json",
        "plan",
        "build",
        "variants --json",
        "options --json",
        "multilib",
        &format!("select -- {M4F}"),
        "package --native --format tar.zst",
        "cc --kiln-variant=m4f -v main.c -o a.elf",
        "run a.elf",
        "verify a.elf",
        "export ninja --out ninja",
        "export make --out make",
        &format!("export ldc --out d --package '{d_package}' -- --target=arm64-apple-macos"),
        "ldc add --conf ldc2.conf --out added arm64-apple-macos",
        "ldc list --conf ldc2.conf --json",
        "ldc explain --conf ldc2.conf arm64-apple-macos",
        "ldc remove --conf ldc2.conf arm64-apple-macos",
        "doctor",
        &format!("doctor -- {M4F}"),
        "init -m new.toml",
        "cache info --json",
        "cache gc --dry-run --max-size 0",
    ];
    for command in commands.into_iter().chain(exports.iter().map(String::as_str)) {
        clean(project.kiln(command)).code(if command == "run a.elf" { 42 } else { 0 });
    }
    for command in ["fetch", "package", test] {
        clean(project.kiln(command)).code(1);
    }
    project.exec("tar", "xf dist/toolchain.tar.zst").ok();
    assert!(project.text("toolchain/VERSION.txt").contains(&format!("http://{}/a.tar.gz", server.host)));
    assert_no_file_has_it(&project);
    let heard = server.heard();
    assert!(
        heard.contains(&format!("Bearer {TOKEN}")) && heard.contains(&basic()) && heard.contains("a.tar.gz?token=")
    );
}

#[test]
fn nor_does_it_when_git_or_s3_take_it() {
    let files = Project::new();
    publish_library(&files);
    let server = Server::of_folder(files.path(""));
    let project = planted(Project::with_empty_store(), &server.host).env("CROSSKILN_REMOTE", "s3://kiln");
    let url = format!("http://{TOKEN}:{TOKEN}@{}/a.git", server.host);
    let short_hash = files.exec("git", "-C top rev-parse --short HEAD").ok().stdout;
    for (rev, code) in [("nothing", 2), ("abcdef", 2), (short_hash.trim(), 0), ("trunk", 0)] {
        clean(project.write("crosskiln.toml", git_manifest(&url, rev)).kiln("package --native --format zip"))
            .code(code);
    }
    project.exec("unzip", "-q dist/toolchain.zip").ok();
    clean(project.kiln("check --native")).ok();
    clean(project.kiln(&format!("cc {M4F} -c runtime.c"))).code(1);
    clean(project.kiln("cache verify")).ok();
    assert_no_file_has_it(&project);
    assert!(server.heard().contains(&format!("X-Amz-Security-Token={TOKEN}")));
}

#[test]
fn nor_does_it_when_a_launcher_repeats_its_environment() {
    let project = Project::with_empty_store().env("AWS_SECRET_ACCESS_KEY", TOKEN);
    let project = project.env("SCCACHE_REDIS", &format!("redis://:{TOKEN}2@127.0.0.1"));
    project
        .write("crosskiln.toml", LIBRARY)
        .write("a.c", "")
        .write("failing", "#!/bin/sh\nenv | grep -e AWS_S -e SCCACHE; exit 1");
    project.exec("chmod", "+x failing").ok();
    clean(project.kiln("build --native --launcher ./failing")).code(1).stderr("[...]AWS_SECRET_ACCESS_KEY=***[...]");
}

#[test]
fn nor_does_it_when_a_server_fails() {
    let servers = [
        Server::new(|_| Answer::Status(401)),
        Server::new(|asked| Answer::Body(asked.path.into_bytes())),
        Server::new(|asked| Answer::Redirect(asked.path)),
        Server::new(|asked| Answer::Redirect(format!("http://[{}", asked.path))),
    ];
    let project = Project::with_empty_store();
    let hosts = servers.iter().map(|server| server.host.clone()).chain([format!("127.0.0.1:{}", free_port())]);
    let project = hosts.fold(project, |project, host| {
        let project = planted(project, &host).env("CROSSKILN_PUSH", "on").env("GIT_TERMINAL_PROMPT", "0");
        let url = with_token(&host, "a");
        for manifest in [archive_manifest(&url, &"0".repeat(64)), git_manifest(&url, "trunk")] {
            assert_ne!(clean(project.write("crosskiln.toml", manifest).kiln("build --native")).code, 0);
        }
        clean(project.kiln(&format!("cc {M4F} -c runtime.c"))).code(1);
        clean(project.kiln(&format!("export ldc --out d --package '{url}' -- --target=arm64-apple-macos"))).code(1);
        project
    });
    assert_no_file_has_it(&project);
}

#[test]
fn nor_does_it_from_a_mistyped_url_or_a_line_that_an_error_quotes() {
    let (project, host) = (Project::with_empty_store(), format!("127.0.0.1:{}", free_port()));
    let sound = with_token(&host, "a");
    for url in [
        sound.replace("http://", "htp://"),
        sound.replace("http://", "http:/"),
        sound.replace("http://", ""),
        sound.replace("http://", "file://"),
        sound.replace(&format!(":{TOKEN}@"), &format!(":{TOKEN}/{TOKEN}@")),
    ] {
        for manifest in [
            archive_manifest(&url, &"0".repeat(64)),
            archive_manifest(&url, "").replace("url", "ulr"),
            archive_manifest(&url, "").replace("\"\nsha256 = ''", ""),
            format!("[sources]\nlibrary = {{ git = '{url}', rev = '' }}\n"),
            format!("[sources]\nlibrary = '{url}'\n"),
            format!("[sources.library]\npath = '{url}'\n"),
        ] {
            assert_ne!(clean(project.write("crosskiln.toml", manifest).kiln("build --native")).code, 0);
        }
        for variable in ["CROSSKILN_REMOTE", "CROSSKILN_ORIGINS"] {
            let mut compile = project.command(BINARY, &format!("cc {M4F} -c runtime.c"));
            compile.env("CROSSKILN_ORIGINS", format!("http://{host}")).env(variable, format!("{url},{TOKEN}"));
            assert_ne!(clean(compile.output().unwrap().into()).code, 0);
        }
        let export = format!("export ldc --out d --package '{url}' -- --target=arm64-apple-macos");
        assert_ne!(clean(project.kiln(&export)).code, 0);
    }
    assert_no_file_has_it(&project);
    clean(project.env("CFLAGS", &format!("-DURL={sound}")).kiln(&format!("doctor -- {M4F}")))
        .stdout("[...]CFLAGS[...]");
}

#[test]
fn neither_a_redirect_nor_a_proxy_takes_credentials_to_another_server() {
    let files = Project::new();
    let sha256 = publish_library(&files);
    let (other, proxy) = (Server::of_folder(files.path("")), Server::new(|_| Answer::Status(502)));
    let other_host = other.host.clone();
    let first = Server::new(move |asked| match asked.path.strip_prefix("/moved") {
        Some(rest) => Answer::Redirect(format!("http://{other_host}{rest}")),
        None => Answer::Redirect(format!("/moved{}", asked.path)),
    });
    let project = planted(Project::with_empty_store(), &proxy.host).env("CROSSKILN_REMOTE", "");
    let project = project.env("no_proxy", "").env("NO_PROXY", "");
    project.write("crosskiln.toml", archive_manifest(&with_token(&first.host, "a.tar.gz"), &sha256));
    project.kiln("build --native").ok();
    assert_eq!(first.heard().matches(&basic()).count(), 2);

    project.write("crosskiln.toml", git_manifest(&format!("http://{TOKEN}:{TOKEN}@{}/a.git", first.host), "trunk"));
    project.kiln("build --native").ok();
    let project = project.env("CROSSKILN_REMOTE", &with_token(&first.host, "kiln"));
    project.env("CROSSKILN_ORIGINS", "file:///nowhere").kiln(&format!("cc {M4F} -c runtime.c")).code(1);
    assert_matches(&other.heard(), "GET /a.tar.gz [...]GET /a.git/[...]GET /kiln/v1/[...]");
    assert_clean(&other.heard());
    assert_eq!(proxy.heard(), "");
}

#[test]
fn git_gives_credentials_to_the_server_that_they_are_for_and_not_to_one_that_it_is_sent_on_to() {
    let other = Server::new(|_| Answer::Status(401));
    let (other_host, has_asked) = (other.host.clone(), std::cell::Cell::new(false));
    let first = Server::new(move |asked| match has_asked.replace(true) {
        false => Answer::Status(401),
        true => Answer::Redirect(format!("http://{other_host}{}", asked.path)),
    });
    let project = Project::with_empty_store().env("GIT_TERMINAL_PROMPT", "0");
    project.write("crosskiln.toml", git_manifest(&format!("http://{TOKEN}:{TOKEN}@{}/a.git", first.host), "trunk"));
    // The second time, only the other server asks for a password.
    for _ in 0..2 {
        clean(project.kiln("build --native")).code(1);
    }
    assert!(first.heard().contains(&basic()) && other.heard().contains("GET /a.git/"));
    assert_clean(&other.heard());
}

#[test]
fn an_earlier_lock_file_still_pins_its_commit_and_loses_its_token() {
    let files = Project::new();
    let sha256 = publish_library(&files);
    let commit = files.exec("git", "-C top rev-parse HEAD").ok().stdout.trim().to_owned();
    let project = Project::with_empty_store();
    project.write("crosskiln.toml", git_manifest(&files.path("a.git").display().to_string(), "trunk"));
    project.kiln("build --native").ok();

    let url = format!("http://127.0.0.1:{}/a.git", free_port());
    let lock = format!(
        "format = 1\n[sources.library]\nrequest = '{url}?t={TOKEN} at trunk'\ncommit = '{commit}'\n\
         [sources.newlib]\nrequest = '{TOKEN}'\nsha256 = '{sha256}'\n\
         [sources.musl]\nrequest = 'musl.tar.gz?t={TOKEN}'\nsha256 = '{sha256}'\n"
    );
    let unused = format!("[sources.newlib]\nurl = '{url}?t=a/{TOKEN}'\nsha256 = '{sha256}'\n");
    project.write("crosskiln.toml", git_manifest(&format!("{url}?t={TOKEN}"), "trunk") + &unused);
    clean(project.write("crosskiln.lock", lock).kiln("build --native --offline")).ok();
    assert_clean(&project.text("crosskiln.lock"));
    assert!(project.text("crosskiln.lock").contains(&format!("request = \"{url} at trunk\"\ncommit = \"{commit}\"")));
}
