//! The targets that a network is to learn.

use embergraph_data::{Dataset, TargetKind, Targets};
use embergraph_error::{Error, Result};
use embergraph_train::{check_rules, check_split, class_counts, known_values};

/// Refuses targets from which nothing can be learned.
pub(crate) fn check_variety(training: &Targets, all: &Targets) -> Result<()> {
    let is_constant = |targets: &Targets| match targets.kind() {
        TargetKind::Class => class_counts(targets).iter().filter(|&&count| count > 0).count() < 2,
        _ => (0..targets.width()).all(|column| known_values(targets, column).is_sorted_by(|a, b| a == b)),
    };
    // A handful of rows may be alike by chance.
    match is_constant(if training.num_rows() < 10 { all } else { training }) {
        true => {
            Err(Error::unsuited("the training data", "of only one class or value", "of at least two, to learn from"))
        }
        false => Ok(()),
    }
}

/// The targets to train on.
pub(crate) fn training_targets(data: &Dataset, seed: u64) -> Result<Option<Targets>> {
    let (Some(targets), what) = (data.targets(), if let Dataset::Graphs(_) = data { "graph" } else { "node" }) else {
        return Ok(None);
    };
    check_rules(&[("the number of labelled rows", &0, "at least 3", targets.width() > 0)])?;
    let split = data.split(seed);
    if matches!(data, Dataset::Graphs(data) if data.splits.is_empty() && !data.groups.is_empty())
        && split.val.is_empty()
    {
        let reason = "needs three scaffolds or other groups with labels; try --split-by random".into();
        return Err(Error::Split { part: "the split", reason });
    }
    check_split(what, &split, targets.num_rows())?;
    let training = targets.select(&split.train)?;
    check_variety(&training, targets)?;
    Ok(Some(training))
}
