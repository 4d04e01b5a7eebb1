//! Each pinned version of clang, as conda-forge builds it, and the choice of a pinned release.

use crate::support::*;

fn with_clang(project: Project, major: u32) -> Project {
    project.env("CROSSKILN_LLVM", installed(&format!("llvm-{major}/bin")).to_str().unwrap())
}

fn runs_c_and_cxx(project: &Project, flags: &str) {
    project.build_and_run(&format!("cc {flags} runtime.c")).code(42).stdout(C_OUTPUT);
    project.build_and_run(&format!("c++ {flags} runtime.cpp")).code(42).stdout(CXX_OUTPUT);
}

#[test]
fn clang_20_runs_c_and_exceptions_on_a_cortex_m4f_and_on_musl() {
    let project = with_clang(Project::new(), 20);
    runs_c_and_cxx(&project, M4F);
    runs_c_and_cxx(&project, MUSL);
}

#[test]
#[ignore = "builds runtimes with three more clangs"]
fn so_do_clang_18_21_and_23() {
    for major in [18, 21, 23] {
        let project = with_clang(Project::new(), major);
        for flags in [M4F, MUSL, &format!("{RV32} --kiln-libc=newlib")] {
            runs_c_and_cxx(&project, flags);
        }
        project.build_and_run(&format!("cc {AARCH64} runtime.c")).code(42);
    }
}

#[test]
fn clang_20_gets_its_own_source_where_an_origin_has_it_and_else_is_told_of_the_substitute() {
    let files = Project::new();
    files.write("whole/llvm-project-20.1.8.src.tar.xz", "only its presence counts before a download");
    let server = Server::of_folder(files.path(""));
    let with_origin = |folder: &str| {
        let project = Project::with_empty_store().env("CROSSKILN_ORIGINS", &format!("{}/{folder}", server.url));
        project.write("crosskiln.toml", variant("a64", MUSL));
        with_clang(project, 20)
    };
    with_origin("whole").kiln("plan").ok().stdout("[...]llvm 20.1.8[...]").says("");

    let project = with_origin("empty");
    let note = "note: the runtimes for this clang are built from the source of LLVM 21.1.8";
    project.kiln("plan").ok().stdout("[...]llvm 21.1.8[...]").says(&format!("{note}, since no origin offers 20.1.8\n"));
    let asked = server.requests().len();
    project.kiln("doctor").stdout("[...]LLVM source [..] 21.1.8, since no origin offers 20.1.8\n[...]");
    assert_eq!(server.requests().len(), asked, "the choice is remembered");

    // A lock file gives every machine the same release, whatever its origins have.
    let lock = |release: &str| format!("format = 1\n[sources.llvm]\nrequest = 'release {release}'\n");
    project.write("crosskiln.lock", lock("20.1.8")).kiln("plan").ok().stdout("[...]llvm 20.1.8[...]");
    let project = with_origin("whole");
    let outcome = project.write("crosskiln.lock", lock("21.1.8")).kiln("plan").ok();
    outcome.stdout("[...]llvm 21.1.8[...]").says(&format!("{note}, as `crosskiln.lock` records\n"));
}

#[test]
fn what_a_clang_cannot_do_is_said_before_any_download() {
    let project = with_clang(Project::with_empty_store(), 20);
    project.kiln("check --preset starter").code(1).says("[...]error: clang 20.[..] cannot choose among [...]");
    project
        .write("crosskiln.toml", variant("ptx", "--target=nvptx64--nvidiacl") + "[sources.llvm]\nversion = '23.1.1'\n");
    project.kiln("build").code(2).says("error: crosskiln cannot build the libclc of LLVM 23.1.1\n[...]");
    assert!(!project.home.join("v1/sources").exists());
}

#[test]
fn a_manifest_chooses_among_the_pinned_releases() {
    let server = Server::of_folder(Project::new().path("nothing"));
    let project = Project::with_empty_store().env("CROSSKILN_ORIGINS", &server.url);
    let with =
        |keys: &str| project.write("crosskiln.toml", format!("[sources.picolibc]\n{keys}\n") + &variant("m4f", M4F));
    let compile = format!("cc {M4F} --kiln-manifest=crosskiln.toml -c runtime.c");

    with("version = '1.8.12'").kiln(&compile).code(1).says("error: cannot fetch picolibc 1.8.12\n[...]");
    assert_eq!(server.requests(), ["picolibc-1.8.12.tar.xz", "picolibc_1.8.12.orig.tar.gz"]);
    let unknown = with("version = '1.9'").kiln(&compile).code(2);
    unknown.says("error: this is no pinned release of picolibc\n[...]hint: choose among 1.8.10 and 1.8.12, or [..]\n");
    with("version = '1.8.12'\npath = '.'").kiln(&compile).code(2).says("error: `version` chooses a pinned [...]");
}
