//! The dense product, whose path depends on the shapes and on the share of zeros.

use embergraph::{burn::tensor::activation::relu, prelude::*};

use crate::{kernels::check, support::*};

#[test]
fn a_product_with_mostly_zeros_matches_plain_ops_and_keeps_nan() {
    let mut random = Random::new(10);
    let thinned = |x: Tensor<2>| x.clone().mask_fill(x.lower_scalar(1.47), 0.0);
    let (x, w) = (thinned(random.tensor([900, 107])), random.tensor([107, 5]));
    check("zeros", [x.clone(), w.clone()], |[x, w]| ops::matmul(x, w).unwrap(), |[x, w]| x.matmul(w));
    let out = values(ops::matmul(x, w.slice_fill([3..4, 0..1], f32::NAN)).unwrap());
    assert!(out.iter().enumerate().all(|(at, value)| value.is_nan() == (at % 5 == 0)));
}

#[test]
fn every_remainder_of_a_tile_matches_plain_ops() {
    let mut random = Random::new(1);
    for (step, columns) in [1, 7, 8, 9, 15, 17, 33, 40, 63, 65, 81].into_iter().enumerate() {
        let [rows, inner] = [45 + step, 60 + step];
        let inputs = [random.tensor([rows, inner]), random.tensor([inner, columns])];
        check([rows, inner, columns], inputs, |[x, w]| ops::matmul(x, w).unwrap(), |[x, w]| x.matmul(w));
    }
}

#[test]
fn zeros_in_the_input_or_in_the_gradient_change_nothing() {
    let mut random = Random::new(2);
    for (inner, columns, zeros_in_input) in [(70, 100, true), (131, 40, true), (70, 100, false), (100, 67, false)] {
        let x = random.tensor([500, inner]);
        let inputs = [if zeros_in_input { relu(x - 1.0) } else { x }, random.tensor([inner, columns])];
        // Most of the product's gradient is then zero.
        let kept = random.tensor([500, columns]).greater_scalar(1.0).float().into_data();
        let thinned = |out: Tensor<2>| Tensor::from_data(kept.clone(), &out.device()) * out;
        check((inner, columns), inputs, |[x, w]| thinned(ops::matmul(x, w).unwrap()), |[x, w]| thinned(x.matmul(w)));
    }
}

#[test]
fn zero_times_infinity_is_nan_in_the_gradient_of_the_weight() {
    let infinite =
        |[rows, width]: [usize; 2]| Tensor::<2>::ones([rows, width], &cpu()).slice_fill([7..8, 0..1], f32::INFINITY);
    let gradient = |x: Tensor<2>, upstream: Tensor<2>| {
        let w = Tensor::<2>::ones([64, 64], &cpu()).require_grad();
        values(w.grad(&ops::backward(ops::matmul(x, w.clone()).unwrap(), upstream).unwrap()).unwrap())
    };
    let zeros = Tensor::<2>::zeros([400, 64], &cpu());
    let by_column = gradient(zeros.clone(), infinite([400, 64]));
    assert!(by_column.iter().enumerate().all(|(at, value)| value.is_nan() == (at % 64 == 0)));
    let by_row = gradient(infinite([400, 64]), zeros);
    assert!(by_row.iter().enumerate().all(|(at, value)| value.is_nan() == (at < 64)));
}

#[test]
fn each_head_has_a_product_of_its_own() {
    let mut random = Random::new(3);
    for [rows, heads, inner, columns] in [[1, 1, 1, 1], [500, 4, 32, 2], [70, 3, 70, 9], [9, 2, 5, 68]] {
        let inputs = [random.tensor([rows, heads, inner]), random.tensor([heads, inner, columns])];
        let fused = |[x, w]: [Tensor<3>; 2]| ops::matmul_by_head(x.flatten(1, 2), w).unwrap();
        check([rows, heads, inner, columns], inputs, fused, |[x, w]| {
            x.swap_dims(0, 1).matmul(w).swap_dims(0, 1).flatten(1, 2)
        });
    }
    assert_refused(ops::matmul_by_head(random.tensor([5, 7]), random.tensor([2, 3, 4])), &["[5, 7]", "[5, 6]"]);
}

#[test]
fn tensor_cores_keep_three_digits() {
    let mut random = Random::new(4);
    let inputs = [random.tensor([700, 24]), random.tensor([24, 40])];
    let run = |device: &Device| {
        let [x, w] = inputs.each_ref().map(|input| leaf(input, device));
        with_gradients(ops::matmul(x.clone(), w.clone()).unwrap(), &[x, w])
    };
    for device in devices() {
        let (rounded, again) = ops::with_tf32(|| (run(&device), run(&device)));
        assert_within(2e-3, &rounded, &run(&cpu()), &device);
        assert!(rounded == again && (is_gpu(&device) || rounded == run(&device)), "{device:?}");
    }
}
