//! Makes a dataset look to a network as its training data did.

use std::collections::HashMap;

use burn::{
    module::{Module, Param},
    tensor::Tensor,
};
use embergraph_data::{Dataset, GraphDataset, Names, NodeDataset, canonical_id};
use embergraph_error::{Error, Result};
use embergraph_graph_core::TypedEdges;
use embergraph_kernels::ops;
use embergraph_sampling::fetched;
use embergraph_train::{KnownLabels, ModelInput, as_frequencies, rows_of};

use crate::{Network, config::Purpose, design::part_read_by, job::encoded, sampled::Local};

const EDGE_FEATURES: &str = "the numbers of features of edges in the model and in the data";

impl Network {
    /// The same edges with the numbers that their relations had in training.
    pub(crate) fn renumbered(&self, edges: &TypedEdges, names: &[String]) -> Result<TypedEdges> {
        let known = &self.config.preparation.relation_names;
        let number = |name: &String| {
            let unknown = || {
                Error::mismatch("the relations of the model and of the data", format!("{known:?}"), format!("{name:?}"))
            };
            known.iter().position(|other| other == name).ok_or_else(unknown)
        };
        let numbers: Vec<usize> = names.iter().map(number).collect::<Result<_>>()?;
        TypedEdges::new(edges, edges.triples().map(|[_, kind, _]| numbers[kind]), known.len())
    }

    /// The network in evaluation mode, with its learned embeddings in the order of `names`.
    pub(super) fn for_nodes(&self, names: &Names) -> Result<Self> {
        let (mut network, known) = (self.valid(), &self.config.preparation.node_names);
        network.others = self.others.iter().map(|other| other.for_nodes(names)).collect::<Result<_>>()?;
        if let Some(embeddings) = network.embeddings.as_mut().filter(|_| !known.is_empty() && known != names) {
            let rows: HashMap<_, usize> = known.iter().map(canonical_id).zip(0..).collect();
            let exact: HashMap<&str, usize> = known.iter().zip(0..).collect();
            let chosen = Vec::from_iter(names.iter().map(|name| exact.get(name).or_else(|| rows.get(name)).copied()));
            // A few new nodes are told from their neighbours. With many, it is another graph.
            let new = Vec::from_iter(names.iter().zip(&chosen).filter(|(_, row)| row.is_none()).map(|(name, _)| name));
            if 2 * new.len() > names.len() {
                let expected =
                    "for most nodes one of the training graph, since the model has embeddings and no features";
                return Err(Error::unsuited("a node", format!("{:?}", new[0]), expected));
            }
            let table = embeddings.val();
            let mean = ops::column_sums(table.clone())? / known.len() as f64;
            let table =
                rows_of(&Tensor::cat(vec![table, mean], 0), chosen.into_iter().map(|row| row.unwrap_or(known.len())))?;
            *embeddings = Param::initialized(embeddings.id, table);
        }
        Ok(network)
    }

    /// Refuses edges that are not as in training.
    pub(crate) fn with_checked_weights(&self, mut input: ModelInput) -> Result<ModelInput> {
        let preparation = &self.config.preparation;
        if preparation.weighted && input.edge_weights.is_none() && input.graph.num_edges() > 0 {
            return Err(Error::unsuited("the graph", "without edge weights", "weighted, as in training"));
        }
        let found = input.edge_features.as_ref().map_or(0, |rows| rows.dims()[1]);
        if ![0, found].contains(&self.config.edge_features()) && input.graph.num_edges() > 0 {
            return Err(Error::mismatch(EDGE_FEATURES, self.config.edge_features().to_string(), found.to_string()));
        }
        input.edge_weights =
            input.edge_weights.or_else(|| preparation.weighted.then(|| Tensor::zeros([0], &self.device())));
        preparation.edges.check_weights(self.config.design.architecture, input.edge_weights.as_ref())?;
        Ok(input)
    }

