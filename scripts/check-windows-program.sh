#!/usr/bin/env bash
# Runs the program for Windows in dist/ under Wine. `crosskiln` must be on the PATH. The commands that ask clang are
# checked only if the argument names the `bin` folder of an LLVM for Windows, as `package --host` makes one.
set -euo pipefail
program=$(realpath "$(dirname "$0")"/../dist/crosskiln-*-windows.exe)
llvm=${1:+$(realpath "$1")}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CROSSKILN_ORIGINS=debian
windows=--target=x86_64-windows-gnu

# usage: on_windows EXIT_CODE PATTERN ARGUMENT...
on_windows() {
    local status=0
    crosskiln run launch.exe "CROSSKILN_HOME=$work/store" "CROSSKILN_LLVM=$llvm" "$program" "${@:3}" >said 2>&1 || status=$?
    if [ "$status" != "$1" ] || ! grep -q -- "$2" said; then
        echo "error: \`${*:3}\` ended with $status:" >&2
        cat said >&2
        exit 1
    fi
    echo "ok: ${*:3}"
}

# The two crosskilns read the same variables, so those of the one for Windows are set under Wine.
cat >launch.c <<'END'
#include <process.h>
#include <stdlib.h>
int main(int count, char **words) {
    _putenv(words[1]);
    _putenv(words[2]);
    return _spawnv(_P_WAIT, words[3], (const char *const *)words + 3);
}
END
printf '#include <stdio.h>\nint main(int n, char **words) { while (n < 2) {} puts(words[1]); return 42; }\n' >echo.c
crosskiln cc $windows launch.c -o launch.exe
crosskiln cc $windows echo.c -o echo.exe
crosskiln verify "$program" -- $windows

on_windows 42 said run echo.exe said
on_windows 124 'still running' run --timeout 1 echo.exe
on_windows 0 crosskiln.toml init
on_windows 1 WSL build
on_windows 0 store cache info
[ -n "$llvm" ] || exit 0

m4f=(--target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard)
printf '[[variant]]\r\nname = "m4f"\r\nflags = "%s"\r\n' "${m4f[*]}" >crosskiln.toml
crosskiln cc "${m4f[@]}" -c echo.c
on_windows 0 m4f variants
on_windows 0 . check
on_windows 0 fits verify echo.o -- "${m4f[@]}"
on_windows 1 'does not fit' verify echo.o -- --target=arm-none-eabi -mcpu=cortex-m0
on_windows 0 'for Windows' verify echo.exe
on_windows 1 WSL cc "${m4f[@]}" echo.c
