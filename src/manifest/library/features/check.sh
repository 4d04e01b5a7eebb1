#!/bin/sh
# Fails if the objects that are linked together could still run featured code by accident.
# usage: check.sh OUTPUT LIST...
set -eu
export LC_ALL=C
output=$1
shift
trap 'rm -f "$output.symbols" "$output.said"' EXIT
awk '$1 != "set"' "$@" | xargs "$NM" -A -P -g >"$output.symbols" 2>"$output.said" || {
    cat "$output.said" >&2
    exit 1
}
if ! SYMBOLS=$output.symbols awk -f "${0%/*}/check.awk" "$@" >"$output.said"; then
    "$DEMANGLE" <"$output.said" >&2
    exit 1
fi
: >"$output"
