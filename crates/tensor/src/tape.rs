//! Records an operation in Burn's autodiff graph, with a closure as its backward pass.

use std::{fmt, sync::Arc};

use burn::backend::{
    Autodiff, Backend, BackendTensor, DispatchAutodiffContext, DispatchTensor, DispatchTensorKind,
    autodiff::{
        NodeId,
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
type Gradient = dyn Fn(DynTensor, &[bool]) -> Result<Vec<Option<DynTensor>>> + Send + Sync;

/// The place in the autodiff graph of any number of inputs.
#[allow(missing_debug_implementations, reason = "Burn's guards have none")]
pub struct ListTape {
    /// `None` for an input that wants no gradient.
    nodes: Vec<Option<NodeGuard>>,
    context: DispatchAutodiffContext,
}

/// A [`ListTape`] for an operation with `N` inputs.
#[allow(missing_debug_implementations, reason = "Burn's guards have none")]
pub struct Tape<const N: usize>(ListTape);

pub(crate) fn plain(kind: DispatchTensorKind) -> DynTensor {
    DynTensor(DispatchTensor { kind, autodiff: DispatchAutodiffContext::Disabled })
}

impl<const N: usize> Tape<N> {
    /// Takes float tensors of one device out of the autodiff graph.
    pub fn open(inputs: [DynTensor; N]) -> Result<(Self, [DynTensor; N])> {
        let (tape, values) = ListTape::open(inputs.into())?;
        Ok((Self(tape), values.try_into().expect("one value for each input")))
    }

    /// Whether the input at `index` wants a gradient.
    pub fn tracks(&self, index: usize) -> bool {
        self.0.tracks(index)
    }

    /// Puts `output` into the autodiff graph, if any input was in it.
    pub fn close(
        self,
        output: DynTensor,
        gradient: impl Fn(DynTensor, [bool; N]) -> Result<[Option<DynTensor>; N]> + Send + Sync + 'static,
    ) -> Result<DynTensor> {
        self.0.close(output, move |grad, wanted| Ok(gradient(grad, std::array::from_fn(|at| wanted[at]))?.into()))
    }
}

impl ListTape {
    /// Takes float tensors of one device out of the autodiff graph.
    pub fn open(inputs: Vec<DynTensor>) -> Result<(Self, Vec<DynTensor>)> {
        let mut tape = Self { nodes: Vec::new(), context: DispatchAutodiffContext::Disabled };
        let mut values = Vec::with_capacity(inputs.len());
        for input in inputs {
            let DispatchTensorKind::Autodiff(inner) = &input.0.kind else {
                tape.nodes.push(None);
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
                    tape.nodes.push(tensor.is_tracked().then(|| tensor.node()));
                    plain(Variant(BackendTensor::Float(tensor.primitive().clone())))
                },
                return Err(unsupported(&input.device()))
            ));
        }
        Ok((tape, values))
    }

    /// Whether the input at `index` wants a gradient.
    pub fn tracks(&self, index: usize) -> bool {
        self.nodes[index].is_some()
    }

    /// Puts `output` into the autodiff graph, if any input was in it.
    pub fn close(
        self,
        output: DynTensor,
        gradient: impl Fn(DynTensor, &[bool]) -> Result<Vec<Option<DynTensor>>> + Send + Sync + 'static,
    ) -> Result<DynTensor> {
        // Burn keeps each recorded step until a backward pass, which for a constant may never come.
        if self.nodes.iter().all(Option::is_none) {
            return self.record(output, None);
        }
        let held = Held::of(&output);
        let gradient = move |grad, wanted: &[bool]| {
            let _counted = &held;
            gradient(grad, wanted)
        };
        let output = self.record(output, Some(Arc::new(gradient)))?;
        sweep_if_due(|leaf| {
            let joined = Tape::open([output.clone(), leaf]);
            _ = joined.and_then(|(tape, [value, _])| tape.0.record(value, Some(Arc::new(|_, _| Ok(Vec::new())))));
        });
        Ok(output)
    }

    fn record(self, output: DynTensor, gradient: Option<Arc<Gradient>>) -> Result<DynTensor> {
        if self.context == DispatchAutodiffContext::Disabled {
            return Ok(output);
        }
        let inputs = Vec::from_iter(self.nodes.iter().map(|node| node.as_ref().map(NodeGuard::id)));
        let kind = on_backend!(
            &output.0.kind,
            |B, Variant| {
                let unwrap = |tensor: DynTensor| match tensor.0.kind {
                    Variant(BackendTensor::Float(primitive)) => primitive,
                    _ => unreachable!("results and gradients stay on the device of the operands"),
                };
                let wrap = |primitive| plain(Variant(BackendTensor::Float(primitive)));
                Variant(BackendTensor::Autodiff(match gradient {
                    Some(gradient) => Step::<B> { gradient, inputs, unwrap, wrap }.record(self.nodes, unwrap(output)),
                    None => FloatTensor::<Autodiff<B>>::new(unwrap(output)),
                }))
            },
            return Err(unsupported(&output.device()))
        );
        Ok(DynTensor(DispatchTensor { kind: DispatchTensorKind::Autodiff(Box::new(kind)), autodiff: self.context }))
    }
}

