//! The work that layers spare, against the same layers doing all of it.

use std::collections::BTreeMap;

use burn::{
    optim::{AdamConfig, GradientsParams, decay::WeightDecayConfig},
    tensor::DType,
};
use embergraph::{nn::*, prelude::*, train::FusedAdam};

use crate::support::*;

/// A layer, with a function that gives its parameters' gradients.
type Gradients = Box<dyn Fn(&burn::tensor::Gradients) -> Vec<Vec<f64>>>;

fn with_parameters<L: Module + Layer + 'static>(layer: L) -> (Box<dyn Layer>, Gradients) {
    struct Found<'a>(&'a burn::tensor::Gradients, Vec<Vec<f64>>);

    impl burn::module::ModuleVisitor for Found<'_> {
        fn visit_float<const D: usize>(&mut self, param: &burn::module::Param<Tensor<D>>) {
            self.1.extend(param.grad(self.0).map(values));
        }
    }

    let own = layer.clone();
    let gradients = move |all: &burn::tensor::Gradients| {
        let mut found = Found(all, Vec::new());
        own.visit(&mut found);
        found.1
    };
    (Box::new(layer), Box::new(gradients))
}

fn layers([from, to]: [usize; 2], device: &Device) -> Vec<(Box<dyn Layer>, Gradients)> {
    vec![
        with_parameters(GcnConvConfig::new(from, to).with_seed(Some(0)).init(device)),
        with_parameters(SageConvConfig::new(from, to).with_seed(Some(0)).init(device)),
        with_parameters(GraphConvConfig::new(from, to).with_seed(Some(0)).init(device)),
        with_parameters(GatConvConfig::new(from, to / 2).with_seed(Some(0)).with_heads(2).init(device)),
        with_parameters(
            BlockConfig::new(from, to)
                .with_seed(Some(0))
                .init(GcnConvConfig::new(from, to).with_seed(Some(0)).init(device), device),
        ),
    ]
}

/// The output, and the gradients of `x` and of the parameters.
fn outcome(out: Tensor<2>, x: &Tensor<2>, of_parameters: &Gradients) -> Vec<Vec<f64>> {
    let upstream = Tensor::from_data(Random::new(9).tensor(out.dims()).into_data(), (&out.device(), out.dtype()));
    let gradients = ops::backward(out.clone(), upstream).unwrap();
    [values(out)].into_iter().chain(x.grad(&gradients).map(values)).chain(of_parameters(&gradients)).collect()
}

#[test]
fn dropout_inside_a_product_gives_what_it_gives_before_it() {
    let mut random = Random::new(0);
    let g = random.graph(260, 900, 0);
    let rare = random.tensor([260, 70]);
    let rare = rare.clone().mask_fill(rare.abs().lower_scalar(1.48), 0.0);
    let inputs = [
        (random.tensor([260, 70]), Activation::Relu),
        (random.tensor([260, 4]), Activation::Elu),
        (random.tensor([260, 8]), Activation::Elu),
        (rare, Activation::Identity),
    ];
    for (device, (x, activation)) in devices().flat_map(|device| inputs.clone().map(|input| (device.clone(), input))) {
        for (number, (layer, of_parameters)) in layers([x.dims()[1], 8], &device).into_iter().enumerate() {
            let [fused, apart] = [true, false].map(|is_fused| {
                let dropout = FusedDropoutConfig::new(0.4).with_activation(activation).with_seed(Some(1)).init(&device);
                let x = leaf(&x, &device);
                let input = if is_fused {
                    dropout.forward_input(x.clone())
                } else {
                    dropout.forward(x.clone()).map(Into::into)
                };
                outcome(layer.apply(Inputs::new(&g, input.unwrap()).unwrap()).unwrap(), &x, &of_parameters)
            });
            assert_close(&fused, &apart, (number, activation, &device));
        }
    }
}

#[test]
fn constant_features_keep_their_sums_only_for_the_same_edges_and_scales() {
    let mut random = Random::new(1);
    let (graphs, x) = ([random.graph(30, 90, 0), random.graph(30, 90, 0)], random.tensor([30, 4]));
    for device in devices() {
        let x = Tensor::<2>::from_data(x.to_data(), &device);
        let constant = NodeInput::compact(x.clone()).unwrap();
        for (layer, of_parameters) in layers([4, 8], &device) {
            for g in [0, 0, 1, 0].map(|at| &graphs[at]) {
                let [kept, anew] = [constant.clone(), x.clone().into()]
                    .map(|input| outcome(layer.apply(Inputs::new(g, input).unwrap()).unwrap(), &x, &of_parameters));
                assert_close(&kept, &anew, &device);
            }
        }
    }
}

#[test]
fn a_focus_changes_neither_its_own_rows_nor_their_gradients() {
    let mut random = Random::new(2);
    let directed = random.graph(120, 200, 0);
    let (x, nodes) = (random.tensor([120, 8]), [3, 50, 7, 119]);
    for (device, g) in devices()
        .flat_map(|device| [directed.clone(), directed.add_reverse_edges().unwrap()].map(|g| (device.clone(), g)))
    {
        for (number, (layer, of_parameters)) in layers([8, 8], &device).into_iter().enumerate() {
            let [(focused, others), (whole, all)] = [Some(Focus::new(&g, nodes).unwrap()), None].map(|focus| {
                let (x, apply) =
                    (leaf(&x, &device), |x, focus| layer.apply(Inputs::new(&g, x).unwrap().with_focus(focus)).unwrap());
                let out = apply(apply(x.clone(), focus.as_ref().map(|focus| focus.widened().clone())), focus);
                (outcome(out.clone().select(0, index(nodes, &device)), &x, &of_parameters), values(out))
            });
            assert_close(&focused, &whole, (number, &device));
            assert_ne!(others, all, "layer {number} left out no edge");
        }
    }
}

