//! The kernels that a backend provides. None is differentiable by itself.
//!
//! A kernel sees each tensor as a matrix: the first axis, and all others flattened. Where an
//! operand is *narrow*, its width divides the full one and each column serves a run of columns.
//! No kernel is launched with an empty tensor. The operands of a [`Finish`] follow the other inputs.

use std::sync::Arc;

use burn::{
    backend::{Backend, TensorMetadata, tensor::FloatTensor},
    tensor::{DType, Shape},
};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{
    Binary, DropoutMask, Endpoint, Gate, Reduce, Topology,
    index::{Adjacency, Ids, Sums},
    program::Pass,
};

/// Which row of an operand an edge reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Lookup {
    Neighbor,
    Edge,
}

/// The row of an operand that each output row reads; `None` for the row at the same position.
pub(crate) type RowIds = Option<Arc<Ids>>;

/// What happens to the rows of a result before they are stored, in this order. In a kernel, an operand is the position
/// of an input.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Finish<X = usize> {
    /// A factor for each row, in the dtype of sums.
    pub scales: Option<X>,
    /// The result is the gradient after this gate, which was given these rows, and becomes the gradient before it.
    pub gate: Option<(Gate, X)>,
    /// Rows to add. Their buffer becomes that of the result if nothing else holds it.
    pub addend: Option<X>,
    pub bias: Option<X>,
}

impl<X> Finish<X> {
    pub const NONE: Self = Self { scales: None, gate: None, addend: None, bias: None };

    pub fn is_none(&self) -> bool {
        matches!(self, Self { scales: None, gate: None, addend: None, bias: None })
    }

    pub fn map<Y>(self, mut change: impl FnMut(X) -> Y) -> Finish<Y> {
        Finish {
            scales: self.scales.map(&mut change),
            gate: self.gate.map(|(gate, before)| (gate, change(before))),
            addend: self.addend.map(&mut change),
            bias: self.bias.map(change),
        }
    }
}

/// A matrix product. With several heads, each has its own columns of the tall matrices and its own rows of the small one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Product {
    pub form: Form,
    pub heads: usize,
    /// What the left factor passes first.
    pub gate: Option<Gate>,
    /// Whether a GPU may round f32 factors to TF32.
    #[cfg_attr(not(feature = "gpu"), allow(dead_code))]
    pub allows_tf32: bool,
    pub finish: Finish,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// A tall matrix times a small one.
    Plain,
    /// The same with the small one transposed.
    ByTransposed,
    /// A tall matrix, transposed, times another.
    OfTransposed,
}

/// The numbers of one step of Adam, with the corrections for its time.
#[derive(Debug, Clone, Copy)]
pub struct AdamStep {
    /// The share of each of the two moments that is kept.
    pub betas: [f64; 2],
    /// What the first moment over the root of the second is multiplied by.
    pub rate: f64,
    /// What is added to that root.
    pub epsilon: f64,
    /// The L2 penalty.
    pub decay: f64,
}

#[derive(Debug, Clone)]
pub(crate) struct Spmm {
    pub rows: Arc<Adjacency>,
    pub values: Lookup,
    pub weights: Option<(Binary, Lookup)>,
    pub reduce: Reduce,
    /// It has no gate and no addend.
    pub finish: Finish,
}

