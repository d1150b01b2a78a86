//! Records an operation in Burn's autodiff graph, with a closure as its backward pass.

use std::{fmt, sync::Arc};

use burn::backend::{
    Autodiff, Backend, BackendTensor, DispatchAutodiffContext, DispatchTensor, DispatchTensorKind,
    autodiff::{
        checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
        grads::Gradients,
        ops::{Backward, NodeGuard, Ops, OpsKind},
    },
    tensor::FloatTensor,
};
use embergraph_error::Result;

use crate::{
    DynTensor,
    backward::fail,
    dispatch::unsupported,
    on_backend,
    sweep::{Held, sweep_if_due},
};

/// From the output's gradient and which inputs want one, the gradient of each that does.
type Gradient<const N: usize> = dyn Fn(DynTensor, [bool; N]) -> Result<[Option<DynTensor>; N]> + Send + Sync;

/// The place in the autodiff graph of an operation's `N` inputs.
#[allow(missing_debug_implementations, reason = "Burn's guards have none")]
pub struct Tape<const N: usize> {
    nodes: [Option<NodeGuard>; N],
    tracked: [bool; N],
    context: DispatchAutodiffContext,
}

pub(crate) fn plain(kind: DispatchTensorKind) -> DynTensor {
    DynTensor(DispatchTensor { kind, autodiff: DispatchAutodiffContext::Disabled })
}

impl<const N: usize> Tape<N> {
    /// Takes float tensors of one device out of the autodiff graph.
    pub fn open(inputs: [DynTensor; N]) -> Result<(Self, [DynTensor; N])> {
        let mut tape =
            Self { nodes: [const { None }; N], tracked: [false; N], context: DispatchAutodiffContext::Disabled };
        let mut values = Vec::with_capacity(N);
        for (index, input) in inputs.into_iter().enumerate() {
            let DispatchTensorKind::Autodiff(inner) = &input.0.kind else {
                values.push(input);
                continue;
            };
            tape.context = input.0.autodiff;
            values.push(on_backend!(
                &**inner,
                |_B, Variant| {
                    let Variant(BackendTensor::Autodiff(tensor)) = &**inner else {
                        unreachable!("an autodiff tensor holds an autodiff primitive")
                    };
                    tape.tracked[index] = tensor.is_tracked();
                    tape.nodes[index] = Some(tensor.node());
                    plain(Variant(BackendTensor::Float(tensor.primitive().clone())))
                },
                return Err(unsupported(&input.device()))
            ));
        }
        Ok((tape, values.try_into().expect("one value for each input")))
    }

    /// Whether the input at `index` wants a gradient.
    pub fn tracks(&self, index: usize) -> bool {
        self.tracked[index]
    }

    /// Puts `output` into the autodiff graph, if any input was in it.
    pub fn close(
        self,
        output: DynTensor,
        gradient: impl Fn(DynTensor, [bool; N]) -> Result<[Option<DynTensor>; N]> + Send + Sync + 'static,
    ) -> Result<DynTensor> {
        // Burn keeps each recorded step until a backward pass, which for a constant may never come.
        if !self.tracked.contains(&true) {
            return self.record(output, None);
        }
        let held = Held::of(&output);
        let gradient = move |grad, wanted| {
            let _counted = &held;
            gradient(grad, wanted)
        };
        let output = self.record(output, Some(Arc::new(gradient)))?;
        sweep_if_due(|leaf| {
            let joined = Tape::open([output.clone(), leaf]);
            _ = joined.and_then(|(tape, [value, _])| tape.record(value, Some(Arc::new(|_, _| Ok([None, None])))));
        });
        Ok(output)
    }

    fn record(self, output: DynTensor, gradient: Option<Arc<Gradient<N>>>) -> Result<DynTensor> {
        if self.context == DispatchAutodiffContext::Disabled {
            return Ok(output);
        }
        let kind = on_backend!(
            &output.0.kind,
            |B, Variant| {
                let unwrap = |tensor: DynTensor| match tensor.0.kind {
                    Variant(BackendTensor::Float(primitive)) => primitive,
                    _ => unreachable!("results and gradients stay on the device of the operands"),
                };
                let wrap = |primitive| plain(Variant(BackendTensor::Float(primitive)));
                Variant(BackendTensor::Autodiff(match gradient {
                    Some(gradient) => Step::<B, N> { gradient, unwrap, wrap }.record(self.nodes, unwrap(output)),
                    None => FloatTensor::<Autodiff<B>>::new(unwrap(output)),
                }))
            },
            return Err(unsupported(&output.device()))
        );
        Ok(DynTensor(DispatchTensor { kind: DispatchTensorKind::Autodiff(Box::new(kind)), autodiff: self.context }))
    }
}

