# shellcheck shell=bash
# Installs what the project's tasks need. Sourced by ./x.
#
# On Debian 12 with root, the tools are Debian's packages. Elsewhere they come from conda-forge, into the build folder.

in_build_folder() {
    realpath -m "${CARGO_TARGET_DIR:-target}/$1"
}

# Whether Debian 12's packages can be installed. `X_TOOLS=conda` chooses conda-forge even then.
uses_debian_packages() {
    [ "${X_TOOLS:-}" != conda ] && grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release &&
        { [ "$(id -u)" = 0 ] || sudo -n true 2>/dev/null; }
}

# Each argument is PROGRAM=PACKAGE, or PATH=PACKAGE.
install_missing() {
    local pair missing=()
    for pair in "$@"; do
        command -v "${pair%%=*}" >/dev/null || [[ $pair = /* && -e ${pair%%=*} ]] || missing+=("${pair#*=}")
    done
    install_packages "${missing[@]}"
}

install_packages() {
    [ $# -gt 0 ] || return 0
    if ! uses_debian_packages; then
        echo "error: this task needs Debian 12 and root, to install $*" >&2
        exit 1
    fi
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    echo "installing $*" >&2
    # A broken third-party source must not stop us from using Debian's.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

has_rust() {
    local oldest installed
    oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    installed=$(cargo --version 2>/dev/null | cut -d' ' -f2) || true
    printf '%s\n' "$oldest" "${installed:-0}" | sort -VC
}

install_build_tools() {
    if ! uses_debian_packages; then
        install_build_tools_from_conda
        return
    fi
    install_missing cc=build-essential make=make clang-22=clang-22 ld.lld-22=lld-22 llvm-ar-22=llvm-22 cmake=cmake \
        ninja=ninja-build meson=meson python3=python3 qemu-system-arm=qemu-system-arm \
        qemu-system-riscv32=qemu-system-misc qemu-aarch64=qemu-user
    if ! has_rust; then
        # Debian 12's `rustc` is too old; these are kept current.
        install_packages ca-certificates rustc-web cargo-web rustfmt-web rust-web-clippy
        PATH=/usr/bin:$PATH
    fi
}

install_build_tools_from_conda() {
    install_llvm_from_conda 22
    CROSSKILN_LLVM=$(in_build_folder llvm-22/bin)
    export CROSSKILN_LLVM
    use_from_conda build-tools meson cmake meson ninja make python=3.12
    command -v cc >/dev/null || use_from_conda gcc cc gcc
    has_rust || use_from_conda rust cargo rust=1.95.0
    unpack_missing_qemu
}

install_llvm_from_conda() {
    install_from_conda "llvm-$1" clang {clang,clangxx,lld,llvm-tools}"=$1"
}

# conda-forge has no system emulators. Where there is APT, QEMU and the libraries that it lacks are unpacked without root.
unpack_missing_qemu() {
    local folder apt file emulators=(qemu-{system-,}{arm,aarch64,riscv32,riscv64})
    folder=$(in_build_folder qemu)
    PATH=$PATH:$folder/bin
    if hash "${emulators[@]}" 2>/dev/null || ! command -v apt-get >/dev/null; then return; fi
    echo "unpacking QEMU" >&2
    rm -rf "$folder"
    mkdir -p "$folder"/{lists,cache/archives}/partial "$folder/part"
    apt=(apt-get -qq -o Debug::NoLocking=1 -o "Dir::State::Lists=$folder/lists" -o "Dir::Cache=$folder/cache")
    "${apt[@]}" update 2>/dev/null
    "${apt[@]}" install --download-only --reinstall --no-install-recommends qemu-user '^qemu-system-(arm|misc|riscv)$'
    for file in "$folder"/cache/archives/*.deb; do
        dpkg-deb -x "$file" "$folder/root"
    done
    for file in "$folder"/root/usr/bin/qemu-*; do
        printf '#!/bin/sh\nLD_LIBRARY_PATH=%q:%q exec %q "$@"\n' "$folder"/root/{,usr/}lib/"$(uname -m)"-linux-gnu "$file" \
            >"$folder/part/${file##*/}"
    done
    chmod +x "$folder"/part/*
    mv "$folder/part" "$folder/bin"
    rm -r "$folder"/{lists,cache}
}

install_test_tools() {
    if uses_debian_packages; then install_debians_test_tools; else install_test_tools_from_conda; fi
    install_python_tools
    # Debian 12 has no MinIO, no LDC with a folder of configuration files, and no LLVM 20.
    install_from_conda ldc-1.42 ldc2 ldc=1.42.0
    install_from_conda minio minio minio-server
    # Debian 12's sccache is a pre-release of 0.4.
    install_from_conda sccache sccache sccache
    install_llvm_from_conda 20
    unpack_ptxas
    unpack_cmake_4
    download_android_wheels
}

install_test_tools_from_conda() {
    use_from_conda test-tools shellcheck shellcheck git curl ccache pkg-config unzip xz zstd
    install_llvm_from_conda 19
    TEST_LLVM_22=$CROSSKILN_LLVM TEST_LLVM_19=$(in_build_folder llvm-19/bin)
    export TEST_LLVM_22 TEST_LLVM_19
    has_rust_linters || rustup component add clippy rustfmt || use_from_conda rust cargo rust=1.95.0
    if ! hash qemu-{system-,}{arm,aarch64,riscv32,riscv64}; then
        echo "error: the tests need QEMU's system and user emulators for Arm and RISC-V, which conda-forge lacks" >&2
        exit 1
    fi
}

has_rust_linters() {
    cargo clippy --version >/dev/null 2>&1 && cargo fmt --version >/dev/null 2>&1
}

# Rust's standard library for other targets. Without rustup, conda-forge's Cargo builds it from its source.
install_rust_targets() {
    local target
    for target in "$@"; do
        [ -d "$(rustc --print sysroot)/lib/rustlib/$target" ] || rustup target add "$target" 2>/dev/null || {
            use_from_conda rust-for-hosts cargo --no-deps {rust,rust-src,"rust-std-$(uname -m)-unknown-linux-gnu"}=1.95.0
            export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std
            return
        }
    done
}

install_debians_test_tools() {
    install_missing clang-19=clang-19 ld.lld-19=lld-19 llvm-ar-19=llvm-19 shellcheck=shellcheck git=git \
        ccache=ccache pkg-config=pkg-config /usr/aarch64-linux-gnu/lib/crt1.o=libc6-dev-arm64-cross \
        /usr/bin/ldc2=ldc /usr/arm-linux-gnueabihf/lib/crt1.o=libc6-dev-armhf-cross \
        arm-linux-gnueabihf-ld.bfd=binutils-arm-linux-gnueabihf arm-none-eabi-ld.bfd=binutils-arm-none-eabi \
        riscv64-unknown-elf-ld.bfd=binutils-riscv64-unknown-elf \
        aarch64-linux-gnu-ld.bfd=binutils-aarch64-linux-gnu unzip=unzip xz=xz-utils zstd=zstd \
        curl=curl openssl=openssl tinyproxy=tinyproxy-bin microsocks=microsocks git-lfs=git-lfs \
        distccd=distcc aapt2=aapt zipalign=zipalign gdb-multiarch=gdb-multiarch wine=wine \
        /usr/lib/wine/wine64=wine64 \
        clangd-22=clangd-22 clang-tidy-22=clang-tidy-22 clang-scan-deps-22=clang-tools-22 \
        /usr/src/googletest/CMakeLists.txt=googletest \
        /usr/share/android-framework-res/framework-res.apk=android-framework-res
    unpack_libclc 22
    unpack_libclc 19
    unpack_qemu_10
    has_rust_linters || rustup component add clippy rustfmt || install_packages rustfmt-web rust-web-clippy
}

# usage: install_from_conda FOLDER PROGRAM PACKAGE...
install_from_conda() {
    local folder conda
    folder=$(in_build_folder "$1")
    [ ! -x "$folder/bin/$2" ] || return 0
    if ! conda=$(type -P micromamba || type -P mamba || type -P conda); then
        echo "error: this task needs ${*:3} from conda-forge; install micromamba, mamba or conda" >&2
        exit 1
    fi
    echo "installing ${*:3}" >&2
    "$conda" create -qy -p "$folder" --override-channels -c conda-forge "${@:3}"
}

# As install_from_conda, and puts the programs first on the PATH.
use_from_conda() {
    install_from_conda "$@"
    PATH=$(in_build_folder "$1/bin"):$PATH
}

# Debian's builds, which the tests compare ours with. The packages conflict, so they are not installed.
unpack_libclc() {
    local folder package
    folder=$(in_build_folder "libclc-$1")
    [ ! -d "$folder/usr" ] || return 0
    mkdir -p "$folder/part"
    apt-cache show "libclc-$1" >/dev/null 2>&1 || install_packages dpkg
    env -C "$folder" apt-get download -qq -o APT::Sandbox::User=root "libclc-$1" "libclc-$1-dev"
    for package in "$folder"/*.deb; do
        dpkg-deb -x "$package" "$folder/part"
    done
    mv "$folder/part/usr" "$folder"
}

debian_mirror() {
    # shellcheck disable=SC2016 # It is APT's variable.
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | sed -n 1p
}

# The tests run with this QEMU too. It is in Debian 12's backports and would replace 7.2, whose libraries it uses.
unpack_qemu_10() {
    local folder apt package
    folder=$(in_build_folder qemu-10)
    [ ! -d "$folder/usr" ] || return 0
    rm -rf "$folder"
    mkdir -p "$folder/part/lists/partial"
    # APT knows its mirror's label only after an update.
    [ -n "$(debian_mirror)" ] || install_packages dpkg
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) bookworm-backports main" \
        >"$folder/part/sources.list"
    apt=(env -C "$folder/part" apt-get -qq -o APT::Sandbox::User=root -o Dir::Etc::SourceParts=-
        -o "Dir::Etc::SourceList=$folder/part/sources.list" -o "Dir::State::Lists=$folder/part/lists"
        -o "Dir::Cache=$folder/part")
    "${apt[@]}" update --error-on=any
    "${apt[@]}" download qemu-{system-{arm,riscv,common,data},user}/bookworm-backports
    for package in "$folder"/part/qemu-system-*.deb; do
        dpkg-deb -x "$package" "$folder/part"
    done
    dpkg-deb --fsys-tarfile "$folder"/part/qemu-user_*.deb |
        tar -x -C "$folder/part" ./usr/bin/qemu-{arm,aarch64,riscv32,riscv64,i386}
    mv "$folder/part/usr" "$folder"
    rm -r "$folder/part"
}

# Debian 12 has no ruff and no validator of SBOMs, so they go into the build folder.
install_python_tools() {
    local folder=${CARGO_TARGET_DIR:-target}/linters
    if [ ! -x "$folder/bin/mypy" ] || ! "$folder/bin/python" -c 'import cyclonedx' 2>/dev/null; then
        python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
        python3 -m venv "$folder"
        "$folder/bin/pip" install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0 \
            'cyclonedx-python-lib[json-validation]==11.14.0'
    fi
}

# NVIDIA's assembler, which judges our PTX, and its libdevice.
unpack_ptxas() {
    local folder=${CARGO_TARGET_DIR:-target}/ptxas
    [ ! -d "$folder/nvidia" ] || return 0
    python_linter pip install --quiet --disable-pip-version-check --target "$folder" nvidia-cuda-nvcc-cu12==12.9.86
}

# Debian 12's CMake is too old for `import std`.
unpack_cmake_4() {
    local folder=${CARGO_TARGET_DIR:-target}/cmake-4
    [ ! -d "$folder/cmake" ] || return 0
    python_linter pip install --quiet --disable-pip-version-check --target "$folder" cmake==4.5.2
}

# Published wheels, which `verify` must pass as they are. pyzmq's has a library of its own beside the extension.
download_android_wheels() {
    local folder=${CARGO_TARGET_DIR:-target}/android-wheels abi
    [ ! -d "$folder" ] || return 0
    for abi in arm64_v8a x86_64; do
        python_linter pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
            --python-version 3.13 --platform "android_24_$abi" --dest "$folder.part" \
            pybase64==1.5.4 mmh3==5.3.2 xxhash==4.1.0 pyzmq==27.3.0
    done
    mv "$folder.part" "$folder"
}

python_linter() {
    "${CARGO_TARGET_DIR:-target}/linters/bin/$1" "${@:2}"
}

install_sweep_tools() {
    install_llvm_from_conda 18
    install_llvm_from_conda 21
    # conda-forge has no lld or tools of 23 yet.
    install_from_conda llvm-23 clang-23 clang-23 lld=22 llvm-tools=22
    install_missing autoreconf=autoconf automake=automake libtoolize=libtool scons=scons protoc=protobuf-compiler \
        /usr/lib/python3/dist-packages/google/protobuf=python3-protobuf \
        /usr/aarch64-linux-gnu/lib/libstdc++.so.6=libstdc++-12-dev-arm64-cross \
        aarch64-linux-gnu-gcc=gcc-aarch64-linux-gnu arm-none-eabi-gcc=gcc-arm-none-eabi \
        /usr/lib/arm-none-eabi/newlib/libc.a=libnewlib-arm-none-eabi \
        /usr/lib/arm-none-eabi/newlib/libstdc++.a=libstdc++-arm-none-eabi-newlib \
        riscv64-unknown-elf-gcc=gcc-riscv64-unknown-elf /usr/include/libxml2=libxml2-dev \
        "/usr/lib/$(uname -m)-linux-gnu/amdgcn/bitcode/ocml.bc=rocm-device-libs"
}
