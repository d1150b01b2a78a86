//! A module's gradients as one list of numbers, and back.

use burn::{
    module::{Module, ModuleVisitor, Param},
    optim::GradientsParams,
    tensor::{Tensor, TensorData},
};
use embergraph_train::to_host;

struct Flattening(GradientsParams, Vec<f32>);

impl ModuleVisitor for Flattening {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        let zeros = || vec![0.0; param.dims().iter().product()];
        self.1.extend(self.0.remove::<D>(param.id).map_or_else(zeros, to_host));
    }
}

/// A parameter without a gradient has zeros.
pub(super) fn flattened(module: &impl Module, gradients: GradientsParams) -> Vec<f32> {
    let mut visitor = Flattening(gradients, Vec::new());
    module.visit(&mut visitor);
    visitor.1
}

struct Unflattening<'v>(&'v [f32], GradientsParams);

impl ModuleVisitor for Unflattening<'_> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        let own = self.0.split_off(..param.dims().iter().product()).expect("they were flattened from this module");
        if param.is_require_grad() {
            let data = TensorData::new(own.to_vec(), param.dims());
            self.1.register(param.id, Tensor::<D>::from_data(data, &param.device().without_autodiff()));
        }
    }
}

pub(super) fn unflattened(module: &impl Module, values: &[f32]) -> GradientsParams {
    let mut visitor = Unflattening(values, GradientsParams::new());
    module.visit(&mut visitor);
    visitor.1
}
