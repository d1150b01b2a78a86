//! Changing the rows of all of a frame's fields at once.

use embergraph_error::{Error, Result};
use embergraph_kernels::{Selection, ops};
use embergraph_tensor::DynTensor;

use super::{Column, Frame};

impl Frame {
    /// A frame of `rows` rows with these initializers and no fields.
    pub(crate) fn emptied(&self, rows: usize) -> Self {
        Self { owner: self.owner.clone(), rows, columns: Default::default(), initializers: self.initializers.clone() }
    }

    pub(super) fn map(&self, rows: usize, change: impl Fn(DynTensor) -> Result<DynTensor>) -> Result<Self> {
        self.iter().try_fold(self.emptied(rows), |frame, (name, field)| {
            Ok(frame.with(name, change(field).map_err(Error::in_fields(&[name]))?))
        })
    }

    pub(crate) fn select(&self, chosen: &Selection) -> Result<Self> {
        self.map(chosen.ids().len(), |field| ops::rows::gather(field, chosen))
    }

    /// Keeps only the named fields, which must exist.
    pub(crate) fn project(&self, names: &[&str]) -> Result<Self> {
        names.iter().try_fold(self.emptied(self.rows), |frame, &name| Ok(frame.with(name, self.field(name)?)))
    }

    /// Adds rows from the initializers, in time that does not depend on the rows already here.
    pub(crate) fn grow(&mut self, rows: usize) -> Result<()> {
        let growth = |(name, column): (&String, &Column)| self.initializer(name).growth(name, column.like(), rows);
        let growths: Vec<_> = self.columns.iter().map(growth).collect::<Result<_>>()?;
        self.columns.values_mut().zip(growths).for_each(|(column, growth)| column.grow(growth));
        self.rows += rows;
        Ok(())
    }

    /// Consecutive parts with the given numbers of rows.
    pub(crate) fn split(&self, lengths: &[usize]) -> Result<Vec<Self>> {
        let mut parts: Vec<Self> = lengths.iter().map(|&rows| self.emptied(rows)).collect();
        for (name, field) in self.iter() {
            for (part, rows) in parts.iter_mut().zip(ops::rows::split(field, lengths)?) {
                part.columns.insert(name.into(), Column::new(rows));
            }
        }
        Ok(parts)
    }
}
