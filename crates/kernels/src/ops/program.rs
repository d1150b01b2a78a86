use burn::tensor::DType;
use embergraph_error::{Error, Result};
use embergraph_tensor::DynTensor;

use super::check;
use crate::{
    Binary, Reduce, Target, Topology, diff,
    kernel::Output,
    program::{Function, Node, Op, Place, Program, Term},
};

const OP: &str = "an expression";

/// Runs a program in one walk over the edges, and gives the value of `root` in rows of the shape `row`. By `place`, that
/// is one for each edge, one for each destination, which is 0 where it has no edges, or one for the sum of those.
///
/// `tensors` are its inputs, on one device, with `dtype` or with its accumulator's.
pub fn evaluate(
    topology: &Topology,
    (program, root): (&Program, Term),
    tensors: &[DynTensor],
    place: Place,
    (row, dtype): (&[usize], DType),
) -> Result<DynTensor> {
    for term in program.reach(&[root]) {
        let Node { op, width, .. } = program[term];
        let Some(tensor) = op.input().map(|input| &tensors[input]) else { continue };
        let elements = match op {
            Op::Load(Place::Src, _) => topology.num_src() * width,
            Op::Load(Place::Dst, _) => topology.num_dst() * width,
            Op::Load(Place::Edge, _) => topology.num_edges() * width,
            Op::Matmul { product, .. } => product.types * product.inner * product.columns,
            _ => width,
        };
        check::float(OP, tensor.clone())?.check_same_device(OP, &tensors[0])?;
        if tensor.elements() != elements {
            return Err(Error::shape(OP, "an input", &[elements], &tensor.shape()));
        }
    }
    assert!(row.iter().product::<usize>() == program[root].width && (place == Place::Edge || !program[root].per_edge));
    let rows = match place {
        Place::Src => unreachable!("only a backward pass stores at the sources"),
        Place::Dst => topology.num_dst(),
        Place::Edge => topology.num_edges(),
        Place::Shared => 1,
    };
    diff::program::evaluate(topology, (program, root), tensors, (place, Output::new(&[&[rows], row].concat(), dtype)))
}

/// The function of single elements that `op` starts with.
pub fn function_of(op: Binary) -> Function {
    match op {
        Binary::Add => Function::Add,
        Binary::Sub => Function::Sub,
        Binary::Mul | Binary::Dot => Function::Mul,
        Binary::Div => Function::Div,
    }
}

/// A reduction that no SpMM has, of the rows at `target`, each combined with its edge's narrow weight if there is one.
pub(super) fn walked(
    topology: &Topology,
    reduce: Reduce,
    (target, values): (Target, DynTensor),
    weights: Option<(Binary, DynTensor)>,
) -> Result<DynTensor> {
    let (mut program, row, dtype) = (Program::default(), values.row_shape(), values.dtype());
    let mut message = program.apply(Op::Load(target.into(), 0), &[], values.width());
    if let Some((op, weights)) = &weights {
        let narrow = program.apply(Op::Load(Place::Edge, 1), &[], weights.width());
        let wide = program.repeat(narrow, values.width() / weights.width().max(1), 1);
        message = program.map(function_of(*op), &[message, wide]);
    }
    let root = program.reduce(reduce, message);
    let tensors = Vec::from_iter([values].into_iter().chain(weights.map(|(_, weights)| weights)));
    evaluate(topology, (&program, root), &tensors, Place::Dst, (&row, dtype))
}
