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
}

impl DegreeScale {
    /// Its value for `degree`.
    pub fn of(self, degree: f64) -> f64 {
        match self {
            _ if degree <= 0.0 => 0.0,
            Self::One => 1.0,
            Self::Inverse => degree.recip(),
            Self::InverseRoot => degree.sqrt().recip(),
        }
    }
}

#[derive(Default)]
struct Scales(Cache<(DegreeScale, Endpoint, Device, DType), Result<DynTensor>>);

/// A `[nodes at end, 1]` constant for use with `like`, in the dtype that its sums are kept in.
pub fn degree_scale(topology: &Topology, (scale, end): (DegreeScale, Endpoint), like: &DynTensor) -> Result<DynTensor> {
    let (device, dtype) = (like.device().without_autodiff(), like.accumulator());
    topology.derived(Scales::default).0.get_or_make((scale, end, device.clone(), dtype), || {
        let values: Vec<f64> = topology.degrees(end).map(|degree| scale.of(degree as f64)).collect();
        DynTensor::from_data(TensorData::new(values, [topology.count(end), 1]).convert_dtype(dtype), &device)
    })
}
