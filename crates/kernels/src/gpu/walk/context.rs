//! Where a thread finds the elements that a step reads.

use cubecl::prelude::*;

use super::recipe::{By, Operand, Source};

/// Some destinations, and a chunk of their edges.
#[derive(CubeType)]
pub(super) struct Tile {
    pub first: usize,
    pub rows: usize,
    /// The rows that it stores, which for a hub is up to its first piece.
    pub written: usize,
    /// The position of its first edge in the adjacency, and those of the chunk.
    pub opening: usize,
    pub start: usize,
    pub edges: usize,
    /// Where those lists start in the index, and where the workgroup's memory does.
    pub neighbors: usize,
    pub edge_ids: usize,
    pub memory: usize,
}

/// What the steps read.
#[derive(CubeType)]
pub(super) struct Context<'a, A: Float> {
    pub index: &'a [u32],
    pub inputs: &'a Sequence<Box<[A]>>,
    pub starts: &'a Sequence<usize>,
    pub numbers: &'a Sequence<InputScalar>,
    pub keys: &'a Sequence<u32>,
    pub owners: &'a [u32],
    pub tile: Tile,
    #[cube(comptime)]
    pub is_packed: bool,
}

/// CubeCL's macro needs the lifetime by name.
#[cube]
pub(super) fn context_of<'a, A: Float>(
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
pub(super) fn input<A: Float>(context: &Context<'_, A>, at: usize, #[comptime] number: usize) -> A {
    if comptime!(context.is_packed) {
        context.inputs[0usize][context.starts[number] + at]
    } else {
        context.inputs[number][at]
    }
}

#[cube]
pub(super) fn edge_id<A: Float>(context: &Context<'_, A>, edge: usize) -> usize {
    context.index[context.tile.edge_ids + context.tile.start + edge] as usize
}

#[cube]
pub(super) fn degree<A: Float>(context: &Context<'_, A>, row: usize) -> u32 {
    context.index[context.tile.first + row + 1] - context.index[context.tile.first + row]
}

/// A normal number that no other edge has.
#[cube]
pub(super) fn mark<A: Float>(context: &Context<'_, A>, edge: usize) -> A {
    A::cast_from(f32::reinterpret(edge_id::<A>(context, edge) as u32 + 0x80_0000u32))
}

/// Where an operand's row starts.
#[cube]
pub(super) fn start<A: Float>(context: &Context<'_, A>, row: usize, #[comptime] operand: Operand) -> usize {
    let id = match comptime!(operand.by) {
        By::First => 0usize.runtime(),
        By::Position => row,
        By::Node => context.tile.first + row,
        By::Owner => context.owners[row] as usize,
        By::OwnerNode => context.tile.first + context.owners[row] as usize,
        By::Neighbor => context.index[context.tile.neighbors + context.tile.start + row] as usize,
        By::EdgeId => edge_id::<A>(context, row),
    };
    id * comptime!(operand.stride)
}

#[cube]
pub(super) fn element<A: Float>(context: &Context<'_, A>, memory: &[A], at: usize, #[comptime] operand: Operand) -> A {
    match comptime!(operand.source) {
        Source::Memory(first) => memory[context.tile.memory + comptime!(first) + at],
        Source::Input(number) => input::<A>(context, at, number),
        Source::Number(number) => context.numbers[comptime!(number)].get::<A>(),
    }
}

#[cube]
pub(super) fn read<A: Float>(
    context: &Context<'_, A>,
    memory: &[A],
    row: usize,
    column: usize,
    #[comptime] operand: Operand,
) -> A {
    element::<A>(context, memory, start::<A>(context, row, operand) + column, operand)
}

/// [`read`] of the element that the thread is at. `held` has what the earlier steps of the run made of it.
#[cube]
pub(super) fn own<A: Float>(
    context: &Context<'_, A>,
    memory: &[A],
    held: &Sequence<A>,
    row: usize,
    column: usize,
    #[comptime] operand: Operand,
) -> A {
    if comptime!(operand.register.is_some()) {
        held[comptime!(operand.register.unwrap_or(0))]
    } else {
        read::<A>(context, memory, row, column, operand)
    }
}
