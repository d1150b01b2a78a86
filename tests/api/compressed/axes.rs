//! Elementwise arithmetic, and steps along one axis.

use embergraph::sparse::{SparseOrDense, Unary};

use super::*;

#[test]
fn arithmetic_equals_the_dense_forms_with_gradients() {
    type Sparse = fn(CompressedTensor, CompressedTensor, Tensor<4>) -> Outcome<CompressedTensor>;
    type Dense = fn(Tensor<4>, Tensor<4>, Tensor<4>) -> Tensor<4>;
    let forms: [(Sparse, Dense); 9] = [
        (|a, b, _| a + b, |a, b, _| a + b),
        (|a, b, _| (a * 2)? - (b / 4.0)?, |a, b, _| a * 2.0 - b / 4.0),
        (|a, b, _| a * (-b)?, |a, b, _| a * -b),
        (|a, _, _| a.clone() * a, |a, _, _| a.clone() * a),
        (|a, _, x| a.mask(x), |a, _, x| x * pattern_of(&a)),
        (|a, _, x| a.mul_dense(x.narrow(1, 0, 1)), |a, _, x| a * x.narrow(1, 0, 1)),
        (|a, _, x| a.mask(a.add_dense(x)?), |a, _, x| x * pattern_of(&a) + a),
        (|a, _, _| a.apply(Unary::Expm1), |a, _, _| a.exp() - 1.0),
        (|a, _, _| a.transpose().to_layout(Layout::Bsr([4, 2])), |a, _, _| a.swap_dims(1, 2)),
    ];
    let pairs = [(Layout::Csr, Layout::Csc), (Layout::Bsc([2, 3]), Layout::Bsr([2, 3]))];
    for ((left, right), (seed, (ours, plain))) in
        pairs.into_iter().flat_map(|pair| (0..).zip(forms).map(move |form| (pair, form)))
    {
        let mut random = Random::new(seed);
        // Equal batches, so that a union has equally many entries in each.
        let [a, b] = [left, right].map(|layout| sample(&mut random, [1, 6, 12, 3], layout, 1).repeat_dim(0, 2));
        let of = |dense, layout| CompressedTensor::from_dense(layout, 1, dense);
        assert_agree(
            &cpu(),
            [&a, &b, &random.tensor([2, 6, 12, 3])],
            |[a, b, x]| ours(of(a, left)?, of(b, right)?, x)?.to_dense::<Tensor<4>>(),
            |[a, b, x]| plain(a, b, x),
            (left, seed),
        );
    }
}

#[test]
fn sums_and_slices_along_every_axis_equal_the_dense_ones_with_gradients() {
    for (layout, axis) in LAYOUTS.into_iter().flat_map(|layout| (0..5).map(move |axis| (layout, axis))) {
        let a = sample(&mut Random::new(axis as u64), [3, 6, 12, 2, 3], layout, 2);
        let of = |dense| CompressedTensor::from_dense(layout, 2, dense);
        let stays_sparse = matches!(of(a.clone()).unwrap().sum_dim(axis).unwrap(), SparseOrDense::Sparse(_));
        assert_eq!(stays_sparse, !(1..3).contains(&axis));
        assert_agree(&cpu(), [&a], |[a]| of(a)?.sum_dim(axis)?.to_dense(), |[a]| a.sum_dim(axis), (layout, axis));
        assert_agree(
            &cpu(),
            [&a],
            |[a]| of(a)?.select(axis, 1)?.to_dense(),
            |[a]| a.narrow(axis, 1, 1).squeeze_dim::<4>(axis),
            (layout, axis),
        );
    }
}

#[test]
fn every_element_can_be_read() {
    for (seed, layout) in (0..).zip(LAYOUTS) {
        let dense = sample(&mut Random::new(seed), [2, 6, 12, 2], layout, 1);
        let a = CompressedTensor::from_dense(layout, 1, dense.clone()).unwrap();
        let read = (0..288).map(|at| a.get::<f64>(&[at / 144, at / 24 % 6, at / 2 % 12, at % 2]).unwrap());
        assert_eq!(Vec::from_iter(read), values(dense));
    }
}

#[test]
fn resizing_keeps_the_entries_that_fit() {
    assert_eq!(cells(small().resize(&[3, 2])), [0.0, 1.0, 2.0, 0.0, 0.0, 0.0]);
    assert_eq!(cells(small().transpose().resize(&[4, 1])), [0.0, 1.0, 0.0, 0.0]);
    assert_eq!(small().zeros_like().resize(&[4, 5, 6]).unwrap().shape(), [4, 5, 6]);
    assert_refused(small().resize(&[4, 2, 3]), &["resize", "[4, 2, 3]"]);
}

#[test]
fn unary_functions_are_accurate_near_zero_and_at_their_ends() {
    let of = |function, x: [f32; 3]| {
        values(small().with_values(column(x, &cpu())).unwrap().apply(function).unwrap().values::<Tensor<1>>().unwrap())
    };
    assert!((of(Unary::Expm1, [1e-10, 0.0, 0.0])[0] / 1e-10 - 1.0).abs() < 1e-6);
    assert_eq!(of(Unary::Expm1, [0.0, -200.0, 200.0]), [0.0, -1.0, f64::INFINITY]);
    assert_eq!(of(Unary::ErfInv, [0.0, -1.0, 1.0]), [0.0, -f64::INFINITY, f64::INFINITY]);
    assert!(of(Unary::ErfInv, [1.5, -2.0, f32::NAN]).iter().all(|value| value.is_nan()));
    let right_angle = f64::from(std::f32::consts::FRAC_PI_2);
    assert_eq!(of(Unary::Asin, [1e-20, -1.0, 1.0]), [f64::from(1e-20f32), -right_angle, right_angle]);
    assert_eq!(of(Unary::Round, [0.5, 1.5, -2.5]), [0.0, 2.0, -2.0]);
}
