//! The sizes of a dataset.

use std::fmt;

use embergraph::{
    Graph,
    data::{Dataset, GraphDataset, TargetKind, Targets},
};

pub struct Summary {
    nodes: usize,
    edges: usize,
    graphs: usize,
    relations: usize,
    pub features: usize,
    /// The kind and width of the targets. Links have none.
    targets: Option<(TargetKind, usize)>,
    edge_features: usize,
    labels_edges: bool,
}

impl Summary {
    pub fn of(data: &Dataset) -> embergraph::Result<Self> {
        let of_targets = |targets: &Targets| Some((targets.kind(), targets.width()));
        let encoding = data.encoding(0);
        let (width, edge_features, labels_edges) =
            (encoding.width(), encoding.edge_width(), matches!(data, Dataset::Edges(_)));
        Ok(match data {
            Dataset::Nodes(data) => Self {
                nodes: data.graph.num_nodes(),
                edges: data.graph.num_edges(),
                graphs: 1,
                relations: data.graph.relations().len(),
                features: width,
                targets: of_targets(&data.targets),
                edge_features: edge_features.max(data.num_edge_features()),
                labels_edges,
            },
            Dataset::Edges(data) => Self {
                nodes: data.graph.num_nodes(),
                edges: data.graph.num_edges(),
                graphs: 1,
                relations: 1,
                features: width,
                targets: of_targets(&data.targets),
                edge_features: edge_features.max(data.edge_features.dims()[1]),
                labels_edges,
            },
            Dataset::Graphs(data) => Self {
                nodes: data.graphs.iter().map(Graph::num_nodes).sum(),
                edges: data.graphs.iter().map(Graph::num_edges).sum(),
                graphs: data.graphs.len(),
                relations: data.num_edge_types.unwrap_or(1),
                features: width.max(data.graphs[0].ndata().get::<2>(GraphDataset::FEATURES)?.dims()[1]),
                targets: of_targets(&data.targets),
                edge_features: edge_features.max(data.num_edge_features()),
                labels_edges,
            },
            Dataset::Links(data) => {
                let ([nodes, _], edges) = (data.features.dims(), data.links.triples().len());
                Self {
                    nodes,
                    edges,
                    graphs: 1,
                    relations: data.links.num_types(),
                    features: width,
                    targets: None,
                    edge_features: 0,
                    labels_edges,
                }
            }
            _ => unreachable!("the crates are released together"),
        })
    }

    pub fn counts(&self) -> Vec<(&'static str, usize)> {
        let Self { nodes, edges, graphs, relations, features, targets, edge_features, .. } = *self;
        let classes = targets.filter(|(kind, _)| *kind != TargetKind::Values).map_or(0, |(_, width)| width);
        let always = [
            ("nodes", nodes),
            ("edges", edges),
            ("graphs", graphs),
            ("relations", relations),
            ("features", features),
            ("classes", classes),
        ];
        always.into_iter().chain((edge_features > 0).then_some(("edge_features", edge_features))).collect()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.graphs > 1 {
            write!(f, "{} graphs, ", self.graphs)?;
        }
        write!(f, "{} nodes, {} edges, ", self.nodes, self.edges)?;
        if self.relations > 1 {
            write!(f, "{} relations, ", self.relations)?;
        }
        write!(f, "{} features, ", self.features)?;
        if self.edge_features > 0 {
            write!(f, "{} features of edges, ", self.edge_features)?;
        }
        match self.targets {
            Some((_, 0)) => f.write_str("no labels"),
            Some((TargetKind::Class, width)) => write!(f, "{width} classes"),
            Some((TargetKind::Labels, width)) => write!(f, "{width} labels"),
            Some((_, width)) => write!(f, "regression of width {width}"),
            None => f.write_str("link prediction"),
        }?;
        f.write_str(if self.labels_edges { " for the edges" } else { "" })
    }
}
