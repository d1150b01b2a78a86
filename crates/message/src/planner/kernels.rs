//! Hands a plain SpMM, SDDMM or attention to the kernel that is written for it.

use embergraph_kernels::{
    Binary, DropoutMask, Reduce, Target,
    program::{Function, Node, Op, Place, Program, Term},
};

use super::steps::{Step, Steps};

fn loaded(program: &Program, term: Term) -> Option<(Target, usize)> {
    match program[program.unspread(term)].op {
        Op::Load(Place::Src, input) => Some((Target::Src, input)),
        Op::Load(Place::Dst, input) => Some((Target::Dst, input)),
        Op::Load(Place::Edge, input) => Some((Target::Edge, input)),
        _ => None,
    }
}

fn loaded_at(program: &Program, target: Target, term: Term) -> Option<usize> {
    loaded(program, term).filter(|(at, _)| *at == target).map(|(_, input)| input)
}

/// The op, its operands, and how many elements of the first share one of the second.
fn binary(program: &Program, term: Term) -> Option<(Binary, [Term; 2], usize)> {
    let &[lhs, rhs] = &program[term].operands[..] else { return None };
    let op = match program[term].op {
        Op::Scale { count } => return Some((Binary::Mul, [lhs, rhs], count)),
        Op::Map(Function::Add) => Binary::Add,
        Op::Map(Function::Sub) => Binary::Sub,
        Op::Map(Function::Mul) => Binary::Mul,
        Op::Map(Function::Div) => Binary::Div,
        _ => return None,
    };
    let commutes = matches!(op, Binary::Add | Binary::Mul) && loaded_at(program, Target::Src, rhs).is_some();
    let [lhs, rhs] = if commutes { [rhs, lhs] } else { [lhs, rhs] };
    Some(match program[rhs].op {
        Op::Repeat { count, inner: 1 } => (op, [lhs, program[rhs].operands[0]], count),
        _ => (op, [lhs, rhs], 1),
    })
}

fn spmm(program: &Program, reduce: Reduce, message: Term) -> Option<Step> {
    if let Some(values @ (Target::Src | Target::Edge, _)) = loaded(program, message) {
        return Some(Step::Spmm { reduce, values, weights: None, run: 1 });
    }
    let (op, [values, weights], run) =
        binary(program, message).filter(|_| matches!(reduce, Reduce::Sum | Reduce::Mean))?;
    let (values, weights) = (loaded_at(program, Target::Src, values)?, loaded_at(program, Target::Edge, weights)?);
    Some(Step::Spmm { reduce, values: (Target::Src, values), weights: Some((op, weights)), run })
}

fn sddmm(program: &Program, message: Term) -> Option<Step> {
    let (op, [lhs, rhs], run) = match (program[message].op, &program[message].operands[..]) {
        (Op::Dot { count }, &[lhs, rhs]) => (Binary::Dot, [lhs, rhs], count),
        _ => binary(program, message)
            .filter(|(.., run)| *run == 1)
            .map(|(op, both, _)| (op, both, program[message].width))?,
    };
    let operands = [loaded(program, lhs)?, loaded(program, rhs)?];
    program[message].per_edge.then_some(Step::Sddmm { op, operands, run })
}

/// `softmax(leaky_relu(src + dst))`, perhaps after dropout, times the source's row. The destination's scores may be
/// computed, and then get a step.
fn attention(steps: &mut Steps, message: Term) -> Option<Step> {
    let program = &steps.program;
    let (Binary::Mul, [values, mut weights], _) = binary(program, message)? else { return None };
    let (values, heads, mut mask) =
        (loaded_at(program, Target::Src, values)?, program[weights].width, DropoutMask::KEEP_ALL);
    if let Node { op: op @ Op::Dropout { .. }, operands, .. } = &program[weights] {
        (mask, weights) = (op.mask(program.number(operands[1])?)?, operands[0]);
    }
    let (Op::Softmax, &[scores]) = (program[weights].op, &program[weights].operands[..]) else { return None };
    let (Op::Map(Function::Leaky), &[sum, _, slope]) = (program[scores].op, &program[scores].operands[..]) else {
        return None;
    };
    let (Binary::Add, [src, dst], 1) = binary(program, sum)? else { return None };
    let (src, dst, negative_slope) =
        (loaded_at(program, Target::Src, src)?, program.unspread(dst), program.number(slope)?);
    // The kernel is tuned for a few heads of wide rows.
    let is_computed_half = steps.dtype != steps.accumulator && loaded_at(program, Target::Dst, dst).is_none();
    if program[dst].per_edge || heads == program[message].width || is_computed_half {
        return None;
    }
    let dst =
        loaded_at(program, Target::Dst, dst).unwrap_or_else(|| steps.push(Step::Walk { root: dst, at: Target::Dst }));
    Some(Step::Attention { scores: [src, dst], values, heads, negative_slope, mask })
}

/// Several reductions stay together, since one walk serves them all.
pub(super) fn use_kernels(steps: &mut Steps, root: Term) -> Term {
    let order = steps.program.reach(&[root]);
    let folds = Vec::from_iter(order.into_iter().filter(|&term| steps.program[term].op.folds()));
    let whole = match folds[..] {
        [] if steps.per_edge => root,
        [fold] => fold,
        _ => return root,
    };
    // Steps hand on full precision, and a kernel takes one dtype.
    let is_half = steps.dtype != steps.accumulator;
    if steps.result.is_some()
        || is_half && (whole != root || steps.list.iter().any(|step| !matches!(step, Step::Given { .. })))
    {
        return root;
    }
    let Node { op, operands, width, .. } = steps.program[whole].clone();
    let (step, place) = match op {
        Op::Reduce(reduce) => {
            let attends = reduce == Reduce::Sum;
            let step = spmm(&steps.program, reduce, operands[0]);
            (step.or_else(|| attends.then(|| attention(steps, operands[0]))?), Place::Dst)
        }
        _ => (sddmm(&steps.program, whole), Place::Edge),
    };
    let Some(load) = step.map(|step| steps.load_of(step, place, width)) else { return root };
    steps.program.rewrite(root, |_, term, _| (term == whole).then_some(load))
}
