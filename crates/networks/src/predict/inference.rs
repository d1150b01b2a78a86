//! Running a trained network on a dataset, which need not be the one it was trained on.

use std::collections::HashMap;

use burn::{
    module::{Module, Param},
    tensor::{Tensor, TensorData},
};
use embergraph_data::{
    Dataset, Encoding, GraphDataset, LinkDataset, Names, NodeDataset, Split, TargetKind, Targets, canonical_id,
};
use embergraph_error::{Error, Result};
use embergraph_graph_core::TypedEdges;
use embergraph_kernels::ops;
use embergraph_sampling::fetched;
use embergraph_tensor::DynTensor;
use embergraph_train::{Model, ModelInput, as_frequencies, first_highest, rows_of, to_host};

use super::predictions::LISTED_CLASSES;
use crate::{
    Architecture, Embeddings, Network, Predictions,
    config::{Purpose, Sizes},
    memory,
    sampled::Local,
};

/// The graphs that go through the network at once.
const BATCH_SIZE: usize = 256;

/// Where nodes times the widest row pass this, a network runs layer by layer.
const VALUES_AT_ONCE: usize = 1 << 26;
const VALUES_IN_BATCH: usize = 1 << 22;

/// Past this many probabilities, of more classes than are written, only that of each row's likeliest is kept.
const PROBABILITIES_KEPT: usize = 1 << 26;

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Outputs,
    /// Two columns: the likeliest class, and its probability.
    Likeliest,
    Embeddings,
}

fn likeliest(logits: Tensor<2>) -> Result<Tensor<2>> {
    let ([rows, width], device) = (logits.dims(), logits.device());
    let of_row = |logits: &[f32]| {
        let class = first_highest(logits);
        [class as f32, logits.iter().map(|logit| (logit - logits[class]).exp()).sum::<f32>().recip()]
    };
    let pairs = Vec::from_iter(to_host(logits).chunks(width).flat_map(of_row));
    DynTensor::from_data(TensorData::new(pairs, [rows, 2]), &device)?.typed()
}

impl Network {
    /// How the training data's columns became features. `Tables::with_encoding` reads new tables by it.
    pub fn encoding(&self) -> &Encoding {
        &self.config.preparation.encoding
    }

