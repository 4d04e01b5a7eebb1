# shellcheck shell=bash
# Installs Debian packages for programs that are missing. Sourced by ./x.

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
    if ! command -v apt-get >/dev/null; then
        echo "error: install this system's equivalents of the Debian packages: $*" >&2
        exit 1
    fi
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    echo "installing $*" >&2
    # A broken third-party source must not stop us from using Debian's.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

install_rust() {
    local oldest installed
    oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    installed=$(cargo --version 2>/dev/null | cut -d' ' -f2) || true
    if ! printf '%s\n' "$oldest" "${installed:-0}" | sort -VC; then
        # Debian 12's `rustc` is too old; these are kept current.
        install_packages ca-certificates rustc-web cargo-web rustfmt-web rust-web-clippy
        PATH=/usr/bin:$PATH
    fi
}

install_build_tools() {
    install_missing cc=build-essential make=make clang-22=clang-22 ld.lld-22=lld-22 llvm-ar-22=llvm-22 cmake=cmake \
        ninja=ninja-build meson=meson python3=python3 qemu-system-arm=qemu-system-arm \
        qemu-system-riscv32=qemu-system-misc qemu-aarch64=qemu-user
    install_rust
}

install_test_tools() {
    install_missing clang-19=clang-19 ld.lld-19=lld-19 llvm-ar-19=llvm-19 shellcheck=shellcheck git=git \
        ccache=ccache pkg-config=pkg-config /usr/aarch64-linux-gnu/lib/crt1.o=libc6-dev-arm64-cross \
        /usr/bin/ldc2=ldc /usr/arm-linux-gnueabihf/lib/crt1.o=libc6-dev-armhf-cross \
        arm-linux-gnueabihf-ld.bfd=binutils-arm-linux-gnueabihf arm-none-eabi-ld.bfd=binutils-arm-none-eabi \
        aarch64-linux-gnu-ld.bfd=binutils-aarch64-linux-gnu unzip=unzip xz=xz-utils zstd=zstd \
        distccd=distcc aapt2=aapt zipalign=zipalign \
        /usr/share/android-framework-res/framework-res.apk=android-framework-res
    install_python_tools
    # Debian has no MinIO, and no LDC with a folder of configuration files.
    install_from_conda ldc-1.42 ldc2 ldc=1.42.0
    install_from_conda minio minio minio-server
    unpack_libclc 22
    unpack_libclc 19
    unpack_qemu_10
    unpack_ptxas
    download_android_wheels
    if ! cargo clippy --version >/dev/null 2>&1 || ! cargo fmt --version >/dev/null 2>&1; then
        rustup component add clippy rustfmt || install_packages rustfmt-web rust-web-clippy
    fi
}

# usage: install_from_conda FOLDER PROGRAM PACKAGE
install_from_conda() {
    local folder
    folder=$(realpath -m "${CARGO_TARGET_DIR:-target}/$1")
    [ ! -x "$folder/bin/$2" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "error: the tests need $3; install micromamba, or put its own release at $folder/bin/$2" >&2
        exit 1
    fi
    micromamba create -qy -p "$folder" -c conda-forge "$3"
}

# Debian's builds, which the tests compare ours with. The packages conflict, so they are not installed.
unpack_libclc() {
    local folder package
    folder=$(realpath -m "${CARGO_TARGET_DIR:-target}/libclc-$1")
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
    folder=$(realpath -m "${CARGO_TARGET_DIR:-target}/qemu-10")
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
    install_missing autoreconf=autoconf automake=automake libtoolize=libtool scons=scons protoc=protobuf-compiler \
        /usr/lib/python3/dist-packages/google/protobuf=python3-protobuf \
        /usr/aarch64-linux-gnu/lib/libstdc++.so.6=libstdc++-12-dev-arm64-cross \
        aarch64-linux-gnu-gcc=gcc-aarch64-linux-gnu \
        "/usr/lib/$(uname -m)-linux-gnu/amdgcn/bitcode/ocml.bc=rocm-device-libs"
}
