//! The case format, and the comparison of outputs and gradients.

use std::collections::BTreeMap;

use embergraph::{
    Error,
    burn::tensor::{DType, TensorData},
    prelude::*,
};
use serde::Deserialize;
use serde_json::Value;

pub type Tensors = BTreeMap<String, DynTensor>;
pub type Outcome = embergraph::Result<Tensors>;

/// Evaluates `$body` with `$rank` as a constant.
macro_rules! by_rank {
    ($tensor:expr, $rank:ident => $body:expr) => {
        by_rank!(@arms $tensor, $rank => $body; 1 2 3 4)
    };
    (@arms $tensor:expr, $rank:ident => $body:expr; $($value:literal)*) => {
        match $tensor.shape().len() {
            $($value => {
                const $rank: usize = $value;
                $body
            })*
            other => panic!("unexpected rank {other}"),
        }
    };
}
pub(crate) use by_rank;

#[derive(Deserialize)]
pub struct Array {
    shape: Vec<usize>,
    dtype: String,
    data: Vec<Value>,
}

impl Array {
    /// Burn has no tensor without axes, so one number has the shape `[1]`.
    fn shape(&self) -> Vec<usize> {
        if self.shape.is_empty() { vec![1] } else { self.shape.clone() }
    }

    fn values(&self) -> Vec<f64> {
        self.data
            .iter()
            .map(|value| value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap()))
            .collect()
    }

    fn tensor(&self, device: &Device, float: DType) -> DynTensor {
        let data = TensorData::new(self.values(), self.shape());
        DynTensor::from_data(data.convert_dtype(if self.dtype == "float" { float } else { DType::I32 }), device)
            .unwrap()
    }

    fn compare(&self, what: &str, shape: &[usize], actual: &[f64], tolerance: f64) -> Result<(), String> {
        if shape != self.shape() {
            return Err(format!("{what} has shape {shape:?}, not {:?}", self.shape));
        }
        let expected = self.values();
        let largest =
            expected.iter().filter(|value| value.is_finite()).fold(0.0, |largest, value| value.abs().max(largest));
        let bound = if self.dtype == "float" { tolerance * (1.0 + largest) } else { 0.0 };
        let agrees = |a: f64, b: f64| a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= bound;
        match (0..expected.len()).find(|&at| !agrees(actual[at], expected[at])) {
            Some(at) => Err(format!("{what}[{at}] is {}, not {}", actual[at], expected[at])),
            None => Ok(()),
        }
    }

    fn check(&self, what: &str, actual: DynTensor, tolerance: f64) -> Result<(), String> {
        let shape = actual.shape();
        self.compare(what, &shape, &Vec::from_iter(actual.into_data().iter::<f64>()), tolerance)
    }
}

#[derive(Deserialize)]
pub struct Case {
    pub op: String,
    pub args: Value,
    inputs: BTreeMap<String, Array>,
    #[serde(default)]
    outputs: BTreeMap<String, Array>,
    #[serde(default)]
    upstream: BTreeMap<String, Array>,
    #[serde(default)]
    grads: BTreeMap<String, Array>,
    pub error: Option<String>,
}

fn is_refusal_for(why: &str, error: &Error) -> bool {
    use Error::*;
    let says = |words: &[&str]| words.iter().any(|word| why.contains(word));
    match error {
        InField { cause, .. } | InRelation { cause, .. } => is_refusal_for(why, cause),
        IdOutOfRange { .. } => says(&["past dim_size", "negative index", "out of range", "no such"]),
        Unsorted { .. } => says(&["not sorted", "decreases"]),
        Element { .. } => says(&["does not start", "does not end", "past the end", "index negative", "repeated"]),
        Shape { .. } => says(&["length", "inner sizes", "meets a matrix"]),
        Rows { .. } => says(&["node rows", "edge rows", "no row for each"]),
        Broadcast { .. } => says(&["broadcast"]),
        Bipartite { .. } => says(&["one set of nodes"]),
        MissingField { .. } => says(&["no field"]),
        _ => false,
    }
}

impl Case {
    pub fn text(&self, argument: &str) -> &str {
        self.args[argument].as_str().unwrap()
    }

