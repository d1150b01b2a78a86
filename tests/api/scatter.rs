//! What the conformance cases of scatter and segments leave out.

use embergraph::{
    burn::tensor::{DType, Int, TensorData},
    prelude::*,
    sparse::{gather_coo, gather_csr, scatter, segment_coo, segment_csr},
};

use crate::support::*;

use Reduction::*;
const REDUCTIONS: [Reduction; 8] = [Sum, Product, Mean, Min, Max, Std, PopulationStd, LogSumExp];

fn plainly(how: Reduction, group: &[f64], start: Option<f64>) -> f64 {
    let (all, count) = (Vec::from_iter(start.into_iter().chain(group.iter().copied())), group.len() as f64);
    let mean = group.iter().sum::<f64>() / count;
    let squares = start.unwrap_or(0.0) + group.iter().map(|x| (x - mean).powi(2)).sum::<f64>();
    match how {
        Product => all.iter().product(),
        _ if all.is_empty() => 0.0,
        Sum => all.iter().sum(),
        Mean => all.iter().sum::<f64>() / count.max(1.0),
        Min => all.into_iter().fold(f64::INFINITY, f64::min),
        Max => all.into_iter().fold(f64::NEG_INFINITY, f64::max),
        Std => (squares / (count - 1.0).max(1.0)).sqrt(),
        PopulationStd => (squares / count.max(1.0)).sqrt(),
        _ => all.iter().map(|x| x.exp()).sum::<f64>().ln(),
    }
}

fn int_tensor<const D: usize>(ids: &[usize], shape: [usize; D]) -> Tensor<D, Int> {
    index(ids.iter().copied(), &cpu()).reshape(shape)
}

#[test]
fn every_axis_and_broadcast_agrees_with_a_plain_loop() {
    let (mut random, shape, size) = (Random::new(1), [2, 5, 3], 3);
    for (dim, varying) in (0..3).flat_map(|dim| (0..8).map(move |varying| (dim, varying))) {
        let index_shape: [usize; 3] =
            std::array::from_fn(|axis| if varying >> axis & 1 == 1 { shape[axis] } else { 1 });
        let ids = int_tensor(&random.ids(index_shape.iter().product(), size), index_shape);
        let (prepared, ids) = (ScatterIndex::new(ids.clone(), dim, Some(size)).unwrap(), values(ids.expand(shape)));
        // Transposed and sliced, so that it is not contiguous.
        let src = random.tensor([4, 5, 2]).swap_dims(0, 2).narrow(2, 1, 3);
        let mut out_shape = shape;
        out_shape[dim] = size;
        let (start, inner) = (random.tensor(out_shape).abs(), shape[dim + 1..].iter().product::<usize>());
        let (x, starts) = (values(src.clone()), values(start.clone()));
        let members = |at: usize| {
            let along =
                (0..shape[dim]).map(|step| (step, (at / inner / size * shape[dim] + step) * inner + at % inner));
            Vec::from_iter(
                along.filter(|&(_, from)| ids[from] as usize == at / inner % size).map(|(step, from)| (step, x[from])),
            )
        };
        for how in REDUCTIONS {
            let expected = |onto: bool| {
                let group = |at| Vec::from_iter(members(at).into_iter().map(|(_, value)| value));
                Vec::from_iter((0..starts.len()).map(|at| plainly(how, &group(at), onto.then(|| starts[at]))))
            };
            let found = [prepared.reduce(how, src.clone()), prepared.reduce_onto(how, src.clone(), start.clone())];
            assert_close(
                &found.map(|out| values(out.unwrap())),
                &[expected(false), expected(true)],
                (how, dim, varying),
            );
        }
        let winner = |at: usize| {
            let best =
                members(at).into_iter().filter(|&(_, value)| value > starts[at]).max_by(|a, b| a.1.total_cmp(&b.1));
            best.map_or(shape[dim], |(step, _)| step) as f64
        };
        let (_, arg) = prepared.max_with_arg(src.clone(), Some(start)).unwrap();
        assert_eq!(values(arg), Vec::from_iter((0..starts.len()).map(winner)), "{dim} {varying}");
    }
}

