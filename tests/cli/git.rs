//! Each kind of repository that git can clone works as a source.

use crate::support::*;

const SETTINGS: &str = "[user]\nname = test\nemail = test@example.org\n[init]\ndefaultBranch = trunk\n\
                        [protocol \"file\"]\nallow = always\n";
/// `repo NAME OPTIONS` makes a repository with two commits.
const REPO: &str = "repo() { git init -q $2 $1; for n in 1 2; do echo \"int a = $n;\" >$1/a.c; \
                    git -C $1 add .; git -C $1 commit -qm $n; done; }";

fn project_with(script: &str) -> Project {
    let project = Project::with_empty_store();
    let settings = project.write("gitconfig", SETTINGS).path("gitconfig").display().to_string();
    let project = project.env("GIT_CONFIG_GLOBAL", &settings).env("GIT_CONFIG_NOSYSTEM", "1");
    project.write("make.sh", format!("{REPO}\n{script}\n")).exec("sh", "-e make.sh").ok();
    project
}

/// Fetches into an empty store.
fn fetch(project: &Project, source: &str) -> Outcome {
    project.kiln("cache gc --max-size 0").ok();
    let _ = std::fs::remove_file(project.path("crosskiln.lock"));
    project
        .write("crosskiln.toml", format!("[[library]]\nname = 'a'\nsources = ['a.c']\n[sources.library]\n{source}\n"));
    project.kiln("fetch --native")
}

fn fetched(project: &Project, file: &str) -> Option<String> {
    project.stored("sources", &format!("tree/{file}")).first().map(|file| std::fs::read_to_string(file).unwrap())
}

#[test]
fn each_kind_of_repository_gives_its_files_by_each_kind_of_name() {
    let project = project_with(
        "repo plain; git -C plain tag -am note v1 HEAD~; git -C plain update-ref refs/pull/7/head HEAD~
         repo long --object-format=sha256; git clone -q --bare long long-bare.git; git -C long-bare.git update-server-info
         git clone -q --depth 1 file://$PWD/plain shallow; git -C plain bundle create -q ../packed.bundle --all
         git clone -q plain detached; git -C detached checkout -q --detach; git -C detached commit -qm 3 --allow-empty
         git clone -q --bare plain headless.git; git -C headless.git symbolic-ref HEAD refs/heads/gone
         git clone -q --bare shallow shallow-bare.git",
    );
    let hash = |repository: &str, name: &str| {
        project.exec("git", &format!("-C {repository} rev-parse {name}")).ok().stdout.trim().to_owned()
    };
    let served = format!("{}/long-bare.git", Server::of_folder(project.path("")).url);
    let names = ["v1", "tags/v1", "pull/7/head", "refs/pull/7/head"].map(|name| ("plain", name.to_owned(), 1));
    let mut cases = Vec::from(names);
    cases.extend([("plain", "origin/trunk".into(), 2), ("detached", "HEAD".into(), 2)]);
    for (repository, like, name, value) in [
        ("long", "long", "HEAD~", 1),
        (&served, "long", "HEAD~", 1),
        ("shallow", "plain", "HEAD", 2),
        ("shallow-bare", "plain", "HEAD", 2),
        ("packed.bundle", "plain", "HEAD~", 1),
        ("detached", "detached", "HEAD", 2),
        ("headless", "plain", "HEAD~", 1),
    ] {
        let hash = hash(like, name);
        cases.extend([(repository, "trunk".into(), 2), (repository, hash[..10].into(), value)]);
        cases.push((repository, hash.to_uppercase(), value));
    }
    // Settings and variables that would lead git elsewhere, or stop it.
    let strict = "[safe]\nbareRepository = explicit\n[protocol]\nversion = 0\n[core]\nautocrlf = true\n";
    project.write("gitconfig", format!("{SETTINGS}{strict}"));
    let project = project.envs(&[("GIT_DEFAULT_HASH", "sha256"), ("GIT_DIR", "none"), ("GIT_COMMON_DIR", "none")]);
    for (repository, rev, value) in cases {
        let outcome = fetch(&project, &format!("git = '{repository}'\nrev = '{rev}'"));
        assert_eq!(fetched(&project, "a.c"), Some(format!("int a = {value};\n")), "{repository} {rev} {outcome:?}");
    }
}

#[test]
fn submodules_are_fetched_on_request_and_only_a_local_repository_may_name_a_local_one() {
    let project = project_with(
        "repo inner; repo middle; repo top; git -C middle submodule -q add $PWD/inner 'a b'; git -C middle commit -qm 3
         git -C top submodule -q add ../middle lib/m; git -C top commit -qm 3; echo later >inner/a.c; git -C inner commit -qam 3
         for name in top middle; do git -C $name update-server-info; cp -r $name/.git served-$name; done
         mkdir served; mv served-top served/top; mv served-middle served/middle",
    );
    project.write("gitconfig", "");
    fetch(&project, "git = 'top'\nrev = 'trunk'").ok();
    assert_eq!(fetched(&project, "lib/m/a.c"), None);
    fetch(&project, "git = 'top'\nrev = 'trunk'\nsubmodules = true").ok();
    assert_eq!(fetched(&project, "lib/m/a b/a.c").unwrap(), "int a = 2;\n");
    let server = Server::of_folder(project.path("served"));
    let script =
        format!("cd top; git config -f .gitmodules submodule.lib/m.url {}/middle; git commit -qam 4", server.url);
    project.write("gitconfig", SETTINGS).exec("sh", &format!("-ec '{script}'")).ok();
    project.write("gitconfig", "");
    fetch(&project, "git = 'top'\nrev = 'trunk'\nsubmodules = true").code(1).says("[...]'file' not allowed[...]");
    project.kiln("fetch --native --offline").code(1).says("error: `http://[..]/middle` is not in the store[...]");
    let outcome = fetch(&project, &format!("git = '{}/top'\nrev = 'trunk'\nsubmodules = true", server.url));
    outcome.code(1).says("error: `git fetch` failed for `[..]/inner`\n  [..]transport 'file' not allowed\n[...]");
}

#[test]
fn large_files_come_through_git_lfs_and_a_pointer_is_never_taken_for_one() {
    let project = project_with(
        "git lfs install --skip-repo; repo top; cd top; git lfs track '*.bin'; echo large >a.bin; git add .; git commit -qm 3",
    );
    let source = format!("git = 'file://{}'\nrev = 'trunk'", project.path("top").display());
    fetch(&project, &source).ok().says("");
    assert_eq!(fetched(&project, "a.bin").unwrap(), "large\n");
    project.write("gitconfig", SETTINGS);
    fetch(&project, &source).ok().says("warning: the files that only Git LFS can fetch are left out\n  `a.bin`\n[...]");
    assert_eq!(fetched(&project, "a.bin"), None);
}

#[test]
fn a_busy_server_is_asked_again() {
    let project = project_with("repo top; git -C top update-server-info");
    let (folder, mut refusals) = (project.path("top/.git"), vec![Answer::Status(429), Answer::Status(503)]);
    let server = Server::new(move |asked| refusals.pop().unwrap_or_else(|| Answer::of_folder(&folder, asked)));
    fetch(&project, &format!("git = '{}'\nrev = 'trunk'", server.url)).ok().stderr("[...]trying again in[...]");
    assert!(fetched(&project, "a.c").is_some());
}
