//! Random trees, beside the same trees in plain Burn.

use burn::tensor::{DType, TensorData, activation};
use embergraph::{DropoutMask, prelude::*};

use super::ALL_REDUCERS;
use crate::{plain, support::*};

/// A tree on the device under test, and its `[edges, heads, width]` in f64 on the CPU.
#[derive(Clone)]
struct Both(Expr, Tensor<3>);

struct Drawing<'a> {
    graph: &'a Graph,
    device: &'a Device,
    dtype: DType,
    random: Random,
    heads: usize,
    /// Whether ops may flatten values, which would make maxima tie.
    has_kinks: bool,
    leaves: [Vec<Tensor<3>>; 2],
    drawn: Vec<Both>,
}

impl Drawing<'_> {
    fn below(&mut self, count: usize) -> usize {
        self.random.ids(1, count)[0]
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn tensor(&mut self, shape: [usize; 3], scale: f64) -> [Tensor<3>; 2] {
        let values = self.random.tensor(shape) * scale;
        let both = [leaf(&values.clone().cast(self.dtype), self.device), leaf(&values.cast(DType::F64), &cpu())];
        self.leaves.iter_mut().zip(&both).for_each(|(leaves, tensor)| leaves.push(tensor.clone()));
        both
    }

    fn leaf(&mut self, width: usize) -> Both {
        let (target, heads) = (self.one_of(&[Target::Src, Target::Src, Target::Dst, Target::Edge]), self.heads);
        let rows = if target == Target::Edge { self.graph.num_edges() } else { self.graph.num_nodes() };
        let [own, exact] = self.tensor([rows, heads, width], 1.0);
        Both([src, dst, edge][target as usize](own), plain::at(self.graph, target, exact))
    }

    fn tree(&mut self, depth: usize, width: usize) -> Both {
        let earlier = self.drawn.iter().rfind(|it| it.1.dims()[2] == width).cloned();
        if let Some(earlier) = earlier.filter(|_| self.below(6) == 0) {
            return earlier;
        }
        let made = if depth == 0 { self.leaf(width) } else { self.op(depth - 1, width) };
        self.drawn.push(made.clone());
        made
    }

    fn function(&mut self, Both(x, exact): Both) -> Both {
        let positive = || Both(x.square() + 0.5, exact.clone().square() + 0.5);
        match self.below(if self.has_kinks { 16 } else { 11 }) {
            0 => Both(-x, -exact),
            1 => Both(x.sin(), exact.sin()),
            2 => Both(x.cos(), exact.cos()),
            3 => Both((x * 0.3).tanh(), (exact * 0.3).tanh()),
            4 => Both(x.sigmoid(), ((-exact).exp() + 1.0).recip()),
            5 => Both(x.softplus(), exact.exp().log1p()),
            6 => Both(x.silu(), exact.clone() / ((-exact).exp() + 1.0)),
            7 => Both(positive().0.log(), positive().1.log()),
            8 => Both(positive().0.sqrt(), positive().1.sqrt()),
            9 => Both((1.0 / positive().0).exp(), positive().1.recip().exp()),
            10 => Both(x.leaky_relu(0.3), activation::leaky_relu(exact, 0.3)),
            11 => Both(x.relu(), activation::relu(exact)),
            12 => Both((x + 0.01).abs(), (exact + 0.01).abs()),
            13 => Both((x + 0.01).elu(), activation::elu(exact + 0.01, 1.0)),
            14 => Both(x.clamp(-0.7, 0.9), exact.clamp(-0.7, 0.9)),
            _ => {
                let mask = DropoutMask::new(0.4, self.below(100) as u64).unwrap();
                Both(x.dropout(mask), ops::activate(exact, Activation::Identity, mask).unwrap())
            }
        }
    }

    fn product(&mut self, depth: usize, width: usize) -> Both {
        let (inner, types) = (self.one_of(&[1, 3, 8, 16, 70, width]), self.one_of(&[1, 1, 1, 3]));
        let (Both(x, exact), [weights, exact_weights]) =
            (self.tree(depth, inner), self.tensor([types, inner, width], 1.0 / inner as f64));
        let target = self.one_of(&[Target::Src, Target::Dst, Target::Edge]);
        let ids = self
            .random
            .ids(if target == Target::Edge { self.graph.num_edges() } else { self.graph.num_nodes() }, types);
        let of_edges =
            self.graph.edges().unwrap().into_iter().enumerate().map(|(id, (u, v))| ids[[u, v, id][target as usize]]);
        let exact = exact.matmul(exact_weights.select(0, index(of_edges, &cpu())));
        match types {
            1 => Both(x.matmul(weights.reshape([inner, width])), exact),
            _ => Both(x.matmul_by_type(weights, [src, dst, edge][target as usize](index(ids, self.device))), exact),
        }
    }

    fn op(&mut self, depth: usize, width: usize) -> Both {
        let kind = self.below(15);
        if let 0 | 1 = kind {
            return self.product(depth, width);
        }
        if kind == 2 {
            let (before, after) = (self.one_of(&[0, 1, 16]), self.one_of(&[0, 3]));
            let Both(x, exact) = self.tree(depth, before + width + after);
            return Both(x.slice(before..before + width), exact.narrow(2, before, width));
        }
        if kind == 3 && width > 1 {
            let cut = 1 + self.below(width - 1);
            let (left, right) = (self.tree(depth, cut), self.tree(depth, width - cut));
            return Both(left.0.concat(right.0), Tensor::cat(vec![left.1, right.1], 2));
        }
        let first = self.tree(depth, width);
        let other_width = self.one_of(&[1, width, width]);
        let second = match kind {
            4..=6 => return self.function(first),
            7 => {
                let centred = first.1.clone() - first.1.clone().mean_dim(2);
                Both(first.0.layer_norm(0.1), centred.clone() / (centred.square().mean_dim(2) + 0.1).sqrt())
            }
            8 => {
                let Both(x, exact) = self.tree(depth, other_width);
                return Both(x.softmax() * first.0, softmax(self.graph, exact) * first.1);
            }
            9 => {
                let width = self.one_of(&[2, 5, 16, 32, 37, 64]);
                let (a, b) = (self.tree(depth, width), self.tree(depth, width));
                Both(a.0.dot(b.0) / width as f64, (a.1 * b.1).mean_dim(2))
            }
            10 => {
                let [own, exact] = self.tensor([1, 1, other_width], 1.0);
                Both(param(own.reshape([other_width])), exact)
            }
            11 => {
                let Both(x, exact) = self.tree(depth, other_width);
                Both(x.mean_heads(), exact.mean_dim(1))
            }
            12 => {
                let (Both(x, exact), how) =
                    (self.tree(depth, other_width), self.one_of(&[Reduce::Mean, Reduce::Variance]));
                Both(x.over_edges(how), plain::at(self.graph, Target::Dst, reduced(self.graph, how, exact)))
            }
            _ => self.tree(depth, other_width),
        };
        match self.below(4) {
            0 => Both(first.0 + second.0, first.1 + second.1),
            1 => Both(second.0 - first.0 * 0.7, second.1 - first.1 * 0.7),
            2 => Both(second.0 * first.0, second.1 * first.1),
            _ => Both(first.0 / (second.0.square() + 1.0), first.1 / (second.1.square() + 1.0)),
        }
    }
}

