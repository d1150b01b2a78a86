//! Schütt et al., "SchNet: A Continuous-Filter Convolutional Neural Network for Modeling Quantum Interactions", 2017.

use std::f64::consts::{LN_2, PI};

use embergraph_tensor::{DynTensor, Unchecked};

use crate::{kit::*, mlp::TwoLinears, rowwise::length};

/// The settings of an [`InteractionBlock`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct InteractionBlockConfig {
    /// The width of the input and of the output.
    pub width: usize,
    /// The number of Gaussians that a distance is expanded in: at least 2.
    #[config(default = 50)]
    pub gaussians: usize,
    /// The width of a filter.
    #[config(default = 128)]
    pub filters: usize,
    /// The distance at which the filters fade to 0. Edges should be no longer.
    #[config(default = 10.0)]
    pub cutoff: f64,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl InteractionBlockConfig {
    /// Makes the layer, with Glorot weights and biases of 0.
    pub fn init(&self, device: &Device) -> InteractionBlock {
        let mut random = Source::new(self.seed, device);
        let mut linear = |from: usize, to: usize, bias: bool| random.glorot_linear([from, to], bias, device);
        InteractionBlock {
            filter: TwoLinears {
                first: linear(self.gaussians, self.filters, true),
                second: linear(self.filters, self.filters, true),
            },
            value: linear(self.width, self.filters, false),
            gathered: linear(self.filters, self.width, true),
            output: linear(self.width, self.width, true),
            cutoff: self.cutoff,
        }
    }
}

/// SchNet's `out[v] = output(s(gathered(sum(value(x[u]) * filter(g(d)) * (cos(π d / cutoff) + 1) / 2))))` over the
/// edges `u -> v`, where `d` is the edge's length, `s(x) = softplus(x) - ln 2`, and `g` are Gaussians whose centres run
/// evenly from 0 to `cutoff`.
///
/// From `[nodes, width]` to the same shape, which SchNet adds to `x`. The lengths come from positions, or else are the
/// edge weights. Edge features take the place of `g(d)`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "SchNet")]
pub struct InteractionBlock {
    filter: TwoLinears,
    value: Linear,
    gathered: Linear,
    output: Linear,
    cutoff: f64,
}

fn shifted_softplus(x: &Expr) -> Expr {
    x.softplus() - LN_2
}

impl InteractionBlock {
    fn distance(input: &Inputs) -> Result<Expr> {
        match input.weights()? {
            Some(_) if input.has(Extra::Positions) => {
                Err(Error::layer_input(input.layer, "both positions and edge weights", "one of them"))
            }
            Some(lengths) => Ok(edge(lengths)),
            None => input.positions().map(|[from, to]| length(&(src(&from) - dst(to)), from.dtype())),
        }
    }

    fn expanded(&self, input: &Inputs, distance: &Expr, like: &Tensor<2>) -> Result<Expr> {
        let count = d_input(&self.filter.first);
        if !(count > 1 && self.cutoff > 0.0 && self.cutoff.is_finite()) {
            let given = format!("{} with {count} Gaussians", self.cutoff);
            return Err(Error::setting("the cutoff", given, "finite and above 0, with at least 2"));
        }
        if let Some(features) = input.any_features(Some(count))? {
            return Ok(edge(features));
        }
        let centres = Vec::from_iter((0..count).map(|centre| centre as f32));
        let centres = param(DynTensor::from(like.clone()).values_like(&[count], centres)?);
        Ok(((distance * ((count - 1) as f64 / self.cutoff) - centres).square() * -0.5).exp())
    }
}

impl Layer for InteractionBlock {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let (values, distance) = (input.sources(d_input(&self.value))?.through(&self.value)?, Self::distance(input)?);
        let filter = self.filter.around(shifted_softplus, self.expanded(input, &distance, &values)?);
        let fade = (distance * (PI / self.cutoff)).cos() * 0.5 + 0.5;
        let sums = input.reduce(src(values) * filter * fade, Reduce::Sum)?;
        per_row(input.hop.num_dst(), shifted_softplus(&edge(sums).through(&self.gathered)).through(&self.output))
    }

    fn reads(&self, extra: Extra) -> bool {
        matches!(extra, Extra::Positions | Extra::Weights | Extra::Features)
    }
}

shorthands!(InteractionBlock: forward_with_positions, forward_weighted);
