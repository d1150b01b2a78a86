use embergraph::{
    burn::tensor::{DType, Int},
    nn::SparseLinear,
    sparse::{ProductIndex, Unary, scatter_mm},
};

use super::*;

fn ones<const D: usize>(shape: [usize; D]) -> Tensor<D> {
    Tensor::ones(shape, &cpu())
}

#[test]
fn each_broken_invariant_has_its_own_message() {
    for (compressed, plain, words) in [
        (&[1, 2, 4][..], [0, 1, 0, 2], "compressed index is 1 at position 0, but must be 0"),
        (&[0, 2, 3], [0, 1, 0, 2], "compressed index is 3 at position 2, but must be 4"),
        (&[0, 5, 4], [0, 1, 0, 2], "compressed index decreases from 5 to 4 at position 2"),
        (&[0, -2, 4], [0, 1, 0, 2], "compressed index is -2 at position 1"),
        (&[0, 2, 3, 4], [0, 1, 0, 2], "compressed index has shape [4], but [3]"),
        (&[], [0, 1, 0, 2], "compressed index has shape [0], but [3]"),
        (&[0, 2, 4], [0, 3, 0, 2], "plain index 3 at position 1 is out of range"),
        (&[0, 2, 4], [0, 1, -1, 2], "plain index is -1 at position 2"),
        (&[0, 2, 4], [0, 1, 2, 0], "plain index decreases from 2 to 0 at position 3"),
        (&[0, 2, 4], [1, 1, 0, 2], "plain index is 1 at position 1, but must be distinct"),
    ] {
        assert_refused(
            CompressedTensor::from_parts(Layout::Csr, Some(&[2, 3]), compressed, plain, ones([4])),
            &[words],
        );
    }

    let of = |layout, stored: DynTensor, shape| CompressedTensor::from_parts(layout, shape, [0, 1], [0], stored);
    assert_refused(of(Layout::Csr, ones([2]).into(), None), &["values has shape [2], but [1]"]);
    assert_refused(of(Layout::Csr, ones([1, 3]).into(), Some(&[1, 1, 4])), &["[1, 1, 3]", "[1, 1, 4]"]);
    assert_refused(of(Layout::Csr, ones([1]).into(), Some(&[1])), &["[1, 1]", "[1]"]);
    assert_refused(of(Layout::Bsr([2, 2]), ones([1, 2, 3]).into(), None), &["[1, 2, 3]", "[1, 2, 2]"]);
    assert_refused(of(Layout::Bsr([2, 2]), ones([1, 2, 2]).into(), Some(&[2, 5])), &["block size", "[2, 2]", "[2, 5]"]);
    assert_refused(of(Layout::Bsc([0, 2]), ones([1, 2, 2]).into(), None), &["block size", "[0, 2]"]);
    assert_refused(
        CompressedTensor::from_parts(Layout::Csr, None, [0, 1], DynTensor::from(ones([1])), ones([1])),
        &["an int", "F32"],
    );
}

#[test]
fn batches_must_agree() {
    let compressed = |last: i32| Tensor::<2, Int>::from_data([[0, 1], [0, last]], &cpu());
    let plain = |batches: usize| Tensor::<2, Int>::zeros([batches, 1], &cpu());
    let of = |compressed, plain, stored| CompressedTensor::from_parts(Layout::Csr, None, compressed, plain, stored);
    assert_refused(of(compressed(1), plain(3), ones([2, 1])), &["plain index", "[3, 1]", "[2, 1]"]);
    assert_refused(of(compressed(1), plain(2), ones([3, 1])), &["values", "[3, 1]", "[2, 1]"]);
    assert_refused(of(compressed(0), plain(2), ones([2, 1])), &["0 at position 3", "each batch"]);

    let dense = |rows: [[[i32; 4]; 1]; 2]| Tensor::<3>::from_data(rows, &cpu());
    let uneven = |rows| CompressedTensor::from_dense(Layout::Csr, 0, dense(rows));
    assert_refused(uneven([[[1, 0, 0, 0]], [[1, 1, 0, 0]]]), &["batch 1 has 2 entries and batch 0 has 1"]);
    assert_refused(uneven([[[0; 4]], [[1, 1, 0, 0]]]), &["batch 1 has 2 entries and batch 0 has 0"]);
    assert_refused(uneven([[[1, 1, 0, 0]], [[0; 4]]]), &["batch 1 has 0 entries and batch 0 has 2"]);
    let [a, b] = [[[[1, 1, 0, 0]], [[1, 0, 1, 0]]], [[[1, 1, 0, 0]]; 2]].map(|rows| uneven(rows).unwrap());
    assert_refused(a.to_layout(Layout::Bsr([1, 2])), &["batch 1 has 2 entries"]);
    assert_refused(a + b, &["batch 1 has 3 entries"]);
}

