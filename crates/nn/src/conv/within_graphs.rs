//! Attention among all nodes of each graph of a batch, as block-sparse attention.

use burn::tensor::{Bool, TensorData};
use embergraph_kernels::{Endpoint, RawIndex, Topology, checked_count};
use embergraph_sparse::{AttentionOptions, CompressedTensor, Layout};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{kit::*, sampled::first_rows};

/// About the size of a molecule, so that few cells of a block are between two graphs.
const SIDE: usize = 16;

/// True where two nodes are in one graph. The last blocks are padded.
fn mask(batch: &Topology, device: &Device) -> Result<CompressedTensor> {
    let graph_of = batch.dst();
    let columns_of = |graphs: &[u32]| {
        let nodes = graphs.iter().map(|&graph| batch.edges_at(Endpoint::Dst, graph as usize));
        let (first, last) = nodes.fold((u32::MAX, 0), |all, own| (all.0.min(own[0]), all.1.max(own[own.len() - 1])));
        first as usize / SIDE..last as usize / SIDE + 1
    };
    let blocks: usize = graph_of.chunks(SIDE).map(|graphs| columns_of(graphs).len()).sum();
    let mut seen = Vec::with_capacity(checked_count("pairs of nodes that attend to each other", blocks * SIDE * SIDE)?);
    let (mut offsets, mut columns) = (vec![0], Vec::new());
    for graphs in graph_of.chunks(SIDE) {
        for column in columns_of(graphs) {
            let cell = |at: usize| {
                graphs.get(at / SIDE).is_some_and(|own| graph_of.get(column * SIDE + at % SIDE) == Some(own))
            };
            seen.extend((0..SIDE * SIDE).map(cell));
            columns.push(column);
        }
        offsets.push(columns.len());
    }
    let seen: Tensor<3, Bool> = DynTensor::from_data(TensorData::new(seen, [blocks, SIDE, SIDE]), device)?.typed()?;
    let shape = [graph_of.len().next_multiple_of(SIDE); 2];
    CompressedTensor::from_parts(Layout::Bsr([SIDE; 2]), Some(&shape), offsets, columns, seen)
}

/// `batch` has an edge from each node to its graph. The operands are the queries, the keys and the values, each with
/// its heads side by side.
pub(super) fn attention_within(batch: &Topology, operands: [Tensor<2>; 3], heads: usize) -> Result<Tensor<2>> {
    let ([nodes, width], device) = (operands[0].dims(), operands[0].device());
    if heads == 0 || !width.is_multiple_of(heads) {
        return Err(Error::setting("the number of heads", heads, "a divisor of the width"));
    }
    if nodes * width == 0 {
        return Ok(operands[2].clone());
    }
    let padded = nodes.next_multiple_of(SIDE);
    let [queries, keys, values] = operands.map(DynTensor::from).map(|rows| {
        let padding = rows.full_like(&[padded - nodes, width], 0.0);
        DynTensor::cat(vec![rows, padding]).reshape(&[padded, heads, width / heads]).permute(&[1, 0, 2])
    });
    let out = mask(batch, &device)?.attention(queries, keys, values, AttentionOptions::default())?;
    first_rows(out.permute(&[1, 0, 2]).reshape(&[padded, width]).typed()?, nodes)
}
