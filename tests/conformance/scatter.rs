use embergraph::{burn::tensor::Int, prelude::*};

use crate::case::{Case, Outcome, Tensors, by_rank, count, float, out, reduction_of_groups};

fn with_arg<const D: usize>(
    index: &ScatterIndex,
    how: Reduction,
    src: Tensor<D>,
    onto: Option<Tensor<D>>,
) -> embergraph::Result<(Tensor<D>, Tensor<D, Int>)> {
    if how == Reduction::Min { index.min_with_arg(src, onto) } else { index.max_with_arg(src, onto) }
}

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let (src, onto) = (inputs["src"].clone(), inputs.get("out"));
    let ids = inputs.get("index").or(inputs.get("indptr")).unwrap().clone();
    let dim = case.args["dim"].as_u64().unwrap_or(0) as usize;
    let size = onto.map(|onto| onto.shape()[dim]).or(case.args["dim_size"].as_u64().map(|size| size as usize));
    let index = match case.op.as_str() {
        "gather_coo" => return out(sparse::gather_coo(src, ids)?),
        "gather_csr" => return out(sparse::gather_csr(src, ids)?),
        "scatter" => ScatterIndex::new(ids.clone(), count(&case.args["dim"]), size),
        "segment_coo" => ScatterIndex::from_sorted(ids.clone(), size),
        "segment_csr" => ScatterIndex::from_indptr(ids.clone(), Some(src.shape()[ids.shape().len() - 1])),
        op => panic!("unknown op {op}"),
    }?;
    let how = match case.text("reduce") {
        "softmax" => return out(index.softmax(src)?),
        "log_softmax" => return out(index.log_softmax(src)?),
        name => reduction_of_groups(name),
    };
    let mut outputs = out(match (onto, case.op.as_str()) {
        (Some(onto), _) => index.reduce_onto(how, src.clone(), onto.clone()),
        (_, "scatter") => sparse::scatter(src.clone(), ids, dim, size, how),
        (_, "segment_coo") => sparse::segment_coo(src.clone(), ids, size, how),
        _ => sparse::segment_csr(src.clone(), ids, how),
    }?)?;
    if matches!(how, Reduction::Min | Reduction::Max) {
        let arg = by_rank!(src, D => with_arg(&index, how, float::<D>(&src), onto.map(float))?.1.into());
        outputs.insert("arg".into(), arg);
    }
    Ok(outputs)
}
