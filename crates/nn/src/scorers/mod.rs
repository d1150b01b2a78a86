//! Scores for links between nodes, from their embeddings. A higher score is a likelier link.

mod bilinear;
mod distances;

use burn::{module::Module, tensor::Tensor};
use embergraph_error::{Error, Result};
use embergraph_graph_core::TypedEdges;
use embergraph_kernels::{Binary, Edges, Endpoint, Selection, Target, Topology, ops};
use embergraph_tensor::{DynTensor, Unchecked};

pub use self::{
    bilinear::{ComplEx, ComplExConfig, DistMult, DistMultConfig},
    distances::{RotatE, RotatEConfig, TransE, TransEConfig},
};
use crate::{
    LayerInput, Mlp, NodeInput, RowNetwork,
    inputs::Inputs,
    math::{add, column_parts, map, mul, reshape, side_by_side, zip},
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

    /// The vectors that candidates are compared with, for the same arguments. By default they are `sources`.
    fn queries(&self, sources: Tensor<2>, _types: &[usize], _num_types: usize) -> Result<Tensor<2>> {
        Ok(sources)
    }

    /// `[links]`: the N3 penalty of Lacroix et al. (2018), which sums the cubes of the sizes of all factors of a score.
    /// By default those are the two embeddings.
    fn cubes(&self, links: &TypedEdges, x: NodeInput) -> Result<Tensor<1>> {
        summed(on_links("LinkScorer", links, x)?.map(real_cubes))
    }
}

/// A row for each link: that of its source, and that of its destination.
fn on_links(scorer: &'static str, links: &TypedEdges, x: NodeInput) -> Result<[Tensor<2>; 2]> {
    let ([src, dst], topology) = (ends(scorer, links, x)?, links.topology()?);
    Ok([ops::gather(topology, Endpoint::Src, src)?, ops::gather(topology, Endpoint::Dst, dst)?])
}

/// The row of `table` for each of `types`. It goes with `sources` that are `width` wide.
fn of_types(
    scorer: &'static str,
    (table, width): (Tensor<2>, usize),
    sources: &Tensor<2>,
    types: &Selection,
) -> Result<Tensor<2>> {
    let (expected, found) = ([table.dims()[0], width], [types.table_rows(), sources.dims()[1]]);
    if found != expected {
        return Err(Error::shape(scorer, "the link types by the input's width", &expected, &found));
    }
    ops::rows::gather(table.into(), types)?.typed()
}

fn selection(types: &[usize], num_types: usize) -> Result<Selection> {
    Selection::new("link type", types, num_types)
}

/// The real and the imaginary parts, which are the two halves of a row.
fn halves(x: Tensor<2>) -> Result<[Tensor<2>; 2]> {
    match x.dims()[1] {
        width if width.is_multiple_of(2) => Ok(column_parts(x)),
        width => Err(Error::setting("the width of complex embeddings", width, "even")),
    }
}

fn complex_product([a, b]: [Tensor<2>; 2], [c, d]: [Tensor<2>; 2]) -> Result<Tensor<2>> {
    let real = zip(mul(a.clone(), c.clone())?, mul(b.clone(), d.clone())?, Tensor::sub)?;
    side_by_side([real, add(mul(a, d)?, mul(b, c)?)?])
}

fn real_cubes(x: Tensor<2>) -> Result<Tensor<2>> {
    Ok(map(x, |x| x.clone().abs() * x.square()))
}

/// The sum of each row of all `terms`.
fn summed(terms: impl IntoIterator<Item = Result<Tensor<2>>>) -> Result<Tensor<1>> {
    let sums = terms.into_iter().map(|term| ops::row_sums(term?));
    let sum = sums.reduce(|sum, more| add(sum?, more?)).expect("there is a term")?;
    reshape(sum.clone(), [sum.dims()[0]])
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

/// The scorer's trait from its `forward` and `moved`, and from how queries meet candidates.
macro_rules! typed_scorer {
    ($name:ident, $against:expr $(, $cubes:item)?) => {
        impl LinkScorer for $name {
            fn score(&self, links: &TypedEdges, x: NodeInput) -> Result<Tensor<1>> {
                self.forward(links, x)
            }

            fn score_against(&self, sources: Tensor<2>, types: &[usize], num_types: usize, candidates: Tensor<2>) -> Result<Tensor<2>> {
                $against(self, self.queries(sources, types, num_types)?, candidates)
            }

            fn queries(&self, sources: Tensor<2>, types: &[usize], num_types: usize) -> Result<Tensor<2>> {
                self.moved(sources, &selection(types, num_types)?)
            }

            $($cubes)?
        }
    };
}
use typed_scorer;
