use embergraph_kernels::KernelError;

/// The result of a call on a graph.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call on a graph was refused. The graph is then as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    #[error(transparent)]
    Kernel(#[from] KernelError),

    #[error("{fields}: {cause}")]
    #[non_exhaustive]
    InField { fields: String, cause: Box<KernelError> },

    #[error("relation {relation}: {cause}")]
    #[non_exhaustive]
    InRelation { relation: String, cause: Box<KernelError> },

    #[error("there is no field {name:?} in {frame}; the fields are {known:?}")]
    #[non_exhaustive]
    MissingField { name: String, frame: String, known: Vec<String> },

    #[error("field {name:?} has shape {shape:?}, but {expected} rows are needed for {frame}")]
    #[non_exhaustive]
    FieldRows { name: String, frame: String, expected: usize, shape: Vec<usize> },

    #[error("{what} differ: {first} against {second}")]
    #[non_exhaustive]
    Mismatch { what: String, first: String, second: String },

    #[error("there is no {kind} {name}; the graph has [{}]", known.join(", "))]
    #[non_exhaustive]
    UnknownType { kind: &'static str, name: String, known: Vec<String> },

    #[error("the {kind} is ambiguous; name one of [{}]", candidates.join(", "))]
    #[non_exhaustive]
    Ambiguous { kind: &'static str, candidates: Vec<String> },

    #[error("the {kind} {name} is given more than once")]
    #[non_exhaustive]
    DuplicateType { kind: &'static str, name: String },

    #[error("there is no edge {src} -> {dst}; node {src} has {out_degree} out-edges, the first to {successors:?}")]
    #[non_exhaustive]
    NoSuchEdge { src: usize, dst: usize, out_degree: usize, successors: Vec<usize> },

    #[error("{op} needs edges within one node type, but the graph has [{}]", relations.join(", "))]
    #[non_exhaustive]
    BetweenTypes { op: &'static str, relations: Vec<String> },

    #[error("there is no topological order: node {node} is on a cycle or after one")]
    #[non_exhaustive]
    Cycle { node: usize },

    #[error("a batch cannot take {what}; change its graphs and batch them again")]
    #[non_exhaustive]
    Batched { what: String },

    /// What a user's function failed with. Make one with [`Error::user`].
    #[error(transparent)]
    User(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Wraps your own error, so that a message, reduce or apply function can return it.
    pub fn user(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::User(error.into())
    }

    #[doc(hidden)]
    pub fn in_fields(names: &[&str]) -> impl FnOnce(KernelError) -> Self {
        move |cause| {
            let quoted: Vec<String> = names.iter().map(|name| format!("field {name:?}")).collect();
            Self::InField { fields: quoted.join(" and "), cause: cause.into() }
        }
    }

    #[doc(hidden)]
    pub fn mismatch(what: impl Into<String>, first: impl Into<String>, second: impl Into<String>) -> Self {
        Self::Mismatch { what: what.into(), first: first.into(), second: second.into() }
    }

    #[doc(hidden)]
    pub fn duplicate(kind: &'static str, name: String) -> Self {
        Self::DuplicateType { kind, name }
    }

    /// For a lookup that found none or several.
    pub(crate) fn not_one(kind: &'static str, candidates: Vec<String>) -> Self {
        match candidates.is_empty() {
            true => Self::UnknownType { kind, name: "at all".into(), known: candidates },
            false => Self::Ambiguous { kind, candidates },
        }
    }
}
