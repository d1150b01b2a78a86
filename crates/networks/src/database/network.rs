//! The layers of the network for a database, and its forward pass.

use std::sync::Arc;

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor, TensorData},
};
use embergraph_data::{DatabaseEncoding, EarlierLabels, Metric, TargetKind};
use embergraph_error::Result;
use embergraph_kernels::{Activation, Binary, Reduce, Selection, Topology, ops};
use embergraph_nn::{FusedDropout, FusedDropoutConfig};
use embergraph_tensor::DynTensor;
use embergraph_train::{Random, rows_of};
use rand::{RngExt, SeedableRng};

use super::{
    DatabaseRecipe,
    config::Config,
    inputs::{Inputs, PathInput},
    walk::Draw,
};
use crate::threshold::Adjustable;

/// Each quarter of the channels takes a mean in which a row counts less by the factor e after this many later ones.
const MEMORIES: [f32; 4] = [1.5, 4.0, 12.0, 1e3];

/// The tables' weights start as if a row had this many features, so that rare tokens add little noise.
const USUAL_FEATURES: usize = 256;
/// Smaller weights between hops would let the weight decay erase a distant signal before it is found.
const ONWARD_GAIN: usize = 4;

/// The members' weights lie side by side, so that they share each pass over the rows.
#[derive(Module, Debug)]
struct PathLayer {
    /// For the features of time, and then the bias.
    timed: Param<Tensor<2>>,
    /// Towards the parent, or for the first path the hidden layer of the head.
    onward: Param<Tensor<3>>,
}

/// A trained network for questions about a database, from [`DatabaseRecipe::train`].
///
/// Each table has its own encoder. Along each path, a row's state is `relu` of its encoding, its features of time and
/// what the paths behind it send. Rows that refer to one are averaged, with the latest counting most.
///
/// # Errors
/// [`Unsuited`](embergraph_error::Error::Unsuited) for data that was not read with its [encoding](Self::encoding).
/// [`Read`](embergraph_error::Error::Read), [`Write`](embergraph_error::Error::Write) or
/// [`Format`](embergraph_error::Error::Format) for its file.
#[derive(Module, Debug)]
pub struct DatabaseNetwork {
    tables: Vec<Param<Tensor<2>>>,
    paths: Vec<PathLayer>,
    hidden_bias: Param<Tensor<1>>,
    output: Param<Tensor<3>>,
    output_bias: Param<Tensor<1>>,
    activation: FusedDropout,
    #[module(skip)]
    pub(super) earlier: Arc<EarlierLabels>,
    #[module(skip)]
    pub(super) config: Arc<Config>,
}

/// Factors on parts of the input, each of which is a row of `factors`. The last is 1.
pub(super) struct Gating<'g> {
    pub factors: Tensor<2>,
    /// For each table the factor of each feature, and for each path that of each feature of time.
    pub columns: Option<&'g [Vec<Vec<usize>>; 2]>,
    /// For each path, that of each row.
    pub rows: Option<&'g [Vec<usize>]>,
}

impl Gating<'_> {
    fn scaled(&self, x: Tensor<2>, factors: Option<&Vec<usize>>) -> Result<Tensor<2>> {
        let Some(own) = factors else { return Ok(x) };
        let one = std::iter::repeat(self.factors.dims()[0] - 1);
        Ok(rows_of(&self.factors, own.iter().copied().chain(one).take(x.dims()[0]))? * x)
    }
}

/// For each edge and group of channels, its share of its destination's mean.
fn shares(path: &PathInput, groups: usize, members: usize) -> Vec<f32> {
    let keeps = MEMORIES.map(|rows| if path.has_times { (-rows.recip()).exp() } else { 1.0 });
    let mut all = Vec::with_capacity(path.reached.owners.len() * groups * members);
    for edges in path.reached.owners.chunk_by(|a, b| a == b) {
        let mut shares = keeps.map(|keep| edges.iter().fold(0.0, |sum, _| 1.0 + keep * sum).recip());
        for _ in edges {
            (0..members).for_each(|_| all.extend(&shares[MEMORIES.len() - groups..]));
            shares
                .iter_mut()
                .zip(keeps)
                .for_each(|(share, keep)| *share = if *share > 1e-20 { *share * keep } else { 0.0 });
        }
    }
    all
}

