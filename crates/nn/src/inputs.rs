//! All that a layer is called with.

use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_graph_core::{Graph, TypedEdges};
use embergraph_kernels::{Edges, Focus, Focusing, Origin, Reduce, Target, Topology, ops};
use embergraph_message::message::{Expr, dst};

use crate::{
    hop::Hop,
    nodes::{LayerInput, NodeInput},
    rows::Rows,
    sampled::{first_rows, shares, squared, standing_for_all},
};

/// What [`Inputs`] may hold besides the edges and the nodes' rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Extra {
    /// A number for each edge.
    Weights,
    /// A row for each edge.
    Features,
    /// A type for each edge.
    Types,
    /// A point for each node.
    Positions,
    /// The rows that the first layer was given.
    Initial,
    /// The graph of a batch that each node is in.
    Batch,
    /// The destinations whose rows will be read.
    Focus,
}

/// What a [`Layer`](crate::Layer) is called with: edges, the nodes' rows, and any [`Extra`]. A layer reads them through
/// methods that check their shapes, and gives them to an expression as its edges.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Debug, Clone)]
pub struct Inputs {
    /// Who reads them, for errors.
    pub(crate) layer: &'static str,
    pub(crate) hop: Hop,
    pub(crate) nodes: NodeInput,
    /// False where a wrapper adds the node's own row, so that the layer leaves out its loops and its root weight.
    pub(crate) keeps_own_row: bool,
    weights: Option<Tensor<1>>,
    features: Option<Tensor<2>>,
    types: Option<TypedEdges>,
    positions: Option<NodeInput>,
    initial: Option<Tensor<2>>,
    batch: Option<Topology>,
    focus: Option<Focus>,
}

impl Edges for Inputs {
    fn topology(&self) -> Result<&Topology> {
        self.hop.topology()
    }

    fn origin(&self) -> Option<&Origin> {
        self.hop.origin()
    }
}

/// How a caller makes them.
impl Inputs {
    /// The edges of a graph, a relation or a sampled block, and the nodes' rows.
    pub fn new(graph: &impl Edges, x: impl LayerInput) -> Result<Self> {
        let (weights, features, types, positions, initial, batch, focus) = Default::default();
        let (layer, hop, nodes) = ("a layer", Hop::of(graph)?, x.into());
        Ok(Self { layer, hop, nodes, keeps_own_row: true, weights, features, types, positions, initial, batch, focus })
    }

    /// [`Self::new`] with the edges' types.
    pub fn typed(edges: &TypedEdges, x: impl LayerInput) -> Result<Self> {
        Ok(Self { types: Some(edges.clone()), ..Self::new(edges, x)? })
    }

    /// With `[edges]`, or none.
    #[must_use]
    pub fn with_weights(self, weights: impl Into<Option<Tensor<1>>>) -> Self {
        Self { weights: weights.into(), ..self }
    }

    /// With `[edges, d_edge]`, or none.
    #[must_use]
    pub fn with_features(self, features: impl Into<Option<Tensor<2>>>) -> Self {
        Self { features: features.into(), ..self }
    }

    /// With `[nodes, dimensions]`, or a pair of those.
    #[must_use]
    pub fn with_positions(self, positions: impl LayerInput) -> Self {
        Self { positions: Some(positions.into()), ..self }
    }

    /// With a row for each destination. On a sampled block, the rows of an earlier block's sources serve too.
    #[must_use]
    pub fn with_initial(self, initial: Tensor<2>) -> Self {
        Self { initial: Some(initial), ..self }
    }

    /// With the graphs of `batch`, which may be a single one.
    pub fn with_batch(self, batch: &Graph) -> Result<Self> {
        Ok(Self { batch: Some(batch.readout_nodes()?.topology()?.clone()), ..self })
    }

    /// With one that was made for these edges, or none.
    #[must_use]
    pub fn with_focus(self, focus: impl Into<Option<Focus>>) -> Self {
        Self { focus: focus.into(), ..self }
    }

    /// With other rows for the nodes, as for the next layer.
    #[must_use]
    pub fn with_nodes(self, x: impl LayerInput) -> Self {
        Self { nodes: x.into(), ..self }
    }

    pub(crate) fn without_batch(self) -> Self {
        Self { batch: None, ..self }
    }

    pub(crate) fn named<L: ?Sized>(self) -> Self {
        let path = std::any::type_name::<L>().split('<').next().unwrap_or_default();
        Self { layer: path.rsplit(':').next().unwrap_or_default(), ..self }
    }
}

/// How a layer reads them.
impl Inputs {
    /// The width of the sources' rows.
    pub fn width(&self) -> usize {
        self.nodes.width()
    }

