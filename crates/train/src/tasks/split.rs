//! The check that a split can be trained on.

use embergraph_data::Split;
use embergraph_error::{Error, Result};
use embergraph_kernels::checked_ids;

/// Refuses a split with an empty part, an id that is not below `count`, or an id in two places.
pub fn check_split(what: &'static str, split: &Split, count: usize) -> Result<()> {
    let mut used = vec![false; count];
    let parts = [("the training set", &split.train), ("the validation set", &split.val), ("the test set", &split.test)];
    for (name, ids) in parts {
        if checked_ids(what, ids, count)?.is_empty() {
            return Err(Error::Split { part: name, reason: "is empty; a random split needs three items".into() });
        }
        if let Some(id) = ids.iter().find(|&&id| std::mem::replace(&mut used[id], true)) {
            return Err(Error::Split {
                part: name,
                reason: format!("is given {what} {id} again, but must be free of repeats and overlap"),
            });
        }
    }
    Ok(())
}
