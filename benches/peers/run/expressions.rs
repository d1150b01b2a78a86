//! The workloads of `time_peers.py`: edge expressions with all their gradients, on `arxiv_size`.

use std::{collections::BTreeMap, hint::black_box, path::Path};

use embergraph::{Features, burn::tensor::TensorData, prelude::*};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use serde::Deserialize;
use serde_json::Value;

use super::{input::array, timing::Outcome, tree, workloads::Step};

#[derive(Deserialize)]
pub struct Workload {
    /// Where its rows belong, and then its shape.
    fields: BTreeMap<String, Vec<Value>>,
    tree: Value,
    reduce: Value,
}

pub fn read(path: &Path) -> Outcome<BTreeMap<String, Workload>> {
    let text = std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(serde_json::from_str(&text)?)
}

/// Normal, as the peers' are.
fn random(shape: Vec<usize>, deviation: f32, source: &mut Xoshiro256PlusPlus, device: &Device) -> Outcome<DynTensor> {
    let mut draw =
        || (-2.0 * (1.0 - source.random::<f32>()).ln()).sqrt() * (source.random::<f32>() * std::f32::consts::TAU).cos();
    let values = Vec::from_iter((0..shape.iter().product()).map(|_| deviation * draw()));
    Ok(DynTensor::from_data(TensorData::new(values, shape), device)?)
}

fn leaf(tensor: DynTensor) -> Outcome<DynTensor> {
    Ok(match tensor.shape().len() {
        1 => Tensor::<1>::from_dyn(tensor)?.autodiff().require_grad().into(),
        2 => Tensor::<2>::from_dyn(tensor)?.autodiff().require_grad().into(),
        3 => Tensor::<3>::from_dyn(tensor)?.autodiff().require_grad().into(),
        _ => Tensor::<4>::from_dyn(tensor)?.autodiff().require_grad().into(),
    })
}

/// The step on `copies` times the edges of the graph in `folder`. Also the bytes of the fields, the result, their
/// gradients and the index, which is both ends of each edge and their grouping by either.
pub fn make(workload: Workload, folder: &Path, copies: usize, device: &Device) -> Outcome<(Step, usize)> {
    let (ends, nodes) = ([array::<i64>(folder, "src")?, array(folder, "dst")?], array::<i64>(folder, "labels")?.len());
    let [src, dst] = ends.each_ref().map(|ids| (0..copies * ids.len()).map(|edge| ids[edge % ids.len()]));
    let (graph, mut source) = (Graph::new(nodes, src, dst)?, Xoshiro256PlusPlus::seed_from_u64(0));
    drop(ends);
    let mut fields = BTreeMap::new();
    for (name, field) in workload.fields {
        let (place, axes) = field.split_first().ok_or("a field needs a place")?;
        let axes: Vec<usize> = axes.iter().map(usize::deserialize).collect::<Result<_, _>>()?;
        let (rows, deviation) = match place.as_str() {
            Some("node") => (vec![nodes], 1.0),
            Some("edge") => (vec![graph.num_edges()], 1.0),
            Some("param") => (vec![], (*axes.first().ok_or("a param needs a shape")? as f32).sqrt().recip()),
            _ => return Err(format!("there is no place {place}").into()),
        };
        fields.insert(name, leaf(random([rows, axes].concat(), deviation, &mut source, device)?)?);
    }
    let (index, given) = (24 * graph.num_edges() + 16 * nodes, fields.values().map(DynTensor::elements).sum::<usize>());
    let forward = move || tree::evaluate(&tree::expression(&workload.tree, &fields), &workload.reduce, &graph);
    let shape = {
        // Burn keeps the record of a pass until a backward pass.
        let out = forward()?;
        let shape = out.shape();
        ops::backward(out.clone(), out)?;
        shape
    };
    let upstream = random(shape, 1.0, &mut source, device)?;
    let bytes = index + 2 * size_of::<f32>() * (given + upstream.elements());
    Ok((Box::new(move || ops::backward(forward()?, upstream.clone()).map(|found| drop(black_box(found)))), bytes))
}
