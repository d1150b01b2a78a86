//! Moves what depends on the source alone to the sources, where it is computed once for all their edges.

use std::collections::HashMap;

use embergraph_kernels::{
    Target,
    program::{Node, Op, Place, Program, Reads, Term},
};

use super::steps::{Step, Steps};

/// A product that widens a row by more than this is quicker on the edge than gathering its result.
pub(super) const WIDENING: usize = 4;

fn is_product(node: &Node) -> bool {
    matches!(node.op, Op::Matmul { .. })
}

/// Whether the edges then have less to do, and not much more to gather.
fn is_worth_moving(program: &Program, term: Term) -> bool {
    let Node { op, width, reads, .. } = program[term];
    if reads != Reads::SRC || matches!(op, Op::Load(..) | Op::Repeat { .. } | Op::Concat { .. } | Op::Detach) {
        return false;
    }
    let nodes = Vec::from_iter(program.reach(&[term]).into_iter().map(|term| &program[term]));
    let gathered: usize =
        nodes.iter().filter(|node| matches!(node.op, Op::Load(Place::Src, _))).map(|node| node.width).sum();
    width <= gathered * if nodes.into_iter().any(is_product) { WIDENING } else { 1 }
}

pub(super) fn move_to_sources(steps: &mut Steps, root: Term) -> Term {
    let (program, mut uses) = (&steps.program, HashMap::<Term, usize>::new());
    let mut moved = program.reach_through(&[root], |term| !is_worth_moving(program, term));
    for term in program.reach(&[root]) {
        let mut operands = program[term].operands.clone();
        operands.dedup();
        operands.into_iter().for_each(|operand| *uses.entry(operand).or_default() += 1);
    }
    moved.retain(|&term| is_worth_moving(program, term));
    // A product inside several of these would be computed in each.
    let reaches = Vec::from_iter(moved.iter().map(|&term| program.reach(&[term])));
    let is_shared = |term: &Term| reaches.iter().filter(|reach| reach.contains(term)).count() > 1;
    moved.extend(
        uses.iter()
            .filter(|&(term, &count)| {
                count > 1 && is_product(&program[*term]) && program[*term].per_edge && is_shared(term)
            })
            .map(|(term, _)| *term),
    );

    steps.rewrite(root, |steps, term, operands| {
        let Node { op, width, .. } = steps.program[term];
        moved.contains(&term).then(|| {
            let on_edges = steps.program.apply(op, operands, width);
            let root = steps.program.rewrite(on_edges, |program, term, _| match program[term] {
                Node { op: Op::Load(Place::Src, input), width, .. } => {
                    Some(program.apply(Op::Load(Place::Dst, input), &[], width))
                }
                _ => None,
            });
            steps.load_of(Step::Walk { root, at: Target::Src }, Place::Src, width)
        })
    })
}
