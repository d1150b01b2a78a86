//! Sizes at which sums lose digits and 32-bit positions overflow: `cargo test --test huge -- --test-threads 1`

use burn::tensor::{DType, TensorData};
use embergraph::{prelude::*, sampling::NeighborSampler};

fn value(tensor: &Tensor<2>, row: usize, column: usize) -> f64 {
    tensor.clone().slice([row..row + 1, column..column + 1]).into_scalar()
}

#[track_caller]
fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-4 * expected.abs(), "{found} is not {expected}");
}

#[test]
fn a_node_with_ten_million_edges() {
    const EDGES: usize = 10_000_000;
    let device = Device::flex().autodiff();
    let star = Graph::new(EDGES + 1, 1..=EDGES, std::iter::repeat_n(0, EDGES)).unwrap();
    let of_node = |node: usize| if node == EDGES - 7 { 0.5 } else { 0.1f32 };
    let data = TensorData::new((0..=EDGES).flat_map(|node| [of_node(node); 2]).collect(), [EDGES + 1, 2]);
    let x = Tensor::<2>::from_data(data, &device).require_grad();
    let total = EDGES as f64;

    for (reduce, expected, gradient) in
        [(Reduce::Sum, 0.1 * total, 1.0), (Reduce::Mean, 0.1, 1.0 / total), (Reduce::Max, 0.5, 1.0)]
    {
        let out = ops::aggregate(&star, reduce, x.clone()).unwrap();
        assert_near(value(&out, 0, 1), expected);
        assert_near(value(&x.grad(&out.sum().backward()).unwrap(), EDGES - 7, 1), gradient);
    }
    // Here the backward pass is what sums over the hub.
    let spread = ops::aggregate(&star.reverse(), Reduce::Sum, x.clone()).unwrap();
    assert_near(value(&x.grad(&(spread * 0.1).sum().backward()).unwrap(), 0, 0), 0.1 * total);

    let scores = ops::gather(&star, Endpoint::Src, x.clone()).unwrap();
    assert_near(value(&ops::edge_softmax(&star, Endpoint::Dst, scores).unwrap(), 3, 0), 1.0 / total);
    let scores = ops::AdditiveScores::new(x.clone(), x.clone());
    let attended = ops::attention(&star, scores, x.clone().unsqueeze_dim(2)).unwrap().squeeze_dim(2);
    assert_near(value(&attended, 0, 0), 0.1);
    assert_near(value(&x.grad(&attended.sum().backward()).unwrap(), 5, 0), 1.0 / total);

    let mut graph = star.clone();
    graph.ndata_mut().set("x", x.without_autodiff()).unwrap();
    let largest = |nodes: &NodeBatch| Ok(Frame::of("y", nodes.mailbox::<3>("m")?.max_dim(1).squeeze_dim::<2>(1)));
    graph.update_all(message::copy_u("x", "m"), largest).unwrap();
    assert_near(value(&graph.ndata().get("y").unwrap(), 0, 0), 0.5);
    assert_eq!(NeighborSampler::new(&star, [10]).unwrap().sample([0], 0).unwrap()[0].src_ids().unwrap().len(), 11);
}

#[test]
fn tensors_of_more_than_two_to_the_31_elements() {
    const WIDTH: usize = 1024;
    const ROWS: usize = (1 << 31) / WIDTH + 1000;
    let (device, last) = (Device::flex(), ROWS - 1);
    let data = TensorData::new((0..3 * WIDTH).map(|at| at as f32).collect(), [3, WIDTH]);
    let (small, at) =
        (Tensor::<2>::from_data(data, &device), |row: usize, column: usize| (row * WIDTH + column) as f64);
    let fan = Graph::bipartite(3, ROWS, (0..ROWS).map(|row| usize::from(row == last) * 2), 0..ROWS).unwrap();
    let picks = Graph::bipartite(ROWS, 2, [last, 0, last], [0, 1, 1]).unwrap();

    let large = ops::aggregate(&fan, Reduce::Sum, small.clone()).unwrap();
    assert_eq!((value(&large, last, 5), value(&large, last - 1, 5)), (at(2, 5), at(0, 5)));
    for (reduce, expected) in [(Reduce::Sum, at(2, 9) + at(0, 9)), (Reduce::Max, at(2, 9))] {
        assert_eq!(value(&ops::aggregate(&picks, reduce, large.clone()).unwrap(), 1, 9), expected);
    }
    let ones = |shape| Tensor::<2>::ones(shape, (&device, DType::F32));
    let row_sum = (0..WIDTH).map(|column| at(2, column)).sum();
    assert_near(value(&ops::matmul(large.clone(), ones([WIDTH, 1])).unwrap(), last, 0), row_sum);
    let dots = ops::sddmm(&picks, Binary::Dot, (Target::Src, large.clone()), (Target::Dst, ones([2, WIDTH]))).unwrap();
    assert_near(value(&dots, 2, 0), row_sum);
    let large = ops::add_bias(large, Tensor::ones([WIDTH], &device)).unwrap();
    assert_eq!(value(&large, last, WIDTH - 1), at(2, WIDTH - 1) + 1.0);

    let large = large.autodiff().require_grad();
    let gradient = large.grad(&ops::aggregate(&picks, Reduce::Sum, large.clone()).unwrap().sum().backward()).unwrap();
    assert_eq!([0, last - 1, last].map(|row| value(&gradient, row, WIDTH - 1)), [1.0, 0.0, 2.0]);
    drop((large, gradient));

    let per_edge = ops::gather(&fan, Endpoint::Src, small).unwrap();
    assert_eq!(value(&per_edge, last, 7), at(2, 7));
    assert_eq!(value(&ops::aggregate_edges(&fan.reverse(), Reduce::Max, per_edge).unwrap(), 2, 7), at(2, 7));
}
