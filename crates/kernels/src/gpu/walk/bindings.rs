//! Any number of tensors of any float type, as buffers of one type that a kernel can bind.

use burn::tensor::DType;
use cubecl::prelude::*;

use super::super::buffer::{Buffer, Gpu, group, groups_for};

#[cube(launch_unchecked)]
fn copy_run<F: Float, O: Float>(
    source: &[F],
    target: &mut [O],
    from: usize,
    to: usize,
    count: usize,
    #[define(F, O)] _types: [ElemType; 2],
) {
    if ABSOLUTE_POS < count {
        target[to + ABSOLUTE_POS] = O::cast_from(source[from + ABSOLUTE_POS]);
    }
}

#[cube(launch_unchecked)]
fn clear_run<A: Float>(target: &mut [A], to: usize, count: usize, #[define(A)] _type: ElemType) {
    if ABSOLUTE_POS < count {
        target[to + ABSOLUTE_POS] = A::from_int(0);
    }
}

fn copy(gpu: &Gpu, (source, from): (&Buffer, usize), (target, to): (&Buffer, usize), count: usize) {
    assert!(from + count <= source.rows * source.width && to + count <= target.rows * target.width);
    let types = [source.element(), target.element()];
    // SAFETY: both runs were checked just above.
    unsafe {
        copy_run::launch_unchecked(
            &gpu.client,
            groups_for(count),
            group(),
            source.arg(),
            target.arg(),
            from,
            to,
            count,
            types,
        )
    }
}

pub(super) struct Bindings {
    /// One for each tensor, or one for all.
    buffers: Vec<Buffer>,
    /// Where each tensor starts in the one for all.
    starts: Option<Vec<usize>>,
}

impl Bindings {
    pub fn new(gpu: &Gpu, tensors: &[Buffer], dtype: DType, packs: bool) -> Self {
        if !packs {
            let own = |it: &Buffer| if it.dtype == dtype { it.clone() } else { gpu.empty(it.rows, it.width, dtype) };
            return Self { buffers: tensors.iter().map(own).collect(), starts: None };
        }
        let mut end = 0;
        let start_of = |tensor: &Buffer| {
            end += tensor.rows * tensor.width;
            end - tensor.rows * tensor.width
        };
        let starts = tensors.iter().map(start_of).collect();
        Self { buffers: vec![gpu.empty(end, 1, dtype)], starts: Some(starts) }
    }

    /// The tensors that are not bound themselves, each with what stands for it.
    fn stand_ins<'a>(&'a self, tensors: &'a [Buffer]) -> impl Iterator<Item = (&'a Buffer, (&'a Buffer, usize))> {
        tensors.iter().enumerate().filter_map(|(at, tensor)| match &self.starts {
            Some(starts) => Some((tensor, (&self.buffers[0], starts[at]))),
            None => (tensor.dtype != self.buffers[at].dtype).then_some((tensor, (&self.buffers[at], 0))),
        })
    }

    pub fn fill(&self, gpu: &Gpu, tensors: &[Buffer]) {
        self.stand_ins(tensors).for_each(|(tensor, bound)| copy(gpu, (tensor, 0), bound, tensor.rows * tensor.width));
    }

    pub fn drain(&self, gpu: &Gpu, tensors: &[Buffer]) {
        self.stand_ins(tensors).for_each(|(tensor, bound)| copy(gpu, bound, (tensor, 0), tensor.rows * tensor.width));
    }

    /// Fills what stands for the tensor with that number, which has `count` elements, with zeros.
    pub fn clear(&self, gpu: &Gpu, number: usize, count: usize) {
        let (target, to) = self
            .starts
            .as_ref()
            .map_or_else(|| (&self.buffers[number], 0), |starts| (&self.buffers[0], starts[number]));
        assert!(to + count <= target.rows * target.width);
        // SAFETY: the run was checked just above.
        unsafe {
            clear_run::launch_unchecked(
                &gpu.client,
                groups_for(count),
                group(),
                target.arg(),
                to,
                count,
                target.element(),
            )
        }
    }

    pub fn args<A: Float>(&self) -> SequenceArg<Box<[A]>> {
        self.buffers.iter().map(Buffer::arg).collect()
    }

    pub fn starts(&self) -> SequenceArg<usize> {
        self.starts.iter().flatten().copied().collect()
    }
}
