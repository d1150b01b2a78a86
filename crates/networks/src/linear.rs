//! Embeddings that are linear in a table and the features: LightGCN, and with no layers the table itself.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor, TensorData},
};
use embergraph_error::Result;
use embergraph_kernels::{Edges, Selection, ops};
use embergraph_nn::*;
use embergraph_train::{ModelInput, Random, rows_of, to_host};
use rand::RngExt;

use crate::{ScorerKind, config::NetworkConfig, edges::LayerEdges};

/// Keeps the slope of a direction finite at 0.
const LEAST_SQUARE: f64 = 1e-12;
const LEVEL: f32 = 3.0;
/// The table starts uniform within this.
const BOUND: f32 = 0.05;

#[derive(Module, Debug)]
pub(crate) struct Linear {
    /// A node that had no links to train on has zeros.
    pub table: Param<Tensor<2>>,
    /// What stands for the table's row and the layers where a node has no links: for sources or all, and for destinations.
    pub unlinked: Param<Tensor<2>>,
    pub features: Option<Mlp>,
    pub dropout: FusedDropout,
}

impl NetworkConfig {
    /// What the embeddings are scaled to, if they are. A dot product is then a cosine over a temperature.
    pub fn embedding_length(&self) -> Option<f64> {
        let temperature: f64 = if self.preparation.destinations.is_some() { 0.15 } else { 0.3 };
        (self.scorer_kind() == ScorerKind::Dot).then(|| temperature.sqrt().recip())
    }
}

/// `first + Â (first + Â (first + ...))`, which sums the powers of the normalised adjacency. Each hop's destinations are
/// the first of its sources.
pub(crate) fn propagated<'e>(
    first: Tensor<2>,
    hops: impl IntoIterator<Item = (LayerEdges<'e>, Option<Tensor<1>>)>,
) -> Result<Tensor<2>> {
    hops.into_iter().try_fold(first.clone(), |x, (edges, weights)| {
        let count = edges.topology()?.num_dst();
        let own = if count == first.dims()[0] { first.clone() } else { rows_of(&first, 0..count)? };
        Ok(LightGcnConv::new().apply(Inputs::new(&edges, x)?.with_weights(weights))? + own)
    })
}

