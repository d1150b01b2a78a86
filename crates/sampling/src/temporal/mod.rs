//! Neighbourhoods as they stood at a time.

mod growing;

use std::sync::Arc;

use embergraph_error::{Error, Result};
use embergraph_graph_core::{Frame, Graph, Relation, RelationKey};
use embergraph_kernels::{Id, checked_ids, ops};
use rayon::prelude::*;

use crate::{
    Block, TemporalStrategy,
    sampler::{checked, checked_for},
    timeline::Timeline,
};

/// The questions in one task.
const CHUNK: usize = 16;

/// Draws for each question, which is a node and a time, a neighbourhood of what came before that time. A clone is cheap.
///
/// Each question gets its own copies of the nodes, so none sees what another may. A node's edges are drawn once, at the
/// hop that first reaches it, in O(log degree + fan-out).
///
/// ```
/// use embergraph::{prelude::*, sampling::TemporalSampler};
///
/// let mut g = Graph::builder().nodes("customer", 1).nodes("order", 3).edges(("order", "by", "customer"), 0..3, [0; 3]).build()?;
/// g.ndata_of_mut("order")?.set("time", Tensor::<1>::from_data([10.0, 20.0, 30.0], &Device::flex()))?;
/// let sample = TemporalSampler::new(&g, [5], "time")?.sample_of("customer", [(0, 15.0), (0, 30.0)], 0)?;
/// assert_eq!(sample.blocks[0].src_ids_of("order")?, [0, 1, 0]);
/// assert_eq!(sample.ages_of("order")?, [5.0, 10.0, 20.0]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`MissingField`](Error::MissingField) for a time that no type or relation has, and [`Shape`](Error::Shape) for one
/// of several numbers. [`NotFinite`](Error::NotFinite) for a question's time that is NaN. The others are those of a
/// [`NeighborSampler`](crate::NeighborSampler).
#[derive(Debug, Clone)]
#[must_use]
pub struct TemporalSampler {
    graph: Arc<Graph>,
    /// For each relation, with its types.
    timelines: Arc<[([usize; 2], Timeline)]>,
    fanouts: Vec<Vec<usize>>,
    layers: usize,
    /// For each node type.
    times: Arc<[Option<Vec<f64>>]>,
    strategy: TemporalStrategy,
}

/// What a [`TemporalSampler`] draws.
///
/// # Errors
/// [`UnknownType`](Error::UnknownType) for a name that the graph lacks.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TemporalSample {
    /// One for each layer, in the order in which they run. The last one's destinations are the questions. Layers that
    /// divide by degrees use those of the sample, since the whole graph's would tell of the future.
    pub blocks: Vec<Block>,
    /// For each node type.
    questions: Vec<Vec<u32>>,
    question_times: Vec<f64>,
    times: Arc<[Option<Vec<f64>>]>,
}

impl TemporalSample {
    /// For each source of one type in the first block, the position of its question.
    pub fn questions_of(&self, node_type: &str) -> Result<&[u32]> {
        Ok(&self.questions[self.blocks[0].whole.node_type(node_type)?])
    }

    /// For each of those, how long before its question's time it is. Nodes without times have 0.
    pub fn ages_of(&self, node_type: &str) -> Result<Vec<f64>> {
        let times = &self.times[self.blocks[0].whole.node_type(node_type)?];
        let age = |(&node, &question): (&u32, &u32)| {
            times.as_ref().map_or(0.0, |times| self.question_times[question as usize] - times[node as usize])
        };
        Ok(self.blocks[0].src_ids_of(node_type)?.iter().zip(self.questions_of(node_type)?).map(age).collect())
    }
}

fn times_in(frame: &Frame, name: &str) -> Result<Option<Vec<f64>>> {
    let Ok(field) = frame.field(name) else { return Ok(None) };
    if field.width() != 1 {
        ops::check_shape("sampling", "the time", &field, &[field.rows()]).map_err(Error::in_fields(&[name]))?;
    }
    Ok(Some(field.into_data().iter().collect()))
}

