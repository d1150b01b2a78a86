//! Dtypes, conversions, sizes of zero, text and serde.

use embergraph::{
    burn::tensor::{DType, Int},
    sparse::{AttentionOptions, Unary},
};

use super::*;

fn parts(a: &CompressedTensor, dtype: DType) -> [DynTensor; 3] {
    [a.compressed_indices(dtype), a.plain_indices(dtype), a.values()].map(Result::unwrap)
}

#[test]
fn floats_ints_and_bools_survive_every_conversion() {
    for device in devices() {
        let kinds = [DType::F32, DType::F16, DType::I32, device.settings().bool_dtype.into()];
        for (dtype, (seed, layout)) in kinds.into_iter().zip((0..).zip(LAYOUTS)) {
            if dtype.is_float() && !device.supports_dtype(dtype) {
                continue;
            }
            let whole = (sample(&mut Random::new(seed), [1, 6, 12, 2], layout, 1) * 4.0).round().repeat_dim(0, 2);
            let expected = values(if dtype.is_bool() { pattern_of(&whole) } else { whole.clone() });
            let a = CompressedTensor::from_dense(layout, 1, leaf(&whole, &device)).unwrap().cast(dtype).unwrap();
            let ((indices, listed), [compressed, plain, stored]): ((Tensor<2, Int>, DynTensor), _) =
                (a.to_coo(DType::I32).unwrap(), parts(&a, DType::I32));
            let text = serde_json::to_string(&a).unwrap();
            let copies = [
                CompressedTensor::from_parts(layout, Some(&a.shape()), compressed, plain, stored),
                CompressedTensor::from_dense(Layout::Csc, 1, a.to_dense::<DynTensor>().unwrap()),
                CompressedTensor::from_coo(Layout::Bsc([2, 2]), &a.shape(), indices, listed),
                serde_json::from_str::<CompressedTensor>(&text).unwrap().to_device(&device),
                a.to_device(&cpu()).unwrap().to_device(&device),
                Ok(a.transpose().transpose()),
            ];
            for copy in copies.into_iter().chain(LAYOUTS.map(|other| a.to_layout(other))) {
                assert_eq!(copy.as_ref().map(CompressedTensor::dtype).unwrap(), dtype, "{layout:?} on {device:?}");
                assert_eq!(cells(copy), expected, "{dtype:?} on {device:?}");
            }
        }
    }
}

#[test]
fn many_axes_work_or_are_refused_by_the_device() {
    let dense = sample(&mut Random::new(1), [2, 1, 2, 6, 12, 2, 2], Layout::Bsr([2, 3]), 2);
    let on_cpu = CompressedTensor::from_dense(Layout::Bsr([2, 3]), 2, dense.clone()).unwrap();
    for device in devices() {
        match on_cpu.to_device(&device) {
            Ok(a) => assert_eq!(cells(a.transpose().to_layout(Layout::Csr)), values(dense.clone().swap_dims(3, 4))),
            refused => assert_refused(refused, &["8 axes", "ndarray", "limit of 6"]),
        }
    }
}

#[test]
fn indices_go_in_and_out_in_both_widths_and_give_the_shape() {
    let a =
        sparse(Tensor::<3>::from_data([[[0, 0, 1, 2], [0; 4]], [[0; 4], [3, 4, 0, 0]]], &cpu()), Layout::Bsc([1, 2]));
    for dtype in [DType::I32, DType::I64] {
        let [compressed, plain, stored] = parts(&a, dtype);
        assert_eq!((compressed.dtype(), plain.dtype(), stored.shape()), (dtype, dtype, vec![2, 1, 1, 2]));
        assert_eq!(values(compressed.clone()), [0.0, 0.0, 1.0, 0.0, 1.0, 1.0]);
        assert_eq!(values(plain.clone()), [0.0, 1.0]);
        assert_eq!(
            CompressedTensor::from_parts(a.layout(), None, compressed, plain, stored).unwrap().shape(),
            [2, 2, 4]
        );
    }
    assert_refused(a.plain_indices::<DynTensor>(DType::F32), &["i32 or i64", "F32"]);
}

