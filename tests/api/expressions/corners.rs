//! What expressions do at the edges of their domain, and with bad input.

use burn::tensor::DType;
use embergraph::{Error, prelude::*};

use super::{ALL_REDUCERS, leaves};
use crate::{plain, support::*};

#[test]
fn extremes_keep_nan_and_infinity_and_give_a_tie_to_the_lowest_edge() {
    let g = Graph::from_edges(4, [(0, 0), (0, 1), (0, 0), (0, 1), (0, 2), (0, 1)]).unwrap();
    for (device, (how, sign)) in
        devices().flat_map(|device| [(Reduce::Max, 1.0), (Reduce::Min, -1.0)].map(|it| (device.clone(), it)))
    {
        let e = (column([3.0, 1.0, 3.0, f32::NAN, f32::NEG_INFINITY, f32::NAN], &device) * sign).require_grad();
        let out: Tensor<1> = (edge(&e) * 2.0).reduce(&g, how).unwrap();
        assert_eq!(format!("{:?}", values(out.clone() * sign + 0.0)), "[6.0, NaN, -inf, 0.0]");
        let gradients = ops::backward(out.clone(), out.ones_like()).unwrap();
        assert_eq!(values(e.grad(&gradients).unwrap()), [2.0, 0.0, 0.0, 2.0, 2.0, 0.0]);
    }
}

#[test]
fn a_hub_in_pieces_keeps_ties_nan_and_its_softmax() {
    let edges = 5000;
    let g = Graph::new(2, vec![0; edges], vec![1; edges]).unwrap();
    for device in devices() {
        let mut rows = vec![[0.0, 1.0]; edges];
        (rows[2100][0], rows[4900][0], rows[3000][1], rows[4000][1]) = (5.0, 5.0, f32::NAN, f32::NAN);
        let e = Tensor::<1>::from_data(rows.as_flattened(), &device).reshape([edges, 2]).require_grad();
        let out: Tensor<2> = (edge(&e) * 2.0).reduce(&g, Reduce::Max).unwrap();
        assert_eq!(format!("{:?}", values(out.clone())), "[0.0, 0.0, 10.0, NaN]");
        let found = values(e.grad(&ops::backward(out.clone(), out.ones_like()).unwrap()).unwrap());
        assert_eq!(Vec::from_iter((0..2 * edges).filter(|&at| found[at] != 0.0)), [2 * 2100, 2 * 3000 + 1]);

        // A hub's own rows and parameters count once, however many pieces it has.
        let run = |device: &Device, is_fused: bool| {
            let [e, x, w] = leaves(0, [[edges, 2], [2, 2], [2, 2]], device);
            let out = match is_fused {
                true => ((edge(&e) * dst(&x).matmul(&w)).softmax() * edge(&e)).reduce(&g, Reduce::Sum).unwrap(),
                false => {
                    let scores = e.clone() * plain::at(&g, Target::Dst, x.clone().matmul(w.clone()));
                    plain::reduce(&g, Reduce::Sum, plain::softmax(&g, scores) * e.clone())
                }
            };
            with_gradients(out, &[e, x, w])
        };
        assert_close(&run(&device, true), &run(&cpu(), false), &device);
    }
}

#[test]
fn what_follows_a_square_product_does_not_overwrite_its_rows() {
    let g = Random::new(0).graph(9, 40, 0);
    let run = |is_fused: bool| {
        let [x, w] = leaves(0, [[9, 64], [64, 64]], &cpu());
        let [u, v] = [Target::Src, Target::Dst].map(|end| plain::at(&g, end, x.clone()));
        let out = match is_fused {
            true => ((src(&x) * dst(&x)).matmul(&w) * 0.1).tanh().per_edge(&g).unwrap(),
            false => ((u * v).matmul(w.clone()) * 0.1).tanh(),
        };
        let largest = match is_fused {
            true => ((src(&x) * dst(&x)).matmul(&w) * 0.1).tanh().reduce(&g, Reduce::Max).unwrap(),
            false => plain::reduce(&g, Reduce::Max, out.clone()),
        };
        with_gradients(Tensor::cat(vec![out, largest], 0), &[x, w])
    };
    assert_close(&run(true), &run(false), ());
}

#[test]
fn a_softmax_takes_huge_scores_and_minus_infinity() {
    let g = Graph::from_edges(3, [(0, 0), (0, 0), (0, 0), (0, 1), (0, 2), (0, 2)]).unwrap();
    for device in devices() {
        let scores = column([1e30, f32::NEG_INFINITY, 1e30, f32::NEG_INFINITY, -1e30, -1e30], &device);
        assert_eq!(values(edge(scores).softmax().per_edge::<DynTensor>(&g).unwrap()), [0.5, 0.0, 0.5, 0.0, 0.5, 0.5]);
    }
}

