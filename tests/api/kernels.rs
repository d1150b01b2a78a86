//! The fused kernels against plain Burn ops on the CPU, in values and gradients.

use embergraph::{
    DropoutMask,
    burn::tensor::{DType, activation},
    ops::AdditiveScores,
    prelude::*,
};

use crate::{plain, support::*};

/// Runs `fused` on every device and `oracle` on the CPU.
#[track_caller]
pub fn check<const D: usize, const O: usize, const N: usize>(
    context: impl std::fmt::Debug,
    inputs: [Tensor<D>; N],
    fused: impl Fn([Tensor<D>; N]) -> Tensor<O>,
    oracle: impl Fn([Tensor<D>; N]) -> Tensor<O>,
) {
    let run = |device: &Device, function: &dyn Fn([Tensor<D>; N]) -> Tensor<O>| {
        let leaves = inputs.each_ref().map(|input| leaf(input, device));
        with_gradients(function(leaves.clone()), &leaves)
    };
    let expected = run(&cpu(), &oracle);
    for device in devices() {
        assert_close(&run(&device, &fused), &expected, (&context, &device));
    }
}

fn flat(x: Tensor<3>) -> Tensor<2> {
    x.flatten(1, 2)
}

#[test]
fn spmm_matches_plain_ops() {
    let mut random = Random::new(1);
    for (width, weights) in [(1, [1, 1]), (7, [3, 1]), (20, [3, 20]), (72, [1, 1]), (150, [3, 1]), (16, [3, 1])] {
        let g = random.graph(12, 30, 140);
        for (op, how) in OPS.into_iter().flat_map(|op| REDUCERS.map(|how| (op, how))) {
            let inputs = [random.tensor([12, 3, width]), random.tensor([g.num_edges(), weights[0], weights[1]])];
            let oracle = |[x, w]: [_; 2]| plain::reduce(&g, how, plain::combine(op, plain::at(&g, Target::Src, x), w));
            check((op, how, width), inputs, |[x, w]| ops::spmm(&g, op, how, x, w).unwrap(), oracle);
        }
    }
}

#[test]
fn sddmm_matches_plain_ops() {
    let (mut random, targets) = (Random::new(2), [Target::Src, Target::Dst, Target::Edge]);
    let g = random.graph(9, 20, 70);
    for (left, right) in targets.into_iter().flat_map(|left| targets.map(|right| (left, right))) {
        for (op, width) in OPS.into_iter().flat_map(|op| [(op, 3), (op, 84)]) {
            let inputs =
                [left, right].map(|at| random.tensor([if at == Target::Edge { g.num_edges() } else { 9 }, 2, width]));
            let oracle = |[a, b]: [_; 2]| plain::combine(op, plain::at(&g, left, a), plain::at(&g, right, b));
            check(
                (left, op, right, width),
                inputs,
                |[a, b]| ops::sddmm(&g, op, (left, a), (right, b)).unwrap(),
                oracle,
            );
        }
    }
}

#[test]
fn dots_of_whole_registers_match_plain_ops() {
    let mut random = Random::new(13);
    let g = random.graph(9, 60, 70);
    for width in [4, 8, 16, 32, 64, 128] {
        let inputs = [random.tensor([9, width]), random.tensor([9, width])];
        let fused = |[a, b]: [_; 2]| ops::sddmm(&g, Binary::Dot, (Target::Src, a), (Target::Dst, b)).unwrap();
        check(width, inputs, fused, |[a, b]| {
            (plain::at(&g, Target::Src, a) * plain::at(&g, Target::Dst, b)).sum_dim(1)
        });
    }
}

#[test]
fn softmax_and_attention_match_plain_ops() {
    let mut random = Random::new(3);
    for (heads, width, dropout) in
        [(1, 1, 0.0), (4, 32, 0.0), (3, 7, 0.4), (19, 2, 0.6), (2, 140, 0.0), (9, 16, 0.3), (2, 128, 0.0)]
    {
        let (g, mask) = (random.graph(15, 40, 200), DropoutMask::new(dropout, 5).unwrap());
        let fused = |[scores]: [_; 1]| ops::edge_softmax(&g, Endpoint::Dst, scores).unwrap();
        check(heads, [random.tensor([g.num_edges(), heads]) * 4.0], fused, |[scores]| plain::softmax(&g, scores));

        let inputs = [random.tensor([15, heads, width]), random.tensor([15, heads, 1]), random.tensor([15, heads, 1])];
        let fused = |[x, src, dst]: [_; 3]| {
            let scores = AdditiveScores::new(flat(src), flat(dst)).with_negative_slope(0.1).with_dropout(mask);
            ops::attention(&g, scores, x).unwrap()
        };
        check((heads, width, dropout), inputs, fused, |[x, src, dst]| {
            let scores = activation::leaky_relu(plain::at(&g, Target::Src, src) + plain::at(&g, Target::Dst, dst), 0.1);
            let kept = ops::activate(scores.ones_like(), Activation::Identity, mask).unwrap();
            plain::reduce(&g, Reduce::Sum, plain::at(&g, Target::Src, x) * plain::softmax(&g, scores) * kept)
        });
    }
}

