//! Compiles that go through distcc or ccache.

use std::process::Stdio;

use crate::support::*;

/// With a C runtime in a store of its own. The tests build only its builtins again, which are the quickest.
fn with_runtime() -> Project {
    let project = Project::with_only_sources();
    let filled = Project::with_remote();
    let project = project.env("CROSSKILN_REMOTE", &filled.path("remote").display().to_string());
    project.kiln(&format!("cc {M4F} -print-libgcc-file-name")).ok();
    project.write("crosskiln.toml", variant("m4f", M4F) + "cxx = false\n");
    project.env("CROSSKILN_REMOTE", "")
}

fn drop_builtins(project: &Project) {
    let library = "tree/lib/libclang_rt.builtins.a";
    for file in [project.stored("components", library), project.stored("sysroots", library)].concat() {
        std::fs::remove_dir_all(file.ancestors().nth(3).unwrap()).unwrap();
    }
}

#[test]
fn distcc_compiles_on_a_real_server_and_gives_the_same_bytes() {
    let (project, port) = (with_runtime(), free_port());
    // As root it becomes another user, who may not reach the project's folder.
    let open = tempfile::tempdir().unwrap();
    project.exec("chmod", &format!("777 {}", open.path().display())).ok();
    let options = format!(
        "--daemon --no-detach --listen 127.0.0.1 --allow 127.0.0.1 --port {port} --jobs 4 --log-level info --log-file log"
    );
    std::fs::write(open.path().join("allowed"), format!("{LLVM}/clang\n")).unwrap();
    let mut server = project.command("distccd", &options);
    server.current_dir(open.path()).env("DISTCC_CMDLIST", open.path().join("allowed")).env("TMPDIR", open.path());
    let _server = Running::start(server.stdout(Stdio::null()).stderr(Stdio::null()));
    wait_until(|| std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());

    let state = project.path("").display().to_string();
    let project = project.env("DISTCC_HOSTS", &format!("127.0.0.1:{port}/4")).env("DISTCC_DIR", &state);
    drop_builtins(&project);
    project.kiln("build --launcher distcc -j 4").ok().says("");
    let log = std::fs::read_to_string(open.path().join("log")).unwrap();
    assert!(log.matches("COMPILE_OK").count() > 50, "{log}");
    assert_same_libraries(&project, &Project::new(), &format!("cc {M4F} -print-libgcc-file-name"));
}

#[test]
fn ccache_serves_a_build_in_another_workspace() {
    let project = with_runtime();
    let cache = project.path("ccache").display().to_string();
    let project = project.env("CCACHE_DIR", &cache);
    drop_builtins(&project);
    project.kiln("build --launcher nothing-of-the-kind").code(2).says("error: there is no launcher [..]\nhint: [..]\n");
    let project = project.env("CROSSKILN_LAUNCHER", "ccache");
    for _ in 0..2 {
        drop_builtins(&project);
        assert_same_libraries(&project, &Project::new(), &format!("cc {M4F} -print-libgcc-file-name"));
    }
    let statistics = project.exec("ccache", "--print-stats").ok().stdout;
    let count =
        |name| statistics.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<u32>().ok()).unwrap_or(0);
    // ccache preprocesses a file whose link into the workspace was only just made. Later versions may pass it by.
    let hits = count("direct_cache_hit") + count("preprocessed_cache_hit");
    assert!(hits > 100 && (hits..=hits + count("modified_input_file")).contains(&count("cache_miss")), "{statistics}");
}
