//! What a network keeps of the training graph's edges, to put those of any graph on the same scale.

use burn::tensor::{Tensor, TensorData};
use embergraph_error::{Error, Result};
use embergraph_graph_core::{BlockEdges, Sampling};
use embergraph_kernels::{Edges, Endpoint, RawIndex, Reduce, ops};
use embergraph_tensor::DynTensor;
use embergraph_train::{DerivedTable, ModelInput, to_host};
use serde::{Deserialize, Serialize};

use crate::{
    Architecture,
    edges::{EdgeValues, LayerEdges},
};

/// Files of version 1 have the default.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct EdgeStats {
    /// The geometric mean of the weights' sizes.
    unit: Option<f32>,
    has_negative: Option<bool>,
    pub has_directions: bool,
    /// The mean and the deviation of each of the [`Self::degrees`].
    moments: Vec<[f32; 2]>,
    /// The nodes of each in-degree, with the last standing for all higher ones.
    #[serde(default)]
    histogram: Vec<usize>,
}

const LISTED_DEGREES: usize = 256;

fn negative_weights(architecture: Architecture) -> Error {
    let needed = "dirsage or sage for negative weights, which would cancel in the sums that it divides by";
    Error::setting("the model", architecture.name(), needed)
}

impl EdgeStats {
    pub fn of(input: &ModelInput, with_degrees: bool) -> Result<Self> {
        let mut stats = Self { has_directions: input.edge_directions.is_some(), ..Self::default() };
        if let Some(weights) = input.edge_weights.clone().map(to_host) {
            let logs = weights.iter().filter(|weight| weight.is_normal()).map(|weight| f64::from(weight.abs()).ln());
            stats.unit = Some((logs.clone().sum::<f64>() / logs.count().max(1) as f64).exp() as f32);
            stats.has_negative = Some(weights.iter().any(|&weight| weight < 0.0));
        }
        if with_degrees && input.graph.num_nodes() > 0 {
            let values = EdgeValues {
                weights: input.edge_weights.clone(),
                directions: input.edge_directions.clone(),
                features: None,
            };
            for degree in input.all_edges()?.degrees(Endpoint::Dst).map(|degree| degree.min(LISTED_DEGREES)) {
                stats.histogram.resize(stats.histogram.len().max(degree + 1), 0);
                stats.histogram[degree] += 1;
            }
            let like = Tensor::zeros([1, 1], &input.features.device());
            for column in stats.raw_degrees(LayerEdges::All(input), &values, &like)?.into_iter().map(to_host) {
                let average = |term: &dyn Fn(f64) -> f64| {
                    column.iter().map(|&it| term(it.into())).sum::<f64>() / column.len() as f64
                };
                let mean = average(&|degree| degree);
                stats.moments.push([mean as f32, average(&|degree| (degree - mean).powi(2)).sqrt().max(0.1) as f32]);
            }
        }
        Ok(stats)
    }

    /// Refuses to train `architecture` on weights that it cannot use.
    pub fn check_training(&self, architecture: Architecture) -> Result<()> {
        if architecture.normalizes() && self.has_negative == Some(true) {
            Err(negative_weights(architecture))
        } else {
            Ok(())
        }
    }

    /// The same for the weights of other data.
    pub fn check_weights(&self, architecture: Architecture, weights: Option<&Tensor<1>>) -> Result<()> {
        let weights = weights.filter(|_| architecture.normalizes() && self.has_negative == Some(false));
        match weights.is_some_and(|weights| to_host(weights.clone()).iter().any(|&weight| weight < 0.0)) {
            true => Err(negative_weights(architecture)),
            false => Ok(()),
        }
    }

    pub fn histogram(&self) -> Vec<usize> {
        self.histogram.clone()
    }

    /// A column of the weights in units of a usual one.
    pub fn in_units(&self, weights: Tensor<1>) -> Tensor<2> {
        weights.unsqueeze_dim(1) / self.unit.unwrap_or(1.0)
    }

    pub fn num_degrees(&self, is_weighted: bool) -> usize {
        1 + 2 * usize::from(self.has_directions) + usize::from(is_weighted) * (1 + usize::from(self.has_directions))
    }

    /// Columns with the `asinh` of each destination's number of edges, of those that only come or only go, of the sum of
    /// its weights, and of what comes less what goes.
    fn raw_degrees(&self, edges: LayerEdges, values: &EdgeValues, like: &Tensor<2>) -> Result<Vec<Tensor<2>>> {
        let (topology, options) = (edges.topology()?, (&like.device(), DynTensor::from(like.clone()).accumulator()));
        let weights = values.weights.clone().map(|weights| self.in_units(weights));
        let directions = values.directions.clone().map(|directions| directions.unsqueeze_dim::<2>(1));
        let one_way =
            directions.iter().flat_map(|signs| [signs.clone(), -signs.clone()]).map(|signs| signs.clamp_min(0.0));
        let net = weights.clone().zip(directions.clone()).map(|(weights, signs)| weights * signs);
        let sums = one_way.chain(weights).chain(net).map(|terms| ops::aggregate_edges(topology, Reduce::Sum, terms));
        let counts = ops::aggregate(topology, Reduce::Sum, Tensor::<2>::ones([topology.num_src(), 1], options));
        let shares = BlockEdges::of(&edges)?.map(|block| block.shares()).transpose()?;
        let shares =
            shares.map(|shares| Tensor::<2>::from_data(TensorData::new(shares, [topology.num_dst(), 1]), options));
        let whole = |sums: Tensor<2>| shares.clone().into_iter().fold(sums.cast(options.1), Tensor::mul).asinh();
        std::iter::once(counts).chain(sums).map(|sums| sums.map(whole)).collect()
    }

    /// `[destinations, degrees]`, standardised, on the device of `like`.
    pub fn degrees(&self, edges: LayerEdges, values: &EdgeValues, like: &Tensor<2>) -> Result<Tensor<2>> {
        let table = || {
            let moments = self.moments.iter().copied().chain(std::iter::repeat([0.0, 1.0]));
            let columns = self.raw_degrees(edges, values, like)?.into_iter().zip(moments);
            Ok(Tensor::cat(columns.map(|(column, [mean, deviation])| (column - mean) / deviation).collect(), 1))
        };
        if let LayerEdges::All(input) = edges { DerivedTable::Degrees.of(input, table) } else { table() }
    }
}
