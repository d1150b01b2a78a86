//! An attention layer from closures, trained by Burn's `Learner`: `cargo run --example learner --features learner`

use std::sync::Arc;

use burn::{
    data::{
        dataloader::{DataLoaderBuilder, batcher::Batcher},
        dataset::InMemDataset,
    },
    nn::{Linear, LinearConfig, loss::CrossEntropyLossConfig},
    optim::AdamConfig,
    tensor::{Int, activation::softmax},
    train::{
        ClassificationOutput, InferenceStep, Learner, SupervisedTraining, TrainOutput, TrainStep,
        metric::{AccuracyMetric, LossMetric},
    },
};
use embergraph::{
    Result,
    prelude::*,
    sampling::{Block, NeighborSampler},
};

/// Each node attends to its neighbours, by the dot product of its query and their keys.
#[derive(Module, Debug)]
struct Attention {
    query: Linear,
    key: Linear,
    value: Linear,
}

impl Attention {
    fn new(d_input: usize, d_output: usize, device: &Device) -> Self {
        let [query, key, value] = [8, 8, d_output].map(|width| LinearConfig::new(d_input, width).init(device));
        Self { query, key, value }
    }

    fn forward(&self, block: &Block, x: Tensor<2>) -> Result<Tensor<2>> {
        let mut g = block.graph().clone();
        let mut relation = g.relation_mut(())?;
        relation.dst_data_mut().set("q", self.query.forward(block.narrow_to_dst(x.clone())?))?;
        relation.src_data_mut().update(Frame::of("k", self.key.forward(x.clone())).with("v", self.value.forward(x)))?;
        relation.update_all(
            |edges: &EdgeBatch| {
                let score = (edges.src::<2>("k")? * edges.dst::<2>("q")?).sum_dim(1);
                Ok(Frame::of("score", score).with("v", edges.src::<2>("v")?))
            },
            |nodes: &NodeBatch| {
                let weighted = softmax(nodes.mailbox::<3>("score")?, 1) * nodes.mailbox::<3>("v")?;
                Ok(Frame::of("h", weighted.sum_dim(1).squeeze_dim::<2>(1)))
            },
        )?;
        relation.view().dst_data().get("h")
    }
}

#[derive(Module, Debug)]
struct Net {
    layers: [Attention; 2],
}

/// Some nodes with their classes, the edges that lead to them, and the features at the far end of those.
#[derive(Debug, Clone)]
struct Batch {
    blocks: Vec<Block>,
    x: Tensor<2>,
    classes: Tensor<1, Int>,
}

impl Net {
    fn classify(&self, Batch { blocks, x, classes }: Batch) -> Result<ClassificationOutput> {
        let logits = self.layers[1].forward(&blocks[1], self.layers[0].forward(&blocks[0], x)?.tanh())?;
        let loss = CrossEntropyLossConfig::new().init(&logits.device()).forward(logits.clone(), classes.clone());
        Ok(ClassificationOutput::new(loss, logits, classes))
    }
}

// Burn's steps and batchers cannot return an error.
impl TrainStep for Net {
    type Input = Batch;
    type Output = ClassificationOutput;

    fn step(&self, batch: Batch) -> TrainOutput<ClassificationOutput> {
        let output = self.classify(batch).expect("the batch fits the layers");
        TrainOutput::new(self, output.loss.backward(), output)
    }
}

impl InferenceStep for Net {
    type Input = Batch;
    type Output = ClassificationOutput;

    fn step(&self, batch: Batch) -> ClassificationOutput {
        self.classify(batch).expect("the batch fits the layers")
    }
}

#[derive(Clone)]
struct Neighborhoods(Arc<NodeDataset>, NeighborSampler);

impl Neighborhoods {
    fn of(&self, nodes: &[usize], device: &Device) -> Result<Batch> {
        // Constants without autodiff go with a model under any checkpointing strategy.
        let (Self(data, sampler), device) = (self, &device.clone().without_autodiff());
        let blocks = sampler.sample(nodes, 0)?;
        let x = blocks[0].gather_src(data.features.clone())?.to_device(device);
        let classes =
            Vec::from_iter(nodes.iter().filter_map(|&node| data.targets.class(node)).map(|class| class as i32));
        Ok(Batch { blocks, x, classes: Tensor::from_data(&classes[..], device) })
    }
}

impl Batcher<usize, Batch> for Neighborhoods {
    fn batch(&self, nodes: Vec<usize>, device: &Device) -> Batch {
        self.of(&nodes, device).expect("the nodes are the graph's")
    }
}

/// The accuracy on the test nodes.
fn run(checkpointing: bool) -> Result<f32> {
    let device = Device::flex().autodiff();
    device.seed(0);
    let data = NodeDataset::karate_club(&Device::flex());
    let (split, sampler) = (data.split(0), NeighborSampler::new(&data.graph, [NeighborSampler::ALL; 2])?);
    let batcher = Neighborhoods(Arc::new(data), sampler);
    let loader = |nodes: Vec<usize>| {
        DataLoaderBuilder::new(batcher.clone()).batch_size(16).num_workers(2).build(InMemDataset::new(nodes))
    };

    let model = Net { layers: [Attention::new(34, 16, &device), Attention::new(16, 2, &device)] };
    let logs = tempfile::tempdir().map_err(embergraph::Error::user)?;
    let training = SupervisedTraining::new(logs.path(), loader(split.train), loader(split.val))
        .metrics((AccuracyMetric::new(), LossMetric::new()))
        .num_epochs(20);
    let training = if checkpointing { training.gradient_checkpointing() } else { training };
    let model = training.launch(Learner::new(model, AdamConfig::new().init(), 0.02)).model;

    let test = model.classify(batcher.of(&split.test, &Device::flex())?)?;
    Ok(test.output.argmax(1).squeeze_dim::<1>(1).equal(test.targets).float().mean().into_scalar())
}

fn main() -> Result<()> {
    println!("test accuracy {:.3}", run(false)?);
    Ok(())
}

#[test]
fn it_learns_the_karate_club_with_and_without_gradient_checkpointing() {
    for checkpointing in [false, true] {
        assert!(run(checkpointing).unwrap() > 0.8, "{checkpointing}");
    }
}
