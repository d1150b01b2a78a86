//! From a kernel to the function that computes it.

use super::{
    attention, block_attention, blocks,
    dense::{self, What},
    gather::Gathered,
    host::Host,
    loss::Loss,
    matmul::{self, Source},
    outlet::{Buffer, Copied, Outlet},
    sddmm::{self, Combine, Gather, Operand},
    simd::Real,
    softmax::{self, PerEdge},
    sparse_product, spmm, walk, winners,
};
use crate::kernel::{Finish, Form, Kernel, Output, Product, Spmm};

fn all<T>(results: impl IntoIterator<Item: Into<Buffer<T>>>) -> Vec<Buffer<T>> {
    results.into_iter().map(Into::into).collect()
}

/// Those that reuse the buffer of their first input where they can.
fn in_place<T: Real>(kernel: &Kernel, mut inputs: Vec<Host<T>>) -> Buffer<T> {
    let first = inputs.remove(0);
    match (kernel, inputs.first()) {
        (Kernel::Overwrite(ids), Some(rows)) => dense::overwrite(first, ids, rows.matrix()),
        (Kernel::Finish(_), Some(bias)) => dense::changed(first, What::Bias(bias.matrix().data)),
        (Kernel::ActivateGrad(gate), Some(out)) => dense::changed(first, What::Gradient(*gate, out.table())),
        (Kernel::Activate(gate) | Kernel::ActivateGrad(gate), _) => dense::changed(first, What::Gate(*gate)),
        _ => unreachable!("the kernel has a second input"),
    }
}

/// Those that finish their rows.
fn finishing<T: Real>(kernel: &Kernel, finish: Finish, inputs: Vec<Host<T>>, output: &Output) -> Buffer<T> {
    let mut inputs = Vec::from_iter(inputs.into_iter().map(Some));
    let take = |at: usize| inputs[at].take()?.into_buffer().map_err(|shared| inputs[at] = Some(*shared)).ok();
    let addend = finish.addend.and_then(take);
    let finish = Finish { addend: finish.addend.filter(|_| addend.is_none()), ..finish };
    let finish = finish.map(|at| inputs[at].as_ref().expect("it is an input").table());
    let outlet = Outlet::finishing(output, finish, addend);
    let input = |at: usize| inputs[at].as_ref().expect("only the addend is taken");
    match kernel {
        Kernel::Spmm(spmm) => spmm::sum(spmm, input(0).table(), spmm.weights.map(|_| input(1).table()), outlet),
        &Kernel::Matmul(Product { form, heads, gate, .. }) => matmul::tall(
            Source { table: input(0).table(), gate },
            (input(1), form == Form::ByTransposed),
            heads,
            outlet,
        ),
        _ => outlet.filled(&Copied(input(0).table())),
    }
}

pub(super) fn run<T: Real>(kernel: &Kernel, inputs: Vec<Host<T>>, outputs: &[Output]) -> Vec<Buffer<T>> {
    let (table, matrix) = (|at: usize| inputs[at].table(), |at: usize| inputs[at].matrix());
    let (outlet, matrices) = (|at: usize| Outlet::of(&outputs[at]), || Vec::from_iter(inputs.iter().map(Host::matrix)));
    let loss = |classes, scale: f64| Loss { logits: table(0), classes, scale: T::of(scale) };
    match kernel {
        Kernel::Overwrite(_)
        | Kernel::Activate(_)
        | Kernel::ActivateGrad(_)
        | Kernel::Finish(Finish { scales: None, gate: None, addend: None, .. }) => vec![in_place(kernel, inputs)],
        Kernel::Spmm(spmm) if spmm.reduce.picks_a_winner() => all(winners::reduce(spmm, table(0), [0, 1].map(outlet))),
        &Kernel::Matmul(Product { form: Form::OfTransposed, heads, gate, .. }) => {
            all([matmul::transposed_lhs(Source { table: table(0), gate }, &inputs[1], heads)])
        }
        Kernel::Spmm(Spmm { finish, .. }) | Kernel::Matmul(Product { finish, .. }) | Kernel::Finish(finish) => {
            vec![finishing(kernel, *finish, inputs, &outputs[0])]
        }
        Kernel::Walk(topology, pass) => all(walk::run(topology, pass, &matrices())),
        Kernel::SpmmGrad(outgoing) => all(spmm::both_gradients(outgoing, [0, 1, 2].map(table), outlet(0))),
        Kernel::WinnerNodeGrad { incoming, outgoing } => {
            all([winners::node_grad(incoming, outgoing.num_rows(), table(0), matrix(1))])
        }
        Kernel::WinnerEdgeGrad { incoming } => all([winners::edge_grad(incoming, table(0), matrix(1))]),
        Kernel::Gather(ids) => vec![outlet(0).filled(&Gather(Gathered::new(table(0), ids)))],
        Kernel::Combine { op, lhs, rhs } => {
            vec![outlet(0).filled(&Combine(*op, Operand::new(lhs, table(0)), Operand::new(rhs, table(1))))]
        }
        Kernel::Dot { lhs, rhs } => {
            vec![sddmm::dot(
                Operand::new(lhs, table(0)),
                inputs.get(1).map(|other| Operand::new(rhs, other.table())),
                outlet(0),
            )]
        }
        Kernel::EdgeDot(rows) => all([sddmm::edge_dot(rows, outputs[0].width(), table(0), table(1))]),
        Kernel::Softmax { rows, ends } => vec![softmax::forward(rows, ends, table(0), outlet(0))],
        Kernel::SoftmaxGrad { ends } => {
            vec![outlet(0).filled(&PerEdge {
                edges: table(0),
                grad: Some(table(1)),
                nodes: Gathered::new(table(2), ends),
            })]
        }
        Kernel::Attention(attention) => {
            all(attention::forward(attention, table(0), [1, 2].map(matrix), [0, 1].map(outlet)))
        }
        Kernel::AttentionGrad { attention, outgoing } => {
            all(attention::backward((attention, outgoing), [0, 1].map(table), [2, 3].map(matrix), [0, 1].map(outlet)))
        }
        Kernel::SparseProduct(patterns) => all([sparse_product::values(patterns, matrix(0).data, matrix(1).data)]),
        Kernel::RowDots(dots) => all([sparse_product::row_dots(dots, matrix(0).data, matrix(1).data)]),
        Kernel::BlockProducts(products) => all([blocks::products(products, matrix(0), matrix(1))]),
        Kernel::BlockAttention(attention) => all(block_attention::forward(attention, &matrices())),
        Kernel::BlockAttentionGrad(attention, by) => all(block_attention::backward(attention, *by, &matrices())),
        Kernel::ColumnSum => all([dense::column_sum(table(0))]),
        Kernel::CrossEntropy { classes, scale } => all(loss(classes, *scale).forward()),
        Kernel::CrossEntropyGrad { classes, scale } => {
            vec![loss(classes, *scale).backward(matrix(1), table(2).get(0), outlet(0))]
        }
        Kernel::Adam(step) => all(dense::adam(*step, [0, 1, 2, 3].map(|at| matrix(at).data))),
    }
}
