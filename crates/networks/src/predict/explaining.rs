//! Explains a network on the part of the data that a prediction rests on.

use std::{collections::HashMap, sync::Arc};

use burn::module::{Module, Param};
use embergraph_data::{Dataset, GraphDataset, Names, NodeDataset, canonical_id, folded};
use embergraph_error::{Error, Result};
use embergraph_train::{
    ExplainConfig, Importance, ModelInput, Subject, explain, feature_gains, nearest_nodes, rows_of,
};

use super::Reasons;
use crate::{Architecture, Network, config::Purpose};

/// The most nodes around one that is explained, and around the rows on which columns are ranked.
const NODES_EXPLAINED: usize = 2000;
const NODES_RANKED: usize = 30_000;
pub(crate) const ROWS_RANKED: usize = 500;

/// From a node of the part that is explained to its id and its predicted class.
type Naming<'n> = Box<dyn Fn(usize) -> (String, Option<usize>) + 'n>;

fn row_of(ids: &Names, rows: usize, id: &str) -> Result<usize> {
    let canonical = canonical_id(id.trim());
    let found = match ids.is_empty() {
        true => canonical.parse().ok().filter(|&row| row < rows),
        false => [id, &canonical].into_iter().find_map(|id| ids.iter().position(|name| name == id)),
    };
    found.ok_or_else(|| Error::setting("the id", format!("{id:?}"), "one that predict writes for this data"))
}

pub(crate) fn output_among(names: &[String], name: &str) -> Result<usize> {
    let found = names.iter().position(|own| own == name);
    found.or_else(|| names.iter().position(|own| folded(own) == folded(name))).ok_or_else(|| {
        let listed = format!("{:?}", &names[..names.len().min(20)]);
        Error::mismatch("the model's outputs and the one to explain", listed, format!("{name:?}"))
    })
}

/// Sums the `features` of each column, and puts the highest first.
fn by_column<T>(
    network: &Network,
    features: Vec<(usize, T)>,
    join: impl Fn(&mut T, T),
    size: impl Fn(&T) -> f64,
) -> Vec<(String, T)> {
    let (mut columns, mut places): (Vec<(String, T)>, HashMap<String, usize>) = Default::default();
    for (feature, own) in features {
        let name = network.encoding().column_of(feature);
        match *places.entry(name.clone()).or_insert(columns.len()) {
            place if place == columns.len() => columns.push((name, own)),
            place => join(&mut columns[place].1, own),
        }
    }
    columns.sort_by(|a, b| size(&b.1).total_cmp(&size(&a.1)));
    columns
}

impl Network {
    /// How far from a node something can change its output. A degree reaches one hop further than its node.
    fn reach(&self) -> usize {
        let hops = self.designs().map(|design| match design.architecture {
            Architecture::Mlp => 0,
            Architecture::Appnp => 10,
            Architecture::Gps => usize::MAX,
            _ => design.layers,
        });
        hops.max().unwrap_or(0).saturating_add(1)
    }

    /// With the embeddings of `nodes` alone, and its probabilities as [`Predictions`](crate::Predictions) has them.
    fn on_part(&self, nodes: &[usize]) -> Result<Self> {
        let mut network = self.valid();
        if let Some(table) = &mut network.embeddings {
            *table = Param::initialized(table.id, rows_of(&table.val(), nodes.iter().copied())?);
        }
        network.others = self.others.iter().map(|other| other.on_part(nodes)).collect::<Result<_>>()?;
        Arc::make_mut(&mut network.config).sizes.scale.offsets.clear();
        Ok(network)
    }

    /// The network and its input for up to `most` nodes around `starts`, and those nodes, of which `starts` are the first.
    fn around(&self, data: &NodeDataset, starts: &[usize], most: usize) -> Result<(Self, ModelInput, Vec<usize>)> {
        let (network, input, known) = self.at_nodes(data, &Dataset::Nodes(data.clone()).relation_names())?;
        let mut input = self.with_checked_weights(input)?;
        if let Some(known) = known {
            // As in a prediction, a training node gets the half of the labels that lacks its own.
            let hidden = known.nodes.iter().position(|node| *node == starts[0]).map(|at| at % 2);
            input.known_labels =
                Some(known.table(input.features.dims()[0], |at| hidden != Some(at % 2), &self.device())?);
        }
        let nodes =
            Vec::from_iter(nearest_nodes(input.all_edges()?, starts, self.reach(), most).into_iter().map(|it| it.0));
        Ok((network.on_part(&nodes)?, self.whole_input(input.with_nodes(&nodes)?)?, nodes))
    }

    fn among_graphs(&self, data: GraphDataset, ids: &[usize]) -> Result<(Self, ModelInput)> {
        Ok((self.on_part(&[])?, ModelInput::of_graphs(&self.at_graphs(data)?, ids)?))
    }

