//! The order in which the processor visits a graph's nodes. It changes no sum, and so is found only once it pays.

use std::sync::{
    OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{Links, cached, csr::Csr};

/// The neighbours of each node that decide its community.
const SAMPLED: usize = 16;
/// Gathering this many bytes takes about as long as finding the order does for each sampled edge.
const PRICE: u64 = 4096;
/// Two rows are near if one is still cached when the other is visited.
const NEAR: u32 = 2048;
/// The share of the edges that an order must bring near.
const LEAST_GAIN: f64 = 0.15;

/// It is shared by all groupings of the edges between one set of nodes.
#[derive(Debug, Default)]
pub(crate) struct Locality {
    gathered_bytes: AtomicU64,
    order: OnceLock<Option<Vec<u32>>>,
}

fn sampled(rows: Csr, row: usize) -> impl Iterator<Item = u32> {
    let all = &rows.neighbors[rows.span(row)];
    all.iter().copied().step_by(all.len().div_ceil(SAMPLED).max(1))
}

fn near_share(rows: Csr, place: impl Fn(u32) -> u32) -> f64 {
    let pairs =
        (0..rows.num_rows()).step_by(7).flat_map(|row| sampled(rows, row).map(move |other| (row as u32, other)));
    let (near, all) =
        pairs.fold((0u32, 1u32), |(near, all), (a, b)| (near + u32::from(place(a).abs_diff(place(b)) < NEAR), all + 1));
    f64::from(near) / f64::from(all)
}

/// The nodes by communities, unless their own order is about as good.
fn better_order(rows: Csr) -> Option<Vec<u32>> {
    let needed = near_share(rows, |node| node) + LEAST_GAIN;
    if needed > 0.75 {
        return None;
    }
    let mut links = Links::default();
    (0..rows.num_rows()).for_each(|row| links.add_node(sampled(rows, row).map(|neighbor| (neighbor, 1.0))));
    let ((order, _), mut places) = (links.ordered(), vec![0; rows.num_rows()]);
    (0..).zip(&order).for_each(|(place, &node)| places[node as usize] = place);
    (near_share(rows, |node| places[node as usize]) > needed).then_some(order)
}

impl Locality {
    /// Counts a walk over all edges, and finds the order once such walks have cost as much as that does.
    pub(super) fn count(&self, rows: Csr, row_bytes: usize) {
        let price = PRICE * rows.num_edges().min(SAMPLED * rows.num_rows()) as u64;
        if self.order.get().is_none()
            && self.gathered_bytes.fetch_add((rows.num_edges() * row_bytes) as u64, Relaxed) >= price
        {
            cached(&self.order, || better_order(rows));
        }
    }

    pub fn order(&self) -> Option<&[u32]> {
        self.order.get()?.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use crate::{Endpoint, Topology, mixed};

    #[test]
    fn only_communities_that_lie_apart_are_brought_together_and_only_after_many_walks() {
        const NODES: u64 = 40_000;
        let any = |edge: u64, below: u64| mixed(edge) % below;
        let apart = |edge: u64| any(edge, NODES / 200) * 200 + edge % 200;
        let together = |edge: u64| edge % NODES / 200 * 200 + any(edge, 200);
        let cases: [(&dyn Fn(u64) -> u64, bool); 3] =
            [(&apart, true), (&together, false), (&|edge| any(edge, NODES), false)];
        for (source, is_reordered) in cases {
            let ends = ((0..8 * NODES).map(source), (0..8 * NODES).map(|edge| edge % NODES));
            let topology = Topology::new(NODES as usize, NODES as usize, ends.0, ends.1).unwrap();
            let walk =
                |end| topology.adjacency(end).route(Some([NODES as usize, 1024])).runs.is_sorted_by_key(|run| run.row);
            assert!((0..4).all(|_| walk(Endpoint::Dst)));
            assert_eq!([walk(Endpoint::Dst), walk(Endpoint::Src)], [!is_reordered; 2]);
        }
    }
}
