//! Graph convolution: Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional
//! Networks", 2017.

use burn::{
    config::Config,
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use embergraph_kernels::{Binary, DynTensor, Edges, KernelError, Reduce, Target, Topology, ops};

use crate::{LayerInput, input::Input, random::Source};

const NAME: &str = "GcnConv";

/// The settings of a [`GcnConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GcnConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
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
            bias: self.bias.then(|| Param::from_tensor(Tensor::zeros([self.d_output], device))),
            add_self_loops: self.add_self_loops,
        }
    }
}

/// `out[v] = bias + sum(x[u] * weight / sqrt(d[u] * d[v]))` over the edges `u -> v`, where `d` is
/// the in-degree. It equals PyTorch Geometric's `GCNConv`.
#[derive(Module, Debug)]
pub struct GcnConv {
    /// `[d_input, d_output]`
    pub weight: Param<Tensor<2>>,
    /// `[d_output]`
    pub bias: Option<Param<Tensor<1>>>,
    add_self_loops: bool,
}

impl GcnConv {
    /// From `[nodes, d_input]` to `[nodes, d_output]`.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>, G::Error> {
        let topology = self.looped(graph.topology()?)?;
        Ok(self.around(topology, x.into_input(), |x| ops::aggregate_normalized(topology, x))?)
    }

    /// [`Self::forward`] with a weight for each edge, which also counts towards the degrees. An
    /// added loop has weight 1. A node whose weights do not sum to more than 0 sends and receives nothing.
    pub fn forward_weighted<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        edge_weights: Tensor<1>,
    ) -> Result<Tensor<2>, G::Error> {
        let given = graph.topology()?;
        let topology = self.looped(given)?;
        let mut weights = ops::operand(NAME, given, Target::Edge, edge_weights)?;
        if self.add_self_loops {
            let one = weights.full_like(&[1], 1.0);
            weights = ops::rows::gather(DynTensor::cat(vec![weights, one]), given.one_loop_origins())?;
        }
        if topology.num_edges() > 0 {
            let degrees: Tensor<1> = ops::aggregate_edges(topology, Reduce::Sum, weights.clone())?.typed()?;
            let isolated = degrees.clone().lower_equal_scalar(0.0);
            let scales = degrees.mask_fill(isolated.clone(), 1.0).sqrt().recip().mask_fill(isolated, 0.0);
            for end in [Target::Src, Target::Dst] {
                weights = ops::sddmm(topology, Binary::Mul, (Target::Edge, weights), (end, scales.clone()))?;
            }
        }
        Ok(self.around(topology, x.into_input(), |x| ops::spmm(topology, Binary::Mul, Reduce::Sum, x, weights))?)
    }

    fn looped<'t>(&self, topology: &'t Topology) -> Result<&'t Topology, KernelError> {
        topology.check_square(NAME)?;
        if self.add_self_loops { topology.with_one_loop_each() } else { Ok(topology) }
    }

    /// Multiplies a dense input by the weight on the side where `propagate` is narrower.
    fn around(
        &self,
        topology: &Topology,
        x: Input,
        propagate: impl FnOnce(Tensor<2>) -> Result<Tensor<2>, KernelError>,
    ) -> Result<Tensor<2>, KernelError> {
        let weight = self.weight.val();
        let [d_input, d_output] = weight.dims();
        x.check_shape(NAME, [topology.num_src(), d_input])?;
        // Propagating a constant input first also saves the SpMM of the backward pass.
        let saves_backward = |x: &Tensor<2>| weight.is_require_grad() && !DynTensor::from(x.clone()).is_tracked();
        let out = match x {
            Input::Dense(x) if d_input < d_output * if saves_backward(&x) { 2 } else { 1 } => {
                ops::matmul(propagate(x)?, weight)
            }
            x => propagate(x.times(weight)?),
        };
        self.bias.iter().try_fold(out?, |out, bias| ops::add_bias(out, bias.val()))
    }
}
