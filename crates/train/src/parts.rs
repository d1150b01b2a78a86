//! Parts of a model's input.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_graph_core::{Graph, TypedEdges};
use embergraph_kernels::{Endpoint, RawIndex, Selection, ops};
use std::collections::HashMap;

use crate::{ModelInput, rows_of};

impl ModelInput {
    /// Gives `part` the types, weights, directions and features of the edges `kept`, which are its own in their order.
    fn with_values_of(&self, mut part: Self, kept: &[usize]) -> Result<Self> {
        let (chosen, typed) = (Selection::new("edge", kept, self.graph.num_edges())?, self.typed_edges()?);
        let gathered = |values: &Option<Tensor<1>>| {
            values.clone().map(|it| ops::rows::gather(it.into(), &chosen)?.typed()).transpose()
        };
        (part.edge_weights, part.edge_directions) = (gathered(&self.edge_weights)?, gathered(&self.edge_directions)?);
        part.edge_features = self.edge_features.as_ref().map(|rows| rows_of(rows, kept.iter().copied())).transpose()?;
        let edges =
            TypedEdges::new(part.all_edges()?, kept.iter().map(|&edge| typed.types()[edge]), typed.num_types())?;
        Ok(part.with_typed_edges(edges))
    }

    /// With all nodes, and those of [`Self::all_edges`] for which `is_kept` holds. The graph keeps its types and fields.
    pub(crate) fn with_edges(&self, is_kept: impl Fn(usize) -> bool) -> Result<Self> {
        let (mut graph, mut first) = (self.graph.clone(), 0);
        for relation in self.graph.relations() {
            let removed = (0..relation.num_edges()).filter(|edge| !is_kept(first + edge));
            graph.relation_mut(relation.name())?.remove_edges(removed)?;
            first += relation.num_edges();
        }
        let mut part = Self::new(graph, self.features.clone());
        (part.sparse_features, part.known_labels) = (self.sparse_features.clone(), self.known_labels.clone());
        self.with_values_of(part, &Vec::from_iter((0..first).filter(|&edge| is_kept(edge))))
    }

    /// With `nodes` of [`Self::all_edges`] in that order, which has no repeats, and the edges between them. Its graph has
    /// one relation and no fields, and [`Self::typed_edges`] has the types.
    pub fn with_nodes(&self, nodes: &[usize]) -> Result<Self> {
        let (edges, rows) = (self.all_edges()?, |table: &Tensor<2>| rows_of(table, nodes.iter().copied()));
        embergraph_kernels::checked_ids("node", nodes, edges.num_dst())?;
        let places: HashMap<u32, usize> = nodes.iter().map(|&node| node as u32).zip(0..).collect();
        let into = nodes.iter().flat_map(|&node| edges.edges_at(Endpoint::Dst, node)).map(|&edge| edge as usize);
        let mut kept = Vec::from_iter(into.filter(|&edge| places.contains_key(&edges.src()[edge])));
        kept.sort_unstable();
        let ends = kept.iter().map(|&edge| (places[&edges.src()[edge]], places[&edges.dst()[edge]]));
        let mut part = Self::new(Graph::from_edges(nodes.len(), ends)?, rows(&self.features)?);
        part.sparse_features = self.sparse_features.as_ref().map(|matrix| matrix.select_rows(nodes)).transpose()?;
        part.known_labels = self.known_labels.as_ref().map(rows).transpose()?;
        self.with_values_of(part, &kept)
    }
}
