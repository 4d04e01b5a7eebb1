#!/usr/bin/env bash
# Compiles the example programs for Arm and RISC-V, and runs them under QEMU.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$(dirname "$0")"/../examples/demo/* "$work"
cd "$work"

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

cortex_m4=(--target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard)
show crosskiln cc "${cortex_m4[@]}" hello.c -o hello-m4.elf
show crosskiln run hello-m4.elf Cortex-M4F

show crosskiln cc --target=riscv32-unknown-elf -march=rv32imac -mabi=ilp32 hello.c -o hello-rv32.elf
show crosskiln run hello-rv32.elf rv32imac

show crosskiln c++ "${cortex_m4[@]}" -Os words.cpp -o words.elf
show crosskiln run words.elf hello.c
