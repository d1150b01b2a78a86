//! The kernel, which CubeCL unrolls over the steps of a recipe.

use cubecl::prelude::*;

use super::{
    super::{buffer::GROUP, math::keeps},
    recipe::{By, Operand, Recipe, Source, Step},
};
use crate::{
    Reduce,
    program::{Function, Op, Place},
};

/// Some destinations, and a chunk of their edges.
#[derive(CubeType)]
struct Tile {
    first: usize,
    rows: usize,
    /// The positions of the chunk in the adjacency.
    start: usize,
    edges: usize,
    /// Where those lists start in the index, and where the workgroup's memory does.
    neighbors: usize,
    edge_ids: usize,
    memory: usize,
}

/// What the steps read.
#[derive(CubeType)]
struct Context<'a, A: Float> {
    index: &'a [u32],
    inputs: &'a Sequence<Box<[A]>>,
    starts: &'a Sequence<usize>,
    numbers: &'a Sequence<InputScalar>,
    keys: &'a Sequence<u32>,
    owners: &'a [u32],
    tile: Tile,
    #[cube(comptime)]
    is_packed: bool,
}

/// CubeCL's macro needs the lifetime by name.
#[cube]
fn context_of<'a, A: Float>(
    index: &'a [u32],
    inputs: &'a Sequence<Box<[A]>>,
    starts: &'a Sequence<usize>,
    numbers: &'a Sequence<InputScalar>,
    keys: &'a Sequence<u32>,
    owners: &'a [u32],
    tile: Tile,
    #[comptime] is_packed: bool,
) -> Context<'a, A> {
    Context::<'a, A> { index, inputs, starts, numbers, keys, owners, tile, is_packed }
}

#[cube]
fn input<A: Float>(context: &Context<'_, A>, at: usize, #[comptime] number: usize) -> A {
    if comptime!(context.is_packed) {
        context.inputs[0usize][context.starts[number] + at]
    } else {
        context.inputs[number][at]
    }
}

#[cube]
fn edge_id<A: Float>(context: &Context<'_, A>, edge: usize) -> usize {
    context.index[context.tile.edge_ids + context.tile.start + edge] as usize
}

#[cube]
fn degree<A: Float>(context: &Context<'_, A>, row: usize) -> u32 {
    context.index[context.tile.first + row + 1] - context.index[context.tile.first + row]
}

/// A normal number that no other edge has.
#[cube]
fn mark<A: Float>(context: &Context<'_, A>, edge: usize) -> A {
    A::cast_from(f32::reinterpret(edge_id::<A>(context, edge) as u32 + 0x80_0000u32))
}

/// Where an operand's row starts.
#[cube]
fn start<A: Float>(context: &Context<'_, A>, row: usize, #[comptime] operand: Operand) -> usize {
    let id = match comptime!(operand.by) {
        By::First => 0usize.runtime(),
        By::Position => row,
        By::Node => context.tile.first + row,
        By::Owner => context.owners[row] as usize,
        By::OwnerNode => context.tile.first + context.owners[row] as usize,
        By::Neighbor => context.index[context.tile.neighbors + context.tile.start + row] as usize,
        By::EdgeId => edge_id::<A>(context, row),
    };
    id * comptime!(operand.width)
}

#[cube]
fn element<A: Float>(context: &Context<'_, A>, memory: &[A], at: usize, #[comptime] operand: Operand) -> A {
    match comptime!(operand.source) {
        Source::Memory(first) => memory[context.tile.memory + comptime!(first) + at],
        Source::Input(number) => input::<A>(context, at, number),
        Source::Number(number) => context.numbers[comptime!(number)].get::<A>(),
    }
}

