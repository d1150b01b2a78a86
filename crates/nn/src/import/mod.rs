//! Weights that were trained in PyTorch Geometric or DGL.

mod matching;
mod names;

use std::{
    collections::BTreeMap,
    fmt,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use burn::module::Module;
use burn_store::{ModuleStore, PytorchStore, SafetensorsStore, burn_pack::Tensor as Stored};
use embergraph_error::{Error, Result};
use names::Peer;

/// A `state_dict` that was saved with `torch.save` or as safetensors. Nothing in the file is executed.
///
/// Give your module's fields the names of the Python model's attributes, and a `Vec` where that has a
/// `ModuleList`. The names and layouts inside Embergraph's layers, and inside Burn's linear,
/// embedding and norm layers, are translated.
///
/// ```no_run
/// use embergraph::prelude::*;
///
/// let mut layer = GcnConvConfig::new(34, 8).init(&Device::flex());
/// nn::StateDict::open("model.pt")?.under("conv1").load_pyg(&mut layer)?;
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`Read`](embergraph_error::Error::Read) for a file that cannot be opened,
/// [`Format`](embergraph_error::Error::Format) for one that is no `state_dict`, and
/// [`Weights`](embergraph_error::Error::Weights) for one that does not fit. The module is then as it was.
#[derive(Clone)]
pub struct StateDict {
    path: PathBuf,
    tensors: BTreeMap<String, Stored>,
    has_row_layer_norms: bool,
}

fn tensors_of(path: &Path, mut store: impl ModuleStore) -> Result<BTreeMap<String, Stored>> {
    store.get_all_tensors().cloned().map_err(|cause| Error::format(path, cause))
}

/// What follows `prefix` in `name`, where that is a whole number of its dotted parts.
fn after<'n>(name: &'n str, prefix: &str) -> Option<&'n str> {
    name.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl StateDict {
    /// Reads the names and shapes. The contents tell the format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut start) = (path.as_ref(), [0; 9]);
        File::open(path).and_then(|mut file| file.read_exact(&mut start)).map_err(Error::read(path))?;
        let mut tensors = match start {
            [.., 0, 0, 0, 0, b'{'] => tensors_of(path, SafetensorsStore::from_file(path).map_indices_contiguous(false)),
            _ => tensors_of(path, PytorchStore::from_file(path).map_indices_contiguous(false)),
        }?;
        // A batch norm's count of its steps has no effect on its output.
        tensors.retain(|name, _| !name.ends_with("num_batches_tracked"));
        Ok(Self { path: path.into(), tensors, has_row_layer_norms: false })
    }

    /// The part under `prefix`, named without it: one layer of a model, or the model in a checkpoint.
    #[must_use]
    pub fn under(&self, prefix: &str) -> Self {
        let inside = |(name, tensor): (&String, &Stored)| Some((after(name, prefix)?.get(1..)?.into(), tensor.clone()));
        Self { path: self.path.clone(), tensors: self.tensors.iter().filter_map(inside).collect(), ..*self }
    }

    /// The same tensors, with `to` in place of the prefix `from`. A name that would then occur twice
    /// is an error.
    pub fn renamed(&self, from: &str, to: &str) -> Result<Self> {
        let mut tensors = BTreeMap::new();
        for (name, tensor) in &self.tensors {
            let name = after(name, from).map_or_else(|| name.clone(), |rest| format!("{to}{rest}"));
            if tensors.insert(name.clone(), tensor.clone()).is_some() {
                return Err(Error::format(
                    &self.path,
                    format!("renaming {from:?} gives two tensors the name {name:?}"),
                ));
            }
        }
        Ok(Self { path: self.path.clone(), tensors, ..*self })
    }

    /// Says that the layer norms work row by row, as Burn's do. [`Self::load_pyg`] refuses them
    /// otherwise: PyTorch Geometric's own works on a whole graph, and is saved in the same way.
    #[must_use]
    pub fn with_row_layer_norms(self) -> Self {
        Self { has_row_layer_norms: true, ..self }
    }

    /// Sets every parameter of `module` from PyTorch Geometric's, and keeps its device and dtype.
    /// Parameters that are missing, extra or of another shape are an error that lists them.
    pub fn load_pyg(&self, module: &mut impl Module) -> Result<()> {
        matching::load(self, Peer::Pyg, module)
    }

    /// [`Self::load_pyg`] for DGL's parameters. Layers whose degrees differ in DGL switch to DGL's.
    pub fn load_dgl(&self, module: &mut impl Module) -> Result<()> {
        matching::load(self, Peer::Dgl, module)
    }
}

/// Lists the names and shapes.
impl fmt::Debug for StateDict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.tensors.iter().map(|(name, tensor)| (name, &tensor.shape[..]))).finish()
    }
}
