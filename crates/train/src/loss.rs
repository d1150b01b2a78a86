//! The losses for classes, labels and values.

use burn::tensor::{
    Tensor, TensorData,
    activation::{softmax, softplus},
};
use embergraph_data::{Squash, TargetKind, Targets};
use embergraph_error::Result;
use embergraph_kernels::{Labels, Selection, ops};

use crate::{
    Baseline, Metric, Metrics,
    baseline::{known_values, usual_output},
    tensors::{check_outputs, to_host},
};

/// The mean of all elements, summed in a fixed order.
pub(crate) fn mean(x: Tensor<2>) -> Result<Tensor<1>> {
    let [rows, width] = x.dims();
    Ok(ops::column_sums(ops::row_sums(x)?)?.reshape([1]) / (rows * width) as f64)
}

fn beside(outputs: &Tensor<2>, values: Vec<f32>) -> Tensor<2> {
    Tensor::from_data(TensorData::new(values, outputs.dims()), (&outputs.device(), outputs.dtype()))
}

/// The mean logistic loss. `truth` has a 0 or a 1 for each logit.
pub(crate) fn logistic(logits: Tensor<2>, truth: Vec<f32>) -> Result<Tensor<1>> {
    mean_of_known(logits, truth, |logits, truth| softplus(logits.clone(), 1.0) - truth * logits)
}

/// The mean squared distance of each row's probabilities from the `teacher`'s at half its temperature, as in Feng et al.,
/// "Graph Random Neural Networks", 2020.
pub(crate) fn inconsistency(logits: Tensor<2>, teacher: Tensor<2>) -> Result<Tensor<1>> {
    let (classes, wanted) = (logits.dims()[1] as f64, softmax(teacher * 2.0, 1).autodiff());
    Ok(mean((softmax(logits, 1) - wanted).square())? * classes)
}

/// The mean of `loss` over the cells for which `truth` is not NaN.
fn mean_of_known(
    outputs: Tensor<2>,
    truth: Vec<f32>,
    loss: impl Fn(Tensor<2>, Tensor<2>) -> Tensor<2>,
) -> Result<Tensor<1>> {
    let known = truth.iter().filter(|value| !value.is_nan()).count();
    if known == truth.len() {
        return mean(loss(outputs.clone(), beside(&outputs, truth)));
    }
    let share = truth.len() as f32 / known.max(1) as f32;
    let (shares, filled) =
        truth.into_iter().map(|value| if value.is_nan() { (0.0, 0.0) } else { (share, value) }).unzip();
    mean(loss(outputs.clone(), beside(&outputs, filled)) * beside(&outputs, shares))
}

/// The mean and the deviation of each column of known values, after its squash. A constant column has the deviation 1.
pub fn moments(targets: &Targets, squashes: &[Option<Squash>]) -> [Vec<f32>; 2] {
    let of_column = |column: usize| {
        let (squash, values) = (squashes.get(column).copied().flatten(), known_values(targets, column));
        let values = || values.iter().map(|&value| squash.map_or(value, |squash| squash.apply(value)));
        let count = values().len().max(1) as f64;
        let mean = values().sum::<f64>() / count;
        let deviation = (values().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt() as f32;
        (mean as f32, if deviation.is_normal() { deviation } else { 1.0 })
    };
    let (means, deviations) = (0..targets.width()).map(of_column).unzip();
    [means, deviations]
}

/// `x` with `change` applied to the columns that have a squash. That gets their centers and scales.
pub fn where_squashed(
    x: Tensor<2>,
    squashes: &[Option<Squash>],
    change: impl Fn(Tensor<2>, [Tensor<2>; 2]) -> Tensor<2>,
) -> Tensor<2> {
    if squashes.iter().all(Option::is_none) {
        return x;
    }
    let row = |part: fn(Squash) -> f64, otherwise: f64| {
        let values = Vec::from_iter(squashes.iter().map(|squash| squash.map_or(otherwise, part) as f32));
        beside(&x, values.repeat(x.dims()[0]))
    };
    let (is_squashed, numbers) = (row(|_| 1.0, 0.0), [row(|it| it.center, 0.0), row(|it| it.scale, 1.0)]);
    change(x.clone() * is_squashed.clone(), numbers) * is_squashed.clone() + x * (1.0 - is_squashed)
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
    squashes: Vec<Option<Squash>>,
    /// Whether the errors of values count by their size, and not by its square. They do where any is squashed.
    pub is_absolute: bool,
    usual_output: Vec<f32>,
    /// What chooses the epoch unless the user does.
    pub default_metric: Metric,
}

impl Objective {
    /// Suits the kind and the balance of the targets. `published` is the data's own metric.
    pub fn new(
        training: &Targets,
        validation: &Targets,
        squashes: &[Option<Squash>],
        published: Option<Metric>,
    ) -> Self {
        let usual_output = usual_output(training);
        let measured = Baseline::of_output(&usual_output, validation).metrics;
        let default_metric = match training.kind() {
            TargetKind::Values => Metric::Mae,
            TargetKind::Labels if measured.get(Metric::RocAuc).is_some() => Metric::RocAuc,
            // Where one of two classes is rare, never predicting it has a high accuracy.
            TargetKind::Class
                if training.width() == 2 && rarer_share(training) < 0.25 && rarer_share(validation) > 0.0 =>
            {
                Metric::RocAuc
            }
            _ => Metric::Accuracy,
        };
        let default_metric = published.filter(|&metric| measured.get(metric).is_some()).unwrap_or(default_metric);
        let [_, deviations] =
            if training.kind() == TargetKind::Values { moments(training, squashes) } else { Default::default() };
        let is_absolute = squashes.iter().any(Option::is_some);
        Self { deviations, squashes: squashes.into(), is_absolute, usual_output, default_metric }
    }

    /// What is scored on `test` without a model.
    pub fn baseline(&self, test: &Targets) -> Baseline {
        Baseline::of_output(&self.usual_output, test)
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
        let squashed = |x| where_squashed(x, &self.squashes, |x, [center, scale]| ((x - center) / scale).asinh());
        mean_of_known(outputs, wanted, |outputs, wanted| {
            let errors = (squashed(wanted) - squashed(outputs)) / deviations.clone();
            if self.is_absolute { errors.abs() } else { errors.square() }
        })
    }

    /// The mean loss and the metrics.
    pub fn evaluate(&self, outputs: Tensor<2>, truth: &Truth) -> Result<(f64, Metrics)> {
        let loss = self.loss(outputs.clone(), truth)?.into_scalar::<f64>();
        Ok((loss, Metrics::of_outputs(truth.own_rows(outputs)?, &truth.targets)?))
    }
}

/// Outputs row after row, and those rows' targets.
pub type Answers = (Vec<f32>, Targets);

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

    /// Its rows of `outputs`.
    pub fn answers(&self, outputs: Tensor<2>) -> Result<Answers> {
        Ok((to_host(self.own_rows(outputs)?), self.targets.clone()))
    }

    fn check(&self, outputs: &Tensor<2>) -> Result<()> {
        check_outputs(outputs, [self.rows.table_rows(), self.targets.width()])
    }

    fn own_rows(&self, outputs: Tensor<2>) -> Result<Tensor<2>> {
        self.check(&outputs)?;
        ops::rows::gather(outputs.into(), &self.rows)?.typed()
    }
}
