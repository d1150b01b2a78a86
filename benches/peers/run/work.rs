//! What a workload must do at the least, counted from its shapes.

use std::ops::Add;

#[derive(Clone, Copy, Default)]
pub struct Work {
    pub flops: usize,
    /// Of reading each operand and index once, and writing each result once.
    pub bytes: usize,
    /// Of the rows that the edges read, if no cache held any.
    pub gathered_bytes: usize,
}

impl Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let gathered_bytes = self.gathered_bytes + other.gathered_bytes;
        Self { flops: self.flops + other.flops, bytes: self.bytes + other.bytes, gathered_bytes }
    }
}

impl Work {
    /// `words` are floats or ids of four bytes.
    pub fn new(flops: usize, words: usize) -> Self {
        Self { flops, bytes: 4 * words, gathered_bytes: 0 }
    }

    pub fn times(self, count: usize) -> Self {
        std::iter::repeat_n(self, count).fold(Self::default(), Add::add)
    }

    /// One walk over the edges, with a multiply-add for each gathered element, from a row per node to another.
    pub fn walk([nodes, edges]: [usize; 2], width: usize) -> Self {
        Self { gathered_bytes: 4 * edges * width, ..Self::new(2 * edges * width, 2 * nodes * width + nodes + edges) }
    }

    /// A training step through layers of `widths`, each with `weights` matrices, whose input has `stored`
    /// values. A layer walks forward and back on its narrower side, or on its output if it `attends`.
    pub fn epoch(
        size @ [nodes, _]: [usize; 2],
        widths: &[usize],
        stored: usize,
        weights: usize,
        attends: bool,
    ) -> Self {
        let layer = |(depth, pair): (usize, &[usize])| {
            let (inputs, products) = if depth == 0 { (stored, 2) } else { (nodes * pair[0], 3) };
            let dense = Self::new(2 * inputs * pair[1] * weights, inputs + nodes * pair[1]).times(products);
            dense
                + match (attends, depth) {
                    (true, _) => Self::walk(size, pair[1]).times(2),
                    // A constant input needs no walk back.
                    (false, 0) => Self::walk(size, pair[0].min(2 * pair[1])),
                    (false, _) => Self::walk(size, pair[0].min(pair[1])).times(2),
                }
        };
        widths.windows(2).enumerate().map(layer).fold(Self::default(), Add::add)
    }
}
