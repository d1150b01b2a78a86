//! With Burn's `fusion` feature, a kernel is an opaque step in the stream of operations.

use std::marker::PhantomData;

use burn::backend::tensor::FloatTensor;
use burn_fusion::{
    ExecutionError, Fusion, FusionBackend, FusionRuntime,
    custom::{CustomOpIr, HandleContainer, Operation, OperationIr, StreamId, TensorIr},
};

use crate::kernel::{Kernel, Kernels, Output};

#[derive(Debug)]
struct Step<B> {
    kernel: Kernel,
    outputs: Vec<Output>,
    description: CustomOpIr,
    backend: PhantomData<B>,
}

impl<B: FusionBackend + Kernels> Operation<B::FusionRuntime> for Step<B> {
    fn execute(
        &self,
        handles: &mut HandleContainer<<B::FusionRuntime as FusionRuntime>::FusionHandle>,
    ) -> Result<(), ExecutionError> {
        let inputs = self.description.inputs.iter().map(|input| handles.get_float_tensor::<B>(input)).collect();
        for (result, output) in
            B::launch(self.kernel.clone(), inputs, &self.outputs).into_iter().zip(&self.description.outputs)
        {
            handles.register_float_tensor::<B>(&output.id, result);
        }
        Ok(())
    }
}

/// A step is dropped on the stream's own thread, where dropping a tensor panics. A topology may keep some.
fn without_tensors(kernel: Kernel) -> Kernel {
    match kernel {
        Kernel::Walk(topology, pass) => Kernel::Walk(topology.bare(), pass),
        Kernel::SparseProduct(patterns) => Kernel::SparseProduct(patterns.map(|pattern| pattern.bare())),
        other => other,
    }
}

impl<B: FusionBackend + Kernels> Kernels for Fusion<B> {
    fn launch(kernel: Kernel, inputs: Vec<FloatTensor<Self>>, outputs: &[Output]) -> Vec<FloatTensor<Self>> {
        let (client, kernel) = (inputs[0].client.clone(), without_tensors(kernel));
        let inputs: Vec<TensorIr> = inputs.into_iter().map(|input| input.into_ir()).collect();
        let pending =
            |output: &Output| TensorIr::uninit(client.create_empty_handle(), output.shape.clone(), output.dtype);
        let description = CustomOpIr::new("embergraph", &inputs, &Vec::from_iter(outputs.iter().map(pending)));
        let step =
            Step::<B> { kernel, outputs: outputs.to_vec(), description: description.clone(), backend: PhantomData };
        client.register(StreamId::current(), OperationIr::Custom(description), step)
    }
}
