#!/usr/bin/env bash
# Builds unmodified projects through the files that `export` and `build` write, and runs those that QEMU can run.
# Names on the command line choose among the checks. `crosskiln` must be on the PATH.
set -euo pipefail
scripts=$(realpath "$(dirname "$0")")
programs=$scripts/../tests/programs
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export CROSSKILN_ORIGINS=debian
musl=--target=aarch64-linux-musl
glibc=--target=aarch64-linux-gnu
old_glibc=$glibc.2.17
windows=--target=x86_64-windows-gnu

# Unpacks a source package of Debian's as upstream released it, and enters it.
enter() {
    cd "$(mktemp -d -p "$work")"
    "$scripts/debian-source.sh" "$1" 2>/dev/null
    tar xf ./*.orig.tar.?z --strip-components=1
}

use_environment() {
    # shellcheck disable=SC1090 # It has just been written.
    . "$(crosskiln export env --out "$work/musl" -- "$musl")"
}

check_cmake() {
    enter libyaml
    cmake -GNinja -B out --toolchain "$(crosskiln export cmake --out "$work/musl" -- "$musl")" -DBUILD_SHARED_LIBS=ON
    ninja -C out
    ctest --test-dir out --no-tests=error
}

check_meson() {
    enter cmocka
    # This release defines `uintptr_t` itself, wrongly for any musl.
    meson setup out --cross-file "$(crosskiln export meson --out "$work/glibc" -- "$glibc")" -Dunit_testing=true
    meson test -C out
}

check_autotools() {
    enter libyaml
    use_environment
    autoreconf -i
    ./configure "$CONFIGURE_FLAGS"
    make -j"$(nproc)" check
}

check_make() {
    enter zlib
    use_environment
    ./configure
    make -j"$(nproc)" test
}

# Builds a program on the libpng and the zlib in an export's prefix, and runs it without the export's help.
# usage: uses_png PROGRAM
uses_png() {
    [ "$(crosskiln run "$1")" = "libpng 1.6.48 with zlib 1.3.1 read back 42" ]
    crosskiln verify "$1" | grep 'needs glibc 2.1[0-7],'
}

check_dependencies_with_cmake() {
    local toolchain package jobs
    toolchain=$(crosskiln export cmake --no-cxx --out "$work/by-cmake" -- "$old_glibc")
    for package in zlib libpng1.6; do
        enter "$package"
        # Debian leaves out a file for Windows that zlib's list names.
        mkdir -p win32 && touch win32/zlib1.rc
        cmake -GNinja -B out --toolchain "$toolchain" -DCMAKE_BUILD_TYPE=Release
        ninja -C out install
        # zlib's two tests write the same file.
        if [ "$package" = zlib ]; then jobs=1; else jobs=$(nproc); fi
        ctest --test-dir out --no-tests=error -j"$jobs" --output-on-failure
    done
    crosskiln export cmake --no-cxx --out "$work/by-cmake" -- "$old_glibc"
    cmake -GNinja -S "$programs/png" -B user --toolchain "$toolchain"
    ninja -C user install
    ctest --test-dir user --no-tests=error
    uses_png "$work/by-cmake/prefix/bin/round_trip"
}

check_dependencies_with_autotools() {
    # shellcheck disable=SC1090 # It has just been written.
    . "$(crosskiln export env --no-cxx --out "$work/by-autotools" -- "$old_glibc")"
    enter zlib
    ./configure --prefix="$TARGET_PREFIX"
    make -j"$(nproc)" test install
    [ -f "$TARGET_PREFIX/lib/libz.so" ]
    enter libpng1.6
    autoreconf -fi
    ./configure "$CONFIGURE_FLAGS"
    make -j"$(nproc)" check
    make install
    # shellcheck disable=SC2046 # The flags are several words.
    "$CC" "$programs/png/round_trip.c" $("$PKG_CONFIG" --cflags --libs libpng zlib) -o round_trip
    uses_png round_trip
}

# zlib's programs, linked by a store that compiles members on demand and by one with whole libraries.
check_lazy() {
    enter zlib
    local lazy
    for lazy in on off; do
        cp -r . "$work/$lazy"
        (
            cd "$work/$lazy"
            export CROSSKILN_HOME=$work/lazy-store CROSSKILN_LAZY=$lazy
            CC="crosskiln cc $musl" ./configure --static
            make -j"$(nproc)"
            [[ $lazy = off || ! $(crosskiln cache info) =~ components\ +musl\ \  ]]
        )
    done
    cmp "$work"/{on,off}/example
    cmp "$work"/{on,off}/minigzip
}

# zlib and libyaml as DLLs, with their own tests under Wine.
check_windows_with_cmake() {
    local toolchain package
    toolchain=$(crosskiln export cmake --out "$work/windows" -- "$windows")
    for package in zlib libyaml; do
        enter "$package"
        mkdir -p win32 && touch win32/zlib1.rc
        cmake -GNinja -B out --toolchain "$toolchain" -DBUILD_SHARED_LIBS=ON
        ninja -C out
        ctest --test-dir out --no-tests=error --output-on-failure
    done
}

check_windows_with_autotools() {
    enter libyaml
    # shellcheck disable=SC1090 # It has just been written.
    . "$(crosskiln export env --out "$work/windows" -- "$windows")"
    autoreconf -i
    ./configure "$CONFIGURE_FLAGS"
    make -j"$(nproc)" check
    crosskiln verify src/.libs/*.dll -- "$windows"
}

check_windows_with_cargo() {
    rustup target add x86_64-pc-windows-gnullvm
    cargo new --quiet --lib for-windows
    cd for-windows
    cargo add --quiet libz-sys --features static
    cat >src/lib.rs <<'END'
#[test]
fn runs_on_the_target() {
    assert_eq!(std::env::consts::OS, "windows");
    assert_eq!(unsafe { libz_sys::crc32(0, b"123456789".as_ptr(), 9) }, 0xcbf43926);
    assert!(std::thread::spawn(|| panic!()).join().is_err());
}
END
    CARGO_TARGET_DIR=$PWD/target cargo --config "$(crosskiln export cargo --out "$work/windows" -- "$windows")" test --lib
}

check_scons() {
    enter nanopb
    use_environment
    cd tests
    # Its generator needs Debian's Python, which has protobuf.
    PATH=/usr/bin:$PATH scons -Q CC="$CC" CXX="$CXX" NODEFARGS=1 build/common/pb_encode.o build/common/pb_decode.o build/basic_buffer/encode_buffer
    "$EMULATOR" build/basic_buffer/encode_buffer | grep -aq 'Test Person'
}

use_rust_for_aarch64() {
    local target=aarch64-unknown-linux-gnu
    if ! rustup target list --installed 2>/dev/null | grep -qx "$target"; then
        [ -d "$work/rust" ] || micromamba create -qy -p "$work/rust" -c conda-forge rust=1.94.0 "rust-std-$target=1.94.0" \
            --no-deps rust-std-x86_64-unknown-linux-gnu=1.94.0
        PATH=$work/rust/bin:$PATH
    fi
}

# The crate compiles zlib with `cc`, and runs bindgen on a header whose types differ from the host's.
check_cargo() {
    use_rust_for_aarch64
    cargo new --quiet --lib user
    cd user
    cargo add --quiet libz-sys --features static
    cargo add --quiet --build bindgen
    cat >build.rs <<'END'
fn main() {
    let bindings = bindgen::builder().header_contents("a.h", "#include <sys/stat.h>").allowlist_type("stat");
    bindings.generate().unwrap().write_to_file(std::env::var("OUT_DIR").unwrap() + "/stat.rs").unwrap();
}
END
    cat >src/lib.rs <<'END'
#![allow(nonstandard_style)]
include!(concat!(env!("OUT_DIR"), "/stat.rs"));

#[test]
fn runs_on_the_target() {
    assert_eq!((std::env::consts::ARCH, size_of::<stat>()), ("aarch64", 128));
    assert_eq!(unsafe { libz_sys::crc32(0, b"123456789".as_ptr(), 9) }, 0xcbf43926);
    assert!(std::panic::catch_unwind(|| panic!()).is_err());
}
END
    CARGO_TARGET_DIR=$PWD/target cargo --config "$(crosskiln export cargo --out "$work/glibc" -- "$glibc")" test --lib
}

# conda-forge has no standard library for bare metal, so Cargo builds `core` from its source.
check_cargo_firmware() {
    micromamba create -qy -p "$work/rust-src" -c conda-forge --no-deps {rust,rust-src,rust-std-x86_64-unknown-linux-gnu}=1.95.0
    PATH=$work/rust-src/bin:$PATH
    export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=core CARGO_TARGET_DIR=$work/firmware-target
    local m4 rv32 config status
    m4=$(crosskiln export cargo --no-cxx --out "$work/m4" -- --target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard)
    rv32=$(crosskiln export cargo --no-cxx --out "$work/rv32" -- --target=riscv32-unknown-elf -march=rv32imac -mabi=ilp32)
    cargo new --quiet firmware
    cd firmware
    cp "$programs/rust/plain.rs" src/main.rs
    for config in "$m4" "$rv32"; do
        status=0
        cargo --config "$config" run -- 'a b' >output || status=$?
        [ "$status $(cat output)" = '42 a b 366503875925 0.25' ]
    done

    cp "$programs/rust/own_start.rs" src/main.rs
    cargo add --quiet cortex-m-rt cortex-m-semihosting
    cargo add --quiet cortex-m --features critical-section-single-core
    echo 'MEMORY { FLASH : ORIGIN = 0, LENGTH = 256K  RAM : ORIGIN = 0x20000000, LENGTH = 64K }' >memory.x
    echo 'fn main() { println!("cargo::rustc-link-arg=-Tlink.x"); }' >build.rs
    [ "$(cargo --config "$m4" run)" = 'own start-up code' ]
}

check_go() {
    micromamba create -qy -p "$work/go" -c conda-forge --no-deps go-nocgo=1.24 go=1.24
    PATH=$work/go/bin:$PATH
    export GOCACHE=$work/go-cache GOTOOLCHAIN=local GOPROXY=off
    # shellcheck disable=SC1090 # It has just been written.
    . "$(crosskiln export env --out "$work/old" -- "$old_glibc")"
    cp -r "$programs/go" module
    cd module
    [ "$(go run .)" = 'arm64 2.17 caught 42' ]
    go build -o program
    crosskiln verify program -- "$old_glibc"
}

# Each wheel is loaded by conda-forge's Python for AArch64, on glibc 2.17.
check_python() {
    use_rust_for_aarch64
    micromamba create -qy -p "$work/python" -c conda-forge python=3.11 pip
    micromamba create -qy -p "$work/python-a64" -c conda-forge --platform linux-aarch64 python=3.11 --no-pyc
    PATH=$work/python/bin:$PATH
    pip install --quiet --disable-pip-version-check setuptools==80.9.0 auditwheel==6.4.2 maturin==1.9.6
    cp -r "$programs/python" extensions
    cd extensions
    (
        # shellcheck disable=SC1090 # It has just been written.
        . "$(crosskiln export env --out "$work/old" -- "$old_glibc")"
        pip wheel --no-build-isolation --no-deps --wheel-dir wheels ./in_cxx
    )
    CARGO_TARGET_DIR=$PWD/target maturin build -m in_rust/Cargo.toml --out wheels --target aarch64-unknown-linux-gnu \
        --config "$(crosskiln export cargo --out "$work/old" -- "$old_glibc")"
    local wheel run=("$work"/old/bin/*-run)
    for wheel in wheels/*_aarch64.whl; do
        auditwheel show "$wheel" | tr '\n' ' ' | grep 'platform tag: *"manylinux_2_17_aarch64"'
        unzip -q "$wheel"
    done
    [ "$("${run[0]}" "$work/python-a64/bin/python" -c 'import in_cxx, in_rust; print(in_cxx.answer(), in_rust.answer())')" = '42 42' ]
}

vectors_of() {
    arm-none-eabi-nm "$1" | grep -w __vectors || echo "none in $1"
}

# QEMU has neither chip, so the images are verified, and measured against those of GCC.
check_pico() {
    enter pico-sdk
    local sdk=$PWD chip variant program ours theirs
    crosskiln build --preset pico --out "$work/pico"
    for chip in rp2040=armv6m_soft_nofp rp2350=armv8m.main_soft_nofp; do
        variant=${chip#*=} chip=${chip%=*}
        local configure=(cmake -GNinja -S "$programs/pico" "-DPICO_SDK_PATH=$sdk" "-DPICO_PLATFORM=$chip" -DPICO_NO_PICOTOOL=1)
        "${configure[@]}" -B "$work/$chip" -DPICO_COMPILER=pico_arm_clang "-DPICO_TOOLCHAIN_PATH=$work/pico"
        "${configure[@]}" -B "$work/$chip-gcc"
        ninja -C "$work/$chip"
        ninja -C "$work/$chip-gcc"
        for program in c cxx; do
            # shellcheck disable=SC2046 # The flags are several words.
            crosskiln verify "$work/$chip/$program.elf" -- $(crosskiln variants --preset pico --variant "$variant" | grep -o -- '--target.*')
            ours=$(stat -c %s "$work/$chip/$program.bin") theirs=$(stat -c %s "$work/$chip-gcc/$program.bin")
            echo "$chip $program: $ours bytes, and $theirs with GCC"
            ((ours > 8192 && ours < theirs * 3 / 2))
            # The boot code looks for the vectors at one address.
            [ "$(vectors_of "$work/$chip/$program.elf")" = "$(vectors_of "$work/$chip-gcc/$program.elf")" ]
        done
    done
}

[ $# -gt 0 ] || set -- cmake meson autotools make dependencies_with_{cmake,autotools} lazy scons cargo cargo_firmware \
    go python pico windows_with_{cmake,autotools,cargo}
for name in "$@"; do
    ("check_$name")
    echo "ok: $name"
done