#[test]
fn a_hub_of_100_000_edges_matches_plain_ops() {
    let mut random = Random::new(4);
    let g = random.graph(6, 10, 100_000);
    for how in REDUCERS {
        let inputs = [random.tensor([6, 4]), random.tensor([g.num_edges(), 1])];
        let oracle = |[x, w]: [Tensor<2>; 2]| {
            let [x, w] = [x, w].map(|input| input.cast(DType::F64));
            let messages = (plain::at(&g, Target::Src, x.clone()).detach().cast(DType::F32)
                * w.clone().detach().cast(DType::F32))
            .cast(DType::F64);
            // The values are rounded as in f32, so that the same edges tie; the sums are in f64.
            let exact = plain::at(&g, Target::Src, x) * w;
            plain::reduce(&g, how, exact.clone() + (messages - exact.detach())).cast(DType::F32)
        };
        check(how, inputs, |[x, w]| ops::spmm(&g, Binary::Mul, how, x, w).unwrap(), oracle);
    }
    let inputs = [random.tensor([6, 2, 4]), random.tensor([6, 2, 1])];
    let fused = |[x, s]: [Tensor<3>; 2]| ops::attention(&g, AdditiveScores::new(flat(s.clone()), flat(s)), x).unwrap();
    check("attention", inputs, fused, |inputs| {
        let [x, s] = inputs.map(|input| input.cast(DType::F64));
        let scores = activation::leaky_relu(plain::at(&g, Target::Src, s.clone()) + plain::at(&g, Target::Dst, s), 0.2);
        plain::reduce(&g, Reduce::Sum, plain::at(&g, Target::Src, x) * plain::softmax(&g, scores)).cast(DType::F32)
    });
}

#[test]
fn a_launch_of_over_65_535_workgroups_reaches_every_element() {
    // An odd width gives each element its own thread, and a workgroup has 256.
    let (nodes, width) = (260_000, 65);
    let g = Graph::new(nodes, (0..nodes).map(|node| (node + 1) % nodes), 0..nodes).unwrap();
    let x = Random::new(5).tensor([nodes, width]);
    let mut expected = x.to_data().try_into_vec::<f32>().unwrap();
    expected.rotate_left(width);
    for device in devices() {
        let x = Tensor::<2>::from_data(x.to_data(), &device);
        for out in [ops::aggregate(&g, Reduce::Sum, x.clone()), ops::gather(&g, Endpoint::Src, x)] {
            assert!(out.unwrap().into_data().as_slice::<f32>().unwrap() == expected, "{device:?}");
        }
    }
}

#[test]
fn a_table_larger_than_the_cache_gives_the_sums_of_its_columns() {
    // Large and dense enough that the CPU and the GPUs both walk it in bands of columns.
    let (mut random, nodes) = (Random::new(12), 9000);
    let (g, x) = (random.graph(nodes, 50 * nodes, 0), random.tensor([nodes, 736]));
    let chosen = |x: Tensor<2>| x.clone().select(1, index([0, 63, 64, 400, 735], &x.device()));
    let expected = [values(ops::aggregate_normalized(&g, chosen(x.clone())).unwrap())];
    for device in devices() {
        let out = ops::aggregate_normalized(&g, Tensor::<2>::from_data(x.to_data(), &device)).unwrap();
        assert_close(&[values(chosen(out))], &expected, device);
    }
}

#[test]
fn rows_that_are_read_often_match_plain_ops() {
    let mut random = Random::new(14);
    let g = random.graph(20, 1200, 0);
    for (width, how) in [(3, Reduce::Sum), (41, Reduce::Mean), (100, Reduce::Sum)] {
        let oracle = |[x]: [_; 1]| plain::reduce(&g, how, plain::at(&g, Target::Src, x));
        check(width, [random.tensor([20, width])], |[x]| ops::aggregate(&g, how, x).unwrap(), oracle);
    }
}

#[test]
fn backward_starts_from_the_given_gradient() {
    for device in devices() {
        let x = column([1.0, 2.0, 3.0], &device).require_grad();
        let gradients = ops::backward(x.clone() * x.clone(), column([1.0, 10.0, 100.0], &device)).unwrap();
        assert_eq!(values(x.grad(&gradients).unwrap()), [2.0, 40.0, 600.0]);
        assert_refused(ops::backward(x.clone() * 2.0, column([1.0], &device)), &["upstream", "[3]", "[1]"]);
        assert_refused(ops::backward(column([1.0], &device), column([1.0], &device)), &["a constant"]);
    }
}

