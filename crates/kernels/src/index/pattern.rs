//! A topology as the pattern of a matrix: destinations are rows, and sources are columns.

use embergraph_error::{Error, Result};

use super::{Adjacency, Ids, Topology, checked_count, checked_ids};
use crate::Endpoint;

pub(super) fn in_range(what: &'static str, ids: Vec<u32>, count: usize) -> Result<std::sync::Arc<Ids>> {
    checked_count("entries", ids.len())?;
    // The maximum is found with vector instructions; the position of a bad id only if there is one.
    if ids.iter().fold(0, |largest, &id| id.max(largest)) as usize >= count {
        checked_ids(what, &ids, count)?;
    }
    Ok(Ids::shared(ids))
}

impl Topology {
    /// The pattern with an entry at each `(rows[i], cols[i])`. It takes over the two lists.
    pub fn of_entries([num_rows, num_cols]: [usize; 2], rows: Vec<u32>, cols: Vec<u32>) -> Result<Self> {
        let counts = [checked_count("columns", num_cols)?, checked_count("rows", num_rows)?];
        if rows.len() != cols.len() {
            let (left, right) = (rows.len(), cols.len());
            return Err(Error::Lengths { left_what: "rows", left, right_what: "columns", right });
        }
        Ok(Self::of_valid([in_range("column", cols, num_cols)?, in_range("row", rows, num_rows)?], counts))
    }

    /// An edge from each position in `keys` to the group that it names.
    pub fn of_groups(keys: Vec<u32>, groups: usize) -> Result<Self> {
        let keys = in_range("index", keys, checked_count("groups", groups)?)?;
        let elements = keys.len();
        Ok(Self::of_valid([Ids::positions(elements), keys], [elements, groups]))
    }

    /// The pattern whose rows have these `lengths`, with its index. Without `cols`, each entry has a column of its own.
    pub(crate) fn of_rows(lengths: impl Iterator<Item = usize>, cols: Option<(Vec<u32>, usize)>) -> Result<Self> {
        let offsets = Vec::from_iter(std::iter::once(0).chain(lengths.scan(0usize, |end, length| {
            *end = end.saturating_add(length);
            Some(*end)
        })));
        let (num_rows, entries) =
            (checked_count("rows", offsets.len() - 1)?, checked_count("entries", offsets[offsets.len() - 1])?);
        let rows = || {
            let mut rows = crate::with_capacity(entries);
            (0..num_rows).for_each(|row| rows.resize(offsets[row + 1], row as u32));
            Ids::shared(rows)
        };
        let (rows, positions) = if entries < 1 << 16 {
            (rows(), Ids::positions(entries))
        } else {
            rayon::join(rows, || Ids::positions(entries))
        };
        let (cols, num_cols) = match cols {
            Some((cols, count)) => (in_range("column", cols, checked_count("columns", count)?)?, count),
            None => (positions.clone(), entries),
        };
        let pattern = Self::of_ends([cols.clone(), rows], [num_cols, num_rows])?;
        pattern
            .adjacency_cell(Endpoint::Dst)
            .get_or_init(|| pattern.own(Adjacency::of_valid(offsets, cols, Some(positions))));
        Ok(pattern)
    }

    /// An edge from each edge's id to its `end`.
    pub fn edges_to(&self, end: Endpoint) -> Self {
        Self::of_valid([Ids::positions(self.num_edges()), self.shared_ends(end)], [self.num_edges(), self.count(end)])
    }

    /// The offsets, the other ends and the ids of the edges, grouped by `end`.
    pub fn compressed(&self, end: Endpoint) -> (&[usize], &[u32], &[u32]) {
        let rows = self.adjacency(end);
        (rows.offsets(), rows.neighbors(), rows.edge_ids())
    }
}
