#!/bin/sh
# Makes an object with added features safe to link with plain code.
# usage: isolate.sh COMPILED OBJECT SOURCE COMPILER [FLAG...]
# steps.rs sets the variables. OBJECT.notes gets what only a whole link can settle, for check.awk.
set -eu
export LC_ALL=C
here=${0%/*} compiled=$1 object=$2 source=$3
shift 3
work=$object.work
rm -rf "$work"
mkdir "$work"
trap 'rm -rf "$work" "$compiled"' EXIT
: >"$work/facts"
: >"$work/seen"

read_object() {
    "$READELF" -W -S -g -s "$@" "$compiled" >"$work/elf"
}

find_visible() {
    "$@" -w -E -o "$work/text" "$source"
    awk -f "$here/externs.awk" "$work/text" >"$work/externs"
    EXTERNS=$work/externs awk -f "$here/visible.awk" "$work/places" >"$work/seen"
}

ask_clang() {
    # Only C has inline functions with ordinary symbols.
    [ "$LANGUAGE_OF_SOURCE" = c ] || grep -Eq ' (WEAK|IFUNC) |\.(preinit_array|init_array|fini_array|ctors|dtors)' "$work/elf" || return 0
    "$@" -w -S -emit-llvm -Xclang -disable-llvm-passes -o "$work/featured.ll" "$source"
    if [ "$LANGUAGE_OF_SOURCE" = c ] || grep -q '^define weak_odr ' "$work/featured.ll"; then
        # With these flags, clang marks as `noinline` just the functions that are not inline.
        "$@" -w -gline-tables-only -O1 -finline-hint-functions -Dnoinline=unused -D__noinline__=__unused__ \
            -S -emit-llvm -Xclang -disable-llvm-passes -o "$work/hints.ll" "$source"
        awk -f "$here/ir.awk" -f "$here/inline.awk" "$work/hints.ll" >"$work/places"
        find_visible "$@"
    fi
    SEEN=$work/seen EDITED=$work/edited.ll awk -f "$here/ir.awk" -f "$here/plain.awk" "$work/featured.ll" >"$work/facts"
    if [ -f "$work/edited.ll" ] && ! grep -q '^refuses ' "$work/facts"; then
        "$@" -w -c -o "$compiled" -x ir "$work/edited.ll"
        read_object
    fi
}

ask_gcc() {
    if [ "$LANGUAGE_OF_SOURCE" = c ]; then
        mark='__attribute__((section(".crosskiln.inline")))'
        "$@" -w -g0 "-Dinline=inline $mark" "-D__inline=__inline $mark" "-D__inline__=__inline__ $mark" -c -o "$work/probe.o" "$source"
    else
        # Without weak symbols GCC makes its own copies local, and what the source asked for stays global.
        "$@" -w -g1 -gno-split-dwarf -fno-weak -c -o "$work/probe.o" "$source"
        "$NM" -l -g --defined-only "$work/probe.o" >"$work/symbols"
        awk '$2 ~ /^[TW]$/ && split($0, place, "\t") == 2 { sub(/:[0-9]+$/, "", place[2]); print "in", $3, place[2] }' \
            "$work/symbols" >"$work/places"
        find_visible "$@"
    fi
    "$READELF" -W -S -s "$work/probe.o" >"$work/elf"
    SEEN=$work/seen awk -f "$here/elf.awk" -f "$here/gcc_probe.awk" "$work/elf" >"$work/facts"
    read_object -r
}

read_object
case $ASK in
clang) ask_clang "$@" ;;
gcc) ask_gcc "$@" ;;
esac
status=0
FACTS=$work/facts RENAMES=$work/renames awk -f "$here/elf.awk" -f "$here/rename.awk" "$work/elf" >"$object.notes" 2>"$work/said" || status=$?
[ ! -s "$work/said" ] || "$DEMANGLE" <"$work/said" >&2
[ "$status" = 0 ] || exit "$status"
[ ! -s "$work/renames" ] || "$OBJCOPY" "--redefine-syms=$work/renames" "$compiled"
mv "$compiled" "$object"
