//! The small enums that choose among the variants of an operation.

/// How two operands are combined on an edge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Binary {
    /// `lhs + rhs`
    Add,
    /// `lhs - rhs`
    Sub,
    /// `lhs * rhs`
    Mul,
    /// `lhs / rhs`
    Div,
    /// `lhs * rhs` summed over the last axis, which stays with length 1.
    Dot,
}

/// How a node's messages become one value. A node without messages gets 0 from each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Reduce {
    /// The sum.
    Sum,
    /// The sum divided by the number of messages.
    Mean,
    /// The largest. NaN propagates; on a tie the lowest edge id takes the whole gradient.
    Max,
    /// The smallest, with NaN and ties as for `Max`.
    Min,
    /// The mean of the squared distances from the mean: the variance of a population.
    Variance,
    /// The variance's square root. Where it is 0, so is its gradient.
    Deviation,
}

impl Reduce {
    /// Whether it needs the mean first, which no SpMM has.
    pub(crate) fn is_a_moment(self) -> bool {
        matches!(self, Self::Variance | Self::Deviation)
    }

    pub(crate) fn picks_a_winner(self) -> bool {
        matches!(self, Self::Max | Self::Min)
    }
}

/// What the rows of an operand belong to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    /// Source nodes, `u` in DGL.
    Src,
    /// Destination nodes, `v` in DGL.
    Dst,
    /// Edges in id order, `e` in DGL.
    Edge,
}

impl Target {
    pub(crate) fn endpoint(self) -> Option<Endpoint> {
        match self {
            Self::Src => Some(Endpoint::Src),
            Self::Dst => Some(Endpoint::Dst),
            Self::Edge => None,
        }
    }
}

/// One end of an edge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Endpoint {
    /// Where the edge starts.
    Src,
    /// Where the edge ends.
    Dst,
}

impl Endpoint {
    /// The other end.
    pub fn opposite(self) -> Self {
        match self {
            Self::Src => Self::Dst,
            Self::Dst => Self::Src,
        }
    }
}

impl From<Endpoint> for Target {
    fn from(end: Endpoint) -> Self {
        match end {
            Endpoint::Src => Self::Src,
            Endpoint::Dst => Self::Dst,
        }
    }
}

/// An activation that runs in the same pass as dropout.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Activation {
    /// `x`
    Identity,
    /// `max(x, 0)`
    Relu,
    /// `x` where it is positive, and `exp(x) - 1` elsewhere.
    Elu,
}
