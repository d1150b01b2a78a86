//! The recipes that race by default. They depend on the kind and the size of the data, and never on its name.

use embergraph_data::{Dataset, Encoding, NodeDataset, Stats, TargetKind};
use embergraph_error::{Error, Result};
use embergraph_nn::Norm;

use crate::{
    Architecture::{self, *},
    ExtraInput::{self, Degrees, Labels},
    Recipe,
    bins::{Bins, MOST_FEATURES},
    job::{encoded, training_input},
    recipe::MOST_LABEL_INPUTS,
};

/// From this many training rows on, they fill twice the width.
const MANY_ROWS: usize = 50_000;
/// Fewer than these are soon learned by heart.
const FEW_ROWS: usize = 2000;

pub(super) fn not_for_links() -> Error {
    Error::setting("the model", "auto", "a named one for links")
}

/// Bins, if some of a few features have many values.
fn bins_for(data: &Dataset, encoding: &Encoding) -> Result<Option<ExtraInput>> {
    if encoding.width() > MOST_FEATURES || matches!(data, Dataset::Nodes(NodeDataset { bag_of_words: true, .. })) {
        return Ok(None);
    }
    let input = training_input(&encoded(data.clone(), encoding, 0)?, 0)?;
    Ok(Bins::of(&input)?.cut_numbers().then_some(ExtraInput::Bins))
}

/// A batch's statistics are noise in the output, which a class bears and a predicted value does not.
fn norm_for_depth(data: &Dataset) -> Norm {
    if data.targets().is_some_and(|targets| targets.kind() == TargetKind::Values) { Norm::Layer } else { Norm::Batch }
}

fn for_nodes(data: &Dataset, nodes: &NodeDataset, encoding: &Encoding) -> Result<Vec<Recipe>> {
    let bins = bins_for(data, encoding)?;
    let (named, rows) = (|architecture: Architecture| Recipe::new(architecture, data), nodes.split(0).train.len());
    let blocks = |architecture: Architecture, [layers, hidden]: [usize; 2], dropout: f64, inputs: &[ExtraInput]| {
        let is_there = |input: &ExtraInput| *input != Labels || nodes.targets.width() <= MOST_LABEL_INPUTS;
        let recipe = Recipe::plain(architecture).with_residual(true).with_norm(Norm::Layer).with_layers(layers);
        let recipe = recipe.with_hidden(if rows < MANY_ROWS { hidden } else { 2 * hidden }).with_dropout(dropout);
        recipe.with_inputs(inputs.iter().copied().filter(is_there).chain(bins))
    };
    let (has_types, has_features) = (nodes.graph.relations().len() > 1, encoding.width() > 0);
    // It alone takes means over weights of any size and sign.
    let mean = if has_types || nodes.has_weights() { Dirsage } else { Sage };
    let sums_cancel = nodes.has_weights() && Stats::of(data)?.negative_weights > 0;
    let training = Recipe::plain(Mlp).training;
    let decaying = training.clone().with_weight_decay(if rows < MANY_ROWS { 5e-4 } else { 0.0 });
    let deep = blocks(mean, [8, 32], 0.1, &[Degrees, Labels]).with_norm(norm_for_depth(data));
    let cautious =
        blocks(mean, [2, 64], 0.6, &[Degrees, Labels]).with_training(training.clone().with_weight_decay(5e-3));
    let alone = match bins {
        Some(_) => blocks(Mlp, [2, 64], 0.1, &[]),
        None => {
            blocks(Mlp, [1, 0], 0.6, &[]).with_hidden(256).with_training(decaying.clone().with_learning_rate(0.003))
        }
    };
    let are_scarce = 4 * rows < nodes.targets.num_rows();
    let consistent = |architecture: Architecture| {
        let training = decaying.clone().with_consistency(1.0).with_epochs(1000).with_patience(Some(100));
        let suits = are_scarce && !sums_cancel && nodes.targets.kind() == TargetKind::Class;
        (suits, Recipe::plain(architecture).with_dropout(0.7).with_training(training))
    };
    let all = [
        (true, named(Architecture::default_for(data))),
        (has_features, named(Mlp)),
        (true, blocks(mean, [2, 64], if bins.is_some() { 0.1 } else { 0.3 }, &[Degrees, Labels])),
        (!sums_cancel, named(Gcn)),
        (!sums_cancel, named(Appnp)),
        consistent(Gcn),
        (true, deep.with_training(training.with_epochs(1000))),
        (true, named(Dirsage)),
        (has_types, named(Rgcn)),
        (has_features, alone),
        (true, named(Gat)),
        (!sums_cancel, blocks(Gcn, [3, 64], 0.5, &[Labels]).with_training(decaying.clone())),
        consistent(Appnp),
        (rows < FEW_ROWS && !are_scarce, cautious),
        (true, named(Sage)),
        (!are_scarce, blocks(Dirsage, [3, 64], 0.1, &[Degrees])),
        (are_scarce && !sums_cancel, named(Gcn2)),
    ];
    Ok(all.into_iter().filter_map(|(suits, recipe)| suits.then_some(recipe)).collect())
}

