use std::path::PathBuf;

use embergraph_kernels::KernelError;

/// Why weights could not be loaded. The module is then as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// The file cannot be opened, or is no `state_dict`.
    #[error("cannot read weights from {path:?}: {reason}")]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },

    /// The file's tensors are not the module's parameters. All names are the peer's.
    #[error("the weights in {path:?} do not fit the module{}", listed(missing, extra, misshapen))]
    #[non_exhaustive]
    Mismatch {
        /// The file.
        path: PathBuf,
        /// The parameters that the file lacks.
        missing: Vec<String>,
        /// The tensors that no parameter takes.
        extra: Vec<String>,
        /// The name, the shape and the needed shape of each tensor that has another.
        misshapen: Vec<(String, Vec<usize>, Vec<usize>)>,
    },

    /// The module's device cannot hold a tensor.
    #[error(transparent)]
    Kernel(#[from] KernelError),
}

fn listed(missing: &[String], extra: &[String], misshapen: &[(String, Vec<usize>, Vec<usize>)]) -> String {
    let quoted = |names: &[String]| Vec::from_iter(names.iter().map(|name| format!("{name:?}")));
    let shapes = misshapen.iter().map(|(name, found, needed)| format!("{name:?} is {found:?} and not {needed:?}"));
    let lists = [("missing", quoted(missing)), ("extra", quoted(extra)), ("misshapen", shapes.collect())];
    let filled = lists.iter().filter(|(_, list)| !list.is_empty());
    filled.map(|(what, list)| format!("; {what}: {}", list.join(", "))).collect()
}
