#!/usr/bin/env bash
# The project's tasks. Each installs what is missing: Debian 12's packages, or without root or elsewhere conda-forge's.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=scripts/install.sh
. scripts/install.sh
# shellcheck source=scripts/full.sh
. scripts/full.sh

usage() {
    cat <<END
usage: ./x demo            compile and run programs on Arm and RISC-V
       ./x test [--full]   format, lints and tests; --full adds the slow ones
       ./x test --full PART...
                           only these parts of the slow tests:
$(fold -sw 90 <<<"${full_parts[*]}" | sed 's/^/                           /')
       ./x dist [HOST...]  write programs and packages into dist/, for x86_64, aarch64 and windows
       ./x bench [PART...] time crosskiln beside others: runtime, zig, windows, check, variants, edit, growth, gpu
                           or library
       ./x index [LLVM...] add to the libraries' indexes of symbols, after a change to a pin or a fix
END
    exit 2
}

build_release() {
    cargo build --release --locked
    PATH=$(realpath "${CARGO_TARGET_DIR:-target}/release"):$PATH
}

# Nothing is linked, so the crates' C code needs no compiler for these hosts.
check_other_hosts() {
    local hosts=(x86_64-pc-windows-gnullvm aarch64-apple-darwin)
    (
        install_rust_targets "${hosts[@]}"
        TARGET_CC=true TARGET_AR=true cargo clippy --locked "${hosts[@]/#/--target=}" -- -D warnings
    )
}

lint() {
    cargo fmt --check
    cargo clippy --locked --all-targets -- -D warnings
    check_other_hosts
    shellcheck -x x .ci/run scripts/*.sh tests/stand_ins/musl-embedded/configure
    shellcheck --shell=sh src/commands/export/support/*.sh src/commands/runner/linux/support/*.sh \
        src/engine/support/*.sh src/manifest/library/features/*.sh
    python_linter ruff check --no-cache src tests
    python_linter ruff format --no-cache --check src tests
    python_linter mypy --strict --cache-dir=/dev/null src/commands/suite/support
}

case "${1:-} ${2:-}" in
"demo ")
    install_build_tools
    build_release
    scripts/demo.sh
    ;;
"test " | "test --full")
    for part in "${@:3}"; do [[ " ${full_parts[*]} " = *" $part "* ]] || usage; done
    install_build_tools
    install_test_tools
    [ $# = 1 ] || install_sweep_tools
    skipped=()
    if ! uses_debian_packages; then
        [ -z "${CI:-}" ] || { echo "error: CI must run every test, which takes Debian 12 and root" >&2 && exit 1; }
        echo "note: leaving out the tests of tests/debian-only.txt, which need Debian 12's own packages" >&2
        mapfile -t skipped < <(sed -n 's/^[a-z]/--skip=&/p' tests/debian-only.txt)
    fi
    export CROSSKILN_ORIGINS=${TEST_ORIGINS:-debian}
    if [[ $CROSSKILN_ORIGINS = debian && ! -e /usr/share/keyrings/debian-archive-keyring.gpg ]]; then
        echo "error: the tests take their sources from a Debian mirror; set TEST_ORIGINS to another origin" >&2
        exit 1
    fi
    if [ $# -le 2 ]; then
        lint
        cargo test --locked -- "${skipped[@]}"
    fi
    [ $# != 2 ] || set -- "$@" "${full_parts[@]}"
    for part in "${@:3}"; do
        started=$SECONDS
        run_full_part "$part" "${skipped[@]#--skip=}"
        echo "the part $part passed in $(((SECONDS - started + 59) / 60)) min" >&2
    done
    ;;
"dist "*)
    for arch in "${@:2}"; do [[ $arch = x86_64 || $arch = aarch64 || $arch = windows ]] || usage; done
    install_build_tools
    build_release
    scripts/dist.sh "${@:2}"
    ;;
"index "*)
    install_build_tools
    install_test_tools
    install_sweep_tools
    CROSSKILN_ORIGINS=debian INDEX_LLVMS=${*:2} cargo test --locked --lib -- --ignored the_indexes_have_all
    ;;
"bench "*)
    for part in "${@:2}"; do grep -qF "bench_$part() {" scripts/bench.sh || usage; done
    install_build_tools
    install_missing /usr/bin/time=time /usr/lib/llvm-22/lib/cmake/llvm/LLVMConfig.cmake=llvm-22-dev \
        scons=scons wine=wine /usr/lib/wine/wine64=wine64 /usr/aarch64-linux-gnu/lib/crt1.o=libc6-dev-arm64-cross
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    build_release
    scripts/bench.sh "${@:2}"
    ;;
*) usage ;;
esac
