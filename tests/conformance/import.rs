//! Sends a case's parameters through a safetensors file and the weight import.

use embergraph::{
    burn::{
        module::{ModuleMapper, Param, ParamId},
        tensor::{DType, TensorData},
    },
    nn::{Mlp, MlpConfig, StateDict},
    prelude::*,
};
use embergraph_tensor::Unchecked;
use serde_json::{Value, json};

use crate::case::{Case, Tensors, count};

/// The peer's constructor arguments.
#[derive(Clone, Copy)]
pub struct Arguments<'c>(pub &'c Value);

impl Arguments<'_> {
    /// The first of `names` that is given.
    pub fn get(&self, names: &str) -> Option<&Value> {
        names.split(' ').find_map(|name| self.0.get(name))
    }

    pub fn count(&self, names: &str) -> Option<usize> {
        self.get(names).map(count)
    }

    pub fn flag(&self, names: &str, default: bool) -> bool {
        self.get(names).map_or(default, |value| value.as_bool().unwrap())
    }

    pub fn number(&self, names: &str, default: f64) -> f64 {
        self.get(names).map_or(default, |value| value.as_f64().unwrap())
    }

    pub fn text(&self, names: &str) -> Option<&str> {
        self.get(names).map(|value| value.as_str().unwrap())
    }

    pub fn texts(&self, names: &str) -> impl Iterator<Item = &str> {
        self.get(names).unwrap().as_array().unwrap().iter().map(|value| value.as_str().unwrap())
    }

    pub fn reduce(&self, default: Reduce) -> Reduce {
        let named = |name| crate::case::reduction(if name == "add" { "sum" } else { name });
        self.text("aggr aggregator_type").map_or(default, named)
    }

    /// What `network` in the oracle's `modules.py` makes.
    pub fn network(&self, d_input: usize, d_output: usize, device: &Device) -> Mlp {
        let kind = self.text("network").unwrap_or("linear");
        let widths = if kind == "linear" { vec![d_input, d_output] } else { vec![d_input, 6, d_output] };
        MlpConfig::new(widths).with_batch_norm(matches!(kind, "mlp" | "sequential_norm")).init(device)
    }
}

struct Each<F>(F);

impl<F: FnMut(DynTensor) -> DynTensor> ModuleMapper for Each<F> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        Param::initialized(ParamId::new(), self.0(param.val().into()).typed().unwrap())
    }
}

fn values(tensor: &DynTensor) -> Vec<f64> {
    tensor.clone().into_data().iter().collect()
}

/// Loads a file of `stored`, whose elements in order are `elements`.
fn load(case: &Case, stored: &[(&str, DynTensor)], elements: &[f64], module: &mut impl Module) {
    let (mut header, mut end) = (json!({}), 0);
    for (name, tensor) in stored {
        let start = end;
        end += 8 * tensor.elements();
        header[name] = json!({"dtype": "F64", "shape": tensor.shape(), "data_offsets": [start, end]});
    }
    let (header, file) = (header.to_string().into_bytes(), tempfile::NamedTempFile::new().unwrap());
    let data = elements.iter().flat_map(|value| value.to_le_bytes()).collect();
    std::fs::write(&file, [(header.len() as u64).to_le_bytes().into(), header, data].concat()).unwrap();
    let dict = StateDict::open(&file).unwrap();
    if case.op.starts_with("dgl.") { dict.load_dgl(module) } else { dict.load_pyg(module) }.unwrap()
}

/// `module` with the case's parameters. A second import, of each element's position, shows where the
/// gradient of each imported element has to go.
pub fn imported<M: Module>(case: &Case, inputs: &Tensors, module: M) -> M {
    if case.error.is_some() {
        return module;
    }
    let like = inputs.values().find(|tensor| tensor.dtype().is_float()).unwrap();
    let mut stored: Vec<(&str, DynTensor)> = Vec::from_iter(inputs.iter().filter_map(|(name, tensor)| {
        Some((name.strip_prefix("param:").or(name.strip_prefix("buffer:"))?, tensor.clone()))
    }));
    // A `state_dict` has this buffer, but the cases of `layers_pyg` list parameters alone.
    if case.op.contains(".GIN") && stored.iter().all(|(name, _)| *name != "eps") {
        stored.push(("eps", like.full_like(&[1], 0.0)));
    }
    let elements: Vec<f64> = stored.iter().flat_map(|(_, tensor)| values(tensor)).collect();
    let mut module = module.freeze().map(&mut Each(|tensor: DynTensor| like.full_like(&tensor.shape(), 0.0)));

    let mut positions = Vec::new();
    load(case, &stored, &Vec::from_iter((0..elements.len()).map(|at| at as f64)), &mut module);
    module = module.map(&mut Each(|tensor: DynTensor| {
        positions.push(TensorData::new(values(&tensor), [tensor.elements()]).convert_dtype(DType::I32));
        tensor
    }));
    load(case, &stored, &elements, &mut module);
    let (mut positions, flat) = (positions.into_iter(), || stored.iter().map(|(_, tensor)| tensor.clone().flat()));
    module.map(&mut Each(|tensor: DynTensor| {
        let at = Tensor::from_data(positions.next().unwrap(), &like.device());
        let linked = DynTensor::from(Tensor::cat(flat().collect(), 0).select(0, at)).reshape(&tensor.shape());
        assert_eq!(values(&linked), values(&tensor));
        linked
    }))
}
