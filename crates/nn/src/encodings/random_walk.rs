//! Dwivedi et al., "Graph Neural Networks with Learnable Structural and Positional Representations", 2022.

use burn::tensor::{Tensor, TensorCreationOptions};
use embergraph_error::Result;
use embergraph_kernels::{Edges, Endpoint, RawIndex, Topology};
use rayon::prelude::*;

use super::table::table;

/// Where a walk may be, with the chance of each place.
type Places = Vec<(u32, f64)>;

/// One step on. `slots` has each node's position among the new places, and holds anything for the others.
fn step(edges: &Topology, places: &Places, slots: &mut [u32]) -> Places {
    let mut next = Places::new();
    for &(node, chance) in places {
        let successors = edges.neighbors_at(Endpoint::Src, node as usize);
        for &successor in successors {
            let slot = &mut slots[successor as usize];
            if next.get(*slot as usize).is_none_or(|place| place.0 != successor) {
                *slot = next.len() as u32;
                next.push((successor, 0.0));
            }
            next[*slot as usize].1 += chance / successors.len() as f64;
        }
    }
    next
}

/// `[nodes, steps]`: the chance that a random walk from each node is back at it after 1, 2, .. steps. A walk takes each
/// outgoing edge alike, and ends where there is none.
///
/// It is exact and runs on the host. Each node costs `steps` times the edges within its reach, so a batch of small graphs
/// is quick, and one large graph takes the square of its size.
///
/// # Errors
/// [`Bipartite`](embergraph_error::Error::Bipartite) for two sets of nodes.
#[doc(alias = "AddRandomWalkPE")]
pub fn random_walk_encoding(
    graph: &impl Edges,
    steps: usize,
    options: impl Into<TensorCreationOptions>,
) -> Result<Tensor<2>> {
    let edges = graph.topology()?;
    let nodes = edges.check_square("random_walk_encoding")?;
    table([nodes, steps], options, |values| {
        let returns = |slots: &mut Vec<u32>, (node, returns): (usize, &mut [f64])| {
            let mut places = vec![(node as u32, 1.0)];
            for chance in returns {
                places = step(edges, &places, slots);
                *chance = places.iter().find(|place| place.0 as usize == node).map_or(0.0, |place| place.1);
            }
        };
        values.par_chunks_mut(steps).enumerate().for_each_init(|| vec![0; nodes], returns);
        Ok(())
    })
}
