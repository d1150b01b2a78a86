//! The ten best of a million items for 10,000 users, beside the bare product: `cargo bench --bench top_links`

use std::{hint::black_box, time::Instant};

use embergraph::{
    burn::tensor::TensorData,
    data::{LinkDataset, Question},
    prelude::*,
    train::LinkSearch,
};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use rayon::prelude::*;

#[global_allocator]
static ALLOCATOR: embergraph::Allocator = embergraph::Allocator::new();

const USERS: usize = 10_000;
const ITEMS: usize = 1_000_000;
const WIDTH: usize = 64;
const LINKS: usize = 50 * USERS;
const ROUNDS: usize = 3;

/// The shortest of some rounds.
fn seconds(mut work: impl FnMut() -> embergraph::Result<()>) -> embergraph::Result<f64> {
    (0..ROUNDS).try_fold(f64::INFINITY, |least, _| {
        let start = Instant::now();
        work().map(|()| least.min(start.elapsed().as_secs_f64()))
    })
}

fn main() -> embergraph::Result<()> {
    let (mut random, device, nodes) = (Xoshiro256PlusPlus::seed_from_u64(0), Device::flex(), USERS + ITEMS);
    let values = Vec::from_iter((0..nodes * WIDTH).map(|_| random.random_range(-1.0f32..1.0)));
    let embeddings = Tensor::<2>::from_data(TensorData::new(values, [nodes, WIDTH]), &device);
    let links = Graph::from_edges(nodes, (0..LINKS).map(|link| (link % USERS, random.random_range(USERS..nodes))))?;
    let mut data = LinkDataset::new(links.typed_edges()?, Tensor::empty([nodes, 0], &device));
    data.node_types = vec![("user".into(), USERS), ("item".into(), ITEMS)];

    let search = LinkSearch::new(nn::DotScorer::new(), embeddings.clone(), &data)?;
    let questions = Vec::from_iter((0..USERS).map(|user| Question::from_source(user, 0)));
    let searched = seconds(|| search.top(&questions, 10).map(|found| drop(black_box(found))))?;

    // All scores would take 40 GB, so the product has blocks too: those in which it is fastest.
    let mut multiplied = f64::INFINITY;
    for [users, items] in [[1000, 128], [1000, 256], [250, 1024]] {
        let right = |first: usize| {
            let columns = embeddings.clone().narrow(0, first, items.min(nodes - first)).transpose();
            Tensor::<2>::from_data(columns.into_data(), &device)
        };
        let blocks = Vec::from_iter((USERS..nodes).step_by(items).map(right));
        let of_users = |first: usize| {
            let left = Tensor::<2>::from_data(embeddings.clone().narrow(0, first, users).into_data(), &device);
            blocks
                .iter()
                .try_for_each(|right| ops::matmul(left.clone(), right.clone()).map(|scores| drop(black_box(scores))))
        };
        multiplied = multiplied.min(seconds(|| (0..USERS).into_par_iter().step_by(users).try_for_each(of_users))?);
    }
    println!("search {searched:.2} s, product {multiplied:.2} s, ratio {:.2}", searched / multiplied);
    Ok(())
}
