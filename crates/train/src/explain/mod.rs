//! What a model's output rests on, by integrated gradients (Sundararajan, Taly and Yan, 2017) and by the masks of
//! GNNExplainer (Ying et al., 2019).

mod config;
mod edges;
mod features;
mod gates;
mod importance;
mod masks;
mod nearby;
mod score;

use embergraph_data::{TargetKind, Targets};
use embergraph_error::{Error, Result};
use embergraph_kernels::checked_ids;

pub use self::{config::ExplainConfig, gates::Gates, importance::Importance, nearby::nearest_nodes};
use self::{
    edges::Removal,
    features::Scaling,
    gates::{Factors, RANKING_STEPS},
    score::Score,
};
use crate::{Model, ModelInput, check_numbers, first_highest, to_host};

/// Whose output is explained.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Subject {
    /// That of the node with this row.
    Node(usize),
    /// That of the input's only graph.
    Graph,
}

/// What [`explain`] finds. The lists have the largest [size](Importance::size) first.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The class, label or value that is explained.
    pub output: usize,
    /// Its probability, or the value.
    pub score: f64,
    /// The same without `edges`. Their gradients sum to the difference.
    pub without_edges: f64,
    /// The same with all features and known labels at 0. Their gradients sum to about the difference.
    pub without_features: f64,
    /// Sources and destinations, among the nodes of all types. One stands for all edges between the two, either way.
    pub edges: Vec<([usize; 2], Importance)>,
    /// Those that have a gradient, over all nodes together.
    pub features: Vec<(usize, Importance)>,
    /// That of [`ModelInput::known_labels`], if there are any.
    pub known_labels: Option<Importance>,
}

fn ranked<T>(things: impl IntoIterator<Item = T>, gradients: Vec<f64>, masks: Vec<f64>) -> Vec<(T, Importance)> {
    let importances = gradients.into_iter().zip(masks).map(|(gradient, mask)| Importance { gradient, mask });
    let mut all = Vec::from_iter(things.into_iter().zip(importances));
    all.sort_by(|a, b| b.1.size().total_cmp(&a.1.size()));
    all
}

/// A model may give rows to the nodes of one type alone.
fn node_of_row(input: &ModelInput, [row, rows]: [usize; 2]) -> Result<usize> {
    let (graph, mut first) = (&input.graph, 0);
    for name in graph.node_types().filter(|_| rows != graph.num_nodes()) {
        match graph.num_nodes_of(name)? {
            count if count == rows => break,
            count => first += count,
        }
    }
    checked_ids("node", [first + row], graph.num_nodes()).map(|_| first + row)
}

/// The edges and features that `model`'s output for one node or graph rests on.
///
/// It takes any model, even one that reads no edge weights, because it takes edges away. Their gradients are those of
/// the mean output in the chance that each is there. That needs some thousands of forward passes, so on a large graph,
/// pass the part around the node. One seed gives one result.
///
/// ```
/// use embergraph::{
///     data::Dataset,
///     prelude::*,
///     train::{Architecture, ExplainConfig, ModelInput, Recipe, Subject, explain},
/// };
///
/// let club = NodeDataset::karate_club(&Device::flex());
/// let data = Dataset::Nodes(club.clone());
/// let model = Recipe::new(Architecture::Gcn, &data).train(&data, |_| {})?.model;
/// let config = ExplainConfig::new().with_edges(8);
/// let why = explain(&model, &ModelInput::of_nodes(&club)?, Subject::Node(11), &config)?;
/// assert!(why.edges[0].0.contains(&11));
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a node or an output that is not there,
/// [`Unsuited`](embergraph_error::Error::Unsuited) for several graphs, [`Setting`](embergraph_error::Error::Setting)
/// for a bad config, and whatever the model returns.
pub fn explain<M: Model>(
    model: &M,
    input: &ModelInput,
    subject: Subject,
    config: &ExplainConfig,
) -> Result<Explanation> {
    config.check()?;
    let (model, input) = (model.valid(), input.clone().for_inference());
    let all = model.forward(&input)?;
    let [rows, width] = all.dims();
    let (row, node) = match subject {
        Subject::Node(row) => (checked_ids("node", [row], rows).map(|_| row)?, Some(node_of_row(&input, [row, rows])?)),
        Subject::Graph if rows == 1 => (0, None),
        Subject::Graph => {
            return Err(Error::unsuited("the model's output", format!("of {rows} rows"), "that of one graph"));
        }
    };
    let own = &to_host(all)[row * width..][..width];
    check_numbers([(row, own)].into_iter())?;
    let output =
        config.output.unwrap_or_else(|| if config.kind == TargetKind::Values { 0 } else { first_highest(own) });
    checked_ids("output", [output], width)?;
    let score = Score::Of { kind: config.kind, row, output };

    let (removal, scaling) =
        (Removal::new(&model, &input, &score, node, config.edges)?, Scaling::new(&model, &input, &score));
    let [whole, without_edges] = [removal.score(|_| true)?, removal.score(|_| false)?];
    let (without_features, of_features) = (scaling.score(&|_| 0.0)?.0, scaling.integrated(config.steps)?);
    let of_edges = removal.integrated([without_edges, whole], config)?;
    let edge_masks = removal.masks(score.loss([without_edges, whole]), config.seed)?;
    let feature_masks = scaling.masks(score.loss([without_features, whole]))?;
    let mut features = ranked(scaling.columns.iter().copied(), of_features, feature_masks);
    let labels = features.iter().position(|&(feature, _)| feature == input.num_features());
    let known_labels = labels.map(|at| features.remove(at).1);
    features.retain(|(_, importance)| importance.gradient != 0.0);
    let edges = ranked(removal.pairs.iter().copied(), of_edges, edge_masks);
    Ok(Explanation { output, score: whole, without_edges, without_features, edges, features, known_labels })
}

/// What each feature adds to the mean probability of the right answer on `rows`, or takes from their mean error.
/// `targets` has a row for each of those. Known labels are the feature behind the last.
pub fn feature_gains<M: Model>(
    model: &M,
    input: &ModelInput,
    rows: &[usize],
    targets: &Targets,
) -> Result<Vec<(usize, f64)>> {
    let score = Score::Right { rows, targets };
    let scaling = Scaling::new(&model.valid(), &input.clone().for_inference(), &score);
    Ok(scaling.columns.iter().copied().zip(scaling.integrated(RANKING_STEPS)?).collect())
}
