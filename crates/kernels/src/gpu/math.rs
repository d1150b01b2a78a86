//! Arithmetic that several kernels share.

use cubecl::prelude::*;

use crate::{Binary, DropoutMask, mask::HASH_MULTIPLIERS};

#[cube]
pub(super) fn zeros<A: Float, N: Size>() -> Vector<A, N> {
    Vector::new(A::from_int(0))
}

#[cube]
pub(super) fn apply<A: Float, N: Size>(lhs: Vector<A, N>, rhs: Vector<A, N>, #[comptime] op: Binary) -> Vector<A, N> {
    if comptime!(op == Binary::Add) {
        lhs + rhs
    } else if comptime!(op == Binary::Sub) {
        lhs - rhs
    } else if comptime!(op == Binary::Div) {
        lhs / rhs
    } else {
        lhs * rhs
    }
}

#[cube]
pub(super) fn horizontal_sum<A: Float, N: Size>(vector: Vector<A, N>) -> A {
    let mut sum = A::from_int(0);
    #[unroll]
    for lane in 0..N::value() {
        sum += vector.extract(lane);
    }
    sum
}

/// The sum over each `lanes` neighbouring threads, which share a plane and are a power of two.
#[cube]
pub(super) fn sum_over_lanes<A: Float>(value: A, #[comptime] lanes: usize) -> A {
    let mut sum = value;
    #[unroll]
    for level in 0..comptime!(lanes.ilog2()) {
        sum += plane_shuffle_xor(sum, comptime!(1u32 << level));
    }
    sum
}

/// `values` where `winners` is `edge`, and 0 elsewhere.
#[cube]
pub(super) fn where_won<A: Float, N: Size>(values: Vector<A, N>, winners: Vector<u32, N>, edge: u32) -> Vector<A, N> {
    select_many(winners.equal(&Vector::new(edge)), values, zeros::<A, N>())
}

/// A [`DropoutMask`] on the device.
#[derive(CubeLaunch, CubeType)]
pub(super) struct Mask {
    first_key: u32,
    second_key: u32,
    threshold: u32,
    pub scale: InputScalar,
}

pub(super) fn mask_arg(mask: &DropoutMask, wide: ElemType) -> MaskLaunch {
    MaskLaunch::new(mask.keys[0], mask.keys[1], mask.threshold, InputScalar::new(mask.scale, wide))
}

/// The hash of [`DropoutMask`].
#[cube]
pub(super) fn keeps(position: usize, first_key: u32, second_key: u32, threshold: u32) -> bool {
    let mut hash = position as u32 * comptime!(HASH_MULTIPLIERS[0]) + first_key;
    hash = ((hash ^ (hash >> 16)) * comptime!(HASH_MULTIPLIERS[1])) ^ second_key;
    hash = (hash ^ (hash >> 15)) * comptime!(HASH_MULTIPLIERS[2]);
    hash ^ (hash >> 15) >= threshold
}

#[cube]
impl Mask {
    /// `value` scaled up, or 0 if the element at `position` is dropped.
    pub fn applied<A: Float>(&self, position: usize, value: A) -> A {
        select(
            keeps(position, self.first_key, self.second_key, self.threshold),
            value * self.scale.get::<A>(),
            A::from_int(0),
        )
    }
}

/// Whether `value` replaces `best`. A tie keeps the earlier edge, and so does a best that is already NaN.
#[cube]
pub(super) fn is_better<A: Float>(value: A, best: A, largest: bool) -> bool {
    let better = select(largest, value > best, value < best);
    select(bool::cast_from(best.is_nan()), false, select(bool::cast_from(value.is_nan()), true, better))
}
