//! All that a run needs to go on after it was stopped.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use burn::module::Module;
use embergraph_error::{Error, Result};
use embergraph_nn::FusedDropout;
use embergraph_store::{Format, Reader, Writer};
use serde::{Deserialize, Serialize};

use crate::{
    Epoch, Metric, Metrics, Random,
    adam::Moments,
    state::State,
    weights::{add_weights, parameters, read_like, with_weights},
};

const FORMAT: Format = Format("checkpoint", 2);
/// Training goes on for this many times as long as the last checkpoint took to write.
const WORK_PER_WRITE: u32 = 10;
/// The setting that says how a run encodes, draws negatives and measures its loss. Version 1 has none.
pub const RULES: &str = "version of the rules";

fn metrics_of_version_1() -> Vec<Metric> {
    use Metric::*;
    vec![Accuracy, MacroF1, RocAuc, Mae, Mrr, HitsAt(1), HitsAt(3), HitsAt(10)]
}

/// Names with their values, which a run that is resumed must share.
pub type Settings = Vec<(String, String)>;

#[derive(Serialize, Deserialize)]
struct Contents {
    settings: Settings,
    random: Random,
    masks: Vec<u64>,
    /// Adam's, for each parameter.
    steps: Vec<usize>,
    /// A row of the tensor `epochs` has the training loss, the validation loss and the seconds, and then these or NaN.
    #[serde(default = "metrics_of_version_1")]
    metrics: Vec<Metric>,
}

/// A setting that a file lacks was not set.
pub fn setting<'s>(settings: &'s Settings, name: &str) -> &'s str {
    settings.iter().find(|(known, _)| known == name).map_or("None", |(_, value)| value)
}

/// The first of a race's candidates has the file of a run by itself.
fn path_in(folder: &Path, seed: u64, candidate: usize) -> PathBuf {
    let part = if candidate == 0 { String::new() } else { format!("-candidate-{candidate}") };
    folder.join(format!("seed-{seed}{part}.checkpoint"))
}

/// The file in which one seed's run is kept.
#[derive(Debug)]
pub struct Checkpoint {
    path: PathBuf,
    settings: Settings,
    /// They share their streams of masks with the network.
    dropouts: Vec<FusedDropout>,
    /// Never, for a copy of another rank's.
    due: Option<Instant>,
}

impl Checkpoint {
    /// One in `folder`. Unless `resume`, a file that is already there is an error.
    pub fn new(
        folder: &Path,
        (seed, candidate): (u64, usize),
        resume: bool,
        settings: Settings,
        dropouts: Vec<FusedDropout>,
    ) -> Result<Self> {
        let path = path_in(folder, seed, candidate);
        std::fs::create_dir_all(folder).map_err(Error::write(folder))?;
        if !resume && path.exists() {
            return Err(Error::format(&path, "holds an earlier run; add --resume to go on with it, or delete it"));
        }
        Ok(Self { path, settings, dropouts, due: Some(Instant::now()) })
    }

    /// Those of the run with `seed`, if `folder` holds one.
    pub fn settings_in(folder: &Path, seed: u64) -> Result<Option<Settings>> {
        let path = path_in(folder, seed, 0);
        path.exists().then(|| Ok(Reader::open::<Contents>(&path, FORMAT)?.1.settings)).transpose()
    }

    pub(crate) fn has_first_rules(&self) -> bool {
        setting(&self.settings, RULES) == "None"
    }

    pub(crate) fn is_due(&self, is_last: bool) -> bool {
        self.due.is_some_and(|due| is_last || Instant::now() >= due)
    }

    /// The bytes of its file, or none.
    pub fn stored(&self) -> Result<Vec<u8>> {
        if self.path.exists() { std::fs::read(&self.path).map_err(Error::read(&self.path)) } else { Ok(Vec::new()) }
    }

    /// One that restores what another has `stored`, and writes nothing.
    pub fn following(self, stored: &[u8]) -> Result<Self> {
        std::fs::write(&self.path, stored).map_err(Error::write(&self.path))?;
        Ok(Self { due: None, ..self })
    }

