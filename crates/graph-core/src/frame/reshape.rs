//! Changing the rows of all of a frame's fields at once.

use embergraph_kernels::{DynTensor, Error, Result, Selection, ops};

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

    /// Joins the rows of frames with the same fields. A frame without rows needs no fields.
    /// `between` says in errors where the frames come from.
    #[doc(hidden)]
    pub fn concat(frames: &[&Self], between: &str) -> Result<Self> {
        let filled: Vec<&Self> = frames.iter().copied().filter(|frame| frame.rows > 0).collect();
        let Some(first) = filled.first() else {
            return Ok(frames
                .iter()
                .max_by_key(|frame| frame.columns.len())
                .map_or_else(Self::new, |&frame| frame.clone()));
        };
        if let Some(other) = filled.iter().find(|other| !other.names().eq(first.names())) {
            let [first, other] = [first, other].map(|frame| format!("{:?}", frame.columns.keys()));
            return Err(Error::mismatch(format!("the fields of {between}"), first, other));
        }
        first.names().try_fold(first.emptied(filled.iter().map(|frame| frame.rows).sum()), |joined, name| {
            let parts: Vec<DynTensor> = filled.iter().map(|frame| frame.field(name)).collect::<Result<_>>()?;
            parts.iter().try_for_each(|part| Self::check_alike(name, between, &parts[0], part))?;
            let shape = parts[0].shape_with_rows(joined.rows);
            parts[0].check_constant(&shape, 0.0).map_err(Error::in_fields(&[name]))?;
            Ok(joined.with(name, DynTensor::cat(parts)))
        })
    }
}
