//! What each op computes.

use cubecl::prelude::*;

use super::{
    super::{
        buffer::GROUP,
        math::{is_better, keeps},
    },
    context::{Context, degree, edge_id, element, input, mark, own, read, start},
    recipe::Step,
};
use crate::{
    Reduce,
    program::{Function, Op},
};

#[cube]
fn mapped<A: Float>(values: &Sequence<A>, #[comptime] function: Function) -> A {
    let (a, zero, one) = (values[0usize], A::from_int(0), A::from_int(1));
    match function {
        Function::Neg => -a,
        Function::Abs => a.abs(),
        Function::Sign => select(a > zero, one, select(a < zero, -one, zero)),
        Function::Exp => a.exp(),
        Function::Decay => a.exp(),
        Function::Log => a.ln(),
        Function::Sqrt => a.sqrt(),
        Function::Sin => a.sin(),
        Function::Cos => a.cos(),
        // Some drivers overflow inside it.
        Function::Tanh => select(a.abs() > A::from_int(20), select(a > zero, one, -one), a.tanh()),
        Function::Sigmoid => select(a < zero, (-a.abs()).exp(), one) / (one + (-a.abs()).exp()),
        Function::Softplus => select(a < zero, zero, a) + (-a.abs()).exp().log1p(),
        Function::Erf => a.erf(),
        Function::Add => a + values[1usize],
        Function::Sub => a - values[1usize],
        Function::Mul => a * values[1usize],
        Function::Div => a / values[1usize],
        Function::Gate => select(values[1usize] <= zero, zero, a),
        Function::Leaky => select(values[1usize] <= zero, a * values[2usize], a),
        Function::IfAtMost => select(a <= values[1usize], values[2usize], values[3usize]),
        Function::TanhSlope => a * (one - values[1usize] * values[1usize]),
        Function::SigmoidSlope => a * values[1usize] * (one - values[1usize]),
    }
}

/// The sum of `count` elements of the first operand, which are `stride` apart, each times the second's if there is one.
#[cube]
fn summed<A: Float>(
    context: &Context<'_, A>,
    memory: &[A],
    row: usize,
    first: usize,
    #[comptime] sides: [usize; 2],
    #[comptime] step: Step,
) -> A {
    let (x, y) = comptime!((step.operands[0], step.operands[1]));
    let (left, right) = (start::<A>(context, row, x) + first, start::<A>(context, row, y) + first);
    let mut total = A::from_int(0);
    for term in 0..comptime!(sides[0]) {
        let mut value = element::<A>(context, memory, left + term * comptime!(sides[1]), x);
        if comptime!(step.count == 2) {
            value *= element::<A>(context, memory, right + term, y);
        }
        total += value;
    }
    total
}

/// One element of a step's result.
#[cube]
pub(super) fn computed<A: Float>(
    context: &Context<'_, A>,
    memory: &[A],
    held: &Sequence<A>,
    row: usize,
    column: usize,
    #[comptime] step: Step,
) -> A {
    let (x, y) = comptime!((step.operands[0], step.operands[1]));
    match comptime!(step.op) {
        Op::Map(function) => {
            let mut values = Sequence::<A>::new();
            #[unroll]
            for operand in 0..comptime!(step.count) {
                values.push(own::<A>(context, memory, held, row, column, comptime!(step.operands[operand])));
            }
            mapped::<A>(&values, function)
        }
        Op::Won => {
            let has_won = read::<A>(context, memory, row, column, y) == mark::<A>(context, row);
            select(has_won, own::<A>(context, memory, held, row, column, x), A::from_int(0))
        }
        Op::Dropout { threshold, .. } => {
            let (at, position) =
                (comptime!(threshold as usize), edge_id::<A>(context, row) * comptime!(step.width) + column);
            let is_kept =
                keeps(position, context.keys[at], context.keys[comptime!(at + 1)], context.keys[comptime!(at + 2)]);
            select(
                is_kept,
                own::<A>(context, memory, held, row, column, x) * read::<A>(context, memory, row, column, y),
                A::from_int(0),
            )
        }
        Op::Repeat { count, inner } => read::<A>(
            context,
            memory,
            row,
            column / comptime!(count * inner) * comptime!(inner) + column % comptime!(inner),
            x,
        ),
        Op::Sum { count, inner } => {
            let first = column / comptime!(inner) * comptime!(count * inner) + column % comptime!(inner);
            summed::<A>(context, memory, row, first, comptime!([count, inner]), step)
        }
        Op::Dot { count } => summed::<A>(context, memory, row, column * comptime!(count), comptime!([count, 1]), step),
        Op::Scale { count } => {
            own::<A>(context, memory, held, row, column, x)
                * read::<A>(context, memory, row, column / comptime!(count), y)
        }
        Op::Slice { of, start, length } => read::<A>(
            context,
            memory,
            row,
            column / comptime!(length) * comptime!(of) + comptime!(start) + column % comptime!(length),
            x,
        ),
        Op::Concat { left, right } => {
            let (run, within) = (column / comptime!(left + right), column % comptime!(left + right));
            if within < comptime!(left) {
                read::<A>(context, memory, row, run * comptime!(left) + within, x)
            } else {
                read::<A>(context, memory, row, run * comptime!(right) + within - comptime!(left), y)
            }
        }
        Op::Matmul { weight, product, transposed } => {
            let (inner, columns) = comptime!((product.inner, product.columns));
            let (down, along) = comptime!(if transposed { (1, inner) } else { (columns, 1) });
            let left = start::<A>(context, row, x) + column / columns * inner;
            let mut right = column % columns * along;
            if comptime!(step.count == 2) {
                right +=
                    u32::cast_from(read::<A>(context, memory, row, 0usize, y)) as usize * comptime!(inner * columns);
            }
            let mut total = A::from_int(0);
            for term in 0..inner {
                total +=
                    element::<A>(context, memory, left + term, x) * input::<A>(context, right + term * down, weight);
            }
            total
        }
        Op::Store(..) => own::<A>(context, memory, held, row, column, x),
        _ => A::cast_from(degree::<A>(context, row)),
    }
}

