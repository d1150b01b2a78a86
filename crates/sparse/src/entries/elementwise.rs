//! Elementwise arithmetic on two sets of entries with one shape, and float values that are alike.

use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_kernels::{RawIndex, Selection, Topology, ops};
use embergraph_tensor::{DynTensor, Unchecked};

use super::{Entries, Pattern};
use crate::groups::zip;

impl Entries {
    /// On the union of the patterns, coalesced. Two of one pattern keep it as it is.
    pub fn add(self, rhs: Self) -> Result<Self> {
        let [own, other] = [&self, &rhs].map(|entries| &entries.pattern.topology);
        if own == other {
            return Ok(self.combined(rhs, Tensor::add));
        }
        let (rows, cols) = ([own.dst(), other.dst()].concat(), [own.src(), other.src()].concat());
        let pattern = Pattern::new(Topology::of_entries(self.pattern.shape(), rows, cols)?);
        Self { pattern, values: DynTensor::cat(vec![self.values, rhs.values]) }.coalesce()
    }

    pub fn sub(self, rhs: Self) -> Result<Self> {
        self.add(rhs.map(Tensor::neg))
    }

    /// On the entries that both have, coalesced. Two of one pattern without repeats keep it as it is.
    pub fn mul(self, rhs: Self) -> Result<Self> {
        if self.pairs_with(&rhs) {
            return Ok(self.combined(rhs, Tensor::mul));
        }
        let (lhs, rhs) = (self.coalesce()?, rhs.coalesce()?);
        let mut others = rhs.pattern.keys().enumerate().peekable();
        let shared = lhs.pattern.keys().enumerate().filter_map(|(entry, key)| {
            while others.next_if(|&(_, other)| other < key).is_some() {}
            others.next_if(|&(_, other)| other == key).map(|(other, _)| (entry, other))
        });
        let (left, right): (Vec<usize>, Vec<usize>) = shared.unzip();
        let left = Selection::new("entry", left, lhs.pattern.len())?;
        let right = Selection::new("entry", right, rhs.pattern.len())?;
        let [factor, other] =
            [(&lhs, &left), (&rhs, &right)].map(|(of, rows)| ops::rows::gather(of.values.clone(), rows));
        Ok(Self {
            pattern: Pattern::new(lhs.pattern.topology.select_edges(&left)),
            values: zip(factor?, other?, Tensor::mul),
        })
    }

    /// Both must have the same entries, in any order. It has the pattern that a product has.
    pub fn div(self, rhs: Self) -> Result<Self> {
        if self.pairs_with(&rhs) {
            return Ok(self.combined(rhs, Tensor::div));
        }
        let (lhs, rhs) = (self.coalesce()?, rhs.coalesce()?);
        let [left, right] = [&lhs, &rhs].map(|entries| entries.pattern.keys().chain([u64::MAX]));
        let unpaired = left.zip(right).find(|(left, right)| left != right).map(|(left, right)| left.min(right));
        match unpaired {
            None => Ok(lhs.combined(rhs, Tensor::div)),
            Some(key) => {
                let entry = format!("({}, {}) in one", key >> 32, key as u32);
                Err(Error::mismatch("the entries of a division's matrices", entry, "none there in the other"))
            }
        }
    }

    fn pairs_with(&self, rhs: &Self) -> bool {
        self.pattern.topology == rhs.pattern.topology && !self.pattern.has_duplicate()
    }

    /// For two of one pattern.
    fn combined(self, rhs: Self, function: fn(Tensor<1>, Tensor<1>) -> Tensor<1>) -> Self {
        Self { values: zip(self.values, rhs.values, function), ..self }
    }
}
