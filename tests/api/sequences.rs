//! Random sequences of calls, valid and not, against a graph made of plain lists.

use embergraph::{Error, Result, burn::tensor::TensorData, prelude::*};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::support::field;

const TYPES: [&str; 3] = ["a", "b", "unknown"];
/// Each with the positions of its types.
const RELATIONS: [(&str, usize, usize); 4] = [("aa", 0, 0), ("ab", 0, 1), ("ba", 1, 0), ("unknown", 0, 0)];

/// A node has an input `h` and an output `o`, and an edge a weight `w`. All are small whole numbers, and so exact.
#[derive(Debug, Clone, Default, PartialEq)]
struct Lists {
    nodes: [Vec<[f64; 2]>; 2],
    edges: [Vec<(usize, usize, f64)>; 3],
}

#[derive(Debug, Clone, Copy)]
enum Sent {
    Builtin,
    Closure,
    Failing,
    MissingField,
}

#[derive(Debug, Clone)]
enum Reach {
    All,
    Pull(Vec<i64>),
    Push(Vec<i64>),
    Edges(Vec<i64>),
    Frontiers(Vec<Vec<i64>>),
}

/// The first number is the position of a type or of a relation.
#[derive(Debug, Clone)]
enum Call {
    AddNodes(usize, usize),
    RemoveNodes(usize, Vec<i64>),
    SetNodes(usize, Vec<f64>),
    SetRows(usize, Vec<i64>, Vec<f64>),
    AddEdges(usize, Vec<i64>, Vec<i64>),
    RemoveEdges(usize, Vec<i64>),
    SetEdges(usize, Vec<f64>),
    Subgraph([Vec<i64>; 2]),
    AddSelfLoops,
    /// With whether it takes the maximum and not the sum, and whether a closure does that.
    Pass(usize, Reach, Sent, [bool; 2]),
}

fn valid(ids: &[i64], count: usize) -> Option<Vec<usize>> {
    ids.iter().map(|&id| usize::try_from(id).ok().filter(|&id| id < count)).collect()
}

fn distinct(ids: &[i64], count: usize) -> Option<Vec<usize>> {
    valid(ids, count).filter(|ids| (0..ids.len()).all(|at| !ids[..at].contains(&ids[at])))
}

impl Lists {
    fn of(graph: &Graph) -> Self {
        let nodes = [0, 1].map(|at| {
            let [h, o] = ["h", "o"].map(|name| field(graph.ndata_of(TYPES[at]).unwrap(), name));
            assert_eq!([h.len(), o.len()], [graph.num_nodes_of(TYPES[at]).unwrap(); 2]);
            h.into_iter().zip(o).map(Into::into).collect()
        });
        let edges = [0, 1, 2].map(|at| {
            let relation = graph.relation(RELATIONS[at].0).unwrap();
            let (ends, weights) = (relation.edges().unwrap(), field(relation.edata(), "w"));
            assert_eq!(ends.len(), weights.len());
            // The index must follow every change.
            for (node, degree) in relation.in_degrees().unwrap().into_iter().enumerate() {
                let sources = Vec::from_iter(ends.iter().filter(|end| end.1 == node).map(|end| end.0));
                assert_eq!((degree, relation.predecessors(node).unwrap()), (sources.len(), sources));
            }
            ends.into_iter().zip(weights).map(|((src, dst), weight)| (src, dst, weight)).collect()
        });
        Self { nodes, edges }
    }

    fn keep(&mut self, node_type: usize, kept: &[usize]) {
        self.nodes[node_type] = kept.iter().map(|&node| self.nodes[node_type][node]).collect();
        let new = |of: usize, node: usize| {
            if of == node_type { kept.iter().position(|&old| old == node) } else { Some(node) }
        };
        for (edges, (_, from, to)) in self.edges.iter_mut().zip(RELATIONS) {
            *edges =
                edges.iter().filter_map(|&(src, dst, weight)| Some((new(from, src)?, new(to, dst)?, weight))).collect();
        }
    }