/// Goes on with one element of a destination's reduction, over its edges in the chunk.
#[cube]
pub(super) fn fold<A: Float>(
    context: &Context<'_, A>,
    memory: &mut [A],
    row: usize,
    column: usize,
    #[comptime] step: Step,
) {
    let (is_marked, width, x) = comptime!((matches!(step.op, Op::Winners(_)), step.width, step.operands[0]));
    let (own, chunk) =
        (max(context.index[context.tile.first + row] as usize, context.tile.opening), context.tile.start);
    let end = min(context.index[context.tile.first + row + 1] as usize, chunk + context.tile.edges);
    let marks = context.tile.memory + comptime!(step.out) + row * comptime!(step.stride) + column;
    let at = marks + comptime!(if is_marked { width } else { 0 });
    if max(own, chunk) < end {
        let mut result = memory[at];
        let mut winner = memory[marks];
        for position in max(own, chunk)..end {
            let value = read::<A>(context, &*memory, position - chunk, column, x);
            if comptime!(step.op == Op::Reduce(Reduce::Sum)) {
                result = select(position == own, value, result + value);
            } else {
                let is_max = comptime!(matches!(step.op, Op::Reduce(Reduce::Max) | Op::Winners(Reduce::Max)));
                let wins = select(position == own, true, is_better::<A>(value, result, is_max));
                result = select(wins, value, result);
                if is_marked {
                    winner = select(wins, mark::<A>(context, position - chunk), winner);
                }
            }
        }
        if is_marked {
            memory[marks] = winner;
        }
        memory[at] = result;
    }
}

/// Adds the tile's rows to the workgroup's own sum, which starts at `first`. An element always has the same thread.
#[cube]
pub(super) fn add_to_total<A: Float>(
    context: &Context<'_, A>,
    memory: &[A],
    out: &mut [A],
    first: usize,
    #[comptime] step: Step,
) {
    let (x, y, types) = comptime!((step.operands[0], step.operands[1], step.operands[2]));
    let (inner, columns, size) = comptime!(match step.op {
        Op::StoreProduct(product, _) =>
            (product.inner, product.columns, product.types * product.inner * product.columns),
        _ => (step.width, 1, step.width),
    });
    let rows = if comptime!(step.per_edge) { context.tile.edges } else { context.tile.written };
    let mut at = UNIT_POS as usize;
    while at < comptime!(inner * columns) {
        let mut total = A::from_int(0);
        for row in 0..rows {
            let mut term = A::from_int(0);
            for run in 0..comptime!(x.width / inner) {
                let mut value = read::<A>(context, memory, row, run * inner + at / columns, x);
                if comptime!(step.count > 1) {
                    value *= read::<A>(context, memory, row, run * columns + at % columns, y);
                }
                term += value;
            }
            if comptime!(!step.per_edge) {
                term = select(degree::<A>(context, row) > 0, term, A::from_int(0));
            }
            if comptime!(step.count == 3) {
                let matrix = u32::cast_from(read::<A>(context, memory, row, 0usize, types)) as usize;
                out[first + CUBE_POS * size + matrix * comptime!(inner * columns) + at] += term;
            } else {
                total += term;
            }
        }
        out[first + CUBE_POS * size + at] += total;
        at += GROUP;
    }
}
