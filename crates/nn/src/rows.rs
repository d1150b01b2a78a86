//! The rows of one set of nodes, in the forms that spare a layer some work.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use burn::{
    module::Param,
    nn::Linear,
    tensor::{DType, Tensor},
};
use embergraph_error::{Error, Result};
use embergraph_kernels::{
    Cache, DegreeScale, Endpoint, Gate, Identity, RawIndex, Spread,
    ops::{self, Gated},
};
use embergraph_sparse::SparseMatrix;
use embergraph_tensor::DynTensor;

use crate::math::add;

#[derive(Debug, Clone)]
pub(crate) enum Rows {
    Dense(Tensor<2>),
    /// They are the same in every call.
    Constant(Tensor<2>, Arc<Kept>),
    /// Their activation and dropout are yet to come: in a product's own pass, or else once for all who read them.
    Pending(Arc<Mutex<Result<Gated>>>, [usize; 2], DType),
    Sparse(SparseMatrix),
}

/// A spread's edges, whether it adds loops, and its scales.
type SpreadKey = (Identity, bool, [(DegreeScale, Endpoint); 2]);

/// What was last made from constant rows.
#[derive(Debug, Default)]
pub(crate) struct Kept {
    cast: Cache<DType, Result<Rows>>,
    spread: Cache<SpreadKey, Result<Tensor<2>>>,
}

fn locked(pending: &Mutex<Result<Gated>>) -> MutexGuard<'_, Result<Gated>> {
    pending.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Rows {
    pub fn constant(rows: Tensor<2>) -> Self {
        Self::Constant(rows, Arc::default())
    }

    pub fn after(self, gate: Option<Gate>) -> Result<Self> {
        let (Some(gate), shape, dtype) = (gate, self.shape(), self.dtype()) else { return Ok(self) };
        Ok(match self {
            Self::Sparse(x) => Self::Sparse(x.with_values(ops::activate(x.values(), gate.activation, gate.mask)?)?),
            rows => Self::Pending(Arc::new(Mutex::new(Ok(Gated::new(rows.dense()?, gate)?))), shape, dtype),
        })
    }

    pub fn shape(&self) -> [usize; 2] {
        match self {
            Self::Dense(x) | Self::Constant(x, _) => x.dims(),
            Self::Pending(_, shape, _) => *shape,
            Self::Sparse(x) => x.shape(),
        }
    }

    pub fn dtype(&self) -> DType {
        match self {
            Self::Dense(x) | Self::Constant(x, _) => x.dtype(),
            Self::Pending(.., dtype) => *dtype,
            Self::Sparse(x) => x.values().dtype(),
        }
    }

    /// A tensor with their device and their place in the autodiff graph.
    pub fn stored(&self) -> Result<DynTensor> {
        match self {
            Self::Sparse(x) => Ok(x.values().into()),
            _ => Ok(self.gated()?.rows().clone()),
        }
    }

    pub fn cast(self, dtype: DType) -> Result<Self> {
        let cast = |x: Tensor<2>| DynTensor::from(x).cast(dtype)?.typed();
        match self {
            _ if self.dtype() == dtype => Ok(self),
            Self::Sparse(_) => Ok(self),
            Self::Constant(x, kept) => kept.cast.only(dtype, || cast(x).map(Self::constant)),
            rows => cast(rows.dense()?).map(Self::Dense),
        }
    }

    pub fn checked(self, layer: &'static str, what: &'static str, expected: [usize; 2]) -> Result<Self> {
        match self.shape() {
            found if found == expected => Ok(self),
            found => Err(Error::shape(layer, what, &expected, &found)),
        }
    }

    pub fn dense(self) -> Result<Tensor<2>> {
        match self {
            Self::Dense(x) | Self::Constant(x, _) => Ok(x),
            Self::Pending(pending, ..) => {
                // They leave their place meanwhile, so that they can be changed where they lie.
                let mut place = locked(&pending);
                let passed = std::mem::replace(&mut *place, Err(Error::Empty { op: "a layer", what: "input" }))
                    .and_then(Gated::passed);
                *place = passed.clone().map(Gated::from);
                passed
            }
            Self::Sparse(x) => x.to_dense(),
        }
    }

    /// As the input of a dense product.
    pub fn gated(&self) -> Result<Gated> {
        match self {
            Self::Pending(pending, ..) => locked(pending).clone(),
            rows => rows.clone().dense().map(Gated::from),
        }
    }

    pub fn spread(self, spread: &Spread) -> Result<Tensor<2>> {
        let Self::Constant(x, kept) = self else { return ops::spread(spread, self.dense()?, None) };
        let key = (spread.topology.identity(), spread.adds_loops, spread.scales);
        kept.spread.only(key, || ops::spread(&Spread { focus: None, ..spread.clone() }, x, None))
    }

    /// `self * weight + bias + addend`
    pub fn affine(&self, weight: Tensor<2>, bias: Option<Tensor<1>>, addend: Option<Tensor<2>>) -> Result<Tensor<2>> {
        match self {
            Self::Sparse(x) => {
                addend.into_iter().try_fold(bias.into_iter().try_fold(x.spmm(weight)?, ops::add_bias)?, add)
            }
            _ => ops::linear(self.gated()?, weight, bias, addend),
        }
    }

    pub fn times(&self, weight: Tensor<2>) -> Result<Tensor<2>> {
        self.affine(weight, None, None)
    }

    pub fn through(&self, linear: &Linear) -> Result<Tensor<2>> {
        self.affine(linear.weight.val(), linear.bias.as_ref().map(Param::val), None)
    }

    pub fn through_any(self, linear: &Option<Linear>) -> Result<Tensor<2>> {
        match linear {
            Some(linear) => self.through(linear),
            None => self.dense(),
        }
    }
}
