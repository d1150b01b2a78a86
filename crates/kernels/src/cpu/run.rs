//! From a kernel to the function that computes it.

use super::{
    attention, block_attention, blocks, dense, host::Host, matmul, matrix::Matrix, sddmm, simd::Real, softmax,
    sparse_product, spmm, walk, winners,
};
use crate::kernel::{Kernel, Output};

pub(super) fn run<T: Real>(kernel: &Kernel, mut inputs: Vec<Host<T>>, outputs: &[Output]) -> Vec<Vec<T>> {
    // These reuse the buffer of their first input where they can.
    if let Kernel::Overwrite(_) | Kernel::AddBias | Kernel::Activate(..) | Kernel::ActivateGrad(..) = kernel {
        let first = inputs.remove(0);
        let second = inputs.first().map(Host::matrix);
        return vec![match (kernel, second) {
            (Kernel::Overwrite(ids), Some(rows)) => dense::overwrite(first, ids, rows),
            (Kernel::AddBias, Some(bias)) => dense::add_bias(first, bias.data),
            (Kernel::Activate(activation, mask), _) => dense::activate(first, *activation, *mask),
            (Kernel::ActivateGrad(activation, mask), out) => dense::activate_grad(first, out, *activation, *mask),
            _ => unreachable!("the kernel has a second input"),
        }];
    }
    let inputs: Vec<Matrix<T>> = inputs.iter().map(Host::matrix).collect();
    let (x, optional) = (inputs[0], |index: usize| inputs.get(index).copied());
    let out = &outputs[0];
    match kernel {
        Kernel::Walk(topology, pass) => walk::run(topology, pass, &inputs),
        Kernel::Spmm(spmm) if spmm.reduce.picks_a_winner() => winners::reduce(spmm, x).into(),
        Kernel::Spmm(spmm) => vec![spmm::sum(spmm, x, optional(1), optional(2))],
        Kernel::SpmmGrad(outgoing) => spmm::both_gradients(outgoing, &inputs).into(),
        Kernel::WinnerNodeGrad { incoming, outgoing } => {
            vec![winners::node_grad(incoming, outgoing.num_rows(), x, inputs[1])]
        }
        Kernel::WinnerEdgeGrad { incoming } => vec![winners::edge_grad(incoming, x, inputs[1])],
        Kernel::Gather(ids) => vec![sddmm::gather(x, ids)],
        Kernel::Combine { op, lhs, rhs } => vec![sddmm::combine(*op, out.rows(), (lhs, x), (rhs, inputs[1]))],
        Kernel::Dot { lhs, rhs } => vec![sddmm::dot(out.rows(), out.width(), (lhs, x), (rhs, inputs[1]))],
        Kernel::EdgeDot(rows) => vec![sddmm::edge_dot(rows, out.width(), x, inputs[1])],
        Kernel::Softmax { rows, ends } => vec![softmax::forward(rows, ends, x)],
        Kernel::SoftmaxGrad { ends } => vec![softmax::backward(ends, x, inputs[1], inputs[2])],
        Kernel::Attention(attention) => attention::forward(attention, x, inputs[1], inputs[2]).into(),
        Kernel::AttentionGrad { attention, outgoing } => attention::backward(attention, outgoing, &inputs).into(),
        Kernel::SparseProduct(patterns) => vec![sparse_product::values(patterns, x.data, inputs[1].data)],
        Kernel::RowDots(dots) => vec![sparse_product::row_dots(dots, x.data, inputs[1].data)],
        Kernel::BlockProducts(products) => vec![blocks::products(products, x, inputs[1])],
        Kernel::BlockAttention(attention) => block_attention::forward(attention, &inputs).into(),
        Kernel::BlockAttentionGrad(attention, by) => block_attention::backward(attention, *by, &inputs),
        Kernel::Matmul { transpose_lhs: true, .. } => vec![matmul::transposed_lhs(x, inputs[1])],
        Kernel::Matmul { transpose_rhs, .. } => vec![matmul::tall(x, inputs[1], *transpose_rhs)],
        Kernel::ColumnSum => vec![dense::column_sum(x)],
        Kernel::CrossEntropy { classes, scale } => dense::cross_entropy(x, classes, *scale).into(),
        Kernel::Overwrite(_) | Kernel::AddBias | Kernel::Activate(..) | Kernel::ActivateGrad(..) => {
            unreachable!("run above")
        }
    }
}
