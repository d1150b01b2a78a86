//! A pass laid out for tiles: where each op finds its operands, and how large a tile and a task are.

use std::ops::Range;

use super::super::{matrix::Matrix, panel::Panels, simd::Real};
use crate::{
    Endpoint, Topology,
    index::Adjacency,
    program::{Function, Node, Op, Pass, Place, Product, Slots, Term},
};

/// The elements of the widest vector. Rows of a multiple of it are read where they lie, and others are packed first.
pub(super) const WIDEST: usize = 16;
/// Packed rows are mapped as one run, in blocks of this many elements.
pub(super) const BLOCK: usize = 64;
/// After each slot, for whole blocks and vectors to spill into. It also keeps slots out of each other's cache sets.
const SLACK: usize = BLOCK + WIDEST;

const TILE_BYTES: usize = 48 << 10;
/// A matrix product needs this many rows to pay for reading the weight.
const PRODUCT_ROWS: usize = 96;
/// A destination with more edges, or with more bytes of values, is swept in chunks.
const MOST_EDGES: usize = 1024;
const MOST_BYTES: usize = 2 << 20;
/// What a task keeps for its sources until its turn.
const TASK_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Base {
    Scratch,
    Input(usize),
}

/// Which row of an operand a row of the tile reads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum By {
    Position,
    /// The position of the edge's destination.
    Owner,
    Node,
    /// The id of the edge's destination.
    OwnerNode,
    Neighbor,
    EdgeId,
}

#[derive(Clone)]
pub(super) struct Operand {
    pub base: Base,
    pub range: Range<usize>,
    pub by: By,
    /// 0 where all read one row.
    pub stride: usize,
    pub width: usize,
}

pub(super) struct Step {
    /// A view stands for the copy that packs its only operand.
    pub op: Op,
    pub operands: Vec<Operand>,
    /// In the scratch. Only that of a map may be an operand's too.
    pub out: Range<usize>,
    pub width: usize,
    /// Whether it runs on the tile's edges, or else on its destinations.
    pub walks: bool,
    /// For a map: whether all operands are packed rows or constants.
    pub is_flat: bool,
    /// For a product: whether the gradient in it is mostly zeros.
    pub is_sparse: bool,
    /// Where its first matrix is among the weights.
    pub weights: usize,
    /// Its part of a tile's time.
    pub share: f32,
}

pub(super) struct Stored {
    pub store: Op,
    pub rows: usize,
    pub width: usize,
    /// Where it is among the sums over all edges, or among the tables of the sources.
    pub at: usize,
    /// Whether its matrices are summed as `[columns, inner]`.
    pub is_transposed: bool,
}

impl Stored {
    pub fn is_total(&self) -> bool {
        matches!(self.store, Op::Store(Place::Shared, _) | Op::StoreProduct(..))
    }

    pub fn copy_total<T: Real>(&self, totals: &[f64], out: &mut [T]) {
        for (position, out) in out.iter_mut().enumerate().filter(|_| self.is_total()) {
            let from = match self.store {
                Op::StoreProduct(Product { inner, columns, .. }, _) if self.is_transposed => {
                    position - position % self.width + position % columns * inner + position / columns % inner
                }
                _ => position,
            };
            *out = T::of(totals[self.at + from]);
        }
    }
}

/// Every operand's range holds the rows that a tile within `capacity` reads of it.
pub(super) struct Code<'a, T> {
    pub rows: &'a Adjacency,
    pub inputs: &'a [Matrix<'a, T>],
    pub weights: Vec<Panels<T>>,
    /// For a tile of whole destinations.
    pub whole: Vec<Step>,
    /// For a hub: what runs on it, and then on each chunk of its edges.
    pub sweeps: Vec<[Vec<Step>; 2]>,
    pub outputs: Vec<Stored>,
    pub shared_elements: usize,
    /// What is gathered for each edge.
    pub gathered: Vec<Operand>,
    pub constants: Vec<(Range<usize>, f64)>,
    pub scratch: usize,
    pub walks: bool,
    /// The destinations and the edges that a tile aims at, and the most edges that it holds.
    pub tile_rows: usize,
    pub tile_edges: usize,
    pub capacity: usize,
    pub task_edges: usize,
}

/// What all lists of steps share.
struct Layout<'a> {
    pass: &'a Pass,
    lengths: Vec<usize>,
    slots: Vec<Range<usize>>,
    /// For each term, its constant's range or its first weight.
    extras: Vec<Range<usize>>,
    winners_are_few: bool,
}

/// Whether each term gets a slot.
fn kept(pass: &Pass) -> Vec<bool> {
    let program = &pass.program;
    let is_kept = |term: Term| match program[term] {
        Node { op, width, .. } if op.is_view() => program.number(term).is_none() && !width.is_multiple_of(WIDEST),
        _ => true,
    };
    let mut kept = Vec::from_iter(program.terms().map(is_kept));
    for term in program.terms().filter(|&term| matches!(program[term].op, Op::Matmul { .. } | Op::StoreProduct(..))) {
        program[term].operands.iter().for_each(|operand| kept[operand.0] = true);
    }
    kept
}

