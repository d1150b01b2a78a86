//! An edge convolution with a soft maximum, written as its formula: `cargo run --example custom_layer`

use burn::nn::{Linear, LinearConfig};
use embergraph::prelude::*;

#[derive(Module, Debug)]
struct SoftEdgeConv {
    linear: Linear,
}

impl SoftEdgeConv {
    fn message(&self, x: &Tensor<2>) -> Expr {
        let row = (src(x) - dst(x)).concat(dst(x)).through(&self.linear);
        row.softmax() * row
    }

    fn forward(&self, graph: &impl Edges, x: Tensor<2>) -> embergraph::Result<Tensor<2>> {
        self.message(&x).reduce(graph, Reduce::Sum)
    }
}

fn main() -> embergraph::Result<()> {
    let device = Device::flex().autodiff();
    let NodeDataset { graph, features, .. } = NodeDataset::karate_club(&device);
    let layer = SoftEdgeConv { linear: LinearConfig::new(2 * features.dims()[1], 4).init(&device) };
    println!("{}", graph.explain(message::of(layer.message(&features), "m"), reduce::sum("m", "h"))?);
    let gradients = layer.forward(&graph, features)?.sum().backward();
    println!(
        "the weight's gradient has shape {:?}",
        layer.linear.weight.grad(&gradients).map(|gradient| gradient.dims())
    );
    Ok(())
}
