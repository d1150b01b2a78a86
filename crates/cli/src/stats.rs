//! The shape of a dataset's graph and of its classes.

use embergraph::{
    Edges, Graph, Topology,
    data::{Dataset, NodeDataset, TargetKind, Targets},
};
use rayon::slice::ParallelSliceMut;

pub struct Stats {
    pub node_types: Vec<(String, usize)>,
    pub relations: Vec<(String, usize)>,
    /// Of each node: the edges that end at it, and those that start at it.
    pub degrees: [Vec<u32>; 2],
    /// The nodes that have no edge to or from another.
    pub isolated: usize,
    pub self_loops: usize,
    /// The edges that have the ends and the relation of an earlier one.
    pub repeated: usize,
    pub negative_weights: usize,
    /// Each class with its number of rows.
    pub classes: Vec<(String, usize)>,
    /// The rows with a known target, unless the task is links.
    pub labelled: Option<usize>,
    /// Of the edges between two labelled nodes, the share within one class, and that share by chance.
    pub homophily: Option<[f64; 2]>,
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

fn negative_weights(graph: &Graph) -> usize {
    let weights = graph.relations().filter_map(|relation| relation.edata().field(NodeDataset::WEIGHT).ok());
    weights.map(|weights| weights.into_data().iter::<f64>().filter(|&weight| weight < 0.0).count()).sum()
}

impl Stats {
    pub fn of(data: &Dataset) -> embergraph::Result<Self> {
        let (typed, graph) = match data {
            Dataset::Nodes(data) => (data.graph.typed_edges()?, Some(&data.graph)),
            Dataset::Graphs(data) => {
                let input = embergraph::train::ModelInput::of_graphs(data, &Vec::from_iter(0..data.graphs.len()))?;
                (input.typed_edges()?.clone(), None)
            }
            Dataset::Links(data) => (data.links.clone(), None),
            _ => unreachable!("the crates are released together"),
        };
        let (edges, mut relations) =
            (typed.topology()?, Vec::from_iter(data.relation_names().into_iter().map(|name| (name, 0))));
        let (mut degrees, mut is_linked) = ([(); 2].map(|()| vec![0; edges.num_src()]), vec![false; edges.num_src()]);
        for [src, kind, dst] in typed.triples() {
            relations[kind].1 += 1;
            for (degrees, node) in degrees.iter_mut().zip([dst, src]) {
                degrees[node] += 1;
                is_linked[node] |= src != dst;
            }
        }
        let mut sorted = Vec::from_iter(typed.triples().map(|triple| triple.map(|id| id as u32)));
        sorted.par_sort_unstable();
        let node_types = graph
            .into_iter()
            .flat_map(|graph| graph.node_types().map(|name| Ok((name.into(), graph.num_nodes_of(name)?))));
        let targets = data.targets();
        Ok(Self {
            node_types: node_types.collect::<embergraph::Result<_>>()?,
            relations,
            degrees,
            isolated: is_linked.iter().filter(|is_linked| !**is_linked).count(),
            self_loops: edges.edges().filter(|(src, dst)| src == dst).count(),
            repeated: sorted.windows(2).filter(|pair| pair[0] == pair[1]).count(),
            negative_weights: graph.map_or(0, negative_weights),
            classes: targets.map(|targets| classes(targets, data.class_names())).unwrap_or_default(),
            labelled: targets.map(|targets| (0..targets.num_rows()).filter(|&row| targets.is_known(row)).count()),
            homophily: graph.and(targets).and_then(|targets| homophily(edges, targets)),
        })
    }

    /// What will hurt training on data with that many features.
    pub fn warnings(&self, features: usize) -> Vec<String> {
        let Self { isolated, repeated, negative_weights, classes, .. } = self;
        let present = Vec::from_iter(classes.iter().filter(|(_, count)| *count > 0));
        let mut found = Vec::new();
        let mut warn = |applies: bool, warning: String| found.extend(applies.then_some(warning));
        warn(*isolated > 0, format!("isolated nodes ({isolated}) learn nothing from the graph"));
        warn(*repeated > 0, format!("repeated edges ({repeated}) count as often as they are there"));
        warn(
            *negative_weights > 0,
            format!("negative weights ({negative_weights}) can silence a node in gcn and appnp; try --model sage"),
        );
        warn(
            features == 0,
            "there are no features, so each node gets a learned embedding, and new nodes get no prediction".into(),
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
            let advice = "so averaging over neighbours blurs the classes; try --model sage";
            warn(
                share - chance < 0.2 * (1.0 - chance),
                format!("homophily is {share:.2} against {chance:.2} by chance, {advice}"),
            );
        }
        found
    }
}
