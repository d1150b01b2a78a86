use burn::tensor::DType;

pub(crate) type Result<T> = std::result::Result<T, KernelError>;

/// Why an operation on tensors or ids was refused.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum KernelError {
    #[error("{what} {id} at position {position} is out of range: there are {count}")]
    #[non_exhaustive]
    IdOutOfRange { what: &'static str, id: i128, position: usize, count: usize },

    #[error("{what} {id} is given more than once")]
    #[non_exhaustive]
    DuplicateId { what: &'static str, id: usize },

    #[error("{what} decreases from {previous} to {value} at position {position}")]
    #[non_exhaustive]
    Unsorted { what: &'static str, position: usize, previous: usize, value: usize },

    #[error("{what} is {value} at position {position}, but must be {expected}")]
    #[non_exhaustive]
    Element { what: &'static str, position: usize, value: i128, expected: String },

    #[error("{count} {what} are more than the limit of {limit}")]
    #[non_exhaustive]
    TooMany { what: &'static str, count: usize, limit: usize },

    #[error("there are {left} {left_what} but {right} {right_what}")]
    #[non_exhaustive]
    Lengths { left_what: &'static str, left: usize, right_what: &'static str, right: usize },

    #[error("{op}: a tensor of shape {shape:?} needs one row for each of the {expected} {what}")]
    #[non_exhaustive]
    Rows { op: &'static str, what: &'static str, expected: usize, shape: Vec<usize> },

    #[error("{op}: the features of shapes {lhs:?} and {rhs:?} do not broadcast")]
    #[non_exhaustive]
    Broadcast { op: &'static str, lhs: Vec<usize>, rhs: Vec<usize> },

    #[error("{op}: {what} has shape {found:?}, but {expected:?} is needed")]
    #[non_exhaustive]
    Shape { op: &'static str, what: &'static str, expected: Vec<usize>, found: Vec<usize> },

    #[error("a tensor of shape {shape:?} was asked for with rank {rank}")]
    #[non_exhaustive]
    Rank { rank: usize, shape: Vec<usize> },

    #[error("{op}: needs {expected} tensor, but got {found:?}")]
    #[non_exhaustive]
    Kind { op: &'static str, expected: &'static str, found: DType },

    #[error("{op}: the tensors have different dtypes, {lhs:?} and {rhs:?}")]
    #[non_exhaustive]
    MixedDtypes { op: &'static str, lhs: DType, rhs: DType },

    #[error("{op}: the tensors are on different devices, {lhs} and {rhs}")]
    #[non_exhaustive]
    MixedDevices { op: &'static str, lhs: String, rhs: String },

    #[error("{op}: needs as many source as destination nodes, but got {num_src} and {num_dst}")]
    #[non_exhaustive]
    Bipartite { op: &'static str, num_src: usize, num_dst: usize },

    #[error("{op}: the operands have blocks of {lhs:?} and {rhs:?}, which do not fit each other")]
    #[non_exhaustive]
    BlockSizes { op: &'static str, lhs: [usize; 2], rhs: [usize; 2] },

    #[error("batch {batch} has {found} entries and batch 0 has {expected}, but all must have equally many")]
    #[non_exhaustive]
    UnevenBatches { batch: usize, found: usize, expected: usize },

    #[error("the matrix of batch {batch} is singular: {reason}")]
    #[non_exhaustive]
    Singular { batch: usize, reason: String },

    #[error("{what} is {value}, but must be {expected}")]
    #[non_exhaustive]
    Setting { what: &'static str, value: String, expected: &'static str },

    #[error("the device {device} cannot be used: {reason}")]
    #[non_exhaustive]
    Device { device: String, reason: String },

    #[error("the device {device} cannot compute in {dtype:?}")]
    #[non_exhaustive]
    UnsupportedDtype { device: String, dtype: DType },

    #[error("a buffer of {bytes} bytes is past the limit of {limit} bytes on the device {device}")]
    #[non_exhaustive]
    BufferLimit { device: String, bytes: u64, limit: u64 },
}

impl KernelError {
    #[doc(hidden)]
    pub fn setting(what: &'static str, value: impl ToString, expected: &'static str) -> Self {
        Self::Setting { what, value: value.to_string(), expected }
    }

    #[doc(hidden)]
    pub fn unsorted(what: &'static str, position: usize, [previous, value]: [u32; 2]) -> Self {
        Self::Unsorted { what, position, previous: previous as usize, value: value as usize }
    }

    #[doc(hidden)]
    pub fn element(what: &'static str, position: usize, value: impl Into<i128>, expected: impl ToString) -> Self {
        Self::Element { what, position, value: value.into(), expected: expected.to_string() }
    }

    #[doc(hidden)]
    pub fn block_sizes(op: &'static str, lhs: [usize; 2], rhs: [usize; 2]) -> Self {
        Self::BlockSizes { op, lhs, rhs }
    }

    #[doc(hidden)]
    pub fn uneven_batches(batch: usize, found: usize, expected: usize) -> Self {
        Self::UnevenBatches { batch, found, expected }
    }

    #[doc(hidden)]
    pub fn singular(batch: usize, reason: impl ToString) -> Self {
        Self::Singular { batch, reason: reason.to_string() }
    }

    #[doc(hidden)]
    pub fn kind(op: &'static str, expected: &'static str, found: DType) -> Self {
        Self::Kind { op, expected, found }
    }

    #[doc(hidden)]
    pub fn shape(op: &'static str, what: &'static str, expected: &[usize], found: &[usize]) -> Self {
        Self::Shape { op, what, expected: expected.to_vec(), found: found.to_vec() }
    }
}
