use embergraph::{nn::*, prelude::*};

use crate::{
    case::{Case, Outcome, Tensors, batch, float, out},
    import::{Arguments, imported},
};

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let g = batch(&case.args["sizes"])?;
    let (x, given) = (float::<2>(&inputs["x"]), Arguments(&case.args["config"]));
    let (device, [_, width]) = (&x.device(), x.dims());
    out(match case.op.as_str() {
        "pyg.global_pool" => global_pool(&g, given.reduce(Reduce::Sum), x),
        "pyg.AttentionalAggregation" | "dgl.GlobalAttentionPooling" => {
            let gate = given.network(width, given.count("scores").unwrap(), device);
            let value = given.flag("values", false).then(|| given.network(width, 4, device));
            imported(case, inputs, AttentionPool::new(gate, value)).forward(&g, x)
        }
        "pyg.GraphNorm" => imported(case, inputs, GraphNormConfig::new(width).init(device)).forward(&g, x),
        "pyg.Set2Set" => {
            let config = Set2SetConfig::new(width, given.count("processing_steps").unwrap());
            imported(case, inputs, config.init(device)).forward(&g, x)
        }
        "pyg.JumpingKnowledge" => {
            let config = JumpingKnowledgeConfig::new(match given.text("mode").unwrap() {
                "cat" => Jump::Concat,
                "max" => Jump::Max,
                "lstm" => Jump::Lstm { width, layers: 3 },
                other => panic!("unknown mode {other}"),
            });
            let outputs = ["x", "x1", "x2"].map(|name| float(&inputs[name]));
            Ok(imported(case, inputs, config.init(device)).forward(&outputs)?)
        }
        op => panic!("unknown op {op}"),
    }?)
}
