//! What a run that goes on takes from its checkpoint before it starts.

use std::path::Path;

use embergraph_data::{FirstTables, Tables};
use embergraph_error::Result;
use embergraph_train::{Checkpoint, RULES, setting};

use crate::Architecture;

/// The run that a checkpoint holds. It goes on with the defaults of the release that began it.
///
/// # Errors
/// [`Read`](embergraph_error::Error::Read) or [`Format`](embergraph_error::Error::Format) for the checkpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct EarlierRun {
    /// Its kind of layer.
    pub architecture: Architecture,
    /// Version 1 has linear scales, any pair as a negative, and no weights for attention and links.
    pub(crate) has_first_rules: bool,
}

impl EarlierRun {
    /// That with `seed`, if the folder `checkpoint` holds one.
    pub fn find(checkpoint: impl AsRef<Path>, seed: u64) -> Result<Option<Self>> {
        let Some(settings) = Checkpoint::settings_in(checkpoint.as_ref(), seed)? else { return Ok(None) };
        let has_first_rules = setting(&settings, RULES) == "None";
        Ok(Some(Self { architecture: setting(&settings, "model").parse()?, has_first_rules }))
    }

    /// `tables`, to be read as the run read them.
    pub fn tables(&self, tables: Tables) -> Tables {
        if self.has_first_rules { tables.as_in_version_1() } else { tables }
    }
}
