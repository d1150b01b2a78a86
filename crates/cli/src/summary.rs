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
}

impl Summary {
    pub fn of(data: &Dataset) -> embergraph::Result<Self> {
        let of_targets = |targets: &Targets| Some((targets.kind(), targets.width()));
        let width = data.encoding(0).width();
        Ok(match data {
            Dataset::Nodes(data) => Self {
                nodes: data.graph.num_nodes(),
                edges: data.graph.num_edges(),
                graphs: 1,
                relations: data.graph.relations().len(),
                features: width,
                targets: of_targets(&data.targets),
            },
            Dataset::Graphs(data) => Self {
                nodes: data.graphs.iter().map(Graph::num_nodes).sum(),
                edges: data.graphs.iter().map(Graph::num_edges).sum(),
                graphs: data.graphs.len(),
                relations: data.num_edge_types.unwrap_or(1),
                features: data.graphs[0].ndata().get::<2>(GraphDataset::FEATURES)?.dims()[1],
                targets: of_targets(&data.targets),
            },
            Dataset::Links(data) => {
                let ([nodes, _], edges) = (data.features.dims(), data.links.triples().len());
                Self { nodes, edges, graphs: 1, relations: data.links.num_types(), features: width, targets: None }
            }
            _ => unreachable!("the crates are released together"),
        })
    }

    pub fn counts(&self) -> Vec<(&'static str, usize)> {
        let Self { nodes, edges, graphs, relations, features, targets } = *self;
        let classes = targets.filter(|(kind, _)| *kind != TargetKind::Values).map_or(0, |(_, width)| width);
        vec![
            ("nodes", nodes),
            ("edges", edges),
            ("graphs", graphs),
            ("relations", relations),
            ("features", features),
            ("classes", classes),
        ]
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
        match self.targets {
            Some((_, 0)) => f.write_str("no labels"),
            Some((TargetKind::Class, width)) => write!(f, "{width} classes"),
            Some((TargetKind::Labels, width)) => write!(f, "{width} labels"),
            Some((_, width)) => write!(f, "regression of width {width}"),
            None => f.write_str("link prediction"),
        }
    }
}
