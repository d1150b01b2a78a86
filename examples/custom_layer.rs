//! An edge convolution with a soft maximum, written as its formula: `cargo run --example custom_layer`

use burn::nn::{Linear, LinearConfig};
use embergraph::{
    nn::{Inputs, Layer},
    prelude::*,
};

#[derive(Module, Debug)]
struct SoftEdgeConv {
    linear: Linear,
}

impl SoftEdgeConv {
    fn message(&self, [u, v]: [&Tensor<2>; 2]) -> Expr {
        let row = (src(u) - dst(v)).concat(dst(v)).through(&self.linear);
        row.softmax() * row
    }
}

impl Layer for SoftEdgeConv {
    fn compute(&self, input: &Inputs) -> embergraph::Result<Tensor<2>> {
        let [u, v] = input.ends([input.width(); 2])?;
        self.message([&u, &v]).reduce(input, Reduce::Sum)
    }
}

fn main() -> embergraph::Result<()> {
    let device = Device::flex().autodiff();
    let NodeDataset { graph, features, .. } = NodeDataset::karate_club(&device);
    let layer = SoftEdgeConv { linear: LinearConfig::new(2 * features.dims()[1], 4).init(&device) };
    println!("{}", graph.explain(message::of(layer.message([&features; 2]), "m"), reduce::sum("m", "h"))?);
    let gradients = layer.apply(Inputs::new(&graph, features)?)?.sum().backward();
    println!(
        "the weight's gradient has shape {:?}",
        layer.linear.weight.grad(&gradients).map(|gradient| gradient.dims())
    );
    Ok(())
}
