//! Configures LLVM's build.

use std::collections::{BTreeMap, BTreeSet};

use super::{BuildFolder, Host, source_folder};
use crate::base::{Error, Result, fixed_regex, host, process, report, tree, words};
use crate::engine::launcher;
use crate::engine::probe_watch::ProbeWatch;
use crate::manifest::llvm::Build;
use crate::manifest::suggestion;
use crate::source::{Location, Project, View};
use crate::store;

/// The tools find their files beside themselves, so any prefix will do. A fixed one keeps local paths out of them.
pub const PREFIX: &str = "/toolchain";
const PROBE_RULES: &str = "probe-rules.cmake";
/// Each of these would be used if the build machine has it, and then be needed on every user's.
const HOST_LIBRARIES: [&str; 4] =
    ["LLVM_ENABLE_LIBEDIT", "LLVM_ENABLE_LIBPFM", "LLVM_ENABLE_LIBXML2", "LLVM_ENABLE_ZSTD"];
const LLDB_HOST_LIBRARIES: [&str; 6] = [
    "LLDB_ENABLE_CURSES",
    "LLDB_ENABLE_LIBEDIT",
    "LLDB_ENABLE_LUA",
    "LLDB_ENABLE_LZMA",
    "LLDB_ENABLE_PYTHON",
    "LLDB_ENABLE_TREESITTER",
];

pub fn has_debug_information(build: &Build) -> bool {
    ["Debug", "RelWithDebInfo"].contains(&build.build_type)
}

/// The CMake variables that affect the built tools, and so enter their key.
pub fn variables(build: &Build, host: Option<&Host>) -> BTreeMap<String, String> {
    let (projects, linker) = (Vec::from_iter(build.projects.iter().copied()).join(";"), build.linker.to_string());
    let mut ours = vec![
        ("CMAKE_BUILD_TYPE", build.build_type),
        ("LLVM_ENABLE_PROJECTS", &projects),
        ("LLVM_ENABLE_ASSERTIONS", if build.assertions { "ON" } else { "OFF" }),
        ("LLVM_USE_LINKER", "lld"),
        // So that the tools do not depend on where they were built.
        ("LLVM_USE_RELATIVE_PATHS_IN_FILES", "ON"),
        ("LLVM_APPEND_VC_REV", "OFF"),
        ("LLVM_INCLUDE_BENCHMARKS", "OFF"),
        ("LLVM_ENABLE_BINDINGS", "OFF"),
    ];
    ours.extend(HOST_LIBRARIES.map(|name| (name, "OFF")));
    ours.extend(build.default_triple.as_deref().map(|triple| ("LLVM_DEFAULT_TARGET_TRIPLE", triple)));
    if build.projects.contains("clang") {
        ours.extend([("CLANG_DEFAULT_LINKER", linker.as_str()), ("CLANG_DEFAULT_RTLIB", build.rtlib)]);
    }
    ours.extend(build.projects.contains("polly").then_some(("LLVM_POLLY_LINK_INTO_TOOLS", "ON")));
    if build.projects.contains("lldb") {
        // LLDB's tests would otherwise demand a libc++ for the host.
        ours.push(("LLDB_ENFORCE_STRICT_TEST_REQUIREMENTS", "OFF"));
        // QEMU and debug probes describe their registers in XML, and lldb sees none without it.
        ours.push(("LLDB_ENABLE_LIBXML2", "ON"));
        ours.extend(LLDB_HOST_LIBRARIES.map(|name| (name, "OFF")));
    }
    if host.is_some_and(Host::is_windows) {
        // Each further name of a program is a whole copy there.
        ours.extend([("CLANG_LINKS_TO_CREATE", "clang++;clang-cpp"), ("LLD_SYMLINKS_TO_CREATE", "ld.lld;lld-link")]);
    }
    ours.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).chain(build.variables.clone()).collect()
}

