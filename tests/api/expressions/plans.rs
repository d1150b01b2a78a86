//! Each rewrite of the planner takes place, and keeps values and gradients.

use embergraph::{DropoutMask, prelude::*};

use super::leaves;
use crate::{plain, support::*};

type Fused = fn(&[Tensor<2>; 5]) -> Expr;
/// From the rows of the sources and of the destinations, and the leaves.
type Plain = fn(&Graph, [Tensor<2>; 2], [Tensor<2>; 5]) -> Tensor<2>;

fn mask() -> DropoutMask {
    DropoutMask::new(0.3, 1).unwrap()
}

/// The leaves are `x` of `[nodes, 8]`, `e` of `[edges, 1]`, and weights of `[8, 2]`, `[16, 8]` and `[8, 12]`.
const CASES: [(Fused, Plain, Reduce, &[&str]); 8] = [
    (
        |[x, ..]| (src(x) + dst(x)).sigmoid() * (src(x) + dst(x)).sigmoid().exp(),
        |_, [u, v], _| {
            burn::tensor::activation::sigmoid(u.clone() + v.clone()) * burn::tensor::activation::sigmoid(u + v).exp()
        },
        Reduce::Sum,
        &["1. fused walk", "for each edge: v1 = sigmoid(", "result = sum(v1 * exp(v1))"],
    ),
    (
        |[x, e, narrow, ..]| edge(e) * src(x).matmul(narrow).tanh(),
        |_, [u, _], [_, e, narrow, ..]| e * u.matmul(narrow).tanh(),
        Reduce::Mean,
        &["1. on 10 sources", "2. fused SpMM on 50 edges: mean(src(#1) * edge("],
    ),
    (
        |[x, _, _, tall, _]| dst(x).concat(src(x) - dst(x)).matmul(tall).tanh(),
        |_, [u, v], [_, _, _, tall, _]| Tensor::cat(vec![v.clone(), u - v], 1).matmul(tall).tanh(),
        Reduce::Min,
        &["0..8 - 8..16", "3. on 10 sources", "for each node: v1 = dst(f32 [10, 8]) @ #1", "min(tanh(src(#3) + v1))"],
    ),
    (
        |[x, e, .., wide]| src(x).matmul(wide) * edge(e),
        |_, [u, _], [_, e, .., wide]| u.matmul(wide) * e,
        Reduce::Mean,
        &["1. fused SpMM on 50 edges: mean(", "2. on 10 destinations", "result = #1 @ param("],
    ),
    (
        |[x, .., wide]| (src(x) * dst(x)).matmul(wide) + param(wide).sum_heads(),
        |_, [u, v], [.., wide]| (u * v).matmul(wide.clone()) + wide.sum_dim(0),
        Reduce::Sum,
        &["1. fused walk", "result = (sum(src(f32 [10, 8]) * dst(f32 [10, 8])) @ param(", "* degree"],
    ),
    (
        |[x, _, narrow, ..]| {
            let weights = (dst(x).matmul(narrow) + src(x).matmul(narrow)).leaky_relu(0.1).softmax().dropout(mask());
            (src(x).heads(2) * weights.heads(2)).flatten()
        },
        |g, [u, v], [_, _, narrow, ..]| {
            let weights = plain::softmax(g, burn::tensor::activation::leaky_relu((u.clone() + v).matmul(narrow), 0.1));
            (u.reshape([50, 2, 4]) * ops::activate(weights, Activation::Identity, mask()).unwrap().reshape([50, 2, 1]))
                .flatten(1, 2)
        },
        Reduce::Sum,
        &["1. on 10 sources", "2. on 10 destinations", "3. fused attention on 50 edges: 2 heads"],
    ),
    (
        |[x, .., wide]| (src(x).matmul(wide).slice(0..8) * dst(x)).row_sum() * src(x).matmul(wide).slice(8..12),
        |_, [u, v], [.., wide]| {
            (u.clone().matmul(wide.clone()).narrow(1, 0, 8) * v).sum_dim(1) * u.matmul(wide).narrow(1, 8, 4)
        },
        Reduce::Sum,
        &["result = slice(src(#1), 0..8)", "result = slice(src(#1), 8..12)"],
    ),
    (|[x, ..]| src(x) + dst(x), |_, [u, v], _| u + v, Reduce::Sum, &["1. fused walk", "Materialises 0 bytes"]),
];

const SHAPES: [[usize; 2]; 5] = [[10, 8], [50, 1], [8, 2], [16, 8], [8, 12]];

#[test]
fn rewrites_show_in_the_plan_and_change_no_result() {
    let g = Random::new(0).graph(10, 50, 0);
    for (device, (fused, plain, how, words)) in devices().flat_map(|device| CASES.map(|case| (device.clone(), case))) {
        let (own, others) = (leaves(1, SHAPES, &device), leaves(1, SHAPES, &cpu()));
        let plan = g.explain(message::of(fused(&own), "m"), reduce::by(how, "m", "y")).unwrap().to_string();
        assert!(words.iter().all(|word| plan.contains(word)), "{plan}");
        let ends = [Target::Src, Target::Dst].map(|target| plain::at(&g, target, others[0].clone()));
        let expected = with_gradients(plain::reduce(&g, how, plain(&g, ends, others.clone())), &others);
        assert_close(&with_gradients::<2, 2>(fused(&own).reduce(&g, how).unwrap(), &own), &expected, plan);
    }
}

#[test]
fn few_edges_and_narrow_differences_stay_on_the_edges() {
    let plan = |g: &Graph, tree: Expr| g.explain(message::of(tree, "m"), reduce::max("m", "y")).unwrap().to_string();
    let [x, p, w, tall] = leaves(1, [[10, 8], [10, 3], [8, 8], [3, 64]], &cpu());
    assert!(!plan(&Random::new(0).graph(10, 4, 0), src(&x).matmul(&w)).contains("sources"));
    assert!(!plan(&Random::new(0).graph(10, 50, 0), (src(&p) - dst(&p)).matmul(&tall)).contains("sources"));
}