/// Roughly the cycles for each vector of the result.
fn cost(op: Op) -> usize {
    use Function::*;
    match op {
        Op::Map(Exp | Decay | Sigmoid | Sqrt) => 5,
        Op::Map(Log | Sin | Cos | Tanh | Softplus | Erf) | Op::Dropout { .. } => 8,
        Op::Map(Div) | Op::Winners(_) | Op::Won => 2,
        _ => 1,
    }
}

impl Layout<'_> {
    /// Where a view's rows are before any copy.
    fn viewed(&self, term: Term, of: &[Option<usize>]) -> Operand {
        let Node { op, ref operands, width, .. } = self.pass.program[term];
        match op {
            Op::Load(place, input) => {
                let by = [By::Neighbor, By::Node, By::EdgeId, By::Position][place as usize];
                let stride = if place == Place::Shared { 0 } else { width };
                Operand { base: Base::Input(input), range: 0..self.lengths[input], by, stride, width }
            }
            Op::Spread => {
                let is_view = self.pass.program[operands[0]].op.is_view();
                let own = if is_view { self.viewed(operands[0], of) } else { self.operand(operands[0], of) };
                Operand { by: if own.by == By::Node { By::OwnerNode } else { By::Owner }, ..own }
            }
            _ => {
                Operand { base: Base::Scratch, range: self.extras[term.0].clone(), by: By::Position, stride: 0, width }
            }
        }
    }

    fn operand(&self, term: Term, of: &[Option<usize>]) -> Operand {
        let Some(slot) = of[term.0] else { return self.viewed(term, of) };
        let width = self.pass.program[term].width;
        Operand { base: Base::Scratch, range: self.slots[slot].clone(), by: By::Position, stride: width, width }
    }

    fn is_sparse(&self, term: Term) -> bool {
        let Node { op, operands, .. } = &self.pass.program[term];
        let gradient = match op {
            Op::Matmul { .. } => operands[0],
            Op::StoreProduct(..) => operands[1],
            _ => return false,
        };
        self.winners_are_few && self.pass.program[gradient].op == Op::Won
    }

    fn step(&self, term: Term, of: &[Option<usize>]) -> Step {
        let Node { op, ref operands, width, .. } = self.pass.program[term];
        let operands: Vec<Operand> = match op.is_view() {
            true => vec![self.viewed(term, of)],
            false => operands.iter().map(|&operand| self.operand(operand, of)).collect(),
        };
        let is_packed = |it: &Operand| it.base == Base::Scratch && (it.by == By::Position || it.stride == 0);
        let (is_sparse, walks) = (self.is_sparse(term), self.pass.walks(term));
        let work = match op {
            Op::Matmul { product, .. } | Op::StoreProduct(product, _) => {
                operands[0].width * product.columns.max(8) / if is_sparse { 8 } else { 2 }
            }
            _ => cost(op) * operands[0..operands.len().min(1)].iter().fold(width, |most, it| most.max(it.width)),
        };
        Step {
            op,
            out: of[term.0].map_or(0..0, |slot| self.slots[slot].clone()),
            width,
            walks,
            is_flat: operands.iter().all(is_packed),
            is_sparse,
            weights: self.extras[term.0].start,
            share: (work + 8) as f32 / if walks { 1.0 } else { 8.0 },
            operands,
        }
    }

    fn steps(&self, (order, of): &(Vec<Term>, Vec<Option<usize>>)) -> Vec<Step> {
        let is_run = |term: &&Term| of[term.0].is_some() || !self.pass.program[**term].op.is_view();
        let mut steps = Vec::from_iter(order.iter().filter(is_run).map(|&term| self.step(term, of)));
        let all: f32 = steps.iter().map(|step| step.share).sum();
        steps.iter_mut().for_each(|step| step.share /= all);
        steps
    }

    fn outputs(&self, topology: &Topology) -> (Vec<Stored>, usize) {
        let (mut shared_elements, mut tables) = (0, 0);
        let stored = |&term: &Term| {
            let Node { op: store, ref operands, .. } = self.pass.program[term];
            let width = self.pass.program[operands[0]].width;
            let [rows, width] = match store {
                Op::StoreProduct(Product { types, inner, columns }, _) => [types, inner * columns],
                Op::Store(place, _) => {
                    [[topology.num_src(), topology.num_dst(), topology.num_edges(), 1][place as usize], width]
                }
                _ => unreachable!("the term is a store"),
            };
            let mut stored = Stored { store, rows, width, at: 0, is_transposed: self.is_sparse(term) };
            if stored.is_total() {
                (stored.at, shared_elements) = (shared_elements, shared_elements + rows * width);
            } else if let Op::Store(Place::Src, _) = store {
                (stored.at, tables) = (tables, tables + 1);
            }
            stored
        };
        (self.pass.stores.iter().map(stored).collect(), shared_elements)
    }
}

