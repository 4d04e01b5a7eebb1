//! Compiles that go through distcc, ccache or sccache.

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

#[test]
fn sccache_serves_the_users_library_and_gives_the_runtimes_bytes() {
    let (project, sccache) = (with_runtime(), installed("sccache/bin/sccache"));
    let (cache, port) = (project.path("sccache").display().to_string(), free_port().to_string());
    let project =
        project.envs(&[("SCCACHE_DIR", &cache), ("SCCACHE_SERVER_PORT", &port), ("SCCACHE_IDLE_TIMEOUT", "30")]);
    project
        .write("crosskiln.toml", project.text("crosskiln.toml") + "[[library]]\nname = 'l'\nsources = ['runtime.c']\n");
    // The first compile starts the server, which outlives that build's workspace.
    for _ in 0..2 {
        drop_builtins(&project);
        let _ = std::fs::remove_dir_all(project.home.join("v1/work"));
        project.kiln(&format!("build --launcher {}", sccache.display())).ok().says("");
        assert_same_libraries(&project, &Project::new(), &format!("cc {M4F} -print-libgcc-file-name"));
    }
    let statistics = project.exec(&sccache, "--show-stats --stats-format json").ok().stdout;
    project.exec(&sccache, "--stop-server").ok();
    let counts: serde_json::Value = serde_json::from_str(&statistics).unwrap();
    assert!(counts["stats"]["cache_hits"]["counts"]["C/C++"].as_u64().unwrap() > 100, "{statistics}");
}

#[test]
fn a_launcher_with_another_compiler_is_caught_and_nothing_of_it_is_kept() {
    let project = with_runtime();
    let other = format!("shift; exec {LLVM_19}/clang \"$@\"");
    project.write("older", format!("#!/bin/sh\n{other}\n")).write("lazier", "#!/bin/sh\nexec \"$@\" -O0\n");
    // As a farm in which one server differs.
    project.write(
        "mixed",
        format!("#!/bin/sh\ncase \"$*\" in *udivmoddi4.c*|*/runtime.c*) {other};; esac\nexec \"$@\"\n"),
    );
    project.exec("chmod", "+x older lazier mixed").ok();
    let is_caught = |launcher: &str, cause: &str| {
        project.kiln(&format!("build --launcher ./{launcher}")).code(1).says(&format!(
            "error: the launcher `[..]/{launcher}` uses another compiler than ours\n  {cause}\nhint: [..]\n"
        ));
    };
    drop_builtins(&project);
    is_caught("older", "a test file came back from [..]clang version 19[..], and ours is [..]clang version 22[..]");
    is_caught("lazier", "a test file came back with other code [..]");
    is_caught("mixed", "`[..]udivmoddi4.c` came back from [..]clang version 19[..]");
    assert_same_libraries(&project, &Project::new(), &format!("cc {M4F} -print-libgcc-file-name"));
    project
        .write("crosskiln.toml", project.text("crosskiln.toml") + "[[library]]\nname = 'l'\nsources = ['runtime.c']\n");
    for _ in 0..2 {
        is_caught("mixed", "`[..]runtime.c` came back from [..]");
    }
    project.write("crosskiln.toml", project.text("crosskiln.toml") + "flags = '-flto'\n");
    is_caught("mixed", "`[..]runtime.c` came back with other code [..]");
    project.kiln("build --launcher env").ok();
}
