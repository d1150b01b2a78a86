//! A recipe's checkpoint, and what a run that goes on takes from it.

use std::path::{Path, PathBuf};

use embergraph_data::{FirstTables, Tables};
use embergraph_error::Result;
use embergraph_train::{Checkpoint, RULES, Settings, TrainConfig, setting};

use crate::{Architecture, Network, Recipe};

const RACE: &str = "race";

/// The run that a checkpoint holds. It goes on with the defaults of the release that began it.
///
/// # Errors
/// [`Read`](embergraph_error::Error::Read) or [`Format`](embergraph_error::Error::Format) for the checkpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct EarlierRun {
    /// Its kind of layer.
    pub architecture: Architecture,
    /// Whether it is a [race](crate::Auto), whose first candidate has that kind.
    pub is_race: bool,
    /// Version 1 has linear scales, any pair as a negative, and no weights for attention and links.
    pub(crate) has_first_rules: bool,
}

impl EarlierRun {
    /// That with `seed`, if the folder `checkpoint` holds one.
    pub fn find(checkpoint: impl AsRef<Path>, seed: u64) -> Result<Option<Self>> {
        let Some(settings) = Checkpoint::settings_in(checkpoint.as_ref(), seed)? else { return Ok(None) };
        let has_first_rules = setting(&settings, RULES) == "None";
        let is_race = setting(&settings, RACE) != "None";
        Ok(Some(Self { architecture: setting(&settings, "model").parse()?, is_race, has_first_rules }))
    }

    /// `tables`, to be read as the run read them.
    pub fn tables(&self, tables: Tables) -> Tables {
        if self.has_first_rules { tables.read_as_version_1() } else { tables }
    }
}

impl Recipe {
    pub(crate) fn has_first_rules(&self) -> Result<bool> {
        let folder = self.checkpoint.as_ref().filter(|_| self.resume);
        let earlier = folder.map(|folder| EarlierRun::find(folder, self.training.seed)).transpose()?;
        Ok(earlier.flatten().is_some_and(|run| run.has_first_rules))
    }

    pub(crate) fn checkpoint_for(
        &self,
        data_checksum: impl FnOnce() -> Result<u32>,
        network: &Network,
        has_first_rules: bool,
        race: Option<(usize, String)>,
    ) -> Result<Option<Checkpoint>> {
        let (candidate, race) = race.unzip();
        let checkpoint = |folder: &PathBuf| {
            Checkpoint::new(
                folder,
                (self.training.seed, candidate.unwrap_or(0)),
                self.resume,
                self.settings(data_checksum()?, has_first_rules, race),
                network.dropouts(),
            )
        };
        self.checkpoint.as_ref().map(checkpoint).transpose()
    }

    /// All that decides a run, apart from how long it goes on.
    fn settings(&self, data_checksum: u32, has_first_rules: bool, race: Option<String>) -> Settings {
        let TrainConfig { learning_rate, weight_decay, patience, batch_size, negatives, metric, .. } = &self.training;
        let settings: [(&str, &dyn std::fmt::Debug); 24] = [
            (RULES, &(!has_first_rules).then_some(2)),
            ("data's checksum", &data_checksum),
            (RACE, &race.filter(|_| self.ensemble == 1)),
            ("size of the ensemble", &Some(self.ensemble).filter(|&count| count > 1)),
            ("model", &self.architecture),
            ("use of residuals", &self.residual.then_some(true)),
            ("norm", &self.norm),
            ("list of inputs", &Some(self.design().inputs).filter(|inputs| !inputs.is_empty())),
            ("hidden width", &self.hidden),
            ("number of layers", &self.layers),
            ("number of heads", &self.heads),
            ("dropout", &self.dropout),
            ("learning rate", learning_rate),
            ("decay of the learning rate", &Some(self.training.rate_decay).filter(|&share| share != 0.0)),
            ("weight decay", weight_decay),
            ("consistency", &Some(self.training.consistency).filter(|&weight| weight != 0.0)),
            ("scorer", &self.scorer),
            ("N3 penalty", &Some(self.training.n3).filter(|&weight| weight != 0.0)),
            ("patience", patience),
            ("batch size", batch_size),
            ("choice of negatives", negatives),
            ("metric", metric),
            ("fan-out", &self.fanouts),
            ("precision", &Some(self.precision).filter(|precision| !precision.is_full())),
        ];
        settings.map(|(name, value)| (name.into(), format!("{value:?}"))).into()
    }
}