    /// The number of the class with this name, or of the label or value with this number.
    pub fn output_named(&self, name: &str) -> Result<usize> {
        output_among(&self.class_names(), name)
    }

    /// [`explain`] for the node or graph of `data` that has `id`, in the data's own names. By default it explains the
    /// predicted class. The config's kind is the network's. For a node it looks at the 2,000 nearest.
    pub fn explain(&self, data: &Dataset, id: &str, config: &ExplainConfig) -> Result<Reasons> {
        if matches!(self.task(), "edge" | "link") {
            return Err(Error::unsuited(
                "the model",
                format!("for {}s", self.task()),
                "for nodes or graphs to be explained",
            ));
        }
        let (predictions, prepared) = self.predicted(data)?;
        let (row, kind) = (row_of(predictions.ids(), predictions.num_rows(), id)?, predictions.kind);
        let config =
            config.clone().with_kind(kind).with_output(config.output.or(predictions.class(row).map(|it| it.0)));
        let (found, named): (_, Naming) = match prepared {
            Dataset::Nodes(data) => {
                let (network, input, nodes) = self.around(&data, &[row], NODES_EXPLAINED)?;
                let predictions = &predictions;
                let named = move |at: usize| {
                    (predictions.ids().or_number(nodes[at]), predictions.class(nodes[at]).map(|it| it.0))
                };
                (explain(&network, &input, Subject::Node(0), &config)?, Box::new(named))
            }
            Dataset::Graphs(data) => {
                // A TUDataset numbers its nodes from 1 through all graphs.
                let before: usize = data.graphs[..row].iter().map(|graph| graph.num_nodes()).sum();
                let names = data.node_names.clone();
                let (first, (network, input)) = (data.first_id * (1 + before), self.among_graphs(data, &[row])?);
                (
                    explain(&network, &input, Subject::Graph, &config)?,
                    Box::new(move |at: usize| {
                        (if names.is_empty() { (first + at).to_string() } else { names.or_number(before + at) }, None)
                    }),
                )
            }
            _ => unreachable!("links have no predictions"),
        };
        let own = matches!(self.config.sizes.purpose, Purpose::Nodes(_)).then_some(0);
        let mut nodes = Vec::from_iter(found.edges.iter().flat_map(|(ends, _)| *ends).chain(own));
        nodes.sort_unstable();
        nodes.dedup();
        let join = |sum: &mut Importance, own: Importance| {
            (sum.gradient, sum.mask) = (sum.gradient + own.gradient, sum.mask.max(own.mask))
        };
        let placed =
            |(ends, it): ([usize; 2], Importance)| (ends.map(|end| nodes.partition_point(|&node| node < end)), it);
        let only = predictions.class(row).filter(|it| it.0 == found.output).map(|it| it.1);
        Ok(Reasons {
            output: predictions.class_names()[found.output].clone(),
            prediction: only.or_else(|| Some(predictions.row(row)?[found.output])).map_or(found.score, f64::from),
            nearby: found.score,
            without_edges: found.without_edges,
            without_columns: found.without_features,
            edges: found.edges.into_iter().map(placed).collect(),
            nodes: nodes.into_iter().map(named).collect(),
            columns: by_column(self, found.features, join, Importance::size),
            known_labels: found.known_labels,
        })
    }

    /// What each column adds to the mean probability of the right answer, or takes from the mean error, on up to 500
    /// validation rows of `data`, which is that of its training. They are integrated gradients, with the highest first.
    /// The training nodes' labels have no name.
    pub fn rank_columns(&self, data: &Dataset) -> Result<Vec<(Option<String>, f64)>> {
        let Some(targets) = data.targets().filter(|_| data.rows_fingerprint() == self.config.preparation.rows_crc32)
        else {
            return Err(Error::unsuited(
                "the data",
                "new to the model, or for links",
                "the nodes or graphs of its training",
            ));
        };
        let all = data.split(self.config.seed).val;
        let rows = Vec::from_iter(all.iter().copied().step_by(all.len().div_ceil(ROWS_RANKED).max(1)));
        let (network, input) = match self.prepared(data)? {
            Dataset::Nodes(data) => {
                self.around(&data, &rows, NODES_RANKED).map(|(network, input, _)| (network, input))?
            }
            Dataset::Graphs(data) => self.among_graphs(data, &rows)?,
            _ => unreachable!("links have no targets"),
        };
        let mut gains = feature_gains(&network, &input, &Vec::from_iter(0..rows.len()), &targets.select(&rows)?)?;
        let labels = gains.pop_if(|(feature, _)| *feature == input.num_features()).map(|(_, gain)| (None, gain));
        let columns = by_column(self, gains, |sum, own| *sum += own, |gain| *gain).into_iter();
        let mut all = Vec::from_iter(columns.map(|(name, gain)| (Some(name), gain)).chain(labels));
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(all)
    }
}
