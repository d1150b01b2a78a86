//! Scorers of typed links that are linear in each end.

use burn::{
    config::Config,
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use embergraph_error::Result;
use embergraph_graph_core::{TypeIndex, TypedEdges};
use embergraph_kernels::{Edges, Endpoint, Selection, Target, ops};

use super::{
    LinkScorer, all_dots, complex_product, dots, ends, halves, of_types, on_links, real_cubes, selection, summed,
    typed_scorer,
};
use crate::{
    LayerInput, NodeInput,
    math::{add, map, mul},
    random::Source,
};

/// The dot product of each link's destination with its source after `moved`.
fn moved_dots(
    scorer: &'static str,
    (links, x): (&TypedEdges, NodeInput),
    moved: impl Fn(Tensor<2>, &Selection) -> Result<Tensor<2>>,
) -> Result<Tensor<1>> {
    let ([src, dst], topology) = (ends(scorer, links, x)?, links.topology()?);
    dots(topology, (Target::Edge, moved(ops::gather(topology, Endpoint::Src, src)?, links.type_selection())?), dst)
}

/// The rows of each link's type, source and destination.
fn factors(scorer: &'static str, relations: Tensor<2>, links: &TypedEdges, x: NodeInput) -> Result<[Tensor<2>; 3]> {
    let ([src, dst], [_, width]) = (on_links(scorer, links, x)?, relations.dims());
    Ok([of_types(scorer, (relations, width), &src, links.type_selection())?, src, dst])
}

/// The settings of a [`DistMult`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct DistMultConfig {
    /// The width of the embeddings.
    pub d_input: usize,
    /// The number of link types.
    pub num_relations: usize,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl DistMultConfig {
    /// Makes the scorer, with Glorot weights.
    pub fn init(&self, device: &Device) -> DistMult {
        DistMult { relations: Source::new(self.seed, device).glorot([self.num_relations, self.d_input], device) }
    }
}

/// `score[u, r, v] = sum(x[u] * relations[r] * x[v])`, after Yang et al., "Embedding Entities and
/// Relations for Learning and Inference in Knowledge Bases", 2015.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct DistMult {
    relations: Param<Tensor<2>>,
}

impl DistMult {
    /// From `[nodes, d_input]` to a score for each of `links`.
    pub fn forward(&self, links: &TypedEdges, x: impl LayerInput) -> Result<Tensor<1>> {
        moved_dots("DistMult", (links, x.into()), |sources, types| self.moved(sources, types))
    }

    fn moved(&self, sources: Tensor<2>, types: &Selection) -> Result<Tensor<2>> {
        let relations = of_types("DistMult", (self.relations.val(), self.relations.dims()[1]), &sources, types)?;
        mul(sources, relations)
    }
}

typed_scorer!(
    DistMult,
    |_, queries, candidates| all_dots(queries, candidates),
    fn cubes(&self, links: &TypedEdges, x: NodeInput) -> Result<Tensor<1>> {
        summed(factors("DistMult", self.relations.val(), links, x)?.map(real_cubes))
    }
);

/// The settings of a [`ComplEx`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct ComplExConfig {
    /// The width of the embeddings, which is even: the real parts, and then the imaginary ones.
    pub d_input: usize,
    /// The number of link types.
    pub num_relations: usize,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl ComplExConfig {
    /// Makes the scorer, with Glorot weights.
    pub fn init(&self, device: &Device) -> ComplEx {
        ComplEx { relations: Source::new(self.seed, device).glorot([self.num_relations, self.d_input], device) }
    }
}

/// `score[u, r, v] = real(sum(x[u] * relations[r] * conjugate(x[v])))`, after Trouillon et al., "Complex Embeddings for
/// Simple Link Prediction", 2016.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct ComplEx {
    relations: Param<Tensor<2>>,
}

impl ComplEx {
    /// From `[nodes, d_input]` to a score for each of `links`.
    pub fn forward(&self, links: &TypedEdges, x: impl LayerInput) -> Result<Tensor<1>> {
        moved_dots("ComplEx", (links, x.into()), |sources, types| self.moved(sources, types))
    }

    fn moved(&self, sources: Tensor<2>, types: &Selection) -> Result<Tensor<2>> {
        let relations = of_types("ComplEx", (self.relations.val(), self.relations.dims()[1]), &sources, types)?;
        complex_product(halves(sources)?, halves(relations)?)
    }
}

fn complex_cubes(x: Tensor<2>) -> Result<Tensor<2>> {
    let [real, imaginary] = halves(map(x, |x| x.square()))?;
    // The root has no slope at 0.
    Ok(map(add(real, imaginary)?, |squares| (squares.clone() + 1e-12).sqrt() * squares))
}

typed_scorer!(
    ComplEx,
    |_, queries, candidates| all_dots(queries, candidates),
    fn cubes(&self, links: &TypedEdges, x: NodeInput) -> Result<Tensor<1>> {
        summed(factors("ComplEx", self.relations.val(), links, x)?.map(complex_cubes))
    }
);