fn for_graphs(data: &Dataset, encoding: &Encoding) -> Result<Vec<Recipe>> {
    let bins = bins_for(data, encoding)?;
    let named = |architecture: Architecture| Recipe::new(architecture, data);
    let blocks = |architecture: Architecture, layers: usize, norm: Norm| {
        let recipe = named(architecture).with_residual(true).with_norm(norm).with_layers(layers);
        recipe.with_inputs([Degrees].into_iter().chain(bins))
    };
    let mut all = vec![
        named(Gin),
        named(Mlp),
        blocks(Rgcn, 3, Norm::Layer),
        blocks(Gcn, 5, norm_for_depth(data)),
        named(Rgcn),
        blocks(Gat, 3, Norm::Layer),
        blocks(Sage, 2, Norm::Layer),
    ];
    let has_edge_features =
        matches!(data, Dataset::Graphs(data) if data.num_edge_features() > 0) || encoding.edge_width() > 0;
    if has_edge_features {
        all.insert(0, named(Gine));
    }
    // With degrees for features, no network ignores the graph.
    all.retain(|recipe| recipe.architecture != Mlp || !encoding.gives_degrees());
    Ok(all)
}

/// Two layers let an edge see the other edges of its ends, and four those of their neighbours.
fn for_edges(data: &Dataset, encoding: &Encoding) -> Result<Vec<Recipe>> {
    let bins =
        if encoding.edge_width() + encoding.width() < MOST_FEATURES - 3 { bins_for(data, encoding)? } else { None };
    let named = |architecture: Architecture| Recipe::new(architecture, data);
    let binned = |recipe: Recipe| recipe.clone().with_inputs(recipe.inputs.into_iter().chain(bins));
    let all = [
        (true, named(Dirsage)),
        (encoding.edge_width() > 0, binned(named(Mlp))),
        (true, binned(named(Dirsage).with_layers(4))),
        (true, binned(named(Dirsage).with_hidden(64).with_dropout(0.3))),
        (true, named(Dirsage).with_layers(3).with_inputs([])),
    ];
    Ok(all.into_iter().filter_map(|(suits, recipe)| suits.then_some(recipe)).collect())
}

/// The usual one comes first, and again in its own place.
pub(super) fn for_data(data: &Dataset) -> Result<Vec<Recipe>> {
    match data {
        Dataset::Nodes(nodes) => for_nodes(data, nodes, &data.encoding(0)),
        Dataset::Graphs(_) => for_graphs(data, &data.encoding(0)),
        Dataset::Edges(_) => for_edges(data, &data.encoding(0)),
        _ => Err(not_for_links()),
    }
}
