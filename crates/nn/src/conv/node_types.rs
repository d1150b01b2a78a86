//! What the layers share that take and give a tensor for each node type.

use std::collections::BTreeMap;

use embergraph_graph_core::{Relation, Relations};

use crate::{keyed::Keyed, kit::*, rows::Rows, sampled::first_rows};

pub(super) type ByType = BTreeMap<String, Tensor<2>>;

pub(super) fn input_of(x: &ByType, node_type: &str) -> Result<Tensor<2>> {
    let missing =
        || Error::mismatch("the node types needed and given", format!("{node_type:?}"), format!("{:?}", x.keys()));
    x.get(node_type).cloned().ok_or_else(missing)
}

/// From the rows of a node type to those of the destinations of `relation`, which in a block are fewer.
pub(super) fn of_destinations(relation: &Relation, x: Tensor<2>) -> Result<Tensor<2>> {
    if relation.origin().is_some() { first_rows(x, relation.edge_list().num_dst()) } else { Ok(x) }
}

/// The relations that point to each node type.
pub(super) fn incoming(graph: &impl Relations) -> BTreeMap<&str, Vec<Relation<'_>>> {
    let mut incoming = BTreeMap::<&str, Vec<Relation>>::new();
    graph.relations().for_each(|relation| incoming.entry(relation.name().2).or_default().push(relation));
    incoming
}

/// The rows of each node type that has a relation, through its projection.
pub(super) fn projected(layer: &'static str, graph: &impl Relations, x: &ByType, by: &Keyed<Linear>) -> Result<ByType> {
    let mut projected = ByType::new();
    for name in graph.relations().flat_map(|relation| [relation.name().0, relation.name().2]) {
        if !projected.contains_key(name) {
            let projection = by.get(&[name])?.1;
            let shape = [graph.num_sources_of(name)?, d_input(projection)];
            projected.insert(
                name.into(),
                Rows::Dense(input_of(x, name)?).checked(layer, "the input", shape)?.through(projection)?,
            );
        }
    }
    Ok(projected)
}