    pub(super) fn with_edges_on_device(&self, mut input: ModelInput) -> Result<ModelInput> {
        for values in [&mut input.edge_weights, &mut input.edge_directions] {
            *values = values.take().map(|values| fetched(values.into(), &self.device())?.typed()).transpose()?;
        }
        input.edge_features =
            input.edge_features.map(|rows| fetched(rows.into(), &self.device())?.typed()).transpose()?;
        Ok(input)
    }

    /// From what [`Local::input_of`] gives to what the network takes.
    pub(crate) fn whole_input(&self, input: ModelInput) -> Result<ModelInput> {
        let (mut input, device) = (self.with_edges_on_device(input)?, self.device());
        input.features = fetched(input.features.into(), &device)?.typed()?;
        input.sparse_features = input.sparse_features.map(|matrix| matrix.to_device(&device)).transpose()?;
        if self.config.preparation.bag_of_words && input.sparse_features.is_none() {
            input.features = as_frequencies(input.features)?;
        }
        Ok(input)
    }

    fn reads_types(&self) -> bool {
        self.config.members().any(|member| member.reads_types())
    }

    /// The network and the input for `data`, which is [prepared](Self::prepared), and the labels that it knows there.
    pub(super) fn at_nodes(
        &self,
        data: &NodeDataset,
        relations: &[String],
    ) -> Result<(Self, ModelInput, Option<KnownLabels>)> {
        let (network, mut input) = (self.for_nodes(&data.node_names)?, Local::input_of(data)?);
        if self.reads_types() {
            let edges = self.renumbered(input.typed_edges()?, relations)?;
            input = input.with_typed_edges(edges);
        }
        let known = self.remembered.as_ref().map(|labels| labels.found_in(data, input.all_edges()?)).transpose()?;
        Ok((network, input, known))
    }

    /// `data` with the edge types of training, on the network's device.
    pub(super) fn at_graphs(&self, mut data: GraphDataset) -> Result<GraphDataset> {
        let (relations, [wanted, found]) =
            (self.config.sizes.relations, [self.config.sizes.edge_features, data.num_edge_features()]);
        if ![0, found].contains(&wanted) && data.graphs.iter().any(|graph| graph.num_edges() > 0) {
            return Err(Error::mismatch(EDGE_FEATURES, wanted.to_string(), found.to_string()));
        }
        data.num_edge_types = data.num_edge_types.and(Some(relations)).filter(|_| self.reads_types() && relations > 1);
        data.graphs = data.graphs.iter().map(|graph| graph.to_device(&self.device())).collect::<Result<_>>()?;
        Ok(data)
    }

    /// `data` as the training data was prepared.
    pub(crate) fn prepared(&self, data: &Dataset) -> Result<Dataset> {
        let (purpose, preparation) = (self.config.sizes.purpose, &self.config.preparation);
        let data = if purpose == Purpose::Links { data.clone().into_links()? } else { data.clone() };
        let data = if !preparation.directed && data.is_directed() { data.undirected()? } else { data };
        match (preparation.labels_edges, &data) {
            (true, Dataset::Edges(_)) | (false, Dataset::Nodes(_) | Dataset::Graphs(_) | Dataset::Links(_)) => {}
            (true, _) => {
                return Err(Error::unsuited("the data", "for nodes, graphs or links", "for edges, as in training"));
            }
            _ => return Err(Error::unsuited("the data", "for edges", "for nodes or graphs, as in training")),
        }
        match (purpose, &data) {
            (Purpose::Graphs(_), Dataset::Nodes(_) | Dataset::Links(_)) => {
                Err(Error::unsuited("the data", "one graph", "many graphs, as in training"))
            }
            (Purpose::Nodes(_), Dataset::Graphs(_) | Dataset::Links(_)) => {
                Err(Error::unsuited("the data", "for graphs or links", "for nodes, as in training"))
            }
            _ => encoded(part_read_by(self.designs(), data), &preparation.encoding, self.config.seed),
        }
    }
}
