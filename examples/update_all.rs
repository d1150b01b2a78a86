//! A GraphSAGE layer from builtins: `cargo run --example update_all`

use burn::nn::{Linear, LinearConfig};
use embergraph::prelude::*;

#[derive(Module, Debug)]
struct Sage {
    own: Linear,
    neighbors: Linear,
}

impl Sage {
    fn forward(&self, graph: &Graph, x: Tensor<2>) -> embergraph::Result<Tensor<2>> {
        // A clone is cheap, and keeps these fields out of the caller's graph.
        let mut g = graph.clone();
        g.ndata_mut().set("h", x.clone())?;
        g.update_all(message::copy_u("h", "m"), reduce::mean("m", "mean"))?;
        Ok(self.own.forward(x) + self.neighbors.forward(g.ndata().get::<2>("mean")?))
    }
}

fn main() -> embergraph::Result<()> {
    let device = Device::flex();
    let data = NodeDataset::karate_club(&device);
    let linear = LinearConfig::new(data.features.dims()[1], 4);
    let layer = Sage { own: linear.init(&device), neighbors: linear.with_bias(false).init(&device) };
    println!("{}", layer.forward(&data.graph, data.features)?.narrow(0, 0, 3));
    Ok(())
}
