//! The settings of neighbour sampling.

use std::sync::Arc;

use embergraph_error::{Error, Result};
use embergraph_graph_core::{Graph, Relation, RelationKey};
use embergraph_kernels::{RawIndex, ops};

use crate::degrees::Degrees;

/// With replacement a fan-out costs memory whatever the degrees are.
const FANOUT_LIMIT: usize = 1 << 16;

#[derive(Debug, Clone)]
pub(crate) struct Plan {
    pub fanouts: Vec<usize>,
    pub chances: Option<Arc<[f32]>>,
    pub degrees: Arc<Degrees>,
}

/// Draws, layer by layer, some of the edges into the nodes that a batch needs. A clone is cheap.
///
/// A batch costs in proportion to the edges drawn. Only a node with chances or with an excluded edge has
/// all its edges read.
///
/// ```
/// use embergraph::{prelude::*, sampling::NeighborSampler};
///
/// let club = NodeDataset::karate_club(&Device::flex());
/// let blocks = NeighborSampler::new(&club.graph, [5, 3])?.sample([0, 33], 7)?;
/// assert_eq!((blocks[1].dst_ids()?, blocks[1].edge_ids()?.len()), (&[0, 33][..], 6));
/// let x = blocks[0].gather_src(club.features)?;
/// assert_eq!(x.dims(), [blocks[0].src_ids()?.len(), 34]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a node or edge that is not there,
/// [`UnknownType`](embergraph_error::Error::UnknownType) for a name that the graph lacks,
/// [`Ambiguous`](embergraph_error::Error::Ambiguous) where one of several types or relations must be named,
/// [`DuplicateId`](embergraph_error::Error::DuplicateId) for a repeated seed, and
/// [`Setting`](embergraph_error::Error::Setting) for bad fan-outs or chances.
#[derive(Debug, Clone)]
#[must_use]
pub struct NeighborSampler {
    pub(crate) graph: Arc<Graph>,
    /// One for each relation.
    pub(crate) plans: Vec<Plan>,
    pub(crate) layers: usize,
    pub(crate) replace: bool,
}

pub(crate) fn checked(fanouts: impl IntoIterator<Item = usize>) -> Result<Vec<usize>> {
    let fanouts = Vec::from_iter(fanouts.into_iter().take(257));
    if !(1..=256).contains(&fanouts.len()) {
        return Err(Error::setting("the number of fan-outs", fanouts.len(), "from 1 to 256, one for each layer"));
    }
    Ok(fanouts)
}

pub(crate) fn checked_for(layers: usize, fanouts: impl IntoIterator<Item = usize>) -> Result<Vec<usize>> {
    let fanouts = checked(fanouts)?;
    if fanouts.len() != layers {
        let (given, layers) = (fanouts.len().to_string(), layers.to_string());
        return Err(Error::mismatch("the numbers of fan-outs and of layers", given, layers));
    }
    Ok(fanouts)
}

/// The edge field `name`, if the relation has it.
pub(crate) fn edge_values(relation: Relation, name: &str) -> Result<Option<Arc<[f32]>>> {
    let Ok(field) = relation.edata().field(name) else { return Ok(None) };
    if field.width() != 1 {
        ops::check_shape("sampling", "the field", &field, &[field.rows()]).map_err(Error::in_fields(&[name]))?;
    }
    Ok(Some(field.into_data().iter().collect()))
}

/// Refuses the name of a field that no relation has.
pub(crate) fn check_edge_field(graph: &Graph, name: &str) -> Result<()> {
    match graph.relations().any(|relation| relation.edata().contains(name)) {
        true => Ok(()),
        false => graph.relations().next().map_or(graph.edata(), |first| first.edata()).field(name).map(drop),
    }
}

/// The chances of a relation's edges, if it has the field `name`.
fn chances(relation: Relation, name: &str) -> Result<Option<Arc<[f32]>>> {
    let Some(chances) = edge_values(relation, name)? else { return Ok(None) };
    let refused = match chances.iter().position(|chance| !(0.0..f32::INFINITY).contains(chance)) {
        Some(edge) if !chances[edge].is_finite() => {
            Error::not_finite("a sampling weight", chances[edge], format!("at edge {edge}"))
        }
        Some(edge) => Error::setting("a sampling weight", format!("{} at edge {edge}", chances[edge]), "at least 0"),
        None if chances.is_empty() || chances.iter().any(|&chance| chance > 0.0) => return Ok(Some(chances)),
        None => Error::Empty { op: "a sampler", what: "sampling weight above 0" },
    };
    Err(Error::in_fields(&[name])(refused))
}

impl NeighborSampler {
    /// The fan-out that takes each edge once.
    pub const ALL: usize = usize::MAX;

    /// Takes at most `fanouts[l]` edges of each relation into each node for layer `l`, uniformly and without
    /// replacement. As in DGL, the first is for the layer that reads the features.
    ///
    /// It builds each relation's index of incoming edges, unless that is there or was mapped from a file.
    pub fn new(graph: &Graph, fanouts: impl IntoIterator<Item = usize>) -> Result<Self> {
        let fanouts = checked(fanouts)?;
        let plan = |relation: Relation| {
            relation.edge_list().incoming();
            Plan { fanouts: fanouts.clone(), chances: None, degrees: Degrees::new(relation.edge_list(), None) }
        };
        let plans = graph.relations().map(plan).collect();
        Ok(Self { graph: graph.clone().into(), plans, layers: fanouts.len(), replace: false })
    }

    /// Other fan-outs for one relation, again one for each layer. With 0 it sends nothing there.
    pub fn with_fanouts_of(
        mut self,
        relation: impl RelationKey,
        fanouts: impl IntoIterator<Item = usize>,
    ) -> Result<Self> {
        let fanouts = checked_for(self.layers, fanouts)?;
        self.plans[relation.position_in(&self.graph)?].fanouts = fanouts;
        Ok(self)
    }

    /// Whether an edge can be drawn again. Then each node with an edge gets exactly the fan-out, which is
    /// [`Self::ALL`] or at most 65,536.
    pub fn with_replacement(self, replace: bool) -> Self {
        Self { replace, ..self }
    }

    /// Draws each edge in proportion to its value in the field `name`, in the relations that have it. An
    /// edge with 0 is never drawn. Values that are negative, not finite or all 0 are an error.
    pub fn with_chances(mut self, name: &str) -> Result<Self> {
        check_edge_field(&self.graph, name)?;
        for (plan, relation) in self.plans.iter_mut().zip(self.graph.relations()) {
            plan.chances = chances(relation, name)?;
        }
        Ok(self)
    }

    /// Names the field whose values you will pass to `forward_weighted`. Layers that divide by sums of
    /// weights, such as `GcnConv`, need it, since a block has only some of them. It changes no draw.
    pub fn with_edge_weights(mut self, name: &str) -> Result<Self> {
        check_edge_field(&self.graph, name)?;
        for (plan, relation) in self.plans.iter_mut().zip(self.graph.relations()) {
            plan.degrees = Degrees::new(relation.edge_list(), edge_values(relation, name)?);
        }
        Ok(self)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let is_too_many = |&&fanout: &&usize| self.replace && fanout > FANOUT_LIMIT && fanout != Self::ALL;
        match self.plans.iter().flat_map(|plan| &plan.fanouts).find(is_too_many) {
            Some(fanout) => Err(Error::setting("a fan-out with replacement", fanout, "at most 65536")),
            None => Ok(()),
        }
    }
}
