//! The targets, the metric and the split of a dataset of the Open Graph Benchmark.

use std::path::PathBuf;

use embergraph_error::Result;

use super::ogb_files::{Numbers, file_of, ids, labels};
use crate::{Metric, Split, TargetKind, Targets, bytes::folder::Folder, columns::numeric::targets_of};

pub(super) fn targets(path: PathBuf, rows: usize) -> Result<Targets> {
    if !path.exists() {
        return Ok(Targets::unknown(rows));
    }
    let Numbers { path, width, values } = labels(path, rows)?;
    // Each of several columns is a task of its own, however rare its positives are.
    if width > 1 && values.iter().all(|&value| value.is_nan() || value == 0.0 || value == 1.0) {
        return Targets::dense(TargetKind::Labels, width, values.into_iter().map(|value| value as f32).collect());
    }
    targets_of(&path, width, &values, false)
}

pub(super) fn metric_of(targets: &Targets) -> Option<Metric> {
    match (targets.kind(), targets.width()) {
        (_, 0) => None,
        (TargetKind::Values, _) => Some(Metric::Rmse),
        // MUV and PCBA, whose positives are very rare.
        (TargetKind::Labels, 17 | 128) => Some(Metric::AveragePrecision),
        (TargetKind::Labels, _) | (_, 2) => Some(Metric::RocAuc),
        _ => Some(Metric::Accuracy),
    }
}

/// Without the rows that have no target. Those are counted from `first`.
pub(super) fn split_in(lists: &Folder, targets: &Targets, first: usize) -> Result<Split> {
    let [train, val, test] = ["train", "valid", "test"].map(|stem| -> Result<Vec<usize>> {
        let rows = ids(file_of(lists, stem)?, targets.num_rows(), 1)?.values.into_iter().map(|row| row as usize);
        Ok(rows.filter(|&row| targets.is_known(row)).map(|row| first + row).collect())
    });
    Ok(Split::new(train?, val?, test?))
}
