//! Batch and layer norms, as parts of expressions.

use burn::{
    module::{Content, Devices, Module, ModuleDisplay, ModuleDisplayDefault, ModuleMapper, ModuleVisitor},
    nn::{BatchNorm, BatchNormConfig, LayerNorm, LayerNormConfig},
    tensor::Device,
};
use embergraph_error::{Error, Result};
use embergraph_kernels::Topology;
use embergraph_message::message::{Expr, RowMap, param};

use crate::rowwise::{as_edges, without_part};

const LAYER_EPSILON: f64 = 1e-5;

/// What rows are standardised by, before a learned scale and shift.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Norm {
    /// Nothing.
    None,
    /// Each column by all rows in training, and else by its running statistics.
    Batch,
    /// Each row by itself.
    Layer,
}

/// Burn's norms, with the same parameter paths. Clones of its `BatchNorm` share their running statistics, so that
/// training or loading one changes the other. Clones of this do not.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a layer has a few")]
pub(crate) enum RowNorm {
    Batch(BatchNorm),
    Layer(LayerNorm),
}

impl Norm {
    pub(crate) fn init(self, width: usize, device: &Device) -> Option<RowNorm> {
        // Burn panics on a width of 0, to which one of 1 broadcasts.
        let width = width.max(1);
        match self {
            Self::None => None,
            Self::Batch => Some(RowNorm::Batch(BatchNormConfig::new(width).init(device))),
            Self::Layer => Some(RowNorm::Layer(LayerNormConfig::new(width).with_epsilon(LAYER_EPSILON).init(device))),
        }
    }
}

fn is_training(norm: &BatchNorm) -> bool {
    norm.gamma.val().device().is_autodiff() && norm.training.is_enabled()
}

fn standardised(norm: &BatchNorm, row: Expr, [mean, variance]: [Expr; 2]) -> Expr {
    (row - mean) * (param(&norm.gamma) / (variance + norm.epsilon).sqrt()) + param(&norm.beta)
}

/// `row` through the norm if there is one. A batch norm in training first walks all `edges` for its statistics.
pub(crate) fn normed(norm: Option<&RowNorm>, row: Expr, edges: &Topology) -> Result<Expr> {
    match norm {
        Some(RowNorm::Batch(norm)) if is_training(norm) => {
            let moments = row.moments(edges).map_err(without_part)?;
            if edges.num_edges() > 0 && moments[0].dims() == norm.gamma.dims() {
                for (state, found) in [&norm.running_mean, &norm.running_var].into_iter().zip(moments.clone()) {
                    let earlier = state.value_sync().to_device(&found.device()).cast(found.dtype());
                    state.update((earlier * (1.0 - norm.momentum) + found.detach() * norm.momentum).detach());
                }
            }
            Ok(standardised(norm, row, moments.map(param)))
        }
        Some(norm) => Ok(row.through(norm)),
        None => Ok(row),
    }
}

/// [`normed`] for [`per_row`](crate::rowwise::per_row).
pub(crate) fn normed_rows(norm: Option<&RowNorm>, row: Expr, count: usize) -> Result<Expr> {
    normed(norm, row, &as_edges(count)?)
}

impl RowMap for RowNorm {
    fn map_row(&self, row: Expr) -> Expr {
        match self {
            Self::Batch(norm) if is_training(norm) => {
                let needed =
                    "frozen or in inference, since its statistics are those of all edges; use RowNetwork::on_edges";
                Error::unsuited("a batch norm in an expression", "training", needed).into()
            }
            Self::Batch(norm) => {
                let (states, device) = ([&norm.running_mean, &norm.running_var], norm.gamma.val().device());
                standardised(norm, row, states.map(|state| param(state.value().to_device(&device))))
            }
            Self::Layer(LayerNorm { gamma, beta, .. }) => {
                beta.iter().fold(row.layer_norm(LAYER_EPSILON) * param(gamma), |row, beta| row + param(beta))
            }
        }
    }
}

impl Clone for RowNorm {
    fn clone(&self) -> Self {
        let mut norm = match self {
            Self::Batch(norm) => norm.clone(),
            Self::Layer(norm) => return Self::Layer(norm.clone()),
        };
        // `valid` is Burn's one way to a new state under the same id.
        let is_training = norm.gamma.val().device().is_autodiff();
        for state in [&mut norm.running_mean, &mut norm.running_var] {
            *state = match is_training {
                true => state.valid().train(),
                false => state.valid(),
            };
        }
        Self::Batch(norm)
    }
}

/// Calls a method of either norm, and with `=>` wraps the result again.
macro_rules! either {
    ($norm:ident.$method:ident($($argument:ident)?) $(=> $wrapper:ident)?) => {
        match $norm {
            RowNorm::Batch(norm) => $($wrapper::Batch)?(norm.$method($($argument)?)),
            RowNorm::Layer(norm) => $($wrapper::Layer)?(norm.$method($($argument)?)),
        }
    };
}

/// A derived one would put the variant's name into the paths.
impl Module for RowNorm {
    fn visit<V: ModuleVisitor>(&self, visitor: &mut V) {
        either!(self.visit(visitor))
    }

    fn map<M: ModuleMapper>(self, mapper: &mut M) -> Self {
        either!(self.map(mapper) => RowNorm)
    }

    fn collect_devices(&self, devices: Devices) -> Devices {
        either!(self.collect_devices(devices))
    }

    fn fork(self, device: &Device) -> Self {
        either!(self.fork(device) => RowNorm)
    }

    fn to_device(self, device: &Device) -> Self {
        either!(self.to_device(device) => RowNorm)
    }

    fn train(self) -> Self {
        either!(self.train() => RowNorm)
    }

    fn valid(&self) -> Self {
        either!(self.valid() => RowNorm)
    }

    fn materialize(self) -> Self {
        either!(self.materialize() => RowNorm)
    }
}

impl ModuleDisplayDefault for RowNorm {
    fn content(&self, content: Content) -> Option<Content> {
        either!(self.content(content))
    }
}

impl ModuleDisplay for RowNorm {}
