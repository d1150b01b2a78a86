//! The sampled workloads of `with_dgl.py`.

use std::hint::black_box;

use embergraph::{
    Result,
    burn::optim::GradientsParams,
    prelude::*,
    sampling::{LoaderConfig, NeighborSampler, NodeLoader},
    train::FusedAdam,
};

use super::{input::Input, workloads::Step};

const FANOUTS: [usize; 3] = [15, 10, 5];
const BATCH: usize = 1024;
const BATCHES: usize = 10;

/// Each call draws other neighbours for the same batches.
pub fn sample(input: &Input) -> Result<Step> {
    let (sampler, train, mut seeds) = (NeighborSampler::new(&input.graph()?, FANOUTS)?, input.train.clone(), 0..);
    Ok(Box::new(move || {
        let mut batches = train.chunks(BATCH).take(BATCHES).zip(&mut seeds);
        batches.try_for_each(|(nodes, seed)| sampler.sample(nodes, seed).map(|blocks| drop(black_box(blocks))))
    }))
}

/// An Adam step for each batch, with ReLU and dropout 0.5 between the layers.
pub fn epoch(input: Input, hidden: usize) -> Result<Step> {
    let (mut graph, device, widths) = (input.graph()?, input.features.device().autodiff(), input.widths(hidden));
    graph.ndata_mut().set("x", input.features.clone())?;
    let config = LoaderConfig::new(BATCH).with_shuffle(false).with_inputs(["x"]).with_device(&device);
    let loader =
        NodeLoader::new(&NeighborSampler::new(&graph, FANOUTS)?, input.train.iter().take(BATCH * BATCHES), &config)?;
    let mut convs =
        Vec::from_iter(widths.windows(2).map(|pair| nn::SageConvConfig::new(pair[0], pair[1]).init(&device)));
    let between = FusedDropoutConfig::new(0.5).with_activation(Activation::Relu).init(&device);
    let (mut optimizer, mut epoch) = (FusedAdam::new().init(), 0);
    Ok(Box::new(move || {
        epoch += 1;
        for blocks in loader.epoch(epoch)? {
            let blocks = blocks?;
            let mut x = convs[0].forward(&blocks[0], blocks[0].src_data()?.get::<2>("x")?)?;
            for (conv, block) in convs.iter().zip(&blocks).skip(1) {
                x = conv.forward(block, between.forward_input(x)?)?;
            }
            let seeds = blocks[blocks.len() - 1].dst_ids()?;
            let labels = Labels::new(x.dims(), 0..seeds.len(), seeds.iter().map(|&node| input.labels[node as usize]))?;
            let gradients = GradientsParams::from_grads(ops::cross_entropy(x, &labels)?.backward(), &convs);
            convs = optimizer.step(0.01, std::mem::take(&mut convs), gradients);
        }
        Ok(())
    }))
}
