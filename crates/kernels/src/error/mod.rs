//! The one error type of all crates. It is in the lowest, so that `?` never has to convert.

mod constructors;

use std::{io, path::PathBuf, sync::Arc};

use burn::tensor::DType;

/// The result of every call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused. It prints as one line that names the cause, and what it was called on is as it was.
///
/// The variants are for matching, always with `..`. The words in their fields may change between releases.
///
/// ```
/// use embergraph::{Error, prelude::*};
///
/// let error = Graph::from_edges(2, [(0, 5)]).unwrap_err();
/// assert!(matches!(error, Error::IdOutOfRange { id: 5, count: 2, .. }));
/// assert_eq!(error.to_string(), "destination node 5 at position 0 is out of range: there are 2");
/// # Ok::<_, embergraph::Error>(())
/// ```
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant's fields are")]
pub enum Error {
    /// An id is negative, or not below the number of nodes, edges or rows.
    #[error("{what} {id} at position {position} is out of range: there are {count}")]
    #[non_exhaustive]
    IdOutOfRange { what: &'static str, id: i128, position: usize, count: usize },

    /// An id is repeated where each must be distinct.
    #[error("{what} {id} is given more than once")]
    #[non_exhaustive]
    DuplicateId { what: &'static str, id: usize },

    /// Offsets or sorted ids decrease.
    #[error("{what} decreases from {previous} to {value} at position {position}")]
    #[non_exhaustive]
    Unsorted { what: &'static str, position: usize, previous: usize, value: usize },

    /// One element of an index breaks its rule.
    #[error("{what} is {value} at position {position}, but must be {expected}")]
    #[non_exhaustive]
    Element { what: &'static str, position: usize, value: i128, expected: String },

    /// A count is past a stated limit.
    #[error("{count} {what} are more than the limit of {limit}")]
    #[non_exhaustive]
    TooMany { what: &'static str, count: usize, limit: usize },

    /// Two lists that go together differ in length.
    #[error("there are {left} {left_what} but {right} {right_what}")]
    #[non_exhaustive]
    Lengths { left_what: &'static str, left: usize, right_what: &'static str, right: usize },

    /// A tensor lacks one row for each node or edge.
    #[error("{op}: a tensor of shape {shape:?} needs one row for each of the {expected} {what}")]
    #[non_exhaustive]
    Rows { op: &'static str, what: &'static str, expected: usize, shape: Vec<usize> },

    /// Two feature shapes do not broadcast.
    #[error("{op}: the features of shapes {lhs:?} and {rhs:?} do not broadcast")]
    #[non_exhaustive]
    Broadcast { op: &'static str, lhs: Vec<usize>, rhs: Vec<usize> },

    /// A tensor has another shape than the operation needs.
    #[error("{op}: {what} has shape {found:?}, but {expected:?} is needed")]
    #[non_exhaustive]
    Shape { op: &'static str, what: &'static str, expected: Vec<usize>, found: Vec<usize> },

    /// A tensor has another number of axes than was asked for.
    #[error("a tensor of shape {shape:?} was asked for with rank {rank}")]
    #[non_exhaustive]
    Rank { rank: usize, shape: Vec<usize> },

    /// A tensor is float, int or bool where another kind is needed.
    #[error("{op}: needs {expected} tensor, but got {found:?}")]
    #[non_exhaustive]
    Kind { op: &'static str, expected: &'static str, found: DType },

    /// Tensors that are combined differ in dtype.
    #[error("{op}: the tensors have different dtypes, {lhs:?} and {rhs:?}")]
    #[non_exhaustive]
    MixedDtypes { op: &'static str, lhs: DType, rhs: DType },

    /// Tensors that are combined are on different devices.
    #[error("{op}: the tensors are on different devices, {lhs} and {rhs}")]
    #[non_exhaustive]
    MixedDevices { op: &'static str, lhs: String, rhs: String },

    /// An operation for one set of nodes got two.
    #[error("{op}: needs as many source as destination nodes, but got {num_src} and {num_dst}")]
    #[non_exhaustive]
    Bipartite { op: &'static str, num_src: usize, num_dst: usize },

    /// The blocks of two compressed tensors do not fit.
    #[error("{op}: the operands have blocks of {lhs:?} and {rhs:?}, which do not fit each other")]
    #[non_exhaustive]
    BlockSizes { op: &'static str, lhs: [usize; 2], rhs: [usize; 2] },

    /// The batches of a compressed tensor differ in their numbers of entries.
    #[error("batch {batch} has {found} entries and batch 0 has {expected}, but all must have equally many")]
    #[non_exhaustive]
    UnevenBatches { batch: usize, found: usize, expected: usize },

    /// A system of equations has no single solution.
    #[error("the matrix of batch {batch} is singular: {reason}")]
    #[non_exhaustive]
    Singular { batch: usize, reason: String },

    /// A setting or an argument is outside what it may be.
    #[error("{what} is {value}, but must be {expected}")]
    #[non_exhaustive]
    Setting { what: &'static str, value: String, expected: &'static str },

    /// A device is missing, or is not in this build.
    #[error("the device {device} cannot be used: {reason}")]
    #[non_exhaustive]
    Device { device: String, reason: String },

    /// A device lacks a dtype.
    #[error("the device {device} cannot compute in {dtype:?}")]
    #[non_exhaustive]
    UnsupportedDtype { device: String, dtype: DType },

    /// A tensor is larger than a device's largest buffer.
    #[error("a buffer of {bytes} bytes is past the limit of {limit} bytes on the device {device}")]
    #[non_exhaustive]
    BufferLimit { device: String, bytes: u64, limit: u64 },

    /// Another error, in the named fields of a frame.
    #[error("{fields}: {cause}")]
    #[non_exhaustive]
    InField { fields: String, cause: Box<Error> },

    /// Another error, in the edges of a relation.
    #[error("relation {relation}: {cause}")]
    #[non_exhaustive]
    InRelation { relation: String, cause: Box<Error> },

    /// A frame has no field of that name.
    #[error("there is no field {name:?} in {frame}; the fields are {known:?}")]
    #[non_exhaustive]
    MissingField { name: String, frame: String, known: Vec<String> },

    /// A field lacks one row for each node or edge.
    #[error("field {name:?} has shape {shape:?}, but {expected} rows are needed for {frame}")]
    #[non_exhaustive]
    FieldRows { name: String, frame: String, expected: usize, shape: Vec<usize> },

    /// Two things that must agree do not.
    #[error("{what} differ: {first} against {second}")]
    #[non_exhaustive]
    Mismatch { what: String, first: String, second: String },

    /// A graph has no such node type or relation.
    #[error("there is no {kind} {name}; the graph has [{}]", known.join(", "))]
    #[non_exhaustive]
    UnknownType { kind: &'static str, name: String, known: Vec<String> },

    /// A call must name one of several node types or relations.
    #[error("the {kind} is ambiguous; name one of [{}]", candidates.join(", "))]
    #[non_exhaustive]
    Ambiguous { kind: &'static str, candidates: Vec<String> },

    /// A node type or relation is named twice.
    #[error("the {kind} {name} is given more than once")]
    #[non_exhaustive]
    DuplicateType { kind: &'static str, name: String },

    /// No edge joins a pair of nodes.
    #[error("there is no edge {src} -> {dst}; node {src} has {out_degree} out-edges, the first to {successors:?}")]
    #[non_exhaustive]
    NoSuchEdge { src: usize, dst: usize, out_degree: usize, successors: Vec<usize> },

    /// An operation needs edges within one node type.
    #[error("{op} needs edges within one node type, but the graph has [{}]", relations.join(", "))]
    #[non_exhaustive]
    BetweenTypes { op: &'static str, relations: Vec<String> },

    /// A graph with a cycle has no topological order.
    #[error("there is no topological order: node {node} is on a cycle or after one")]
    #[non_exhaustive]
    Cycle { node: usize },

    /// A change would break the division of a batch.
    #[error("a batch cannot take {what}; change its graphs and batch them again")]
    #[non_exhaustive]
    Batched { what: String },

    /// The system could not read a file.
    #[error("cannot read {path:?}: {}", one_line(cause))]
    #[non_exhaustive]
    Read { path: PathBuf, cause: Arc<io::Error> },

    /// The system could not write a file. An earlier one is whole.
    #[error("cannot write {path:?}: {}", one_line(cause))]
    #[non_exhaustive]
    Write { path: PathBuf, cause: Arc<io::Error> },

    /// A file is damaged, ambiguous or past a limit. The reason has the line, where there is one.
    #[error("{path:?}: {reason}")]
    #[non_exhaustive]
    Format { path: PathBuf, reason: String },

    /// A published dataset could not be fetched.
    #[error("cannot download {file}: {}; without a connection, {advice}", one_line(cause))]
    #[non_exhaustive]
    Download { file: String, cause: Arc<io::Error>, advice: String },

    /// A `state_dict` does not fit a module. The names are the peer's, and each of `misshapen` has the shape
    /// found and then the one needed.
    #[error("the weights in {path:?} do not fit the module{}", listed(missing, extra, misshapen))]
    #[non_exhaustive]
    Weights { path: PathBuf, missing: Vec<String>, extra: Vec<String>, misshapen: Vec<Misshapen> },

    /// The system or a library refused something other than a file, such as a thread.
    #[error("{what} failed: {reason}")]
    #[non_exhaustive]
    System { what: &'static str, reason: String },

    /// What went wrong on one of the MPI ranks, as all of them are told.
    #[error("{reason}")]
    #[non_exhaustive]
    Ranks { reason: String },

    /// What a user's function failed with. Make one with [`Error::user`].
    #[error(transparent)]
    User(Arc<dyn std::error::Error + Send + Sync>),
}

type Misshapen = (String, Vec<usize>, Vec<usize>);

/// Other libraries' messages may quote a file, over several lines.
fn one_line(text: impl ToString) -> String {
    text.to_string().replace(char::is_control, " ")
}

fn listed(missing: &[String], extra: &[String], misshapen: &[Misshapen]) -> String {
    let quoted = |names: &[String]| Vec::from_iter(names.iter().map(|name| format!("{name:?}")));
    let shapes = misshapen.iter().map(|(name, found, needed)| format!("{name:?} is {found:?} and not {needed:?}"));
    let lists = [("missing", quoted(missing)), ("extra", quoted(extra)), ("misshapen", shapes.collect())];
    let filled = lists.iter().filter(|(_, list)| !list.is_empty());
    filled.map(|(what, list)| format!("; {what}: {}", list.join(", "))).collect()
}

impl Error {
    /// Wraps your own error, so that a message, reduce or apply function can return it.
    pub fn user(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::User(error.into().into())
    }
}
