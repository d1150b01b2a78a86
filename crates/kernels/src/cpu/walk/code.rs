//! A pass made ready for tiles: its steps, its scratch, and how large a tile and a task are.

use std::ops::Range;

use super::{
    super::{matrix::Matrix, panel::Panels, simd::Real},
    ahead::Request,
    layout::{Layout, Step},
    operand::{BLOCK, MOST_ROWS, Stored},
    schedule::{Schedule, WIDEST},
};
use crate::{
    Endpoint, RawIndex, Topology,
    index::Adjacency,
    program::{Node, Op, Pass, Place, Product, Slots, Term},
};

/// After each slot, for whole blocks and vectors to spill into. It also keeps slots out of each other's cache sets.
const SLACK: usize = BLOCK + WIDEST;

const TILE_BYTES: usize = 96 << 10;
/// A matrix product needs this many rows to pay for reading the weight.
const PRODUCT_ROWS: usize = 96;
/// A destination with more edges, or with more bytes of values, is swept in chunks.
const MOST_EDGES: usize = 1024;
const MOST_BYTES: usize = 2 << 20;
/// What a task keeps for its sources until its turn.
const TASK_BYTES: usize = 2 << 20;
/// A small graph is cut into this many tasks, if each then has that many edges.
const LEAST_TASKS: usize = 64;
const LEAST_TASK_EDGES: usize = 512;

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
    pub requests: Vec<Request>,
    pub constants: Vec<(Range<usize>, f64)>,
    pub scratch: usize,
    pub walks: bool,
    /// The destinations and the edges that a tile aims at, and the most edges that it holds.
    pub tile_rows: usize,
    pub tile_edges: usize,
    pub capacity: usize,
    pub task_edges: usize,
    /// The most rows or blocks that a step has.
    pub most_rows: usize,
}

fn longest_row(topology: &Topology) -> usize {
    struct Longest(usize);
    topology.derived(|| Longest(topology.degrees(Endpoint::Dst).max().unwrap_or(0))).0
}

impl<'a, T: Real> Code<'a, T> {
    /// The sizes depend on the pass and the edges alone, since those of tiles and tasks decide the order of sums.
    pub fn new(topology: &'a Topology, pass: &Pass, inputs: &'a [Matrix<'a, T>]) -> Self {
        let schedule = Schedule { pass, winners_are_few: topology.num_edges() >= 3 * topology.num_dst() };
        let (program, kept, mut slots) = (&pass.program, schedule.kept(), Slots::new(&pass.program));
        let mut place = |order: Vec<Term>, is_hub: bool| {
            let groups = schedule.grouped(&order, |term| kept[term.0], is_hub);
            let order = Vec::from_iter(groups.iter().flat_map(|group| group.terms.iter().copied()));
            // A chain reads a product's whole row again for each block of columns.
            let chained = groups.iter().filter(|group| group.chain.is_some()).flat_map(|group| &group.terms);
            let products = chained.map(|&term| &program[term]).filter(|node| matches!(node.op, Op::Matmul { .. }));
            slots.assign(program, &order, &Vec::from_iter(products.map(|node| node.operands[0])));
            (groups, slots.of.clone())
        };
        let (whole, longest) = (place(program.terms().collect(), false), longest_row(topology));
        let parts = pass.sweeps().into_iter().map(|sweep| [sweep.at_destinations, sweep.on_edges]);
        let sweeps = Vec::from_iter(parts.map(|parts| parts.map(|order| place(order, true))));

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
        let rows = Vec::from_iter(slots.shapes.iter().map(reserved));
        let widest = program.terms().map(|term| program[term].width).max().unwrap_or(0);
        let slots = rows
            .into_iter()
            .zip(&slots.shapes)
            .map(|(rows, &(_, width))| [rows, reserve(MOST_ROWS * width.max(BLOCK))])
            .collect();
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
            schedule,
            element_bytes: size_of::<T>(),
            pass,
            slots,
        };

        let loads = program.terms().filter_map(|term| match program[term].op {
            Op::Load(place, _) => Some((place, layout.viewed(term, &[]))),
            _ => None,
        });
        for (place, operand) in loads {
            let rows = [topology.num_src(), topology.num_dst(), topology.num_edges(), 1][place as usize];
            assert_eq!(operand.range.len(), rows * operand.width, "an input has a row for each of its place");
        }
        let (outputs, shared_elements) = layout.outputs(topology);
        let at_sources = outputs.iter().filter(|output| matches!(output.store, Op::Store(Place::Src, _)));
        let kept_bytes = at_sources.map(|output| output.width).sum::<usize>().max(16) * size_of::<T>();
        let mut requests = Vec::new();
        Self {
            rows: topology.adjacency(Endpoint::Dst),
            whole: layout.steps(&whole, &mut requests),
            sweeps: sweeps.iter().map(|sweep| sweep.each_ref().map(|part| layout.steps(part, &mut requests))).collect(),
            walks: program.terms().any(|term| pass.walks(term)),
            task_edges: (TASK_BYTES / kept_bytes)
                .min(LEAST_TASK_EDGES.max(topology.num_edges() / LEAST_TASKS))
                .max(tile_edges)
                .max(4),
            most_rows: capacity.max(tile_rows) * widest.div_ceil(BLOCK).max(1),
            inputs,
            weights,
            outputs,
            shared_elements,
            requests,
            constants,
            scratch,
            tile_rows,
            tile_edges,
            capacity,
        }
    }
}