fn sums(g: &Graph, rows: Tensor<3>) -> Tensor<3> {
    let ([_, heads, width], destinations) = (rows.dims(), g.edges().unwrap().into_iter().map(|edge| edge.1));
    let zeros = Tensor::zeros([g.num_nodes(), heads, width], (&cpu(), DType::F64));
    zeros.select_assign(0, index(destinations, &cpu()), rows, burn::tensor::IndexingUpdateOp::Add)
}

fn softmax(g: &Graph, scores: Tensor<3>) -> Tensor<3> {
    scores.clone().exp() / plain::at(g, Target::Dst, sums(g, scores.exp()))
}

fn reduced(g: &Graph, how: Reduce, rows: Tensor<3>) -> Tensor<3> {
    match how {
        Reduce::Sum => sums(g, rows),
        Reduce::Mean => sums(g, rows.clone()) / sums(g, rows.ones_like()).clamp_min(1.0),
        Reduce::Variance => {
            let means = plain::at(g, Target::Dst, reduced(g, Reduce::Mean, rows.clone()));
            reduced(g, Reduce::Mean, (rows - means).square())
        }
        Reduce::Deviation => {
            let variance = reduced(g, Reduce::Variance, rows);
            let is_zero = variance.clone().equal_scalar(0.0);
            variance.mask_fill(is_zero.clone(), 1.0).sqrt().mask_fill(is_zero, 0.0)
        }
        _ => plain::reduce(g, how, rows),
    }
}