    /// The same edges with the numbers that their relations had in training.
    fn renumbered(&self, edges: &TypedEdges, names: &[String]) -> Result<TypedEdges> {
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
    fn for_nodes(&self, names: &Names) -> Result<Self> {
        let (mut network, known) = (self.valid(), &self.config.preparation.node_names);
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

    fn on_all(&self, input: &ModelInput, wanted: Wanted) -> Result<Tensor<2>> {
        match wanted {
            Wanted::Outputs => self.forward(input),
            Wanted::Likeliest => likeliest(self.forward(input)?),
            Wanted::Embeddings => self.embedding(input),
        }
    }

    /// The linear layers of `appnp`, a batch of rows at a time.
    fn row_by_row(&self, depth: usize, input: &ModelInput) -> Result<Tensor<2>> {
        let all = self.embeddings.as_ref().map_or_else(|| input.features.clone(), Param::val);
        let ([rows, width], are_counts) =
            (all.dims(), self.config.preparation.bag_of_words && self.embeddings.is_none());
        let length = (VALUES_IN_BATCH / width.max(self.config.hidden)).max(1);
        let batch = |first: usize| {
            let x = fetched(rows_of(&all, first..rows.min(first + length))?.into(), &self.device())?.typed()?;
            self.on_rows(depth, if are_counts { as_frequencies(x)? } else { x }, input)
        };
        Ok(Tensor::cat((0..rows).step_by(length).map(batch).collect::<Result<_>>()?, 0))
    }

    /// On one graph, whose word counts are yet to be divided by their sums.
    fn on_graph(&self, mut input: ModelInput, wanted: Wanted) -> Result<Tensor<2>> {
        let (config, device) = (&self.config, self.device());
        if config.preparation.weighted && input.edge_weights.is_none() && input.graph.num_edges() > 0 {
            return Err(Error::unsuited("the graph", "without edge weights", "weighted, as in training"));
        }
        input.edge_weights =
            input.edge_weights.or_else(|| config.preparation.weighted.then(|| Tensor::zeros([0], &device)));
        config.preparation.edges.check_weights(config.architecture, input.edge_weights.as_ref())?;
        let (nodes, outputs) =
            (input.graph.num_nodes(), if wanted == Wanted::Embeddings { 0 } else { config.sizes.outputs });
        let values = nodes.saturating_mul(config.hidden.max(config.sizes.features).max(outputs));
        let depth = if wanted == Wanted::Embeddings { self.embedding_depth() } else { config.layers };
        let (is_large, last) =
            (config.sampled || values > VALUES_AT_ONCE, if wanted == Wanted::Likeliest { likeliest } else { Ok });
        if is_large && config.architecture != Architecture::Appnp {
            return Local::new(&input, self, &[usize::MAX])?.through_to(self, depth, last);
        }
        if device.memory_pool_usage().is_none() {
            memory::check(
                "a prediction for all nodes",
                12 * nodes as u64 * outputs as u64,
                "train another model than appnp",
            )?;
        }
        for values in [&mut input.edge_weights, &mut input.edge_directions] {
            *values = values.take().map(|values| fetched(values.into(), &device)?.typed()).transpose()?;
        }
        if is_large {
            let x = self.after_layers(depth, self.row_by_row(depth, &input)?, &input)?;
            return last(if wanted == Wanted::Embeddings { x } else { self.rescaled(x) });
        }
        input.features = fetched(input.features.into(), &device)?.typed()?;
        if config.preparation.bag_of_words {
            input.features = as_frequencies(input.features)?;
        }
        self.on_all(&input.reused(), wanted)
    }

    fn on_nodes(&self, data: NodeDataset, relations: &[String], wanted: Wanted) -> Result<Tensor<2>> {
        let (network, mut input) = (self.for_nodes(&data.node_names)?, Local::input_of(&data)?);
        if self.config.reads_types() {
            let edges = self.renumbered(input.typed_edges()?, relations)?;
            input = input.with_typed_edges(edges);
        }
        network.on_graph(input, wanted)
    }

    fn on_graphs(&self, mut data: GraphDataset, wanted: Wanted) -> Result<Tensor<2>> {
        let relations = self.config.sizes.relations;
        data.num_edge_types =
            data.num_edge_types.and(Some(relations)).filter(|_| self.config.reads_types() && relations > 1);
        data.graphs = data.graphs.iter().map(|graph| graph.to_device(&self.device())).collect::<Result<_>>()?;
        let ids = Vec::from_iter(0..data.graphs.len().max(1));
        self.valid().on_batches(&data, &ids, |network, input| network.on_all(input, wanted))
    }

    pub(crate) fn on_batches(
        &self,
        data: &GraphDataset,
        ids: &[usize],
        run: impl Fn(&Self, &ModelInput) -> Result<Tensor<2>>,
    ) -> Result<Tensor<2>> {
        let batches = ids.chunks(BATCH_SIZE).map(|batch| run(self, &ModelInput::of_graphs(data, batch)?));
        Ok(Tensor::cat(batches.collect::<Result<_>>()?, 0))
    }

    /// Nothing is held out here, so all links carry messages.
    fn on_links(&self, mut data: LinkDataset, relations: &[String], wanted: Wanted) -> Result<Tensor<2>> {
        if self.config.reads_types() {
            data.links = self.renumbered(&data.links, relations)?;
        }
        let all = Split::new((0..data.links.triples().len()).collect(), Vec::new(), Vec::new());
        let input = ModelInput::of_links(&data.clone().with_directed(self.config.preparation.directed), &all)?;
        self.for_nodes(&data.node_names)?.on_graph(input, wanted)
    }

    /// Prepares `data` as the training data was. Returns the rows' ids, and the outputs with their width.
    fn outputs(&self, data: &Dataset, wanted: Wanted) -> Result<(Names, usize, Vec<f32>)> {
        let (purpose, preparation) = (self.config.sizes.purpose, &self.config.preparation);
        let data = if purpose == Purpose::Links { data.clone().into_links()? } else { data.clone() };
        let data = if !preparation.directed && data.is_directed() { data.undirected()? } else { data };
        let relations = data.relation_names();
        let (names, outputs) = match (purpose, self.config.architecture.part_of(data).encoded(&preparation.encoding)?) {
            (Purpose::Nodes(_), Dataset::Nodes(data)) => {
                (data.node_names.clone(), self.on_nodes(data, &relations, wanted)?)
            }
            (Purpose::Graphs(_), Dataset::Graphs(data)) => {
                let numbers = (data.first_id..).take(if data.first_id > 0 { data.graphs.len() } else { 0 });
                (numbers.map(|id| id.to_string()).collect(), self.on_graphs(data, wanted)?)
            }
            (Purpose::Links, Dataset::Links(data)) => {
                (data.node_names.clone(), self.on_links(data, &relations, wanted)?)
            }
            (Purpose::Graphs(_), _) => Err(Error::unsuited("the data", "one graph", "many graphs, as in training"))?,
            _ => Err(Error::unsuited("the data", "for graphs or links", "for nodes, as in training"))?,
        };
        let (width, values) = (outputs.dims()[1], to_host(outputs));
        match values.iter().position(|value| !value.is_finite()) {
            Some(at) => Err(Error::NotFinite {
                what: "the model's output",
                value: values[at].into(),
                place: format!("for {:?}", names.or_number(at / width)),
                advice: Some("are the features far beyond those of training?"),
            }),
            None => Ok((names, width, values)),
        }
    }

    /// A prediction for each node or graph of `data`, with or without a label. The data gets reverse edges
    /// and encoded columns as the training data did. A network for links has only [`Self::embed`].
    pub fn predict(&self, data: &Dataset) -> Result<Predictions> {
        let (Purpose::Nodes(kind) | Purpose::Graphs(kind)) = self.config.sizes.purpose else {
            return Err(Error::unsuited("the model", "for links", "for nodes or graphs to predict; embed takes it"));
        };
        let (preparation, Sizes { outputs: width, scale, .. }) = (&self.config.preparation, &self.config.sizes);
        let (width, rows) = (*width, data.targets().map_or(0, Targets::num_rows));
        let keeps_all =
            kind != TargetKind::Class || width <= LISTED_CLASSES || rows.saturating_mul(width) <= PROBABILITIES_KEPT;
        let (ids, _, outputs) = self.outputs(data, if keeps_all { Wanted::Outputs } else { Wanted::Likeliest })?;
        let is_training_data = data.rows_fingerprint() == preparation.rows_crc32;
        let split = is_training_data.then(|| data.split(self.config.seed));
        let class_names =
            (0..width).map(|class| preparation.class_names.get(class).cloned().unwrap_or_else(|| class.to_string()));
        let predictions = Predictions {
            ids,
            kind,
            width,
            outputs,
            keeps_all,
            offsets: scale.offsets.clone(),
            class_names: class_names.collect(),
            split,
            truth: None,
        };
        Ok(predictions.with_truth(data.targets().expect("the network has run on it"), data.class_names()))
    }

    /// A vector for each node of `data`: what the last layer gets, or for links what the scorer gets.
    /// A network for graphs gives one for each graph.
    pub fn embed(&self, data: &Dataset) -> Result<Embeddings> {
        let (ids, width, values) = self.outputs(data, Wanted::Embeddings)?;
        Ok(Embeddings { ids, width, values })
    }
}
