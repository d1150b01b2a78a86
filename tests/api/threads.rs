//! One graph and one model, shared by threads.

use std::{sync::Barrier, thread};

use embergraph::{data, prelude::*, sampling, train};

use crate::support::{Random, cpu, values};

const THREADS: usize = 8;

#[test]
fn what_a_server_holds_can_be_shared_and_cloned() {
    fn shared<T: Send + Sync + Clone + std::fmt::Debug + 'static>() {}
    shared::<(Graph, Frame, embergraph::Topology, embergraph::TypedEdges, embergraph::Error, message::Builtin)>();
    shared::<(SparseMatrix, CompressedTensor, ScatterIndex, nn::StateDict, nn::HeteroConv<GatConv>, nn::HgtConv)>();
    shared::<(data::Dataset, data::Tables, train::Network, train::Recipe, train::Predictions)>();
    shared::<(data::DatabaseDataset, train::DatabaseNetwork, train::DatabaseRecipe, sampling::TemporalSampler)>();
    shared::<(sampling::NodeLoader, sampling::LinkLoader, sampling::Block, sampling::RandomWalk)>();
}

#[test]
fn threads_that_race_to_build_the_indices_get_the_bits_of_one_thread() {
    let make = || {
        let layers = (
            GcnConvConfig::new(8, 8).with_seed(Some(1)).init(&cpu()),
            GatConvConfig::new(8, 4).with_seed(Some(2)).init(&cpu()),
        );
        (Random::new(0).graph(3000, 30_000, 5000), layers)
    };
    let run = |(graph, (gcn, gat)): &(Graph, (GcnConv, GatConv)), seed: usize| {
        let x = Random::new(seed as u64).tensor([3000, 8]);
        let inferred = gat.valid().forward(graph, gcn.valid().forward(graph, x.clone()).unwrap()).unwrap();
        let own = gcn.clone().fork(&cpu());
        let gradients = own.forward(graph, x.autodiff()).unwrap().sum().backward();
        [values(inferred), values(own.weight.grad(&gradients).unwrap())]
    };
    let (alone, shared, start) = (make(), make(), Barrier::new(THREADS));
    thread::scope(|scope| {
        for seed in 0..THREADS {
            let (expected, shared, start) = (run(&alone, seed), &shared, &start);
            scope.spawn(move || {
                start.wait();
                assert_eq!(run(shared, seed), expected);
            });
        }
    });
}
