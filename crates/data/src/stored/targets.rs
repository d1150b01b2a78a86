//! Targets, splits and a benchmark's negatives in a file.

use std::path::Path;

use burn::tensor::TensorData;
use embergraph_error::Result;
use embergraph_kernels::checked_ids;
use embergraph_store::{Reader, Writer};

use crate::{GivenNegatives, Split, TargetKind, Targets, columns::numeric::targets_of};

const PARTS: [&str; 3] = ["train", "val", "test"];
const NEGATIVES: [&str; 3] = ["pairs", "sources", "destinations"];

/// As the tensor `targets`.
pub fn add_targets(writer: &mut Writer, targets: &Targets) -> TargetKind {
    let (rows, width) = (targets.num_rows(), targets.width());
    match targets.dense_values() {
        None => writer.values("targets", (0..rows).map(|row| targets.class(row).map_or(-1, |class| class as i64))),
        Some(values) => writer.data("targets", TensorData::new(values.to_vec(), [rows, width])),
    }
    targets.kind()
}

pub(super) fn add_splits(writer: &mut Writer, splits: &[Split]) -> usize {
    for (index, Split { train, val, test }) in splits.iter().enumerate() {
        for (part, ids) in PARTS.into_iter().zip([train, val, test]) {
            writer.values(format!("splits.{index}.{part}"), ids.iter().map(|&id| id as u64));
        }
    }
    splits.len()
}

/// What [`add_targets`] wrote.
pub fn read_targets(reader: &Reader, kind: TargetKind) -> Result<Targets> {
    if kind == TargetKind::Class {
        let classes = Vec::from_iter(reader.slice::<i64>("targets")?.iter().map(|&class| class as f64));
        return targets_of(Path::new("targets"), 1, &classes, false).map_err(|cause| reader.error(cause));
    }
    let width = reader.shape("targets")?.get(1).copied().unwrap_or(0);
    Targets::dense(kind, width, reader.slice("targets")?.into()).map_err(|cause| reader.error(cause))
}

pub(super) fn read_splits(reader: &Reader, splits: usize, count: usize) -> Result<Vec<Split>> {
    let part = |index: usize, part: &str| -> Result<Vec<usize>> {
        let ids = checked_ids("row", reader.slice::<u64>(&format!("splits.{index}.{part}"))?, count);
        Ok(ids.map_err(|cause| reader.error(cause))?.into_iter().map(|id| id as usize).collect())
    };
    (0..splits)
        .map(|index| Ok(Split::new(part(index, PARTS[0])?, part(index, PARTS[1])?, part(index, PARTS[2])?)))
        .collect()
}

pub(super) fn add_negatives<'n>(writer: &mut Writer<'n>, negatives: &'n [GivenNegatives; 2]) {
    for (part, GivenNegatives { pairs, rivals }) in PARTS[1..].iter().zip(negatives) {
        for (name, nodes) in NEGATIVES.into_iter().zip([pairs.as_flattened(), &rivals[0], &rivals[1]]) {
            writer.slice(format!("negatives.{part}.{name}"), nodes);
        }
    }
}

/// Those of `split`, among that many `nodes`.
pub(super) fn read_negatives(reader: &Reader, split: &Split, nodes: usize) -> Result<[GivenNegatives; 2]> {
    let of_part = |part: &str, links: usize| {
        let [pairs, sources, destinations] = NEGATIVES.map(|name| {
            checked_ids("node", reader.slice::<u32>(&format!("negatives.{part}.{name}"))?, nodes)
                .map_err(|cause| reader.error(cause))
        });
        let rivals = [sources?, destinations?];
        if !rivals.iter().all(|nodes| nodes.len().is_multiple_of(links)) {
            return Err(reader.error("its negatives do not fit its split"));
        }
        Ok(GivenNegatives { pairs: pairs?.as_chunks().0.into(), rivals })
    };
    Ok([of_part(PARTS[1], split.val.len())?, of_part(PARTS[2], split.test.len())?])
}
