//! Functions of the degrees, as tensors that stay with their topology.

use burn::tensor::{DType, Device, TensorData};
use embergraph_error::Result;
use embergraph_tensor::DynTensor;

use crate::{Cache, RawIndex, Topology, kind::Endpoint};

/// A function of a node's number of edges at one end; 0 where it has none.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DegreeScale {
    /// 1.
    One,
    /// One over the degree.
    Inverse,
    /// One over the degree's square root.
    InverseRoot,
    /// The same, but 1 without edges.
    InverseRootOrOne,
}

impl DegreeScale {
    /// Its value for `degree`.
    pub fn of(self, degree: f64) -> f64 {
        match self {
            Self::InverseRootOrOne => degree.max(1.0).sqrt().recip(),
            _ if degree <= 0.0 => 0.0,
            Self::One => 1.0,
            Self::Inverse => degree.recip(),
            Self::InverseRoot => degree.sqrt().recip(),
        }
    }
}

#[derive(Default)]
struct Scales(Cache<(DegreeScale, Endpoint, bool, Device, DType), Result<DynTensor>>);

/// A `[nodes at end, 1]` constant for use with `like`, in the dtype that its sums are kept in.
pub fn degree_scale(topology: &Topology, scale: (DegreeScale, Endpoint), like: &DynTensor) -> Result<DynTensor> {
    with_loops(topology, scale, false, like)
}

/// [`degree_scale`], where with `adds_loops` each destination has exactly one loop.
pub(crate) fn with_loops(
    topology: &Topology,
    (scale, end): (DegreeScale, Endpoint),
    adds_loops: bool,
    like: &DynTensor,
) -> Result<DynTensor> {
    let (device, dtype) = (like.device().without_autodiff(), like.accumulator());
    topology.derived(Scales::default).0.get_or_make((scale, end, adds_loops, device.clone(), dtype), || {
        let lists = topology.lists(end, adds_loops);
        let values: Vec<f64> = (0..lists.num_rows()).map(|row| scale.of(lists.span(row).len() as f64)).collect();
        DynTensor::from_data(TensorData::new(values, [topology.count(end), 1]).convert_dtype(dtype), &device)
    })
}
