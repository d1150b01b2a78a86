//! What a run shows while it trains.

use std::time::{Duration, Instant};

use embergraph::{
    data::Dataset,
    train::{Auto, Event, Trained},
};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    finished::{Finished, History},
    output::{Outcome, print, tell},
    text::label,
};

/// How often a long epoch is told of where no bar can be drawn, as under `mpirun`.
const PAUSE: Duration = Duration::from_secs(30);

/// A bar of epochs, or with sampling one of the epoch's batches and a line for each epoch.
pub struct Progress {
    bar: ProgressBar,
    is_sampled: bool,
    prints: bool,
    /// When it last told of a batch in a line, if it is to do that.
    told: Option<Instant>,
}

impl Progress {
    /// Nothing is drawn unless it `is_shown`, and nothing is printed unless it also `prints`.
    pub fn new(is_sampled: bool, prefix: String, is_shown: bool, prints: bool) -> Outcome<Self> {
        let counted = if is_sampled { "batch {pos}/{len} {eta}" } else { "epoch {pos}/{len}" };
        let style = ProgressStyle::with_template(&format!("{{prefix}} {{bar:30}} {counted} {{msg}}"))?;
        let bar = if is_shown { ProgressBar::no_length() } else { ProgressBar::hidden() };
        let told = (is_shown && is_sampled && bar.is_hidden()).then(Instant::now);
        Ok(Self { told, bar: bar.with_style(style).with_prefix(prefix), is_sampled, prints: is_shown && prints })
    }

    /// `who` is empty, or names a candidate.
    fn hear(&mut self, who: &str, epochs: usize, history: &mut History, event: Event) {
        let bar = &self.bar;
        match event {
            Event::Step(step) => {
                (history.steps, history.steps_per_epoch) = (history.steps + 1, step.count);
                history.bytes_sent += step.bytes_sent;
                if self.is_sampled {
                    let next = if step.number == step.count { ", validating" } else { "" };
                    bar.set_message(format!("{who}epoch {}, loss {:.3}{next}", history.epochs.len() + 1, step.loss));
                    bar.set_length(step.count as u64);
                    bar.set_position(step.number as u64);
                }
                if let Some(told) = self.told.as_mut().filter(|told| told.elapsed() >= PAUSE) {
                    *told = Instant::now();
                    tell(format!("batch {}/{} of {}", step.number, step.count, bar.message()));
                }
            }
            Event::Epoch(epoch) => {
                let (metric, value) = epoch.criterion;
                let message = format!("loss {:.3}, validation {} {value:.3}", epoch.train_loss, label(metric));
                if !self.is_sampled {
                    bar.set_message(format!("{who}{message}"));
                    bar.set_length(epochs as u64);
                    bar.set_position(epoch.number as u64);
                } else if self.prints {
                    let (number, seconds) = (epoch.number, epoch.duration.as_secs_f64());
                    let megabytes = history.bytes_sent as f64 / 1e6 / history.steps as f64;
                    let sent = if megabytes > 0.0 {
                        format!(", {megabytes:.2} MB sent for each batch")
                    } else {
                        String::new()
                    };
                    // A closed output is reported when the result is printed.
                    _ = bar.suspend(|| print(format!("{who}epoch {number}: {message}, {seconds:.1} s{sent}")));
                    bar.reset();
                }
                // The networks of an ensemble each count from 1, and the first stands for all.
                history.is_whole |= epoch.number <= history.epochs.len();
                history.epochs.extend((!history.is_whole).then(|| epoch.clone()));
            }
            _ => {}
        }
    }

    /// Follows one training of up to that many `epochs`.
    pub fn follow<M>(
        mut self,
        epochs: usize,
        train: impl FnOnce(&mut dyn FnMut(Event)) -> embergraph::Result<Trained<M>>,
    ) -> embergraph::Result<Finished<M>> {
        let mut history = History::default();
        let trained = train(&mut |event| self.hear("", epochs, &mut history, event));
        self.bar.finish_and_clear();
        Ok(Finished { trained: trained?, history, race: None })
    }

    pub fn follow_race(mut self, auto: &Auto, data: &Dataset) -> embergraph::Result<Finished> {
        let mut histories = Vec::from_iter(auto.candidates.iter().map(|_| History::default()));
        let race = auto.train(data, |place, event| {
            let recipe = &auto.candidates[place];
            let who = format!("candidate {}, {}, ", place + 1, recipe.architecture.name());
            self.hear(&who, recipe.training.epochs, &mut histories[place], event);
        });
        self.bar.finish_and_clear();
        let race = race?;
        Ok(Finished { trained: race.trained.clone(), history: histories.swap_remove(race.winner), race: Some(race) })
    }
}
