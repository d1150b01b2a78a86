//! A program as a backend runs it: primitive ops only, in an order, with places for their values.

use super::{
    op::{Function, Node, Op, Term},
    store::Program,
};
use crate::Reduce;

/// One walk over the edges, destination by destination. Destinations without edges take no part.
#[derive(Debug, Clone)]
pub(crate) struct Pass {
    /// Every node is needed.
    pub program: Program,
    /// Each has an output of its own.
    pub stores: Vec<Term>,
}

/// Where a destination's edges come in several chunks, each reduction has to see them all before its result is used.
/// So they are swept once for each depth of reductions, and what the edges need is computed again.
#[derive(Debug, Default)]
pub(crate) struct Sweep {
    pub at_destinations: Vec<Term>,
    /// What then runs on each chunk.
    pub on_edges: Vec<Term>,
}

/// Where all of a destination's scores are minus infinity, their weights are 0.
fn softmax(program: &mut Program, scores: Term) -> Term {
    let [lowest, zero, one] =
        [f64::NEG_INFINITY, 0.0, 1.0].map(|number| program.constant(number, program[scores].width));
    let largest = program.reduce(Reduce::Max, scores);
    let shift = program.map(Function::IfAtMost, &[largest, lowest, zero, largest]);
    let shifted = program.map(Function::Sub, &[scores, shift]);
    let powers = program.map(Function::Decay, &[shifted]);
    let total = program.reduce(Reduce::Sum, powers);
    let inverse = program.map(Function::Div, &[one, total]);
    let factor = program.map(Function::Gate, &[inverse, total]);
    program.map(Function::Mul, &[powers, factor])
}

impl Pass {
    pub fn of(mut program: Program, stores: &[Term]) -> Self {
        let stores =
            program.rewrite_in(&program.reach(stores), stores, |program, term, operands| match program[term].op {
                Op::Detach => Some(operands[0]),
                Op::Softmax => Some(softmax(program, operands[0])),
                Op::Reduce(Reduce::Mean) => {
                    let sum = program.reduce(Reduce::Sum, operands[0]);
                    Some(program.per_degree(sum))
                }
                _ => None,
            });
        let (program, stores) = program.extract(&stores, |input| input);
        Self { program, stores }
    }

    /// Whether `term` is run on edges.
    pub fn walks(&self, term: Term) -> bool {
        self.program[term].per_edge || self.program[term].op.folds()
    }

    /// All stores from edges are in one sweep.
    pub fn sweeps(&self) -> Vec<Sweep> {
        let program = &self.program;
        // The number of sweeps that come before a term can be computed, or a reduction begin.
        let mut depths = vec![0; program.terms().len()];
        for term in program.terms() {
            let after = |operand: &Term| depths[operand.0] + usize::from(program[*operand].op.folds());
            depths[term.0] = program[term].operands.iter().map(after).max().unwrap_or(0);
        }
        let from_edges = || self.stores.iter().filter(|&&store| program[store].per_edge);
        let deepest = from_edges().map(|store| depths[store.0]).max().unwrap_or(0);
        from_edges().for_each(|store| depths[store.0] = deepest);

        let sweep = |depth: usize| {
            let now = program.terms().filter(|term| depths[term.0] == depth);
            let (walking, at_destinations): (Vec<Term>, _) = now.partition(|&term| self.walks(term));
            let is_goal = |term: &Term| program[*term].op.folds() || self.stores.contains(term);
            let goals = Vec::from_iter(walking.into_iter().filter(is_goal));
            let is_run = |term: Term| program[term].per_edge || goals.contains(&term);
            let mut on_edges = program.reach_through(&goals, is_run);
            on_edges.retain(|&term| is_run(term));
            Sweep { at_destinations, on_edges }
        };
        (0..=depths.iter().copied().max().unwrap_or(0)).map(sweep).collect()
    }
}

/// The places for the values of a tile. Those of edges take turns in theirs, so that few are in the cache at once.
#[derive(Debug)]
pub(crate) struct Slots {
    /// Of each slot, whether it has a row for each edge, and its width.
    pub shapes: Vec<(bool, usize)>,
    /// Where each term is, as of the latest [`Self::assign`].
    pub of: Vec<Option<usize>>,
}

impl Slots {
    pub fn new(program: &Program) -> Self {
        Self { shapes: Vec::new(), of: vec![None; program.terms().len()] }
    }

    /// Finds a slot for each term of `order`. Only a function of single elements may overwrite an operand, and no term
    /// one of those that `stay`.
    pub fn assign(&mut self, program: &Program, order: &[Term], stay: &[Term]) {
        let mut last_use = vec![0; self.of.len()];
        for (position, &term) in order.iter().enumerate() {
            program[term].operands.iter().for_each(|operand| last_use[operand.0] = position);
        }
        stay.iter().for_each(|term| last_use[term.0] = order.len());
        let mut free = Vec::from_iter((0..self.shapes.len()).filter(|&slot| self.shapes[slot].0));
        for (position, &term) in order.iter().enumerate() {
            let Node { op, ref operands, width, per_edge, .. } = program[term];
            let is_done = |operand: &&Term| program[**operand].per_edge && last_use[operand.0] == position;
            let mut done = Vec::from_iter(operands.iter().filter(is_done).filter_map(|operand| self.of[operand.0]));
            done.sort_unstable();
            done.dedup();
            if let Op::Map(_) = op {
                free.append(&mut done);
            }
            if width > 0 && (per_edge || self.of[term.0].is_none()) {
                let reused = free.iter().rposition(|&slot| self.shapes[slot] == (per_edge, width));
                self.of[term.0] = Some(reused.map(|at| free.remove(at)).unwrap_or_else(|| {
                    self.shapes.push((per_edge, width));
                    self.shapes.len() - 1
                }));
            }
            free.append(&mut done);
        }
    }

    /// The columns of all slots for edges, or for destinations.
    pub fn width(&self, per_edge: bool) -> usize {
        self.shapes.iter().filter(|shape| shape.0 == per_edge).map(|shape| shape.1).sum()
    }
}