/// A tree with its reducers, and both results with all gradients.
fn outcomes(seed: usize, graph: &Graph, device: &Device, dtype: DType) -> (String, [Vec<Vec<f64>>; 2]) {
    let reducers = match seed % 9 {
        6 => &ALL_REDUCERS[..],
        7 => &[],
        8 => &ALL_REDUCERS[..1],
        single => &ALL_REDUCERS[single..=single],
    };
    let has_extremes = reducers.iter().any(|it| matches!(it, Reduce::Max | Reduce::Min | Reduce::Deviation));
    let (random, leaves, drawn) = (Random::new(seed as u64), Default::default(), Vec::new());
    let mut drawing =
        Drawing { graph, device, dtype, random, heads: 1 + seed / 9 % 2, has_kinks: !has_extremes, leaves, drawn };
    let width = drawing.one_of(&[1, 3, 8, 16, 17, 32, 48, 64, 67, 128]);
    let Both(mut tree, mut exact) = drawing.tree(1 + seed / 18 % 4, width);
    // Rounding must not choose the winner.
    if has_extremes {
        let order = TensorData::new(
            (0..graph.num_edges()).map(|id| (id * 7919 % 1009) as f64 / 64.0).collect(),
            [graph.num_edges(), 1, 1],
        );
        tree = tree + edge(Tensor::<3>::from_data(order.clone(), (device, dtype)));
        exact = exact + Tensor::from_data(order, (&cpu(), DType::F64));
    }
    let (found, expected): (Tensor<3>, _) = match reducers {
        [] => (tree.per_edge(graph).unwrap(), exact),
        _ => {
            let parts = reducers.iter().map(|&how| reduced(graph, how, exact.clone()));
            (tree.reduce_joined(graph, reducers).unwrap(), Tensor::cat(parts.collect(), 2))
        }
    };
    assert_eq!(found.dims(), expected.dims());
    let both = [with_gradients(found, &drawing.leaves[0]), with_gradients(expected, &drawing.leaves[1])];
    (format!("seed {seed}: {tree} by {reducers:?} on {device:?}"), both)
}

#[test]
fn random_trees_equal_plain_burn() {
    for device in devices() {
        // Each tree compiles its kernels on a GPU.
        for seed in (0..280).step_by(if is_gpu(&device) { 11 } else { 1 }) {
            let (nodes, edges, hub) =
                [(9, 30, 0), (40, 12, 0), (25, 300, 60), (6, 40, 1100)][if seed % 20 == 13 { 3 } else { seed % 7 % 3 }];
            let dtype = if is_gpu(&device) || seed % 5 > 0 { DType::F32 } else { DType::F64 };
            let (context, [found, expected]) =
                outcomes(seed, &Random::new(seed as u64).graph(nodes, edges, hub), &device, dtype);
            assert_within(if dtype == DType::F64 { 1e-9 } else { 1e-4 }, &found, &expected, context);
        }
    }
}

#[test]
fn random_trees_on_no_edges_give_zeros_and_zero_gradients() {
    let graph = Random::new(0).graph(5, 4, 0);
    for (device, seed) in devices().flat_map(|device| (0..24).map(move |seed| (device.clone(), seed))) {
        let (random, leaves, drawn) = (Random::new(seed), Default::default(), Vec::new());
        let mut drawing = Drawing {
            graph: &graph,
            device: &device,
            dtype: DType::F32,
            random,
            heads: 2,
            has_kinks: true,
            leaves,
            drawn,
        };
        let (tree, mut g) = (drawing.tree(3, 5).0, graph.clone());
        // No edge enters the last node.
        g.pull([4], message::of(tree.clone(), "m"), reduce::joined(&ALL_REDUCERS, "m", "y")).unwrap();
        let found = with_gradients(g.ndata().get::<3>("y").unwrap(), &drawing.leaves[0]);
        assert!(found[0].len() == 5 * 2 * 30 && found.concat().iter().all(|&value| value == 0.0), "{tree}");
    }
}

#[test]
fn the_bits_are_the_same_at_any_thread_count() {
    let graph = Random::new(1).graph(700, 9000, 4500);
    let run = |threads: usize| {
        let [a, b, e, w, bias] =
            super::leaves(2, [[700, 64], [700, 64], [graph.num_edges(), 5], [5, 64], [1, 64]], &cpu());
        let hidden = (src(&a) * dst(&b) + edge(&e).matmul(&w) + param(&bias).flatten()).tanh();
        let tree = hidden.softmax() * (src(&b) + hidden);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| with_gradients::<2, 2>(tree.reduce_joined(&graph, &ALL_REDUCERS).unwrap(), &[a, b, e, w, bias]))
    };
    let alone = run(1);
    assert!([2, 3, 7].into_iter().all(|threads| run(threads) == alone));
}