impl DatabaseNetwork {
    pub(super) fn new(config: Config, earlier: EarlierLabels, device: &Device) -> Self {
        fn uniform<const D: usize>(
            shape: [usize; D],
            inputs: usize,
            (random, device): (&mut Random, &Device),
        ) -> Param<Tensor<D>> {
            let bound = (inputs as f32).sqrt().recip();
            let values = Vec::from_iter((0..shape.iter().product()).map(|_| random.random_range(-bound..bound)));
            Param::from_tensor(Tensor::from_data(TensorData::new(values, shape), device))
        }
        let (members, hidden, outputs) = (config.members, config.recipe.hidden, config.class_names.len());
        let ([tables, paths], random) =
            (config.input_shapes(), &mut Random::seed_from_u64(config.recipe.training.seed));
        let tables = tables.into_iter().map(|shape| uniform(shape, USUAL_FEATURES, (random, device))).collect();
        let layer = |shape: [usize; 2]| PathLayer {
            timed: uniform(shape, shape[0].max(32), (random, device)),
            onward: uniform([members, hidden, hidden], hidden.div_ceil(ONWARD_GAIN), (random, device)),
        };
        Self {
            tables,
            paths: paths.into_iter().map(layer).collect(),
            hidden_bias: uniform([members * hidden], hidden, (random, device)),
            output: uniform([members, hidden, outputs], hidden, (random, device)),
            output_bias: uniform([members * outputs], hidden, (random, device)),
            activation: FusedDropoutConfig::new(config.recipe.dropout)
                .with_activation(Activation::Relu)
                .with_seed(Some(random.random()))
                .init(device),
            earlier: earlier.into(),
            config: config.into(),
        }
    }

    pub(super) fn dropouts(&self) -> Vec<FusedDropout> {
        vec![self.activation.clone()]
    }

    /// How rows are drawn outside of training.
    pub(super) fn draw(&self) -> Draw {
        Draw { seed: self.config.recipe.training.seed, dropout: 0.0 }
    }

    pub(super) fn device(&self) -> Device {
        self.output_bias.val().device()
    }

    /// `[questions, members * hidden]`: what the last layer gets.
    pub(super) fn states(&self, inputs: &Inputs, gating: Option<&Gating>) -> Result<Tensor<2>> {
        let (Config { plan, members, recipe, .. }, device) = (&*self.config, self.device());
        let tensor =
            |values: Vec<f32>, shape: &[usize]| DynTensor::from_data(TensorData::new(values, shape.to_vec()), &device);
        let gated = |weight: &Param<Tensor<2>>, [kind, at]: [usize; 2]| {
            gating.map_or(Ok(weight.val()), |it| it.scaled(weight.val(), it.columns.map(|all| &all[kind][at])))
        };
        let mut encoded = Vec::new();
        for (at, (table, weight)) in inputs.tables.iter().zip(&self.tables).enumerate() {
            let values = || tensor(table.values.clone(), &[table.values.len()]);
            let sums = || ops::spmm(&table.entries, Binary::Mul, Reduce::Sum, gated(weight, [0, at])?, values()?);
            encoded.push((!table.values.is_empty()).then(sums).transpose()?);
        }
        let groups = (1..=MEMORIES.len()).rfind(|&count| recipe.hidden.is_multiple_of(count)).unwrap_or(1);
        let mut received: Vec<Option<Tensor<2>>> = vec![None; self.paths.len()];
        for (at, (path, layer)) in inputs.paths.iter().zip(&self.paths).enumerate().rev() {
            let (rows, width) = (path.places.len(), layer.timed.dims()[0]);
            if rows == 0 {
                continue;
            }
            let own = encoded[plan.tables[at]].as_ref().map(|all| {
                ops::rows::gather(all.clone().into(), &Selection::new("row", &path.places, all.dims()[0])?)?.typed()
            });
            let addend = [own.transpose()?, received[at].take()].into_iter().flatten().reduce(Tensor::add);
            let timed = tensor(path.timed.clone(), &[rows, width])?.typed::<2, _>()?;
            let state =
                self.activation.forward(ops::linear(timed.into(), gated(&layer.timed, [1, at])?, None, addend)?)?;
            let state = gating.map_or(Ok(state.clone()), |it| it.scaled(state, it.rows.map(|all| &all[at])))?;
            let onward = |x: Tensor<2>| ops::matmul_by_head(x, layer.onward.val());
            let Some((edges, step)) = path.edges.as_ref().zip(at.checked_sub(1).map(|at| plan.steps[at])) else {
                return self.activation.forward(ops::add_bias(onward(state)?, self.hidden_bias.val())?);
            };
            let sent = match step.fanout {
                None => ops::aggregate(edges, Reduce::Sum, onward(state)?)?,
                Some(_) => {
                    let shares = tensor(shares(path, groups, *members), &[rows, members * groups, 1])?;
                    let means = ops::spmm(
                        edges,
                        Binary::Mul,
                        Reduce::Sum,
                        state.reshape([rows, members * groups, recipe.hidden / groups]),
                        shares,
                    )?;
                    onward(means.reshape([edges.num_dst(), members * recipe.hidden]))?
                }
            };
            received[step.parent] = received[step.parent].take().into_iter().chain([sent]).reduce(Tensor::add);
        }
        unreachable!("a batch has a question")
    }

