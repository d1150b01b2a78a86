//! Message passing along several relations at once.

use std::{cell::RefCell, collections::BTreeMap, fmt, rc::Rc};

use embergraph_graph_core::{Frame, Graph, RelationKey};
use embergraph_kernels::{DynTensor, Endpoint, Error, Reduce, Result, Topology, ops};

use crate::{
    Message, NodeBatch, Reducer,
    batches::apply_each,
    calls::sealed::Sealed,
    lower::pass,
    reduce::{Function, NodeFunction},
    scope::Scope,
    view::View,
};

/// How the results of the relations into one node type are combined.
///
/// A relation that sends a node nothing counts as 0. The exceptions are `Max` of the builtin `max`
/// and `Min` of the builtin `min`, which give the extreme of all the messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cross {
    /// The sum.
    Sum,
    /// The sum divided by the number of relations.
    Mean,
    /// The largest.
    Max,
    /// The smallest.
    Min,
    /// A new second axis, with the relations sorted by `(source type, name, destination type)`.
    Stack,
}

/// A [`Cross`] and any apply functions after it.
#[derive(Clone)]
pub struct CrossReducer<'a> {
    cross: Cross,
    applies: Vec<NodeFunction<'a>>,
}

impl Cross {
    /// Adds an apply function, which runs once for each node type that was updated. Its results
    /// are stored beside the combined fields.
    pub fn then<'a>(self, apply: impl FnMut(&NodeBatch) -> Result<Frame> + 'a) -> CrossReducer<'a> {
        CrossReducer { cross: self, applies: vec![Rc::new(RefCell::new(apply))] }
    }

    fn reduce(self) -> Option<Reduce> {
        match self {
            Self::Sum => Some(Reduce::Sum),
            Self::Mean => Some(Reduce::Mean),
            Self::Max => Some(Reduce::Max),
            Self::Min => Some(Reduce::Min),
            Self::Stack => None,
        }
    }
}

impl From<Cross> for CrossReducer<'_> {
    fn from(cross: Cross) -> Self {
        Self { cross, applies: Vec::new() }
    }
}

impl fmt::Debug for CrossReducer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CrossReducer({:?})", self.cross)
    }
}

/// One relation's result for one field.
struct Contribution {
    rows: DynTensor,
    /// Set where only the nodes with edges in it count.
    only_reached_by: Option<Topology>,
}

/// Message passing along several relations of a graph.
///
/// # Errors
/// Those of `update_all`, [`DuplicateType`](embergraph_kernels::Error::DuplicateType) for a relation that is listed
/// twice, and [`Mismatch`](embergraph_kernels::Error::Mismatch) where two relations give one field different
/// shapes.
pub trait MultiMessagePassing: Sealed {
    /// Runs `update_all` for each `(relation, message, reducer)` on the fields as they were before
    /// the call, and combines the fields of one name and node type by `cross`.
    ///
    /// To list builtins beside closures, convert each with `Message::from` and `Reducer::from`.
    fn multi_update_all<'m, 'r, 'c>(
        &mut self,
        updates: impl IntoIterator<Item = (impl RelationKey, impl Into<Message<'m>>, impl Into<Reducer<'r>>)>,
        cross: impl Into<CrossReducer<'c>>,
    ) -> Result<()>;
}

impl MultiMessagePassing for Graph {
    fn multi_update_all<'m, 'r, 'c>(
        &mut self,
        updates: impl IntoIterator<Item = (impl RelationKey, impl Into<Message<'m>>, impl Into<Reducer<'r>>)>,
        cross: impl Into<CrossReducer<'c>>,
    ) -> Result<()> {
        let mut sorted = BTreeMap::new();
        for (key, message, reducer) in updates {
            let relation = self.relation(key)?;
            if sorted.insert(relation.name(), (Scope::all(relation)?, message.into(), reducer.into())).is_some() {
                return Err(Error::duplicate("relation", format!("{:?}", relation.name())));
            }
        }
        *self = updated(self, sorted.into_values().collect(), cross.into())?;
        Ok(())
    }
}

fn updated(
    graph: &Graph,
    updates: Vec<(Scope, Message, Reducer)>,
    CrossReducer { cross, applies }: CrossReducer,
) -> Result<Graph> {
    let mut by_type: BTreeMap<&str, BTreeMap<String, Vec<Contribution>>> = BTreeMap::new();
    for (scope, message, reducer) in updates {
        let same_extreme = matches!(cross, Cross::Max | Cross::Min)
            && reducer.applies.is_empty()
            && matches!(&reducer.function, Function::Builtin(builtin) if Some(builtin.reduce) == cross.reduce());
        let fields = by_type.entry(scope.relation.name().2).or_default();
        for (name, rows) in pass(&scope, &message, &reducer)?.iter() {
            let only_reached_by = same_extreme.then(|| scope.topology.clone());
            fields.entry(name.into()).or_default().push(Contribution { rows, only_reached_by });
        }
    }
    let mut graph = graph.clone();
    for (node_type, fields) in by_type {
        let mut frame = graph.ndata_of_mut(node_type)?;
        for (name, parts) in fields {
            parts.iter().try_for_each(|part| Frame::check_alike(&name, "two relations", &parts[0].rows, &part.rows))?;
            let combined = combine(cross, parts).map_err(Error::in_fields(&[&name]))?;
            frame.set(name, combined)?;
        }
        let applied = apply_each(&View::new(&frame, []), Frame::new(), &applies)?;
        frame.update(applied)?;
    }
    Ok(graph)
}

fn combine(cross: Cross, mut parts: Vec<Contribution>) -> Result<DynTensor> {
    let (shape, count) = (parts[0].rows.shape(), parts.len());
    let nodes = shape[0];
    match cross.reduce() {
        None => {
            let shape = [&[nodes, 1], &shape[1..]].concat();
            Ok(DynTensor::cat_along(1, parts.into_iter().map(|part| part.rows.reshape(&shape)).collect()))
        }
        Some(_) if count == 1 || shape.contains(&0) => Ok(parts.remove(0).rows),
        Some(reduce @ (Reduce::Sum | Reduce::Mean)) if parts[0].rows.dtype().is_float() => {
            let sum =
                parts[1..].iter().fold(parts[0].rows.clone().matrix(), |sum, part| sum + part.rows.clone().matrix());
            Ok(DynTensor::from(if reduce == Reduce::Mean { sum / count as f64 } else { sum }).reshape(&shape))
        }
        // The kernel has the rules for NaN, ties and nodes that nothing reaches.
        Some(reduce) => {
            let counts = |row: &usize| {
                let reached = |topology: &Topology| !topology.edges_at(Endpoint::Dst, row % nodes).is_empty();
                parts[row / nodes].only_reached_by.as_ref().is_none_or(reached)
            };
            let rows: Vec<usize> = (0..count * nodes).filter(counts).collect();
            let into_nodes = Topology::new(count * nodes, nodes, &rows, rows.iter().map(|row| row % nodes))?;
            ops::aggregate(&into_nodes, reduce, DynTensor::cat(parts.into_iter().map(|part| part.rows).collect()))
        }
    }
}
