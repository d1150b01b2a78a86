//! A `Block`, beside the same steps in plain Burn.

use burn::nn::{BatchNormConfig, LayerNormConfig};
use embergraph::{nn::*, prelude::*};

use crate::support::*;

#[test]
fn a_block_equals_its_steps_in_training_and_after_it() {
    let g = Random::new(0).graph(70, 200, 0);
    let settings = [(Norm::Batch, true, 3), (Norm::Layer, true, 16), (Norm::None, true, 3), (Norm::None, false, 5)];
    for (device, (norm, residual, width)) in devices().flat_map(|device| settings.map(|it| (device.clone(), it))) {
        let config =
            BlockConfig::new(3, width).with_norm(norm).with_residual(residual).with_activation(Activation::Elu);
        let block = config.with_dropout(0.25).init(GcnConvConfig::new(3, width).init(&device), &device);
        let (batch, by_row) = (BatchNormConfig::new(width).init(&device), LayerNormConfig::new(width).init(&device));
        let plain = |block: &Block<GcnConv>, batch: &burn::nn::BatchNorm, x: Tensor<2>| {
            let mut out = block.layer.forward(&g, x.clone()).unwrap();
            if residual {
                out = out + if width == 3 { x } else { x.matmul(parameters(block)[2].clone().reshape([3, width])) };
            }
            let out = match norm {
                Norm::Batch => batch.forward(out),
                Norm::Layer if out.device().is_autodiff() => by_row.forward(out),
                Norm::Layer => by_row.valid().forward(out),
                _ => out,
            };
            block.dropout().forward(out).unwrap()
        };
        let (x, y) = [(); 2].map(|()| leaf(&(Random::new(1).tensor([70, 3]) + 20.0), &device)).into();
        let found = with_gradients(block.forward(&g, x.clone()).unwrap(), std::slice::from_ref(&x));
        // The same mask again.
        block.dropout().position().fetch_sub(1, std::sync::atomic::Ordering::Relaxed);
        assert_close(&found, &with_gradients(plain(&block, &batch, y.clone()), &[y]), (norm, width, &device));

        let (block, x) = (block.valid(), x.without_autodiff());
        let found = values(block.forward(&g, x.clone()).unwrap());
        assert_close(&[found], &[values(plain(&block, &batch.valid(), x))], (norm, width, &device));
    }
}

#[test]
fn a_block_adds_the_destinations_of_a_pair_and_takes_sparse_rows() {
    let (mut random, device) = (Random::new(2), &Device::flex());
    let (g, x, y) = (Graph::bipartite(3, 2, [0, 2], [1, 1]).unwrap(), random.tensor([3, 4]), random.tensor([2, 5]));
    let bare = |width| BlockConfig::new(width, 5).with_norm(Norm::None).with_activation(Activation::Identity);
    let block = bare(5).init(SageConvConfig::new(4, 5).with_d_dst(Some(5)).init(device), device);
    let expected = block.layer.forward(&g, (x.clone(), y.clone())).unwrap() + y.clone();
    assert_close(&[values(block.forward(&g, (x.clone(), y)).unwrap())], &[values(expected)], "a pair");

    let (g, block) = (random.graph(3, 4, 0), bare(4).init(GcnConvConfig::new(4, 5).init(device), device));
    let sparse = block.forward(&g, SparseMatrix::from_dense(x.clone()).unwrap()).unwrap();
    assert_close(&[values(sparse)], &[values(block.forward(&g, x).unwrap())], "sparse");
}
