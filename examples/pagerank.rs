//! PageRank by message passing: `cargo run --example pagerank`

use embergraph::prelude::*;

const DAMPING: f64 = 0.85;

fn main() -> embergraph::Result<()> {
    let device = Device::flex();
    let mut g = NodeDataset::karate_club(&device).graph;
    let uniform = 1.0 / g.num_nodes() as f64;
    let degrees: Vec<f32> = g.out_degrees()?.into_iter().map(|degree| degree as f32).collect();
    let ranks = Tensor::<1>::full([g.num_nodes()], uniform, &device);
    g.ndata_mut().update(Frame::of("rank", ranks).with("degree", Tensor::<1>::from_data(&degrees[..], &device)))?;

    let damp = |nodes: &NodeBatch| Ok(Frame::of("rank", nodes.data::<1>("sum")? * DAMPING + (1.0 - DAMPING) * uniform));
    for _ in 0..50 {
        g.apply_nodes(|nodes| Ok(Frame::of("share", nodes.data::<1>("rank")? / nodes.data("degree")?)))?;
        g.update_all(message::copy_u("share", "m"), reduce::sum("m", "sum").then(damp))?;
    }

    let mut ranks: Vec<(usize, f32)> = g.ndata().get::<1>("rank")?.into_data().iter().enumerate().collect();
    ranks.sort_by(|a, b| b.1.total_cmp(&a.1));
    println!("the three highest ranks: {:.3?}", &ranks[..3]);
    Ok(())
}
