//! What one task of a kernel sees of a route.

use std::ops::Range;

use super::{simd::Real, table::Table};
use crate::{index::Run, kernel::Lookup};

/// How many runs ahead their own data is asked for.
const RUNS_AHEAD: usize = 8;

/// One task's runs, with the ids of their edges one after another. More ids may follow.
pub(super) struct Part<'a> {
    pub runs: &'a [Run],
    pub edges: usize,
    pub neighbors: &'a [u32],
    /// Empty unless they were asked for.
    pub edge_ids: &'a [u32],
    /// What the neighbours and the edge ids are below.
    pub bounds: [usize; 2],
}

impl<'a> Part<'a> {
    #[inline(always)]
    pub fn ids(&self, lookup: Lookup) -> &'a [u32] {
        if lookup == Lookup::Edge { self.edge_ids } else { self.neighbors }
    }

    /// Each run, and where its edges are here.
    #[inline(always)]
    pub fn spans(&self) -> impl Iterator<Item = (&'a Run, Range<usize>)> + use<'a> {
        let mut end = 0;
        self.runs.iter().map(
            #[inline(always)]
            move |run| {
                end += run.span().len();
                (run, end - run.span().len()..end)
            },
        )
    }

    /// For each edge, `of` its run's place here and its run.
    #[inline(always)]
    pub fn for_edges(&self, of: impl Fn(usize, &Run) -> u32) -> Vec<u32> {
        // Most runs are one store, whose spare lanes the next ones overwrite.
        const AT_ONCE: usize = 16;
        let mut values = vec![0; self.edges + AT_ONCE];
        for (index, (run, span)) in self.spans().enumerate() {
            let value = of(index, run);
            span.step_by(AT_ONCE).for_each(|start| values[start..start + AT_ONCE].fill(value));
        }
        values.truncate(self.edges);
        values
    }

    /// Asks for the row of `table` that a run after the one at `index` will read.
    #[inline(always)]
    pub fn prefetch_own<T: Real>(&self, index: usize, table: &Table<T>) {
        if let Some(later) = self.runs.get(index + RUNS_AHEAD) {
            table.prefetch(later.row as usize * table.width, table.width);
        }
    }
}