impl Spmm {
    pub fn sum(rows: Arc<Adjacency>, values: Lookup) -> Self {
        Self { rows, values, weights: None, reduce: Reduce::Sum, finish: Finish::NONE }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Attention {
    pub incoming: Arc<Adjacency>,
    pub negative_slope: f64,
    pub mask: DropoutMask,
}

/// For each edge of `wanted`, the dot product of its row in `lhs` and its neighbour's row in `rhs`.
/// Rows are sorted without repeats, and that of `lhs` has every column that the one of `rhs` has.
#[derive(Debug, Clone)]
pub(crate) struct RowDots {
    pub lhs: Arc<Adjacency>,
    pub rhs: Arc<Adjacency>,
    pub wanted: Arc<Adjacency>,
    pub columns: usize,
}

/// For each piece of `sums`, the sum of the products of the blocks that its terms name.
#[derive(Debug, Clone)]
pub(crate) struct BlockProducts {
    pub sums: Arc<Sums>,
    /// Where the ids of the left and of the right blocks start in the words of `sums`.
    pub ids_at: [usize; 2],
    pub transposed: [bool; 2],
    /// The rows, the inner axis and the columns of a product.
    pub sides: [usize; 3],
}

/// Scaled dot-product attention over the blocks that `rows` lists. The batches take turns at the blocks of the bias.
#[derive(Debug, Clone)]
pub(crate) struct BlockAttention {
    pub rows: Arc<Adjacency>,
    /// The queries and the keys in a block.
    pub sides: [usize; 2],
    /// It sees the blocks transposed, one after the other.
    pub mask: DropoutMask,
}

/// Each variant's comment gives its inputs and outputs. `?` marks an optional last input.
///
/// A gain is over the same work as a walk: on a CPU, with all gradients, for rows of 64 on the benchmark's `arxiv_size`.
#[derive(Debug, Clone)]
pub(crate) enum Kernel {
    /// Any number of inputs to what the pass stores.
    Walk(Topology, Arc<Pass>),
    /// `values, narrow weights?` to `reduced`. Max and min take no weights, and also give `winners`, which only
    /// the backend that wrote them can read. From the sources' rows it gains 1.6 times or more.
    Spmm(Spmm),
    /// `grad, narrow weights, values` to the gradients of the values and of the weights of a sum of
    /// their products. It walks the edges from their sources, and with `Spmm` gains 2 times or more.
    SpmmGrad(Arc<Adjacency>),
    /// `grad, winners` to the gradient of the neighbours' values. It reads no edge that lost, and gains 1.6 times.
    WinnerNodeGrad { incoming: Arc<Adjacency>, outgoing: Arc<Adjacency> },
    /// `grad, winners` to `grad` at each edge where it won. It is no faster, but a walk would keep the edges' rows.
    WinnerEdgeGrad { incoming: Arc<Adjacency> },
    /// `table` to its chosen rows.
    Gather(Arc<Ids>),
    /// `table, rows` to the table with the chosen rows, which are distinct, replaced.
    Overwrite(Arc<Ids>),
    /// `lhs, narrow rhs` to `lhs op rhs`, also on rows that are no edges. It gains only on narrow rows: 1.4 times at 4.
    Combine { op: Binary, lhs: RowIds, rhs: RowIds },
    /// `lhs, rhs?` to the narrow sums of their product.
    Dot { lhs: RowIds, rhs: RowIds },
    /// `Dot` of each edge's neighbour in `lhs` and row in `rhs`, visited row by row for locality. It gains 1.5 times.
    EdgeDot(Arc<Adjacency>),
    /// `scores` to their softmax over each row's edges. `ends` has each edge's row. It gains 1.7 times for 8 heads.
    Softmax { rows: Arc<Adjacency>, ends: Arc<Ids> },
    /// `weights, grad, each row's sum of their product` to the gradient of the scores.
    SoftmaxGrad { ends: Arc<Ids> },
    /// `values, source scores, destination scores` to `out, statistics`. The statistics are four
    /// numbers for each destination and head, laid out as the backend likes. It gains 1.7 times for 4 heads of 32.
    Attention(Attention),
    /// `grad, values, source scores, statistics`, and on a GPU `out` in full precision, to the gradients of the three inputs.
    AttentionGrad { attention: Attention, outgoing: Arc<Adjacency> },
    /// The values of the first two patterns to those of their product, which is the third. All three
    /// are in row-major order without repeats.
    SparseProduct([Topology; 3]),
    /// `lhs values, rhs values` to the dot products of their rows.
    RowDots(RowDots),
    /// `left blocks, right blocks` to a block for each piece.
    BlockProducts(BlockProducts),
    /// `queries, keys, values, bias` to `out`, and each query's highest score and the inverse of its sum.
    BlockAttention(BlockAttention),
    /// The same inputs, `grad`, and those statistics with `grad · out` as a third, to the gradient of the queries or, by
    /// source, those of the keys and values.
    BlockAttentionGrad(BlockAttention, Endpoint),
    /// `lhs, rhs` to their product. A GPU takes neither a gate nor a finish.
    Matmul(Product),
    /// `x` to its finished rows. It has no gate.
    Finish(Finish),
    /// `x` to the sum of its rows.
    ColumnSum,
    /// `x` to what passes the gate.
    Activate(Gate),
    /// `grad, out?` to the gradient of `x`. The identity needs no `out`.
    ActivateGrad(Gate),
    /// `logits` to each row's loss times `scale`, and its highest logit and the sum that its softmax divides by.
    CrossEntropy { classes: Arc<Ids>, scale: f64 },
    /// `logits, those two numbers, the gradient of the losses' sum` to the gradient of the logits.
    CrossEntropyGrad { classes: Arc<Ids>, scale: f64 },
    /// `parameter, gradient, first moment, second moment` to the three that change, all of one column.
    Adam(AdamStep),
}

impl Kernel {
    /// The adjacency that the kernel walks.
    pub fn adjacency(&self) -> Option<&Adjacency> {
        match self {
            Self::Spmm(Spmm { rows, .. })
            | Self::WinnerNodeGrad { incoming: rows, .. }
            | Self::WinnerEdgeGrad { incoming: rows }
            | Self::SpmmGrad(rows)
            | Self::EdgeDot(rows)
            | Self::Softmax { rows, .. }
            | Self::Attention(Attention { incoming: rows, .. })
            | Self::BlockAttention(BlockAttention { rows, .. })
            | Self::BlockAttentionGrad(BlockAttention { rows, .. }, _)
            | Self::AttentionGrad { outgoing: rows, .. } => Some(rows),
            Self::Walk(topology, _) => Some(topology.adjacency(Endpoint::Dst)),
            _ => None,
        }
    }
}

/// What a kernel is to write.
#[derive(Debug, Clone)]
pub(crate) struct Output {
    pub shape: Shape,
    pub dtype: DType,
}

impl Output {
    pub fn new(shape: &[usize], dtype: DType) -> Self {
        Self { shape: shape.to_vec().into(), dtype }
    }

    pub fn like(tensor: &DynTensor) -> Self {
        Self { shape: tensor.primitive().shape(), dtype: tensor.dtype() }
    }

    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    pub fn width(&self) -> usize {
        self.shape[1..].iter().product()
    }
}

/// A backend that runs the kernels.
pub(crate) trait Kernels: Backend {
    fn launch(kernel: Kernel, inputs: Vec<FloatTensor<Self>>, outputs: &[Output]) -> Vec<FloatTensor<Self>>;
}
