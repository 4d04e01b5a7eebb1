#!/usr/bin/env bash
# Builds Arm Compute Library's Scale operator and neon_scale for AArch64 Linux with the library's own SCons script.
# usage: scons-build.sh LLVM_BIN COPY_OF_THE_SOURCE CLANG_CONFIG
set -euo pipefail
clang=("$1/clang++" "--config=$(realpath "$3")")
cd "$2"
chmod -R u+w .
CXX="${clang[*]}" CC="$1/clang ${clang[1]}" scons -j"$(nproc)" arch=armv8a neon=1 opencl=0 examples=0 \
    toolchain_prefix="$1/llvm-" compiler_prefix= extra_cxx_flags=-Wno-deprecated-literal-operator \
    build_config='{"operators": ["Scale", "Activation"], "data_types": ["all"], "data_layouts": ["all"]}'
# The script refuses to build examples for a subset of the operators.
printf '%s\n' examples/neon_scale.cpp utils/Utils.cpp |
    xargs -n1 -P"$(nproc)" "${clang[@]}" -std=c++14 -O3 -w -I. -Iinclude -c
"${clang[@]}" neon_scale.o Utils.o build/libarm_compute-static.a -o neon_scale
