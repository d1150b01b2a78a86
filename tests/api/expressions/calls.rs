//! Expressions in every call, on every kind of edges, and through modules.

use burn::{nn::LinearConfig, tensor::DType};
use embergraph::{Result, nn::MlpConfig, prelude::*, sampling::NeighborSampler};

use super::{ALL_REDUCERS, leaves};
use crate::{plain, support::*};

fn closure(edges: &EdgeBatch) -> Result<Frame> {
    Ok(Frame::of("m", (edges.src::<2>("x")? + edges.dst("y")?).tanh() * edges.data("w")?))
}

#[test]
fn fields_and_tensors_equal_a_closure_in_every_call() {
    let mailbox =
        |nodes: &NodeBatch| Ok(Frame::of("out", nodes.mailbox::<3>("m")?.narrow(1, 0, 1).squeeze_dim::<2>(1)));
    let both = || reduce::joined(&[Reduce::Mean, Reduce::Max], "m", "out");
    type Call<'a> = &'a dyn Fn(&mut Graph, Message) -> Result<()>;
    let calls: [Call; 8] = [
        &|g, m| g.update_all(m, both()),
        &|g, m| g.pull([3, 0, 4], m, both()),
        &|g, m| g.push([6, 1], m, both()),
        &|g, m| g.send_and_recv([9, 2, 11, 5], m, both()),
        &|g, m| g.multi_update_all([((), m, both())], Cross::Sum),
        &|g, m| g.pull([3, 1, 2], m, mailbox),
        &|g, m| g.apply_edges(m),
        &|g, m| g.apply_edges_at([8, 1, 4], m),
    ];
    for (device, (number, call)) in
        devices().flat_map(|device| calls.into_iter().enumerate().map(move |call| (device.clone(), call)))
    {
        let run = |form: usize| {
            let mut random = Random::new(3);
            let mut g = Graph::bipartite(7, 5, random.ids(20, 7), random.ids(20, 4)).unwrap();
            let [x, y, w] = leaves(4, [[7, 3], [5, 3], [20, 1]], &device);
            let (from, _, to) =
                g.relation(()).map(|it| it.name()).map(|(a, b, c)| (a.to_owned(), b.to_owned(), c.to_owned())).unwrap();
            g.ndata_of_mut(&from).unwrap().set("x", x.clone()).unwrap();
            g.ndata_of_mut(&to).unwrap().set("y", y.clone()).unwrap();
            g.edata_mut().set("w", w.clone()).unwrap();
            let message = match form {
                0 => closure.into(),
                1 => message::of((src("x") + dst("y")).tanh() * edge("w"), "m"),
                2 => message::of((src(&x) + dst(&y)).tanh() * edge(&w), "m"),
                _ => message::sliced(&Vec::<burn::nn::Linear>::new(), |_, edges| closure(edges)?.field("m"), "m"),
            };
            call(&mut g, message).unwrap();
            with_gradients(g.edata().get::<2>("m").or_else(|_| g.ndata_of(&to)?.get("out")).unwrap(), &[x, y, w])
        };
        (1..4).for_each(|form| assert_close(&run(form), &run(0), (number, form, &device)));
    }
}

#[test]
fn a_block_takes_its_destinations_from_the_sources() {
    let g = Random::new(5).graph(30, 150, 0);
    let [x] = leaves(6, [[30, 4]], &cpu());
    let whole: Tensor<2> = (src(&x) * dst(&x)).reduce(&g, Reduce::Max).unwrap();
    let blocks = NeighborSampler::new(&g, [150]).unwrap().sample([7, 2, 11], 0).unwrap();
    let inputs = x.select(0, index(blocks[0].src_ids().unwrap().iter().map(|&id| id as usize), &cpu()));
    let sampled: Tensor<2> = (src(&inputs) * dst(&inputs)).reduce(&blocks[0], Reduce::Max).unwrap();
    assert_eq!(values(sampled), values(whole.select(0, index([7, 2, 11], &cpu()))));
}

#[test]
fn modules_on_rows_equal_their_forward_on_all_edges() {
    let g = Random::new(7).graph(12, 70, 0);
    for (device, how) in
        devices().flat_map(|device| [Reduce::Sum, Reduce::Mean, Reduce::Max].map(|how| (device.clone(), how)))
    {
        let run = |is_fused: bool| {
            let [x] = leaves(8, [[12, 6]], &device);
            let config = MlpConfig::new(vec![12, 9, 5]).with_dropout(0.3).with_activation(Activation::Elu);
            let (mlp, last) =
                (config.with_seed(Some(1)).init(&device), MlpConfig::new(vec![5, 7]).with_seed(Some(2)).init(&device));
            let [u, v] = [Target::Src, Target::Dst].map(|target| plain::at(&g, target, x.clone()));
            let out = match is_fused {
                true => dst(&x).concat(src(&x) - dst(&x)).through(&mlp).gelu().through(&last).reduce(&g, how).unwrap(),
                false => {
                    let hidden = mlp.forward(Tensor::cat(vec![v.clone(), u - v], 1)).unwrap();
                    let hidden = hidden.clone() * ((hidden * 0.5f64.sqrt()).erf() + 1.0) / 2.0;
                    plain::reduce(&g, how, last.forward(hidden).unwrap())
                }
            };
            let gradients = (out.clone().square().sum()).backward();
            [
                vec![values(out), values(x.grad(&gradients).unwrap())],
                super::sliced::gradients_of(&(mlp, last), &gradients),
            ]
            .concat()
        };
        assert_close(&run(true), &run(false), (how, &device));
    }
}

