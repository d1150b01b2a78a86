//! What a task asks of a model, and what it gives it.

use std::sync::{Arc, OnceLock};

use burn::{
    module::{Module, ModuleDisplay},
    tensor::{DType, Tensor, TensorData},
};
use embergraph_data::{Columns, GraphDataset, LinkDataset, LinkLists, NodeDataset, Split};
use embergraph_error::{Error, Result};
use embergraph_graph_core::{Graph, Relation, TypedEdges};
use embergraph_kernels::{Binary, Edges, Focus, Topology, cached, checked_ids, ops};
use embergraph_nn::{Layer, NodeInput, ToHetero};
use embergraph_sparse::{Per, SparseMatrix};
use embergraph_tensor::{DynTensor, Unchecked};

/// A module that a task can train.
pub trait Model: Module {
    /// For nodes, a row for each node, and for graphs one for each graph of the batch: logits, or else
    /// the predicted values. For links, each node's embedding.
    fn forward(&self, input: &ModelInput) -> Result<Tensor<2>>;
}

impl<L: Module + ModuleDisplay + Layer> Model for ToHetero<L> {
    fn forward(&self, input: &ModelInput) -> Result<Tensor<2>> {
        let graph = &input.graph;
        let counts = graph.node_types().map(|name| graph.num_nodes_of(name)).collect::<Result<Vec<_>>>()?;
        let features = input.sparse_features.as_ref().map_or_else(|| Ok(input.features.clone()), |it| it.to_dense())?;
        let parts = graph.node_types().zip(ops::rows::split(features.into(), &counts)?);
        let x = parts.map(|(name, rows)| Ok((name.to_owned(), rows.typed()?))).collect::<Result<_>>()?;
        let mut outputs = ToHetero::forward(self, graph, &x)?;
        DynTensor::cat(graph.node_types().filter_map(|name| Some(outputs.remove(name)?.into())).collect()).typed()
    }
}

/// A graph with its features.
///
/// # Errors
/// [`Unsuited`](embergraph_error::Error::Unsuited) for columns that are not encoded yet,
/// [`MissingField`](embergraph_error::Error::MissingField) for graphs without features, and
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a graph or link that is not there.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ModelInput {
    /// For graphs, a batch. For links, the edges that carry messages, as one relation.
    pub graph: Graph,
    /// `[nodes, features]`. It has no columns for links without features, and beside sparse ones.
    pub features: Tensor<2>,
    /// All features of a dataset that has [sparse ones](NodeDataset::sparse_features). [`Self::node_input`] gives either.
    pub sparse_features: Option<SparseMatrix>,
    /// With [`TrainConfig::label_inputs`](crate::TrainConfig::label_inputs), a row for each node: its class as a one-hot,
    /// its labels as 1 and -1, or its standardised values and then a 1 for each. It is 0 unless the node is one of
    /// training whose output is not read.
    pub known_labels: Option<Tensor<2>>,
    /// For nodes, the edge field [`NodeDataset::WEIGHT`] of all relations in turn, if they have it. For links, their weights.
    pub edge_weights: Option<Tensor<1>>,
    /// For nodes, the edge field [`NodeDataset::DIRECTION`] likewise, as floats.
    pub edge_directions: Option<Tensor<1>>,
    /// For nodes, the edge field [`NodeDataset::EDGE_FEATURES`] likewise: `[edges, features]`. For graphs, their
    /// edge field [`GraphDataset::FEATURES`].
    pub edge_features: Option<Tensor<2>>,
    typed_edges: OnceLock<TypedEdges>,
    reused: Reused,
}

/// What is kept for a model that gets the same input many times. A clone starts empty, because its owner can replace
/// the graph and the features.
#[derive(Debug, Default)]
struct Reused {
    features: Option<Arc<Derived>>,
    /// The nodes whose outputs the task reads.
    read: Option<Arc<Read>>,
}

type Read = (Vec<usize>, OnceLock<Result<Focus>>);

#[derive(Debug, Default)]
struct Derived {
    compact: OnceLock<Result<NodeInput>>,
    tables: [OnceLock<Result<Tensor<2>>>; 3],
}

/// A table that the models on one input all derive from it alike.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs, reason = "the names tell")]
pub enum DerivedTable {
    DenseFeatures,
    Degrees,
    Bins,
}

impl DerivedTable {
    /// What `make` gives, which runs once on an input that is reused.
    pub fn of(self, input: &ModelInput, make: impl Fn() -> Result<Tensor<2>>) -> Result<Tensor<2>> {
        input.reused.features.as_ref().map_or_else(&make, |kept| cached(&kept.tables[self as usize], &make).clone())
    }
}