    pub(crate) fn write<M: Module>(&mut self, state: &State<M>) -> Result<()> {
        let (start, mut writer) = (Instant::now(), Writer::default());
        add_weights(&mut writer, "weights", &state.model);
        state.best.iter().for_each(|best| add_weights(&mut writer, "best", best));
        for (position, moments) in state.adam.moments.iter().enumerate() {
            for (order, tensor) in (1..).zip(moments.iter().flat_map(|moments| moments.tensors.clone())) {
                writer.data(format!("adam.{position}.{order}"), tensor.into_data());
            }
        }
        writer.values("order", state.order.iter().map(|&position| position as u64));
        let measured = state.history.epochs.iter().flat_map(|epoch| epoch.validation.iter().map(|(metric, _)| metric));
        let metrics = Vec::from_iter(BTreeSet::from_iter(measured));
        writer.values(
            "epochs",
            state.history.epochs.iter().flat_map(|epoch| {
                let metrics = metrics.iter().map(|&metric| epoch.validation.get(metric).unwrap_or(f64::NAN));
                [epoch.train_loss, epoch.val_loss, epoch.duration.as_secs_f64()].into_iter().chain(metrics)
            }),
        );
        let contents = Contents {
            settings: self.settings.clone(),
            random: state.random.clone(),
            masks: self.dropouts.iter().map(|dropout| dropout.position().load(Ordering::Relaxed)).collect(),
            steps: state
                .adam
                .moments
                .iter()
                .map(|moments| moments.as_ref().map_or(0, |moments| moments.steps))
                .collect(),
            metrics,
        };
        writer.write(&self.path, FORMAT, &contents)?;
        self.due = Some(Instant::now() + WORK_PER_WRITE * start.elapsed());
        Ok(())
    }

    /// Goes from the state before the first epoch to the stored one, if there is a file.
    pub(crate) fn restore<M: Module>(
        &self,
        mut state: State<M>,
        metric: Metric,
        most_epochs: usize,
    ) -> Result<State<M>> {
        if !self.path.exists() {
            return Ok(state);
        }
        let (reader, Contents { settings, random, masks, steps, metrics }) = Reader::open(&self.path, FORMAT)?;
        let stored = |name: &str| setting(&settings, name);
        if let Some((name, now)) = self.settings.iter().find(|(name, now)| stored(name) != now) {
            let stored = stored(name);
            return Err(Error::format(&self.path, format!("is of a run whose {name} was {stored}, not {now}")));
        }
        let rows = Vec::from_iter(
            reader.slice::<f64>("epochs")?.chunks_exact(3 + metrics.len()).filter_map(<[f64]>::split_first_chunk),
        );
        if rows.len() > most_epochs {
            return Err(Error::format(
                &self.path,
                format!("is of a run that has had {} epochs, more than {most_epochs}", rows.len()),
            ));
        }
        for (number, &(&[train_loss, val_loss, seconds], values)) in (1..).zip(&rows) {
            let known = metrics
                .iter()
                .copied()
                .zip(values)
                .map(|(metric, value)| (metric, Some(*value).filter(|value| !value.is_nan())));
            let validation = known.fold(Metrics::default(), |all, (metric, value)| all.with(metric, value));
            let criterion =
                (metric, validation.get(metric).ok_or_else(|| reader.error(format!("an epoch has no {metric}")))?);
            let duration = Duration::try_from_secs_f64(seconds).map_err(|cause| reader.error(cause))?;
            state.history.push(Epoch { number, train_loss, val_loss, validation, criterion, duration });
        }
        let order = Vec::from_iter(reader.slice::<u64>("order")?.iter().map(|&position| position as usize));
        if order.len() != state.order.len() || order.iter().any(|&position| position >= order.len()) || rows.is_empty()
        {
            return Err(reader.error("its batches do not fit the data"));
        }
        for (position, ((_, like), steps)) in parameters(&state.model).into_iter().zip(steps).enumerate() {
            let moment = |order: usize| read_like(&reader, &format!("adam.{position}.{order}"), &like);
            state.adam.moments.push(if steps > 0 {
                Some(Moments { steps, tensors: [moment(1)?, moment(2)?] })
            } else {
                None
            });
        }
        self.dropouts.iter().zip(masks).for_each(|(dropout, next)| dropout.position().store(next, Ordering::Relaxed));
        let best = Some(with_weights(state.model.valid(), &reader, "best")?);
        Ok(State { model: with_weights(state.model, &reader, "weights")?, best, random, order, ..state })
    }
}
