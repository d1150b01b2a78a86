//! The metrics of the links that are held out.

use std::ops::Range;

use burn::tensor::{Device, Tensor, TensorData};
use embergraph_data::{GivenNegatives, LinkDataset, LinkLists, Split};
use embergraph_error::{Error, Result};
use embergraph_nn::LinkScorer;
use rand::SeedableRng;

use super::{
    candidates::Candidates,
    link::Link,
    recall::{RECALL, Recall, by_source},
    scoring::{Scoring, truth},
    softmax::Softmax,
};
use crate::{
    Baseline, HeldOut, Metric, Metrics, Negatives, Random, TrainConfig,
    loss::logistic,
    metrics::{average_precision, mean},
    roc_auc,
};

/// Unless training is by ranks, the test links are ranked only if that takes no more scores. Validation takes evenly
/// spaced links or sources where all of them would, but at least `LEAST_VALIDATED`.
const AFFORDABLE_SCORES: usize = 1 << 28;
const LEAST_VALIDATED: usize = 2000;

struct Part {
    positives: Vec<Link>,
    negatives: Vec<Link>,
    /// Between two sets, those from the sources that are measured, sorted.
    wanted: Vec<Link>,
    /// With a benchmark's rivals, the links in their order.
    listed: Vec<Link>,
}

pub(super) struct Judge<'d> {
    data: &'d LinkDataset,
    config: &'d TrainConfig,
    /// All links and their reverses, sorted.
    known: Vec<Link>,
    ranges: Vec<[Range<usize>; 2]>,
    parts: [Part; 2],
    given: Option<&'d [GivenNegatives; 2]>,
    recall: Option<Recall>,
    own_validation: Option<Vec<Link>>,
}

/// The step between those of `count` questions that `part` asks, where each takes that many `scores`.
fn stride(part: HeldOut, count: usize, scores: usize) -> usize {
    let most =
        if part == HeldOut::Test { usize::MAX } else { (AFFORDABLE_SCORES / scores.max(1)).max(LEAST_VALIDATED) };
    count.div_ceil(most).max(1)
}

/// Scores that were trained by rank compare only within a source.
fn is_ranked(config: &TrainConfig) -> bool {
    matches!(config.negatives, Negatives::Shared(_) | Negatives::InBatch(_))
}

/// The share of `positives` above the `k`th highest of `negatives`, if there are that many.
fn hits(positives: &[f32], descending: &[f32], k: usize) -> Option<f64> {
    let bar = *descending.get(k - 1)?;
    mean(positives.iter().map(|&score| f64::from(score > bar)))
}

impl<'d> Judge<'d> {
    /// `trained_on` has the reverses too, and is sorted.
    pub fn new(
        data: &'d LinkDataset,
        (split, trained_on): (&Split, &[Link]),
        config: &'d TrainConfig,
        candidates: &Candidates,
    ) -> Result<Self> {
        let (known, sets) = (data.with_reverses(&Vec::from_iter(data.links.triples())), data.two_sets());
        let onwards = |links: &[Link]| {
            let starts = |link: &Link| sets.as_ref().is_some_and(|[sources, _]| sources.contains(&link[0]));
            Vec::from_iter(data.with_reverses(links).into_iter().filter(starts))
        };
        let (given, mut random) =
            (data.given_negatives(split), Random::seed_from_u64(config.seed.wrapping_add(1 << 63)));
        let mut part = |part: HeldOut, ids: &[usize]| -> Result<Part> {
            let (own, distinct) = (given.map(|given| &given[part as usize]), data.distinct(ids)?);
            let negatives = match own.filter(|own| !own.pairs.is_empty()) {
                Some(own) => own.pairs.iter().map(|&[src, dst]| [src as usize, 0, dst as usize]).collect(),
                None => candidates.negatives(&distinct, (1, is_ranked(config)), &known, &mut random),
            };
            let all = onwards(&distinct);
            let stride = stride(part, by_source(&all).count(), sets.as_ref().map_or(0, |sets| sets[1].len()));
            let wanted = by_source(&all).step_by(stride).flatten().copied().collect();
            let listed = if own.is_some() { data.listed(ids)? } else { Vec::new() };
            Ok(Part { positives: if own.is_some() { listed.clone() } else { distinct }, negatives, wanted, listed })
        };
        let parts = [part(HeldOut::Validation, &split.val)?, part(HeldOut::Test, &split.test)?];
        if parts[0].negatives.is_empty() && !is_ranked(config) && sets.is_none() {
            return Err(Error::unsuited("the graph", "all but complete", "one with pairs that are no links"));
        }
        let recall = sets.clone().map(|[_, destinations]| Recall { destinations, met: onwards(trained_on) });
        let own_validation = data.splits.iter().any(|given| given.val.is_empty()).then(|| onwards(&parts[0].positives));
        let ranges = data.end_ranges()?;
        Ok(Self { data, config, known, ranges, parts, given, recall, own_validation })
    }

