//! A two-layer GCN: `cargo run --release --example gcn [FOLDER]`

use burn::optim::{AdamConfig, GradientsParams, decay::WeightDecayConfig};
use embergraph::prelude::*;

#[derive(Module, Debug)]
struct Gcn {
    first: GcnConv,
    between: FusedDropout,
    second: GcnConv,
}

impl Gcn {
    fn forward(&self, graph: &Graph, x: Tensor<2>) -> embergraph::Result<Tensor<2>> {
        let hidden = self.between.forward(self.first.forward(graph, x)?)?;
        self.second.forward(graph, hidden)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::flex().autodiff();
    device.seed(0);
    let data = match std::env::args().nth(1) {
        Some(folder) => NodeDataset::open(folder, &device)?,
        None => NodeDataset::karate_club(&device),
    };
    let ([_, features], split) = (data.features.dims(), data.split(0));
    let labels = data.targets.to_labels(&split.train)?;

    let mut model = Gcn {
        first: GcnConvConfig::new(features, 16).init(&device),
        between: FusedDropoutConfig::new(0.5).with_activation(Activation::Relu).init(&device),
        second: GcnConvConfig::new(16, data.targets.width()).init(&device),
    };
    let mut optimizer = AdamConfig::new().with_weight_decay(Some(WeightDecayConfig::new(5e-4))).init();
    for _ in 0..200 {
        let loss = ops::cross_entropy(model.forward(&data.graph, data.features.clone())?, &labels)?;
        let gradients = GradientsParams::from_grads(loss.backward(), &model);
        model = optimizer.step(0.01, model, gradients);
    }

    let logits = model.valid().forward(&data.graph, data.features.without_autodiff())?;
    let predicted: Vec<u32> = logits.argmax(1).into_data().iter().collect();
    let right = split.test.iter().filter(|&&node| data.targets.class(node) == Some(predicted[node] as usize)).count();
    println!("{right} of {} test nodes are right", split.test.len());
    Ok(())
}
