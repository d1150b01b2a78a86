//! A pattern with its values.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_kernels::{Reduce, ops};
use embergraph_tensor::{DynTensor, Unchecked};

use super::Pattern;

#[derive(Clone)]
pub(crate) struct Entries {
    pub pattern: Pattern,
    /// `[entries, ..]`
    pub values: DynTensor,
}

impl Entries {
    /// In row-major order, with repeated entries summed.
    pub fn coalesce(&self) -> Result<Self> {
        let Some(merge) = self.pattern.merge() else { return Ok(self.clone()) };
        let values = ops::aggregate_edges(&merge.slots, Reduce::Sum, self.values.clone())?;
        Ok(Self { pattern: merge.merged.clone(), values })
    }

    pub fn transposed(&self) -> Self {
        Self { pattern: self.pattern.transposed(), values: self.values.clone() }
    }

    pub fn map(self, function: impl FnOnce(Tensor<1>) -> Tensor<1>) -> Self {
        Self { values: self.values.map(function), ..self }
    }
}

/// Reading a tensor copies it.
const SCANNED_AT_ONCE: usize = 1 << 20;

fn not_zero<T: Default + PartialEq>(start: usize, values: impl Iterator<Item = T>) -> Vec<usize> {
    (start..).zip(values).filter_map(|(cell, value)| (value != T::default()).then_some(cell)).collect()
}

/// The positions of the elements of `dense` that are not 0, in row-major order.
pub(crate) fn cells_not_zero(dense: &DynTensor) -> impl Iterator<Item = usize> + use<> {
    let (count, cells) = (dense.elements(), dense.clone().reshape(&[dense.elements()]));
    (0..count).step_by(SCANNED_AT_ONCE).flat_map(move |start| {
        let data = cells.clone().slice_rows(start..count.min(start + SCANNED_AT_ONCE)).into_data();
        // Burn's iterator makes a virtual call for each value.
        match data.as_slice::<f32>() {
            Ok(values) => not_zero(start, values.iter().copied()),
            Err(_) => not_zero(start, data.iter::<f64>()),
        }
    })
}
