//! A compressed tensor as text.

use std::fmt;

use burn::tensor::DType;
use embergraph_tensor::Unchecked;

use crate::CompressedTensor;

/// The most items of a list that are shown.
const SHOWN: usize = 16;

fn list(f: &mut fmt::Formatter<'_>, name: &str, first: impl Iterator<Item: ToString>, length: usize) -> fmt::Result {
    let items = Vec::from_iter(first.take(SHOWN).map(|item| item.to_string()));
    let more = if length > SHOWN { format!(", and {} more", length - SHOWN) } else { String::new() };
    write!(f, "\n  {name}: [{}{more}]", items.join(", "))
}

impl fmt::Debug for CompressedTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CompressedTensor({:?} of {:?} with the values {:?})", self.layout(), self.shape(), self.values)
    }
}

/// The layout and shapes, and the start of each of the three parts.
impl fmt::Display for CompressedTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")?;
        list(f, "compressed", self.offsets(), self.form().batches() * (self.form().lines()[0] + 1))?;
        list(f, "plain", self.plain(), self.grid.entries())?;
        let length = self.values.elements();
        let first = self.values.clone().reshape(&[length]).slice_rows(0..length.min(SHOWN)).into_data();
        match self.dtype() {
            DType::Bool(_) => list(f, "values", first.iter::<bool>(), length),
            DType::U64 => list(f, "values", first.iter::<u64>(), length),
            DType::F64 => list(f, "values", first.iter::<f64>(), length),
            dtype if dtype.is_float() => list(f, "values", first.iter::<f32>(), length),
            _ => list(f, "values", first.iter::<i64>(), length),
        }
    }
}
