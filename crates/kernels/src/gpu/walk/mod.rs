//! A pass as one kernel that is made from it, and a second one if it adds to the sources' rows.
//!
//! A workgroup takes one of the `tiles`, and sweeps its edges in chunks whose values stay in its shared memory. `recipe`
//! is what the kernel is made from, and so what CubeCL caches it by; `shader` is its code.

mod bindings;
mod context;
mod recipe;
mod shader;
mod steps;
mod tiles;

use std::ops::Range;

use burn::{
    backend::DispatchDevice,
    tensor::{DType, Device},
};
use cubecl::prelude::*;
use embergraph_error::Result;
use embergraph_tensor::{DynTensor, check_storage};

use self::{
    bindings::Bindings,
    recipe::{Recipe, Settings},
    tiles::Tiles,
};
use super::{
    buffer::{Buffer, Gpu, group},
    dense::column_sum,
};
use crate::{
    Topology,
    index::Adjacency,
    kernel::Output,
    program::{Op, Pass},
};

/// Each workgroup sums the gradients of shared tensors by itself. Their number depends on the sizes alone.
const SUMMING_GROUPS: usize = 2048;
const PARTIAL_ELEMENTS: usize = 1 << 23;
const MOST_GROUPS: usize = 65_535;
/// A pass with more tensors than this, or than the device binds, has them packed.
const MOST_BINDINGS: usize = 30;

/// The index, the tiles, the scratch, the hubs' states and the scalars are bound too.
fn packs(client: &Client, tensors: usize) -> bool {
    tensors + 5 > MOST_BINDINGS.min(client.properties().hardware.max_bindings as usize)
}

fn recipe_of(client: &Client, pass: &Pass, wide: DType) -> (Recipe, Settings) {
    Recipe::of(pass, client.properties().hardware.max_shared_memory_size / wide.size())
}

/// Checks that the device can hold the index, the tensors in full precision, and what the kernels hand on or pack.
pub(super) fn check(
    device: &Device,
    topology: &Topology,
    pass: &Pass,
    inputs: &[DynTensor],
    outputs: &[Output],
) -> Result<()> {
    let DispatchDevice::Cube(cube) = device.as_dispatch() else { return Ok(()) };
    check_storage(device, DType::U32, topology.num_src().max(topology.num_dst()) + 1 + 2 * topology.num_edges())?;
    let (turned, wide) = (pass.turned(inputs.len(), outputs.len()), inputs[0].accumulator());
    for (end, pass) in turned.passes() {
        let recipe = recipe_of(&cube.client(), pass, wide).0;
        let tiles = Tiles::of(topology.adjacency(end), &recipe);
        check_storage(device, DType::U32, 4 * (tiles.whole + tiles.pieces + tiles.hubs))?;
        check_storage(device, wide, recipe.memory.max((tiles.pieces + tiles.hubs) * recipe.state))?;
    }
    let handed = turned.handed.iter().map(|width| width * topology.num_dst());
    let given = inputs.iter().map(DynTensor::elements).chain(outputs.iter().map(|output| output.shape.num_elements()));
    let sizes = Vec::from_iter(given.chain(handed));
    let most = match packs(&cube.client(), sizes.len()) {
        true => sizes.iter().sum::<usize>() + PARTIAL_ELEMENTS,
        false => sizes.into_iter().max().unwrap_or(0),
    };
    check_storage(device, wide, most)
}

pub(super) fn run(gpu: &Gpu, topology: &Topology, pass: &Pass, inputs: &[Buffer], outputs: &[Buffer]) {
    let (turned, wide) = (pass.turned(inputs.len(), outputs.len()), inputs[0].wide_dtype());
    let handed = Vec::from_iter(turned.handed.iter().map(|&width| gpu.empty(topology.num_dst(), width, wide)));
    let (inputs, outputs) = ([inputs, &handed].concat(), [outputs, &handed].concat());
    for (end, pass) in turned.passes() {
        launch(gpu, topology.adjacency(end), pass, [&inputs, &outputs], wide);
    }
}

fn launch(gpu: &Gpu, rows: &Adjacency, pass: &Pass, [inputs, outputs]: [&[Buffer]; 2], wide: DType) {
    let (mut recipe, settings) = recipe_of(&gpu.client, pass, wide);
    let tiles = Tiles::of(rows, &recipe);
    let Settings { inputs: read, numbers, keys } = settings;
    let stores = Vec::from_iter(pass.stores.iter().map(|&store| pass.program[store].op));
    let finals = Vec::from_iter(stores.iter().filter_map(|store| store.output()).map(|output| &outputs[output]));
    let elements = |buffer: &Buffer| buffer.rows * buffer.width;

    let totals = stores.iter().zip(&finals).filter(|(store, _)| store.is_total()).map(|(_, out)| elements(out));
    let own_elements = totals.sum::<usize>() + if recipe.is_shared { 0 } else { recipe.memory };
    let groups = PARTIAL_ELEMENTS.checked_div(own_elements).map_or(MOST_GROUPS, |most| most.clamp(1, SUMMING_GROUPS));
    let groups = groups.min(tiles.whole.max(tiles.pieces));
    let target = |(store, &out): (&Op, &&Buffer)| {
        if store.is_total() { gpu.empty(groups, elements(out), wide) } else { out.clone() }
    };
    let written = Vec::from_iter(stores.iter().zip(&finals).map(target));
    let read = Vec::from_iter(read.into_iter().map(|input| inputs[input].clone()));

    recipe.is_packed = packs(&gpu.client, read.len() + written.len());
    let [sources, targets] = [&read, &written].map(|buffers| Bindings::new(gpu, buffers, wide, recipe.is_packed));
    sources.fill(gpu, &read);
    let scratch = gpu.empty(groups, if recipe.is_shared { 0 } else { recipe.memory }, wide);
    for (number, partial) in written.iter().enumerate().filter(|(number, _)| stores[*number].is_total()) {
        targets.clear(gpu, number, elements(partial));
    }
    let states = gpu.empty(tiles.pieces + tiles.hubs, recipe.state, wide);
    let take = |range: Range<usize>, stage: usize| {
        for first in range.clone().step_by(groups) {
            // SAFETY: `ops` has checked that each input has a row for each of its place, and so has each output. The ids in the
            // index are below those counts, types are below their number, and the recipe keeps each value within its memory.
            unsafe {
                shader::walk::launch_unchecked(
                    &gpu.client,
                    CubeCount::Static(groups.min(range.end - first) as u32, 1, 1),
                    group(),
                    gpu.compressed(rows).arg(),
                    tiles.words(gpu).arg(),
                    sources.args(),
                    targets.args(),
                    scratch.arg(),
                    states.arg(),
                    sources.starts(),
                    targets.starts(),
                    numbers.iter().map(|&number| InputScalar::new(number, scratch.element())).collect(),
                    keys.iter().copied().collect(),
                    rows.num_rows(),
                    rows.num_edges(),
                    first,
                    tiles.whole,
                    stage,
                    recipe.clone(),
                    scratch.element(),
                )
            }
        }
    };
    take(0..tiles.whole, 0);
    for stage in (0..recipe.sweeps.len()).filter(|_| tiles.hubs > 0) {
        if stage > 0 {
            tiles.merge(gpu, &recipe, stage - 1, &states);
        }
        take(tiles.whole..tiles.whole + tiles.pieces, stage);
    }
    targets.drain(gpu, &written);
    for ((_, out), partial) in stores.iter().zip(finals).zip(&written).filter(|((store, _), _)| store.is_total()) {
        column_sum(gpu, partial, &out.reshaped(1, elements(out)));
    }
}
