//! Mends of libc++, libc++abi and libunwind. Most are for bare metal, and make them take less room.

use super::threads;
use crate::engine::Fix;
use crate::machine::{Arch, System};
use crate::runtime::{Optimize, Runtime};

pub(super) fn all(runtime: &Runtime) -> Vec<Fix> {
    if runtime.target.system.has_os() {
        return Vec::from_iter((runtime.target.system == System::Musl).then(refuse_self_join));
    }
    let mut fixes =
        [of_unwinder(runtime), smallest(runtime, "libcxxabi"), last_words(), fewer_functions(runtime)].concat();
    fixes.extend(operator_new_in_text());
    fixes.extend(tab_is_blank());
    if runtime.compiler.major < 22 {
        // Before LLVM 22, the width of `streamoff` depends on whether a file has included a C header first.
        let late_test = r"(?s)#\s*include <__config>.*\b_NEWLIB_VERSION\b";
        let version_first = "#if __has_include(<newlib.h>)\n#include <newlib.h>\n#endif\n$0";
        let fix = Fix::replace("streamoff", &["libcxx/include/__fwd/ios.h"], late_test, version_first);
        fixes.push(fix.needed_with(r"\b_NEWLIB_VERSION\b"));
    }
    fixes
}

pub(super) fn of_unwinder(runtime: &Runtime) -> Vec<Fix> {
    if runtime.target.system.has_os() {
        return Vec::new();
    }
    // Only `unw_regname` needs the names. Behind a virtual function, every program that unwinds would get them.
    let replace = |file: &str, pattern, with| {
        Fix::replace("register-names", &[format!("libunwind/src/{file}")], pattern, with).needed_with("getRegisterName")
    };
    let register_names = vec![
        replace("libunwind.cpp", r"#\s*undef REGISTER_KIND", ""),
        replace("libunwind.cpp", r"\bco->getRegisterName\(", "(void)co, REGISTER_KIND().getRegisterName("),
        replace("UnwindCursor.hpp", r"\b_registers\.getRegisterName\(regNum\)", "(void)regNum, nullptr"),
    ];
    [register_names, smallest(runtime, "libunwind"), Vec::from_iter(threads::libcxx::of_unwinder(runtime))].concat()
}

/// A `std::thread` that joins itself must throw, and musl's `pthread_join` would wait for ever.
fn refuse_self_join() -> Fix {
    let (join, checked) = (r"\b__libcpp_thread_join\(&__t_\)", "pthread_equal(__t_, pthread_self()) ? EDEADLK : $0");
    Fix::replace("self-join", &["libcxx/src/thread.cpp"], join, checked).needed_with(join)
}

/// Most programs carry the code for exceptions, and seldom run it. It is not outlined, since it unwinds its own frames.
fn smallest(runtime: &Runtime, library: &str) -> Vec<Fix> {
    let options = "add_compile_options(-Oz -mno-outline)\n";
    let fix = Fix::wrap("smallest-exceptions", &[format!("{library}/src/CMakeLists.txt")], options, "");
    Vec::from_iter((runtime.options.optimize == Optimize::Size).then_some(fix))
}

/// Each of these keeps a function out of programs that do not call it themselves. A source that differs goes without.
fn fewer_functions(runtime: &Runtime) -> Vec<Fix> {
    let replace = |name, file: &str, pattern, with| Fix::replace(name, &[file], pattern, with).needed_with(pattern);
    // Only three classes describe classes, so catching needs no `__dynamic_cast`.
    let cast = r"dynamic_cast<const __class_type_info\*>\(thrown_type\)";
    let comparison = "thrown_type && (&typeid(*thrown_type) == &typeid(__si_class_type_info) || \
                      &typeid(*thrown_type) == &typeid(__class_type_info) || \
                      &typeid(*thrown_type) == &typeid(__vmi_class_type_info)) \
                      ? static_cast<const __class_type_info*>(thrown_type) : nullptr";
    let mut fixes = vec![replace("catch-without-cast", "libcxxabi/src/private_typeinfo.cpp", cast, comparison)];
    if runtime.target.code.arch == Arch::Arm {
        // An exception is aligned to 8 bytes, like any block from `malloc`.
        let aligned = r"std::__libcpp_aligned_alloc\(_*alignof\(__aligned_type\), size\)";
        fixes.push(replace("exceptions-from-malloc", "libcxxabi/src/fallback_malloc.cpp", aligned, "::malloc(size)"));
    }
    fixes
}

/// `operator new` has a section that no vendor's script names, and that lld may put before the vector table.
///
/// By it, the `nothrow` form finds that a program has replaced only the plain one, and stops instead of taking from
/// another heap. With exceptions it calls the plain one, and needs no section.
fn operator_new_in_text() -> [Fix; 3] {
    const NAME: &str = "operator-new-section";
    let header = ["libcxx/src/include/overridable_function.h"];
    let fixes = [
        Fix::replace(NAME, &header, r"defined\(_LIBCPP_OBJECT_FORMAT_ELF\)", "$0 && !defined(__cpp_exceptions)"),
        Fix::replace(NAME, &header, r#"\("__lcxx_override"\)"#, r#"(".text.operator_new")"#),
        Fix::wrap(NAME, &header, "", include_str!("support/libcxx/override_bounds.h")),
    ];
    fixes.map(|fix| fix.needed_with(r"\b__start___lcxx_override\b"))
}

/// In newlib's table only the space is blank, since that bit also makes it printable. A wider table would change the
/// ABI, so for a tab, a question about blanks becomes one about white space.
fn tab_is_blank() -> [Fix; 2] {
    let asking = "$entry & ($c == '\\t' && ($m & blank) && ($m & print) != print ? $m | space : $m)";
    let narrow = r"(?<entry>__tab_\[static_cast<int>\((?<c>\*?\w+)\)\]) & (?<m>__m)\b";
    let wide = r"(?<entry>classic_table\(\)\[(?<c>\*?\w+)\]) & (?<m>m)\b";
    [("libcxx/include/__locale", narrow), ("libcxx/src/locale.cpp", wide)]
        .map(|(file, pattern)| Fix::replace("blank-tab", &[file], pattern, asking).needed_with(pattern))
}

fn last_words() -> Vec<Fix> {
    const NAME: &str = "abort-messages";
    let (verbose, headers) = (["libcxx/src/verbose_abort.cpp"], r"#include <cstdlib>\n");
    let printer = concat!("$0", include_str!("support/libcxx/brief_abort.h"));
    let silencer = include_str!("support/libcxx/no_abort_message.h");
    vec![
        Fix::replace(NAME, &verbose, r"std::vfprintf\(stderr,", "say_last_words(").needed_with(r"\bvfprintf\b"),
        Fix::replace(NAME, &verbose, headers, printer).needed_with(r"\bsay_last_words\b"),
        Fix::wrap(NAME, &["libcxxabi/src/abort_message.h"], "", silencer).needed_with(r"abort_message\("),
        Fix::wrap(NAME, &["libcxxabi/src/abort_message.cpp"], "#define DEFINES_ABORT_MESSAGE\n", "")
            .needed_with(r"abort_message\("),
    ]
}
