//! A learned simulator. It watches sheets of masses and springs swing under gravity, and then predicts one that is larger
//! than any it has seen: `cargo run --release --example spring_mesh`

use burn::{
    optim::{AdamConfig, GradientsParams},
    tensor::TensorData,
};
use embergraph::{Result, nn::MeshGraphNet, prelude::*};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

#[global_allocator]
static ALLOCATOR: embergraph::Allocator = embergraph::Allocator::new();

const STIFFNESS: f32 = 8.0;
const DAMPING: f32 = 0.2;
const GRAVITY: f32 = 0.3;
const TIME_STEP: f32 = 0.1;

type Point = [f32; 2];

/// A square grid with diagonals, which hangs from its top row.
#[derive(Clone)]
struct Sheet {
    side: usize,
    /// Each spring in both directions, with its length at rest.
    springs: Vec<(usize, usize, f32)>,
    positions: Vec<Point>,
    velocities: Vec<Point>,
}

impl Sheet {
    fn shaken(side: usize, random: &mut impl RngExt) -> Self {
        let place = |mass: usize| [(mass % side) as f32, -((mass / side) as f32)];
        let apart = |u: usize, v: usize| (place(u)[0] - place(v)[0]).hypot(place(u)[1] - place(v)[1]);
        let pairs = (0..side * side).flat_map(|u| (0..side * side).map(move |v| (u, v, apart(u, v))));
        let mut velocity =
            |mass: usize| [(); 2].map(|()| if mass < side { 0.0 } else { random.random_range(-0.6..0.6) });
        Self {
            side,
            springs: pairs.filter(|&(u, v, rest)| u != v && rest < 1.5).collect(),
            positions: (0..side * side).map(place).collect(),
            velocities: (0..side * side).map(&mut velocity).collect(),
        }
    }

    /// From `v` to `u`, and its length.
    fn offset(&self, u: usize, v: usize) -> (Point, f32) {
        let offset = [0, 1].map(|axis| self.positions[u][axis] - self.positions[v][axis]);
        (offset, offset[0].hypot(offset[1]))
    }

    /// What the network is to learn.
    fn accelerations(&self) -> Vec<Point> {
        let mut all = Vec::from_iter(self.velocities.iter().map(|[x, y]| [-DAMPING * x, -DAMPING * y - GRAVITY]));
        for &(u, v, rest) in &self.springs {
            let (offset, length) = self.offset(u, v);
            all[v] = [0, 1].map(|axis| all[v][axis] + STIFFNESS * (length - rest) * offset[axis] / length);
        }
        all[..self.side].fill([0.0; 2]);
        all
    }

    fn advance(&mut self, accelerations: &[Point]) {
        for (mass, acceleration) in accelerations.iter().enumerate().skip(self.side) {
            self.velocities[mass] = [0, 1].map(|axis| self.velocities[mass][axis] + TIME_STEP * acceleration[axis]);
            self.positions[mass] =
                [0, 1].map(|axis| self.positions[mass][axis] + TIME_STEP * self.velocities[mass][axis]);
        }
    }

    /// No feature says where a mass is, so what is learned holds anywhere, and for any size.
    fn graph(&self, device: &Device) -> Result<Graph> {
        let mut graph = Graph::from_edges(self.positions.len(), self.springs.iter().map(|&(u, v, _)| (u, v)))?;
        let masses = self.velocities.iter().enumerate().map(|(mass, &[x, y])| [x, y, f32::from(mass < self.side)]);
        let springs = self.springs.iter().map(|&(u, v, rest)| {
            let ([x, y], length) = self.offset(u, v);
            [x, y, 10.0 * (length - rest)]
        });
        graph
            .ndata_mut()
            .update(Frame::of("state", table(masses, device)).with("truth", table(self.accelerations(), device)))?;
        graph.edata_mut().set("state", table(springs, device))?;
        Ok(graph)
    }
}

fn table<const WIDTH: usize>(rows: impl IntoIterator<Item = [f32; WIDTH]>, device: &Device) -> Tensor<2> {
    let rows = Vec::from_iter(rows);
    Tensor::from_data(TensorData::new(rows.concat(), [rows.len(), WIDTH]), device)
}

fn predict(network: &MeshGraphNet, graph: &Graph) -> Result<Tensor<2>> {
    network.forward_with_edges(graph, graph.ndata().get::<2>("state")?, graph.edata().get("state")?)
}

fn trained(steps: usize, random: &mut impl RngExt) -> Result<MeshGraphNet> {
    let (device, mut states) = (Device::flex().autodiff(), Vec::new());
    for _ in 0..20 {
        let mut sheet = Sheet::shaken(5, random);
        for _ in 0..40 {
            sheet.advance(&sheet.accelerations());
            states.push(sheet.graph(&device)?);
        }
    }
    let config = nn::MeshGraphNetConfig::new(3, 3, 2).with_hidden(32).with_hidden_layers(1).with_steps(2);
    let (mut network, mut optimizer) = (config.with_seed(Some(0)).init(&device), AdamConfig::new().init());
    for step in 0..steps {
        let batch = Graph::batch((0..8).map(|_| &states[random.random_range(0..states.len())]))?;
        let loss = (predict(&network, &batch)? - batch.ndata().get::<2>("truth")?).square().mean();
        let gradients = GradientsParams::from_grads(loss.backward(), &network);
        network = optimizer.step(0.005 * (1.0 - step as f64 / steps as f64), network, gradients);
    }
    Ok(network.valid())
}

/// The mean distance of the masses from their true places after 20 steps: as predicted, and if they kept their speed.
fn errors(training_steps: usize) -> Result<[f32; 2]> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let (network, mut truth) = (trained(training_steps, &mut random)?, Sheet::shaken(7, &mut random));
    let (mut learned, mut coasting) = (truth.clone(), truth.clone());
    for _ in 0..20 {
        let predicted: Vec<f32> = predict(&network, &learned.graph(&Device::flex())?)?.into_data().iter().collect();
        learned.advance(predicted.as_chunks().0);
        coasting.advance(&vec![[0.0; 2]; truth.positions.len()]);
        truth.advance(&truth.accelerations());
    }
    Ok([learned, coasting].map(|sheet| {
        let distances = sheet.positions.iter().zip(&truth.positions).map(|(a, b)| (a[0] - b[0]).hypot(a[1] - b[1]));
        distances.sum::<f32>() / truth.positions.len() as f32
    }))
}

fn main() -> Result<()> {
    let [learned, coasting] = errors(3000)?;
    println!("after 20 steps a mass is {learned:.3} from its true place, and {coasting:.3} if it only keeps its speed");
    Ok(())
}

#[test]
fn the_network_learns_the_springs() {
    let [learned, coasting] = errors(200).unwrap();
    assert!(learned < coasting / 4.0, "{learned} beside {coasting}");
}
