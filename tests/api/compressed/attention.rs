use embergraph::{
    DropoutMask,
    burn::tensor::{DType, activation::softmax},
    sparse::AttentionOptions,
};

use super::*;

/// The softmax along `axis` over the cells where `seen` is 1. A row without any gives 0.
fn softmax_over<const D: usize>(scores: Tensor<D>, seen: Tensor<D>, axis: usize) -> Tensor<D> {
    softmax(scores + (seen.clone() - 1.0) * 1e4, axis) * seen
}

#[test]
fn softmax_equals_the_masked_dense_one_with_gradients() {
    for (seed, layout) in (0..).zip(LAYOUTS) {
        assert_agree(
            &cpu(),
            [&sample(&mut Random::new(seed), [2, 6, 12, 3], layout, 1)],
            |[a]| CompressedTensor::from_dense(layout, 1, a)?.softmax()?.to_dense::<Tensor<4>>(),
            |[a]| softmax_over(a.clone(), pattern_of(&a), 2),
            layout,
        );
    }
}

#[test]
fn softmax_takes_a_row_of_150_000_values() {
    const LENGTH: usize = 150_000;
    let scores = Random::new(1).tensor([LENGTH]) * 4.0 + 200.0;
    let powers = Vec::from_iter(values(scores.clone()).iter().map(|score| (score - 200.0).exp()));
    let mean = powers.iter().sum::<f64>() / LENGTH as f64;
    let expected = [Vec::from_iter(powers.iter().map(|power| power / mean))];
    for (device, width) in devices().flat_map(|device| [1, 50].map(|width| (device.clone(), width))) {
        let (blocks, layout) = (LENGTH / width, Layout::Bsr([1, width]));
        let stored = leaf(&scores, &device).reshape([blocks, 1, width]);
        let row = CompressedTensor::from_parts(layout, None, [0, blocks], 0..blocks, stored).unwrap();
        let weights: Tensor<3> = row.softmax().unwrap().values().unwrap();
        assert_close(&[values(weights * LENGTH as f64)], &expected, (width, device));
    }
}

#[test]
fn attention_equals_the_masked_dense_one_with_gradients() {
    for (device, layout) in
        devices().flat_map(|device| LAYOUTS[1..4].iter().map(move |&layout| (device.clone(), layout)))
    {
        let mut random = Random::new(2);
        let [one, two] = [1, 2].map(|batches| sample(&mut random, [batches, 6, 12], layout, 0));
        let [q, k, v] = [[2, 6, 4], [2, 12, 4], [2, 12, 5]].map(|shape| random.tensor(shape));
        let plain = |scale: f64| {
            move |[bias, q, k, v]: [Tensor<3>; 4]| {
                softmax_over(q.matmul(k.swap_dims(1, 2)) * scale + bias.clone(), pattern_of(&bias), 2).matmul(v)
            }
        };
        let options = AttentionOptions::default();
        let batched = |[bias, q, k, v]: [Tensor<3>; 4]| sparse(bias, layout).attention(q, k, v, options);
        assert_agree(&device, [&two, &q, &k, &v], batched, plain(0.5), layout);
        let shared = |[bias, q, k, v]: [Tensor<3>; 4]| {
            sparse(bias.squeeze_dim::<2>(0), layout).attention(q, k, v, options.with_scale(2.0))
        };
        assert_agree(&device, [&one, &q, &k, &v], shared, plain(2.0), layout);
    }
}

#[test]
fn a_bool_mask_hides_cells_inside_its_blocks() {
    for device in devices() {
        let mut random = Random::new(3);
        // The first query sees nothing, though its row has a block.
        let earlier = |device: &Device| Tensor::<2>::ones([8, 8], device).tril(-1);
        let mask = sparse(earlier(&device), Layout::Bsr([4, 2])).cast(device.settings().bool_dtype).unwrap();
        assert_agree(
            &device,
            [(); 3].map(|()| random.tensor([8, 4])).each_ref(),
            |[q, k, v]| mask.attention(q, k, v, AttentionOptions::default()),
            |[q, k, v]| softmax_over(q.matmul(k.transpose()) * 0.5, earlier(&cpu()), 1).matmul(v),
            "causal",
        );
    }
}

