//! Temporal sampling on the shop that `benches/peers/temporal.py` writes, which also runs this.

mod timing;

use std::{hint::black_box, path::PathBuf, time::Instant};

use clap::Parser;
use embergraph::{
    burn::tensor::TensorData,
    prelude::*,
    sampling::{TemporalSampler, TemporalStrategy},
};
use serde_json::json;
use timing::{Machine, Outcome, first_and_median_ms};

#[global_allocator]
static ALLOCATOR: embergraph::Allocator = embergraph::Allocator::new();

#[derive(Parser)]
struct Arguments {
    folder: PathBuf,
    #[arg(long, value_delimiter = ',')]
    fanout: Vec<usize>,
    #[arg(long)]
    batch_size: usize,
    #[command(flatten)]
    machine: Machine,
}

fn main() -> Outcome<()> {
    let Arguments { folder, fanout, batch_size, machine } = Arguments::parse();
    let device = machine.open()?;
    let read = |name: &str| -> Outcome<Vec<u32>> {
        Ok(std::fs::read(folder.join(name))?.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    };
    let (times, mut builder) = (read("time")?, Graph::builder());
    let orders = times.len();
    builder = builder.nodes("order", orders);
    for name in ["customer", "product"] {
        let ids = read(name)?;
        builder = builder.nodes(name, ids.iter().max().map_or(0, |&last| last as usize + 1));
        builder = builder.edges(("order", "of", name), 0..orders, &ids).edges((name, "has", "order"), &ids, 0..orders);
    }
    let mut graph = builder.build()?;
    // Seconds in two years are past what an f32 holds exactly.
    let times = TensorData::new(Vec::from_iter(times.into_iter().map(i64::from)), [orders]);
    graph.ndata_of_mut("order")?.set("time", DynTensor::from_data(times, &device)?)?;
    let questions = Vec::from_iter(read("asked")?.into_iter().zip(read("asked_at")?.into_iter().map(f64::from)));

    let start = Instant::now();
    let sampler = TemporalSampler::new(&graph, fanout, "time")?;
    let mut found = json!({"index": start.elapsed().as_secs_f64() * 1e3});
    for (name, strategy) in [("last", TemporalStrategy::Latest), ("uniform", TemporalStrategy::Uniform)] {
        let (sampler, mut edges) = (sampler.clone().with_strategy(strategy), 0);
        let mut all_batches = || {
            edges = 0;
            questions.chunks(batch_size).try_for_each(|batch| {
                edges +=
                    black_box(sampler.sample_of("customer", batch.iter().copied(), 0)?).blocks[0].graph().num_edges();
                Ok(())
            })
        };
        let [_, median] = first_and_median_ms(&mut all_batches, &device, 0.0)?;
        (found[name], found[format!("{name}_edges")]) = (median.into(), edges.into());
    }
    println!("{found}");
    Ok(())
}
