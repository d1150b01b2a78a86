//! Features, targets and splits from the numbers in a file.

use std::path::Path;

use burn::tensor::{Device, Tensor, TensorData};
use embergraph_error::{Error, Result};
use embergraph_tensor::DynTensor;

use crate::{Split, TargetKind, Targets, bytes::limits::CLASS_LIMIT};

/// Refuses values that are not finite. `path` is the file that they come from.
pub(crate) fn check_finite(path: &Path, values: &[f32], width: usize) -> Result<()> {
    check_finite_from(path, 0, values, width)
}

/// [`check_finite`] for the rows from `first_row` on.
pub(crate) fn check_finite_from(path: &Path, first_row: usize, values: &[f32], width: usize) -> Result<()> {
    values.iter().position(|value| !value.is_finite()).map_or(Ok(()), |at| {
        Err(Error::format(
            path,
            format!("row {}, column {} is {} as an f32", first_row + at / width, at % width, values[at]),
        ))
    })
}

pub(crate) fn feature_tensor(values: Vec<f32>, shape: [usize; 2], device: &Device) -> Result<Tensor<2>> {
    DynTensor::from_data(TensorData::new(values, shape), device)?.typed()
}

/// Unless they `are_values`, the numbers tell the kind. One column of whole numbers is classes, with a
/// negative one for none. Several of 0 and 1 are labels, or classes if no row has two. Anything else
/// is values. NaN is unknown.
pub(crate) fn targets_of(path: &Path, width: usize, values: &[f64], are_values: bool) -> Result<Targets> {
    let dense = |kind: TargetKind| {
        let narrowed = values.iter().map(|&value| value as f32).collect();
        Targets::dense(kind, width, narrowed).map_err(|cause| Error::format(path, cause))
    };
    if are_values {
        return dense(TargetKind::Values);
    }
    let mut known = values.iter().filter(|value| !value.is_nan());
    if width == 1 && known.clone().all(|value| value.fract() == 0.0) {
        if let Some(row) = values.iter().position(|&class| class >= CLASS_LIMIT) {
            let reason = format!("row {row} has class {}, but classes are below {CLASS_LIMIT}", values[row]);
            return Err(Error::format(path, reason));
        }
        return Ok(Targets::classes(values.iter().map(|&class| (class >= 0.0).then_some(class as usize))));
    }
    if width <= 1 || !known.all(|&value| value == 0.0 || value == 1.0) {
        return dense(TargetKind::Values);
    }
    // A NaN makes a sum that is not at most 1, so a row that is blank in part has labels.
    if values.chunks(width).all(|row| row.iter().sum::<f64>() <= 1.0) {
        return Ok(Targets::classes(values.chunks(width).map(|row| row.iter().position(|&value| value == 1.0))));
    }
    dense(TargetKind::Labels)
}

/// A split from the training, validation and test nodes, each with the file that lists them.
pub(crate) fn checked_split(parts: [(&Path, Vec<usize>); 3], targets: &Targets) -> Result<Split> {
    let mut used = vec![false; targets.num_rows()];
    for (path, nodes) in &parts {
        let refused = |reason: String| Err(Error::format(path, reason));
        if nodes.is_empty() {
            return refused("has no nodes".into());
        }
        for &node in nodes {
            if !targets.is_known(node) {
                return refused(format!("node {node} has no label"));
            }
            if std::mem::replace(&mut used[node], true) {
                return refused(format!(
                    "node {node} is listed twice, here or in another split; a mask needs dtype bool"
                ));
            }
        }
    }
    let [train, val, test] = parts.map(|(_, nodes)| nodes);
    Ok(Split { train, val, test })
}
