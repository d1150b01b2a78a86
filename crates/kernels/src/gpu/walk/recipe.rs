//! The structure of a pass, without its numbers and seeds, laid out for a workgroup.

use super::super::buffer::GROUP;
use crate::program::{Node, Op, Pass, Place, Program, Slots, Term};

/// What a workgroup takes at a time, if its memory allows.
const ROWS: usize = 8;
const EDGES: usize = 32;
/// More shared memory than this would leave room for too few workgroups.
const SHARED_ELEMENTS: usize = 8192;
/// A destination with more edges is cut into pieces.
const MOST_EDGES: usize = 512;
/// Mesa's software driver silently ends a thread's loops after 65,535 turns in all. This leaves room for miscounting.
const MOST_TURNS: usize = 30_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// From this element of the workgroup's memory on.
    Memory(usize),
    Input(usize),
    Number(usize),
}

/// Which row of an operand a row of the tile reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum By {
    First,
    Position,
    Node,
    /// The position of the edge's destination, and its id.
    Owner,
    OwnerNode,
    Neighbor,
    EdgeId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Operand {
    pub source: Source,
    pub by: By,
    pub width: usize,
    pub stride: usize,
    /// The earlier step of its run that has left the element in a register.
    pub register: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Step {
    /// Its input and output are the numbers among those that are bound, and a dropout's threshold is where its keys are.
    pub op: Op,
    /// Past the `count` that it has, the first is repeated.
    pub operands: [Operand; 4],
    pub count: usize,
    pub out: usize,
    pub stride: usize,
    /// The threads share out this many elements of each edge, or else of each destination.
    pub width: usize,
    pub per_edge: bool,
    /// Whether a step of another run reads its result.
    pub is_kept: bool,
}

impl Step {
    /// Whether a thread computes an element by itself, from whole rows.
    pub fn is_by_element(&self) -> bool {
        !self.op.folds() && !self.op.is_total()
    }

    /// The operands of which a thread reads only the element that it computes.
    fn own_operands(&self) -> usize {
        match self.op {
            Op::Map(_) | Op::Dropout { .. } | Op::Degree | Op::Store(Place::Dst | Place::Edge, _) => self.count,
            Op::Won | Op::Scale { .. } => 1,
            _ => 0,
        }
    }

    /// Whether a thread reads elements of that slot which others write.
    fn shares(&self, slot: usize) -> bool {
        self.operands[self.own_operands()..self.count].iter().any(|operand| operand.source == Source::Memory(slot))
    }

    /// Whether either must wait until all threads are done with the other.
    fn meets(&self, other: &Self) -> bool {
        let writes_into = |a: &Self, b: &Self| a.op.output().is_none() && b.shares(a.out);
        writes_into(self, other) || writes_into(other, self)
    }
}

/// Steps on the same elements, which a thread takes in one loop, or else a single step.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Run {
    pub steps: Vec<Step>,
    /// Whether it must wait for the other threads to finish the runs before.
    pub waits: bool,
}

impl Run {
    /// The turns of a thread's loops on a chunk, with the one that leaves each.
    fn turns(&self, [rows, edges]: [usize; 2]) -> usize {
        let first = &self.steps[0];
        let rows = if first.per_edge { edges } else { rows };
        let inner = |step: &Step| match step.op {
            Op::Sum { count, .. } | Op::Dot { count } => count + 1,
            Op::Matmul { product, .. } => product.inner + 1,
            Op::Reduce(_) | Op::Winners(_) => edges + 1,
            Op::Store(Place::Shared, _) => (rows + 1) * 3,
            Op::StoreProduct(product, _) => (rows + 1) * (step.width / product.inner + 2),
            _ => 0,
        };
        let elements = match first.op {
            Op::StoreProduct(product, _) => product.inner * product.columns,
            _ => rows * first.width,
        };
        (elements.div_ceil(GROUP) + 1) * (1 + self.steps.iter().map(inner).sum::<usize>())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    /// The most destinations of a tile, the edges of a chunk, and the most edges of a tile.
    pub rows: usize,
    pub edges: usize,
    pub most_edges: usize,
    /// The values of one destination, which lie together at the start of the memory.
    pub state: usize,
    /// The elements of a workgroup's values, which are in a scratch buffer if shared memory is too small.
    pub memory: usize,
    pub is_shared: bool,
    pub is_packed: bool,
    /// What runs on the destinations, and then on each chunk of their edges.
    pub sweeps: Vec<[Vec<Run>; 2]>,
}

/// What may differ between launches of one kernel.
#[derive(Default)]
pub(super) struct Settings {
    /// Which inputs are bound.
    pub inputs: Vec<usize>,
    pub numbers: Vec<f64>,
    pub keys: Vec<u32>,
}

fn position<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

struct Layout<'a> {
    program: &'a Program,
    stores: &'a [Term],
    /// Where each slot starts, and the stride of its rows.
    places: Vec<[usize; 2]>,
    settings: Settings,
}