#[test]
fn operands_that_do_not_fit_are_refused() {
    let (a, blocks) = (small(), small().to_layout(Layout::Bsr([2, 1])).unwrap());
    let (batched, deep) = (sparse(ones([2, 2, 3]), Layout::Csr), a.with_values(ones([3, 4])).unwrap());
    assert_refused(a.matmul(ones([2, 5])), &["matmul", "[2, 5]", "[3, 5]"]);
    assert_refused(a.left_matmul(ones([3])), &["left_matmul", "[3]", "[2]"]);
    assert_refused(batched.matmul(ones([4, 3, 5])), &["[4, 3, 5]", "[2, 3, 5]"]);
    assert_refused(deep.matmul(ones([3])), &["[2, 3, 4]", "[2, 3]"]);
    assert_refused(a.addmm(ones([3, 5]), ones([4]), 1.0, 0.0), &["addend", "[4]", "[2, 5]"]);
    assert_refused(a.sampled_addmm(ones([2, 4]), ones([5, 3]), 1.0, 1.0), &["right operand", "[5, 3]", "[4, 3]"]);
    assert_refused(a.sparse_matmul(&a), &["[2, 3]", "[3, 3]"]);
    assert_refused(blocks.transpose().sparse_matmul(&a), &["blocks of [1, 2] and [1, 1]"]);
    assert_refused(a.clone() + blocks, &["add", "blocks of [1, 1] and [2, 1]"]);
    assert_refused(a.clone() * a.transpose(), &["mul", "[3, 2]", "[2, 3]"]);
    assert_refused(a.add_dense(ones([2, 2])), &["[2, 2]", "[2, 3]"]);
    assert_refused(a.mask(ones([3])), &["mask", "[3]", "[2, 3]"]);
    assert_refused(a.with_values(ones([4])), &["[4]", "[3]"]);
    assert_refused(a.to_layout(Layout::Bsc([2, 2])), &["block size", "[2, 3]"]);
    assert_refused(a.select(2, 0), &["axis is 2"]);
    assert_refused(a.select(1, 3), &["index 3", "there are 3"]);
    assert_refused(a.get::<f32>(&[2, 0]), &["index 2 at position 0"]);
    assert_refused(a.get::<f32>(&[0]), &["get", "[1]", "[2]"]);
    assert_refused((a.clone() * 1000).unwrap().get::<u8>(&[0, 1]), &["1000", "range of u8"]);
    assert_refused(batched.to_sparse_matrix::<1>(), &["[2, 2, 3]"]);
    assert_refused(a.linear(ones([5, 3]), Some(ones([3]))), &["[3]", "[2]"]);
    assert_refused(SparseLinear::new(&batched, None), &["weight", "[2, 2, 3]"]);
    assert_refused(CompressedTensor::from_dense(Layout::Csr, 1, ones([2, 3])), &["shape [2, 3] has 2 axes"]);
    let outside = Tensor::<2, Int>::from_data([[0, 1], [0, 3]], &cpu());
    assert_refused(CompressedTensor::from_coo(Layout::Csr, &[2, 3], outside, ones([2])), &["column 3 at position 1"]);

    assert_refused(ProductIndex::new([2, 2, 2], [0, 1], [0, 2], [0, 0]), &["right block 2 at position 1"]);
    assert_refused(ProductIndex::new([2, 2, 2], [0, 1], [0, 1], [0]), &["2 left blocks but 1 result blocks"]);
    let terms = ProductIndex::new([2, 1, 1], [1], [0], [0]).unwrap();
    assert_refused(scatter_mm(&terms, ones([1, 2, 3]), ones([1, 3, 4])), &["scatter_mm", "2 left blocks"]);
    assert_refused(scatter_mm(&terms, ones([2, 2, 3]), ones([1, 2, 4])), &["[1, 2, 4]", "[1, 3, 4]"]);
}

#[test]
fn dtypes_and_devices_must_agree() {
    let (a, [doubles, ints]) = (small(), [DType::F64, DType::I32].map(|dtype| small().cast(dtype).unwrap()));
    assert_refused(doubles.matmul(ones([3])), &["different dtypes", "F64", "F32"]);
    assert_refused(a.clone() - doubles, &["different dtypes"]);
    assert_refused(ints.matmul(ones([3])), &["a float", "I32"]);
    let quantized = (&cpu(), DType::QFloat(Default::default()));
    assert_refused(CompressedTensor::empty(Layout::Csr, &[2, 2], 0, quantized), &["QFloat"]);
    assert_refused(SparseMatrix::identity(2, quantized), &["QFloat"]);
    assert_refused(ints.sum(), &["a float"]);
    for outcome in [ints.softmax(), ints.apply(Unary::Abs), ints.require_grad(), ints.clone() * 2, ints.clone() + ints]
    {
        assert_refused(outcome, &["a float", "I32"]);
    }
    for elsewhere in devices().filter(|device| *device != cpu()).map(|device| a.to_device(&device).unwrap()) {
        assert_refused(elsewhere.matmul(ones([3])), &["different devices"]);
        for outcome in [elsewhere.mask(ones([2, 3])), elsewhere.sparse_matmul(&a.transpose()), elsewhere + a.clone()] {
            assert_refused(outcome, &["different devices"]);
        }
    }
}

#[test]
fn a_cast_to_an_int_refuses_what_it_cannot_hold() {
    for device in devices() {
        let cast = |last: f32, dtype| small().with_values(column([1.9, 2.0, last], &device)).unwrap().cast(dtype);
        assert_eq!(cells(cast(-0.5, DType::U32)), [0.0, 1.0, 0.0, 2.0, 0.0, 0.0]);
        assert_refused(cast(3e9, DType::I32), &["3000000000 at position 2", "range of i32"]);
        assert_refused(cast(f32::NAN, DType::I32), &["NaN at position 2"]);
        assert_refused(cast(-1.0, DType::I32).unwrap().cast(DType::U32), &["-1 at position 2", "range of u32"]);
    }
}

#[test]
fn a_huge_shape_costs_nothing_until_it_is_made_dense() {
    let huge = CompressedTensor::empty(Layout::Csr, &[4_000_000_000; 2], 0, &cpu()).unwrap();
    assert_eq!(huge.get::<f32>(&[3_999_999_999, 7]).unwrap(), 0.0);
    assert!(huge.to_string().contains("0, 0, and 3999999985 more"));
    assert_refused(huge.to_dense::<DynTensor>(), &["limit"]);
    assert_refused(CompressedTensor::empty(Layout::Csr, &[1 << 20, 1 << 20, 1], 0, &cpu()), &["rows", "limit"]);
}
