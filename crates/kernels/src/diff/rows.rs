//! Reading, replacing and splitting the rows of a float tensor.

use std::{
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Tape, Unchecked, when};

use super::steps::sum_over;
use crate::{
    Selection,
    backend::run,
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

/// Runs of rows of `whole`, whose gradients `join` makes into one.
///
/// The gradient of each of Burn's slices is as large as the whole, which is quadratic over many
/// parts. Here a part leaves its gradient in a slot, and their common parent joins the slots once.
fn parts(whole: DynTensor, runs: Vec<Range<usize>>, join: fn(Vec<DynTensor>) -> DynTensor) -> Result<Vec<DynTensor>> {
    let slots: Arc<Mutex<Vec<Option<DynTensor>>>> = Arc::new(Mutex::new(vec![None; runs.len()]));
    let (tape, [whole]) = Tape::open([whole])?;
    let shapes: Vec<Vec<usize>> = runs.iter().map(|run| whole.shape_with_rows(run.len())).collect();
    let token = whole.full_like(&[1], 0.0);
    let filled = slots.clone();
    let parent = tape.close(token.clone(), move |token, _| {
        let mut slots = filled.lock().unwrap_or_else(PoisonError::into_inner);
        let parts = slots
            .iter_mut()
            .zip(&shapes)
            .map(|(slot, shape)| slot.take().unwrap_or_else(|| token.full_like(shape, 0.0)));
        Ok([Some(join(parts.collect()))])
    })?;

    let part = |(index, run): (usize, Range<usize>)| {
        let (slots, token) = (slots.clone(), token.clone());
        let (tape, _) = Tape::open([parent.clone()])?;
        let rows = if run.len() == whole.rows() { whole.clone() } else { whole.clone().slice_rows(run) };
        tape.close(rows, move |grad, _| {
            slots.lock().unwrap_or_else(PoisonError::into_inner)[index] = Some(grad);
            Ok([Some(token.clone())])
        })
    };
    runs.into_iter().enumerate().map(part).collect()
}

/// Cuts `whole` into consecutive parts of the given lengths.
pub(crate) fn split(whole: DynTensor, lengths: &[usize]) -> Result<Vec<DynTensor>> {
    let runs = lengths.iter().scan(0, |end, &length| Some(std::mem::replace(end, *end + length)..*end));
    parts(whole, runs.collect(), DynTensor::cat)
}

/// `whole` and its first `count` rows, whose gradient is added into that of the whole where it lies.
pub(crate) fn with_first(whole: DynTensor, count: usize) -> Result<Vec<DynTensor>> {
    let runs = vec![0..whole.rows(), 0..count];
    parts(whole, runs, |mut both| {
        let (first, all) = (both.remove(1), both.remove(0));
        let length = first.elements();
        if length == 0 {
            return all;
        }
        all.map(|all| {
            let sum = first.flat() + all.clone().narrow(0, 0, length);
            all.slice_assign(0..length, sum)
        })
    })
}
