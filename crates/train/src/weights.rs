//! A module's float parameters by name, to and from a file.

use burn::{
    module::{Module, ModuleMapper, ModuleVisitor, Param},
    tensor::Tensor,
};
use embergraph_error::Result;
use embergraph_store::{Reader, Writer};
use embergraph_tensor::{DynTensor, Unchecked};

#[derive(Default)]
struct Listing {
    path: Vec<String>,
    found: Vec<(String, DynTensor)>,
}

impl ModuleVisitor for Listing {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.to_lowercase());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.found.push((self.path.join("."), param.val().into()));
    }
}

/// Layer after layer, with batch norms' statistics among them.
pub(crate) fn parameters(module: &impl Module) -> Vec<(String, DynTensor)> {
    let mut listing = Listing::default();
    module.visit(&mut listing);
    listing.found
}

/// Stores each parameter under `prefix` and its path in the module.
pub fn add_weights(writer: &mut Writer, prefix: &str, module: &impl Module) {
    parameters(module)
        .into_iter()
        .for_each(|(name, tensor)| writer.data(format!("{prefix}.{name}"), tensor.into_data()));
}

/// A stored tensor that has the shape of `like`, with its dtype and on its device, without autodiff.
pub(crate) fn read_like(reader: &Reader, name: &str, like: &DynTensor) -> Result<DynTensor> {
    let tensor = reader.tensor(name, &like.clone().unranked().without_autodiff().device())?;
    if tensor.shape() != like.shape() || !tensor.dtype().is_float() {
        return Err(reader.error(format!("{name:?} is {tensor:?}, but floats of shape {:?} are needed", like.shape())));
    }
    tensor.cast(like.dtype())
}

struct Replacing(std::vec::IntoIter<DynTensor>);

impl ModuleMapper for Replacing {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let new: Tensor<D> = self.0.next().and_then(|new| new.typed().ok()).expect("each was read like its parameter");
        param.map(
            |old| if old.device().is_autodiff() { new.autodiff().set_require_grad(old.is_require_grad()) } else { new },
        )
    }
}

/// The module with the parameters that [`add_weights`] stored.
pub fn with_weights<M: Module>(module: M, reader: &Reader, prefix: &str) -> Result<M> {
    let read = |(name, like): (String, DynTensor)| read_like(reader, &format!("{prefix}.{name}"), &like);
    let tensors: Vec<DynTensor> = parameters(&module).into_iter().map(read).collect::<Result<_, _>>()?;
    Ok(module.map(&mut Replacing(tensors.into_iter())))
}
