//! The types and the ids of the nodes at the ends of edges.

use std::{borrow::Cow, ops::Range};

use crate::{Columns, Encoding, Names};

/// The nodes of each type.
fn type_ranges(types: &[(String, usize)]) -> Vec<Range<usize>> {
    types
        .iter()
        .scan(0, |end: &mut usize, (_, count)| Some(std::mem::replace(end, end.saturating_add(*count))..*end))
        .collect()
}

/// For each of `kinds` and each end, the nodes of the one type that all its edges have there, and else all `nodes`.
pub(super) fn end_ranges(
    edges: impl Iterator<Item = [usize; 3]>,
    kinds: usize,
    types: &[(String, usize)],
    nodes: usize,
) -> Vec<[Range<usize>; 2]> {
    let (ranges, mut spans) = (type_ranges(types), vec![[[usize::MAX, 0]; 2]; kinds]);
    for [src, kind, dst] in edges.take(if types.len() > 1 { usize::MAX } else { 0 }) {
        for ([first, last], node) in spans[kind].iter_mut().zip([src, dst]) {
            (*first, *last) = (node.min(*first), node.max(*last));
        }
    }
    let holding = |span: [usize; 2]| {
        let fits = |range: &&Range<usize>| range.end <= nodes && span.iter().all(|node| range.contains(node));
        ranges.iter().find(fits).cloned().unwrap_or(0..nodes)
    };
    spans.into_iter().map(|ends| ends.map(holding)).collect()
}

/// The nodes' ids as the user's files have them. `embergraph` does not export it.
#[derive(Debug)]
pub struct EndNames<'n> {
    names: &'n Names,
    types: &'n [(String, usize)],
    ranges: Vec<Range<usize>>,
    are_qualified: bool,
}

impl<'n> EndNames<'n> {
    /// Those of the data that `encoding` was made from.
    pub fn trained(names: &'n Names, types: &'n [(String, usize)], encoding: &Encoding) -> Self {
        Self::new(names, types, &Columns::of_cells(encoding.roles.clone(), Vec::new()))
    }

    /// `columns` tell whether `names` have their types in them.
    pub(super) fn new(names: &'n Names, types: &'n [(String, usize)], columns: &Columns) -> Self {
        Self { names, types, ranges: type_ranges(types), are_qualified: columns.qualify_ids() }
    }

    /// With its type, if ids repeat across types.
    pub fn full(&self, node: usize) -> Cow<'n, str> {
        self.names.get(node).map_or_else(|| node.to_string().into(), Cow::from)
    }

    /// The name of its type, which may be empty, and its id within that.
    pub fn typed(&self, node: usize) -> (&'n str, Cow<'n, str>) {
        let kind = self.ranges.iter().position(|range| range.contains(&node)).map_or("", |at| &*self.types[at].0);
        let bare =
            self.names.get(node).filter(|_| self.are_qualified).and_then(|it| it.strip_prefix(kind)?.strip_prefix(':'));
        (kind, bare.map_or_else(|| self.full(node), Cow::from))
    }

    /// What finds it in other data: with `has_types` that pair, and else its full name.
    pub fn key(&self, node: usize, has_types: bool) -> (&'n str, Cow<'n, str>) {
        if has_types { self.typed(node) } else { ("", self.full(node)) }
    }

    /// Its id in a column whose nodes are all `among` these. It has its type only where that does not tell it.
    pub fn within(&self, node: usize, among: &Range<usize>) -> Cow<'n, str> {
        if self.ranges.contains(among) { self.typed(node).1 } else { self.full(node) }
    }
}
