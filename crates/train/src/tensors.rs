//! Small steps on the outputs of a model.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_kernels::{Selection, ops};
use embergraph_tensor::DynTensor;

/// The elements as f32, row after row.
pub fn to_host(tensor: impl Into<DynTensor>) -> Vec<f32> {
    tensor.into().into_data().convert::<f32>().try_into_vec().expect("the data was converted to this type")
}

pub(crate) fn check_outputs(outputs: &Tensor<2>, expected: [usize; 2]) -> Result<()> {
    ops::check_shape("training", "the model's output", &outputs.clone().into(), &expected)
}

/// The rows of `nodes`, with a repeatable gradient.
pub fn rows_of(embeddings: &Tensor<2>, nodes: impl IntoIterator<Item = usize>) -> Result<Tensor<2>> {
    let nodes = Selection::new("node", nodes, embeddings.dims()[0])?;
    ops::rows::gather(embeddings.clone().into(), &nodes)?.typed()
}
