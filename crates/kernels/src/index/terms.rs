//! The terms of a sum of block products. Each names one block in each of three tensors.

use std::sync::{Arc, OnceLock};

use embergraph_error::{Error, Result};

use super::{Adjacency, Ids, cached, checked_count, pattern::in_range};

/// A sum with more terms is cut into pieces, by their number alone.
const SHORTEST_PIECE: usize = 256;

/// Three lists of block ids, of one length. Any of them can name the results, and the other two the
/// factors. A clone shares the lists and their groupings.
#[derive(Debug, Clone)]
pub struct BlockTerms(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    lists: [Arc<Ids>; 3],
    counts: [usize; 3],
    grouped: [OnceLock<Arc<Sums>>; 3],
}

/// The terms, grouped by one list.
#[derive(Debug)]
pub(crate) struct Sums {
    /// The offsets of the pieces, then the ids of the two other lists: one buffer on a GPU.
    pub words: Ids,
    pub pieces: usize,
    pub terms: usize,
    /// The pieces of each result, if any has several.
    pub merge: Option<Arc<Adjacency>>,
}

impl BlockTerms {
    /// The ids of each list are below its count.
    pub fn new(lists: [Vec<u32>; 3], counts: [usize; 3]) -> Result<Self> {
        const NAMES: [&str; 3] = ["left blocks", "right blocks", "result blocks"];
        if let Some(other) = lists.iter().position(|list| list.len() != lists[0].len()) {
            let (left, right) = (lists[0].len(), lists[other].len());
            return Err(Error::Lengths { left_what: NAMES[0], left, right_what: NAMES[other], right });
        }
        let [first, second, third] = lists;
        let checked = |ids: Vec<u32>, list: usize| {
            // Room for the pieces of long sums too.
            checked_count(NAMES[list], counts[list].saturating_add(ids.len() / SHORTEST_PIECE))?;
            in_range("block", ids, counts[list])
        };
        let lists = [checked(first, 0)?, checked(second, 1)?, checked(third, 2)?];
        Ok(Self(Arc::new(Inner { lists, counts, grouped: Default::default() })))
    }

    /// The number of blocks that each list chooses from.
    pub fn counts(&self) -> [usize; 3] {
        self.0.counts
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.lists[0].is_empty()
    }

    pub(crate) fn sums(&self, by: usize) -> Arc<Sums> {
        cached(&self.0.grouped[by], || Arc::new(self.group(by))).clone()
    }

    fn group(&self, by: usize) -> Sums {
        let results = self.0.counts[by];
        let groups = Adjacency::group(&self.0.lists[by], results, None);
        let (mut words, mut owners) = (vec![0], Vec::with_capacity(results));
        for result in 0..results {
            let span = groups.span(result);
            let pieces = span.len().div_ceil(span.len().isqrt().max(SHORTEST_PIECE)).max(1);
            words.extend((1..=pieces).map(|piece| (span.start + span.len() * piece / pieces) as u32));
            owners.extend(std::iter::repeat_n(result as u32, pieces));
        }
        for list in (0..3).filter(|&list| list != by) {
            words.extend(groups.edge_ids().iter().map(|&term| self.0.lists[list][term as usize]));
        }
        let merge = (owners.len() > results).then(|| Arc::new(Adjacency::group(&owners, results, None)));
        Sums { words: words.into(), pieces: owners.len(), terms: groups.num_edges(), merge }
    }
}
