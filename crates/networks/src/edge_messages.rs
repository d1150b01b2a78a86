//! What the features of edges add to the output of a layer of any kind.

use burn::{
    module::Module,
    tensor::{DType, Device, Tensor},
};
use embergraph_error::Result;
use embergraph_kernels::Reduce;
use embergraph_message::message::{edge, src};
use embergraph_nn::*;
use embergraph_train::Random;
use rand::RngExt;

use crate::{
    Architecture,
    config::NetworkConfig,
    edges::{EdgeValues, LayerEdges},
    precision::cast,
};

const WIDTH: usize = 16;

/// Linear maps of the mean and of the maximum of `relu(sources(x[u]) + edges(e) + direction * turned(e))`.
#[derive(Module, Debug)]
pub(crate) struct EdgeMessages {
    sources: Mlp,
    edges: Mlp,
    turned: Option<Mlp>,
    outputs: [Mlp; 2],
}

impl EdgeMessages {
    /// One for each layer, or none.
    pub fn of_layers(config: &NetworkConfig, random: &mut Random, device: &Device) -> Vec<Self> {
        let (features, first) = (config.edge_features(), usize::from(config.design.has_blocks()));
        let mut linear =
            |widths: [usize; 2]| MlpConfig::new(widths.into()).with_seed(Some(random.random())).init(device);
        let of_layer = |[input, output]: [usize; 2]| Self {
            sources: linear([input, WIDTH]),
            edges: linear([features, WIDTH]),
            turned: config.reads_directions().then(|| linear([features, WIDTH])),
            outputs: [(); 2].map(|()| linear([WIDTH, output])),
        };
        config
            .widths()
            .into_iter()
            .skip(first)
            .take(if features > 0 && config.design.architecture != Architecture::Gine {
                config.design.layers
            } else {
                0
            })
            .map(of_layer)
            .collect()
    }

    pub fn added_to(
        &self,
        out: Tensor<2>,
        (edges, values): (LayerEdges, &EdgeValues),
        x: NodeInput,
    ) -> Result<Tensor<2>> {
        let Some(features) = values.features.clone().filter(|_| out.dims()[0] > 0) else { return Ok(out) };
        let rows = self.sources.forward_input(x)?;
        let rows = if rows.dtype() == DType::BF16 { cast(rows, DType::F32)? } else { rows };
        let mut message = src(rows.clone()) + edge(features.clone()).through(&self.edges);
        if let Some((linear, signs)) = self.turned.as_ref().zip(values.directions.clone()) {
            message = message + edge(features).through(linear) * edge(signs.unsqueeze_dim::<2>(1));
        }
        let (input, dtype) = (Inputs::new(&edges, rows)?, out.dtype());
        [Reduce::Mean, Reduce::Max].into_iter().zip(&self.outputs).try_fold(out, |out, (reduce, linear)| {
            Ok(cast(linear.forward(input.reduce(message.relu(), reduce)?)?, dtype)? + out)
        })
    }
}
