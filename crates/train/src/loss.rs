//! The losses for classes, labels and values.

use burn::tensor::{Tensor, TensorData, activation::softplus};
use embergraph_data::{TargetKind, Targets};
use embergraph_error::Result;
use embergraph_kernels::{Labels, Selection, ops};

use crate::{
    Metric, Metrics,
    tensors::{check_outputs, row_sums},
};

/// The mean of all elements, summed in a fixed order.
fn mean(x: Tensor<2>) -> Result<Tensor<1>> {
    let [rows, width] = x.dims();
    Ok(row_sums(row_sums(x)?.reshape([1, rows]))?.reshape([1]) / (rows * width) as f64)
}

fn beside(outputs: &Tensor<2>, values: Vec<f32>) -> Tensor<2> {
    Tensor::from_data(TensorData::new(values, outputs.dims()), (&outputs.device(), outputs.dtype()))
}

/// The mean logistic loss. `truth` has a 0 or a 1 for each logit.
pub(crate) fn logistic(logits: Tensor<2>, truth: Vec<f32>) -> Result<Tensor<1>> {
    mean(softplus(logits.clone(), 1.0) - beside(&logits, truth) * logits)
}

/// The mean and the deviation of each column of known values. A constant column has the deviation 1.
pub fn moments(targets: &Targets) -> [Vec<f32>; 2] {
    let rows = || (0..targets.num_rows()).filter_map(|row| targets.row(row));
    let average = |term: &dyn Fn(&[f32]) -> f64| rows().map(term).sum::<f64>() / rows().count() as f64;
    let of_column = |column: usize| {
        let mean = average(&|row| f64::from(row[column]));
        let deviation = average(&|row| (f64::from(row[column]) - mean).powi(2)).sqrt() as f32;
        (mean as f32, if deviation.is_normal() { deviation } else { 1.0 })
    };
    let (means, deviations) = (0..targets.width()).map(of_column).unzip();
    [means, deviations]
}

/// The share of the rarer of two classes.
fn rarer_share(targets: &Targets) -> f64 {
    let rows = targets.num_rows();
    let ones = (0..rows).filter(|&row| targets.class(row) == Some(1)).count();
    ones.min(rows - ones) as f64 / rows as f64
}

/// The loss and the default metric for one dataset.
#[derive(Debug)]
pub struct Objective {
    /// For values, what each column's errors are divided by.
    deviations: Vec<f32>,
    /// What chooses the epoch unless the user does.
    pub default_metric: Metric,
}

impl Objective {
    /// Suits the kind and the balance of the targets.
    pub fn new(training: &Targets, validation: &Targets) -> Self {
        let has_both = |label: usize| {
            let rows = validation.num_rows();
            (1..rows)
                .contains(&(0..rows).filter(|&row| validation.row(row).is_some_and(|row| row[label] == 1.0)).count())
        };
        let default_metric = match training.kind() {
            TargetKind::Values => Metric::Mae,
            TargetKind::Labels if (0..training.width()).any(has_both) => Metric::RocAuc,
            // Where one of two classes is rare, never predicting it has a high accuracy.
            TargetKind::Class
                if training.width() == 2 && rarer_share(training) < 0.25 && rarer_share(validation) > 0.0 =>
            {
                Metric::RocAuc
            }
            _ => Metric::Accuracy,
        };
        let [_, deviations] =
            if training.kind() == TargetKind::Values { moments(training) } else { Default::default() };
        Self { deviations, default_metric }
    }

    /// The mean loss of the rows of `outputs` that `truth` is about.
    pub fn loss(&self, outputs: Tensor<2>, truth: &Truth) -> Result<Tensor<1>> {
        let Truth { targets, labels, .. } = truth;
        if let Some(labels) = labels {
            truth.check(&outputs)?;
            return ops::cross_entropy(outputs, labels);
        }
        let outputs = truth.own_rows(outputs)?;
        let wanted = (0..targets.num_rows()).filter_map(|row| targets.row(row)).flatten().copied().collect();
        if targets.kind() == TargetKind::Labels {
            return logistic(outputs, wanted);
        }
        let deviations = beside(&outputs, self.deviations.repeat(targets.num_rows()));
        mean(((beside(&outputs, wanted) - outputs) / deviations).square())
    }

    /// The mean loss and the metrics.
    pub fn evaluate(&self, outputs: Tensor<2>, truth: &Truth) -> Result<(f64, Metrics)> {
        let loss = self.loss(outputs.clone(), truth)?.into_scalar::<f64>();
        Ok((loss, Metrics::of_outputs(truth.own_rows(outputs)?, &truth.targets)?))
    }
}

/// The targets of some rows of a model's output.
#[derive(Debug)]
pub struct Truth {
    /// Of those rows alone.
    pub targets: Targets,
    rows: Selection,
    labels: Option<Labels>,
}

impl Truth {
    /// For an output with a row for each row of `all`.
    pub fn of_rows(all: &Targets, rows: &[usize]) -> Result<Self> {
        let (targets, labels) = (all.select(rows)?, (all.kind() == TargetKind::Class).then(|| all.to_labels(rows)));
        Ok(Self { targets, rows: Selection::new("row", rows, all.num_rows())?, labels: labels.transpose()? })
    }

    /// For an output that has those rows alone.
    pub fn of_batch(all: &Targets, rows: &[usize]) -> Result<Self> {
        Self::of_all(&all.select(rows)?)
    }

    /// For an output with a row for each target.
    pub fn of_all(targets: &Targets) -> Result<Self> {
        Self::of_rows(targets, &Vec::from_iter(0..targets.num_rows()))
    }

    fn check(&self, outputs: &Tensor<2>) -> Result<()> {
        check_outputs(outputs, [self.rows.table_rows(), self.targets.width()])
    }

    fn own_rows(&self, outputs: Tensor<2>) -> Result<Tensor<2>> {
        self.check(&outputs)?;
        ops::rows::gather(outputs.into(), &self.rows)?.typed()
    }
}
