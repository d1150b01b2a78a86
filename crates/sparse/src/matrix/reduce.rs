//! Operations over the stored entries of each row, of each column, or of the whole matrix.

use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_kernels::{Binary, Reduce, Target, Topology, ops};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{Reduction, SparseMatrix, groups::Groups};

/// Which entries of a matrix are taken together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Per {
    /// Those of each row: `dim=1` in `dgl.sparse`.
    Row,
    /// Those of each column: `dim=0` in `dgl.sparse`.
    Column,
    /// All of them.
    Matrix,
}

impl<const D: usize> SparseMatrix<D> {
    /// Reduces the stored values to `[rows]`, `[columns]` or `[1]`, followed by their width if they
    /// have one. A repeated entry counts each time, and a row or column without entries gives 0.
    pub fn reduce(&self, per: Per, how: impl Into<Reduction>) -> Result<Tensor<D>> {
        let how = how.into();
        let (groups, values) = (Groups::new(self.grouped(per)?), self.dyn_values());
        let shape = values.shape_with_rows(groups.count());
        let mut out = groups.reduce(how, values.clone().reshape(&[self.nnz(), values.width()]), None)?;
        if how == Reduction::Product && out.elements() > 0 {
            let ones = values.full_like(&[self.nnz(), 1], 1.0);
            out = (out.matrix() * ops::aggregate_edges(&groups.topology, Reduce::Max, ones)?.matrix()).into();
        }
        out.reshape(&shape).typed()
    }

    /// [`Self::reduce`] to sums.
    pub fn sum(&self, per: Per) -> Result<Tensor<D>> {
        self.reduce(per, Reduction::Sum)
    }

    /// [`Self::reduce`] to the smallest stored values.
    pub fn smin(&self, per: Per) -> Result<Tensor<D>> {
        self.reduce(per, Reduction::Min)
    }

    /// [`Self::reduce`] to the largest stored values.
    pub fn smax(&self, per: Per) -> Result<Tensor<D>> {
        self.reduce(per, Reduction::Max)
    }

    /// [`Self::reduce`] to the means of the stored values.
    pub fn smean(&self, per: Per) -> Result<Tensor<D>> {
        self.reduce(per, Reduction::Mean)
    }

    /// [`Self::reduce`] to the products of the stored values.
    pub fn sprod(&self, per: Per) -> Result<Tensor<D>> {
        self.reduce(per, Reduction::Product)
    }

    /// The softmax of the stored values.
    pub fn softmax(&self, per: Per) -> Result<Self> {
        Self::new(self.0.pattern.clone(), Groups::new(self.grouped(per)?).softmax(self.dyn_values())?)
    }

    /// Each stored value `op` the element of `vector` for its row or column. `vector` has the shape
    /// that [`Self::reduce`] gives, or only its first axis. `op` is `Add`, `Sub`, `Mul` or `Div`.
    pub fn broadcast<const E: usize>(&self, op: Binary, per: Per, vector: Tensor<E>) -> Result<Self> {
        if op == Binary::Dot {
            return Err(Error::setting("the operation to broadcast", "Dot", "Add, Sub, Mul or Div"));
        }
        let (groups, values, vector) = (self.grouped(per)?, self.dyn_values(), DynTensor::from(vector));
        let expected = if E == 1 { vec![groups.num_dst()] } else { values.shape_with_rows(groups.num_dst()) };
        ops::check_shape("broadcast", "the vector", &vector, &expected)?;
        Self::new(self.0.pattern.clone(), ops::sddmm(&groups, op, (Target::Edge, values), (Target::Dst, vector))?)
    }

    /// The entries as edges into their groups.
    fn grouped(&self, per: Per) -> Result<Topology> {
        match per {
            Per::Row => Ok(self.topology().clone()),
            Per::Column => Ok(self.topology().reversed()),
            Per::Matrix => Topology::of_groups(vec![0; self.nnz()], 1),
        }
    }
}
