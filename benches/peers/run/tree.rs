//! An edge expression from its JSON form, which `evaluate.py` defines.

use std::collections::BTreeMap;

use embergraph::{Result, message::Operand, prelude::*};
use serde_json::Value;

/// `fields` has the tensor of each name.
pub fn expression(tree: &Value, fields: &BTreeMap<String, DynTensor>) -> Expr {
    if let Some(number) = tree.as_f64() {
        return number.into();
    }
    let operand = |index: usize| expression(&tree[index], fields);
    let tensor = |leaf: &Value| {
        let name = leaf[1].as_str().unwrap_or_default();
        fields.get(name).map_or(Operand::from(name), Operand::from)
    };
    match tree[0].as_str().unwrap_or_default() {
        "src" => src(tensor(tree)),
        "dst" => dst(tensor(tree)),
        "edge" => edge(tensor(tree)),
        "param" => param(tensor(tree)),
        "neg" => -operand(1),
        "abs" => operand(1).abs(),
        "exp" => operand(1).exp(),
        "log" => operand(1).log(),
        "sqrt" => operand(1).sqrt(),
        "square" => operand(1).square(),
        "cos" => operand(1).cos(),
        "tanh" => operand(1).tanh(),
        "sigmoid" => operand(1).sigmoid(),
        "relu" => operand(1).relu(),
        "leaky_relu" => operand(1).leaky_relu(0.2),
        "silu" => operand(1).silu(),
        "softplus" => operand(1).softplus(),
        "row_sum" => operand(1).row_sum(),
        "softmax" => operand(1).softmax(),
        "add" => operand(1) + operand(2),
        "sub" => operand(1) - operand(2),
        "mul" => operand(1) * operand(2),
        "div" => operand(1) / operand(2),
        "concat" => operand(1).concat(operand(2)),
        "matmul" => operand(1).matmul(tensor(&tree[2])),
        op => embergraph::Error::user(format!("there is no op {op:?}")).into(),
    }
}

/// Without reducers, the rows stay on the edges.
pub fn evaluate(expression: &Expr, reducers: &Value, graph: &impl Edges) -> Result<DynTensor> {
    let reducer = |name: &Value| match name.as_str() {
        Some("sum") => Ok(Reduce::Sum),
        Some("mean") => Ok(Reduce::Mean),
        Some("max") => Ok(Reduce::Max),
        Some("min") => Ok(Reduce::Min),
        Some("var") => Ok(Reduce::Variance),
        _ => Err(embergraph::Error::user(format!("there is no reducer {name}"))),
    };
    match &reducers.as_array().into_iter().flatten().map(reducer).collect::<Result<Vec<_>>>()?[..] {
        [] => expression.per_edge(graph),
        reducers => expression.reduce_joined(graph, reducers),
    }
}
