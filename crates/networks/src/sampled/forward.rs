//! A network's layers on sampled edges.

use burn::tensor::{DType, Tensor};
use embergraph_error::Result;
use embergraph_kernels::Edges;
use embergraph_nn::NodeInput;
use embergraph_train::rows_of;

use super::source::Sample;
use crate::{
    Network,
    edges::{Hop, LayerEdges, SourceRows},
    precision::widened,
};

impl Network {
    /// One of the layers on sampled edges, from the rows of their sources, on the way to the output of the first `depth`.
    /// The encoder runs with the first block, and the head with the last.
    pub(crate) fn on_hop(&self, [layer, depth]: [usize; 2], hop: &Hop, x: SourceRows) -> Result<Tensor<2>> {
        let (around, device) = (self.surroundings(LayerEdges::Sampled(hop), &hop.values), x.device());
        let are_counts = layer == 0 && self.config.preparation.bag_of_words && self.embeddings.is_none();
        let x = if are_counts { x.into_frequencies()? } else { x };
        let x = match (&self.blocks, x) {
            (None, x) if self.config.expands_features() => {
                self.plain_layer(layer, &around, x.dense()?.into(), &device)?
            }
            (None, x) => self.plain_layer(layer, &around, x.into(), &device)?,
            (Some(blocks), x) => {
                let x = match layer {
                    0 if self.embeddings.is_some() => blocks.encoded(None, Some(x.dense()?))?,
                    0 => {
                        let (x, rows) = (NodeInput::from(x), hop.edges.topology()?.num_src());
                        let dtype = if x.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
                        let labels = blocks.of_labels(hop.labels.clone(), (rows, &device), dtype, &self.config);
                        blocks.encoded(Some(x), labels.transpose()?)?
                    }
                    _ => x.dense()?,
                };
                self.block(blocks, layer, &around, x)?
            }
        };
        if layer + 1 < depth.min(self.config.design.layers) {
            return Ok(x);
        }
        let x = widened(x)?;
        match (self.dropouts.get(depth), &self.blocks) {
            (Some(next), _) => next.forward(x),
            (None, Some(_)) if depth < self.depth() => Ok(x),
            (None, blocks) => Ok(self.rescaled(blocks.iter().try_fold(x, |x, blocks| blocks.head(x))?)),
        }
    }

    pub(crate) fn on_sample(&self, sample: Sample) -> Result<Tensor<2>> {
        let sources = || sample.sources.iter().map(|&id| id as usize);
        let learned = self.embeddings.as_ref().map(|table| rows_of(&table.val(), sources())).transpose()?;
        self.on_sample_from(learned, sample)
    }

    /// `learned` are the sources' rows of its embeddings.
    pub(crate) fn on_sample_from(
        &self,
        learned: Option<Tensor<2>>,
        Sample { features, hops, .. }: Sample,
    ) -> Result<Tensor<2>> {
        let (x, depth, mut hops) = (learned.map_or(features, SourceRows::Dense), self.depth(), hops.iter().enumerate());
        hops.try_fold(x, |x, (layer, hop)| self.on_hop([layer, depth], hop, x).map(SourceRows::Dense))?.dense()
    }
}