    fn pass(&mut self, relation: usize, reach: &Reach, sent: Sent, is_max: bool) -> Option<()> {
        let ((_, from, to), edges) = (RELATIONS[relation], self.edges.get(relation)?.clone());
        let (all, [sources, destinations]) = (0..edges.len(), [from, to].map(|at| self.nodes[at].len()));
        let along = |chosen: Vec<usize>| (Vec::from_iter(chosen.iter().map(|&edge| edges[edge].1)), chosen);
        let (nodes, chosen) = match reach {
            Reach::All => ((0..destinations).collect(), all.collect()),
            Reach::Pull(nodes) => (valid(nodes, destinations)?, all.collect()),
            Reach::Frontiers(frontiers) => (valid(&frontiers.concat(), destinations)?, all.collect()),
            Reach::Push(nodes) => {
                valid(nodes, sources).map(|nodes| along(all.filter(|&at| nodes.contains(&edges[at].0)).collect()))?
            }
            Reach::Edges(ids) => along(valid(ids, edges.len())?),
        };
        matches!(sent, Sent::Builtin | Sent::Closure).then_some(())?;
        for node in nodes {
            let incoming = edges.iter().enumerate().filter(|(edge, ends)| ends.1 == node && chosen.contains(edge));
            let messages = incoming.map(|(_, &(src, _, weight))| self.nodes[from][src][0] * weight);
            self.nodes[to][node][1] = messages.reduce(|a, b| if is_max { a.max(b) } else { a + b }).unwrap_or(0.0);
        }
        Some(())
    }

    /// `None` for a call that must be refused.
    fn after(mut self, call: &Call) -> Option<Self> {
        match call {
            Call::AddNodes(at, count) => {
                self.nodes.get_mut(*at)?.extend(vec![[7.0, 0.0]; (*count < 9).then_some(*count)?])
            }
            Call::RemoveNodes(at, ids) => {
                let count = self.nodes.get(*at)?.len();
                let gone = valid(ids, count)?;
                self.keep(*at, &Vec::from_iter((0..count).filter(|node| !gone.contains(node))));
                let touched = self.edges.iter_mut().zip(RELATIONS).filter(|(_, (_, from, to))| from == at || to == at);
                touched.for_each(|(edges, _)| edges.sort_by_key(|edge| edge.0));
            }
            Call::SetNodes(at, values) => {
                let nodes = self.nodes.get_mut(*at).filter(|nodes| nodes.len() == values.len())?;
                nodes.iter_mut().zip(values).for_each(|(node, value)| node[0] = *value);
            }
            Call::SetRows(at, ids, values) => {
                let nodes = self.nodes.get_mut(*at).filter(|_| ids.len() == values.len())?;
                distinct(ids, nodes.len())?.into_iter().zip(values).for_each(|(node, value)| nodes[node][0] = *value);
            }
            Call::AddEdges(at, src, dst) => {
                let (edges, (_, from, to)) =
                    (self.edges.get_mut(*at).filter(|_| src.len() == dst.len())?, RELATIONS[*at]);
                let ends = valid(src, self.nodes[from].len())?.into_iter().zip(valid(dst, self.nodes[to].len())?);
                edges.extend(ends.map(|(src, dst)| (src, dst, 2.0)));
            }
            Call::RemoveEdges(at, ids) => {
                let edges = self.edges.get_mut(*at)?;
                let gone = valid(ids, edges.len())?;
                *edges = (0..edges.len()).filter(|edge| !gone.contains(edge)).map(|edge| edges[edge]).collect();
            }
            Call::SetEdges(at, values) => {
                let edges = self.edges.get_mut(*at).filter(|edges| edges.len() == values.len())?;
                edges.iter_mut().zip(values).for_each(|(edge, value)| edge.2 = *value);
            }
            Call::Subgraph(ids) => {
                (0..2).try_for_each(|at| distinct(&ids[at], self.nodes[at].len()).map(|kept| self.keep(at, &kept)))?
            }
            Call::AddSelfLoops => self.edges[0].extend((0..self.nodes[0].len()).map(|node| (node, node, 2.0))),
            Call::Pass(at, reach, sent, [is_max, _]) => self.pass(*at, reach, *sent, *is_max)?,
        }
        Some(self)
    }
}

