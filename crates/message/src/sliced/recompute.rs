//! Runs the closure slice by slice without a record, and in the backward pass with a record for one slice at a time.

use std::{collections::BTreeSet, ops::Range};

use burn::tensor::{Gradients, Tensor};
use embergraph_error::{Error, Result};
use embergraph_graph_core::{Frame, FrameRows, check_alike};
use embergraph_kernels::{Reduce, Selection, Target, Topology, ops};
use embergraph_tensor::{DynTensor, ListTape, Tape, Unchecked};

use super::{
    function::Sliced,
    slices::{Slice, Slices, TARGETS},
};
use crate::{EdgeBatch, direct, expression::edge, scope::Scope};

const WHAT: &str = "a sliced message function";
const MESSAGES: &str = "the sliced messages";

/// The same values on the same device, without a gradient.
fn constant(tensor: DynTensor) -> DynTensor {
    if tensor.is_tracked() { tensor.unranked().detach().set_require_grad(false).into() } else { tensor }
}

/// A constant as the start of a graph of its own. The graph that calls a backward pass is locked meanwhile.
fn leaf(constant: DynTensor) -> Tensor<1> {
    constant.unranked().detach().require_grad()
}

/// Adds `rows` to those of `table` that `ids` name, at a cost that goes with the rows.
fn add_rows(table: DynTensor, ids: &Selection, rows: DynTensor) -> Result<DynTensor> {
    let mut distinct = ids.ids().to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    let places = ids.ids().iter().map(|id| distinct.partition_point(|other| other < id));
    let sums =
        ops::aggregate_edges(&Topology::new(1, distinct.len(), vec![0u32; rows.rows()], places)?, Reduce::Sum, rows)?;
    let distinct = Selection::new("row", distinct, table.rows())?;
    let sums = ops::rows::gather(table.clone(), &distinct)?.map(|earlier| earlier + sums.flat());
    ops::rows::overwrite(table, &distinct, sums)
}

/// Refuses a function whose first rows change when it sees fewer edges, or just when it runs again.
fn check_repeatable(first: &DynTensor, again: DynTensor) -> Result<()> {
    let tolerance = if first.dtype().size() == 2 { 5e-2 } else { 1e-3 };
    let is_alike = first.row_shape() == again.row_shape();
    let [first, again] =
        [first.clone().slice_rows(0..again.rows()), again].map(|rows| Vec::from_iter(rows.into_data().iter::<f64>()));
    let largest = first.iter().filter(|value| value.is_finite()).fold(0.0, |largest, value| value.abs().max(largest));
    if is_alike && !first.iter().zip(&again).any(|(first, again)| (first - again).abs() > tolerance * largest) {
        return Ok(());
    }
    let needed = "the same each time and for each edge by itself, without dropout or a batch norm in training";
    Err(Error::unsuited(WHAT, "different when it runs again on fewer edges", needed))
}

/// What both passes need. Nothing in it wants a gradient.
struct Replay {
    function: Sliced,
    frames: [Frame; 3],
    slices: Slices,
    /// What each piece is reduced to; nothing where the rows stay on the edges.
    reducers: Vec<Reduce>,
}

impl Replay {
    fn messages(&self, parameters: &[DynTensor], batch: &EdgeBatch) -> Result<DynTensor> {
        let made = Frame::of("message", (self.function.call)(parameters, batch)?);
        batch.view(Target::Edge).accept(0, MESSAGES, made)?.field("message")
    }

    fn reduced(&self, span: Range<usize>, messages: DynTensor) -> Result<DynTensor> {
        if self.reducers.is_empty() {
            return Ok(messages);
        }
        let pieces = self.slices.pieces(span.clone());
        let places = pieces.iter().enumerate().flat_map(|(piece, &(_, length))| std::iter::repeat_n(piece, length));
        let topology = Topology::new(1, pieces.len(), vec![0u32; span.len()], places)?;
        let messages = ops::check_float(WHAT, messages.clone())?.cast(messages.accumulator())?;
        direct::run(&edge(messages).flatten(), Some(&self.reducers), &topology)
    }

