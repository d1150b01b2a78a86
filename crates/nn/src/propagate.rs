//! One step of sending rows along edges, with its normalisation worked out once.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_graph_core::{BlockEdges, Sampling};
use embergraph_kernels::{
    Binary, Degree, DegreeScale, Endpoint, Loops, Reduce, Spread, Target, Topology, degree_scale, ops,
};
use embergraph_message::message::{Expr, dst, edge, src};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{
    inputs::{Extra, Inputs},
    loops::{with_loop_rows, without_loops},
    rows::Rows,
    sampled::{factors, standing_for_all},
};

pub(crate) struct Propagation {
    /// Without the loops that a spread adds.
    topology: Topology,
    step: Step,
}

#[allow(clippy::large_enum_variant, reason = "a layer holds one, for one call")]
enum Step {
    Spread(Spread),
    /// Any other reduction of the sources' rows.
    Plain(Reduce),
    Weighted(Reduce, DynTensor),
    /// A sum with a constant factor for each edge, and perhaps a weight.
    Sampled(Vec<f32>, Option<DynTensor>),
}

/// Divides each weight by the square roots of the weighted degrees of its ends. The degree of the
/// source, and that of the destination, counts the edges that have the node as their end `by`.
fn symmetric(topology: &Topology, by: [Endpoint; 2], mut weights: DynTensor) -> Result<Step> {
    if topology.num_edges() > 0 {
        let scales = |by: Endpoint| -> Result<Tensor<1>> {
            let grouped = if by == Endpoint::Dst { topology } else { &topology.reversed() };
            let degrees: Tensor<1> = ops::aggregate_edges(grouped, Reduce::Sum, weights.clone())?.typed()?;
            let isolated = degrees.clone().lower_equal_scalar(0.0);
            Ok(degrees.mask_fill(isolated.clone(), 1.0).sqrt().recip().mask_fill(isolated, 0.0))
        };
        let of_src = scales(by[0])?;
        let of_dst = if by[0] == by[1] { of_src.clone() } else { scales(by[1])? };
        for scales in [(Target::Src, of_src), (Target::Dst, of_dst)] {
            weights = ops::sddmm(topology, Binary::Mul, (Target::Edge, weights), scales)?;
        }
    }
    Ok(Step::Weighted(Reduce::Sum, weights))
}

fn loops(add_self_loops: bool) -> Loops {
    if add_self_loops { Loops::One } else { Loops::AsGiven }
}

/// Each edge's factor, times its weight if there is one. `like` gives the device and dtype.
fn products(topology: &Topology, factors: Vec<f32>, weights: Option<DynTensor>, like: &Tensor<2>) -> Result<DynTensor> {
    let factors = DynTensor::from(like.clone()).values_like(&[topology.num_edges()], factors)?;
    weights.into_iter().try_fold(factors, |factors, weights| {
        ops::sddmm(topology, Binary::Mul, (Target::Edge, weights), (Target::Edge, factors))
    })
}

impl Propagation {
    /// Reduces the sources' rows, each times its edge's weight if there is one.
    pub fn new(input: &Inputs, reduce: Reduce) -> Result<Self> {
        Self::along(&input.hop, input, reduce)
    }

    /// [`Self::new`] where the same edges point to other destinations.
    pub fn along(topology: &Topology, input: &Inputs, reduce: Reduce) -> Result<Self> {
        let step = match (input.weights()?, Spread::of(topology, reduce)) {
            (Some(weights), _) => Step::Weighted(reduce, weights.into()),
            (None, Some(spread)) => return Self::of_spread(input, spread, false),
            (None, None) => Step::Plain(reduce),
        };
        Ok(Self { topology: topology.clone(), step })
    }

    fn of_spread(input: &Inputs, spread: Spread, adds_loops: bool) -> Result<Self> {
        if adds_loops {
            input.hop.count_loops()?;
        }
        Ok(Self {
            topology: spread.topology.clone(),
            step: Step::Spread(Spread { adds_loops, focus: input.focus()?, ..spread }),
        })
    }

    /// Kipf and Welling's normalisation, by the in-degrees. Weights count towards them, and an
    /// added loop has weight 1.
    pub fn normalized(input: &Inputs, add_self_loops: bool) -> Result<Self> {
        let (given, add_self_loops) = (&input.hop, add_self_loops && input.keeps_own_row);
        if let Some(block) = BlockEdges::of(given)?.filter(|_| given.is_block()) {
            let degree =
                Degree { end: Endpoint::Dst, loops: loops(add_self_loops), weighted: input.has(Extra::Weights) };
            return Self::sampled(input, &block, [(DegreeScale::InverseRoot, degree); 2]);
        }
        given.check_square(input.layer)?;
        match Self::weighted(input, add_self_loops)? {
            Some((topology, weights)) => {
                Ok(Self { step: symmetric(&topology, [Endpoint::Dst; 2], weights)?, topology })
            }
            None => Self::of_spread(input, Spread::normalized(given), add_self_loops),
        }
    }

