//! Graph attention: Veličković et al., "Graph Attention Networks", 2018.

use burn::{
    config::Config,
    module::{Module, Param},
    tensor::{Device, Tensor, TensorData, activation::leaky_relu},
};
use embergraph_kernels::{
    Activation, Binary, DynTensor, Edges, Endpoint, KernelError, Reduce, Target, Topology,
    ops::{self, AdditiveScores},
};

use crate::{FusedDropout, FusedDropoutConfig, LayerInput, input::Input, random::Source};

const NAME: &str = "GatConv";

/// The settings of a [`GatConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GatConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of each head.
    pub d_output: usize,
    /// The number of heads.
    #[config(default = 1)]
    pub heads: usize,
    /// Whether the heads are joined side by side, or else averaged.
    #[config(default = true)]
    pub concat: bool,
    /// The slope of the leaky ReLU below zero.
    #[config(default = 0.2)]
    pub negative_slope: f64,
    /// The chance that an attention weight is dropped in training.
    #[config(default = 0.0)]
    pub dropout: f64,
    /// Whether each node gets exactly one self-loop.
    #[config(default = true)]
    pub add_self_loops: bool,
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The width of the edge features, for [`GatConv::forward_with_edges`].
    pub d_edge: Option<usize>,
    /// The seed of the weights and the dropout masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl GatConvConfig {
    /// Makes the layer, with Glorot weights and a bias of 0.
    pub fn init(&self, device: &Device) -> GatConv {
        let (mut random, width) = (Source::new(self.seed, device), self.heads * self.d_output);
        let (per_head, out) = ([self.heads, self.d_output], if self.concat { width } else { self.d_output });
        GatConv {
            weight: random.glorot([self.d_input, width], device),
            attention_src: random.glorot(per_head, device),
            attention_dst: random.glorot(per_head, device),
            edge_weight: self.d_edge.map(|d_edge| random.glorot([d_edge, width], device)),
            attention_edge: self.d_edge.map(|_| random.glorot(per_head, device)),
            bias: self.bias.then(|| Param::from_tensor(Tensor::zeros([out], device))),
            dropout: FusedDropoutConfig::new(self.dropout).with_seed(Some(random.seed())).init(device),
            concat: self.concat,
            negative_slope: self.negative_slope,
            add_self_loops: self.add_self_loops,
        }
    }
}

/// For each head, with `h = x * weight`: `out[v] = bias + sum(a[u, v] * h[u])` over the edges
/// `u -> v`, where `a` is the softmax of `leaky_relu(attention_src · h[u] + attention_dst · h[v])`.
/// It equals PyTorch Geometric's `GATConv`.
#[derive(Module, Debug)]
pub struct GatConv {
    /// `[d_input, heads * d_output]`
    pub weight: Param<Tensor<2>>,
    /// `[heads, d_output]`
    pub attention_src: Param<Tensor<2>>,
    /// `[heads, d_output]`
    pub attention_dst: Param<Tensor<2>>,
    /// `[d_edge, heads * d_output]`
    pub edge_weight: Option<Param<Tensor<2>>>,
    /// `[heads, d_output]`
    pub attention_edge: Option<Param<Tensor<2>>>,
    /// As wide as the output.
    pub bias: Option<Param<Tensor<1>>>,
    dropout: FusedDropout,
    concat: bool,
    negative_slope: f64,
    add_self_loops: bool,
}

/// The `[heads * width, heads]` matrix that takes each head's dot product with its row of `attention`.
fn block_diagonal(attention: Tensor<2>) -> Tensor<2> {
    let [heads, width] = attention.dims();
    let mask: Vec<f32> = (0..heads * width * heads).map(|at| f32::from(at / heads / width == at % heads)).collect();
    let options = (&attention.device(), attention.dtype());
    Tensor::from_data(TensorData::new(mask, [heads * width, heads]), options) * attention.reshape([heads * width, 1])
}