    /// A validation set that was drawn from the training links has been met by the time of the test.
    fn recall_for(&self, part: HeldOut) -> Option<Recall> {
        let Recall { destinations, met } = self.recall.as_ref()?;
        let is_tested = |link: &&Link| self.parts[1].wanted.binary_search(link).is_ok();
        let more = self.own_validation.iter().flatten().filter(|link| part == HeldOut::Test && !is_tested(link));
        let mut met = Vec::from_iter(met.iter().chain(more).copied());
        met.sort();
        Some(Recall { destinations: destinations.clone(), met })
    }

    pub fn default_metric(&self) -> Metric {
        match (self.data.metric.filter(|_| self.given.is_some()), self.config.negatives) {
            (Some(published), _) => published,
            (_, Negatives::PerSource(_)) if self.recall.is_some() => RECALL,
            _ if is_ranked(self.config) => Metric::Mrr,
            _ => Metric::RocAuc,
        }
    }

    pub fn baseline(&self) -> Baseline {
        let Part { positives, wanted, .. } = &self.parts[1];
        let popular = self.recall_for(HeldOut::Test).map(|recall| recall.of_popularity(wanted));
        Baseline::of_links([positives.len(), by_source(wanted).count()], popular.unwrap_or_default())
    }

    /// The logistic loss, and the metrics that set all positives against all negatives.
    fn of_pairs(
        &self,
        scoring: &Scoring<impl LinkScorer>,
        Part { positives, negatives, .. }: &Part,
    ) -> Result<(f64, Metrics)> {
        let (own, mut others) = (scoring.listed(positives)?, scoring.listed(negatives)?);
        let (scores, truth) = ([&own[..], &others].concat(), truth([own.len(), others.len()]));
        let scored = || scores.iter().copied().zip(truth.iter().map(|&truth| truth == 1.0));
        let mut metrics = Metrics::default().with(Metric::RocAuc, roc_auc(scored()));
        if self.ranges.len() == 1 {
            others.sort_unstable_by(|a, b| b.total_cmp(a));
            metrics = metrics.with(Metric::AveragePrecision, average_precision(scored()));
            metrics =
                [20, 50, 100].into_iter().fold(metrics, |all, k| all.with(Metric::HitsAt(k), hits(&own, &others, k)));
        }
        let column = Tensor::from_data(TensorData::new(scores.clone(), [scores.len(), 1]), &Device::flex());
        Ok((logistic(column, truth)?.into_scalar(), metrics))
    }

