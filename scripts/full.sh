# shellcheck shell=bash
# The parts of the slow tests, each of which takes under an hour on 2 cores. Sourced by ./x.

# Each part's tests, by the start of their names. `rest` has those that no part names.
declare -A slow_tests=(
    [firmware]='programs:: start_up:: threads::'
    [libc]='c_library:: run:: driver::'
    [suites]='suites::'
    [linux]='linux::'
    [libraries]='compute_library:: added_features:: library::'
    [gpu]='gpu:: gpu_built_ins::'
    [engine]='engine:: lazy:: freshness:: clang_versions::'
    [packages]='package:: build:: doctor:: named_inputs:: export::'
    [tools]='tools:: hosts:: killed_tools:: windows::'
    [vendors]='vendor:: selection::'
    [indexes]='runtime::recipe::indexes::'
    [stress]='stress:: faults::'
)
# shellcheck disable=SC2034 # ./x reads it.
mapfile -t full_parts < <(printf '%s\n' "${!slow_tests[@]}" rest projects install | sort)

run_slow_tests() {
    local starts=${slow_tests[$1]:-${slow_tests[*]}} invert=() names start
    [ "$1" != rest ] || invert=(--invert-match)
    names=$(cargo test --locked -- --ignored --list | sed -n 's/: test$//p' | grep -E "${invert[@]}" "^(${starts// /|})")
    # Under `--exact`, a test is left out only by its whole name.
    for start in "${@:2}"; do
        names=$(grep -v "^$start" <<<"$names") || return 0
    done
    xargs cargo test --locked --no-fail-fast -- --ignored --exact <<<"$names"
}

# usage: run_full_part PART [START-OF-A-SKIPPED-TEST...]
run_full_part() {
    case $1 in
    projects)
        build_release
        scripts/check-projects.sh
        ;;
    install)
        build_release
        scripts/dist.sh "$(uname -m)" windows
        scripts/check-install.sh
        scripts/check-windows-program.sh
        ;;
    *) run_slow_tests "$@" ;;
    esac
}
