//! A split of edges by their times.

use embergraph_error::Result;
use hashbrown::HashMap;

use super::edge_list::EdgeList;
use crate::{columns::column::Column, rows::dates};

fn times_of(column: Column) -> Result<Vec<f64>> {
    let cells = column.cells;
    let times = match cells.are_numbers() {
        true => column.placed(cells.numbers(None), "")?,
        false => column.placed(cells.times(cells.as_text().and_then(dates::order_of)), "")?,
    };
    match times.iter().position(|time| time.is_nan()) {
        Some(row) => Err(column.error(row, "is no time, but every edge needs one")),
        None => Ok(times),
    }
}

/// The start of the run of equal times that is nearest to `wanted`, among those after the first and within `sorted`.
fn cut_near(sorted: &[f64], wanted: usize) -> Option<usize> {
    let time = *sorted.get(wanted.min(sorted.len().checked_sub(1)?))?;
    let ends = [sorted.partition_point(|&it| it < time), sorted.partition_point(|&it| it <= time)];
    ends.into_iter().filter(|cut| (1..sorted.len()).contains(cut)).min_by_key(|cut| cut.abs_diff(wanted))
}

/// The first time of each of the last `N` parts, which have a tenth of the `times` each.
pub(crate) fn last_tenths<const N: usize>(mut times: Vec<f64>) -> Option<[f64; N]> {
    times.sort_unstable_by(f64::total_cmp);
    let (tenth, mut end, mut starts) = (((times.len() + 5) / 10).max(1), times.len(), [0.0; N]);
    for start in starts.iter_mut().rev() {
        end = cut_near(&times[..end], end.saturating_sub(tenth))?;
        *start = times[end];
    }
    Some(starts)
}

/// A link that an earlier part has is no question any more.
fn drop_repeats(parts: &mut [i32], list: &EdgeList) {
    let link = |row: usize| {
        let [src, dst] = [&list.ends[0], &list.ends[1]].map(|nodes| nodes[row]);
        [src.min(dst), list.relations.as_ref().map_or(0, |(_, kinds)| kinds[row]), src.max(dst)]
    };
    let mut first_parts: HashMap<_, _> =
        (0..parts.len()).filter(|&row| parts[row] > 0).map(|row| (link(row), 2)).collect();
    for (row, &part) in parts.iter().enumerate() {
        first_parts.get_mut(&link(row)).into_iter().for_each(|first| *first = part.min(*first));
    }
    for (row, part) in parts.iter_mut().enumerate().filter(|(_, part)| **part > 0) {
        *part = if first_parts[&link(row)] < *part { -1 } else { *part };
    }
}

/// Each row's part, and a note. Rows of one time are in one part.
pub(super) fn by_time(column: Column, list: &EdgeList) -> Result<(Vec<i32>, String)> {
    let times = times_of(column)?;
    let counts = |row: &usize| list.labels.as_ref().is_none_or(|labels| labels.targets.is_known(*row));
    let known = Vec::from_iter((0..times.len()).filter(counts).map(|row| times[row]));
    let too_few =
        || column.header.error(format!("column {:?} has too few different times for three parts", column.name()));
    let (counted, starts) = (known.len(), last_tenths::<2>(known).ok_or_else(too_few)?);
    let part = |row: usize| if counts(&row) { starts.partition_point(|&start| start <= times[row]) as i32 } else { -1 };
    let mut parts = Vec::from_iter((0..times.len()).map(part));
    if list.labels.is_none() {
        drop_repeats(&mut parts, list);
    }
    let [train, val, test] = [0, 1, 2].map(|wanted| parts.iter().filter(|&&part| part == wanted).count());
    let repeats = match counted - train - val - test {
        0 => String::new(),
        count => format!(", without {count} that repeat an earlier link"),
    };
    Ok((parts, format!("the time, which splits: {train} train, {val} val, {test} test{repeats}")))
}
