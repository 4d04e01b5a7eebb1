#!/usr/bin/env bash
# Times crosskiln beside what users would do without it, in one run. docs/performance.md explains the figures.
set -euo pipefail
export LC_ALL=C
parts=${*:-runtime zig windows check variants edit growth gpu library}
scripts=$(realpath "$(dirname "$0")")
demo=$scripts/../examples/demo
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CROSSKILN_HOME=$work/store
target=(--target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard)
cold_runs=${BENCH_RUNS:-3}
warm_runs=200
zig_version=0.17.1

# Sets `seconds`, `cpu_seconds` and `megabytes`, the peak of the largest process.
measure() {
    # Otherwise this step would pay for the files that the last one wrote and removed.
    sync
    local start=$EPOCHREALTIME user system kilobytes
    /usr/bin/time -o time.txt -f '%U %S %M' "$@" >log.txt 2>&1 || {
        tail -n 30 log.txt >&2
        exit 1
    }
    seconds=$(calculate "$EPOCHREALTIME - $start")
    read -r user system kilobytes <time.txt
    cpu_seconds=$(calculate "$user + $system") megabytes=$((kilobytes / 1000))
}

calculate() {
    awk "BEGIN { printf \"%.2f\", $1 }"
}

# Leaves the store with the unpacked sources and nothing else.
cool() {
    rm -rf "$CROSSKILN_HOME"/v1/{answers,components,sysroots,work}
}

# usage: upstream_build TRIPLE FLAGS PROGRAM [EXCEPTIONS]
upstream_build() {
    rm -rf upstream
    mkdir upstream
    measure env -C upstream "$scripts/upstream-build.sh" "$(dirname "$clang")" "$(source_with compiler-rt)" \
        "$(source_with picolibc.ld.in)" "$@"
}

ratio() {
    calculate "$1 / $2"
}

# usage: median FILE DIVISOR
median() {
    sort -n "$1" | awk -v divisor="$2" '{ all[NR] = $1 } END { printf "%.2f", all[int((NR + 1) / 2)] / divisor }'
}

# Adds the last `seconds` to the series of this name.
note() {
    echo "$seconds" >>"$1.seconds"
}

# usage: report WORK SERIES BASELINE. Compares the medians of SERIES and SERIES-baseline.
report() {
    local ours theirs
    ours=$(median "$2.seconds" 1) theirs=$(median "$2-baseline.seconds" 1)
    echo "$1: $ours s, $3 $theirs s: $(ratio "$theirs" "$ours") times faster" \
        "(runs: $(paste -sd' ' "$2.seconds"); $(paste -sd' ' "$2-baseline.seconds"))"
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
    ours_ms=$(median ours.txt 1000) plain_ms=$(median plain.txt 1000)
    echo "$1: $ours_ms ms, plain clang $plain_ms ms: $(ratio "$ours_ms" "$plain_ms") times its time"
}

