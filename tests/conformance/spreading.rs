use embergraph::{nn::*, prelude::*};

use crate::{
    call::Call,
    case::{Case, Outcome, Tensors, count, float, ids, out, outputs},
};

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let (call, x) = (Call::of(case, inputs)?, float::<2>(&inputs["x"]));
    let options = (&call.device, x.dtype());
    match case.op.as_str() {
        "pyg.LabelPropagation" => out(LabelPropagation::new(3, 0.8).apply(call.input()?)?),
        "pyg.CorrectAndSmooth" => {
            let layer = CorrectAndSmooth::new(LabelPropagation::new(3, 0.9), LabelPropagation::new(2, 0.6));
            let layer = case.args["scale"].as_f64().into_iter().fold(layer, CorrectAndSmooth::with_scale);
            let known = &Labels::new(x.dims(), ids(&case.args["known"]), ids(&case.args["classes"]))?;
            let corrected = layer.correct(call.input()?, known)?;
            let smoothed = match inputs.contains_key("edge_weight") {
                true => layer.smooth(call.input()?.with_nodes(corrected.clone()), known),
                false => layer.forward(&call.graph, x, known),
            }?;
            outputs([("corrected", corrected.into()), ("out", smoothed.into())])
        }
        "pyg.AddRandomWalkPE" => out(random_walk_encoding(&call.graph, count(&case.args["count"]), options)?),
        #[cfg(feature = "solvers")]
        "pyg.AddLaplacianEigenvectorPE" => out(laplacian_encoding(&call.graph, count(&case.args["count"]), options)?),
        op => panic!("unknown op {op}"),
    }
}