#[test]
fn repeated_coordinates_add_up() {
    let indices = Tensor::<2, Int>::from_data([[1, 0, 1, 1], [2, 1, 0, 2]], &cpu());
    let listed = column([1.0, 1.0, 2.0, 2.0], &cpu());
    let matrix = SparseMatrix::from_coo([2, 3], [1, 0, 1, 1], [2, 1, 0, 2], listed.clone()).unwrap();
    for layout in [Layout::Csr, Layout::Csc, Layout::Bsr([2, 1])] {
        let a = CompressedTensor::from_sparse_matrix(layout, &matrix).unwrap();
        assert_eq!(values(a.to_sparse_matrix::<1>().unwrap().to_dense().unwrap()), cells(Ok(small())));
        assert_eq!(cells(CompressedTensor::from_coo(layout, &[2, 3], indices.clone(), listed.clone())), cells(Ok(a)));
    }
    let (indices, listed): (Tensor<2, Int>, Tensor<1>) = small().transpose().to_coo(DType::I64).unwrap();
    assert_eq!((values(indices), values(listed)), (vec![0.0, 1.0, 2.0, 1.0, 0.0, 1.0], vec![2.0, 1.0, 3.0]));
}

#[test]
fn a_sparse_matrix_shares_its_indices() {
    let matrix = small().to_sparse_matrix::<1>().unwrap();
    let back = CompressedTensor::from_sparse_matrix(Layout::Csr, &matrix).unwrap().to_sparse_matrix::<1>().unwrap();
    assert!(std::ptr::eq(matrix.coo().1, back.coo().1));
}

#[test]
fn a_copy_takes_the_entries_and_keeps_its_dtype() {
    let other = sparse(Tensor::<2>::from_data([[4.5, 5.0, 0.0], [0.0, 6.0, 0.0]], &cpu()), Layout::Csr);
    let mut a = small().cast(DType::I64).unwrap();
    let before = a.clone();
    assert_refused(a.copy_from(&other.to_layout(Layout::Csc).unwrap()), &["Csc", "Csr"]);
    assert_refused(a.copy_from(&other.zeros_like()), &["copy_from", "[0]", "[3]"]);
    assert_eq!(cells(Ok(a.clone())), cells(Ok(small())));
    a.copy_from(&other).unwrap();
    assert_eq!((a.dtype(), cells(Ok(a))), (DType::I64, vec![4.0, 5.0, 0.0, 0.0, 6.0, 0.0]));
    assert_eq!(cells(Ok(before)), cells(Ok(small())));

    assert_eq!(
        [other.empty_like(), other.zeros_like()].map(|a| (a.nnz(), cells(Ok(a)))),
        [3, 0].map(|nnz| (nnz, vec![0.0; 6]))
    );
}

#[test]
fn tensors_without_entries_or_without_cells_give_zeros() {
    let shapes = [[2, 4, 4], [0, 4, 4], [2, 0, 4], [2, 4, 0], [2, 0, 0]];
    for (device, layout) in
        devices().flat_map(|device| [Layout::Csr, Layout::Bsc([2, 2])].map(|layout| (device.clone(), layout)))
    {
        for (shape @ [batches, rows, columns], width) in shapes.into_iter().flat_map(|shape| [(shape, 0), (shape, 3)]) {
            let a = CompressedTensor::empty(layout, &shape, 0, &device).unwrap().require_grad().unwrap();
            let ones = |rows, columns| DynTensor::from(Tensor::<3>::ones([batches, rows, columns], &device));
            let dense = |a: Outcome<CompressedTensor>| a?.to_dense::<DynTensor>();
            let ([compressed, plain, stored], (indices, listed)): (_, (DynTensor, DynTensor)) =
                (parts(&a, DType::I32), a.to_coo(DType::I32).unwrap());
            let results = [
                (dense(CompressedTensor::from_parts(layout, Some(&shape), compressed, plain, stored)), shape),
                (dense(CompressedTensor::from_coo(layout, &shape, indices, listed)), shape),
                (dense(CompressedTensor::from_dense(layout, 0, dense(Ok(a.clone())).unwrap())), shape),
                (dense(Ok(serde_json::from_value(serde_json::json!(a)).unwrap())), shape),
                (dense(a.to_layout(Layout::Bsr([1, 4]))), shape),
                (dense(a.clone() + a.softmax().unwrap()), shape),
                (dense(a.clone() * a.apply(Unary::ErfInv).unwrap()), shape),
                (dense(a.mul_dense(ones(rows, columns))), shape),
                (dense(a.sampled_addmm(ones(rows, width), ones(width, columns), 1.0, 1.0)), shape),
                (dense(a.sparse_matmul(&a.transpose())), [batches, rows, rows]),
                (a.matmul(ones(columns, width)), [batches, rows, width]),
                (a.left_matmul(ones(width, rows)), [batches, width, columns]),
                (a.sum_dim(0).and_then(|sums| sums.to_dense()), [1, rows, columns]),
                (a.sum_dim(1).and_then(|sums| sums.to_dense()), [batches, 1, columns]),
                (
                    a.attention(ones(rows, width), ones(columns, width), ones(columns, 2), AttentionOptions::default()),
                    [batches, rows, 2],
                ),
            ];
            for (number, (result, expected)) in results.into_iter().enumerate() {
                let result = result.unwrap_or_else(|error| panic!("{error} in {number} of {a:?}"));
                assert_eq!(result.shape(), expected, "{number} of {a:?}");
                assert_eq!(values(result), vec![0.0; expected.iter().product()], "{number} of {a:?}");
            }
            let total = a.sum().unwrap();
            assert_eq!((values(total.clone()), a.grad(&total.backward()).unwrap().nnz()), (vec![0.0], 0));
            assert!(a.to_string().ends_with("values: []"));
            #[cfg(feature = "solvers")]
            if batches == 0 || shape == [2, 0, 0] {
                assert_eq!(
                    a.solve_triangular(ones(rows, width), sparse::Triangle::LOWER).unwrap().shape(),
                    [batches, rows, width]
                );
            }
        }
    }
}

