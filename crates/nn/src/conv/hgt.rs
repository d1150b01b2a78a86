//! Hu et al., "Heterogeneous Graph Transformer", 2020.

use std::collections::BTreeMap;

use embergraph_graph_core::{Graph, Relation, Relations};
use embergraph_kernels::{Cache, Identity, RawIndex, Selection, Topology, checked_count};
use embergraph_tensor::{DynTensor, Unchecked};

use super::node_types::{incoming, input_of, of_destinations, projected};
use crate::{attention::Heads, keyed::Keyed, kit::*, math::column_parts, rowwise::blend};

/// The settings of an [`HgtConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct HgtConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output, all heads together.
    pub d_output: usize,
    /// The number of heads, which divides `d_output`.
    #[config(default = 1)]
    pub heads: usize,
    /// The node types whose input has another width than `d_input`.
    #[config(default = "BTreeMap::new()")]
    pub d_input_by_type: BTreeMap<String, usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl HgtConvConfig {
    /// Makes the layer for the node types and relations of `graph`.
    pub fn init(&self, graph: &Graph, device: &Device) -> HgtConv {
        let (mut random, width) = (Source::new(self.seed, device), self.d_output / self.heads.max(1));
        let d_input = |name: &str| self.d_input_by_type.get(name).copied().unwrap_or(self.d_input);
        let per_relation = [self.heads * graph.relations().len(), width, width];
        HgtConv {
            projections: Keyed::by_node_type(graph, |name| {
                random.linear([d_input(name), 3 * self.d_output], true, device)
            }),
            outputs: Keyed::by_node_type(graph, |_| random.linear([self.d_output; 2], true, device)),
            skips: Keyed::by_node_type(graph, |_| constant([1], 1.0, device)),
            key_maps: random.glorot(per_relation, device),
            value_maps: random.glorot(per_relation, device),
            priors: Keyed::by_relation(graph, |_| Some(constant([1, self.heads], 1.0, device))),
            heads: Heads::new([self.heads, width], true, 0.0, &mut random, device),
            d_output: self.d_output,
        }
    }
}

/// Attention with a key, query and value projection for each node type, and for each relation `r`
/// and head a matrix for keys, one for values and a prior. The weights `a` are the softmax of
/// `prior[r] * query[v] · (key[u] * key_map[r]) / sqrt(width)` over the edges of all relations into
/// `v`, and `out[v] = output(gelu(sum(a * value[u] * value_map[r])))`. Where input and output are
/// equally wide, a learned gate blends the two.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct HgtConv {
    projections: Keyed<Linear>,
    outputs: Keyed<Linear>,
    skips: Keyed<Param<Tensor<1>>>,
    /// A matrix for each head and, within that, each relation.
    key_maps: Param<Tensor<3>>,
    value_maps: Param<Tensor<3>>,
    priors: Keyed<Param<Tensor<2>>>,
    heads: Heads,
    d_output: usize,
}

/// The edges of relations into one node type, with the sources of each after those of the one before.
fn joined(relations: &[Relation]) -> Result<Topology> {
    /// It is kept with the first, for as long as the others stay the same.
    #[derive(Default)]
    struct Joined(Cache<Vec<Identity>, Result<Topology>>);

    let (first, others) =
        (relations[0].topology()?, relations[1..].iter().map(Edges::topology).collect::<Result<Vec<_>>>()?);
    let append = |mut all: Topology, more: &&Topology| {
        let before = all.num_src();
        let sources = checked_count("nodes", before + more.num_src())?;
        all.append(&Topology::new(sources, all.num_dst(), more.edges().map(|(src, _)| before + src), more.dst())?)?;
        Ok(all)
    };
    if others.is_empty() {
        return Ok(first.clone());
    }
    let key = others.iter().map(|edges| edges.identity()).collect();
    first.derived(Joined::default).0.only(key, || others.iter().try_fold(first.clone(), append))
}

impl HgtConv {
    /// From `[nodes, d_input]` for each node type to `[nodes, d_output]` for each that a relation of
    /// `graph` points to.
    pub fn forward(
        &self,
        graph: &impl Relations,
        x: &BTreeMap<String, Tensor<2>>,
    ) -> Result<BTreeMap<String, Tensor<2>>> {
        self.heads.check_divides(self.d_output)?;
        let projected = projected("HgtConv", graph, x, &self.projections)?;
        let projected = BTreeMap::from_iter(projected.into_iter().map(|(name, rows)| (name, column_parts(rows))));
        let output = |(name, relations): (&str, Vec<Relation>)| {
            let (out, own) =
                (self.attend(&relations, &projected)?, of_destinations(&relations[0], input_of(x, name)?)?);
            let nodes = out.dims()[0];
            let out = self.outputs.get(&[name])?.1.transform(per_row(nodes, edge(out).gelu())?)?;
            if own.dims() != out.dims() {
                return Ok((name.into(), out));
            }
            Ok((name.into(), per_row(nodes, blend(param(self.skips.get(&[name])?.1).sigmoid(), edge(out), edge(own)))?))
        };
        incoming(graph).into_iter().map(output).collect()
    }

    /// `projected` has each node type's keys, queries and values.
    fn attend(&self, relations: &[Relation], projected: &BTreeMap<String, [Tensor<2>; 3]>) -> Result<Tensor<2>> {
        let (heads, known) = (self.heads.count, self.key_maps.dims()[0] / self.heads.count);
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for relation in relations {
            let (position, prior) = self.priors.get(&<[&str; 3]>::from(relation.name()))?;
            let own = Selection::new("matrix", (0..heads).map(|head| head * known + position), heads * known)?;
            let maps = |all: &Param<Tensor<3>>| ops::rows::gather(all.val().into(), &own)?.typed::<3, _>();
            let scales = prior.val().reshape([heads, 1, 1]) / (self.heads.width as f64).sqrt();
            let [key, _, value] = projected[relation.name().0].clone();
            keys.push(ops::matmul_by_head(key, maps(&self.key_maps)? * scales)?.into());
            values.push(ops::matmul_by_head(value, maps(&self.value_maps)?)?.into());
        }
        let queries = of_destinations(&relations[0], projected[relations[0].name().2][1].clone())?;
        let scores = self.heads.dots(src(DynTensor::cat(keys)), dst(queries));
        self.heads.attend_in_steps(&joined(relations)?, scores, 1.0, src(DynTensor::cat(values)))
    }
}
