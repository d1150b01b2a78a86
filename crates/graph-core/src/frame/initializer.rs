use std::{fmt, sync::Arc};

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_tensor::{DynTensor, Unchecked};

use super::column::Growth;
use crate::check_alike;

/// Makes a field's rows where nothing else gives them: for new nodes and edges, for nodes that a
/// user reducer has no messages for, and for the rows of a new field that a call does not reach.
///
/// A number converts into a constant initializer. The default is 0.
#[derive(Clone)]
pub struct Initializer(Source);

type MakeRows = dyn Fn(&[usize], &Device) -> DynTensor + Send + Sync;

#[derive(Clone)]
enum Source {
    Constant(f64),
    Function(Arc<MakeRows>),
}

impl Initializer {
    /// Calls `make` with the shape of the missing rows and the field's device. The result needs
    /// that shape and the field's dtype.
    pub fn from_fn<T: Into<DynTensor>>(make: impl Fn(&[usize], &Device) -> T + Send + Sync + 'static) -> Self {
        Self(Source::Function(Arc::new(move |shape, device| make(shape, device).into())))
    }

    pub(super) fn growth(&self, name: &str, like: &DynTensor, rows: usize) -> Result<Growth> {
        let shape = like.shape_with_rows(rows);
        match &self.0 {
            Source::Function(make) if !shape.contains(&0) => {
                let made = make(&shape, &like.device());
                check_alike(name, "the field and its initializer", like, &made)?;
                if made.rows() != rows {
                    return Err(Error::field_rows(name, "its initializer", rows, made.shape()));
                }
                Ok(Growth::Rows(made.into()))
            }
            Source::Function(_) => Ok(Growth::Constant { rows, value: 0.0 }),
            &Source::Constant(value) => {
                like.check_constant(&shape, value).map_err(Error::in_fields(&[name]))?;
                Ok(Growth::Constant { rows, value })
            }
        }
    }

    pub(super) fn rows(&self, name: &str, like: &DynTensor, rows: usize) -> Result<DynTensor> {
        Ok(match self.growth(name, like, rows)? {
            Growth::Constant { value, .. } => like.full_like(&like.shape_with_rows(rows), value),
            Growth::Rows(made) => *made,
        })
    }
}

impl Default for Initializer {
    fn default() -> Self {
        0.0.into()
    }
}

impl From<f64> for Initializer {
    fn from(value: f64) -> Self {
        Self(Source::Constant(value))
    }
}

impl fmt::Debug for Initializer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Source::Constant(value) => write!(f, "Initializer({value})"),
            Source::Function(_) => f.write_str("Initializer(function)"),
        }
    }
}