struct Step<B: Backend, const N: usize> {
    gradient: Arc<Gradient<N>>,
    wrap: fn(FloatTensor<B>) -> DynTensor,
    unwrap: fn(DynTensor) -> FloatTensor<B>,
}

impl<B: Backend, const N: usize> Step<B, N> {
    fn record(self, nodes: [Option<NodeGuard>; N], output: FloatTensor<B>) -> FloatTensor<Autodiff<B>> {
        // An input from outside the graph is represented by a fresh constant.
        let nodes = nodes.map(|node| node.unwrap_or_else(|| FloatTensor::<Autodiff<B>>::new(output.clone()).node()));
        // The checkpointing strategy plays no part in a compute-bound operation.
        match self.prepare::<NoCheckpointing>(nodes).compute_bound().stateful() {
            OpsKind::Tracked(operation) => operation.finish((), output),
            OpsKind::UnTracked(_) => unreachable!("an input wants a gradient"),
        }
    }
}

impl<B: Backend, const N: usize> Backward<B, N> for Step<B, N> {
    type State = ();

    fn backward(self, ops: Ops<(), N>, grads: &mut Gradients, _: &mut Checkpointer) {
        let grad = (self.wrap)(grads.consume::<B>(&ops.node));
        let wanted = ops.parents.each_ref().map(Option::is_some);
        let found = (self.gradient)(grad, wanted).unwrap_or_else(|error| fail(error));
        for (parent, grad) in ops.parents.into_iter().zip(found) {
            if let (Some(parent), Some(grad)) = (parent, grad) {
                grads.register::<B>(parent.id, (self.unwrap)(grad));
            }
        }
    }
}

impl<B: Backend, const N: usize> fmt::Debug for Step<B, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FusedOp")
    }
}

/// One of Burn's operations on `inputs`. Where none wants a gradient, it leaves no step in the autodiff graph.
pub(crate) fn unrecorded(inputs: Vec<DynTensor>, operation: impl FnOnce(Vec<DynTensor>) -> DynTensor) -> DynTensor {
    let Some(first) = inputs.iter().position(|input| matches!(input.0.kind, DispatchTensorKind::Autodiff(_))) else {
        return operation(inputs);
    };
    let opened = inputs.iter().map(|input| Tape::open([input.clone()]).ok().filter(|(tape, _)| !tape.tracks(0)));
    let Some((mut tapes, values)): Option<(Vec<_>, Vec<_>)> = opened.collect() else { return operation(inputs) };
    drop(inputs);
    let output = operation(values.into_iter().flatten().collect());
    tapes.swap_remove(first).close(output, |_, _| Ok([None])).expect("the tape was opened on this backend")
}

/// [`unrecorded`] on one tensor.
pub(crate) fn unrecorded_on(input: DynTensor, operation: impl FnOnce(DynTensor) -> DynTensor) -> DynTensor {
    match input.0.kind {
        DispatchTensorKind::Autodiff(_) => unrecorded(vec![input], |mut inputs| operation(inputs.remove(0))),
        _ => operation(input),
    }
}

impl DynTensor {
    /// Whether it is a float tensor that wants a gradient.
    pub fn is_tracked(&self) -> bool {
        Tape::open([self.clone()]).is_ok_and(|(tape, _)| tape.tracks(0))
    }
}

/// Computes a gradient only if it is wanted.
pub fn when(wanted: bool, compute: impl FnOnce() -> Result<DynTensor>) -> Result<Option<DynTensor>> {
    wanted.then(compute).transpose()
}

/// A tensor that the forward pass kept because this gradient needs it.
pub fn saved(tensor: &Option<DynTensor>) -> DynTensor {
    tensor.clone().expect("the forward pass saves what the wanted gradients need")
}
