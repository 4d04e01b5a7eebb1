//! libc++ for Windows. A program and each of its DLLs get a copy, and the fixes here make the copies agree.

use super::cmake::switch;
use crate::engine::Fix;
use crate::machine::System;
use crate::runtime::Runtime;

/// libc++ uses the system's own threads, and has no time zones there.
#[rustfmt::skip]
const OFF: [&str; 8] = [
    "LIBCXX_ENABLE_TIME_ZONE_DATABASE", "LIBCXXABI_HAS_DL_LIB", "LIBCXXABI_HAS_PTHREAD_LIB", "LIBCXX_HAS_PTHREAD_LIB",
    "LIBCXX_HAS_RT_LIB", "LIBUNWIND_HAS_DL_LIB", "LIBUNWIND_HAS_PTHREAD_LIB", "LIBUNWIND_HAVE_GETAUXVAL",
];

const SAME_CATEGORY: &str = "if (this == &__rhs) return true; const char* __name = name(); \
    return !__builtin_strcmp(__name, __rhs.name()) && (!__builtin_strcmp(__name, \"generic\") || \
    !__builtin_strcmp(__name, \"system\") || !__builtin_strcmp(__name, \"iostream\") || \
    !__builtin_strcmp(__name, \"future\"));";

/// A facet gets its number at its first use. The classic locale uses the standard ones in a fixed order.
const NUMBER_FACETS: &str =
    "\n__attribute__((constructor(101))) static void number_standard_facets() { std::locale::classic(); }\n";

pub(super) fn args(runtime: &Runtime) -> Vec<String> {
    OFF.iter().filter(|_| runtime.target.system == System::Windows).map(|name| switch(name, false)).collect()
}

pub(super) fn fixes(runtime: &Runtime) -> Vec<Fix> {
    if runtime.target.system != System::Windows {
        return Vec::new();
    }
    let (storage, categories) =
        (["libcxxabi/src/cxa_exception_storage.cpp"], ["libcxx/include/__system_error/error_category.h"]);
    let own_storage = concat!(include_str!("support/windows/exception_storage.h"), "#if 0\n");
    vec![
        Fix::wrap("exceptions-across-dlls", &storage, own_storage, "#endif\n"),
        Fix::replace("categories-across-dlls", &categories, r"return this == &__rhs;", SAME_CATEGORY),
        Fix::wrap("facets-across-dlls", &["libcxx/src/locale.cpp"], "", NUMBER_FACETS),
    ]
}