impl GatConv {
    /// From `[nodes, d_input]` to `[nodes, heads * d_output]`, or `[nodes, d_output]` without
    /// `concat`. It allocates nothing per edge.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>, G::Error> {
        Ok(self.attend(graph.topology()?, x.into_input(), None)?)
    }

    /// [`Self::forward`] with `attention_edge · (features * edge_weight)` added to each score, for
    /// `features` of `[edges, d_edge]`. An added loop has the mean of its node's other edges.
    pub fn forward_with_edges<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        features: Tensor<2>,
    ) -> Result<Tensor<2>, G::Error> {
        Ok(self.attend(graph.topology()?, x.into_input(), Some(features))?)
    }

    fn attend(&self, given: &Topology, x: Input, edge_features: Option<Tensor<2>>) -> Result<Tensor<2>, KernelError> {
        let (nodes, [heads, width]) = (given.check_square(NAME)?, self.attention_src.dims());
        if heads * width == 0 {
            return Err(KernelError::setting("GatConv's heads times d_output", 0, "at least 1"));
        }
        x.check_shape(NAME, [nodes, self.weight.dims()[0]])?;
        let topology = if self.add_self_loops { given.with_one_loop_each()? } else { given };
        let edge_scores = edge_features.map(|features| self.edge_scores(given, features)).transpose()?;
        let h = x.times(self.weight.val())?;
        if nodes == 0 {
            return DynTensor::from(h).reshape(&[0, if self.concat { heads * width } else { width }]).typed();
        }

        let both = [&self.attention_src, &self.attention_dst].map(|attention| block_diagonal(attention.val()));
        let scores = ops::matmul(h.clone(), Tensor::cat(both.into(), 1))?;
        let (src, dst) = (scores.clone().narrow(1, 0, heads), scores.narrow(1, heads, heads));
        let (mask, values) = (self.dropout.next_mask(&h.device())?, h.reshape([nodes, heads, width]));
        let out = match edge_scores.filter(|_| topology.num_edges() > 0) {
            None => {
                let scores = AdditiveScores::new(src, dst).with_negative_slope(self.negative_slope);
                ops::attention(topology, scores.with_dropout(mask), values)?
            }
            Some(edge_scores) => {
                let scores = ops::sddmm(topology, Binary::Add, (Target::Src, src), (Target::Dst, dst))? + edge_scores;
                let weights = ops::edge_softmax(topology, Endpoint::Dst, leaky_relu(scores, self.negative_slope))?;
                let weights = ops::activate(weights, Activation::Identity, mask)?.unsqueeze_dim::<3>(2);
                ops::spmm(topology, Binary::Mul, Reduce::Sum, values, weights)?
            }
        };
        let out = if self.concat || heads == 1 {
            out.reshape([nodes, heads * width])
        } else {
            out.mean_dim(1).reshape([nodes, width])
        };
        self.bias.iter().try_fold(out, |out, bias| ops::add_bias(out, bias.val()))
    }

    /// `[edges, heads]`, for the edges that attention runs on.
    fn edge_scores(&self, given: &Topology, features: Tensor<2>) -> Result<Tensor<2>, KernelError> {
        let (Some(weight), Some(attention)) = (&self.edge_weight, &self.attention_edge) else {
            return Err(KernelError::setting("GatConv's d_edge", "not set", "set for edge features"));
        };
        ops::check_shape(
            NAME,
            "the tensor of edge features",
            &features.clone().into(),
            &[given.num_edges(), weight.dims()[0]],
        )?;
        let scores = ops::matmul(features, ops::matmul(weight.val(), block_diagonal(attention.val()))?)?;
        if !self.add_self_loops || given.num_dst() == 0 {
            return Ok(scores);
        }
        let (looped, scores) = (given.with_one_loop_each()?, DynTensor::from(scores));
        let (loops, others) = (looped.num_dst(), looped.num_edges() - looped.num_dst());
        let constant = |rows: usize, value: f64| scores.full_like(&scores.shape_with_rows(rows), value);
        let kept = ops::rows::gather(DynTensor::cat(vec![scores.clone(), constant(1, 0.0)]), given.one_loop_origins())?
            .slice_rows(0..others);
        let total = |rows: DynTensor| -> Result<Tensor<2>, KernelError> {
            ops::aggregate_edges(looped, Reduce::Sum, DynTensor::cat(vec![rows, constant(loops, 0.0)]))?.typed()
        };
        let means = total(kept.clone())? / total(constant(others, 1.0))?.clamp_min(1.0);
        DynTensor::cat(vec![kept, means.into()]).typed()
    }
}
