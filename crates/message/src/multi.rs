//! Message passing along several relations at once.

use std::{cell::RefCell, collections::BTreeMap, fmt, rc::Rc};

use embergraph_error::{Error, Result};
use embergraph_graph_core::{BlockGraph, Frame, FrameMut, Graph, RelationKey, Relations, check_alike};
use embergraph_kernels::{Endpoint, RawIndex, Reduce, Topology, ops};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{
    Message, NodeBatch, Reducer,
    batches::{NodeFunction, apply_each},
    calls::sealed::Sealed,
    lower::pass,
    reduce::Function,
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
/// Those of `update_all`, [`DuplicateType`](embergraph_error::Error::DuplicateType) for a relation that is listed
/// twice, and [`Mismatch`](embergraph_error::Error::Mismatch) where two relations give one field different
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

macro_rules! multi_message_passing {
    ($($graph:ident, $destinations:ident;)*) => {$(
        impl MultiMessagePassing for $graph {
            fn multi_update_all<'m, 'r, 'c>(
                &mut self,
                updates: impl IntoIterator<Item = (impl RelationKey, impl Into<Message<'m>>, impl Into<Reducer<'r>>)>,
                cross: impl Into<CrossReducer<'c>>,
            ) -> Result<()> {
                let mut updated = self.clone();
                let updates = updates.into_iter().map(|(key, message, reducer)| {
                    Ok((Scope::all(self.relation(key)?)?, message.into(), reducer.into()))
                });
                update(updates.collect::<Result<_>>()?, cross.into(), &mut updated, Self::$destinations)?;
                *self = updated;
                Ok(())
            }
        }
    )*};
}
multi_message_passing! { Graph, ndata_of_mut; BlockGraph, dst_data_of_mut; }

/// Writes to `graph`, a clone of the one that the scopes are of, through the `destinations` of each type.
fn update<G>(
    mut updates: Vec<(Scope, Message, Reducer)>,
    CrossReducer { cross, applies }: CrossReducer,
    graph: &mut G,
    destinations: for<'g> fn(&'g mut G, &str) -> Result<FrameMut<'g>>,
) -> Result<()> {
    updates.sort_by_key(|(scope, ..)| scope.relation.name());
    if let Some(pair) = updates.windows(2).find(|pair| pair[0].0.relation.name() == pair[1].0.relation.name()) {
        return Err(Error::duplicate("relation", format!("{:?}", pair[0].0.relation.name())));
    }
    let mut by_type: BTreeMap<&str, BTreeMap<String, Vec<Contribution>>> = BTreeMap::new();
    for (scope, message, reducer) in updates {
        let same_extreme = matches!(cross, Cross::Max | Cross::Min)
            && reducer.applies.is_empty()
            && matches!(&reducer.function, Function::Builtin(builtin) if builtin.reducers == cross.reduce().as_slice());
        let fields = by_type.entry(scope.relation.name().2).or_default();
        for (name, rows) in pass(&scope, &message, &reducer)?.iter() {
            let only_reached_by = same_extreme.then(|| scope.topology.clone());
            fields.entry(name.into()).or_default().push(Contribution { rows, only_reached_by });
        }
    }

    for (node_type, fields) in by_type {
        let mut frame = destinations(graph, node_type)?;
        for (name, parts) in fields {
            parts.iter().try_for_each(|part| check_alike(&name, "two relations", &parts[0].rows, &part.rows))?;
            let combined = combine(cross, parts).map_err(Error::in_fields(&[&name]))?;
            frame.set(name, combined)?;
        }
        let applied = apply_each(&View::new(&frame, []), Frame::new(), &applies)?;
        frame.update(applied)?;
    }
    Ok(())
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
