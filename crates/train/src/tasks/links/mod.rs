//! Link prediction.

mod candidates;
mod encoder;
mod held_out;
mod link;
mod ranking;
mod recall;
mod scoring;
mod search;
mod softmax;
mod top;

use burn::tensor::Tensor;
use embergraph_data::{LinkDataset, LinkLists};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Labels, ops};
use embergraph_nn::LinkScorer;
use rand::seq::index;

use self::{
    candidates::Candidates,
    held_out::Judge,
    link::{Link, ends},
    ranking::softmax_loss,
    scoring::{Scoring, truth},
    softmax::Softmax,
};
pub use self::{
    encoder::{Encoder, FullGraph},
    ranking::filtered_rank,
    search::{LinkSearch, ScoredLink},
};
use crate::{
    Baseline, Checkpoint, Epoch, HeldOut, Lookup, Metric, Metrics, Model, ModelInput, Negatives, Random, Task,
    TrainConfig, Trained, Watch, check_split, config::check_for_links, epochs_to, loss::logistic, pass::Pass, rows_of,
    train_task,
};

struct Links<'d, E> {
    data: &'d LinkDataset,
    config: &'d TrainConfig,
    nodes: usize,
    encoder: E,
    positives: Vec<Link>,
    /// Of the training links.
    candidates: Candidates,
    /// The training links and their reverses, sorted. Training avoids no others as negatives.
    trained_on: Vec<Link>,
    softmax: Option<Softmax>,
    judge: Judge<'d>,
}

impl<E> Links<'_, E> {
    fn loss<M>(
        &self,
        (model, scorer): &(M, impl LinkScorer),
        batch: &[usize],
        random: &mut Random,
    ) -> Result<(Tensor<1>, Option<Lookup>)>
    where
        E: Encoder<M>,
    {
        let (mut links, mut others, mut step) = (Vec::new(), Vec::new(), None);
        match &self.softmax {
            Some(softmax) => step = Some(softmax.draw(&self.positives, batch, random)),
            None => links.extend(batch.iter().map(|&position| self.positives[position])),
        }
        let count = links.len();
        match self.config.negatives {
            Negatives::PerLink(each) => {
                links.extend(self.candidates.negatives(&links, (each, false), &self.trained_on, random))
            }
            Negatives::Shared(count) if count < self.nodes => {
                others = index::sample(random, self.nodes, count).into_vec()
            }
            // All nodes come first and in order, so that they are their own rows.
            Negatives::Shared(_) => others.extend(0..self.nodes),
            _ => {}
        }
        let mut nodes = others.iter_mut().chain(ends(&mut links)).chain(step.iter_mut().flat_map(|step| step.nodes()));
        let (embeddings, lookup) = self.encoder.some(model, &mut nodes, random)?;
        drop(nodes);
        let scoring = Scoring { scorer, embeddings: &embeddings, data: self.data };
        let loss = match (&step, self.config.negatives) {
            (Some(step), _) => step.loss(&scoring)?,
            (_, Negatives::PerLink(_)) => logistic(scoring.column(&links)?, truth([count, links.len() - count]))?,
            _ if others.len() == self.nodes => softmax_loss(scoring.against(&links, embeddings.clone())?, &links, 0)?,
            _ => {
                let others = scoring.against(&links, rows_of(&embeddings, others)?)?;
                let scores = Tensor::cat(vec![scoring.column(&links)?, others], 1);
                let first = Labels::new(scores.dims(), 0..count, vec![0; count])?;
                ops::cross_entropy(scores, &first)?
            }
        };
        let positives = step.as_ref().map_or(&links[..count], |step| &step.asked);
        Ok((if self.config.n3 > 0.0 { loss + scoring.mean_cubes(positives)? * self.config.n3 } else { loss }, lookup))
    }
}

