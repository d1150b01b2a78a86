use embergraph::{
    burn::{
        optim::{GradientsParams, SgdConfig},
        tensor::IndexingUpdateOp,
    },
    nn::SparseLinear,
    sparse::{ProductIndex, scatter_mm},
};

use super::*;

/// Block sizes and widths that reach every tile, with and without a copy of the right factor.
const SHAPES: [([usize; 2], usize); 6] =
    [([1, 5], 1), ([3, 1], 16), ([7, 3], 37), ([8, 8], 160), ([13, 70], 9), ([100, 2], 64)];

#[test]
fn block_products_equal_dense_ones_with_gradients() {
    for (device, (seed, ([height, depth], width))) in
        devices().flat_map(|device| (0..).zip(SHAPES).map(move |shape| (device.clone(), shape)))
    {
        let [own, flipped] = [[height, depth], [depth, height]];
        let [layout, other] =
            [[Layout::Bsr(own), Layout::Bsc(flipped)], [Layout::Bsc(own), Layout::Bsr(flipped)]][seed as usize % 2];
        let (mut random, rows, columns) = (Random::new(seed), 3 * height, 4 * depth);
        let a = sample(&mut random, [2, rows, columns], layout, 0);
        let [x, y, z] = [[2, columns, width], [2, width, rows], [2, rows, width]].map(|shape| random.tensor(shape));

        assert_agree(&device, [&a, &x], |[a, x]| sparse(a, layout).matmul(x), |[a, x]| a.matmul(x), layout);
        assert_agree(&device, [&a, &y], |[a, y]| sparse(a, layout).left_matmul(y), |[a, y]| y.matmul(a), layout);
        assert_agree(
            &device,
            [&a, &z, &x.swap_dims(1, 2)],
            |[a, z, x]| sparse(a, layout).sampled_addmm(z, x, 0.5, -2.0)?.to_dense::<Tensor<3>>(),
            |[a, z, x]| z.matmul(x) * pattern_of(&a) * 0.5 - a * 2.0,
            layout,
        );
        assert_agree(
            &device,
            [&a.narrow(0, 0, 1), &sample(&mut random, [1, columns, rows], other, 0)],
            |[a, b]| sparse(a, layout).sparse_matmul(&sparse(b, other))?.to_dense::<Tensor<3>>(),
            |[a, b]| a.matmul(b),
            layout,
        );
    }
}

#[test]
fn an_operand_without_batch_axes_serves_every_batch() {
    for (seed, layout) in (0..).zip(LAYOUTS) {
        let (mut random, device) = (Random::new(seed), cpu());
        let [one, three] = [1, 3].map(|batches| sample(&mut random, [batches, 6, 12], layout, 0));
        let [x, xs, ys, c] = [[1, 12, 5], [3, 12, 5], [3, 4, 6], [1, 6, 1]].map(|shape| random.tensor(shape));
        let matrix = |batch: Tensor<3>| batch.squeeze_dim::<2>(0);
        let product = |[a, b]: [Tensor<3>; 2]| a.matmul(b);

        assert_agree(&device, [&one, &xs], |[a, x]| sparse(matrix(a), layout).matmul(x), product, layout);
        assert_agree(&device, [&ys, &one], |[y, a]| sparse(matrix(a), layout).left_matmul(y), product, layout);
        let shared = |[a, x]: [Tensor<3>; 2]| sparse(a, layout).matmul(DynTensor::from(matrix(x)))?.typed();
        assert_agree(&device, [&three, &x], shared, product, layout);
        assert_agree(
            &device,
            [&three, &x.narrow(2, 0, 1)],
            |[a, x]| sparse(a, layout).matmul(DynTensor::from(x.reshape([12])))?.typed(),
            |[a, x]| a.matmul(x).squeeze_dim::<2>(2),
            layout,
        );
        assert_agree(
            &device,
            [&three, &xs, &c],
            |[a, x, c]| sparse(a, layout).baddbmm(x, matrix(c), 2.0, 0.5),
            |[a, x, c]| a.matmul(x) * 2.0 + c * 0.5,
            layout,
        );
        assert_agree(
            &device,
            [&one, &ys.swap_dims(1, 2), &random.tensor([3, 4, 12])],
            |[a, y, z]| sparse(matrix(a), layout).sampled_addmm(y, z, 1.0, 1.0)?.to_dense::<Tensor<3>>(),
            |[a, y, z]| y.matmul(z) * pattern_of(&a) + a,
            layout,
        );
    }
}

#[test]
fn a_product_of_single_values_passes_gradients_in_every_order() {
    for (seed, (left, right)) in
        (0..).zip([Layout::Csr, Layout::Csc].map(|left| [(left, Layout::Csr), (left, Layout::Csc)]).concat())
    {
        let mut random = Random::new(seed);
        assert_agree(
            &cpu(),
            [&sample(&mut random, [6, 12], left, 0), &sample(&mut random, [12, 5], right, 0)],
            |[a, b]| sparse(a, left).sparse_matmul(&sparse(b, right))?.to_dense::<Tensor<2>>(),
            |[a, b]| a.matmul(b),
            (left, right),
        );
    }
}

#[test]
fn a_beta_of_zero_ignores_nan() {
    let (a, x, nan) = (small(), column([1.0, 10.0, 100.0], &cpu()), column([f32::NAN; 2], &cpu()));
    assert_eq!(values(a.addmv(x.clone(), nan.clone(), 2.0, 0.0).unwrap()), [20.0, 604.0]);
    assert!(values(a.addmv(x.clone(), nan, 2.0, 1e-9).unwrap()).iter().all(|value| value.is_nan()));
    let (spoilt, ones) = ((a * f32::NAN).unwrap(), Tensor::<2>::ones([2, 1], &cpu()));
    assert_eq!(cells(spoilt.sampled_addmm(ones, x.reshape([1, 3]), 1.0, 0.0)), [0.0, 10.0, 0.0, 1.0, 0.0, 100.0]);
}