fn longest_row(topology: &Topology) -> usize {
    struct Longest(usize);
    let degrees = topology.adjacency(Endpoint::Dst).offsets().windows(2).map(|bounds| bounds[1] - bounds[0]);
    crate::RawIndex::derived(topology, || Longest(degrees.max().unwrap_or(0))).0
}

impl<'a, T: Real> Code<'a, T> {
    /// The sizes depend on the pass and the edges alone, since those of tiles and tasks decide the order of sums.
    pub fn new(topology: &'a Topology, pass: &Pass, inputs: &'a [Matrix<'a, T>]) -> Self {
        let (program, kept, mut slots) = (&pass.program, kept(pass), Slots::new(&pass.program));
        let mut place = |order: Vec<Term>| {
            slots.assign(program, &order, |term| kept[term.0]);
            (order, slots.of.clone())
        };
        let (whole, longest) = (place(program.terms().collect()), longest_row(topology));
        let sweeps =
            Vec::from_iter(pass.sweeps().into_iter().map(|it| [it.at_destinations, it.on_edges].map(&mut place)));

        let [row_bytes, edge_bytes] = [false, true].map(|per_edge| slots.width(per_edge).max(8) * size_of::<T>());
        let multiplies =
            program.terms().any(|term| matches!(program[term].op, Op::Matmul { .. } | Op::StoreProduct(..)));
        let least = if multiplies { PRODUCT_ROWS } else { 16 };
        let most = |bytes: usize| (MOST_BYTES / bytes).clamp(1, MOST_EDGES);
        let aim = |bytes: usize| (TILE_BYTES / bytes).clamp(least, 192).min(most(bytes));
        let tile_edges = aim(edge_bytes).min(topology.num_edges());
        let (tile_rows, capacity) =
            (aim(row_bytes).min(topology.num_dst()), most(edge_bytes).min(longest).max(tile_edges));

        let mut scratch = 0;
        let mut reserve = |elements: usize| {
            let start = scratch;
            scratch += elements.next_multiple_of(WIDEST) + SLACK;
            start..scratch
        };
        let reserved =
            |&(per_edge, width): &(bool, usize)| reserve(width * if per_edge { capacity } else { tile_rows });
        let slots = slots.shapes.iter().map(reserved).collect();
        let (mut constants, mut weights) = (Vec::new(), Vec::new());
        let extra = |term: Term| match program[term] {
            Node { op: Op::Constant(bits), width, .. } => {
                constants.push((reserve(width), f64::from_bits(bits)));
                constants[constants.len() - 1].0.clone()
            }
            Node { op: Op::Matmul { weight, product: Product { inner, columns, types }, transposed }, .. } => {
                let width = if transposed { inner } else { columns };
                let matrices = inputs[weight].data.chunks_exact(inner * columns);
                weights.extend(matrices.map(|data| Panels::of(Matrix { data, width }, transposed)));
                weights.len() - types..weights.len()
            }
            _ => 0..0,
        };
        let layout = Layout {
            extras: program.terms().map(extra).collect(),
            lengths: inputs.iter().map(|input| input.data.len()).collect(),
            winners_are_few: topology.num_edges() >= 3 * topology.num_dst(),
            pass,
            slots,
        };

        let loads = program.terms().filter_map(|term| match program[term].op {
            Op::Load(place, _) => Some((place, layout.viewed(term, &[]))),
            _ => None,
        });
        let mut gathered = Vec::new();
        for (place, operand) in loads {
            let rows = [topology.num_src(), topology.num_dst(), topology.num_edges(), 1][place as usize];
            assert_eq!(operand.range.len(), rows * operand.width, "an input has a row for each of its place");
            gathered.extend((place != Place::Shared).then_some(operand));
        }
        let (outputs, shared_elements) = layout.outputs(topology);
        let at_sources = outputs.iter().filter(|output| matches!(output.store, Op::Store(Place::Src, _)));
        let kept_bytes = at_sources.map(|output| output.width).sum::<usize>().max(16) * size_of::<T>();
        Self {
            rows: topology.adjacency(Endpoint::Dst),
            whole: layout.steps(&whole),
            sweeps: sweeps.iter().map(|sweep| sweep.each_ref().map(|part| layout.steps(part))).collect(),
            walks: program.terms().any(|term| pass.walks(term)),
            task_edges: (TASK_BYTES / kept_bytes).max(tile_edges).max(4),
            inputs,
            weights,
            outputs,
            shared_elements,
            gathered,
            constants,
            scratch,
            tile_rows,
            tile_edges,
            capacity,
        }
    }
}