#[cube]
fn read<A: Float>(
    context: &Context<'_, A>,
    memory: &[A],
    row: usize,
    column: usize,
    #[comptime] operand: Operand,
) -> A {
    element::<A>(context, memory, start::<A>(context, row, operand) + column, operand)
}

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
fn computed<A: Float>(context: &Context<'_, A>, memory: &[A], row: usize, column: usize, #[comptime] step: Step) -> A {
    let (x, y) = comptime!((step.operands[0], step.operands[1]));
    match comptime!(step.op) {
        Op::Map(function) => {
            let mut values = Sequence::<A>::new();
            #[unroll]
            for operand in 0..comptime!(step.count) {
                values.push(read::<A>(context, memory, row, column, comptime!(step.operands[operand])));
            }
            mapped::<A>(&values, function)
        }
        Op::Won => {
            let has_won = read::<A>(context, memory, row, column, y) == mark::<A>(context, row);
            select(has_won, read::<A>(context, memory, row, column, x), A::from_int(0))
        }
        Op::Dropout { threshold, .. } => {
            let (at, position) =
                (comptime!(threshold as usize), edge_id::<A>(context, row) * comptime!(step.width) + column);
            let is_kept =
                keeps(position, context.keys[at], context.keys[comptime!(at + 1)], context.keys[comptime!(at + 2)]);
            select(
                is_kept,
                read::<A>(context, memory, row, column, x) * read::<A>(context, memory, row, column, y),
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
            read::<A>(context, memory, row, column, x) * read::<A>(context, memory, row, column / comptime!(count), y)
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
        _ => A::cast_from(degree::<A>(context, row)),
    }
}

/// Goes on with one element of a destination's reduction, over its edges in the chunk.
#[cube]
fn fold<A: Float>(context: &Context<'_, A>, memory: &mut [A], row: usize, column: usize, #[comptime] step: Step) {
    let (is_marked, width, x) = comptime!((matches!(step.op, Op::Winners(_)), step.width, step.operands[0]));
    let (own, chunk) = (context.index[context.tile.first + row] as usize, context.tile.start);
    let end = min(context.index[context.tile.first + row + 1] as usize, chunk + context.tile.edges);
    let marks =
        context.tile.memory + comptime!(step.out) + row * comptime!(if is_marked { 2 * width } else { width }) + column;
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
                let better = if is_max { value > result } else { value < result };
                // A tie keeps the earlier edge, and so does a best that is already NaN.
                let (old_is_nan, new_is_nan) = (bool::cast_from(result.is_nan()), bool::cast_from(value.is_nan()));
                let wins = select(position == own, true, select(old_is_nan, false, select(new_is_nan, true, better)));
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
fn add_to_total<A: Float>(context: &Context<'_, A>, memory: &[A], out: &mut [A], first: usize, #[comptime] step: Step) {
    let (x, y, types) = comptime!((step.operands[0], step.operands[1], step.operands[2]));
    let (inner, columns, size) = comptime!(match step.op {
        Op::StoreProduct(product, _) =>
            (product.inner, product.columns, product.types * product.inner * product.columns),
        _ => (step.width, 1, step.width),
    });
    let rows = if comptime!(step.per_edge) { context.tile.edges } else { context.tile.rows };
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

#[cube]
fn wait(#[comptime] is_shared: bool) {
    sync_cube();
    if comptime!(!is_shared) {
        sync_storage();
    }
}

#[cube]
fn output_start(starts: &Sequence<usize>, #[comptime] output: usize, #[comptime] is_packed: bool) -> usize {
    if is_packed { starts[output] } else { 0usize.runtime() }
}

#[cube]
fn run<A: Float>(
    context: &Context<'_, A>,
    memory: &mut [A],
    outputs: &mut Sequence<Box<[A]>>,
    output_starts: &Sequence<usize>,
    #[comptime] step: Step,
) {
    let (width, output) = comptime!((step.width, step.op.output().unwrap_or(0)));
    let binding = comptime!(if context.is_packed { 0 } else { output });
    if comptime!(matches!(step.op, Op::Store(Place::Shared, _) | Op::StoreProduct(..))) {
        let first = output_start(output_starts, output, comptime!(context.is_packed));
        add_to_total::<A>(context, &*memory, outputs.index_mut(binding), first, step);
    } else {
        let rows = if comptime!(step.per_edge) { context.tile.edges } else { context.tile.rows };
        let mut at = UNIT_POS as usize;
        while at < rows * width {
            let (row, column) = (at / width, at % width);
            if comptime!(step.op.folds()) {
                fold::<A>(context, memory, row, column, step);
            } else if comptime!(step.op.output().is_some()) {
                let first = output_start(output_starts, output, comptime!(context.is_packed)) + column;
                let value = read::<A>(context, &*memory, row, column, comptime!(step.operands[0]));
                let out = outputs.index_mut(binding);
                if comptime!(step.per_edge) {
                    out[first + edge_id::<A>(context, row) * width] = value;
                } else {
                    out[first + (context.tile.first + row) * width] =
                        select(degree::<A>(context, row) > 0, value, A::from_int(0));
                }
            } else {
                let value = computed::<A>(context, &*memory, row, column, step);
                memory[context.tile.memory + comptime!(step.out) + at] = value;
            }
            at += GROUP;
        }
    }
}

#[cube]
#[allow(clippy::needless_range_loop, reason = "CubeCL unrolls only ranges")]
fn run_all<A: Float>(
    context: &Context<'_, A>,
    memory: &mut [A],
    outputs: &mut Sequence<Box<[A]>>,
    output_starts: &Sequence<usize>,
    #[comptime] steps: Vec<Step>,
    #[comptime] is_shared: bool,
) {
    #[unroll]
    for number in 0..comptime!(steps.len()) {
        let step = comptime!(steps[number]);
        if comptime!(step.waits) {
            wait(is_shared);
        }
        run::<A>(context, memory, outputs, output_starts, step);
    }
    wait(is_shared);
}

/// `index` has the offsets of the `nodes` destinations, then the neighbours and the ids of the `edges`.
#[cube(launch_unchecked)]
pub(super) fn walk<A: Float>(
    index: &[u32],
    inputs: &Sequence<Box<[A]>>,
    outputs: &mut Sequence<Box<[A]>>,
    scratch: &mut [A],
    starts: &Sequence<usize>,
    output_starts: &Sequence<usize>,
    numbers: &Sequence<InputScalar>,
    keys: &Sequence<u32>,
    nodes: usize,
    edges: usize,
    groups: usize,
    #[comptime] recipe: Recipe,
    #[define(A)] _type: ElemType,
) {
    let (is_shared, is_packed) = comptime!((recipe.is_shared, recipe.is_packed));
    #[unroll]
    for total in 0..comptime!(recipe.totals.len()) {
        let (output, size) = comptime!((recipe.totals[total][0], recipe.totals[total][1]));
        let first = output_start(output_starts, output, is_packed) + CUBE_POS * size;
        let out = outputs.index_mut(comptime!(if is_packed { 0 } else { output }));
        let mut at = UNIT_POS as usize;
        while at < size {
            out[first + at] = A::from_int(0);
            at += GROUP;
        }
    }
    if comptime!(!recipe.totals.is_empty()) {
        wait(false);
    }

    let mut shared = Shared::<[A]>::new_slice(comptime!(if is_shared { recipe.memory } else { 1 }));
    let mut owners = Shared::<[u32]>::new_slice(comptime!(recipe.edges));
    let memory = if is_shared { shared.inner_mut() } else { scratch };
    let own = CUBE_POS * comptime!(if is_shared { 0 } else { recipe.memory });
    let mut first = CUBE_POS * comptime!(recipe.rows);
    while first < nodes {
        let rows = min(nodes - first, comptime!(recipe.rows));
        let end = index[first + rows] as usize;
        #[unroll]
        for sweep in 0..comptime!(recipe.sweeps.len()) {
            #[unroll]
            for part in 0..2usize {
                let steps = comptime!(recipe.sweeps[sweep][part].clone());
                if comptime!(!steps.is_empty()) {
                    // The steps on the destinations run once, as on a single chunk.
                    let mut start = index[first] as usize;
                    let stop = if comptime!(part == 0) { start + 1 } else { end };
                    while start < stop {
                        let count = min(end - start, comptime!(recipe.edges));
                        if comptime!(part == 1) {
                            if (UNIT_POS as usize) < count {
                                let mut owner = 0u32;
                                for row in 1..rows {
                                    owner += u32::cast_from(index[first + row] as usize <= start + UNIT_POS as usize);
                                }
                                owners[UNIT_POS as usize] = owner;
                            }
                            sync_cube();
                        }
                        let tile = Tile {
                            first,
                            rows,
                            start,
                            edges: count,
                            neighbors: nodes + 1,
                            edge_ids: nodes + 1 + edges,
                            memory: own,
                        };
                        let context =
                            context_of::<A>(index, inputs, starts, numbers, keys, owners.inner_ref(), tile, is_packed);
                        run_all::<A>(&context, memory, outputs, output_starts, comptime!(steps.clone()), is_shared);
                        start += comptime!(recipe.edges);
                    }
                }
            }
        }
        first += groups * comptime!(recipe.rows);
    }
}
