use std::sync::Arc;

use burn::tensor::{Tensor, TensorCreationOptions};
use embergraph_error::{Error, Result};
use embergraph_tensor::{DynTensor, Unchecked};

use super::{Id, Ids, checked_count, checked_ids};

pub(crate) const UNLABELLED: u32 = u32::MAX;

/// The classes of some of a matrix's rows, prepared once for
/// [`cross_entropy`](crate::ops::cross_entropy).
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a row or class outside the shape,
/// [`DuplicateId`](embergraph_error::Error::DuplicateId) for a repeated row, [`Lengths`](embergraph_error::Error::Lengths) unless each
/// row has one class, and [`Empty`](embergraph_error::Error::Empty) without rows.
#[derive(Debug, Clone)]
pub struct Labels {
    /// The class of every row, or `UNLABELLED`.
    pub(crate) classes: Arc<Ids>,
    pub(crate) num_classes: usize,
    pub(crate) num_labelled: usize,
}

impl Labels {
    /// Gives each of `rows` the class beside it, for logits of shape `[num_rows, num_classes]`.
    /// At least one row is needed, and none may be named twice.
    pub fn new(
        [num_rows, num_classes]: [usize; 2],
        rows: impl IntoIterator<Item: Id>,
        classes: impl IntoIterator<Item: Id>,
    ) -> Result<Self> {
        let rows = checked_ids("row", rows, checked_count("rows", num_rows)?)?;
        let given = checked_ids("class", classes, checked_count("classes", num_classes)?)?;
        if rows.len() != given.len() {
            let (left, right) = (rows.len(), given.len());
            return Err(Error::Lengths { left_what: "rows", left, right_what: "classes", right });
        }
        if rows.is_empty() {
            return Err(Error::Empty { op: "a loss", what: "labelled row" });
        }
        let mut classes = vec![UNLABELLED; num_rows];
        for (&row, class) in rows.iter().zip(given) {
            if std::mem::replace(&mut classes[row as usize], class) != UNLABELLED {
                return Err(Error::DuplicateId { what: "row", id: row as usize });
            }
        }
        Ok(Self { classes: Ids::shared(classes), num_classes, num_labelled: rows.len() })
    }

    /// `[num_rows, num_classes]`, with a 1 at each labelled row's class and 0 elsewhere.
    pub fn one_hot(&self, options: impl Into<TensorCreationOptions>) -> Result<Tensor<2>> {
        let (like, shape) = (DynTensor::nothing(options)?, [self.classes.len(), self.num_classes]);
        like.check_constant(&shape, 1.0)?;
        let row = |&own: &u32| (0..self.num_classes as u32).map(move |class| f32::from(class == own));
        like.values_like(&shape, self.classes.iter().flat_map(row).collect())?.typed()
    }
}
