use std::sync::OnceLock;

use embergraph_error::{Error, Result};
use embergraph_tensor::{DynTensor, Unchecked};

/// Rows added to a column and not yet joined to it.
#[derive(Debug, Clone)]
pub(super) enum Growth {
    Constant { rows: usize, value: f64 },
    Rows(Box<DynTensor>),
}

/// A field's tensor. New rows are joined when it is next read, so growing one row at a time is linear.
#[derive(Debug, Clone)]
pub(super) struct Column {
    head: DynTensor,
    growth: Vec<Growth>,
    joined: OnceLock<DynTensor>,
}

impl Column {
    pub fn new(head: DynTensor) -> Self {
        Self { head, growth: Vec::new(), joined: OnceLock::new() }
    }

    /// Has the column's dtype, device and row shape, but perhaps not all its rows.
    pub fn like(&self) -> &DynTensor {
        &self.head
    }

    pub fn tensor(&self) -> &DynTensor {
        if self.growth.is_empty() {
            return &self.head;
        }
        self.joined.get().unwrap_or_else(|| {
            let added = self.growth.iter().map(|growth| match growth {
                Growth::Constant { rows, value } => self.head.full_like(&self.head.shape_with_rows(*rows), *value),
                Growth::Rows(rows) => DynTensor::clone(rows),
            });
            let joined = DynTensor::cat([self.head.clone()].into_iter().chain(added).collect());
            self.joined.get_or_init(|| joined)
        })
    }

    pub fn grow(&mut self, growth: Growth) {
        if let Some(joined) = self.joined.take() {
            *self = Self::new(joined);
        }
        match (self.growth.last_mut(), growth) {
            (Some(Growth::Constant { rows, value }), Growth::Constant { rows: more, value: same })
                if *value == same =>
            {
                *rows += more
            }
            (_, growth) => self.growth.push(growth),
        }
    }
}

/// Checks that two tensors could be rows of one field. `between` says where they come from.
pub fn check_alike(name: &str, between: &str, first: &DynTensor, second: &DynTensor) -> Result<()> {
    if first.row_shape() != second.row_shape() {
        let [first, second] = [first, second].map(|tensor| format!("{:?}", tensor.row_shape()));
        return Err(Error::mismatch(format!("field {name:?}: the row shapes of {between}"), first, second));
    }
    first.check_compatible("joining rows", second).map_err(Error::in_fields(&[name]))
}
