use std::{cell::RefCell, collections::BTreeMap};

use embergraph_error::{Error, Result};
use embergraph_graph_core::{Frame, FrameRows};
use embergraph_kernels::{Selection, ops};
use embergraph_tensor::{DynTensor, Unchecked};

/// Some rows of a frame, in one or more parts. A field is gathered once, when it is first read.
///
/// A view without rows shows closures one row of zeros. They can then still say which fields they
/// make, and Burn never meets an empty tensor.
pub(crate) struct View<'a> {
    frame: &'a Frame,
    /// Selections to apply one after the other.
    steps: Vec<&'a Selection>,
    lengths: Vec<usize>,
    gathered: RefCell<BTreeMap<String, Vec<DynTensor>>>,
}

impl<'a> View<'a> {
    pub fn new(frame: &'a Frame, steps: impl IntoIterator<Item = Option<&'a Selection>>) -> Self {
        let steps: Vec<&Selection> = steps.into_iter().flatten().collect();
        let rows = steps.last().map_or(frame.num_rows(), |last| last.ids().len());
        Self { frame, steps, lengths: vec![rows], gathered: RefCell::default() }
    }

    pub fn in_parts(self, lengths: impl Iterator<Item = usize>) -> Self {
        Self { lengths: lengths.collect(), ..self }
    }

    /// Shows `rows` for a field, in a view of one part.
    pub fn substitute(&self, name: &str, rows: DynTensor) {
        self.gathered.borrow_mut().insert(name.into(), vec![rows]);
    }

    /// The fields that have been read.
    pub fn read(&self) -> Vec<String> {
        self.gathered.borrow().keys().cloned().collect()
    }

    pub fn frame(&self) -> &'a Frame {
        self.frame
    }

    /// The number of rows that a closure sees in `part`.
    pub fn shown_rows(&self, part: usize) -> usize {
        self.lengths[part].max(1)
    }

    /// All rows of a field, also if there are none.
    pub fn whole(&self, name: &str) -> Result<DynTensor> {
        let gather = |field, step: &&Selection| ops::rows::gather(field, step);
        self.steps.iter().try_fold(self.frame.field(name)?, gather).map_err(Error::in_fields(&[name]))
    }

    pub fn shown(&self, name: &str, part: usize) -> Result<DynTensor> {
        if self.lengths[part] == 0 {
            let field = self.frame.field(name)?;
            return Ok(field.full_like(&field.shape_with_rows(1), 0.0));
        }
        let mut gathered = self.gathered.borrow_mut();
        if !gathered.contains_key(name) {
            let whole = self.whole(name)?;
            let parts = if self.lengths.len() == 1 { vec![whole] } else { ops::rows::split(whole, &self.lengths)? };
            gathered.insert(name.into(), parts);
        }
        Ok(gathered[name][part].clone())
    }

    pub fn shown_ids(&self, part: usize) -> Vec<usize> {
        if self.lengths[part] == 0 {
            return vec![0];
        }
        let start: usize = self.lengths[..part].iter().sum();
        let id = |position| self.steps.iter().rev().fold(position, |position, step| step.ids()[position] as usize);
        (start..start + self.lengths[part]).map(id).collect()
    }

    /// Checks what a closure made of `part`, and drops the stand-in row. `label` names it in errors.
    pub fn accept(&self, part: usize, label: &str, made: Frame) -> Result<Frame> {
        let made = made.checked(label, self.shown_rows(part))?;
        match self.lengths[part] {
            0 => Frame::from_iter(made.iter().map(|(name, field)| (name, field.slice_rows(0..0)))).checked(label, 0),
            _ => Ok(made),
        }
    }
}
