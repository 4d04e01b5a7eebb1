//! Objects that were compiled against GCC's C++ library, in a link with libc++.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::{Error, Result, fixed_regex};
use crate::machine::inspect::Object;

/// Mangled names that only libstdc++ defines. libc++ keeps all but a few of its own in the namespace `std::__1`.
static OF_LIBSTDCXX: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex::text(concat!(
        "^_Z(T[VITS])?(NK?)?(S[absiod]|9__gnu_cxx|St(7__cxx11|8ios_base|4c(out|err|log)|3cin|4w|3_V2|6locale|6thread",
        "|6chrono|8__detail|10filesystem|18condition_variable|[0-9]+(basic_|_Rb_tree|_Hash_bytes|__ostream_insert",
        "|ios_base_library|__glibcxx|__once_|__throw_[a-z_]*(error|range|alloc|length|cast|call|argument))))",
    ))
});

/// For a link that has failed.
pub fn check(objects: &[&Object]) -> Result<()> {
    let needs = |object: &&Object| {
        let symbol = object.symbols()?.undefined.into_iter().find(|name| OF_LIBSTDCXX.is_match(name))?;
        Some((object.name.clone(), symbol))
    };
    let Some((name, symbol)) = objects.iter().find_map(needs) else { return Ok(()) };
    let readable = cpp_demangle::Symbol::new(&symbol).ok().and_then(|symbol| symbol.demangle().ok());
    Err(Error::failed(format!("`{name}` was built against libstdc++, and this link has libc++"))
        .detail(format!("it needs `{}`, which only GCC's C++ library has", readable.unwrap_or(symbol.clone())))
        .hint("build it again with `crosskiln c++`; for Linux, a sysroot with GCC's libraries also does: `--kiln-sysroot=DIR`"))
}
