#!/usr/bin/env bash
# On a CUDA machine without Rust: runs every conformance family, trains in each precision, and times the benchmark
# beside PyTorch Geometric. It ends within ten minutes, and fails if a part has failed or was cut short.
#   gpu.sh BUNDLE [DATA]    BUNDLE comes from gpu-bundle.sh; DATA holds planetoid/cora
# Needs the CUDA toolkit, and a python3 with torch, torch_geometric and scipy.
set -euo pipefail
bundle=${1:?usage: gpu.sh BUNDLE [DATA]}
device=${DEVICE:-cuda}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar -C "$work" -xf "$bundle"
[ "$device" != cuda ] || nvidia-smi --query-gpu=name,driver_version --format=csv,noheader

# until_second LIMIT NAME COMMAND...: a failure is noted, and the other parts go on.
until_second() {
    local left=$(($1 - SECONDS)) name=$2
    timeout --kill-after 5 $((left > 0 ? left : 1)) "${@:3}" || echo "$name: status $?" >>"$work/failed"
    echo "== [${SECONDS}s] $name" >&2
}

train() {
    until_second 270 "train $*" "$work/bin/embergraph" train --device "$device" --data "$work/graphs/arxiv_size" --epochs 50 "$@"
}

# Most of this time goes to compiling kernels, which a process does one at a time.
for cases in "$work"/cases/*.jsonl.gz; do
    own=$(mktemp -d -p "$work")
    cp "$cases" "$own"
    EMBERGRAPH_CASES=$own until_second 270 "$(basename "$cases" .jsonl.gz)" "$work/bin/conformance" &
done
until_second 120 graphs python3 "$work/peers/make_graphs.py" "$work/graphs"
train --model gat &
for precision in f32 tf32 bf16; do
    train --model sage --precision $precision &
done
wait

# Every workload that has a peer here.
names=$(sed -n 's/^ *"\(.*\)":.*/\1/p' "$work"/peers/{gpu,layer}_targets.json | { [ $# -ge 2 ] && cat || grep -v /cora/; } | paste -sd '|')
arguments=(--graphs "$work/graphs" --data "${2:-$work}" --device "$device" --only "^($names)$")
until_second $((SECONDS + (580 - SECONDS) / 3)) "PyTorch Geometric" python3 -W ignore "$work/peers/peer_bench.py" "${arguments[@]}" | tee "$work/times.jsonl"
until_second 580 Embergraph "$work/bin/peers" "${arguments[@]}" | tee -a "$work/times.jsonl"
for targets in gpu layer; do
    until_second 590 "$targets table" python3 "$work/peers/compare.py" "$work/peers/${targets}_targets.json" <"$work/times.jsonl"
done
! cat "$work/failed" 2>/dev/null