impl TemporalSampler {
    /// Takes at most `fanouts[l]` edges of each relation into a node for layer `l`, as a
    /// [`NeighborSampler`](crate::NeighborSampler) does.
    ///
    /// `time` names a field of node types or of relations, of any dtype. An edge is seen only if its own time and its
    /// source's are before the question's, so NaN is never seen. What lacks the field is always there.
    pub fn new(graph: &Graph, fanouts: impl IntoIterator<Item = usize>, time: &str) -> Result<Self> {
        let fanouts = checked(fanouts)?;
        let times =
            graph.node_types().map(|name| times_in(graph.ndata_of(name)?, time)).collect::<Result<Arc<[_]>>>()?;
        if times.iter().all(Option::is_none) && !graph.relations().any(|relation| relation.edata().contains(time)) {
            return Err(Error::missing_field(time, "any node type or relation", Vec::new()));
        }
        let timeline = |relation: Relation| {
            let (edges, own, types) = (relation.edge_list(), times_in(relation.edata(), time)?, relation.types());
            let (sources, at) = (edges.src(), |times: &Option<Vec<f64>>, at: usize| {
                times.as_ref().map_or(f64::NEG_INFINITY, |it| it[at])
            });
            let dated = |edge: usize| match [at(&own, edge), at(&times[types[0]], sources[edge] as usize)] {
                [own, theirs] if own.is_nan() || theirs.is_nan() => (sources[edge], f64::NAN),
                [own, theirs] => (sources[edge], own.max(theirs)),
            };
            Ok((types, Timeline::new(edges.num_dst(), edges.dst(), dated)))
        };
        let timelines = Vec::from_iter(graph.relations()).into_par_iter().map(timeline).collect::<Result<Vec<_>>>()?;
        let (layers, fanouts) = (fanouts.len(), vec![fanouts; timelines.len()]);
        let (graph, strategy) = (graph.clone().into(), TemporalStrategy::Latest);
        Ok(Self { graph, timelines: timelines.into(), fanouts, layers, times, strategy })
    }

    /// The default is the latest edges. Those of a relation without any times are always drawn.
    pub fn with_strategy(self, strategy: TemporalStrategy) -> Self {
        Self { strategy, ..self }
    }

    /// Other fan-outs for one relation, again one for each layer. With 0 it sends nothing there.
    pub fn with_fanouts_of(
        mut self,
        relation: impl RelationKey,
        fanouts: impl IntoIterator<Item = usize>,
    ) -> Result<Self> {
        self.fanouts[relation.position_in(&self.graph)?] = checked_for(self.layers, fanouts)?;
        Ok(self)
    }

    /// For questions about nodes of the only type. A node may be asked about many times.
    pub fn sample<I: Id>(&self, questions: impl IntoIterator<Item = (I, f64)>, seed: u64) -> Result<TemporalSample> {
        self.sample_of(self.graph.only_node_type()?, questions, seed)
    }

    /// For questions about nodes of one type. What each gets depends on it and on `seed`, and on no other.
    pub fn sample_of<I: Id>(
        &self,
        node_type: &str,
        questions: impl IntoIterator<Item = (I, f64)>,
        seed: u64,
    ) -> Result<TemporalSample> {
        let (nodes, times): (Vec<I>, Vec<f64>) = questions.into_iter().unzip();
        let (nodes, own) =
            (checked_ids("seed", nodes, self.graph.num_nodes_of(node_type)?)?, self.graph.node_type(node_type)?);
        if let Some(at) = times.iter().position(|time| time.is_nan()) {
            return Err(Error::not_finite("a question's time", f64::NAN, format!("at position {at}")));
        }
        let starts = Vec::from_iter(nodes.into_iter().zip(0..).map(<[u32; 2]>::from));
        let chunks: Vec<_> = starts.par_chunks(CHUNK).map(|starts| self.grown(own, starts, &times, seed)).collect();
        let (blocks, questions) = self.joined(&chunks)?;
        Ok(TemporalSample { blocks, questions, question_times: times, times: self.times.clone() })
    }
}