impl Clone for Reused {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// Divides each row that is not all 0 by its sum.
pub fn as_frequencies(counts: Tensor<2>) -> Result<Tensor<2>> {
    let sums = ops::row_sums(counts.clone())?;
    Ok(counts / sums.clone().mask_fill(sums.equal_scalar(0.0), 1.0))
}

fn sparse_features(data: &NodeDataset) -> Result<Option<SparseMatrix>> {
    let Some(matrix) = data.features_as_sparse()? else { return Ok(None) };
    let matrix = matrix.with_values(matrix.values().without_autodiff())?;
    if !data.bag_of_words || matrix.nnz() == 0 {
        return Ok(Some(matrix));
    }
    let sums = matrix.sum(Per::Row)?;
    matrix.broadcast(Binary::Div, Per::Row, sums.clone().mask_fill(sums.equal_scalar(0.0), 1.0)).map(Some)
}

fn encoded_features(features: &Tensor<2>, columns: &Columns) -> Result<Tensor<2>> {
    if !columns.is_empty() {
        return Err(Error::unsuited("a column of the data", "not encoded", "encoded by Dataset::encoded"));
    }
    Ok(features.clone().without_autodiff())
}

impl ModelInput {
    /// An input from its parts.
    pub fn new(graph: Graph, features: Tensor<2>) -> Self {
        Self {
            graph,
            features,
            sparse_features: None,
            known_labels: None,
            edge_weights: None,
            edge_directions: None,
            edge_features: None,
            typed_edges: OnceLock::new(),
            reused: Reused::default(),
        }
    }

    /// What [`train_nodes`](crate::train_nodes) gives a model.
    pub fn of_nodes(data: &NodeDataset) -> Result<Self> {
        let features = encoded_features(&data.features, &data.columns)?;
        let sparse_features = sparse_features(data)?;
        let features = match &sparse_features {
            Some(_) => {
                let none = TensorData::new(Vec::<f32>::new(), [features.dims()[0], 0]);
                DynTensor::from_data(none, &features.device())?.typed()?
            }
            None if data.bag_of_words => as_frequencies(features)?,
            None => features,
        };
        let input = Self { sparse_features, ..Self::new(data.graph.clone(), features) };
        let field = |name: &str| {
            let of_relation = |relation: Relation| input.beside_features(relation.edata().field(name)?.clone());
            let is_there = data.graph.relations().any(|relation| relation.edata().contains(name));
            is_there
                .then(|| Ok(DynTensor::cat(data.graph.relations().map(of_relation).collect::<Result<_>>()?)))
                .transpose()
        };
        let numbers = |name: &str| -> Result<_> { field(name)?.map(DynTensor::typed).transpose() };
        let [edge_weights, edge_directions] = [numbers(NodeDataset::WEIGHT)?, numbers(NodeDataset::DIRECTION)?];
        let rows = if data.num_edge_features() > 0 { field(NodeDataset::EDGE_FEATURES)? } else { None };
        Ok(Self { edge_weights, edge_directions, edge_features: rows.map(DynTensor::typed).transpose()?, ..input })
    }

    /// As floats on the device of the features, and without a gradient.
    fn beside_features(&self, values: DynTensor) -> Result<DynTensor> {
        let dtype = if self.features.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
        let values = match values.dtype().is_float() {
            true => values.map(Tensor::without_autodiff),
            false => DynTensor::from_data(values.into_data().convert_dtype(dtype), &self.features.device())?,
        };
        values.to_device(&self.features.device())?.cast(dtype)
    }

    /// What [`train_graphs`](crate::train_graphs) gives a model for the graphs `ids`.
    pub fn of_graphs(data: &GraphDataset, ids: &[usize]) -> Result<Self> {
        checked_ids("graph", ids, data.graphs.len())?;
        let mut input = Self::of_batch(Graph::batch(ids.iter().map(|&id| &data.graphs[id]))?)?;
        input.features = encoded_features(&input.features, &data.columns)?;
        let edges = data.num_edge_types.map(|_| data.typed_edges_of(&input.graph)).transpose()?;
        Ok(edges.into_iter().fold(input, Self::with_typed_edges))
    }

    /// A graph or a batch with the field [`GraphDataset::FEATURES`] of its nodes, and of its edges if they have it.
    pub fn of_batch(batch: Graph) -> Result<Self> {
        let features = batch.ndata().get(GraphDataset::FEATURES)?.without_autodiff();
        let edge_features = batch.edata().get(GraphDataset::FEATURES).ok().map(Tensor::without_autodiff);
        Ok(Self { edge_features, ..Self::new(batch, features) })
    }

