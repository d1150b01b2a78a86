#!/usr/bin/env bash
# On a CUDA machine without Rust: runs the conformance cases, trains on a generated graph, and times
# Embergraph beside PyTorch Geometric.
#   gpu.sh BUNDLE [DATA]    BUNDLE comes from gpu-bundle.sh; DATA holds planetoid/cora
# Needs the CUDA toolkit, and a python3 with torch, torch_geometric and scipy.
set -euo pipefail
bundle=${1:?usage: gpu.sh BUNDLE [DATA]}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar -C "$work" -xf "$bundle"
nvidia-smi --query-gpu=name,driver_version --format=csv,noheader

export work
python3 "$work/peers/make_graphs.py" "$work/graphs" &
# Most of this time goes to compiling kernels, which a process does one at a time.
printf '%s\n' "$work"/cases/*.jsonl.gz |
    xargs -P 0 -I FAMILY sh -c 'own=$(mktemp -d -p "$work") && cp "$0" "$own" && EMBERGRAPH_CASES=$own "$work/bin/conformance"' FAMILY
wait $!
for model in gcn gat; do
    "$work/bin/embergraph" train --device cuda --data "$work/graphs/arxiv_size" --model $model --epochs 100
done

graphs=$([ $# -ge 2 ] && echo '' || echo '(arxiv|reddit)')
arguments=(--graphs "$work/graphs" --data "${2:-$work}" --device cuda --only "^(spmm|sddmm|edge_softmax|attention|epoch_g..)(_sum|_weighted|_max|_dot)?(_grad)?/$graphs")
python3 -W ignore "$work/peers/peer_bench.py" "${arguments[@]}" | tee "$work/times.jsonl"
"$work/bin/peers" "${arguments[@]}" | tee -a "$work/times.jsonl"
python3 "$work/peers/compare.py" "$work/peers/gpu_targets.json" <"$work/times.jsonl"
