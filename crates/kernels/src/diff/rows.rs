//! Reading, replacing and splitting the rows of a float tensor.

use std::sync::{Arc, Mutex, PoisonError};

use super::{
    spmm::sum_over,
    tape::{Tape, when},
};
use crate::{
    DynTensor, Selection,
    backend::run,
    error::Result,
    kernel::{Kernel, Lookup},
};

fn gathered(table: DynTensor, rows: &Selection) -> Result<DynTensor> {
    let shape = table.shape_with_rows(rows.ids().len());
    run(Kernel::Gather(rows.shared_ids()), vec![table], &shape)
}

pub(crate) fn gather(table: DynTensor, rows: &Selection) -> Result<DynTensor> {
    let (tape, [table]) = Tape::open([table])?;
    let (out, rows) = (gathered(table, rows)?, rows.clone());
    tape.close(out, move |grad, _| Ok([Some(sum_over(&rows.by_row(), (Lookup::Edge, grad), None)?)]))
}

/// `rows` are distinct, and there is at least one.
pub(crate) fn overwrite(table: DynTensor, rows: &Selection, values: DynTensor) -> Result<DynTensor> {
    let (tape, [table, values]) = Tape::open([table, values])?;
    let (shape, rows) = (table.shape(), rows.clone());
    let out = run(Kernel::Overwrite(rows.shared_ids()), vec![table, values], &shape)?;
    tape.close(out, move |grad, [of_table, of_values]| {
        let values_grad = when(of_values, || gathered(grad.clone(), &rows))?;
        let table_grad = when(of_table, || {
            let zeros = grad.full_like(&grad.shape_with_rows(rows.ids().len()), 0.0);
            run(Kernel::Overwrite(rows.shared_ids()), vec![grad, zeros], &shape)
        })?;
        Ok([table_grad, values_grad])
    })
}

/// Cuts `whole` into consecutive parts of the given lengths.
///
/// The gradient of each of Burn's slices is as large as the whole, which is quadratic over many
/// parts. Here a part leaves its gradient in a slot, and their common parent joins the slots once.
pub(crate) fn split(whole: DynTensor, lengths: &[usize]) -> Result<Vec<DynTensor>> {
    let slots: Arc<Mutex<Vec<Option<DynTensor>>>> = Arc::new(Mutex::new(vec![None; lengths.len()]));
    let (tape, [whole]) = Tape::open([whole])?;
    let shapes: Vec<Vec<usize>> = lengths.iter().map(|&length| whole.shape_with_rows(length)).collect();
    let token = whole.full_like(&[1], 0.0);
    let filled = slots.clone();
    let parent = tape.close(token.clone(), move |token, _| {
        let mut slots = filled.lock().unwrap_or_else(PoisonError::into_inner);
        let parts = slots
            .iter_mut()
            .zip(&shapes)
            .map(|(slot, shape)| slot.take().unwrap_or_else(|| token.full_like(shape, 0.0)));
        Ok([Some(DynTensor::cat(parts.collect()))])
    })?;

    let mut end = 0;
    let part = |(index, &length): (usize, &usize)| {
        end += length;
        let (slots, token) = (slots.clone(), token.clone());
        let (tape, _) = Tape::open([parent.clone()])?;
        tape.close(whole.clone().slice_rows(end - length..end), move |grad, _| {
            slots.lock().unwrap_or_else(PoisonError::into_inner)[index] = Some(grad);
            Ok([Some(token.clone())])
        })
    };
    lengths.iter().enumerate().map(part).collect()
}
