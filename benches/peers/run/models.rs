//! The models and the training step of `inputs.py`.

use embergraph::{
    Result,
    burn::optim::{AdamConfig, GradientsParams},
    nn::NodeInput,
    prelude::*,
};

use super::{input::Input, workloads::Step};

/// One Adam step, with ReLU and dropout 0.5 between the layers. Only Cora drops input features.
fn epoch<M: Module + 'static>(
    input: Input,
    features: NodeInput,
    mut convs: Vec<M>,
    forward: fn(&M, &Graph, NodeInput) -> Result<Tensor<2>>,
) -> Result<Step> {
    let (graph, device) = (input.graph()?, input.features.device().autodiff());
    let first = FusedDropoutConfig::new(if input.is_cora { 0.5 } else { 0.0 }).init(&device);
    let between = FusedDropoutConfig::new(0.5).with_activation(Activation::Relu).init(&device);
    let shape = [input.nodes(), input.widths(0).pop().unwrap_or(0)];
    let labels = Labels::new(shape, &input.train, input.train.iter().map(|&node| input.labels[node as usize]))?;
    let mut optimizer = AdamConfig::new().with_epsilon(1e-8).init();
    Ok(Box::new(move || {
        // The peers' epochs keep all five arrays.
        let _held = &input;
        let mut x = forward(&convs[0], &graph, first.forward_input(features.clone())?)?;
        for conv in &convs[1..] {
            x = forward(conv, &graph, between.forward_input(x)?)?;
        }
        let gradients = GradientsParams::from_grads(ops::cross_entropy(x, &labels)?.backward(), &convs);
        convs = optimizer.step(0.01, std::mem::take(&mut convs), gradients);
        Ok(())
    }))
}

/// `model` is "gcn", "sage" or "gat".
pub fn of(model: &str, input: Input, features: NodeInput, hidden: usize) -> Result<Step> {
    let (device, widths) = (input.features.device().autodiff(), input.widths(hidden));
    let layers = widths.windows(2).map(|pair| (pair[0], pair[1]));
    match model {
        "gcn" => {
            let convs = layers.map(|(input, output)| GcnConvConfig::new(input, output).init(&device));
            epoch(input, features, convs.collect(), GcnConv::forward)
        }
        "sage" => {
            let convs = layers.map(|(input, output)| nn::SageConvConfig::new(input, output).init(&device));
            epoch(input, features, convs.collect(), nn::SageConv::forward)
        }
        _ => {
            let heads = std::iter::repeat_n(if input.is_cora { 8 } else { 4 }, widths.len() - 2).chain([1]);
            let convs = (layers.zip(heads)).map(|((input, output), heads)| {
                GatConvConfig::new(input, output / heads).with_heads(heads).init(&device)
            });
            epoch(input, features, convs.collect(), GatConv::forward)
        }
    }
}
