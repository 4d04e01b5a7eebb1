//! libc++'s files: `<fstream>`, `<filesystem>` and `random_device`.

use super::cmake::switch;
use crate::engine::Fix;
use crate::runtime::{Libc, Runtime};

pub(super) fn args(runtime: &Runtime) -> Vec<String> {
    let is_on = !super::libcxx::is_bare_musl(runtime);
    ["LIBCXX_ENABLE_FILESYSTEM", "LIBCXX_ENABLE_RANDOM_DEVICE"].map(|name| switch(name, is_on)).into()
}

pub(super) fn fixes(runtime: &Runtime) -> Vec<Fix> {
    match runtime.options.libc {
        Libc::Picolibc | Libc::Newlib | Libc::NewlibNano => {
            [streams(), without_system(), unknown_status(), random_device()].concat()
        }
        Libc::MuslEmbedded | Libc::Musl | Libc::Glibc | Libc::Bionic | Libc::Mingw => Vec::new(),
    }
}

fn streams() -> Vec<Fix> {
    const HEADER: [&str; 1] = ["libcxx/include/fstream"];
    // These would share an object with the other streams, and so make every program with `<iostream>` need `open`.
    let instantiation = r"(extern )?template class \w+ basic_(ifstream|ofstream|filebuf)<char>;";
    let implicit = |file| Fix::replace("file-streams-on-use", &[file], instantiation, "").needed_with(instantiation);
    // On a 32-bit core, `streamoff` may be wider than `off_t`.
    let checked = concat!("$0\n", include_str!("support/libcxx/checked_seek.h"));
    vec![
        implicit(HEADER[0]),
        implicit("libcxx/src/ios.instantiations.cpp"),
        Fix::replace("far-seeks", &HEADER, r"(::)?\bfseeko\(", "std::__checked_seek(").needed_with(r"\bfseeko\("),
        Fix::replace("far-seeks", &HEADER, "_LIBCPP_BEGIN_NAMESPACE_STD", checked),
    ]
}

/// Gives `<filesystem>` private stand-ins for what the C libraries lack. Public ones would mislead projects' probes.
fn without_system() -> Vec<Fix> {
    const NAME: &str = "filesystem-without-system";
    const FOLDER: &str = "libcxx/src/filesystem";
    let lacking = r"([^\w>])::(chmod|closedir|fchmod|fchmodat|ftruncate|link|lstat|opendir|pathconf|readdir|readlink|realpath|statvfs|symlink|truncate|utimensat|utimes)\b";
    let (operations, times) = ([format!("{FOLDER}/operations.cpp")], [format!("{FOLDER}/time_utils.h")]);
    // No folder can be listed, so only a file or an empty folder can go.
    let remove_one = "$0 { const bool is_removed = __remove(p, ec); return ec && *ec ? uintmax_t(-1) : is_removed; }";
    vec![
        Fix::replace(NAME, &[FOLDER], lacking, "$1::__without_system::$2"),
        Fix::replace(NAME, &[FOLDER], r"#\s*include <(dirent|sys/statvfs)\.h>", ""),
        Fix::add(NAME, FOLDER, "without_system.h", include_str!("support/libcxx/without_system.h")),
        Fix::wrap(NAME, &times, "#include \"without_system.h\"\n", ""),
        Fix::wrap(NAME, &operations, "#define REMOVE_ALL_USE_DIRECTORY_ITERATOR\n", ""),
        Fix::replace(NAME, &operations, r"uintmax_t __remove_all\(const path& p, error_code\* ec\) \{", remove_one),
    ]
}

/// `stat` leaves zero in the fields that it cannot fill. All files would then be the same one, and date from 1970.
fn unknown_status() -> Vec<Fix> {
    macro_rules! refuse_if {
        ($is_unknown:literal, $file:literal, $statement:literal) => {{
            let refusal = concat!("if (", $is_unknown, ") return err.report(errc::function_not_supported);\n$0");
            Fix::replace("unknown-file-status", &[concat!("libcxx/src/filesystem/", $file)], $statement, refusal)
        }};
    }
    vec![
        refuse_if!("!st1.st_ino && p1 != p2", "operations.cpp", r"return detail::stat_equivalent\(st1, st2\);"),
        refuse_if!("!st.st_nlink", "operations.cpp", r"return static_cast<uintmax_t>\(st\.st_nlink\);"),
        refuse_if!("!st.st_mtime", "time_utils.h", r"auto ts = detail::extract_mtime\(st\);"),
    ]
}

/// Firmware has no `/dev/urandom`, and can supply `getentropy` from its chip.
fn random_device() -> Vec<Fix> {
    const NAME: &str = "random-device";
    let choice = "#include <__config>\n#undef _LIBCPP_USING_DEV_RANDOM\n#define _LIBCPP_USING_GETENTROPY\n";
    vec![
        Fix::wrap(NAME, &["libcxx/include/__random/random_device.h"], choice, ""),
        Fix::replace(NAME, &["libcxx/src/random.cpp"], r"<sys/random\.h>", "<unistd.h>").needed_with(r"sys/random\.h"),
    ]
}