/// The back ends as this source spells them.
fn back_ends(folder: &BuildFolder) -> Result<String> {
    let listing = source_folder(&folder.root, &Project::Llvm.to_string()).join("llvm/lib/Target");
    let listing = fs_err::read_dir(listing).map_err(|_| {
        Error::bad_input("LLVM's source has no `llvm/lib/Target`")
            .hint("name the whole of llvm-project in `[sources.llvm]`")
    })?;
    let folders = listing.flatten().filter(|item| item.path().is_dir());
    let known: BTreeSet<String> =
        folders.map(|item| item.file_name().to_string_lossy().into_owned()).chain(words(["all", "host"])).collect();
    let mut spelt = BTreeSet::new();
    for (name, place) in &folder.tools.build.back_ends {
        let Some(found) = known.iter().find(|known| known.eq_ignore_ascii_case(name)) else {
            let hint = suggestion(name, known.iter().map(String::as_str));
            return Err(place.error(format!("LLVM has no back end `{name}`")).hint(hint));
        };
        spelt.insert(found.clone());
    }
    Ok(Vec::from_iter(spelt).join(";"))
}

/// Another host's clang must be of the same major version as the one that builds its libraries.
fn check_release(folder: &BuildFolder) -> Result<()> {
    let (llvm, installed) = (&folder.tools.manifest.llvm, folder.tools.installed.major.to_string());
    let source = source_folder(&folder.root, &Project::Llvm.to_string());
    let files = ["cmake/Modules/LLVMVersion.cmake", "llvm/CMakeLists.txt"];
    let text = String::from_iter(files.map(|file| std::fs::read_to_string(source.join(file)).unwrap_or_default()));
    let major = fixed_regex::text(r"set\(LLVM_VERSION_MAJOR (\d+)\)").captures(&text).and_then(|found| found.get(1));
    match major.filter(|major| llvm.build.is_none() && llvm.ships("clang") && major.as_str() != installed) {
        Some(major) => Err(Error::bad_input(format!(
            "the source is LLVM {}, and clang {installed} builds the libraries",
            major.as_str()
        ))
        .hint("add `from_source = true` to `[llvm]`, or install the source's clang")),
        None => Ok(()),
    }
}

fn arguments(folder: &BuildFolder) -> Result<Vec<String>> {
    let (tools, build) = (folder.tools, folder.tools.build);
    let source = |name: &str| source_folder(&folder.root, name).to_string_lossy().into_owned();
    let launcher =
        launcher::find(if tools.settings.launcher.is_empty() { &build.launcher } else { &tools.settings.launcher })?;
    if !launcher.is_empty() {
        let clang = words([tools.installed.clang.to_string_lossy()]);
        launcher::Checked::new(&launcher, &clang, process::however_it_ends)?;
    }
    let usual_memory = if has_debug_information(build) { 16 << 30 } else { 4 << 30 };
    let mut all: BTreeMap<String, String> = [
        ("CMAKE_C_COMPILER", tools.installed.clang.to_string_lossy().into_owned()),
        ("CMAKE_CXX_COMPILER", tools.installed.tool("clang++")?.to_string_lossy().into_owned()),
        ("CMAKE_USER_MAKE_RULES_OVERRIDE", folder.root.join(PROBE_RULES).to_string_lossy().into_owned()),
        ("CMAKE_C_COMPILER_LAUNCHER", launcher.join(";")),
        ("CMAKE_CXX_COMPILER_LAUNCHER", launcher.join(";")),
        ("LLVM_RAM_PER_LINK_JOB", (build.link_memory.unwrap_or(usual_memory) >> 20).max(1).to_string()),
        ("LLVM_TARGETS_TO_BUILD", back_ends(folder)?),
        ("LLVM_DISTRIBUTION_COMPONENTS", tools.components().join(";")),
        ("LLVM_EXTERNAL_PROJECTS", build.externals.join(";")),
    ]
    .map(|(name, value)| (name.to_owned(), value))
    .into();
    for name in &build.externals {
        all.insert(format!("LLVM_EXTERNAL_{}_SOURCE_DIR", name.to_uppercase().replace('-', "_")), source(name));
    }
    if let Some(cross) = &tools.cross {
        check_release(folder)?;
        all.extend(cross.prepare(&cross.runtime(tools.store, &tools.installed), tools.settings, &folder.root)?);
        // The TableGen of the very same release saves building one for this machine.
        let version = &tools.installed.version;
        let is_installed =
            |view: &&View| matches!(view.source.location, Location::Pin { pin, .. } if pin.version == version);
        if tools.views.first().filter(is_installed).is_some_and(View::is_unpatched_pin) {
            for (name, tool) in [
                ("LLVM_TABLEGEN", "llvm-tblgen"),
                ("LLVM_HEADERS_TABLEGEN", "llvm-tblgen"),
                ("CLANG_TABLEGEN", "clang-tblgen"),
            ] {
                all.extend(
                    tools.installed.tool(tool).ok().map(|path| (name.into(), path.to_string_lossy().into_owned())),
                );
            }
        }
    }
    all.extend(variables(build, tools.cross.as_ref().map(|cross| &cross.host)));
    // LLVM makes only its own paths relative.
    for name in &build.externals {
        let map = process::shell_join([format!("-ffile-prefix-map={}={name}", source(name))]);
        for flags in ["CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS"] {
            all.entry(flags.into()).or_default().push_str(&format!(" {map}"));
        }
    }
    all.insert("CMAKE_INSTALL_PREFIX".into(), PREFIX.into());
    let top = format!("{}/llvm", source(&Project::Llvm.to_string()));
    let fixed = words(["-GNinja", "--no-warn-unused-cli", "-S", &top, "-B", "."]);
    Ok(fixed.into_iter().chain(all.iter().map(|(name, value)| format!("-D{name}={value}"))).collect())
}

