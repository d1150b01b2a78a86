//! The shape of a dataset's graph and of its classes.

use embergraph_error::Result;
use embergraph_graph_core::Graph;
use embergraph_kernels::{Edges, Endpoint, RawIndex, Topology};
use rayon::prelude::*;

use crate::{Dataset, NodeDataset, TargetKind, Targets};

/// What `embergraph info` tells of a dataset.
///
/// # Errors
/// Those of [`Graph::batch`], for many graphs that do not fit together.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Stats {
    /// Each with its number of nodes.
    pub node_types: Vec<(String, usize)>,
    /// Each with its number of edges.
    pub relations: Vec<(String, usize)>,
    /// Of each node: the edges that end at it, and those that start at it.
    pub degrees: [Vec<u32>; 2],
    /// The nodes that have no edge to or from another.
    pub isolated: usize,
    /// The edges from a node to itself.
    pub self_loops: usize,
    /// The edges that have the ends and the relation of an earlier one.
    pub repeated: usize,
    /// The weights below 0.
    pub negative_weights: usize,
    /// Each class with its number of rows.
    pub classes: Vec<(String, usize)>,
    /// The rows with a known target, unless the task is links.
    pub labelled: Option<usize>,
    /// Of the edges between two labelled nodes, the share within one class, and that share by chance.
    pub homophily: Option<[f64; 2]>,
    labels_edges: bool,
    are_molecules: bool,
    left_out: Vec<String>,
}

fn classes(targets: &Targets, names: &[String]) -> Vec<(String, usize)> {
    let count = if targets.kind() == TargetKind::Class { targets.width() } else { 0 };
    let mut classes =
        Vec::from_iter((0..count).map(|class| (names.get(class).cloned().unwrap_or(class.to_string()), 0)));
    (0..targets.num_rows()).filter_map(|row| targets.class(row)).for_each(|class| classes[class].1 += 1);
    classes
}

fn homophily(edges: &Topology, targets: &Targets) -> Option<[f64; 2]> {
    let (mut ends, mut within, mut all) = (vec![0.0f64; targets.width()], 0.0, 0.0);
    for (src, dst) in edges.edges().filter(|(src, dst)| src != dst) {
        if let (Some(from), Some(to)) = (targets.class(src), targets.class(dst)) {
            [from, to].into_iter().for_each(|class| ends[class] += 0.5);
            (within, all) = (within + f64::from(from == to), all + 1.0);
        }
    }
    (all > 0.0 && targets.num_rows() == edges.num_src())
        .then(|| [within / all, ends.iter().map(|count| (count / all).powi(2)).sum()])
}

/// It takes one node's edges at a time, since a mapped graph's may not fit in memory.
fn repeated(edges: &Topology, types: Option<&[u32]>) -> usize {
    let at_node = |own: &mut Vec<(u32, u32)>, node: usize| {
        let sources = edges.neighbors_at(Endpoint::Dst, node).iter().zip(edges.edges_at(Endpoint::Dst, node));
        own.clear();
        own.extend(sources.map(|(&source, &edge)| (source, types.map_or(0, |types| types[edge as usize]))));
        own.sort_unstable();
        own.windows(2).filter(|pair| pair[0] == pair[1]).count()
    };
    // The index is built on all threads, and so before they are busy.
    edges.incoming();
    (0..edges.num_dst()).into_par_iter().map_init(Vec::new, at_node).sum()
}

fn negative_weights(graph: &Graph) -> usize {
    let weights = graph.relations().filter_map(|relation| relation.edata().field(NodeDataset::WEIGHT).ok());
    weights.map(|weights| weights.into_data().iter::<f64>().filter(|&weight| weight < 0.0).count()).sum()
}

/// The most rows that the warnings name.
const LISTED_ROWS: usize = 100;

