//! A two-layer GCN: `cargo run --release --example gcn [FOLDER]`

use std::time::Instant;

use burn::optim::{AdamConfig, GradientsParams};
use embergraph::{nn::NodeInput, prelude::*};

#[global_allocator]
static ALLOCATOR: embergraph::Allocator = embergraph::Allocator::new();

const EPOCHS: u32 = 200;

#[derive(Module, Debug)]
struct Gcn {
    before: FusedDropout,
    first: GcnConv,
    between: FusedDropout,
    second: GcnConv,
}

impl Gcn {
    fn forward(&self, graph: &Graph, x: NodeInput) -> embergraph::Result<Tensor<2>> {
        let hidden = self.first.forward(graph, self.before.forward_input(x)?)?;
        self.second.forward(graph, self.between.forward(hidden)?)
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
    let x = NodeInput::compact(data.features.clone())?;

    let mut model = Gcn {
        before: FusedDropoutConfig::new(0.5).init(&device),
        first: GcnConvConfig::new(features, 16).init(&device),
        between: FusedDropoutConfig::new(0.5).with_activation(Activation::Relu).init(&device),
        second: GcnConvConfig::new(16, data.targets.width()).init(&device),
    };
    let mut optimizer = AdamConfig::new().init();
    let start = Instant::now();
    for _ in 0..EPOCHS {
        let loss = ops::cross_entropy(model.forward(&data.graph, x.clone())?, &labels)?;
        let gradients = GradientsParams::from_grads(loss.backward(), &model);
        model = optimizer.step(0.01, model, gradients);
    }
    println!("{:.2?} an epoch", start.elapsed() / EPOCHS);

    let logits = model.valid().forward(&data.graph, data.features.without_autodiff().into())?;
    let predicted: Vec<u32> = logits.argmax(1).into_data().iter().collect();
    let right = split.test.iter().filter(|&&node| data.targets.class(node) == Some(predicted[node] as usize)).count();
    println!("{right} of {} test nodes are right", split.test.len());
    Ok(())
}
