//! What a prepared index computes.

use burn::tensor::{DType, Int, Tensor, TensorData, kind::Basic};
use embergraph_error::Result;
use embergraph_kernels::ops;
use embergraph_tensor::{DynTensor, Features};

use super::layout::Layout;
use crate::{
    Reduction, ScatterIndex,
    groups::{Groups, zip},
};

const SCATTER: &str = "scatter";
const START: &str = "the tensor to accumulate onto";

/// A source as the rows that are in a group, and the tensor to accumulate onto as a row for each group.
struct Operands {
    index: ScatterIndex,
    layout: Layout,
    rows: DynTensor,
    start: Option<DynTensor>,
}

impl ScatterIndex {
    /// Reduces each group of `src`, a float or an int tensor. O(elements).
    pub fn reduce<T: Features>(&self, how: impl Into<Reduction>, src: T) -> Result<T> {
        T::from_dyn(self.reduced(src.into(), None, how.into())?)
    }

    /// [`Self::reduce`] with each element of `out` as one more element of its group. For `Mean` and
    /// the deviations it is added to the sum before that is divided, and is not counted.
    pub fn reduce_onto<T: Features>(&self, how: impl Into<Reduction>, src: T, out: T) -> Result<T> {
        T::from_dyn(self.reduced(src.into(), Some(out.into()), how.into())?)
    }

    /// The minima, onto `out` if there is one, and the position along the axis of each. The position
    /// is the length of the axis where no element of `src` won. It is worked out on the host.
    pub fn min_with_arg<const D: usize, K: Basic>(
        &self,
        src: Tensor<D, K>,
        out: Option<Tensor<D, K>>,
    ) -> Result<(Tensor<D, K>, Tensor<D, Int>)> {
        let [values, positions] = self.extreme(src.into(), out.map(Into::into), Reduction::Min)?;
        Ok((values.typed()?, positions.typed()?))
    }

    /// As [`Self::min_with_arg`], for the maxima.
    pub fn max_with_arg<const D: usize, K: Basic>(
        &self,
        src: Tensor<D, K>,
        out: Option<Tensor<D, K>>,
    ) -> Result<(Tensor<D, K>, Tensor<D, Int>)> {
        let [values, positions] = self.extreme(src.into(), out.map(Into::into), Reduction::Max)?;
        Ok((values.typed()?, positions.typed()?))
    }

    /// The softmax within each group. Minus infinity gets 0, and so does an element outside every segment.
    pub fn softmax<T: Features>(&self, src: T) -> Result<T> {
        T::from_dyn(self.within_groups(src.into(), Groups::softmax, 0.0)?)
    }

    /// The logarithm of [`Self::softmax`], without its underflow.
    pub fn log_softmax<T: Features>(&self, src: T) -> Result<T> {
        T::from_dyn(self.within_groups(src.into(), Groups::log_softmax, f64::NEG_INFINITY)?)
    }

    /// Gives each element its group's value in `src`, and 0 to one outside every segment.
    pub fn gather<T: Features>(&self, src: T) -> Result<T> {
        let src: DynTensor = src.into();
        let layout = Layout::of("gather", self, &src, self.size)?;
        let rows = self.uncovered(self.groups.spread(layout.flatten(src))?, 0.0)?;
        T::from_dyn(layout.unflatten(rows, self.length))
    }

    /// `out` plus [`Self::gather`].
    pub fn gather_onto<const D: usize>(&self, src: Tensor<D>, out: Tensor<D>) -> Result<Tensor<D>> {
        let out = DynTensor::from(out);
        let gathered = self.fitted_to(&out.shape())?.gather(DynTensor::from(src))?;
        ops::check_shape("gather", START, &out, &gathered.shape())?;
        gathered.check_compatible("gather", &out)?;
        zip(gathered, out, |gathered, out| out + gathered).typed()
    }

    fn operands(&self, src: DynTensor, start: Option<DynTensor>) -> Result<Operands> {
        let index = self.fitted_to(&src.shape())?;
        let layout = Layout::of(SCATTER, &index, &src, index.length)?;
        if let Some(start) = &start {
            layout.check(SCATTER, START, start, index.size)?;
            src.check_compatible(SCATTER, start)?;
        }
        let rows = index.covered.iter().try_fold(layout.flatten(src), ops::rows::gather)?;
        Ok(Operands { start: start.map(|start| layout.flatten(start)), index, layout, rows })
    }

    /// Puts `rows` back among those outside every segment, which get `fill`.
    fn uncovered(&self, rows: DynTensor, fill: f64) -> Result<DynTensor> {
        let Some(covered) = &self.covered else { return Ok(rows) };
        ops::rows::place(rows, covered, fill)
    }

    fn reduced(&self, src: DynTensor, start: Option<DynTensor>, how: Reduction) -> Result<DynTensor> {
        let Operands { index, layout, rows, start } = self.operands(src, start)?;
        Ok(layout.unflatten(index.groups.reduce(how, rows, start)?, index.size))
    }

    fn extreme(&self, src: DynTensor, start: Option<DynTensor>, how: Reduction) -> Result<[DynTensor; 2]> {
        let Operands { index, layout, rows, start } = self.operands(src, start)?;
        let (values, winners) = index.groups.extreme(how, rows, start)?;
        let stride = index.stride();
        let position = |member: u32| {
            let row = index.covered.as_ref().map_or(member, |covered| covered.ids()[member as usize]);
            row as usize / stride % index.length
        };
        let positions = Vec::from_iter(winners.into_iter().map(|winner| winner.map_or(index.length, position) as i64));
        let device = values.device();
        let dtype = if index.length > i32::MAX as usize { DType::I64 } else { device.settings().int_dtype.into() };
        let positions = DynTensor::from_data(TensorData::new(positions, values.shape()).convert_dtype(dtype), &device)?;
        Ok([values, positions].map(|matrix| layout.unflatten(matrix, index.size)))
    }

    fn within_groups(
        &self,
        src: DynTensor,
        function: fn(&Groups, DynTensor) -> Result<DynTensor>,
        outside: f64,
    ) -> Result<DynTensor> {
        let Operands { index, layout, rows, .. } = self.operands(src, None)?;
        Ok(layout.unflatten(index.uncovered(function(&index.groups, rows)?, outside)?, index.length))
    }
}
