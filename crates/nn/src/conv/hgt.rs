//! Hu et al., "Heterogeneous Graph Transformer", 2020.

use std::collections::BTreeMap;

use burn::{
    config::Config,
    module::{Module, Param},
    nn::Linear,
    tensor::{Device, Tensor, activation::sigmoid},
};
use embergraph_error::{Error, Result};
use embergraph_graph_core::{Graph, Relation, Relations};
use embergraph_kernels::{Edges, Selection, Target, Topology, checked_count, ops};
use embergraph_tensor::{DynTensor, Unchecked};

use super::hetero::{input_of, of_destinations};
use crate::{
    RowNetwork,
    attention::Heads,
    input::Rows,
    keyed::Keyed,
    math::{blend, block_diagonal, column_parts, d_input, map, repeated},
    random::{Source, constant},
};

const NAME: &str = "HgtConv";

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

/// On ndarray, the gradient of Burn's own is that of the tanh approximation.
fn gelu(x: Tensor<2>) -> Tensor<2> {
    ((x.clone() / std::f64::consts::SQRT_2).erf() + 1.0) * x / 2.0
}

/// The edges of relations into one node type, with the sources of each after those of the one before.
fn joined(relations: &[Relation]) -> Result<Topology> {
    let mut all = relations[0].topology()?.clone();
    for relation in &relations[1..] {
        let (before, more) = (all.num_src(), relation.topology()?);
        let sources = checked_count("nodes", before + more.num_src())?;
        all.append(&Topology::new(sources, all.num_dst(), more.edges().map(|(src, _)| before + src), more.dst())?)?;
    }
    Ok(all)
}

impl HgtConv {
    /// From `[nodes, d_input]` for each node type to `[nodes, d_output]` for each that a relation of
    /// `graph` points to.
    pub fn forward(
        &self,
        graph: &impl Relations,
        x: &BTreeMap<String, Tensor<2>>,
    ) -> Result<BTreeMap<String, Tensor<2>>> {
        self.heads.check()?;
        if self.heads.d_output() != self.d_output {
            return Err(Error::setting("HgtConv's heads", self.heads.count, "a divisor of d_output"));
        }
        let (mut projected, mut incoming) = (BTreeMap::new(), BTreeMap::<&str, Vec<Relation>>::new());
        for relation in graph.relations() {
            let (src, _, dst) = relation.name();
            incoming.entry(dst).or_default().push(relation);
            for name in [src, dst] {
                if !projected.contains_key(name) {
                    let projection = self.projections.get(&[name])?.1;
                    let shape = [graph.num_sources_of(name)?, d_input(projection)];
                    let rows = Rows::Dense(input_of(x, name)?).checked(NAME, "the input", shape)?;
                    projected.insert(name, column_parts::<3>(rows.through(projection)?));
                }
            }
        }
        let output = |(name, relations): (&str, Vec<Relation>)| {
            let out = map(self.attend(&relations, &projected)?, gelu);
            let (out, own) =
                (self.outputs.get(&[name])?.1.transform(out)?, of_destinations(&relations[0], input_of(x, name)?)?);
            if own.dims() != out.dims() {
                return Ok((name.into(), out));
            }
            let share = repeated(sigmoid(self.skips.get(&[name])?.1.val()), out.dims())?;
            Ok((name.into(), blend(share, out, own)?))
        };
        incoming.into_iter().map(output).collect()
    }

    /// `projected` has each node type's keys, queries and values.
    fn attend(&self, relations: &[Relation], projected: &BTreeMap<&str, [Tensor<2>; 3]>) -> Result<Tensor<2>> {
        let (heads, known) = (self.heads.count, self.key_maps.dims()[0] / self.heads.count);
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for relation in relations {
            let (position, prior) = self.priors.get(&<[&str; 3]>::from(relation.name()))?;
            let own = Selection::new("matrix", (0..heads).map(|head| head * known + position), heads * known)?;
            let maps = |all: &Param<Tensor<3>>| ops::rows::gather(all.val().into(), &own)?.typed::<3, _>();
            let scales = prior.val().reshape([heads, 1, 1]) / (self.heads.width as f64).sqrt();
            let [key, _, value] = projected[relation.name().0].clone();
            keys.push(ops::matmul(key, block_diagonal(maps(&self.key_maps)? * scales)?)?.into());
            values.push(ops::matmul(value, block_diagonal(maps(&self.value_maps)?)?)?.into());
        }
        let (topology, queries) =
            (joined(relations)?, of_destinations(&relations[0], projected[relations[0].name().2][1].clone())?);
        let scores =
            self.heads.dots(&topology, (Target::Src, DynTensor::cat(keys).typed()?), (Target::Dst, queries))?;
        Ok(self.heads.attend(&topology, scores, DynTensor::cat(values).typed()?, None)?.0)
    }
}