#[test]
fn nodes_without_edges_reach_no_gradient_whatever_their_rows() {
    let g = Graph::from_edges(3, [(0, 1), (0, 1), (0, 1), (1, 0)]).unwrap();
    for device in devices() {
        let x = Tensor::<2>::from_data([[1.0, 2.0], [4.0, 1.0], [0.0, f32::NAN]], &device).require_grad();
        let [w] = leaves(0, [[2, 2]], &device);
        let tree = src(&x).log().matmul(&w) * (param(&w).sum_heads() / dst(&x)).matmul(&w);
        let found = with_gradients::<2, 2>(tree.reduce_joined(&g, &ALL_REDUCERS).unwrap(), &[x, w]);
        assert!(found.concat().iter().all(|value| value.is_finite()), "{found:?}");
        assert_eq!((&found[0][24..], &found[1][4..]), (&[0.0; 12][..], &[0.0; 2][..]));
    }
}

#[test]
fn a_variance_far_from_zero_and_the_gradient_of_a_hub_stay_accurate() {
    let edges = 300_000;
    let g = Graph::new(2, vec![0; edges], vec![1; edges]).unwrap();
    let e = Tensor::<1>::from_data(&Vec::from_iter((0..edges).map(|id| 1000.0 + (id % 2) as f32))[..], &cpu());
    let (x, y) = (column([1.0, 1.0], &cpu()).require_grad(), column([0.1, 0.1], &cpu()));
    assert_close(&[values(edge(e).reduce::<DynTensor>(&g, Reduce::Variance).unwrap())], &[vec![0.0, 0.25]], ());
    let out: Tensor<1> = (src(&x) * dst(y)).reduce(&g, Reduce::Sum).unwrap();
    let expected = [vec![0.0, 30_000.0], vec![30_000.0, 0.0]];
    assert_close(&[values(out.clone()), values(x.grad(&out.sum().backward()).unwrap())], &expected, ());
}

#[test]
fn rows_without_elements_and_detached_parts_keep_their_place_in_the_graph() {
    let g = Graph::from_edges(3, [(0, 1), (2, 1)]).unwrap();
    for device in devices() {
        let [x, w] = leaves(0, [[3, 2], [2, 2]], &device);
        let nothing = src(&x).slice(1..1);
        assert_eq!(nothing.reduce::<DynTensor>(&g, Reduce::Max).unwrap().shape(), [3, 0]);
        let zeros: Tensor<2> = nothing.row_sum().reduce(&g, Reduce::Sum).unwrap();
        assert_eq!(with_gradients(zeros, std::slice::from_ref(&x)), [vec![0.0; 3], vec![0.0; 6]]);
        let out: Tensor<2> = (nothing.concat(src(x.clone() * 1.0).detach()) * edge(&w)).per_edge(&g).unwrap();
        let found = with_gradients(out, &[x, w]);
        assert!(found[1] == [0.0; 6] && !found[2].contains(&0.0));
    }
}

