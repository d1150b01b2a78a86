//! How a model embeds the nodes of links.

use burn::tensor::Tensor;
use embergraph_error::Result;

use crate::{Lookup, Model, ModelInput, Random, tensors::check_outputs};

/// How a model embeds nodes.
pub trait Encoder<M> {
    /// For a training step, embeddings of at least `nodes`, each of which becomes the number of its row. With a
    /// lookup, the step updates no other rows of that table.
    fn some(
        &self,
        model: &M,
        nodes: &mut dyn Iterator<Item = &mut usize>,
        random: &mut Random,
    ) -> Result<(Tensor<2>, Option<Lookup>)>;

    /// The embeddings of all nodes, for an evaluation.
    fn all(&self, model: &M) -> Result<Tensor<2>>;
}

/// All nodes in every step.
#[derive(Debug)]
pub struct FullGraph {
    input: ModelInput,
    training_input: ModelInput,
}

impl FullGraph {
    /// One that gives the model `input`.
    pub fn new(input: ModelInput) -> Result<Self> {
        Ok(Self { training_input: input.clone().for_training(), input })
    }

    fn embed(model: &impl Model, input: &ModelInput) -> Result<Tensor<2>> {
        let embeddings = model.forward(input)?;
        check_outputs(&embeddings, [input.graph.num_nodes(), embeddings.dims()[1]])?;
        Ok(embeddings)
    }
}

impl<M: Model> Encoder<M> for FullGraph {
    fn some(
        &self,
        model: &M,
        _: &mut dyn Iterator<Item = &mut usize>,
        _: &mut Random,
    ) -> Result<(Tensor<2>, Option<Lookup>)> {
        Ok((Self::embed(model, &self.training_input)?, None))
    }

    fn all(&self, model: &M) -> Result<Tensor<2>> {
        Self::embed(model, &self.input)
    }
}
