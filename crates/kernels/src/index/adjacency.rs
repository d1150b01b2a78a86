use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use rayon::prelude::*;

use super::Ids;
use crate::cpu::{prefetch, with_capacity};

/// Edges grouped by one of their ends: CSR or CSC. Within a row they are in id order.
#[derive(Debug)]
pub(crate) struct Adjacency {
    offsets: Vec<usize>,
    neighbors: Arc<Ids>,
    edge_ids: Arc<Ids>,
    #[cfg(feature = "gpu")]
    pub layout: crate::gpu::Layout,
}

impl Adjacency {
    /// A stable counting sort of the positions of `keys`, which are below `rows`.
    /// Without `others`, an edge's neighbour is its own id.
    pub fn group(keys: &[u32], rows: usize, others: Option<&[u32]>) -> Self {
        // Each part counts into a table of its own, so parts are no shorter than a table.
        let part = keys.len().div_ceil(rayon::current_num_threads()).max(rows).max(1 << 16);
        let count = |keys: &[u32]| {
            let mut counts = vec![0u32; rows];
            keys.iter().for_each(|&key| counts[key as usize] += 1);
            counts
        };
        let mut cursors: Vec<Vec<u32>> = keys.par_chunks(part).map(count).collect();

        let mut offsets = Vec::with_capacity(rows + 1);
        let mut total = 0;
        for row in 0..rows {
            offsets.push(total as usize);
            for cursor in &mut cursors {
                total += std::mem::replace(&mut cursor[row], total);
            }
        }
        offsets.push(keys.len());

        let blank = |length: usize| {
            let mut slots = with_capacity(length);
            slots.par_extend((0..length).into_par_iter().with_min_len(1 << 18).map(|_| AtomicU32::new(0)));
            slots
        };
        let (edge_ids, neighbors) = (blank(keys.len()), blank(others.map_or(0, <[u32]>::len)));
        keys.par_chunks(part).zip(cursors).enumerate().for_each(|(index, (keys, mut cursor))| {
            for (step, &key) in keys.iter().enumerate() {
                if let Some(&ahead) = keys.get(step + 16) {
                    prefetch(&edge_ids, cursor[ahead as usize] as usize);
                    prefetch(&neighbors, cursor[ahead as usize] as usize);
                }
                let (edge, slot) = (index * part + step, cursor[key as usize] as usize);
                cursor[key as usize] += 1;
                edge_ids[slot].store(edge as u32, Relaxed);
                if let Some(others) = others {
                    neighbors[slot].store(others[edge], Relaxed);
                }
            }
        });

        let settle = |slots: Vec<AtomicU32>| Ids::shared(slots.into_iter().map(AtomicU32::into_inner).collect());
        let edge_ids = settle(edge_ids);
        Self {
            offsets,
            neighbors: if others.is_some() { settle(neighbors) } else { edge_ids.clone() },
            edge_ids,
            #[cfg(feature = "gpu")]
            layout: Default::default(),
        }
    }

    pub fn num_rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn num_edges(&self) -> usize {
        self.edge_ids.len()
    }

    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// Where the edges of `row` are in `neighbors` and `edge_ids`.
    #[inline(always)]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    #[inline(always)]
    pub fn neighbors(&self) -> &Ids {
        &self.neighbors
    }

    /// A permutation of `0..num_edges`.
    #[inline(always)]
    pub fn edge_ids(&self) -> &Ids {
        &self.edge_ids
    }
}