impl Layout<'_> {
    fn operand(&mut self, term: Term, of: &[Option<usize>]) -> Operand {
        let Node { op, ref operands, width, .. } = self.program[term];
        let stride = of[term.0].map_or(width, |slot| self.places[slot][1]);
        let (source, by) = match op {
            Op::Load(place, input) => {
                let by = [By::Neighbor, By::Node, By::EdgeId, By::First][place as usize];
                (Source::Input(position(&mut self.settings.inputs, input)), by)
            }
            Op::Constant(bits) => {
                self.settings.numbers.push(f64::from_bits(bits));
                (Source::Number(self.settings.numbers.len() - 1), By::First)
            }
            Op::Spread => {
                let own = self.operand(operands[0], of);
                return match own.by {
                    By::Position => Operand { by: By::Owner, ..own },
                    By::Node => Operand { by: By::OwnerNode, ..own },
                    _ => own,
                };
            }
            _ => (Source::Memory(self.places[of[term.0].expect("a computed value has a slot")][0]), By::Position),
        };
        Operand { source, by, width, stride, register: None }
    }

    fn step(&mut self, term: Term, of: &[Option<usize>]) -> Step {
        let Node { mut op, operands: ref terms, width, per_edge, .. } = self.program[term];
        let [out, stride] = of[term.0].map_or([0; 2], |slot| self.places[slot]);
        let given = Vec::from_iter(terms.iter().map(|&operand| self.operand(operand, of)));
        let first = given.first().copied().unwrap_or(Operand {
            source: Source::Memory(0),
            by: By::First,
            width,
            stride,
            register: None,
        });
        let width = if width == 0 || op.folds() { first.width } else { width };
        match &mut op {
            Op::Matmul { weight, .. } => *weight = position(&mut self.settings.inputs, *weight),
            Op::Store(_, output) | Op::StoreProduct(_, output) => {
                *output = self.stores.iter().take_while(|&&store| store != term).count();
            }
            Op::Dropout { keys, threshold } => {
                self.settings.keys.extend([keys[0], keys[1], *threshold]);
                (*keys, *threshold) = ([0; 2], self.settings.keys.len() as u32 - 3);
            }
            _ => {}
        }
        let operands = std::array::from_fn(|at| given.get(at).copied().unwrap_or(first));
        Step { op, operands, count: given.len(), out, stride, width, per_edge, is_kept: true }
    }

    fn runs(&mut self, (order, of): &(Vec<Term>, Vec<Option<usize>>)) -> Vec<Run> {
        let (program, mut runs, mut since_wait) = (self.program, Vec::<(Run, Vec<Term>)>::new(), Vec::<Step>::new());
        // What is left of these needs the term in memory.
        let mut reads = program.uses(order.iter().copied());
        for &term in order {
            let mut step = self.step(term, of);
            let waits = since_wait.iter().any(|earlier| earlier.meets(&step));
            let shape = |step: &Step| step.is_by_element().then_some((step.width, step.per_edge));
            if waits
                || shape(&step).is_none()
                || runs.last().is_none_or(|(run, _)| shape(&run.steps[0]) != shape(&step))
            {
                runs.push((Run { steps: Vec::new(), waits }, Vec::new()));
            }
            let (run, terms) = runs.last_mut().expect("there is a run");
            for (at, operand) in program[term].operands.iter().enumerate().take(step.own_operands()) {
                step.operands[at].register = terms.iter().position(|known| known == operand);
                reads[operand.0] -= usize::from(step.operands[at].register.is_some());
            }
            since_wait.retain(|_| !waits);
            since_wait.push(step);
            run.steps.push(step);
            terms.push(term);
        }
        for (run, terms) in &mut runs {
            run.steps.iter_mut().zip(terms).for_each(|(step, term)| step.is_kept = reads[term.0] > 0);
        }
        runs.into_iter().map(|(run, _)| run).collect()
    }
}

impl Recipe {
    /// `shared` is the elements that the device's shared memory holds.
    pub fn of(pass: &Pass, shared: usize) -> (Self, Settings) {
        let (program, mut slots) = (&pass.program, Slots::new(&pass.program));
        let mut place = |mut order: Vec<Term>| {
            order.retain(|&term| !program[term].op.is_view());
            slots.assign(program, &order, &[]);
            (order, slots.of.clone())
        };
        let sweeps =
            Vec::from_iter(pass.sweeps().into_iter().map(|it| [it.at_destinations, it.on_edges].map(&mut place)));

        let (state, widths) = (slots.width(false), slots.width(true));
        let sized = |[rows, edges]: [usize; 2]| {
            let mut ends = [0, rows * state];
            let place = |&(per_edge, width): &(bool, usize)| {
                let (end, length) = if per_edge { (&mut ends[1], edges * width) } else { (&mut ends[0], width) };
                [std::mem::replace(end, *end + length), if per_edge { width } else { state }]
            };
            let places = slots.shapes.iter().map(place).collect();
            let mut layout = Layout { program, stores: &pass.stores, places, settings: Settings::default() };
            let sweeps = Vec::from_iter(sweeps.iter().map(|sweep| sweep.each_ref().map(|part| layout.runs(part))));
            let [once, chunk] = [0, 1].map(|part| {
                let runs = sweeps.iter().flat_map(|sweep| &sweep[part]);
                runs.map(|run| run.turns([rows, edges]) + ROWS).sum::<usize>()
            });
            // Each chunk loop also takes a turn to leave.
            let chunks = MOST_TURNS.saturating_sub(2 * once + chunk).checked_div(chunk);
            let most_edges = chunks.map_or(usize::MAX, |chunks| (edges << chunks.max(1).ilog2()).min(MOST_EDGES));
            let memory = (rows * state + edges * widths).max(1);
            // A workgroup also keeps the owners of its edges there.
            let is_shared = memory <= SHARED_ELEMENTS.min(shared - EDGES);
            let recipe = Self { rows, edges, most_edges, state, memory, is_shared, is_packed: false, sweeps };
            (is_shared && chunks != Some(0), (recipe, layout.settings))
        };
        let mut sizes = (0..EDGES.ilog2()).map(|halvings| sized([(ROWS >> halvings).max(1), EDGES >> halvings]));
        sizes.find(|(fits, _)| *fits).unwrap_or_else(|| sized([1, 1])).1
    }
}
