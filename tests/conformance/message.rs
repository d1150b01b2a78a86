use embergraph::{burn::tensor::TensorData, prelude::*};
use serde::Deserialize;

use crate::{
    case::{Case, Outcome, Tensors, count, graph, ids, out, reduction},
    tree,
};

fn sender(name: &str) -> Message<'static> {
    match name {
        "copy_u" => message::copy_u("x", "m").into(),
        "u_mul_e" => message::u_mul_e("x", "w", "m").into(),
        "u_sub_v" => message::u_sub_v("x", "x", "m").into(),
        "udf_mix" => message::custom(|e| Ok(Frame::of("m", (e.src::<2>("x")? * e.data("w")? + e.dst("x")?).tanh()))),
        _ => panic!("unknown message function {name}"),
    }
}

fn reducer(name: &str) -> Reducer<'static> {
    match name {
        "udf_sum_plus_own" => {
            reduce::custom(|n| Ok(Frame::of("y", n.mailbox::<3>("m")?.sum_dim(1).squeeze_dim::<2>(1) + n.data("x")?)))
        }
        "udf_by_position" => reduce::custom(|n| {
            let mailbox = n.mailbox::<3>("m")?;
            let positions = TensorData::new((1..=n.degree()).map(|k| k as f64).collect(), [1, n.degree(), 1]);
            let positions = Tensor::from_data(positions, (&mailbox.device(), mailbox.dtype()));
            Ok(Frame::of("y", (mailbox * positions).sum_dim(1).squeeze_dim::<2>(1)))
        }),
        builtin => reduce::by(reduction(builtin), "m", "y").into(),
    }
}

fn across_relations(case: &Case, inputs: &Tensors) -> Outcome {
    let sizes = case.args["nodes"].as_object().unwrap();
    let mut builder = sizes.iter().fold(Graph::builder(), |builder, (name, size)| builder.nodes(name, count(size)));
    let mut updates = Vec::new();
    for relation in case.args["relations"].as_array().unwrap() {
        let name = <(&str, &str, &str)>::deserialize(&relation["type"]).unwrap();
        builder = builder.edges(name, ids(&relation["src"]), ids(&relation["dst"]));
        updates.push((name, sender("copy_u"), reducer(case.text("reduce"))));
    }
    let mut g = builder.build()?;
    for (name, features) in inputs {
        g.ndata_of_mut(name)?.set("x", features.clone())?;
    }
    let cross = match case.text("cross") {
        "sum" => Cross::Sum,
        "mean" => Cross::Mean,
        "max" => Cross::Max,
        "min" => Cross::Min,
        "stack" => Cross::Stack,
        other => panic!("unknown cross-type reducer {other}"),
    };
    g.multi_update_all(updates, cross)?;
    Ok(g.node_types().filter_map(|name| Some((name.into(), g.ndata_of(name).unwrap().field("y").ok()?))).collect())
}

pub fn run(case: &Case, inputs: &Tensors) -> Outcome {
    if case.op == "multi_update_all" {
        return across_relations(case, inputs);
    }
    let mut g = graph(&case.args["graph"])?;
    for (name, field) in inputs {
        if name == "w" { g.edata_mut() } else { g.ndata_mut() }.set(name, field.clone())?;
    }
    let (send, reduce) = (sender(case.text("message")), reducer(case.text("reduce")));
    let reduce = match case.text("apply") {
        "none" => reduce,
        "udf_twice_plus_own" => reduce.then(|n| Ok(Frame::of("y", n.data::<2>("y")? * 2.0 + n.data("x")?))),
        other => panic!("unknown apply function {other}"),
    };
    match case.op.as_str() {
        "update_all" => g.update_all(send, reduce),
        "pull" => g.pull(ids(&case.args["ids"]), send, reduce),
        "push" => g.push(ids(&case.args["ids"]), send, reduce),
        "send_and_recv" => g.send_and_recv(ids(&case.args["ids"]), send, reduce),
        op => panic!("unknown op {op}"),
    }?;
    Ok([("y".into(), g.ndata().field("y")?)].into())
}

pub fn run_expression(case: &Case, inputs: &Tensors) -> Outcome {
    let expression = tree::expression(&case.args["tree"], inputs);
    out(tree::evaluate(&expression, &case.args["reduce"], &graph(&case.args["graph"])?)?)
}
