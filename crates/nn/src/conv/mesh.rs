//! Pfaff et al., "Learning Mesh-Based Simulation with Graph Networks", 2021.

use embergraph_message::message::RowMap;

use crate::{
    kit::*,
    norm::{Norm, RowNorm},
};

/// The settings of a [`MeshGraphNet`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct MeshGraphNetConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the edge features.
    pub d_edge: usize,
    /// The width of the output.
    pub d_output: usize,
    /// The width of the nodes' and the edges' states, and of every hidden layer.
    #[config(default = 128)]
    pub hidden: usize,
    /// The number of steps along the edges.
    #[config(default = 15)]
    pub steps: usize,
    /// The hidden layers of each network.
    #[config(default = 2)]
    pub hidden_layers: usize,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl MeshGraphNetConfig {
    /// Makes the network.
    pub fn init(&self, device: &Device) -> MeshGraphNet {
        let (mut random, hidden) = (Source::new(self.seed, device), self.hidden);
        let mut mlp = |from: usize, to: usize| {
            let widths = [vec![from], vec![hidden; self.hidden_layers], vec![to]].concat();
            MlpConfig::new(widths).with_seed(Some(random.seed())).init(device)
        };
        let decoder = mlp(hidden, self.d_output);
        let mut normed = |from: usize| NormedMlp { mlp: mlp(from, hidden), norm: Norm::Layer.init(hidden, device) };
        MeshGraphNet {
            node_encoder: normed(self.d_input),
            edge_encoder: normed(self.d_edge),
            steps: (0..self.steps).map(|_| MeshStep { edge: normed(3 * hidden), node: normed(2 * hidden) }).collect(),
            decoder,
            widths: [self.d_input, self.d_edge],
        }
    }
}

/// Encodes the nodes as `h` and the edges as `e`, takes its steps, and decodes `h`. A step works out
/// `c = edge([h[u], h[v], e[u, v]])` for each edge `u -> v`, adds `node([h[v], sum(c)])` to `h[v]`, and adds `c` to
/// `e`. All networks but the decoder end in a layer norm.
///
/// From `[nodes, d_input]` to `[nodes, d_output]`. The edges' states are a row for each edge and step.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "EncodeProcessDecode")]
pub struct MeshGraphNet {
    node_encoder: NormedMlp,
    edge_encoder: NormedMlp,
    steps: Vec<MeshStep>,
    decoder: Mlp,
    widths: [usize; 2],
}

#[derive(Module, Debug)]
struct MeshStep {
    edge: NormedMlp,
    node: NormedMlp,
}

#[derive(Module, Debug)]
struct NormedMlp {
    mlp: Mlp,
    norm: Option<RowNorm>,
}

impl RowMap for NormedMlp {
    fn map_row(&self, row: Expr) -> Expr {
        row.through(&self.mlp).through(&self.norm)
    }
}

impl Layer for MeshGraphNet {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        input.over_hops(self.steps.len(), |input| {
            let (x, nodes) = (input.single(self.widths[0])?.dense()?, input.hop.num_dst());
            let mut h = per_row(nodes, edge(x).through(&self.node_encoder))?;
            let mut next_state = edge(input.features(self.widths[1])?).through(&self.edge_encoder);
            for step in &self.steps {
                let state = edge(next_state.per_edge::<Tensor<2>>(input)?);
                let change =
                    edge(src(&h).concat(dst(&h)).concat(&state).through(&step.edge).per_edge::<Tensor<2>>(input)?);
                let sums = input.reduce(change.clone(), Reduce::Sum)?;
                h = per_row(nodes, edge(&h) + edge(&h).concat(edge(sums)).through(&step.node))?;
                next_state = state + change;
            }
            self.decoder.forward(h)
        })
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Features
    }
}

shorthands!(MeshGraphNet: forward_with_edges);
