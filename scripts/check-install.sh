#!/usr/bin/env bash
# Installs crosskiln in each way that docs/install.md gives, and has each run the README's first program on an empty
# store. dist/ must hold the packages for this machine. Names on the command line choose among the ways.
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CROSSKILN_ORIGINS=debian
unset CROSSKILN_LLVM
# shellcheck disable=SC2016 # The backticks are Markdown's.
{
    sed -n '/^```c title="hello.c"/,/^```$/{/^```/!p}' "$root/README.md" >hello.c
    sed -n '/^```sh$/,/^```$/{/^```/!p}' "$root/README.md" >first.sh
}

# usage: run_first_program BIN_FOLDER [PATTERN]. The PATH gets no system program that matches the pattern.
run_first_program() {
    rm -rf path store
    mkdir path
    find /usr/bin/ -mindepth 1 -regextype posix-extended ! -regex ".*/(${2:-})" -exec ln -st path {} +
    ln -s "$1/crosskiln" path
    CROSSKILN_HOME=$work/store PATH=$work/path bash -eu first.sh | grep 'Hello'
}

check_static() {
    install -D "$root"/dist/crosskiln-*-"$(uname -m)"-linux static/crosskiln
    llvm-readelf-22 --program-headers --dynamic static/crosskiln >headers
    if grep -E 'INTERP|NEEDED' headers; then return 1; fi
    run_first_program "$work/static"
}

check_wheel() {
    python3 -m venv venv
    venv/bin/pip install --quiet "$root"/dist/crosskiln-*_"$(uname -m)".whl
    run_first_program "$work/venv/bin" 'cmake|meson|ninja|python.*|cargo|rustc'
}

check_conda() {
    micromamba create -qy -p "$work/conda" --override-channels -c "$root/dist/conda" -c conda-forge crosskiln
    run_first_program "$work/conda/bin" 'cmake|meson|ninja|make|python.*|.*clang.*|.*lld.*|llvm-.*|.*cc|.*gcc.*|.*ld|ld[.].*'
}

check_git() {
    git clone --quiet "$root" checkout
    CARGO_TARGET_DIR=$work/target cargo install --quiet --locked --git "file://$work/checkout" --root from-git
    rm -rf checkout
    run_first_program "$work/from-git/bin"
}

check_crate() {
    CARGO_TARGET_DIR=$work/target cargo package --quiet --locked --no-verify --allow-dirty --manifest-path "$root/Cargo.toml"
    tar xf target/package/crosskiln-*.crate
    CARGO_TARGET_DIR=$work/target cargo install --quiet --locked --path crosskiln-*/ --root from-crate
    rm -rf crosskiln-*/
    run_first_program "$work/from-crate/bin"
}

[ $# -gt 0 ] || set -- static wheel conda git crate
for name in "$@"; do
    "check_$name"
    echo "ok: $name"
done
