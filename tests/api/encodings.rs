//! The encodings on graphs whose answer is known.

use embergraph::{nn::*, prelude::*};

use crate::support::*;

#[test]
fn a_walk_takes_parallel_edges_each_and_ends_where_none_leaves() {
    let g = Graph::from_edges(3, [(0, 1), (0, 1), (0, 2), (1, 0)]).unwrap();
    let found = values(random_walk_encoding(&g, 4, &Device::flex()).unwrap());
    let back = [0.0, 2.0 / 3.0, 0.0, 4.0 / 9.0];
    assert_close(&[found], &[[back, back, [0.0; 4]].concat()], "returns");
    assert_eq!(random_walk_encoding(&g, 0, &Device::flex()).unwrap().dims(), [3, 0]);
}

/// Checks that the columns are orthonormal, and gives each one's eigenvalue of the normalised Laplacian.
#[cfg(feature = "solvers")]
fn eigenvalues(g: &Graph, count: usize) -> Vec<f64> {
    let options = (&Device::flex(), burn::tensor::DType::F64);
    let vectors = laplacian_encoding(g, count, options).unwrap();
    let products = values(vectors.clone().transpose().matmul(vectors.clone()));
    assert_within(1e-7, &[products], &[values(Tensor::<2>::eye(count, options.0))], "orthonormal");
    let sent = vectors.clone() - ops::aggregate_normalized(&g.to_bidirected().unwrap(), vectors.clone()).unwrap();
    let found = (sent.clone() * vectors.clone()).sum_dim(0);
    assert_within(1e-7, &[values(sent)], &[values(vectors * found.clone())], "eigenvectors");
    values(found)
}

#[cfg(feature = "solvers")]
#[test]
fn the_laplacian_s_vectors_include_each_copy_of_a_repeated_eigenvalue() {
    let ring = |nodes: usize, length: usize| {
        Graph::from_edges(nodes, (0..nodes).map(|at| (at, at / length * length + (at + 1) % length)))
    };
    let of_ring = |turns: f64| 1.0 - (std::f64::consts::TAU * turns / 300.0).cos();
    let star = Graph::from_edges(200, (1..200).map(|leaf| (0, leaf)));
    for (g, expected) in [(ring(300, 300), [1.0, 1.0, 2.0].map(of_ring)), (ring(300, 10), [0.0; 3]), (star, [1.0; 3])] {
        assert_within(1e-8, &[eigenvalues(&g.unwrap(), 3)], &[expected.into()], expected);
    }
}

#[cfg(feature = "solvers")]
#[test]
fn each_graph_of_a_batch_has_vectors_of_its_own_and_zeros_for_the_rest() {
    let graphs = [&[(0, 1), (1, 2), (2, 2)][..], &[], &[(0, 1)]].map(|edges| {
        Graph::from_edges(edges.iter().map(|edge| edge.1 + 1).max().unwrap_or(0), edges.to_vec()).unwrap()
    });
    let (found, half) =
        (laplacian_encoding(&Graph::batch(&graphs).unwrap(), 2, &Device::flex()).unwrap(), 0.5f64.sqrt());
    assert_close(
        &[values(found)],
        &[vec![half, -0.5, 0.0, half, -half, -0.5, half, 0.0, -half, 0.0]],
        "a path and a pair",
    );
}
