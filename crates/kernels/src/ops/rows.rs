//! Rows of float, int and bool tensors by id.

use burn::tensor::{Bool, Int};
use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Unchecked, check_storage};

use super::check;
use crate::{Selection, diff};

/// The chosen rows of `table`.
pub fn gather(table: DynTensor, rows: &Selection) -> Result<DynTensor> {
    check::rows("gather", &table, rows.table_rows(), "ids")?;
    if table.dtype().is_float() {
        return diff::rows::gather(table, rows);
    }
    let shape = table.shape_with_rows(rows.ids().len());
    if shape.contains(&0) {
        return Ok(table.full_like(&shape, 0.0));
    }
    check_storage(&table.device(), table.dtype(), shape.iter().product())?;
    let (ids, flat) = (rows.to_tensor(&table.device()), [table.rows(), table.width()]);
    let chosen: DynTensor = match table.dtype().is_bool() {
        true => table.reshape(&flat).typed::<2, Bool>()?.select(0, ids).into(),
        false => table.reshape(&flat).typed::<2, Int>()?.select(0, ids).into(),
    };
    Ok(chosen.reshape(&shape))
}

/// `table` with the chosen rows, which must be distinct, replaced by `values`.
pub fn overwrite(table: DynTensor, rows: &Selection, values: DynTensor) -> Result<DynTensor> {
    const OP: &str = "writing rows";
    check::rows(OP, &table, rows.table_rows(), "ids")?;
    check::shape(OP, "the tensor of new rows", &values, &table.shape_with_rows(rows.ids().len()))?;
    table.check_compatible(OP, &values)?;
    rows.check_distinct("row")?;
    if values.elements() == 0 {
        return Ok(table);
    }
    if table.dtype().is_float() {
        return diff::rows::overwrite(table, rows, values);
    }
    let mut origins: Vec<usize> = (0..table.rows()).collect();
    for (position, &row) in rows.ids().iter().enumerate() {
        origins[row as usize] = table.rows() + position;
    }
    let both = DynTensor::cat(vec![table, values]);
    let origins = Selection::new("row", origins, both.rows())?;
    gather(both, &origins)
}

/// A table of `fill`, but for the chosen rows, which must be distinct: those have `values`.
pub fn place(values: DynTensor, rows: &Selection, fill: f64) -> Result<DynTensor> {
    let shape = values.shape_with_rows(rows.table_rows());
    values.check_constant(&shape, fill)?;
    match values.elements() {
        // Reshaping keeps the result in the autodiff graph.
        0 if values.dtype().is_float() => Ok(values.reshape(&shape).map(|zeros| zeros + fill)),
        _ => overwrite(values.full_like(&shape, fill), rows, values),
    }
}

/// A float tensor and its first `count` rows, for a caller that goes on with both.
pub fn with_first(whole: DynTensor, count: usize) -> Result<[DynTensor; 2]> {
    let first = Selection::new("row", 0..count, check::float("with_first", whole.clone())?.rows())?;
    if !whole.is_tracked() {
        // A view would keep all rows alive until the backward pass.
        return Ok([whole.clone(), gather(whole, &first)?]);
    }
    let mut both = diff::rows::with_first(whole, count)?;
    Ok([both.remove(0), both.remove(0)])
}

/// Consecutive parts of `whole` with the given numbers of rows. Their gradients are joined once.
pub fn split(whole: DynTensor, lengths: &[usize]) -> Result<Vec<DynTensor>> {
    check::rows("split", &whole, lengths.iter().sum(), "rows of the parts")?;
    if whole.dtype().is_float() {
        return diff::rows::split(whole, lengths);
    }
    let mut end = 0;
    let part = |&length: &usize| {
        end += length;
        whole.clone().slice_rows(end - length..end)
    };
    Ok(lengths.iter().map(part).collect())
}
