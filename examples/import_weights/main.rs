//! Runs the model that `train.py` trained in PyTorch Geometric: `cargo run --example import_weights`

use std::{error::Error, path::Path, thread};

use burn::{
    nn::{BatchNorm, BatchNormConfig},
    tensor::activation::relu,
};
use embergraph::prelude::*;

/// The fields have the names of the Python model's attributes.
#[derive(Module, Debug)]
struct Net {
    conv1: GcnConv,
    norm: BatchNorm,
    conv2: nn::Gatv2Conv,
    conv3: nn::SageConv,
}

impl Net {
    fn new(device: &Device) -> Self {
        Self {
            conv1: GcnConvConfig::new(34, 8).init(device),
            norm: BatchNormConfig::new(8).init(device),
            conv2: nn::Gatv2ConvConfig::new(8, 4).with_heads(2).init(device),
            conv3: nn::SageConvConfig::new(8, 4).init(device),
        }
    }

    fn forward(&self, graph: &Graph, x: Tensor<2>) -> embergraph::Result<Tensor<2>> {
        let x = relu(self.norm.forward(self.conv1.forward(graph, x)?));
        self.conv3.forward(graph, relu(self.conv2.forward(graph, x)?))
    }
}

#[derive(serde::Deserialize)]
struct Saved {
    edge_index: [Vec<u32>; 2],
    logits: Vec<f32>,
}

/// How far the logits are from Python's, with the weights in `file`.
fn largest_difference(file: &str) -> Result<f32, Box<dyn Error>> {
    let (device, folder) = (Device::flex(), Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/import_weights"));
    let mut model = Net::new(&device);
    nn::StateDict::open(folder.join(file))?.load_pyg(&mut model)?;

    let Saved { edge_index: [src, dst], logits } = serde_json::from_slice(&std::fs::read(folder.join("karate.json"))?)?;
    let (graph, logits) = (Graph::new(34, src, dst)?, Tensor::<1>::from_data(&logits[..], &device));
    let difference = || -> embergraph::Result<f32> {
        let ours = model.forward(&graph, Tensor::eye(34, &device))?;
        Ok((ours.flatten::<1>(0, 1) - logits.clone()).abs().max().into_scalar())
    };
    // As in a server, threads borrow one model and one graph, and need no lock.
    let differences = thread::scope(|scope| [(); 4].map(|()| scope.spawn(difference)).map(|thread| thread.join()));
    differences.into_iter().try_fold(0.0, |largest, found| Ok(found.expect("no thread panics")?.max(largest)))
}

fn main() -> Result<(), Box<dyn Error>> {
    for file in ["model.safetensors", "model.pt"] {
        println!("{file}: the logits differ from Python's by at most {:e}", largest_difference(file)?);
    }
    Ok(())
}

#[test]
fn both_files_give_the_logits_of_python() {
    for file in ["model.safetensors", "model.pt"] {
        assert!(largest_difference(file).unwrap() < 1e-4, "{file}");
    }
}
