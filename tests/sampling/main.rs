//! Samplers, loaders, mapped files and training on samples, on the CPU.

mod blocks;
#[path = "../api/catalog.rs"]
mod catalog;
mod draws;
mod layers;
mod loaders;
mod mapped;
mod matrices;
#[path = "../api/support.rs"]
#[allow(dead_code, reason = "shared with the tests of the API")]
mod support;
mod training;
mod walks;

use std::collections::BTreeMap;

use embergraph::prelude::*;

/// Pearson's test of `draws` against `chances`, which need not sum to 1. The bound is five deviations above
/// the statistic's mean, and the seeds are fixed.
#[track_caller]
fn assert_distributed<K: Ord + std::fmt::Debug>(
    draws: impl IntoIterator<Item = K>,
    chances: impl IntoIterator<Item = (K, f64)>,
) {
    let mut cells: BTreeMap<K, [f64; 2]> = BTreeMap::new();
    chances
        .into_iter()
        .filter(|(_, chance)| *chance > 0.0)
        .for_each(|(key, chance)| cells.entry(key).or_default()[0] += chance);
    for draw in draws {
        cells.get_mut(&draw).unwrap_or_else(|| panic!("{draw:?} cannot be drawn"))[1] += 1.0;
    }
    let [total, count] = [0, 1].map(|at| cells.values().map(|cell| cell[at]).sum::<f64>());
    assert!(count >= 1000.0, "only {count} draws");
    let term = |&[chance, seen]: &[f64; 2]| (seen - count * chance / total).powi(2) / (count * chance / total);
    let (statistic, freedom) = (cells.values().map(term).sum::<f64>(), cells.len() as f64 - 1.0);
    assert!(statistic <= freedom + 5.0 * (2.0 * freedom).sqrt() + 1e-9, "{statistic} for {cells:?}");
}

fn shop() -> Graph {
    let mut random = support::Random::new(3);
    let (users, items) = (random.ids(90, 30), random.ids(90, 20));
    let nodes = Graph::builder().nodes("user", 30).nodes("item", 20);
    let both_ways =
        nodes.edges(("user", "buys", "item"), &users, &items).edges(("item", "sold", "user"), &items, &users);
    let mut graph = both_ways.edges(("user", "knows", "user"), random.ids(70, 30), random.ids(70, 30)).build().unwrap();
    graph.ndata_of_mut("user").unwrap().set("x", random.tensor([30, 4])).unwrap();
    graph.ndata_of_mut("item").unwrap().set("x", random.tensor([20, 4])).unwrap();
    graph
}

fn in_pool<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}
