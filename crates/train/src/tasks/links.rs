//! Link prediction. A link is its source, its type and its destination.

use burn::tensor::Tensor;
use embergraph_data::{LinkDataset, LinkLists};
use embergraph_error::{Error, Result};
use embergraph_kernels::{Labels, ops};
use embergraph_nn::LinkScorer;
use rand::{SeedableRng, seq::index};

use super::{
    candidates::Candidates,
    ranking::{rank_all, scores_against, softmax_loss},
};
use crate::{
    Baseline, Checkpoint, Epoch, HeldOut, Metric, Metrics, Model, ModelInput, Negatives, Random, Task, TrainConfig,
    Trained, Watch, check_for_batches, check_split, epochs_to, loss::logistic, pass::Pass, roc_auc, rows_of,
    tensors::check_outputs, to_host, train_task,
};

type Link = [usize; 3];

/// A negative that this many draws do not find is left out.
const DRAWS: usize = 100;
/// Unless training is by ranks, the test links are ranked only if that takes no more scores.
const AFFORDABLE_SCORES: usize = 1 << 28;

/// How a model embeds nodes.
pub trait Encoder<M> {
    /// For a training step, embeddings of at least `nodes`, each of which becomes the number of its row.
    fn some(&self, model: &M, nodes: &mut dyn Iterator<Item = &mut usize>, random: &mut Random) -> Result<Tensor<2>>;

    /// The embeddings of all nodes, for an evaluation.
    fn all(&self, model: &M) -> Result<Tensor<2>>;
}

/// All nodes in every step.
#[derive(Debug)]
pub struct FullGraph {
    input: ModelInput,
    training_input: ModelInput,
}

impl FullGraph {
    /// One that gives the model `input`.
    pub fn new(input: ModelInput) -> Result<Self> {
        Ok(Self { training_input: input.clone().for_training(), input })
    }

    fn embed(model: &impl Model, input: &ModelInput) -> Result<Tensor<2>> {
        let embeddings = model.forward(input)?;
        check_outputs(&embeddings, [input.graph.num_nodes(), embeddings.dims()[1]])?;
        Ok(embeddings)
    }
}

impl<M: Model> Encoder<M> for FullGraph {
    fn some(&self, model: &M, _: &mut dyn Iterator<Item = &mut usize>, _: &mut Random) -> Result<Tensor<2>> {
        Self::embed(model, &self.training_input)
    }

    fn all(&self, model: &M) -> Result<Tensor<2>> {
        Self::embed(model, &self.input)
    }
}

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
    /// All links and their reverses, sorted.
    known: Vec<Link>,
    /// The positives and the negatives.
    held_out: [[Vec<Link>; 2]; 2],
}

impl<E> Links<'_, E> {
    fn is_ranked(&self) -> bool {
        matches!(self.config.negatives, Negatives::Shared(_))
    }

    /// For each of `links`, `each` of its type that are no loops and not among `avoided`. Scores that
    /// were trained by rank compare only within a source, so then that is kept.
    fn negatives(
        &self,
        links: &[Link],
        each: usize,
        (candidates, avoided): (&Candidates, &[Link]),
        random: &mut Random,
    ) -> Vec<Link> {
        let draw = |link: &Link| {
            let mut drawn = (0..DRAWS).map(|_| candidates.draw(link, self.is_ranked(), random));
            drawn.find(|link| link[0] != link[2] && avoided.binary_search(link).is_err())
        };
        links.iter().flat_map(|link| std::iter::repeat_n(link, each)).filter_map(draw).collect()
    }

    /// A column with a score for each link.
    fn scores(&self, scorer: &impl LinkScorer, links: &[Link], embeddings: &Tensor<2>) -> Result<Tensor<2>> {
        let scores = scorer.score(&self.data.edges_among(embeddings.dims()[0], links)?, embeddings.clone().into())?;
        ops::check_shape("training", "the scorer's output", &scores.clone().into(), &[links.len()])?;
        Ok(scores.unsqueeze_dim(1))
    }
}

/// 1 for each positive, then 0 for each negative.
fn truth([positives, negatives]: &[Vec<Link>; 2]) -> Vec<f32> {
    [vec![1.0; positives.len()], vec![0.0; negatives.len()]].concat()
}

fn ends(links: &mut [Link]) -> impl Iterator<Item = &mut usize> {
    links.iter_mut().flat_map(|[src, _, dst]| [src, dst])
}