    /// The mean softmax loss, and the metrics of the ranks.
    fn of_ranks(&self, scoring: &Scoring<impl LinkScorer>, part: HeldOut) -> Result<(f64, Metrics)> {
        let (Part { positives, listed, .. }, types) = (&self.parts[part as usize], self.ranges.len());
        let shift = self.data.num_relations() - types;
        let (mut asked, mut each) = (Vec::new(), Vec::new());
        for (end, rivals) in self.given.iter().flat_map(|given| given[part as usize].rivals.iter().enumerate()) {
            let turned = |&[src, kind, dst]: &Link| if end == 0 { [dst, kind + shift, src] } else { [src, kind, dst] };
            let length = (rivals.len() / listed.len()).max(1);
            // A pair by itself costs as much as some dozens in a product.
            asked.extend(listed.iter().map(turned).zip(rivals.chunks(length)).step_by(stride(
                part,
                listed.len(),
                64 * length,
            )));
        }
        if asked.is_empty() {
            let among = |&[_, kind, dst]: &Link| {
                let [sources, destinations] = self.ranges[kind % types].clone();
                let is_forward = kind < types && (shift > 0 || destinations.contains(&dst));
                let nodes = if is_forward { destinations } else { sources };
                (nodes.start, nodes.end)
            };
            let all = self.data.with_reverses(positives);
            let mut all =
                Vec::from_iter(all.iter().copied().step_by(stride(part, all.len(), scoring.embeddings.dims()[0])));
            all.sort_by_key(among);
            for links in all.chunk_by(|a, b| among(a) == among(b)) {
                let (start, end) = among(&links[0]);
                each.push(scoring.rank_among(
                    links,
                    start..end,
                    (&self.known, types > 1 || self.known.iter().any(|link| link[0] == link[2])),
                )?);
            }
        }
        each.push(scoring.rank_against(&asked)?);
        let ranks = Vec::from_iter(each.iter().flat_map(|(_, ranks)| ranks).copied());
        Ok((each.iter().map(|(loss, _)| loss).sum::<f64>() / ranks.len() as f64, Metrics::of_ranks(&ranks)))
    }

    /// The loss of a step of training on these links.
    fn loss_by_source(&self, scoring: &Scoring<impl LinkScorer>, Part { positives, wanted, .. }: &Part) -> Result<f64> {
        let (links, destinations) = match &self.recall {
            Some(recall) => (wanted.clone(), recall.destinations.clone()),
            None => (self.data.with_reverses(positives), 0..scoring.embeddings.dims()[0]),
        };
        let config = self.config.clone().with_batch_size(Some(LEAST_VALIDATED));
        let softmax = Softmax::new(&links, destinations, &config).expect("its negatives are for each source");
        let batch = Vec::from_iter((0..softmax.num_items()).step_by(softmax.num_items().div_ceil(LEAST_VALIDATED)));
        Ok(softmax.draw(&links, &batch, &mut Random::seed_from_u64(config.seed)).loss(scoring)?.into_scalar())
    }

    pub fn evaluate(&self, scoring: &Scoring<impl LinkScorer>, part: HeldOut) -> Result<(f64, Metrics)> {
        let (own, metric) = (&self.parts[part as usize], self.config.metric.unwrap_or(self.default_metric()));
        let (mut loss, mut metrics) = self.of_pairs(scoring, own)?;
        let is_test = part == HeldOut::Test;
        let is_affordable = own.positives.len().saturating_mul(2 * scoring.embeddings.dims()[0]) <= AFFORDABLE_SCORES;
        let wants_ranks = matches!(metric, Metric::Mrr | Metric::HitsAt(..=10));
        if is_ranked(self.config) || wants_ranks || is_test && is_affordable {
            let (of_ranks, more) = self.of_ranks(scoring, part)?;
            (loss, metrics) = (if is_ranked(self.config) { of_ranks } else { loss }, metrics.joined(more));
        }
        let wants_recall = is_test || matches!(metric, Metric::RecallAt(_) | Metric::NdcgAt(_));
        if let Some(recall) = wants_recall.then(|| self.recall_for(part)).flatten() {
            metrics = metrics.joined(recall.of_model(scoring, &own.wanted)?);
        }
        if let Negatives::PerSource(_) = self.config.negatives {
            loss = self.loss_by_source(scoring, own)?;
        }
        Ok((loss, metrics))
    }
}