    /// DGL's normalisation. A source's degree counts the edges that have it as their end `by`, and
    /// is at least 1. With weights, it is the sum of those that leave it.
    pub fn as_in_dgl(input: &Inputs, by: Endpoint, add_self_loops: bool) -> Result<Self> {
        let (given, add_self_loops) = (&input.hop, add_self_loops && input.keeps_own_row);
        let by = [if input.has(Extra::Weights) { Endpoint::Src } else { by }, Endpoint::Dst];
        if let Some(block) = BlockEdges::of(given)? {
            let (topology, weights) = Self::looped(input, add_self_loops)?;
            let degree = |end: Endpoint| Degree { end, loops: loops(add_self_loops), weighted: weights.is_some() };
            let scales = by.map(|end| (DegreeScale::InverseRoot, degree(end)));
            let factors = factors(&block, scales, f32::from(weights.is_none()))?;
            return Ok(Self { topology, step: Step::Sampled(factors, weights) });
        }
        given.check_square(input.layer)?;
        let scales = by.map(|end| (DegreeScale::InverseRootOrOne, end));
        match Self::weighted(input, add_self_loops)? {
            Some((topology, weights)) => Ok(Self { step: symmetric(&topology, by, weights)?, topology }),
            None => Self::of_spread(input, Spread { scales, ..Spread::normalized(given) }, add_self_loops),
        }
    }

    /// A sum, scaled at each end by the node's number of edges there, whatever their weights.
    pub fn scaled(input: &Inputs, scales: [DegreeScale; 2], add_self_loops: bool) -> Result<Self> {
        let add_self_loops = input.adds_loops(add_self_loops)?;
        if let Some(block) = BlockEdges::of(input)? {
            let at =
                |end: Endpoint| (scales[end as usize], Degree { end, loops: loops(add_self_loops), weighted: false });
            return Self::sampled(input, &block, [Endpoint::Src, Endpoint::Dst].map(at));
        }
        let Some((topology, mut weights)) = Self::weighted(input, add_self_loops)? else {
            return Self::of_spread(input, Spread::scaled(&input.hop, scales), add_self_loops);
        };
        for (scale, end) in scales.into_iter().zip([Endpoint::Src, Endpoint::Dst]) {
            let factors = degree_scale(&topology, (scale, end), &weights)?.reshape(&[topology.count(end)]);
            let factors = factors.cast(weights.dtype())?;
            weights = ops::sddmm(&topology, Binary::Mul, (Target::Edge, weights), (end.into(), factors))?;
        }
        Ok(Self { topology, step: Step::Weighted(Reduce::Sum, weights) })
    }

    /// The identity minus the normalised Laplacian: self-loops do not count, and degrees are
    /// out-degrees.
    pub fn without_loops(input: &Inputs) -> Result<Self> {
        let (hop, weights) = (&input.hop, input.weights()?.map(DynTensor::from));
        if let Some(block) = BlockEdges::of(hop)? {
            let degree = Degree { end: Endpoint::Src, loops: Loops::None, weighted: weights.is_some() };
            return Self::sampled(input, &block, [(DegreeScale::InverseRoot, degree); 2]);
        }
        let (topology, weights) = without_loops(hop, weights)?;
        let scales = [(DegreeScale::InverseRoot, Endpoint::Src); 2];
        match weights {
            Some(weights) => Ok(Self { step: symmetric(&topology, [Endpoint::Src; 2], weights)?, topology }),
            None => Self::of_spread(input, Spread { scales, ..Spread::normalized(&topology) }, false),
        }
    }

    /// [`Self::normalized`] if `normalize`, and else the plain sum, which adds no loops.
    pub fn as_set(input: &Inputs, normalize: bool, add_self_loops: bool) -> Result<Self> {
        if normalize {
            return Self::normalized(input, add_self_loops);
        }
        Self::scaled(input, [DegreeScale::One; 2], false)
    }

    fn sampled(input: &Inputs, block: &BlockEdges, scales: [(DegreeScale, Degree); 2]) -> Result<Self> {
        let (topology, weights) = Self::looped(input, scales[0].1.loops == Loops::One)?;
        Ok(Self { topology, step: Step::Sampled(factors(block, scales, 0.0)?, weights) })
    }

    fn looped(input: &Inputs, add_self_loops: bool) -> Result<(Topology, Option<DynTensor>)> {
        let (given, weights) = (&input.hop, input.weights()?.map(DynTensor::from));
        if !add_self_loops {
            return Ok((given.topology.clone(), weights));
        }
        let topology = given.with_one_loop_each()?.topology;
        Ok((topology, weights.map(|weights| with_loop_rows(given, weights, 1.0)).transpose()?))
    }

    /// [`Self::looped`], if there are weights.
    fn weighted(input: &Inputs, add_self_loops: bool) -> Result<Option<(Topology, DynTensor)>> {
        let looped = input.has(Extra::Weights).then(|| Self::looped(input, add_self_loops)).transpose()?;
        Ok(looped.and_then(|(topology, weights)| Some((topology, weights?))))
    }