struct Step<B: Backend> {
    gradient: Arc<Gradient>,
    inputs: Vec<Option<NodeId>>,
    wrap: fn(FloatTensor<B>) -> DynTensor,
    unwrap: fn(DynTensor) -> FloatTensor<B>,
}

/// A step of Burn has a fixed number of parents. These pair up the others, which only puts the steps in order.
#[derive(Debug)]
struct Join;

fn attach<B: Backend>(
    step: impl Backward<B, 2, State = ()>,
    parents: [NodeGuard; 2],
    output: FloatTensor<B>,
) -> FloatTensor<Autodiff<B>> {
    // The checkpointing strategy plays no part in a compute-bound operation.
    match step.prepare::<NoCheckpointing>(parents).compute_bound().stateful() {
        OpsKind::Tracked(operation) => operation.finish((), output),
        OpsKind::UnTracked(_) => unreachable!("an input wants a gradient"),
    }
}

impl<B: Backend> Step<B> {
    fn record(self, nodes: Vec<Option<NodeGuard>>, output: FloatTensor<B>) -> FloatTensor<Autodiff<B>> {
        let mut nodes = nodes.into_iter().flatten();
        let first = nodes.next().expect("an input wants a gradient");
        let others = nodes.reduce(|earlier, next| attach::<B>(Join, [earlier, next], output.clone()).node());
        let others = others.unwrap_or_else(|| FloatTensor::<Autodiff<B>>::new(output.clone()).node());
        attach(self, [first, others], output)
    }
}

impl<B: Backend> Backward<B, 2> for Join {
    type State = ();

    fn backward(self, _: Ops<(), 2>, _: &mut Gradients, _: &mut Checkpointer) {}
}

impl<B: Backend> Backward<B, 2> for Step<B> {
    type State = ();

    fn backward(self, ops: Ops<(), 2>, grads: &mut Gradients, _: &mut Checkpointer) {
        let grad = (self.wrap)(grads.consume::<B>(&ops.node));
        let wanted = Vec::from_iter(self.inputs.iter().map(Option::is_some));
        let found = (self.gradient)(grad, &wanted).unwrap_or_else(|error| fail(error));
        for (input, grad) in self.inputs.into_iter().zip(found) {
            if let (Some(input), Some(grad)) = (input, grad) {
                grads.register::<B>(input, (self.unwrap)(grad));
            }
        }
    }
}

impl<B: Backend> fmt::Debug for Step<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FusedOp")
    }
}

/// Whether two float tensors are known to be clones of each other.
pub fn are_clones(first: &DynTensor, second: &DynTensor) -> bool {
    let Ok((tape, [first, second])) = Tape::open([first.clone(), second.clone()]) else { return false };
    match (&tape.0.nodes[..], &first.0.kind, &second.0.kind) {
        ([Some(first), Some(second)], ..) => first.id() == second.id(),
        (
            [None, None],
            DispatchTensorKind::Flex(BackendTensor::Float(first)),
            DispatchTensorKind::Flex(BackendTensor::Float(second)),
        ) => {
            Arc::ptr_eq(&first.data_arc(), &second.data_arc())
                && (first.layout(), first.dtype()) == (second.layout(), second.dtype())
        }
        _ => false,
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
