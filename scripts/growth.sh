#!/usr/bin/env bash
# Gives each command ten times its usual input, and prints how its CPU time and its memory grow.
# usage: growth.sh [KIND...]. `GROWTH_SCALE=N` makes both sizes N times as large.
set -euo pipefail
export LC_ALL=C
kinds=${*:-variants built_variants options conditions programs sources members orphans entries}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CROSSKILN_HOME=${CROSSKILN_HOME:-$work/store}
m4f=(--target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard)
clang=$(crosskiln cc -print-prog-name=clang)

# usage: step LABEL COMMAND... Runs the command once, and records it for the current size.
step() {
    /usr/bin/time -o "$work/time" -f '%U %S %M' "${@:2}" >"$work/log" 2>&1 || {
        echo "error: ${*:2}" >&2 && tail -n 20 "$work/log" >&2 && exit 1
    }
    awk -v label="$1" '{ print label "\t" $1 + $2 "\t" $3 / 1000 }' "$work/time" >>"$work/$size.tsv"
}

# For a command that leaves nothing to do the second time.
twice() {
    step "$1, first" "${@:2}"
    step "$1, again" "${@:2}"
}

m4f_variant() {
    printf '[[variant]]\nname = "m4f"\nflags = "%s"\ncxx = false\n' "${m4f[*]}"
}

# Twenty variants for each RISC-V core.
variants() {
    local march=(rv32i{,m}{,a}{,c}{,_zba}{,_zbb}{,_zbs}{,_zbc}{,_zicond}) core cores=$((size / 20))
    for ((core = 0; core < cores; core++)); do
        printf '[[variant]]\nname = "v%s"\nflags = "--target=riscv32-unknown-elf -march=%s -mabi=ilp32"\n' \
            "$core" "${march[core * 256 / cores]}"
        printf 'exceptions = [true, false]\noptimize = ["size", "speed"]\n'
        printf 'printf = ["double", "float", "long-long", "integer", "minimal"]\n'
    done >crosskiln.toml
    CROSSKILN_HOME=$PWD/store twice plan crosskiln plan
    CROSSKILN_HOME=$PWD/other twice multilib crosskiln multilib
    export CROSSKILN_HOME=$PWD/store
    mkdir shared
    CROSSKILN_REMOTE=shared step "plan with a shared store" crosskiln plan
    step variants crosskiln variants --json
    step select crosskiln select -- --target=riscv32-unknown-elf -march=rv32i -mabi=ilp32
    twice check crosskiln check
}

# These share one runtime, so that all but its compiles is measured.
built_variants() {
    printf '[[variant]]\nname = "v%s"\nflags = "--target=aarch64-linux-musl"\ncxx = false\n' $(seq "$size") >crosskiln.toml
    crosskiln build --variant v1 --out first 2>"$work/log"
    step fetch crosskiln fetch
    twice build crosskiln build
    step "build --shard" crosskiln build --shard 1/1 --out shard
    step package crosskiln package --format tar.zst
    step test crosskiln test --suite smoke --rerun
}

# Each has a rule with a flag. Every fifth is in a constraint, and every tenth in a force.
options() {
    local n
    echo 'int a;' >a.c
    {
        m4f_variant
        printf '[[library]]\nname = "a"\nsources = ["a.c"]\n'
        for ((n = 0; n < size; n++)); do
            printf '[option.o%s]\ntype = "bool"\n[[rule]]\nwhen = "o%s"\nflags = "-DO%s=%s"\n' $n $n $n $$
            ((n % 5 != 1)) || printf '[[constraint]]\nwhen = "o%s and o%s"\nerror = "no"\n' $n $((n - 1))
            ((n % 10 != 3)) || printf '[[force]]\nwhen = "o%s"\nset = { o%s = true }\n' $n $((n - 1))
        done
    } >crosskiln.toml
    step options crosskiln options
    twice check crosskiln check
    step plan crosskiln plan
    twice build crosskiln build
}

# One rule needs all switches on, and one constraint refuses any pair of two halves.
conditions() {
    echo 'int a;' >a.c
    {
        m4f_variant
        printf '[option.%s]\ntype = "bool"\n' $(seq -f 'a%g' "$size") $(seq -f 'b%g' "$size")
        printf '[[library]]\nname = "a"\nsources = ["a.c"]\n[[rule]]\ndefines = ["ALL"]\n'
        echo "when = \"$(seq -s ' and ' -f 'a%g' "$size")\""
        printf '[[constraint]]\nerror = "no"\nwhen = "%s"\n' "$(seq "$size" | sed 's/.*/a& and b&/' | paste -sd'|' | sed 's/|/ or /g')"
    } >crosskiln.toml
    step check crosskiln check
}

own_code() {
    step plan crosskiln plan
    twice build crosskiln build
    step "plan, built" crosskiln plan
    twice check crosskiln check
    step "export ninja" crosskiln export ninja --out ninja
    step "export make" crosskiln export make --out make
    step package crosskiln package --format tar.zst
    CROSSKILN_REMOTE=shared step "build --push" crosskiln build --push
    CROSSKILN_REMOTE=shared CROSSKILN_HOME=$PWD/other step "build, pulled" crosskiln build --out pulled
}

programs() {
    local n
    m4f_variant >crosskiln.toml
    for ((n = 0; n < size; n++)); do
        echo "int main(void) { return $n; }" >"p$n.c"
        printf '[[program]]\nname = "p%s"\nsources = ["p%s.*"]\n' $n $n
    done >>crosskiln.toml
    own_code
}

