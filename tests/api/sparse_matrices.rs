//! What the conformance cases of sparse matrices leave out, against dense Burn operations.

use embergraph::{prelude::*, sparse::Incidence};

use crate::support::*;

/// Entries repeat, and the last row is empty.
fn random_matrix(random: &mut Random, [rows, cols]: [usize; 2], nnz: usize, device: &Device) -> SparseMatrix {
    let values = leaf(&random.tensor([nnz]), device);
    SparseMatrix::from_coo([rows, cols], random.ids(nnz, rows - 1), random.ids(nnz, cols), values).unwrap()
}

/// `[[0, 1, 0], [2, 0, 3]]`, in no order.
fn small() -> SparseMatrix {
    SparseMatrix::from_coo([2, 3], [1, 0, 1], [2, 1, 0], column([3.0, 1.0, 2.0], &cpu())).unwrap()
}

fn cells(matrix: Result<SparseMatrix, impl std::fmt::Debug>) -> Vec<f64> {
    values(matrix.unwrap().to_dense().unwrap())
}

#[test]
fn every_constructor_and_view_gives_the_same_matrix() {
    let (a, expected) = (small(), [0.0, 1.0, 0.0, 2.0, 0.0, 3.0]);
    let (csr, csc) = (a.csr(), a.csc());
    assert_eq!((csr.indptr, csr.indices, csr.value_indices), (&[0, 1, 3][..], &[1, 2, 0][..], &[1, 0, 2][..]));
    let reordered = |order: &[u32]| a.values().select(0, index(order.iter().map(|&at| at as usize), &cpu()));
    for built in [
        SparseMatrix::from_csr([2, 3], csr.indptr, csr.indices, reordered(csr.value_indices)),
        SparseMatrix::from_csc([2, 3], csc.indptr, csc.indices, reordered(csc.value_indices)),
        SparseMatrix::from_coo([2, 3], index([1, 0, 1], &cpu()), a.coo().1, a.values()),
        SparseMatrix::from_dense(a.to_dense().unwrap()),
        SparseMatrix::identity(2, &cpu()).unwrap().spspmm(&a),
        a.coalesce(),
    ] {
        assert_eq!(cells(built), expected);
    }
    assert_eq!(cells(SparseMatrix::diagonal([3, 2], column([4.0, 5.0], &cpu()))), [4.0, 0.0, 0.0, 5.0, 0.0, 0.0]);
    let wide = a.with_values(Tensor::<2>::from_data([[3.0, 6.0], [1.0, 2.0], [2.0, 4.0]], &cpu())).unwrap();
    assert_eq!(values(wide.to_dense().unwrap()), expected.map(|cell| [cell, 2.0 * cell]).concat());
}

#[test]
fn transposes_and_graphs_share_their_arrays() {
    let a = small();
    assert!(std::ptr::eq(a.transpose().csr().indices, a.csc().indices));
    let g = a.to_graph("w").unwrap();
    assert_eq!(Vec::from_iter(g.topology().unwrap().edges()), [(1, 2), (0, 1), (1, 0)]);
    assert_eq!((g.num_nodes(), field(g.edata(), "w")), (5, vec![3.0, 1.0, 2.0]));
    let (back, incoming) =
        (SparseMatrix::adjacency(&g, &cpu()).unwrap(), SparseMatrix::incidence(&g, Incidence::In, &cpu()).unwrap());
    assert!(std::ptr::eq(back.coo().0, a.coo().0) && std::ptr::eq(incoming.coo().0, a.coo().1));
    assert_refused(SparseMatrix::incidence(&g, Incidence::Both, &cpu()), &["2 and 3"]);

    let g = Graph::from_edges(2, [(0, 1), (1, 1)]).unwrap();
    assert_eq!(SparseMatrix::adjacency(&g, &cpu()).unwrap().to_graph("w").unwrap().num_nodes(), 2);
    let found =
        [Incidence::In, Incidence::Out, Incidence::Both].map(|kind| cells(SparseMatrix::incidence(&g, kind, &cpu())));
    assert_eq!(found, [[0.0, 0.0, 1.0, 1.0], [1.0, 0.0, 0.0, 1.0], [-1.0, 0.0, 1.0, 0.0]]);
}

