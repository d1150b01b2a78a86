//! An edge convolution from closures that capture a module: `cargo run --example custom_layer`

use burn::{
    nn::{Linear, LinearConfig},
    tensor::activation::softmax,
};
use embergraph::prelude::*;

#[derive(Module, Debug)]
struct SoftEdgeConv {
    linear: Linear,
}

impl SoftEdgeConv {
    fn forward(&self, graph: &Graph, x: Tensor<2>) -> embergraph::Result<Tensor<2>> {
        let send = |edges: &EdgeBatch| {
            let (src, dst) = (edges.src::<2>("h")?, edges.dst::<2>("h")?);
            Ok(Frame::of("m", self.linear.forward(Tensor::cat(vec![src - dst.clone(), dst], 1))))
        };
        let soft_maximum = |nodes: &NodeBatch| {
            let mailbox = nodes.mailbox::<3>("m")?;
            Ok(Frame::of("h", (softmax(mailbox.clone(), 1) * mailbox).sum_dim(1).squeeze_dim::<2>(1)))
        };
        let mut g = graph.clone();
        g.ndata_mut().set("h", x)?;
        println!("{}", g.explain(send, soft_maximum)?);
        g.update_all(send, soft_maximum)?;
        g.ndata().get("h")
    }
}

fn main() -> embergraph::Result<()> {
    let device = Device::flex().autodiff();
    let data = NodeDataset::karate_club(&device);
    let layer = SoftEdgeConv { linear: LinearConfig::new(2 * data.features.dims()[1], 4).init(&device) };
    let gradients = layer.forward(&data.graph, data.features)?.sum().backward();
    println!(
        "the weight's gradient has shape {:?}",
        layer.linear.weight.grad(&gradients).map(|gradient| gradient.dims())
    );
    Ok(())
}