#[test]
fn dropout_removes_weights_and_scales_the_rest() {
    let mask = sparse(Tensor::<2>::ones([8, 8], &cpu()), Layout::Bsr([4, 4]));
    let (zeros, identity) = (Tensor::<2>::zeros([8, 3], &cpu()), Tensor::<2>::eye(8, &cpu()));
    let options = AttentionOptions::default().with_dropout(DropoutMask::new(0.5, 1).unwrap());
    let weights = values(mask.attention(zeros.clone(), zeros.clone(), identity.clone(), options).unwrap());
    assert!(weights.iter().all(|weight| [0.0, 0.25].contains(weight)));
    assert!((16..48).contains(&weights.iter().filter(|&&weight| weight == 0.0).count()));

    let attend = |mask: &CompressedTensor, keys: &Tensor<2>, options| {
        mask.attention(zeros.clone(), keys.clone(), identity.clone(), options)
    };
    assert_refused(attend(&mask, &identity, options), &["keys", "[8, 8]", "[8, 3]"]);
    assert_refused(attend(&mask, &zeros, options.with_scale(f64::NAN)), &["scale", "NaN"]);
    assert_refused(attend(&mask.cast(DType::I32).unwrap(), &zeros, options), &["a float or a bool", "I32"]);
}

/// A mask that wants a gradient takes the steps that store the scores.
#[test]
fn one_pass_equals_the_steps_with_dropout_and_all_gradients() {
    let forms = [(Layout::Bsr([4, 4]), [8, 4]), (Layout::Bsc([5, 7]), [3, 9]), (Layout::Bsr([37, 18]), [16, 11])];
    for (device, (layout, [d_key, d_value])) in devices().flat_map(|device| forms.map(|it| (device.clone(), it))) {
        let ([height, width], mut random) = (layout.block_size(), Random::new(4));
        // The batches share one mask, but for the first form.
        let (rows, columns, masks) = (4 * height, 5 * width, if height == 4 { 2 } else { 1 });
        let bias = sample(&mut random, [masks, rows, columns], layout, 0);
        let bias = bias.clone().mask_fill(bias.greater_scalar(1.2), f64::NEG_INFINITY);
        let operands = [[2, rows, d_key], [2, columns, d_key], [2, columns, d_value]].map(|shape| random.tensor(shape));
        let [one_pass, steps] = [false, true].map(|is_tracked| {
            let bias = leaf(&bias, &device).set_require_grad(is_tracked);
            let mask = if masks == 1 { sparse(bias.squeeze_dim::<2>(0), layout) } else { sparse(bias, layout) };
            let leaves @ [q, k, v] = &operands.each_ref().map(|operand| leaf(operand, &device));
            let options = AttentionOptions::default().with_dropout(DropoutMask::new(0.3, 1).unwrap());
            with_gradients(mask.attention(q.clone(), k.clone(), v.clone(), options).unwrap(), leaves)
        });
        assert_close(&one_pass, &steps, (layout, &device));
    }
}

#[test]
fn in_one_pass_a_query_that_sees_nothing_gets_zeros_and_huge_biases_cancel() {
    for device in devices() {
        let row = |value: f32| Tensor::<2>::full([4, 8], value, &device);
        let mask = sparse(Tensor::cat(vec![row(f32::NEG_INFINITY), row(0.0), row(-1e30)], 0), Layout::Bsr([4, 4]));
        let leaves @ [q, k, v] = &[12, 8, 8].map(|rows| Tensor::<2>::ones([rows, 4], &device).require_grad());
        let out = mask.attention(q.clone(), k.clone(), v.clone(), AttentionOptions::default()).unwrap();
        assert_close(&[values(out.clone())], &[[[0.0; 16], [0.0; 16], [1.0; 16]].concat()], &device);
        let gradients = out.sum().backward();
        let found = leaves.each_ref().map(|leaf| values(leaf.grad(&gradients).unwrap()));
        assert_close(&found, &[vec![0.0; 48], vec![0.0; 32], vec![0.5; 32]], &device);
    }
}
