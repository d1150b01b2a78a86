use std::{io, path::PathBuf, sync::Arc};

use burn::tensor::DType;

/// The result of every call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused. It prints as one line that names the cause, and what it was called on is as it was.
///
/// The variants are for matching, always with `..`. Their fields may change between releases.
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
    IdOutOfRange { what: &'static str, id: i128, position: usize, count: usize },

    /// An id is repeated where each must be distinct.
    #[error("{what} {id} is given more than once")]
    DuplicateId { what: &'static str, id: usize },

    /// Offsets or sorted ids decrease.
    #[error("{what} decreases from {previous} to {value} at position {position}")]
    Unsorted { what: &'static str, position: usize, previous: usize, value: usize },

    /// One element of an index breaks its rule.
    #[error("{what} is {value} at position {position}, but must be {expected}")]
    Element { what: &'static str, position: usize, value: i128, expected: String },

    /// A count is past a stated limit.
    #[error("{count} {what} are more than the limit of {limit}")]
    TooMany { what: &'static str, count: usize, limit: usize },

    /// Two lists that go together differ in length.
    #[error("there are {left} {left_what} but {right} {right_what}")]
    Lengths { left_what: &'static str, left: usize, right_what: &'static str, right: usize },

    /// A tensor lacks one row for each node or edge.
    #[error("{op}: a tensor of shape {shape:?} needs one row for each of the {expected} {what}")]
    Rows { op: &'static str, what: &'static str, expected: usize, shape: Vec<usize> },

    /// Two feature shapes do not broadcast.
    #[error("{op}: the features of shapes {lhs:?} and {rhs:?} do not broadcast")]
    Broadcast { op: &'static str, lhs: Vec<usize>, rhs: Vec<usize> },

    /// A tensor has another shape than the operation needs.
    #[error("{op}: {what} has shape {found:?}, but {expected:?} is needed")]
    Shape { op: &'static str, what: &'static str, expected: Vec<usize>, found: Vec<usize> },

    /// A tensor has another number of axes than was asked for.
    #[error("a tensor of shape {shape:?} was asked for with rank {rank}")]
    Rank { rank: usize, shape: Vec<usize> },

    /// A tensor is float, int or bool where another kind is needed.
    #[error("{op}: needs {expected} tensor, but got {found:?}")]
    Kind { op: &'static str, expected: &'static str, found: DType },

    /// Tensors that are combined differ in dtype.
    #[error("{op}: the tensors have different dtypes, {lhs:?} and {rhs:?}")]
    MixedDtypes { op: &'static str, lhs: DType, rhs: DType },

    /// Tensors that are combined are on different devices.
    #[error("{op}: the tensors are on different devices, {lhs} and {rhs}")]
    MixedDevices { op: &'static str, lhs: String, rhs: String },

    /// An operation for one set of nodes got two.
    #[error("{op}: needs as many source as destination nodes, but got {num_src} and {num_dst}")]
    Bipartite { op: &'static str, num_src: usize, num_dst: usize },

    /// The blocks of two compressed tensors do not fit.
    #[error("{op}: the operands have blocks of {lhs:?} and {rhs:?}, which do not fit each other")]
    BlockSizes { op: &'static str, lhs: [usize; 2], rhs: [usize; 2] },

    /// The batches of a compressed tensor differ in their numbers of entries.
    #[error("batch {batch} has {found} entries and batch 0 has {expected}, but all must have equally many")]
    UnevenBatches { batch: usize, found: usize, expected: usize },

    /// A system of equations has no single solution.
    #[error("the matrix of batch {batch} is singular: {reason}")]
    Singular { batch: usize, reason: String },

    /// The sparse solver gave up, for want of memory or of indices.
    #[error("the solver could not factorise the matrix: {reason}")]
    Solver { reason: String },

    /// A tensor or a shape has too few or too many axes.
    #[error("{what} has {found} axes, but must have {expected}")]
    Axes { what: String, found: usize, expected: &'static str },

    /// There is none of what an operation needs at least one of.
    #[error("{op} needs at least one {what}")]
    Empty { op: &'static str, what: &'static str },

    /// A value is NaN or infinite where a number is needed.
    #[error("{what} is {value} {place}, but must be finite{}", advice.map_or(String::new(), |it| format!("; {it}")))]
    NotFinite { what: &'static str, value: f64, place: String, advice: Option<&'static str> },

    /// A backward pass would start from a tensor that depends on nothing which wants a gradient.
    #[error("{what} is a constant, but must be computed from {from}")]
    NoGradient { what: &'static str, from: &'static str },

    /// The loss of a training is no longer finite.
    #[error("the loss is {loss} in epoch {epoch}, but must be finite; try a lower learning rate")]
    Diverged { loss: f64, epoch: usize },

    /// A layer is given another kind of input or of edges than its formula takes.
    #[error("{layer} is given {given}, but needs {needed}")]
    LayerInput { layer: &'static str, given: String, needed: &'static str },

    /// The data is not of the kind that a task or a trained network takes.
    #[error("{what} is {found}, but must be {needed}")]
    Unsuited { what: &'static str, found: String, needed: &'static str },

    /// The training, validation or test part of a split cannot be used.
    #[error("{part} {reason}")]
    Split { part: &'static str, reason: String },

    /// A row that is to be learned from or scored has no target.
    #[error("row {row} has no {what}")]
    Unlabelled { row: usize, what: &'static str },

    /// A serialised value is of a format version that this release does not read.
    #[error("the {format}'s format version is {found}, but this release reads up to {newest}")]
    Version { format: &'static str, found: u32, newest: u32 },

    /// Some work needs more bytes than the process can have.
    #[error("{what} needs about {:.1} GB where {:.1} GB of memory are free; {advice}", giga(needed), giga(free))]
    Memory { what: &'static str, needed: u64, free: u64, advice: &'static str },

    /// A setting or an argument is outside what it may be.
    #[error("{what} is {value}, but must be {expected}")]
    Setting { what: &'static str, value: String, expected: &'static str },

    /// A device is missing, or is not in this build.
    #[error("the device {device} cannot be used: {reason}")]
    Device { device: String, reason: String },

    /// A device lacks a dtype.
    #[error("the device {device} cannot compute in {dtype:?}")]
    UnsupportedDtype { device: String, dtype: DType },

    /// A tensor is larger than a device's largest buffer.
    #[error("a buffer of {bytes} bytes is past the limit of {limit} bytes on the device {device}")]
    BufferLimit { device: String, bytes: u64, limit: u64 },

    /// Another error, in the named fields of a frame or in the part of an expression that is shown.
    #[error("{fields}: {cause}")]
    InField { fields: String, cause: Box<Error> },

    /// Another error, in the edges of a relation.
    #[error("relation {relation}: {cause}")]
    InRelation { relation: String, cause: Box<Error> },

    /// A frame has no field of that name.
    #[error("there is no field {name:?} in {frame}; the fields are {known:?}")]
    MissingField { name: String, frame: String, known: Vec<String> },

    /// A field lacks one row for each node or edge.
    #[error("field {name:?} has shape {shape:?}, but {expected} rows are needed for {frame}")]
    FieldRows { name: String, frame: String, expected: usize, shape: Vec<usize> },

    /// Two things that must agree do not.
    #[error("{what} differ: {first} against {second}")]
    Mismatch { what: String, first: String, second: String },

    /// A graph has no such node type or relation.
    #[error("there is no {kind} {name}; the graph has [{}]", known.join(", "))]
    UnknownType { kind: &'static str, name: String, known: Vec<String> },

    /// A call must name one of several node types or relations.
    #[error("the {kind} is ambiguous; name one of [{}]", candidates.join(", "))]
    Ambiguous { kind: &'static str, candidates: Vec<String> },

    /// A node type or relation is named twice.
    #[error("the {kind} {name} is given more than once")]
    DuplicateType { kind: &'static str, name: String },

    /// No edge joins a pair of nodes.
    #[error("there is no edge {src} -> {dst}; node {src} has {out_degree} out-edges, the first to {successors:?}")]
    NoSuchEdge { src: usize, dst: usize, out_degree: usize, successors: Vec<usize> },

    /// An operation needs edges within one node type.
    #[error("{op} needs edges within one node type, but the graph has [{}]", relations.join(", "))]
    BetweenTypes { op: &'static str, relations: Vec<String> },

    /// A graph with a cycle has no topological order.
    #[error("there is no topological order: node {node} is on a cycle or after one")]
    Cycle { node: usize },

    /// A change would break the division of a batch.
    #[error("a batch cannot take {what}; change its graphs and batch them again")]
    Batched { what: String },

    /// The system could not read a file.
    #[error("cannot read {path:?}: {}", one_line(cause))]
    Read { path: PathBuf, cause: Arc<io::Error> },

    /// The system could not write a file. An earlier one is whole.
    #[error("cannot write {path:?}: {}", one_line(cause))]
    Write { path: PathBuf, cause: Arc<io::Error> },

    /// A file is damaged, ambiguous or past a limit. The reason has the line, where there is one.
    #[error("{path:?}: {reason}")]
    Format { path: PathBuf, reason: String },

    /// A published dataset could not be fetched.
    #[error("cannot download {file}: {}; without a connection, {advice}", one_line(cause))]
    Download { file: String, cause: Arc<io::Error>, advice: String },

    /// A `state_dict` does not fit a module. The names are the peer's, and each of `misshapen` has the shape
    /// found and then the one needed.
    #[error("the weights in {path:?} do not fit the module{}", listed(missing, extra, misshapen))]
    Weights { path: PathBuf, missing: Vec<String>, extra: Vec<String>, misshapen: Vec<Misshapen> },

    /// The system or a library refused something other than a file, such as a thread.
    #[error("{what} failed: {reason}")]
    System { what: &'static str, reason: String },

    /// What went wrong on one of the MPI ranks, as all of them are told.
    #[error("{reason}")]
    Ranks { reason: String },

    /// What a user's function failed with. Make one with [`Error::user`].
    #[error(transparent)]
    User(Arc<dyn std::error::Error + Send + Sync>),
}

type Misshapen = (String, Vec<usize>, Vec<usize>);

/// Other libraries' messages may quote a file, over several lines.
pub(crate) fn one_line(text: impl ToString) -> String {
    text.to_string().replace(char::is_control, " ")
}

fn giga(bytes: &u64) -> f64 {
    *bytes as f64 / 1e9
}

fn listed(missing: &[String], extra: &[String], misshapen: &[Misshapen]) -> String {
    let quoted = |names: &[String]| Vec::from_iter(names.iter().map(|name| format!("{name:?}")));
    let shapes = misshapen.iter().map(|(name, found, needed)| format!("{name:?} is {found:?} and not {needed:?}"));
    let lists = [("missing", quoted(missing)), ("extra", quoted(extra)), ("misshapen", shapes.collect())];
    let filled = lists.iter().filter(|(_, list)| !list.is_empty());
    filled.map(|(what, list)| format!("; {what}: {}", list.join(", "))).collect()
}
