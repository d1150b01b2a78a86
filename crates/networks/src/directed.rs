//! The layer of `dirsage`.

use burn::{
    module::Module,
    tensor::{Device, Tensor},
};
use embergraph_error::Result;
use embergraph_kernels::{Binary, Edges, Reduce, Target, ops};
use embergraph_nn::*;

use crate::{
    config::NetworkConfig,
    edge_stats::EdgeStats,
    edges::{EdgeValues, LayerEdges},
    precision::cast,
};

/// A linear map of the mean of the neighbours, for each relation if there are several.
#[derive(Module, Debug)]
enum Mean {
    Plain(SageConv),
    Typed(RgcnConv),
}

impl Mean {
    fn new(config: &NetworkConfig, [input, output]: [usize; 2], has_root: bool, seed: u64, device: &Device) -> Self {
        match config.reads_types() {
            true => {
                let layer = RgcnConvConfig::new(input, output, config.sizes.relations);
                Self::Typed(layer.with_root_weight(has_root).with_seed(Some(seed)).init(device))
            }
            false => Self::Plain(
                SageConvConfig::new(input, output).with_root_weight(has_root).with_seed(Some(seed)).init(device),
            ),
        }
    }

    fn forward(
        &self,
        (edges, focus): (LayerEdges, Option<Focus>),
        x: NodeInput,
        weights: Option<Tensor<1>>,
    ) -> Result<Tensor<2>> {
        let layer: &dyn Layer = match self {
            Self::Plain(layer) => layer,
            Self::Typed(layer) => layer,
        };
        let weights = weights.map(|weights| cast(weights, x.dtype())).transpose()?;
        layer.apply(edges.inputs_for(layer, x, focus)?.with_weights(weights))
    }
}

/// The sum of linear maps of a node's own row, of the mean of all its neighbours, of the mean in which those that it
/// only points to count negative, and in the first layer of its degrees, which a mean hides.
#[derive(Module, Debug)]
pub(crate) struct Directed {
    all: Mean,
    signed: Option<Mean>,
    degrees: Option<Mlp>,
}

/// Each weight over the mean size of its destination's weights, so that amounts of any size give a mean.
fn relative(edges: LayerEdges, weights: Tensor<1>) -> Result<Tensor<1>> {
    if edges.topology()?.num_edges() == 0 {
        return Ok(weights);
    }
    let sizes = ops::aggregate_edges(&edges, Reduce::Mean, weights.clone().abs())?.clamp_min(f32::MIN_POSITIVE);
    ops::sddmm(&edges, Binary::Div, (Target::Edge, weights), (Target::Dst, sizes))
}

impl Directed {
    pub fn new(
        config: &NetworkConfig,
        widths @ [_, output]: [usize; 2],
        is_first: bool,
        seed: u64,
        device: &Device,
    ) -> Self {
        let preparation = &config.preparation;
        // From its own embedding, a node would learn its label by heart.
        let has_root = !is_first || !config.has_embeddings();
        let degrees = MlpConfig::new(vec![preparation.edges.num_degrees(preparation.weighted), output]);
        Self {
            all: Mean::new(config, widths, has_root, seed, device),
            signed: config.reads_directions().then(|| Mean::new(config, widths, false, seed ^ 1, device)),
            degrees: is_first.then(|| degrees.with_seed(Some(seed ^ 2)).init(device)),
        }
    }

    pub fn forward(
        &self,
        (edges, focus): (LayerEdges, Option<Focus>),
        x: NodeInput,
        values: &EdgeValues,
        stats: &EdgeStats,
    ) -> Result<Tensor<2>> {
        let weights = values.weights.clone().map(|weights| relative(edges, weights)).transpose()?;
        let mut out = self.all.forward((edges, focus.clone()), x.clone(), weights.clone())?;
        if edges.topology()?.num_dst() == 0 {
            return Ok(out);
        }
        if let Some((layer, signs)) = self.signed.as_ref().zip(values.directions.clone()) {
            out = out + layer.forward((edges, focus), x, Some(weights.into_iter().fold(signs, Tensor::mul)))?;
        }
        match &self.degrees {
            Some(linear) => Ok(linear.forward(cast(stats.degrees(edges, values, &out)?, out.dtype())?)? + out),
            None => Ok(out),
        }
    }
}
