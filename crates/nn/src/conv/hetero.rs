//! Any layer, once for each relation.

use std::collections::BTreeMap;

use embergraph_graph_core::{Graph, Relation, Relations};

use super::node_types::{input_of, of_destinations};
use crate::{keyed::Keyed, kit::*, math::elementwise, nodes::NodeInput};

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

impl<L: Module> HeteroConv<L> {
    /// Asks `make` for the layer of each relation of `graph`; one that gets `None` sends nothing. For
    /// layers of different kinds, `L` is an enum of them.
    pub fn new(graph: &Graph, reduce: Reduce, make: impl FnMut(Relation) -> Option<L>) -> Self {
        Self { layers: Keyed::by_relation(graph, make), reduce }
    }

    /// From a tensor for each node type to one for each type that a layer writes to.
    pub fn apply(&self, graph: &impl Relations, x: &BTreeMap<String, Tensor<2>>) -> Result<BTreeMap<String, Tensor<2>>>
    where
        L: Layer,
    {
        self.forward(graph, x, |layer, relation, x| layer.apply(Inputs::new(&relation, x)?))
    }

    /// [`Self::apply`] where `run` calls each layer, and may give it the relation's weights or features. Between two
    /// types, its input is a pair.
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