#[test]
fn gradients_agree_with_differences_also_at_zeros_and_onto_a_tensor() {
    let (ids, given) =
        ([0, 0, 0, 1, 1, 2, 4, 4, 4], [0.0, 2.0, 3.0, 0.7, -1.0, 1.5, -2.0, 0.4, 1.1, 0.6, 0.9, 1.2, 0.3, 0.8]);
    let prepared = ScatterIndex::new(ids, 0, None).unwrap();
    for (device, how) in devices().flat_map(|device| REDUCTIONS.map(|how| (device.clone(), how))) {
        let total = |x: &[f64]| -> f64 {
            let group = |group| Vec::from_iter((0..9).filter(|&at| ids[at] == group).map(|at| x[at]));
            (0..5).map(|at| plainly(how, &group(at), Some(x[9 + at]))).sum()
        };
        let moved = |at: usize, by: f64| {
            total(&Vec::from_iter((0..14).map(|other| given[other] + f64::from(other == at) * by)))
        };
        let expected = Vec::from_iter((0..14).map(|at| (moved(at, 1e-6) - moved(at, -1e-6)) / 2e-6));
        let x = column(given.map(|value| value as f32), &device).require_grad();
        let out = prepared.reduce_onto(how, x.clone().narrow(0, 0, 9), x.clone().narrow(0, 9, 5)).unwrap();
        assert_close(&[values(x.grad(&out.sum().backward()).unwrap())], &[expected], (how, device));
    }
}

#[test]
fn infinities_and_groups_of_one_give_no_nan() {
    const LOW: f32 = f32::NEG_INFINITY;
    for device in devices() {
        let index = ScatterIndex::new([0, 0, 1, 1, 3], 0, None).unwrap();
        let x = column([LOW, LOW, LOW, 500.0, 7.0], &device).require_grad();
        let low = f64::NEG_INFINITY;
        assert_eq!(values(index.reduce(LogSumExp, x.clone()).unwrap()), [low, 500.0, 0.0, 7.0]);
        assert_eq!(values(index.log_softmax(x.clone()).unwrap()), [low, low, low, 0.0, 0.0]);
        let gradients = index.reduce(LogSumExp, x.clone()).unwrap().sum().backward();
        assert_eq!(values(x.grad(&gradients).unwrap()), [0.0, 0.0, 0.0, 1.0, 1.0]);
        let x = column([2.0, 2.0, 1.0, 3.0, 7.0], &device).require_grad();
        let gradients = index.reduce(PopulationStd, x.clone()).unwrap().sum().backward();
        assert_close(&[values(x.grad(&gradients).unwrap())], &[vec![0.0, 0.0, -0.5, 0.5, 0.0]], device);
    }
}

#[test]
fn elements_outside_every_segment_are_ignored() {
    for device in devices() {
        let indptr = Tensor::<2, Int>::from_data([[1, 3, 3], [0, 1, 2]], &device);
        let index = ScatterIndex::from_indptr(indptr.clone(), Some(4)).unwrap();
        let x = Tensor::<2>::from_data([[f32::NAN, 2.0, 2.0, 9.0], [5.0, 6.0, 7.0, 8.0]], &device);
        let sums = segment_csr(x.clone(), indptr.clone(), Sum).unwrap();
        assert_eq!(values(sums.clone()), [4.0, 0.0, 5.0, 6.0]);
        assert_eq!(values(index.min_with_arg(x.clone(), None).unwrap().1), [1.0, 4.0, 0.0, 1.0]);
        assert_eq!(values(index.softmax(x).unwrap()), [0.0, 0.5, 0.5, 0.0, 1.0, 1.0, 0.0, 0.0]);
        assert_eq!(values(gather_csr(sums.clone(), indptr).unwrap()), [0.0, 4.0, 4.0, 5.0, 6.0, 0.0]);
        let onto = index.gather_onto(sums, Tensor::ones([2, 4], &device)).unwrap();
        assert_eq!(values(onto), [1.0, 5.0, 5.0, 1.0, 6.0, 7.0, 1.0, 1.0]);
    }
}

#[test]
fn tensors_without_elements_work_forward_and_backward() {
    for (device, shape) in
        devices().flat_map(|device| [[0, 0, 0, 16], [0, 2, 1, 1]].map(|shape| (device.clone(), shape)))
    {
        for how in REDUCTIONS {
            let x = Tensor::<4>::empty(shape, &device).require_grad();
            let out = scatter(x.clone(), [0; 0], 0, Some(3), how).unwrap();
            assert_eq!((out.dims()[0], values(out.clone())), (3, vec![f64::from(how == Product); 3 * shape[1]]));
            assert_eq!(x.grad(&out.backward()).unwrap().dims(), shape);
        }
        let x = Tensor::<4>::empty(shape, &device).require_grad();
        let index = ScatterIndex::from_indptr([0; 0], None).unwrap();
        for out in [index.reduce(Max, x.clone()), index.softmax(x.clone()), index.gather(x.clone())] {
            assert_eq!(x.grad(&out.unwrap().backward()).unwrap().dims(), shape);
        }
    }
}

