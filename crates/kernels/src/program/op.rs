//! The primitive ops.

use crate::{DropoutMask, Reduce, Target};

/// A node of a [`Program`](super::Program), by its position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub(crate) usize);

/// What the rows of a tensor belong to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    /// The sources.
    Src,
    /// The destinations.
    Dst,
    /// The edges.
    Edge,
    /// The whole tensor is one row, which all edges share.
    Shared,
}

impl From<Target> for Place {
    fn from(target: Target) -> Self {
        [Self::Src, Self::Dst, Self::Edge][target as usize]
    }
}

/// A function of single elements, whose operands are `a`, `b`, `c` and `d`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "most have their usual names")]
pub enum Function {
    Neg,
    Abs,
    Sign,
    Exp,
    Log,
    Sqrt,
    Sin,
    Cos,
    Tanh,
    Sigmoid,
    Softplus,
    Erf,
    Add,
    Sub,
    Mul,
    Div,
    /// 0 where `b <= 0`, and else `a`.
    Gate,
    /// `a * c` where `b <= 0`, and else `a`. `c` is a constant.
    Leaky,
    /// `c` where `a <= b`, and else `d`.
    IfAtMost,
    /// `exp(a)` for `a <= 0`.
    Decay,
    /// `a * (1 - b * b)`
    TanhSlope,
    /// `a * b * (1 - b)`
    SigmoidSlope,
}

/// The sides of the matrices in a stack of `types`. A row is multiplied in runs of `inner` elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Product {
    pub types: usize,
    pub inner: usize,
    pub columns: usize,
}

/// The operands are `x`, then `y`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each variant's comment says what its fields are")]
pub enum Op {
    /// A row of the input with that number.
    Load(Place, usize),
    /// The bits of an f64, in every column.
    Constant(u64),
    /// The destination's number of edges, in every column.
    Degree,
    /// A destination's row, at each of its edges.
    Spread,
    /// Over a destination's edges. A backend meets only sum, max and min.
    Reduce(Reduce),
    /// For each column a mark of the edge with the max or min, and then that extreme itself.
    Winners(Reduce),
    /// `x` where the edge is among the winners `y`, and else 0.
    Won,
    /// Over a destination's edges. No backend meets it.
    Softmax,
    /// `x` as a constant. No backend meets it.
    Detach,
    Map(Function),
    /// From `[.., inner]` to `[.., count, inner]`.
    Repeat {
        count: usize,
        inner: usize,
    },
    /// From `[.., count, inner]` to `[.., inner]`.
    Sum {
        count: usize,
        inner: usize,
    },
    /// Each run of `count` elements of `x` times one of `y`.
    Scale {
        count: usize,
    },
    /// The sum of each run of `count` products of `x` and `y`.
    Dot {
        count: usize,
    },
    /// From each run of `of` elements, `length` from `start` on.
    Slice {
        of: usize,
        start: usize,
        length: usize,
    },
    /// Runs of `left` elements of `x` and of `right` elements of `y`, in turn.
    Concat {
        left: usize,
        right: usize,
    },
    /// `x` times the input `weight`, or its matrix number `y`. If `transposed`, it is stored as `[columns, inner]`.
    Matmul {
        weight: usize,
        product: Product,
        transposed: bool,
    },
    /// `x` times `y` where the mask keeps the element of `[edges, width]`, and else 0.
    Dropout {
        keys: [u32; 2],
        threshold: u32,
    },
    /// Adds `x` to its row of the output with that number.
    Store(Place, usize),
    /// Adds `xᵀ y` to the output with that number, or to the matrix in it that a third operand names.
    StoreProduct(Product, usize),
}

impl Op {
    /// Whether it goes from a destination's edges to the destination.
    pub fn folds(self) -> bool {
        matches!(self, Self::Reduce(_) | Self::Winners(_))
    }

    /// Whether it adds the rows of all edges or destinations into one sum.
    pub(crate) fn is_total(self) -> bool {
        matches!(self, Self::Store(Place::Shared, _) | Self::StoreProduct(..))
    }

    /// Whether it only names memory that is there already.
    pub(crate) fn is_view(self) -> bool {
        matches!(self, Self::Load(..) | Self::Constant(_) | Self::Spread)
    }

    /// The number of the input that it reads.
    pub fn input(mut self) -> Option<usize> {
        self.input_mut().copied()
    }

    pub(crate) fn input_mut(&mut self) -> Option<&mut usize> {
        match self {
            Self::Load(_, input) | Self::Matmul { weight: input, .. } => Some(input),
            _ => None,
        }
    }

    #[cfg(feature = "gpu")]
    pub(crate) fn output(self) -> Option<usize> {
        match self {
            Self::Store(_, output) | Self::StoreProduct(_, output) => Some(output),
            _ => None,
        }
    }

    /// The mask of a dropout whose kept elements are multiplied by `scale`.
    pub fn mask(self, scale: f64) -> Option<DropoutMask> {
        let Self::Dropout { keys, threshold } = self else { return None };
        Some(DropoutMask { keys, threshold, scale })
    }
}

/// What a value depends on, apart from what all edges share.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Reads {
    pub src: bool,
    pub dst: bool,
    pub edge: bool,
}

impl Reads {
    /// The source alone.
    pub const SRC: Self = Self { src: true, dst: false, edge: false };
    pub(super) const DST: Self = Self { src: false, dst: true, edge: false };
    pub(super) const EDGE: Self = Self { src: false, dst: false, edge: true };

    pub(super) fn and(self, other: Self) -> Self {
        Self { src: self.src | other.src, dst: self.dst | other.dst, edge: self.edge | other.edge }
    }
}

/// An op with its operands.
#[derive(Debug, Clone)]
pub struct Node {
    /// What it computes.
    pub op: Op,
    /// They come earlier in the program.
    pub operands: Vec<Term>,
    /// The elements in its row. A store has none.
    pub width: usize,
    /// Whether it has a row for each edge, or else for each destination with edges.
    pub per_edge: bool,
    /// What it depends on.
    pub reads: Reads,
}
