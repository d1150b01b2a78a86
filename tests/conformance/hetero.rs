use std::collections::BTreeMap;

use embergraph::{nn::*, prelude::*};
use serde::Deserialize;

use crate::{
    case::{Case, Outcome, Tensors, float, ids},
    import::{Arguments, imported},
};

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let mut builder = Graph::builder();
    for (name, count) in Vec::<(String, usize)>::deserialize(&case.args["node_types"]).unwrap() {
        builder = builder.nodes(&name, count);
    }
    for relation in case.args["relations"].as_array().unwrap() {
        let (name, edges) = (Deserialize::deserialize(&relation["name"]).unwrap(), &relation["graph"]);
        builder = builder.edges(name, ids(&edges["src"]), ids(&edges["dst"]));
    }
    let (g, given) = (builder.build()?, Arguments(&case.args["config"]));
    let x: BTreeMap<String, Tensor<2>> =
        g.node_types().map(|name| (name.into(), float(&inputs[&format!("x:{name}")]))).collect();
    let widths: BTreeMap<String, usize> = x.iter().map(|(name, rows)| (name.clone(), rows.dims()[1])).collect();
    let (device, d_output) = (&x["paper"].device(), given.count("out_channels").unwrap());

    let outputs = match case.op.as_str() {
        "pyg.HGTConv" => {
            let config = HgtConvConfig::new(0, d_output).with_heads(given.count("heads").unwrap());
            imported(case, inputs, config.with_d_input_by_type(widths).init(&g, device)).forward(&g, &x)
        }
        "pyg.HANConv" => {
            let config = HanConvConfig::new(0, d_output).with_heads(given.count("heads").unwrap());
            imported(case, inputs, config.with_d_input_by_type(widths).init(&g, device)).forward(&g, &x)
        }
        "pyg.HeteroConv" | "dgl.HeteroGraphConv" => {
            let layer = HeteroConv::new(&g, given.reduce(Reduce::Sum), |relation| {
                let (src, _, dst) = relation.name();
                Some(SageConvConfig::new(widths[src], d_output).with_d_dst(Some(widths[dst])).init(device))
            });
            imported(case, inputs, layer).apply(&g, &x)
        }
        op => panic!("unknown op {op}"),
    }?;
    assert!(outputs.keys().eq(["author", "paper"]));
    Ok(outputs.into_iter().map(|(name, rows)| (name, rows.into())).collect())
}
