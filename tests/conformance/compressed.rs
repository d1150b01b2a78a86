use embergraph::{burn::tensor::DType, prelude::*, sparse::Unary};
use serde::Deserialize;

use crate::case::{Case, Outcome, Tensors, count, out, reduction};

fn layout(case: &Case, name: &str, block_size: &str) -> Layout {
    let blocks = || Deserialize::deserialize(&case.args[block_size]).unwrap();
    match case.text(name) {
        "csr" => Layout::Csr,
        "csc" => Layout::Csc,
        "bsr" => Layout::Bsr(blocks()),
        "bsc" => Layout::Bsc(blocks()),
        other => panic!("unknown layout {other}"),
    }
}

fn unary(name: &str) -> Unary {
    use Unary::*;
    let all = [
        Abs, Asin, Asinh, Atan, Atanh, Ceil, Deg2Rad, Erf, ErfInv, Expm1, Floor, Frac, Log1p, Neg, Rad2Deg, Relu,
        Round, Sign, Sin, Sinh, Sqrt, Tan, Tanh, Trunc,
    ];
    all.into_iter().find(|function| format!("{function:?}").eq_ignore_ascii_case(name)).unwrap()
}

/// Whether the build has the feature that the case needs.
pub fn is_built(case: &Case) -> bool {
    cfg!(feature = "solvers") || !["solve", "triangular_solve"].contains(&case.op.as_str())
}

fn parts(tensor: CompressedTensor) -> Outcome {
    Ok([
        ("compressed".into(), tensor.compressed_indices(DType::I32)?),
        ("plain".into(), tensor.plain_indices(DType::I32)?),
        ("values".into(), tensor.values()?),
    ]
    .into())
}

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let (own, input) = (layout(case, "layout", "blocksize"), |name: &str| inputs[name].clone());
    if case.op == "to_dense" {
        let shape = Vec::<usize>::deserialize(&case.args["shape"]).unwrap();
        let a = CompressedTensor::from_parts(own, Some(&shape), input("compressed"), input("plain"), input("values"))?;
        return out(a.to_dense::<DynTensor>()?);
    }
    let sparse = |name: &str| CompressedTensor::from_dense(own, count(&case.args["dense_dims"]), input(name));
    let number = |name: &str| case.args[name].as_f64().unwrap();
    let a = sparse("a")?;
    let stays_sparse = match case.op.as_str() {
        "from_dense" => return parts(a),
        "convert" => return parts(a.to_layout(layout(case, "to_layout", "to_blocksize"))?),
        "select" => {
            return out(a.select(count(&case.args["dim"]), count(&case.args["index"]))?.to_dense::<DynTensor>()?);
        }
        "mm" => return out(a.matmul(input("x"))?),
        "dense_mm" => return out(a.left_matmul(input("x"))?),
        "addmm" => return out(a.addmm(input("x"), input("c"), number("alpha"), number("beta"))?),
        "mm_reduce" => return out(a.matmul_reduce(reduction(case.text("reduce").trim_start_matches('a')), input("x"))?),
        "sum" => return out(a.sum()?),
        "add_dense" => return out((a * number("alpha"))?.add_dense(input("x"))?),
        #[cfg(feature = "solvers")]
        "solve" => return out(a.solve(input("b"))?),
        #[cfg(feature = "solvers")]
        "triangular_solve" => {
            let flag = |name: &str| case.args[name] == true;
            let triangle = if flag("upper") { sparse::Triangle::UPPER } else { sparse::Triangle::LOWER };
            let triangle = triangle.with_unit_diagonal(flag("unit_diagonal")).with_transpose(flag("transpose"));
            return out(a.solve_triangular(input("b"), triangle)?);
        }
        "transpose" => Ok(a.transpose()),
        "add" => a + (sparse("b")? * number("alpha"))?,
        "mul" => a * sparse("b")?,
        "softmax" => a.softmax(),
        "sparse_mm" => a.sparse_matmul(&sparse("b")?),
        "unary" => a.apply(unary(case.text("function"))),
        "sampled_addmm" => a.sampled_addmm(input("x"), input("y"), number("alpha"), number("beta")),
        op => panic!("unknown op {op}"),
    };
    out(stays_sparse?.to_dense::<DynTensor>()?)
}
