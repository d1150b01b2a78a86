use embergraph::nn::*;

use crate::{
    call::{Call, OUT},
    case::{Case, Outcome, Tensors, batch, out, outputs, reduction},
    import::Arguments,
};

fn norm(given: Arguments) -> Norm {
    match given.get("norm").map(|name| name.as_str()) {
        None => Norm::Batch,
        Some(None) => Norm::None,
        Some(Some("layer")) => Norm::Layer,
        Some(Some(other)) => panic!("unknown norm {other}"),
    }
}

fn gen_conv(&Call { given, ref device, d_input, d_output, d_dst, d_edge, .. }: &Call) -> GenConv {
    let config = GenConvConfig::new(d_input, d_output).with_aggregator(match given.text("aggr") {
        None => GenAggregator::Softmax,
        Some("softmax_sg") => GenAggregator::DetachedSoftmax,
        Some("powermean") => GenAggregator::PowerMean,
        Some(other) => GenAggregator::Plain(reduction(other)),
    });
    let config = config.with_exponent(given.number("t p", 1.0)).with_learn_exponent(given.flag("learn_t", false));
    let config = config.with_message_norm(given.flag("msg_norm", false)).with_norm(norm(given));
    let config =
        config.with_learn_message_scale(given.flag("learn_msg_scale", false)).with_bias(given.flag("bias", false));
    config.with_layers(given.count("num_layers").unwrap_or(2)).with_d_dst(d_dst).with_d_edge(d_edge).init(device)
}

fn pna_conv(&Call { given, ref device, d_input, d_output, d_edge, .. }: &Call) -> PnaConv {
    let scalers = given.texts("scalers").map(|name| match name {
        "identity" => PnaScaler::Identity,
        "amplification" => PnaScaler::Amplification,
        "attenuation" => PnaScaler::Attenuation,
        "linear" => PnaScaler::Linear,
        "inverse_linear" => PnaScaler::InverseLinear,
        other => panic!("unknown scaler {other}"),
    });
    let aggregators = given.texts("aggregators").map(reduction).collect();
    let [towers, pre, post] = ["towers", "pre_layers", "post_layers"].map(|name| given.count(name).unwrap_or(1));
    let config = PnaConvConfig::new(d_input, d_output, aggregators, scalers.collect(), Vec::new()).with_towers(towers);
    let config =
        config.with_pre_layers(pre).with_post_layers(post).with_divide_input(given.flag("divide_input", false));
    config.with_train_norm(given.flag("train_norm", false)).with_d_edge(d_edge).init(device)
}

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let call @ &Call { given, ref device, d_input, d_output, d_dst, d_edge, .. } = &Call::of(case, inputs)?;
    let [normalize, loops] = ["normalize", "add_self_loops"].map(|name| given.flag(name, true));
    match case.op.as_str() {
        "pyg.GCN2Conv" => {
            let config = Gcn2ConvConfig::new(d_input, given.number("alpha", f64::NAN)).with_layer(given.count("layer"));
            let config =
                config.with_theta(given.get("theta").and_then(|theta| theta.as_f64())).with_normalize(normalize);
            call.run(
                config.with_shared_weights(given.flag("shared_weights", true)).with_add_self_loops(loops).init(device),
            )
        }
        "pyg.FAConv" => {
            let config = FaConvConfig::new(d_input).with_eps(given.number("eps", 0.1));
            call.run(config.with_normalize(normalize).with_add_self_loops(loops).init(device))
        }
        "pyg.GENConv" => call.run(gen_conv(call)),
        "pyg.PNAConv" => call.run(pna_conv(call)),
        "pyg.FiLMConv" => {
            let config = FilmConvConfig::new(d_input, d_output).with_d_dst(d_dst);
            call.run(config.with_num_relations(given.count("num_relations").unwrap_or(1)).init(device))
        }
        "pyg.DirGNNConv" => {
            let config = DirGnnConvConfig::new(d_input, OUT).with_alpha(given.number("alpha", 0.5));
            let config = config.with_root_weight(given.flag("root_weight", true));
            match given.text("conv").unwrap() {
                "SAGEConv" => {
                    call.run(config.init([(); 2].map(|()| SageConvConfig::new(d_input, OUT).init(device)), device))
                }
                "GCNConv" => {
                    call.run(config.init([(); 2].map(|()| GcnConvConfig::new(d_input, OUT).init(device)), device))
                }
                "GATConv" => {
                    call.run(config.init([(); 2].map(|()| GatConvConfig::new(d_input, OUT).init(device)), device))
                }
                other => panic!("unknown layer {other}"),
            }
        }
        "pyg.GPSConv" => {
            let local =
                GineConvConfig::new(d_input).with_d_edge(Some(3)).init(given.network(d_input, d_input, device), device);
            let config = GpsConvConfig::new(d_input).with_heads(given.count("heads").unwrap()).with_norm(norm(given));
            let layer = call.loaded(config.init(given.flag("conv", true).then_some(local), device));
            out(layer.apply(call.input()?.with_batch(&batch(given.get("sizes").unwrap())?)?)?)
        }
        "paper.MeshGraphNet" => {
            let config = MeshGraphNetConfig::new(d_input, 3, OUT).with_hidden(6).with_hidden_layers(1);
            call.run(config.with_steps(given.count("steps").unwrap()).init(device))
        }
        "dgl.GatedGCNConv" => {
            let config = GatedGcnConvConfig::new(d_input, d_edge.unwrap(), d_output);
            let layer = call.loaded(config.with_batch_norm(given.flag("batch_norm", true)).init(device));
            let (nodes, edges) = layer.forward(&call.graph, call.nodes("x"), call.optional("edge_attr").unwrap())?;
            outputs([("out", nodes.into()), ("edges", edges.into())])
        }
        op => panic!("unknown op {op}"),
    }
}
