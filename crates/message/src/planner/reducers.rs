//! Adds the reducers, and moves a linear map behind a sum or a mean, where it runs once for each destination.

use embergraph_error::{Error, Result};
use embergraph_kernels::{
    Reduce,
    program::{Function, Node, Op, Program, Reads, Term},
};

use crate::expression::{Builder, Shaped};

/// `at_sources` says whether a product may move there instead.
pub(super) fn reduced(
    builder: &mut Builder,
    message: &Shaped,
    reducers: &[Reduce],
    at_sources: bool,
) -> Result<Shaped> {
    let is_linear = reducers.iter().all(|reduce| matches!(reduce, Reduce::Sum | Reduce::Mean));
    let mut joined = None;
    for &reduce in reducers {
        // All edges of a destination send the same row.
        let is_itself = matches!(reduce, Reduce::Mean | Reduce::Max | Reduce::Min) && is_reduced(builder, message.term);
        let behind = match is_itself {
            true => Some(message.term),
            false => is_linear.then(|| behind(builder, reduce, message.term, at_sources)).flatten(),
        };
        let next = message.like(behind.unwrap_or_else(|| builder.reduce(reduce, message.term)));
        joined = Some(joined.map_or(Ok(next.clone()), |earlier| builder.join(&earlier, &next))?);
    }
    joined.ok_or(Error::Empty { op: "reducing messages", what: "reducer" })
}

/// Whether it is computed at the destination from reductions.
fn is_reduced(program: &Program, term: Term) -> bool {
    !program[term].per_edge && program.reach(&[term]).into_iter().any(|term| program[term].op.folds())
}

/// The reduction of a product, of that times one weight, or of that plus a bias.
fn behind(program: &mut Program, reduce: Reduce, message: Term, at_sources: bool) -> Option<Term> {
    let Node { op, operands, width, .. } = program[message].clone();
    match (op, &operands[..]) {
        (Op::Map(Function::Add), &[product, bias]) if program[bias].reads == Reads::default() => {
            let reduced = product_behind(program, reduce, (product, None), at_sources)?;
            let count = if reduce == Reduce::Sum {
                program.apply(Op::Degree, &[], width)
            } else {
                program.constant(1.0, width)
            };
            let biases = program.map(Function::Mul, &[bias, count]);
            Some(program.map(Function::Add, &[reduced, biases]))
        }
        (Op::Scale { count }, &[product, weight]) if count == width => {
            product_behind(program, reduce, (product, Some(weight)), at_sources)
        }
        _ => product_behind(program, reduce, (message, None), at_sources),
    }
}

fn product_behind(
    program: &mut Program,
    reduce: Reduce,
    (product, weight): (Term, Option<Term>),
    at_sources: bool,
) -> Option<Term> {
    let Node { op: op @ Op::Matmul { product: sides, .. }, ref operands, width, reads, .. } = program[product] else {
        return None;
    };
    let &[mut x] = &operands[..] else { return None };
    // At the sources it leaves narrower rows to gather.
    if at_sources && reads == Reads::SRC && sides.columns < sides.inner {
        return None;
    }
    if let Some(weight) = weight {
        let wide = program.repeat(weight, program[x].width, 1);
        x = program.map(Function::Mul, &[x, wide]);
    }
    let reduced = program.reduce(reduce, x);
    Some(program.apply(op, &[reduced], width))
}
