//! Matrix products with one long axis, which is cut by the shapes alone, so that the sums do not
//! depend on the number of threads.

mod engine;
mod paired;
mod panelled;
mod rare;
mod source;

use std::ops::Range;

pub(super) use source::Source;

use self::engine::Engine;
use super::{
    dense::column_sum,
    halves::Half,
    host::Host,
    matrix::Matrix,
    outlet::{Buffer, Outlet},
    panel::SIDE,
    simd::Real,
    table::Table,
    tasks::{Task, fill, ranges_of},
};

/// The rows that meet each panel together. They and their results stay in the second cache.
const CHUNK: usize = 48;
/// The multiply-adds that pay for waking a thread.
const TASK_WORK: usize = 1 << 20;

/// The processor's own instructions, if both factors are in bf16.
fn engine_for<T: Real>(factors: [Table<T>; 2], heads: usize) -> Option<Engine> {
    Engine::best().filter(|_| heads == 1 && factors.iter().all(|factor| factor.half() == Some(Half::Brain)))
}

/// How many steps of `step` rows make a task, where a row takes `work`.
fn steps_in_task(rows: usize, step: usize, work: usize) -> [usize; 2] {
    [step, TASK_WORK.div_ceil(step * work).max((rows / step / 64).clamp(1, 8))]
}

/// `lhs * rhs` or `lhs * rhsᵀ` for each head, where `lhs` has many rows.
pub(super) fn tall<T: Real>(
    lhs: Source<T>,
    (rhs, transposed): (&Host<T>, bool),
    heads: usize,
    outlet: Outlet<T>,
) -> Buffer<T> {
    let (rows, work) = (outlet.rows(), lhs.table.width * (outlet.columns().len() / heads).max(16));
    if heads == 1
        && !transposed
        && let Some(task) = rare::Tall::new(lhs, rhs)
    {
        return outlet.filled_in(steps_in_task(rows, CHUNK, 4 * lhs.table.width), &task);
    }
    let operands = outlet.operands();
    if let Some(engine) = engine_for([lhs.table, rhs.table()], heads) {
        return outlet.filled_in(
            steps_in_task(rows, engine::SIDE, work / 4),
            &paired::Tall::new(engine, lhs, rhs.matrix(), transposed, operands),
        );
    }
    let task = panelled::Tall::new(lhs, (rhs.matrix(), transposed), heads, operands);
    outlet.filled_in(steps_in_task(rows, CHUNK, work), &task)
}

/// The sum of what `task` gives for each of `pieces`.
fn summed<T: Real>(pieces: &[Range<usize>], width: usize, task: &impl Task<T, 1>) -> Vec<T> {
    let [partials] = fill(ranges_of(pieces.len(), 1), [width], task);
    column_sum(Matrix { data: &partials, width }.into())
}

/// `lhsᵀ * rhs` for each head, where both have many rows.
pub(super) fn transposed_lhs<T: Real>(lhs: Source<T>, rhs: &Host<T>, heads: usize) -> Vec<T> {
    const PARTIAL_ELEMENTS: usize = 1 << 21;
    let (rows, right) = (lhs.table.rows(), Source { table: rhs.table(), gate: None });
    let width = lhs.table.width * right.table.width / heads;
    let length = rows.div_ceil((PARTIAL_ELEMENTS / width).clamp(4, 64)).max(2 * TASK_WORK / width).max(6 * SIDE);
    let pieces_of = |length: usize| ranges_of(rows, length.next_multiple_of(SIDE));
    if let Some(rhs) = rare::other_factor(lhs, rhs).filter(|_| heads == 1) {
        let pieces = &pieces_of(length.max(11 * SIDE));
        return summed(pieces, width, &rare::Transposed { lhs, rhs, pieces });
    }
    let pieces = &pieces_of(length);
    if let Some(engine) = engine_for([lhs.table, right.table], heads) {
        return summed(pieces, width, &paired::Transposed { engine, factors: [lhs, right], pieces });
    }
    let (cost, swapped_cost) = (lhs.skipping_cost(right.table.width / heads), right.skipping_cost(lhs.table.width));
    let swapped = heads == 1 && swapped_cost < cost.min(1.0);
    let factors = if swapped { [right, lhs] } else { [lhs, right] };
    let sums =
        summed(pieces, width, &panelled::Transposed { factors, heads, pieces, skip_zeros: swapped || cost < 1.0 });
    match swapped {
        true => (0..lhs.table.width).flat_map(|row| sums[row..].iter().step_by(lhs.table.width).copied()).collect(),
        false => sums,
    }
}