impl<E> Links<'_, E> {
    fn loss<M>(&self, (model, scorer): &(M, impl LinkScorer), batch: &[usize], random: &mut Random) -> Result<Tensor<1>>
    where
        E: Encoder<M>,
    {
        let mut links: Vec<Link> = batch.iter().map(|&position| self.positives[position]).collect();
        let count = match self.config.negatives {
            Negatives::Shared(count) => count,
            Negatives::PerLink(each) => {
                let both = [links.clone(), self.negatives(&links, each, (&self.candidates, &self.trained_on), random)];
                let mut pairs = both.concat();
                let embeddings = self.encoder.some(model, &mut ends(&mut pairs), random)?;
                return logistic(self.scores(scorer, &pairs, &embeddings)?, truth(&both));
            }
        };
        // All nodes come first and in order, so that they are their own rows.
        let mut others = if count < self.nodes {
            index::sample(random, self.nodes, count).into_vec()
        } else {
            Vec::from_iter(0..self.nodes)
        };
        let embeddings = self.encoder.some(model, &mut others.iter_mut().chain(ends(&mut links)), random)?;
        let against = |candidates| scores_against(scorer, (&links, self.data.num_relations()), &embeddings, candidates);
        if count >= self.nodes {
            return softmax_loss(against(embeddings.clone())?, &links);
        }
        let others = against(rows_of(&embeddings, others)?)?;
        let scores = Tensor::cat(vec![self.scores(scorer, &links, &embeddings)?, others], 1);
        let first = Labels::new(scores.dims(), 0..links.len(), vec![0; links.len()])?;
        ops::cross_entropy(scores, &first)
    }
}

impl<M: Model, S: LinkScorer, E: Encoder<M>> Task<(M, S)> for Links<'_, E> {
    fn shuffled_items(&self) -> usize {
        self.positives.len()
    }

    fn train<'p>(&self, pass: Pass<'p, (M, S)>) -> Result<Pass<'p, (M, S)>> {
        pass.over_batches(self.config.batch_size.unwrap_or(usize::MAX), |model, batch, random| {
            self.loss(model, batch, random)
        })
    }

    fn evaluate(&self, (model, scorer): &(M, S), part: HeldOut) -> Result<(f64, Metrics)> {
        let (embeddings, both) = (self.encoder.all(model)?, &self.held_out[part as usize]);
        let (scores, truth) = (self.scores(scorer, &both.concat(), &embeddings)?, truth(both));
        let auc = roc_auc(to_host(scores.clone()).into_iter().zip(truth.iter().map(|&truth| truth == 1.0)));
        let loss = logistic(scores, truth)?.into_scalar::<f64>();

        let is_affordable = part == HeldOut::Test && both[0].len().saturating_mul(2 * self.nodes) <= AFFORDABLE_SCORES;
        if !(self.is_ranked() || is_affordable || matches!(self.config.metric, Some(Metric::Mrr | Metric::HitsAt(_)))) {
            return Ok((loss, Metrics::default().with(Metric::RocAuc, auc)));
        }
        let queries = self.data.with_reverses(&both[0]);
        let (rank_loss, ranks) = rank_all(scorer, (&queries, self.data.num_relations()), &embeddings, &self.known)?;
        Ok((if self.is_ranked() { rank_loss } else { loss }, Metrics::of_ranks(&ranks).with(Metric::RocAuc, auc)))
    }

    fn default_metric(&self) -> Metric {
        if self.is_ranked() { Metric::Mrr } else { Metric::RocAuc }
    }

    fn baseline(&self) -> Result<Baseline> {
        Ok(Baseline::of_links(self.held_out[1][0].len()))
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
    check_for_batches(config)?;
    let (split, count) = (data.split(config.seed), data.links.triples().len());
    check_split("link", &split, count)?;
    let (held_out, mut positives) =
        ([data.distinct(&split.val)?, data.distinct(&split.test)?], data.distinct(&split.train)?);
    positives.retain(|link| held_out.iter().all(|part| part.binary_search(link).is_err()));
    if positives.is_empty() {
        return Err(Error::Split { part: "the training set", reason: "has only links that are held out too".into() });
    }
    let (input, trained_on) = (ModelInput::of_links(data, &split)?, data.with_reverses(&positives));
    // A link's source is predicted as the destination of its reverse.
    if !data.is_symmetric() || matches!(config.negatives, Negatives::Shared(_)) {
        positives.clone_from(&trained_on);
    }
    let (nodes, mut is_trained_on) = (data.num_nodes()?, vec![false; count]);
    split.train.iter().for_each(|&link| is_trained_on[link] = true);
    let [candidates, of_all] = match watch.checkpoint.as_ref().is_some_and(Checkpoint::has_first_rules) {
        true => [(); 2].map(|()| Candidates::any_of(nodes)),
        false => [Candidates::of(data, |link| is_trained_on[link]), Candidates::of(data, |_| true)],
    };
    let mut task = Links {
        data,
        config,
        nodes,
        candidates,
        encoder: encoder(input)?,
        positives,
        trained_on,
        known: data.with_reverses(&Vec::from_iter(data.links.triples())),
        held_out: Default::default(),
    };
    let mut random = Random::seed_from_u64(config.seed.wrapping_add(1 << 63));
    task.held_out = held_out.map(|links| {
        let negatives = task.negatives(&links, 1, (&of_all, &task.known), &mut random);
        [links, negatives]
    });
    if task.held_out[0][1].is_empty() && !task.is_ranked() {
        return Err(Error::unsuited("the graph", "all but complete", "one with pairs that are no links"));
    }
    train_task(model, &task, config, watch)
}
