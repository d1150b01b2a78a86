use std::ops::Deref;

use easy_ext::ext;
use embergraph_error::{Error, Result};
use embergraph_kernels::{Id, Selection, ops};
use embergraph_tensor::DynTensor;

use super::{Column, Frame, Initializer};
use crate::{FrameRows, check_alike};

/// A graph's frame, open for writing. It keeps every field at one row for each node or edge.
///
/// # Errors
/// [`FieldRows`](embergraph_error::Error::FieldRows) for a tensor with another number of rows.
/// [`Mismatch`](embergraph_error::Error::Mismatch) or [`InField`](embergraph_error::Error::InField) for rows
/// that differ from the field's in shape, dtype or device, and [`Ambiguous`](embergraph_error::Error::Ambiguous)
/// on `ndata_mut` or `edata_mut` of a graph with several frames. Nothing is written then.
#[derive(Debug)]
pub struct FrameMut<'g>(pub(crate) &'g mut Frame);

impl FrameMut<'_> {
    /// Adds or replaces a field.
    pub fn set(&mut self, name: impl Into<String>, tensor: impl Into<DynTensor>) -> Result<()> {
        self.update(Frame::of(name, tensor))
    }

    /// Adds or replaces all of `fields`, or none of them if one does not fit.
    pub fn update(&mut self, fields: Frame) -> Result<()> {
        self.check_unambiguous()?;
        fields.check_unambiguous()?;
        fields.iter().try_for_each(|(name, field)| self.check_rows(name, &field, self.rows))?;
        self.0.columns.extend(fields.columns);
        Ok(())
    }

    /// Removes a field and returns it.
    pub fn pop(&mut self, name: &str) -> Result<DynTensor> {
        let field = self.field(name)?;
        self.0.columns.remove(name);
        Ok(field)
    }

    /// Replaces the rows of a field with the given distinct ids. The other rows of a new field come
    /// from its initializer. Costs one copy of the field.
    pub fn set_rows(&mut self, name: &str, ids: impl IntoIterator<Item: Id>, rows: impl Into<DynTensor>) -> Result<()> {
        self.check_unambiguous()?;
        let chosen = Selection::new("row", ids, self.rows).map_err(Error::in_fields(&[name]))?;
        self.write(Some(&chosen), Frame::of(name, rows))
    }

    /// Sets what fills the missing rows of the field `name`, which need not exist yet.
    pub fn set_initializer(&mut self, name: impl Into<String>, initializer: impl Into<Initializer>) -> Result<()> {
        self.check_unambiguous()?;
        self.0.initializers.insert(name.into(), initializer.into());
        Ok(())
    }

    /// The same frame for a shorter time.
    pub fn reborrow(&mut self) -> FrameMut<'_> {
        FrameMut(self.0)
    }
}

/// The writes of message passing. `embergraph` does not export it.
#[ext(FrameWrites)]
pub impl FrameMut<'_> {
    /// Writes all of `fields` to the chosen rows or to every row, or nothing if one does not fit.
    fn write(&mut self, chosen: Option<&Selection>, fields: Frame) -> Result<()> {
        let Some(chosen) = chosen else { return self.update(fields) };
        let mut written = Vec::new();
        for (name, rows) in fields.iter() {
            self.check_rows(name, &rows, chosen.ids().len())?;
            let table = match self.columns.get(name) {
                Some(column) => column.tensor().clone(),
                None => self.initial_rows(name, &rows, self.rows)?,
            };
            check_alike(name, "the field and its new rows", &table, &rows)?;
            let table = ops::rows::overwrite(table, chosen, rows).map_err(Error::in_fields(&[name]))?;
            written.push((name.to_owned(), Column::new(table)));
        }
        self.0.columns.extend(written);
        Ok(())
    }

    /// Goes back to a clone of this frame from before some writes.
    fn restore(&mut self, earlier: Frame) {
        self.0.columns = earlier.columns;
    }
}

impl Deref for FrameMut<'_> {
    type Target = Frame;

    fn deref(&self) -> &Frame {
        self.0
    }
}
