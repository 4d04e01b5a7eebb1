#!/usr/bin/env bash
# Writes a static program, a wheel and a conda package for each architecture into dist/, and a program for Windows.
# `crosskiln` must be on the PATH, and links them with the runtimes that it builds. Arguments choose among them.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/install.sh
. scripts/install.sh
work=$(in_build_folder dist)
version=$(sed -n '0,/^version = "\(.*\)"/s//\1/p' Cargo.toml)
summary=$(sed -n 's/^description = "\(.*\)"/\1/p' Cargo.toml)
licence=$(sed -n 's/^license = "\(.*\)"/\1/p' Cargo.toml)
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct 2>/dev/null || date +%s)
export SOURCE_DATE_EPOCH

# Rust's prebuilt library for musl comes only from rustup, so the standard library is built from its source.
install_from_conda dist/rust cargo --no-deps {rust,rust-src,"rust-std-$(uname -m)-unknown-linux-gnu"}=1.95.0
install_from_conda dist/packers rattler-build rattler-build=0.63.0 python=3.12 wheel

# The target of `cc`, and of rustc.
triple_of() {
    if [ "$1" = windows ]; then echo x86_64-windows-gnu; else echo "$1-linux-musl"; fi
}
rust_target_of() {
    if [ "$1" = windows ]; then echo x86_64-pc-windows-gnullvm; else echo "$1-unknown-linux-musl"; fi
}

cargo_for() {
    local rust=$work/rust cargo_home=${CARGO_HOME:-$HOME/.cargo}
    # The program names no folder of the machine that built it.
    local remapped="['--remap-path-prefix=$cargo_home=cargo', '--remap-path-prefix=$rust=rust']"
    PATH=$rust/bin:$PATH RUSTC_BOOTSTRAP=1 CARGO_TARGET_DIR=$work/build TARGET_CFLAGS=-ffile-prefix-map=$cargo_home=cargo \
        cargo --config "$work/$1/export/config.toml" --config "target.$(rust_target_of "$1").rustflags = $remapped" "${@:2}"
}

build_program() {
    crosskiln export cargo --out "$work/$1/export" -- "--target=$(triple_of "$1")" --kiln-opt=speed >/dev/null
    cargo_for "$1" build --locked --release -Zbuild-std=std,panic_abort
}

# Makes the folder that both packages install: the program, its licences, and the mark that makes it prefer their tools.
build_prefix() {
    local arch=$1 prefix=$work/$1/prefix
    rm -rf "$prefix"
    install -D "$work/build/$arch-unknown-linux-musl/release/crosskiln" "$prefix/bin/crosskiln"
    mkdir -p "$prefix/share/crosskiln"
    echo "crosskiln looks for its tools beside its own program first, while this file is here." >"$prefix/share/crosskiln/packaged"
    cp LICENSE-* "$prefix/share/crosskiln"
    third_party_licences "$arch" >"$prefix/share/crosskiln/LICENSE-THIRD-PARTY"
}

# Those of all that is linked into the program: the crates, Rust's standard library, the C library and LLVM's runtimes.
third_party_licences() {
    local runtime=$work/$1/licences name version file
    printf '[[variant]]\nname = "host"\nflags = "--target=%s"\noptimize = "speed"\n' "$(triple_of "$1")" >"$work/$1/crosskiln.toml"
    rm -rf "$runtime"
    crosskiln package -m "$work/$1/crosskiln.toml" --format tar.zst --out "$runtime" >/dev/null
    env -C "$runtime" sh -c 'cmake -E tar xf ./*.tar.zst'
    show() { printf '\n##### %s\n\n' "$1" && cat "$2"; }
    find "$runtime"/*/licenses -type f ! -path '*/licenses/linux/*' | sort |
        while read -r file; do show "${file#*/licenses/}" "$file"; done
    for file in "$work"/rust/lib/rustlib/src/rust/library/backtrace/LICENSE-*; do show "Rust's standard library" "$file"; done
    cargo_for "$1" tree --locked --edges normal,no-proc-macro --prefix none --format '{p}' | cut -d' ' -f1,2 | sort -u |
        while read -r name version; do
            [ "$name" != crosskiln ] || continue
            find "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/"$name-${version#v}" -maxdepth 2 -type f \
                \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'copyright*' -o -iname 'notice*' \) | sort |
                while read -r file; do show "$name $version: ${file##*/}" "$file"; done
        done
}

pack_program() {
    local name=crosskiln-$version-$1-linux
    install "$work/$1/prefix/bin/crosskiln" "dist/$name"
    cp "$work/$1/prefix/share/crosskiln/LICENSE-THIRD-PARTY" "dist/$name.licences.txt"
}

pack_windows_program() {
    local name=crosskiln-$version-x86_64-windows
    install "$work/build/$(rust_target_of windows)/release/crosskiln.exe" "dist/$name.exe"
    third_party_licences windows >"dist/$name.licences.txt"
}

pack_wheel() {
    local wheel=$work/$1/wheel prefix=$work/$1/prefix
    local data=$wheel/crosskiln-$version.data info=$wheel/crosskiln-$version.dist-info
    rm -rf "$wheel"
    mkdir -p "$data/data" "$info"
    cp -r "$prefix/bin" "$data/scripts"
    cp -r "$prefix/share" "$data/data"
    # The program is static, so it runs with any C library.
    printf '%s\n' 'Wheel-Version: 1.0' 'Generator: crosskiln' 'Root-Is-Purelib: false' \
        "Tag: py3-none-"{manylinux_2_17,musllinux_1_1}"_$1" >"$info/WHEEL"
    cat - README.md >"$info/METADATA" <<END
Metadata-Version: 2.1
Name: crosskiln
Version: $version
Summary: $summary
License: $licence
Requires-Python: >=3.8
Requires-Dist: cmake>=3.22
Requires-Dist: meson>=0.61
Requires-Dist: ninja>=1.10
Description-Content-Type: text/markdown

END
    "$work/packers/bin/wheel" pack --dest-dir dist "$wheel"
}

# dist/conda is a channel, with an index.
pack_conda() {
    local platform=linux-${1/x86_64/64}
    cat >"$work/$1/recipe.yaml" <<END
package: { name: crosskiln, version: "$version" }
source: { path: prefix, use_gitignore: false }
build:
  script: cp -r bin share "\$PREFIX"
  dynamic_linking: { binary_relocation: false }
requirements:
  run: [clang 22.*, lld 22.*, llvm-tools 22.*, cmake >=3.22, meson >=0.61, ninja >=1.10, make, python >=3.8]
about: { summary: "$summary", license: "$licence" }
END
    rm -rf "$work/$1/conda"
    "$work/packers/bin/rattler-build" --quiet build --recipe "$work/$1/recipe.yaml" --target-platform "$platform" \
        --test skip --no-include-recipe --output-dir "$work/$1/conda"
    rm -rf "dist/conda/$platform"
    mkdir -p "dist/conda/$platform" dist/conda/noarch
    install -m 644 "$work/$1/conda/$platform"/{*.conda,repodata.json} "dist/conda/$platform"
    cp "$work/$1/conda/noarch/repodata.json" dist/conda/noarch
}

[ $# -gt 0 ] || set -- x86_64 aarch64 windows
mkdir -p dist
for arch in "$@"; do
    build_program "$arch"
    if [ "$arch" = windows ]; then
        pack_windows_program
        continue
    fi
    build_prefix "$arch"
    pack_program "$arch"
    pack_wheel "$arch"
    pack_conda "$arch"
done
find dist -type f ! -name repodata.json | sort
