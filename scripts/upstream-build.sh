#!/usr/bin/env bash
# The benchmark's baseline: builds one variant with upstream's CMake, Meson and Ninja on all cores, with the options
# that crosskiln uses, and links a program. A C++ program also gets libc++, with EXCEPTIONS (ON or OFF).
# usage: upstream-build.sh LLVM_BIN LLVM_SOURCE PICOLIBC_SOURCE TRIPLE FLAGS PROGRAM [EXCEPTIONS], in an empty directory
set -euo pipefail
bin=$1 llvm=$2 picolibc=$3 triple=$4 chip=$5 program=$6 exceptions=${7:-ON}
PATH=$bin:$PATH
family=${triple%%-*}
[[ $family != arm* ]] || family=arm
flags="$chip -ffunction-sections -fdata-sections"
cross=(-GNinja -Wno-dev -DCMAKE_SYSTEM_NAME=Generic -DCMAKE_BUILD_TYPE=None -DCMAKE_DISABLE_FIND_PACKAGE_{LLVM,Clang}"=ON"
    -DCMAKE_{C,CXX,ASM}_COMPILER=clang -DCMAKE_{C,CXX,ASM}_COMPILER_TARGET="$triple"
    -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY)

cmake "${cross[@]}" -S "$llvm/compiler-rt/lib/builtins" -B builtins -DCMAKE_{C,CXX,ASM}_FLAGS="$flags -Os -ffreestanding" \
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
cpu_family = '$family'
cpu = '$family'
endian = 'little'
[properties]
skip_sanity_check = true
END
meson setup picolibc "$picolibc" --cross-file=cross.ini --prefix="$PWD/sysroot" --libdir=lib -Ddebug=false \
    -Doptimization=s -Dmultilib=false -Dspecsdir=none -Dio-long-long=true -Dio-long-double=true
ninja -C picolibc install
cp builtins/lib/generic/libclang_rt.builtins-*.a sysroot/lib/libclang_rt.builtins.a
# Without this, clang would look for RISC-V's libraries in subfolders.
printf 'MultilibVersion: 1.0\nVariants:\n- Dir: .\n  Flags: []\n' >sysroot/multilib.yaml

link=(clang -T picolibc.ld)
if [[ $program = *.cpp ]]; then
    link=(clang++ -T picolibcpp.ld -D_GNU_SOURCE)
    [ "$exceptions" = ON ] || link+=(-fno-exceptions)
    cmake "${cross[@]}" -S "$llvm/runtimes" -B runtimes -DCMAKE_INSTALL_PREFIX="$PWD/sysroot" \
        -DCMAKE_{C,CXX,ASM}_FLAGS="$flags -Os -DNDEBUG -D_GNU_SOURCE --sysroot=$PWD/sysroot" \
        -DLLVM_ENABLE_RUNTIMES='libcxx;libcxxabi;libunwind' -DRUNTIMES_USE_LIBC=picolibc \
        -D{LIBCXX,LIBCXXABI}_ENABLE_EXCEPTIONS="$exceptions" -D{LIBCXX,LIBCXXABI,LIBUNWIND}_USE_COMPILER_RT=ON \
        -DLIBCXXABI_{USE_LLVM_UNWINDER,ENABLE_STATIC_UNWINDER,BAREMETAL,NON_DEMANGLING_TERMINATE}=ON \
        -DLIBCXX_ENABLE_STATIC_ABI_LIBRARY=ON -DLIBUNWIND_IS_BAREMETAL=ON \
        -D{LIBCXX,LIBCXXABI,LIBUNWIND}_ENABLE_{SHARED,THREADS}=OFF -D{LIBCXXABI,LIBUNWIND}_ENABLE_ASSERTIONS=OFF \
        -DLIBCXX_ENABLE_{FILESYSTEM,MONOTONIC_CLOCK,RANDOM_DEVICE,TIME_ZONE_DATABASE}=OFF \
        -DLLVM_INCLUDE_{TESTS,DOCS}=OFF -DLIBCXX_INCLUDE_{TESTS,BENCHMARKS}=OFF \
        -D{LIBCXXABI,LIBUNWIND}_HAS_{DL,PTHREAD}_LIB=OFF -DLIBCXX_HAS_{PTHREAD,RT,ATOMIC}_LIB=OFF \
        -DLIBCXXABI_HAS_CXA_THREAD_ATEXIT_IMPL=OFF -DLIBUNWIND_HAVE_{GETAUXVAL,ELF_AUX_INFO}=OFF \
        -DLIBCXX_SHARED_OUTPUT_NAME=a -DLIBCXXABI_SHARED_OUTPUT_NAME=b -DLIBUNWIND_SHARED_OUTPUT_NAME=c
    ninja -C runtimes install
fi

# shellcheck disable=SC2086 # The flags are several words.
"${link[@]}" --target="$triple" $flags --sysroot=sysroot -fuse-ld=lld --rtlib=compiler-rt --unwindlib=none -nostartfiles \
    -Wl,--defsym=__{flash,ram}_size=4M -lcrt0-semihost -lsemihost -lm "$program" -o program.elf
