use std::path::{Path, PathBuf};

pub(crate) type Result<T> = std::result::Result<T, DataError>;

/// Why a file could not be read or written. Each prints as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum DataError {
    #[error("cannot read {path:?}: {cause}")]
    #[non_exhaustive]
    Io { path: PathBuf, cause: std::io::Error },

    #[error("cannot write {path:?}: {cause}")]
    #[non_exhaustive]
    Write { path: PathBuf, cause: std::io::Error },

    #[error("{path:?}: {reason}")]
    #[non_exhaustive]
    Format { path: PathBuf, reason: String },

    #[error("cannot download {file}: {cause}; without a connection, {advice}")]
    #[non_exhaustive]
    Download { file: String, cause: std::io::Error, advice: String },

    #[error(transparent)]
    Graph(#[from] embergraph_graph_core::Error),
}

impl From<embergraph_kernels::KernelError> for DataError {
    fn from(cause: embergraph_kernels::KernelError) -> Self {
        Self::Graph(cause.into())
    }
}

impl DataError {
    #[doc(hidden)]
    pub fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    #[doc(hidden)]
    pub fn write(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Write { path: path.into(), cause }
    }

    pub(crate) fn complex(path: &Path) -> Self {
        Self::format(path, "has complex values, for which Burn has no dtype")
    }

    #[doc(hidden)]
    pub fn format(path: &Path, reason: impl ToString) -> Self {
        Self::Format { path: path.into(), reason: reason.to_string().replace(char::is_control, " ") }
    }
}
