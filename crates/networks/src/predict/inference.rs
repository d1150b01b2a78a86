//! Running a trained network on a dataset, which need not be the one it was trained on.

use burn::{
    module::{Module, Param},
    tensor::{Tensor, TensorData},
};
use embergraph_data::{Dataset, GraphDataset, LinkDataset, Names, NodeDataset, TargetKind, Targets};
use embergraph_error::{Error, Result};
use embergraph_sampling::fetched;
use embergraph_tensor::DynTensor;
use embergraph_train::{KnownLabels, ModelInput, as_frequencies, first_highest, rows_of, to_host};

use super::predictions::{LISTED_CLASSES, check_finite};
use crate::{Embeddings, ExtraInput, Network, Predictions, memory, sampled::Local};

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

struct Outputs {
    ids: Names,
    width: usize,
    /// Row after row.
    values: Vec<f32>,
    known_labels: usize,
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

/// `showing` computes all nodes with some of the labels. One whose label is `known` is computed with half of them, among
/// which its own is not.
fn with_labels(known: &KnownLabels, showing: impl Fn(fn(usize) -> bool) -> Result<Tensor<2>>) -> Result<Tensor<2>> {
    let passes = vec![showing(|_| true)?, showing(|at| at % 2 == 1)?, showing(|at| at % 2 == 0)?];
    let nodes = passes[0].dims()[0];
    let mut rows = Vec::from_iter(0..nodes);
    known.nodes.iter().enumerate().for_each(|(at, &node)| rows[node] += nodes * (1 + at % 2));
    rows_of(&Tensor::cat(passes, 0), rows)
}

impl Network {
    fn on_all(&self, input: &ModelInput, wanted: Wanted) -> Result<Tensor<2>> {
        match wanted {
            Wanted::Outputs => self.own_output(input),
            Wanted::Likeliest => likeliest(self.own_output(input)?),
            Wanted::Embeddings => self.embedding(input),
        }
    }

    /// The linear layers of `appnp` on dense rows, a batch of them at a time.
    fn row_by_row(&self, depth: usize, input: &ModelInput) -> Result<Tensor<2>> {
        let all = self.embeddings.as_ref().map_or_else(|| input.features.clone(), Param::val);
        let ([rows, width], are_counts) =
            (all.dims(), self.config.preparation.bag_of_words && self.embeddings.is_none());
        let length = (VALUES_IN_BATCH / width.max(self.config.design.hidden)).max(1);
        let batch = |first: usize| {
            let x = fetched(rows_of(&all, first..rows.min(first + length))?.into(), &self.device())?.typed()?;
            self.on_rows(depth, if are_counts { as_frequencies(x)? } else { x }.into(), input)
        };
        Ok(Tensor::cat((0..rows).step_by(length).map(batch).collect::<Result<_>>()?, 0))
    }

    /// On one graph, whose dense word counts are yet to be divided by their sums.
    fn on_graph(&self, input: ModelInput, known: Option<&KnownLabels>, wanted: Wanted) -> Result<Tensor<2>> {
        let (config, design, input) = (&self.config, &self.config.design, self.with_checked_weights(input)?);
        let (nodes, outputs) =
            (input.graph.num_nodes(), if wanted == Wanted::Embeddings { 0 } else { config.sizes.outputs });
        let features = if config.expands_features() { config.sizes.features } else { input.features.dims()[1] };
        let values = nodes.saturating_mul(design.hidden.max(features).max(outputs));
        let depth = if wanted == Wanted::Embeddings { self.embedding_depth() } else { self.depth() };
        let (is_large, last) =
            (config.sampled || values > VALUES_AT_ONCE, if wanted == Wanted::Likeliest { likeliest } else { Ok });
        let known = known.filter(|known| design.takes(ExtraInput::Labels) && !known.nodes.is_empty());
        if is_large && design.runs_by_layer() {
            let local = || Local::new(&input, self, &[usize::MAX]);
            return match known {
                Some(known) => {
                    with_labels(known, |is_shown| local()?.with_labels(known, is_shown).through_to(self, depth, last))
                }
                None => local()?.through_to(self, depth, last),
            };
        }
        if self.device().memory_pool_usage().is_none() {
            let width = outputs + if design.has_blocks() { design.hidden } else { 0 };
            let advice = "train a model that runs layer by layer, such as sage without --inputs";
            memory::check("a prediction for all nodes", 12 * nodes as u64 * width as u64, advice)?;
        }
        if is_large && !design.has_blocks() && input.sparse_features.is_none() && config.edge_features() == 0 {
            let input = self.with_edges_on_device(input)?;
            let x = self.after_layers(depth, self.row_by_row(depth, &input)?, &input)?;
            return last(if wanted == Wanted::Embeddings { x } else { self.rescaled(x) });
        }
        let input = self.whole_input(input)?.reused();
        match known {
            Some(known) => with_labels(known, |is_shown| {
                self.on_all(
                    &input.with_known_labels(Some(known.table(nodes, is_shown, &input.features.device())?)),
                    wanted,
                )
            }),
            None => self.on_all(&input, wanted),
        }
    }

    /// The sum of what `own` gives for each network of an average. An embedding is that of the first, and the outputs of an
    /// ensemble stand side by side.
    fn summed(&self, wanted: Wanted, own: impl Fn(&Self) -> Result<Tensor<2>>) -> Result<Tensor<2>> {
        let mut others = self.others.iter().filter(|_| wanted != Wanted::Embeddings);
        others.try_fold(own(self)?, |all, other| {
            let more = own(other)?.to_device(&all.device());
            Ok(if self.config.is_ensemble { Tensor::cat(vec![all, more], 1) } else { more + all })
        })
    }

