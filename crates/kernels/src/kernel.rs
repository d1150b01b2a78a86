//! The kernels that a backend provides. None is differentiable by itself.
//!
//! A kernel sees each tensor as a matrix: the first axis, and all others flattened. Where an
//! operand is *narrow*, its width divides the full one and each column serves a run of columns.
//! No kernel is launched with an empty tensor.

use std::sync::Arc;

use burn::{
    backend::{Backend, TensorMetadata, tensor::FloatTensor},
    tensor::{DType, Shape},
};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{
    Activation, Binary, DropoutMask, Endpoint, Reduce, Topology,
    index::{Adjacency, Ids, Sums},
    program::Pass,
};

/// Which row of an operand an edge reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Lookup {
    Neighbor,
    Edge,
}

impl Lookup {
    #[inline(always)]
    pub fn ids(self, rows: &Adjacency) -> &Ids {
        match self {
            Self::Neighbor => rows.neighbors(),
            Self::Edge => rows.edge_ids(),
        }
    }
}

/// The row of an operand that each output row reads; `None` for the row at the same position.
pub(crate) type RowIds = Option<Arc<Ids>>;

#[derive(Debug, Clone)]
pub(crate) struct Spmm {
    pub rows: Arc<Adjacency>,
    pub values: Lookup,
    pub weights: Option<(Binary, Lookup)>,
    pub reduce: Reduce,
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
    /// `values, narrow weights?, row scales?` to `reduced`. Max and min take no weights, and also give `winners`, which only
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
    /// `lhs, rhs` to the narrow sums of their product.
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
    /// `grad, values, source scores, statistics`, and on a GPU `out`, to the gradients of the three inputs.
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
    /// `lhs, rhs` to their matrix product.
    Matmul { transpose_lhs: bool, transpose_rhs: bool },
    /// `x, bias` to `x` with the bias added to each row.
    AddBias,
    /// `x` to the sum of its rows.
    ColumnSum,
    /// `x` to `dropout(activation(x))`.
    Activate(Activation, DropoutMask),
    /// `grad, out?` to the gradient of `x`. The identity needs no `out`.
    ActivateGrad(Activation, DropoutMask),
    /// `logits` to each row's loss and its gradient, both times `scale`.
    CrossEntropy { classes: Arc<Ids>, scale: f64 },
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
