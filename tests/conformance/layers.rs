use embergraph::{nn::*, prelude::*};

use crate::{
    call::{Call, OUT},
    case::{Case, Outcome, Tensors, outputs},
};

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let call @ &Call { given, ref device, d_input, d_output, d_dst, d_edge, .. } = &Call::of(case, inputs)?;
    let hops = given.count("K k").unwrap_or_default();
    let (is_pyg, heads) = (case.op.starts_with("pyg."), given.count("heads num_heads").unwrap_or(1));
    let [bias, concat, root] = ["bias", "concat", "root_weight self_loop"].map(|names| given.flag(names, true));
    let (loops, train_eps) = (given.flag("add_self_loops", is_pyg), given.flag("train_eps learn_eps", false));

    macro_rules! attention {
        ($config:expr) => {{
            let config = $config.with_heads(heads).with_concat(concat).with_bias(bias);
            let layer = config.with_d_dst(d_dst).with_d_edge(d_edge).init(device);
            if case.args["attention"] == true {
                let (layer, features) = (call.loaded(layer), call.optional("edge_attr"));
                let (out, found) = layer.forward_with_attention(&call.graph, call.nodes("x"), features)?;
                return outputs([("out", out.into()), ("attention", found.weights.into())]);
            }
            call.run(layer)
        }};
    }

    match case.op.as_str() {
        "pyg.GCNConv" | "dgl.GraphConv" => {
            let normalization = match given.text("norm") {
                None => Normalization::InDegrees,
                Some("both") => Normalization::Both,
                Some("right") => Normalization::Right,
                Some("left") => Normalization::Left,
                Some("none") => Normalization::None,
                Some(other) => panic!("unknown norm {other}"),
            };
            let config = GcnConvConfig::new(d_input, d_output).with_normalization(normalization);
            call.run(config.with_add_self_loops(loops).with_bias(bias).init(device))
        }
        "pyg.GATConv" | "dgl.GATConv" => attention!(GatConvConfig::new(d_input, d_output).with_add_self_loops(loops)),
        "pyg.GATv2Conv" | "dgl.GATv2Conv" => {
            let config =
                Gatv2ConvConfig::new(d_input, d_output).with_negative_slope(given.number("negative_slope", 0.2));
            attention!(config.with_add_self_loops(loops).with_output_bias(is_pyg))
        }
        "pyg.TransformerConv" => {
            let config = TransformerConvConfig::new(d_input, d_output).with_root_weight(root);
            attention!(config.with_gated(given.flag("beta", false)))
        }
        "pyg.SAGEConv" | "dgl.SAGEConv" => {
            let kind = given.text("aggr aggregator_type").unwrap_or("mean");
            let config = SageConvConfig::new(d_input, d_output).with_aggregator(match kind {
                "mean" => SageAggregator::Mean,
                "sum" => SageAggregator::Sum,
                "max" | "pool" => SageAggregator::Max,
                "gcn" => SageAggregator::Gcn,
                other => panic!("unknown aggregator {other}"),
            });
            let config = config.with_project(given.flag("project", kind == "pool")).with_root_weight(root);
            call.run(config.with_normalize(given.flag("normalize", false)).with_d_dst(d_dst).init(device))
        }
        "pyg.GraphConv" => {
            let config = GraphConvConfig::new(d_input, d_output).with_reduce(given.reduce(Reduce::Sum));
            call.run(config.with_bias(bias).with_d_dst(d_dst).init(device))
        }
        "pyg.GINConv" | "dgl.GINConv" => {
            let config = GinConvConfig::new().with_train_eps(train_eps).with_reduce(given.reduce(Reduce::Sum));
            call.run(config.init(given.network(d_input, OUT, device), device))
        }
        "pyg.GINEConv" => {
            let config = GineConvConfig::new(d_input).with_d_edge(d_edge).with_train_eps(train_eps);
            call.run(config.init(given.network(d_input, OUT, device), device))
        }
        "pyg.EdgeConv" => {
            let config = EdgeConvConfig::new().with_reduce(given.reduce(Reduce::Max));
            call.run(config.init(given.network(2 * d_input, OUT, device)))
        }
        "pyg.SGConv" | "dgl.SGConv" => {
            call.run(SgcConvConfig::new(d_input, d_output).with_hops(hops).with_add_self_loops(loops).init(device))
        }
        "pyg.TAGConv" | "dgl.TAGConv" => call.run(TagConvConfig::new(d_input, d_output).with_hops(hops).init(device)),
        "pyg.ChebConv" | "dgl.ChebConv" => {
            let config = ChebConvConfig::new(d_input, d_output, hops);
            call.run(config.with_lambda_max(given.number("lambda_max", 2.0)).init(device))
        }
        "pyg.APPNP" | "dgl.APPNPConv" => {
            let config = AppnpConfig::new().with_hops(hops).with_alpha(given.number("alpha", 0.1));
            call.run(config.with_add_self_loops(loops).init())
        }
        "pyg.LGConv" => call.run(LightGcnConv::new()),
        "pyg.GatedGraphConv" => {
            let config = GatedGraphConvConfig::new(d_output, given.count("num_layers").unwrap());
            call.run(config.with_reduce(given.reduce(Reduce::Sum)).with_bias(bias).init(device))
        }
        "pyg.ResGatedGraphConv" => {
            call.run(ResGatedConvConfig::new(d_input, d_output).with_d_dst(d_dst).with_d_edge(d_edge).init(device))
        }
        "pyg.CGConv" => {
            let config = CgConvConfig::new(d_input).with_reduce(given.reduce(Reduce::Sum));
            let config = config.with_batch_norm(given.flag("batch_norm", false));
            call.run(config.with_d_dst(d_dst).with_d_edge(d_edge).init(device))
        }
        "pyg.RGCNConv" | "dgl.RelGraphConv" => {
            let relations = given.count("num_relations num_rels").unwrap();
            let config = RgcnConvConfig::new(d_input, d_output, relations).with_num_bases(given.count("num_bases"));
            let config = config.with_reduce(given.reduce(if is_pyg { Reduce::Mean } else { Reduce::Sum }));
            call.run(config.with_root_weight(root).with_d_dst(d_dst).init(device))
        }
        op => panic!("unknown op {op}"),
    }
}
