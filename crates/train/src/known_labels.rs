//! The targets of some nodes as an input for the others, after Shi et al., "Masked Label Prediction", 2021.

use burn::tensor::{Device, Tensor, TensorData};
use embergraph_data::{Squash, TargetKind, Targets};
use embergraph_error::Result;
use embergraph_tensor::DynTensor;

use crate::moments;

/// Nodes with a row of inputs for each.
#[derive(Debug, Clone, Default)]
pub struct KnownLabels {
    /// Without repeats.
    pub nodes: Vec<usize>,
    /// Row after row.
    pub values: Vec<f32>,
    /// The length of a row.
    pub width: usize,
}

impl KnownLabels {
    /// That of the rows for targets of this kind and width.
    pub fn width_for(kind: TargetKind, width: usize) -> usize {
        if kind == TargetKind::Values { width.saturating_mul(2) } else { width }
    }

    /// `targets` has a known row for each of `nodes`.
    pub fn new(nodes: Vec<usize>, targets: &Targets, squashes: &[Option<Squash>]) -> Self {
        let (kind, columns) = (targets.kind(), targets.width());
        let width = Self::width_for(kind, columns);
        let [means, deviations] =
            if kind == TargetKind::Values { moments(targets, squashes) } else { Default::default() };
        let mut values = vec![0.0; nodes.len() * width];
        for (row, own) in values.chunks_mut(width.max(1)).enumerate() {
            targets.class(row).into_iter().for_each(|class| own[class] = 1.0);
            for (column, &value) in targets.row(row).into_iter().flatten().enumerate().filter(|cell| !cell.1.is_nan()) {
                if kind == TargetKind::Labels {
                    own[column] = 2.0 * value - 1.0;
                    continue;
                }
                let value = squashes.get(column).copied().flatten().map_or(value, |it| it.apply(value.into()) as f32);
                (own[column], own[columns + column]) = ((value - means[column]) / deviations[column], 1.0);
            }
        }
        Self { nodes, values, width }
    }

    /// The row of `at`, which is a position in [`Self::nodes`].
    pub fn row(&self, at: usize) -> &[f32] {
        &self.values[at * self.width..][..self.width]
    }

    /// `[count, width]`, with zeros for all nodes but those whose position in [`Self::nodes`] `is_shown`.
    pub fn table(&self, count: usize, is_shown: impl Fn(usize) -> bool, device: &Device) -> Result<Tensor<2>> {
        let mut table = vec![0.0; count * self.width];
        for (at, &node) in self.nodes.iter().enumerate().filter(|&(at, _)| is_shown(at)) {
            table[node * self.width..][..self.width].copy_from_slice(self.row(at));
        }
        DynTensor::from_data(TensorData::new(table, [count, self.width]), device)?.typed()
    }
}