# The unpacked source that has this file.
source_with() {
    local found=("$CROSSKILN_HOME"/v1/sources/*/tree/"$1")
    echo "${found[0]%/"$1"}"
}

# usage: first_program cc|c++ PROGRAM
first_program() {
    upstream_build armv7em-none-eabihf -mcpu=cortex-m4 "$demo/$2"
    note "$2-baseline"
    cool
    measure crosskiln "$1" "${target[@]}" "$demo/$2" -o first.elf
    note "$2"
    crosskiln run first.elf "$demo/hello.c" >/dev/null
}

bench_runtime() {
    local run headers whole
    crosskiln fetch --preset starter
    for ((run = 0; run < cold_runs; run++)); do first_program c++ words.cpp; done
    report "first C++ program" words.cpp "upstream's builds"
    echo "largest process, C++: $megabytes MB"
    for ((run = 0; run < cold_runs; run++)); do first_program cc hello.c; done
    report "first C program" hello.c "upstream's builds"
    echo "largest process, C: $megabytes MB"

    headers=$(crosskiln cc "${target[@]}" -c "$demo/hello.c" -### 2>&1 | sed -n 's/.*"-isysroot" "\([^"]*\)".*/\1/p')
    ours=(crosskiln cc "${target[@]}" -c "$demo/hello.c" -o hello.o)
    plain=("$clang" --sysroot "$headers" "${target[@]}" -c "$demo/hello.c" -o hello.o)
    compare_warm "warm compile"

    # Plain clang's libraries lie outside the store, so that ours are at first only the members that were needed.
    mkdir whole
    cp -al "$CROSSKILN_HOME/v1" whole
    whole=$(dirname "$(dirname "$(CROSSKILN_HOME=whole crosskiln cc "${target[@]}" -print-libgcc-file-name 2>log.txt)")")
    ours=(crosskiln cc "${target[@]}" hello.o -o hello.elf)
    plain=("$clang" --sysroot "$whole" "${target[@]}" -fuse-ld=lld --rtlib=compiler-rt --unwindlib=none -nostartfiles
        "$whole/lib/crt0-semihost.o" hello.o -lsemihost -T picolibcpp.ld -o hello.elf)
    compare_warm "warm link, with members on demand"
    ours=(env CROSSKILN_HOME=whole "${ours[@]}") plain=(env "${plain[@]}")
    compare_warm "warm link, with whole libraries"
}

bench_variants() {
    local run chip exceptions total cold
    local chips=("a53 aarch64-none-elf -mcpu=cortex-a53" "rv32 riscv32-unknown-elf -march=rv32imac -mabi=ilp32"
        "m0 armv6m-none-eabi -mcpu=cortex-m0" "m4f armv7em-none-eabihf -mcpu=cortex-m4")
    for chip in "${chips[@]}"; do
        printf '[[variant]]\nname = "%s"\nflags = "--target=%s"\nexceptions = [true, false]\n' "${chip%% *}" "${chip#* }"
    done >eight.toml
    printf '#include <string>\nint main() { return std::to_string(42).size(); }\n' >small.cpp
    crosskiln fetch -m eight.toml
    for ((run = 0; run < cold_runs; run++)); do
        total=0
        for chip in "${chips[@]#* }"; do
            for exceptions in ON OFF; do
                upstream_build "${chip%% *}" "${chip#* }" "$PWD/small.cpp" "$exceptions"
                total=$(calculate "$total + $seconds")
            done
        done
        seconds=$total
        note eight-baseline
        cool
        rm -rf eight
        measure crosskiln build -m eight.toml --out eight
        note eight
    done
    report "eight variants" eight "upstream's builds"
    cold=$seconds
    measure crosskiln build -m eight.toml --out eight
    echo "build with nothing to do: $seconds s: $(ratio "100 * $seconds" "$cold")% of the cold build"
}

bench_check() {
    local run
    for ((run = 0; run < cold_runs; run++)); do
        cool
        measure crosskiln check --preset riscv
        note check-baseline
        measure crosskiln check --preset riscv
        note check
    done
    report "second check" check "the first"
}

bench_edit() {
    local cold file=libc/newlib/libc/string/strrchr.c
    crosskiln fetch --preset starter
    cp -r "$(source_with picolibc.ld.in)" libc
    chmod -R u+w libc
    printf '[[variant]]\nname = "m4f"\nflags = "%s"\n[sources.picolibc]\npath = "libc"\n' "${target[*]}" >edit.toml
    cool
    measure crosskiln build -m edit.toml --out edited
    cold=$cpu_seconds
    sed -i 's/last = NULL/last = s - 1/' $file
    measure crosskiln build -m edit.toml --out edited
    echo "one line of strrchr.c: $cpu_seconds s of CPU, cold $cold s: $(ratio "100 * $cpu_seconds" "$cold")% of the cold build"
    cool
    crosskiln build -m edit.toml --out clean 2>log.txt
    diff -r edited/lib clean/lib
}

bench_zig() {
    beside_zig musl aarch64-linux-musl
    beside_zig glibc aarch64-linux-gnu.2.17
}

bench_windows() {
    beside_zig Windows x86_64-windows-gnu
}

# usage: beside_zig NAME TRIPLE
beside_zig() {
    local run pair
    python3 -m venv zig
    zig/bin/pip install --quiet --disable-pip-version-check "ziglang==$zig_version"
    printf '[[variant]]\nname = "one"\nflags = "--target=%s"\n' "$2" >linux.toml
    crosskiln fetch -m linux.toml
    for ((run = 0; run < cold_runs; run++)); do
        cool
        rm -rf zig/cache ours
        for pair in cc:hello.c c++:words.cpp; do
            measure env ZIG_{GLOBAL,LOCAL}_CACHE_DIR="$PWD/zig/cache" zig/bin/python -m ziglang "${pair%:*}" \
                -target "$2" "$demo/${pair#*:}" -lm -o theirs
            note "$1-${pair%:*}-baseline"
            measure crosskiln "${pair%:*}" "--target=$2" "$demo/${pair#*:}" -lm -o ours
            note "$1-${pair%:*}"
            crosskiln run ours "$demo/hello.c" >/dev/null
        done
    done
    report "first C program for $1" "$1-cc" zig
    report "first C++ program after that" "$1-c++" zig
}

bench_growth() {
    "$scripts/growth.sh"
}

bench_gpu() {
    local library=amdgcn-amd-amdhsa
    crosskiln fetch --preset gpu
    measure sh -ec "cmake -GNinja -Bclc -S'$(source_with libclc)/libclc' -DLIBCLC_TARGETS_TO_BUILD=$library \
        -DLLVM_DIR='$(dirname "$clang")/../lib/cmake/llvm'; ninja -C clc"
    upstream=$seconds
    printf '%s\n' '[gpu]' 'fixes = false' '[[variant]]' 'name = "hsa"' "flags = \"--target=$library\"" >gpu.toml
    measure crosskiln build --manifest gpu.toml --out gpu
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