    /// The gradients of the `fields`, and then of the parameters. Each slice gave `lengths` rows.
    fn gradients(
        &self,
        fields: &[(usize, String)],
        lengths: &[usize],
        grad: DynTensor,
    ) -> Result<Vec<Option<DynTensor>>> {
        let mut inputs = Vec::from_iter(fields.iter().map(|(at, name)| self.frames[*at].field(name)));
        inputs.extend(self.function.parameters.iter().cloned().map(Ok));
        let inputs: Vec<DynTensor> = inputs.into_iter().collect::<Result<_>>()?;
        let mut totals =
            Vec::from_iter(inputs.iter().map(|input| grad.full_in(input.accumulator(), &input.shape(), 0.0)));
        for (span, upstream) in self.slices.spans().zip(ops::rows::split(grad, lengths)?) {
            let slice = self.slices.slice(span.clone())?;
            let Some((leaves, found)) = self.backward(span, &slice, fields, upstream)? else { continue };
            let add = |(index, (total, leaf)): (usize, (DynTensor, Tensor<1>))| {
                let Some(share) = leaf.grad(&found) else { return Ok(total) };
                let share = DynTensor::from(share).cast(total.dtype())?;
                match fields.get(index) {
                    Some(&(at, _)) => add_rows(total, &slice.0[at], share),
                    None => Ok(total.map(|total| total + share.flat())),
                }
            };
            totals = totals.into_iter().zip(leaves).enumerate().map(add).collect::<Result<_>>()?;
        }
        totals.into_iter().zip(inputs).map(|(total, input)| total.cast(input.dtype()).map(Some)).collect()
    }

    fn backward(
        &self,
        span: Range<usize>,
        slice: &Slice,
        fields: &[(usize, String)],
        upstream: DynTensor,
    ) -> Result<Option<(Vec<Tensor<1>>, Gradients)>> {
        let (batch, mut leaves) = (slice.batch(&self.frames), Vec::new());
        for (at, name) in fields {
            let rows = leaf(batch.0[*at].whole(name)?);
            batch.0[*at].substitute(name, rows.clone().into());
            leaves.push(rows);
        }
        leaves.extend(self.function.parameters.iter().cloned().map(leaf));
        let parameters = Vec::from_iter(leaves[fields.len()..].iter().cloned().map(DynTensor::from));
        let out = self.reduced(span, self.messages(&parameters, &batch)?)?;
        out.is_tracked().then(|| Ok((leaves, ops::backward(out, upstream)?))).transpose()
    }
}

impl Sliced {
    /// A row for each piece with the `reducers` side by side, or without any a row for each edge. Also none of the
    /// rows of the messages, for their shape and dtype.
    pub(super) fn recomputed(&self, scope: &Scope, reducers: Vec<Reduce>) -> Result<[DynTensor; 2]> {
        let constants = |target: Target| scope.frame(target).mapped(constant);
        let frames = [constants(Target::Src)?, constants(Target::Dst)?, constants(Target::Edge)?];
        let parameters = self.parameters.iter().cloned().map(constant).collect();
        let replay = Replay {
            function: Self { parameters, ..self.clone() },
            frames,
            slices: Slices::of(scope, !reducers.is_empty()),
            reducers,
        };
        if scope.topology.num_edges() == 0 {
            let none = replay.messages(&self.parameters, &scope.edge_batch())?;
            return Ok([replay.reduced(0..0, none.clone())?, none]);
        }

        let (mut parts, mut read, mut none) = (Vec::new(), BTreeSet::new(), None::<DynTensor>);
        for span in replay.slices.spans() {
            let (slice, parameters) = (replay.slices.slice(span.clone())?, &replay.function.parameters);
            let batch = slice.batch(&replay.frames);
            let messages = replay.messages(parameters, &batch)?;
            if messages.is_tracked() {
                let needed = "given such tensors in its module or in fields";
                return Err(Error::unsuited(WHAT, "using a captured tensor that wants a gradient", needed));
            }
            if span.start == 0 {
                let fewer = replay.slices.slice(0..span.end.div_ceil(2))?;
                check_repeatable(&messages, replay.messages(parameters, &fewer.batch(&replay.frames))?)?;
            }
            check_alike(
                "message",
                "two slices",
                none.get_or_insert_with(|| messages.clone().slice_rows(0..0)),
                &messages,
            )?;
            read.extend((0..3).flat_map(|at| batch.0[at].read().into_iter().map(move |name| (at, name))));
            parts.push(replay.reduced(span, messages)?);
        }
        let (lengths, none) = (Vec::from_iter(parts.iter().map(DynTensor::rows)), none.expect("there is an edge"));
        let out = DynTensor::cat(parts);

        let field =
            |(at, name): &(usize, String)| scope.frame(TARGETS[*at]).field(name).ok().filter(DynTensor::is_tracked);
        let (fields, mut inputs): (Vec<_>, Vec<_>) =
            read.into_iter().filter_map(|key| field(&key).map(|field| (key, field))).unzip();
        inputs.extend(self.parameters.iter().cloned());
        if inputs.is_empty() || !out.dtype().is_float() {
            return Ok([out, none]);
        }
        inputs.iter().try_for_each(|input| out.check_same_device(WHAT, input))?;
        let ((tape, _), (_, [out])) = (ListTape::open(inputs)?, Tape::open([out])?);
        Ok([tape.close(out, move |grad, _| replay.gradients(&fields, &lengths, grad))?, none])
    }
}
