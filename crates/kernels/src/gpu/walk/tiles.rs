//! What each workgroup takes: a few whole destinations, or a piece of a hub. The pieces merge after each sweep.

use std::sync::Arc;

use burn_cubecl::CubeDevice;
use cubecl::prelude::*;

use super::{
    super::{
        buffer::{Buffer, Gpu, group, groups_for},
        math::is_better,
    },
    recipe::Recipe,
};
use crate::{
    Reduce,
    index::{Adjacency, Cache},
    program::Op,
};

/// Records of `[first row, rows, start, end]`. Then for each piece `[row, its hub's state, start, end]`, and for each hub
/// `[row, 0, first piece, end]`. The states of the hubs follow those of the pieces.
pub(super) struct Tiles {
    records: Vec<[u32; 4]>,
    uploads: Cache<CubeDevice, Buffer>,
    pub whole: usize,
    pub pieces: usize,
    pub hubs: usize,
}

impl Tiles {
    fn new(rows: &Adjacency, [most_rows, most_edges]: [usize; 2]) -> Self {
        let (mut whole, mut pieces, mut hubs) = (Vec::<[usize; 4]>::new(), Vec::new(), Vec::new());
        for (row, span) in (0..rows.num_rows()).map(|row| (row, rows.span(row))) {
            match whole.last_mut() {
                _ if span.len() > most_edges => {
                    let (first, starts) = (pieces.len(), span.clone().step_by(most_edges));
                    pieces.extend(starts.map(|start| [row, hubs.len(), start, span.end.min(start + most_edges)]));
                    hubs.push([row, 0, first, pieces.len()]);
                }
                Some([first, count, start, end])
                    if *first + *count == row && *count < most_rows && span.end - *start <= most_edges =>
                {
                    (*count, *end) = (*count + 1, span.end);
                }
                _ => whole.push([row, 1, span.start, span.end]),
            }
        }
        let count = pieces.len();
        pieces.iter_mut().for_each(|piece| piece[1] += count);
        let records = whole.iter().chain(&pieces).chain(&hubs).map(|record| record.map(|word| word as u32)).collect();
        Self { records, uploads: Cache::default(), whole: whole.len(), pieces: count, hubs: hubs.len() }
    }

    pub fn of(rows: &Adjacency, recipe: &Recipe) -> Arc<Self> {
        let sizes = [recipe.rows, recipe.most_edges];
        rows.derived(Cache::<[usize; 2], Arc<Self>>::default).get_or_make(sizes, || Arc::new(Self::new(rows, sizes)))
    }

    pub fn words(&self, gpu: &Gpu) -> Buffer {
        self.uploads.get_or_make(gpu.device.clone(), || gpu.upload(self.records.as_flattened()))
    }

    /// Makes each hub's state from those that its pieces have after that sweep.
    pub fn merge(&self, gpu: &Gpu, recipe: &Recipe, sweep: usize, states: &Buffer) {
        let mut ways = vec![[FIRST, 0]; states.width];
        for step in recipe.sweeps[sweep][1].iter().flat_map(|run| &run.steps) {
            let (Op::Reduce(reduce) | Op::Winners(reduce)) = step.op else { continue };
            let way = match reduce {
                Reduce::Max => LARGEST,
                Reduce::Min => SMALLEST,
                _ => SUM,
            };
            let marks = if let Op::Winners(_) = step.op { step.width } else { 0 };
            ways[step.out..][..marks].fill([way, marks as u32]);
            ways[step.out + marks..][..step.width].fill([way, 0]);
        }
        // SAFETY: `states` has a row for each piece and each hub, and a mark's extreme is in its row.
        unsafe {
            merge_pieces::launch_unchecked(
                &gpu.client,
                groups_for(self.hubs * states.width),
                group(),
                self.words(gpu).arg(),
                gpu.upload(ways.as_flattened()).arg(),
                states.arg(),
                self.whole,
                self.pieces,
                self.hubs,
                states.width,
                states.element(),
            )
        }
    }
}

const FIRST: u32 = 0;
const SUM: u32 = 1;
const LARGEST: u32 = 2;
const SMALLEST: u32 = 3;

/// `ways` has for each column how it merges, and how far behind it is the one that decides.
#[cube(launch_unchecked)]
fn merge_pieces<A: Float>(
    records: &[u32],
    ways: &[u32],
    states: &mut [A],
    whole: usize,
    pieces: usize,
    hubs: usize,
    width: usize,
    #[define(A)] _type: ElemType,
) {
    if ABSOLUTE_POS >= hubs * width {
        terminate!();
    }
    let (record, column) = (4 * (whole + pieces + ABSOLUTE_POS / width), ABSOLUTE_POS % width);
    let (way, deciding) = (ways[2 * column], ways[2 * column + 1] as usize);
    let first = records[record + 2] as usize;
    let mut result = states[first * width + column];
    let mut best = states[first * width + column + deciding];
    if way != FIRST {
        for piece in first + 1..records[record + 3] as usize {
            let (value, rival) = (states[piece * width + column], states[piece * width + column + deciding]);
            let wins = is_better::<A>(rival, best, way == LARGEST);
            result = select(way == SUM, result + value, select(wins, value, result));
            best = select(wins, rival, best);
        }
    }
    states[pieces * width + ABSOLUTE_POS] = result;
}
