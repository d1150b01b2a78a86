use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_graph_core::{DEFAULT_NODE_TYPE, Graph};
use embergraph_kernels::{Edges, Endpoint, RawIndex, Topology};
use hashbrown::HashMap;

use super::{
    ends::EndNames,
    together::{Keyed, drawn, unordered},
};
use crate::{
    Columns, Names, NodeDataset, Split, Targets,
    bytes::limits::zeros,
    columns::{attached::STRUCTURE, numeric::feature_tensor, sparse::Given, split_names::split_of},
    graph::{edge_list::EdgeList, ids::Ids},
};

/// The relations of [`EdgeDataset::as_nodes`]: from an end to its edge, and back.
const ROLES: [&str; 4] = ["source of", "destination of", "from", "to"];

/// One graph whose edges have targets, and may have features.
///
/// # Errors
/// Those of a [`Dataset`](crate::Dataset), and [`Shape`](Error::Shape) for features or targets that lack a row for each
/// node or edge.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EdgeDataset {
    /// All edges, with or without a target, as one relation.
    pub graph: Graph,
    /// `[nodes, features]`. It may have no columns.
    pub features: Tensor<2>,
    /// `[edges, features]`. It may have no columns.
    pub edge_features: Tensor<2>,
    /// A row for each edge. Those in a split are known.
    pub targets: Targets,
    /// The splits of the edges that come with the data. There may be none.
    pub splits: Vec<Split>,
    /// Each node's id, if the data has ids.
    pub node_names: Names,
    /// Each type's name and number of nodes, in the order of the nodes. It may be empty.
    pub node_types: Vec<(String, usize)>,
    /// Each class's name, if the data has names.
    pub class_names: Vec<String>,
    /// The columns of tables that have yet to join the features; see [`Dataset::encoded`](crate::Dataset::encoded).
    pub columns: Columns,
}

impl EdgeDataset {
    /// A dataset without a split.
    pub fn new(graph: Graph, features: Tensor<2>, edge_features: Tensor<2>, targets: Targets) -> Self {
        let (splits, node_names, node_types, class_names, columns) = Default::default();
        Self { graph, features, edge_features, targets, splits, node_names, node_types, class_names, columns }
    }

    pub(crate) fn of_table(edges: EdgeList, (features, ids): (Given, Ids), columns: Columns) -> Result<Self> {
        let ([src, dst], nodes) = (&edges.ends, ids.names.len());
        let (graph, none) = (Graph::new(nodes, src, dst)?, Targets::unknown(src.len()));
        let features = NodeDataset::of_given(graph.clone(), features, none.clone())?.dense()?.features;
        let (targets, class_names) = edges.labels.map_or((none, Vec::new()), |it| (it.targets, it.class_names));
        let known = |(row, part): (usize, i32)| if targets.is_known(row) { part } else { -1 };
        let splits = Vec::from_iter(edges.parts.map(|parts| split_of(parts.into_iter().enumerate().map(known))));
        let edge_features = feature_tensor(Vec::new(), [src.len(), 0], &features.device())?;
        let (node_names, node_types) = (ids.names.texts.into(), ids.types);
        Ok(Self { graph, features, edge_features, targets, splits, node_names, node_types, class_names, columns })
    }

    /// Sets [`Self::splits`].
    #[must_use]
    pub fn with_splits(self, splits: impl IntoIterator<Item = Split>) -> Self {
        Self { splits: splits.into_iter().collect(), ..self }
    }