#[test]
fn a_batch_norm_is_applied_in_inference_and_refused_in_training() {
    let (g, [x]) = (Random::new(7).graph(12, 70, 0), leaves(8, [[12, 6]], &cpu()));
    let mlp = MlpConfig::new(vec![6, 9, 5]).with_batch_norm(true).init(&cpu());
    mlp.forward(x.clone() * 3.0 + 1.0).unwrap();
    assert_refused(src(&x).through(&mlp).per_edge::<DynTensor>(&g), &["batch norm", "training"]);
    let (mlp, x) = (mlp.valid(), x.without_autodiff());
    let expected = mlp.forward(plain::at(&g, Target::Src, x.clone()) - plain::at(&g, Target::Dst, x.clone())).unwrap();
    assert_close(
        &[values((src(&x) - dst(&x)).through(&mlp).per_edge::<DynTensor>(&g).unwrap())],
        &[values(expected)],
        (),
    );
}

#[test]
fn half_types_are_computed_in_f32_and_keep_their_dtype() {
    let g = Random::new(9).graph(6, 30, 3000);
    for (device, half) in devices().flat_map(|device| [DType::F16, DType::BF16].map(|half| (device.clone(), half))) {
        if !device.supports_dtype(half) {
            continue;
        }
        let run = |dtype: DType| {
            let mut random = Random::new(1);
            let [x, w] =
                [[6, 8], [16, 8]].map(|shape| leaf(&(random.tensor(shape) / 4.0).cast(half).cast(dtype), &device));
            let tree = dst(&x).concat(src(&x) - dst(&x)).matmul(&w).sigmoid() * src(&x).exp();
            let out: Tensor<2> = tree.reduce_joined(&g, &[Reduce::Sum, Reduce::Variance]).unwrap();
            assert_eq!(out.dtype(), dtype);
            with_gradients(out, &[x, w])
        };
        assert_within(2e-2, &run(half), &run(DType::F32), (half, &device));
    }
}

#[test]
fn the_operations_take_every_reducer() {
    let g = Random::new(2).graph(9, 40, 0);
    for (device, how) in devices().flat_map(|device| [4, 5].map(|at| (device.clone(), ALL_REDUCERS[at]))) {
        let [x, w] = leaves(1, [[9, 5], [40, 1]], &device);
        let messages = plain::at(&g, Target::Src, x.clone()) * w.clone();
        let means = plain::at(&g, Target::Dst, plain::reduce(&g, Reduce::Mean, messages.clone()));
        let variance = plain::reduce(&g, Reduce::Mean, (messages.clone() - means).square());
        let expected = values(if how == Reduce::Variance { variance } else { variance.sqrt() });
        let destinations = Vec::from_iter(g.edges().unwrap().into_iter().map(|edge| edge.1));
        let found = [
            ops::spmm(&g, Binary::Mul, how, x.clone(), w),
            ops::aggregate_edges(&g, how, messages.clone()),
            sparse::scatter(messages, &destinations, 0, Some(9), how),
        ];
        assert_close(&found.map(|out| values(out.unwrap())), &[expected.clone(), expected.clone(), expected], how);
        assert_eq!(
            values(ops::aggregate(&g, how, x.clone()).unwrap()),
            values(src(&x).reduce::<DynTensor>(&g, how).unwrap())
        );
    }
}

#[test]
fn any_number_of_tensors_and_any_width_run() {
    let g = Random::new(2).graph(5, 12, 0);
    for device in devices() {
        let run = |is_fused: bool| {
            let fields = leaves(1, [[12, 2]; 36], &device);
            let out = match is_fused {
                true => fields
                    .iter()
                    .fold(Expr::from(0.0), |sum, field| sum * 0.9 + edge(field))
                    .reduce(&g, Reduce::Max)
                    .unwrap(),
                false => plain::reduce(
                    &g,
                    Reduce::Max,
                    fields.iter().cloned().reduce(|sum, field| sum * 0.9 + field).unwrap(),
                ),
            };
            let [x, y] = leaves(2, [[5, 9001]; 2], &device);
            let wide = match is_fused {
                true => (src(&x) * dst(&y)).softmax().square().reduce(&g, Reduce::Sum).unwrap(),
                false => {
                    let scores = plain::at(&g, Target::Src, x.clone()) * plain::at(&g, Target::Dst, y.clone());
                    plain::reduce(&g, Reduce::Sum, plain::softmax(&g, scores).square())
                }
            };
            [with_gradients(out, &fields), with_gradients(wide, &[x, y])].concat()
        };
        assert_close(&run(true), &run(false), &device);
    }
    let linear = LinearConfig::new(3, 2).init(&cpu());
    let doubled =
        (0..60).fold(src(Tensor::<2>::ones([5, 3], &cpu())) - dst(Tensor::<2>::ones([5, 3], &cpu())), |x, _| &x + &x);
    let out: Tensor<2> = doubled.through(&linear).per_edge(&g).unwrap();
    assert_eq!(values(out)[..2], values(linear.bias.unwrap().val()));
}
