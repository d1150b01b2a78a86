//! What all kinds of dataset can do.

use embergraph_error::{Error, Result};
use embergraph_graph_core::{DEFAULT_NODE_TYPE, Graph};

use crate::{
    Columns, EdgeDataset, Encoding, GraphDataset, LinkDataset, LinkLists, Metric, NodeDataset, Split, Targets,
    columns::{rule::Scaling, split_names::split_of},
};

/// Data for one of the kinds of task.
///
/// ```
/// use embergraph::{data::Dataset, prelude::*};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("club.graph");
/// Dataset::Nodes(NodeDataset::karate_club(&Device::flex())).save(&path)?;
/// assert_eq!(Dataset::map(&path)?.split(0).train, [0, 33]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`Read`](embergraph_error::Error::Read) or [`Write`](embergraph_error::Error::Write) for a file that the
/// system refuses, and [`Format`](embergraph_error::Error::Format) for one that is damaged, ambiguous or past a
/// limit. [`Mismatch`](embergraph_error::Error::Mismatch) from `encoded`, for columns that are not those of the
/// encoding.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a program holds one or two")]
pub enum Dataset {
    /// A target for each node.
    Nodes(NodeDataset),
    /// A target for each graph.
    Graphs(GraphDataset),
    /// Links to predict.
    Links(LinkDataset),
    /// A target for each edge.
    Edges(EdgeDataset),
}

/// Where the node types have names, a relation's is `source:name:destination`.
fn relation_names(graph: &Graph) -> Vec<String> {
    let name = |relation: (&str, &str, &str)| match relation {
        (DEFAULT_NODE_TYPE, name, DEFAULT_NODE_TYPE) => name.into(),
        (from, name, to) => format!("{from}:{name}:{to}"),
    };
    graph.relations().map(|relation| name(relation.name())).collect()
}

impl Dataset {
    /// The same data with the reverse of each edge that has none.
    pub fn undirected(self) -> Result<Self> {
        Ok(match self {
            Self::Nodes(data) => {
                let graph = data.graph.add_missing_reverse_edges_marked(NodeDataset::DIRECTION)?;
                Self::Nodes(NodeDataset { graph, directed: false, ..data })
            }
            Self::Graphs(data) => {
                let graphs = data.graphs.iter().map(Graph::add_missing_reverse_edges).collect::<Result<_, _>>()?;
                Self::Graphs(GraphDataset { graphs, directed: false, ..data })
            }
            Self::Links(data) => Self::Links(data.with_directed(false)),
            Self::Edges(_) => self,
        })
    }

    /// Whether [`Self::undirected`] has yet to be called.
    pub fn is_directed(&self) -> bool {
        match self {
            Self::Nodes(NodeDataset { directed, .. })
            | Self::Graphs(GraphDataset { directed, .. })
            | Self::Links(LinkDataset { directed, .. }) => *directed,
            // An edge hears of both its ends, and tells them apart.
            Self::Edges(_) => false,
        }
    }

    /// The edges of one graph as links to predict, with its relations as their types. The edge field
    /// [`NodeDataset::SPLIT`] gives their split, if it is there. Targets are dropped.
    pub fn into_links(self) -> Result<Self> {
        let NodeDataset { graph, features, directed, node_names, columns, .. } = match self {
            Self::Nodes(data) => data.dense()?,
            Self::Links(_) => return Ok(self),
            Self::Edges(_) => {
                return Err(Error::unsuited("the data", "labels on edges", "without them to predict links"));
            }
            Self::Graphs(_) => {
                return Err(Error::unsuited("the data", "many graphs", "one graph to predict links"));
            }
        };
        let field = |name: &str| {
            let each =
                graph.relations().map(|relation| relation.edata().field(name).ok().map(|field| field.into_data()));
            let each = each.collect::<Option<Vec<_>>>().filter(|each| !each.is_empty())?;
            Some(Vec::from_iter(each.iter().flat_map(|values| values.iter::<f32>())))
        };
        let split = field(NodeDataset::SPLIT).map(|parts| split_of(parts.into_iter().map(|part| part as i32)));
        let counted = |name: &str| Ok((name.to_string(), graph.num_nodes_of(name)?));
        let data = LinkDataset {
            node_types: graph.node_types().map(counted).collect::<Result<_>>()?,
            weights: field(NodeDataset::WEIGHT),
            ..LinkDataset::new(graph.typed_edges()?, features).with_splits(split)
        };
        Ok(Self::Links(LinkDataset { directed, node_names, columns, type_names: relation_names(&graph), ..data }))
    }

    /// What is to be predicted for each node, graph or edge. Links have none.
    pub fn targets(&self) -> Option<&Targets> {
        match self {
            Self::Nodes(NodeDataset { targets, .. })
            | Self::Graphs(GraphDataset { targets, .. })
            | Self::Edges(EdgeDataset { targets, .. }) => Some(targets),
            Self::Links(_) => None,
        }
    }