    /// What [`train_links`](crate::train_links) gives a model under `split`.
    pub fn of_links(data: &LinkDataset, split: &Split) -> Result<Self> {
        let edges = data.message_edges(split)?;
        let graph = Graph::of_topology(edges.topology()?.clone());
        let input = Self::new(graph, encoded_features(&data.features, &data.columns)?);
        let tensor = |weights: Vec<f32>| {
            let weights = TensorData::new(weights, [input.graph.num_edges()]);
            input.beside_features(DynTensor::from_data(weights, &input.features.device())?)?.typed()
        };
        let edge_weights = data.message_weights(split, &edges)?.map(tensor).transpose()?;
        Ok(Self { typed_edges: edges.into(), edge_weights, ..input })
    }

    /// The edges of `graph` with the dataset's types, or else with their relations as types.
    pub fn typed_edges(&self) -> Result<&TypedEdges> {
        match self.typed_edges.get() {
            Some(edges) => Ok(edges),
            None => self.graph.typed_edges().map(|edges| self.typed_edges.get_or_init(|| edges)),
        }
    }

    /// The features for a first layer. In [`train_nodes`](crate::train_nodes), which gives a model the same
    /// ones in every epoch, they are [compact](NodeInput::compact).
    pub fn node_input(&self) -> Result<NodeInput> {
        match (&self.sparse_features, &self.reused.features) {
            (Some(matrix), _) => Ok(matrix.clone().into()),
            (None, Some(kept)) => cached(&kept.compact, || NodeInput::compact(self.features.clone())).clone(),
            (None, None) => Ok(self.features.clone().into()),
        }
    }

    /// The number of features, sparse or not.
    pub fn num_features(&self) -> usize {
        self.sparse_features.as_ref().map_or(self.features.dims(), SparseMatrix::shape)[1]
    }

    /// The same input, with all that it keeps, and with other [`Self::known_labels`].
    #[must_use]
    pub fn with_known_labels(&self, known_labels: Option<Tensor<2>>) -> Self {
        let reused = Reused { features: self.reused.features.clone(), read: self.reused.read.clone() };
        Self { known_labels, reused, ..self.clone() }
    }

    /// For a last layer on [`Self::all_edges`]: the nodes whose outputs will be read, if those are not all.
    /// [`train_nodes`](crate::train_nodes) reads those of one part of the split.
    pub fn focus(&self) -> Result<Option<Focus>> {
        let focus = |(nodes, kept): &Read| cached(kept, || Focus::new(self.all_edges()?, nodes)).clone();
        self.reused.read.as_deref().map(focus).transpose()
    }

    /// All edges between all nodes, whatever their types.
    pub fn all_edges(&self) -> Result<&Topology> {
        match (self.graph.node_types().len(), self.graph.relations().len()) {
            (1, 1) => self.graph.topology(),
            _ => Ok(self.typed_edges()?.topology()?),
        }
    }

    /// The same input with other types on its edges.
    pub fn with_typed_edges(self, edges: TypedEdges) -> Self {
        Self { typed_edges: edges.into(), ..self }
    }

    /// For a task that lends the same input to a model many times.
    pub fn reused(self) -> Self {
        Self { reused: Reused { features: Some(Arc::default()), read: None }, ..self }
    }

    /// The same input, with what it keeps of its features, for a task that reads the outputs of `nodes`.
    pub(crate) fn reading(&self, nodes: Vec<usize>) -> Self {
        Self {
            reused: Reused { features: self.reused.features.clone(), read: Some(Arc::new((nodes, OnceLock::new()))) },
            ..self.clone()
        }
    }

    pub(crate) fn reading_all(mut self) -> Self {
        self.reused.read = None;
        self
    }

    fn moved(self, rows: fn(Tensor<2>) -> Tensor<2>, values: fn(Tensor<1>) -> Tensor<1>) -> Self {
        let sparse = |matrix: SparseMatrix| matrix.with_values(values(matrix.values())).expect("they are as many");
        Self {
            features: rows(self.features),
            sparse_features: self.sparse_features.map(sparse),
            known_labels: self.known_labels.map(rows),
            edge_features: self.edge_features.map(rows),
            edge_weights: self.edge_weights.map(values),
            edge_directions: self.edge_directions.map(values),
            ..self
        }
    }

    /// The same input on the autodiff device, where dropout is on.
    pub fn for_training(self) -> Self {
        self.moved(Tensor::autodiff, Tensor::autodiff)
    }

    pub(crate) fn for_inference(self) -> Self {
        self.moved(Tensor::without_autodiff, Tensor::without_autodiff)
    }
}
