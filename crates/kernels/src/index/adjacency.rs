use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use super::{
    Ids, Locality, Route, cached,
    csr::Csr,
    sort::{Sorted, offsets_of_sorted, sort_by_key},
};

/// A gathered table up to this size stays in the cache in whatever order it is read.
const SMALL_TABLE: usize = 12 << 20;

/// Edges grouped by one of their ends: CSR or CSC. Within a row they are in id order.
#[derive(Debug)]
pub(crate) struct Adjacency {
    offsets: Vec<usize>,
    neighbors: Arc<Ids>,
    /// Lists for plain sums have none.
    edge_ids: Option<Arc<Ids>>,
    /// If the rows and their neighbours are the same nodes.
    locality: Option<Arc<Locality>>,
    /// Whether it lacks the edges of many nodes, and so must leave it to others to find their order.
    is_partial: bool,
    /// In the order of the rows, and in that of the locality.
    routes: [OnceLock<Route>; 2],
    #[cfg(feature = "gpu")]
    derived: super::Derived,
}

/// Whether each id `follows` the one before. It looks at many at once.
fn rises(ids: &[u32], follows: impl Fn(u32, u32) -> bool) -> bool {
    let all =
        |(earlier, later): (&[u32], &[u32])| earlier.iter().zip(later).fold(true, |all, (&a, &b)| all & follows(a, b));
    ids.chunks(1024).zip(ids.get(1..).unwrap_or_default().chunks(1024)).all(all)
}

impl Adjacency {
    /// Groups the positions of `keys`, which are below `rows`.
    /// Without `others`, an edge's neighbour is its own id.
    pub fn group(keys: &[u32], rows: usize, others: Option<Arc<Ids>>) -> Self {
        let own_ids = others.as_ref().is_none_or(|others| {
            rises(others, |a, b| a.wrapping_add(1) == b) && others.first().is_none_or(|&id| id == 0)
        });
        let (offsets, neighbors, edge_ids) = if rises(keys, |a, b| a <= b) {
            let edge_ids = others.clone().filter(|_| own_ids).unwrap_or_else(|| Ids::positions(keys.len()));
            (offsets_of_sorted(keys, rows), others, edge_ids)
        } else {
            let moved = others.as_ref().filter(|_| !own_ids).map(|others| &others[..]);
            let Sorted { offsets, positions, others } = sort_by_key(keys, rows, moved);
            (offsets, moved.map(|_| Ids::shared(others)), Ids::shared(positions))
        };
        Self::of_valid(offsets, neighbors.unwrap_or_else(|| edge_ids.clone()), Some(edge_ids))
    }

    pub(super) fn of_valid(offsets: Vec<usize>, neighbors: Arc<Ids>, edge_ids: Option<Arc<Ids>>) -> Self {
        Self {
            offsets,
            neighbors,
            edge_ids,
            locality: None,
            is_partial: false,
            routes: Default::default(),
            #[cfg(feature = "gpu")]
            derived: Default::default(),
        }
    }

    pub(super) fn sharing(self, locality: Option<Arc<Locality>>, is_partial: bool) -> Arc<Self> {
        Arc::new(Self { locality, is_partial, ..self })
    }

    /// For a walk that reads its neighbours' rows, `table` has the number of those and the bytes of one.
    pub fn route(&self, table: Option<[usize; 2]>) -> &Route {
        let rows = Csr { offsets: &self.offsets, neighbors: &self.neighbors };
        let misses = |&[rows, bytes]: &[usize; 2]| bytes > crate::memory::LINE && rows * bytes > SMALL_TABLE;
        let order = self.locality.as_deref().zip(table.filter(misses)).and_then(|(locality, [_, bytes])| {
            if !self.is_partial {
                locality.count(rows, bytes);
            }
            locality.order()
        });
        cached(&self.routes[usize::from(order.is_some())], || Route::of(rows, order))
    }

    /// What a GPU keeps for these edges.
    #[cfg(feature = "gpu")]
    pub fn derived<T: super::derived::Value>(&self, make: impl FnOnce() -> T) -> &T {
        self.derived.get_or_make(make)
    }

    pub fn num_rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn num_edges(&self) -> usize {
        self.neighbors.len()
    }

    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// Where the edges of `row` are in `neighbors` and `edge_ids`.
    #[inline(always)]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    /// [`Self::span`] of all of `rows`.
    #[inline(always)]
    pub fn spans(&self, rows: &Range<usize>) -> Range<usize> {
        self.offsets[rows.start]..self.offsets[rows.end]
    }

    #[inline(always)]
    pub fn neighbors(&self) -> &Ids {
        &self.neighbors
    }

    /// A permutation of `0..num_edges`.
    #[inline(always)]
    pub fn edge_ids(&self) -> &Ids {
        self.edge_ids.as_ref().expect("only plain sums are given lists without ids")
    }

    /// [`Self::edge_ids`], or nothing if it has none.
    #[cfg(feature = "gpu")]
    pub fn any_edge_ids(&self) -> &[u32] {
        self.edge_ids.as_ref().map_or(&[], |ids| ids)
    }
}