#[test]
fn dense_steps_match_plain_ops() {
    let mut random = Random::new(6);
    for [rows, inner, columns] in [[1, 1, 1], [5, 300, 7], [1100, 70, 130], [200, 129, 64]] {
        let inputs = [random.tensor([rows, inner]), random.tensor([inner, columns]), random.tensor([1, columns])];
        let fused = |[x, w, b]: [Tensor<2>; 3]| ops::add_bias(ops::matmul(x, w).unwrap(), b.flatten(0, 1)).unwrap();
        check([rows, inner, columns], inputs, fused, |[x, w, b]| x.matmul(w) + b);
    }
    let mask = DropoutMask::new(0.3, 1).unwrap();
    for function in [Activation::Identity, Activation::Relu, Activation::Elu] {
        check(
            function,
            [random.tensor([50, 6])],
            |[x]| ops::activate(x, function, mask).unwrap(),
            |[x]| {
                let kept = ops::activate(x.ones_like(), Activation::Identity, mask).unwrap();
                kept * match function {
                    Activation::Relu => activation::relu(x),
                    Activation::Elu => activation::elu(x, 1.0),
                    _ => x,
                }
            },
        );
    }
    let (rows, classes) = (Vec::from_iter((0..900).step_by(2)), random.ids(450, 7));
    let labels = Labels::new([900, 7], &rows, &classes).unwrap();
    check(
        "loss",
        [random.tensor([900, 7]) * 9.0],
        |[x]| ops::cross_entropy(x, &labels).unwrap() * 100.0,
        |[x]| {
            let chosen = activation::log_softmax(x, 1).select(0, index(rows.clone(), &cpu()));
            chosen.gather(1, index(classes.clone(), &cpu()).unsqueeze_dim(1)).mean() * -100.0
        },
    );
}

#[test]
fn dropout_keeps_the_expected_share_independently_for_each_seed() {
    let kept = |seed| {
        values(
            ops::activate(
                Tensor::<1>::ones([100_000], &cpu()),
                Activation::Identity,
                DropoutMask::new(0.75, seed).unwrap(),
            )
            .unwrap(),
        )
    };
    let (first, second) = (kept(0), kept(1));
    let mean = |values: &mut dyn Iterator<Item = f64>| values.sum::<f64>() / 1e5;
    assert!(first.iter().all(|&value| value == 0.0 || value == 4.0));
    assert!((mean(&mut first.iter().copied()) - 1.0).abs() < 0.02);
    for other in [&second[..], &first[1..], &first[64..]] {
        assert!((mean(&mut first.iter().zip(other).map(|(a, b)| a * b)) - 1.0).abs() < 0.05);
    }
}

#[test]
fn views_are_read_like_copies() {
    let mut random = Random::new(7);
    let g = random.graph(8, 20, 0);
    let views: [fn(Tensor<2>) -> Tensor<2>; 4] = [
        |x| x.transpose().narrow(0, 0, 8),
        |x| x.narrow(0, 3, 8),
        |x| x.narrow(1, 1, 4).narrow(0, 1, 8),
        |x| x.narrow(0, 1, 1).expand([8, 12]),
    ];
    for (number, view) in views.into_iter().enumerate() {
        let oracle = |[x]: [_; 1]| plain::reduce(&g, Reduce::Sum, plain::at(&g, Target::Src, view(x)));
        check(number, [random.tensor([11, 12])], |[x]| ops::aggregate(&g, Reduce::Sum, view(x)).unwrap(), oracle);
    }
}

#[test]
fn gradient_checkpointing_changes_nothing() {
    let mut random = Random::new(11);
    let (g, x) = (random.graph(8, 20, 0), random.tensor([8, 3]));
    let run = |device: Device| {
        let x = leaf(&x, &device);
        let h = ops::aggregate(&g, Reduce::Max, x.clone().tanh() * 2.0).unwrap();
        with_gradients(h.clone().tanh() * h, &[x])
    };
    assert_eq!(run(cpu().gradient_checkpointing()), run(cpu()));
}

#[test]
fn an_operation_in_place_leaves_shared_inputs_alone() {
    for device in devices() {
        let x = column([-1.0, 2.0], &device);
        assert_eq!(values(ops::activate(x.clone(), Activation::Relu, DropoutMask::KEEP_ALL).unwrap()), [0.0, 2.0]);
        assert_eq!(values(x), [-1.0, 2.0]);
    }
}