fn tensor(values: &[f64]) -> DynTensor {
    DynTensor::from_data(TensorData::new(values.to_vec(), [values.len()]), &Device::flex()).unwrap()
}

fn pass(graph: &mut Graph, at: usize, reach: &Reach, sent: Sent, [is_max, is_closure]: [bool; 2]) -> Result<()> {
    let message = match sent {
        Sent::Builtin => message::u_mul_e("h", "w", "m").into(),
        Sent::Closure => message::custom(|edges| Ok(Frame::of("m", edges.src::<1>("h")? * edges.data::<1>("w")?))),
        Sent::Failing => message::custom(|_| Err(Error::user("no"))),
        Sent::MissingField => message::u_mul_e("h", "none", "m").into(),
    };
    let reducer = match is_closure {
        false => reduce::by(if is_max { Reduce::Max } else { Reduce::Sum }, "m", "o").into(),
        true => reduce::custom(move |nodes| {
            let mailbox = nodes.mailbox::<2>("m")?;
            Ok(Frame::of("o", if is_max { mailbox.max_dim(1) } else { mailbox.sum_dim(1) }.squeeze_dim::<1>(1)))
        }),
    };
    let mut relation = graph.relation_mut(RELATIONS[at].0)?;
    match reach {
        Reach::All => relation.update_all(message, reducer),
        Reach::Pull(nodes) => relation.pull(nodes, message, reducer),
        Reach::Push(nodes) => relation.push(nodes, message, reducer),
        Reach::Edges(edges) => relation.send_and_recv(edges, message, reducer),
        Reach::Frontiers(frontiers) => relation.prop_nodes(frontiers, message, reducer),
    }
}

fn apply(graph: &mut Graph, call: &Call) -> Result<()> {
    match call {
        Call::AddNodes(at, count) => graph.add_nodes_of(TYPES[*at], *count).map(drop),
        Call::RemoveNodes(at, ids) => graph.remove_nodes_of(TYPES[*at], ids),
        Call::SetNodes(at, values) => graph.ndata_of_mut(TYPES[*at])?.set("h", tensor(values)),
        Call::SetRows(at, ids, values) => graph.ndata_of_mut(TYPES[*at])?.set_rows("h", ids, tensor(values)),
        Call::AddEdges(at, src, dst) => graph.relation_mut(RELATIONS[*at].0)?.add_edges(src, dst).map(drop),
        Call::RemoveEdges(at, ids) => graph.relation_mut(RELATIONS[*at].0)?.remove_edges(ids),
        Call::SetEdges(at, values) => graph.edata_of_mut(RELATIONS[*at].0)?.set("w", tensor(values)),
        Call::Subgraph(ids) => graph.node_subgraph_of(TYPES.into_iter().zip(ids)).map(|part| *graph = part),
        Call::AddSelfLoops => graph.add_self_loops().map(|looped| *graph = looped),
        Call::Pass(at, reach, sent, how) => pass(graph, *at, reach, *sent, *how),
    }
}