impl Stats {
    /// Counts them, in memory that grows with the nodes and not the edges where there is one relation.
    pub fn of(data: &Dataset) -> Result<Self> {
        let (typed, graph) = match data {
            Dataset::Nodes(data) => {
                let is_plain = data.graph.node_types().len() == 1 && data.graph.relations().len() == 1;
                ((!is_plain).then(|| data.graph.typed_edges()).transpose()?, Some(&data.graph))
            }
            Dataset::Graphs(data) => (Some(data.typed_edges_of(&Graph::batch(&data.graphs)?)?), None),
            Dataset::Links(data) => (Some(data.links.clone()), None),
            Dataset::Edges(data) => (Some(data.graph.typed_edges()?), None),
        };
        let edges =
            typed.as_ref().map(Edges::topology).or(graph.map(Edges::topology)).expect("there is one of them")?;
        let types = typed.as_ref().map(|typed| typed.types());
        let mut relations = Vec::from_iter(data.relation_names().into_iter().map(|name| (name, 0)));
        let (mut degrees, mut is_linked) = ([(); 2].map(|()| vec![0; edges.num_src()]), vec![false; edges.num_src()]);
        for (edge, (src, dst)) in edges.edges().enumerate() {
            relations[types.map_or(0, |types| types[edge] as usize)].1 += 1;
            for (degrees, node) in degrees.iter_mut().zip([dst, src]) {
                degrees[node] += 1;
                is_linked[node] |= src != dst;
            }
        }
        let node_types = graph
            .into_iter()
            .flat_map(|graph| graph.node_types().map(|name| Ok((name.into(), graph.num_nodes_of(name)?))));
        let targets = data.targets();
        Ok(Self {
            node_types: node_types.collect::<Result<_>>()?,
            relations,
            degrees,
            isolated: is_linked.iter().filter(|is_linked| !**is_linked).count(),
            self_loops: edges.edges().filter(|(src, dst)| src == dst).count(),
            repeated: repeated(edges, types),
            negative_weights: graph.map_or(0, negative_weights),
            classes: targets.map(|targets| classes(targets, data.class_names())).unwrap_or_default(),
            labelled: targets.map(|targets| (0..targets.num_rows()).filter(|&row| targets.is_known(row)).count()),
            homophily: graph.and(targets).and_then(|targets| homophily(edges, targets)),
            are_molecules: data.columns().are_of_molecules(),
            left_out: if let Dataset::Graphs(data) = data { data.left_out.clone() } else { Vec::new() },
            labels_edges: matches!(data, Dataset::Edges(_)),
        })
    }

    /// What will hurt training on data with that many features.
    pub fn warnings(&self, features: usize) -> Vec<String> {
        let Self { isolated, repeated, negative_weights, classes, .. } = self;
        let present = Vec::from_iter(classes.iter().filter(|(_, count)| *count > 0));
        let mut found = Vec::new();
        let mut warn = |applies: bool, warning: String| found.extend(applies.then_some(warning));
        let count = self.left_out.len();
        let listed =
            if count > LISTED_ROWS { format!(", of which the first {LISTED_ROWS} follow") } else { String::new() };
        warn(count > 0, format!("rows left out as their SMILES cannot be read: {count}{listed}"));
        self.left_out.iter().take(LISTED_ROWS).for_each(|row| warn(true, row.clone()));
        // The ions of a salt are alone by nature.
        warn(*isolated > 0 && !self.are_molecules, format!("isolated nodes ({isolated}) learn nothing from the graph"));
        warn(*repeated > 0, format!("repeated edges ({repeated}) count as often as they are there"));
        warn(
            *negative_weights > 0,
            format!("negative weights ({negative_weights}) count against a neighbour; gcn and appnp refuse them"),
        );
        warn(
            features == 0 && !self.labels_edges,
            "there are no features, so each node gets a learned embedding, and a new one is told from its edges alone"
                .into(),
        );
        if let Some(labelled @ 1..) = self.labelled {
            warn(
                labelled < 50,
                format!("with {labelled} labelled rows, the validation and test figures are mostly noise"),
            );
            warn(present.len() == 1, "there is only one class".into());
            let are_many = present.len() > 20 && 5 * present.len() > labelled;
            warn(
                are_many,
                format!("{} classes in {labelled} rows; is the label a name, or is --regression meant?", present.len()),
            );
        }
        if let (Some((rare, few)), Some((common, many))) =
            (present.iter().min_by_key(|it| it.1), present.iter().max_by_key(|it| it.1))
        {
            warn(
                *many >= 4 * few,
                format!("the classes are unbalanced: {common:?} has {many} rows and {rare:?} {few}; watch macro F1"),
            );
        }
        if let Some([share, chance]) = self.homophily.filter(|_| present.len() > 1) {
            let advice = "so the neighbours say little of a node's class";
            warn(
                share - chance < 0.2 * (1.0 - chance),
                format!("homophily is {share:.2} against {chance:.2} by chance, {advice}"),
            );
        }
        found
    }
}
