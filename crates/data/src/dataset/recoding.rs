//! Gives graphs the one-hot features and the edge types that a model was trained on.

use burn::tensor::TensorData;
use embergraph_error::{Error, Result};
use embergraph_graph_core::Graph;
use embergraph_tensor::DynTensor;

use crate::{
    GraphDataset,
    bytes::limits::zeros,
    columns::{
        numeric::feature_tensor,
        one_hots::{Block, OneHots, Vocabulary},
    },
};

fn features_of(graph: &Graph, width: usize) -> Result<Vec<f32>> {
    let features = graph.ndata().field(GraphDataset::FEATURES)?;
    match features.width() == width {
        true => Ok(features.into_data().iter::<f32>().collect()),
        false => Err(Error::mismatch(
            "the numbers of features of a dataset and its graph",
            width.to_string(),
            features.width().to_string(),
        )),
    }
}

fn move_features(graph: &mut Graph, places: &[Option<usize>], width: usize) -> Result<()> {
    let (shape, device) = ([graph.num_nodes(), width], graph.ndata().field(GraphDataset::FEATURES)?.device());
    let too_large = |reason| Error::unsuited("the table of features", format!("one that {reason}"), "smaller");
    let (old, mut new) = (features_of(graph, places.len())?, zeros(shape).map_err(too_large)?);
    for (at, value) in old.into_iter().enumerate() {
        places[at % places.len()].into_iter().for_each(|place| new[at / places.len() * width + place] += value);
    }
    graph.ndata_mut().set(GraphDataset::FEATURES, feature_tensor(new, shape, &device)?)
}

/// A type that `trained` lacks gets the number behind its last. Returns whether there is one.
fn move_types(graph: &mut Graph, own: &Block, trained: &Block) -> Result<bool> {
    let types = graph.edata().field(GraphDataset::EDGE_TYPE)?;
    let (device, types) = (types.device(), types.into_data());
    let place = |kind: i64| own.place_in(trained, kind as usize).unwrap_or(trained.width) as i32;
    let moved = Vec::from_iter(types.iter::<i64>().map(place));
    let (has_new, count) = (moved.contains(&(trained.width as i32)), moved.len());
    graph.edata_mut().set(GraphDataset::EDGE_TYPE, DynTensor::from_data(TensorData::new(moved, [count]), &device)?)?;
    Ok(has_new)
}

impl GraphDataset {
    /// Models of version 1 store no vocabulary. They had each column of atoms up to its largest number.
    fn used_atoms(&self, own: &OneHots) -> Result<OneHots> {
        let mut is_used = vec![false; own.width()];
        for graph in &self.graphs {
            let features = features_of(graph, own.width())?;
            (0..features.len()).filter(|&at| features[at] != 0.0).for_each(|at| is_used[at % own.width()] = true);
        }
        let mut rest = &is_used[own.plain..];
        let trimmed = |block: &Block| {
            let last = rest.split_off(..block.width).unwrap_or_default().iter().rposition(|&is_used| is_used);
            Block { width: last.map_or(0, |last| last + 1), ..*block }
        };
        Ok(OneHots { blocks: own.blocks.iter().map(trimmed).collect(), vocabulary: Vocabulary::Labels, ..own.clone() })
    }

    pub(super) fn recode(&mut self, trained: Option<&OneHots>) -> Result<()> {
        let Some(own) = self.one_hots.take() else { return Ok(()) };
        if let Some(graph) = self.graphs.first() {
            features_of(graph, own.width())?;
        }
        let trained = match trained {
            Some(trained) => trained.clone(),
            None if own.vocabulary == Vocabulary::Atoms => self.used_atoms(&own)?,
            None => own.clone(),
        };
        if own.plain != trained.plain || own.blocks != trained.blocks {
            let described = |it: &OneHots| match it.vocabulary {
                Vocabulary::Degrees => "degrees alone".into(),
                _ => format!("{} attributes and {} columns of labels", it.plain, it.blocks.len()),
            };
            let other =
                || Error::mismatch("the nodes of the model and of the data", described(&trained), described(&own));
            let places = own.places_in(&trained).ok_or_else(other)?;
            self.graphs.iter_mut().try_for_each(|graph| move_features(graph, &places, trained.width()))?;
        }
        if let Some((own, trained)) = own.edge_types.zip(trained.edge_types).filter(|(own, trained)| own != trained) {
            let has_new = self
                .graphs
                .iter_mut()
                .try_fold(false, |any, graph| move_types(graph, &own, &trained).map(|has| has || any))?;
            self.num_edge_types = Some(trained.width.saturating_add(has_new.into()));
        }
        self.one_hots = Some(trained);
        Ok(())
    }
}