#[test]
fn a_reduced_product_sees_the_stored_cells_of_every_layout() {
    for ((seed, layout), reduce) in (0..).zip(LAYOUTS).flat_map(|layout| REDUCERS.map(|reduce| (layout, reduce))) {
        let mut random = Random::new(seed);
        let plain = |[a, x]: [Tensor<2>; 2]| {
            let (stored, terms) = (pattern_of(&a), a.unsqueeze_dim::<3>(2) * x.unsqueeze());
            let (hidden, count) = ((stored.clone().unsqueeze_dim::<3>(2) - 1.0) * 100.0, stored.sum_dim(1));
            match reduce {
                Reduce::Sum => terms.sum_dim(1).squeeze_dim::<2>(1),
                Reduce::Mean => terms.sum_dim(1).squeeze_dim(1) / count.clamp_min(1.0),
                Reduce::Max => (terms + hidden).max_dim(1).squeeze_dim(1) * pattern_of(&count),
                _ => (terms - hidden).min_dim(1).squeeze_dim(1) * pattern_of(&count),
            }
        };
        let inputs = [&sample(&mut random, [6, 12], layout, 0), &random.tensor([12, 3])];
        assert_agree(&cpu(), inputs, |[a, x]| sparse(a, layout).matmul_reduce(reduce, x), plain, (layout, reduce));
    }
}

#[test]
fn a_sparse_layer_takes_the_step_of_a_masked_dense_one() {
    for (seed, layout) in (0..).zip(LAYOUTS) {
        let mut random = Random::new(seed);
        let (weight, bias) =
            (leaf(&sample(&mut random, [6, 12], layout, 0), &cpu()), leaf(&random.tensor([6]), &cpu()));
        let x = leaf(&random.tensor([2, 5, 12]), &cpu());
        let layer = SparseLinear::new(&sparse(weight.clone(), layout), Some(bias.clone())).unwrap();

        let found = layer.forward(x.clone()).unwrap();
        let expected = x.matmul(weight.clone().transpose().unsqueeze()) + bias.unsqueeze();
        assert_close(&[values(found.clone())], &[values(expected.clone())], layout);

        let gradients = GradientsParams::from_grads(found.square().sum().backward(), &layer);
        let trained = SgdConfig::new().init().step(0.1, layer.clone(), gradients);
        let (step, weight) = (weight.grad(&expected.square().sum().backward()).unwrap() * 0.1, weight.inner());
        assert_close(&[cells(trained.weight())], &[values((weight.clone() - step) * pattern_of(&weight))], layout);
        assert_eq!(cells(layer.load_record(trained.clone().into_record()).weight()), cells(trained.weight()));
    }
}

#[test]
fn a_sparse_operand_has_a_gradient_with_its_pattern() {
    let a = small().transpose().require_grad().unwrap();
    let gradients = a.matmul(column([5.0, 7.0], &cpu())).unwrap().sum().backward();
    let gradient = a.grad(&gradients).unwrap();
    assert_eq!((gradient.layout(), gradient.nnz()), (Layout::Csc, 3));
    assert_eq!(cells(Ok(gradient)), [0.0, 7.0, 5.0, 0.0, 0.0, 7.0]);
    assert!(small().grad(&gradients).is_none());
}

/// Block 0 of each kind has hundreds of terms, and the last has none.
fn crowded_terms(random: &mut Random, blocks: [usize; 3]) -> [Vec<usize>; 3] {
    blocks.map(|count| [vec![0; 600], random.ids(100, count - 1)].concat())
}

#[test]
fn scatter_mm_equals_gathering_multiplying_and_adding() {
    for (device, [rows, inner, columns]) in
        devices().flat_map(|device| [[1, 6, 20], [5, 3, 7]].map(|sides| (device.clone(), sides)))
    {
        let mut random = Random::new(3);
        let [left, right, out] = crowded_terms(&mut random, [9, 4, 6]);
        let terms = ProductIndex::new([9, 4, 6], &left, &right, &out).unwrap();
        let plain = |[lhs, rhs]: [Tensor<3>; 2]| {
            let products = lhs.select(0, index(left, &cpu())).matmul(rhs.select(0, index(right, &cpu())));
            let zeros = Tensor::<3>::zeros([6, rows, columns], &cpu());
            zeros.select_assign(0, index(out, &cpu()), products, IndexingUpdateOp::Add)
        };
        let inputs = [&random.tensor([9, rows, inner]), &random.tensor([4, inner, columns])];
        assert_agree(&device, inputs, |[lhs, rhs]| scatter_mm(&terms, lhs, rhs), plain, rows);
    }
}

#[test]
fn block_products_have_the_same_bits_at_any_thread_count() {
    let run = || {
        let mut random = Random::new(8);
        let [left, right, out] = crowded_terms(&mut random, [30, 20, 10]);
        let leaves = [[30, 20, 24], [20, 24, 150]].map(|shape| leaf(&random.tensor(shape), &cpu()));
        let terms = ProductIndex::new([30, 20, 10], left, right, out).unwrap();
        with_gradients(scatter_mm(&terms, leaves[0].clone(), leaves[1].clone()).unwrap(), &leaves)
    };
    let [one, two, five] =
        [1, 2, 5].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(run));
    assert!(one == two && one == five);
}