sources() {
    local n
    for ((n = 0; n < size; n++)); do
        mkdir -p "src/$((n / 20))"
        echo "int f$n(void);" >"src/$((n / 20))/s$n.h"
        printf '#include <stdio.h>\n#include "s%s.h"\nint f%s(void) { return EOF; }\n' $n $n >"src/$((n / 20))/s$n.c"
    done
    m4f_variant >crosskiln.toml
    printf '[[library]]\nname = "a"\nsources = ["src/**/*.c"]\nheaders = ["src/**/*.h"]\n' >>crosskiln.toml
    own_code
}

# Each member calls the next, so a link takes them all.
members() {
    echo 'int f_BBBBBBB(void); int f_AAAAAAA(void) { return f_BBBBBBB() + 1; }' >one.c
    echo "int f_0000000(void); int $(printf f_%07d "$size")(void) { return 0; } int main(void) { return f_0000000(); }" >main.c
    "$clang" "${m4f[@]}" -O2 -c one.c
    mkdir members
    perl -0777 -ne 'for $n (0 .. '"$size"' - 1) { ($copy = $_) =~ s/AAAAAAA/sprintf "%07d", $n/ge;
        $copy =~ s/BBBBBBB/sprintf "%07d", $n + 1/ge; open my $file, ">", "members/$n.o"; print $file $copy }' one.o
    # In another order lld follows the calls by recursion, and may overflow its stack.
    seq -f 'members/%.0f.o' 0 $((size - 1)) >list
    "${clang%/*}/llvm-ar" rcs all.a @list
    step verify crosskiln verify all.a
    step "verify with flags" crosskiln verify all.a -- "${m4f[@]}"
    step "verify, none fits" sh -c '! crosskiln verify all.a -- --target=arm-none-eabi -mcpu=cortex-m0'
    step "verify --json" crosskiln verify --json all.a -- "${m4f[@]}"
    step "cc, an archive" crosskiln cc "${m4f[@]}" main.c all.a -o a.elf
    step "cc, objects" crosskiln cc "${m4f[@]}" main.c @list -o a.elf
    step "verify, the program" crosskiln verify a.elf -- "${m4f[@]}"
}

# Functions with three sections each, none of which the script places.
orphans() {
    {
        seq "$size" | sed 's/.*/int data& = &, zero&; int f&(void) { return data&++ + zero&++; }/'
        cat <<'END'
extern volatile char _sidata[], _sdata[], _edata[], _sbss[], _ebss[];
void reset(void) {
    for (volatile char *to = _sdata, *from = _sidata; to < _edata;) *to++ = *from++;
    for (volatile char *to = _sbss; to < _ebss;) *to++ = 0;
    for (;;) {}
}
END
    } >main.c
    cat >board.ld <<'END'
ENTRY(reset)
MEMORY { FLASH (rx) : ORIGIN = 0, LENGTH = 16M  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 16M }
SECTIONS {
    .text : { *(.text) } >FLASH
    .data : { _sdata = .; *(.data) _edata = .; } >RAM AT>FLASH
    _sidata = LOADADDR(.data);
    .bss : { _sbss = .; *(.bss) _ebss = .; } >RAM
}
END
    "$clang" "${m4f[@]}" -O1 -ffunction-sections -fdata-sections -c main.c
    local link=("${m4f[@]}" -nostartfiles "-Wl,--no-gc-sections" -T board.ld main.o)
    step "lld alone" "$clang" "${link[@]}" -nostdlib -fuse-ld=lld -o plain.elf
    step cc crosskiln cc "${link[@]}" -o a.elf
    step "verify, lld's image" sh -c 'crosskiln verify plain.elf || true'
}

# Entries of one small source each, beside a runtime that a shared store supplies.
entries() {
    local n
    m4f_variant >crosskiln.toml
    CROSSKILN_REMOTE=shared crosskiln build --push 2>"$work/log"
    export CROSSKILN_HOME=$PWD/store
    CROSSKILN_REMOTE=shared crosskiln build --out pulled 2>"$work/log"
    mkdir top
    for ((n = 0; n < size; n++)); do
        echo "int a = $n;" >top/a.c && tar cf a.tar top
        printf '[[library]]\nname = "a"\nsources = ["a.c"]\n[sources.library]\nurl = "a.tar"\nsha256 = "%s"\n' \
            "$(sha256sum <a.tar | cut -c-64)" >one.toml
        crosskiln fetch --native -m one.toml 2>"$work/log"
    done
    step "cache info" crosskiln cache info
    step "cache verify" crosskiln cache verify
    step doctor sh -c 'crosskiln doctor || true'
    step plan crosskiln plan
    step "cache gc --dry-run" crosskiln cache gc --dry-run --max-size 0
    step "cache gc" crosskiln cache gc --max-size 0
}

declare -A usual=([variants]=100 [built_variants]=4 [options]=30 [conditions]=12 [programs]=20 [sources]=200
    [members]=3000 [orphans]=500 [entries]=100)
# Work that is done once for a store would count against the smaller size.
(
    cd "$work" && m4f_variant >crosskiln.toml && echo 'int main(void) { return 0; }' >main.c
    crosskiln build && crosskiln check && crosskiln cc "${m4f[@]}" main.c
) >"$work/log" 2>&1
for kind in $kinds; do
    few=$((usual[$kind] * ${GROWTH_SCALE:-1}))
    for size in $few $((few * 10)); do
        mkdir "$work/$kind-$size"
        : >"$work/$size.tsv"
        (cd "$work/$kind-$size" && "$kind")
    done
    echo "${kind/_/ }: $few and $((few * 10))"
    # GNU time counts in hundredths of a second.
    paste "$work/$few.tsv" "$work/$((few * 10)).tsv" | awk -F'\t' '{
        printf "  %-26s %6.2f s %7.2f s  %5.1f times   %4.0f MB %4.0f MB  %4.1f times\n",
            $1, $2, $5, $5 / ($2 > 0.01 ? $2 : 0.01), $3, $6, $6 / $3 }'
done
