//! Finds the tensors of an expression's leaves, checks all shapes, and writes it as a program.

use std::collections::HashMap;

use burn::tensor::TensorData;
use embergraph_error::{Error, Result};
use embergraph_kernels::{
    Destinations, Edges, Target, Topology, ops,
    program::{Op, Place, Program},
};
use embergraph_tensor::{DynTensor, Unchecked, are_clones, check_storage};

use super::steps::{Step, Steps};
use crate::expression::{Builder, Expr, Kind, Leaf, Operand, Shaped};

const OP: &str = "message";

/// Gives an operand with the rows that the topology has at a target.
pub(crate) type Read<'a> = dyn Fn(Target, &Operand) -> Result<DynTensor> + 'a;

/// Checks the rows of a tensor. A block's destinations may be given as its sources, of which they are the first.
pub(crate) fn fitted(edges: &impl Edges, target: Target, tensor: &DynTensor) -> Result<DynTensor> {
    let topology = edges.topology()?;
    let counts = [
        (topology.num_src(), "source nodes"),
        (topology.num_dst(), "destination nodes"),
        (topology.num_edges(), "edges"),
    ];
    let ((expected, what), rows) = (counts[target as usize], tensor.rows());
    let is_prefix = target == Target::Dst && edges.origin().is_some_and(|it| it.destinations == Destinations::First);
    match rows == expected {
        true => Ok(tensor.clone()),
        _ if is_prefix && rows == topology.num_src() => {
            Ok(ops::rows::split(tensor.clone(), &[expected, rows - expected])?.swap_remove(0))
        }
        _ => Err(Error::Rows { op: OP, what, expected, shape: tensor.shape() }),
    }
}

fn in_part(part: &Expr) -> impl FnOnce(Error) -> Error {
    move |cause| match cause {
        Error::MissingField { .. } | Error::Ambiguous { .. } => cause,
        _ => Error::InField { fields: part.to_string(), cause: cause.into() },
    }
}

fn is_same(first: &Leaf, second: &Leaf) -> bool {
    (first.place, first.types) == (second.place, second.types)
        && match (&first.operand, &second.operand) {
            (Operand::Field(first), Operand::Field(second)) => first == second,
            (Operand::Tensor(first), Operand::Tensor(second)) => are_clones(first, second),
            _ => false,
        }
}

fn tensor_of(leaf: &Leaf, read: &Read) -> Result<DynTensor> {
    match (leaf.place, &leaf.operand) {
        (Place::Src, operand) => read(Target::Src, operand),
        (Place::Dst, operand) => read(Target::Dst, operand),
        (Place::Edge, operand) => read(Target::Edge, operand),
        (Place::Shared, Operand::Tensor(tensor)) => Ok(DynTensor::clone(tensor)),
        (Place::Shared, Operand::Field(_)) => Err(Error::unsuited("what all edges share", "a name", "a tensor")),
    }
}

/// Checked types, as floats for use with `like`.
fn as_floats(types: DynTensor, count: usize, place: Place, like: &DynTensor) -> Result<DynTensor> {
    like.check_same_device(OP, &types)?;
    if !(types.dtype().is_int() || types.dtype().is_uint()) {
        return Err(Error::kind("matmul_by_type", "an int", types.dtype()));
    }
    let rows = if place == Place::Shared { 1 } else { types.rows() };
    if types.elements() != rows {
        return Err(Error::shape("matmul_by_type", "the tensor of types", &[rows], &types.shape()));
    }
    let checked = |(position, id): (usize, i64)| match usize::try_from(id).is_ok_and(|id| id < count) {
        true => Ok(id as f32),
        false => Err(Error::IdOutOfRange { what: "type", id: id.into(), position, count }),
    };
    let floats: Vec<f32> = types.into_data().iter().enumerate().map(checked).collect::<Result<_>>()?;
    DynTensor::from_data(TensorData::new(floats, [rows]).convert_dtype(like.accumulator()), &like.device())
}

/// The given tensors as first steps, the program, and the message in it.
pub(super) fn bind(
    expression: &Expr,
    per_edge: bool,
    topology: &Topology,
    read: &Read,
) -> Result<(Steps, Builder, Shaped)> {
    let (parts, mut leaves) = (expression.parts(), Vec::<(&Leaf, &Expr, DynTensor)>::new());
    let mut inputs = HashMap::new();
    for &part in &parts {
        match part.kind() {
            Kind::Leaf(leaf) => {
                let known = leaves.iter().position(|(other, ..)| is_same(leaf, other));
                inputs.insert(part.id(), known.unwrap_or(leaves.len()));
                if known.is_none() {
                    leaves.push((leaf, part, tensor_of(leaf, read).map_err(in_part(part))?));
                }
            }
            Kind::Refused(error) => return Err(error.clone()),
            _ => {}
        }
    }
    // Rows decide the dtype, since the parameters for a half type may be f32.
    let floats = leaves.iter().filter(|(leaf, ..)| leaf.types.is_none());
    let Some((_, first, like)) = floats.min_by_key(|(leaf, ..)| leaf.place == Place::Shared).cloned() else {
        return Err(Error::Empty { op: "an expression", what: "field or tensor" });
    };
    // Rows that are only copied may be of any kind.
    let is_copy = per_edge && parts.len() == 1 && leaves[0].0.place != Place::Shared;
    let (mut steps, mut builder) =
        (Steps::new(topology, &like, per_edge), Builder { program: Program::default(), is_training: false });
    let mut loads = Vec::new();
    for (leaf, part, tensor) in leaves {
        if leaf.types.is_none() {
            let in_both = |cause: Error| Error::InField { fields: format!("{first} and {part}"), cause: cause.into() };
            if leaf.place == Place::Shared {
                like.check_weight(OP, &tensor)
            } else {
                like.check_compatible(OP, &tensor)
            }
            .map_err(in_both)?;
        }
        let tensor = match leaf.types {
            Some(count) => as_floats(tensor, count, leaf.place, &like),
            None if is_copy => Ok(tensor),
            None => ops::check_float(OP, tensor),
        };
        let tensor = tensor.map_err(in_part(part))?;
        builder.is_training |= tensor.device().is_autodiff();
        let shape = if leaf.place == Place::Shared { tensor.shape() } else { tensor.row_shape() };
        let load = Op::Load(
            leaf.place,
            steps.push(Step::Given { tensor: tensor.into(), name: leaf.to_string(), place: leaf.place }),
        );
        loads.push(Shaped { term: builder.apply(load, &[], shape.iter().product()), shape });
    }
    if is_copy {
        steps.copy();
    }

    let mut values = HashMap::<usize, Shaped>::new();
    for part in parts {
        let value = match part.kind() {
            Kind::Number(number) => Shaped { term: builder.constant(*number, 1), shape: Vec::new() },
            Kind::Op(_, lower) => {
                let operands = Vec::from_iter(part.operands().iter().map(|operand| values[&operand.id()].clone()));
                let value = lower(&mut builder, &operands).map_err(in_part(part))?;
                check_storage(&like.device(), like.accumulator(), builder[value.term].width).map_err(in_part(part))?;
                value
            }
            _ => loads[inputs[&part.id()]].clone(),
        };
        values.insert(part.id(), value);
    }
    Ok((steps, builder, values[&expression.id()].clone()))
}
