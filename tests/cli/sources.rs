//! Origins are tried in order, and what they give is checked.

use crate::support::*;

#[test]
fn the_next_origin_is_used_when_one_has_vanished_or_lies() {
    let files = Project::new();
    files.write("picolibc_1.8.10.orig.tar.gz", "not the archive");
    let server = Server::of_folder(files.path(""));
    let project = Project::with_empty_store().env("CROSSKILN_ORIGINS", &format!("{},debian", server.url));
    project.kiln(&format!("cc {M4F} -c runtime.c")).ok().stderr(
        "crosskiln: fetching picolibc 1.8.10 from http://[..]/picolibc-1.8.10.tar.xz\n\
         crosskiln: http://[..]: the server answered 404; trying the next origin\n\
         crosskiln: fetching picolibc 1.8.10 from http://[..]/picolibc_1.8.10.orig.tar.gz\n\
         crosskiln: http://[..]: wrong checksum: its SHA-256 is [..], not d1fc2a20[..]; trying the next origin\n\
         crosskiln: fetching picolibc 1.8.10 from the Debian mirror [...]",
    );
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_wrong_checksum_is_one_error_and_stores_nothing() {
    let files = Project::new();
    files.write("picolibc-1.8.10.tar.xz", "not the archive");
    let server = Server::of_folder(files.path(""));
    let project = Project::with_empty_store().env("CROSSKILN_ORIGINS", &server.url.replace("//", "//user:secret@"));
    let outcome = project.kiln(&format!("cc {M4F} -c runtime.c")).code(1).says(
        "error: cannot fetch picolibc 1.8.10\n  http://[..]: wrong checksum: [..]\n  http://[..]: the server answered 404\n\
         hint: the download is not the expected archive[..]\n",
    );
    assert!(!outcome.stderr.contains("secret"));
    assert!(!project.home.join("v1/sources").exists());
}

#[test]
fn an_origin_that_refuses_connections_is_named() {
    // Bound and closed again, so nothing listens there.
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let project = Project::with_empty_store().env("CROSSKILN_ORIGINS", &format!("http://{address}"));
    let outcome = project.kiln(&format!("cc {M4F} -c runtime.c")).code(1);
    outcome.says("error: cannot fetch picolibc 1.8.10\n  http://[..]: unreachable [...]hint: check the network [..]\n");
}

#[test]
fn an_unknown_origin_lists_the_known_ones() {
    let project = Project::with_empty_store().env("CROSSKILN_ORIGINS", "debain");
    let outcome = project.kiln(&format!("cc {M4F} -c runtime.c")).code(2);
    outcome.says(
        "error: `CROSSKILN_ORIGINS` names the unknown origin `debain`\nhint: list `upstream`, `debian` or [..]\n",
    );
}