/// Has CMake run the compiles and links of its probes, and no others, through a script.
fn watch_probes(folder: &BuildFolder) -> Result<ProbeWatch> {
    let watch = ProbeWatch::start(folder.root.join("probes.log"), &folder.build_dir())?;
    watch.write_script(&folder.root.join("probe.sh"), "clang", None, "")?;
    let rules = "get_property(is_probe GLOBAL PROPERTY IN_TRY_COMPILE)\nif(is_probe)\n\
        set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE ${CMAKE_CURRENT_LIST_DIR}/probe.sh)\n\
        set_property(GLOBAL PROPERTY RULE_LAUNCH_LINK ${CMAKE_CURRENT_LIST_DIR}/probe.sh)\nendif()\n";
    tree::write(&folder.root.join(PROBE_RULES), rules)?;
    Ok(watch)
}

pub fn configure(folder: &BuildFolder) -> Result<()> {
    let (arguments, title) = (arguments(folder)?, folder.tools.title());
    let (note, digest) = (folder.root.join("configured"), store::digest_of(&arguments));
    if std::fs::read_to_string(&note).is_ok_and(|before| before == digest) {
        return Ok(());
    }

    report::status(format!("configuring {title}"));
    tree::remove_if_present(&note)?;
    fs_err::create_dir_all(folder.build_dir())?;
    let watch = watch_probes(folder)?;
    let output = process::output(folder.command(host::CMAKE.program).args(&arguments));
    let output = watch.finish(&title).and(output).inspect_err(|_| {
        // CMake would keep the probe's "no" for every later configure.
        let _ = tree::remove_if_present(&folder.build_dir().join("CMakeCache.txt"));
    })?;
    let (said, log) = (process::text(&output.stderr), folder.root.join("cmake.log"));
    fs_err::write(&log, [process::shell_join(&arguments), process::text(&output.stdout), said.clone()].join("\n"))?;
    if output.status.success() {
        return Ok(fs_err::write(note, digest)?);
    }
    // CMake wraps its messages.
    let unwrapped = Vec::from_iter(said.split_whitespace()).join(" ");
    let llvm = &folder.tools.manifest.llvm;
    let is_refused = |name: &str| unwrapped.contains(&format!("distribution component '{name}' doesn't have"));
    if let Some((name, place)) = llvm.components.iter().find(|(name, _)| is_refused(name)) {
        let message = format!("these projects have no component `{name}`");
        return Err(if llvm.names_components { place.error(message) } else { Error::bad_input(message) }.hint(
            "list in `components` what has an `install-NAME` target, such as `clang` or `llvm-ar`, and add its project to `projects`",
        ));
    }
    if unwrapped.contains("Could NOT find LibXml2") {
        let cure = match folder.tools.cross {
            Some(_) => "name the host's with `cmake.LIBXML2_LIBRARY` and `cmake.LIBXML2_INCLUDE_DIR`",
            None => "install its headers, such as Debian's `libxml2-dev`",
        };
        return Err(Error::failed(format!("cannot configure {title} without libxml2, which lldb needs"))
            .hint(format!("{cure}, or take `lldb` out of `projects`")));
    }
    let first_error = said.lines().skip_while(|line| !line.starts_with("CMake Error")).take(25);
    Err(Error::failed(format!("cannot configure {title}"))
        .details(first_error)
        .hint(format!("the whole log is `{}`", log.display())))
}
