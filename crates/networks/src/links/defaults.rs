//! The recipes for links.

use embergraph_data::LinkDataset;
use embergraph_train::Negatives;

use crate::{Architecture, Recipe, ScorerKind};

/// The most values in a table of embeddings at the default width. With Adam's moments and the best epoch, they take 2 GiB.
const TABLE_VALUES: usize = 1 << 27;
const SOURCES_IN_STEP: usize = 4096;
const SCORES_IN_STEP: usize = 1 << 23;

impl Architecture {
    /// The command's default for links: [`Self::Lightgcn`] for one type, and [`Self::Embedding`] for several.
    pub fn for_links(data: &LinkDataset) -> Self {
        if data.links.num_types() > 1 { Self::Embedding } else { Self::Lightgcn }
    }
}

impl Recipe {
    pub(crate) fn for_links(architecture: Architecture, data: &LinkDataset) -> Self {
        let (plain, nodes) = (Self::plain(architecture), data.features.dims()[0]);
        let training = plain.training.clone();
        match (architecture.is_linear(), data.links.num_types() > 1) {
            (true, true) => {
                let hidden = [256, 128, 64].into_iter().find(|width| nodes * width <= TABLE_VALUES).unwrap_or(32);
                // A node with few links needs the penalty, and one with many does better with dropout.
                let density = data.links.triples().len().max(1) as f64 / nodes as f64;
                let (n3, dropout) = ((0.2 / density).clamp(0.005, 0.1), if density < 10.0 { 0.0 } else { 0.2 });
                // Past some millions of triples, the ranks gain next to nothing.
                let epochs = (3_000_000 / data.links.triples().len().max(1)).clamp(20, 100);
                let training = training.with_negatives(Negatives::InBatch(1024)).with_batch_size(Some(512)).with_n3(n3);
                let plain = plain.with_training(training.with_epochs(epochs).with_patience(Some(5)));
                plain.with_hidden(hidden).with_dropout(dropout).with_scorer(ScorerKind::ComplEx)
            }
            (true, false) => {
                // The first twenty of all are told from more rivals than a link is from a random pair.
                let rivals = |sources: usize| (SCORES_IN_STEP / sources.clamp(1, SOURCES_IN_STEP)).min(1 << 14);
                let negatives = Negatives::PerSource(data.two_sets().map_or(512, |[sources, _]| rivals(sources.len())));
                let training = training.with_negatives(negatives).with_batch_size(Some(SOURCES_IN_STEP));
                plain.with_training(training.with_epochs(300).with_patience(Some(15)).with_learning_rate(0.02))
            }
            (false, true) => {
                let training = training.with_negatives(Negatives::Shared(512)).with_batch_size(Some(16_384));
                plain.with_layers(1).with_dropout(0.2).with_training(training.with_patience(Some(20)))
            }
            (false, false) => plain,
        }
    }

    /// Sets [`Self::scorer`]. The N3 penalty is for DistMult and ComplEx, so any other sets that to 0.
    #[must_use]
    pub fn with_scorer(mut self, scorer: ScorerKind) -> Self {
        if !matches!(scorer, ScorerKind::DistMult | ScorerKind::ComplEx) {
            self.training.n3 = 0.0;
        }
        Self { scorer: Some(scorer), ..self }
    }
}