struct Dice(Xoshiro256PlusPlus);

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count.max(1))
    }

    /// `right`, or now and then `wrong`.
    fn mostly<T>(&mut self, right: T, wrong: T) -> T {
        if self.below(25) == 0 { wrong } else { right }
    }

    fn ids(&mut self, length: usize, count: usize) -> Vec<i64> {
        let id = |_| {
            let (right, wrong) = (self.below(count) as i64, [-1, count as i64, 1 << 32][self.below(3)]);
            self.mostly(right, wrong)
        };
        (0..length).map(id).collect()
    }

    fn values(&mut self, length: usize) -> Vec<f64> {
        (0..self.mostly(length, length + 1)).map(|_| self.below(9) as f64 - 4.0).collect()
    }

    fn call(&mut self, lists: &Lists) -> Call {
        let [node_type, relation, few] = [2, 3, 5].map(|count| self.below(count));
        let ((_, from, to), edges) = (RELATIONS[relation], lists.edges[relation].len());
        let [nodes, sources, destinations] = [node_type, from, to].map(|at| lists.nodes[at].len());
        let (node_type, relation, as_many) =
            (self.mostly(node_type, 2), self.mostly(relation, 3), self.mostly(few, few + 1));
        match self.below(24) {
            0..3 => Call::AddNodes(node_type, self.mostly(few, usize::MAX)),
            3 => Call::RemoveNodes(node_type, self.ids(few, nodes)),
            4..6 => Call::SetNodes(node_type, self.values(nodes)),
            6 => Call::SetRows(node_type, self.ids(few, nodes), self.values(few)),
            7..13 => Call::AddEdges(relation, self.ids(few, sources), self.ids(as_many, destinations)),
            13 => Call::RemoveEdges(relation, self.ids(few, edges)),
            14 => Call::SetEdges(relation, self.values(edges)),
            15 if few < 2 => Call::AddSelfLoops,
            15 => Call::Subgraph([0, 1].map(|at| self.ids(few - 2 * at, lists.nodes[at].len()))),
            _ => {
                let reach = match self.below(5) {
                    0 => Reach::All,
                    1 => Reach::Pull(self.ids(few, destinations)),
                    2 => Reach::Push(self.ids(few, sources)),
                    3 => Reach::Edges(self.ids(few, edges)),
                    _ => Reach::Frontiers(vec![self.ids(few, destinations), self.ids(2, destinations)]),
                };
                let (choice, how) = (self.below(2), [self.below(2) == 0, self.below(2) == 0]);
                let sent = self.mostly([Sent::Builtin, Sent::Closure], [Sent::Failing, Sent::MissingField])[choice];
                Call::Pass(relation, reach, sent, how)
            }
        }
    }
}

fn empty_graph() -> Result<Graph> {
    let builder = Graph::builder().nodes("a", 0).nodes("b", 0);
    let with = |builder: embergraph::GraphBuilder, &(name, from, to): &(&str, usize, usize)| {
        builder.edges((TYPES[from], name, TYPES[to]), [0; 0], [0; 0])
    };
    let mut graph = RELATIONS[..3].iter().fold(builder, with).build()?;
    for node_type in &TYPES[..2] {
        graph.ndata_of_mut(node_type)?.update(Frame::of("h", tensor(&[])).with("o", tensor(&[])))?;
        graph.ndata_of_mut(node_type)?.set_initializer("h", 7.0)?;
    }
    for (name, ..) in &RELATIONS[..3] {
        graph.edata_of_mut(*name)?.set("w", tensor(&[]))?;
        graph.edata_of_mut(*name)?.set_initializer("w", 2.0)?;
    }
    Ok(graph)
}

#[test]
fn a_call_does_what_the_lists_do_or_is_refused_and_changes_nothing() {
    let mut outcomes = [0; 2];
    for seed in 0..60 {
        let (mut dice, mut graph, mut lists) =
            (Dice(SeedableRng::seed_from_u64(seed)), empty_graph().unwrap(), Lists::default());
        let mut clones = Vec::new();
        for step in 0..100 {
            let call = dice.call(&lists);
            let (outcome, expected) = (apply(&mut graph, &call), lists.clone().after(&call));
            assert_eq!(outcome.is_ok(), expected.is_some(), "seed {seed}: {call:?} gave {outcome:?} on {lists:?}");
            outcomes[usize::from(outcome.is_ok())] += 1;
            lists = expected.unwrap_or(lists);
            // Reading joins pending rows and builds indices, so some calls must follow each other without it.
            if outcome.is_err() || dice.below(2) == 0 {
                assert_eq!(Lists::of(&graph), lists, "seed {seed}, step {step}: {call:?}");
            }
            clones.extend((dice.below(20) == 0).then(|| (graph.clone(), lists.clone())));
        }
        clones.iter().for_each(|(graph, lists)| assert_eq!(Lists::of(graph), *lists, "seed {seed}"));
    }
    assert!(outcomes[0] > 1000 && outcomes[1] > 3000, "{outcomes:?}");
}
