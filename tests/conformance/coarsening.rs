use embergraph::{nn::*, prelude::*};
use embergraph_tensor::Unchecked;

use crate::{
    case::{Case, Outcome, Tensors, float, graph, listed, outputs},
    import::{Arguments, imported},
};

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let g = Graph::batch(&Vec::from_iter(
        case.args["graphs"].as_array().unwrap().iter().map(|edges| graph(edges).unwrap()),
    ))?;
    let (x, given) = (float::<2>(&inputs["x"]), Arguments(&case.args["config"]));
    let (device, [_, width]) = (&x.device(), x.dims());
    let (ratio, multiplier) = (given.number("ratio", 0.5), given.number("multiplier", 1.0));
    let min_score = given.get("min_score").and_then(|least| least.as_f64());
    let pooled = match case.op.as_str() {
        "pyg.TopKPooling" => {
            let config = TopKPoolingConfig::new(width).with_ratio(ratio).with_min_score(min_score);
            imported(case, inputs, config.with_multiplier(multiplier).init(device)).forward(&g, x)
        }
        "pyg.SAGPooling" => {
            let config = SagPoolingConfig::new(width).with_ratio(ratio).with_min_score(min_score);
            imported(case, inputs, config.with_multiplier(multiplier).init(device)).forward(&g, x)
        }
        "pyg.dense_diff_pool" => {
            let found = diff_pool(&g, x, float(&inputs["scores"]), inputs.get("edge_weight").map(float))?;
            let [link, entropy] = [found.link_loss, found.entropy_loss].map(DynTensor::from);
            return outputs([
                ("out", found.x.into()),
                ("weights", found.weights.into()),
                ("link_loss", link),
                ("entropy_loss", entropy),
            ]);
        }
        op => panic!("unknown op {op}"),
    }?;
    let edges = pooled.graph.topology()?;
    outputs([
        ("out", pooled.x.into()),
        (
            "edge_index",
            listed(edges.src().iter().chain(edges.dst()).map(|&id| id as usize)).reshape(&[2, edges.num_edges()]),
        ),
        ("sizes", listed(pooled.graph.readout_nodes()?.counts())),
        ("kept", listed(pooled.kept.iter().map(|&id| id as usize))),
        ("scores", pooled.scores.into()),
    ])
}
