//! The structure of a pass, without its numbers and seeds, laid out for a workgroup.

use crate::program::{Node, Op, Pass, Place, Program, Slots, Term};

/// What a workgroup takes at a time, if its memory allows.
const ROWS: usize = 8;
const EDGES: usize = 32;
/// More shared memory than this would leave room for too few workgroups.
const SHARED_ELEMENTS: usize = 8192;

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
    /// The threads share out this many elements of each edge, or else of each destination.
    pub width: usize,
    pub per_edge: bool,
    /// Whether a step of another run reads its result.
    pub is_kept: bool,
}

impl Step {
    /// Whether a thread computes an element by itself, from whole rows.
    pub fn is_by_element(&self) -> bool {
        !self.op.folds() && !matches!(self.op, Op::Store(Place::Shared, _) | Op::StoreProduct(..))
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

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    pub rows: usize,
    pub edges: usize,
    /// The elements of a workgroup's values, which are in a scratch buffer if shared memory is too small.
    pub memory: usize,
    pub is_shared: bool,
    pub is_packed: bool,
    /// What runs on the destinations, and then on each chunk of their edges.
    pub sweeps: Vec<[Vec<Run>; 2]>,
    /// The outputs that a workgroup sums by itself, with their elements.
    pub totals: Vec<[usize; 2]>,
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
    starts: Vec<usize>,
    settings: Settings,
}

impl Layout<'_> {
    fn operand(&mut self, term: Term, of: &[Option<usize>]) -> Operand {
        let Node { op, ref operands, width, .. } = self.program[term];
        let (source, by) = match op {
            Op::Load(place, input) => {
                let by = [By::Neighbor, By::Node, By::EdgeId, By::First][place as usize];
                (Source::Input(position(&mut self.settings.inputs, input)), by)
            }
            Op::Constant(bits) => {
                self.settings.numbers.push(f64::from_bits(bits));
                (Source::Number(self.settings.numbers.len() - 1), By::First)
            }
            Op::Spread => match self.operand(operands[0], of) {
                Operand { source, by: By::Position, .. } => (source, By::Owner),
                Operand { source, by: By::Node, .. } => (source, By::OwnerNode),
                shared => return shared,
            },
            _ => (Source::Memory(self.starts[of[term.0].expect("a computed value has a slot")]), By::Position),
        };
        Operand { source, by, width, register: None }
    }

    fn step(&mut self, term: Term, of: &[Option<usize>]) -> Step {
        let Node { mut op, operands: ref terms, width, per_edge, .. } = self.program[term];
        let given = Vec::from_iter(terms.iter().map(|&operand| self.operand(operand, of)));
        let first = given.first().copied().unwrap_or(Operand {
            source: Source::Memory(0),
            by: By::First,
            width,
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
        let out = of[term.0].map_or(0, |slot| self.starts[slot]);
        Step { op, operands, count: given.len(), out, width, per_edge, is_kept: true }
    }

    fn runs(&mut self, (order, of): &(Vec<Term>, Vec<Option<usize>>)) -> Vec<Run> {
        let (program, mut runs, mut since_wait) = (self.program, Vec::<(Run, Vec<Term>)>::new(), Vec::<Step>::new());
        // The reads of each term that need it in memory. Those of a destination's value may be in other sweeps.
        let mut reads = vec![0; of.len()];
        for term in program.terms() {
            let counts = |operand: &&Term| !program[**operand].per_edge || order.contains(&term);
            program[term].operands.iter().filter(counts).for_each(|operand| reads[operand.0] += 1);
        }
        for &term in order.iter().filter(|&&term| !program[term].op.is_view()) {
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
        let mut place = |order: Vec<Term>| {
            slots.assign(program, &order, |term| !program[term].op.is_view());
            (order, slots.of.clone())
        };
        let sweeps =
            Vec::from_iter(pass.sweeps().into_iter().map(|it| [it.at_destinations, it.on_edges].map(&mut place)));

        // A workgroup also keeps the owners of its edges there.
        let room = SHARED_ELEMENTS.min(shared - EDGES);
        let memory = |[rows, edges]: [usize; 2]| (rows * slots.width(false) + edges * slots.width(true)).max(1);
        let mut sizes = (0..=EDGES.ilog2()).map(|halvings| [(ROWS >> halvings).max(1), EDGES >> halvings]);
        let fitting = sizes.find(|&sizes| memory(sizes) <= room);
        let [rows, edges] = fitting.unwrap_or([1, 1]);
        let mut end = 0;
        let start_of = |&(per_edge, width): &(bool, usize)| {
            let start = end;
            end += width * if per_edge { edges } else { rows };
            start
        };
        let starts = slots.shapes.iter().map(start_of).collect();
        let mut layout = Layout { program, stores: &pass.stores, starts, settings: Settings::default() };
        let total = |(output, &store): (usize, &Term)| match program[store].op {
            Op::Store(Place::Shared, _) => Some([output, program[program[store].operands[0]].width]),
            Op::StoreProduct(product, _) => Some([output, product.types * product.inner * product.columns]),
            _ => None,
        };
        let recipe = Self {
            rows,
            edges,
            memory: memory([rows, edges]),
            is_shared: fitting.is_some(),
            is_packed: false,
            sweeps: sweeps.iter().map(|sweep| sweep.each_ref().map(|part| layout.runs(part))).collect(),
            totals: pass.stores.iter().enumerate().filter_map(total).collect(),
        };
        (recipe, layout.settings)
    }
}