    pub fn check(
        &self,
        device: &Device,
        dtype: DType,
        tolerance: f64,
        run: impl FnOnce(&Tensors) -> Outcome,
    ) -> Result<(), String> {
        let leaf = |(name, array): (&String, &Array)| {
            let mut tensor = array.tensor(device, dtype);
            if self.grads.contains_key(name) {
                tensor = by_rank!(tensor, D => float::<D>(&tensor).require_grad().into());
            }
            (name.clone(), tensor)
        };
        let inputs: Tensors = self.inputs.iter().map(leaf).collect();
        let outputs = match (run(&inputs), &self.error) {
            (Ok(outputs), None) => outputs,
            (Err(error), Some(why)) if is_refusal_for(why, &error) => return Ok(()),
            (Err(error), Some(why)) => return Err(format!("was refused with {error:?}, and not because {why}")),
            (Ok(_), Some(why)) => return Err(format!("was not refused: {why}")),
            (Err(error), None) => return Err(error.to_string()),
        };
        for (name, expected) in &self.outputs {
            expected.check(name, outputs.get(name).ok_or(format!("{name} is missing"))?.clone(), tolerance)?;
        }

        let weighted = |(name, upstream): (&String, &Array)| by_rank!(outputs[name], D => (float::<D>(&outputs[name]) * float::<D>(&upstream.tensor(device, dtype))).sum());
        let loss =
            self.upstream.iter().filter(|(_, upstream)| !upstream.data.is_empty()).map(weighted).reduce(|a, b| a + b);
        let gradients = loss.map(|loss| loss.backward());
        for (name, expected) in &self.grads {
            let (input, what) = (&inputs[name], format!("the gradient of {name}"));
            match gradients
                .as_ref()
                .and_then(|all| by_rank!(input, D => float::<D>(input).grad(all).map(DynTensor::from)))
            {
                Some(gradient) => expected.check(&what, gradient, tolerance),
                None => expected.compare(&what, &input.shape(), &vec![0.0; expected.data.len()], tolerance),
            }?;
        }
        Ok(())
    }
}

pub fn float<const D: usize>(tensor: &DynTensor) -> Tensor<D> {
    tensor.clone().typed().unwrap()
}

pub fn out(tensor: impl Into<DynTensor>) -> Outcome {
    Ok([("out".into(), tensor.into())].into())
}

pub fn outputs<const N: usize>(named: [(&str, DynTensor); N]) -> Outcome {
    Ok(named.into_iter().map(|(name, tensor)| (name.into(), tensor)).collect())
}

/// Ids as an output, on the CPU.
pub fn listed(ids: impl IntoIterator<Item = usize>) -> DynTensor {
    let ids = Vec::from_iter(ids.into_iter().map(|id| id as i32));
    DynTensor::from_data(TensorData::new(ids.clone(), [ids.len()]), &Device::flex()).unwrap()
}

/// A batch of graphs of these sizes, without edges.
pub fn batch(sizes: &Value) -> embergraph::Result<Graph> {
    let without_edges = |&size: &i64| Graph::from_edges::<i32>(size as usize, []).unwrap();
    Graph::batch(&Vec::from_iter(ids(sizes).iter().map(without_edges)))
}

pub fn ids(list: &Value) -> Vec<i64> {
    Vec::deserialize(list).unwrap()
}

pub fn count(value: &Value) -> usize {
    usize::deserialize(value).unwrap()
}

pub fn graph(edges: &Value) -> embergraph::Result<Graph> {
    let (src, dst) = (ids(&edges["src"]), ids(&edges["dst"]));
    match (count(&edges["num_src"]), count(&edges["num_dst"])) {
        (num_src, num_dst) if num_src == num_dst => Graph::new(num_src, src, dst),
        (num_src, num_dst) => Graph::bipartite(num_src, num_dst, src, dst),
    }
}

pub fn reduction(name: &str) -> Reduce {
    match name {
        "sum" => Reduce::Sum,
        "mean" => Reduce::Mean,
        "max" => Reduce::Max,
        "min" => Reduce::Min,
        "var" => Reduce::Variance,
        "std" => Reduce::Deviation,
        _ => panic!("unknown reducer {name}"),
    }
}

/// By the names of `torch_scatter` and of `dgl.sparse`.
pub fn reduction_of_groups(name: &str) -> Reduction {
    match name {
        "sum" => Reduction::Sum,
        "mul" | "sprod" => Reduction::Product,
        "mean" | "smean" => Reduction::Mean,
        "min" | "smin" => Reduction::Min,
        "max" | "smax" => Reduction::Max,
        "std" => Reduction::Std,
        "logsumexp" => Reduction::LogSumExp,
        _ => panic!("unknown reduction {name}"),
    }
}
