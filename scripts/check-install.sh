#!/usr/bin/env bash
# Installs the last commit from a git URL and from the package archive, and has each do the main job on an empty store
# with no checkout present.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet "$(dirname "$0")/.." "$work/checkout"
cd "$work"
cp checkout/examples/demo/hello.c .
export CARGO_TARGET_DIR=$work/target

cargo install --quiet --locked --git "file://$work/checkout" --root from-git
cargo package --quiet --locked --no-verify --manifest-path checkout/Cargo.toml
tar xf target/package/crosskiln-*.crate
cargo install --quiet --locked --path crosskiln-*/ --root from-archive
rm -rf checkout crosskiln-*/ target

for root in from-git from-archive; do
    export CROSSKILN_HOME=$work/$root/store
    "$root/bin/crosskiln" cc --target=arm-none-eabi -mcpu=cortex-m4 -mfloat-abi=hard hello.c -o hello.elf
    "$root/bin/crosskiln" run hello.elf "$root" | grep "Hello from $root"
done
