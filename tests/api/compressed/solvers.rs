use embergraph::{burn::tensor::DType, sparse::Triangle};

use super::*;

fn doubles<const N: usize>(rows: [[f64; N]; N]) -> CompressedTensor {
    sparse(Tensor::<2>::from_data(rows, (&cpu(), DType::F64)), Layout::Csr)
}

fn ones(length: usize) -> Tensor<1> {
    Tensor::ones([length], (&cpu(), DType::F64))
}

#[test]
fn solutions_multiply_back_to_the_right_side() {
    for (device, (seed, layout)) in
        devices().flat_map(|device| (0..).zip(LAYOUTS).map(move |layout| (device.clone(), layout)))
    {
        let mut random = Random::new(seed);
        let matrix = sample(&mut random, [12, 12], layout, 0) * 0.2 + Tensor::eye(12, &Device::flex()) * 2.0;
        let (dense, b) = (Tensor::stack::<3>(vec![matrix.clone(), matrix * -2.0], 0), random.tensor([2, 12, 3]));
        let (a, identity) = (sparse(leaf(&dense, &device), layout), Tensor::<2>::eye(12, &Device::flex()).unsqueeze());
        let triangular = |triangle| a.solve_triangular(leaf(&b, &device), triangle);
        for (x, system) in [
            (a.solve(leaf(&b, &device)), dense.clone()),
            (triangular(Triangle::LOWER), dense.clone().tril(0)),
            (triangular(Triangle::UPPER.with_transpose(true)), dense.clone().triu(0).swap_dims(1, 2)),
            (triangular(Triangle::UPPER.with_unit_diagonal(true)), dense.triu(1) + identity),
        ] {
            let back = system.matmul(Tensor::from_data(x.unwrap().into_data(), &Device::flex()));
            assert_close(&[values(back)], &[values(b.clone())], (layout, &device));
        }
    }
}

#[test]
fn a_matrix_may_need_pivots_and_have_rows_of_any_scale() {
    let x = doubles([[0.0, 1e-30, 0.0], [1e30, 0.0, 1e30], [0.0, 0.0, 4.0]]).solve(ones(3)).unwrap();
    let relative = values(x).into_iter().zip([-0.25, 1e30, 0.25]).map(|(found, expected)| found / expected);
    assert_within(1e-12, &[relative.collect()], &[vec![1.0; 3]], "scaled");
}

#[test]
fn a_singular_matrix_is_refused_with_the_reason() {
    assert_refused(doubles([[1.0, 2.0], [0.0, 0.0]]).solve(ones(2)), &["singular", "row 1"]);
    assert_refused(doubles([[0.0, 2.0], [0.0, 3.0]]).solve(ones(2)), &["singular", "column 0"]);
    for dependent in [
        [[1.0, 2.0, 0.0], [2.0, 4.0, 0.0], [0.0, 0.0, 1.0]],
        [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]],
        [[1.0, 0.0, 0.0], [2.0, 0.0, 0.0], [1.0, 1.0, 1.0]],
        [[1.0, -1.0, 0.0], [-1.0, 2.0, -1.0], [0.0, -1.0, 1.0]],
    ] {
        assert_refused(doubles(dependent).solve(ones(3)), &["singular", "depend"]);
    }
    let no_pivot = doubles([[1.0, 0.0], [2.0, 0.0]]);
    assert_refused(no_pivot.solve_triangular(ones(2), Triangle::LOWER), &["singular", "diagonal is 0 in row 1"]);
    assert_eq!(
        values(no_pivot.solve_triangular(ones(2), Triangle::LOWER.with_unit_diagonal(true)).unwrap()),
        [1.0, -1.0]
    );

    let batches = sparse(Tensor::<3>::from_data([[[1, 0], [0, 1]], [[1, 1], [0, 0]]], &cpu()), Layout::Csc);
    assert_refused(batches.solve(Tensor::<2>::ones([2, 2], &cpu())), &["batch 1 is singular"]);
    assert_refused(doubles([[1.0, f64::NAN], [0.0, 1.0]]).solve(ones(2)), &["NaN at row 0 and column 1"]);
    assert_refused(small().solve(ones(2)), &["solve", "[2, 3]", "[2, 2]"]);
    assert_refused(no_pivot.solve(ones(3)), &["right side", "[3]", "[2]"]);
}
