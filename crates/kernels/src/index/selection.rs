use std::sync::{Arc, OnceLock};

use burn::tensor::{DType, Device, Int, Tensor, TensorData};
use embergraph_error::{Error, Result};

use super::{Adjacency, Id, Ids, cache::Cache, checked_count, checked_ids};
use crate::cached;

/// A list of rows of a table, ready for gathering. A clone shares the list and its caches.
#[derive(Debug, Clone)]
pub struct Selection(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    ids: Arc<Ids>,
    table_rows: usize,
    by_row: OnceLock<Arc<Adjacency>>,
    tensors: Cache<Device, Tensor<1, Int>>,
}

impl Selection {
    /// `what` names a row in the error for an id that is not below `table_rows`.
    pub fn new(what: &'static str, ids: impl IntoIterator<Item: Id>, table_rows: usize) -> Result<Self> {
        let ids = checked_ids(what, ids, checked_count("rows", table_rows)?)?;
        checked_count("ids", ids.len())?;
        Ok(Self::of_valid(Ids::shared(ids), table_rows))
    }

    pub(super) fn of_valid(ids: Arc<Ids>, table_rows: usize) -> Self {
        Self(Arc::new(Inner { ids, table_rows, by_row: OnceLock::new(), tensors: Cache::default() }))
    }

    /// The chosen rows, in order.
    pub fn ids(&self) -> &[u32] {
        &self.0.ids
    }

    /// The number of rows that there are to choose from.
    pub fn table_rows(&self) -> usize {
        self.0.table_rows
    }

    /// Refuses a list that names a row twice.
    pub fn check_distinct(&self, what: &'static str) -> Result<()> {
        let mut sorted = self.ids().to_vec();
        sorted.sort_unstable();
        match sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(Error::DuplicateId { what, id: pair[0] as usize }),
            None => Ok(()),
        }
    }

    /// The ids as a tensor of the device's default int type.
    pub fn to_tensor(&self, device: &Device) -> Tensor<1, Int> {
        let device = device.clone().without_autodiff();
        self.0.tensors.get_or_make(device.clone(), || {
            let data = TensorData::new(self.ids().to_vec(), [self.ids().len()]);
            Tensor::from_data(data.convert_dtype(DType::I64), &device)
        })
    }

    pub(crate) fn shared_ids(&self) -> Arc<Ids> {
        self.0.ids.clone()
    }

    /// For each row of the table, the positions that select it.
    pub(crate) fn by_row(&self) -> Arc<Adjacency> {
        cached(&self.0.by_row, || Arc::new(Adjacency::group(self.ids(), self.table_rows(), None))).clone()
    }
}
