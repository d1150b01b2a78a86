use embergraph::{prelude::*, sparse::SampleOptions};
use serde_json::Value;

use crate::case::{Case, Outcome, Tensors, by_rank, count, float, ids, listed, out, outputs, reduction_of_groups};

fn matrix<const D: usize>(pattern: &Value, values: &DynTensor) -> embergraph::Result<SparseMatrix<D>> {
    let shape = [0, 1].map(|axis| count(&pattern["shape"][axis]));
    SparseMatrix::from_coo(shape, ids(&pattern["row"]), ids(&pattern["col"]), float(values))
}

fn of_any_width<const D: usize>(case: &Case, inputs: &Tensors) -> Outcome {
    let a = matrix::<D>(&case.args["a"], &inputs["val"])?;
    let per = case.args["dim"].as_u64().map_or(Per::Matrix, |dim| [Per::Column, Per::Row][dim as usize]);
    match case.op.as_str() {
        "bsddmm" => out(a.bsddmm(float(&inputs["b"]), float(&inputs["c"]))?.values()),
        "softmax" => out(a.softmax(per)?.values()),
        "coalesce" => out(a.coalesce()?.values()),
        "reduce" => {
            let reduced = a.reduce(per, reduction_of_groups(case.text("reduce")))?;
            if per == Per::Matrix { out(reduced.flatten::<1>(0, D - 1)) } else { out(reduced) }
        }
        op => panic!("unknown op {op}"),
    }
}

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let (a, b) = (|| matrix::<1>(&case.args["a"], &inputs["val"]), || matrix::<1>(&case.args["b"], &inputs["b_val"]));
    let lines = || ([Per::Row, Per::Column][count(&case.args["dim"])], ids(&case.args["ids"]));
    let of_two = match case.op.as_str() {
        "spmm" => return out(a()?.spmm(inputs["x"].clone())?),
        "bspmm" => return out(matrix::<2>(&case.args["a"], &inputs["val"])?.bspmm(float(&inputs["x"]))?),
        "sddmm" => {
            let (lhs, rhs) = (&inputs["b"], &inputs["c"]);
            return out(by_rank!(lhs, D => a()?.sddmm(float::<D>(lhs), float::<D>(rhs))?).values());
        }
        "compact" => {
            let (kept, ids) = a()?.compact(lines().0, &lines().1)?;
            return outputs([("dense", kept.to_dense()?.into()), ("ids", listed(ids.iter().map(|&id| id as usize)))]);
        }
        "sample" => a()?.sample(lines().0, &lines().1, SampleOptions::new(99, 0)),
        "add" => a()? + b()?,
        "sub" => a()? - b()?,
        "mul" => a()? * b()?,
        "spspmm" => a()?.spspmm(&b()?),
        _ if inputs["val"].shape().len() == 1 => return of_any_width::<1>(case, inputs),
        _ => return of_any_width::<2>(case, inputs),
    };
    Ok([("dense".into(), of_two?.to_dense()?.into())].into())
}
