#!/usr/bin/env bash
# Times crosskiln beside what users would do without it, in one run. docs/performance.md explains the figures.
set -euo pipefail
export LC_ALL=C
parts=${*:-runtime gpu library}
scripts=$(realpath "$(dirname "$0")")
demo=$scripts/../examples/demo
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CROSSKILN_HOME=$work/store
target=(--target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard)
warm_runs=200

# Sets `seconds` and `megabytes`, the peak of the largest process.
measure() {
    /usr/bin/time -o time.txt -f '%e %M' "$@" >log.txt 2>&1 || {
        cat log.txt >&2
        exit 1
    }
    read -r seconds kilobytes <time.txt
    megabytes=$((kilobytes / 1000))
}

ratio() {
    awk "BEGIN { printf \"%.2f\", $1 / $2 }"
}

median() {
    sort -n "$1" | awk '{ all[NR] = $1 } END { printf "%.1f", all[int((NR + 1) / 2)] / 1000 }'
}

# Runs the commands in the arrays `ours` and `plain` by turns, so that both meet the same noise.
compare_warm() {
    rm -f ours.txt plain.txt
    local run start
    for ((run = 0; run < warm_runs; run++)); do
        start=${EPOCHREALTIME/./}
        "${ours[@]}"
        echo $((${EPOCHREALTIME/./} - start)) >>ours.txt
        start=${EPOCHREALTIME/./}
        "${plain[@]}"
        echo $((${EPOCHREALTIME/./} - start)) >>plain.txt
    done
    local ours_ms plain_ms
    ours_ms=$(median ours.txt) plain_ms=$(median plain.txt)
    echo "$1: $ours_ms ms, plain clang $plain_ms ms: $(ratio "$ours_ms" "$plain_ms") times its time"
}

# The unpacked source that has this file.
source_with() {
    local found=("$CROSSKILN_HOME"/v1/sources/*/tree/"$1")
    echo "${found[0]%/"$1"}"
}

bench_runtime() {
    crosskiln fetch --preset starter
    rm -rf "$CROSSKILN_HOME/v1/answers"
    mkdir upstream
    measure env -C upstream "$scripts/upstream-build.sh" "$(dirname "$clang")" "$(source_with compiler-rt)" \
        "$(source_with picolibc.ld.in)" "$demo/hello.c"
    upstream=$seconds
    measure crosskiln cc "${target[@]}" "$demo/hello.c" -o hello.elf
    crosskiln run hello.elf >/dev/null
    echo "first C program: $seconds s, upstream's builds $upstream s: $(ratio "$upstream" "$seconds") times faster"
    echo "largest process, C: $megabytes MB"

    sysroot=$(crosskiln cc "${target[@]}" -c "$demo/hello.c" -### 2>&1 | sed -n 's/.*"-isysroot" "\([^"]*\)".*/\1/p')
    ours=(crosskiln cc "${target[@]}" -c "$demo/hello.c" -o hello.o)
    plain=("$clang" --sysroot "$sysroot" "${target[@]}" -c "$demo/hello.c" -o hello.o)
    compare_warm "warm compile"

    sysroot=$(dirname "$(dirname "$(crosskiln cc "${target[@]}" -print-libgcc-file-name)")")
    ours=(crosskiln cc "${target[@]}" hello.o -o hello.elf)
    plain=("$clang" --sysroot "$sysroot" "${target[@]}" -fuse-ld=lld --rtlib=compiler-rt --unwindlib=none -nostartfiles
        "$sysroot/lib/crt0-semihost.o" hello.o -lsemihost -T picolibcpp.ld -o hello.elf)
    compare_warm "warm link"

    measure crosskiln c++ "${target[@]}" "$demo/words.cpp" -o words.elf
    echo "first C++ program after that: $seconds s"
    echo "largest process, C++: $megabytes MB"
}

bench_gpu() {
    local library=amdgcn-amd-amdhsa
    crosskiln fetch --preset gpu
    measure sh -ec "cmake -GNinja -Bclc -S'$(source_with libclc)/libclc' -DLIBCLC_TARGETS_TO_BUILD=$library \
        -DLLVM_DIR='$(dirname "$clang")/../lib/cmake/llvm'; ninja -C clc"
    upstream=$seconds
    measure crosskiln build --preset gpu --variant amdgcn_hsa --out gpu
    cmp "clc/$library.bc" "gpu/share/clc/$library.bc"
    echo "libclc: $seconds s, upstream's CMake $upstream s: $(ratio "$upstream" "$seconds") times faster"
}

bench_library() {
    local scale=(-D arch=armv8a -D neon -D opencl=off -D operators=Scale)
    cp "$scripts/../examples/compute-library/crosskiln.toml" .
    # Both builds use this runtime, so neither is charged for it.
    printf '[[variant]]\nname = "default"\nflags = "--target=aarch64-linux-gnu -march=armv8-a"\n' >runtime.toml
    crosskiln build -m runtime.toml --out runtime
    crosskiln plan "${scale[@]}" >/dev/null
    cp -r "$(source_with SConstruct)" scons
    measure "$scripts/scons-build.sh" "$(dirname "$clang")" scons runtime/bin/default.cfg
    upstream=$seconds
    measure crosskiln build "${scale[@]}" --out library
    echo "Compute Library's Scale: $seconds s, its SCons $upstream s: $(ratio "$upstream" "$seconds") times faster"
}

clang=$(crosskiln cc -print-prog-name=clang)
echo "$(nproc) cores, $("$clang" --version | head -1)"
for part in $parts; do
    "bench_$part"
done