impl<M: Model, S: LinkScorer, E: Encoder<M>> Task<(M, S)> for Links<'_, E> {
    fn shuffled_items(&self) -> usize {
        self.softmax.as_ref().map_or(self.positives.len(), Softmax::num_items)
    }

    fn train<'p>(&self, pass: Pass<'p, (M, S)>) -> Result<Pass<'p, (M, S)>> {
        let (items, most) = (Task::<(M, S)>::shuffled_items(self), self.config.batch_size.unwrap_or(usize::MAX));
        let size = if self.softmax.is_some() { softmax::even_batches(items, most) } else { most };
        pass.over_lookups(size, |model, batch, random| self.loss(model, batch, random))
    }

    fn evaluate(&self, (model, scorer): &(M, S), part: HeldOut) -> Result<(f64, Metrics)> {
        self.judge.evaluate(&Scoring { scorer, embeddings: &self.encoder.all(model)?, data: self.data }, part)
    }

    fn default_metric(&self) -> Metric {
        self.judge.default_metric()
    }

    fn baseline(&self) -> Result<Baseline> {
        Ok(self.judge.baseline())
    }
}

/// Trains `encoder`, which embeds the nodes, and `scorer` together, and calls `on_epoch` after each
/// epoch. Both are made for [`LinkDataset::num_relations`] types.
///
/// In training and evaluation alike, messages pass along [`LinkDataset::message_edges`] alone.
///
/// # Errors
/// [`Setting`](embergraph_error::Error::Setting) for a bad config, [`Split`](embergraph_error::Error::Split) for an
/// empty part or an overlap, and [`Diverged`](embergraph_error::Error::Diverged) for a loss that is no longer finite.
/// [`Shape`](embergraph_error::Error::Shape) for an output that does not fit the targets, and whatever the model returns.
pub fn train_links<M: Model, S: LinkScorer>(
    encoder: M,
    scorer: S,
    data: &LinkDataset,
    config: &TrainConfig,
    on_epoch: impl FnMut(&Epoch),
) -> Result<Trained<(M, S)>> {
    train_links_watched(
        (encoder, scorer),
        FullGraph::new,
        data,
        config,
        Watch { on_event: &mut epochs_to(on_epoch), checkpoint: None },
    )
}

/// [`train_links`] with events and a checkpoint, and with the encoder that embeds the nodes.
pub fn train_links_watched<M: Model, S: LinkScorer, E: Encoder<M>>(
    model: (M, S),
    encoder: impl FnOnce(ModelInput) -> Result<E>,
    data: &LinkDataset,
    config: &TrainConfig,
    watch: Watch,
) -> Result<Trained<(M, S)>> {
    check_for_links(config)?;
    let (split, count, nodes) = (data.split(config.seed), data.links.triples().len(), data.num_nodes()?);
    check_split("link", &split, count)?;
    let mut positives = data.distinct(&split.train)?;
    if data.given_negatives(&split).is_none() {
        let held_out = data.distinct(&[&split.val[..], &split.test].concat())?;
        positives.retain(|link| held_out.binary_search(link).is_err());
    }
    if positives.is_empty() {
        return Err(Error::Split { part: "the training set", reason: "has only links that are held out too".into() });
    }
    let (input, trained_on) = (ModelInput::of_links(data, &split)?, data.with_reverses(&positives));
    let mut destinations = 0..nodes;
    match (config.negatives, data.two_sets()) {
        (Negatives::PerSource(_), Some([sources, others])) => {
            positives = trained_on.iter().copied().filter(|link| sources.contains(&link[0])).collect();
            destinations = others;
        }
        (Negatives::PerLink(_), _) if data.is_symmetric() => {}
        // A link's source is predicted as the destination of its reverse.
        _ => positives.clone_from(&trained_on),
    }
    let mut is_trained_on = vec![false; count];
    split.train.iter().for_each(|&link| is_trained_on[link] = true);
    let [candidates, of_all] = match watch.checkpoint.as_ref().is_some_and(Checkpoint::has_first_rules) {
        true => [(); 2].map(|()| Candidates::any_of(nodes)),
        false => [Candidates::of(data, |link| is_trained_on[link]), Candidates::of(data, |_| true)],
    };
    let softmax = Softmax::new(&positives, destinations, config);
    let judge = Judge::new(data, (&split, &trained_on), config, &of_all)?;
    let task =
        Links { data, config, nodes, candidates, encoder: encoder(input)?, positives, trained_on, softmax, judge };
    train_task(model, &task, config, watch)
}