    /// The rows of the sources and of the destinations, which must have these widths.
    pub fn ends(&self, widths: [usize; 2]) -> Result<[Tensor<2>; 2]> {
        let [src, dst] = self.rows(widths)?;
        Ok([src.dense()?, dst.dense()?])
    }

    /// Whether the caller gave `extra`.
    pub fn has(&self, extra: Extra) -> bool {
        match extra {
            Extra::Weights => self.weights.is_some(),
            Extra::Features => self.features.is_some(),
            Extra::Types => self.types.is_some(),
            Extra::Positions => self.positions.is_some(),
            Extra::Initial => self.initial.is_some(),
            Extra::Batch => self.batch.is_some(),
            Extra::Focus => self.focus.is_some(),
        }
    }

    /// `[edges]`, if there are any.
    pub fn weights(&self) -> Result<Option<Tensor<1>>> {
        self.weights
            .clone()
            .map(|weights| ops::operand(self.layer, &self.hop, Target::Edge, weights)?.typed())
            .transpose()
    }

    /// `[edges, d_edge]`
    pub fn features(&self, d_edge: usize) -> Result<Tensor<2>> {
        let features = self.needed(self.features.clone(), "no edge features", "some")?;
        self.checked("the tensor of edge features", features, [self.hop.num_edges(), d_edge])
    }

    /// The edges with their types, of which there must be `count`.
    pub fn types(&self, count: usize) -> Result<&TypedEdges> {
        let edges = self.needed(self.types.as_ref(), "edges without types", "TypedEdges, through Inputs::typed")?;
        match edges.num_types() {
            found if found == count => Ok(edges),
            found => Err(Error::shape(self.layer, "the set of edge types", &[count], &[found])),
        }
    }

    /// The positions of the sources and of the destinations.
    pub fn positions(&self) -> Result<[Tensor<2>; 2]> {
        const WHAT: [&str; 2] = ["the tensor of positions", "the tensor of the destinations' positions"];
        let positions = self.needed(self.positions.clone(), "no positions", "one for each node")?;
        let widths = [positions.width(); 2];
        let [src, dst] = positions.ends((self.layer, WHAT), &self.hop, widths)?;
        Ok([src.dense()?, dst.dense()?])
    }

    /// `[destinations, width]`
    pub fn initial(&self, width: usize) -> Result<Tensor<2>> {
        let initial = self.needed(self.initial.clone(), "no initial rows", "those of the first layer")?;
        let initial = if self.hop.origin.is_some() { first_rows(initial, self.hop.num_dst())? } else { initial };
        self.checked("the tensor of initial rows", initial, [self.hop.num_dst(), width])
    }

    /// [`Expr::reduce`], where a sum over sampled edges also stands for those that were left out.
    pub fn reduce(&self, message: Expr, reduce: Reduce) -> Result<Tensor<2>> {
        self.reduce_over(self, message, reduce)
    }

    /// [`Self::reduce`] over some of these edges, or over these with loops.
    pub(crate) fn reduce_over(&self, edges: &impl Edges, message: Expr, reduce: Reduce) -> Result<Tensor<2>> {
        standing_for_all(&self.hop, reduce, message.flatten().reduce(edges, reduce)?)
    }

    /// [`Self::reduce`] inside an expression. `like` gives the device and dtype.
    pub(crate) fn gathered(&self, message: &Expr, reduce: Reduce, like: &Tensor<2>) -> Result<Expr> {
        let shares = if reduce == Reduce::Sum { shares(&self.hop, like)? } else { None };
        Ok(shares.into_iter().fold(message.over_edges(reduce), |sums, shares| sums * dst(shares)))
    }

    /// [`Self::ends`], where sparse rows stay sparse.
    pub(crate) fn rows(&self, widths: [usize; 2]) -> Result<[Rows; 2]> {
        self.nodes.clone().ends((self.layer, ["the input", "the destinations' input"]), &self.hop, widths)
    }

    /// Whether the sources' rows are the destinations' too.
    pub(crate) fn has_one_set(&self) -> bool {
        !self.nodes.is_pair() && self.hop.num_src() == self.hop.num_dst()
    }

    /// For a layer that does not read the destinations.
    pub(crate) fn sources(&self, width: usize) -> Result<Rows> {
        self.nodes.clone().sources(self.layer, &self.hop, width)
    }

    /// For a wrapper that reads only the destinations.
    pub(crate) fn destinations(&self, width: usize) -> Result<Rows> {
        let rows = match self.nodes.clone().last() {
            rows if self.hop.is_block() && rows.shape()[0] > self.hop.num_dst() => {
                Rows::Dense(first_rows(rows.dense()?, self.hop.num_dst())?)
            }
            rows => rows,
        };
        rows.checked(self.layer, "the destinations' input", [self.hop.num_dst(), width])
    }