    /// For a batch of graphs, in evaluation mode.
    #[cfg(feature = "smiles")]
    pub(super) fn on_batch(&self, input: &ModelInput) -> Result<Predictions> {
        Ok(self.predictions_from(to_host(self.summed(Wanted::Outputs, |member| member.own_output(input))?), true))
    }

    /// Of rows of which nothing else is known.
    pub(super) fn predictions_from(&self, outputs: Vec<f32>, keeps_all: bool) -> Predictions {
        let (kind, offsets) =
            (self.target_kind().expect("it is not for links"), self.config.sizes.scale.offsets.clone());
        let predictions = Predictions {
            keeps_all,
            target_names: self.encoding().target_names().into(),
            ..Predictions::new(kind, self.class_names(), outputs, offsets)
        };
        if self.config.is_ensemble { predictions.of_members(1 + self.others.len()) } else { predictions }
    }

    /// With the number of known labels that it used.
    fn on_nodes(&self, data: &NodeDataset, relations: &[String], wanted: Wanted) -> Result<(Tensor<2>, usize)> {
        let (network, input, known) = self.at_nodes(data, relations)?;
        let outputs = network.summed(wanted, |member| member.on_graph(input.clone(), known.as_ref(), wanted))?;
        Ok((outputs, known.map_or(0, |known| known.nodes.len())))
    }

    fn on_graphs(&self, data: GraphDataset, wanted: Wanted) -> Result<Tensor<2>> {
        let (data, network) = (self.at_graphs(data)?, self.valid());
        let of_batch = |ids: &[usize]| {
            let input = ModelInput::of_graphs(&data, ids)?;
            network.summed(wanted, |member| member.on_all(&input, wanted))
        };
        let ids = Vec::from_iter(0..data.graphs.len().max(1));
        Ok(Tensor::cat(ids.chunks(BATCH_SIZE).map(of_batch).collect::<Result<_>>()?, 0))
    }

    /// `data` is [at links](Self::at_links).
    pub(crate) fn into_link_embeddings(self, data: &LinkDataset) -> Result<Tensor<2>> {
        if self.linear.is_some() {
            return self.into_linear_embeddings(data);
        }
        self.for_nodes(&data.node_names)?.on_graph(Self::input_of_links(data)?, None, Wanted::Embeddings)
    }

    /// `data` is the `given` one, [prepared](Self::prepared).
    fn outputs(&self, given: &Dataset, data: &Dataset, wanted: Wanted) -> Result<Outputs> {
        let (names, relations) = (given.ids(), data.relation_names());
        let (outputs, known_labels) = match data {
            Dataset::Nodes(data) => self.on_nodes(data, &relations, wanted)?,
            Dataset::Graphs(data) => (self.on_graphs(data.clone(), wanted)?, 0),
            Dataset::Links(data) => (self.clone().into_link_embeddings(&self.at_links(data.clone())?)?, 0),
            _ => unreachable!("the crates are released together"),
        };
        let outputs = if let Dataset::Edges(_) = given { rows_of(&outputs, 0..names.len())? } else { outputs };
        let (width, values) = (outputs.dims()[1], to_host(outputs));
        check_finite(&values, width, &names).map(|()| Outputs { ids: names, width, values, known_labels })
    }

    /// A prediction for each node, edge or graph of `data`, with or without a label. The data gets reverse edges
    /// and encoded columns as the training data did. A network for links has [`Self::into_answers`].
    pub fn predict(&self, data: &Dataset) -> Result<Predictions> {
        self.predicted(data).map(|(predictions, _)| predictions)
    }

    /// [`Self::predict`], with the data as it was [prepared](Self::prepared).
    pub(super) fn predicted(&self, data: &Dataset) -> Result<(Predictions, Dataset)> {
        let Some(kind) = self.target_kind() else {
            return Err(Error::unsuited(
                "the model",
                "for links",
                "for nodes, edges or graphs to predict; into_answers and embed take it",
            ));
        };
        let preparation = &self.config.preparation;
        let (width, rows) = (self.config.sizes.outputs, data.targets().map_or(0, Targets::num_rows));
        let keeps_all = kind != TargetKind::Class
            || width <= LISTED_CLASSES
            || !self.others.is_empty()
            || rows.saturating_mul(width) <= PROBABILITIES_KEPT;
        let prepared = self.prepared(data)?;
        let Outputs { ids, values: outputs, known_labels, .. } =
            self.outputs(data, &prepared, if keeps_all { Wanted::Outputs } else { Wanted::Likeliest })?;
        let is_training_data = data.rows_fingerprint() == preparation.rows_crc32;
        let split = is_training_data.then(|| data.split(self.config.seed));
        let predictions = Predictions {
            ids,
            ends: if let Dataset::Edges(_) = data {
                data.keys().into_iter().map(|(name, ids)| (name.into(), ids)).collect()
            } else {
                Vec::new()
            },
            split,
            known_labels,
            ..self.predictions_from(outputs, keeps_all)
        };
        Ok((predictions.with_truth(data.targets().expect("the network has run on it"), data.class_names()), prepared))
    }

    /// A vector for each node of `data`: what the last layer gets, or for links what the scorer gets.
    /// A network for graphs or edges gives one for each of those.
    pub fn embed(&self, data: &Dataset) -> Result<Embeddings> {
        let Outputs { ids, width, values, .. } = self.outputs(data, &self.prepared(data)?, Wanted::Embeddings)?;
        Ok(Embeddings { ids, width, values })
    }
}
