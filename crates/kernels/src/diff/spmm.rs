//! Generalised SpMM. Its gradient is an SpMM on the transposed index, and an SDDMM.

use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Tape, Unchecked, saved, when};

use super::steps::{bias_grad, combine, finished, open_some, quotient_rule, sum_over};
use crate::{
    Binary, DegreeScale, Endpoint, Reduce, Spread, Topology,
    backend::{launch, run},
    degree_scale,
    kernel::{Finish, Kernel, Lookup, Output, Spmm},
};

/// What the backward pass of a reduction at the destinations needs.
struct Reduction {
    topology: Topology,
    reduce: Reduce,
    winners: Option<DynTensor>,
}

impl Reduction {
    fn forward(
        topology: &Topology,
        reduce: Reduce,
        (lookup, values): (Lookup, DynTensor),
        weights: Option<(Binary, DynTensor)>,
    ) -> Result<(Self, DynTensor)> {
        let shape = values.shape_with_rows(topology.num_dst());
        let (out, winners) = (Output::new(&shape, values.dtype()), Output::new(&shape, values.accumulator()));
        let (op, weights) = weights.unzip();
        let rows = topology.adjacency(Endpoint::Dst).clone();
        let kernel = Kernel::Spmm(Spmm { weights: op.map(|op| (op, Lookup::Edge)), reduce, ..Spmm::sum(rows, lookup) });
        let inputs = [values].into_iter().chain(weights).collect();
        let (out, winners) = match reduce.picks_a_winner() {
            true => launch(kernel, inputs, [out, winners]).map(|[out, winners]| (out, Some(winners)))?,
            false => (run(kernel, inputs, &shape)?, None),
        };
        Ok((Self { topology: topology.clone(), reduce, winners }, out))
    }

    /// The gradient of a message that counts, for each destination.
    fn message_grad(&self, grad: DynTensor) -> Result<DynTensor> {
        if self.reduce != Reduce::Mean {
            return Ok(grad);
        }
        let scale = degree_scale(&self.topology, (DegreeScale::Inverse, Endpoint::Dst), &grad)?;
        combine(Binary::Mul, grad.rows(), (None, grad), (None, scale))
    }

    fn source_grad(&self, grad: DynTensor, weights: Option<(Binary, DynTensor)>) -> Result<DynTensor> {
        let outgoing = self.topology.adjacency(Endpoint::Src);
        let Some(winners) = self.winners.clone() else {
            return sum_over(outgoing, (Lookup::Neighbor, grad), weights);
        };
        let shape = grad.shape_with_rows(self.topology.num_src());
        let incoming = self.topology.adjacency(Endpoint::Dst).clone();
        run(Kernel::WinnerNodeGrad { incoming, outgoing: outgoing.clone() }, vec![grad, winners], &shape)
    }

    /// For each edge, the narrow sums of its message's gradient times its source's `values`.
    fn edge_grad(&self, grad: DynTensor, values: Option<DynTensor>, shape: &[usize]) -> Result<DynTensor> {
        let incoming = self.topology.adjacency(Endpoint::Dst).clone();
        let [src, dst] = [Endpoint::Src, Endpoint::Dst].map(|end| self.topology.shared_ends(end));
        let groups: usize = shape[1..].iter().product();
        match (self.winners.clone(), values) {
            (Some(winners), _) => run(Kernel::WinnerEdgeGrad { incoming }, vec![grad, winners], shape),
            (None, Some(values)) if groups < grad.width() => run(Kernel::EdgeDot(incoming), vec![values, grad], shape),
            (None, Some(values)) => {
                run(Kernel::Combine { op: Binary::Mul, lhs: Some(src), rhs: Some(dst) }, vec![values, grad], shape)
            }
            (None, None) if groups < grad.width() => {
                let narrow = [grad.rows(), groups];
                let sums = run(Kernel::Dot { lhs: None, rhs: None }, vec![grad], &narrow)?;
                run(Kernel::Gather(dst), vec![sums], shape)
            }
            (None, None) => run(Kernel::Gather(dst), vec![grad], shape),
        }
    }
}

/// Reduces the rows of the sources or of the edges at each destination.
pub(crate) fn aggregate(topology: &Topology, reduce: Reduce, lookup: Lookup, values: DynTensor) -> Result<DynTensor> {
    aggregate_with_winners(topology, reduce, lookup, values).map(|(out, _)| out)
}