#[test]
fn entries_without_width_have_products_and_gradients() {
    for (device, layout) in
        devices().flat_map(|device| [Layout::Csr, Layout::Bsr([2, 3])].map(|layout| (device.clone(), layout)))
    {
        let a = small().to_layout(layout).unwrap().to_device(&device).unwrap().require_grad().unwrap();
        let nothing = |shape| Tensor::<2>::empty(shape, &device);
        assert_eq!(a.matmul(nothing([3, 0])).unwrap().dims(), [2, 0]);
        let doubled = a.sampled_addmm(nothing([2, 0]), nothing([0, 3]), 1.0, 2.0).unwrap();
        assert_eq!(cells(Ok(a.grad(&doubled.sum().unwrap().backward()).unwrap()))[1], 2.0);
        assert_eq!(cells(Ok(doubled)), [0.0, 2.0, 0.0, 4.0, 0.0, 6.0]);
    }
}

#[test]
fn the_text_shows_the_start_of_each_part() {
    let expected = "CompressedTensor(Csr of [2, 3] with the values f32 [3])
  compressed: [0, 1, 3]
  plain: [1, 0, 2]
  values: [1, 2, 3]";
    assert_eq!(small().to_string(), expected);
    let long = sparse(Tensor::<2>::ones([1, 20], &cpu()).bool(), Layout::Csr).to_string();
    assert!(long.contains("14, 15, and 4 more]") && long.ends_with("true, and 4 more]"), "{long}");
}

const VERSION_1: &str = r#"{"version":1,"by_rows":false,"block_size":[1,2],"shape":[2,4],"dense_dims":0,"compressed":[0,0,1],"plain":[1],"dtype":"f32","values":[0,0,192,63,0,0,128,255]}"#;

#[test]
fn version_1_of_the_stored_form_opens_and_is_checked() {
    let a: CompressedTensor = serde_json::from_str(VERSION_1).unwrap();
    assert_eq!(serde_json::to_string(&a).unwrap(), VERSION_1);
    assert_eq!(cells(Ok(a)), [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.5, -f64::INFINITY]);
    for (from, to, words) in [
        (r#""version":1"#, r#""version":2"#, "version is 2"),
        ("[2,4]", "[2,5]", "block size"),
        ("[2,4]", "[2,4000000000]", "compressed index"),
        ("[2,4]", "[99999999999,2,4]", "limit"),
        ("[0,0,1]", "[0,2,1]", "position 2"),
        (r#""plain":[1]"#, r#""plain":[2]"#, "2 at position 0"),
        ("f32", "c64", "c64"),
        ("f32", "f64", "value bytes"),
        (r#"f32","values":[0,0,192,63,0,0,128,255]"#, r#"bool","values":[1,7]"#, "7 at position 1"),
    ] {
        assert_refused(serde_json::from_str::<CompressedTensor>(&VERSION_1.replace(from, to)), &[words]);
    }
}
