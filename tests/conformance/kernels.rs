use embergraph::prelude::*;

use crate::case::{Case, Outcome, Tensors, graph, out, reduction};

fn binary(name: &str) -> Binary {
    match name {
        "add" => Binary::Add,
        "sub" => Binary::Sub,
        "mul" => Binary::Mul,
        "div" => Binary::Div,
        "dot" => Binary::Dot,
        _ => panic!("unknown binary op {name}"),
    }
}

fn target(letter: &str) -> Target {
    [Target::Src, Target::Dst, Target::Edge]["uve".find(letter).unwrap()]
}

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    let (g, input) = (graph(&case.args["graph"])?, |name: &str| inputs[name].clone());
    out(match case.op.as_str() {
        "spmm" => match (case.text("binary"), reduction(case.text("reduce"))) {
            ("copy_lhs", reduce) => ops::aggregate(&g, reduce, input("lhs")),
            ("copy_rhs", reduce) => ops::aggregate_edges(&g, reduce, input("rhs")),
            (op, reduce) => ops::spmm(&g, binary(op), reduce, input("lhs"), input("rhs")),
        },
        "sddmm" => {
            let [lhs, rhs] = ["lhs", "rhs"].map(|side| (target(case.text(&format!("{side}_target"))), input(side)));
            ops::sddmm(&g, binary(case.text("binary")), lhs, rhs)
        }
        "edge_softmax" => {
            let by = if case.text("norm_by") == "src" { Endpoint::Src } else { Endpoint::Dst };
            ops::edge_softmax(&g, by, input("scores"))
        }
        op => panic!("unknown op {op}"),
    }?)
}
