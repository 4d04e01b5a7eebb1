#!/usr/bin/env bash
# Compiles the example programs for Arm, RISC-V and Linux, and runs them.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$(dirname "$0")"/../examples/demo/* "$work"
cd "$work"

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

# conda-forge has no QEMU for boards, so a machine may lack it.
run() {
    if command -v "$1" >/dev/null; then
        show crosskiln run "${@:2}"
    else
        printf '\n%s is built. Install %s to run it.\n' "$2" "$1"
    fi
}

cortex_m4=(--target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard)
show crosskiln cc "${cortex_m4[@]}" hello.c -o hello-m4.elf
run qemu-system-arm hello-m4.elf Cortex-M4F

show crosskiln cc --target=riscv32-unknown-elf -march=rv32imac -mabi=ilp32 hello.c -o hello-rv32.elf
run qemu-system-riscv32 hello-rv32.elf rv32imac

show crosskiln c++ "${cortex_m4[@]}" -Os words.cpp -o words.elf
run qemu-system-arm words.elf hello.c

show crosskiln cc "--target=$(uname -m)-linux-musl" hello.c -o hello
show ./hello Linux
