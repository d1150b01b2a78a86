//! A program with its derived backward pass. Only its inputs are kept in between.

use std::sync::Arc;

use embergraph_error::Result;
use embergraph_tensor::{DynTensor, ListTape, Unchecked};

use crate::{
    Reduce, Topology,
    backend::launch_all,
    kernel::{Kernel, Output},
    program::{Op, Pass, Place, Program, Term},
};

fn walk(topology: &Topology, pass: Pass, inputs: &[DynTensor], outputs: &[Output]) -> Result<Vec<DynTensor>> {
    // No op loads from an empty input, so one must not stand for a result of zeros.
    let filled = |input: &DynTensor| if input.elements() == 0 { input.full_like(&[1], 0.0) } else { input.clone() };
    launch_all(Kernel::Walk(topology.clone(), Arc::new(pass)), inputs.iter().map(filled).collect(), outputs)
}

/// The value of `root` at `place`, which is not the sources. `tensors` are the program's inputs.
pub(crate) fn evaluate(
    topology: &Topology,
    (program, root): (&Program, Term),
    tensors: &[DynTensor],
    (place, output): (Place, Output),
) -> Result<DynTensor> {
    let mut used = Vec::new();
    let (program, roots) = program.extract(&[root], |input| {
        used.iter().position(|&known| known == input).unwrap_or_else(|| {
            used.push(input);
            used.len() - 1
        })
    });
    // Rows without elements leave a constant, which stays in the autodiff graph all the same.
    let inputs = if used.is_empty() { tensors.into() } else { used.iter().map(|&at| tensors[at].clone()).collect() };
    let ((tape, inputs), root, topology) = (ListTape::open(inputs)?, roots[0], topology.clone());

    let mut forward = program.clone();
    let store = forward.apply(Op::Store(place, 0), &[root], 0);
    let out = walk(&topology, Pass::of(forward, &[store]), &inputs, &[output])?.remove(0);
    tape.close(out, move |grad, wanted| {
        let mut backward = program.clone();
        let mut upstream = backward.apply(Op::Load(place, inputs.len()), &[], program[root].width);
        if place == Place::Edge && !program[root].per_edge {
            upstream = backward.reduce(Reduce::Sum, upstream);
        }
        let (stores, owners): (Vec<Term>, Vec<usize>) = backward.gradients(root, upstream, wanted).into_iter().unzip();
        let mut grads: Vec<Option<DynTensor>> = vec![None; inputs.len()];
        if !stores.is_empty() {
            let outputs = Vec::from_iter(owners.iter().map(|&input| Output::like(&inputs[input])));
            let found = walk(&topology, Pass::of(backward, &stores), &[&inputs[..], &[grad]].concat(), &outputs)?;
            for (input, share) in owners.into_iter().zip(found) {
                grads[input] = Some(match grads[input].take() {
                    Some(earlier) => earlier.map(|earlier| earlier + share.flat()),
                    None => share,
                });
            }
        }
        for ((grad, input), _) in grads.iter_mut().zip(&inputs).zip(wanted).filter(|(_, wanted)| **wanted) {
            grad.get_or_insert_with(|| input.full_like(&input.shape(), 0.0));
        }
        Ok(grads)
    })
}
