//! The nodes of a split with their targets, and nothing of the other nodes.

use std::sync::Arc;

use embergraph_data::{NodeDataset, Targets};
use embergraph_error::Result;
use embergraph_train::check_split;

#[derive(Debug, Clone)]
pub(crate) struct Labelled {
    /// For training, validation and the test.
    pub parts: [Arc<[u32]>; 3],
    /// All of them, ascending.
    sorted: Vec<u32>,
    /// A row for each of `sorted`.
    pub targets: Targets,
}

impl Labelled {
    /// `targets` gets all nodes in ascending order, and gives a row for each.
    pub fn new<E>(
        parts: [Arc<[u32]>; 3],
        targets: impl FnOnce(&[u32]) -> std::result::Result<Targets, E>,
    ) -> std::result::Result<Self, E> {
        let mut sorted = parts.concat();
        sorted.sort_unstable();
        Ok(Self { targets: targets(&sorted)?, parts, sorted })
    }

    pub fn of(data: &NodeDataset, seed: u64) -> Result<Self> {
        let split = data.split(seed);
        check_split("node", &split, data.targets.num_rows())?;
        let parts =
            [split.train, split.val, split.test].map(|nodes| nodes.into_iter().map(|node| node as u32).collect());
        Self::new(parts, |all| data.targets.select(&Vec::from_iter(all.iter().map(|&node| node as usize))))
    }

    pub fn targets_of(&self, nodes: &[u32]) -> Result<Targets> {
        self.targets
            .select(&Vec::from_iter(nodes.iter().map(|&node| self.sorted.partition_point(|&other| other < node))))
    }
}