    /// For a layer whose formula has one set of nodes.
    pub(crate) fn single(&self, width: usize) -> Result<Rows> {
        self.nodes.clone().single(self.layer, &self.hop, width)
    }

    /// The features of a layer that has weights for them if `d_edge` is set, and may also run without.
    pub(crate) fn any_features(&self, d_edge: Option<usize>) -> Result<Option<Tensor<2>>> {
        match (&self.features, d_edge) {
            (None, _) => Ok(None),
            (Some(_), Some(d_edge)) => self.features(d_edge).map(Some),
            (Some(_), None) => Err(Error::layer_input(self.layer, "edge features", "none, since d_edge is not set")),
        }
    }

    /// The features of a layer that cannot do without if `d_edge` is set.
    pub(crate) fn features_as_set(&self, d_edge: Option<usize>) -> Result<Option<Tensor<2>>> {
        if d_edge.is_some() {
            self.needed(self.features.as_ref(), "no edge features", "some, since d_edge is set")?;
        }
        self.any_features(d_edge)
    }

    pub(crate) fn focus(&self) -> Result<Option<Focus>> {
        self.focus.iter().try_for_each(|focus| focus.check(&self.hop)).map(|()| self.focus.clone())
    }

    /// Those of [`Self::looped`] that lead into the focus, unless there is none or the layer `needs_all`.
    pub(crate) fn focused(&self, adds_loops: bool, needs_all: bool) -> Result<Topology> {
        let edges = self.looped(adds_loops)?.topology;
        Ok(self
            .focus()?
            .filter(|_| !needs_all)
            .map_or_else(|| edges.clone(), |focus| focus.part_of(&edges, adds_loops)))
    }

    /// An edge from each node to its graph.
    pub(crate) fn batch(&self) -> Result<&Topology> {
        let batch = self.needed(self.batch.as_ref(), "no graphs", "them, through Inputs::with_batch")?;
        match [self.hop.num_src(), batch.num_src()] {
            [nodes, found] if nodes == found => Ok(batch),
            [nodes, found] => Err(Error::shape(self.layer, "the batch's list of nodes", &[nodes], &[found])),
        }
    }

    /// Whether a layer with that setting adds self-loops. Two sets of nodes have none.
    pub(crate) fn adds_loops(&self, add_self_loops: bool) -> Result<bool> {
        let is_pair = self.nodes.is_pair() || self.positions.as_ref().is_some_and(NodeInput::is_pair);
        match add_self_loops && self.keeps_own_row {
            true if is_pair && !self.hop.is_block() => {
                Err(Error::setting("add_self_loops", true, "false for a pair of tensors"))
            }
            adds => Ok(adds),
        }
    }

    /// The edges that a layer with that setting runs on.
    pub(crate) fn looped(&self, add_self_loops: bool) -> Result<Hop> {
        if self.adds_loops(add_self_loops)? { self.hop.with_one_loop_each() } else { Ok(self.hop.clone()) }
    }

    /// Runs a layer that needs one set of nodes, and sends rows along `hops` edges in turn.
    pub(crate) fn over_hops(&self, hops: usize, run: impl FnOnce(&Self) -> Result<Tensor<2>>) -> Result<Tensor<2>> {
        match squared(self.layer, &self.hop, hops)? {
            Some(hop) => first_rows(run(&Self { hop, ..self.clone() })?, self.hop.num_dst()),
            None => run(self),
        }
    }

    /// For a layer that also reads against the edges, or across them.
    pub(crate) fn refuse_sampled(&self) -> Result<()> {
        match self.hop.origin {
            Some(_) => Err(Error::layer_input(self.layer, "a sampled block", "a whole graph or a subgraph")),
            None => Ok(()),
        }
    }

    pub(crate) fn refuse_unread(&self, reads: impl Fn(Extra) -> bool) -> Result<()> {
        use Extra::*;
        let names =
            ["edge weights", "edge features", "edge types", "positions", "initial rows", "a batch's graphs", "a focus"];
        let mut extras = [Weights, Features, Types, Positions, Initial, Batch, Focus].into_iter().zip(names);
        match extras.find(|&(extra, _)| self.has(extra) && !reads(extra)) {
            Some((_, name)) => Err(Error::layer_input(self.layer, name, "none, since it has no use for them")),
            None => Ok(()),
        }
    }

    pub(crate) fn checked(&self, what: &'static str, rows: Tensor<2>, shape: [usize; 2]) -> Result<Tensor<2>> {
        Rows::Dense(rows).checked(self.layer, what, shape)?.dense()
    }

    fn needed<T>(&self, value: Option<T>, given: &str, needed: &'static str) -> Result<T> {
        value.ok_or_else(|| Error::layer_input(self.layer, given, needed))
    }
}
