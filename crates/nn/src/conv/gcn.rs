//! Graph convolution: Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional
//! Networks", 2017.

use embergraph_kernels::DegreeScale;

use crate::{kit::*, propagate::Propagation};

/// What a [`GcnConv`] divides the message on an edge `u -> v` by. All but the first are DGL's `norm`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum Normalization {
    /// `sqrt(in_degree(u) * in_degree(v))`, as in PyTorch Geometric. It needs one set of nodes, and
    /// edge weights count towards the degrees: a node whose weights do not sum to more than 0 sends
    /// and receives nothing.
    InDegrees,
    /// `sqrt(out_degree(u) * in_degree(v))`
    Both,
    /// `in_degree(v)`
    Right,
    /// `out_degree(u)`
    Left,
    /// 1
    None,
}

/// The settings of a [`GcnConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GcnConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// What messages are divided by.
    #[config(default = "Normalization::InDegrees")]
    pub normalization: Normalization,
    /// Whether each node gets exactly one self-loop.
    #[config(default = true)]
    pub add_self_loops: bool,
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl GcnConvConfig {
    /// Makes the layer, with Glorot weights and a bias of 0.
    pub fn init(&self, device: &Device) -> GcnConv {
        GcnConv {
            weight: Source::new(self.seed, device).glorot([self.d_input, self.d_output], device),
            bias: self.bias.then(|| constant([self.d_output], 0.0, device)),
            normalization: self.normalization,
            add_self_loops: self.add_self_loops,
        }
    }
}

/// `out[v] = bias + sum(x[u] * weight / c[u, v])` over the edges `u -> v`, where `c` is the
/// [`Normalization`].
///
/// From `[nodes, d_input]` to `[nodes, d_output]`. Among edge weights, an added loop has 1.
///
/// ```
/// use embergraph::prelude::*;
///
/// let (g, device) = (Graph::from_edges(3, [(0, 2), (1, 2)])?, Device::flex());
/// let layer = GcnConvConfig::new(8, 4).init(&device);
/// assert_eq!(layer.forward(&g, Tensor::<2>::ones([3, 8], &device))?.dims(), [3, 4]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct GcnConv {
    /// `[d_input, d_output]`
    pub weight: Param<Tensor<2>>,
    /// `[d_output]`
    pub bias: Option<Param<Tensor<1>>>,
    #[module(skip)]
    normalization: Normalization,
    add_self_loops: bool,
}

impl Layer for GcnConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        use DegreeScale::{Inverse, InverseRoot, One};
        let [d_input, _] = self.weight.dims();
        let scales = match self.normalization {
            Normalization::InDegrees => None,
            Normalization::Both => Some([InverseRoot; 2]),
            Normalization::Right => Some([One, Inverse]),
            Normalization::Left => Some([Inverse, One]),
            Normalization::None => Some([One; 2]),
        };
        let (step, x) = match scales {
            None => (Propagation::normalized(input, self.add_self_loops)?, input.single(d_input)?),
            Some(scales) => (Propagation::scaled(input, scales, self.add_self_loops)?, input.sources(d_input)?),
        };
        step.around(1, x, self.weight.val(), self.bias.as_ref().map(Param::val))
    }

    fn reads(&self, extra: Extra) -> bool {
        matches!(extra, Extra::Weights | Extra::Focus)
    }
}

shorthands!(GcnConv: forward, forward_weighted);
