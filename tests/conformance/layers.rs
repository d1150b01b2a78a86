use embergraph::{
    burn::module::{Param, ParamId},
    prelude::*,
};

use crate::case::{Case, Outcome, Tensors, count, float, graph, out};

/// Keeps the tensor's place in the autodiff graph.
fn param<const D: usize>(tensor: Tensor<D>) -> Param<Tensor<D>> {
    Param::initialized(ParamId::new(), tensor)
}

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let (g, x, config) = (graph(&case.args["graph"])?, float::<2>(&inputs["x"]), &case.args["config"]);
    let (d_input, d_output) = (count(&config["in_channels"]), count(&config["out_channels"]));
    let flag = |name: &str| config[name].as_bool().unwrap_or(true);
    let given = |name: &str| inputs.get(&format!("param:{name}"));
    let linear = |name: &str| given(name).map(|weight| param(float::<2>(weight).transpose()));
    let attention = |name: &str| given(name).map(|vectors| param(float::<3>(vectors).squeeze_dim::<2>(0)));
    let bias = given("bias").map(|bias| param(float::<1>(bias)));
    out(match case.op.as_str() {
        "pyg.GCNConv" => {
            let mut layer =
                GcnConvConfig::new(d_input, d_output).with_add_self_loops(flag("add_self_loops")).init(&x.device());
            (layer.weight, layer.bias) = (linear("lin.weight").unwrap(), bias);
            match inputs.get("edge_weight") {
                Some(weights) => layer.forward_weighted(&g, x, float(weights)),
                None => layer.forward(&g, x),
            }
        }
        "pyg.GATConv" => {
            let config =
                GatConvConfig::new(d_input, d_output).with_heads(count(&config["heads"])).with_concat(flag("concat"));
            let mut layer = config.with_add_self_loops(flag("add_self_loops")).init(&x.device());
            (layer.weight, layer.bias) = (linear("lin.weight").unwrap(), bias);
            (layer.attention_src, layer.attention_dst) = (attention("att_src").unwrap(), attention("att_dst").unwrap());
            (layer.edge_weight, layer.attention_edge) = (linear("lin_edge.weight"), attention("att_edge"));
            match inputs.get("edge_attr") {
                Some(features) => layer.forward_with_edges(&g, x, float(features)),
                None => layer.forward(&g, x),
            }
        }
        op => panic!("unknown op {op}"),
    }?)
}