#[test]
fn arithmetic_and_selection_equal_the_dense_forms_with_gradients() {
    type Sparse = fn(SparseMatrix, SparseMatrix) -> embergraph::Result<SparseMatrix>;
    type Dense = fn(Tensor<2>, Tensor<2>) -> Tensor<2>;
    let forms: [(Sparse, Dense); 9] = [
        (|a, b| a + b, |a, b| a + b),
        (|a, b| 2.0 * a - b / 4, |a, b| a * 2.0 - b / 4.0),
        (|a, b| a * -b, |a, b| a * -b),
        (|a, _| a.clone() * a, |a, _| a.clone() * a),
        (|a, _| a.coalesce()?.powf_scalar(3) / a, |a, _| a.clone() * a),
        (|a, b| a.spspmm(&b.transpose()), |a, b| a.matmul(b.transpose())),
        (|a, _| a.select_rows([5, 0, 0, 2]), |a, _| a.select(0, index([5, 0, 0, 2], &cpu()))),
        (|a, _| a.select_cols(2..5), |a, _| a.narrow(1, 2, 3)),
        (|a, b| a.broadcast(Binary::Mul, Per::Column, b.sum(Per::Column)?), |a, b| a * b.sum_dim(0)),
    ];
    for (seed, (number, (sparse, dense))) in
        (0..3).flat_map(|seed| forms.iter().enumerate().map(move |form| (seed, form)))
    {
        let mut random = Random::new(seed);
        let [a, b] = [25, 20].map(|nnz| random_matrix(&mut random, [6, 7], nnz, &cpu()));
        assert!(a.has_duplicate() && !a.coalesce().unwrap().has_duplicate());
        let leaves = [a.values(), b.values()];
        let expected = with_gradients(dense(a.to_dense().unwrap(), b.to_dense().unwrap()), &leaves);
        assert_close(&with_gradients(sparse(a, b).unwrap().to_dense().unwrap(), &leaves), &expected, (seed, number));
    }
}

#[test]
fn a_product_of_sparse_and_of_crowded_rows_equals_two_dense_products() {
    for (device, (size, nnz)) in
        devices().flat_map(|device| [(2000, 3000), (150, 3000)].map(|form| (device.clone(), form)))
    {
        let mut random = Random::new(4);
        let [a, b] = [(); 2].map(|()| random_matrix(&mut random, [size, size], nnz, &device));
        let (x, leaves, product) =
            (leaf(&random.tensor([size]), &device), [a.values(), b.values()], a.spspmm(&b).unwrap());
        assert!(product.coo().0.iter().zip(product.coo().1).is_sorted_by(|a, b| a < b));
        let found = with_gradients(product.spmm(x.clone()).unwrap(), &leaves);
        assert_close(&found, &with_gradients(a.spmm(b.spmm(x).unwrap()).unwrap(), &leaves), (size, device));
    }
}

