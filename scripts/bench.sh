#!/usr/bin/env bash
# Times crosskiln beside what users would do without it, in one run. docs/performance.md explains the figures.
set -euo pipefail
export LC_ALL=C
parts=${*:-runtime variants edit zig planning gpu library}
scripts=$(realpath "$(dirname "$0")")
demo=$scripts/../examples/demo
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CROSSKILN_HOME=$work/store
target=(--target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard)
warm_runs=200
zig_version=0.17.1

# Sets `seconds`, `cpu_seconds` and `megabytes`, the peak of the largest process.
measure() {
    local start=$EPOCHREALTIME user system kilobytes
    /usr/bin/time -o time.txt -f '%U %S %M' "$@" >log.txt 2>&1 || {
        cat log.txt >&2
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

# usage: upstream_build TRIPLE CPU PROGRAM [EXCEPTIONS]
upstream_build() {
    rm -rf upstream
    mkdir upstream
    measure env -C upstream "$scripts/upstream-build.sh" "$(dirname "$clang")" "$(source_with compiler-rt)" \
        "$(source_with picolibc.ld.in)" "$@"
}

ratio() {
    calculate "$1 / $2"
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
    cool
    upstream_build armv7em-none-eabihf cortex-m4 "$demo/hello.c"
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

bench_variants() {
    local pair exceptions upstream=0 cpus=(armv7m-none-eabi:cortex-m3 armv7em-none-eabihf:cortex-m4
        armv7em-none-eabihf:cortex-m7 armv8m.main-none-eabihf:cortex-m33)
    for pair in "${cpus[@]}"; do
        printf '[[variant]]\nname = "%s"\nflags = "--target=%s -mcpu=%s"\nexceptions = [true, false]\n' \
            "${pair#*:}" "${pair%:*}" "${pair#*:}"
    done >eight.toml
    printf '#include <string>\nint main() { return std::to_string(42).size(); }\n' >small.cpp
    crosskiln fetch -m eight.toml
    cool
    for pair in "${cpus[@]}"; do
        for exceptions in ON OFF; do
            upstream_build "${pair%:*}" "${pair#*:}" "$PWD/small.cpp" "$exceptions"
            upstream=$(calculate "$upstream + $seconds")
        done
    done
    measure crosskiln build -m eight.toml --out eight
    echo "eight variants: $seconds s, upstream's builds $upstream s: $(ratio "$upstream" "$seconds") times faster"
    local cold=$seconds
    measure crosskiln build -m eight.toml --out eight
    echo "build with nothing to do: $seconds s: $(ratio "100 * $seconds" "$cold")% of the cold build"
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
    local pair zig zig_cpu
    python3 -m venv zig
    zig/bin/pip install --quiet --disable-pip-version-check "ziglang==$zig_version"
    printf '[[variant]]\nname = "a64"\nflags = "--target=aarch64-linux-musl"\n' >musl.toml
    crosskiln fetch -m musl.toml
    cool
    for pair in cc:hello.c c++:words.cpp; do
        measure env ZIG_{GLOBAL,LOCAL}_CACHE_DIR="$PWD/zig/cache" zig/bin/python -m ziglang "${pair%:*}" \
            -target aarch64-linux-musl "$demo/${pair#*:}" -o theirs
        zig=$seconds zig_cpu=$cpu_seconds
        measure crosskiln "${pair%:*}" --target=aarch64-linux-musl "$demo/${pair#*:}" -o ours
        crosskiln run ours "$demo/hello.c" >/dev/null
        echo "first ${pair#*:} for musl: $seconds s, zig $zig s: $(ratio "$zig" "$seconds") times faster;" \
            "CPU time $cpu_seconds s, zig $zig_cpu s"
    done
}

# Twenty variants for each of that many RISC-V cores.
many_variants() {
    local march=(rv32i{,m}{,a}{,c}{,_zba}{,_zbb}{,_zbs}) core
    for ((core = 0; core < $1; core++)); do
        printf '[[variant]]\nname = "v%s"\nflags = "--target=riscv32-unknown-elf -march=%s -mabi=ilp32"\n' \
            "$core" "${march[core * 64 / $1]}"
        printf 'exceptions = [true, false]\noptimize = ["size", "speed"]\n'
        printf 'printf = ["double", "float", "long-long", "integer", "minimal"]\n'
    done
}

# usage: measure_planning COMMAND VARIANTS cold|warm. A warm run is too short to time alone, so it is the mean of many.
measure_planning() {
    local runs=20
    [ "$3" = warm ] || { rm -rf "planning-$2" && runs=1; }
    measure env CROSSKILN_HOME="planning-$2" sh -ec "for _ in \$(seq $runs); do crosskiln $1 -m $2.toml; done"
    milliseconds=$(calculate "1000 * $seconds / $runs")
}

bench_planning() {
    local command state few few_megabytes
    many_variants 5 >100.toml
    many_variants 50 >1000.toml
    for command in plan multilib; do
        for state in cold warm; do
            measure_planning $command 100 $state
            few=$milliseconds few_megabytes=$megabytes
            measure_planning $command 1000 $state
            echo "$command, $state, 1,000 variants: $milliseconds ms and $megabytes MB; 100: $few ms and" \
                "$few_megabytes MB: $(ratio "$milliseconds" "$few") times the time," \
                "$(ratio "$megabytes" "$few_megabytes") times the memory"
        done
    done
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
