//! Scores for links between nodes, from their embeddings. A higher score is a likelier link.

use burn::{
    config::Config,
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use embergraph_error::{Error, Result};
use embergraph_graph_core::{TypeIndex, TypedEdges};
use embergraph_kernels::{Binary, Edges, Endpoint, Selection, Target, Topology, ops};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{
    LayerInput, Mlp, NodeInput, RowNetwork,
    inputs::Inputs,
    math::{mul, reshape},
    random::Source,
};

fn ends(scorer: &'static str, links: &impl Edges, x: NodeInput) -> Result<[Tensor<2>; 2]> {
    let mut input = Inputs::new(links, x)?;
    input.layer = scorer;
    input.ends([input.width(); 2])
}

/// What link prediction asks of a scorer.
pub trait LinkScorer: Module {
    /// `[links]`, from the embeddings of the nodes that the links join.
    fn score(&self, links: &TypedEdges, x: NodeInput) -> Result<Tensor<1>>;

    /// `[queries, candidates]`: the score of a link from each row of `sources` to each row of
    /// `candidates`. `types` has each source's type, below `num_types`. By default it lists all those
    /// links for [`Self::score`].
    fn score_against(
        &self,
        sources: Tensor<2>,
        types: &[usize],
        num_types: usize,
        candidates: Tensor<2>,
    ) -> Result<Tensor<2>> {
        let shape @ [rows, columns] = [sources.dims()[0], candidates.dims()[0]];
        let all = 0..embergraph_kernels::checked_count("links", rows * columns)?;
        let links = Topology::new(rows, columns, all.clone().map(|at| at / columns), all.map(|at| at % columns))?;
        let types = types.iter().flat_map(|&kind| std::iter::repeat_n(kind, columns));
        reshape(self.score(&TypedEdges::new(&links, types, num_types)?, (sources, candidates).into())?, shape)
    }
}

fn dots(links: &Topology, lhs: (Target, Tensor<2>), dst: Tensor<2>) -> Result<Tensor<1>> {
    reshape(ops::sddmm(links, Binary::Dot, lhs, (Target::Dst, dst))?, [links.num_edges()])
}

fn all_dots(sources: Tensor<2>, candidates: Tensor<2>) -> Result<Tensor<2>> {
    ops::matmul(sources, DynTensor::from(candidates).permute(&[1, 0]).typed()?)
}

/// `score[u, v] = x[u] · x[v]`, as in Kipf and Welling, "Variational Graph Auto-Encoders", 2016.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug, Default)]
#[non_exhaustive]
pub struct DotScorer {}

impl DotScorer {
    /// Makes the scorer, which has no parameters.
    pub fn new() -> Self {
        Self {}
    }

    /// From `[nodes, width]` to a score for each edge of `links`.
    pub fn forward<G: Edges>(&self, links: &G, x: impl LayerInput) -> Result<Tensor<1>> {
        let ([src, dst], links) = (ends("DotScorer", links, x.into())?, links.topology()?);
        dots(links, (Target::Src, src), dst)
    }
}

impl LinkScorer for DotScorer {
    fn score(&self, links: &TypedEdges, x: NodeInput) -> Result<Tensor<1>> {
        self.forward(links, x)
    }

    fn score_against(&self, sources: Tensor<2>, _: &[usize], _: usize, candidates: Tensor<2>) -> Result<Tensor<2>> {
        all_dots(sources, candidates)
    }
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
        let ([src, dst], topology) = (ends("DistMult", links, x.into())?, links.topology()?);
        dots(
            topology,
            (Target::Edge, self.queries(ops::gather(topology, Endpoint::Src, src)?, links.type_selection())?),
            dst,
        )
    }

    fn queries(&self, sources: Tensor<2>, types: &Selection) -> Result<Tensor<2>> {
        let (expected, found) = (self.relations.dims(), [types.table_rows(), sources.dims()[1]]);
        if found != expected {
            return Err(Error::shape("DistMult", "the link types by the input's width", &expected, &found));
        }
        mul(sources, ops::rows::gather(self.relations.val().into(), types)?.typed()?)
    }
}

impl LinkScorer for DistMult {
    fn score(&self, links: &TypedEdges, x: NodeInput) -> Result<Tensor<1>> {
        self.forward(links, x)
    }

    fn score_against(
        &self,
        sources: Tensor<2>,
        types: &[usize],
        num_types: usize,
        candidates: Tensor<2>,
    ) -> Result<Tensor<2>> {
        all_dots(self.queries(sources, &Selection::new("link type", types, num_types)?)?, candidates)
    }
}

/// `score[u, v] = network(x[u] * x[v])`, as in the baselines of Hu et al., "Open Graph Benchmark", 2020.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct MlpScorer<M: Module = Mlp> {
    network: M,
}

impl<M: RowNetwork> MlpScorer<M> {
    /// `network` has one output.
    pub fn new(network: M) -> Self {
        Self { network }
    }

    /// From `[nodes, width]` to a score for each edge of `links`.
    pub fn forward<G: Edges>(&self, links: &G, x: impl LayerInput) -> Result<Tensor<1>> {
        const NAME: &str = "MlpScorer";
        let ([src, dst], links) = (ends(NAME, links, x.into())?, links.topology()?);
        let scores = self.network.transform(ops::sddmm(links, Binary::Mul, (Target::Src, src), (Target::Dst, dst))?)?;
        ops::check_shape(NAME, "the network's output", &scores.clone().into(), &[links.num_edges(), 1])?;
        reshape(scores, [links.num_edges()])
    }
}

impl<M: RowNetwork> LinkScorer for MlpScorer<M> {
    fn score(&self, links: &TypedEdges, x: NodeInput) -> Result<Tensor<1>> {
        self.forward(links, x)
    }
}
