#!/usr/bin/env bash
# The benchmark's baseline: builds builtins and picolibc for a Cortex-M4F with upstream's CMake, Meson and Ninja on all
# cores, with the options that crosskiln uses, and links a program.
# usage: upstream-build.sh LLVM_BIN LLVM_SOURCE PICOLIBC_SOURCE PROGRAM.c, in an empty directory
set -euo pipefail
bin=$1 llvm=$2 picolibc=$3 program=$4
PATH=$bin:$PATH
triple=armv7em-none-eabihf
flags="-mcpu=cortex-m4 -mfloat-abi=hard -ffunction-sections -fdata-sections"

cmake -GNinja -S "$llvm/compiler-rt/lib/builtins" -B builtins -Wno-dev -DCMAKE_SYSTEM_NAME=Generic \
    -DCMAKE_{C,CXX,ASM}_COMPILER=clang -DCMAKE_{C,CXX,ASM}_COMPILER_TARGET=$triple \
    -DCMAKE_{C,CXX,ASM}_FLAGS="$flags -Os -ffreestanding" -DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON \
    -DCOMPILER_RT_BAREMETAL_BUILD=ON -DCOMPILER_RT_DEFAULT_TARGET_ONLY=ON -DCOMPILER_RT_BUILTINS_ENABLE_PIC=OFF
ninja -C builtins

cat >cross.ini <<END
[binaries]
c = ['clang', '--target=$triple', '-nostdlib', '${flags// /\', \'}']
c_ld = 'lld'
ar = 'llvm-ar'
nm = 'llvm-nm'
[host_machine]
system = 'none'
cpu_family = 'arm'
cpu = 'arm'
endian = 'little'
[properties]
skip_sanity_check = true
END
meson setup picolibc "$picolibc" --cross-file=cross.ini --prefix="$PWD/sysroot" --libdir=lib -Ddebug=false \
    -Doptimization=s -Dmultilib=false -Dspecsdir=none -Dio-long-long=true -Dio-long-double=true
ninja -C picolibc install
cp builtins/lib/generic/libclang_rt.builtins-*.a sysroot/lib/libclang_rt.builtins.a

# shellcheck disable=SC2086 # The flags are several words.
clang --target=$triple $flags --sysroot=sysroot -fuse-ld=lld --rtlib=compiler-rt --unwindlib=none -nostartfiles \
    -lcrt0-semihost -lsemihost -T picolibc.ld "$program" -o program.elf
