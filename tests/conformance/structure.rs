use embergraph::{burn::tensor::TensorData, prelude::*};

use crate::case::{Case, Outcome, Tensors, graph, ids, out, reduction};

fn ints<const D: usize>(values: impl Iterator<Item = usize>, shape: [usize; D]) -> DynTensor {
    DynTensor::from_data(TensorData::new(values.map(|value| value as i64).collect(), shape), &Device::flex()).unwrap()
}

fn pairs(edges: &[(usize, usize)]) -> DynTensor {
    ints(edges.iter().flat_map(|&(src, dst)| [src, dst]), [edges.len(), 2])
}

fn readout(case: &Case, x: DynTensor) -> Outcome {
    let parts: Vec<Graph> = case.args["graphs"].as_array().unwrap().iter().map(graph).collect::<Result<_, _>>()?;
    let batch = Graph::batch(&parts)?;
    out(match case.text("reduce") {
        "softmax" => batch.readout_nodes()?.softmax(x),
        name => batch.readout_nodes()?.reduce(reduction(name), x),
    }?)
}

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    if case.op == "readout_nodes" {
        return readout(case, inputs["x"].clone());
    }
    let (mut g, ids) = (graph(&case.args["graph"])?, ids(&case.args["ids"]));
    if !inputs.is_empty() {
        g.ndata_mut().set("x", inputs["x"].clone())?;
        g.edata_mut().set("w", inputs["w"].clone())?;
        g.edata_mut().set_initializer("w", 1.0)?;
    }
    let made = match case.op.as_str() {
        "add_self_loop" => g.add_self_loops(),
        "remove_self_loop" => g.remove_self_loops(),
        "reverse" => Ok(g.reverse()),
        "add_reverse_edges" => g.add_reverse_edges(),
        "remove_nodes" => g.remove_nodes(ids).map(|()| g),
        "remove_edges" => g.remove_edges(ids).map(|()| g),
        "node_subgraph" => g.node_subgraph(ids),
        "in_subgraph" => g.in_subgraph(ids),
        "out_subgraph" => g.out_subgraph(ids),
        "two_hop_in_subgraph" => g.khop_in_subgraph(ids, 2),
        "to_simple" => g.to_simple(),
        "to_bidirected" => g.to_bidirected(),
        "line_graph" => g.line_graph(),
        op => panic!("unknown op {op}"),
    }?;
    let mut edges = made.edges()?;
    let mut outputs = Tensors::from([
        ("edges".into(), pairs(&edges)),
        ("num_nodes".into(), ints([made.num_nodes()].into_iter(), [1])),
    ]);
    edges.sort_unstable();
    outputs.insert("sorted_edges".into(), pairs(&edges));
    outputs.extend(made.ndata().iter().chain(made.edata().iter()).map(|(name, field)| (name.into(), field)));
    Ok(outputs)
}