    pub fn apply(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        match &self.step {
            Step::Plain(reduce) => ops::aggregate(&self.topology, *reduce, x),
            Step::Weighted(reduce, weights) => ops::spmm(&self.topology, Binary::Mul, *reduce, x, weights.clone()),
            Step::Spread(spread) => ops::spread(spread, x, None),
            Step::Sampled(factors, weights) => {
                let weights = products(&self.topology, factors.clone(), weights.clone(), &x)?;
                ops::spmm(&self.topology, Binary::Mul, Reduce::Sum, x, weights)
            }
        }
    }

    /// The edges, and what each multiplies its row by in a sum. `like` gives the device and dtype.
    pub fn factors(&self, input: &Inputs, like: &Tensor<2>) -> Result<(Topology, Expr)> {
        let factors = match &self.step {
            Step::Plain(_) => 1.0.into(),
            Step::Weighted(_, weights) => edge(weights),
            Step::Spread(Spread { scales, adds_loops, .. }) => {
                let topology =
                    if *adds_loops { input.hop.with_one_loop_each()?.topology } else { self.topology.clone() };
                let at = |scale| degree_scale(&topology, scale, &like.clone().into())?.cast(like.dtype());
                let factors = src(at(scales[0])?) * dst(at(scales[1])?);
                return Ok((topology, factors));
            }
            Step::Sampled(factors, weights) => edge(products(&self.topology, factors.clone(), weights.clone(), like)?),
        };
        Ok((self.topology.clone(), factors))
    }

    /// Whether `x` is best sent before its product with `weight`. A linear step runs on the narrower side.
    fn sends_first(&self, x: &Rows, weight: &Tensor<2>) -> Result<bool> {
        let [d_input, d_output] = weight.dims();
        // In a block it leaves fewer rows to multiply. A gathered element costs about eight multiply-adds.
        let spared =
            self.topology.num_src().saturating_sub(self.topology.num_dst()) as f64 * (d_input * d_output) as f64;
        let is_cheaper = spared > 8.0 * self.topology.num_edges() as f64 * d_input.saturating_sub(d_output) as f64;
        // Sending an input without a gradient first also saves the SpMM of the backward pass.
        let saves_backward = weight.is_require_grad() && !x.stored()?.is_tracked();
        Ok(match (&self.step, x) {
            (Step::Plain(reduce) | Step::Weighted(reduce, _), _) if !matches!(reduce, Reduce::Sum | Reduce::Mean) => {
                true
            }
            (_, Rows::Sparse(_)) => false,
            (Step::Spread(_), Rows::Constant(..)) => is_cheaper || d_input <= 2 * d_output,
            _ => is_cheaper || d_input < d_output * if saves_backward { 2 } else { 1 },
        })
    }

    fn sent(&self, x: Rows) -> Result<Tensor<2>> {
        if let Step::Spread(spread) = &self.step { x.spread(spread) } else { self.apply(x.dense()?) }
    }

    /// `steps` steps, the product with `weight` and then the bias, which takes no pass of its own.
    pub fn around(&self, steps: usize, x: Rows, weight: Tensor<2>, bias: Option<Tensor<1>>) -> Result<Tensor<2>> {
        let all_but_one = |x: Tensor<2>| (1..steps).try_fold(x, |x, _| self.apply(x));
        match &self.step {
            _ if steps == 0 => x.affine(weight, bias, None),
            _ if self.sends_first(&x, &weight)? => ops::linear(all_but_one(self.sent(x)?)?.into(), weight, bias, None),
            Step::Spread(spread) => ops::spread(spread, all_but_one(x.times(weight)?)?, bias),
            _ => bias.into_iter().try_fold(self.apply(all_but_one(x.times(weight)?)?)?, ops::add_bias),
        }
    }
}

/// `reduce(x[u]) * weight + bias`, and with `own` its rows times its weight besides. `is_same` if those rows are `x`.
pub(crate) fn with_root(
    (input, reduce): (&Inputs, Reduce),
    (x, weight, bias): (Rows, Tensor<2>, Option<Tensor<1>>),
    own: Option<(Rows, Tensor<2>)>,
    is_same: bool,
) -> Result<Tensor<2>> {
    let step = Propagation::new(input, reduce)?;
    let sent = match (&step.step, &own) {
        _ if reduce == Reduce::Sum && input.hop.origin.is_some() => {
            let sums = standing_for_all(&input.hop, reduce, step.around(1, x, weight, None)?)?;
            bias.into_iter().try_fold(sums, ops::add_bias)?
        }
        (Step::Spread(spread), Some((_, root)))
            if is_same && !matches!(x, Rows::Sparse(_)) && !step.sends_first(&x, &weight)? =>
        {
            return ops::spread_with_root(x.gated()?, spread, [weight, root.clone()], bias);
        }
        _ => step.around(1, x, weight, bias)?,
    };
    own.into_iter().try_fold(sent, |sent, (rows, root)| rows.affine(root, None, Some(sent)))
}
