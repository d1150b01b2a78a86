//! Training on one rank's share of a graph.

use std::borrow::Cow;

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_nn::Norm;
use embergraph_train::{Checkpoint, Event, Trained, Watch, check_rules};

use super::{format::Index, remote::Remote};
use crate::{
    Architecture, Network, Part, Recipe,
    config::{Purpose, Sizes},
    finish::train_supervised,
    sampled::Sampled,
    scale::Scale,
    targets::check_variety,
};

impl Part<'_> {
    /// The defaults, as of [`Recipe::new`] for the whole graph. They need fan-outs before they can train.
    pub fn recipe(&self, architecture: Option<Architecture>) -> Recipe {
        let Index { relations, from_tables, nodes, architecture: usual, .. } = self.index;
        Recipe::for_nodes(architecture.or(usual).unwrap_or(Architecture::for_relations(relations)), from_tables, nodes)
    }

    /// What rank 0 passes, on all ranks, which call it together. Only that rank may see the checkpoint that tells it.
    pub fn architecture_of_rank_0(&self, own: Option<Architecture>) -> Result<Option<Architecture>> {
        let numbers = self.ranks.joined(&[own.map_or(usize::MAX, |architecture| architecture as usize)])?;
        Ok(Architecture::ALL.get(numbers[0]).copied())
    }

    /// [`Recipe::train_with_events`], which all ranks call together. They take the batches that one process
    /// would take on the whole graph, each its own nodes of them, and end with the same network.
    ///
    /// Only rank 0 reads and writes the checkpoint. An error on one rank is returned on all.
    pub fn train(&self, recipe: &Recipe, mut on_event: impl FnMut(Event)) -> Result<Trained<Network>> {
        self.ranks.settle(self.train_here(recipe, &mut on_event))
    }

    fn train_here(&self, recipe: &Recipe, on_event: &mut dyn FnMut(Event)) -> Result<Trained<Network>> {
        let Index { nodes, features, relations, targets, outputs, seed, data_crc32, ref preparation, .. } = self.index;
        let unset = Error::setting("the fan-out", "not set", "set to train on parts, as with --fanout 15,10,5");
        let fanouts = recipe.checked_fanouts()?.ok_or(unset)?;
        let needed = "another on several ranks, whose batch norms would differ";
        check_rules(&[
            (
                "the model",
                &recipe.architecture.name(),
                needed,
                !matches!(recipe.architecture, Architecture::Gin | Architecture::Gen),
            ),
            ("the norm", &"batch", needed, recipe.norm != Norm::Batch),
            ("the list of inputs", &"labels", "empty on several ranks", recipe.design().inputs.is_empty()),
        ])?;
        let training = self.labelled.targets_of(&self.labelled.parts[0])?;
        check_variety(&training, &self.labelled.targets)?;
        let has_first_rules = self.ranks.rank() == 0 && recipe.has_first_rules()?;
        let has_first_rules = self.ranks.joined(&[u8::from(has_first_rules)])?.contains(&1);
        let mut preparation = preparation.clone();
        // `predict` would take another split for this one.
        if seed.is_some_and(|seed| seed != recipe.training.seed) {
            preparation.rows_crc32 = !preparation.rows_crc32;
        }
        let sizes = Sizes {
            purpose: Purpose::Nodes(targets),
            nodes,
            features,
            edge_features: 0,
            relations,
            outputs,
            moments: None,
            scale: Scale::default(),
        };
        let device = recipe.device.clone().unwrap_or_else(Device::flex);
        let config = recipe.network_config((sizes, Some(&training)), preparation, has_first_rules, &device)?;
        let network = Network::new(config, &device.autodiff());
        let (checkpoint, _copy) = self.checkpoint(recipe, data_crc32, &network, has_first_rules)?;
        let source = Remote::new(self, &network, fanouts)?;
        let task = Sampled::new(&network, Box::new(source), Cow::Borrowed(&self.labelled), &recipe.training)?;
        train_supervised(network, &task, (&recipe.training, &training), Watch { on_event, checkpoint })
    }

    /// The other ranks go on from a copy of rank 0's file, since they may not see its disk.
    fn checkpoint(
        &self,
        recipe: &Recipe,
        data_crc32: u32,
        network: &Network,
        has_first_rules: bool,
    ) -> Result<(Option<Checkpoint>, Option<tempfile::TempDir>)> {
        if self.ranks.rank() == 0 {
            let checkpoint = recipe.checkpoint_for(|| Ok(data_crc32), network, has_first_rules, None)?;
            let stored = checkpoint.as_ref().map(Checkpoint::stored).transpose()?;
            self.ranks.joined(&stored.unwrap_or_default())?;
            return Ok((checkpoint, None));
        }
        let stored = self.ranks.joined::<u8>(&[])?;
        if stored.is_empty() {
            return Ok((None, None));
        }
        let folder = tempfile::tempdir().map_err(Error::write(&std::env::temp_dir()))?;
        let copy = recipe.clone().with_checkpoint(Some(folder.path().into())).checkpoint_for(
            || Ok(data_crc32),
            network,
            has_first_rules,
            None,
        )?;
        Ok((copy.map(|copy| copy.following(&stored)).transpose()?, Some(folder)))
    }
}