#[test]
fn an_error_shows_the_part_at_fault_and_changes_nothing() {
    let mut g = Graph::from_edges(3, [(0, 1), (2, 1)]).unwrap();
    let [x, y, w] = leaves(0, [[3, 4], [3, 6], [5, 2]], &cpu());
    g.ndata_mut().set("x", x.clone()).unwrap();
    g.ndata_mut().set("y", y).unwrap();
    g.edata_mut().set("kind", index([0, 2], &cpu())).unwrap();
    let stack = Tensor::<3>::ones([2, 4, 4], &cpu());
    let faults: [(Expr, &[&str]); 18] = [
        ((src("x").exp() + dst("y")).relu() * src("x"), &["src(\"x\").exp() + dst(\"y\"): add", "[4] and [6]"]),
        (src("x").matmul(&w), &["src(\"x\").matmul(param(f32 [5, 2]))", "[4, 2] is needed"]),
        (src("x").matmul(&stack), &["matmul", "rank 2"]),
        (src("x").heads(2).concat(dst("y").heads(3)), &["concat", "[2, 2] and [3, 2]"]),
        (src("x").heads(3), &["src(\"x\").heads()", "3 for a width of 4"]),
        (src("x").slice(2..5), &["slice", "2..5 of 4"]),
        (src("x").reshape(&[usize::MAX, 2]), &["reshape", "limit"]),
        (src("x").sum_heads(), &["sum_heads", "at least 2"]),
        (src("x") * edge(&x), &["edge(f32 [3, 4])", "2 edges"]),
        (src("x") * edge("kind"), &["src(\"x\") and edge(\"kind\")", "F32 and I32"]),
        (edge("kind").exp(), &["edge(\"kind\")", "float"]),
        (src("x") + dst(x.clone().cast(DType::F64)), &["src(\"x\") and dst(f64 [3, 4])", "dtypes"]),
        (src("x").matmul_by_type(&stack, edge("kind")), &["edge(\"kind\")", "type 2 at position 1", "there are 2"]),
        (src("x").matmul_by_type(&stack, src("x")), &["an int"]),
        (src("z") + 1.0, &["no field \"z\""]),
        (Expr::from(1.0).exp(), &["at least one field or tensor"]),
        (src("x").clamp(1.0, 0.0), &["1 to 0"]),
        ((0..2000).fold(src("x"), |x, _| x + 1.0), &["levels", "1000"]),
    ];
    for (tree, words) in faults {
        assert_refused(g.update_all(message::of(tree.clone(), "m"), reduce::sum("m", "x")), words);
        assert_refused(g.explain(message::of(tree, "m"), reduce::sum("m", "x")), words);
    }
    assert_refused(g.update_all(message::copy_u("x", "m"), reduce::joined(&[], "m", "x")), &["at least one reducer"]);
    assert_refused(src("x").per_edge::<DynTensor>(&g), &["src(\"x\")", "a tensor"]);
    let refused = g.apply_edges(message::u_add_v("x", "y", "m"));
    assert!(matches!(refused, Err(Error::InField { cause, .. }) if matches!(*cause, Error::Broadcast { .. })));
    assert_eq!(field(g.ndata(), "x"), values(x));
    let deep = (0..1000).fold(src("x"), |x, _| x + 1.0);
    assert_eq!(g.explain(message::of(deep, "m"), reduce::sum("m", "x")).unwrap().bytes_per_edge(), Some(0));
}

#[test]
fn totals_and_moments_are_those_of_the_stored_rows() {
    let g = Random::new(1).graph(20, 90, 1100);
    for (device, kind) in devices().flat_map(|device| [0, 1].map(|kind| (device.clone(), kind))) {
        let [fused, stored] = [true, false].map(|is_fused| {
            let tensors @ [x, w] = &leaves(3, [[20, 5], [5, 5]], &device);
            let row = if kind == 0 { src(x) } else { (src(x).matmul(w) * dst(x)).tanh() + 10.0 };
            let rows = || row.per_edge::<Tensor<2>>(&g).unwrap();
            let (total, [mean, variance]) = match is_fused {
                true => (row.total(&g).unwrap(), row.moments(&g).unwrap().map(Tensor::unsqueeze)),
                false => (rows().sum_dim(0), [rows().mean_dim(0), rows().var_bias(0)]),
            };
            with_gradients::<2, 2>(Tensor::cat(vec![total / 1000.0, mean, variance], 0), tensors)
        });
        assert_close(&fused, &stored, (kind, &device));
    }
    let (empty, x) = (Graph::from_edges::<u32>(2, []).unwrap(), Tensor::<2>::ones([2, 3], &cpu()));
    assert_eq!(src(&x).moments(&empty).unwrap().map(values), [[0.0; 3]; 2]);
}

#[test]
fn a_reduction_inside_an_expression_is_zero_without_edges_like_any_other() {
    let (g, x) = (Graph::from_edges(3, [(0, 2), (1, 2)]).unwrap(), column([-1.0, 4.0, 0.0], &cpu()));
    let range = src(&x).over_edges(Reduce::Max) - src(&x).over_edges(Reduce::Min)
        + src(&x).sign().over_edges(Reduce::Sum)
        + 1.0;
    for (how, expected) in [(Reduce::Mean, 6.0), (Reduce::Max, 6.0), (Reduce::Sum, 12.0), (Reduce::Variance, 0.0)] {
        assert_eq!(values(range.reduce::<Tensor<1>>(&g, how).unwrap()), [0.0, 0.0, expected]);
    }
}

/// It tells only where the kernels are not optimised, as in a user's debug build.
#[test]
fn a_walk_leaves_half_of_a_thread_s_stack() {
    let run = || {
        let (g, x) = (Graph::from_edges(2, [(0, 1)]).unwrap(), Tensor::<2>::zeros([2, 64], &Device::flex()));
        values((src(&x) + dst(&x)).exp().reduce::<Tensor<2>>(&g, Reduce::Sum).unwrap())[64]
    };
    assert_eq!(std::thread::Builder::new().stack_size(1 << 20).spawn(run).unwrap().join().unwrap(), 1.0);
}
