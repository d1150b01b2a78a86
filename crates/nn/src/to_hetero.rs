//! A whole network for a heterogeneous graph, from the description of one layer.

use std::collections::BTreeMap;

use embergraph_graph_core::{BlockGraph, Graph, Relations};

use crate::{HeteroConv, keyed::Keyed, kit::*, sampled::first_rows};

type ByType = BTreeMap<String, Tensor<2>>;

/// The settings of a [`ToHetero`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct ToHeteroConfig {
    /// The width of every type's rows between the encoders and the head.
    pub d_hidden: usize,
    /// That of the output.
    pub d_output: usize,
    /// The number of hops.
    #[config(default = 2)]
    pub layers: usize,
    /// How the relations into one type are joined.
    #[config(default = "Reduce::Sum")]
    pub reduce: Reduce,
    /// The chance that an element is dropped after each activation, in training.
    #[config(default = 0.0)]
    pub dropout: f64,
    /// The seed of the weights and the dropout masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl ToHeteroConfig {
    /// `d_input` gives the width of each node type's features. `layer` is called for each relation and hop with a new
    /// seed, and makes a layer from `d_hidden` to `d_hidden`.
    pub fn init<L: Module>(
        &self,
        graph: &Graph,
        d_input: impl Fn(&str) -> usize,
        mut layer: impl FnMut(u64) -> L,
        device: &Device,
    ) -> ToHetero<L> {
        let mut random = Source::new(self.seed, device);
        let encoders = Keyed::by_node_type(graph, |name| random.linear([d_input(name), self.d_hidden], true, device));
        let mut hop = |_| HeteroConv::new(graph, self.reduce, |_| Some(layer(random.seed())));
        ToHetero {
            encoders,
            hops: (0..self.layers).map(&mut hop).collect(),
            head: random.linear([self.d_hidden, self.d_output], true, device),
            activation: random.dropout(self.dropout).with_activation(Activation::Relu).init(device),
        }
    }
}

/// `h = encoder[type](x)`, then for each hop `h = relu(h + hetero_conv(h))`, and `out = head(h)`. It does what PyTorch
/// Geometric's `to_hetero` is for. A type that no relation points to keeps its own rows.
///
/// `train_nodes` takes it as it is, with a row of features and of targets for the nodes of all types.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct ToHetero<L: Module> {
    encoders: Keyed<Linear>,
    hops: Vec<HeteroConv<L>>,
    head: Linear,
    activation: FusedDropout,
}

impl<L: Module + Layer> ToHetero<L> {
    /// From the features of each node type to its outputs.
    pub fn forward(&self, graph: &Graph, x: &ByType) -> Result<ByType> {
        let rows = |name: &str| graph.num_nodes_of(name);
        self.outputs(self.hops.iter().try_fold(self.encoded(x)?, |h, hop| self.hop(hop, graph, h, rows))?)
    }

    /// The same on a sampled block for each hop: from the sources of the first to the destinations of the last.
    pub fn forward_blocks<'b>(&self, blocks: impl IntoIterator<Item = &'b BlockGraph>, x: &ByType) -> Result<ByType> {
        let blocks = Vec::from_iter(blocks);
        if blocks.len() != self.hops.len() {
            let [given, hops] = [blocks.len(), self.hops.len()].map(|count| count.to_string());
            return Err(Error::mismatch("the numbers of blocks and of hops", given, hops));
        }
        let on_block = |h: ByType, (hop, block): (&HeteroConv<L>, &BlockGraph)| {
            self.hop(hop, block, h, |name| Ok(block.dst_data_of(name)?.num_rows()))
        };
        self.outputs(self.hops.iter().zip(blocks).try_fold(self.encoded(x)?, on_block)?)
    }

    fn encoded(&self, x: &ByType) -> Result<ByType> {
        x.iter()
            .map(|(name, rows)| Ok((name.clone(), self.encoders.get(&[name])?.1.transform(rows.clone())?)))
            .collect()
    }

    fn hop(
        &self,
        hop: &HeteroConv<L>,
        graph: &impl Relations,
        h: ByType,
        rows: impl Fn(&str) -> Result<usize>,
    ) -> Result<ByType> {
        let mut received = hop.apply(graph, &h)?;
        let updated = |(name, own): (String, Tensor<2>)| {
            let own = first_rows(own, rows(&name)?)?;
            let sum = received.remove(&name).into_iter().try_fold(own, add)?;
            Ok((name, self.activation.forward(sum)?))
        };
        h.into_iter().map(updated).collect()
    }

    fn outputs(&self, h: ByType) -> Result<ByType> {
        h.into_iter().map(|(name, rows)| Ok((name, self.head.transform(rows)?))).collect()
    }
}
