#!/usr/bin/env bash
# Builds the CUDA binaries and packs them with all that gpu.sh needs: gpu-bundle.sh OUT.tar.xz
set -euo pipefail
bundle=$(realpath -m "${1:?usage: gpu-bundle.sh OUT.tar.xz}")
cd "$(dirname "$0")/.."
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/bin"

cargo build --release --features cuda,solvers --test conformance --bench peers --bin embergraph --message-format json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' |
    while read -r binary; do
        name=$(basename "$binary")
        strip -o "$stage/bin/${name%-*}" "$binary"
    done
cp -r tests/cases benches/peers "$stage"
# The binaries share most of their code, which a dictionary larger than one of them stores once.
tar -C "$stage" -c . | xz --threads=1 --x86 --lzma2=preset=4,dict=192MiB >"$bundle"
du -h "$bundle"
