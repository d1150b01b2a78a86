//! How the processor goes over the edges: in pieces of hubs, in an order of its own, and through half types.

use burn::tensor::{DType, TensorData};
use embergraph::{ops::AdditiveScores, prelude::*};

use crate::{kernels::check, plain, support::*};

#[test]
fn the_order_that_is_found_after_many_calls_changes_no_bit() {
    // A node's community is its id modulo 170. The rows are past the cache, and so is the result.
    let (nodes, mut random) = (34_000, Random::new(0));
    let (dst, others) =
        ([random.ids(4 * nodes, nodes), vec![5; 2500]].concat(), random.ids(4 * nodes + 2500, nodes / 170));
    let g = Graph::new(nodes, dst.iter().zip(others).map(|(dst, other)| other * 170 + dst % 170), &dst).unwrap();
    let (x, scores, weights) =
        (random.tensor([nodes, 4, 64]), random.tensor([nodes, 4]), random.tensor([dst.len(), 4, 1]));
    let run = |kernel: usize, g: &Graph| {
        let (x, scores, weights) = (leaf(&x, &cpu()), leaf(&scores, &cpu()), leaf(&weights, &cpu()));
        let out = match kernel {
            0 => ops::aggregate_normalized(g, x.clone()),
            1 => ops::aggregate(g, Reduce::Max, x.clone()),
            2 => ops::spmm(g, Binary::Mul, Reduce::Mean, x.clone(), weights.clone()),
            _ => ops::attention(g, AdditiveScores::new(scores.clone(), scores.clone()), x.clone()),
        };
        let out = out.unwrap();
        let gradients = ops::backward(out.clone(), x.clone().without_autodiff()).unwrap();
        let of_leaves = [x.grad(&gradients).map(Tensor::into_data), weights.grad(&gradients).map(Tensor::into_data)];
        (out.into_data(), of_leaves, scores.grad(&gradients).map(Tensor::into_data))
    };
    (0..6).for_each(|_| drop(ops::aggregate(&g, Reduce::Sum, x.clone())));
    for kernel in 0..4 {
        let fresh = Graph::new(nodes, g.topology().unwrap().src(), &dst).unwrap();
        assert!(run(kernel, &g) == run(kernel, &fresh), "kernel {kernel}");
    }
}

#[test]
fn the_pieces_of_a_hub_keep_ties_nan_and_minus_infinity() {
    let (edges, g) = (3000, Graph::new(3000, 0..3000, [0; 3000]).unwrap());
    for device in devices() {
        let column = |value: &dyn Fn(usize) -> f32| {
            Tensor::<1>::from_data(TensorData::new(Vec::from_iter((0..edges).map(value)), [edges]), &device)
        };
        for (how, sign) in [(Reduce::Max, 1.0), (Reduce::Min, -1.0)] {
            let winner = |x: Tensor<1>| {
                let x = (x * sign).detach().require_grad();
                let gradient = x.grad(&ops::aggregate(&g, how, x.clone()).unwrap().sum().backward()).unwrap();
                values(gradient).iter().position(|&share| share == 1.0)
            };
            assert_eq!(winner(column(&|at| f32::from(at >= 1500))), Some(1500));
            assert_eq!(winner(column(&|at| if at % 1100 == 1099 { f32::NAN } else { at as f32 })), Some(1099));
        }
        // Only the last piece has scores, and they are far below 0.
        let scores = column(&|at| if at < 2500 { f32::NEG_INFINITY } else { -500.0 });
        let weights = values(ops::edge_softmax(&g, Endpoint::Dst, scores.clone()).unwrap());
        assert!(
            weights.iter().enumerate().all(|(at, weight)| (weight - if at < 2500 { 0.0 } else { 0.002 }).abs() < 1e-8)
        );
        let scores = AdditiveScores::new(scores.unsqueeze_dim(1), Tensor::zeros([edges, 1], &device));
        let mean = values(ops::attention(&g, scores, column(&|at| at as f32).reshape([edges, 1, 1])).unwrap())[0];
        assert!((mean - 2749.5).abs() < 0.1, "{mean} on {device:?}");
    }
}

#[test]
fn every_size_of_tile_matches_plain_ops() {
    let mut random = Random::new(1);
    let g = random.graph(7, 20, 0);
    for (heads, width) in
        [(1, 9), (1, 23), (1, 41), (1, 48), (1, 55), (1, 97), (9, 8), (5, 16), (3, 32), (3, 64), (2, 11)]
    {
        let inputs = [random.tensor([7, heads, width]), random.tensor([g.num_edges(), heads, 1])];
        let oracle = |[x, w]: [_; 2]| {
            let at_sources = plain::at(&g, Target::Src, x);
            plain::reduce(&g, Reduce::Sum, at_sources.clone() * w) + plain::reduce(&g, Reduce::Max, at_sources)
        };
        let fused = |[x, w]: [Tensor<3>; 2]| {
            ops::aggregate(&g, Reduce::Max, x.clone()).unwrap() + ops::spmm(&g, Binary::Mul, Reduce::Sum, x, w).unwrap()
        };
        check((heads, width), inputs, fused, oracle);
    }
}

#[test]
fn a_half_type_gives_the_rounded_result_of_f32() {
    let mut random = Random::new(2);
    let g = random.graph(20, 60, 1100);
    for (half, width) in [DType::F16, DType::BF16].into_iter().flat_map(|half| [3, 41, 80].map(|width| (half, width))) {
        let (x, y) = (random.tensor([20, width]).cast(half), random.tensor([g.num_edges(), width]).cast(half));
        let all = |x: Tensor<2>, y: Tensor<2>| {
            let first = x.clone().narrow(1, 0, 1);
            [
                ops::aggregate(&g, Reduce::Mean, x.clone()),
                ops::aggregate(&g, Reduce::Min, x.clone()),
                ops::spmm(&g, Binary::Mul, Reduce::Sum, x.clone(), y.clone()),
                ops::sddmm(&g, Binary::Dot, (Target::Src, x.clone()), (Target::Dst, x.clone())),
                ops::sddmm(&g, Binary::Sub, (Target::Src, x.clone()), (Target::Edge, y.clone())),
                ops::gather(&g, Endpoint::Src, x.clone()),
                ops::edge_softmax(&g, Endpoint::Dst, y),
                ops::activate(x.clone(), Activation::Elu, embergraph::DropoutMask::new(0.3, 0).unwrap()),
                ops::attention(&g, AdditiveScores::new(first.clone(), first), x.unsqueeze_dim(1))
                    .map(|out| out.flatten(1, 2)),
            ]
            .map(|out| values(out.unwrap().cast(half)))
        };
        for (kernel, (narrow, full)) in
            all(x.clone(), y.clone()).into_iter().zip(all(x.cast(DType::F32), y.cast(DType::F32))).enumerate()
        {
            assert!(narrow == full, "kernel {kernel} in {half:?} of width {width}");
        }
    }
}
