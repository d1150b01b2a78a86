//! What the conformance cases leave out: training mode and corner graphs.

use embergraph::prelude::*;

use crate::support::*;

#[test]
fn dropout_draws_new_masks_only_in_training() {
    let (g, x) = (Random::new(0).graph(20, 80, 0), leaf(&Random::new(1).tensor([20, 3]), &cpu()));
    let config = GatConvConfig::new(3, 2).with_heads(2).with_seed(Some(1));
    let [dropping, twin, keeping] = [0.5, 0.5, 0.0].map(|dropout| config.clone().with_dropout(dropout).init(&cpu()));
    let run = |layer: &GatConv, x: &Tensor<2>| values(layer.forward(&g, x.clone()).unwrap());
    let (first, second) = (run(&dropping, &x), run(&dropping, &x));
    assert!(first != second && first == run(&twin, &x));
    assert_eq!(run(&dropping.valid(), &x.clone().without_autodiff()), run(&keeping, &x));
}

#[test]
fn compact_features_give_the_same_results() {
    let mut random = Random::new(2);
    let (g, x) = (random.graph(30, 80, 0), random.tensor([30, 40]));
    for (device, below) in devices().flat_map(|device| [(device.clone(), 0.0), (device, 1.42)]) {
        let x = Tensor::<2>::from_data(x.clone().mask_fill(x.clone().lower_scalar(below), 0.0).into_data(), &device);
        let (layer, compact) = (GcnConvConfig::new(40, 3).init(&device), nn::NodeInput::compact(x.clone()).unwrap());
        assert_eq!(format!("{compact:?}").contains("Sparse"), below > 0.0);
        let relu = FusedDropoutConfig::new(0.0).with_activation(Activation::Relu).init(&device);
        let out = layer.forward(&g, relu.forward_input(compact).unwrap()).unwrap();
        assert_close(&[values(out)], &[values(layer.forward(&g, x).unwrap())], (below, &device));
    }
}

#[test]
fn features_that_are_learned_stay_dense() {
    let (g, x) = (Random::new(0).graph(5, 9, 0), Tensor::<2>::zeros([5, 4], &cpu()).require_grad());
    let layer = GcnConvConfig::new(4, 2).init(&cpu());
    let gradients = |input: nn::NodeInput| with_gradients(layer.forward(&g, input).unwrap(), std::slice::from_ref(&x));
    assert_eq!(gradients(nn::NodeInput::compact(x.clone()).unwrap()), gradients(x.clone().into()));
}

#[test]
fn an_added_loop_has_the_mean_of_the_edge_features() {
    for device in devices() {
        let config = GatConvConfig::new(3, 2).with_heads(2).with_d_edge(Some(1)).with_seed(Some(2));
        let (x, features) = (leaf(&Random::new(3).tensor([3, 3]), &device), |list: &[f32]| {
            Tensor::<1>::from_data(list, &device).unsqueeze_dim(1)
        });
        let given = Graph::from_edges(3, [(0, 2), (2, 2), (1, 2)]).unwrap();
        let looped = given.remove_self_loops().unwrap().add_self_loops().unwrap();
        let added = config.init(&device).forward_with_edges(&given, x.clone(), features(&[1.0, 9.0, 2.0]));
        let explicit = config.with_add_self_loops(false).init(&device).forward_with_edges(
            &looped,
            x,
            features(&[1.0, 2.0, 0.0, 0.0, 1.5]),
        );
        assert_close(&[values(added.unwrap())], &[values(explicit.unwrap())], &device);
    }
}

#[test]
fn layers_take_graphs_without_edges_or_nodes() {
    for device in devices() {
        for (nodes, loops) in [(0, true), (0, false), (2, true), (2, false)] {
            let (g, x) = (Graph::from_edges::<i32>(nodes, []).unwrap(), Tensor::<2>::ones([nodes, 3], &device));
            let gcn = GcnConvConfig::new(3, 4).with_add_self_loops(loops).init(&device);
            let gat =
                GatConvConfig::new(3, 2).with_heads(2).with_d_edge(Some(5)).with_add_self_loops(loops).init(&device);
            let outputs = [
                (gcn.forward(&g, x.clone()), &gcn.weight),
                (gcn.forward_weighted(&g, x.clone(), Tensor::empty([0], &device)), &gcn.weight),
                (gat.forward(&g, x.clone()), &gat.weight),
                (gat.forward_with_edges(&g, x.clone(), Tensor::empty([0, 5], &device)), &gat.weight),
            ];
            for (out, weight) in outputs {
                let row = values(weight.val().sum_dim(0) * f64::from(loops));
                assert_close(&[values(out.unwrap())], &[row.repeat(nodes)], (nodes, loops, &device));
            }
        }
    }
}

#[test]
fn layers_name_what_does_not_fit() {
    let (g, x) = (Graph::from_edges(2, [(0, 1)]).unwrap(), Tensor::<2>::ones([2, 3], &cpu()));
    assert_refused(GcnConvConfig::new(4, 2).init(&cpu()).forward(&g, x.clone()), &["GcnConv", "[2, 3]", "[2, 4]"]);
    assert_refused(GatConvConfig::new(3, 2).with_heads(0).init(&cpu()).forward(&g, x.clone()), &["heads"]);
    assert_refused(GatConvConfig::new(3, 2).with_dropout(1.5).init(&cpu()).forward(&g, x.clone()), &["dropout is 1.5"]);
    assert_refused(GatConvConfig::new(3, 2).init(&cpu()).forward_with_edges(&g, x.clone(), x.clone()), &["d_edge"]);
    assert_refused(
        GcnConvConfig::new(3, 2).init(&cpu()).forward(&Graph::bipartite(2, 1, [0], [0]).unwrap(), x),
        &["2 and 1"],
    );
}