/// The hops of `config` on all edges.
pub(crate) fn all_hops<'e>(
    input: &'e ModelInput,
    config: &NetworkConfig,
) -> impl Iterator<Item = (LayerEdges<'e>, Option<Tensor<1>>)> + use<'e> {
    let weights = input.edge_weights.clone().filter(|_| config.preparation.weighted);
    std::iter::repeat_n((LayerEdges::All(input), weights), config.design.layers)
}

impl Linear {
    pub fn new(config: &NetworkConfig, random: &mut Random, device: &Device) -> Self {
        let ([nodes, hidden], features) = ([config.sizes.nodes, config.design.hidden], config.sizes.features);
        let mut drawn = |rows: usize| {
            let values = Vec::from_iter((0..rows * hidden).map(|_| random.random_range(-BOUND..BOUND)));
            Param::from_tensor(Tensor::from_data(TensorData::new(values, [rows, hidden]), device))
        };
        let (table, unlinked) = (drawn(nodes), drawn(2));
        let projection = MlpConfig::new(vec![features, hidden]).with_bias(false).with_seed(Some(random.random()));
        Self {
            table,
            unlinked,
            features: (features > 0).then(|| projection.init(device)),
            dropout: FusedDropoutConfig::new(config.design.dropout).with_seed(Some(random.random())).init(device),
        }
    }

    /// The embeddings of the last hop's destinations, from the `rows` of the table and the `features` of the first's sources.
    /// They are `nodes`, which have `degrees`. One of degree 0 gets no messages, and its row is not read.
    pub fn embed<'e>(
        &self,
        (rows, features): (Tensor<2>, impl FnOnce() -> Result<NodeInput>),
        hops: impl IntoIterator<Item = (LayerEdges<'e>, Option<Tensor<1>>)>,
        (nodes, degrees): (impl Fn(usize) -> usize, &[u32]),
        config: &NetworkConfig,
    ) -> Result<Tensor<2>> {
        let projected = self.features.as_ref().map(|linear| linear.forward_input(features()?)).transpose()?;
        let sums = propagated(self.dropout.forward(projected.iter().cloned().fold(rows, Tensor::add))?, hops)?;
        let unlinked = Vec::from_iter((0..degrees.len()).filter(|&place| degrees[place] == 0));
        if unlinked.is_empty() {
            return Self::last(sums, degrees, config);
        }
        let places = Selection::new("node", &unlinked, sums.dims()[0])?;
        let side = |&place: &usize| {
            usize::from(config.preparation.destinations.as_ref().is_some_and(|it| it.contains(&nodes(place))))
        };
        let own = projected.map(|all| rows_of(&all, unlinked.iter().copied())).transpose()?;
        let alone = own.into_iter().fold(rows_of(&self.unlinked.val(), unlinked.iter().map(side))?, Tensor::add);
        Self::last(ops::rows::overwrite(sums.into(), &places, alone.into())?.typed()?, degrees, config)
    }

    /// From the sums over the layers to the embeddings of nodes with these `degrees`.
    ///
    /// For a dot product they are directions. Where degrees count, the last column is `C + w ln(1 + degree) / C`, whose
    /// product is a constant and nearly the sum of the two logarithms.
    pub fn last(x: Tensor<2>, degrees: &[u32], config: &NetworkConfig) -> Result<Tensor<2>> {
        let Some(length) = config.embedding_length() else {
            return Ok(if config.design.layers == 0 { x } else { x / (config.design.layers + 1) as f64 });
        };
        let scaled = |x: Tensor<2>| {
            ops::row_sums(x.clone().square()).map(|squares| x * ((squares + LEAST_SQUARE).sqrt().recip() * length))
        };
        let ([rows, width], weight) = (x.dims(), config.preparation.degree_weight);
        if weight == 0.0 {
            return scaled(x);
        }
        let column = Vec::from_iter(degrees.iter().map(|&degree| LEVEL + weight * (degree as f32).ln_1p() / LEVEL));
        let column = Tensor::from_data(TensorData::new(column, [rows, 1]), (&x.device(), x.dtype()));
        Ok(Tensor::cat(vec![scaled(x.narrow(1, 0, width - 1))?, column], 1))
    }

    /// For each row of the table, whether it was trained.
    pub fn trained_rows(&self) -> Result<Vec<bool>> {
        const ROWS_AT_ONCE: usize = 1 << 14;
        let (table, [count, _]) = (self.table.val().without_autodiff(), self.table.dims());
        let sizes =
            |first: usize| ops::row_sums(rows_of(&table, first..count.min(first + ROWS_AT_ONCE))?.abs()).map(to_host);
        let sizes = (0..count).step_by(ROWS_AT_ONCE).map(sizes).collect::<Result<Vec<_>>>()?;
        Ok(sizes.into_iter().flatten().map(|size| size > 0.0).collect())
    }

    /// The embeddings of all nodes of the training graph.
    pub fn on_all(&self, input: &ModelInput, degrees: &[u32], config: &NetworkConfig) -> Result<Tensor<2>> {
        let (rows, shape) = (self.table.val(), [input.graph.num_nodes(), config.design.hidden]);
        ops::check_shape("the network", "the table of embeddings", &rows.clone().into(), &shape)?;
        self.embed((rows, || input.node_input()), all_hops(input, config), (|node| node, degrees), config)
    }
}

/// The number of edges from each node or into it, whichever is more.
pub(crate) fn degrees_of(input: &ModelInput) -> Result<Vec<u32>> {
    let edges = input.all_edges()?;
    let mut counts = vec![[0; 2]; edges.check_square("link prediction")?];
    edges.edges().flat_map(|(src, dst)| [(src, 0), (dst, 1)]).for_each(|(node, end)| counts[node][end] += 1);
    Ok(counts.into_iter().map(|[from, to]| u32::max(from, to)).collect())
}

/// How much a node's degree counts in the score of a link: not at all where degrees vary only as chance has it.
pub(crate) fn degree_weight(degrees: &[u32]) -> f32 {
    let mean =
        |term: fn(f64) -> f64| degrees.iter().map(|&degree| term(degree.into())).sum::<f64>() / degrees.len() as f64;
    let spread = mean(|degree| degree * (degree - 1.0)) / mean(|degree| degree).powi(2);
    if spread > 1.0 { (spread.ln() / 4.0).min(1.0) as f32 } else { 0.0 }
}
