#!/usr/bin/env bash
# The project's tasks. Each installs what is missing, on Debian 12.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=scripts/install.sh
. scripts/install.sh

usage() {
    cat <<'END'
usage: ./x demo            compile and run programs on Arm and RISC-V
       ./x test [--full]   format, lints and tests; --full adds the slow sweeps
       ./x bench [PART...] time crosskiln beside others: runtime, zig, check, variants, edit, planning, gpu or library
       ./x index           make the libraries' indexes of symbols anew, after a change to a pin or a fix
END
    exit 2
}

build_release() {
    cargo build --release --locked
    PATH=$(realpath "${CARGO_TARGET_DIR:-target}/release"):$PATH
}

case "${1:-} ${2:-}" in
"demo ")
    install_build_tools
    build_release
    scripts/demo.sh
    ;;
"test " | "test --full")
    install_build_tools
    install_test_tools
    [ $# = 1 ] || install_sweep_tools
    export CROSSKILN_ORIGINS=debian
    cargo fmt --check
    cargo clippy --locked --all-targets -- -D warnings
    shellcheck -x x .ci/run scripts/*.sh
    shellcheck --shell=sh src/commands/export/support/*.sh src/engine/support/*.sh src/manifest/library/features/*.sh
    python_linter ruff check --no-cache src
    python_linter ruff format --no-cache --check src
    python_linter mypy --strict --cache-dir=/dev/null src/commands/suite/support
    cargo test --locked -- ${2:+--include-ignored}
    if [ $# = 2 ]; then
        build_release
        scripts/check-projects.sh
        scripts/check-install.sh
    fi
    ;;
"index ")
    install_build_tools
    install_test_tools
    install_sweep_tools
    CROSSKILN_ORIGINS=debian cargo test --locked --lib -- --ignored the_indexes_are_those_of_the_sweep
    ;;
"bench "*)
    for part in "${@:2}"; do grep -qF "bench_$part() {" scripts/bench.sh || usage; done
    install_build_tools
    install_missing /usr/bin/time=time /usr/lib/llvm-22/lib/cmake/llvm/LLVMConfig.cmake=llvm-22-dev \
        scons=scons /usr/aarch64-linux-gnu/lib/crt1.o=libc6-dev-arm64-cross
    python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
    build_release
    scripts/bench.sh "${@:2}"
    ;;
*) usage ;;
esac