/// [`aggregate`], and the kernel's winners for max and min.
pub(crate) fn aggregate_with_winners(
    topology: &Topology,
    reduce: Reduce,
    lookup: Lookup,
    values: DynTensor,
) -> Result<(DynTensor, Option<DynTensor>)> {
    let (tape, [values]) = Tape::open([values])?;
    let shape = values.shape();
    let (reduction, out) = Reduction::forward(topology, reduce, (lookup, values), None)?;
    let winners = reduction.winners.clone();
    let out = tape.close(out, move |grad, _| {
        Ok([Some(match (lookup, Spread::of(&reduction.topology, reduce)) {
            (Lookup::Neighbor, Some(spread)) => spread_at(&spread, Endpoint::Src, grad, None)?,
            (Lookup::Neighbor, None) => reduction.source_grad(grad, None)?,
            (Lookup::Edge, _) => reduction.edge_grad(reduction.message_grad(grad)?, None, &shape)?,
        })])
    })?;
    Ok((out, winners))
}

/// The sum or the mean of `values[source] op weights[edge]` at each destination. The weights are narrow.
pub(crate) fn weighted(
    topology: &Topology,
    op: Binary,
    reduce: Reduce,
    values: DynTensor,
    weights: DynTensor,
) -> Result<DynTensor> {
    let (tape, [values, weights]) = Tape::open([values, weights])?;
    let scales = matches!(op, Binary::Mul | Binary::Div);
    let (shape, groups) = (weights.shape(), weights.width());
    let kept_values = (scales && tape.tracks(1)).then(|| values.clone());
    let kept_weights = scales.then(|| weights.clone());
    let (reduction, out) = Reduction::forward(topology, reduce, (Lookup::Neighbor, values), Some((op, weights)))?;
    tape.close(out, move |grad, [of_values, of_weights]| {
        let grad = reduction.message_grad(grad)?;
        if op == Binary::Mul && of_values && of_weights && groups < grad.width() {
            let (weights, values) = (saved(&kept_weights), saved(&kept_values));
            let (outgoing, outputs) =
                (reduction.topology.adjacency(Endpoint::Src), [&values, &weights].map(Output::like));
            return Ok(launch(Kernel::SpmmGrad(outgoing.clone()), vec![grad, weights, values], outputs)?.map(Some));
        }
        let weights = kept_weights.clone().map(|weights| (op, weights));
        Ok([
            when(of_values, || reduction.source_grad(grad.clone(), weights))?,
            when(of_weights, || {
                let sums = reduction.edge_grad(grad, kept_values.clone(), &shape)?;
                match op {
                    Binary::Sub => Ok(sums.negated()),
                    Binary::Div => quotient_rule(sums, saved(&kept_weights)),
                    _ => Ok(sums),
                }
            })?,
        ])
    })
}

/// The forward pass of `spread` at the destinations, or its backward pass at the sources.
pub(super) fn spread_at(
    spread: &Spread,
    end: Endpoint,
    values: DynTensor,
    bias: Option<DynTensor>,
) -> Result<DynTensor> {
    let (of_neighbors, scales) = (spread.factors(end.opposite(), &values)?, spread.factors(end, &values)?);
    let weights = of_neighbors.is_some().then_some((Binary::Mul, Lookup::Neighbor));
    let spmm = Spmm { weights, ..Spmm::sum(spread.lists(end), Lookup::Neighbor) };
    let output = Output::new(&values.shape_with_rows(spread.topology.count(end)), values.dtype());
    let inputs = [values].into_iter().chain(of_neighbors).collect();
    finished(
        &|finish| Kernel::Spmm(Spmm { finish, ..spmm.clone() }),
        inputs,
        Finish { scales, bias, ..Finish::NONE },
        output,
    )
}

pub(crate) fn spread(spread: &Spread, values: DynTensor, bias: Option<DynTensor>) -> Result<DynTensor> {
    let (tape, [values, bias]) = open_some([Some(values), bias])?;
    let values = values.expect("it was given");
    let (spread, bias_like) = (spread.clone(), bias.as_ref().map(Output::like));
    tape.close(spread_at(&spread, Endpoint::Dst, values, bias)?, move |grad, [of_values, of_bias]| {
        let bias_grad = bias_grad(of_bias, &grad, &bias_like)?;
        Ok([when(of_values, || spread_at(&spread, Endpoint::Src, grad, None))?, bias_grad])
    })
}
