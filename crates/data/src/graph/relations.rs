//! The graph of an edge list, with a relation for each name and pair of node types.

use std::collections::BTreeMap;

use burn::tensor::{Device, Element, TensorData};
use embergraph_error::{Error, Result};
use embergraph_graph_core::{DEFAULT_NODE_TYPE, Graph};
use embergraph_tensor::DynTensor;

use super::edge_list::EdgeList;

/// The names of the edge fields.
pub(crate) const WEIGHT: &str = "weight";
pub(crate) const SPLIT: &str = "split";
pub(crate) const FEATURES: &str = "x";
/// Each edge's row of the table, while that has columns that are not encoded.
pub(crate) const ROW: &str = "_row";

const RELATION_LIMIT: usize = 4096;
/// Its name where there is a column of node types, but none of relations.
const ONLY_RELATION: &str = "to";

fn field<T: Element>(values: &[T], edges: Option<&[u32]>, device: &Device) -> Result<DynTensor> {
    let values =
        edges.map_or_else(|| values.to_vec(), |edges| edges.iter().map(|&edge| values[edge as usize]).collect());
    let count = values.len();
    DynTensor::from_data(TensorData::new(values, [count]), device)
}

impl EdgeList {
    /// `types` has a name and a count for each run of nodes, or is empty.
    pub fn into_graph(self, nodes: usize, types: &[(String, usize)], device: &Device) -> Result<Graph> {
        let rows = self.features.as_ref().map(|table| Vec::from_iter(0..table.rows as i32));
        let fields = |edges: Option<&[u32]>| {
            let weights = self.weights.iter().map(|weights| Ok((WEIGHT, field(weights, edges, device)?)));
            let parts = self.parts.iter().map(|parts| Ok((SPLIT, field(parts, edges, device)?)));
            let rows = rows.iter().map(|rows| Ok((ROW, field(rows, edges, device)?)));
            let features = self.rows.iter().map(|(width, all)| {
                let chosen = edges.map(|edges| edges.iter().flat_map(|&edge| &all[edge as usize * width..][..*width]));
                let values = chosen.map_or_else(|| all.clone(), |chosen| chosen.copied().collect());
                let shape = [values.len() / width, *width];
                Ok((FEATURES, DynTensor::from_data(TensorData::new(values, shape), device)?))
            });
            weights.chain(parts).chain(rows).chain(features).collect::<Result<_>>()
        };
        let [src, dst] = &self.ends;
        if types.is_empty() && self.relations.is_none() {
            let mut graph = Graph::new(nodes, src, dst)?;
            graph.edata_mut().update(fields(None)?)?;
            return Ok(graph);
        }
        let only = [(DEFAULT_NODE_TYPE.into(), nodes)];
        let types = if types.is_empty() { &only } else { types };
        let starts =
            Vec::from_iter(types.iter().scan(0, |next, (_, count)| Some(std::mem::replace(next, *next + count))));
        let type_of = |node: u32| starts.partition_point(|&start| start <= node as usize) - 1;
        let mut groups: BTreeMap<(usize, &str, usize), Vec<u32>> = BTreeMap::new();
        for (edge, (&from, &to)) in (0u32..).zip(src.iter().zip(dst)) {
            let name =
                self.relations.as_ref().map_or(ONLY_RELATION, |(names, of)| names.at(of[edge as usize] as usize));
            groups.entry((type_of(from), name, type_of(to))).or_default().push(edge);
            if groups.len() > RELATION_LIMIT {
                return Err(Error::TooMany { what: "relations", count: groups.len(), limit: RELATION_LIMIT });
            }
        }
        let mut builder = types.iter().fold(Graph::builder(), |builder, (name, count)| builder.nodes(name, *count));
        for (&(from, name, to), edges) in &groups {
            let [src, dst] = [(src, from), (dst, to)].map(|(ends, kind)| {
                let start = starts[kind];
                edges.iter().map(move |&edge| ends[edge as usize] as usize - start)
            });
            builder = builder.edges((&types[from].0, name, &types[to].0), src, dst);
        }
        let mut graph = builder.build()?;
        for (&(from, name, to), edges) in &groups {
            graph.edata_of_mut((&*types[from].0, name, &*types[to].0))?.update(fields(Some(edges))?)?;
        }
        Ok(graph)
    }
}