    /// `[questions * members, outputs]`, before any calibration.
    pub(super) fn of_members(&self, inputs: &Inputs, gating: Option<&Gating>) -> Result<Tensor<2>> {
        let Config { members, class_names, moments, scale, .. } = &*self.config;
        let x = ops::add_bias(
            ops::matmul_by_head(self.states(inputs, gating)?, self.output.val())?,
            self.output_bias.val(),
        )?;
        let rows = x.dims()[0] * members;
        let x = x.reshape([rows, class_names.len()]);
        Ok(moments.iter().fold(x, |x, &[mean, deviation]| scale.apply(x * deviation + mean, None)))
    }

    /// `[questions, outputs]`: the mean of the members, calibrated and without the offsets of rare classes.
    pub(super) fn mean_of(&self, members: Tensor<2>) -> Result<Tensor<2>> {
        let ([rows, _], count) = (members.dims(), self.config.members);
        let edges = Topology::new(rows, rows / count, 0..rows, (0..rows).map(|row| row / count))?;
        Ok(ops::aggregate(&edges, Reduce::Mean, members)? * self.config.factor.unwrap_or(1.0))
    }

    /// How the tables of its training were read. [`DatabaseFiles::with_encoding`](embergraph_data::DatabaseFiles::with_encoding) reads others alike.
    pub fn encoding(&self) -> &DatabaseEncoding {
        &self.config.plan.encoding
    }

    /// What it was trained with.
    pub fn recipe(&self) -> &DatabaseRecipe {
        &self.config.recipe
    }

    /// The number of networks that it averages.
    pub fn num_members(&self) -> usize {
        self.config.members
    }

    /// The paths that it follows, such as `drivers ← results → races`. An arrow points to what is referred to.
    pub fn paths(&self) -> &[String] {
        &self.config.paths
    }

    /// Classes or values.
    pub fn target_kind(&self) -> TargetKind {
        self.config.kind
    }

    /// The name of each class, or `0` for the value.
    pub fn class_names(&self) -> &[String] {
        &self.config.class_names
    }

    /// The labels that it keeps as inputs for later questions.
    pub fn num_known_labels(&self) -> usize {
        self.earlier.count()
    }
}

impl Adjustable for DatabaseNetwork {
    fn own_metric(&self) -> Option<Metric> {
        (self.config.class_names.len() == 2).then_some(Metric::RocAuc)
    }

    fn calibrate(&mut self, factor: f32) {
        Arc::make_mut(&mut self.config).factor = Some(factor);
    }

    fn set_offsets(&mut self, offsets: Vec<f32>) {
        Arc::make_mut(&mut self.config).scale.offsets = offsets;
    }
}