    /// Those of all relations in turn, if there are several.
    pub(super) fn triples(&self) -> impl Iterator<Item = [usize; 3]> + '_ {
        self.graph.relations().flat_map(|relation| relation.edge_list().edges()).map(|(src, dst)| [src, 0, dst])
    }

    pub(super) fn labelled(&self) -> impl Iterator<Item = Keyed> + '_ {
        self.triples().map(unordered).zip(0..self.targets.num_rows()).filter(|edge| self.targets.is_known(edge.1))
    }

    /// The split for the run with `seed`: one of those given, in turn, or else a random one of the edges whose target is
    /// known. There all edges between two nodes, in either direction, are in one part.
    pub fn split(&self, seed: u64) -> Split {
        drawn((Split::among(&self.splits, seed), seed), self.labelled(), |_| false)
    }

    pub(super) fn end_names(&self) -> EndNames<'_> {
        EndNames::new(&self.node_names, &self.node_types, &self.columns)
    }

    /// A name for each edge, which more edges below it do not change, and then for each node.
    fn names(&self) -> Names {
        let (names, mut repeats) = (self.end_names(), HashMap::new());
        let name = |node: usize| format!("{:?}", names.typed(node));
        let edge = |[src, _, dst]: [usize; 3]| {
            let count = repeats.entry([src, dst]).and_modify(|count| *count += 1).or_insert(0usize);
            format!("{} {} {count}", name(src), name(dst))
        };
        self.triples().map(edge).chain((0..self.graph.num_nodes()).map(name)).collect()
    }

    /// Rows for the edges and then for the nodes, with the columns of the nodes, of the edges and of [`STRUCTURE`].
    fn joint_features(&self, edges: &Topology) -> Result<Tensor<2>> {
        let ([nodes, of_nodes], [count, of_edges]) = (self.features.dims(), self.edge_features.dims());
        let shape @ [_, width] = [count + nodes, of_nodes + of_edges + STRUCTURE.len()];
        let too_large = |reason| Error::unsuited("the table of features", format!("one that {reason}"), "smaller");
        let mut values = zeros(shape).map_err(too_large)?;
        for (given, first) in [(&self.features, count * width), (&self.edge_features, of_nodes)] {
            let (columns, data) = (given.dims()[1], given.to_data());
            data.iter::<f32>()
                .enumerate()
                .for_each(|(at, value)| values[first + at / columns * width + at % columns] = value);
        }
        let (edge_rows, node_rows) = values.split_at_mut(count * width);
        edge_rows.chunks_mut(width).for_each(|row| row[width - 3] = 1.0);
        for (place, end) in [(width - 2, Endpoint::Src), (width - 1, Endpoint::Dst)] {
            node_rows
                .chunks_mut(width)
                .zip(edges.degrees(end))
                .for_each(|(row, degree)| row[place] = (degree as f32).ln_1p());
        }
        feature_tensor(values, shape, &self.features.device())
    }

    /// The same task for a model of nodes, with the [split](Self::split) for `seed`. Edge `i` is node `i`, and the nodes
    /// follow. Four relations join each edge to its source and its destination, there and back, so two layers let an edge
    /// see the other edges of its ends. The edge field [`NodeDataset::EDGE_FEATURES`] tells them to a layer without types.
    ///
    /// The features are those of the nodes, those of the edges, a flag for the edges, and the nodes' two degrees.
    pub fn as_nodes(&self, seed: u64) -> Result<NodeDataset> {
        let (edges, device) = (self.graph.topology()?, self.features.device());
        let (nodes, count) = (edges.check_square("labels on edges")?, edges.num_edges());
        let found = [self.features.dims()[0], self.edge_features.dims()[0], self.targets.num_rows()];
        if found != [nodes, count, count] {
            let what = "the rows of the nodes' features, the edges' features and the targets";
            return Err(Error::shape("labels on edges", what, &[nodes, count, count], &found));
        }
        if !self.columns.is_empty() || !self.columns.attached().is_empty() {
            return Err(Error::unsuited("a column of the data", "not encoded", "encoded by Dataset::encoded"));
        }
        let mut builder = Graph::builder().nodes(DEFAULT_NODE_TYPE, count + nodes);
        for (role, name) in ROLES.into_iter().enumerate() {
            let ends = Vec::from_iter([edges.src(), edges.dst()][role % 2].iter().map(|&node| count + node as usize));
            let (name, own) = ((DEFAULT_NODE_TYPE, name, DEFAULT_NODE_TYPE), Vec::from_iter(0..count));
            builder = if role < 2 { builder.edges(name, ends, own) } else { builder.edges(name, own, ends) };
        }
        let mut graph = builder.build()?;
        for (role, name) in ROLES.into_iter().enumerate() {
            let one_hot = [0, 1, 2, 3].map(|place| f32::from(place == role)).repeat(count);
            let mut fields = graph.edata_of_mut((DEFAULT_NODE_TYPE, name, DEFAULT_NODE_TYPE))?;
            fields.set(NodeDataset::EDGE_FEATURES, feature_tensor(one_hot, [count, ROLES.len()], &device)?)?;
        }
        let data = NodeDataset::new(graph, self.joint_features(edges)?, self.targets.padded([0, nodes]));
        let (node_names, class_names, columns) = (self.names(), self.class_names.clone(), self.columns.clone());
        Ok(NodeDataset { directed: false, node_names, class_names, columns, ..data.with_splits([self.split(seed)]) })
    }
}
