use embergraph::{TypedEdges, nn::*, prelude::*};

use crate::{
    case::{Case, Outcome, Tensors, count, float, graph, out},
    import::{Arguments, imported},
};

/// The width of the network's output, in the layers that wrap one.
const OUT: usize = 4;

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let (g, nodes, given) = (graph(&case.args["graph"])?, float::<2>(&inputs["x"]), Arguments(&case.args["config"]));
    let (device, [_, d_input]) = (&nodes.device(), nodes.dims());
    let x: NodeInput = match inputs.get("x_dst") {
        Some(dst) => (nodes, float(dst)).into(),
        None => nodes.into(),
    };
    let d_output = given.count("out_channels out_feats out_feat").unwrap_or(OUT);
    let d_dst = given.get("in_channels in_feats channels").and_then(|widths| widths.get(1)).map(count);
    let (d_edge, hops) = (given.count("edge_dim dim"), given.count("K k").unwrap_or_default());
    let (is_pyg, heads) = (case.op.starts_with("pyg."), given.count("heads num_heads").unwrap_or(1));
    let [bias, concat, root] = ["bias", "concat", "root_weight self_loop"].map(|names| given.flag(names, true));
    let (loops, train_eps) = (given.flag("add_self_loops", is_pyg), given.flag("train_eps learn_eps", false));
    let (weights, features) = (inputs.get("edge_weight").map(float::<1>), inputs.get("edge_attr").map(float::<2>));

    macro_rules! weighted {
        ($layer:expr) => {{
            let layer = imported(case, inputs, $layer);
            out(match weights {
                Some(weights) => layer.forward_weighted(&g, x, weights),
                None => layer.forward(&g, x),
            }?)
        }};
    }
    macro_rules! with_edges {
        ($layer:expr) => {{
            let layer = imported(case, inputs, $layer);
            out(match features {
                Some(features) => layer.forward_with_edges(&g, x, features),
                None => layer.forward(&g, x),
            }?)
        }};
    }
    macro_rules! attention {
        ($config:expr) => {{
            let config = $config.with_heads(heads).with_concat(concat).with_bias(bias);
            let layer = config.with_d_dst(d_dst).with_d_edge(d_edge).init(device);
            if case.args["attention"] == true {
                let (out, found) = imported(case, inputs, layer).forward_with_attention(&g, x, features)?;
                return Ok([("out".into(), out.into()), ("attention".into(), found.weights.into())].into());
            }
            with_edges!(layer)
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
            weighted!(config.with_add_self_loops(loops).with_bias(bias).init(device))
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
            weighted!(config.with_normalize(given.flag("normalize", false)).with_d_dst(d_dst).init(device))
        }
        "pyg.GraphConv" => {
            let config = GraphConvConfig::new(d_input, d_output).with_reduce(given.reduce(Reduce::Sum));
            weighted!(config.with_bias(bias).with_d_dst(d_dst).init(device))
        }
        "pyg.GINConv" | "dgl.GINConv" => {
            let config = GinConvConfig::new().with_train_eps(train_eps).with_reduce(given.reduce(Reduce::Sum));
            weighted!(config.init(given.network(d_input, OUT, device), device))
        }
        "pyg.GINEConv" => {
            let config = GineConvConfig::new(d_input).with_d_edge(d_edge).with_train_eps(train_eps);
            let layer = imported(case, inputs, config.init(given.network(d_input, OUT, device), device));
            out(layer.forward_with_edges(&g, x, features.unwrap())?)
        }
        "pyg.EdgeConv" => {
            let config = EdgeConvConfig::new().with_reduce(given.reduce(Reduce::Max));
            out(imported(case, inputs, config.init(given.network(2 * d_input, OUT, device))).forward(&g, x)?)
        }
        "pyg.SGConv" | "dgl.SGConv" => {
            weighted!(SgcConvConfig::new(d_input, d_output).with_hops(hops).with_add_self_loops(loops).init(device))
        }
        "pyg.TAGConv" | "dgl.TAGConv" => weighted!(TagConvConfig::new(d_input, d_output).with_hops(hops).init(device)),
        "pyg.ChebConv" | "dgl.ChebConv" => {
            let config = ChebConvConfig::new(d_input, d_output, hops);
            weighted!(config.with_lambda_max(given.number("lambda_max", 2.0)).init(device))
        }
        "pyg.APPNP" | "dgl.APPNPConv" => {
            let config = AppnpConfig::new().with_hops(hops).with_alpha(given.number("alpha", 0.1));
            weighted!(config.with_add_self_loops(loops).init())
        }
        "pyg.LGConv" => weighted!(LightGcnConv::new()),
        "pyg.GatedGraphConv" => {
            let config = GatedGraphConvConfig::new(d_output, given.count("num_layers").unwrap());
            weighted!(config.with_reduce(given.reduce(Reduce::Sum)).with_bias(bias).init(device))
        }
        "pyg.ResGatedGraphConv" => {
            with_edges!(ResGatedConvConfig::new(d_input, d_output).with_d_dst(d_dst).with_d_edge(d_edge).init(device))
        }
        "pyg.CGConv" => {
            let config = CgConvConfig::new(d_input).with_reduce(given.reduce(Reduce::Sum));
            let config = config.with_batch_norm(given.flag("batch_norm", false));
            with_edges!(config.with_d_dst(d_dst).with_d_edge(d_edge).init(device))
        }
        "pyg.RGCNConv" | "dgl.RelGraphConv" => {
            let relations = given.count("num_relations num_rels").unwrap();
            let types = inputs.get("edge_type").or(inputs.get("etypes")).unwrap().clone().into_data();
            let config = RgcnConvConfig::new(d_input, d_output, relations).with_num_bases(given.count("num_bases"));
            let config = config.with_reduce(given.reduce(if is_pyg { Reduce::Mean } else { Reduce::Sum }));
            let layer = imported(case, inputs, config.with_root_weight(root).with_d_dst(d_dst).init(device));
            out(layer.forward(&TypedEdges::new(&g, types.iter::<i64>(), relations)?, x)?)
        }
        op => panic!("unknown op {op}"),
    }
}
