//! Scorers of typed links that move the source, and measure how far it then is from the destination.

use burn::{
    config::Config,
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use embergraph_error::Result;
use embergraph_graph_core::{TypeIndex, TypedEdges};
use embergraph_kernels::{Selection, ops};

use super::{LinkScorer, all_dots, complex_product, halves, of_types, on_links, selection, typed_scorer};
use crate::{
    LayerInput, NodeInput,
    math::{add, filled, map, reshape, side_by_side, zip},
    random::Source,
};

/// `margin` less the root. Rounding can leave a square just below 0, and the root has no slope there.
fn from_squares(squares: Tensor<2>, margin: f64) -> Tensor<2> {
    map(squares, |squares| margin - squares.clamp_min(1e-12).sqrt())
}

fn squared_lengths(x: Tensor<2>) -> Result<Tensor<2>> {
    ops::row_sums(map(x, |x| x.square()))
}

fn row_by_row(queries: Tensor<2>, destinations: Tensor<2>, margin: f64) -> Result<Tensor<1>> {
    let links = queries.dims()[0];
    reshape(from_squares(squared_lengths(zip(queries, destinations, Tensor::sub)?)?, margin), [links])
}

/// `|q - c|² = [-2q, |q|², 1] · [c, 1, |c|²]`, so one product gives all distances.
fn all_with_all(queries: Tensor<2>, candidates: Tensor<2>, margin: f64) -> Result<Tensor<2>> {
    let ones = |x: &Tensor<2>| filled(x, [x.dims()[0], 1], 1.0);
    let left = [map(queries.clone(), |x| x * -2.0), squared_lengths(queries.clone())?, ones(&queries)?];
    let right = [candidates.clone(), ones(&candidates)?, squared_lengths(candidates)?];
    Ok(from_squares(all_dots(side_by_side(left)?, side_by_side(right)?)?, margin))
}

/// The settings of a [`TransE`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct TransEConfig {
    /// The width of the embeddings.
    pub d_input: usize,
    /// The number of link types.
    pub num_relations: usize,
    /// The distance at which the score is 0.
    #[config(default = 6.0)]
    pub margin: f64,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl TransEConfig {
    /// Makes the scorer, with Glorot weights.
    pub fn init(&self, device: &Device) -> TransE {
        let relations = Source::new(self.seed, device).glorot([self.num_relations, self.d_input], device);
        TransE { relations, margin: self.margin }
    }
}

/// `score[u, r, v] = margin - |x[u] + relations[r] - x[v]|` with the Euclidean length, after Bordes et al., "Translating
/// Embeddings for Modeling Multi-relational Data", 2013.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct TransE {
    relations: Param<Tensor<2>>,
    margin: f64,
}

impl TransE {
    /// From `[nodes, d_input]` to a score for each of `links`.
    pub fn forward(&self, links: &TypedEdges, x: impl LayerInput) -> Result<Tensor<1>> {
        let [src, dst] = on_links("TransE", links, x.into())?;
        row_by_row(self.moved(src, links.type_selection())?, dst, self.margin)
    }

    fn moved(&self, sources: Tensor<2>, types: &Selection) -> Result<Tensor<2>> {
        let relations = of_types("TransE", (self.relations.val(), self.relations.dims()[1]), &sources, types)?;
        add(sources, relations)
    }
}

typed_scorer!(TransE, |scorer: &TransE, queries, candidates| all_with_all(queries, candidates, scorer.margin));

/// The settings of a [`RotatE`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct RotatEConfig {
    /// The width of the embeddings, which is even: the real parts, and then the imaginary ones.
    pub d_input: usize,
    /// The number of link types.
    pub num_relations: usize,
    /// The distance at which the score is 0.
    #[config(default = 6.0)]
    pub margin: f64,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl RotatEConfig {
    /// Makes the scorer, with uniform angles.
    pub fn init(&self, device: &Device) -> RotatE {
        let turns = Source::new(self.seed, device).uniform([self.num_relations, self.d_input / 2], 0.5, device);
        RotatE { turns, margin: self.margin }
    }
}

/// `score[u, r, v] = margin - |x[u] * exp(2πi * turns[r]) - x[v]|` with the Euclidean length, after Sun et al., "RotatE:
/// Knowledge Graph Embedding by Relational Rotation in Complex Space", 2019.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct RotatE {
    turns: Param<Tensor<2>>,
    margin: f64,
}

impl RotatE {
    /// From `[nodes, d_input]` to a score for each of `links`.
    pub fn forward(&self, links: &TypedEdges, x: impl LayerInput) -> Result<Tensor<1>> {
        let [src, dst] = on_links("RotatE", links, x.into())?;
        row_by_row(self.moved(src, links.type_selection())?, dst, self.margin)
    }

    fn moved(&self, sources: Tensor<2>, types: &Selection) -> Result<Tensor<2>> {
        let (parts, angles) = (halves(sources.clone())?, map(self.turns.val(), |turns| turns * std::f64::consts::TAU));
        let rotations = side_by_side([map(angles.clone(), Tensor::cos), map(angles, Tensor::sin)])?;
        let rotations = of_types("RotatE", (rotations, 2 * self.turns.dims()[1]), &sources, types)?;
        complex_product(parts, halves(rotations)?)
    }
}

typed_scorer!(RotatE, |scorer: &RotatE, queries, candidates| all_with_all(queries, candidates, scorer.margin));
