//! The split of questions, as it is given or by time.

use embergraph_error::Result;

use super::DatabaseDataset;
use crate::{
    Split,
    columns::{
        column::Column,
        split_names::{NO_PART, part_of},
    },
    graph::time_split::last_tenths,
};

/// The given parts. One that is missing is the latest tenth of the training questions.
pub(super) fn split_of(data: &DatabaseDataset, given: Option<Column>, time: Column) -> Result<Split> {
    let (cells, mut parts) = (given.map(|column| column.cells.names()), [(); 3].map(|()| Vec::new()));
    for row in 0..data.rows.len() {
        let part = cells.as_ref().map_or(Some(0), |cells| part_of(cells.at(row)));
        let part = part.ok_or_else(|| given.unwrap_or(time).error(row, NO_PART))?;
        parts.get_mut(part as usize).filter(|_| data.targets.is_known(row)).into_iter().for_each(|it| it.push(row));
    }
    let times = |rows: &[usize]| Vec::from_iter(rows.iter().map(|&row| data.times[row]));
    let too_few = || {
        let advice = "too few different times with labels to split by time; add a column of train, val and test";
        time.header.error(format!("column {:?} has {advice}", time.name()))
    };
    let starts = match [1, 2].map(|part| parts[part].is_empty()) {
        [true, true] => last_tenths::<2>(times(&parts[0])).ok_or_else(too_few)?.map(Some),
        [false, false] => [None; 2],
        missing => {
            let [start] = last_tenths(times(&parts[0])).ok_or_else(too_few)?;
            missing.map(|is_it| is_it.then_some(start))
        }
    };
    for (part, start) in [2, 1].into_iter().filter_map(|part| Some((part, starts[part - 1]?))) {
        parts[part] = parts[0].extract_if(.., |row| data.times[*row] >= start).collect();
    }
    // These labels tell of the time that is held out.
    if let Some((horizon, start)) = data.asked.horizon.zip(starts.into_iter().flatten().next()) {
        parts[0].retain(|&row| data.times[row] + horizon <= start);
        if parts[0].is_empty() {
            return Err(time.header.error("has no question whose --horizon ends before the held-out ones begin"));
        }
    }
    let [train, val, test] = parts;
    Ok(Split::new(train, val, test))
}