#[test]
fn a_focus_changes_no_draw_of_attention_dropout() {
    let (g, x) = (Random::new(2).graph(120, 200, 0), leaf(&Random::new(3).tensor([120, 8]), &cpu()));
    let [focused, whole] = [Some(Focus::new(&g, 60..90).unwrap()), None].map(|focus| {
        let layer = GatConvConfig::new(8, 4).with_dropout(0.5).with_seed(Some(0)).init(&x.device());
        values(layer.apply(Inputs::new(&g, x.clone()).unwrap().with_focus(focus)).unwrap().narrow(0, 60, 30))
    });
    assert_eq!(focused, whole);
}

#[test]
fn a_focus_is_refused_where_it_would_give_wrong_rows() {
    let (g, other, device) = (Random::new(3).graph(9, 20, 0), Random::new(4).graph(9, 20, 0), &cpu());
    let input =
        |g| Inputs::new(g, Tensor::<2>::ones([9, 3], device)).unwrap().with_focus(Focus::new(&other, [0]).unwrap());
    let gcn = || GcnConvConfig::new(3, 3).init(device);
    assert_refused(gcn().apply(input(&g)), &["edges", "focus"]);
    assert_refused(GatConvConfig::new(3, 3).init(device).apply(input(&g)), &["edges", "focus"]);
    assert_refused(
        BlockConfig::new(3, 3).with_norm(Norm::Batch).init(gcn(), device).apply(input(&other)),
        &["a focus"],
    );
    assert_refused(DirGnnConvConfig::new(3, 3).init([gcn(), gcn()], device).apply(input(&other)), &["a focus"]);
    assert_refused(AppnpConfig::new().init().apply(input(&other)), &["a focus"]);
    assert_refused(Focus::new(&g, [9]), &["node", "9"]);
}

#[test]
fn rows_in_a_half_type_take_weights_in_f32() {
    let mut random = Random::new(5);
    let (g, x) = (random.graph(300, 900, 0), random.tensor([300, 24]));
    for (device, half) in devices().flat_map(|device| [DType::F16, DType::BF16].map(|half| (device.clone(), half))) {
        let smooth = GatConvConfig::new(24, 8).with_heads(2).with_negative_slope(1.0).with_seed(Some(0)).init(&device);
        let all = layers([24, 16], &device).into_iter().chain([with_parameters(smooth)]);
        for (number, (layer, of_parameters)) in all.enumerate().filter(|_| device.supports_dtype(half)) {
            let [narrow, full] = [x.clone().cast(half), x.clone().cast(half).cast(DType::F32)].map(|x| {
                let (x, dropout) = (leaf(&x, &device), FusedDropoutConfig::new(0.5).with_seed(Some(1)).init(&device));
                let out = layer.apply(Inputs::new(&g, dropout.forward_input(x.clone()).unwrap()).unwrap()).unwrap();
                assert_eq!(out.dtype(), x.dtype());
                outcome(out, &x, &of_parameters)
            });
            // At the kinks of GAT's and the block's ReLU, rounding switches whole terms of a gradient on or off.
            let compared = if matches!(number, 3 | 4) { 1 } else { full.len() };
            assert_within(3e-2, &narrow[..compared], &full[..compared], (number, half, &device));
        }
    }
    let ones = |dtype| Tensor::<2>::ones([2, 2], (&cpu(), dtype));
    assert_refused(ops::matmul(ones(DType::F32), ones(DType::BF16)), &["BF16", "F32"]);
    assert_refused(ops::matmul(ones(DType::F64), ones(DType::F32)), &["F64", "F32"]);
}

#[test]
fn hgt_follows_a_change_to_any_relation() {
    let build = || {
        Graph::builder().nodes("a", 3).edges(("a", "first", "a"), [0, 1], [1, 2]).edges(("a", "second", "a"), [2], [1])
    };
    let mut g = build().build().unwrap();
    let (layer, x) =
        (HgtConvConfig::new(4, 4).init(&g, &cpu()), BTreeMap::from([("a".to_owned(), Random::new(6).tensor([3, 4]))]));
    let run = |g: &Graph| values(layer.forward(g, &x).unwrap().remove("a").unwrap());
    let (before, mut fresh) = (run(&g), build().build().unwrap());
    for g in [&mut g, &mut fresh] {
        g.relation_mut("second").unwrap().add_edges([0], [2]).unwrap();
    }
    assert!(run(&g) == run(&fresh) && run(&g) != before);
}

#[test]
fn fused_adam_takes_the_steps_of_burns() {
    for (device, decay) in devices().flat_map(|device| [0.0, 0.1].map(|decay| (device.clone(), decay))) {
        let theirs = AdamConfig::new().with_epsilon(1e-8).with_weight_decay(Some(WeightDecayConfig::new(decay))).init();
        let [ours, theirs] = [FusedAdam::new().with_weight_decay(decay.into()).init(), theirs].map(|mut optimizer| {
            let mut network = MlpConfig::new(vec![3, 5, 2]).with_seed(Some(0)).init(&device);
            for step in 0..6 {
                let out = network.forward(leaf(&Random::new(step).tensor([7, 3]), &device)).unwrap();
                let gradients = GradientsParams::from_grads(out.square().sum().backward(), &network);
                network = optimizer.step(0.05, network, gradients);
            }
            Vec::from_iter(parameters(&network).into_iter().map(values))
        });
        assert_close(&ours, &theirs, (decay, &device));
    }
}
