//! One step of sending rows along edges, with its normalisation worked out once.

use burn::tensor::Tensor;
use embergraph_error::Result;
use embergraph_graph_core::{BlockEdges, Sampling};
use embergraph_kernels::{
    Binary, Degree, DegreeScale, Endpoint, Loops, RawIndex, Reduce, Target, Topology, degree_scale, ops,
};
use embergraph_message::message::{Expr, dst, edge, src};
use embergraph_tensor::{DynTensor, Unchecked};

use crate::{
    inputs::{Extra, Inputs},
    loops::with_loop_rows,
    nodes::Rows,
    sampled::factors,
};

pub(crate) struct Propagation {
    pub topology: Topology,
    step: Step,
}

#[allow(clippy::large_enum_variant, reason = "a layer holds one, for one call")]
enum Step {
    Plain(Reduce),
    Weighted(Reduce, DynTensor),
    ByInDegree,
    Scaled([DegreeScale; 2]),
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
        let step = input.weights()?.map_or(Step::Plain(reduce), |weights| Step::Weighted(reduce, weights.into()));
        Ok(Self { topology: topology.clone(), step })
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
        let (topology, weights) = Self::looped(input, add_self_loops)?;
        let step = weights.map_or(Ok(Step::ByInDegree), |weights| symmetric(&topology, [Endpoint::Dst; 2], weights))?;
        Ok(Self { topology, step })
    }

    /// DGL's normalisation. A source's degree counts the edges that have it as their end `by`, and
    /// is at least 1. With weights, it is the sum of those that leave it.
    pub fn as_in_dgl(input: &Inputs, by: Endpoint, add_self_loops: bool) -> Result<Self> {
        let (given, add_self_loops) = (&input.hop, add_self_loops && input.keeps_own_row);
        let by = [if input.has(Extra::Weights) { Endpoint::Src } else { by }, Endpoint::Dst];
        let (topology, weights) = Self::looped(input, add_self_loops)?;
        if let Some(block) = BlockEdges::of(given)? {
            let degree = |end: Endpoint| Degree { end, loops: loops(add_self_loops), weighted: weights.is_some() };
            let scales = by.map(|end| (DegreeScale::InverseRoot, degree(end)));
            let factors = factors(&block, scales, f32::from(weights.is_none()))?;
            return Ok(Self { topology, step: Step::Sampled(factors, weights) });
        }
        given.check_square(input.layer)?;
        let step = match weights {
            Some(weights) => symmetric(&topology, by, weights)?,
            None if by[0] == Endpoint::Src => Step::Scaled([DegreeScale::InverseRoot; 2]),
            None => {
                let offsets = topology.incoming().offsets;
                let scale = |node: usize| ((offsets[node + 1] - offsets[node]).max(1) as f32).sqrt().recip();
                Step::Sampled(topology.edges().map(|(src, dst)| scale(src) * scale(dst)).collect(), None)
            }
        };
        Ok(Self { topology, step })
    }

    /// A sum, scaled at each end by the node's number of edges there, whatever their weights.
    pub fn scaled(input: &Inputs, scales: [DegreeScale; 2], add_self_loops: bool) -> Result<Self> {
        let add_self_loops = input.adds_loops(add_self_loops)?;
        if let Some(block) = BlockEdges::of(input)? {
            let at =
                |end: Endpoint| (scales[end as usize], Degree { end, loops: loops(add_self_loops), weighted: false });
            return Self::sampled(input, &block, [Endpoint::Src, Endpoint::Dst].map(at));
        }
        let (topology, weights) = Self::looped(input, add_self_loops)?;
        let Some(mut weights) = weights else { return Ok(Self { topology, step: Step::Scaled(scales) }) };
        for (scale, end) in scales.into_iter().zip([Endpoint::Src, Endpoint::Dst]) {
            let factors = degree_scale(&topology, (scale, end), &weights)?.reshape(&[topology.count(end)]);
            let factors = factors.cast(weights.dtype())?;
            weights = ops::sddmm(&topology, Binary::Mul, (Target::Edge, weights), (end.into(), factors))?;
        }
        Ok(Self { topology, step: Step::Weighted(Reduce::Sum, weights) })
    }

    /// The identity minus the normalised Laplacian: self-loops do not count, and degrees are
    /// out-degrees. `like` gives the device and dtype.
    pub fn without_loops(input: &Inputs, like: &Tensor<2>) -> Result<Self> {
        let (hop, weights) = (&input.hop, input.weights()?.map(DynTensor::from));
        if let Some(block) = BlockEdges::of(hop)? {
            let degree = Degree { end: Endpoint::Src, loops: Loops::None, weighted: weights.is_some() };
            return Self::sampled(input, &block, [(DegreeScale::InverseRoot, degree); 2]);
        }
        let counts: Vec<f32> = hop.edges().map(|(src, dst)| f32::from(src != dst)).collect();
        let counts = products(hop, counts, weights, like)?;
        Ok(Self { topology: hop.topology.clone(), step: symmetric(hop, [Endpoint::Src; 2], counts)? })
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

    pub fn apply(&self, x: Tensor<2>) -> Result<Tensor<2>> {
        match &self.step {
            Step::Plain(reduce) => ops::aggregate(&self.topology, *reduce, x),
            Step::Weighted(reduce, weights) => ops::spmm(&self.topology, Binary::Mul, *reduce, x, weights.clone()),
            Step::ByInDegree => ops::aggregate_normalized(&self.topology, x),
            Step::Scaled(scales) => ops::aggregate_scaled(&self.topology, *scales, x.into())?.typed(),
            Step::Sampled(factors, weights) => {
                let weights = products(&self.topology, factors.clone(), weights.clone(), &x)?;
                ops::spmm(&self.topology, Binary::Mul, Reduce::Sum, x, weights)
            }
        }
    }

    /// What each edge multiplies its row by. `like` gives the device and dtype.
    pub fn factor(&self, like: &Tensor<2>) -> Result<Expr> {
        let of_degrees = |scales: [DegreeScale; 2], by: Endpoint| {
            let at = |scale| degree_scale(&self.topology, scale, &like.clone().into())?.cast(like.dtype());
            Ok(src(at((scales[0], by))?) * dst(at((scales[1], Endpoint::Dst))?))
        };
        match &self.step {
            Step::Plain(_) => Ok(1.0.into()),
            Step::Weighted(_, weights) => Ok(edge(weights)),
            Step::ByInDegree => of_degrees([DegreeScale::InverseRoot; 2], Endpoint::Dst),
            Step::Scaled(scales) => of_degrees(*scales, Endpoint::Src),
            Step::Sampled(factors, weights) => {
                products(&self.topology, factors.clone(), weights.clone(), like).map(edge)
            }
        }
    }

    /// `steps` steps and then the product with `weight`. A linear step runs on the narrower side.
    pub fn around(&self, steps: usize, x: Rows, weight: Tensor<2>) -> Result<Tensor<2>> {
        let propagate = |x: Tensor<2>| (0..steps).try_fold(x, |x, _| self.apply(x));
        if let Step::Plain(reduce) | Step::Weighted(reduce, _) = self.step
            && !matches!(reduce, Reduce::Sum | Reduce::Mean)
        {
            return ops::matmul(propagate(x.dense()?)?, weight);
        }
        let [d_input, d_output] = weight.dims();
        // Propagating a constant input first also saves the SpMM of the backward pass.
        let saves_backward = |x: &Tensor<2>| weight.is_require_grad() && !DynTensor::from(x.clone()).is_tracked();
        // In a block it also leaves fewer rows to multiply. A gathered element costs about eight multiply-adds.
        let spared =
            self.topology.num_src().saturating_sub(self.topology.num_dst()) as f64 * (d_input * d_output) as f64;
        let is_cheaper = spared > 8.0 * self.topology.num_edges() as f64 * d_input.saturating_sub(d_output) as f64;
        match x {
            Rows::Dense(x) if is_cheaper || d_input < d_output * if saves_backward(&x) { 2 } else { 1 } => {
                ops::matmul(propagate(x)?, weight)
            }
            x => propagate(x.times(weight)?),
        }
    }
}
