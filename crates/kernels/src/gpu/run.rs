//! From a kernel to its launches.

use burn_cubecl::{CubeBackend, tensor::CubeTensor};

use super::{
    attention, block_attention, blocks,
    buffer::{Buffer, Gpu},
    dense, loss, matmul, sddmm,
    sddmm::Rows,
    softmax, sparse_product, spmm,
    spmm::Sum,
    walk, winners,
};
use crate::{
    Binary, Endpoint,
    kernel::{Finish, Kernel, Kernels, Lookup, Output, RowIds},
};

impl Kernels for CubeBackend {
    fn launch(kernel: Kernel, inputs: Vec<CubeTensor>, outputs: &[Output]) -> Vec<CubeTensor> {
        let gpu = Gpu::of(&inputs[0]);
        let inputs: Vec<Buffer> = inputs.into_iter().map(Buffer::from).collect();
        let buffers: Vec<Buffer> =
            outputs.iter().map(|output| gpu.empty(output.rows(), output.width(), output.dtype)).collect();
        run(&gpu, &kernel, &inputs, &buffers);
        buffers.into_iter().zip(outputs).map(|(buffer, output)| gpu.tensor(buffer, output.shape.clone())).collect()
    }
}

fn run(gpu: &Gpu, kernel: &Kernel, inputs: &[Buffer], outputs: &[Buffer]) {
    let (x, out) = (&inputs[0], &outputs[0]);
    let rows_of = |ids: &RowIds| ids.as_ref().map_or(Rows::Same, |ids| Rows::listed(gpu, ids));
    match kernel {
        Kernel::Walk(topology, pass) => walk::run(gpu, topology, pass, inputs, outputs),
        Kernel::Spmm(spmm) => {
            let (weights, Finish { scales, bias, .. }) =
                (spmm.weights.zip(inputs.get(1)), spmm.finish.map(|at| &inputs[at]));
            let sum = Sum { weights, scales, bias, reduce: spmm.reduce, ..Sum::of(spmm.values, x) };
            match outputs.get(1) {
                Some(winners) => winners::reduce(gpu, &gpu.index(&spmm.rows), sum, out, winners),
                None => spmm::sum(gpu, &gpu.index(&spmm.rows), sum, out),
            }
        }
        Kernel::SpmmGrad(rows) => {
            let weights = Some(((Binary::Mul, Lookup::Edge), &inputs[1]));
            spmm::sum(gpu, &gpu.index(rows), Sum { weights, ..Sum::of(Lookup::Neighbor, x) }, out);
            let [neighbors, own, edges] = Rows::of_edges(gpu, rows);
            sddmm::dot(gpu, (own, &inputs[2]), Some((neighbors, x)), None, (edges, &outputs[1]))
        }
        Kernel::WinnerNodeGrad { outgoing, .. } => {
            spmm::sum(gpu, &gpu.index(outgoing), Sum { winners: inputs.get(1), ..Sum::of(Lookup::Neighbor, x) }, out)
        }
        Kernel::WinnerEdgeGrad { incoming } => {
            let [_, own, edges] = Rows::of_edges(gpu, incoming);
            sddmm::dot(gpu, (own, x), None, inputs.get(1), (edges, out))
        }
        Kernel::Gather(ids) => sddmm::combine(gpu, out.rows, (Rows::listed(gpu, ids), x), None, (Rows::Same, out)),
        Kernel::Overwrite(ids) => {
            sddmm::combine(gpu, out.rows, (Rows::Same, x), None, (Rows::Same, out));
            sddmm::combine(gpu, ids.len(), (Rows::Same, &inputs[1]), None, (Rows::listed(gpu, ids), out))
        }
        Kernel::Combine { op, lhs, rhs } => {
            sddmm::combine(gpu, out.rows, (rows_of(lhs), x), Some((*op, rows_of(rhs), &inputs[1])), (Rows::Same, out))
        }
        Kernel::Dot { lhs, rhs } => sddmm::dot(
            gpu,
            (rows_of(lhs), x),
            inputs.get(1).map(|other| (rows_of(rhs), other)),
            None,
            (Rows::Same, out),
        ),
        Kernel::EdgeDot(rows) => {
            let [neighbors, own, edges] = Rows::of_edges(gpu, rows);
            sddmm::dot(gpu, (own, &inputs[1]), Some((neighbors, x)), None, (edges, out))
        }
        Kernel::Softmax { rows, ends } => softmax::forward(gpu, &gpu.index(rows), &gpu.ids(ends), x, out),
        Kernel::SoftmaxGrad { ends } => softmax::per_edge(gpu, &gpu.ids(ends), x, Some(&inputs[1]), &inputs[2], out),
        Kernel::Attention(attention) => attention::forward(gpu, attention, inputs, outputs),
        Kernel::AttentionGrad { attention, outgoing } => attention::backward(gpu, attention, outgoing, inputs, outputs),
        Kernel::SparseProduct([lhs, rhs, product]) => {
            let rows = [lhs.adjacency(Endpoint::Dst), rhs.adjacency(Endpoint::Src), product.adjacency(Endpoint::Dst)];
            sparse_product::row_dots(gpu, rows, x, &inputs[1], out)
        }
        Kernel::RowDots(dots) => {
            sparse_product::row_dots(gpu, [&dots.lhs, &dots.rhs, &dots.wanted], x, &inputs[1], out)
        }
        Kernel::BlockProducts(products) => blocks::products(gpu, products, x, &inputs[1], out),
        Kernel::BlockAttention(attention) => block_attention::forward(gpu, attention, inputs, outputs),
        Kernel::BlockAttentionGrad(attention, by) => block_attention::backward(gpu, attention, *by, inputs, outputs),
        Kernel::Matmul(product) => matmul::product(gpu, product, x, &inputs[1], out),
        Kernel::Finish(finish) => dense::finish(gpu, x, finish.map(|at| &inputs[at]), out),
        Kernel::ColumnSum => dense::column_sum(gpu, x, out),
        Kernel::Activate(gate) => dense::activate(gpu, x, None, gate, out),
        Kernel::ActivateGrad(gate) => dense::activate(gpu, x, inputs.get(1), gate, out),
        Kernel::CrossEntropy { classes, scale } => loss::forward(gpu, x, &gpu.ids(classes), *scale, outputs),
        Kernel::CrossEntropyGrad { classes, scale } => loss::backward(gpu, inputs, &gpu.ids(classes), *scale, out),
        Kernel::Adam(step) => dense::adam(gpu, step, inputs, outputs),
    }
}
