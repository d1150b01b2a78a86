//! What the conformance cases of compressed tensors leave out, against dense Burn operations.

mod attention;
mod axes;
mod bad_input;
mod products;
#[cfg(feature = "solvers")]
mod solvers;
mod storage;

use embergraph::{burn::tensor::TensorData, prelude::*};

use crate::support::*;

type Outcome<T> = embergraph::Result<T>;

/// All of them divide a matrix of 6 by 12.
const LAYOUTS: [Layout; 5] = [Layout::Csr, Layout::Csc, Layout::Bsr([2, 3]), Layout::Bsc([3, 4]), Layout::Bsr([1, 1])];

/// A dense tensor in which each batch has values in the same number of entries, a third or more.
fn sample<const D: usize>(random: &mut Random, shape: [usize; D], layout: Layout, dense_dims: usize) -> Tensor<D> {
    let (front, [height, width]) = (D - dense_dims - 2, layout.block_size());
    let ([rows, columns], depth) = ([shape[front], shape[front + 1]], shape[front + 2..].iter().product());
    let (slots, mut mask) = (rows / height * (columns / width), Vec::new());
    for _ in 0..shape[..front].iter().product() {
        let (keys, mut order) = (random.ids(slots, 1 << 30), Vec::from_iter(0..slots));
        order.sort_by_key(|&slot| keys[slot]);
        for (row, column) in (0..rows * columns).map(|cell| (cell / columns, cell % columns)) {
            let is_filled = 3 * order[row / height * (columns / width) + column / width] < slots;
            mask.extend(std::iter::repeat_n(f32::from(is_filled), depth));
        }
    }
    random.tensor(shape) * Tensor::from_data(TensorData::new(mask, shape), &Device::flex())
}

fn sparse(dense: impl Into<DynTensor>, layout: Layout) -> CompressedTensor {
    CompressedTensor::from_dense(layout, 0, dense).unwrap()
}

/// `[[0, 1, 0], [2, 0, 3]]`
fn small() -> CompressedTensor {
    CompressedTensor::from_parts(Layout::Csr, None, [0, 1, 3], [1, 0, 2], column([1.0, 2.0, 3.0], &cpu())).unwrap()
}

#[track_caller]
fn cells(tensor: Outcome<CompressedTensor>) -> Vec<f64> {
    values(tensor.unwrap().to_dense::<DynTensor>().unwrap())
}

/// Compares the values and gradients of `ours` on `device` with those of `plain` on the CPU, which
/// passes no gradient to an input's zeros.
#[track_caller]
fn assert_agree<const D: usize, const R: usize, const N: usize>(
    device: &Device,
    inputs: [&Tensor<D>; N],
    ours: impl FnOnce([Tensor<D>; N]) -> Outcome<Tensor<R>>,
    plain: impl FnOnce([Tensor<D>; N]) -> Tensor<R>,
    context: impl std::fmt::Debug,
) {
    let [on_device, on_cpu] = [device, &cpu()].map(|device| inputs.map(|input| leaf(input, device)));
    let found = ours(on_device.clone()).unwrap_or_else(|error| panic!("{error} in {context:?}"));
    let expected = plain(on_cpu.clone().map(|input| input.clone().mask_fill(input.equal_scalar(0.0), 0.0)));
    assert_eq!(found.dims(), expected.dims(), "{context:?}");
    assert_close(&with_gradients(found, &on_device), &with_gradients(expected, &on_cpu), (context, device));
}

/// 1 where `dense` has a value, and 0 elsewhere.
fn pattern_of<const D: usize>(dense: &Tensor<D>) -> Tensor<D> {
    dense.clone().not_equal_scalar(0.0).float()
}
