//! Without atomics, a GPU adds to the sources' rows in a second pass, over the edges turned round.

use super::{
    op::{Node, Op, Place, Term},
    pass::Pass,
};
use crate::{Endpoint, Reduce};

/// A pass in two, neither of which stores at its sources.
pub(crate) struct Turned {
    first: Pass,
    second: Option<Pass>,
    /// The widths of the destinations' values that the first hands to the second, as further outputs and inputs.
    pub handed: Vec<usize>,
}

impl Turned {
    /// Those that store anything, each with the end that groups its edges.
    pub fn passes(&self) -> impl Iterator<Item = (Endpoint, &Pass)> {
        let second = self.second.iter().map(|second| (Endpoint::Src, second));
        [(Endpoint::Dst, &self.first)].into_iter().chain(second).filter(|(_, pass)| !pass.stores.is_empty())
    }
}

impl Pass {
    pub fn turned(&self, inputs: usize, outputs: usize) -> Turned {
        let mut program = self.program.clone();
        let (at_sources, mut others): (Vec<Term>, Vec<Term>) =
            self.stores.iter().partition(|&&store| matches!(program[store].op, Op::Store(Place::Src, _)));
        let mut order = program.reach_through(&at_sources, |term| program[term].op != Op::Spread);
        order.retain(|&term| program[term].per_edge);
        let mut handed = Vec::new();
        let turned = program.rewrite_in(&order, &at_sources, |program, term, operands| {
            let Node { op, width, .. } = program[term];
            let load = match (op, operands.first().map(|&operand| program[operand].op)) {
                (Op::Load(Place::Src, input), _) => Op::Load(Place::Dst, input),
                (Op::Spread, Some(Op::Load(Place::Dst, input))) => Op::Load(Place::Src, input),
                (Op::Spread, Some(Op::Load(..) | Op::Constant(_))) => return None,
                (Op::Spread, _) => {
                    others.push(program.apply(Op::Store(Place::Dst, outputs + handed.len()), operands, 0));
                    handed.push(width);
                    Op::Load(Place::Src, inputs + handed.len() - 1)
                }
                (Op::Store(_, output), _) => {
                    let sum = program.reduce(Reduce::Sum, operands[0]);
                    return Some(program.apply(Op::Store(Place::Dst, output), &[sum], 0));
                }
                _ => return None,
            };
            Some(program.apply(load, &[], width))
        });
        let second = (!turned.is_empty()).then(|| Self::of(program.clone(), &turned));
        Turned { first: Self::of(program, &others), second, handed }
    }
}
