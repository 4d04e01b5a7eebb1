//! Downloads over a bad network, and through proxies.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::*;

/// An archive of some 100 kB, and its checksum.
fn archive() -> (Vec<u8>, String) {
    let files = Project::new();
    files.write("top/a.c", "int a;\n").write("top/noise", noise(100_000)).exec("tar", "czf a.tar.gz top").ok();
    (files.read("a.tar.gz"), files.exec("sha256sum", "a.tar.gz").ok().stdout[..64].to_owned())
}

fn fetching(url: &str, sha256: &str) -> Project {
    let project = Project::with_empty_store();
    let source = format!("[sources.library]\nurl = '{url}/a.tar.gz'\nsha256 = '{sha256}'\n");
    project.write("crosskiln.toml", source + "[[library]]\nname = 'a'\nsources = ['a.c']\n");
    project
}

const FETCH: &str = "fetch --native";

/// As a server with ranges answers, for a file with this entity tag.
fn ranged(asked: &Asked, bytes: &[u8], tag: &str) -> Answer {
    let start = asked.header("Range").map(|range| range[6..].trim_end_matches('-').parse::<usize>().unwrap());
    let (tag, length) = (format!("ETag: \"{tag}\"\r\n"), bytes.len());
    match start {
        Some(start) => {
            let range = format!("Content-Range: bytes {start}-{}/{length}\r\n", length - 1);
            Answer::Full(206, tag + &range, bytes[start..].into())
        }
        None => Answer::Full(200, tag, bytes.into()),
    }
}

#[test]
fn a_busy_server_is_asked_again_no_sooner_than_it_says() {
    let ((bytes, sha256), (sender, times)) = (archive(), std::sync::mpsc::channel());
    let mut refusals = vec![Answer::Status(502), Answer::Full(429, "Retry-After: 2\r\n".into(), Vec::new())];
    let server = Server::new(move |_| {
        sender.send(Instant::now()).unwrap();
        refusals.pop().unwrap_or(Answer::Body(bytes.clone()))
    });
    let said = "[...]library: the server answered 429; trying again in 2.0 s\n[..]answered 502; trying again[...]";
    fetching(&server.url, &sha256).kiln(FETCH).ok().stderr(said);
    let times = Vec::from_iter(times.try_iter());
    assert!(times.len() == 3 && times[1] - times[0] >= Duration::from_secs(2));
}

#[test]
fn a_failure_blames_its_side_and_only_one_that_may_pass_is_tried_again() {
    let (bytes, sha256) = archive();
    type Script = fn() -> Answer;
    let cases: [(Script, usize, &str); 5] = [
        (|| Answer::Status(503), 6, "the server answered 503\nhint: the fault is the server's"),
        (|| Answer::Status(403), 1, "the server answered 403\nhint: check the credentials"),
        (|| Answer::Status(404), 1, "the server answered 404\nhint: check the address"),
        (|| Answer::Full(503, "Retry-After: 86400\r\n".into(), Vec::new()), 1, "[..]a wait of 86400 s\nhint: "),
        (|| Answer::Cut(1, Answer::Body(vec![0; 9]).into()), 6, "the connection was cut [..]\nhint: check the network"),
    ];
    std::thread::scope(|scope| {
        for (answer, attempts, said) in cases {
            let sha256 = &sha256;
            scope.spawn(move || {
                let server = Server::new(move |_| answer());
                let said = format!("error: cannot fetch library\n  http://[..]: {said}[..]\n");
                fetching(&server.url, sha256).kiln(FETCH).code(1).says(&said);
                assert_eq!(server.asked().len(), attempts);
            });
        }
    });
    let server = Server::new(move |_| Answer::Body(bytes.clone()));
    fetching(&server.url, &sha256)
        .exec("sh", &format!("-c 'trap \"\" XFSZ; ulimit -f 64; exec {BINARY} {FETCH}'"))
        .code(1)
        .says("error: cannot save library on this machine\n  [..]File too large[..]\nhint: check the disk [..]\n");
    assert_eq!(server.asked().len(), 1);
}

#[test]
fn a_download_goes_on_from_each_cut() {
    let (bytes, sha256) = archive();
    let server = Server::new(move |asked| Answer::Cut(12_000, ranged(&asked, &bytes, "a").into()));
    fetching(&server.url, &sha256).kiln(FETCH).ok();
    let asked = server.asked();
    assert_eq!(
        (asked.len(), asked[8].header("Range"), asked[8].header("If-Range")),
        (9, Some("bytes=96000-"), Some("\"a\""))
    );
}

#[test]
fn a_download_starts_anew_if_the_file_has_changed_or_the_server_has_no_ranges() {
    for has_ranges in [true, false] {
        let ((bytes, sha256), mut is_first) = (archive(), true);
        let server = Server::new(move |asked| match std::mem::take(&mut is_first) {
            true => Answer::Cut(5000, ranged(&asked, &[7; 200_000], "old").into()),
            false if has_ranges => ranged(&asked, &bytes, "new"),
            false => Answer::Body(bytes.clone()),
        });
        fetching(&server.url, &sha256).kiln(FETCH).ok();
    }
}

#[test]
fn a_slow_download_shows_its_progress_and_an_encoding_is_not_undone() {
    let (bytes, sha256) = archive();
    let whole = move || Answer::Full(200, "Content-Encoding: gzip\r\n".into(), bytes.clone());
    let server = Server::new(move |_| Answer::Pause(50_000, Duration::from_secs(5), whole().into()));
    fetching(&server.url, &sha256).kiln(FETCH).ok().stderr("[...]crosskiln: library: 50.00 kB of 100.[..] kB\n[...]");
}

