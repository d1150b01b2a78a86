//! What a run shows while it trains.

use std::time::{Duration, Instant};

use embergraph::train::{Epoch, Event, Recipe};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{
    output::{Outcome, print, tell},
    text::label,
};

/// How often a long epoch is told of where no bar can be drawn, as under `mpirun`.
const PAUSE: Duration = Duration::from_secs(30);

/// The epochs of a run, and its steps since this process started it.
#[derive(Default)]
pub struct History {
    pub epochs: Vec<Epoch>,
    pub steps: u64,
    pub steps_per_epoch: usize,
    pub bytes_sent: u64,
}

/// A bar of epochs, or with sampling one of the epoch's batches and a line for each epoch.
pub struct Progress {
    bar: ProgressBar,
    is_sampled: bool,
    prints: bool,
    /// When it last told of a batch in a line, if it is to do that.
    told: Option<Instant>,
    history: History,
}

impl Progress {
    /// Nothing is drawn unless it `is_shown`, and nothing is printed unless it also `prints`.
    pub fn new(recipe: &Recipe, prefix: String, is_shown: bool, prints: bool) -> Outcome<Self> {
        let is_sampled = recipe.fanouts.is_some();
        let counted = if is_sampled { "batch {pos}/{len} {eta}" } else { "epoch {pos}/{len}" };
        let style = ProgressStyle::with_template(&format!("{{prefix}} {{bar:30}} {counted} {{msg}}"))?;
        let bar = if is_shown { ProgressBar::new(recipe.training.epochs as u64) } else { ProgressBar::hidden() };
        let told = (is_shown && is_sampled && bar.is_hidden()).then(Instant::now);
        Ok(Self {
            told,
            bar: bar.with_style(style).with_prefix(prefix),
            is_sampled,
            prints: is_shown && prints,
            history: History::default(),
        })
    }

    pub fn hear(&mut self, event: Event) {
        let Self { bar, history, .. } = self;
        match event {
            Event::Step(step) => {
                (history.steps, history.steps_per_epoch) = (history.steps + 1, step.count);
                history.bytes_sent += step.bytes_sent;
                if self.is_sampled {
                    let next = if step.number == step.count { ", validating" } else { "" };
                    bar.set_message(format!("epoch {}, loss {:.3}{next}", history.epochs.len() + 1, step.loss));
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
                    bar.set_message(message);
                    bar.inc(1);
                } else if self.prints {
                    let (number, seconds) = (epoch.number, epoch.duration.as_secs_f64());
                    let megabytes = history.bytes_sent as f64 / 1e6 / history.steps as f64;
                    let sent = if megabytes > 0.0 {
                        format!(", {megabytes:.2} MB sent for each batch")
                    } else {
                        String::new()
                    };
                    // A closed output is reported when the result is printed.
                    _ = bar.suspend(|| print(format!("epoch {number}: {message}, {seconds:.1} s{sent}")));
                    bar.reset();
                }
                history.epochs.push(epoch.clone());
            }
            _ => {}
        }
    }

    pub fn finish(self) -> History {
        self.bar.finish_and_clear();
        self.history
    }
}
