//! Questions to a trained model of links.

use std::ops::Range;

use burn::tensor::Tensor;
use embergraph_data::{LinkDataset, LinkLists, Question};
use embergraph_error::Result;
use embergraph_kernels::{checked_id, ops};
use embergraph_nn::LinkScorer;

use super::{link::Link, scoring::Scoring, top::Ask};
use crate::check_rules;

/// A link that a model proposes.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ScoredLink {
    /// The node that it starts at.
    pub source: usize,
    /// Its type.
    pub relation: usize,
    /// The node that it ends at.
    pub destination: usize,
    /// Higher is likelier.
    pub score: f32,
}

/// Scores links between the nodes of a dataset, and finds the best that it lacks.
///
/// # Errors
/// [`Shape`](embergraph_error::Error::Shape) for embeddings that lack a row for each node,
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a node or a type that is not there, and whatever the scorer
/// returns.
#[derive(Debug, Clone)]
pub struct LinkSearch<S> {
    scorer: S,
    embeddings: Tensor<2>,
    data: LinkDataset,
    /// All links and their reverses, sorted.
    known: Vec<Link>,
    ranges: Vec<[Range<usize>; 2]>,
    /// For each type.
    has_loops: Vec<bool>,
}

impl<S: LinkScorer> LinkSearch<S> {
    /// `scorer` is made for [`LinkDataset::num_relations`] types, and `embeddings` has a row for each node.
    pub fn new(scorer: S, embeddings: Tensor<2>, data: &LinkDataset) -> Result<Self> {
        let shape = [data.num_nodes()?, embeddings.dims()[1]];
        ops::check_shape("the search for links", "the tensor of embeddings", &embeddings.clone().into(), &shape)?;
        let mut has_loops = vec![false; data.links.num_types()];
        data.links.triples().for_each(|[src, kind, dst]| has_loops[kind] |= src == dst);
        let (known, ranges) = (data.with_reverses(&Vec::from_iter(data.links.triples())), data.end_ranges()?);
        let (scorer, embeddings) = (scorer.valid(), embeddings.without_autodiff());
        Ok(Self { scorer, embeddings, data: data.clone(), known, ranges, has_loops })
    }

    /// The data that it searches.
    pub fn data(&self) -> &LinkDataset {
        &self.data
    }

    fn scoring(&self) -> Scoring<'_, S> {
        Scoring { scorer: &self.scorer, embeddings: &self.embeddings, data: &self.data }
    }

    /// One for each source, type and destination.
    pub fn scores(&self, links: &[[usize; 3]]) -> Result<Vec<f32>> {
        self.scoring().listed(links)
    }

    /// For each question, the `count` best links that the data does not have, the best first. They lead to nodes of the
    /// type that its relation has there, and back to the node itself only if the relation has such loops.
    ///
    /// It scores every candidate, in O(questions × nodes × width), and holds one block of scores at a time. A source is
    /// found as the destination of the reverse link.
    pub fn top(&self, questions: &[Question], count: usize) -> Result<Vec<Vec<ScoredLink>>> {
        check_rules(&[("the number of links to find", &count, "at least 1", count > 0)])?;
        let shift = self.data.num_relations() - self.ranges.len();
        let ask = |(at, &Question { node, relation, asks_for_sources, .. }): (usize, &Question)| {
            checked_id("link type", relation, at, self.ranges.len())?;
            Ok(Ask {
                source: node,
                kind: if asks_for_sources { relation + shift } else { relation },
                among: self.ranges[relation][usize::from(!asks_for_sources)].clone(),
                may_be_itself: self.has_loops[relation],
            })
        };
        let found = self.scoring().best(
            &questions.iter().enumerate().map(ask).collect::<Result<Vec<_>>>()?,
            count,
            &self.known,
        )?;
        let link = |asked: &Question, (other, score): (usize, f32)| {
            let [source, destination] = if asked.asks_for_sources { [other, asked.node] } else { [asked.node, other] };
            ScoredLink { source, relation: asked.relation, destination, score }
        };
        Ok(questions
            .iter()
            .zip(found)
            .map(|(asked, found)| found.into_iter().map(|it| link(asked, it)).collect())
            .collect())
    }
}
