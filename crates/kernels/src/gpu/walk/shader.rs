//! The kernel, which CubeCL unrolls over the runs of a recipe.

use cubecl::prelude::*;

use super::{
    super::buffer::GROUP,
    context::{Context, Tile, context_of, degree, edge_id},
    recipe::{Recipe, Run, Step},
    steps::{add_to_total, computed, fold},
};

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

/// Takes one element through the steps of a run.
#[cube]
#[allow(clippy::needless_range_loop, reason = "CubeCL unrolls only ranges")]
fn run_element<A: Float>(
    context: &Context<'_, A>,
    memory: &mut [A],
    outputs: &mut Sequence<Box<[A]>>,
    output_starts: &Sequence<usize>,
    at: usize,
    #[comptime] steps: Vec<Step>,
) {
    let width = comptime!(steps[0].width);
    let (row, column) = (at / width, at % width);
    let mut held = Sequence::<A>::new();
    #[unroll]
    for number in 0..comptime!(steps.len()) {
        let step = comptime!(steps[number]);
        let value = computed::<A>(context, &*memory, &held, row, column, step);
        held.push(value);
        if comptime!(step.op.output().is_some()) {
            let output = comptime!(step.op.output().unwrap_or(0));
            let first = output_start(output_starts, output, comptime!(context.is_packed)) + column;
            let out = outputs.index_mut(comptime!(if context.is_packed { 0 } else { output }));
            if comptime!(step.per_edge) {
                out[first + edge_id::<A>(context, row) * width] = value;
            } else if row < context.tile.written {
                out[first + (context.tile.first + row) * width] =
                    select(degree::<A>(context, row) > 0, value, A::from_int(0));
            }
        } else if comptime!(step.is_kept) {
            memory[context.tile.memory + comptime!(step.out) + row * comptime!(step.stride) + column] = value;
        }
    }
}

#[cube]
fn run<A: Float>(
    context: &Context<'_, A>,
    memory: &mut [A],
    outputs: &mut Sequence<Box<[A]>>,
    output_starts: &Sequence<usize>,
    #[comptime] steps: Vec<Step>,
) {
    let step = comptime!(steps[0]);
    if comptime!(step.is_by_element() || step.op.folds()) {
        let rows = if comptime!(step.per_edge) { context.tile.edges } else { context.tile.rows };
        let width = comptime!(step.width);
        let mut at = UNIT_POS as usize;
        while at < rows * width {
            if comptime!(step.op.folds()) {
                fold::<A>(context, memory, at / width, at % width, step);
            } else {
                run_element::<A>(context, memory, outputs, output_starts, at, comptime!(steps.clone()));
            }
            at += GROUP;
        }
    } else {
        let output = comptime!(step.op.output().unwrap_or(0));
        let first = output_start(output_starts, output, comptime!(context.is_packed));
        let out = outputs.index_mut(comptime!(if context.is_packed { 0 } else { output }));
        add_to_total::<A>(context, &*memory, out, first, step);
    }
}

#[cube]
#[allow(clippy::needless_range_loop, reason = "CubeCL unrolls only ranges")]
fn run_all<A: Float>(
    context: &Context<'_, A>,
    memory: &mut [A],
    outputs: &mut Sequence<Box<[A]>>,
    output_starts: &Sequence<usize>,
    #[comptime] runs: Vec<Run>,
    #[comptime] is_shared: bool,
) {
    #[unroll]
    for number in 0..comptime!(runs.len()) {
        if comptime!(runs[number].waits) {
            wait(is_shared);
        }
        run::<A>(context, memory, outputs, output_starts, comptime!(runs[number].steps.clone()));
    }
    wait(is_shared);
}

/// Copies a destination's values.
#[cube]
fn copy_state<A: Float>(source: &[A], from: usize, target: &mut [A], to: usize, #[comptime] width: usize) {
    let mut at = UNIT_POS as usize;
    while at < width {
        target[to + at] = source[from + at];
        at += GROUP;
    }
}

/// `index` has the offsets of the `nodes` destinations, then the neighbours and the ids of the `edges`.
///
/// The workgroups take the `tiles` from `first_tile` on. Those from `first_piece` on are pieces of hubs, which take only
/// the sweep `stage`, and keep the hub's values in `states`.
#[cube(launch_unchecked)]
pub(super) fn walk<A: Float>(
    index: &[u32],
    tiles: &[u32],
    inputs: &Sequence<Box<[A]>>,
    outputs: &mut Sequence<Box<[A]>>,
    scratch: &mut [A],
    states: &mut [A],
    starts: &Sequence<usize>,
    output_starts: &Sequence<usize>,
    numbers: &Sequence<InputScalar>,
    keys: &Sequence<u32>,
    nodes: usize,
    edges: usize,
    first_tile: usize,
    first_piece: usize,
    stage: usize,
    #[comptime] recipe: Recipe,
    #[define(A)] _type: ElemType,
) {
    let (is_shared, is_packed, state) = comptime!((recipe.is_shared, recipe.is_packed, recipe.state));
    let mut shared = Shared::<[A]>::new_slice(comptime!(if is_shared { recipe.memory } else { 1 }));
    let mut owners = Shared::<[u32]>::new_slice(comptime!(recipe.edges));
    let memory = if is_shared { shared.inner_mut() } else { scratch };
    let own = CUBE_POS * comptime!(if is_shared { 0 } else { recipe.memory });

    let (record, is_piece) = (4 * (first_tile + CUBE_POS), first_tile >= first_piece);
    let (first, opening, end) = (tiles[record] as usize, tiles[record + 2] as usize, tiles[record + 3] as usize);
    let rows = select(is_piece, 1, tiles[record + 1] as usize);
    let written = select(opening == index[first] as usize, rows, 0);
    if comptime!(recipe.sweeps.len() > 1) {
        if is_piece {
            copy_state::<A>(&*states, tiles[record + 1] as usize * state, memory, own, state);
        }
        wait(is_shared);
    }
    #[unroll]
    for sweep in 0..comptime!(recipe.sweeps.len()) {
        let is_skipped = select(is_piece, stage != sweep, false);
        #[unroll]
        for part in 0..2usize {
            let runs = comptime!(recipe.sweeps[sweep][part].clone());
            if comptime!(!runs.is_empty()) {
                // The steps on the destinations run once, as on a single chunk.
                let mut start = opening;
                let last = if comptime!(part == 0) { opening + 1 } else { end };
                while start < select(is_skipped, opening, last) {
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
                        written,
                        opening,
                        start,
                        edges: count,
                        neighbors: nodes + 1,
                        edge_ids: nodes + 1 + edges,
                        memory: own,
                    };
                    let context =
                        context_of::<A>(index, inputs, starts, numbers, keys, owners.inner_ref(), tile, is_packed);
                    run_all::<A>(&context, memory, outputs, output_starts, comptime!(runs.clone()), is_shared);
                    start += comptime!(recipe.edges);
                }
            }
        }
    }
    if is_piece {
        copy_state::<A>(&*memory, own, states, (first_tile + CUBE_POS - first_piece) * state, state);
    }
}