#[test]
fn each_setting_of_the_proxy_variables_sends_a_request_where_curl_sends_it() {
    let servers = [(); 3].map(|()| Server::new(|_| Answer::Status(403)));
    let [one, two, origin] = &servers;
    let by_name = origin.url.replace("127.0.0.1", "localhost");
    for (url, settings) in [
        (&*origin.url, "http_proxy=ONE"),
        (&origin.url, "HTTP_PROXY=ONE https_proxy=ONE"),
        (&origin.url, "http_proxy=ONE ALL_PROXY=TWO"),
        (&origin.url, "http_proxy= all_proxy=ONE ALL_PROXY=TWO"),
        (&origin.url, "http_proxy=ONE no_proxy=*"),
        (&origin.url, "http_proxy=ONE no_proxy=a.test,*"),
        (&origin.url, "http_proxy=ONE 'NO_PROXY=a.test, 127.0.0.0/8'"),
        (&origin.url, "http_proxy=ONE NO_PROXY=127.0.1.0/24,0.0.1,localhost"),
        (&origin.url, "http_proxy=ONE no_proxy=a.test NO_PROXY=127.0.0.1"),
        (&by_name, "http_proxy=ONE no_proxy=.LocalHost"),
        (&by_name, "http_proxy=ONE no_proxy=host,127.0.0.1"),
        (&origin.url, "http_proxy=http://me:a%40b@ONE/"),
        (&origin.url.replace("http", "https"), "https_proxy=ONE HTTPS_PROXY=TWO http_proxy=TWO all_proxy=TWO"),
        (&origin.url.replace("http", "https"), "HTTPS_PROXY=me:secret@ONE all_proxy=TWO"),
    ] {
        let project = fetching(url, &"0".repeat(64));
        let unset =
            ["http", "https", "all", "no"].map(|start| format!("-u {start}_proxy -u {}_PROXY", start.to_uppercase()));
        let set = format!("{} {}", unset.join(" "), settings.replace("ONE", &one.host).replace("TWO", &two.host));
        let heard_from = |command: &str| {
            let before = servers.each_ref().map(|server| server.asked().len());
            project.exec("env", &format!("{set} {command}"));
            let new = servers.iter().zip(before).map(|(server, before)| server.asked().split_off(before));
            let line =
                |asked: &Asked| format!("{} {} {:?}", asked.method, asked.path, asked.header("Proxy-Authorization"));
            Vec::from_iter(new.map(|asked| Vec::from_iter(asked.iter().map(line))))
        };
        let from_curl = heard_from(&format!("curl -q {url}/a.tar.gz"));
        assert_eq!(from_curl.concat().len(), 1, "{settings}");
        assert_eq!(heard_from(&format!("{BINARY} {FETCH}")), from_curl, "{settings}");
    }
}

#[test]
fn real_proxies_carry_plain_and_encrypted_downloads() {
    let ((bytes, sha256), host) = (archive(), Project::new());
    let [web, socks, tls] = [(); 3].map(|()| free_port());
    let key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    host.exec("openssl", &format!("{key} -subj /CN=team -keyout team.key -out team.pem")).ok();
    let for_loopback = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    host.exec(
        "openssl",
        &format!("{key} -subj /CN=a -CA team.pem -CAkey team.key {for_loopback} -keyout a.key -out a.pem"),
    )
    .ok();
    host.write("a.tar.gz", bytes);
    host.write("tinyproxy.conf", format!("Port {web}\nListen 127.0.0.1\nBasicAuth me secret\nConnectPort {tls}\n"));
    let _running = [
        ("tinyproxy", "-d -c tinyproxy.conf".to_owned()),
        ("microsocks", format!("-i 127.0.0.1 -p {socks} -u me -P secret")),
        ("openssl", format!("s_server -WWW -accept 127.0.0.1:{tls} -cert a.pem -key a.key")),
    ]
    .map(|(program, args)| Running::start(host.command(program, &args).stdout(Stdio::null()).stderr(Stdio::null())));
    wait_until(|| [web, socks, tls].iter().all(|port| std::net::TcpStream::connect(("127.0.0.1", *port)).is_ok()));

    let (plain, authority) = (Server::of_folder(host.path("")), host.path("team.pem").display().to_string());
    let encrypted = format!("https://127.0.0.1:{tls}");
    let through = |url: &str, proxy: &str| {
        let variables = ["http_proxy", "https_proxy"].map(|name| (name, proxy));
        fetching(url, &sha256).envs(&variables).env("no_proxy", "a.test").env("SSL_CERT_FILE", &authority)
    };
    for proxy in [format!("http://me:secret@127.0.0.1:{web}"), format!("socks5h://me:secret@127.0.0.1:{socks}")] {
        for url in [&plain.url, &encrypted] {
            through(url, &proxy).kiln(FETCH).ok();
            let refused = through(url, &proxy.replace("secret", "wrong")).kiln(FETCH).code(1);
            assert!(refused.stderr.contains("proxy") && !refused.stderr.contains("wrong"), "{}", refused.stderr);
        }
    }
    let stranger = fetching(&encrypted, &sha256).kiln(FETCH).code(1);
    stranger.says("error: [..]\n  [..]certificate is not trusted[..]\nhint: [..]`SSL_CERT_FILE`[..]\n");
}
