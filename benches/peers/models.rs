//! The models and the training step of `inputs.py`.

use embergraph::{
    Result,
    burn::optim::{AdamConfig, GradientsParams},
    prelude::*,
};

use crate::workloads::Step;

/// The input and output width of each layer: two layers on Cora, three elsewhere.
fn layers(data: &NodeDataset, hidden: usize) -> Vec<(usize, usize)> {
    let inner = vec![hidden; if data.bag_of_words { 1 } else { 2 }];
    let widths = [vec![data.features.dims()[1]], inner, vec![data.targets.width()]].concat();
    widths.windows(2).map(|pair| (pair[0], pair[1])).collect()
}

/// One Adam step, with ReLU and dropout 0.5 between the layers. Only Cora drops input features.
fn epoch<'a, M: Module + 'a>(
    data: &'a NodeDataset,
    mut convs: Vec<M>,
    forward: fn(&M, &Graph, Tensor<2>) -> Result<Tensor<2>>,
) -> Result<Step<'a>> {
    let features = data.features.clone().autodiff();
    let first = FusedDropoutConfig::new(if data.bag_of_words { 0.5 } else { 0.0 }).init(&features.device());
    let between = FusedDropoutConfig::new(0.5).with_activation(Activation::Relu).init(&features.device());
    let labels = data.targets.to_labels(&data.split(0).train)?;
    let mut optimizer = AdamConfig::new().with_epsilon(1e-8).init();
    Ok(Box::new(move || {
        let mut x = features.clone();
        for (depth, conv) in convs.iter().enumerate() {
            x = forward(conv, &data.graph, if depth == 0 { &first } else { &between }.forward(x)?)?;
        }
        let gradients = GradientsParams::from_grads(ops::cross_entropy(x, &labels)?.backward(), &convs);
        convs = optimizer.step(0.01, std::mem::take(&mut convs), gradients);
        Ok(())
    }))
}

pub fn gcn_epoch(data: &NodeDataset, hidden: usize) -> Result<Step<'_>> {
    let device = data.features.device().autodiff();
    let convs = layers(data, hidden).into_iter().map(|(input, output)| GcnConvConfig::new(input, output).init(&device));
    epoch(data, convs.collect(), GcnConv::forward)
}

pub fn sage_epoch(data: &NodeDataset, hidden: usize) -> Result<Step<'_>> {
    let device = data.features.device().autodiff();
    let convs =
        layers(data, hidden).into_iter().map(|(input, output)| nn::SageConvConfig::new(input, output).init(&device));
    epoch(data, convs.collect(), nn::SageConv::forward)
}

pub fn gat_epoch(data: &NodeDataset, hidden: usize) -> Result<Step<'_>> {
    let (device, layers) = (data.features.device().autodiff(), layers(data, hidden));
    let convs = layers.iter().enumerate().map(|(depth, &(input, output))| {
        let heads = if depth + 1 == layers.len() {
            1
        } else if data.bag_of_words {
            8
        } else {
            4
        };
        GatConvConfig::new(input, output / heads).with_heads(heads).init(&device)
    });
    epoch(data, convs.collect(), GatConv::forward)
}