#[test]
fn ints_are_exact_or_refused() {
    let big = (1i64 << 60) + 1;
    let x = Tensor::<1, Int>::from_data(TensorData::from([big, -4, 2, -3]), (&cpu(), DType::I64));
    let index = ScatterIndex::new([0, 2, 0, 2], 0, None).unwrap();
    let exact = |out: Tensor<1, Int>| Vec::from_iter(out.into_data().iter::<i64>());
    for (how, expected) in [(Sum, [big + 2, 0, -7]), (Product, [2 * big, 1, 12]), (Mean, [big / 2 + 1, 0, -4])] {
        assert_eq!(exact(index.reduce(how, x.clone()).unwrap()), expected);
    }
    let (largest, arg) = index.max_with_arg(x.clone(), None).unwrap();
    assert_eq!([largest.clone(), arg].map(exact), [[big, 0, -3], [0, 4, 3]]);
    assert_eq!(exact(index.gather(largest).unwrap()), [big, -3, big, -3]);
    assert_refused(scatter(x.clone(), [0; 4], 0, None, Product), &["position 0", "i64"]);
    assert_refused(index.reduce(Std, x), &["float"]);
}

#[test]
fn half_types_accumulate_in_f32() {
    let x = Tensor::<1>::from_data([300.0, 300.0, 1.0 / 256.0, 0.0, 600.0], (&cpu(), DType::F16));
    assert_eq!(values(scatter(x.clone(), [0, 0, 0, 1, 1], 0, None, Product).unwrap()), [351.5, 0.0]);
    assert_eq!(values(scatter(x, [0, 0, 2, 1, 1], 0, None, PopulationStd).unwrap()), [0.0, 300.0, 0.0]);
}

#[test]
fn results_repeat_to_the_bit() {
    let mut random = Random::new(2);
    let (ids, x) = ([random.ids(70_000, 500), vec![3; 5000]].concat(), random.tensor([75_000, 1]));
    for device in devices() {
        let [one, five] = [1, 5].map(|threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
                let (x, index) = (leaf(&x, &device), ScatterIndex::new(&ids, 0, None).unwrap());
                [Sum, Std, LogSumExp]
                    .map(|how| with_gradients(index.reduce(how, x.clone()).unwrap(), std::slice::from_ref(&x)))
            })
        });
        assert!(one == five, "{device:?}");
    }
}

#[test]
fn a_bad_index_is_refused_with_its_position() {
    let x = || column([1.0, 2.0, 3.0], &cpu());
    assert_refused(scatter(x(), [0, 2, 1], 0, Some(2), Sum), &["index 2 at position 1"]);
    assert_refused(scatter(x(), [0, 1, -1], 0, None, Sum), &["index is -1 at position 2"]);
    assert_refused(scatter(x(), [0, 1, 1i64 << 40], 0, None, Sum), &["1099511627776 at position 2"]);
    assert_refused(scatter(x(), [0, 1, 1], 0, Some(usize::MAX), Sum), &["limit"]);
    assert_refused(scatter(x(), [0, 1], 0, None, Sum), &["shape [3]", "[2]"]);
    assert_refused(scatter(x(), [0, 1, 1], usize::MAX, None, Sum), &["shape [3] has 1 axes"]);
    assert_refused(scatter(x(), DynTensor::from(x()), 0, None, Sum), &["an int"]);
    assert_refused(segment_coo(x(), [0, 2, 1], None, Sum), &["decreases from 2 to 1 at position 2"]);
    assert_refused(ScatterIndex::from_sorted(int_tensor(&[1, 2, 1, 0], [2, 2]), None), &["position 3"]);
    assert_refused(segment_csr(x(), [0, 2, 1, 3], Sum), &["indptr decreases", "position 2"]);
    assert_refused(segment_csr(x(), [0, 1, 4_000_000_000u32], Sum), &["position 2", "3 elements"]);
    assert_refused(gather_coo(x(), [0, 3]), &["index 3 at position 1"]);
    assert_refused(gather_csr(x(), [0, 4_000_000_000u32]), &["shape [3]", "[1]"]);
    let index = ScatterIndex::new([0, 1, 1], 0, None).unwrap();
    assert_refused(index.reduce_onto(Sum, x(), x()), &["accumulate", "[2]"]);
}
