//! Seeded inputs and comparisons.

use embergraph::{
    DeviceName,
    burn::tensor::{Int, TensorData},
    open_device,
    prelude::*,
};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

pub const REDUCERS: [Reduce; 4] = [Reduce::Sum, Reduce::Mean, Reduce::Max, Reduce::Min];
pub const OPS: [Binary; 5] = [Binary::Add, Binary::Sub, Binary::Mul, Binary::Div, Binary::Dot];

pub fn devices() -> impl Iterator<Item = Device> {
    DeviceName::compiled().map(|name| open_device(name).unwrap().autodiff())
}

pub fn is_gpu(device: &Device) -> bool {
    [DeviceName::Wgpu, DeviceName::Cuda].into_iter().any(|name| open_device(name).is_ok_and(|gpu| gpu == *device))
}

pub fn cpu() -> Device {
    Device::flex().autodiff()
}

pub struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn ids(&mut self, count: usize, below: usize) -> Vec<usize> {
        (0..count).map(|_| self.0.random_range(0..below)).collect()
    }

    /// Magnitudes in [0.5, 1.5), which are safe to divide by.
    pub fn tensor<const D: usize>(&mut self, shape: [usize; D]) -> Tensor<D> {
        let mut draw = || (0.5 + self.0.random::<f32>()) * if self.0.random() { 1.0 } else { -1.0 };
        let values: Vec<f32> = (0..shape.iter().product()).map(|_| draw()).collect();
        Tensor::from_data(TensorData::new(values, shape), &Device::flex())
    }

    /// Has parallel edges and loops, `hub` more edges into node 1 and out of node 2, and none into the last node.
    pub fn graph(&mut self, nodes: usize, edges: usize, hub: usize) -> Graph {
        let src = [self.ids(edges + hub, nodes), vec![2; hub]].concat();
        Graph::new(nodes, src, [self.ids(edges, nodes - 1), vec![1; hub], self.ids(hub, nodes - 1)].concat()).unwrap()
    }
}

pub fn leaf<const D: usize>(tensor: &Tensor<D>, device: &Device) -> Tensor<D> {
    Tensor::from_data(tensor.to_data(), (device, tensor.dtype())).require_grad()
}

pub fn column<const N: usize>(values: [f32; N], device: &Device) -> Tensor<1> {
    Tensor::from_data(values, device)
}

pub fn index(ids: impl IntoIterator<Item = usize>, device: &Device) -> Tensor<1, Int> {
    Tensor::from_data(&Vec::from_iter(ids.into_iter().map(|id| id as i32))[..], device)
}

pub fn values(tensor: impl Into<DynTensor>) -> Vec<f64> {
    tensor.into().into_data().iter().collect()
}

pub fn field(frame: &Frame, name: &str) -> Vec<f64> {
    values(frame.field(name).unwrap())
}

/// The values of `out`, then each leaf's gradient for a fixed random upstream.
pub fn with_gradients<const D: usize, const L: usize>(out: Tensor<D>, leaves: &[Tensor<L>]) -> Vec<Vec<f64>> {
    let upstream = Tensor::from_data(Random::new(99).tensor(out.dims()).into_data(), (&out.device(), out.dtype()));
    let gradients = (out.clone() * upstream).sum().backward();
    let gradient =
        |leaf: &Tensor<L>| leaf.grad(&gradients).map_or_else(|| vec![0.0; leaf.shape().num_elements()], values);
    [values(out)].into_iter().chain(leaves.iter().map(gradient)).collect()
}

/// The conformance cases' rule for f32.
#[track_caller]
pub fn assert_close(actual: &[Vec<f64>], expected: &[Vec<f64>], context: impl std::fmt::Debug) {
    assert_within(1e-4, actual, expected, context)
}

#[track_caller]
pub fn assert_within(tolerance: f64, actual: &[Vec<f64>], expected: &[Vec<f64>], context: impl std::fmt::Debug) {
    assert!(actual.iter().map(Vec::len).eq(expected.iter().map(Vec::len)), "lengths differ in {context:?}");
    for (part, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        let bound = tolerance * (1.0 + expected.iter().fold(0.0, |largest, value| value.abs().max(largest)));
        for (at, (a, b)) in actual.iter().zip(expected).enumerate() {
            assert!((a - b).abs() <= bound, "part {part}, element {at}: {a} is not {b} in {context:?}");
        }
    }
}

/// Checks that `outcome` is an error whose message has all of `words`.
#[track_caller]
pub fn assert_refused<T, E: std::fmt::Display>(outcome: Result<T, E>, words: &[&str]) {
    let message = outcome.err().expect("the call is refused").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

/// A module's parameters in order, each as a vector.
pub fn parameters(module: &impl Module) -> Vec<Tensor<1>> {
    use burn::module::{ModuleVisitor, Param};

    struct List(Vec<Tensor<1>>);

    impl ModuleVisitor for List {
        fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
            self.0.push(param.val().flatten(0, D - 1));
        }
    }

    let mut list = List(Vec::new());
    module.visit(&mut list);
    list.0
}
