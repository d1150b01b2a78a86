//! Finds the density below which a sparse matrix times a dense one beats the dense product.

mod block_matrix;
mod timing;

use std::hint::black_box;

use block_matrix::block_matrix;
use clap::Parser;
use embergraph::{burn::tensor::Distribution, prelude::*};
use timing::{Machine, Outcome, first_and_median_ms};

const DENSITIES: [f64; 7] = [0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 1.0];
const ROUNDS: usize = 5;

#[global_allocator]
static ALLOCATOR: embergraph::Allocator = embergraph::Allocator::new();

#[derive(Parser)]
struct Arguments {
    /// The rows and the columns of the sparse matrix
    #[arg(long, default_value_t = 4096)]
    size: usize,
    /// The columns of the dense operand
    #[arg(long, default_value_t = 512)]
    width: usize,
    /// The sides of the blocks, which divide the size; 1 is CSR
    #[arg(long, value_delimiter = ',', default_value = "1,4,8,16,32,64")]
    blocks: Vec<usize>,
    #[command(flatten)]
    machine: Machine,
}

type Product<'a> = &'a dyn Fn() -> embergraph::Result<Tensor<2>>;

fn median_ms(device: &Device, product: Product) -> Outcome<f64> {
    Ok(first_and_median_ms(&mut || product().map(|out| drop(black_box(out))), device, 100.0)?[1])
}

/// The median of some rounds that time both in turn, since a shared machine's speed drifts.
fn time_ratio(device: &Device, product: Product, other: Product) -> Outcome<f64> {
    let round = |_| Ok(median_ms(device, product)? / median_ms(device, other)?);
    let mut ratios = (0..ROUNDS).map(round).collect::<Outcome<Vec<f64>>>()?;
    ratios.sort_by(f64::total_cmp);
    Ok(ratios[ROUNDS / 2])
}

/// Where the line through the times, each as a multiple of the dense product's, first reaches 1.
fn break_even(times: &[f64]) -> String {
    match times.iter().position(|&time| time >= 1.0) {
        None => "any density".into(),
        Some(0) => "none of these".into(),
        Some(at) => {
            let share = (1.0 - times[at - 1]) / (times[at] - times[at - 1]);
            format!("{:.0}%", 100.0 * (DENSITIES[at - 1] + share * (DENSITIES[at] - DENSITIES[at - 1])))
        }
    }
}

fn main() -> Outcome<()> {
    let Arguments { size, width, blocks, machine } = Arguments::parse();
    if let Some(side) = blocks.iter().find(|&&side| side == 0 || !size.is_multiple_of(side)) {
        return Err(format!("blocks of {side} do not divide {size}").into());
    }
    let device = machine.open()?;
    let [dense, x] = [size, width].map(|columns| Tensor::<2>::random([size, columns], Distribution::Default, &device));
    let (of_burn, own): (Product, Product) =
        (&|| Ok(dense.clone().matmul(x.clone())), &|| ops::matmul(dense.clone(), x.clone()));
    let (name, faster) =
        if time_ratio(&device, own, of_burn)? < 1.0 { ("ops::matmul", own) } else { ("Burn's", of_burn) };
    println!("Speed-up over the faster dense product, {name}, which takes {:.1} ms\n", median_ms(&device, faster)?);

    let header = DENSITIES.map(|density| format!("{:.0}%", 100.0 * density)).join(" | ");
    println!("| Blocks | {header} | Faster below |\n|---|{}", "--:|".repeat(DENSITIES.len() + 1));
    for side in blocks {
        let layout = if side == 1 { Layout::Csr } else { Layout::Bsr([side; 2]) };
        let time = |density: f64| {
            let a = block_matrix(size, layout, density, &device)?;
            time_ratio(&device, &|| a.matmul(x.clone()), faster)
        };
        let times = DENSITIES.into_iter().map(time).collect::<Outcome<Vec<f64>>>()?;
        let cells = Vec::from_iter(times.iter().map(|time| format!("{:.2}", time.recip()))).join(" | ");
        println!("| {side} × {side} | {cells} | {} |", break_even(&times));
    }
    Ok(())
}
