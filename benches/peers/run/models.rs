//! The models and the training step of `inputs.py`.

use embergraph::{
    Result,
    burn::optim::GradientsParams,
    nn::{Extra, Focus, Inputs, Layer, NodeInput, PnaScaler},
    prelude::*,
    train::FusedAdam,
};

use super::{input::Input, workloads::Step};

/// One Adam step, with ReLU and dropout 0.5 between the layers. Only Cora drops input features.
fn epoch<L: Module + Layer + 'static>(
    input: Input,
    features: NodeInput,
    mut convs: Vec<L>,
    d_edge: Option<usize>,
) -> Result<Step> {
    let (graph, device) = (input.graph()?, input.features.device().autodiff());
    let first = FusedDropoutConfig::new(if input.is_cora { 0.5 } else { 0.0 }).init(&device);
    let between = FusedDropoutConfig::new(0.5).with_activation(Activation::Relu).init(&device);
    let shape = [input.nodes(), input.widths(0).pop().unwrap_or(0)];
    let labels = Labels::new(shape, &input.train, input.train.iter().map(|&node| input.labels[node as usize]))?;
    let of_edges = d_edge.map(|width| input.random([input.src.len(), width]).autodiff());
    // As `train_nodes` does, each layer is told which of its rows the loss depends on.
    let last = convs[0].reads(Extra::Focus).then(|| Focus::new(&graph, &input.train)).transpose()?;
    let mut focuses =
        Vec::from_iter(std::iter::successors(last, |focus| Some(focus.widened().clone())).take(convs.len()));
    focuses.reverse();
    let forward = move |convs: &[L], depth: usize, x: NodeInput| {
        convs[depth]
            .apply(Inputs::new(&graph, x)?.with_features(of_edges.clone()).with_focus(focuses.get(depth).cloned()))
    };
    let mut optimizer = FusedAdam::new().init();
    Ok(Box::new(move || {
        // The peers' epochs keep all five arrays.
        let _held = &input;
        let mut x = forward(&convs, 0, first.forward_input(features.clone())?)?;
        for depth in 1..convs.len() {
            x = forward(&convs, depth, between.forward_input(x)?)?;
        }
        let gradients = GradientsParams::from_grads(ops::cross_entropy(x, &labels)?.backward(), &convs);
        convs = optimizer.step(0.01, std::mem::take(&mut convs), gradients);
        Ok(())
    }))
}

/// `model` is what follows `epoch_` in a workload's name.
pub fn of(model: &str, input: Input, features: NodeInput, hidden: usize) -> Result<Step> {
    let (device, widths) = (&input.features.device().autodiff(), input.widths(hidden));
    let mlp = |from: usize, to: usize| nn::MlpConfig::new(vec![from, hidden, to]);
    let d_edge = (model == "gine").then_some(8);
    // The last layer has one head.
    let heads = std::iter::repeat_n(if input.is_cora { 8 } else { 4 }, widths.len() - 2).chain([1]);
    let shapes = widths.windows(2).zip(heads).map(|(pair, heads)| (pair[0], pair[1], heads));
    macro_rules! stack {
        ($layer:expr) => {
            epoch(input, features, shapes.map($layer).collect(), d_edge)
        };
    }
    match model {
        "gcn" => stack!(|(from, to, _)| GcnConvConfig::new(from, to).init(device)),
        "sage" => stack!(|(from, to, _)| nn::SageConvConfig::new(from, to).init(device)),
        "gat" => stack!(|(from, to, heads)| GatConvConfig::new(from, to / heads).with_heads(heads).init(device)),
        "gatv2" => {
            stack!(|(from, to, heads)| nn::Gatv2ConvConfig::new(from, to / heads).with_heads(heads).init(device))
        }
        "transformer" => {
            stack!(|(from, to, heads)| nn::TransformerConvConfig::new(from, to / heads).with_heads(heads).init(device))
        }
        "edge_conv" => stack!(|(from, to, _)| nn::EdgeConvConfig::new().init(mlp(2 * from, to).init(device))),
        "gin" => {
            stack!(
                |(from, to, _)| nn::GinConvConfig::new().init(mlp(from, to).with_batch_norm(true).init(device), device)
            )
        }
        "gine" => {
            stack!(|(from, to, _)| nn::GineConvConfig::new(from)
                .with_d_edge(d_edge)
                .init(mlp(from, to).init(device), device))
        }
        "gen" => stack!(|(from, to, _)| nn::GenConvConfig::new(from, to).init(device)),
        "res_gated" => stack!(|(from, to, _)| nn::ResGatedConvConfig::new(from, to).init(device)),
        "pna" => {
            let aggregators = vec![Reduce::Mean, Reduce::Min, Reduce::Max, Reduce::Deviation];
            let scalers = vec![PnaScaler::Identity, PnaScaler::Amplification, PnaScaler::Attenuation];
            let degrees = nn::PnaConvConfig::count_degrees([&input.graph()?])?;
            stack!(|(from, to, _)| {
                nn::PnaConvConfig::new(from, to, aggregators.clone(), scalers.clone(), degrees.clone()).init(device)
            })
        }
        _ => Err(embergraph::Error::user(format!("there is no model {model}"))),
    }
}
