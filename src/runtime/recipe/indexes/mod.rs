//! The index of each library that links compile on demand. `sweep` makes the text files.

#[cfg(test)]
mod sweep;

use crate::engine::Index;

const LLVM: &[&str] = &["22.1.8", "23.1.1", "21.1.8", "19.1.7", "18.1.8"];

const fn of_c(releases: &'static [&'static str], archives: &'static [&'static str], text: &'static str) -> Index {
    Index { releases, archives, text, has_inline_code: false, has_shared_library: false }
}

pub static BUILTINS: Index = of_c(LLVM, &["libclang_rt.builtins.a"], include_str!("builtins.txt"));
pub static PICOLIBC: Index = of_c(&["1.8.10"], &["libc.a", "libg.a", "libm.a"], include_str!("picolibc.txt"));
pub static NEWLIB: Index = of_c(&["4.5.0"], &["libc.a", "libg.a", "libm.a"], include_str!("newlib.txt"));
pub static MUSL: Index = Index { has_shared_library: true, ..of_c(&["1.2.5"], &["libc.a"], include_str!("musl.txt")) };
pub static LIBUNWIND: Index = of_c(LLVM, &["libunwind.a"], LIBCXX_TEXT);
pub static LIBCXX: Index = Index {
    has_inline_code: true,
    ..of_c(LLVM, &["libc++.a", "libc++abi.a", "libc++experimental.a", "libunwind.a"], LIBCXX_TEXT)
};

const LIBCXX_TEXT: &str = include_str!("libcxx.txt");