#[test]
fn the_lowest_edge_wins_a_tie() {
    let g = Graph::new(300, (0..300).rev(), [0; 300]).unwrap();
    for (device, how) in devices().flat_map(|device| [(device.clone(), Reduce::Max), (device, Reduce::Min)]) {
        let x = Tensor::<1>::ones([300], &device).require_grad();
        let gradient = values(x.grad(&ops::aggregate(&g, how, x.clone()).unwrap().sum().backward()).unwrap());
        assert_eq!((gradient[299], gradient.iter().sum()), (1.0, 1.0));
    }
}

#[test]
fn half_types_accumulate_in_f32() {
    let g = Graph::new(2, [0; 4096], [1; 4096]).unwrap();
    for (device, dtype) in devices().flat_map(|device| [(device.clone(), DType::F16), (device, DType::BF16)]) {
        if !device.supports_dtype(dtype) {
            continue;
        }
        let ones = || Tensor::<2>::ones([2, 1], (&device, dtype));
        // Partial sums of these are not exact in a half type, in whatever order they are taken.
        let uneven = Graph::new(3, [vec![0; 1000], vec![1; 1001], vec![2; 1000]].concat(), [0; 3001]).unwrap();
        let terms = Tensor::<2>::from_data([[255.0], [1.0], [-256.0]], (&device, dtype));
        assert_eq!(values(ops::aggregate(&uneven, Reduce::Sum, terms).unwrap()), [1.0, 0.0, 0.0]);
        assert_eq!(
            values(ops::attention(&g, AdditiveScores::new(ones(), ones()), ones().unsqueeze_dim(2)).unwrap()),
            [0.0, 1.0]
        );

        let mut random = Random::new(8);
        let (g, x) = (random.graph(9, 30, 0), random.tensor([9, 4]));
        let run = |x: Tensor<2>| {
            let scores = ops::matmul(x.clone(), x.clone().narrow(0, 0, 4).narrow(1, 0, 1)).unwrap();
            let h = ops::aggregate_normalized(&g, x.clone()).unwrap().unsqueeze_dim(1);
            let h = flat(ops::attention(&g, AdditiveScores::new(scores.clone(), scores), h).unwrap());
            let weights = ops::edge_softmax(&g, Endpoint::Src, ops::gather(&g, Endpoint::Dst, h).unwrap()).unwrap();
            with_gradients(ops::aggregate_edges(&g, Reduce::Mean, weights).unwrap(), &[x])
        };
        assert_within(5e-2, &run(leaf(&x.clone().cast(dtype), &device)), &run(leaf(&x, &cpu())), (dtype, &device));
    }
}

#[test]
fn graphs_without_edges_or_nodes_give_zeros() {
    for (device, nodes) in devices().flat_map(|device| [(device.clone(), 0), (device, 3)]) {
        let g = Graph::from_edges::<i32>(nodes, []).unwrap();
        let (x, scores) = (Tensor::<3>::ones([nodes, 2, 2], &device), Tensor::<2>::ones([nodes, 2], &device));
        let (w, zeros) = (Tensor::<1>::empty([0], &device), vec![0.0; 4 * nodes]);
        for how in REDUCERS {
            assert_eq!(values(ops::spmm(&g, Binary::Mul, how, x.clone(), w.clone()).unwrap()), zeros);
        }
        assert_eq!(values(ops::attention(&g, AdditiveScores::new(scores.clone(), scores), x.clone()).unwrap()), zeros);
        assert_eq!(ops::sddmm(&g, Binary::Dot, (Target::Src, x.clone()), (Target::Dst, x)).unwrap().dims(), [0, 2, 1]);
        assert_eq!(ops::edge_softmax(&g, Endpoint::Dst, w).unwrap().dims(), [0]);
    }
}

#[test]
fn results_have_the_same_bits_at_any_thread_count_and_on_every_run() {
    let run = |device: &Device| {
        let mut random = Random::new(9);
        let (g, x, w) = (random.graph(3000, 70_000, 3000), random.tensor([3000, 48]), random.tensor([48, 48]));
        let [x, w] = [x, w].map(|input| leaf(&input, device));
        let h = ops::aggregate(&g, Reduce::Max, ops::matmul(x.clone(), w.clone()).unwrap()).unwrap();
        let weights = ops::gather(&g, Endpoint::Dst, x.clone().narrow(1, 0, 1)).unwrap();
        let h = ops::spmm(&g, Binary::Mul, Reduce::Sum, h, weights).unwrap();
        let scores = AdditiveScores::new(x.clone().narrow(1, 0, 3), x.clone().narrow(1, 3, 3));
        with_gradients(ops::attention(&g, scores, h.reshape([3000, 3, 16])).unwrap(), &[x, w])
    };
    for device in devices() {
        let [one, two, five] = [1, 2, 5].map(|threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| run(&device))
        });
        assert!(one == two && one == five, "{device:?}");
    }
}
