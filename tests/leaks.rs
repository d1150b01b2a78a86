//! Long runs hold no more live bytes at their end than near their start.

use std::{alloc::System, sync::Mutex};

use burn::optim::{AdamConfig, GradientsParams};
use embergraph::{
    Result,
    prelude::*,
    sampling::{LoaderConfig, NeighborSampler, NodeLoader},
};

#[global_allocator]
static ALLOCATOR: cap::Cap<System> = cap::Cap::new(System, usize::MAX);

const STEPS: usize = 10_000;
/// Two bytes for each step, so that one leaked allocation in each shows.
const SLACK: usize = 2 * STEPS;

/// Live bytes come and go with the threads' work, so the lowest of many steps is compared.
fn assert_within(slack: usize, mut step: impl FnMut(usize) -> Result<()>) {
    static ALONE: Mutex<()> = Mutex::new(());
    let (_alone, mut live) = (ALONE.lock(), Vec::with_capacity(STEPS));
    for number in 0..STEPS {
        step(number).unwrap();
        live.push(ALLOCATOR.allocated());
    }
    let [early, late] = [&live[500..1000], &live[STEPS - 500..]].map(|run| *run.iter().min().unwrap());
    assert!(late <= early + slack, "{early} live bytes grew to {late}");
}

fn assert_flat(step: impl FnMut(usize) -> Result<()>) {
    assert_within(SLACK, step);
}

fn ring(device: &Device) -> Graph {
    let mut graph = Graph::from_edges(8, (0..8).map(|node| (node, (node + 1) % 8))).unwrap();
    graph.ndata_mut().set("x", Tensor::<2>::ones([8, 2], device)).unwrap();
    graph
}

#[test]
fn training_steps_on_whole_graphs_and_on_samples() {
    let device = Device::flex().autodiff();
    let graph = ring(&device);
    let config = LoaderConfig::new(8).with_inputs(["x"]).with_prefetch(0);
    let loader = NodeLoader::new(&NeighborSampler::new(&graph, [2]).unwrap(), 0..8, &config).unwrap();
    let labels = Labels::new([8, 2], [0, 1], [0, 1]).unwrap();
    let mut layers = (GcnConvConfig::new(2, 2).init(&device), GatConvConfig::new(2, 2).with_dropout(0.5).init(&device));
    let mut optimizer = AdamConfig::new().init();
    assert_flat(|number| {
        let logits = match number % 4 {
            0 => {
                let blocks = loader.epoch(number)?.next().unwrap()?;
                layers.0.forward(&blocks[0], blocks[0].src_data()?.get::<2>("x")?)?
            }
            _ => layers.1.forward(&graph, graph.ndata().get::<2>("x")?)?,
        };
        let gradients = GradientsParams::from_grads(ops::cross_entropy(logits, &labels)?.backward(), &layers);
        layers = optimizer.step(0.01, layers.clone(), gradients);
        Ok(())
    });
}

#[test]
fn mutations_with_message_passing_between_them() {
    for device in [Device::flex(), Device::flex().autodiff()] {
        let mut graph = ring(&device);
        assert_flat(|number| {
            match number % 4 {
                0 => graph.add_nodes(1).map(drop),
                1 => graph.add_edges([8, 0], [number % 8, 8]).map(drop),
                2 => graph.remove_edges([8]),
                _ => graph.remove_nodes([8]),
            }?;
            match number % 3 {
                0 => graph.update_all(message::copy_u("x", "m"), reduce::mean("m", "x")),
                1 => graph.pull([1, 2], message::copy_u("x", "m"), reduce::max("m", "x")),
                _ => {
                    graph.push([3], |edges: &EdgeBatch| Ok(Frame::of("m", edges.src::<2>("x")?)), reduce::sum("m", "x"))
                }
            }
        });
    }
}

#[test]
fn inference() {
    let device = Device::flex();
    let (graph, layer) = (ring(&device), GcnConvConfig::new(2, 2).init(&device.autodiff()).valid());
    assert_flat(|_| layer.forward(&graph, graph.ndata().get::<2>("x")?).map(drop));
}

#[test]
fn forward_passes_that_no_backward_pass_follows() {
    let device = Device::flex().autodiff();
    let (graph, layer) = (ring(&device), GcnConvConfig::new(2, 2).init(&device));
    // Steps pile up between sweeps, and Burn's tables of them double once. Unswept, they come to 15 MB.
    assert_within(1 << 18, |_| layer.forward(&graph, graph.ndata().get::<2>("x")?).map(drop));
}

#[test]
fn steps_through_expressions_and_sliced_closures() {
    let device = Device::flex().autodiff();
    let (graph, linear) = (ring(&device), burn::nn::LinearConfig::new(2, 2).init(&device));
    let sliced = message::sliced(&linear, |linear, edges| Ok(linear.forward(edges.src::<2>("x")?)), "m");
    assert_flat(|number| {
        let mut graph = graph.clone();
        let fused = || message::of((src("x") - dst("x")).through(&linear).tanh(), "m");
        graph.update_all(if number % 4 == 0 { sliced.clone() } else { fused() }, reduce::max("m", "y"))?;
        drop(graph.ndata().get::<2>("y")?.sum().backward());
        Ok(())
    });
}