#[test]
fn the_gradient_of_a_product_is_right_at_zeros() {
    for device in devices() {
        let stored = column([0.0, 2.0, 3.0, 0.0, 0.0, 5.0, 4.0], &device).require_grad();
        let a = SparseMatrix::from_csr([4, 3], [0, 3, 6, 6, 7], [0, 1, 2, 0, 1, 2, 1], stored.clone()).unwrap();
        let products = a.sprod(Per::Row).unwrap();
        assert_eq!(values(products.clone()), [0.0, 0.0, 0.0, 4.0]);
        assert_eq!(values(stored.grad(&products.sum().backward()).unwrap()), [6.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
    }
}

#[test]
fn a_matrix_without_entries_gives_zeros() {
    for device in devices() {
        let stored = Tensor::<1>::empty([0], &device).require_grad();
        let a = SparseMatrix::from_coo([2, 2], [0; 0], [0; 0], stored.clone()).unwrap();
        let (one, x) = (SparseMatrix::identity(2, &device).unwrap(), column([1.0, 2.0], &device));
        for out in [a.spmm(x.clone()), a.sprod(Per::Row), a.smin(Per::Column), a.smean(Per::Row), a.smax(Per::Row)] {
            assert_eq!(values(out.clone().unwrap()), [0.0; 2]);
            assert_eq!(stored.grad(&out.unwrap().sum().backward()).unwrap().dims(), [0]);
        }
        let dense = a.to_dense().unwrap();
        for out in [
            a.spspmm(&one),
            one.clone() * -a.clone(),
            a.sddmm(x.clone(), x),
            a.softmax(Per::Matrix),
            SparseMatrix::from_dense(dense),
        ] {
            assert_eq!(cells(out), [0.0; 4]);
        }
        assert_eq!(cells(a + one.clone()), [1.0, 0.0, 0.0, 1.0]);
        assert_eq!(one.select_rows(0..0).unwrap().to_dense().unwrap().dims(), [0, 2]);
    }
}

#[test]
fn sparse_features_give_the_layers_results_and_can_be_dropped() {
    for device in devices() {
        let mut random = Random::new(5);
        let (g, x) = (random.graph(20, 80, 0), random_matrix(&mut random, [20, 3], 30, &device));
        let dropped = || FusedDropoutConfig::new(0.5).with_seed(Some(1)).init(&device).forward_sparse(&x).unwrap();
        let ratios = values(dropped().values() / x.values());
        assert!(ratios.contains(&0.0) && ratios.iter().any(|ratio| (ratio - 2.0).abs() < 1e-6));

        let (gcn, gat) = (GcnConvConfig::new(3, 4).init(&device), GatConvConfig::new(3, 2).with_heads(2).init(&device));
        let dense = || dropped().to_dense().unwrap();
        let run = |out: embergraph::Result<Tensor<2>>| with_gradients(out.unwrap(), &[x.values()]);
        assert_close(&run(gcn.forward(&g, dropped())), &run(gcn.forward(&g, dense())), &device);
        assert_close(&run(gat.forward(&g, dropped())), &run(gat.forward(&g, dense())), &device);
        assert_refused(gcn.forward(&g, x.transpose()), &["[3, 20]", "[20, 3]"]);
    }
}

#[test]
fn bad_input_is_refused_with_its_position() {
    let (a, three) = (small(), || column([1.0; 3], &cpu()));
    assert_refused(SparseMatrix::from_coo([2, 3], [0, 2, 1], [0; 3], three()), &["row 2 at position 1"]);
    assert_refused(SparseMatrix::from_coo([2, 3], [0; 3], [0, 0, -1], three()), &["column -1 at position 2"]);
    assert_refused(SparseMatrix::from_coo([2, 3], [0; 3], [0; 2], three()), &["3 rows but 2 columns"]);
    assert_refused(SparseMatrix::from_coo([2, 3], [0; 2], [0; 2], three()), &["values", "[3]", "[2]"]);
    for (indptr, words) in [
        (&[0, 3][..], "[3] is needed"),
        (&[0, 4, 3], "position 2"),
        (&[1, 2, 3], "position 0"),
        (&[0, 2, 9], "must be 3"),
    ] {
        assert_refused(SparseMatrix::from_csr([2, 3], indptr, [0; 3], three()), &["indptr", words]);
    }
    assert_refused(a.select_cols([0, 3]), &["column 3 at position 1"]);
    assert_refused(a.spspmm(&a), &["spspmm", "[2, 3]", "[3, 3]"]);
    assert_refused(a.clone() + a.transpose(), &["add", "[3, 2]"]);
    assert_refused(a.clone() / a.select_rows([1, 1]).unwrap(), &["(0, 0)"]);
    assert_refused(a.broadcast(Binary::Add, Per::Row, three()), &["[3]", "[2]"]);
    assert_refused(SparseMatrix::identity(usize::MAX, &cpu()), &["limit"]);
    let huge = SparseMatrix::from_coo([4_000_000_000; 2], [7; 3], [3_999_999_999u32; 3], three()).unwrap();
    assert_eq!(huge.coalesce().unwrap().nnz(), 1);
    assert_refused(huge.to_dense(), &["limit"]);
}
