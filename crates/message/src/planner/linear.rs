//! Takes the product of a sum, a difference or a concatenation apart, so that each end's share can move to its nodes.

use std::ops::Range;

use embergraph_kernels::program::{Function, Node, Op, Product, Program, Reads, Term};

use super::{
    sources::WIDENING,
    steps::{SignedRows, Step, Steps},
};

const MOST_PIECES: usize = 32;

/// A part of the left factor, and the rows of the weight that it meets.
type Piece = (Term, SignedRows);

fn is_at_one_end(node: &Node) -> bool {
    !node.per_edge || node.reads == Reads::SRC
}

/// A narrow difference, such as one of positions, stays whole: its product is cheap, and apart it would cancel badly.
fn pieces_of(program: &Program, x: Term, Product { inner, columns, .. }: Product) -> Vec<Piece> {
    let (mut pending, mut pieces) = (vec![(x, (0..inner, false))], Vec::new());
    while let Some((term, (rows, is_negated))) = pending.pop() {
        let (term, has_room) = (program.unspread(term), pending.len() + pieces.len() < MOST_PIECES);
        let part = |index: usize, rows: Range<usize>, flips: bool| {
            (program[term].operands[index], (rows, is_negated != flips))
        };
        match program[term].op {
            _ if is_at_one_end(&program[term]) || !has_room => pieces.push((term, (rows, is_negated))),
            Op::Concat { left, right } if left + right == rows.len() => {
                pending.extend([
                    part(1, rows.start + left..rows.end, false),
                    part(0, rows.start..rows.start + left, false),
                ]);
            }
            Op::Map(function @ (Function::Add | Function::Sub)) if WIDENING * rows.len() >= columns => {
                pending.extend([part(1, rows.clone(), function == Function::Sub), part(0, rows, false)]);
            }
            Op::Map(Function::Neg) => pending.push(part(0, rows, true)),
            _ => pieces.push((term, (rows, is_negated))),
        }
    }
    pieces
}

/// The sum of the pieces' products, if that leaves the edges less to multiply.
fn split(steps: &mut Steps, x: Term, weight: usize, product: Product) -> Option<Term> {
    let mut by_term: Vec<(Term, Vec<SignedRows>)> = Vec::new();
    for (term, part) in pieces_of(&steps.program, x, product) {
        match by_term.iter_mut().find(|(known, _)| *known == term) {
            Some((_, parts)) => parts.push(part),
            None => by_term.push((term, vec![part])),
        }
    }
    let stays = |(term, parts): &&(Term, Vec<SignedRows>)| {
        let node = &steps.program[*term];
        !is_at_one_end(node) || node.per_edge && WIDENING * parts[0].0.len() < product.columns
    };
    let staying: usize = by_term.iter().filter(stays).map(|(_, parts)| parts[0].0.len()).sum();
    if WIDENING * product.inner.saturating_sub(staying) < product.columns {
        return None;
    }
    // The sums of the sources', the edges' and the destinations' shares.
    let mut shares = [None; 3];
    for (term, parts) in by_term {
        let (node, inner) = (&steps.program[term], parts[0].0.len());
        let side = if node.per_edge { usize::from(node.reads != Reads::SRC) } else { 2 };
        let own =
            if parts == [(0..product.inner, false)] { weight } else { steps.push(Step::Weight { of: weight, parts }) };
        let next = steps.program.matmul(term, own, [inner, product.columns]);
        shares[side] = Some(shares[side].map_or(next, |earlier| steps.program.map(Function::Add, &[earlier, next])));
    }
    shares.into_iter().flatten().reduce(|sum, share| steps.program.map(Function::Add, &[sum, share]))
}

pub(super) fn split_products(steps: &mut Steps, root: Term) -> Term {
    steps.rewrite(root, |steps, term, operands| match (steps.program[term].op, operands) {
        (Op::Matmul { weight, product, .. }, &[x]) if !is_at_one_end(&steps.program[x]) => {
            split(steps, x, weight, product)
        }
        _ => None,
    })
}

/// `(x + a) + b` becomes `x + (a + b)` where `a` is a product at the destination and `b` needs no edge either.
pub(super) fn join_biases(program: &mut Program, root: Term) -> Term {
    program.rewrite(root, |program, term, operands| {
        let (Op::Map(Function::Add), &[sum, bias]) = (program[term].op, operands) else { return None };
        let (Op::Map(Function::Add), &[x, product]) = (program[sum].op, &program[sum].operands[..]) else {
            return None;
        };
        let is_product =
            matches!(program[program.unspread(product)], Node { op: Op::Matmul { .. }, per_edge: false, .. });
        (is_product && !program[bias].per_edge).then(|| {
            let biased = program.map(Function::Add, &[product, bias]);
            program.map(Function::Add, &[x, biased])
        })
    })
}
