//! A closure with its module, whose parameters can be exchanged.

use std::sync::Arc;

use burn::{
    module::{Module, ModuleMapper, ModuleVisitor, Param},
    tensor::Tensor,
};
use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Features, Unchecked};

use crate::EdgeBatch;

type Call = dyn Fn(&[DynTensor], &EdgeBatch) -> Result<DynTensor> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Sliced {
    /// Those that want a gradient.
    pub(super) parameters: Vec<DynTensor>,
    /// Takes what stands for them.
    pub(super) call: Arc<Call>,
}

/// Each parameter in the module's order, if it wants a gradient.
struct Parameters(Vec<Option<DynTensor>>);

impl ModuleVisitor for Parameters {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.0.push(Some(DynTensor::from(param.base())).filter(DynTensor::is_tracked));
    }
}

/// Gives the parameters, in the same order, the values that there are.
struct Exchange<I>(I);

impl<I: Iterator<Item = Option<DynTensor>>> ModuleMapper for Exchange<I> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        match self.0.next().flatten() {
            Some(value) => param.map(|_| Tensor::from_dispatch(value.into_primitive())),
            None => param,
        }
    }
}

impl Sliced {
    pub fn new<M: Module + Sync + 'static, T: Features>(
        module: &M,
        function: impl Fn(&M, &EdgeBatch) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let mut all = Parameters(Vec::new());
        module.visit(&mut all);
        let (module, is_tracked) = (module.clone(), Vec::from_iter(all.0.iter().map(Option::is_some)));
        let call = move |values: &[DynTensor], edges: &EdgeBatch| {
            let mut values = values.iter().cloned();
            let mut exchange = Exchange(is_tracked.iter().map(|&is_tracked| is_tracked.then(|| values.next())?));
            function(&module.clone().map(&mut exchange), edges).map(Into::into)
        };
        Self { parameters: all.0.into_iter().flatten().collect(), call: Arc::new(call) }
    }
}