    /// Whether the edges of its one graph have weights.
    pub fn has_weights(&self) -> bool {
        match self {
            Self::Nodes(data) => data.has_weights(),
            Self::Links(data) => data.weights.is_some(),
            Self::Graphs(_) | Self::Edges(_) => false,
        }
    }

    /// The metric by which the data's publishers compare results.
    pub fn metric(&self) -> Option<Metric> {
        match self {
            Self::Nodes(NodeDataset { metric, .. })
            | Self::Graphs(GraphDataset { metric, .. })
            | Self::Links(LinkDataset { metric, .. }) => *metric,
            Self::Edges(_) => None,
        }
    }

    /// Each class's name, if the data has names.
    pub fn class_names(&self) -> &[String] {
        match self {
            Self::Nodes(NodeDataset { class_names, .. })
            | Self::Graphs(GraphDataset { class_names, .. })
            | Self::Edges(EdgeDataset { class_names, .. }) => class_names,
            Self::Links(_) => &[],
        }
    }

    /// The split of nodes, graphs, links or edges for the run with `seed`.
    pub fn split(&self, seed: u64) -> Split {
        match self {
            Self::Nodes(data) => data.split(seed),
            Self::Graphs(data) => data.split(seed),
            Self::Links(data) => data.split(seed),
            Self::Edges(data) => data.split(seed),
        }
    }

    /// The columns of a node table that have yet to join the features.
    pub fn columns(&self) -> &Columns {
        match self {
            Self::Nodes(NodeDataset { columns, .. })
            | Self::Links(LinkDataset { columns, .. })
            | Self::Graphs(GraphDataset { columns, .. })
            | Self::Edges(EdgeDataset { columns, .. }) => columns,
        }
    }

    /// The names of the relations or edge types, in their order. Types without names have their numbers.
    pub fn relation_names(&self) -> Vec<String> {
        let numbered = |count: usize| (0..count).map(|kind| kind.to_string()).collect();
        match self {
            Self::Nodes(NodeDataset { graph, .. }) | Self::Edges(EdgeDataset { graph, .. }) => relation_names(graph),
            Self::Graphs(GraphDataset { num_edge_types: Some(count), .. }) => numbered(*count),
            Self::Graphs(data) => data.graphs.first().map(relation_names).unwrap_or_default(),
            Self::Links(data) => data.full_type_names(),
        }
    }

    /// How the columns become features in the run with `seed`. Numbers are standardised on its training
    /// nodes or edges, and else on all.
    pub fn encoding(&self, seed: u64) -> Encoding {
        self.encoding_with(seed, Scaling::Robust)
    }

    pub(crate) fn encoding_with(&self, seed: u64, scaling: Scaling) -> Encoding {
        let edges = matches!(self, Self::Edges(_)).then(|| self.split(seed).train);
        let of_nodes = match self {
            Self::Nodes(data) => {
                let rows = data.columns.are_raw().then(|| data.split(seed).train);
                Encoding::fit(&data.columns, &data.features, rows.as_deref(), scaling)
                    .behind(data.sparse_features.as_ref().map_or(0, |matrix| matrix.shape()[1]))
            }
            Self::Links(LinkDataset { columns, features, .. }) | Self::Edges(EdgeDataset { columns, features, .. }) => {
                Encoding::fit(columns, features, None, scaling)
            }
            Self::Graphs(data) if data.columns.are_from_tables() => return data.table_encoding(seed),
            Self::Graphs(data) => Encoding::of_graphs(data.one_hots.clone()),
        };
        let training = matches!(self, Self::Nodes(_) if !self.columns().is_empty()).then(|| self.split(seed).train);
        let encoding = of_nodes.with_attached(self.columns(), edges.as_deref());
        encoding.without_mere_names(self.columns(), self.targets().zip(training.as_deref()))
    }

    /// The same data with its columns behind its features, and graphs with the encoding's one-hot features.
    /// A recipe does this itself; a model of your own
    /// needs it done first.
    pub fn encoded(mut self, encoding: &Encoding) -> Result<Self> {
        if encoding.scales_given() {
            self = self.dense()?;
        }
        match &mut self {
            Self::Nodes(data) => data.encode_edges(encoding)?,
            Self::Edges(EdgeDataset { edge_features, columns, .. }) => {
                let encoded = encoding.apply_to_edges(columns, &edge_features.device())?;
                *edge_features = encoded.unwrap_or_else(|| edge_features.clone());
            }
            _ => {}
        }
        match &mut self {
            Self::Nodes(NodeDataset { features, sparse_features: Some(matrix), columns, .. }) => {
                (*matrix, *features) = encoding.apply_to_sparse(columns, matrix, features.clone())?;
                *columns = columns.spent();
            }
            Self::Nodes(NodeDataset { features, columns, .. })
            | Self::Links(LinkDataset { features, columns, .. })
            | Self::Edges(EdgeDataset { features, columns, .. }) => {
                (*features, *columns) = (encoding.apply(columns, features.clone())?, columns.spent());
            }
            Self::Graphs(data) => {
                data.recode(encoding.one_hots.as_ref())?;
                data.encode_columns(encoding)?;
            }
        }
        Ok(self)
    }
}
