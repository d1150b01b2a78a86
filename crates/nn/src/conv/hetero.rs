//! Any layer, once for each relation.

use std::collections::BTreeMap;

use burn::{module::Module, tensor::Tensor};
use embergraph_error::{Error, Result};
use embergraph_graph_core::{Graph, Relation, Relations};
use embergraph_kernels::{Edges, Reduce};

use crate::{NodeInput, block::first_rows, keyed::Keyed, math::elementwise};

/// `out[v] = reduce(layers[r](x)[v])` over the relations `r` that point to the type of `v`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct HeteroConv<L: Module> {
    layers: Keyed<L>,
    #[module(skip)]
    reduce: Reduce,
}

pub(super) fn input_of(x: &BTreeMap<String, Tensor<2>>, node_type: &str) -> Result<Tensor<2>> {
    let missing =
        || Error::mismatch("the node types needed and given", format!("{node_type:?}"), format!("{:?}", x.keys()));
    x.get(node_type).cloned().ok_or_else(missing)
}

/// From the rows of a node type to those of the destinations of `relation`, which in a block are fewer.
pub(super) fn of_destinations(relation: &Relation, x: Tensor<2>) -> Result<Tensor<2>> {
    if relation.origin().is_some() { first_rows(x, relation.edge_list().num_dst()) } else { Ok(x) }
}

impl<L: Module> HeteroConv<L> {
    /// Asks `make` for the layer of each relation of `graph`; one that gets `None` sends nothing. For
    /// layers of different kinds, `L` is an enum of them.
    pub fn new(graph: &Graph, reduce: Reduce, make: impl FnMut(Relation) -> Option<L>) -> Self {
        Self { layers: Keyed::by_relation(graph, make), reduce }
    }

    /// From a tensor for each node type to one for each type that a layer writes to. `run` calls a
    /// layer, as in `|layer, relation, x| layer.forward(&relation, x)`. Between two types, that `x` is a pair.
    pub fn forward(
        &self,
        graph: &impl Relations,
        x: &BTreeMap<String, Tensor<2>>,
        mut run: impl FnMut(&L, Relation, NodeInput) -> Result<Tensor<2>>,
    ) -> Result<BTreeMap<String, Tensor<2>>> {
        let mut outputs: BTreeMap<&str, Vec<Tensor<2>>> = BTreeMap::new();
        for (key, layer) in self.layers.iter() {
            let (src, dst) = (key[0].as_str(), key[2].as_str());
            let relation = graph.relation((src, key[1].as_str(), dst))?;
            let input = match src == dst {
                true => input_of(x, src)?.into(),
                false => (input_of(x, src)?, of_destinations(&relation, input_of(x, dst)?)?).into(),
            };
            outputs.entry(dst).or_default().push(run(layer, relation, input)?);
        }
        outputs.into_iter().map(|(name, parts)| Ok((name.into(), elementwise(self.reduce, parts)?))).collect()
    }
}
